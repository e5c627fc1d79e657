"""Keywords for objects."""

from __future__ import annotations

from .combinators import evaluated, missing
from .patterns import compile_pattern
from .scalars import least_size
from .violation import Violation, below

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from .validator import Node
    from .violation import Check


def checks(node: Node) -> Iterator[Check]:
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
        yield _unevaluated(node)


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


def _undeclared(node: Node, keyword: str, key: str, violations: list[Violation]) -> list[Violation]:
    if node.schema[keyword] is not False:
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


def _unevaluated(node: Node) -> Check:
    rest = node.child(node.schema["unevaluatedProperties"])

    def reaches(applied: Node, key: str) -> bool:
        schema = applied.schema
        takes_all = "additionalProperties" in schema or ("unevaluatedProperties" in schema and applied is not node)
        return takes_all or _names_key(schema, key)

    def check(value: dict[str, Any]) -> list[Violation]:
        applied = list(evaluated(node, value))
        found: list[Violation] = []
        for key, member in value.items():
            if not any(reaches(each, key) for each in applied) and (violations := rest.violations(member)):
                found += _undeclared(node, "unevaluatedProperties", key, violations)
        return found

    return check
