"""Compiles a schema into checks: one subschema and one Python type at a time, when a value first needs it.

The keywords that give a value its structure are here. Plain annotations need no others, so the rest load on demand.
"""

from __future__ import annotations

from functools import cached_property
from itertools import chain
from types import NoneType

from .violation import Violation, WrongType, below, missing, require, undeclared

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .document import Document
    from .violation import Check

_JSON_TYPES = {
    NoneType: "null",
    bool: "boolean",
    int: "integer",
    float: "number",
    str: "string",
    list: "array",
    dict: "object",
}
_STRUCTURAL = {"type", "items", "properties", "additionalProperties", "required", "description", "default"}


class Validator:
    """Judges JSON values against one schema. Raises `UnsupportedSchema` instead of ignoring what it lacks.

    A value that is larger than its schema allows has only that violation, since looking into it could be costly.

    Args:
        schema: A schema in the dialect 2020-12.
        enough: It reads no further in an array or an object once it has found this many violations there.
        trusted: Says that the schema is known to be supported, which saves reading it through first.
    """

    def __init__(self, schema: dict[str, Any] | bool, enough: float = float("inf"), *, trusted: bool = False) -> None:
        self._schema = schema
        self._nodes: dict[tuple[int, str], Node] = {}
        if not trusted:
            _ = self._document
        self._root = Node(True, "", self, enough).child(schema)

    @cached_property
    def _document(self) -> Document:
        from .document import Document

        return Document(self._schema)

    def violations(self, value: object) -> list[Violation]:
        """Every way in which the value breaks the schema: none, if it is valid."""
        try:
            check = self._root[type(value)]
            return (check and check(value)) or []
        except RecursionError:
            return [Violation(self._schema, "$ref", "the value, or a chain of $refs, is nested too deeply")]


class Node(dict[type, "Check | None"]):
    """A subschema, as a table from a value's type to its check. `None` passes every value of that type.

    So `{"type": "string"}` costs one look-up and no call, and a recursive schema needs no special care.
    """

    __slots__ = ("_base", "_validator", "enough", "facts", "schema")

    def __init__(self, schema: Any, base: str, validator: Validator, enough: float) -> None:
        self.schema = schema
        self.enough = enough
        self.facts: dict[object, Any] = {}  # what has been worked out about the schema
        self._base = base
        self._validator = validator

    def __missing__(self, python_type: type) -> Check | None:
        check = self[python_type] = self._compile(python_type)
        return check

    def _compile(self, python_type: type) -> Check | None:
        if isinstance(self.schema, bool):
            return None if self.schema else WrongType(self.schema, [])
        kind = json_type(python_type)
        of_type = _type(self, kind)
        members = None if of_type or kind not in _MEMBERS else _MEMBERS[kind](self)
        if self.schema.keys() <= _STRUCTURAL:
            return of_type or members
        from . import combinators, containers, scalars

        checks: list[Check] = []
        for check in chain(
            scalars.membership_checks(self, kind),
            [of_type],
            combinators.checks(self, python_type),
            scalars.value_checks(self, kind),
            [members],
            containers.checks(self, kind),
        ):
            if isinstance(check, WrongType):
                return check
            if check:
                checks.append(check)
        return combinators.combined(self, checks, python_type)

    def child(self, schema: Any) -> Node:
        is_named = isinstance(schema, dict) and "$id" in schema
        return self._node(schema, self._validator._document.base_inside(schema, self._base) if is_named else self._base)

    def target(self) -> Node:
        """Where this node's `$ref` leads."""
        return self._node(*self._validator._document.resolve(self.schema["$ref"], self._base))

    def _node(self, schema: Any, base: str) -> Node:
        nodes, key = self._validator._nodes, (id(schema), base)
        if key not in nodes:
            nodes[key] = Node(schema, base, self._validator, self.enough)
        return nodes[key]

    def names_key(self, key: str) -> bool:
        """Whether `properties` or `patternProperties` speaks of a key."""
        if patterns := self.schema.get("patternProperties"):
            from .patterns import compile_pattern

            if any(compile_pattern(pattern).search(key) for pattern in patterns):
                return True
        return key in self.schema.get("properties", ())

    def violations(self, value: object) -> list[Violation]:
        check = self[type(value)]
        return (check and check(value)) or []


def json_type(python_type: type) -> str | None:
    return next((_JSON_TYPES[base] for base in python_type.__mro__ if base in _JSON_TYPES), None)


def _type(node: Node, kind: str | None) -> Check | None:
    names = node.schema.get("type", [kind])
    names = [names] if isinstance(names, str) else names
    if kind in names or (kind == "integer" and "number" in names):
        return None
    if kind == "number" and "integer" in names:
        return require(node.schema, "type", float.is_integer, " or ".join(names))
    return WrongType(node.schema, names)


def _items(node: Node) -> Check | None:
    if "items" not in node.schema and "prefixItems" not in node.schema:
        return None
    leading = [node.child(schema) for schema in node.schema.get("prefixItems", ())]
    rest, rest_starts = node.child(node.schema.get("items", True)), len(leading)

    def check(items: list[Any]) -> list[Violation]:
        found: list[Violation] = []
        if not leading and not any(map(rest.__getitem__, map(type, items))):  # as for a list of strings
            return found
        for index, item in enumerate(items):
            check_item = (rest if index >= rest_starts else leading[index])[type(item)]
            if check_item is not None and (violations := check_item(item)):
                found += below(index, violations)
                if len(found) >= node.enough:
                    break
        return found

    return check


def _properties(node: Node) -> Check | None:
    """`properties`, `additionalProperties` and `required` in one pass: every tool call comes through here."""
    schema = node.schema
    if schema.keys().isdisjoint(("properties", "additionalProperties", "required")):
        return None
    declared = {key: node.child(subschema) for key, subschema in schema.get("properties", {}).items()}
    rest = node.child(schema.get("additionalProperties", True))
    required = schema.get("required", ())

    def check(value: dict[str, Any]) -> list[Violation]:
        found: list[Violation] = []
        for key, member in value.items():
            check_member = declared.get(key, rest)[type(member)]
            if check_member is not None and (violations := check_member(member)):
                if key in declared:
                    found += below(key, violations, optional=key not in required)
                elif not node.names_key(key):
                    found += undeclared(schema, "additionalProperties", key, violations)
                if len(found) >= node.enough:
                    break
        for key in required:
            if key not in value:
                found.append(missing(schema, key))
        return found

    return check


_MEMBERS = {"array": _items, "object": _properties}
