"""Compiles a schema into checks: one subschema and one Python type at a time, when a value first needs it."""

from __future__ import annotations

from itertools import chain

from . import combinators, containers, scalars
from .document import Document, base_inside
from .violation import Violation, WrongType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

    from .violation import Check

# Each family yields the checks that a node's keywords make on values of one JSON type.
_FAMILIES: dict[str | None, Callable[[Node], Iterable[Check]]] = {
    "string": scalars.string_checks,
    "integer": scalars.number_checks,
    "number": scalars.number_checks,
    "array": containers.array_checks,
    "object": containers.object_checks,
}


class Validator:
    """Judges JSON values against one schema. Raises `UnsupportedSchema` instead of ignoring what it lacks.

    It reads no further in an array or an object once it has found `enough` violations there. A value that is larger
    than its schema allows has only that violation, since looking into it could be costly.
    """

    def __init__(self, schema: dict[str, Any] | bool, enough: float = float("inf")) -> None:
        self._root = Node(schema, base_inside(schema, ""), Document(schema), {}, enough)

    def violations(self, value: object) -> list[Violation]:
        """Every way in which the value breaks the schema: none, if it is valid."""
        try:
            check = self._root[type(value)]
            return (check and check(value)) or []
        except RecursionError:
            return [Violation(self._root.schema, "$ref", "the value, or a chain of $refs, is nested too deeply")]


class Node(dict[type, "Check | None"]):
    """A subschema, as a table from a value's type to its check. `None` passes every value of that type.

    So `{"type": "string"}` costs one look-up and no call, and a recursive schema needs no special care.
    """

    __slots__ = ("_base", "_document", "_nodes", "enough", "facts", "schema")

    def __init__(
        self, schema: Any, base: str, document: Document, nodes: dict[tuple[int, str], Node], enough: float
    ) -> None:
        self.schema = schema
        self.enough = enough
        self.facts: dict[object, Any] = {}  # what has been worked out about the schema
        self._base = base
        self._document = document
        self._nodes = nodes

    def __missing__(self, python_type: type) -> Check | None:
        check = self[python_type] = self._compile(python_type)
        return check

    def _compile(self, python_type: type) -> Check | None:
        if isinstance(self.schema, bool):
            return None if self.schema else WrongType(self.schema, [])
        kind = scalars.json_type(python_type)
        checks: list[Check] = []
        family = _FAMILIES[kind](self) if kind in _FAMILIES else ()
        for check in chain(scalars.type_checks(self, kind), combinators.checks(self, python_type), family):
            if isinstance(check, WrongType):
                return check
            checks.append(check)
        rest, too_large = combinators.combined(self, checks), None
        if kind in scalars.SIZES:
            _, bounding = combinators.size_bound(self, f"max{scalars.SIZES[kind][0]}", python_type)
            too_large = scalars.greatest_size(bounding, kind)
        if too_large and rest:
            return lambda value: too_large(value) or rest(value)
        return too_large or rest

    def child(self, schema: Any) -> Node:
        return self._node(schema, base_inside(schema, self._base))

    def target(self) -> Node:
        """Where this node's `$ref` leads."""
        return self._node(*self._document.resolve(self.schema["$ref"], self._base))

    def _node(self, schema: Any, base: str) -> Node:
        key = (id(schema), base)
        if key not in self._nodes:
            self._nodes[key] = Node(schema, base, self._document, self._nodes, self.enough)
        return self._nodes[key]

    def violations(self, value: object) -> list[Violation]:
        check = self[type(value)]
        return (check and check(value)) or []
