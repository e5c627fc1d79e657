"""Matches URIs against the part of RFC 6570 that can be read backwards: `{name}`, one `{+path}`, a last `{?a,b}`."""

from __future__ import annotations

import os
import re
from functools import cache, lru_cache
from urllib.parse import parse_qsl, quote, unquote

MAX_URI_CHARACTERS = 4096

_TEMPLATE = re.compile(r"(?P<path>[a-zA-Z][a-zA-Z0-9+.-]*:(?:[^{}]|\{\+?\w+\}(?!\{[^?]))*)(?:\{\?(?P<query>[\w,]+)\})?")
# The values that would leave the folder to which a function joins them, on some system.
_CLIMBING = r"(?:^|[/\\])\.\.(?:[/\\]|$)|\0"
_ABSOLUTE = rf"{_CLIMBING}|^[/\\]|^[a-zA-Z]:[/\\]"
_ANY_DRIVE = rf"{_ABSOLUTE}|^[a-zA-Z]:"
_NAMES_A_PATH = re.compile("path|file|dir|folder", re.IGNORECASE)


@lru_cache(maxsize=8)  # one URI is held against many templates
def normalized(uri: str) -> str:
    """The one spelling of a URI that RFC 3986 gives: `año`, `a%c3%b1o` and `%61%C3%B1o` all become `a%C3%B1o`."""
    escaped = quote(uri, safe="%:/?#[]@!$&'()*+,;=", errors="surrogatepass")
    return re.sub("%[0-9a-fA-F]{2}", lambda escape: quote(bytes.fromhex(escape[0][1:]), safe=""), escaped)


class UriTemplate:
    """A URI template, or a plain URI, which is a template with no variables."""

    def __init__(self, template: str) -> None:
        parsed = _TEMPLATE.fullmatch(template)
        if parsed is None or template.count("{+") > 1:
            forms = "a scheme, then text with {name}, at most one {+path} and a last {?a,b}"
            raise ValueError(f"{template!r} is not a URI or a template that we can match: {forms}")
        prefix, *rest = re.split(r"[{}]", parsed["path"])
        names, literals = rest[::2], [re.escape(normalized(literal)) for literal in rest[1::2]]
        pattern = re.escape(normalized(prefix))
        for index, (name, literal) in enumerate(zip(names, literals, strict=True), 1):
            if name.startswith("+"):
                pattern += f"(.+){literal}"
            elif index == len(names):
                pattern += f"([^/?#]+){literal}"
            else:  # atomic, or several variables in one segment would take polynomial time
                pattern += f"(?>((?>%[0-9A-F]{{2}}|[^/?#])+?){literal})"
        self._pattern = re.compile(pattern)
        self._in_path = [name.lstrip("+") for name in names]
        self._in_query = parsed["query"].split(",") if parsed["query"] else []
        self.variables = self._in_path + self._in_query
        # A search may be for `/help`, and an id may be `u:42`. So the more a value is like a path, the less it may be.
        self._refused = dict.fromkeys(self._in_query, _CLIMBING)
        self._refused |= dict.fromkeys(self._in_path, _ANY_DRIVE if os.name == "nt" else _ABSOLUTE)
        for name in self.variables:
            if template.lower().startswith("file:") or f"+{name}" in names or _NAMES_A_PATH.search(name):
                self._refused[name] = _ANY_DRIVE

    @staticmethod
    @cache
    def of(template: str) -> UriTemplate:
        return UriTemplate(template)

    def match(self, uri: str) -> dict[str, str] | None:
        """Gives the decoded values of the variables. A URI with a value that climbs or is absolute fits nothing."""
        if len(uri) > MAX_URI_CHARACTERS:
            return None
        uri = normalized(uri)
        path, _, query = uri.partition("?") if self._in_query else (uri, "", "")
        found = self._pattern.fullmatch(path)
        if found is None:
            return None
        values = dict(zip(self._in_path, map(unquote, found.groups()), strict=True))
        values |= {name: value for name, value in parse_qsl(query) if name in self._in_query}
        return None if any(re.search(self._refused[name], value) for name, value in values.items()) else values
