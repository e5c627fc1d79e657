"""The rules that the model declares by its marks: names that must be unique, and names that must be declared."""

from __future__ import annotations

from sovrium.findings import dotted, quoted
from sovrium.model.releases import V18, V26
from sovrium.walk import Node

from .index import Names, duplicates, fault, segments

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from .index import Findings, Index


def names_are_unique(index: Index) -> Findings:
    for items, keys in index.marks["unique"]:
        for key in keys:
            yield from duplicates(items, "value") if key == "." else duplicates((item[key] for item in items), key)


def cited_names_are_declared(index: Index) -> Findings:
    in_children = [
        table for child in index.marked("free") if child.path[-2:-1] == ("children",) for table in _tables(child)
    ]
    for citation, (kind, checked) in index.marks["citation"] + [(table, ("table", V26)) for table in in_children]:
        if checked == V26:
            strict = index.is_v26 and citation.path[0] == "pages" and not (citation.text or "").startswith("$param.")
        else:
            strict = checked == "always" or (checked == "if any" and bool(index.section_of(kind)))
        # An action template's names may be variables, which each use of it fills in.
        yield from index.names[kind].check(citation, notice=not strict or citation.path[0] == "actions")
    for segment, checked in index.marks["segment"]:
        yield from segments(index.page_of(segment)).check(segment, notice=not (checked and index.is_v26))


def _tables(child: Node) -> Iterator[Node]:
    """The tables named at and below a card's child, where the model takes any mapping and so marks nothing."""
    yield child["dataSource"]["table"]
    for inner in child["children"]:
        yield from _tables(inner)


def roles_are_declared(index: Index) -> Findings:
    auth = index.root["auth"]
    applies = {"always": True, "with auth": bool(auth), "with roles": bool(auth["roles"]), "never": False}
    for role, (strictness, groups_are_strict) in index.marks["role"]:
        if role.text and role.text.startswith("group:"):
            group = Node(role.text.removeprefix("group:"), role.path)
            yield from index.names["group"].check(group, notice=not groups_are_strict)
        else:
            yield from index.names["role"].check(role, notice=not applies[strictness])


def cited_fields_are_declared(index: Index) -> Findings:
    keys = [(member.key(), "never") for values in index.marked("values by field") for member in values.members()]
    for citation, checked in index.marks["field"] + keys:
        yield from check_field(index, citation, checked)


def check_field(index: Index, citation: Node, checked: str) -> Findings:
    """`checked` is "always", "never", 0.26, or "loosely" where 0.26 takes `firstName` for `first_name`."""
    source, name = index.source_of(citation), citation.text or ""
    table = index.table(source)
    if name in table.columns.declared:
        return
    if checked == "loosely" and "".join(f"_{c.lower()}" if c.isupper() else c for c in name) in table.shown.declared:
        return
    if checked == "always":
        strict = citation.path[0] == "automations" and "{{" not in name and "$" not in name
    else:
        bound = citation.path[0] == "pages" and source.path[-2:] == ("dataSource", "table")
        strict = checked != "never" and index.is_v26 and bound
    known = table.columns if citation.path[0] == "tables" else table.shown
    yield from known.check(citation, notice=not strict)


def words_are_usual(index: Index) -> Findings:
    for word, usual in index.marks["usual"]:
        if word.text not in usual:
            yield from Names.listed("value", usual, f" for {quoted(word.path[-1])}").check(word, notice=True)


def one_release_is_spelled(index: Index) -> Findings:
    first = {release == V18: node for node, release in reversed(index.marks["spelling"])}
    if len(first) == 2:
        old, new = (f"{dotted(node.path)}{_word(node)}" for node in (first[True], first[False]))
        message = (
            f"The config has spellings of {V18}, as at {old}, and of {V26}, as at {new}. Only a release between the "
            "two takes both. Set SOVRIUM_RELEASE to see all that one of them refuses."
        )
        yield fault(first[index.release != V18], message, "mixed-releases")


def _word(spelling: Node) -> str:
    return f" ({quoted(spelling.text)})" if spelling.path[-1] in ("type", "operator") else ""


CHECKS = (
    names_are_unique,
    cited_names_are_declared,
    roles_are_declared,
    cited_fields_are_declared,
    words_are_usual,
    one_release_is_spelled,
)
