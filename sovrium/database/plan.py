"""What the planner answers: how each table comes from what is there now, and what stands in the way."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from sovrium.database.dialect import Database
from sovrium.database.drops import Drop
from sovrium.database.shapes import Check, Column, Kind, Rule, Table
from sovrium.database.sql import quote


@dataclass(frozen=True)
class Obstacle:
    """One reason to refuse. It may name tables and columns and count rows, but never shows a row's value."""

    table: str
    message: str
    columns: tuple[str, ...] = ()
    rows: int | None = None
    path: str = "tables"
    drop: Drop | None = None  # if all that it lacks is consent

    def __str__(self) -> str:
        columns = f", column {' + '.join(map(quote, self.columns))}" if self.columns else ""
        return f"Table {quote(self.table)}{columns}: {self.message}"

    def to_json(self) -> dict[str, object]:
        """The obstacle as a finding."""
        return {"path": self.path, "message": str(self), "severity": "error"}


@dataclass(frozen=True)
class Step:
    """One table of the new layout, and where its rows are now."""

    table: Table
    old: Table | None = None  # as last migrated, if that is on record
    holder: str | None = None  # the live table with the rows; None for a new table
    sources: Mapping[str, str] = field(default_factory=dict)  # column -> the live column with its values
    dropped: tuple[str, ...] = ()  # live columns that nothing takes over
    former_fields: Mapping[str, str] = field(default_factory=dict)  # a renamed field -> its old name

    def was(self, name: str) -> Column | None:
        """The column that this one continues, as it is on record."""
        return self.old.columns.get(self.sources.get(name, "")) if self.old else None

    def old_kind(self, name: str) -> Kind | None:
        return was.kind if (was := self.was(name)) else None

    def keeps(self, name: str) -> bool:
        """Whether a column goes on under its name, with the very values that it has."""
        return self.sources.get(name) == name and self.old_kind(name) == self.table.columns[name].kind

    def has_held(self, rule: Rule) -> bool:
        """Whether the rows already obey a rule: it, or a narrower list of options, was in force on the same values."""
        if self.old is None or not all(name in self.table.columns and self.keeps(name) for name in rule.columns):
            return False
        # The condition of a partial index may mention any column.
        if rule.sql and not all(name in self.sources and self.keeps(name) for name in self.old.columns):
            return False
        return any(rule == old or _widens(rule, old) for old in self._old_rules.get(rule.columns, ()))

    @cached_property
    def _old_rules(self) -> dict[tuple[str, ...], list[Rule]]:
        by_columns: dict[tuple[str, ...], list[Rule]] = {}
        for rule in (self.old.key, *self.old.rules) if self.old else ():
            by_columns.setdefault(rule.columns, []).append(rule)
        return by_columns

    def is_blank(self, name: str) -> bool:
        """Whether a column is new and starts out NULL in every row."""
        column = self.table.columns[name]
        return name not in self.sources and not column.stamped and column.default is column.counts_from is None

    def select(self, database: Database, names: Iterable[str]) -> str:
        """A query for these columns of the rows as they will be. It is what gets checked, and what gets copied."""
        values = ", ".join(f"{self._value(database, name)} AS {quote(name)}" for name in names) or "1"
        return f"SELECT {values} FROM {quote(self.holder)}" if self.holder else f"SELECT {values} WHERE 1 = 0"

    def changes(self) -> Iterator[str]:
        name = quote(self.table.name)
        if self.holder is None:
            yield f"create table {name}"
            return
        if self.old and self.old.name != self.table.name:
            yield f"rename table {quote(self.old.name)} to {name}"
        for column in self.table.columns.values():
            source, was = self.sources.get(column.name), self.was(column.name)
            if source is None:
                yield f"add column {name}.{quote(column.name)}"
            elif source != column.name:
                yield f"rename column {name}.{quote(source)} to {quote(column.name)}"
            elif was and was != column:
                yield f"alter column {name}.{quote(column.name)}"
        yield from (f"drop column {name}.{quote(column)}" for column in self.dropped)
        if self.old and self._rules_of(self.old) != self._rules_of(self.table):
            yield f"update the constraints and indexes of {name}"

    def _rules_of(self, table: Table) -> set[Rule]:
        """Its rules, but for those that come and go with a column."""
        staying = {name for name, source in self.sources.items() if name == source}
        return {rule for rule in (table.key, *table.rules) if staying.issuperset(rule.columns)}

    def _value(self, database: Database, name: str) -> str:
        column = self.table.columns[name]
        if name in self.sources:
            return database.converted(quote(self.sources[name]), self.old_kind(name), column.kind)
        if column.counts_from is not None:
            return f"row_number() OVER () + {column.counts_from - 1}"
        return database.default(column)


def _widens(rule: Rule, old: Rule) -> bool:
    if not (isinstance(rule, Check) and isinstance(old, Check) and rule.form in ("enum", "choices")):
        return False
    return (rule.form, rule.columns) == (old.form, old.columns) and set(old.values) <= set(rule.values)


@dataclass(frozen=True)
class Plan:
    steps: list[Step]
    dropped: list[str]  # live tables
    obstacles: list[Obstacle]
    drops: list[Drop]
    backup: str | None = None  # where the migration kept a copy of the database

    def changes(self) -> list[str]:
        drops = [f"drop table {quote(name)}" for name in self.dropped]
        return [change for step in self.steps for change in step.changes()] + drops

    def to_json(self) -> dict[str, object]:
        drops = [{"table": drop.table, "column": drop.column or None, "rows": drop.rows} for drop in self.drops]
        refusals = [
            {"table": each.table, "columns": list(each.columns), "rows": each.rows, "message": str(each)}
            for each in self.obstacles
        ]
        return {"ok": not self.obstacles, "changes": self.changes(), "drops": drops, "refusals": refusals}
