"""What the planner may ask of a database. Each kind of database answers in its own SQL."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar

from sovrium.database.shapes import Check, Column, Kind
from sovrium.database.sql import literal, quote
from sovrium.errors import SovriumError

RECORD_TABLE = "system_schema_checksum"
WAIT_SECONDS = 5  # for a connection, or for another program's lock

# The spellings that PostgreSQL reads as a boolean.
TRUE_WORDS = "'t', 'tr', 'tru', 'true', 'y', 'ye', 'yes', 'on', '1'"
BOOLEAN_WORDS = f"{TRUE_WORDS}, 'f', 'fa', 'fal', 'fals', 'false', 'n', 'no', 'of', 'off', '0'"
INTEGER_RANGE = "BETWEEN -2147483648 AND 2147483647"


class DatabaseError(SovriumError):
    """The database cannot be opened, read or changed."""


class Unanswerable(Exception):
    """The database is well, but cannot evaluate this query over these rows."""


class Database(ABC):
    """An open database, inside one transaction. In templates, {x} is a value and {values} a list of constants."""

    CHECKS: ClassVar[Mapping[str, str]] = {
        "min": "{x} >= {values}",
        "max": "{x} <= {values}",
        "max_length": "length({x}) <= {values}",
        "enum": "{x} IN ({values})",
    }

    @abstractmethod
    def tables(self) -> dict[str, list[str]]:
        """The names of each table's columns."""

    @abstractmethod
    def views(self) -> set[str]: ...

    @abstractmethod
    def record(self) -> str | None:
        """The JSON of the tables as they were last migrated, if the database keeps it."""

    @abstractmethod
    def count(self, query: str) -> int:
        """The number that a query gives. Raises Unanswerable."""

    @abstractmethod
    def fits(self, value: str, was: Kind | None, kind: Kind) -> str | None:
        """The condition under which a value keeps its meaning as another kind; None if every value does."""

    @abstractmethod
    def converted(self, value: str, was: Kind | None, kind: Kind) -> str:
        """A value that fits, as the new kind."""

    @abstractmethod
    def default(self, column: Column) -> str:
        """What a row gets when it has nothing for this column."""

    def is_ours(self) -> bool:
        """Whether we created this database, or may, because it holds nothing at all."""
        return False

    def condition(self, check: Check) -> str | None:
        """A check as SQL; None if this database has no such limit."""
        if check.sql:
            return f"({check.sql})"
        template = self.CHECKS.get(check.form)
        return template and template.format(x=quote(check.columns[0]), values=", ".join(map(literal, check.values)))
