"""What a server brings with it from the official SDK or FastMCP either means what it says, or is refused."""

import asyncio
import functools
import inspect
import re
import threading

import pytest

from mcpcore import Context, Prompt, Resource, Server, Tool
from mcpcore.testing import Client, RpcError
from tests.mcpcore.schema.calling import call, client_for, function_of
from tests.support import ROOT

pytestmark = pytest.mark.slow  # the two libraries take seconds to import

TEXT = {"type": "text", "text": "Hi"}
IMAGE = {"type": "image", "data": "AA==", "mimeType": "image/png"}
BLOCKS = [
    TEXT | {"annotations": {"audience": ["user"], "priority": 0.5}, "_meta": {"a_b": 1}},
    IMAGE,
    {"type": "audio", "data": "AA==", "mimeType": "audio/wav"},
    {"type": "resource_link", "uri": "a://b", "name": "b", "title": "B", "size": 3},
    {"type": "resource", "resource": {"uri": "a://b", "mimeType": "a/b", "blob": "AA==", "_meta": {"k": 1}}},
]


@pytest.fixture
def sdk():
    import mcp.server.mcpserver

    return mcp


@pytest.fixture
def fastmcp():
    import fastmcp.dependencies
    import fastmcp.prompts
    import fastmcp.resources
    import fastmcp.tools
    import fastmcp.utilities.types

    return fastmcp


def result_of(value, version="2025-11-25"):
    return client_for(lambda: value, version).call("f")


def test_the_sdks_error_result_is_an_error(sdk):
    def fail() -> sdk.types.CallToolResult:
        return sdk.types.CallToolResult(content=[sdk.types.TextContent(text="Hi")], is_error=True)

    assert Tool(fail).output_schema is None
    assert client_for(fail, "2025-11-25").call("f") == {"content": [TEXT], "isError": True}


def test_the_sdks_result_and_blocks_arrive_as_they_are(sdk):
    wire = {"content": BLOCKS, "structuredContent": {"snake_case": None}, "_meta": {"m": 1}}
    result = sdk.types.CallToolResult.model_validate(wire)
    assert result_of(result) == wire
    assert result_of(result.content) == {"content": BLOCKS}
    assert result_of(result.content[1]) == {"content": [IMAGE]}
    assert result_of(result.content[2], "2024-11-05")["content"][0]["type"] == "resource"


def test_a_list_of_the_sdks_blocks_is_not_structured_content(sdk):
    def greet() -> list[sdk.types.TextContent]:
        return [sdk.types.TextContent(text="Hi")]

    assert client_for(greet).call("f")["content"] == [TEXT]
    assert Tool(greet).output_schema is None


def test_their_helpers(sdk, fastmcp):
    for image in sdk.server.mcpserver.Image, fastmcp.utilities.types.Image:
        assert result_of(["Hi", image(data=b"\0", format="png")]) == {"content": [TEXT, IMAGE]}
    result = fastmcp.tools.ToolResult("Hi", structured_content={"n": 1})
    assert result_of(result) == {"content": [TEXT], "structuredContent": {"n": 1}}
    assert result_of(fastmcp.tools.ToolResult("Hi", is_error=True))["isError"]
    assert result_of(fastmcp.utilities.types.File(data=b"a", format="pdf"))["content"][0]["type"] == "resource"


def test_their_tool_errors_reach_the_model(sdk, fastmcp):
    for error in sdk.server.mcpserver.exceptions.ToolError, fastmcp.exceptions.ToolError:

        def fail(error=error):
            raise error("No such city.")

        assert call(fail) == "No such city."


def test_their_messages(sdk, fastmcp):
    reply = sdk.types.PromptMessage(role="assistant", content=sdk.types.TextContent(text="Hi"))
    for value in (
        reply,
        [sdk.server.mcpserver.AssistantMessage("Hi")],
        [{"role": "assistant", "content": "Hi"}],
        sdk.types.GetPromptResult(messages=[reply]),
        fastmcp.prompts.PromptResult([fastmcp.prompts.Message("Hi", role="assistant")]),
    ):
        client = Client(Server("test", prompts={"p": Prompt(lambda value=value: value)}))
        assert client.prompt("p")["messages"] == [{"role": "assistant", "content": TEXT}]


def test_their_resource_contents(sdk, fastmcp):
    part = sdk.types.TextResourceContents(uri="a://b", text="Hi", mime_type="a/b")
    theirs = fastmcp.resources.ResourceResult([fastmcp.resources.ResourceContent("Hi", mime_type="a/b")])
    for value in part, sdk.types.ReadResourceResult(contents=[part]), theirs:
        client = Client(Server("test", resources={"a://b": Resource(lambda value=value: value)}))
        assert client.read("a://b")["contents"] == [{"uri": "a://b", "mimeType": "a/b", "text": "Hi"}]


def test_annotations_and_icons_are_mappings_or_the_sdks_objects(sdk):
    listed = {"title": "T", "readOnlyHint": True, "openWorldHint": False}
    icon = sdk.types.Icon(src="https://example.com/a.png", mime_type="image/png")
    for annotations in {"title": "T", "read_only_hint": True}, sdk.types.ToolAnnotations(title="T", readOnlyHint=True):
        [tool] = client_for(lambda: 0, annotations=annotations, open_world=False, icons=[icon]).list_tools()
        assert tool["annotations"] == listed
        assert tool["icons"] == [{"src": "https://example.com/a.png", "mimeType": "image/png"}]


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"annotations": {"readOnlyHint": True}, "read_only": False}, "disagree"),
        ({"annotations": {"readOnlyHint": "no"}}, "True or False"),
        ({"annotations": ["readOnlyHint"]}, "is a dict"),
        ({"icons": [object()]}, "an icon is a dict"),
        ({"tags": {"a"}}, "no option 'tags': use `meta"),
        ({"structured_output": False}, "the return annotation decides"),
        ({"exclude_args": ["db"]}, "functools.partial"),
        ({"readonly": True}, "is it 'read_only'"),
    ],
)
def test_an_option_that_is_left_over_names_its_replacement(options, complaint):
    with pytest.raises(TypeError, match=complaint):
        Server("test").tool(**options)(lambda: 0)


@pytest.mark.parametrize("options", [{}, {"input_schema": {"type": "object"}}])
def test_a_parameter_that_is_left_over_is_refused(sdk, fastmcp, options):
    theirs = sdk.server.mcpserver.Context
    for hint in fastmcp.Context, fastmcp.Context | None, theirs, theirs[dict, None]:
        with pytest.raises(TypeError, match=r"parameter 'value'.*`mcpcore\.Context`"):
            Tool(function_of(hint), **options)
    with pytest.raises(TypeError, match=r"parameter 'value': `Depends`.*functools\.partial"):
        Tool(function_of(str, fastmcp.dependencies.Depends(str)), **options)


def test_our_context_is_filled_in_whatever_is_left_around_it(fastmcp):
    function = function_of(Context[dict, None], fastmcp.dependencies.CurrentContext())
    call(function)
    assert [type(each) for each in function.received] == [Context]


def test_their_default_does_not_hide_which_use_of_our_context_is_refused(fastmcp):
    work = with_body("await ctx.report_progress(1)")
    work.__defaults__ = (fastmcp.dependencies.CurrentContext(),)
    with pytest.raises(TypeError, match=r"use `context\.progress"):
        Tool(work)


def test_their_methods_for_logging_work():
    async def chat(context: Context):
        await context.info("Hi")
        await context.error("Oh", logger_name="db", extra={"row": 1})

    client = client_for(chat)
    assert not client.call("f").get("isError")
    assert [each["params"] for each in client.notifications] == [
        {"level": "info", "data": "Hi"},
        {"level": "error", "data": {"msg": "Oh", "extra": {"row": 1}}, "logger": "db"},
    ]


def with_body(body):
    namespace = {"Context": Context}
    exec(f"async def work(other, ctx: Context | None = None):\n    {body}", namespace)
    return namespace["work"]


@pytest.mark.parametrize(
    ("body", "advice"),
    [
        ("await ctx.report_progress(1, 2)", "use `context.progress"),
        ("return other, ctx.request_context.lifespan_context", "`context.state`"),
        ("return [await ctx.read_resource(uri) for uri in other]", "the function itself"),
        ("return lambda: lambda: ctx.session", "`Server`"),
        ("answer = await ctx.elicit(\n'Sure?' if other else 'No?')", "`ctx.elicit` does not block"),
        ("await ctx.log('info', str(other))", "`ctx.log` does not block"),
        ("other(ctx); await ctx.report_progress(1, 2)", "use `context.progress"),
    ],
)
def test_another_use_of_their_context_is_refused_at_registration(body, advice):
    with pytest.raises(TypeError, match=re.escape(advice)):
        Tool(with_body(body))


@pytest.mark.parametrize(
    "body",
    [
        "await other.session.log(ctx)",
        "await ctx.state.session.log(ctx.elicit('Sure?'))",
        "await other(ctx.log('Hi'))",
        "return lambda ctx: ctx.session",
        "await ctx.elicit('Who?', other).content.save()",
        "await ctx.elicit(\n'Who?', other\n).content.save()",
        "await ctx.roots()[0].read()",
        "other(ctx); return await ctx.session.query()",
        "ctx = other; ctx.session",
        "ctx.session = other; ctx.session",
        "return hasattr(ctx, 'session') and ctx.session",
    ],
)
def test_what_only_looks_like_such_a_use_registers(body):
    assert list(Tool(with_body(body)).input_schema["properties"]) == ["other"]


def test_a_decorator_may_give_the_function_a_context_that_has_their_methods():
    class Adapter:
        async def get_state(self, key):
            return key.upper()

    @functools.wraps(work := with_body("return await ctx.get_state(other)"))
    async def adapted(other, ctx):
        return await work(other, Adapter())

    assert call(adapted, other="a") == "A"


def test_an_attribute_that_the_program_has_added_to_the_class_may_be_used(monkeypatch):
    monkeypatch.setattr(Context, "client_id", "ann", raising=False)
    assert call(with_body("return ctx.client_id"), other=0) == "ann"


def test_a_context_that_may_be_none_is_still_no_argument():
    assert "unknown key 'ctx'" in call(with_body("pass"), other=0, ctx=None)


def rows_after(sentence):
    """The cells of the table that follows a sentence of the page on porting."""
    table = (ROOT / "docs/library/porting.md").read_text("utf-8").partition(sentence)[2].split("\n\n")[1]
    return [row.strip("| ").split(" | ") for row in table.splitlines()[2:]]


def test_each_option_on_the_page_is_refused_with_the_replacement_that_the_page_names():
    rows = [row for row in rows_after("The first ones are refused when") if row[0].endswith("=`")]
    assert len(rows) == 5
    for theirs, ours in rows:
        for option in re.findall(r"(\w+)=", theirs):
            with pytest.raises(TypeError, match=re.search(r"`([\w.]+)", ours)[1]):
                Tool(lambda: 0, **{option: None})


def test_each_attribute_on_the_page_is_theirs_and_names_the_replacement_that_the_page_does(sdk, fastmcp):
    function = function_of(Context)
    call(function)
    objects = {"mcp": Server("test"), "ctx": function.received[0]}
    their_classes = fastmcp.FastMCP, fastmcp.Context, sdk.server.MCPServer, sdk.server.mcpserver.Context
    rows = rows_after("These raise an `AttributeError`")
    assert len(rows) > 4
    refused = [row for row in rows_after("The first ones are refused when") if re.search(r"ctx\.\w+_", row[0])]
    assert len(refused) == 2
    for theirs, ours in rows + refused:
        for owner, name in re.findall(r"(mcp|ctx)\.(\w+)", theirs):
            assert any(hasattr(cls, name) for cls in their_classes), name
            with pytest.raises(AttributeError, match="use .*" + re.search(r"`(?:mcp\.|ctx\.)?(\w+)", ours)[1]):
                getattr(objects[owner], name)


def test_the_decorators_take_the_options_that_theirs_do(sdk):
    server, icons = Server("test"), [sdk.types.Icon(src="https://example.com/a.png")]
    options = {"name": "n", "title": "T", "description": "D", "icons": icons, "meta": {"k": 1}}
    hints = sdk.types.Annotations(priority=0.5)
    for decorator in (
        server.tool(**options),
        server.prompt(**options),
        server.resource("a://b", annotations=hints, **options),
    ):
        decorator(lambda: "")
    entries = [Client(server).request(f"{table}/list")[table][0] for table in ("tools", "prompts", "resources")]
    listed = {"name": "n", "title": "T", "description": "D", "icons": [{"src": icons[0].src}], "_meta": {"k": 1}}
    assert [{key: entry[key] for key in listed} for entry in entries] == [listed] * 3
    assert entries[2]["annotations"] == {"priority": 0.5}


def test_what_the_page_says_of_their_behaviour(sdk, fastmcp):
    from fastmcp.server.elicitation import AcceptedElicitation

    theirs, both_running = fastmcp.FastMCP("test"), threading.Barrier(2, timeout=10)

    @theirs.tool
    def meet() -> int:
        return both_running.wait()

    @theirs.tool
    def fail():
        raise ValueError("The details.")

    async def use():
        async with fastmcp.Client(theirs) as client:
            results = await asyncio.gather(client.call_tool("meet"), client.call_tool("meet"))
            assert sorted(each.structured_content["result"] for each in results) == [0, 1]
            assert "The details." in (await client.call_tool("fail", raise_on_error=False)).content[0].text

    asyncio.run(use())
    assert inspect.iscoroutinefunction(fastmcp.Context.elicit)
    assert list(inspect.signature(sdk.server.mcpserver.Context.log).parameters)[1] == "level"
    assert "data" in AcceptedElicitation.model_fields


@pytest.mark.parametrize(
    ("option", "replacement"),
    [("port", "serve_http"), ("auth", "authenticate"), ("middleware", "around"), ("dependencies", "leave it out")],
)
def test_an_option_of_their_servers_is_refused_with_its_replacement(option, replacement):
    with pytest.raises(TypeError, match=f"no option '{option}'.*{replacement}"):
        Server("shop", **{option: None})


def test_an_output_schema_of_none_turns_the_schema_off():
    def search() -> list[str]:
        return "Nothing found."

    assert Tool(search, output_schema=None).output_schema is None
    assert client_for(search, output_schema=None).call("f")["content"][0]["text"] == "Nothing found."


def test_their_errors_for_a_missing_resource_mean_not_found(sdk, fastmcp):
    for error in sdk.server.mcpserver.exceptions.ResourceNotFoundError, fastmcp.exceptions.NotFoundError:

        def missing(error=error):
            raise error("No such note")

        server = Server("test", resources={"notes://1": lambda: missing()})
        with pytest.raises(RpcError, match="Resource not found"):
            Client(server).read("notes://1")


def test_a_wildcard_in_a_template_is_refused_with_its_replacement():
    with pytest.raises(ValueError, match=re.escape("{+path}")):
        Server("test", resources={"notes://{path*}": lambda path: path})


def test_none_is_no_content_there_and_null_here(sdk, fastmcp):
    for theirs in sdk.server.MCPServer("test"), fastmcp.FastMCP("test"):
        theirs.tool(name="f")(lambda: None)
        assert asyncio.run(theirs.call_tool("f", {})).content == []
    assert call(lambda: None) == "null"
