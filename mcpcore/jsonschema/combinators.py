"""Keywords that apply other schemas to the same value: references, conditions and unions."""

from __future__ import annotations

from contextvars import ContextVar
from operator import itemgetter

from .scalars import SIZES, greatest_size, one_of
from .validator import json_type
from .violation import Violation, WrongType, below, missing, require

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any, TypeVar

    from .validator import Node
    from .violation import Check

    Fact = TypeVar("Fact")

_OUTCOMES: ContextVar[dict[object, tuple[object, Any, Exception | None]]] = ContextVar("outcomes")
# Keywords that look at a value, or at a part of it, that another keyword of the same schema may look at too.
_REVISITING = {
    *("$ref", "allOf", "anyOf", "oneOf", "not", "if", "dependentSchemas"),
    *("contains", "unevaluatedItems", "patternProperties", "unevaluatedProperties"),
}


def checks(node: Node, python_type: type) -> Iterator[Check]:
    schema = node.schema
    for part in _parts(node):
        if check := part[python_type]:
            yield check
    for keyword in ("anyOf", "oneOf"):
        if keyword in schema and (check := _union(node, keyword, python_type)):
            yield check
    if "not" in schema:
        yield require(schema, "not", node.child(schema["not"]).violations, "a value that the schema does not exclude")
    if "if" in schema:
        yield lambda value: _outcome(node, value)[-1].violations(value)


def combined(node: Node, checks: list[Check], python_type: type) -> Check | None:
    """One check that makes all of a node's checks, unless the value is too large."""
    rest, too_large = _together(node, checks), None
    if (kind := json_type(python_type)) in SIZES:
        _, bounding = _size_bound(node, f"max{SIZES[kind][0]}", python_type)
        too_large = greatest_size(bounding, kind)
    if too_large and rest:
        return lambda value: too_large(value) or rest(value)
    return too_large or rest


def _together(node: Node, checks: list[Check]) -> Check | None:
    keywords = node.schema.keys()
    if len(checks) < 2 and keywords.isdisjoint(("if", "dependentSchemas")):
        return checks[0] if checks else None
    if keywords.isdisjoint(_REVISITING):
        return lambda value: [violation for check in checks for violation in check(value) or ()]

    def each_once(value: Any) -> list[Violation]:
        found = (violation for check in checks for violation in check(value) or ())
        return list({(each.path, each.message, id(each.schema)): each for each in found}.values())

    return remembering(each_once)


def _once(work_out: Callable[..., Fact]) -> Callable[..., Fact]:
    """Keeps what is worked out about a node. Many ways may lead to one, and to follow each takes exponential time."""

    def known(node: Node, *arguments: object) -> Any:
        if (key := (work_out, arguments)) not in node.facts:
            node.facts[key] = work_out(node, *arguments)
        return node.facts[key]

    return known


@_once
def _size_bound(node: Node, keyword: str, python_type: type) -> tuple[float, Node]:
    """The greatest size that a valid value can have, whichever alternatives it takes, and the schema that says so."""
    schema = node.schema
    if isinstance(schema, bool):
        return float("inf"), node
    choices = [[part] for part in _parts(node)]
    choices += [list(map(node.child, schema[union])) for union in ("anyOf", "oneOf") if union in schema]
    if "if" in schema:
        can_fail = node.child(schema["if"])[python_type] is not None
        choices.append([node.child(schema.get(outcome, True)) for outcome in ("then", "else")[: 1 + can_fail]])
    bounds = [(schema.get(keyword, float("inf")), node)]
    for branches in choices:
        if possible := [branch for branch in branches if not isinstance(branch[python_type], WrongType)]:
            bounds.append(max((_size_bound(branch, keyword, python_type) for branch in possible), key=itemgetter(0)))
    return min(bounds, key=itemgetter(0))


def evaluated(start: Node, value: Any) -> Iterator[Node]:
    """The node and every schema that applies in its place, for `unevaluatedItems` and `unevaluatedProperties`."""
    pending, seen = [start], set()
    while pending:
        node = pending.pop()
        if id(node) in seen or isinstance(schema := node.schema, bool):
            continue
        seen.add(id(node))
        yield node
        branches = map(node.child, [*schema.get("anyOf", ()), *schema.get("oneOf", ())])
        pending += _parts(node) + [branch for branch in branches if not branch.violations(value)]
        if "if" in schema:
            pending += _outcome(node, value)
        if isinstance(value, dict):
            pending += (node.child(then) for key, then in schema.get("dependentSchemas", {}).items() if key in value)


def _parts(node: Node) -> list[Node]:
    """The schemas that apply whenever this one does."""
    parts = [node.child(part) for part in node.schema.get("allOf", ())]
    return [node.target(), *parts] if "$ref" in node.schema else parts


def _outcome(node: Node, value: Any) -> list[Node]:
    condition = node.child(node.schema["if"])
    if condition.violations(value):
        return [node.child(node.schema.get("else", True))]
    return [condition, node.child(node.schema.get("then", True))]


def _union(node: Node, keyword: str, python_type: type) -> Check | None:
    """Reports what is wrong with the branch that the value was meant for, so that one mistake is one violation."""
    branches = [node.child(branch) for branch in node.schema[keyword]]
    sort = _sorter(node, branches) if issubclass(python_type, dict) else None
    if sort is None:
        wrong = [each for branch in branches if isinstance(each := branch[python_type], WrongType)]
        branches = [branch for branch in branches if not isinstance(branch[python_type], WrongType)]
        if not branches:
            return WrongType(node.schema, list(dict.fromkeys(name for each in wrong for name in each.wanted)))
        if len(branches) == 1:
            return branches[0][python_type]

    def check(value: Any) -> list[Violation] | None:
        meant, others, mistagged = sort(value) if sort else (branches, [], [])
        outcomes = []
        for branch in (*meant, *others):
            outcomes.append(branch.violations(value))
            if keyword == "anyOf" and not outcomes[-1]:
                return None
        if matches := outcomes.count([]):
            return None if matches == 1 else [Violation(node.schema, keyword, "fits more than one alternative")]
        return min(filter(None, [*outcomes[: len(meant)], mistagged]), key=_distance)

    return remembering(check)


def remembering(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Keeps what a function makes of each value, or its refusal, until the outermost such function has returned.

    Work that may walk a value more than once needs this. Nested, it would take exponential time.
    """

    def remembered(value: Any) -> Any:
        outcomes = _OUTCOMES.get(None)
        if outcomes is None:
            outermost = _OUTCOMES.set({})
            try:
                return function(value)
            finally:
                _OUTCOMES.reset(outermost)
        key = (function, id(value))
        if key not in outcomes:  # the value is kept too, so that no other can get its id
            try:
                outcomes[key] = value, function(value), None
            except (ValueError, ArithmeticError) as error:
                outcomes[key] = value, None, error
        _, result, refusal = outcomes[key]
        if refusal:
            raise refusal
        return result

    return remembered


def _distance(violations: list[Violation]) -> tuple[int, ...]:
    """A value is nearest to the branch whose own keys it has, whatever is wrong further in."""
    own = [violation.keyword for violation in violations if not violation.path]
    return own.count("type"), len(own), own.count("required"), len(violations)


def _sorter(node: Node, branches: list[Node]) -> Callable[[Any], tuple[list[Node], list[Node], list[Violation]]] | None:
    """Gives a function that tells a union's branches apart by a tag, if they have one: a property such as `type`."""
    tags = [(branch, _fixed_strings(branch)) for branch in branches]
    kinds: dict[str, set[tuple[str, ...]]] = {}
    for _, fixed in tags:
        for key, values in fixed.items():
            kinds.setdefault(key, set()).add(tuple(values))
    key = max(kinds, key=lambda key: len(kinds[key]), default="")
    if len(kinds.get(key, ())) < 2:
        return None
    by_tag: dict[str, list[Node]] = {}
    for branch, fixed in tags:
        for tag in dict.fromkeys(fixed.get(key, ())):
            by_tag.setdefault(tag, []).append(branch)
    untagged = [branch for branch, fixed in tags if key not in fixed]

    def sort(value: dict[str, Any]) -> tuple[list[Node], list[Node], list[Violation]]:
        """The branches that the value seems meant for, others that it could yet fit, and any fault in its tag."""
        if key not in value:
            open_to_it = [branch for branch in branches if not _requires(branch, key)]
            return open_to_it, [], [missing(node.schema, key)] if len(open_to_it) < len(branches) else []
        if isinstance(value[key], str) and value[key] in by_tag:
            return by_tag[value[key]], untagged, []
        tags = list(by_tag)
        return [], untagged, below(key, [Violation(node.schema, "enum", f"expected {one_of(tags)}", accepted=tags)])

    return sort


def _alternatives(node: Node) -> list[Node]:
    return [node.child(branch) for branch in node.schema.get("anyOf") or node.schema.get("oneOf", ())]


@_once
def _fixed_strings(node: Node) -> dict[str, list[str]]:
    """The properties that a schema confines to a list of strings."""
    if isinstance(node.schema, bool):
        return {}
    fixed = {}
    if alternatives := [_fixed_strings(branch) for branch in _alternatives(node)]:
        shared = [key for key in alternatives[0] if all(key in each for each in alternatives)]
        fixed = {key: [*dict.fromkeys(value for each in alternatives for value in each[key])] for key in shared}
    for part in _parts(node):
        fixed |= _fixed_strings(part)
    for key, schema in node.schema.get("properties", {}).items():
        if isinstance(schema, dict):
            values = [schema["const"]] if "const" in schema else schema.get("enum")
            if values and all(isinstance(value, str) for value in values):
                fixed[key] = values
    return fixed


@_once
def _requires(node: Node, key: str) -> bool:
    if isinstance(node.schema, bool):
        return False
    alternatives = _alternatives(node)
    return (
        key in node.schema.get("required", ())
        or any(_requires(part, key) for part in _parts(node))
        or (bool(alternatives) and all(_requires(branch, key) for branch in alternatives))
    )
