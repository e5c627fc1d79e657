"""Structured results are checked against the output schemas of the tools that have been listed."""

import pytest

from mcpcore import Server, Tool, testing
from mcpcore.client import Client, ProtocolError
from tests.mcpcore.client.support import scripted

COUNT = {"type": "object", "properties": {"count": {"$ref": "#/$defs/n"}}, "$defs": {"n": {"type": "integer"}}}
DOUBLING = {f"n{n}": {"allOf": [{"$ref": f"#/$defs/n{n + 1}"}] * 2} for n in range(60)} | {"n60": {"type": "null"}}


def echoing(schema):
    """A server whose tool has this output schema, and whose result is its arguments."""
    tools = [{"name": "t", "inputSchema": {}, "outputSchema": schema}]
    return scripted(f"reply(tools={tools}) if method == 'tools/list' else reply(**params['arguments'])")


def test_a_result_that_breaks_its_schema_is_refused():
    with Client(echoing(COUNT)) as client:
        client.list_tools()
        assert client.call("t", structuredContent={"count": 1})["structuredContent"] == {"count": 1}
        assert client.call("t", structuredContent={"count": "no"}, isError=True)["isError"]
        with pytest.raises(ProtocolError, match=r"'t' ran, but .* output schema: 'count: expected integer'"):
            client.call("t", structuredContent={"count": "one"})


@pytest.mark.parametrize("open_client", [lambda it: Client(it, check_results=False), testing.Client])
def test_the_check_can_be_off_and_is_in_tests(open_client):
    with open_client(echoing(COUNT)) as client:
        client.list_tools()
        assert client.call("t", structuredContent=[])["structuredContent"] == []


@pytest.mark.parametrize(
    "schema",
    [
        {"pattern": "^(a+)+$"},
        {"$ref": "#/$defs/n0", "$defs": DOUBLING},
        {"$ref": "#"},
        {"$ref": "elsewhere.json"},
        {"type": 7},
    ],
)
def test_a_schema_that_could_take_for_ever_or_is_malformed_is_not_used(schema):
    with Client(echoing(schema)) as client:
        client.list_tools()
        assert client.call("t", structuredContent="a" * 60 + "!")["structuredContent"]


def test_a_tool_that_changed_since_it_was_listed_is_judged_by_its_new_schema():
    def counter(value, kind):
        return Tool(lambda: {"count": value}, output_schema={"type": "object", "properties": {"count": {"type": kind}}})

    with Client(server := Server("test", tools={"t": counter(1, "integer")})) as client:
        client.list_tools()
        server.tools["t"] = counter("one", "string")
        assert client.call("t")["structuredContent"] == {"count": "one"}
