"""Hides a document's secrets, by where they stand and by what they look like.

What the model has no place for is hidden too, since it may be a misplaced secret.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping
from enum import IntEnum
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from sovrium.credentials import hide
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
# At and below these keys a value is sent somewhere or run, and is more likely a credential than an id.
_REQUEST_KEYS = frozenset(["body", "headers", "query", "code", "inputData", "webhooks", "connections", "endpoint"])
_REQUEST_SECTIONS = ("automations", "actions")

_VARIABLE = re.compile(rf"\$env\.{VARIABLE_NAME}")
_REFERENCE = re.compile(
    rf"({_VARIABLE.pattern}|\$(?:record|connection)\.[\w.-]++|\$\{{[\w.]++\}}|\{{\{{[\w .\[\]@-]*+\}}\}})"
)
_SCHEME = re.compile(r"(?i)(?:\W|bearer|basic|token|bot|apikey)*+")
_CREDENTIAL = (
    r"(?:secret|passw(?:or)?d|passphrase|token|(?:api|access|private|secret)[-_]?key|authorization|credentials?)"
    # As in `SECRET_KEY_BASE` or `tokenV2`. What follows in `token_type` or `passwordUrl` makes it something else.
    r"(?:[-_]?(?:value|string|base|hash|pem|confirm(?:ation)?|prod(?:uction)?|live|test|dev|staging|v?\d\b))?"
)
# Names that mean a credential in a request, and elsewhere may mean anything.
_IN_REQUEST = (
    r"(?:(?:(?<![a-z])|(?-i:(?=[A-Z])))(?<!max.)(?<!max)"
    r"(?:(?<!sort.)(?<!sort)(?<!primary.)(?<!primary)(?<!foreign.)(?<!foreign)keys?|pass(?:code)?|pwd?|pin|auth|jwt|sig"
    r"|signature|cookie|bearer|tokens|secrets|passwords|otp|salt|hmac|session[-_]?id|(?:app|auth|access)[-_]?(?:key|code)))"
)
_ANY_NAME = f"(?:{_CREDENTIAL}|{_IN_REQUEST})"
_CREDENTIAL_KEY = re.compile(rf"(?i){_CREDENTIAL}$|^headers$")
_CREDENTIAL_KEY_IN_REQUEST = re.compile(rf"(?i){_ANY_NAME}\d?$|^headers$")
_QUOTED = r"""(?: (?<=\\")[^"\\\n]++ | (?<=")(?:[^"\\\n]|\\.)++ | (?<=')(?:[^'\\\n]|\\.)++ | (?<=`)[^`]++ )"""


def _placements(name: str, *more: str) -> re.Pattern[str]:
    """Where a credential stands in text. Each alternative has one group, which is all that comes before the value."""
    return re.compile(
        rf"""(?ix)
          (://[^\s:/@]{{0,256}}+:)(?!\d+[/?\#])\S{{1,512}}(?=@)  # user:password@
        | (://)[^\s:/@]{{1,256}}+(?=:?@)                         # token@
        | ((?:name|key)"?\s?[:=]\s?"[\w.-]{{0,32}}{name}",?\s{{0,40}}+"?value"?\s?[:=]\s?"){_QUOTED}  # a named value
        | ({name}\\?["']?\]?(?:\??:\ ?string)?\s{{0,3}}(?:[:=]|[=!]==?|\|\||\?\?)\s{{0,40}}+(?:\[\s*+)?\\?["'`])
          (?!(?:include|omit|same-origin|string|undefined)["'`]){_QUOTED}         # in JSON, in code, or as an attribute
        | ({name}["']?\s{{0,3}}[:=]\s{{1,3}}|{name}":)\d{{4,}}+\b
        | (passw(?:or)?d(?::|\ is)\ )(?=[a-z]{{1,64}}+\d)[\w!\#$%&*@^-]{{6,}}+(?![(\[]|\.\w)  # in prose
        | (<[\w:.-]{{0,32}}(?:{name}|\ (?:name|key)="[\w.-]{{0,32}}{name}")(?:\s[^<>]{{0,200}}+)?>)
          (?:<!\[CDATA\[)?[^<]++(?=</)                           # in XML
        | ((?:{name}|(?<=[?&\#;])(?:key|auth|pwd|sig|(?:x-\w{{3,4}}-)?signature))=)
          (?![=>])[^\s&;\#"'`<>]+                                # in a query, a form or a connection string
        | (hooks\.slack\.com/\w{{1,16}}/|discord(?:app)?\.com/api/webhooks/|hooks\.zapier\.com/hooks/catch/)[\w/-]+
        {"".join(f"| {each}" for each in more)}
        """
    )


_IN_COMMANDS = (
    r"(\b(?-i:Bearer|Basic)\ )(?![a-z]{1,15}\b(?!=))[\w.~+/=-]{6,}",
    rf"""(\ (?:--[a-z-]{{0,32}}{_CREDENTIAL}\ |(?:-u|--user)\ ["']?[^\s:]{{1,64}}+:))[^\s"'`]++""",
    r"""((?<![\w.-])[\w.-]{1,64}+:)[^\s@:]{1,256}+(?=@tcp\()""",  # MySQL's address, as Go writes it
    r"""(jdbc:oracle:\w{1,8}:\w{1,64}/)[^\s@]{1,256}+(?=@)""",
)
_AS_ARGUMENTS = (
    rf"""(\.(?:set|append|set\w{{0,8}}Header)\(["'][\w-]{{0,32}}{_ANY_NAME}["'],\s*+["'`]){_QUOTED}""",
    rf"""(createHmac\(["']\w{{1,16}}["'],\s*+["'`]){_QUOTED}""",
    r"""((?:btoa|Buffer\.from)\(["'`][\w.@-]{1,64}+:)[^\s"'`]++(?=["'`])""",
)
_IN_SETTINGS = (
    rf"""((?:\A|(?<=\n))[ \t-]{{0,80}}+[\w.-]{{0,32}}{_ANY_NAME}:[ \t]++[|>][+-]?\r?\n[ \t]++)[^\n]++""",
    rf"""((?:\A|(?<=\n))[ \t-]{{0,80}}+[\w.-]{{0,32}}{_ANY_NAME}(?::|\ ++=)[ \t]++)(?![|>"'`\[{{])[^\n]++""",
    rf"""([{{,;]\ ?[\w.-]{{0,32}}{_CREDENTIAL}(?::|\ =)\ )(?!["'`\[{{])[^\n,;}}]++""",  # all on one line
)
_IN_TEXT = _placements(_CREDENTIAL)
_IN_CODE = _placements(_ANY_NAME, *_IN_COMMANDS, *_AS_ARGUMENTS)
_IN_REQUEST_TEXT = _placements(_ANY_NAME, *_IN_COMMANDS, *_IN_SETTINGS)
_PUNCTUATION = re.compile(r"[:=/(]|Bearer |Basic | --| is ")  # one of which is in every placement
_URL = re.compile(r"://[^\s\"'<>]++")
_QUERY_VALUE = re.compile(r"(?<==)[^&#]{8,}+")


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
            return dict(self._entries(value, path, cover))
        if isinstance(value, list):
            return [self.copy(item, (*path, index), cover) for index, item in enumerate(value)]
        if isinstance(value, str):
            return self._covered(value, cover) if cover >= _Cover.STRINGS else self._scrub(value, path)
        if value is None or isinstance(value, bool):
            return value
        if cover is _Cover.STRINGS_AND_NUMBERS:
            return HIDDEN
        return value if math.isfinite(value) else None

    def _entries(self, mapping: dict[str, Any], path: Path, cover: _Cover) -> Iterator[tuple[str, Any]]:
        """Keys can be secrets too: `{token:abc}` is one key, and `{token: ab,cd}` has the key `cd`."""
        follows_a_secret = False
        for rank, (key, value) in enumerate(mapping.items()):
            inner = self._cover_of(key, value, path, cover)
            if key.lower() == "value":  # as in `{name: password, value: ...}`
                labels = (label for each, label in mapping.items() if each.lower() in ("name", "key"))
                inner = max([inner, *(self._cover_of(str(label), value, path, cover) for label in labels)])
            shown = self.copy(value, (*path, key), inner)
            if is_word(key):
                suspect = value is None and follows_a_secret
            else:
                suspect = value is None or inner >= _Cover.STRINGS or hide(key) != key
            if value is not None:
                follows_a_secret = isinstance(shown, str) and shown != value
            yield f"{HIDDEN}{rank}" if suspect else key, shown

    def _cover_of(self, key: str, value: Any, parent: Path, cover: _Cover) -> _Cover:
        path = (*parent, key)
        names = _CREDENTIAL_KEY_IN_REQUEST if _is_in_request(parent) else _CREDENTIAL_KEY
        if (cover is _Cover.CREDENTIAL_KEYS and names.search(key)) or _is_half_of_a_login(path):
            describes_a_field = isinstance(value, dict) and "type" in value and key.lower() != "headers"
            if not describes_a_field:  # as a JSON Schema does
                cover = max(cover, _Cover.STRINGS_AND_NUMBERS if isinstance(value, int) else _Cover.STRINGS)
        return max(cover, self._covers.get(path, cover))

    def _covered(self, text: str, cover: _Cover) -> str:
        """A variable's name is no credential, but what stands beside it may be one."""
        if not (_VARIABLE.search if cover is _Cover.STRINGS else _VARIABLE.fullmatch)(text):
            return HIDDEN
        parts = _REFERENCE.split(text)
        parts[::2] = [part if _SCHEME.fullmatch(part) else HIDDEN for part in parts[::2]]
        return hide("".join(parts))

    def _scrub(self, text: str, path: Path) -> str:
        text, is_sent = self._traces.sub(HIDDEN, text), _is_in_request(path)
        if path[-1:] == ("integrity",):  # the public digest of a script
            return text
        if _PUNCTUATION.search(text):
            placements = _IN_TEXT if not is_sent else _IN_CODE if path[-1] == "code" else _IN_REQUEST_TEXT
            text = _URL.sub(_hide_in_query, placements.sub(_hide_in_text, text))
        return hide(text, strict=is_sent)


def _is_in_request(path: Path) -> bool:
    return not _REQUEST_KEYS.isdisjoint(path) or ("props" in path and path[0] in _REQUEST_SECTIONS)


def _is_half_of_a_login(path: Path) -> bool:
    """Many services take their key as the user name of basic authentication."""
    return path[-1] == "username" and (path[0] == "connections" or path[-2:-1] == ("auth",))


def _hide_in_query(url: re.Match[str]) -> str:
    return _QUERY_VALUE.sub(
        lambda value: value[0] if hide(text := unquote(value[0]), strict=True) == text else HIDDEN, url[0]
    )


def _hide_in_text(match: re.Match[str]) -> str:
    before = match[match.lastindex or 0]
    return match[0] if _is_reference(match[0][len(before) :]) else before + HIDDEN


def _is_reference(text: str) -> bool:
    """Whether text only names where a value comes from. A template may have been cut off at a space."""
    return text.startswith(("{{", "${")) or (
        _REFERENCE.search(text) is not None and _SCHEME.fullmatch(_REFERENCE.sub("", text)) is not None
    )
