"""Copies a document, and hides the values that the model or their keys say are secret."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping
from enum import IntEnum
from functools import cache
from typing import TYPE_CHECKING, Any

from sovrium.credentials import hide
from sovrium.findings import HIDDEN, is_word
from sovrium.loading.tree import leaves, members
from sovrium.model.app import APP
from sovrium.model.services import VARIABLE_NAME
from sovrium.walk import Node, walk

from .text import ANY_NAME, CREDENTIAL, SETTINGS, VARIABLE, cover, is_reference, scrub

if TYPE_CHECKING:
    from sovrium.findings import Path
    from sovrium.walk import Marks, WalkCache

    from .text import Use

# A shorter value turns up in other text by chance, and hiding it there would only give it away.
_SHORTEST_TRACED = 4
# At and below these keys a value is sent somewhere or run.
_REQUEST_KEYS = frozenset(["body", "headers", "query", "code", "inputData", "webhooks", "connections", "endpoint"])
_REQUEST_SECTIONS = ("automations", "actions")
_CREDENTIAL_NAME = re.compile(rf"(?i){CREDENTIAL}$")
_CREDENTIAL_KEY = re.compile(rf"(?i){CREDENTIAL}$|^headers$")
_CREDENTIAL_KEY_IN_REQUEST = re.compile(rf"(?i){ANY_NAME}\d?$|^headers$")
# In `{name: password, value: abc}`, the first key is a label that says what the second holds.
_LABELS = ("name", "key", "field", "column", "type", "inputtype")
_LABELLED = frozenset(["value", "default", "defaultvalue", "eq", "neq", "in", "notin"])


class _Cover(IntEnum):
    """How much is hidden at and below a position."""

    NOTHING = 0
    CREDENTIAL_KEYS = 1
    STRINGS = 2
    STRINGS_AND_NUMBERS = 3


_COVER_BY_MARK = {
    "free": _Cover.CREDENTIAL_KEYS,
    "secret": _Cover.STRINGS,
    "secrets": _Cover.STRINGS,
    "stray": _Cover.STRINGS_AND_NUMBERS,
}


def redact(document: Any, environ: Mapping[str, str], walked: WalkCache | None = None) -> Any:
    """A copy that is safe to show, and is JSON. `environ` has the values of the variables that it declares."""
    marks = walk(APP, Node(document), cache=walked)
    return _Redaction(document, marks, environ).copy(document, (), _Cover.NOTHING, is_sent=False)


def secrets(document: Any, environ: Mapping[str, str]) -> dict[Path, Any]:
    """Every value that `redact` hides, in whole or in part, by its path. A hidden key goes by its placeholder's."""
    return dict(_differences(document, redact(document, environ), ()))


def _differences(value: Any, shown: Any, path: Path) -> Iterator[tuple[Path, Any]]:
    if isinstance(shown, str) and shown != value:
        yield path, value
    for (step, member), (step_shown, member_shown) in zip(members(value), members(shown), strict=True):
        if step_shown != step:
            yield (*path, step_shown), step
        yield from _differences(member, member_shown, (*path, step))


class _Redaction:
    """Knows which positions of one document are secret, and which values must be hidden wherever they recur."""

    def __init__(self, document: Any, marks: Marks, environ: Mapping[str, str]) -> None:
        self._covers = {node.path: cover for mark, cover in _COVER_BY_MARK.items() for node, _ in marks[mark]}
        values = [node.text for node, _ in marks["secret"]]
        for variable, _ in marks["variable"]:
            name = variable["key"].text or ""
            if not re.fullmatch(VARIABLE_NAME, name):  # `KEY=value`, or the value in place of the name
                self._covers[variable["key"].path] = _Cover.STRINGS_AND_NUMBERS
            if variable["secret"].value is not False:
                self._covers.setdefault(variable["default"].path, _Cover.STRINGS)
                values += variable["default"].text, environ.get(name)
        for component, _ in marks["component"]:
            if "inputType" in component and component["inputType"].text == "password":
                typed = (component["props"][key] for key in ("value", "defaultValue"))
                self._covers |= {each.path: _Cover.STRINGS for each in typed if not is_reference(each.text or "")}
        for stray, _ in marks["stray"]:
            if stray.path[:1] == ("env",):
                values += [member.text for member in (stray, *stray.members())]
        sent = {text for mark in ("free", "secrets") for node, _ in marks[mark] for text in _sent_credentials(node)}
        self._traces = _traces(document, set(values), sent)
        # A config says the same words over and over.
        self._scrub, self._is_word = cache(scrub), cache(is_word)

    def copy(self, value: Any, path: Path, level: _Cover, is_sent: bool) -> Any:
        if path in self._covers:
            level = max(level, self._covers[path])
        if isinstance(value, str):
            return self._string(value, path, level, is_sent)
        if isinstance(value, dict):
            return dict(self._entries(value, path, level, is_sent))
        if isinstance(value, list):
            return [self.copy(item, (*path, index), level, is_sent) for index, item in enumerate(value)]
        if value is None or isinstance(value, bool):
            return value
        if level is _Cover.STRINGS_AND_NUMBERS:
            return HIDDEN
        return value if math.isfinite(value) else None

    def _entries(self, mapping: dict[str, Any], path: Path, level: _Cover, is_sent: bool) -> Iterator[tuple[str, Any]]:
        """Keys can be secrets too: `{token:abc}` is one key, and `{token: ab,cd}` has the key `cd`."""
        names = None
        if level is _Cover.CREDENTIAL_KEYS:
            names = _CREDENTIAL_KEY_IN_REQUEST if is_sent else _CREDENTIAL_KEY
        follows_a_secret = False
        for rank, (key, value) in enumerate(mapping.items()):
            at, inner = (*path, key), level
            if (
                (names and names.search(key))
                or (key == "username" and _is_login(path))
                or (key.lower() in _LABELLED and _is_labelled_as_secret(value, mapping, names))
            ):
                inner = max(level, _cover_of_credential(key, value))
            shown = self.copy(value, at, inner, is_sent or _opens_a_request(key, at))
            if self._is_word(key):
                suspect = value is None and follows_a_secret
            else:
                suspect = value is None or max(inner, self._covers.get(at, inner)) >= _Cover.STRINGS or hide(key) != key
            if value is not None:
                follows_a_secret = isinstance(shown, str) and shown != value
            yield f"{HIDDEN}{rank}" if suspect else key, shown

    def _string(self, text: str, path: Path, level: _Cover, is_sent: bool) -> str:
        if level >= _Cover.STRINGS:
            return cover(text) if level is _Cover.STRINGS or VARIABLE.fullmatch(text) else HIDDEN
        if self._traces:
            text = self._traces.sub(HIDDEN, text)
        if path[-1:] == ("integrity",):  # the public digest of a script
            return text
        use: Use = "prose" if not is_sent else "code" if path[-1] == "code" else "request"
        return self._scrub(text, use)


def _traces(document: Any, declared: set[str | None], sent: set[str]) -> re.Pattern[str] | None:
    """What matches a copy of a secret.

    A request's `token` may be an ordinary word, such as `test`. So a word counts only where it stands alone, and not
    at all if the config has it as a name or a type, where hiding it would give it away.
    """
    words = {text for text in sent - declared if text.isalpha()}
    if words:
        sent = sent - words.intersection(value for path, value in leaves(document) if path[-1] in ("name", "type"))
    traced = [text for text in declared | sent if text and len(text) >= _SHORTEST_TRACED and not is_reference(text)]
    traced.sort(key=len, reverse=True)
    patterns = [rf"(?<![A-Za-z-]){text}(?![A-Za-z-])" if text in words else re.escape(text) for text in traced]
    return re.compile("|".join(patterns)) if patterns else None


def _opens_a_request(key: str | int, path: Path) -> bool:
    return key in _REQUEST_KEYS or (key == "props" and path[0] in _REQUEST_SECTIONS)


def _is_login(path: Path) -> bool:
    """Whether a mapping holds basic authentication, as whose user name many services take their key."""
    return path[:1] == ("connections",) or path[-1:] == ("auth",)


def _is_labelled_as_secret(value: object, mapping: dict[str, Any], names: re.Pattern[str] | None) -> bool:
    if value == "" or (isinstance(value, str) and is_reference(value)):
        return False
    for key, label in mapping.items():
        if key.lower() in _LABELS and isinstance(label, str):
            # Only a name or a key is taken in the wider sense of a request: `{field: key}` is an ordinary filter.
            pattern = names if names and key.lower() in ("name", "key") else _CREDENTIAL_NAME
            if label == "password" if key.lower().endswith("type") else pattern.search(label.strip("{} ")):
                return True
    return False


def _cover_of_credential(key: str, value: object) -> _Cover:
    if isinstance(value, dict) and "type" in value and key.lower() != "headers":  # it is described, as by JSON Schema
        return _Cover.NOTHING
    return _Cover.STRINGS_AND_NUMBERS if isinstance(value, int) else _Cover.STRINGS


def _sent_credentials(node: Node) -> Iterator[str]:
    """The strings of a request that stand under a credential's name, without a scheme such as Bearer."""
    if any(_opens_a_request(key, node.path) for key in node.path):
        for path, value in leaves(node.value):
            is_literal = isinstance(value, str) and not value.startswith("$") and value not in SETTINGS
            if is_literal and path and _CREDENTIAL_NAME.search(str(path[-1])):
                yield re.sub(r"(?i)^(?:bearer|basic|token|bot) +", "", value)
