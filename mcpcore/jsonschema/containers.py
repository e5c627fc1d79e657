"""The keywords for arrays and objects that go beyond their structure and their size."""

from __future__ import annotations

from .combinators import evaluated
from .patterns import compile_pattern
from .scalars import count, identity
from .violation import Violation, below, require, undeclared

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from typing import Any

    from .validator import Node
    from .violation import Check


def checks(node: Node, kind: str | None) -> Iterator[Check]:
    schema = node.schema
    if kind == "array":
        if schema.get("uniqueItems"):
            yield require(schema, "uniqueItems", _are_unique, "no duplicates")
        if "contains" in schema:
            yield _contains(node)
        if "unevaluatedItems" in schema:
            yield _unevaluated(node, "unevaluatedItems", _items_reached)
    elif kind == "object":
        for pattern, subschema in schema.get("patternProperties", {}).items():
            yield _pattern_property(pattern, node.child(subschema))
        if "propertyNames" in schema:
            yield _names(node)
        if "dependentRequired" in schema or "dependentSchemas" in schema:
            yield _dependents(node)
        if "unevaluatedProperties" in schema:
            yield _unevaluated(node, "unevaluatedProperties", _keys_reached)


def _are_unique(items: list[Any]) -> bool:
    return len(set(map(identity, items))) == len(items)


def _contains(node: Node) -> Check:
    wanted = node.child(node.schema["contains"])
    least, most = node.schema.get("minContains", 1), node.schema.get("maxContains", float("inf"))

    def check(items: list[Any]) -> list[Violation] | None:
        matches = sum(not wanted.violations(item) for item in items)
        if least <= matches <= most:
            return None
        words, bound = ("at least", least) if matches < least else ("at most", most)
        return [Violation(node.schema, "contains", f"expected {words} {count(bound, 'matching item')}")]

    return check


def _items_reached(node: Node, items: list[Any]) -> Iterator[int]:
    yield from range(len(items if "items" in node.schema else node.schema.get("prefixItems", ())))
    if "contains" in node.schema:
        wanted = node.child(node.schema["contains"])
        yield from (index for index, item in enumerate(items) if not wanted.violations(item))


def _pattern_property(pattern: str, child: Node) -> Check:
    matches = compile_pattern(pattern).search
    return lambda value: [found for key in value if matches(key) for found in below(key, child.violations(value[key]))]


def _names(node: Node) -> Check:
    names = node.child(node.schema["propertyNames"])
    return lambda value: [
        Violation(node.schema, "propertyNames", f"key {key!r}: {found.message}", key=key, accepted=found.accepted)
        for key in value
        for found in names.violations(key)
    ]


def _dependents(node: Node) -> Check:
    schema = node.schema

    def check(value: dict[str, Any]) -> list[Violation]:
        found = [
            Violation(schema, "dependentRequired", f"missing key {key!r}, which {trigger!r} needs", key=key)
            for trigger, keys in schema.get("dependentRequired", {}).items()
            for key in keys
            if trigger in value and key not in value
        ]
        for trigger, subschema in schema.get("dependentSchemas", {}).items():
            if trigger in value:
                found += node.child(subschema).violations(value)
        return found

    return check


def _keys_reached(node: Node, value: dict[str, Any]) -> Iterable[str]:
    return (key for key in value if "additionalProperties" in node.schema or node.names_key(key))


def _unevaluated(node: Node, keyword: str, reached: Callable[[Node, Any], Iterable[str | int]]) -> Check:
    rest = node.child(node.schema[keyword])

    def check(value: Any) -> list[Violation]:
        left = dict(value if isinstance(value, dict) else enumerate(value))
        for applied in evaluated(node, value):
            if keyword in applied.schema and applied is not node:
                return []
            for step in reached(applied, value):
                left.pop(step, None)
        refused = ((step, violations) for step, member in left.items() if (violations := rest.violations(member)))
        return [found for step, violations in refused for found in undeclared(node.schema, keyword, step, violations)]

    return check
