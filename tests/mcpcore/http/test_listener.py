"""HTTP/1.1 and connections, as `serve_http` handles them."""

import asyncio
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from email.utils import parsedate_to_datetime

import pytest

from mcpcore import Context
from tests.mcpcore.web import Web, outcome, raw_call
from tests.support import Pipe, eventually, free_port

pytestmark = pytest.mark.slow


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


def connect(port):
    return socket.create_connection(("127.0.0.1", port), timeout=30)


def whole_response(listener, request):
    with connect(listener.port) as raw:
        raw.sendall(request)
        raw.shutdown(socket.SHUT_WR)
        return raw.makefile("rb").read()


@pytest.fixture
def listener(server, seen):
    @server.tool
    async def nap(seconds: float, context: Context):
        context.progress(1)
        seen.append("started")
        await asyncio.sleep(seconds)
        return "awake"

    with server.listen(0, max_connections=8, max_body_bytes=1000) as listener:
        yield listener


@pytest.mark.parametrize("meta", [{}, {"progressToken": 1}], ids=["silent", "streaming"])
def test_a_client_that_has_shut_only_its_sending_side_is_answered(listener, meta):
    response = whole_response(listener, raw_call("nap", {"seconds": 0.5}, meta))
    assert response.startswith(b"HTTP/1.1 200 OK\r\n")
    assert b'"awake"' in response


@pytest.mark.parametrize("trailing", [b"\r\n", b"\r\n\r\n", b"GET /"])
@pytest.mark.parametrize("meta", [{}, {"progressToken": 1}], ids=["silent", "streaming"])
def test_clients_that_send_something_more_and_leave_are_released(listener, seen, trailing, meta):
    with ExitStack() as stack:
        clients = [stack.enter_context(connect(listener.port)) for _ in range(8)]
        for raw in clients:
            raw.sendall(raw_call("nap", {"seconds": 600}, meta))
        eventually(lambda: len(seen) == 8)
        for raw in clients:
            raw.sendall(trailing)
            if meta:
                raw.recv(2**16)  # or closing would reset the connection, which anyone would notice
    eventually(lambda: Web(listener.url).send("GET").status == 405, 10)


def test_a_response_has_a_date(listener):
    sent = parsedate_to_datetime(Web(listener.url).modern("tools/list").headers["date"])
    assert abs(sent.timestamp() - time.time()) < 60


@pytest.mark.parametrize(
    ("start", "status"),
    [
        (b"GET /mcp HTTP/1.1\r\n", b"400"),
        (b"GET /mcp HTTP/1.1\r\nhost: localhost\r\nhost: localhost\r\n", b"400"),
        (b"GET http://localhost/mcp HTTP/1.1\r\n", b"400"),
        (b"GET http://evil.example/mcp HTTP/1.1\r\nhost: localhost\r\n", b"421"),
        (b"GET http://localhost/mcp HTTP/1.1\r\nhost: evil.example\r\n", b"405"),
    ],
)
def test_there_is_one_host_and_an_absolute_targets_counts(listener, start, status):
    assert whole_response(listener, start + b"\r\n").split()[1] == status


@pytest.mark.parametrize(
    ("version", "length", "status"), [(b"1.1", 2, b"100"), (b"1.0", 2, b"400"), (b"1.1", 1001, b"413")]
)
def test_100_continue_goes_only_to_a_client_that_knows_it_and_may_go_on(listener, version, length, status):
    head = (
        b"POST /mcp HTTP/%b\r\nhost: localhost\r\ncontent-type: application/json\r\nexpect: 100-continue\r\n" % version
    )
    assert whole_response(listener, head + b"content-length: %d\r\n\r\n{}" % length).split()[1] == status


SLEEPY = """
import asyncio, resource, sys, time
from mcpcore import Server

async def nap(seconds: float):
    print("napping", file=sys.stderr, flush=True)
    await asyncio.sleep(seconds)
    return "awake"

resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))
Server("test", tools={"nap": nap, "cpu": lambda: time.process_time()}).serve_http(int(sys.argv[1]))
"""


@pytest.fixture
def sleepy():
    port = free_port()
    with Pipe("-c", SLEEPY, port) as process:
        eventually(lambda: "serving" in process.stderr)
        yield process, Web(f"http://127.0.0.1:{port}/mcp")


@pytest.mark.parametrize("era", ["modern", "legacy"])
def test_a_call_finishes_though_the_server_is_told_to_stop(sleepy, era):
    process, web = sleepy
    send = web.modern if era == "modern" else web.initialize().legacy
    with ThreadPoolExecutor() as client:
        response = client.submit(send, "tools/call", {"name": "nap", "arguments": {"seconds": 1}})
        eventually(lambda: "napping" in process.stderr)
        process.process.terminate()
        assert outcome(response.result()) == (200, "awake")
    assert process.process.wait(30) == 0


@pytest.mark.parametrize("era", ["modern", "legacy"])
def test_a_call_that_outlasts_the_grace_period_is_told_so(listener, seen, era, monkeypatch):
    monkeypatch.setattr("mcpcore.http.listener._GRACE_SECONDS", 0.2)
    web = Web(listener.url)
    send = web.modern if era == "modern" else web.initialize().legacy
    with ThreadPoolExecutor() as client:
        response = client.submit(send, "tools/call", {"name": "nap", "arguments": {"seconds": 600}})
        eventually(lambda: seen)
        listener.close()
        assert outcome(response.result()) == (503, -32603)


def test_with_no_descriptor_left_the_acceptor_waits(sleepy):
    _, web = sleepy
    before = float(outcome(web.modern("tools/call", {"name": "cpu"}))[1])
    with ExitStack() as stack:
        for _ in range(40):
            stack.enter_context(connect(web.url.port))
        time.sleep(1)
    assert float(outcome(web.modern("tools/call", {"name": "cpu"}))[1]) - before < 0.25


def test_a_request_may_arrive_a_byte_at_a_time(server):
    request = b"\r\n\r\n" + raw_call("echo", {"text": "whole"}).replace(b"\r\n\r\n", b"\r\nconnection: close\r\n\r\n")
    with server.listen(0) as listener, socket.create_connection(("127.0.0.1", listener.port), timeout=30) as raw:
        raw.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        for byte in request:
            raw.sendall(bytes([byte]))
            time.sleep(0.001)
        assert b'"whole"' in raw.makefile("rb").read()
