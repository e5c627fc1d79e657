"""Keywords that judge a value without looking at another schema: its identity and its bounds."""

from __future__ import annotations

import json
import operator

from .patterns import compile_pattern
from .validator import json_type
from .violation import WrongType, require

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Hashable, Iterator
    from typing import Any

    from .validator import Node
    from .violation import Check

SIZES = {"string": ("Length", "character"), "array": ("Items", "item"), "object": ("Properties", "key")}
_NUMERIC = {"integer", "number"}
_BOUNDS = {
    "minimum": (operator.ge, "at least"),
    "maximum": (operator.le, "at most"),
    "exclusiveMinimum": (operator.gt, "more than"),
    "exclusiveMaximum": (operator.lt, "less than"),
}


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


def one_of(values: list[Any]) -> str:
    listed = json.dumps(values, ensure_ascii=False)[1:-1]
    return listed if len(values) == 1 else f"one of {listed or 'no values'}"


def membership_checks(node: Node, kind: str | None) -> Iterator[Check]:
    if "const" in node.schema:
        yield _membership(node, "const", [node.schema["const"]], kind)
    if "enum" in node.schema:
        yield _membership(node, "enum", node.schema["enum"], kind)


def _membership(node: Node, keyword: str, members: list[Any], kind: str | None) -> Check:
    kinds = {json_type(type(member)) for member in members}
    if kinds.isdisjoint(_NUMERIC if kind in _NUMERIC else {kind}):
        return WrongType(node.schema, [one_of(members)], members)
    identities = set(map(identity, members))
    holds = identities.__contains__ if kind == "string" else lambda value: identity(value) in identities
    return require(node.schema, keyword, holds, one_of(members), accepted=members)


def value_checks(node: Node, kind: str | None) -> Iterator[Check]:
    schema = node.schema
    if kind in _NUMERIC:
        yield from (_bound(node, keyword) for keyword in _BOUNDS if keyword in schema)
        if (factor := schema.get("multipleOf")) is not None:
            yield require(schema, "multipleOf", lambda number: _is_multiple(number, factor), f"a multiple of {factor}")
    elif kind in SIZES:
        suffix, noun = SIZES[kind]
        if least := schema.get(f"min{suffix}"):
            yield require(schema, f"min{suffix}", lambda value: len(value) >= least, f"at least {count(least, noun)}")
        if kind == "string" and (pattern := schema.get("pattern")) is not None:
            yield require(schema, "pattern", compile_pattern(pattern).search, f"a string matching {pattern}")


def _bound(node: Node, keyword: str) -> Check:
    (compare, words), bound = _BOUNDS[keyword], node.schema[keyword]
    return require(node.schema, keyword, lambda number: compare(number, bound), f"{words} {bound}")


def _is_multiple(number: float, factor: float) -> bool:
    from fractions import Fraction

    try:
        # By way of their text, since 0.3 is a multiple of 0.1 as written though not in binary.
        return Fraction(str(number)) % Fraction(str(factor)) == 0
    except (ValueError, ZeroDivisionError):
        return False


def greatest_size(node: Node, kind: str) -> Check | None:
    """`maxLength`, `maxItems` or `maxProperties`."""
    suffix, noun = SIZES[kind]
    if (most := node.schema.get(f"max{suffix}")) is None:
        return None
    return require(node.schema, f"max{suffix}", lambda value: len(value) <= most, f"at most {count(most, noun)}")


def count(number: float, noun: str) -> str:
    return f"{int(number)} {noun}{'' if number == 1 else 's'}"
