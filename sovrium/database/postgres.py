"""PostgreSQL: a read-only connection, and its answers to the planner's questions."""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any, ClassVar

import psycopg

from sovrium.database.dialect import (
    BOOLEAN_WORDS,
    INTEGER_RANGE,
    RECORD_TABLE,
    WAIT_SECONDS,
    Database,
    DatabaseError,
    Unanswerable,
)
from sovrium.database.shapes import Column, Kind
from sovrium.database.sql import literal

_TYPES: Mapping[Kind, str] = {"datetime": "timestamptz", "duration": "interval", "json": "jsonb", "list": "text[]"}
_SPACE = r" \t\n\r"
_DAY = r"\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])"
# A number as it is written out. Any other spelling, such as 007 or +33, would not survive the way back to text.
_NUMBERS: Mapping[Kind, str] = {
    "integer": "0|-?[1-9][0-9]*",
    "numeric": r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?",
}
# A failed cast ends the query, so a pattern sorts out the rows that plainly would fail, and these can be counted.
_PATTERNS: Mapping[Kind, str] = {
    "date": _DAY,
    "datetime": _DAY + r"([ t]\d.*)?",
    "time": r"[0-2]\d:[0-5]\d.*",
    "duration": r"[-+p\d].*",
    "json": r'[[{"\d-].*|true|false|null',
    "list": r"\{.*\}",
    "point": r"\(?[^,]+,[^,]+\)?",
}
# The driver's own messages can quote the URL, password included, so only these phrases are passed on.
_CAUSES = (
    "Connection refused",
    "timeout",
    "authentication failed",
    "does not exist",
    "permission denied",
    "resolve host",
)


class Postgres(Database):
    CHECKS: ClassVar[Mapping[str, str]] = {
        **Database.CHECKS,
        "max_items": "jsonb_array_length(to_jsonb({x})) <= {values}",
        "format": "{x} ~ '^#[0-9a-fA-F]{{6}}$'",
        "choices": "{x} <@ ARRAY[{values}]",
        "width": "length({x}) <= 255",
        "precision": "{x} = round({x}, CAST({values} AS integer))",
    }

    def __init__(self, connection: psycopg.Connection[Any]) -> None:
        self._connection = connection

    def tables(self) -> dict[str, list[str]]:
        return self._relations("'r', 'p'")

    def views(self) -> set[str]:
        return set(self._relations("'v', 'm'"))

    def record(self) -> str | None:
        for table in ("system.schema_checksum", RECORD_TABLE):
            if self.count(f"SELECT count(to_regclass('{table}'))"):
                query = f"SELECT CAST(schema AS text) FROM {table} WHERE id = 'singleton'"
                return next((text for (text,) in self._connection.execute(query)), None)
        return None

    def count(self, query: str) -> int:
        try:
            with self._connection.transaction():  # a savepoint, so that the next question can still be asked
                return int(next(iter(self._connection.execute(query)))[0])
        except psycopg.errors.InsufficientPrivilege:
            raise
        except (psycopg.DataError, psycopg.ProgrammingError) as error:
            raise Unanswerable(error.sqlstate) from None

    def fits(self, value: str, was: Kind | None, kind: Kind) -> str | None:
        if kind == "text":
            return None
        text = _as_text(value, was)
        if kind == "boolean":
            return f"lower({text}) IN ({BOOLEAN_WORDS}) OR lower(btrim({text}, E'{_SPACE}')) IN ({BOOLEAN_WORDS})"
        if kind in _NUMBERS:
            matches, casts = f"{text} ~ '^(?:{_NUMBERS[kind]})$'", "true"
        else:
            matches = f"{text} ~* '^[{_SPACE}]*(?:{_PATTERNS[kind]})[{_SPACE}]*$'"
            casts = f"{self.converted(value, was, kind)} IS NOT NULL"
        if kind == "integer":
            casts = f"length({text}) < 10 OR CAST({text} AS numeric) {INTEGER_RANGE}"
        elif kind == "numeric":  # -0.0 would lose its sign, and to say so in the pattern would double the time
            casts = f"{text} NOT LIKE '-0%' OR {text} ~ '[1-9]'"
        return f"CASE WHEN {matches} THEN {casts} ELSE false END"

    def converted(self, value: str, was: Kind | None, kind: Kind) -> str:
        if kind == "text":
            return f"CAST({value} AS text)"  # it may be a uuid
        return value if was == kind else f"CAST({_as_text(value, was)} AS {_TYPES.get(kind, kind)})"

    def default(self, column: Column) -> str:
        if column.stamped:
            return "now()"
        value = "NULL" if column.default is None else f"CAST({literal(column.default)} AS text)"
        if column.kind == "list":
            return f"ARRAY(SELECT jsonb_array_elements_text(CAST({value} AS jsonb)))"
        return f"CAST({value} AS {'numeric' if column.kind == 'integer' else _TYPES.get(column.kind, column.kind)})"

    def _relations(self, kinds: str) -> dict[str, list[str]]:
        query = f"""
            SELECT relname, array_agg(CAST(attname AS text) ORDER BY attnum)
            FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid
                JOIN pg_namespace ON relnamespace = pg_namespace.oid
            WHERE nspname = current_schema() AND relkind IN ({kinds}) AND attnum > 0 AND NOT attisdropped
            GROUP BY relname"""
        return dict(self._connection.execute(query).fetchall())


def _as_text(value: str, was: Kind | None) -> str:
    """As a person would write it: true is 1, and 5.00 is 5."""
    plain = {"boolean": f"CAST({value} AS integer)", "numeric": f"trim_scale({value})"}
    return f"CAST({plain.get(was or '', value)} AS text)"


@contextmanager
def read(url: str) -> Iterator[Postgres]:
    try:
        with closing(psycopg.connect(url, connect_timeout=WAIT_SECONDS)) as connection:
            connection.read_only = True
            connection.execute(
                f"SET LOCAL lock_timeout = '{WAIT_SECONDS}s';"
                "SET LOCAL standard_conforming_strings = on;"  # a backslash in a literal is only a backslash
                "SET LOCAL row_security = off"  # fail rather than count only the rows that a policy shows
            )
            yield Postgres(connection)
    except psycopg.Error as error:
        cause = next((cause for cause in _CAUSES if cause in str(error)), type(error).__name__)
        raise DatabaseError(f"The PostgreSQL database in DATABASE_URL cannot be read: {cause}.") from None
