"""What a server says of itself, what it tells its functions, and how its public interface reads."""

import inspect
import json
import pickle
import pydoc
from concurrent.futures import ProcessPoolExecutor

import pytest

import mcpcore
from jsonrpc_stdio import RpcError
from mcpcore import CacheHint, Context, MissingCapability, ResourceNotFound, Server, Tool, ToolError
from mcpcore.enforcement import Denied
from mcpcore.testing import Client
from tests.mcpcore.stdio.messages import text
from tests.support import ENVELOPE, Pipe

ICONS = [{"src": "https://example.com/icon.png"}]
FACTS = """
from mcpcore import Context, Server

def facts(context: Context):
    return [vars(context.client), context.request_id, context.meta["traceparent"], context.headers, context.state]

Server("s", tools={"facts": facts}).serve_stdio()
"""


def test_icons_and_the_website_are_told_to_the_revisions_that_know_them():
    server = Server("s", version="1", icons=ICONS, website_url="https://example.com")
    whole = {"name": "s", "version": "1", "icons": ICONS, "websiteUrl": "https://example.com"}
    assert Client(server).hello["_meta"]["io.modelcontextprotocol/serverInfo"] == whole
    assert Client(server, version="2025-11-25").hello["serverInfo"] == whole
    assert Client(server, version="2025-06-18").hello["serverInfo"] == {"name": "s", "version": "1"}


def test_a_cache_hint_goes_with_the_results_of_its_method_in_the_modern_era_only():
    hints = {"tools/list": CacheHint(60_000, "public"), "resources/read": CacheHint(ttl_ms=5)}
    server = Server("s", resources={"a://b": lambda: "c"}, cache_hints=hints)
    client = Client(server)
    results = [client.request("tools/list"), client.read("a://b"), client.request("resources/list")]
    assert [(each["ttlMs"], each["cacheScope"]) for each in results] == [
        (60_000, "public"),
        (5, "private"),
        (0, "private"),
    ]
    assert "ttlMs" not in Client(server, version="2025-11-25").request("tools/list")


def test_a_list_that_differs_by_caller_cannot_be_cached_as_public():
    server = Server("s", cache_hints={"tools/list": CacheHint(1000, "public")})
    with pytest.raises(ValueError, match="cannot be cached as public"):
        server.tools["admin"] = Tool(lambda: 1, visible=bool)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"cache_hints": {"tools/call": CacheHint(1)}}, "'tools/call' cannot be cached"),
        ({"cache_hints": {"tools/list": 1000}}, "maps methods to hints"),
        ({"icons": ["icon.png"]}, "icons are a list of dicts"),
    ],
)
def test_a_mistaken_option_is_refused_with_its_cause(options, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        Server("s", **options)


def test_a_function_learns_the_facts_of_a_legacy_request():
    with Pipe("-c", FACTS) as server:
        server.initialize(roots={})
        reply = server.request("tools/call", name="facts", _meta={"traceparent": "00-1"})
    client = {"name": "test", "version": "0", "capabilities": {"roots": {}}}
    assert json.loads(text(reply["result"])) == [client, reply["id"], "00-1", {}, None]


@pytest.mark.parametrize(("info", "name"), [({"name": "editor", "version": "2"}, "editor"), (None, None), ("x", None)])
def test_a_function_learns_what_a_modern_client_says_of_itself(info, name):
    with Pipe("-c", FACTS) as server:
        meta = {**ENVELOPE, "io.modelcontextprotocol/clientInfo": info, "traceparent": "00-1"}
        client, *_ = json.loads(text(server.request("tools/call", name="facts", _meta=meta)["result"]))
    assert client == {"name": name, "version": name and "2", "capabilities": {}}


def raising(error):
    raise error


@pytest.mark.parametrize(
    ("cause", "words"), [(OSError("disk full"), "disk full"), (TimeoutError(), "TimeoutError"), (ToolError("no"), "no")]
)
def test_a_tool_error_may_be_made_of_an_exception(cause, words):
    result = Client(Server("s", tools={"t": lambda: raising(ToolError(cause))})).call("t")
    assert (result["isError"], text(result)) == (True, words)


def test_every_error_crosses_a_process_pool_whole():
    errors = [
        RpcError(7, "no", {"why": 1}),
        Denied("out-of-scope", path="a", hint="b"),
        ResourceNotFound(),
        MissingCapability({"roots": {}}),
        ToolError({"a": 1}, close=True),
    ]
    with ProcessPoolExecutor(1) as pool:
        for error in errors:
            for copy in (pool.submit(raising, error).exception(), pickle.loads(pickle.dumps(error))):
                assert (type(copy), str(copy), vars(copy)) == (type(error), str(error), vars(error))


def test_dir_and_help_show_every_export():
    assert set(mcpcore.__all__) <= set(dir(mcpcore))
    manual = pydoc.render_doc(mcpcore, renderer=pydoc.plaintext)
    assert [name for name in mcpcore.__all__ if f"class {name}(" not in manual] == []


@pytest.mark.parametrize("name", mcpcore.__all__)
def test_every_public_class_and_method_has_a_docstring(name):
    exported = getattr(mcpcore, name)
    assert exported.__doc__
    members = inspect.getmembers(exported, lambda member: inspect.isfunction(member) or isinstance(member, property))
    assert [key for key, member in members if not key.startswith("_") and not inspect.getdoc(member)] == []


@pytest.mark.parametrize("function", [Server, Server.serve_stdio, Context.elicit, Context.log, Context.progress])
def test_every_option_is_explained(function):
    options = inspect.signature(function).parameters.keys() - {"self"}
    assert [option for option in options if f"{option}: " not in function.__doc__] == []
