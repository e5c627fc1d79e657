"""Cross-checks of tables: their names, and the fields that their other parts cite."""

from __future__ import annotations

from sovrium.findings import quoted
from sovrium.model.names import ENGINE_PREFIXES, RESERVED_WORDS, sql_name
from sovrium.walk import Node

from .index import cycle, duplicates, fault

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from .index import Findings, Index

_CHECKBOX_OPERATORS = ("equals", "isTrue", "isFalse")


def names_suit_the_database(index: Index) -> Findings:
    in_database = []
    for table in index.tables:
        name = table.node["name"]
        if name.text:
            in_database.append(Node(sql_name(name.text), name.path))
            if name.text.startswith(ENGINE_PREFIXES):
                yield fault(name, "A table's name cannot start with auth_ or system_, which the engine keeps.")
    fields = [field["name"] for table in index.tables for field in table.node["fields"]]
    for name in in_database + fields:
        if name.text in RESERVED_WORDS:
            yield fault(name, f"The name {quoted(name.text)} is a reserved word of SQL. Choose another.")
    yield from duplicates(in_database, "database name", "same-sql-name")


def cited_fields_are_declared(index: Index) -> Findings:
    for table in index.tables:
        node = table.node
        yield from table.fields.check(*(rule["field"] for rule in node["permissions"]["fields"]))
        yield from table.columns.check(*node["primaryKey"]["fields"])
        for table_index in node["indexes"]:
            yield from table.fields.check(*table_index["fields"])
        for key in node["foreignKeys"]:
            yield from index.table(key["referencedTable"]).columns.check(*key["referencedFields"], notice=True)


def webhook_payloads_are_sound(index: Index) -> Findings:
    for table in index.tables:
        for webhook in table.node["webhooks"]:
            payload = webhook["payload"]
            yield from table.fields.plus(["id"]).check(*payload["includeFields"], *payload["excludeFields"])


def views_are_sound(index: Index) -> Findings:
    for table in index.tables:
        defaults = [view["isDefault"] for view in table.node["views"] if view["isDefault"].value is True]
        for default in defaults if len(defaults) > 1 else ():
            yield fault(default, "Only one view of a table can be the default.")
        for view in table.node["views"]:
            tests = list(comparisons(view["filters"]))
            yield from table.columns.check(*view["fields"])
            yield from table.columns.check(*(each["field"] for each in (*tests, *view["sorts"], view["groupBy"])))
            for test in tests:
                on_checkbox = table.fields[test["field"].text]["type"].text == "checkbox"
                if on_checkbox and test["operator"].text not in (None, *_CHECKBOX_OPERATORS):
                    yield fault(test["operator"], "A filter on a checkbox takes equals, isTrue or isFalse.")


def comparisons(condition: Node) -> Iterator[Node]:
    """The leaves of a tree of `and` and `or`."""
    if "field" in condition:
        yield condition
    for inner in (*condition["and"], *condition["or"]):
        yield from comparisons(inner)


def permissions_do_not_inherit_in_a_circle(index: Index) -> Findings:
    parents = [(table.name, table.node["permissions"]["inherit"]) for table in index.tables]
    yield from cycle({(name, parent.text): parent for name, parent in parents if name and parent.text}, "inheritance")


def field_ids_are_written_out(index: Index) -> Findings:
    for table in index.tables:
        if implicit := [field for field in table.node["fields"] if "id" not in field]:
            names = ", ".join(quoted(field["name"].value) for field in implicit[:5])
            more = f" and {len(implicit) - 5} more" if len(implicit) > 5 else ""
            message = (
                f"Table {quoted(table.name)} has fields with no id: {names}{more}. Each is numbered by its position, "
                "so a field cannot be inserted, moved or removed above it. Write the ids out."
            )
            yield fault(implicit[0], message, "field-id-implicit")


CHECKS = (
    names_suit_the_database,
    cited_fields_are_declared,
    webhook_payloads_are_sound,
    views_are_sound,
    permissions_do_not_inherit_in_a_circle,
    field_ids_are_written_out,
)
