"""Matches URIs against the part of RFC 6570 that can be read backwards: `{name}`, one `{+path}`, a last `{?a,b}`."""

from __future__ import annotations

import re
from functools import cache
from urllib.parse import parse_qsl, unquote

MAX_URI_CHARACTERS = 4096

_TEMPLATE = re.compile(r"(?P<path>[a-zA-Z][a-zA-Z0-9+.-]*:(?:[^{}]|\{\+?\w+\}(?!\{[^?]))*)(?:\{\?(?P<query>[\w,]+)\})?")
# A value that would leave the folder to which a function joins it, on any system.
_ESCAPES = re.compile(r"(?:^|[/\\])\.\.(?:[/\\]|$)|^[/\\]|^[a-zA-Z]:|\0")


class UriTemplate:
    def __init__(self, template: str) -> None:
        parsed = _TEMPLATE.fullmatch(template)
        if parsed is None or template.count("{+") > 1:
            forms = "a scheme, then text with {name}, at most one {+path} and a last {?a,b}"
            raise ValueError(f"{template!r} is not a URI or a template that we can match: {forms}")
        prefix, *rest = re.split(r"[{}]", parsed["path"])
        names, literals = rest[::2], rest[1::2]
        pattern = re.escape(prefix)
        for index, (name, literal) in enumerate(zip(names, map(re.escape, literals), strict=True), 1):
            if name.startswith("+"):
                pattern += f"(.+){literal}"
            elif index == len(names):
                pattern += f"([^/?#]+){literal}"
            else:  # atomic, or several variables in one segment would take polynomial time
                pattern += f"(?>([^/?#]+?){literal})"
        self._pattern = re.compile(pattern)
        self._in_path = [name.lstrip("+") for name in names]
        self._in_query = parsed["query"].split(",") if parsed["query"] else []
        self.variables = self._in_path + self._in_query

    @staticmethod
    @cache
    def of(template: str) -> UriTemplate:
        return UriTemplate(template)

    def match(self, uri: str) -> dict[str, str] | None:
        """The decoded values of the variables. A URI with a value that climbs (`..`) or is absolute fits nothing."""
        path, _, query = uri.partition("?") if self._in_query else (uri, "", "")
        found = self._pattern.fullmatch(path) if len(uri) <= MAX_URI_CHARACTERS else None
        if found is None:
            return None
        values = dict(zip(self._in_path, map(unquote, found.groups()), strict=True))
        if any(map(_ESCAPES.search, values.values())):
            return None
        return values | {name: value for name, value in parse_qsl(query) if name in self._in_query}
