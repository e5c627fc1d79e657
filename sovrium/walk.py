"""Walks a document beside the model, and collects the values at the positions that the model marks.

It takes any document, valid or not. Two marks are its own: "stray" for a value that the model has no place for, and
"free" for one of which the model says nothing.
"""

from __future__ import annotations

from collections import defaultdict

from sovrium.findings import is_word
from sovrium.model.notation import DEFINITIONS, TEXT, definition_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from sovrium.findings import Path
    from sovrium.model.notation import Schema

    Marks = defaultdict[str, list[tuple["Node", Any]]]  # by mark: each value, with the mark's detail

JSON_TYPES = {
    dict: "object",
    list: "array",
    str: "string",
    bool: "boolean",
    int: "integer",
    float: "number",
    type(None): "null",
}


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
        if type(self.value) is list:
            for index, item in enumerate(self.value):
                yield Node(item, (*self.path, index), self)

    def __bool__(self) -> bool:
        return self.value is not None

    def members(self) -> list[Node]:
        return [self[key] for key in self.value] if type(self.value) is dict else []

    def key(self) -> Node:
        """The key under which this value stands, as a value at the same position."""
        return Node(self.path[-1], self.path, self.parent)

    @property
    def text(self) -> str | None:
        return self.value if type(self.value) is str else None

    @property
    def number(self) -> float | None:
        return self.value if type(self.value) in (int, float) else None


def walk(schema: Schema, node: Node) -> Marks:
    marks: Marks = defaultdict(list)
    _visit(schema, node, marks)
    return marks


def _visit(schema: Schema, node: Node, marks: Marks) -> None:
    value = node.value
    while True:
        if "x-mark" in schema:
            mark, detail = schema["x-mark"]
            marks[mark].append((node, detail))
            if mark == "free":
                return
        if "type" in schema or (narrower := _narrow(schema, value)) is None:
            break
        schema = narrower
    if not _admits(schema, value) or ("enum" in schema and type(value) is str and _is_foreign(value, schema)):
        marks["stray"].append((node, None))
    elif "items" in schema:
        for item in node:
            _visit(schema["items"], item, marks)
    elif "additionalProperties" in schema:
        declared, rest = schema.get("properties", {}), schema["additionalProperties"]
        for key, member in value.items():
            inner = declared.get(key, rest)
            if inner is False:
                marks["stray"].append((node[key], None))
            elif type(member) is not str or inner is not TEXT:  # most values are plain text
                _visit(inner, node[key], marks)
    elif "type" not in schema or type(value) is dict:
        marks["free"].append((node, None))


def _narrow(schema: Schema, value: Any) -> Any:
    """The alternative that the value is meant to be, or None if the schema has no alternatives."""
    if "$ref" in schema:
        return DEFINITIONS[definition_name(schema)]
    if "then" in schema:
        return schema["then" if type(value) is dict and schema["if"]["required"][0] in value else "else"]
    if union := schema.get("x-union"):
        tag = value.get(union.tag) if type(value) is dict else None
        return union.branches.get(tag, union.common) if type(tag) is str else union.common
    if alternatives := schema.get("anyOf"):
        return next((each for each in alternatives if _admits(each, value)), alternatives[0])
    return None


def _is_foreign(value: str, schema: Schema) -> bool:
    """Whether a value is neither on its closed list nor a misspelling of something that could be."""
    return value not in schema["enum"] and not is_word(value)


def _admits(schema: Schema, value: object) -> bool:
    wanted, found = schema.get("type"), JSON_TYPES[type(value)]
    return wanted is None or found in wanted or (found == "integer" and "number" in wanted)
