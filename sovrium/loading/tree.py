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
_NO_KEY = object()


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
        self.duplicates: list[tuple[Path, Position]] = []
        self.positions: dict[int, dict[Any, Position]] = {}  # by the id of a container, then by key or index

    def position_of_include(self, path: Path) -> Position:
        value = self.value
        for step in path:
            value = value[step]
        return self.positions[id(value)]["$ref"]


class _Open:
    """A mapping or list whose end has not come yet."""

    __slots__ = ("depth", "key", "key_position", "members", "merged", "position", "positions", "size_before")

    def __init__(self, members: Any, position: Position, size_before: int) -> None:
        self.members = members
        self.position = position
        self.size_before = size_before
        self.positions: dict[Any, Position] = {}
        self.depth = 0
        self.key: Any = _NO_KEY
        self.key_position = position
        self.merged: list[dict[str, Any]] = []


class Builder:
    def __init__(self) -> None:
        self._tree = Tree()
        self._documents = _Open([], (1, 1), 0)
        self._stack = [self._documents]

    def open(self, container: object, position: Position) -> None:
        if len(self._stack) > MAX_DEPTH:
            raise Unreadable(TOO_DEEP, position)
        self._stack.append(_Open(container, position, self._tree.size))

    def close(self) -> Measured:
        done, tree = self._stack.pop(), self._tree
        for merged in done.merged:
            for key in merged:
                done.members.setdefault(key, merged[key])
                done.positions.setdefault(key, tree.positions[id(merged)][key])
        tree.positions[id(done.members)] = done.positions
        self.add(done.members, VALUE_SIZE, done.depth + 1, done.position)
        return done.members, tree.size - done.size_before, done.depth + 1

    def add(self, value: Any, size: int, depth: int, position: Position) -> None:
        self._tree.size += size
        if self._tree.size > MAX_SIZE:
            raise Unreadable(TOO_LARGE, position)
        parent = self._stack[-1]
        if depth > parent.depth:
            parent.depth = depth
            if depth + len(self._stack) - 1 > MAX_DEPTH:
                raise Unreadable(TOO_DEEP, position)
        if type(parent.members) is list:
            parent.positions[len(parent.members)] = position
            parent.members.append("<<" if value is MERGE else value)
        elif parent.key is _NO_KEY:
            parent.key = value if type(value) is str or value is MERGE else _key(value, position)
            parent.key_position = position
        elif parent.key is MERGE:
            parent.merged += _merge_sources(value, parent.key_position)
            parent.key = _NO_KEY
        else:
            if parent.key in parent.members:
                self._tree.duplicates.append((self._path(), parent.key_position))
            parent.members[parent.key] = "<<" if value is MERGE else value
            parent.positions[parent.key] = parent.key_position
            parent.key = _NO_KEY

    def _path(self) -> Path:
        steps = (len(each.members) if type(each.members) is list else each.key for each in self._stack[1:])
        return tuple(step for step in steps if step is not MERGE)

    def finish(self) -> Tree:
        """The tree of a file's one document. Several documents count as a list of them."""
        tree, documents = self._tree, self._documents
        tree.depth = documents.depth
        if len(documents.members) == 1:
            tree.value, tree.start = documents.members[0], documents.positions[0]
        elif documents.members:
            tree.value, tree.start = documents.members, documents.positions[1]
            tree.positions[id(tree.value)] = documents.positions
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
