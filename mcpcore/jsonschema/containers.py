"""Keywords for arrays and objects."""

from __future__ import annotations

from .combinators import evaluated, missing
from .patterns import compile_pattern
from .scalars import count, identity, least_size, require
from .violation import Violation, below

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from typing import Any

    from .validator import Node
    from .violation import Check


def array_checks(node: Node) -> Iterator[Check]:
    schema = node.schema
    yield from least_size(node, "array")
    if "items" in schema or "prefixItems" in schema:
        yield _items(node)
    if schema.get("uniqueItems"):
        yield require(node, "uniqueItems", lambda items: len(set(map(identity, items))) == len(items), "no duplicates")
    if "contains" in schema:
        yield _contains(node)
    if "unevaluatedItems" in schema:
        yield _unevaluated(node, "unevaluatedItems", _items_reached)


def _items(node: Node) -> Check:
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


def object_checks(node: Node) -> Iterator[Check]:
    schema = node.schema
    yield from least_size(node, "object")
    if "properties" in schema or "additionalProperties" in schema or "required" in schema:
        yield _properties(node)
    for pattern, subschema in schema.get("patternProperties", {}).items():
        yield _pattern_property(pattern, node.child(subschema))
    if "propertyNames" in schema:
        yield _names(node)
    if "dependentRequired" in schema or "dependentSchemas" in schema:
        yield _dependents(node)
    if "unevaluatedProperties" in schema:
        yield _unevaluated(node, "unevaluatedProperties", _keys_reached)


def _properties(node: Node) -> Check:
    """`properties`, `additionalProperties` and `required` in one pass: every tool call comes through here."""
    schema = node.schema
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
                elif not _names_key(schema, key):
                    found += _undeclared(node, "additionalProperties", key, violations)
                if len(found) >= node.enough:
                    break
        for key in required:
            if key not in value:
                found.append(missing(schema, key))
        return found

    return check


def _names_key(schema: dict[str, Any], key: str) -> bool:
    patterns = schema.get("patternProperties", ())
    return key in schema.get("properties", ()) or any(compile_pattern(pattern).search(key) for pattern in patterns)


def _undeclared(node: Node, keyword: str, key: str | int, violations: list[Violation]) -> list[Violation]:
    if node.schema[keyword] is not False or isinstance(key, int):
        return below(key, violations)
    accepted = list(node.schema.get("properties", ()))
    return [Violation(node.schema, keyword, f"unknown key {key!r}", key=key, accepted=accepted)]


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
    return (key for key in value if "additionalProperties" in node.schema or _names_key(node.schema, key))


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
        return [found for step, violations in refused for found in _undeclared(node, keyword, step, violations)]

    return check
