"""Tables, columns and rules as plain values, the same for every database. Rules are equal whatever their names."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from sovrium.database.identity import Identity

Kind = Literal["text", "integer", "numeric", "boolean", "date", "datetime", "time", "duration", "json", "list", "point"]


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    required: bool = False
    default: Any = None
    stamped: bool = False  # defaults to the present time
    counts_from: int | None = None  # rows that are older than the column are numbered
    points_to: str | None = field(default=None, compare=False)  # the table of a relationship


@dataclass(frozen=True)
class Rule:
    name: str = field(compare=False)
    columns: tuple[str, ...]
    sql: str | None = field(default=None, kw_only=True)  # a condition that the config itself gives in SQL


@dataclass(frozen=True)
class Check(Rule):
    """A condition on each row: `sql`, or the database's template for `form` with `values` filled in."""

    form: str
    values: tuple[Any, ...] = ()


@dataclass(frozen=True)
class Index(Rule):
    """An index over the rows for which `sql` holds, or over all."""

    unique: bool = False


@dataclass(frozen=True)
class Reference(Rule):
    table: str
    targets: tuple[str, ...]
    on_delete: str | None = None
    on_update: str | None = None


@dataclass(frozen=True)
class Link:
    """The many-to-many field whose pairs of rows a table holds."""

    owner: str
    field: str
    target: str


@dataclass(frozen=True)
class Table:
    identity: Identity
    fields: tuple[Identity, ...]  # with or without a column
    columns: Mapping[str, Column]
    key: Index
    rules: tuple[Rule, ...]
    destructible: bool  # `allowDestructive`
    path: str = field(compare=False)  # where the config declares it
    link: Link | None = None

    @property
    def name(self) -> str:
        return self.identity.name
