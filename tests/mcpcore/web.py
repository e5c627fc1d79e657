"""Both HTTP transports on real sockets, and a small client for them."""

import http.client
import json
import socket
import threading
from contextlib import contextmanager
from urllib.parse import urlsplit

import uvicorn

from tests.support import ENVELOPE, MODERN, eventually

TRANSPORTS = ["serve_http", "asgi"]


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
def serving(transport, server, **options):
    """The endpoint's URL."""
    if transport == "asgi":
        with under_uvicorn(server.asgi(**options)) as origin:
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
