"""The standard library's types, as arguments and as results."""

import json
import os
import re
from collections import Counter, OrderedDict, defaultdict, deque, namedtuple
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from enum import IntEnum
from fractions import Fraction
from ipaddress import IPv4Address, IPv4Network, IPv6Address
from pathlib import Path
from typing import Any, Generic, Literal, NamedTuple, TypedDict, TypeVar
from zoneinfo import ZoneInfo

import jsonschema
import pydantic
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcpcore import Image, Tool
from tests.mcpcore.schema.calling import REFUSED, call, client_for, function_of, received, schema_of

T = TypeVar("T")


class Point(NamedTuple):
    x: int
    y: float = 0.5


@dataclass
class Box(Generic[T]):
    item: T
    others: "list[Box[T]] | None" = None


@dataclass
class DatedBox(Box[date]):
    pass


class Tagged(TypedDict, Generic[T]):
    tags: set[T]


ROUND_TRIPS = [
    (set[int], [1, 2], {1, 2}),
    (frozenset[date], ["2027-01-02"], frozenset([date(2027, 1, 2)])),
    (deque[int], [1], deque([1])),
    (OrderedDict[str, int], {"a": 1}, OrderedDict(a=1)),
    (Counter[str], {"a": 2}, Counter("aa")),
    (Decimal, "12.50", Decimal("12.50")),
    (Fraction, "1/3", Fraction(1, 3)),
    (bytes, "é", "é".encode()),
    (bytearray, "a", bytearray(b"a")),
    (timedelta, "P1DT1H30M0.5S", timedelta(1, 5400.5)),
    (Point, [1, 2.5], Point(1, 2.5)),
    (namedtuple("Untyped", "a"), ["x"], ("x",)),
    (IPv4Address, "10.0.0.1", IPv4Address("10.0.0.1")),
    (IPv6Address, "::1", IPv6Address("::1")),
    (IPv4Network, "10.0.0.0/8", IPv4Network("10.0.0.0/8")),
    (re.Pattern[str], "a+", re.compile("a+")),
    (Box[date], {"item": "2027-01-02", "others": None}, Box(date(2027, 1, 2))),
    (Box[Box[Decimal]], {"item": {"item": "1", "others": None}, "others": None}, Box(Box(Decimal(1)))),
    (Box[bytes], {"item": "a", "others": [{"item": "b", "others": None}]}, Box(b"a", [Box(b"b")])),
    (DatedBox, {"item": "2027-01-02", "others": None}, DatedBox(date(2027, 1, 2))),
    (Tagged[Decimal], {"tags": ["1"]}, {"tags": {Decimal(1)}}),
]


@pytest.mark.parametrize(("hint", "sent", "value"), ROUND_TRIPS)
def test_an_argument_becomes_its_type(hint, sent, value):
    jsonschema.validate({"value": sent}, Tool(function_of(hint)).input_schema)
    got = received(hint, value=sent)
    assert got == value
    assert isinstance(got, type(value))


@pytest.mark.parametrize(("hint", "sent", "value"), ROUND_TRIPS)
def test_a_result_becomes_json_that_fits_its_schema(hint, sent, value):
    def give() -> list[hint]:
        return [value]

    jsonschema.validate([sent], Tool(give).output_schema)
    assert client_for(give).call("f")["structuredContent"] == [sent]


@pytest.mark.parametrize(
    ("hint", "sent", "expected"),
    [
        (set[int], [1, 1], {1}),
        (set, [[1]], REFUSED),
        (Iterable[int], [1], [1]),
        (os.PathLike[str] | str, "a", Path("a")),
        (Decimal, 0.1, Decimal("0.1")),
        (Decimal, "NaN", REFUSED),
        (Decimal, "ten", REFUSED),
        (Fraction, "1/0", REFUSED),
        (Fraction, "1e999999999", REFUSED),
        (timedelta, 90, timedelta(seconds=90)),
        (timedelta, "P9999999999D", REFUSED),
        (timedelta, "PT", REFUSED),
        (Point, {"x": 1}, Point(1)),
        (Point, [], REFUSED),
        (IPv4Address, "10.0.0.256", REFUSED),
        (re.Pattern, "(", REFUSED),
        (ZoneInfo, "Nowhere/Land", REFUSED),
        (ZoneInfo, "../etc", REFUSED),
        (bytes, "\ud800", REFUSED),
        (Box, {"item": [1]}, Box([1])),
    ],
)
def test_other_spellings_and_bad_values(hint, sent, expected):
    assert received(hint, value=sent) == expected


@given(st.timedeltas(timedelta(-100_000), timedelta(100_000)))
def test_a_duration_is_written_as_pydantic_and_we_both_read_it(duration):
    text = call(lambda: duration)
    assert pydantic.TypeAdapter(timedelta).validate_python(text) == received(timedelta, value=text) == duration


def test_a_result_needs_no_annotation_to_become_json():
    value = {"sum": Decimal("12.50"), "seen": {"b", "a"}, "raw": b"\xff", Decimal(1): {"z": 1, "y": 2}.keys()}
    assert json.loads(call(lambda: value)) == {
        "sum": "12.50",
        "seen": ["a", "b"],
        "raw": "data:application/octet-stream;base64,/w==",
        "1": ["z", "y"],
    }


def test_a_declared_list_is_structured_content_only_in_the_revision_that_allows_it():
    def numbers() -> list[int]:
        return [1, 2]

    modern, legacy = client_for(numbers), client_for(numbers, "2025-11-25")
    assert modern.list_tools()[0]["outputSchema"] == {"type": "array", "items": {"type": "integer"}}
    assert modern.call("f")["structuredContent"] == [1, 2]
    assert "outputSchema" not in legacy.list_tools()[0]
    assert legacy.call("f") == {"content": [{"type": "text", "text": "[1,2]"}]}
    assert "structuredContent" not in client_for(lambda: [1, 2]).call("f")


@pytest.mark.parametrize("hint", [list, list[Any], list[str | Image]])
def test_a_declared_list_may_still_hold_blocks(hint):
    def show() -> hint:
        return ["A dot:", Image(b".", "image/png")]

    assert [block["type"] for block in client_for(show).call("f")["content"]] == ["text", "image"]


def test_a_generator_gives_a_list():
    def count(n: int):
        yield from range(n)

    assert call(count, n=3) == call(lambda: map(abs, [0, -1, 2])) == "[0,1,2]"


def test_an_async_generator_is_refused():
    async def count():
        yield 1

    with pytest.raises(TypeError, match="async generator: return a list"):
        Tool(count)


@pytest.mark.parametrize("hint", [int | None, Literal[10, None], Any])
def test_null_is_none_where_the_type_allows_it_and_the_schema_offers_it(hint):
    assert received(hint, 10, value=None) is None
    assert received(hint, 10) == 10
    jsonschema.validate(None, schema_of(hint, 10))


@pytest.mark.parametrize("hint", [int, bool, list[str], Point, Decimal, date | None, Literal["a", "b"]])
def test_an_empty_string_is_absent_where_it_cannot_be_meant(hint):
    assert received(hint, "default", value="") == "default"


def test_an_empty_string_is_kept_where_it_can_be_meant_and_refused_where_a_value_is_required():
    assert received(str | None, "default", value="") == ""
    assert received(int, value="") is received(date, value="") is REFUSED


def test_the_keys_that_clients_add_for_themselves_are_dropped():
    assert received(int, value="1", toolCallId="call_1", wait_for_previous=True) == 1
    assert received(int, value=1, toolCallID="call_1") is REFUSED
    assert call(lambda wait_for_previous: wait_for_previous, wait_for_previous=2, toolCallId="x") == "2"


@pytest.mark.parametrize(
    ("hint", "default", "listed"),
    [(list[str], ["a"], ["a"]), (dict[str, int], {}, {}), (set[int], frozenset([1]), [1]), (Point, Point(1), [1, 0.5])],
)
def test_a_default_of_any_type_is_listed(hint, default, listed):
    assert schema_of(hint, default)["default"] == listed


def test_a_default_that_json_cannot_say_is_left_out():
    assert schema_of(float, float("inf")) == {"type": "number"}
    assert schema_of(int, object()) == {"type": "integer"}


def test_keys_may_be_a_choice_of_integers():
    Level = IntEnum("Level", "LOW HIGH")
    assert next(iter(received(dict[Level, str], value={"2": "a"}))) is Level.HIGH
    assert received(dict[Literal[1, 2], str], value={"3": "a"}) is REFUSED


def test_a_defaultdict_makes_values_of_its_type():
    groups = received(defaultdict[str, list[int]], value={"a": [1]})
    assert (groups["a"], groups["b"]) == ([1], [])


def test_seconds_may_be_sent_as_a_string():
    assert received(timedelta, value="90.5") == timedelta(seconds=90.5)


def test_an_ellipsis_is_no_default():
    assert received(int, ...) is REFUSED


def test_an_iterator_inside_a_result_is_a_list():
    assert (
        call(lambda: {"days": map(str, [1]), date(2027, 1, 1): (n for n in [2])}) == '{"days":["1"],"2027-01-01":[2]}'
    )


@dataclass
class Day:
    after: "Day | Span | None"
    at: date


@dataclass
class Span:
    after: "Day | Span | None"
    at: timedelta


@pytest.mark.parametrize("first", ["PT1H", "soon"])
def test_a_recursive_union_whose_members_look_alike_does_not_take_exponential_time(first):
    chain = {"after": None, "at": first}
    for _ in range(40):
        chain = {"after": chain, "at": "PT1H"}
    loaded = received(Day | Span, value=chain)
    assert loaded is REFUSED if first == "soon" else repr(loaded).count("Span(") == 41
