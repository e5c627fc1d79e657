"""What validation reports: a fault in the value, or a schema that cannot be judged."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Check = Callable[[Any], "list[Violation] | None"]


class UnsupportedSchema(ValueError):
    """The schema is malformed, or uses something that this validator lacks."""


class Violation:
    """One way in which a value breaks a schema.

    `path` leads to the value. Where a key is missing or unwanted, it leads to the object and `key` names the key.
    `accepted` lists the keys or values that may stand there, if the schema lists them. `optional` says that the value
    is that of a declared property which could have been left out.
    """

    __slots__ = ("accepted", "key", "keyword", "message", "optional", "path", "schema")

    def __init__(
        self, schema: Any, keyword: str, message: str, *, key: str | None = None, accepted: list[Any] | None = None
    ) -> None:
        self.path: tuple[str | int, ...] = ()
        self.schema = schema
        self.keyword = keyword
        self.message = message
        self.key = key
        self.accepted = accepted
        self.optional = False

    def __str__(self) -> str:
        where = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in self.path)
        return f"{where.removeprefix('.')}: {self.message}" if where else self.message

    def __repr__(self) -> str:
        return f"<Violation {self}>"


class WrongType:
    """The check that fails every value of a type. Unions look for it to rule a branch out before any value comes."""

    def __init__(self, schema: Any, wanted: list[str], accepted: list[Any] | None = None) -> None:
        self.schema = schema
        self.wanted = wanted
        self.accepted = accepted

    def __call__(self, value: object) -> list[Violation]:
        message = f"expected {' or '.join(self.wanted) or 'nothing here'}"
        return [Violation(self.schema, "type", message, accepted=self.accepted)]


def require(schema: Any, keyword: str, holds: Callable[[Any], object], wanted: str, **details: Any) -> Check:
    message = f"expected {wanted}"
    return lambda value: None if holds(value) else [Violation(schema, keyword, message, **details)]


def missing(schema: Any, key: str) -> Violation:
    return Violation(schema, "required", f"missing key {key!r}", key=key)


def undeclared(schema: Any, keyword: str, key: str | int, violations: list[Violation]) -> list[Violation]:
    if schema[keyword] is not False or isinstance(key, int):
        return below(key, violations)
    return [Violation(schema, keyword, f"unknown key {key!r}", key=key, accepted=list(schema.get("properties", ())))]


def below(step: str | int, violations: list[Violation], *, optional: bool = False) -> list[Violation]:
    """Paths grow on the way out, so that a valid value pays nothing for them. The originals may be used again."""
    moved = []
    for inner in violations:
        outer = Violation(inner.schema, inner.keyword, inner.message, key=inner.key, accepted=inner.accepted)
        outer.path, outer.optional = (step, *inner.path), inner.optional if inner.path else optional
        moved.append(outer)
    return moved
