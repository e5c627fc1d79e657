import json

import jsonschema
import pytest

from tests.support import ENVELOPE, MODERN, SHARED, Pipe, needs_shared

LEGACY = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"]
VERSION = "io.modelcontextprotocol/protocolVersion"


@pytest.fixture
def server():
    with Pipe("-m", "tests.benchmarks.add_echo") as pipe:
        yield pipe


def code(reply):
    return reply["error"]["code"]


@pytest.mark.parametrize(
    ("asked", "agreed"), [*zip(LEGACY, LEGACY, strict=True), (MODERN, LEGACY[-1]), ("1999", LEGACY[-1])]
)
def test_initialize_echoes_a_version_or_makes_a_counter_offer(server, asked, agreed):
    assert server.initialize(asked) == {
        "protocolVersion": agreed,
        "capabilities": {"tools": {"listChanged": False}},
        "serverInfo": {"name": "bench", "version": "0"},
    }


def test_a_client_may_probe_and_then_fall_back(server):
    assert server.request("server/discover", _meta=ENVELOPE)["result"]["supportedVersions"] == [MODERN]
    server.initialize()
    assert server.call("add", a=1, b=2) == {"content": [{"type": "text", "text": "3"}]}
    assert code(server.request("tools/list", _meta=ENVELOPE)) == -32600
    assert code(server.request("server/discover", _meta=ENVELOPE)) == -32600


def test_the_first_envelope_makes_the_pipe_modern(server):
    assert server.request("tools/list", _meta=ENVELOPE)["result"]["resultType"] == "complete"
    refusal = server.request("initialize", protocolVersion="2025-11-25")["error"]
    assert (refusal["code"], refusal["data"]) == (-32022, {"supported": [MODERN], "requested": "2025-11-25"})
    refusal = server.request("tools/list")["error"]
    assert refusal["code"] == -32602
    assert all(key in refusal["message"] for key in ENVELOPE)
    assert code(server.request("ping", _meta=ENVELOPE)) == -32601


def test_what_is_refused_or_has_no_envelope_fixes_nothing(server):
    assert "resultType" not in server.call("add", a=1, b=2)
    assert code(server.request("server/discover")) == -32602
    assert code(server.request("tools/list", _meta={VERSION: MODERN})) == -32602
    assert code(server.request("tools/list", _meta=ENVELOPE | {"io.modelcontextprotocol/logLevel": "loud"})) == -32602
    assert code(server.request("tools/list", _meta=ENVELOPE | {VERSION: "2025-11-25"})) == -32022
    assert code(server.request("subscriptions/listen", notifications={})) == -32601
    assert code(server.request("initialize")) == -32602
    assert server.initialize()


@pytest.mark.parametrize("state", ["fresh", "legacy", "modern"])
def test_unknown_methods_and_tools_have_one_code_in_every_state(server, state):
    meta = {"_meta": ENVELOPE} if state == "modern" else {}
    server.initialize() if state == "legacy" else server.request("tools/list", **meta)
    for method in ("no/such", "resources/list", "prompts/get", "logging/setLevel", "completion/complete"):
        assert code(server.request(method)) == code(server.request(method, **meta)) == -32601
    assert code(server.request("tools/call", name="subtract", **meta)) == -32602
    assert code(server.request("tools/call", name="add", arguments=[1, 2], **meta)) == -32602
    assert server.request("tools/call", name="add", **meta)["result"]["isError"]


@pytest.mark.parametrize("version", LEGACY)
def test_only_2025_03_26_has_batches(server, version):
    server.initialize(version)
    ping = {"jsonrpc": "2.0", "id": "a", "method": "ping"}
    server.write(json.dumps([ping, ping | {"id": "b"}]).encode() + b"\n")
    reply = server.receive()
    assert [each["id"] for each in reply] == ["a", "b"] if version == "2025-03-26" else code(reply) == -32600
    server.write(json.dumps([ping | {"method": "initialize"}]).encode() + b"\n")
    assert code(server.receive()) == -32600


TOUR = [
    ("tools/list", {}, "ListToolsResult"),
    *(
        ("tools/call", {"name": f"test_{name}"}, "CallToolResult")
        for name in ("simple_text", "audio_content", "multiple_content_types", "error_handling", "sampling")
    ),
    ("tools/call", {"name": "json_schema_2020_12_tool", "arguments": {"email": "é"}}, "CallToolResult"),
    ("resources/list", {}, "ListResourcesResult"),
    ("resources/templates/list", {}, "ListResourceTemplatesResult"),
    ("resources/read", {"uri": "test://static-binary"}, "ReadResourceResult"),
    ("resources/read", {"uri": "test://template/7/data"}, "ReadResourceResult"),
    ("prompts/list", {}, "ListPromptsResult"),
    ("prompts/get", {"name": "test_prompt_with_image"}, "GetPromptResult"),
    (
        "completion/complete",
        {
            "ref": {"type": "ref/prompt", "name": "test_prompt_with_arguments"},
            "argument": {"name": "arg1", "value": ""},
        },
        "CompleteResult",
    ),
]


@needs_shared
@pytest.mark.parametrize("version", [*LEGACY, MODERN])
def test_replies_fit_the_official_schema_of_each_revision_and_hold_no_key_that_it_lacks(version):
    schema = json.loads((SHARED / "mcp-schema" / f"{version}.json").read_bytes())
    section = "$defs" if "$defs" in schema else "definitions"
    for name, definition in schema[section].items():
        if "properties" in definition and name.endswith(("Result", "Tool", "Content", "Resource", "Prompt")):
            definition["additionalProperties"] = False

    def check(value, name):
        jsonschema.validators.validator_for(schema)(schema | {"$ref": f"#/{section}/{name}"}).validate(value)

    meta = {"_meta": ENVELOPE} if version == MODERN else {}
    with Pipe("-m", "conformance.everything") as server:
        if meta:
            check(server.request("server/discover", **meta)["result"], "DiscoverResult")
        else:
            check(server.initialize(version), "InitializeResult")
        for method, params, name in TOUR:
            check(server.request(method, **params, **meta)["result"], name)
        error = "JSONRPCErrorResponse" if "JSONRPCErrorResponse" in schema[section] else "JSONRPCError"
        check(server.request("resources/read", uri="test://nothing", **meta), error)
