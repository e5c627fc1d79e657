import asyncio
import enum
import functools
import inspect
import json
import sys
import threading
from collections.abc import Mapping, Sequence
from dataclasses import InitVar, dataclass, field
from datetime import UTC, date, datetime, time
from pathlib import Path
from typing import Annotated, Any, Literal, NewType, NotRequired, Optional, TypedDict, Union
from uuid import UUID

import pydantic
import pytest

from mcpcore import Context, Server, Tool
from mcpcore.jsonschema import UnsupportedSchema
from mcpcore.testing import Client


class Color(enum.Enum):
    RED = "red"
    BLUE = "blue"


@dataclass
class Point:
    x: int
    y: float = 0.5
    tags: list[str] = field(default_factory=list)


@dataclass
class Tree:
    name: str
    children: "list[Tree]" = field(default_factory=list)


class Visit(TypedDict):
    day: "date"
    note: "NotRequired[str]"


class Address(pydantic.BaseModel):
    model_config = {"strict": True}
    since: date


class Person(pydantic.BaseModel):
    name: str = pydantic.Field(min_length=1)
    home: Address
    boss: "Person | None" = None


class Word(pydantic.BaseModel):
    text: str = pydantic.Field(pattern=r"^\w+$", json_schema_extra={"example": "café"})


@dataclass
class Primed:
    seed: InitVar[int]


UserId = NewType("UserId", int)
AN_ID = "12345678-1234-5678-1234-567812345678"


def taking(hint):
    received = []

    def function(value):
        received.append(value)

    function.__annotations__["value"] = hint
    return Client(Server("test", tools={"f": function})), received


def call(function, **arguments):
    return Client(Server("test", tools={"f": function})).call("f", **arguments)["content"][0]["text"]


CASES = [
    (int, 5, 5),
    (float, 5, 5.0),
    (bool, True, True),
    (Any, {"a": [1]}, {"a": [1]}),
    (UserId, 3, 3),
    (list, [1, "a"], [1, "a"]),
    (Sequence[Color], ["red"], [Color.RED]),
    (tuple[int, Color], [1, "blue"], (1, Color.BLUE)),
    (tuple[float, ...], [1], (1.0,)),
    (tuple, [1], (1,)),
    (dict, {"a": None}, {"a": None}),
    (Mapping[str, Point], {"a": {"x": 1}}, {"a": Point(1)}),
    (dict[int, str], {"1": "a"}, {1: "a"}),
    (Literal["a", 1, True], True, True),
    (Literal[1, 2], 2.0, 2),
    (float | int, 5, 5),
    (Union[Point, Tree], {"name": "n"}, Tree("n")),  # noqa: UP007
    (date | UUID, AN_ID, UUID(AN_ID)),
    (list[int | None], [1, None], [1, None]),
    (Optional["Point"], {"x": 1}, Point(1)),
    (datetime | date, "2027-01-02", date(2027, 1, 2)),
    (Word, {"text": "café"}, Word(text="café")),
    (Path, "a/b", Path("a/b")),
    (datetime, "2027-01-02T03:04:05Z", datetime(2027, 1, 2, 3, 4, 5, tzinfo=UTC)),
    (time, "03:04:00", time(3, 4)),
    (Tree, {"name": "a", "children": [{"name": "b"}]}, Tree("a", [Tree("b")])),
    (Visit, {"day": "2027-01-02"}, {"day": date(2027, 1, 2)}),
    (Address, {"since": "2027-01-02"}, Address(since=date(2027, 1, 2))),
    ("list[Annotated[Color, 'A color']]", ["red"], [Color.RED]),
]
SLIPS = [
    (int, "5", 5),
    (int, 5.0, 5),
    (bool, "true", True),
    (list[int], "[1]", [1]),
    (Literal[1, 2], "2", 2),
    (list[Point], json.dumps([json.dumps({"x": "1", "y": None})]), [Point(1)]),
    (str, "123", "123"),
    (str, "[1]", "[1]"),
    (str | list, "[1]", "[1]"),
    (Any, "[1]", "[1]"),
    (int | None, None, None),
]


@pytest.mark.parametrize(("hint", "sent", "expected"), CASES + SLIPS)
def test_the_function_receives_the_declared_type(hint, sent, expected):
    client, received = taking(hint)
    assert "isError" not in client.call("f", value=sent)
    assert repr(received) == repr([expected])


@pytest.mark.parametrize("hint", [case[0] for case in CASES] + [Person])
def test_schemas_suit_strict_clients(hint):
    [tool] = taking(hint)[0].list_tools()
    written = json.dumps(tool["inputSchema"])
    assert tool["inputSchema"]["type"] == "object"
    assert '"type": [' not in written
    assert ("$ref" in written) == ("Tree" in repr(hint) or hint is Person)


@pytest.mark.parametrize(
    ("hint", "sent", "complaint"),
    [
        (int, True, "value: expected integer"),
        (int, 5.5, "value: expected integer"),
        (int, "five", "value: expected integer"),
        (int, None, "value: expected integer"),
        (float, "1e999", "value: the number is too large"),
        (float, 10**400, "value: int too large"),
        (str, 5, "value: expected string"),
        (Color, "green", 'value: expected one of "red", "blue"'),
        (int | list[int], {}, "value: expected integer or array"),
        (tuple[int, int], [1], "value: expected at least 2 items"),
        (list[Point], [{"x": 1, "z": 1}], "value[0]: unknown key 'z'; accepted: x, y, tags"),
        (date | UUID, "soon", "value: badly formed"),
        (Annotated[int, {"minimum": 1}], 0, "value: expected at least 1"),
        (Person, {"name": "a", "home": {"since": "2027-01-02"}, "boss": {"name": ""}}, "value.boss.name: String"),
        (Address, {"since": "soon"}, "value.since: Input should be a valid date"),
        (dict[str, int], {"a": None}, "value.a: expected integer"),
        (Point, {"x": None}, "value.x: expected integer"),
        (Word, {"text": "two words"}, "should match pattern"),
        (Annotated[list[int], pydantic.Field(min_length=1)], [], "value: List should have at least 1 item"),
        (list[int], ["x"] * 30, "and 10 more"),
        (list[int], [[]] * 20_000, "and at least 9980 more"),
        (dict[str, int], dict.fromkeys(map(str, range(20_000))), "and at least 9980 more"),
        (Tree, functools.reduce(lambda tree, _: {"name": "", "children": [tree]}, range(400), {"name": ""}), "deeply"),
    ],
)
def test_a_bad_argument_is_named_with_what_belongs_there_and_the_function_does_not_run(hint, sent, complaint):
    client, received = taking(hint)
    result = client.call("f", value=sent)
    assert result["isError"]
    assert complaint in result["content"][0]["text"]
    assert received == []


def search(query: str, limit: Annotated[int, "At most this many", {"maximum": 50}] = 10, *, color: Color | None):
    """Find things.

    Slowly, if need be.

    Args:
        query (str): What to look for,
            in words: any words.
        color: Only of this color.

    Returns:
        What was found.
    """
    return [query, limit, color]


def test_the_schema_and_descriptions_come_from_the_function():
    assert Client(Server("test", tools={"search": search})).list_tools() == [
        {
            "name": "search",
            "description": "Find things.\n\nSlowly, if need be.\n\nReturns:\n    What was found.",
            "inputSchema": {
                "type": "object",
                "properties": {
                    "query": {"type": "string", "description": "What to look for, in words: any words."},
                    "limit": {"type": "integer", "description": "At most this many", "maximum": 50, "default": 10},
                    "color": {"type": "string", "enum": ["red", "blue"], "description": "Only of this color."},
                },
                "required": ["query"],
                "additionalProperties": False,
            },
        }
    ]


def test_null_counts_as_absent_and_every_mistake_is_told_at_once():
    assert call(search, query="q", limit=None) == '["q",10,null]'
    assert call(search, qeury="q", limit=51).splitlines() == [
        "Invalid arguments:",
        "- unknown key 'qeury'; accepted: query, limit, color",
        "- limit: expected at most 50",
        "- missing key 'query' (string)",
    ]


def test_a_pydantic_field_may_stand_for_a_default():
    def find(
        query: str = pydantic.Field(description="Words"),
        limit: int = pydantic.Field(10, le=50),
        tags: list[str] = pydantic.Field(default_factory=list),  # noqa: B008
    ):
        return [query, limit, tags]

    assert Tool(find).input_schema["properties"]["query"] == {"type": "string", "description": "Words"}
    assert call(find, query="q") == '["q",10,[]]'
    assert call(find).endswith("- missing key 'query' (string)")
    assert call(find, query="q", limit=51).endswith("- limit: Input should be less than or equal to 50")


@dataclass
class Folder:
    name: str
    children: "list[Folder | Group]"


@dataclass
class Group:
    title: str
    children: "list[Folder | Group]"


def test_unions_inside_unions_do_not_take_exponential_time():
    value = {"title": "leaf", "children": []}
    for _ in range(40):
        value = {"title": "branch", "children": [value]}
    client, received = taking(Folder | Group)
    client.call("f", value=value)
    assert isinstance(received[0].children[0], Group)


def passed_on(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return function(*args, **kwargs)

    return wrapper


def run_to_the_end(function):
    return functools.wraps(function)(lambda **arguments: asyncio.run(function(**arguments)))


def with_factor(function):
    wrapper = functools.wraps(function)(lambda **arguments: function(factor=2, **arguments))
    wrapper.__signature__ = inspect.signature(lambda n: None)
    return wrapper


def scale(factor: int, n: int):
    """Scale."""
    return factor * n


class Calculator:
    @passed_on
    def scale(self, factor: int, n: int):
        """Scale."""
        return factor * n

    def __call__(self, n: int):
        """Scale."""
        return 2 * n

    @classmethod
    @passed_on
    async def double(cls, n: int):
        """Scale."""
        return 2 * n


@pytest.mark.parametrize(
    "function",
    [
        Calculator(),
        Calculator.double,
        functools.partial(Calculator().scale, 2),
        functools.update_wrapper(functools.partial(scale, factor=2), scale),
        run_to_the_end(Calculator.double),
        with_factor(scale),
        functools.cache(functools.partial(Calculator.scale, None, factor=2)),
    ],
)
def test_methods_partials_and_decorated_functions_are_tools(function):
    assert list(Tool(function).input_schema["properties"]) == ["n"]
    assert Tool(function).description == "Scale."
    assert call(function, n="4") == "8"
    assert "unknown key 'factor'" in call(function, n=4, factor=3)


@pytest.mark.parametrize(
    "hint",
    [
        complex,
        "Nowhere",
        dict[float, int],
        Literal[b"x"],
        Annotated[int, abs],
        Primed,
    ],
)
def test_an_unsupported_annotation_fails_at_registration_naming_the_parameter(hint):
    with pytest.raises(TypeError, match="parameter 'value'"):
        taking(hint)


@pytest.mark.parametrize(
    ("register", "complaint"),
    [
        (lambda: Tool(lambda *rest: 0), "'rest'"),
        (lambda: Tool(lambda **rest: 0), "'rest'"),
        (lambda: Tool(lambda first, /: 0), "'first'"),
        (lambda: Tool(len), "not a Python function"),
        (lambda: Tool(search, readonly=True), "'readonly'"),
        (lambda: Tool(search, input_schema={"type": "array"}), "at its root"),
        (lambda: Tool(search, output_schema={"type": "array"}), "at its root"),
        (lambda: Tool(search, input_schema={"type": "object", "nullable": True}), "'nullable'"),
        (lambda: Server("test", tools={"two words": search}), "cannot name a tool"),
        (lambda: Server("test", prompts={"p": Tool(search)}), "not a Prompt"),
        (lambda: Server("test", tools={"search": search}).tool(search), "already a tool"),
        (lambda: taking(Annotated[int, {"minimun": 1}]), "'minimun'"),
        (lambda: Tool(search, output_schema={"type": "object", "required": [1]}), "'required'"),
        (lambda: Server("test", tools={"f": Calculator.double}, around=threading.Lock), "is async"),
        (lambda: Server("test", secret="short"), "32 characters"),
    ],
)
def test_other_mistakes_fail_at_registration(register, complaint):
    with pytest.raises((TypeError, ValueError, UnsupportedSchema), match=complaint):
        register()


def test_an_explicit_schema_is_listed_as_written_and_cannot_open_what_the_author_bound():
    def store(folder, context: Context, blob: bytes = b"", **fields):
        return {"folder": folder, **fields}

    schema = {"type": "object", "properties": {"n": {"type": "integer"}}}
    tool = Tool(functools.partial(store, folder="safe"), input_schema=schema)
    assert tool.input_schema == schema
    assert call(tool, n="1", other=2) == '{"folder":"safe","n":1,"other":2}'
    assert "key 'folder'" in call(tool, folder="/")
    assert "key 'other'" in call(Tool(lambda n: n, input_schema=schema), n=1, other=2)


def test_a_misspelt_keyword_in_a_union_is_not_ignored_under_an_explicit_schema():
    def store(sizes: list[Annotated[int, {"minimun": 3}]] | str):
        return sizes

    assert "'minimun'" in call(Tool(store, input_schema={"type": "object", "properties": {"sizes": {}}}), sizes=[1])


def test_type_aliases_may_be_recursive():
    from typing_extensions import TypeAliasType

    client, received = taking(TypeAliasType("Nested", "int | list[Nested] | None"))  # noqa: F821
    client.call("f", value=[1.0, [2, None]])
    assert client.call("f", value=[["x"]])["isError"]
    assert repr(received) == "[[1, [2, None]]]"


def test_a_tool_of_scalars_loads_no_validator_until_an_argument_needs_one():
    program = """
import sys
from mcpcore import Server
def loaded(count: int, name: str | None = None, exact: bool = False) -> str:
    return " ".join(it for it in ("jsonschema", "schema.builder") if f"mcpcore.{it}" in sys.modules)
Server("small", tools={"loaded": loaded}).serve_stdio()
"""
    with Client([sys.executable, "-c", program]) as client:
        assert client.call("loaded", count=1, name="a", exact=True)["content"][0]["text"] == ""
        assert client.call("loaded", count="1")["content"][0]["text"] == "jsonschema"
        assert client.call("loaded", count=True)["isError"]
