import asyncio
import json
import signal
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from contextvars import ContextVar
from typing import Annotated

import pytest
from starlette.applications import Starlette
from starlette.responses import PlainTextResponse
from starlette.routing import Mount, Route

from conformance import everything
from mcpcore import Context, OAuth, Server, Tool, ToolError
from tests.mcpcore.web import TRANSPORTS, Web, accepts_connections, events, outcome, serving, under_uvicorn
from tests.support import MODERN, Pipe, eventually, free_port

CAN_ELICIT = {"io.modelcontextprotocol/clientCapabilities": {"elicitation": {}}}
USERS = {"a-token": "ann", "b-token": "bob"}


@pytest.fixture
def seen():
    return []


@pytest.fixture
def server(seen):
    def wait(context: Context):
        context.progress(1)
        seen.append("started")
        eventually(lambda: context.cancelled or "go on" in seen)
        seen.append("cancelled" if context.cancelled else "finished")

    def flood(context: Context):
        while not context.cancelled:
            context.log("x" * 100_000)
            time.sleep(0.001)
        seen.append("cancelled")

    def whoami(context: Context):
        return str(context.principal)

    def confirm(context: Context):
        return context.elicit("Sure?").action

    def leave():
        raise ToolError("goodbye", close=True)

    def route(
        zone: Annotated[int | None, {"x-mcp-header": "Zone"}], city: Annotated[str, {"x-mcp-header": "City"}] = ""
    ):
        return "routed"

    tools = {each.__name__: each for each in (wait, flood, whoami, confirm, leave, route)}
    tools |= {"echo": lambda text="": text, "wipe": Tool(lambda: "wiped", visible=lambda who: who == "ann")}
    return Server("test", tools=tools, notifies=True)


@pytest.fixture(params=TRANSPORTS)
def start(request, server):
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(serving(request.param, server, **options))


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


def test_web_pages_are_kept_out_unless_allowed(start):
    web = Web(start(allowed_hosts=["mcp.example"], allowed_origins=["https://app.example"]))
    for host, status in [("localhost:1", 200), ("[::1]", 200), ("MCP.example:443", 200), ("localhost.example", 421)]:
        assert web.modern("tools/list", host=host).status == status
    for origin in ("https://evil.example", "null", "http://localhost@evil.example", "http://127.0.0.1.evil.example"):
        assert web.modern("tools/list", origin=origin).status == 403
    assert "access-control-allow-origin" not in web.modern("tools/list", origin="http://localhost:6274").headers
    for response in (
        web.send("OPTIONS", origin="https://app.example"),
        web.modern("tools/list", origin="https://app.example"),
    ):
        assert (response.status, response.headers["access-control-allow-origin"]) == (200, "https://app.example")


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


def test_a_mirrored_argument_that_clients_would_reject_is_refused_at_start():
    def scale(by: Annotated[float, {"x-mcp-header": "By"}]): ...

    with pytest.raises(ValueError, match="x-mcp-header of by"):
        Server("test", tools={"scale": scale}).asgi()


def test_a_reply_comes_in_a_form_that_the_client_accepts(start, seen):
    url = start()
    seen.append("go on")
    waiting = ("tools/call", {"name": "wait"}, {"progressToken": 1})
    assert len(list(events(Web(url).modern(*waiting)))) == 2
    assert outcome(Web(url, accept="application/json").modern(*waiting)) == (200, "null")
    assert len(list(events(Web(url, accept="text/event-stream").modern("tools/list")))) == 1
    assert Web(url, accept="application/json").modern("subscriptions/listen", {"notifications": {}}).status == 406


@pytest.mark.parametrize("ending", ["delete", "tool"])
def test_a_legacy_session_lasts_until_it_is_ended(start, server, ending):
    web = Web(start()).initialize()
    assert outcome(web.legacy("no/such")) == (200, -32601)
    assert web.legacy("ping", mcp_protocol_version="1999").status == 400
    replaced, stream = web.send("GET"), web.send("GET")
    assert list(events(replaced)) == []
    server.tools["new"] = lambda: 0
    if ending == "delete":
        assert web.send("DELETE").status == 200
    else:
        assert outcome(web.legacy("tools/call", {"name": "leave"})) == (200, "goodbye")
    assert [each["method"] for each in events(stream)] == ["notifications/tools/list_changed"]
    assert web.legacy("ping").status == 404
    assert not server._catalog.subscriptions


def test_a_2025_03_26_batch(start):
    web = Web(start()).initialize("2025-03-26")
    batch = [{"jsonrpc": "2.0", "id": n, "method": "tools/call", "params": {"name": "whoami"}} for n in (1, 2)]
    assert {reply["id"] for reply in json.load(web.send("POST", json.dumps(batch)))} == {1, 2}


def test_a_legacy_question_goes_on_the_calls_stream_and_its_refusal_fails_the_call(start):
    web = Web(start()).initialize(elicitation={})
    stream = events(web.legacy("tools/call", {"name": "confirm"}))
    assert web.post({"id": next(stream)["id"], "error": {"code": -1, "message": "User said no"}}).status == 202
    assert "User said no" in next(stream)["result"]["content"][0]["text"]


@pytest.mark.parametrize("meta", [{"progressToken": 1}, {}], ids=["streaming", "silent"])
def test_leaving_cancels_a_modern_call(start, seen, meta, monkeypatch):
    web = Web(start())
    monkeypatch.setattr("http.client.HTTPConnection.getresponse", lambda connection: connection)
    connection = web.modern("tools/call", {"name": "wait"}, meta)
    eventually(lambda: seen)
    connection.close()
    eventually(lambda: seen == ["started", "cancelled"])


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
    for transport in ("listener", "channel"):
        monkeypatch.setattr(f"mcpcore.http.{transport}.KEEP_ALIVE_SECONDS", 0.05)
    stream = Web(start()).initialize().send("GET")
    assert [stream.readline() for _ in range(6)] == [b":\n", b"\n"] * 3
    stream.leave()


def test_a_listen_ends_when_its_client_leaves(start, server):
    stream = Web(start()).modern("subscriptions/listen", {"notifications": {"toolsListChanged": True}})
    eventually(lambda: server._catalog.subscriptions)
    stream.leave()
    eventually(lambda: not server._catalog.subscriptions)


async def look_up(token):
    return USERS.get(token)


@pytest.mark.parametrize("authenticate", [USERS.get, look_up])
def test_a_bearer_token_gives_a_principal_and_its_view_of_the_tools(start, authenticate):
    url = start(authenticate=authenticate)
    ann, bob = Web(url, authorization="Bearer a-token"), Web(url, authorization="bearer b-token")
    assert outcome(ann.modern("tools/call", {"name": "whoami"})) == (200, "ann")
    assert outcome(ann.modern("tools/call", {"name": "wipe"})) == (200, "wiped")
    assert outcome(bob.modern("tools/call", {"name": "wipe"})) == (200, -32602)
    assert b"wipe" not in bob.modern("tools/list").read()
    for header in (None, "Bearer", "Bearer wrong", "Basic a-token", "Bearer é"):
        assert Web(url, authorization=header).modern("tools/list").status == 401
    session = ann.initialize().headers["mcp_session_id"]
    assert bob.legacy("ping", mcp_session_id=session).status == 404
    assert ann.legacy("ping", authorization=None).status == 401


def test_a_verifier_that_says_false_or_raises_lets_nobody_in(start):
    url = start(authenticate=lambda token: int(token) == 7)
    assert [Web(url, authorization=f"Bearer {token}").modern("tools/list").status for token in "78x"] == [200, 401, 500]


def test_a_principal_that_does_not_say_who_it_is_is_a_fault_of_the_server(start, capfd):
    assert Web(start(authenticate=lambda token: object()), authorization="Bearer x").modern("tools/list").status == 500
    assert "give object a __str__" in capfd.readouterr().err


def test_one_caller_cannot_crowd_out_anothers_session(start):
    url = start(authenticate=USERS.get, max_sessions=3)
    ann = Web(url, authorization="Bearer a-token").initialize()
    for _ in range(5):
        Web(url, authorization="Bearer b-token").initialize()
    assert ann.legacy("ping").status == 200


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


def test_oauth_metadata_and_challenge(start):
    oauth = OAuth("https://mcp.example/mcp", ["https://login.example"], ["notes:read"])
    web = Web(start(authenticate=USERS.get, oauth=oauth))
    assert web.modern("tools/list", authorization="Bearer wrong").headers["www-authenticate"] == (
        'Bearer realm="mcp", error="invalid_token", '
        'resource_metadata="https://mcp.example/.well-known/oauth-protected-resource/mcp", scope="notes:read"'
    )
    assert json.load(web.send("GET", path="/.well-known/oauth-protected-resource/mcp")) == {
        "resource": "https://mcp.example/mcp",
        "authorization_servers": ["https://login.example"],
        "bearer_methods_supported": ["header"],
        "scopes_supported": ["notes:read"],
    }


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"host": "0.0.0.0"}, "pass `authenticate`"),
        ({"host": ""}, "pass `authenticate`"),
        ({"oauth": OAuth("https://a.example", [])}, "has to verify"),
        ({"allowed_origins": "https://a.example"}, "are lists"),
        ({"allowed_origins": ["*"]}, "no Origin is"),
        ({"allowed_origins": ["https://a.example/"]}, "no Origin is"),
        ({"allowed_hosts": ["https://a.example"]}, "no Host is"),
        ({"authenticate": "a-token"}, "is a function"),
        ({"path": "mcp"}, "does not start"),
    ],
)
def test_unsafe_or_mistaken_settings_are_refused_before_binding(server, options, complaint):
    with pytest.raises((TypeError, ValueError), match=complaint):
        server.listen(0, **options)


@pytest.mark.parametrize(
    ("options", "status"),
    [({}, 403), ({"identify": lambda scope: "ann"}, 200), ({"identify": lambda scope: None}, 403)],
)
def test_asgi_without_authentication_serves_only_loopback(server, options, status):
    app = server.asgi(**options)

    async def as_if_on_a_network(scope, receive, send):
        await app(scope | {"server": ("192.0.2.1", 80)}, receive, send)

    with under_uvicorn(as_if_on_a_network) as origin:
        assert Web(f"{origin}/mcp").modern("tools/list").status == status


def test_the_body_limit_holds_whether_or_not_the_body_is_chunked(start):
    web = Web(start(max_body_bytes=1000)).initialize()
    ping = b'{"jsonrpc":"2.0","id":1,"method":"ping"}'
    for size, status in [(1000, 200), (1001, 413), (300_000, 413)]:
        assert web.send("POST", ping.ljust(size)).status == status
        assert web.send("POST", iter([ping, b" " * (size - len(ping))])).status == status


def test_the_connection_limit(start):
    web = Web(start(max_connections=2))
    listens = [web.modern("subscriptions/listen", {"notifications": {}}) for _ in range(2)]
    assert web.send("GET").status == 503
    listens[0].leave()
    eventually(lambda: web.send("GET").status == 405)


def test_the_least_used_session_makes_room(start):
    url = start(max_sessions=2)
    first, second = Web(url).initialize(), Web(url).initialize()
    first.legacy("ping")
    third = Web(url).initialize()
    assert [web.legacy("ping").status for web in (first, second, third)] == [200, 404, 200]


def test_an_idle_session_ends_unless_it_holds_a_stream(start, monkeypatch):
    url = start()
    idle, listening = Web(url).initialize(), Web(url).initialize()
    stream = listening.send("GET")
    monkeypatch.setattr("mcpcore.http.sessions.time", type("Later", (), {"monotonic": lambda: time.monotonic() + 1e5}))
    assert [web.legacy("ping").status for web in (idle, listening)] == [404, 200]
    stream.leave()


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


@pytest.mark.parametrize(
    "framing",
    [
        b"content-length: -1\r\n\r\n",
        b"content-length: 2\n",
        b"content-length : 2\r\n\r\n{}",
        b"x: a\r\n content-length: 2\r\n\r\n{}",
        b"content-length: 2\r\ncontent-length: 3\r\n\r\n{}",
        b"content-length: 2\r\ntransfer-encoding: chunked\r\n\r\n{}",
        b"transfer-encoding: gzip\r\n\r\n",
        b"transfer-encoding: chunked\r\n\r\n-2\r\n{}\r\n",
        b"transfer-encoding: chunked\r\n\r\n1\r\n{}\r\n",
    ],
)
def test_a_body_with_doubtful_framing_is_refused_and_its_connection_closed(server, framing):
    with server.listen(0) as listener, socket.create_connection(("127.0.0.1", listener.port), timeout=30) as raw:
        raw.sendall(b"POST /mcp HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\n" + framing)
        response = raw.makefile("rb").read()
    assert response.startswith(b"HTTP/1.1 400")
    assert response.count(b"HTTP/1.1") == 1


def test_http_1_0_and_expect_are_served_and_endless_headers_are_not(server, seen):
    seen.append("go on")
    with server.listen(0) as listener:
        session = Web(listener.url).initialize().headers["mcp_session_id"]
        body = '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"wait","_meta":{"progressToken":1}}}'

        def exchange(version, header):
            head = f"POST /mcp?x HTTP/{version}\r\nhost: localhost\r\ncontent-type: application/json\r\n{header}\r\n"
            with socket.create_connection(("127.0.0.1", listener.port), timeout=30) as raw:
                raw.sendall(
                    f"\r\n{head}mcp-session-id: {session}\r\ncontent-length: {len(body)}\r\n\r\n{body}".encode()
                )
                return raw.makefile("rb").read()

        assert exchange("1.0", "x: y").endswith(b'"null"}]}}\n\n')
        assert exchange("1.1", "expect: 100-continue\r\nconnection: close").startswith(b"HTTP/1.1 100 Continue")
        assert exchange("1.1", "x: " + "y" * 10**6).startswith(b"HTTP/1.1 431")


def test_an_absolute_target_trailers_and_head_are_understood(server):
    with server.listen(0) as listener, socket.create_connection(("127.0.0.1", listener.port), timeout=30) as raw:
        raw.sendall(b"POST http://localhost/mcp HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\n")
        raw.sendall(b"transfer-encoding: chunked\r\n\r\n1\r\n{\r\n0\r\nchecksum: 1\r\n\r\n")
        raw.sendall(b"HEAD /mcp HTTP/1.1\r\nhost: localhost\r\n\r\n")
        _, first, second = raw.makefile("rb").read().split(b"HTTP/1.1 ")
    assert b"-32700" in first
    assert second.startswith(b"405")
    assert second.endswith(b"\r\n\r\n")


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


def test_under_uvicorn_any_worker_serves_any_retry_and_any_legacy_call():
    port = free_port()
    command = (
        "-m",
        "uvicorn",
        "tests.mcpcore.http.workers:app",
        "--workers",
        2,
        "--port",
        port,
        "--log-level",
        "error",
    )
    with Pipe(*command) as workers, ThreadPoolExecutor(8) as clients:
        try:
            eventually(lambda: accepts_connections(port), 60)
            web = Web(f"http://127.0.0.1:{port}/mcp")

            def until_both_workers_have_served(request):
                served = set()

                def more():
                    served.update(clients.map(lambda _: outcome(request()), range(8)))
                    assert all(str(text).isdigit() for _, text in served), served
                    return len(served) == 2

                eventually(more, 60)

            asked = json.load(web.modern("tools/call", {"name": "confirmed_pid"}, CAN_ELICIT))["result"]
            answers = {key: {"action": "accept"} for key in asked["inputRequests"]}
            retry = {"name": "confirmed_pid", "inputResponses": answers, "requestState": asked["requestState"]}
            until_both_workers_have_served(lambda: web.modern("tools/call", retry, CAN_ELICIT))
            web.initialize()
            until_both_workers_have_served(lambda: web.legacy("tools/call", {"name": "pid"}))
            assert web.legacy("ping", mcp_session_id=web.headers["mcp_session_id"] + "0").status == 404
        finally:
            workers.process.terminate()
            workers.process.wait(30)


def test_a_worker_does_not_take_back_a_session_that_it_saw_end():
    with Server("test", secret="s" * 32).listen(0) as listener:
        web = Web(listener.url).initialize()
        assert web.send("GET").status == 405
        web.send("DELETE")
        assert web.legacy("ping").status == 404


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
