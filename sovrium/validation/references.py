"""The rules that the model declares by its marks: names that must be unique, and names that must be declared."""

from __future__ import annotations

from sovrium.findings import Finding, is_word, nearest, quoted
from sovrium.walk import Node

from .index import Names, duplicates, fault

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .index import Findings, Index, Table


def names_are_unique(index: Index) -> Findings:
    for items, keys in index.marks["unique"]:
        for key in keys:
            yield from duplicates(items, "value") if key == "." else duplicates((item[key] for item in items), key)


def cited_names_are_declared(index: Index) -> Findings:
    for citation, (kind, strictness) in index.marks["citation"]:
        strict = strictness == "always" or (strictness == "if any" and index.section_of(kind))
        # An action template's names may be variables, which each use of it fills in.
        yield from index.names[kind].check(citation, notice=not strict or citation.path[0] == "actions")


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
    keys = [member.key() for values in index.marked("values by field") for member in values.members()]
    for citation in index.marked("field") + keys:
        if table := _table_in_question(index, citation):
            yield from table.columns.check(citation, notice=True)


def _table_in_question(index: Index, citation: Node) -> Table | None:
    if citation.path[0] == "tables":
        return index.tables[int(citation.path[1])]
    node = citation.parent
    while node:
        if "table" in node and node.path[-1] != "data":
            return index.table(node["table"])
        if "dataSource" in node:
            return index.table(node["dataSource"]["table"])
        if "type" in node:  # a component, whose parent's table is not its own
            return index.table(node["action"]["table"])
        node = node.parent
    return None


def words_are_usual(index: Index) -> Findings:
    for word, usual in index.marks["usual"]:
        known = Names("value", dict.fromkeys(usual, word), complete=True, owner=f" for {quoted(word.path[-1])}")
        yield from known.check(word, notice=True)


def later_keys_are_not_misspellings(index: Index) -> Findings:
    for mapping, known in index.marks["partly known"]:
        for member in mapping.members():
            key = str(member.path[-1])
            if key not in known and nearest(key, known, cutoff=0.8):
                message = f"The key {quoted(key, is_word)} is not one that we know."
                yield Finding(member.path, message, accepted=known, written=key, notice="unknown-key")


def whitelists_are_given(index: Index) -> Findings:
    for access in index.marked("aiAccess"):
        if access["fieldExposure"].text == "whitelist" and not access["whitelistFields"].value:
            yield fault(access, "Missing key 'whitelistFields': fieldExposure 'whitelist' needs a list of fields.")


def languages_are_supported(index: Index) -> Findings:
    languages = index.root["languages"]
    used = [languages["default"], languages["fallback"], *map(Node.key, languages["translations"].members())]
    unsupported = list(index.names["language"].check(*used))
    # A code that is there twice is harmless, unless it has taken the place of one that is used.
    codes = (language["code"] for language in languages["supported"])
    yield from duplicates(codes, "language", None if unsupported else "duplicate-language")
    yield from unsupported


CHECKS = (
    names_are_unique,
    cited_names_are_declared,
    roles_are_declared,
    cited_fields_are_declared,
    words_are_usual,
    later_keys_are_not_misspellings,
    whitelists_are_given,
    languages_are_supported,
)
