"""What a config declares, looked up by name, and the few ways in which cross-checks report."""

from __future__ import annotations

from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

from sovrium.findings import Finding, dotted, is_name, quoted
from sovrium.model.fields import FIELD_TYPES
from sovrium.model.names import AUTHOR_COLUMNS, BUILT_IN_ROLES, SYSTEM_COLUMNS
from sovrium.model.releases import V18, V26, spelled_release
from sovrium.walk import Node

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Mapping

    from sovrium.findings import Path
    from sovrium.project import Project
    from sovrium.spelling import Vocabulary
    from sovrium.walk import Marks

    Findings = Iterator[Finding]
    Owner = str | Callable[[], str]

# Where each kind of name is declared: the path of a list, and the key that names an item.
_DECLARATIONS = {
    "table": (("tables",), "name"),
    "component": (("components",), "name"),
    "form": (("forms",), "name"),
    "automation": (("automations",), "name"),
    "action template": (("actions",), "name"),
    "agent": (("agents",), "name"),
    "connection": (("connections",), "name"),
    "bucket": (("buckets",), "name"),
    "system source": (("systemSources",), "name"),
    "language": (("languages", "supported"), "code"),
    "role": (("auth", "roles"), "name"),
    "group": (("auth", "groups"), "name"),
}
# The keys by which a component or a page binds `$record` to a table.
_BINDING_KEYS = frozenset(["dataSource", "collection", "submitTo", "repeat", "contentFrom", "action"])


class Names:
    """Declared things of one kind. Unless the list is `complete`, a name that is not in it may yet be right.

    `owner` follows an unknown name in its message. It may be a function, since quoting a name takes time.
    """

    def __init__(self, noun: str, declared: Mapping[str, Node], complete: bool, owner: Owner = "") -> None:
        self.noun = noun
        self.declared = declared
        self.complete = complete
        self.owner = owner

    @cached_property
    def _accepted(self) -> list[str]:
        return [name for name in self.declared if is_name(name)]

    @cached_property
    def vocabulary(self) -> Vocabulary:
        from sovrium.spelling import Vocabulary

        return Vocabulary(self.declared)

    @classmethod
    def of(cls, noun: str, items: Node, key: str, owner: Owner = "") -> Names:
        named = [(item[key].text, item) for item in items]
        complete = isinstance(items.value, list) and all(name is not None for name, _ in named)
        return cls(noun, {name: item for name, item in named if name is not None}, complete, owner)

    @classmethod
    def listed(cls, noun: str, names: Iterable[str], owner: Owner = "") -> Names:
        return cls(noun, dict.fromkeys(names, Node(None)), True, owner)

    def __getitem__(self, name: str | None) -> Node:
        return self.declared.get(name or "") or Node(None)

    def plus(self, names: Iterable[str]) -> Names:
        return Names(self.noun, dict.fromkeys(names, Node(None)) | dict(self.declared), self.complete, self.owner)

    def check(self, *citations: Node, notice: bool = False) -> Findings:
        for citation in citations:
            name = citation.text
            if name is not None and name not in self.declared and not (notice and _is_computed(name)):
                yield from self.check_name(name, citation, notice=notice)

    def check_name(self, name: str, at: Node, *, notice: bool = True) -> Findings:
        """Check a name that is only a part of the value `at`."""
        if self.complete and name not in self.declared:
            owner = self.owner if isinstance(self.owner, str) else self.owner()
            yield Finding(
                at.path,
                f"Unknown {self.noun} {quoted(name)}{owner}.",
                accepted=self._accepted,
                written=name,
                notice=f"unknown-{self.noun.replace(' ', '-')}" if notice else None,
            )

    def check_spelling(self, name: str, at: Node) -> Findings:
        """Where other names may be right too, only a near miss is worth a notice."""
        if name not in self.declared and self.vocabulary.nearest(name, cutoff=0.75):
            yield from self.check_name(name, at)


class Table:
    def __init__(self, node: Node) -> None:
        self.node = node
        self.name = node["name"].text
        self.fields = Names.of("field", node["fields"], "name", lambda: f" in table {quoted(self.name)}")
        self.columns = self.fields.plus(SYSTEM_COLUMNS)
        self._options: dict[str | None, Names] = {}
        self.by_type: dict[str | None, list[Node]] = {}
        for field in node["fields"]:
            self.by_type.setdefault(field["type"].text, []).append(field)

    @cached_property
    def shown(self) -> Names:
        """What a page or a template can read of a record."""
        return self.columns.plus(AUTHOR_COLUMNS)

    def options(self, field_name: str | None) -> Names:
        """The values that a field can have. The list is complete only for a field that has options."""
        if field_name not in self._options:
            values = [(option["value"] or option).text for option in self.fields[field_name]["options"]]
            declared = dict.fromkeys(filter(None, values), self.node)
            complete = bool(values) and None not in values
            self._options[field_name] = Names("option", declared, complete, lambda: f" of {quoted(field_name)}")
        return self._options[field_name]

    def of_type(self, types: str) -> list[Node]:
        return [field for name in types.split() for field in self.by_type.get(name, ())]

    def stores(self, field_name: str | None) -> str | None:
        """The kind of value that a field holds, or None if that is not known."""
        field_type = FIELD_TYPES.get(self.fields[field_name]["type"].text or "")
        return field_type.stores if field_type else None


class Index:
    """What every cross-check reads: the document, its marks, and its tables and other declarations by name.

    `doubtful` holds the paths of values that break the model, or that did not load.

    `release` is the one that suggestions follow. `is_v26` says that the project is surely of 0.26, because it is held
    to that release or has spellings of no other, so that what only 0.26 checks is an error.
    """

    def __init__(self, project: Project, root: Node, marks: Marks, held: str | None, doubtful: set[Path]) -> None:
        spellings = [release for _, release in marks["spelling"]]
        self.project = project
        self.root = root
        self.marks = marks
        self.held = held
        self.release = held or spelled_release(spellings)
        self.is_v26 = held == V26 if held else bool(spellings) and V18 not in spellings
        self.tables = [Table(node) for node in root["tables"]]
        self.doubtful = doubtful
        self._tables = {table.name: table for table in self.tables}
        self._page_names: dict[Path, Names] = {}
        self._no_table = Table(Node(None))

    @cached_property
    def names(self) -> dict[str, Names]:
        names = {kind: self._declared(kind) for kind in _DECLARATIONS}
        return names | {"role": names["role"].plus(BUILT_IN_ROLES)}

    def _declared(self, kind: str) -> Names:
        path, key = _DECLARATIONS[kind]
        return Names(kind, {}, complete=True) if self.lacks(*path) else Names.of(kind, self._at(path), key)

    def _at(self, path: tuple[str, ...]) -> Node:
        node = self.root
        for key in path:
            node = node[key]
        return node

    def lacks(self, *path: str) -> bool:
        """Whether a section is surely absent, rather than misspelled or unreadable."""
        node = self.root
        for key in path:
            if key not in node:
                return node.path not in self.doubtful
            node = node[key]
        return False

    def section_of(self, kind: str) -> Node:
        return self._at(_DECLARATIONS[kind][0])

    def table(self, name: Node) -> Table:
        """The table that a value names. If there is none, a table of which nothing is known."""
        return self._tables.get(name.text or "", self._no_table)

    def marked(self, mark: str) -> list[Node]:
        return [node for node, _ in self.marks[mark]]

    def page_of(self, node: Node) -> Node:
        """The page that a value stands in. For one that stands elsewhere, an empty node."""
        return [*node.ancestors()][-1] if node.path[0] == "pages" else Node(None)

    def names_of_page(self, page: Node, key: str) -> Names:
        """The names in a page's `vars` or `query`."""
        mapping = page[key]
        if mapping.path not in self._page_names:
            members = {str(member.path[-1]): member for member in mapping.members()}
            self._page_names[mapping.path] = Names("name", members, True, f" in the page's `{key}`")
        return self._page_names[mapping.path]

    def source_of(self, citation: Node) -> Node:
        """The `table` that says whose field a value names: the nearest, within the same component or step."""
        for node in citation.ancestors():
            if node.path[0] == "tables" and len(node.path) == 2:
                return node["name"]
            if node is not citation and "table" in node and node.path[-1] != "data":
                return node["table"]
            if "dataSource" in node:
                return node["dataSource"]["table"]
            if node.path in self._components:
                return node["action"]["table"]
        return Node(None)

    def records_around(self, value: Node) -> list[Table]:
        """The tables of which `$record` may be a row here, from the inside out. Any of them may be unknown."""
        if value.path[0] == "tables":
            return [self.table(self.source_of(value))]
        tables = []
        for node in value.ancestors():
            if type(node.value) is not dict or (
                _BINDING_KEYS.isdisjoint(node.value) and node.value.get("type") not in ("drawer", "crud")
            ):
                continue
            source = node["dataSource"] or node["collection"] or node["submitTo"]
            if source or "repeat" in node or "contentFrom" in node or node["type"].text == "drawer":
                tables.append(self.table(source["table"]))
            tables += [self.table(each["table"]) for each in (node, node["action"]) if each["type"].text == "crud"]
        return tables

    @cached_property
    def _components(self) -> set[Path]:
        return {node.path for node in self.marked("component")}

    @cached_property
    def texts(self) -> list[Node]:
        """The strings that may hold references. Code has its own uses for $ and {{."""
        code = {node.path for node in self.marked("code")}
        return [node for node in self.marked("text") if node.path not in code]


def segments(page: Node) -> Names:
    """The parameters of a page's path: `id` for /deals/:id."""
    names = [part[1:].rstrip("*") for part in (page["path"].text or "").split("/") if part.startswith(":")]
    return Names("parameter", dict.fromkeys(names, page), bool(page["path"].text), " in the page's path")


def _is_computed(name: str) -> bool:
    """A template, a variable or a dotted path, whose meaning is known only when the app runs."""
    return "{{" in name or "$" in name or "." in name


def fault(node: Node, message: str, notice: str | None = None) -> Finding:
    return Finding(node.path, message, notice=notice)


def duplicates(nodes: Iterable[Node], noun: str, notice: str | None = None) -> Findings:
    """A finding at every one of the values that are equal as text, since any of them may be the new one."""
    by_value: dict[str, list[Node]] = {}
    for node in nodes:
        if node.text is not None or node.number is not None:
            by_value.setdefault(str(node.value), []).append(node)
    for value, same in by_value.items():
        for node in same if len(same) > 1 else ():
            other = same[node is same[0]]
            yield fault(node, f"Duplicate {noun} {quoted(value)}: it is also at {dotted(other.path)}.", notice)


def cycle(edges: Mapping[tuple[str, str], Node], noun: str, advice: str = "") -> Findings:
    """A finding at each edge of one cycle, if there is any."""
    sorter: TopologicalSorter[str] = TopologicalSorter()
    for source, target in edges:
        sorter.add(target, source)
    try:
        sorter.prepare()
    except CycleError as error:
        names = error.args[1]
        shown = " -> ".join(map(quoted, names[:10]))
        for edge in pairwise(names):
            yield fault(edges[edge], f"Circular {noun}: {shown}.{advice}")
