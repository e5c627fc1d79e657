"""What every HTTP transport does with MCP requests."""

import asyncio
import json
import signal
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar

import pytest
from starlette.applications import Starlette
from starlette.responses import PlainTextResponse
from starlette.routing import Mount, Route

from conformance import everything
from mcpcore import Context
from tests.mcpcore.http.conftest import owns_connections
from tests.mcpcore.web import Web, events, outcome, under_uvicorn, under_werkzeug
from tests.support import MODERN, Pipe, eventually, free_port

pytestmark = pytest.mark.slow

CAN_ELICIT = {"io.modelcontextprotocol/clientCapabilities": {"elicitation": {}}}


def test_what_is_not_an_mcp_request_is_refused_with_a_reason(start):
    web = Web(start())
    assert outcome(web.send("POST", "{")) == (400, -32700)
    assert outcome(web.send("POST", "{}", path="/elsewhere")) == (404, -32600)
    assert outcome(web.send("POST", "{}", content_type="text/plain")) == (415, -32600)
    assert outcome(web.send("POST", "{}", accept="text/html")) == (406, -32600)
    assert [web.send(method).status for method in ("PUT", "GET", "DELETE")] == [405] * 3
    assert outcome(web.legacy("tools/list")) == (400, -32600)
    assert web.post({"method": "notifications/cancelled"}, mcp_protocol_version="1999").status == 400
    assert web.post({"method": "notifications/cancelled"}, mcp_protocol_version=MODERN).status == 202


def test_modern_errors_have_their_statuses(start):
    web = Web(start())
    assert outcome(web.legacy("tools/list", mcp_protocol_version=MODERN)) == (400, -32602)
    assert outcome(web.modern("tools/list", mcp_method="ping")) == (400, -32020)
    future = {"io.modelcontextprotocol/protocolVersion": "2099"}
    assert outcome(web.modern("tools/list", meta=future, mcp_protocol_version="2099")) == (400, -32022)
    assert outcome(web.modern("ping")) == outcome(web.modern("initialize")) == (404, -32601)
    assert outcome(web.modern("tools/call", {"name": "nothing"})) == (200, -32602)
    assert outcome(web.modern("tools/call", {"name": "confirm"})) == (400, -32021)
    assert "mcp-session-id" not in web.modern("tools/list").headers


def test_mirrored_arguments_must_agree_with_the_body(start):
    web = Web(start())
    for arguments, headers, status in [
        ({"zone": 7, "city": "café"}, {"mcp_param_zone": "7.0", "mcp_param_city": "=?base64?Y2Fmw6k=?="}, 200),
        ({"zone": None}, {"mcp_param_other": "x"}, 200),
        ({"zone": 7}, {}, 400),
        ({"zone": 7}, {"mcp_param_zone": "8"}, 400),
        ({}, {"mcp_param_zone": "7"}, 400),
        ({"city": "café"}, {"mcp_param_city": "café"}, 400),
        ({"city": "café"}, {"mcp_param_city": "=?base64?Y2Fmw6k?="}, 400),
        ({}, {"mcp_name": "echo"}, 400),
    ]:
        assert web.modern("tools/call", {"name": "route", "arguments": arguments}, **headers).status == status


def test_a_reply_comes_in_a_form_that_the_client_accepts(start, seen):
    url = start()
    seen.append("go on")
    waiting = ("tools/call", {"name": "wait"}, {"progressToken": 1})
    assert len(list(events(Web(url).modern(*waiting)))) == 2
    assert outcome(Web(url, accept="application/json").modern(*waiting)) == (200, "null")
    assert len(list(events(Web(url, accept="text/event-stream").modern("tools/list")))) == 1
    assert Web(url, accept="application/json").modern("subscriptions/listen", {"notifications": {}}).status == 406


def test_a_2025_03_26_batch(start):
    web = Web(start()).initialize("2025-03-26")
    batch = [{"jsonrpc": "2.0", "id": n, "method": "tools/call", "params": {"name": "whoami"}} for n in (1, 2)]
    assert {reply["id"] for reply in json.load(web.send("POST", json.dumps(batch)))} == {1, 2}


def test_a_legacy_question_goes_on_the_calls_stream_and_its_refusal_fails_the_call(start):
    web = Web(start()).initialize(elicitation={})
    stream = events(web.legacy("tools/call", {"name": "confirm"}))
    assert web.post({"id": next(stream)["id"], "error": {"code": -1, "message": "User said no"}}).status == 202
    assert "User said no" in next(stream)["result"]["content"][0]["text"]


@owns_connections
@pytest.mark.parametrize("meta", [{"progressToken": 1}, {}], ids=["streaming", "silent"])
def test_leaving_cancels_a_modern_call(start, seen, meta, monkeypatch):
    web = Web(start())
    monkeypatch.setattr("http.client.HTTPConnection.getresponse", lambda connection: connection)
    connection = web.modern("tools/call", {"name": "wait"}, meta)
    eventually(lambda: seen)
    connection.close()
    eventually(lambda: seen == ["started", "cancelled"])


@owns_connections
def test_only_a_notification_cancels_a_legacy_call(start, seen):
    web = Web(start()).initialize()
    waiting = ("tools/call", {"name": "wait", "_meta": {"progressToken": 1}})
    stream = web.legacy(*waiting)
    web.post({"method": "notifications/cancelled", "params": {"requestId": 1}})
    assert [each["method"] for each in events(stream)] == ["notifications/progress"]
    eventually(lambda: "cancelled" in seen)
    web.legacy(*waiting).leave()
    time.sleep(0.3)
    seen.append("go on")
    eventually(lambda: "finished" in seen)


def test_a_quiet_stream_is_kept_alive_with_comments(start, monkeypatch):
    for transport in ("listener", "channel", "wsgi"):
        monkeypatch.setattr(f"mcpcore.http.{transport}.KEEP_ALIVE_SECONDS", 0.05)
    stream = Web(start()).initialize().send("GET")
    assert [stream.readline() for _ in range(6)] == [b":\n", b"\n"] * 3
    stream.leave()


@owns_connections
def test_a_listen_ends_when_its_client_leaves(start, server):
    stream = Web(start()).modern("subscriptions/listen", {"notifications": {"toolsListChanged": True}})
    eventually(lambda: server._catalog.subscriptions)
    stream.leave()
    eventually(lambda: not server._catalog.subscriptions)


def test_under_wsgi_a_context_variable_does_not_reach_the_threads_next_request(server):
    tenant = ContextVar("tenant", default="nobody")

    @server.tool
    def enter():
        return tenant.set("acme") and tenant.get()

    @server.tool
    def look():
        return tenant.get()

    with under_werkzeug(server.wsgi(), threaded=False) as origin:
        answers = [outcome(Web(f"{origin}/mcp").modern("tools/call", {"name": tool})) for tool in ("enter", "look")]
    assert answers == [(200, "acme"), (200, "nobody")]


def test_under_asgi_functions_see_the_hosts_caller_and_context_variables(server):
    tenant = ContextVar("tenant")
    app = server.asgi(identify=lambda scope: scope["user"])

    async def host(scope, receive, send):
        tenant.set("acme")
        await app(scope | {"user": "ann"}, receive, send)

    @server.tool
    def on_thread(context: Context):
        return f"{context.principal} of {tenant.get()}"

    @server.tool
    async def on_loop(context: Context):
        return on_thread(context)

    with under_uvicorn(host) as origin:
        for tool in ("on_thread", "on_loop"):
            assert outcome(Web(f"{origin}/mcp").modern("tools/call", {"name": tool})) == (200, "ann of acme")


def test_the_body_limit_holds_whether_or_not_the_body_is_chunked(start):
    web = Web(start(max_body_bytes=1000)).initialize()
    ping = b'{"jsonrpc":"2.0","id":1,"method":"ping"}'
    for size, status in [(1000, 200), (1001, 413), (300_000, 413)]:
        assert web.send("POST", ping.ljust(size)).status == status
        assert web.send("POST", iter([ping, b" " * (size - len(ping))])).status == status


@owns_connections
def test_the_connection_limit(start):
    web = Web(start(max_connections=2))
    listens = [web.modern("subscriptions/listen", {"notifications": {}}) for _ in range(2)]
    assert web.send("GET").status == 503
    listens[0].leave()
    eventually(lambda: web.send("GET").status == 405)


@owns_connections
def test_clients_that_stall_are_dropped_and_others_are_served(start, seen):
    web = Web(start(stall_seconds=0.5))
    with socket.create_connection((web.url.hostname, web.url.port), timeout=30) as stalled:
        stalled.sendall(b"POST /mcp HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\n")
        stalled.sendall(b"content-length: 100\r\n\r\n{")
        unread = web.modern("tools/call", {"name": "flood"}, {"io.modelcontextprotocol/logLevel": "info"})
        assert web.modern("tools/list").status == 200
        assert stalled.recv(12) in (b"", b"HTTP/1.1 408")
        eventually(lambda: seen == ["cancelled"])
        unread.leave()


def test_200_calls_run_at_once(start, server):
    everyone = threading.Barrier(200, timeout=60)
    server.tools["meet"] = lambda: everyone.wait()
    web = Web(start())
    with ThreadPoolExecutor(200) as clients:
        outcomes = clients.map(lambda _: outcome(web.modern("tools/call", {"name": "meet"})), range(200))
        assert set(outcomes) == {(200, str(n)) for n in range(200)}


def test_the_fixture_mounts_inside_a_starlette_app():
    routes = [Route("/", lambda request: PlainTextResponse("home")), Mount("/ai", everything.app)]
    with under_uvicorn(Starlette(routes=routes)) as origin:
        web = Web(f"{origin}/ai/mcp")
        assert web.send("GET", path="/").read() == b"home"
        assert outcome(web.modern("tools/call", {"name": "test_simple_text"})) == (200, "Plain text.")
        assert outcome(web.initialize().legacy("tools/call", {"name": "test_simple_text"})) == (200, "Plain text.")


def test_under_asgi_async_tools_run_on_the_hosts_loop(server):
    app, loops = server.asgi(), set()

    async def host(scope, receive, send):
        loops.add(asyncio.get_running_loop())
        await app(scope, receive, send)

    @server.tool
    async def on_host_loop():
        return asyncio.get_running_loop() in loops

    with under_uvicorn(host) as origin:
        assert outcome(Web(f"{origin}/mcp").modern("tools/call", {"name": "on_host_loop"})) == (200, "true")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
@pytest.mark.parametrize("command", [["conformance.everything"], ["uvicorn", "conformance.everything:app"]])
def test_a_signal_ends_the_server_and_its_streams_cleanly(command, number):
    port = free_port()
    with Pipe("-m", *command, "--port", port) as server:
        eventually(lambda: f"127.0.0.1:{port}" in server.stderr)
        web = Web(f"http://127.0.0.1:{port}/mcp")
        stream = events(web.modern("subscriptions/listen", {"notifications": {}}))
        next(stream)
        legacy_stream = web.initialize().send("GET")
        server.process.send_signal(number)
        assert "result" in next(stream)
        assert list(events(legacy_stream)) == []
        assert server.process.wait(30) in (0, -signal.SIGTERM)
        assert "Traceback" not in server.stderr


def test_an_unknown_version_without_an_envelope_is_told_the_versions_that_there_are(start):
    web = Web(start()).initialize()
    for response in (
        web.legacy("tools/list", mcp_protocol_version="2099"),
        web.send("GET", mcp_protocol_version="2099"),
    ):
        error = json.load(response)["error"]
        assert (response.status, error["code"], error["data"]["requested"]) == (400, -32022, "2099")
        assert MODERN in error["data"]["supported"]


@pytest.mark.parametrize(
    ("accept", "expected"),
    [
        ("application/json;q=0, text/event-stream", "text/event-stream"),
        ("*/*, application/json; Q=0.000", "text/event-stream"),
        ("*/*;q=0, application/json;q=0.001", "application/json"),
        ("application/*;q=0, text/*;q=0, */*", 406),
    ],
)
def test_a_quality_of_zero_excludes_a_type(start, accept, expected):
    response = Web(start(), accept=accept).modern("tools/list")
    assert (response.headers["content-type"] if response.status == 200 else response.status) == expected


def test_a_function_sees_the_requests_headers(start, server):
    @server.tool
    def tenant(context: Context):
        return context.headers["x-tenant"]

    web = Web(start(), x_tenant="acme")
    assert outcome(web.modern("tools/call", {"name": "tenant"})) == (200, "acme")
    assert outcome(web.initialize().legacy("tools/call", {"name": "tenant"}, x_tenant="apex")) == (200, "apex")
