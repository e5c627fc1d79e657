"""Keeps each blob's facts in SQLite, where every lane and process shares them. Deleting the file loses nothing."""

from __future__ import annotations

import json
import marshal
import os
import sqlite3
import zlib
from collections.abc import Iterable
from functools import cache
from itertools import starmap
from pathlib import Path
from typing import Any

from tovio import syntax
from tovio.errors import TovioError
from tovio.permissions import inherit_mode, make_directory
from tovio.syntax.facts import Facts, Scope, Summary
from tovio.syntax.languages import Language

VERSION = 1
FILE_NAME = "symbols.sqlite3"

_SCHEMA = f"""
PRAGMA page_size = 16384;
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS facts (key TEXT PRIMARY KEY, summary BLOB NOT NULL, facts BLOB NOT NULL);
PRAGMA user_version = {VERSION};
"""
_MARSHAL_VERSION = 4  # read by every Python since 3.4
_SYNTAX = Path(syntax.__file__).parent
_EXTRACTORS = ("expressions", "extraction", "facts", "languages", "macros", "outline", "parsing")

Row = tuple[str, bytes, bytes]


def key_of(blob: str, language: Language) -> str:
    """The same bytes give other facts in another language, or once the code that finds them has changed."""
    return f"{blob} {_extractor_version(language)}"


@cache
def _extractor_version(language: Language) -> str:
    code = b"".join((_SYNTAX / f"{module}.py").read_bytes() for module in _EXTRACTORS)
    return f"{language.name} {zlib.crc32(code + language.query.encode()):08x}"


class Cache:
    """Raises `sqlite3.Error` for damage of any kind."""

    def __init__(self, directory: str) -> None:
        make_directory(directory)
        self._database = sqlite3.connect(os.path.join(directory, FILE_NAME), timeout=30, check_same_thread=False)
        try:
            [version] = self._database.execute("PRAGMA user_version").fetchone()
            if version > VERSION:
                raise TovioError("newer-format", found=f"tovio-symbols-v{version}", known=f"tovio-symbols-v{VERSION}")
            if version < VERSION:
                inherit_mode(os.path.join(directory, FILE_NAME))
                self._database.executescript(_SCHEMA)
            # In WAL mode this cannot corrupt the file: a power cut only loses facts that can be worked out again.
            self._database.execute("PRAGMA synchronous = NORMAL")
        except BaseException:
            self.close()
            raise

    def summaries(self, keys: Iterable[str]) -> dict[str, Summary]:
        """The summaries of those keys that are in the cache."""
        rows = self._database.execute(
            "SELECT key, summary FROM facts WHERE key IN (SELECT value FROM json_each(?))",
            [json.dumps(list(keys))],
        )
        return {key: Summary(*_unpack(key, summary)) for key, summary in rows}

    def summary(self, key: str) -> Summary:
        return Summary(*self._read("summary", key))

    def facts(self, key: str) -> Facts:
        scopes, bindings, references = self._read("facts", key)
        return Facts(list(starmap(Scope, scopes)), bindings, references)

    def store(self, rows: list[Row]) -> None:
        with self._database:
            self._database.executemany("INSERT OR IGNORE INTO facts VALUES (?, ?, ?)", rows)

    def close(self) -> None:
        self._database.close()

    def _read(self, column: str, key: str) -> Any:
        [data] = self._database.execute(f"SELECT {column} FROM facts WHERE key = ?", [key]).fetchone() or [None]
        return _unpack(key, data)


def discard(directory: str) -> None:
    for suffix in ("", "-wal", "-shm"):
        Path(directory, FILE_NAME + suffix).unlink(missing_ok=True)


def row_of(key: str, facts: Facts) -> Row:
    # Nested tuples, unlike the lists of JSON, load in no time and leave the cycle collector nothing to visit.
    plain = (tuple(map(tuple, facts.scopes)), facts.bindings, facts.references)
    return key, _pack(key, tuple(facts.summary())), _pack(key, plain)


def _pack(key: str, value: Any) -> bytes:
    data = marshal.dumps(value, _MARSHAL_VERSION)
    return _checksum(key, data) + data


def _unpack(key: str, packed: object) -> Any:
    # SQLite does not check a row's content, and `marshal` trusts its input: a flipped bit could crash the process.
    if not isinstance(packed, bytes) or packed[:4] != _checksum(key, data := packed[4:]):
        raise sqlite3.DatabaseError("a row is missing or damaged")
    return marshal.loads(data)


def _checksum(key: str, data: bytes) -> bytes:
    return zlib.crc32(data, zlib.crc32(key.encode())).to_bytes(4)
