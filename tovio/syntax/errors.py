"""Finds a syntax error that an edit introduced."""

from __future__ import annotations

import json
import re
import symtable
import sys
import warnings
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from tovio.aliases import Json

MAX_BYTES = 2**20

_JSON_WITH_COMMENTS = re.compile(r"[tj]sconfig[^/]*$|(^|/)\.|devcontainer")


class _Error(NamedTuple):
    line: int
    message: str


def introduced_error(path: str, old: Callable[[], bytes | bytearray], new: bytes | bytearray) -> Json | None:
    """The first error in the new text that the old one did not have. `old` is called only if there is an error."""
    if len(new) > MAX_BYTES or not (errors := _errors(path, bytes(new))):
        return None
    before = bytes(old())
    known = Counter(_fingerprint(error, before) for error in _errors(path, before)) if before else Counter()
    for error in errors:
        known[_fingerprint(error, new)] -= 1
        if known[_fingerprint(error, new)] < 0:
            return error._asdict()
    return None


def _fingerprint(error: _Error, text: bytes | bytearray) -> bytes:
    """The text of the error's line, which stays the same when the line moves."""
    return b"".join(text.split(b"\n", error.line)[error.line - 1 : error.line]).strip()


def _errors(path: str, text: bytes) -> list[_Error]:
    if len(text) <= MAX_BYTES:
        with suppress(RecursionError, MemoryError, TimeoutError, UnicodeError):
            return _PARSERS.get(path.rpartition(".")[2], _by_grammar)(path, text)
    return []


def _python(path: str, text: bytes) -> list[_Error]:
    """Python's own parser also sees wrong indentation, which the grammar lets pass."""
    source = text.decode("utf-8-sig")
    try:
        with warnings.catch_warnings(action="ignore"):  # a warning would quote the text on stderr
            symtable.symtable(source, "", "exec")
    except (SyntaxError, ValueError) as error:
        message = "{} (by Python {}.{})".format(getattr(error, "msg", error), *sys.version_info)
        # It stops at the first error, which may only be syntax that is newer than this Python.
        return [_Error(getattr(error, "lineno", None) or 1, message), *_by_grammar(path, text)]
    return []


def _json(path: str, text: bytes) -> list[_Error]:
    try:
        if not _JSON_WITH_COMMENTS.search(path):
            json.loads(text, parse_int=str)
    except json.JSONDecodeError as error:
        return [_Error(error.lineno, error.msg)]
    return []


def _toml(path: str, text: bytes) -> list[_Error]:
    import tomllib

    try:
        tomllib.loads(text.decode("utf-8-sig"))
    except ValueError as error:
        line = re.search(r"at line (\d+)", str(error))
        return [_Error(int(line[1]) if line else text.count(b"\n") + 1, str(error))]
    return []


def _by_grammar(path: str, text: bytes) -> list[_Error]:
    from tovio.syntax.languages import language_of

    if not (language := language_of(path)) or b"\0" in text:
        return []
    from tovio.syntax.parsing import malformed_nodes

    return [
        _Error(node.start_point[0] + 1, f"missing `{node.type}`" if node.is_missing else "unexpected text")
        for node in malformed_nodes(text, language)
    ]


_PARSERS = {"py": _python, "pyi": _python, "json": _json, "toml": _toml}
