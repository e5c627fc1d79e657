"""Keywords that apply other schemas to the same value: references, conditions and unions."""

from __future__ import annotations

from contextvars import ContextVar

from .scalars import one_of, require
from .violation import Violation, WrongType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

    from .validator import Node
    from .violation import Check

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
        yield require(node, "not", node.child(schema["not"]).violations, "a value that the schema does not exclude")
    if "if" in schema:
        yield lambda value: _outcome(node, value)[-1].violations(value)


def combined(node: Node, checks: list[Check]) -> Check | None:
    """One check that makes all of a node's checks."""
    keywords = node.schema.keys()
    if len(checks) < 2 and keywords.isdisjoint(("if", "dependentSchemas")):
        return checks[0] if checks else None
    if keywords.isdisjoint(_REVISITING):
        return lambda value: [violation for check in checks for violation in check(value) or ()]

    def each_once(value: Any) -> list[Violation]:
        found = (violation for check in checks for violation in check(value) or ())
        return list({(each.path, each.message, id(each.schema)): each for each in found}.values())

    return _remembering(each_once)


def always_applied(node: Node) -> Iterator[Node]:
    """The node and every schema that applies to the same value whatever that is."""
    return _reachable(node, _parts)


def evaluated(node: Node, value: Any) -> Iterator[Node]:
    """The node and every schema that applies in its place, for `unevaluatedItems` and `unevaluatedProperties`."""

    def applied_by(node: Node) -> list[Node]:
        schema = node.schema
        branches = map(node.child, [*schema.get("anyOf", ()), *schema.get("oneOf", ())])
        applied = _parts(node) + [branch for branch in branches if not branch.violations(value)]
        if "if" in schema:
            applied += _outcome(node, value)
        if isinstance(value, dict):
            applied += (node.child(then) for key, then in schema.get("dependentSchemas", {}).items() if key in value)
        return applied

    return _reachable(node, applied_by)


def _reachable(start: Node, following: Callable[[Node], list[Node]]) -> Iterator[Node]:
    pending, seen = [start], set()
    while pending:
        node = pending.pop()
        if id(node) not in seen and not isinstance(node.schema, bool):
            seen.add(id(node))
            yield node
            pending += following(node)


def missing(schema: Any, key: str) -> Violation:
    return Violation(schema, "required", f"missing key {key!r}", key=key)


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
    tag = _Tag.among(node, branches) if issubclass(python_type, dict) else None
    if tag is None:
        wrong = [each for branch in branches if isinstance(each := branch[python_type], WrongType)]
        branches = [branch for branch in branches if not isinstance(branch[python_type], WrongType)]
        if not branches:
            return WrongType(node.schema, list(dict.fromkeys(name for each in wrong for name in each.wanted)))
        if len(branches) == 1:
            return branches[0][python_type]

    def check(value: Any) -> list[Violation] | None:
        meant, others, mistagged = tag.sort(value) if tag else (branches, [], None)
        outcomes = []
        for branch in (*meant, *others):
            outcomes.append(branch.violations(value))
            if keyword == "anyOf" and not outcomes[-1]:
                return None
        if matches := outcomes.count([]):
            return None if matches == 1 else [Violation(node.schema, keyword, "fits more than one alternative")]
        failures = outcomes[: len(meant)]
        if mistagged:
            failures.append([mistagged])
        return min(failures, key=_distance)

    return _remembering(check)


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


def _remembering(check: Check) -> Check:
    """Each caller gets violations of its own, since it adds to their paths."""
    remembered = remembering(check)
    return lambda value: [violation.copy() for violation in remembered(value) or ()]


def _distance(violations: list[Violation]) -> tuple[int, ...]:
    """A value is nearest to the branch whose own keys it has, whatever is wrong further in."""
    own = [violation.keyword for violation in violations if not violation.path]
    return own.count("type"), len(own), own.count("required"), len(violations)


class _Tag:
    """The property, such as `type`, whose value tells a union's branches apart."""

    def __init__(self, node: Node, key: str, branches: list[Node], tags: list[dict[str, list[str]]]) -> None:
        self._schema = node.schema
        self._key = key
        self._by_value: dict[str, list[Node]] = {}
        for branch, fixed in zip(branches, tags, strict=True):
            for value in dict.fromkeys(fixed.get(key, ())):
                self._by_value.setdefault(value, []).append(branch)
        self._untagged = [branch for branch, fixed in zip(branches, tags, strict=True) if key not in fixed]
        self._branches = branches

    @classmethod
    def among(cls, node: Node, branches: list[Node]) -> _Tag | None:
        tags = [_fixed_strings(branch) for branch in branches]
        kinds: dict[str, set[tuple[str, ...]]] = {}
        for fixed in tags:
            for key, values in fixed.items():
                kinds.setdefault(key, set()).add(tuple(values))
        best = max(kinds, key=lambda key: len(kinds[key]), default=None)
        return cls(node, best, branches, tags) if best is not None and len(kinds[best]) > 1 else None

    def sort(self, value: dict[str, Any]) -> tuple[list[Node], list[Node], Violation | None]:
        """The branches that the value seems meant for, others that it could yet fit, and any fault in its tag."""
        if self._key not in value:
            open_to_it = [branch for branch in self._branches if not _requires(branch, self._key)]
            needed = len(open_to_it) < len(self._branches)
            return open_to_it, [], missing(self._schema, self._key) if needed else None
        tag = value[self._key]
        if isinstance(tag, str) and tag in self._by_value:
            return self._by_value[tag], self._untagged, None
        accepted = list(self._by_value)
        unknown = Violation(self._schema, "enum", f"expected {one_of(accepted)}", accepted=accepted)
        unknown.path = (self._key,)
        return [], self._untagged, unknown


def _alternatives(node: Node) -> list[Node]:
    return [node.child(branch) for branch in node.schema.get("anyOf") or node.schema.get("oneOf", ())]


def _fixed_strings(node: Node) -> dict[str, list[str]]:
    """The properties that a schema confines to a list of strings."""
    if isinstance(node.schema, bool):
        return {}
    if _fixed_strings in node.facts:
        return dict(node.facts[_fixed_strings])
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
    node.facts[_fixed_strings] = fixed
    return fixed


def _requires(node: Node, key: str) -> bool:
    if isinstance(node.schema, bool):
        return False
    if (_requires, key) not in node.facts:
        alternatives = _alternatives(node)
        node.facts[_requires, key] = (
            key in node.schema.get("required", ())
            or any(_requires(part, key) for part in _parts(node))
            or (alternatives and all(_requires(branch, key) for branch in alternatives))
        )
    return bool(node.facts[_requires, key])
