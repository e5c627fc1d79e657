"""One file's values and their positions, built from any parser's events within fixed limits."""

from __future__ import annotations

import json

from sovrium.findings import Finding

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping
    from typing import Any

    from sovrium.findings import Path

    Position = tuple[int, int]
    Measured = tuple[Any, int, int]  # a value, its size and its depth

MAX_FILE_BYTES = 8 << 20
MAX_DEPTH = 100
MAX_SIZE = 16 << 20
VALUE_SIZE = 32  # what each value counts for, on top of its text
TOO_DEEP = f"The config is nested more than {MAX_DEPTH} levels deep."
TOO_LARGE = f"The config is over the limit of {MAX_SIZE >> 20} MB once its aliases and $refs are written out."

MERGE = object()
_NO_KEY = object()  # what a mapping expects next is a key
_ITEM = object()  # the container is a list


class Unreadable(Exception):
    """A file that gives no values. The message quotes none of its text."""

    def __init__(self, message: str, position: Position = (1, 1)) -> None:
        super().__init__(message)
        self.position = position

    def finding(self, file: str, path: Path = ()) -> Finding:
        return Finding(path, str(self)).at(file, *self.position)


class Tree:
    """`value` is the file's content with its `$ref`s unresolved. Aliases share one object, so never change it."""

    def __init__(self) -> None:
        self.value: Any = None
        self.start: Position = (1, 1)
        self.size = 0
        self.depth = 0
        self.includes: list[tuple[Path, str]] = []
        self.duplicates: list[tuple[str, Position]] = []  # the keys that a mapping has twice
        self.positions: dict[int, dict[Any, Position]] = {}  # by the id of a container, then by key or index

    def position_of_include(self, path: Path) -> Position:
        value = self.value
        for step in path:
            value = value[step]
        return self.positions[id(value)]["$ref"]


class Builder:
    """Takes a file's values in the order in which they are written.

    Its attributes are those of the innermost mapping or list whose end has not come yet, since `add` runs for every
    word of a config. Those of the outer ones wait in `_outer`.
    """

    def __init__(self) -> None:
        self._tree = Tree()
        self._size = 0
        self._outer: list[tuple[Any, ...]] = []
        self._members: Any = []  # outermost, the file's documents
        self._positions: dict[Any, Position] = {}
        self._depth = 0  # of the deepest member
        self._key: Any = _ITEM
        self._key_position: Position = (1, 1)
        self._merged: list[dict[str, Any]] = []

    def open(self, container: object, position: Position) -> None:
        if len(self._outer) >= MAX_DEPTH:
            raise Unreadable(TOO_DEEP, position)
        waiting = self._members, self._positions, self._depth, self._key, self._key_position, self._merged
        self._outer.append((waiting, position, self._size))
        self._members, self._positions, self._depth, self._merged = container, {}, 0, []
        self._key = _ITEM if type(container) is list else _NO_KEY

    def close(self) -> Measured:
        done, positions, depth = self._members, self._positions, self._depth + 1
        for merged in self._merged:
            for key in merged:
                done.setdefault(key, merged[key])
                positions.setdefault(key, self._tree.positions[id(merged)][key])
        self._tree.positions[id(done)] = positions
        waiting, position, size_before = self._outer.pop()
        self._members, self._positions, self._depth, self._key, self._key_position, self._merged = waiting
        self.add_nested(done, VALUE_SIZE, depth, position)
        return done, self._size - size_before, depth

    def add_nested(self, value: Any, size: int, depth: int, position: Position) -> None:
        if depth > self._depth:
            self._depth = depth
            if depth + len(self._outer) > MAX_DEPTH:
                raise Unreadable(TOO_DEEP, position)
        self.add(value, size, position)

    def add(self, value: Any, size: int, position: Position) -> None:
        self._size += size
        if self._size > MAX_SIZE:
            raise Unreadable(TOO_LARGE, position)
        key = self._key
        if key is _NO_KEY:
            self._key = value if type(value) is str or value is MERGE else _key(value, position)
            self._key_position = position
        elif key is _ITEM:
            self._positions[len(self._members)] = position
            self._members.append("<<" if value is MERGE else value)
        elif key is MERGE:
            self._merged += _merge_sources(value, self._key_position)
            self._key = _NO_KEY
        else:
            if key in self._members:
                self._tree.duplicates.append((key, self._key_position))
            self._members[key] = "<<" if value is MERGE else value
            self._positions[key] = self._key_position
            self._key = _NO_KEY

    def finish(self) -> Tree:
        """The tree of a file's one document. Several documents count as a list of them."""
        tree, documents = self._tree, self._members
        tree.size, tree.depth = self._size, self._depth
        if len(documents) == 1:
            tree.value, tree.start = documents[0], self._positions[0]
        elif documents:
            tree.value, tree.start = documents, self._positions[1]
            tree.positions[id(documents)] = self._positions
        if any("$ref" in keys for keys in tree.positions.values()):
            tree.includes = list(_includes(tree.value, ()))
        return tree


def _merge_sources(value: Any, position: Position) -> list[dict[str, Any]]:
    sources = value if type(value) is list else [value]
    if not all(type(source) is dict for source in sources):
        raise Unreadable("A merge key (<<) takes a mapping or a list of mappings.", position)
    return sources


def _key(value: object, position: Position) -> str:
    if isinstance(value, dict | list):
        raise Unreadable("A key cannot be a mapping or a list. Put quotes round a value that starts with {{.", position)
    return json.dumps(value)


def _includes(value: Any, path: Path) -> Iterator[tuple[Path, str]]:
    if type(value) is dict and len(value) == 1 and type(value.get("$ref")) is str:
        yield path, value["$ref"]
    else:
        for step, member in members(value):
            if type(member) is dict or type(member) is list:
                yield from _includes(member, (*path, step))


def members(value: object) -> Iterator[tuple[Any, Any]]:
    """The keys or indexes of a container, each with what stands there. A scalar has none."""
    return iter(value.items()) if isinstance(value, dict) else enumerate(value if isinstance(value, list) else ())


def leaves(value: object, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Each scalar at or below a value, with its path."""
    if not isinstance(value, dict | list):
        yield path, value
    for step, member in members(value):
        yield from leaves(member, (*path, step))


def replaced(document: Any, replacements: Mapping[Path, Any]) -> Any:
    """The document with other values at some paths. Only the containers on the way to those are copied."""
    if () in replacements:
        return replacements[()]
    by_step: dict[str | int, dict[Path, Any]] = {}
    for path, value in replacements.items():
        by_step.setdefault(path[0], {})[path[1:]] = value
    copy = document.copy() if by_step else document
    for step, inner in by_step.items():
        copy[step] = replaced(document[step], inner)
    return copy
