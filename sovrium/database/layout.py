"""The SQL tables that a config's `tables` list stands for."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from sovrium.database import fields
from sovrium.database.identity import Identity, identify
from sovrium.database.shapes import Check, Column, Index, Kind, Link, Reference, Rule, Table
from sovrium.database.sql import columns_named
from sovrium.model.names import sql_name

Declaration = Mapping[str, Any]

SYSTEM_COLUMNS = (
    Column("created_at", "datetime", required=True, stamped=True),
    Column("updated_at", "datetime", required=True, stamped=True),
    Column("deleted_at", "datetime"),
)


def lay_out(declarations: Sequence[Declaration]) -> list[Table]:
    """A table for each declaration, in order, and then the link tables of many-to-many fields."""
    key_kinds = {table["name"]: key.kind for table in declarations if (key := _id_column(table))}
    tables = {
        declaration["name"]: _table(declaration, identity, f"tables[{position}]", key_kinds)
        for position, (declaration, identity) in enumerate(zip(declarations, identify(declarations), strict=True))
    }
    links = [link for declaration in declarations for link in _links(declaration, tables[declaration["name"]], tables)]
    spelled_out = {table.name for table in tables.values()}  # a config may declare its link table itself
    return _with_distinct_index_names([*tables.values(), *(link for link in links if link.name not in spelled_out)])


def _composite_key(declaration: Declaration) -> tuple[str, ...]:
    key = declaration.get("primaryKey", {})
    return tuple(key.get("fields", ())) if key.get("type") == "composite" else ()


def _id_column(declaration: Declaration) -> Column | None:
    for field in declaration["fields"]:
        if field["name"] == "id" and fields.has_column(field):
            return fields.column_of(field, {})
    if "id" not in (_composite_key(declaration) or ["id"]):
        return None
    if declaration.get("primaryKey", {}).get("type") in ("uuid", "text"):
        return Column("id", "text")
    return Column("id", "integer", counts_from=1)


def _table(declaration: Declaration, identity: Identity, path: str, key_kinds: Mapping[str, Kind]) -> Table:
    name = sql_name(identity.name)
    stored = [field for field in declaration["fields"] if fields.has_column(field)]
    declared = {field["name"]: fields.column_of(field, key_kinds) for field in stored}
    added = [column for column in (_id_column(declaration), *SYSTEM_COLUMNS) if column and column.name not in declared]
    key = _composite_key(declaration) or ("id",)
    columns = {
        column.name: replace(column, required=True) if column.name in key else column
        for column in (*added, *declared.values())
    }
    rules = (*(rule for field in stored for rule in fields.rules_of(field, name)), *_rules(declaration, name, columns))
    references = [
        Reference(f"{name}_{field['name']}_fkey", (field["name"],), sql_name(target), ("id",), *_actions(field))
        for field in stored
        if field["type"] == "relationship" and (target := field["relatedTable"]) in key_kinds
    ]
    return Table(
        identity=identity._replace(name=name),
        fields=tuple(identify(declaration["fields"])),
        columns=columns,
        key=Index(f"{name}_pkey", key, unique=True),
        rules=(*rules, *references),
        destructible=declaration.get("allowDestructive", False),
        path=path,
    )


def _rules(declaration: Declaration, name: str, columns: Mapping[str, Column]) -> Iterator[Rule]:
    """The rules that are declared on the table and not on a field."""
    for number, unique in enumerate(declaration.get("unique", ())):
        suffix = sql_name("_".join(unique["fields"]))
        yield Index(f"uq_{name}_{suffix}__{number}", tuple(unique["fields"]), unique=True)
    computed = {field["name"] for field in declaration["fields"]} - columns.keys()
    for index in declaration.get("indexes", ()):
        if computed.isdisjoint(index["fields"]):
            yield Index(index["name"], tuple(index["fields"]), index.get("unique", False), sql=index.get("where"))
    for constraint in declaration.get("constraints", ()):
        yield Check(constraint["name"], columns_named(constraint["check"], columns), "sql", sql=constraint["check"])
    for key in declaration.get("foreignKeys", ()):
        target = sql_name(key["referencedTable"])
        yield Reference(key["name"], tuple(key["fields"]), target, tuple(key["referencedFields"]), *_actions(key))


def _actions(declaration: Declaration) -> tuple[str | None, str | None]:
    return declaration.get("onDelete"), declaration.get("onUpdate")


def _links(declaration: Declaration, owner: Table, tables: Mapping[str, Table]) -> Iterator[Table]:
    """Of several fields with one target, the oldest has the plain name, and each other one adds its own."""
    taken = set()
    for field, _ in sorted(
        zip(declaration["fields"], owner.fields, strict=True), key=lambda pair: str(pair[1].id).zfill(20)
    ):
        if field.get("relationType") == "many-to-many":
            target = tables[field["relatedTable"]]
            suffix = f"_{field['name']}" if target.name in taken else ""
            taken.add(target.name)
            yield _link(f"{owner.name}_{target.name}{suffix}", owner, field["name"], target)


def _link(name: str, owner: Table, field: str, target: Table) -> Table:
    near, far = (re.sub("(?<!s)s$", "", re.sub("ies$", "y", end.name)) + "_id" for end in (owner, target))
    ends = {near: owner, far if far != near else f"related_{far}": target}
    kinds: dict[str, Kind] = {column: end.columns["id"].kind for column, end in ends.items() if "id" in end.columns}
    return Table(
        identity=Identity(name, name, explicit=True),
        fields=tuple(Identity(column, number, explicit=True) for number, column in enumerate(ends)),
        columns={column: Column(column, kinds.get(column, "integer"), required=True) for column in ends},
        key=Index(f"{name}_pkey", tuple(ends), unique=True),
        rules=tuple(
            Reference(f"{name}_{column}_fkey", (column,), ends[column].name, ("id",), "cascade") for column in kinds
        ),
        destructible=owner.destructible,
        path=owner.path,
        link=Link(owner.name, field, target.name),
    )


def _with_distinct_index_names(tables: list[Table]) -> list[Table]:
    """A config names an index within its table; a database has one namespace for all indexes and tables."""
    taken = {table.name for table in tables}

    def distinct(index: Index, table: Table) -> Index:
        name = index.name
        while name in taken or name.startswith(("sqlite_", "system_")):
            name = f"idx_{table.name}_{name}"
        taken.add(name)
        return replace(index, name=name)

    return [
        replace(table, rules=tuple(distinct(rule, table) if isinstance(rule, Index) else rule for rule in table.rules))
        for table in tables
    ]
