from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from types import MappingProxyType

import numpy
import pydantic
import pytest

from mcpcore import Audio, Context, EmbeddedResource, Image, ResourceLink, Result, Server, Text, Tool, ToolError
from mcpcore.testing import Client, RpcError
from tests.mcpcore.schema.test_arguments import Address, Color, Point


def returning(value, version="2025-11-25", **options):
    return Client(Server("test", tools={"f": Tool(lambda: value, **options)}), version=version).call("f")


def texts(*words):
    return [{"type": "text", "text": each} for each in words]


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ("é", "é"),
        (5, "5"),
        (None, "null"),
        ([], "[]"),
        (("é", Color.RED), '["é","red"]'),
        (Path("a"), "a"),
        (date(2027, 1, 2), "2027-01-02"),
    ],
)
def test_a_value_that_is_no_object_is_one_text_block(value, text):
    assert returning(value) == {"content": texts(text)}


@pytest.mark.parametrize(
    ("value", "text", "structured"),
    [
        ({"a": "é"}, '{"a":"é"}', {"a": "é"}),
        ({}, "{}", {}),
        (MappingProxyType({Color.RED: [{Path("a"): 1}]}), '{"red":[{"a":1}]}', {"red": [{"a": 1}]}),
        (Point(1), '{"x":1,"y":0.5,"tags":[]}', {"x": 1, "y": 0.5, "tags": []}),
        (Address(since=date(2027, 1, 2)), '{"since":"2027-01-02"}', {"since": "2027-01-02"}),
    ],
)
def test_an_object_is_both_text_and_structured_where_the_revision_has_that(value, text, structured):
    assert returning(value) == {"content": texts(text), "structuredContent": structured}
    assert returning(value, "2025-03-26") == {"content": texts(text)}


def test_blocks_and_whole_results():
    image = {"type": "image", "data": "AA==", "mimeType": "image/png", "annotations": {"priority": 1}}
    assert returning(["a", Image(b"\0", "image/png", annotations={"priority": 1})])["content"] == [*texts("a"), image]
    assert returning(Result(Text("a", meta={"k": 1}), structured={"n": 1}, meta={"m": 2})) == {
        "content": [{"type": "text", "text": "a", "_meta": {"k": 1}}],
        "structuredContent": {"n": 1},
        "_meta": {"m": 2},
    }
    assert returning(Text(3))["content"] == texts("3")
    assert returning(Result(structured={"n": 1}, is_error=True)) == {"content": texts('{"n":1}'), "isError": True}


def test_content_that_a_revision_lacks_is_sent_as_its_nearest_kin():
    blocks = [Audio(b"\0", "audio/wav"), ResourceLink("a://b", "b"), EmbeddedResource("a://c", "c")]
    assert [block["type"] for block in returning(blocks)["content"]] == ["audio", "resource_link", "resource"]
    sound, link, _ = returning(blocks, "2024-11-05")["content"]
    assert sound["resource"]["blob"] == "AA=="
    assert "a://b" in link["text"]


@dataclass
class Count:
    n: int


class Total(pydantic.BaseModel):
    n: int


@pytest.mark.parametrize("record", [Count, Total])
def test_a_returned_record_gives_an_output_schema_that_results_must_fit(record, caplog):
    def count(n) -> record:
        return {"n": n} if n else "no record at all"

    client = Client(Server("test", tools={"count": count}))
    assert client.list_tools()[0]["outputSchema"]["required"] == ["n"]
    assert client.call("count", n=1)["structuredContent"] == {"n": 1}
    assert client.call("count", n="one")["isError"]
    assert "n: expected integer" in caplog.text
    assert client.call("count", n=0)["isError"]


def test_hints_and_titles_are_listed_where_the_revision_has_them():
    server = Server("test", tools={"f": Tool(lambda: 0, read_only=True, open_world=False, title="F", icons=[])})
    listed = {version: Client(server, version=version).list_tools()[0] for version in ("2024-11-05", "2025-11-25")}
    assert listed["2024-11-05"].keys() == {"name", "inputSchema"}
    assert listed["2025-11-25"].keys() == {"name", "inputSchema", "title", "annotations", "icons"}
    assert listed["2025-11-25"]["annotations"] == {"readOnlyHint": True, "openWorldHint": False}


def test_around_sees_every_failure_of_a_call_and_meta_is_asked_each_time():
    @contextmanager
    def worded():
        try:
            yield
        except Exception as error:
            raise ToolError({"code": type(error).__name__}) from None

    def divide_later(n: int, context: Context):
        return 1 // n

    serial = iter(range(100))
    tools = {"now": lambda n: str(1 // n), "later": divide_later}
    client = Client(Server("test", tools=tools, around=worded, meta=lambda method: {method: next(serial)}))
    for tool in tools:
        assert client.call(tool, n=0)["content"] == texts('{"code":"ZeroDivisionError"}')
        assert client.call(tool)["content"] == texts('{"code":"InvalidArguments"}')
    assert [client.call("now", n=1)["_meta"]["tools/call"] for _ in range(2)] == [5, 6]


def test_a_hidden_tool_is_an_unknown_tool():
    server = Server("test", tools={"wipe": Tool(lambda: "wiped", visible=lambda who: who == "admin")})
    assert Client(server, principal="admin").call("wipe")["content"] == texts("wiped")
    assert Client(server, principal="guest").list_tools() == []
    with pytest.raises(RpcError, match="Unknown tool: wipe"):
        Client(server, principal="guest").call("wipe")


def test_a_visible_that_is_itself_false_still_hides_the_tool():
    class Admins(set):
        __call__ = set.__contains__

    with pytest.raises(RpcError, match="Unknown tool: wipe"):
        Client(Server("test", tools={"wipe": Tool(lambda: "wiped", visible=Admins())})).call("wipe")


@pytest.mark.filterwarnings("ignore:coroutine")
def test_an_async_visible_shows_the_tool_to_nobody():
    async def is_admin(who):
        return who == "admin"

    with pytest.raises(TypeError, match="cannot be async"):
        Tool(lambda: "wiped", visible=is_admin)
    with pytest.raises(RpcError):
        Client(Server("test", tools={"wipe": Tool(lambda: "wiped", visible=lambda who: is_admin(who))})).call("wipe")


@pytest.mark.parametrize(
    ("options", "complaint"),
    [({"version": 1.0}, "are strings"), ({"tools": [len]}, "is a dict"), ({"page_size": 0}, "at least 1")],
)
def test_a_mistaken_option_is_refused_at_once(options, complaint):
    with pytest.raises((TypeError, ValueError), match=complaint):
        Server("test", **options)


def test_lists_come_in_pages():
    client = Client(Server("test", tools={f"t{n}": lambda: 0 for n in range(6)}, page_size=2))
    assert len(client.request("tools/list")["tools"]) == 2
    assert [tool["name"] for tool in client.list_tools()] == [f"t{n}" for n in range(6)]
    for cursor in ("", "-1", "7", "x", 2):
        with pytest.raises(RpcError) as refusal:
            client.request("tools/list", cursor=cursor)
        assert refusal.value.code == -32602


def test_results_and_blocks_are_compared_and_shown_by_value():
    result = Result(Text("a"), Image(b"", "image/png", meta={"k": 1}))
    assert result == Result(Text("a"), Image(b"", "image/png", meta={"k": 1}))
    assert Image(b"", "a/b") != Audio(b"", "a/b")
    assert repr(result) == (
        "Result(content=(Text(text='a'), Image(data=b'', mime_type='image/png', meta={'k': 1})), is_error=False)"
    )


def test_an_error_whose_payload_is_not_json_is_sent_as_text():
    def fail():
        raise ToolError({"cause": ValueError("Too big.")})

    assert "Too big." in Client(Server("test", tools={"f": fail})).call("f")["content"][0]["text"]


class Three:
    def __index__(self):
        return 3


@pytest.mark.parametrize(
    ("value", "sent"),
    [
        (Three(), 3),
        (numpy.uint64(2**63), 2**63),
        (numpy.bool_(True), True),
        (numpy.float32(1.5), 1.5),
        (numpy.longdouble(0.5), 0.5),
        (numpy.datetime64("2027-03-01T00:00:00.000000001"), "2027-03-01T00:00:00.000000001"),
        (numpy.eye(2, dtype=int), [[1, 0], [0, 1]]),
        ({numpy.int8(1): "a"}, {"1": "a"}),
    ],
)
def test_numpys_values_and_other_integers_are_plain_json(value, sent):
    assert repr(returning({"value": value})["structuredContent"]) == repr({"value": sent})


@pytest.mark.parametrize("mean", [float("nan"), numpy.float64("nan"), numpy.float32("nan")])
def test_the_model_is_told_where_a_result_holds_nan(mean):
    assert returning({"rows": [1, {"mean": mean}]}) == {
        "content": texts("Internal error: the value at $.rows[1].mean is nan, which JSON cannot hold"),
        "isError": True,
    }
