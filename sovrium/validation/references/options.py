"""Values that are compared with a field, or written to it, where that field has a list of options."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sovrium.validation.index import Findings, Index, Table
    from sovrium.walk import Node

_EQUALITIES = ("eq", "neq", "in", "notIn", "equals", "notEquals")
_OF_THE_TRIGGER = ("trigger.data.record", "trigger.data.previousRecord", "trigger.record")


def compared_values_are_options(index: Index) -> Findings:
    for test in index.marked("comparison"):
        if test.path[0] == "tables" and "filters" in test.path[4:5] and test.path[2] == "fields":
            continue  # a lookup's or a rollup's, which is checked with the table that it reaches
        record, _, name = (test["field"].text or "").strip("{} ").rpartition(".")
        if record in _OF_THE_TRIGGER:
            table = index.table([*test.ancestors()][-1]["trigger"]["table"])
        elif "visibility" in test.path:
            table = next(iter(index.records_around(test)), index.table(test))
        else:
            table = index.table(index.source_of(test["field"]))
        yield from check_options(table, test, name if record in _OF_THE_TRIGGER else None)


def check_options(table: Table, test: Node, field_name: str | None = None) -> Findings:
    """`test` is {field, operator, value}, or has operators as its keys: {field, eq}."""
    field_name = field_name or test["field"].text
    if "options" in table.fields[field_name]:
        operands = [test["value"]] if test["operator"].text in _EQUALITIES else [test[key] for key in _EQUALITIES]
        yield from _check(table, field_name, *operands)


def written_values_are_options(index: Index) -> Findings:
    for values in index.marked("values by field"):
        for value in values.members():
            yield from _check(index.table(index.source_of(values)), str(value.path[-1]), value)
    for field in index.marked("field"):
        if (
            field.parent
            and field.path[-1] == "field"
            and ("cellStyle" in field.parent or "defaultValue" in field.parent)
        ):
            table = index.table(index.source_of(field))
            yield from _check(table, field.text, field.parent["defaultValue"])
            for style in field.parent["cellStyle"]:
                yield from check_options(table, style["when"], field.text)


def _check(table: Table, field_name: str | None, *operands: Node) -> Findings:
    values = [value for operand in operands for value in (operand, *operand) if value.text]
    yield from table.options(field_name).check(*values, notice=True)


CHECKS = (compared_values_are_options, written_values_are_options)
