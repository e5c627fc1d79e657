"""What a check is, and the few ways of judging that many checks share."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, TypeVar

from conformance.checks.schemas import schemas
from conformance.checks.validator import mismatch
from conformance.protocol import LEGACY, MODERN
from conformance.record import Record
from conformance.transcript import Exchange

T = TypeVar("T")
Level = Literal["MUST", "SHOULD", "advice"]
Violations = Iterator[str | None]  # None stands for something that was looked at and found right
Judge = Callable[[Record], Violations]


class Skip(Exception):
    """The server gave the check nothing to judge."""


ADVICE = "no rule of the specification"  # the source of a check whose level is "advice"


class Before(NamedTuple):
    """The level and the source that a rule had before some revision."""

    revision: str
    level: Level
    source: str


@dataclass(frozen=True)
class Check:
    """One rule, with the function that finds where a server broke it."""

    name: str
    level: Level
    source: str
    rule: str
    judge: Judge
    since: str  # the first and last revision that have the rule
    until: str
    before: Before | None = None

    def at(self, revision: str) -> "Check":
        """Returns the check with the level and the source that it has in this revision."""
        if self.before and revision < self.before.revision:
            return replace(self, level=self.before.level, source=self.before.source)
        return self


class Checks(list[Check]):
    """The checks on one topic, in the order of the report."""

    def __init__(self, since: str = LEGACY[0], until: str = MODERN) -> None:
        self._since, self._until = since, until

    def add(
        self,
        name: str,
        level: Level,
        source: str,
        rule: str,
        since: str = "",
        until: str = "",
        before: Before | None = None,
    ) -> Callable[[Judge], None]:
        """A decorator for the function that judges the rule."""
        revisions = since or self._since, until or self._until
        return lambda judge: self.append(Check(name, level, source, rule, judge, *revisions, before))

    def add_refusal(
        self,
        name: str,
        level: Level,
        source: str,
        rule: str,
        code: int,
        labels: list[str],
        since: str = "",
        before: Before | None = None,
    ) -> None:
        """The rule that the requests with these labels get that error."""
        self.add(name, level, source, rule, since, before=before)(
            lambda record: not_refused(record.labelled(*labels), code)
        )

    def add_schema(self, name: str, definition: str, method: str) -> None:
        """The rule that a method's result fits its definition in the revision's schema."""

        @self.add(name, "MUST", f"MCP schema, {definition}", f"{method} gives a well-formed result")
        def judge(record: Record) -> Violations:
            for exchange in evidence(record.completed(method), f"there was no result of {method}"):
                yield mismatch(exchange.result, schemas(record.main.revision)[method], "result")


def evidence(items: Iterable[T], otherwise: str = "the server offers nothing to try it on") -> list[T]:
    """Returns the items as a list. A check that has none is skipped, never passed."""
    if found := list(items):
        return found
    raise Skip(otherwise)


def not_refused(exchanges: Iterable[Exchange], code: int) -> Violations:
    return (str(exchange) for exchange in evidence(exchanges) if exchange.code != code)
