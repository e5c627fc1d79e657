"""Reads `paths` and `baseUrl` from `tsconfig.json` and its kin, which say what an import that is not relative means."""

from __future__ import annotations

import json
import posixpath
import re
from collections.abc import Callable
from typing import Any, NamedTuple

MAX_EXTENDS = 20  # files read for one configuration

NAME = re.compile(r"[tj]sconfig(\.[^/]*)?\.json")
_NOT_JSON = re.compile(r'("(?:\\.|[^"\\])*+"?)|//[^\n]*|/\*.*?(?:\*/|\Z)', re.DOTALL)
_TRAILING_COMMA = re.compile(r'("(?:\\.|[^"\\])*+"?)|,(?=\s*+[}\]])')


class Aliases(NamedTuple):
    """One configuration's settings, with each directory given from the repository's root."""

    base_url: str | None
    paths: dict[str, Any]
    paths_directory: str  # that of the file which set `paths`

    def stems(self, module: str) -> list[str]:
        """Where to look for a module, in TypeScript's order: the exact pattern, the longest prefix, then `baseUrl`."""
        stems = []
        for pattern in sorted(self.paths, key=lambda pattern: ("*" in pattern, -pattern.find("*"))):
            prefix, star, suffix = pattern.partition("*")
            if (module.startswith(prefix) and module.endswith(suffix)) if star else module == pattern:
                rest = module[len(prefix) :].removesuffix(suffix)
                directory = self.paths_directory if self.base_url is None else self.base_url
                stems += [posixpath.join(directory, each.replace("*", rest, 1)) for each in _texts(self.paths[pattern])]
        return stems if self.base_url is None else [*stems, posixpath.join(self.base_url, module)]


def read_aliases(path: str, read: Callable[[str], bytes], locate: Callable[[str, str], str | None]) -> Aliases:
    """The settings of a file and those that it extends. `locate` finds what an `extends` means in a file."""
    base_url, paths, paths_directory = None, None, ""
    pending = [path]
    for _ in range(MAX_EXTENDS):
        if not pending:
            break
        path = pending.pop()  # a file overrides what it extends, and a later `extends` an earlier one
        config, directory = _parse(read(path)), posixpath.dirname(path)
        options = _mapping(config.get("compilerOptions"))
        if base_url is None and isinstance(options.get("baseUrl"), str):
            base_url = posixpath.join(directory, options["baseUrl"])
        if paths is None and "paths" in options:
            paths, paths_directory = _mapping(options["paths"]), directory
        pending += filter(None, (locate(other, path) for other in _texts(config.get("extends"))))
    return Aliases(base_url, paths or {}, paths_directory)


def _parse(source: bytes) -> dict[str, Any]:
    """These files may have comments and trailing commas. One that is malformed sets nothing."""
    try:
        return _mapping(json.loads(_TRAILING_COMMA.sub(r"\1", _NOT_JSON.sub(r"\1", source.decode("utf-8-sig")))))
    except (ValueError, RecursionError):
        return {}


def _mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _texts(value: object) -> list[str]:
    return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str)]
