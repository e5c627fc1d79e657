"""What hosts and middleware do to an ASGI application."""

import asyncio
import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager
from urllib.parse import urlsplit

import pytest
from starlette.applications import Starlette
from starlette.authentication import AuthCredentials, AuthenticationBackend, SimpleUser
from starlette.middleware import Middleware
from starlette.middleware.authentication import AuthenticationMiddleware
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.requests import Request
from starlette.routing import Mount, Route
from starlette.testclient import TestClient
from starlette.websockets import WebSocketDisconnect

from mcpcore import Context, OAuth, Server
from tests.mcpcore.web import Web, outcome, under_uvicorn, under_werkzeug
from tests.support import ENVELOPE, MODERN, eventually

HELLO = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"protocolVersion": "2025-11-25"}}


@pytest.fixture
def server():
    async def nap(seconds: float):
        await asyncio.sleep(seconds)
        return "awake"

    def whoami(context: Context):
        return context.principal

    return Server("test", tools={"nap": nap, "whoami": whoami})


@pytest.mark.parametrize("afterwards", ["repeats", "raises"])
def test_a_slow_call_survives_middleware_that_has_read_the_body(server, afterwards):
    app, asked = server.asgi(), []

    async def middleware(scope, receive, send):
        async def again():
            asked.append(True)
            if len(asked) > (100 if afterwards == "repeats" else 1):
                raise RuntimeError("Unexpected message received")
            return {"type": "http.request", "body": body}

        if scope["type"] == "http":
            body = await Request(scope, receive).body()
            await app(scope, again, send)

    with under_uvicorn(middleware) as origin:
        response = Web(f"{origin}/mcp").modern("tools/call", {"name": "nap", "arguments": {"seconds": 0.4}})
        assert outcome(response) == (200, "awake")
    assert len(asked) == 2


@pytest.mark.parametrize(("unsent", "status"), [(0, 499), (5, 408)])
def test_middleware_gets_a_response_though_the_client_has_left(server, unsent, status):
    seen = []

    async def log(request, call_next):
        seen.append("began")
        response = await call_next(request)
        seen.append(response.status_code)
        return response

    app = Starlette(routes=[Route("/mcp", server.asgi())], middleware=[Middleware(BaseHTTPMiddleware, dispatch=log)])
    params = {"name": "nap", "arguments": {"seconds": 60}, "_meta": ENVELOPE}
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
    head = (
        f"POST /mcp HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\ncontent-length: {len(body)}\r\n"
        f"mcp-protocol-version: {MODERN}\r\nmcp-method: tools/call\r\nmcp-name: nap\r\n\r\n"
    )
    with under_uvicorn(app) as origin:
        with socket.create_connection(("127.0.0.1", urlsplit(origin).port)) as raw:
            raw.sendall((head + body[: len(body) - unsent]).encode())
            eventually(lambda: seen)
            time.sleep(0.2)  # for the body to be read
        eventually(lambda: seen == ["began", status])


def test_a_request_that_the_host_cancels_cancels_its_call(server):
    async def host():
        started, stopped, inbox = asyncio.Event(), asyncio.Event(), asyncio.Queue()

        @server.tool
        async def forever():
            started.set()
            try:
                await asyncio.Future()
            finally:
                stopped.set()

        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "forever", "_meta": ENVELOPE}}
        inbox.put_nowait({"type": "http.request", "body": json.dumps(call).encode()})
        headers = {"host": "localhost", "content-type": "application/json", "mcp-protocol-version": MODERN}
        headers |= {"mcp-method": "tools/call", "mcp-name": "forever"}
        pairs = [(name.encode(), value.encode()) for name, value in headers.items()]
        scope = {"type": "http", "method": "POST", "path": "/mcp", "headers": pairs, "server": ("127.0.0.1", 80)}
        request = asyncio.create_task(server.asgi()(scope, inbox.get, inbox.put))
        await started.wait()
        request.cancel()
        await stopped.wait()
        return request.cancelled()

    with ThreadPoolExecutor() as elsewhere:  # on the main thread the application would take our signals
        assert elsewhere.submit(asyncio.run, asyncio.wait_for(host(), 30)).result()


@pytest.mark.parametrize("restored", ["", "/api"])
def test_behind_a_proxys_prefix_whether_or_not_the_host_puts_it_back(server, restored):
    oauth = OAuth("https://desk.example/api/ai/mcp", ["https://login.example"])
    mcp_app = server.asgi(authenticate=lambda token: "ann", oauth=oauth)
    app = Starlette(routes=[Mount("/ai", mcp_app), Route(oauth.metadata_path, mcp_app)])
    client = TestClient(app, base_url="http://localhost", root_path="/api", headers={"authorization": "Bearer a"})

    assert client.post(f"{restored}/ai/mcp", json=HELLO).status_code == 200
    assert client.get(restored + oauth.metadata_path).json()["resource"] == oauth.resource


def test_the_manuals_way_to_take_the_user_from_starlette(server):
    class ByHeader(AuthenticationBackend):
        async def authenticate(self, connection):
            if "user" in connection.headers:
                return AuthCredentials(), SimpleUser(connection.headers["user"])
            return None

    mcp_app = server.asgi(identify=lambda scope: scope["user"].is_authenticated and scope["user"].identity)
    app = Starlette(routes=[Mount("/ai", mcp_app)], middleware=[Middleware(AuthenticationMiddleware, ByHeader())])
    with under_uvicorn(app) as origin:
        web = Web(f"{origin}/ai/mcp")
        assert outcome(web.modern("tools/call", {"name": "whoami"}, user="ann")) == (200, "ann")
        assert web.modern("tools/call", {"name": "whoami"}).status == 403


def test_other_protocols_are_refused(server):
    with pytest.raises(WebSocketDisconnect), TestClient(server.asgi()).websocket_connect("/mcp"):
        pass
    with pytest.raises(ValueError, match="not served over 'mqtt'"):
        asyncio.run(server.asgi()({"type": "mqtt"}, None, None))


def test_a_mounted_lifespan_is_left_when_the_hosts_loop_ends():
    steps = []

    @asynccontextmanager
    async def lifespan():
        steps.append("entered")
        yield
        steps.append("left")

    client = TestClient(Starlette(routes=[Route("/mcp", Server("test", lifespan=lifespan).asgi())]), "http://localhost")
    for _ in range(2):
        with client:
            assert [client.post("/mcp", json=HELLO).status_code for _ in range(2)] == [200, 200]
    assert steps == ["entered", "left"] * 2


@pytest.mark.parametrize("transport", ["mounted", "wsgi"])
def test_a_lifespan_that_fails_gives_500_and_is_tried_again(transport):
    failures = [ConnectionError("the password is hunter2")]

    @contextmanager
    def lifespan():
        if failures:
            raise failures.pop()
        yield

    server = Server("test", lifespan=lifespan)
    mounted = Starlette(routes=[Mount("/", server.asgi(health="/up"))])
    with under_uvicorn(mounted) if transport == "mounted" else under_werkzeug(server.wsgi(health="/up")) as origin:
        failed = Web(f"{origin}/up").send("GET")
        assert (failed.status, b"hunter2" in failed.read()) == (500, False)
        assert Web(f"{origin}/up").send("GET").status == 200


def test_a_host_is_told_that_the_lifespan_failed():
    @contextmanager
    def lifespan():
        raise ConnectionError("no database")
        yield

    async def host():
        inbox, outbox = asyncio.Queue(), asyncio.Queue()
        inbox.put_nowait({"type": "lifespan.startup"})
        await Server("test", lifespan=lifespan).asgi()({"type": "lifespan"}, inbox.get, outbox.put)
        return outbox.get_nowait()

    assert asyncio.run(host()) == {"type": "lifespan.startup.failed", "message": "ConnectionError('no database')"}
