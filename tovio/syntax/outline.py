"""Nests a file's definitions and other scopes, and finds the one that holds any position."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator

from tree_sitter import Node

from tovio.syntax.expressions import text_of, type_name
from tovio.syntax.facts import ANONYMOUS, EXTENSION, FUNCTIONS, MEMBER_HOLDERS, Scope
from tovio.syntax.languages import Language
from tovio.syntax.parsing import Captures

_Span = tuple[int, int, str, Node, Node]  # start, end, kind, the node that names it, the node that ends it

MAX_NAME_LENGTH = 200
MAX_QUALIFIER_LENGTH = 1000
MAX_DEPTH = 64


class Outline:
    def __init__(self, root: Node, matches: list[Captures], language: Language) -> None:
        self.scopes = [Scope("", "", "module", 1, root.end_point[0] + 1, -1)]
        self.named_at: dict[int, int] = {}  # where a definition's name ends -> its scope
        self.owners: dict[int, str] = {}  # an extension -> the type that it extends
        self.titled: set[int] = set()  # tests and suites that have a title instead of a name
        self._stubs = {captures["stub"][0].start_byte for captures in matches if "stub" in captures}
        self._language = language
        self._edges: list[int] = []  # the positions at which the innermost scope changes...
        self._innermost = [0]  # ...and which it is before, between and after them
        self._open = [(root.end_byte + 1, 0)]
        # The sort is stable, which keeps an extension outside the one method that it was made for.
        for span in sorted(_spans(matches), key=lambda span: (span[0], -span[1])):
            self._enter(*span)
        self._close(root.end_byte)

    def scope_at(self, position: int) -> int:
        return self._innermost[bisect_right(self._edges, position)]

    def _enter(self, start: int, end: int, kind: str, name_node: Node, node: Node) -> None:
        # `var a, b int` declares two names side by side, though their spans are the same.
        if end == self._open[-1][0] and kind == self.scopes[self._open[-1][1]].kind == "variable":
            self._open.pop()
        self._close(start)
        parent_end, parent = self._open[-1]
        outer, index = self.scopes[parent], len(self.scopes)
        is_too_deep = len(self._open) > MAX_DEPTH or len(outer.qualified) > MAX_QUALIFIER_LENGTH
        if is_too_deep or kind == "import" or (kind == "variable" and outer.kind in FUNCTIONS):
            return
        if kind == ANONYMOUS:
            if end == parent_end and outer.kind in ("function", "method"):
                return  # `const f = () => {}` is one function, not two
            name, qualified = "", outer.qualified
        else:
            name = text_of(name_node, MAX_NAME_LENGTH)
            if kind == EXTENSION:
                self.owners[index] = type_name(name)
                name = self.owners[index].rpartition(".")[2]
            else:
                self.named_at[name_node.end_byte] = index
                if name.startswith(("'", '"', "`")):
                    name = name[1:-1]
                    if kind in ("test", "suite"):
                        self.titled.add(index)
                if outer.kind in MEMBER_HOLDERS and kind in ("function", "method"):
                    kind = "constructor" if name == self._language.constructor else "method"
            qualified = f"{outer.qualified}.{name}" if outer.qualified else name
        line, end_line = name_node.start_point[0] + 1, node.end_point[0] + 1
        lines = max(_signature_end(node, kind) + 1 - line, 1) if name and end_line > line else 1
        self.scopes.append(Scope(name, qualified, kind, line, end_line, parent, lines, node.start_byte in self._stubs))
        self._open.append((min(end, parent_end), index))
        self._edges.append(start)
        self._innermost.append(index)

    def _close(self, position: int) -> None:
        while self._open[-1][0] <= position:
            self._edges.append(self._open.pop()[0])
            self._innermost.append(self._open[-1][1])


def _signature_end(node: Node, kind: str) -> int:
    """The last line of what comes before a definition's body, or 0 if it has no signature."""
    if kind == "variable":
        return 0
    inner = node.child_by_field_name("value") or node.child_by_field_name("right") or node
    if not (body := inner.child_by_field_name("body")):
        return inner.end_point[0] + 1 if inner.child_by_field_name("parameters") else 0
    before = (child for child in inner.children if child.end_byte <= body.start_byte and not child.is_extra)
    return max((child.end_point[0] + 1 for child in before), default=0)


def _spans(matches: list[Captures]) -> Iterator[_Span]:
    definitions: dict[int, _Span] = {}
    starts: dict[int, int] = {}
    anonymous = []
    for captures in matches:
        if "scope" in captures:
            node = captures["scope"][0]
            anonymous.append((node.start_byte, node.end_byte, ANONYMOUS, node, node))
        elif "extent" in captures:
            starts[captures["name"][0].start_byte] = captures["extent"][0].start_byte
        else:
            for capture, (node, *_) in captures.items():
                if capture.startswith("definition."):
                    name = captures["name"][0]
                    kind = capture.removeprefix("definition.")
                    definitions[name.start_byte] = (node.start_byte, node.end_byte, kind, name, node)
                elif capture != "extension":
                    continue
                if "owner" in captures:
                    yield node.start_byte, node.end_byte, EXTENSION, captures["owner"][0], node
    for position, (start, end, kind, name, node) in definitions.items():
        yield starts.get(position, start), end, kind, name, node
    yield from anonymous
