"""The HTTP transports on real sockets, and a small client for them."""

import http.client
import json
import socket
import threading
from contextlib import contextmanager
from urllib.parse import urlsplit

import uvicorn
from werkzeug.serving import make_server

from tests.support import ENVELOPE, MODERN, eventually

TRANSPORTS = ["serve_http", "asgi", "wsgi"]


@contextmanager
def under_uvicorn(app):
    server = uvicorn.Server(uvicorn.Config(app, log_level="error", timeout_graceful_shutdown=1))
    with socket.create_server(("127.0.0.1", 0), backlog=1024) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        eventually(lambda: server.started)
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def under_werkzeug(app, threaded=True):
    with socket.create_server(("127.0.0.1", 0), backlog=1024) as listener:
        server = make_server("127.0.0.1", 0, app, threaded=threaded, fd=listener.fileno())
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.shutdown()


@contextmanager
def serving(transport, server, **options):
    """The endpoint's URL."""
    if transport == "asgi":
        with under_uvicorn(server.asgi(**options)) as origin:
            yield f"{origin}/mcp"
    elif transport == "wsgi":
        with under_werkzeug(server.wsgi(**options)) as origin:
            yield f"{origin}/mcp"
    else:
        with server.listen(0, **options) as listener:
            yield listener.url


def accepts_connections(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Web:
    """Sends each request on a new connection. Keyword arguments are headers; `None` leaves one out."""

    def __init__(self, url, **headers):
        self.url = urlsplit(url)
        self.headers = {"content_type": "application/json", "accept": "application/json, text/event-stream", **headers}

    def send(self, method, body=None, path=None, **headers):
        connection = http.client.HTTPConnection(self.url.netloc, timeout=30)
        named = {name.replace("_", "-"): value for name, value in (self.headers | headers).items() if value is not None}
        connection.request(method, path or self.url.path, body, named)
        response = connection.getresponse()
        response.leave = lambda: (response.close(), connection.close())
        return response

    def post(self, message, **headers):
        return self.send("POST", json.dumps({"jsonrpc": "2.0", **message}), **headers)

    def modern(self, method, params=None, meta=None, **headers):
        params = {**(params or {}), "_meta": ENVELOPE | (meta or {})}
        mirrors = {"mcp_protocol_version": MODERN, "mcp_method": method, "mcp_name": params.get("name")}
        return self.post({"id": 1, "method": method, "params": params}, **mirrors | headers)

    def initialize(self, version="2025-11-25", **capabilities):
        params = {"protocolVersion": version, "capabilities": capabilities, "clientInfo": {"name": "t", "version": "0"}}
        response = self.post({"id": 0, "method": "initialize", "params": params}, mcp_session_id=None)
        self.headers["mcp_session_id"] = response.headers["mcp-session-id"]
        assert self.post({"method": "notifications/initialized"}).status == 202
        return self

    def legacy(self, method, params=None, **headers):
        return self.post({"id": 1, "method": method, "params": params or {}}, **headers)


def events(response):
    return (json.loads(line[5:]) for line in response if line.startswith(b"data:"))


def outcome(response):
    """The status, and the error's code or the result's first text."""
    message = json.load(response)
    if "error" in message:
        return response.status, message["error"]["code"]
    return response.status, message["result"].get("content", [{}])[0].get("text")


def raw_call(tool, arguments=None, meta=None):
    """A modern call, as the bytes that a client sends."""
    params = {"name": tool, "arguments": arguments or {}, "_meta": ENVELOPE | (meta or {})}
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
    return (
        f"POST /mcp HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\ncontent-length: {len(body)}\r\n"
        f"mcp-protocol-version: {MODERN}\r\nmcp-method: tools/call\r\nmcp-name: {tool}\r\n\r\n{body}"
    ).encode()
