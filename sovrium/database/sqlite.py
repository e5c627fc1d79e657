"""SQLite: opening a file, and its answers to the planner's questions."""

import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import ClassVar

from sovrium.database.dialect import (
    BOOLEAN_WORDS,
    INTEGER_RANGE,
    RECORD_TABLE,
    TRUE_WORDS,
    WAIT_SECONDS,
    Database,
    DatabaseError,
    Unanswerable,
)
from sovrium.database.shapes import Column, Kind
from sovrium.database.sql import literal

MEMORY = ":memory:"
APPLICATION_ID = int.from_bytes(b"Sovr")  # in the header of the files that we create
FORMAT_VERSION = 1

_WORD = "lower(trim({x}, char(32, 9, 10, 13)))"
_AS_TEXT = "CAST(CASE typeof({x}) WHEN 'real' THEN quote({x}) ELSE {x} END AS TEXT)"  # CAST alone rounds a float
# A value becomes a number only if the number, written out, is that value again. So 007, +33 and 1.10 stay text.
_IS_INTEGER = f"CAST(CAST({{x}} AS INTEGER) AS TEXT) = {{x}} AND CAST({{x}} AS INTEGER) {INTEGER_RANGE}"
_IS_NUMBER = (
    "CAST(CAST({x} AS NUMERIC) AS TEXT) = {x} OR typeof({x}) IN ('integer', 'real')"  # the first settles most rows
    " OR ltrim({x}, '-') GLOB '0.0000*' AND rtrim(printf('%.15f', {x}), '0') = {x} AND {x} NOT GLOB '*.'"  # no 1e-05
)
_DAY = "date(substr({x}, 1, 10), '+0 days')"  # the modifier makes 30 February come back as a day in March
_FITS: Mapping[Kind, str] = {
    "integer": _IS_INTEGER,
    "duration": _IS_INTEGER,
    "numeric": _IS_NUMBER,
    "boolean": f"lower({{x}}) IN ({BOOLEAN_WORDS}) OR {_WORD} IN ({BOOLEAN_WORDS})",  # trimming is slow
    "date": f"{_DAY} IS {{x}}",
    "datetime": f"{_DAY} IS substr({{x}}, 1, 10) AND datetime({{x}}) IS NOT NULL",
    "time": "{x} GLOB '[0-2][0-9]:*' AND time({x}) IS NOT NULL",
    "json": "json_valid({x})",
    "list": "json_valid({x}) AND ltrim({x}) GLOB '[[]*'",
}
_CONVERSIONS: Mapping[Kind, str] = {
    "integer": "CAST({x} AS INTEGER)",
    "duration": "CAST({x} AS INTEGER)",
    "numeric": "CAST({x} AS NUMERIC)",
    "boolean": f"({_WORD} IN ({TRUE_WORDS}))",
}


class SQLite(Database):
    CHECKS: ClassVar[Mapping[str, str]] = {
        **Database.CHECKS,
        "max_items": "json_array_length({x}) <= {values}",
        "format": "{x} GLOB '#" + "[0-9a-fA-F]" * 6 + "'",
        "choices": "NOT EXISTS (SELECT 1 FROM json_each(candidate.{x}) WHERE value NOT IN ({values}))",
    }

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection

    def tables(self) -> dict[str, list[str]]:
        query = "SELECT name FROM pragma_table_xinfo(?)"
        return {table: [name for (name,) in self.connection.execute(query, [table])] for table in self._named("table")}

    def views(self) -> set[str]:
        return self._named("view")

    def record(self) -> str | None:
        if RECORD_TABLE not in self._named("table"):
            return None
        query = f"SELECT CAST(schema AS TEXT) FROM {RECORD_TABLE} WHERE id = 'singleton'"
        return next((text for (text,) in self.connection.execute(query)), None)

    def count(self, query: str) -> int:
        try:
            return int(self.connection.execute(query).fetchone()[0])
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_ERROR:
                raise
            raise Unanswerable(error) from None

    def fits(self, value: str, was: Kind | None, kind: Kind) -> str | None:
        return _FITS[kind].format(x=value) if kind in _FITS else None

    def converted(self, value: str, was: Kind | None, kind: Kind) -> str:
        return value if was == kind else _CONVERSIONS.get(kind, _AS_TEXT).format(x=value)

    def default(self, column: Column) -> str:
        if column.stamped:
            return "(strftime('%Y-%m-%dT%H:%M:%fZ', 'now'))"
        return "NULL" if column.default is None else literal(column.default)

    def is_ours(self) -> bool:
        if self.count("PRAGMA application_id") == APPLICATION_ID:
            return True
        return self.count("SELECT count(*) FROM sqlite_master") == self.count("PRAGMA application_id") == 0

    def _named(self, type_: str) -> set[str]:
        # A virtual table has no root page, and may need a module that is not loaded here.
        query = "SELECT name FROM sqlite_master WHERE type = ? AND (type = 'view' OR rootpage > 0)"
        return {name for (name,) in self.connection.execute(query, [type_])}


@contextmanager
def connect(path: str, mode: str) -> Iterator[SQLite]:
    """Open a file in one of SQLite's modes, `ro` or `rwc`. What is not committed in the block is rolled back."""
    uri = f"file:{MEMORY}" if path == MEMORY else f"{Path(path).as_uri()}?mode={mode}"
    try:
        with closing(sqlite3.connect(uri, uri=True, timeout=WAIT_SECONDS, isolation_level=None)) as connection:
            database = SQLite(connection)
            version = database.count("PRAGMA user_version")
            if version > FORMAT_VERSION and database.is_ours():
                raise DatabaseError(f"The database {path} has format version {version}: it needs a newer sovrium.")
            yield database
    except (sqlite3.Error, Unanswerable) as error:
        verb = "read" if mode == "ro" else "changed"
        raise DatabaseError(f"The database {path} (DATABASE_URL) cannot be {verb}: {error}.") from None


@contextmanager
def read(path: str) -> Iterator[SQLite]:
    with connect(path, "ro") as database:
        database.connection.execute("BEGIN")
        yield database
