"""What a valid config can ask for and no database can build, whatever its rows."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence

from sovrium.database.dialect import RECORD_TABLE
from sovrium.database.plan import Obstacle, Step
from sovrium.database.shapes import Check, Reference, Rule, Table
from sovrium.database.sql import UNSTORABLE, is_plain_condition, literal

MAX_COLUMNS = 1600  # PostgreSQL's limit; SQLite's is higher


def find(steps: Sequence[Step], views: Collection[str]) -> Iterator[Obstacle]:
    for name, uses in Counter(step.table.name for step in steps).items():
        if uses > 1:
            yield Obstacle(name, "several tables of the config have this name in SQL. Rename all but one.")
        if name == RECORD_TABLE or name.startswith("sqlite_") or name in views:
            yield Obstacle(name, "the database uses this name for something else. Rename the table.")
    tables = {step.table.name: step.table for step in steps}
    for step in steps:
        table = step.table
        if len(table.columns) > MAX_COLUMNS:
            yield Obstacle(table.name, f"it has more than {MAX_COLUMNS} columns.")
        for column in table.columns.values():
            if _is_unstorable(column.default):
                yield Obstacle(table.name, "its default has a NUL or half a surrogate pair in it.", (column.name,))
        for rule in (table.key, *table.rules):
            if not step.has_held(rule) and (problem := _problem(rule, table, tables)):
                yield Obstacle(table.name, problem)


def _problem(rule: Rule, table: Table, tables: Mapping[str, Table]) -> str | None:
    if not table.columns.keys() >= set(rule.columns):
        return "its `primaryKey`, `unique` or `foreignKeys` names a field that has no column."
    if rule.sql and not is_plain_condition(rule.sql, table.columns):
        return (
            f"the SQL of {rule.name} is not a plain condition. It may use this table's columns, constants,"
            " operators and simple functions such as length, lower and coalesce."
        )
    if any(map(_is_unstorable, rule.values if isinstance(rule, Check) else [rule.name])):
        return "an option or a key's name has a NUL or half a surrogate pair in it."
    if isinstance(rule, Reference):
        target = tables.get(rule.table)
        if not target or len(rule.targets) != len(rule.columns) or not target.columns.keys() >= set(rule.targets):
            return "one of its `foreignKeys` refers to a table or fields that the config does not have."
    return None


def _is_unstorable(value: object) -> bool:
    return UNSTORABLE.search(literal(value)) is not None
