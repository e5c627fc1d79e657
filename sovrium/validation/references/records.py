"""Follows a dotted path into a record."""

from __future__ import annotations

from sovrium.validation.index import Names

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sovrium.validation.index import Findings, Index, Table
    from sovrium.walk import Node

_USER = Names.listed("field", ("id", "email", "name", "role", "image"), " of a user")


def check_path(index: Index, table: Table, steps: list[str], at: Node) -> Findings:
    """The first step is a field of the table. If that is a relationship, the next is a field of the related table."""
    for step, further in zip(steps, [*steps[1:], ""], strict=False):
        yield from table.shown.check_name(step, at)
        if further and table.stores(step) == "user":
            yield from _USER.check_spelling(further, at)
        if table.stores(step) != "link" or not further.isidentifier() or further == "length":
            return
        table = index.table(table.fields[step]["relatedTable"])
