"""A layout in SQLite's words: the parts of CREATE TABLE, and CREATE INDEX."""

from collections.abc import Iterator

from sovrium.database.shapes import Check, Column, Index, Reference, Rule, Table
from sovrium.database.sql import quote, quote_all
from sovrium.database.sqlite import SQLite

_TYPES = {"integer": "INTEGER", "boolean": "INTEGER", "duration": "INTEGER", "numeric": "NUMERIC"}
_ACTIONS = {"cascade": "CASCADE", "set-null": "SET NULL", "restrict": "RESTRICT", "no-action": "NO ACTION"}


def columns(database: SQLite, table: Table) -> dict[str, str]:
    """Each column with the rules that concern it alone, so that one can be added without touching the others."""
    parts = {name: list(_column(database, column)) for name, column in table.columns.items()}
    for rule in table.rules:
        if _is_inline(rule) and (clause := _clause(database, rule)):
            parts[rule.columns[0]].append(clause)
    return {name: " ".join(words) for name, words in parts.items()}


def constraints(database: SQLite, table: Table) -> list[str]:
    counts = table.key.columns == ("id",) and table.columns["id"].kind == "integer"
    key = f"PRIMARY KEY ({quote_all(table.key.columns)}{' AUTOINCREMENT' * counts})"
    return [key, *(clause for rule in table.rules if not _is_inline(rule) and (clause := _clause(database, rule)))]


def indexes(table: Table) -> dict[str, str]:
    return {
        index.name: f"CREATE {'UNIQUE ' * index.unique}INDEX {quote(index.name)} ON {quote(table.name)}"
        f" ({quote_all(index.columns)}){f' WHERE ({index.sql})' if index.sql else ''}"
        for index in table.rules
        if isinstance(index, Index)
    }


def _column(database: SQLite, column: Column) -> Iterator[str]:
    yield f"{quote(column.name)} {_TYPES.get(column.kind, 'TEXT')}"
    if column.required:
        yield "NOT NULL"
    if column.stamped or column.default is not None:
        yield f"DEFAULT {database.default(column)}"


def _is_inline(rule: Rule) -> bool:
    return len(rule.columns) == 1


def _clause(database: SQLite, rule: Rule) -> str | None:
    match rule:
        case Check() if rule.form != "choices":  # that one needs a subquery, which a CHECK may not hold
            condition = database.condition(rule)
            return condition and f"CONSTRAINT {quote(rule.name)} CHECK ({condition})"
        case Reference():
            events = {"DELETE": rule.on_delete, "UPDATE": rule.on_update}
            actions = "".join(f" ON {event} {_ACTIONS[name]}" for event, name in events.items() if name in _ACTIONS)
            source = "" if _is_inline(rule) else f"FOREIGN KEY ({quote_all(rule.columns)}) "
            target = f"{quote(rule.table)} ({quote_all(rule.targets)})"
            return f"CONSTRAINT {quote(rule.name)} {source}REFERENCES {target}{actions}"
    return None
