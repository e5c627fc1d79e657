"""Hides a document's secrets. What the model has no place for is hidden too, since it may be a misplaced secret."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping
from enum import IntEnum
from typing import TYPE_CHECKING, Any

from sovrium.findings import HIDDEN, is_word
from sovrium.loading.tree import members
from sovrium.model.app import APP
from sovrium.model.services import VARIABLE_NAME
from sovrium.walk import Node, walk

if TYPE_CHECKING:
    from sovrium.findings import Path
    from sovrium.walk import Marks

# A shorter value turns up in other text by chance, and hiding it there would only give it away.
_SHORTEST_TRACED = 4

_VARIABLE = re.compile(rf"\$env\.{VARIABLE_NAME}")
_CREDENTIAL = r"(?:secret|passw(?:or)?d|token|(?:api|access|private|secret)[-_]?key|authorization|credentials?)"
_CREDENTIAL_KEY = re.compile(rf"(?i){_CREDENTIAL}$|^headers$")
_IN_TEXT = re.compile(
    rf"""(?ix)
      (://[^\s:/@]{{0,256}}+:)(?!\d+[/?\#])\S{{1,512}}(?=@)  # user:password@
    | (://)[^\s:/@]{{1,256}}+(?=@)                           # token@
    | (\A[\w.-]{{0,32}}{_CREDENTIAL}=)[^\s&"']+             # the first field of a form's body
    | ({_CREDENTIAL}["']?\s?[:=]\s?")(?:[^"\\\n]|\\.)++     # in JSON or in code
    | ({_CREDENTIAL}["']?\s?[:=]\s?')(?:[^'\\\n]|\\.)++
    | ([?&\#](?:[\w.-]{{0,32}}{_CREDENTIAL}|key|auth|pwd|sig|(?:x-\w{{3,4}}-)?signature)=)[^\s&\#"'<>]+
    | (hooks\.slack\.com/\w{{1,16}}/|discord(?:app)?\.com/api/webhooks/)[\w/-]+
    """
)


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


def redact(document: Any, environ: Mapping[str, str]) -> Any:
    """A copy that is safe to show, and is JSON. `environ` has the values of the variables that it declares."""
    return _Redaction(walk(APP, Node(document)), environ).copy(document, (), _Cover.NOTHING)


def secrets(document: Any, environ: Mapping[str, str]) -> dict[Path, Any]:
    """Every value that `redact` hides, in whole or in part, by its path."""
    return dict(_differences(document, redact(document, environ), ()))


def _differences(value: Any, shown: Any, path: Path) -> Iterator[tuple[Path, Any]]:
    if isinstance(shown, str) and shown != value:
        yield path, value
    for (step, member), (_, member_shown) in zip(members(value), members(shown), strict=True):
        yield from _differences(member, member_shown, (*path, step))


class _Redaction:
    def __init__(self, marks: Marks, environ: Mapping[str, str]) -> None:
        self._covers = {node.path: cover for mark, cover in _COVER_BY_MARK.items() for node, _ in marks[mark]}
        values = [node.text for node, _ in marks["secret"]]
        for variable, _ in marks["variable"]:
            name = variable["key"].text or ""
            if not re.fullmatch(VARIABLE_NAME, name):  # `KEY=value`, or the value in place of the name
                self._covers[variable["key"].path] = _Cover.STRINGS_AND_NUMBERS
            if variable["secret"].value is not False:
                self._covers.setdefault(variable["default"].path, _Cover.STRINGS)
                values += variable["default"].text, environ.get(name)
        for stray, _ in marks["stray"]:
            if stray.path[:1] == ("env",):
                values += [member.text for member in (stray, *stray.members())]
        traced = {value for value in values if value and len(value) >= _SHORTEST_TRACED and not _is_reference(value)}
        self._traces = re.compile("|".join(map(re.escape, sorted(traced, key=len, reverse=True))) or "(?!)")

    def copy(self, value: Any, path: Path, cover: _Cover) -> Any:
        cover = max(cover, self._covers.get(path, cover))
        if isinstance(value, dict):
            return dict(self._entry(*entry, rank, path, cover) for rank, entry in enumerate(value.items()))
        if isinstance(value, list):
            return [self.copy(item, (*path, index), cover) for index, item in enumerate(value)]
        if isinstance(value, str):
            # A variable's name is no credential. But misplaced text may be a whole block, with a credential beside it.
            names_variable = _VARIABLE.search if cover is _Cover.STRINGS else _VARIABLE.fullmatch
            return HIDDEN if cover >= _Cover.STRINGS and not names_variable(value) else self._scrub(value)
        if value is None or isinstance(value, bool):
            return value
        if cover is _Cover.STRINGS_AND_NUMBERS:
            return HIDDEN
        return value if math.isfinite(value) else None

    def _entry(self, key: str, value: Any, rank: int, parent: Path, cover: _Cover) -> tuple[str, Any]:
        path = (*parent, key)
        if cover is _Cover.CREDENTIAL_KEYS and _CREDENTIAL_KEY.search(key):
            describes_a_field = isinstance(value, dict) and "type" in value and key.lower() != "headers"
            if not describes_a_field:  # as a JSON Schema does
                cover = _Cover.STRINGS_AND_NUMBERS if isinstance(value, int) else _Cover.STRINGS
        # Without the space after its colon, `{token:abc}` is one key.
        suspect = not is_word(key) and (max(cover, self._covers.get(path, cover)) >= _Cover.STRINGS or value is None)
        return f"{HIDDEN}{rank}" if suspect else key, self.copy(value, path, cover)

    def _scrub(self, text: str) -> str:
        if ":" in text or "=" in text or "/" in text:
            text = _IN_TEXT.sub(_hide_in_text, text)
        return self._traces.sub(HIDDEN, text)


def _hide_in_text(match: re.Match[str]) -> str:
    before = match[match.lastindex or 0]
    return match[0] if _is_reference(match[0][len(before) :]) else before + HIDDEN


def _is_reference(text: str) -> bool:
    """Whether text only names where a value comes from."""
    return text.startswith(("{{", "$record.")) or bool(_VARIABLE.search(text))
