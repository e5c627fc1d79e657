"""The same function, sent the same arguments, receives the same values from us and from FastMCP, or both refuse.

The exceptions are those that docs/library/porting.md lists. Each has an example in `DIFFERENCES`, and the property
test lets a disagreement pass only if the arguments are of one of those kinds.
"""

import asyncio
import enum
import inspect
import json
import logging
from collections import deque
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from ipaddress import IPv4Address, IPv6Network
from pathlib import Path
from typing import Annotated, Any, Generic, Literal, NamedTuple, TypeVar, get_args
from uuid import UUID

import pydantic
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import AfterValidator, AnyUrl, BaseModel, BeforeValidator, Field, StringConstraints
from typing_extensions import TypedDict

from mcpcore import Server
from mcpcore.testing import Client

pytestmark = pytest.mark.slow
T = TypeVar("T")
REFUSED = "refused"
EMPTY = inspect.Parameter.empty


class Color(enum.Enum):
    RED = "red"


@dataclass
class Box(Generic[T]):
    item: T
    count: int = 1


class Pair(NamedTuple):
    x: int
    y: float = 0.5


class Visit(TypedDict):
    day: date


@dataclass
class Limits:
    most: int = Field(3, ge=1)


class Person(BaseModel):
    name: str = Field(alias="Name", min_length=1)
    born: date | None = None

    @pydantic.model_validator(mode="before")
    @classmethod
    def from_name(cls, value):
        return {"Name": value} if isinstance(value, str) else value


def split(value):
    return value.split(",") if isinstance(value, str) else value


# Each type, with values that are meant for it. Some are valid and some are not.
STANDARD = [
    (int, [0, -7, 2**70, 5.0, "5", 5.5]),
    (float, [1.5, 2, "2.5"]),
    (str, ["", "José", "5", "[1]"]),
    (bool, [True, False, "true"]),
    (Any, [1, "a", None, {"k": [1]}]),
    (bytes, ["abc", "é"]),
    (Decimal, ["12.50", 12.5, 3, "abc", "NaN"]),
    (date, ["2027-01-02", "2027-13-01"]),
    (datetime, ["2027-01-02T03:04:05", "2027-01-02T03:04:05+02:00", "2027-01-02 03:04:05Z", "2027-01-02", "soon"]),
    (time, ["03:04:05", "03:04", "25:00"]),
    (timedelta, ["PT1H30M", "P1Y2M3W4DT5.5S", "-P1D", 90, 1.5, "P", "soon"]),
    (UUID, ["12345678-1234-5678-1234-567812345678", "12345678123456781234567812345678", "123"]),
    (Path, ["a/b", "/"]),
    (IPv4Address, ["10.0.0.1", "10.0.0.256"]),
    (IPv6Network, ["2001:db8::/32", "2001:db8::1/32"]),
    (Color, ["red", "blue"]),
    (Literal["a", 2], ["a", 2, "b"]),
    (set[int], [[1, 2, 2], ["x"]]),
    (frozenset[str], [["a"], []]),
    (int | str, [5, "5"]),
    (Box[date], [{"item": "2027-01-02"}, {"item": "2027-01-02", "count": "2"}, {"count": 1}]),
    (Pair, [[1], [1, 2], {"x": 1}, [], [1, 2, 3]]),
    (Visit, [{"day": "2027-01-02"}, {}]),
]
PYDANTIC = [
    (pydantic.conint(ge=1), [0, 1, "2"]),
    (pydantic.StrictInt, [1, 1.0]),
    (pydantic.condecimal(max_digits=3), ["1.5", "1000.5"]),
    (Annotated[float, Field(gt=0, multiple_of=0.5)], [1.5, 0, 1.25]),
    (Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)], [" a ", "  "]),
    (Annotated[str, Field(pattern=r"^\w+$")], ["José", "a b"]),
    (Annotated[list[str], BeforeValidator(split)], ["a,b", ["a"]]),
    (Annotated[int, AfterValidator(abs)], [-3]),
    (AnyUrl, ["https://example.com", "nowhere"]),
    (pydantic.AwareDatetime, ["2027-01-02T03:04:05Z", "2027-01-02T03:04:05"]),
    (Person, [{"Name": "Ann", "born": "2000-01-02"}, "Bob", {"name": "Ann"}, {"Name": "Ann", "more": 1}]),
    (Limits, [{}, {"most": 0}, {"most": 2}]),
]
STRAYS = st.sampled_from([None, True, 1, 1.5, "", "x", "1", [], [1], {}, {"x": 1}])


def nested(inner):
    """Wraps a pair of a type and a strategy for its values."""
    hint, values = inner
    lists = st.lists(values, max_size=2)
    return st.sampled_from(
        [
            (list[hint], lists),
            (deque[hint], lists),
            (tuple[hint, ...], lists),
            (tuple[hint, str], st.tuples(values, st.just("s")).map(list)),
            (dict[str, hint], st.dictionaries(st.sampled_from("ab"), values)),
            (hint | None, values | st.none()),
        ]
    )


def types(leaves):
    simple = st.sampled_from(leaves).map(lambda leaf: (leaf[0], st.sampled_from(leaf[1])))
    return st.recursive(simple, lambda inner: inner.flatmap(nested), max_leaves=2)


@st.composite
def parameters(draw, name):
    """A parameter, the key under which it is sent, and a strategy for its values."""
    leaves = PYDANTIC if draw(st.booleans()) else STANDARD
    hint, values = draw(types(leaves))
    default, key = draw(st.sampled_from([EMPTY, "the default"])), name
    if leaves is PYDANTIC or draw(st.integers(0, 3)) == 0:
        options = draw(
            st.fixed_dictionaries({}, optional={"alias": st.just(name.upper()), "description": st.just("D")})
        )
        key, field = options.get("alias", name), Field(... if default is EMPTY else default, **options)
        hint, default = draw(st.sampled_from([(hint, field), (Annotated[hint, field], EMPTY)]))
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, annotation=hint, default=default), key, values


def received_from_both(signature, arguments):
    from fastmcp.exceptions import ValidationError
    from fastmcp.tools import Tool

    received = []

    def function(**values):
        bound = function.__signature__.bind(**values)
        bound.apply_defaults()
        received.append(bound.arguments)

    function.__signature__ = inspect.Signature(signature)
    function.__annotations__ = {parameter.name: parameter.annotation for parameter in signature}
    with Client(Server("ours", tools={"f": function})) as client:
        result = client.call("f", **arguments)
    assert not result.get("isError") or result["content"][0]["text"].startswith("Invalid arguments"), result
    ours = received.pop() if received else REFUSED
    try:
        asyncio.run(Tool.from_function(function).run(json.loads(json.dumps(arguments))))
    except ValidationError:
        return ours, REFUSED
    return ours, received.pop()


def same(one, other):
    """Equal, and of the same types throughout. Pydantic has a class of its own for time zones."""
    if type(one) is not type(other) or one != other:
        return False
    if isinstance(one, dict):
        return all(same(one[key], other[key]) for key in one)
    return all(map(same, one, other)) if isinstance(one, list | tuple | deque) else str(one) == str(other)


@pytest.fixture(autouse=True, scope="module")
def quiet():
    logging.getLogger("fastmcp").setLevel(logging.CRITICAL)


@pytest.mark.filterwarnings("ignore::UserWarning")
@settings(max_examples=settings().max_examples * 2, deadline=None)
@given(st.data())
def test_each_function_receives_the_same_values_or_both_refuse(data):
    names = data.draw(st.sampled_from([["a"], ["a"], ["a", "b"]]))
    drawn = [data.draw(parameters(name)) for name in names]
    arguments, only_we_may_accept, only_we_may_refuse = {}, False, False
    for parameter, key, values in drawn:
        is_plain = "FieldInfo" not in repr(parameter.annotation) + type(parameter.default).__name__
        kind = data.draw(st.sampled_from(["meant"] * 6 + ["stray", "absent"]))
        if kind == "absent":
            only_we_may_accept |= is_plain and type(None) in get_args(parameter.annotation)
        elif kind == "meant":
            arguments[key] = data.draw(values)
        else:
            arguments[key] = data.draw(STRAYS)
            only_we_may_accept |= arguments[key] in (None, "", "1")
            only_we_may_refuse |= is_plain or (arguments[key] is True and "timedelta" in repr(parameter.annotation))
    ours, theirs = received_from_both([parameter for parameter, _, _ in drawn], arguments)
    is_excused = (theirs is REFUSED and only_we_may_accept) or (ours is REFUSED and only_we_may_refuse)
    assert same(ours, theirs) or is_excused, (drawn[0][0], drawn[-1][0], arguments, ours, theirs)


DIFFERENCES = [
    # We correct the slips that clients are known to make.
    (list[int], EMPTY, {"a": "[1]"}, [1], REFUSED),
    (int, 5, {"a": None}, 5, REFUSED),
    (int, 5, {"a": ""}, 5, REFUSED),
    (int, 5, {"toolCallId": "x"}, 5, REFUSED),
    # A parameter that may be `None`, and has no `Field`, may be left out.
    (int | None, EMPTY, {}, None, REFUSED),
    # Without Pydantic's types or metadata, a value must have the JSON type that the schema states.
    (int, EMPTY, {"a": True}, REFUSED, 1),
    (bool, EMPTY, {"a": "yes"}, REFUSED, True),
    (date, EMPTY, {"a": 0}, REFUSED, date(1970, 1, 1)),
    (timedelta, EMPTY, {"a": "01:00:00"}, REFUSED, timedelta(hours=1)),
    # With them, Pydantic's rules for JSON apply, which are a little stricter than those for Python's values.
    (timedelta, Field(), {"a": True}, REFUSED, timedelta(seconds=1)),
    # Of a union, the first member that fits is taken, where Pydantic prefers the JSON value's own type.
    (Path | str, EMPTY, {"a": "b"}, Path("b"), "b"),
    # A dataclass or a TypedDict refuses a key that it does not have.
    (Box[int], EMPTY, {"a": {"item": 1, "cuont": 2}}, REFUSED, Box(1)),
]


@pytest.mark.parametrize(("hint", "default", "arguments", "ours", "theirs"), DIFFERENCES)
def test_the_documented_differences(hint, default, arguments, ours, theirs):
    parameter = inspect.Parameter("a", inspect.Parameter.KEYWORD_ONLY, annotation=hint, default=default)
    expected = tuple(REFUSED if each is REFUSED else {"a": each} for each in (ours, theirs))
    assert received_from_both([parameter], arguments) == expected
