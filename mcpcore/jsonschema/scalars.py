"""Keywords that judge a value without looking at another schema: its type, its identity, its bounds."""

from __future__ import annotations

import json
import operator

from .patterns import compile_pattern
from .violation import Violation, WrongType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Hashable, Iterator
    from typing import Any

    from .validator import Node
    from .violation import Check

_JSON_TYPES = {
    type(None): "null",
    bool: "boolean",
    int: "integer",
    float: "number",
    str: "string",
    list: "array",
    dict: "object",
}
SIZES = {"string": ("Length", "character"), "array": ("Items", "item"), "object": ("Properties", "key")}
_NUMERIC = {"integer", "number"}
_BOUNDS = {
    "minimum": (operator.ge, "at least"),
    "maximum": (operator.le, "at most"),
    "exclusiveMinimum": (operator.gt, "more than"),
    "exclusiveMaximum": (operator.lt, "less than"),
}


def json_type(python_type: type) -> str | None:
    return next((_JSON_TYPES[base] for base in python_type.__mro__ if base in _JSON_TYPES), None)


def identity(value: Any) -> Hashable:
    """Equal for values that JSON holds equal: 1 and 1.0 are, 1 and true are not.

    Numbers become text, whose hash is random. A sender could choose numbers that all have one hash.
    """
    if isinstance(value, list):
        return (list, *map(identity, value))
    if isinstance(value, dict):
        return frozenset((key, identity(member)) for key, member in value.items())
    if isinstance(value, bool) or not isinstance(value, int | float):
        return value
    return float, value.hex() if isinstance(value, float) and not value.is_integer() else hex(int(value))


def require(node: Node, keyword: str, holds: Callable[[Any], object], wanted: str, **details: Any) -> Check:
    schema, message = node.schema, f"expected {wanted}"
    return lambda value: None if holds(value) else [Violation(schema, keyword, message, **details)]


def one_of(values: list[Any]) -> str:
    listed = json.dumps(values, ensure_ascii=False)[1:-1]
    return listed if len(values) == 1 else f"one of {listed or 'no values'}"


def type_checks(node: Node, kind: str | None) -> Iterator[Check]:
    schema = node.schema
    if "const" in schema:
        yield _membership(node, "const", [schema["const"]], kind)
    if "enum" in schema:
        yield _membership(node, "enum", schema["enum"], kind)
    if "type" in schema:
        names = [schema["type"]] if isinstance(schema["type"], str) else schema["type"]
        if kind in names or (kind == "integer" and "number" in names):
            return
        if kind == "number" and "integer" in names:
            yield require(node, "type", float.is_integer, " or ".join(names))
        else:
            yield WrongType(schema, names)


def _membership(node: Node, keyword: str, members: list[Any], kind: str | None) -> Check:
    kinds = {json_type(type(member)) for member in members}
    if kinds.isdisjoint(_NUMERIC if kind in _NUMERIC else {kind}):
        return WrongType(node.schema, [one_of(members)], members)
    identities = set(map(identity, members))
    holds = identities.__contains__ if kind == "string" else lambda value: identity(value) in identities
    return require(node, keyword, holds, one_of(members), accepted=members)


def number_checks(node: Node) -> Iterator[Check]:
    for keyword in _BOUNDS:
        if keyword in node.schema:
            yield _bound(node, keyword)
    if (factor := node.schema.get("multipleOf")) is not None:
        yield require(node, "multipleOf", lambda number: _is_multiple(number, factor), f"a multiple of {factor}")


def _bound(node: Node, keyword: str) -> Check:
    (compare, words), bound = _BOUNDS[keyword], node.schema[keyword]
    return require(node, keyword, lambda number: compare(number, bound), f"{words} {bound}")


def _is_multiple(number: float, factor: float) -> bool:
    from fractions import Fraction

    try:
        # By way of their text, since 0.3 is a multiple of 0.1 as written though not in binary.
        return Fraction(str(number)) % Fraction(str(factor)) == 0
    except (ValueError, ZeroDivisionError):
        return False


def string_checks(node: Node) -> Iterator[Check]:
    yield from least_size(node, "string")
    if (pattern := node.schema.get("pattern")) is not None:
        yield require(node, "pattern", compile_pattern(pattern).search, f"a string matching {pattern}")


def least_size(node: Node, kind: str) -> Iterator[Check]:
    """`minLength`, `minItems` or `minProperties`."""
    suffix, noun = SIZES[kind]
    if least := node.schema.get(f"min{suffix}"):
        yield require(node, f"min{suffix}", lambda value: len(value) >= least, f"at least {count(least, noun)}")


def greatest_size(node: Node, kind: str) -> Check | None:
    """`maxLength`, `maxItems` or `maxProperties`."""
    suffix, noun = SIZES[kind]
    if (most := node.schema.get(f"max{suffix}")) is None:
        return None
    return require(node, f"max{suffix}", lambda value: len(value) <= most, f"at most {count(most, noun)}")


def count(number: float, noun: str) -> str:
    return f"{int(number)} {noun}{'' if number == 1 else 's'}"
