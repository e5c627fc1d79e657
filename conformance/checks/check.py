"""What a check is, and the few ways of judging that many checks share."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, TypeVar

from conformance.checks.schemas import schemas
from conformance.checks.validator import mismatch
from conformance.protocol import LEGACY, MODERN
from conformance.record import Record
from conformance.transcript import Exchange

T = TypeVar("T")
Level = Literal["MUST", "SHOULD"]
Violations = Iterator[str | None]  # None stands for something that was looked at and found right
Judge = Callable[[Record], Violations]


class Skip(Exception):
    """The server gave the check nothing to judge."""


@dataclass(frozen=True)
class Check:
    name: str
    level: Level
    source: str
    rule: str
    judge: Judge
    since: str  # the first and last revision that have the rule
    until: str


class Checks(list[Check]):
    """The checks on one topic, in the order of the report."""

    def __init__(self, since: str = LEGACY[0], until: str = MODERN) -> None:
        self._since, self._until = since, until

    def add(
        self, name: str, level: Level, source: str, rule: str, since: str = "", until: str = ""
    ) -> Callable[[Judge], None]:
        """A decorator for the function that judges the rule."""
        revisions = since or self._since, until or self._until
        return lambda judge: self.append(Check(name, level, source, rule, judge, *revisions))

    def add_refusal(
        self, name: str, level: Level, source: str, rule: str, code: int, labels: list[str], since: str = ""
    ) -> None:
        """The rule that the requests with these labels get that error."""
        self.add(name, level, source, rule, since)(lambda record: not_refused(record.labelled(*labels), code))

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
