"""Keywords for arrays."""

from __future__ import annotations

from .combinators import evaluated
from .scalars import count, identity, least_size, require
from .violation import Violation, below

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from .validator import Node
    from .violation import Check


def checks(node: Node) -> Iterator[Check]:
    schema = node.schema
    yield from least_size(node, "array")
    if "items" in schema or "prefixItems" in schema:
        yield _items(node)
    if schema.get("uniqueItems"):
        yield require(node, "uniqueItems", lambda items: len(set(map(identity, items))) == len(items), "no duplicates")
    if "contains" in schema:
        yield _contains(node)
    if "unevaluatedItems" in schema:
        yield _unevaluated(node)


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


def _unevaluated(node: Node) -> Check:
    rest = node.child(node.schema["unevaluatedItems"])

    def reached(applied: Node, items: list[Any]) -> Iterator[int]:
        schema = applied.schema
        takes_all = "items" in schema or ("unevaluatedItems" in schema and applied is not node)
        yield from range(len(items if takes_all else schema.get("prefixItems", ())))
        if "contains" in schema:
            wanted = applied.child(schema["contains"])
            yield from (index for index, item in enumerate(items) if not wanted.violations(item))

    def check(items: list[Any]) -> list[Violation]:
        done = {index for applied in evaluated(node, items) for index in reached(applied, items)}
        left = (index for index in range(len(items)) if index not in done)
        return [violation for index in left for violation in below(index, rest.violations(items[index]))]

    return check
