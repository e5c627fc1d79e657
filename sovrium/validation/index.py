"""What a config declares, looked up by name, and the few ways in which cross-checks report."""

from __future__ import annotations

from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

from sovrium.findings import Finding, dotted, is_name, quoted
from sovrium.model.fields import FIELD_TYPES
from sovrium.model.names import BUILT_IN_ROLES, SYSTEM_COLUMNS
from sovrium.walk import Node

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Mapping

    from sovrium.findings import Path
    from sovrium.project import Project
    from sovrium.walk import Marks

    Findings = Iterator[Finding]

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


class Names:
    """Declared things of one kind. Unless the list is `complete`, a name that is not in it may yet be right."""

    def __init__(self, noun: str, declared: Mapping[str, Node], complete: bool, owner: str = "") -> None:
        self.noun = noun
        self.declared = declared
        self.complete = complete
        self.owner = owner

    @cached_property
    def _accepted(self) -> list[str]:
        return [name for name in self.declared if is_name(name)]

    @classmethod
    def of(cls, noun: str, items: Node, key: str, owner: str = "") -> Names:
        named = [(item[key].text, item) for item in items]
        complete = isinstance(items.value, list) and all(name is not None for name, _ in named)
        return cls(noun, {name: item for name, item in named if name is not None}, complete, owner)

    def __getitem__(self, name: str | None) -> Node:
        return self.declared.get(name or "") or Node(None)

    def plus(self, names: Iterable[str]) -> Names:
        return Names(self.noun, dict.fromkeys(names, Node(None)) | dict(self.declared), self.complete, self.owner)

    def check(self, *citations: Node, notice: bool = False) -> Findings:
        for citation in citations:
            name = citation.text
            if name is None or name in self.declared or not self.complete or (notice and _is_computed(name)):
                continue
            yield Finding(
                citation.path,
                f"Unknown {self.noun} {quoted(name)}{self.owner}.",
                accepted=self._accepted,
                written=name,
                notice=f"unknown-{self.noun.replace(' ', '-')}" if notice else None,
            )


class Table:
    def __init__(self, node: Node) -> None:
        self.node = node
        self.name = node["name"].text
        self.fields = Names.of("field", node["fields"], "name", f" in table {quoted(self.name)}")
        self.columns = self.fields.plus(SYSTEM_COLUMNS)
        self.by_type: dict[str | None, list[Node]] = {}
        for field in node["fields"]:
            self.by_type.setdefault(field["type"].text, []).append(field)

    def of_type(self, types: str) -> list[Node]:
        return [field for name in types.split() for field in self.by_type.get(name, ())]

    def stores(self, field_name: str | None) -> str | None:
        """The kind of value that a field holds, or None if that is not known."""
        field_type = FIELD_TYPES.get(self.fields[field_name]["type"].text or "")
        return field_type.stores if field_type else None


class Index:
    """`doubtful` holds the paths of values that break the schema, or that did not load."""

    def __init__(self, project: Project, root: Node, marks: Marks, doubtful: set[Path]) -> None:
        self.project = project
        self.root = root
        self.marks = marks
        self.tables = [Table(node) for node in root["tables"]]
        self._doubtful = doubtful
        self._tables = {table.name: table for table in self.tables}
        self._no_table = Table(Node(None))
        self.names = {kind: self._declared(kind) for kind in _DECLARATIONS}
        self.names["role"] = self.names["role"].plus(BUILT_IN_ROLES)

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
                return node.path not in self._doubtful
            node = node[key]
        return False

    def section_of(self, kind: str) -> Node:
        return self._at(_DECLARATIONS[kind][0])

    def table(self, name: Node) -> Table:
        """The table that a value names. If there is none, a table of which nothing is known."""
        return self._tables.get(name.text or "", self._no_table)

    def marked(self, mark: str) -> list[Node]:
        return [node for node, _ in self.marks[mark]]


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
