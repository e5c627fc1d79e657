"""The client over HTTP: tokens, redirects, sessions, streams, and answers without end."""

import datetime
import enum
import ipaddress
import socket
import ssl
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from mcpcore.client import Client, ConnectionLost, HTTPError, ProtocolError, Timeout
from mcpcore.client.fetch import Fetch
from tests.mcpcore.client import shop
from tests.mcpcore.client.support import DISCOVERY, HANDSHAKE, Handler, http_server, text
from tests.support import eventually, free_port

pytestmark = pytest.mark.slow


def on_call(answer):
    return lambda request: answer(request) if request.method == "tools/call" else request.serve_modern()


def test_a_token_names_the_caller():
    with shop.build().listen(0, authenticate={"secret": "ann"}.get) as listener:
        with Client(listener.url, token="secret") as client:
            assert text(client.call("add", a=1, b=2)) == "3"
        with pytest.raises(HTTPError) as caught:
            Client(listener.url, token="wrong")
    assert caught.value.status == 401
    assert "wrong" not in str(caught.value)


@pytest.mark.parametrize("status", [302, 307, 308])
def test_nothing_follows_a_redirect_to_another_origin(status):
    with (
        http_server(Handler.serve_modern) as other,
        http_server(lambda request: request.respond(status, location=other.url)) as server,
        pytest.raises(HTTPError, match="which is not followed"),
    ):
        Client(server.url, token="secret", headers={"X-Key": "secret"})
    assert other.requests == []


def test_a_redirect_within_the_origin_keeps_the_headers():
    def answer(request):
        request.serve_modern() if request.path == "/mcp/" else request.respond(307, location="/mcp/")

    with http_server(answer) as server, Client(server.url, headers={"X-Key": "k"}) as client:
        assert client.call("any") == {"content": []}
    assert server.requests[-1].headers["x-key"] == "k"


def endless(head, part, pause=0):
    def answer(request):
        request.start(**head)
        while True:
            request.wfile.write(part)
            time.sleep(pause)

    return answer


@pytest.mark.parametrize(
    ("answer", "error", "told"),
    [
        (endless({"content_type": "application/json"}, b" " * 2**16), ProtocolError, "a body of over 32 MiB"),
        (endless({}, b"y" * 2**16), ProtocolError, "an event of over 32 MiB"),
        (endless({}, b"data: " + b"y" * 2**16 + b"\n"), ProtocolError, "an event of over 32 MiB"),
        (lambda it: it.respond(200, b"<html>Sign in</html>"), ProtocolError, "not JSON-RPC: '<html>Sign in"),
        (lambda it: it.respond(202), ProtocolError, "HTTP 202, and no reply"),
        (lambda it: it.respond(502, b"Bad gateway"), HTTPError, "HTTP 502: 'Bad gateway'"),
        (lambda it: it.respond(200, b"{", content_length=10**12), ConnectionLost, "cut short"),
        (lambda it: it.start(), ConnectionLost, "ended its stream before it answered"),
        (lambda it: it.respond(307, location="/mcp"), HTTPError, "redirects more than 5 times"),
    ],
)
def test_a_broken_answer_gives_a_clear_error_and_spoils_no_other_request(answer, error, told):
    with http_server(on_call(answer)) as server, Client(server.url) as client:
        with pytest.raises(error, match=told):
            client.call("any")
        assert client.list_tools() == []


def test_a_stream_that_drips_for_ever_times_out():
    with (
        http_server(on_call(endless({}, b": alive\n\n", 0.01))) as server,
        Client(server.url) as client,
        pytest.raises(Timeout),
    ):
        client.call_tool("any", timeout=0.2)


def test_a_port_where_nothing_listens_is_named():
    with pytest.raises(ConnectionLost, match=f"127.0.0.1:{(port := free_port())} failed"):
        Client(f"http://127.0.0.1:{port}/mcp")


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_events_are_read_as_the_standard_says(ending):
    def answer(request):
        request.start()
        lines = ['\ufeffdata: {"jsonrpc": "2.0",', ": a comment", f'data:"id": {request.message["id"]},']
        request.wfile.write(ending.join([*lines, 'data: "result": {"text": "é\u2028\x85"}}', "", ""]).encode())

    with http_server(on_call(answer)) as server, Client(server.url) as client:
        assert client.call("any") == {"text": "é\u2028\x85"}


def test_one_connection_serves_call_after_call():
    def answer(request):
        body = {"jsonrpc": "2.0", "id": request.message["id"], "result": {"port": request.client_address[1]}}
        request.respond(200, body, connection="keep-alive")

    with http_server(on_call(answer)) as server, Client(server.url) as client:
        assert len({client.call("any")["port"] for _ in range(20)}) < 10


def test_an_expired_session_is_renewed_once_and_ended_at_the_close():
    sessions = []

    def answer(request):
        if request.method == "initialize":
            sessions.append(f"s{len(sessions)}")
            request.reply(HANDSHAKE, mcp_session_id=sessions[-1])
        elif "id" not in request.message:
            request.respond(202)
        elif request.method == "tools/call" and request.headers["mcp-session-id"] == "s0":
            request.respond(404)
        else:
            request.reply({}) if sessions else request.respond(400)

    with http_server(answer) as server, Client(server.url) as client, ThreadPoolExecutor(4) as pool:
        client.subscribe("a://b")
        assert list(pool.map(client.call, "abcd")) == [{}] * 4
    assert sessions == ["s0", "s1"]
    subscriptions = [each.headers["mcp-session-id"] for each in server.requests if each.method == "resources/subscribe"]
    assert subscriptions == sessions
    assert (server.requests[-1].command, server.requests[-1].headers["mcp-session-id"]) == ("DELETE", "s1")


def test_a_tool_whose_headers_changed_is_listed_again():
    server = shop.build()
    weekday, server.tools["weekday"] = server.tools["weekday"], lambda day, region: "old"
    with server.listen(0) as listener, Client(listener.url) as client:
        assert text(client.call("weekday", day="2027-01-04", region="!")) == "old"
        server.tools["weekday"] = weekday
        assert text(client.call("weekday", day="2027-01-04", region="!")) == "Monday!"


def test_the_first_calls_of_many_threads_all_carry_their_headers():
    with shop.build().listen(0) as listener, Client(listener.url) as client, ThreadPoolExecutor(8) as pool:
        results = pool.map(lambda it: client.call("weekday", day="2027-01-04", region=it), "abcdefgh")
        assert [text(result)[-1] for result in results] == list("abcdefgh")


def test_a_subscription_outlives_a_restart_of_the_server():
    server, heard, port = shop.build(), SimpleQueue(), free_port()
    with server.listen(port) as listener:
        client = Client(listener.url, on_notification=heard.put)
        client.subscribe("stock://tea")
    with server.listen(port), client:
        deadline = time.monotonic() + 30
        while heard.empty() and time.monotonic() < deadline:
            server.resource_updated("stock://tea")
            time.sleep(0.05)
        assert heard.get_nowait()["params"]["uri"] == "stock://tea"


def test_the_older_transport_posts_only_to_its_own_origin():
    def answer(request):
        if request.command != "GET":
            return request.respond(405)
        request.start()
        return request.wfile.write(f"event: endpoint\ndata: {other.url}\n\n".encode())

    with (
        http_server(Handler.serve_modern) as other,
        http_server(answer) as server,
        pytest.raises(HTTPError, match="405"),
    ):
        Client(server.url, token="secret")
    assert other.requests == []


@pytest.fixture
def tls(tmp_path):
    """The TLS settings of a server that has a certificate of its own making, and of a client that trusts it."""
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=test")
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(1)
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1")), x509.DNSName("mcp.test")])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day).add_extension(
        address, False
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (file := tmp_path / "server.pem").write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(pem) + private)
    serving, trusting = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    serving.load_cert_chain(file)
    trusting.load_verify_locations(file)
    return serving, trusting


def test_tls_is_verified(tls):
    serving, trusting = tls
    with http_server(Handler.serve_modern, serving) as server:
        with pytest.raises(ConnectionLost, match="CERTIFICATE_VERIFY_FAILED"):
            Client(server.url, token="secret")
        assert server.requests == []
        with Client(server.url, ssl_context=trusting) as client:
            assert client.call("any") == {"content": []}


def test_one_tls_connection_carries_quick_slow_and_large_calls(tls):
    def answer(request):
        time.sleep((params := request.message["params"])["pause"])
        ports.add(request.client_address[1])
        request.respond(200, {"id": request.message["id"], "result": {"text": params["text"]}}, connection="keep-alive")

    ports = set()
    with http_server(answer_after_the_opening(answer), tls[0]) as server, Client(server.url, ssl_context=tls[1]) as it:
        for size, pause in [(1, 0), (1, 0.02), (40_000, 0), (2**23, 0), (1, 0)]:
            time.sleep(0.02)  # the thread that read the last answer has yet to give its connection back
            assert it.request("echo", text="y" * size, pause=pause) == {"text": "y" * size}
    assert len(ports) < 5


def test_https_goes_through_the_proxy_which_alone_gets_its_password(tls, monkeypatch):
    def tunnel(request):
        if request.command != "CONNECT":
            return request.serve_modern()
        if request.headers["proxy-authorization"] != "Basic YW5uOnA6dw==":
            return request.respond(407)
        request.start()
        with tls[0].wrap_socket(request.connection.dup(), server_side=True) as inner:
            return Handler(inner, request.client_address, request.server)

    with http_server(tunnel) as proxy:
        monkeypatch.setattr("urllib.request.proxy_bypass", lambda _: False)
        monkeypatch.setenv("https_proxy", proxy.origin)
        with pytest.raises(ConnectionLost, match="the proxy answered with HTTP 407"):
            Client("https://mcp.test/mcp", ssl_context=tls[1])
        monkeypatch.setenv("https_proxy", proxy.origin.replace("//", "//ann:p%3Aw@"))
        Client("https://mcp.test/mcp", ssl_context=tls[1]).close()
    assert [request.path for request in proxy.requests] == ["mcp.test:443", "mcp.test:443", "/mcp"]
    assert (proxy.requests[-1].headers["host"], proxy.requests[-1].headers["proxy-authorization"]) == ("mcp.test", None)


@pytest.mark.parametrize("pause", [0, 0.02])
@pytest.mark.parametrize(
    "response",
    [
        b"HTTP/1.1 200 OK\r\nContent-Le|ngth: 20\r\n\r\n|BODY",
        b"HTTP/1.1 103 Hints\r\n\r\n|HTTP/1.1 200\nx: a\n b\ncontent-length: 20\ncontent-length:20 \n\nBODY",
        b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\ncontent-length: 1\r\n\r\n14;a\r\nBODY|\r\n0\r\nx: y\r\n\r\n",
        b"HTTP/1.1 200 OK\r\ncontent-length: 20\r\n\r\nBODY\r\n",
        b"HTTP/1.1 102 Processing\r\n\r\n" * 30 + b"|HTTP/1.1 200 OK\r\ncontent-length: 20, 20\r\n\r\nBODY",
    ],
)
def test_a_response_is_read_in_any_framing_and_at_any_pace(response, pause):
    def answer(request):
        request.close_connection = False
        for piece in response.replace(b"BODY", b'{"id":%d,"result":{}}' % request.message.get("id")).split(b"|"):
            request.wfile.write(piece)
            time.sleep(pause)

    with http_server(answer_after_the_opening(answer)) as server, Client(server.url) as client:
        assert [client.request("ping") for _ in range(3)] == [{}] * 3


def answer_after_the_opening(answer):
    def keep_open(request):
        request.respond(200, {"id": request.message["id"], "result": DISCOVERY}, connection="keep-alive")

    return lambda request: keep_open(request) if request.method == "server/discover" else answer(request)


@pytest.mark.parametrize(
    ("data", "told"),
    [(b"SSH-2.0\r\n\r\n", "not HTTP"), (b"HTTP/1.1 200 OK\r\nx: " + b"y" * 2**19, "over 256 KiB"), (b"", "missing")],
    ids=["junk", "endless", "none"],
)
def test_a_broken_head_on_a_reused_connection_is_named_and_the_call_is_not_repeated(data, told):
    def answer(request):
        answered.append(request.method)
        request.close_connection = True
        request.wfile.write(data)

    answered = []
    with http_server(answer_after_the_opening(answer)) as server, Client(server.url) as client:
        with pytest.raises(ConnectionLost, match=told):
            client.request("ping")
        assert answered == ["ping"]


@pytest.mark.parametrize(
    ("data", "error", "told"),
    [
        (b"SSH-2.0\r\n", ConnectionLost, "not HTTP: 'SSH-2.0'"),
        (b"HTTP/1.1 100 Continue\r\n\r\n" * 2**14, ConnectionLost, "over 256 KiB"),
        (b"HTTP/1.1 200 OK\r\ncontent-length: -1\r\n\r\n", ConnectionLost, "Content-Length is '-1'"),
        (b"HTTP/1.1 200 OK\r\ncontent-length: 1\r\ncontent-length: 2\r\n\r\n", ConnectionLost, "is '1, 2'"),
        (b"HTTP/1.1 200 OK\r\ncontent-encoding: GZIP\r\n\r\n", ProtocolError, "compressed with gzip"),
    ],
    ids=["banner", "interim", "negative", "two lengths", "gzip"],
)
def test_an_unreadable_answer_is_named_at_once_though_the_connection_stays_open(data, error, told):
    def answer(request):
        request.close_connection = False
        request.wfile.write(data)

    with (
        http_server(answer_after_the_opening(answer)) as server,
        Client(server.url, timeout=2) as client,
        pytest.raises(error, match=told),
    ):
        client.request("ping")


def test_a_body_is_whole_once_its_last_chunk_has_come():
    def answer(request):
        request.start(content_type="application/json", transfer_encoding="chunked")
        request.wfile.write(b'14\r\n{"id":%d,"result":{}}\r\n0\r\n' % request.message["id"])

    with http_server(answer_after_the_opening(answer)) as server, Client(server.url) as client:
        assert client.request("ping") == {}


@pytest.mark.parametrize("is_secure", [False, True])
def test_a_refusal_that_comes_before_the_request_is_all_sent_is_read(tls, is_secure, monkeypatch):
    with (
        http_server(Handler.serve_modern, tls[0] if is_secure else None) as server,
        Client(server.url, ssl_context=tls[1]) as client,
    ):
        monkeypatch.setattr(Handler, "do_POST", lambda request: request.respond(413, b"Too large"))
        with pytest.raises(HTTPError, match="HTTP 413: 'Too large'"):
            client.request("ping", text="y" * 2**24)


def test_ctrl_c_just_as_a_request_is_sent_does_not_send_it_again(monkeypatch):
    def send(sock, data):
        sock.sendall(data)
        raise KeyboardInterrupt

    def answer(request):
        if request.method == "once":
            calls.append(request.message["id"])
        request.respond(200, {"id": request.message["id"], "result": DISCOVERY}, connection="keep-alive")

    def abort_late(fetch, abort=Fetch.abort):
        time.sleep(0.01)  # other threads get their turn before the caller hangs up, as on a busy machine
        abort(fetch)

    calls, interrupts = [], 0
    monkeypatch.setattr(Fetch, "abort", abort_late)
    monkeypatch.setattr(socket.socket, "send", send)
    with http_server(answer) as server:
        for _ in range(10):
            with Client(server.url) as client:
                time.sleep(0.01)  # only a request on an idle connection is sent by its caller
                try:
                    client.request("once")
                except KeyboardInterrupt:
                    interrupts += 1
                time.sleep(0.01)
        eventually(lambda: len(calls) >= 10)
    assert interrupts
    assert len(calls) == 10


def test_a_server_that_stops_reading_cannot_block_the_caller():
    def answer(request):
        request.respond(200, {"id": request.message["id"], "result": DISCOVERY}, connection="keep-alive")
        finished.wait(30)

    finished = threading.Event()
    with http_server(answer) as server, Client(server.url, timeout=0.5) as client:
        with pytest.raises(Timeout):
            client.request("ping", text="y" * 2**24)
        finished.set()


def test_a_client_on_plain_http_loads_no_tls_and_no_server(monkeypatch):
    monkeypatch.delenv("COVERAGE_PROCESS_CONFIG", raising=False)  # coverage has imports of its own
    code = "import sys; from mcpcore.client import Client; Client(sys.argv[1]).call('a'); print(*sys.modules)"
    with http_server(Handler.serve_modern) as server:
        loaded = subprocess.run([sys.executable, "-c", code, server.url], capture_output=True, text=True, check=True)
    assert {"asyncio", "ssl", "email", "logging", "typing", "mcpcore.server"}.isdisjoint(loaded.stdout.split())


def test_a_chunk_of_negative_size_is_no_way_around_the_limit():
    def answer(request):
        request.start(content_type="application/json", transfer_encoding="chunked")
        request.wfile.write(b"-1\r\n")
        for _ in range(40):
            request.wfile.write(b" " * 2**20)

    with (
        http_server(on_call(answer)) as server,
        Client(server.url) as client,
        pytest.raises((ProtocolError, ConnectionLost)) as caught,
    ):
        client.call("any")
    assert f"{40 * 2**20} bytes read" not in str(caught.value)


def test_the_first_calls_of_many_threads_list_the_tools_once():
    def answer(request):
        time.sleep(0.1 * (request.method == "tools/list"))
        request.serve_modern()

    with http_server(answer) as server, Client(server.url) as client, ThreadPoolExecutor(4) as pool:
        list(pool.map(client.call, "abcd"))
    assert [request.method for request in server.requests].count("tools/list") == 1


def test_a_member_of_an_enum_is_the_same_in_a_header_and_in_the_body():
    region = enum.Enum("Region", {"NORTH": "north"}, type=str).NORTH
    with shop.build().listen(0) as listener, Client(listener.url) as client:
        assert text(client.call("weekday", day="2027-01-04", region=region)) == "Mondaynorth"


def test_a_server_that_wants_a_token_is_said_to():
    with shop.build().listen(0, authenticate={}.get) as listener, pytest.raises(HTTPError, match="It wants a token"):
        Client(listener.url)


def test_closing_ends_the_threads_that_made_the_requests():
    with http_server(Handler.serve_modern) as server:
        before = set(threading.enumerate())
        with Client(server.url) as client:
            client.call("any")
        eventually(lambda: set(threading.enumerate()) <= before)


def test_a_legacy_servers_stream_is_open_before_the_first_call_even_if_the_handshake_is_slow():
    seen = []

    def answer(request):
        time.sleep({"notifications/initialized": 1.1, None: 0.1}.get(request.method, 0))
        seen.append(request.method or request.command)
        request.reply(HANDSHAKE) if "id" in request.message else request.respond(202)

    with http_server(answer) as server, Client(server.url, version="2025-11-25", on_notification=print) as client:
        client.call("any")
    assert seen == ["initialize", "notifications/initialized", "GET", "tools/call"]
