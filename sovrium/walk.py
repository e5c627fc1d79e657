"""Walks a document beside the model, and collects the values at the positions that the model marks.

It takes any document, valid or not. These marks are the walk's own:

- "fault": a value that breaks the model. The detail is a `Fault`.
- "stray": a value that the model has no place for.
- "free": a mapping or list of whose content the model says nothing.
- "spelling": a key or value that only one release has. The detail is that release.
- "text": a string that may hold a reference, such as $record.name or {{trigger.data}}.
"""

from __future__ import annotations

from collections import defaultdict

from sovrium.findings import is_word
from sovrium.model.releases import V18, V26
from sovrium.model.shapes import Choice, Either, Keyed, ListOf, MapOf, Marked, Named, Only, Record, Tagged, Value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

    from sovrium.findings import Path
    from sovrium.model.shapes import Rule, Shape

    Marks = defaultdict[str, list[tuple["Node", Any]]]  # by mark: each value, with the mark's detail
    # By path, each item of the root's lists as it was last walked: its value, the release, and its marks.
    WalkCache = dict[Path, tuple[object, str | None, Marks]]

_NO_ITEMS: Iterator[Node] = iter(())


class Node:
    """A position in a document. One that is absent, or of the wrong shape, is just empty, so checks need no guards."""

    __slots__ = ("parent", "path", "value")

    def __init__(self, value: Any, path: Path = (), parent: Node | None = None) -> None:
        self.value = value
        self.path = path
        self.parent = parent

    def __getitem__(self, key: str) -> Node:
        return Node(self.value.get(key) if type(self.value) is dict else None, (*self.path, key), self)

    def __contains__(self, key: str) -> bool:
        return type(self.value) is dict and key in self.value

    def __iter__(self) -> Iterator[Node]:
        if type(self.value) is not list:
            return _NO_ITEMS
        return iter([Node(item, (*self.path, index), self) for index, item in enumerate(self.value)])

    def __bool__(self) -> bool:
        return self.value is not None

    def members(self) -> list[Node]:
        return [self[key] for key in self.value] if type(self.value) is dict else []

    def ancestors(self) -> Iterator[Node]:
        """This node and those around it, from the inside out, as far as an item of one of the root's lists."""
        node: Node | None = self
        while node is not None:
            yield node
            node = node.parent

    def key(self) -> Node:
        """The key under which this value stands, as a value at the same position."""
        return Node(self.path[-1], self.path, self.parent)

    @property
    def text(self) -> str | None:
        return self.value if type(self.value) is str else None

    @property
    def number(self) -> float | None:
        return self.value if type(self.value) in (int, float) else None


class Fault:
    """How a value breaks its `shape`. `subject` is the key or the rule in question, if there is one.

    `kind` is "value", "unknown key", "missing key", "bad key" (of a `MapOf`), "tag" (of a `Tagged`) or "rule".
    """

    __slots__ = ("kind", "shape", "subject")

    def __init__(self, kind: str, shape: Any, subject: Any = None) -> None:
        self.kind = kind
        self.shape = shape
        self.subject = subject


def walk(shape: Shape, node: Node, release: str | None = None, cache: WalkCache | None = None) -> Marks:
    """The marks of a value, by one release or by all together. With a `cache`, an edit costs only what it touched."""
    walker = _Walker(release, cache)
    walker.visit(shape, node)
    if cache is not None:
        cache.clear()
        cache.update(walker.items)
    return walker.marks


class _Walker:
    def __init__(self, release: str | None, earlier: WalkCache | None = None) -> None:
        self.marks: Marks = defaultdict(list)
        self.items: WalkCache = {}
        self._release = release
        self._earlier = earlier or {}

    def visit(self, shape: Shape, node: Node) -> None:
        """Each step checks the value against one shape, and gives the next shape that it has to fit, if any.

        A loop, since a value passes through many wrappers, and Python is slow to grow and shrink a deep stack.
        """
        step: Shape | None = shape
        while step is not None:
            step = _STEPS[type(step)](self, step, node)

    def _apart(self, shape: Shape, node: Node) -> Marks:
        walker = _Walker(self._release)
        walker.visit(shape, node)
        return walker.marks

    def _add(self, marks: Marks) -> None:
        for mark, nodes in marks.items():
            self.marks[mark] += nodes

    def _fault(self, node: Node, kind: str, shape: Shape, subject: object = None) -> None:
        self.marks["fault"].append((node, Fault(kind, shape, subject)))

    def _misfit(self, shape: Shape, node: Node) -> None:
        self._fault(node, "value", shape)
        self.marks["stray"].append((node, None))

    def _value(self, shape: Value, node: Node) -> None:
        value = node.value
        if type(value) not in shape.types:
            self._misfit(shape, node)
        elif len(shape.schema) > 1 and not shape.fits(value):
            self._fault(node, "value", shape)
        elif type(value) is str:
            if "$" in value or "{{" in value:
                self.marks["text"].append((node, None))
        elif type(value) is dict or type(value) is list:
            self.marks["free"].append((node, None))
            self._texts(node)

    def _texts(self, node: Node) -> None:
        for member in (*node, *node.members()):
            if member.text is None:
                self._texts(member)
                continue
            if "$" in member.text or "{{" in member.text:
                self.marks["text"].append((member, None))
            if member.path[-1] == "href":
                self.marks["link"].append((member, None))

    def _choice(self, shape: Choice, node: Node) -> None:
        if not shape.takes(node.value):
            self._misfit(shape, node)
        elif (only := shape.values.get(node.value, "")) is None:
            return
        elif only and self._release in (None, only):
            self.marks["spelling"].append((node, only))
        elif node.text is None or is_word(node.text):  # perhaps a misspelling, and so no secret
            self._fault(node, "value", shape)
        else:
            self._misfit(shape, node)

    def _list(self, shape: ListOf, node: Node) -> None:
        if type(node.value) is not list:
            self._misfit(shape, node)
            return
        if len(node.value) < shape.least:
            self._fault(node, "value", shape)
        visit = self._section_item if len(node.path) == 1 else self.visit
        for item in node:
            visit(shape.item, item)

    def _section_item(self, shape: Shape, node: Node) -> None:
        known = self._earlier.get(node.path)
        if known is None or known[0] is not node.value or known[1] != self._release:
            # The item has no parent, so that the cache does not keep an old document alive.
            known = node.value, self._release, self._apart(shape, Node(node.value, node.path))
        self.items[node.path] = known
        self._add(known[2])

    def _map(self, shape: MapOf, node: Node) -> None:
        if type(node.value) is not dict:
            self._misfit(shape, node)
            return
        for key, inner in node.value.items():
            if shape.keys and not shape.keys.fits(key):
                self._fault(node, "bad key", shape, key)
            self.visit(shape.value, Node(inner, (*node.path, key), node))

    def _record(self, shape: Record, node: Node) -> None:
        value, (members, required, rules) = node.value, shape.layout
        if type(value) is not dict:
            self._misfit(shape, node)
            return
        all_known = True
        for key, inner in value.items():
            member = members.get(key)
            if member is None or (member.release and not member.is_in(self._release)):
                all_known = False
                self._fault(node, "unknown key", shape, key)
                self.marks["stray"].append((node[key], None))
            else:
                self.visit(member, Node(inner, (*node.path, key), node))
        for key in required:
            if key not in value:
                self._fault(node, "missing key", shape, key)
        for rule in rules if all_known else ():  # a misspelled key would break a rule too
            if (value.keys().isdisjoint(rule.causes) and rule.causes) or _holds(rule, value):
                continue
            if rule.release in (None, self._release):
                self._fault(node, "rule", shape, rule)
            elif self._release is None:
                self.marks["spelling"].append((node, V26 if rule.release == V18 else V18))

    def _either(self, shape: Either, node: Node) -> Shape | None:
        candidates = shape.candidates(node.value, self._release)
        if len(candidates) == 1:
            return candidates[0]
        if candidates:
            self._add(min((self._apart(each, node) for each in candidates), key=lambda marks: len(marks["fault"])))
        else:
            self._misfit(shape, node)
        return None

    def _keyed(self, shape: Keyed, node: Node) -> Shape:
        for key, case in shape.cases.items():
            if key in node and case.is_in(self._release):
                return case
        return shape.otherwise

    def _tagged(self, shape: Tagged, node: Node) -> Shape | None:
        if type(node.value) is not dict:
            self._misfit(shape, node)
            return None
        name = node.value.get(shape.tag)
        branch = shape.branch(name) if type(name) is str else None
        if branch is None or not branch.is_in(self._release):
            self._fault(node, "tag", shape)
            # The common keys still have their marks. Whether the others belong here cannot be known.
            marks = self._apart(shape.unknown_variant, node)
            marks["fault"].clear()
            self._add(marks)
            return None
        if isinstance(branch, Only):
            self.marks["spelling"].append((node[shape.tag], branch.release))
            return branch.inner
        return branch

    def _only(self, shape: Only, node: Node) -> Shape:
        self.marks["spelling"].append((node, shape.release))
        return shape.inner

    def _marked(self, shape: Marked, node: Node) -> Shape:
        self.marks[shape.mark].append((node, shape.detail))
        return shape.inner

    def _named(self, shape: Named, node: Node) -> Shape:
        return shape.inner


_STEPS: dict[type, Callable[[_Walker, Any, Node], Shape | None]] = {
    Value: _Walker._value,
    Choice: _Walker._choice,
    ListOf: _Walker._list,
    MapOf: _Walker._map,
    Record: _Walker._record,
    Either: _Walker._either,
    Keyed: _Walker._keyed,
    Tagged: _Walker._tagged,
    Only: _Walker._only,
    Marked: _Walker._marked,
    Named: _Walker._named,
}


def _holds(rule: Rule, mapping: dict[str, Any]) -> bool:
    if rule.when and not any(all(has(mapping, term) for term in each.split("+")) for each in rule.when.split()):
        return True
    present = [term for term in rule.keys.split() if has(mapping, term)]
    count = sum(not (rule.when and mapping.get(term) == []) for term in present)  # an empty list meets no need
    return rule.least <= count and (rule.most is None or count <= rule.most)


def has(mapping: dict[str, Any], term: str) -> bool:
    """Whether a term of a `Rule` is true of a mapping."""
    path, _, wanted = term.partition("=")
    value: Any = mapping
    for key in path.split("."):
        value = value.get(key, False) if type(value) is dict else False
    if wanted:
        return wanted in value if type(value) is list else bool(value == wanted)
    return value is not False
