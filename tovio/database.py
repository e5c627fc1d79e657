"""The SQLite file that holds what stays in this clone: tokens, stages, the audit log and the pinned trust tip."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from tovio.errors import TovioError, require_format
from tovio.permissions import inherit_mode, make_directory

LOCK_WAIT_SECONDS = 10


class Schema(NamedTuple):
    """What one kind of database holds, and how surely a commit reaches the disk."""

    format: str
    version: int
    tables: tuple[str, ...]
    pragmas: tuple[str, ...]


MAIN = Schema(
    "tovio-database",
    1,
    (
        "settings (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
        "tokens (key TEXT PRIMARY KEY, lane TEXT NOT NULL, expires_at TEXT NOT NULL, token TEXT NOT NULL)",
        "wraps (holder TEXT, key_id TEXT, wrap TEXT NOT NULL, PRIMARY KEY (holder, key_id))",
        "stages (lane TEXT PRIMARY KEY, tip TEXT, revision TEXT NOT NULL, choices TEXT NOT NULL)",
        "edits (lane TEXT, path BLOB, old TEXT, new TEXT, content BLOB, PRIMARY KEY (lane, path))",
        "audit (number INTEGER PRIMARY KEY, entry TEXT NOT NULL, signature TEXT NOT NULL)",
    ),
    ("journal_mode = WAL", "synchronous = FULL", "fullfsync = ON", "secure_delete = ON"),
)


class Database:
    """Opens on first need. The main one's write lock is also what orders the moves of lanes and of the trust branch."""

    def __init__(self, path: str, schema: Schema = MAIN) -> None:
        self.path = path
        self._schema = schema
        self._connection: sqlite3.Connection | None = None
        self._inode = 0

    def exists(self) -> bool:
        return os.path.exists(self.path)

    def execute(self, statement: str, *values: object) -> list[Any]:
        try:
            return (self._connection or self._connect()).execute(statement, values).fetchall()
        except sqlite3.Error as error:
            self.close()  # which rolls back, and lets the next call find a file that has been repaired
            raise TovioError("storage", problem=f"{self.path}: {error}") from None

    def value(self, statement: str, *values: object) -> Any:
        """The first column of the first row, or None."""
        rows = self.execute(statement, *values)
        return rows[0][0] if rows else None

    def setting(self, name: str) -> str | None:
        value: str | None = self.value("SELECT value FROM settings WHERE name = ?", name)
        return value

    def set(self, name: str, value: str) -> None:
        self.execute("INSERT OR REPLACE INTO settings VALUES (?, ?)", name, value)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Hold the write lock, and commit durably at the end. One inside another is part of the outer one."""
        if self._connection and self._connection.in_transaction:
            yield
            return
        if not self.exists() or os.stat(self.path).st_ino != self._inode:
            self.close()  # SQLite would go on writing to a file that was moved aside, which nobody else will read
        self.execute("BEGIN IMMEDIATE")
        try:
            yield
        except BaseException:
            if self._connection:
                self._connection.rollback()
            raise
        self.execute("COMMIT")

    @contextmanager
    def without_syncing(self) -> Iterator[None]:
        """For transactions that a power cut may undo, since they would only be made again."""
        if self._connection and self._connection.in_transaction:  # which decides for itself
            yield
            return
        usual = self.value("PRAGMA synchronous")
        self.execute("PRAGMA synchronous = NORMAL")
        try:
            yield
        finally:
            self.execute(f"PRAGMA synchronous = {usual}")

    def scrub(self) -> None:
        """Drop the write-ahead log's copies of deleted rows. In the file itself they are overwritten anyway."""
        self.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def _connect(self) -> sqlite3.Connection:
        make_directory(os.path.dirname(self.path))
        schema = self._schema
        # Calls come from several threads, but one at a time.
        connection = sqlite3.connect(
            self.path, timeout=LOCK_WAIT_SECONDS, isolation_level=None, check_same_thread=False
        )
        try:
            version = connection.execute("PRAGMA user_version").fetchone()[0]
            require_format(f"{schema.format}-v{version or schema.version}", f"{schema.format}-v{schema.version}")
            if not version:
                inherit_mode(self.path)  # which SQLite passes on to its log
            for pragma in schema.pragmas:
                connection.execute(f"PRAGMA {pragma}")
            if not version:
                tables = "".join(f"CREATE TABLE IF NOT EXISTS {table};" for table in schema.tables)
                connection.executescript(f"BEGIN IMMEDIATE; {tables} PRAGMA user_version = {schema.version}; COMMIT")
        except BaseException:
            connection.close()
            raise
        self._connection, self._inode = connection, os.stat(self.path).st_ino
        return connection
