"""Servers whose every answer a test decides."""

import json
import sys
import textwrap
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tests.support import MODERN

SHOP = [sys.executable, str(Path(__file__).with_name("shop.py"))]
DISCOVERY = {"supportedVersions": [MODERN], "capabilities": {"tools": {}}}
HANDSHAKE = {
    "protocolVersion": "2025-11-25",
    "capabilities": {"tools": {}},
    "serverInfo": {"name": "s", "version": "1"},
}
SCRIPT = """
import json, os, signal, sys, time
def send(**message): print(json.dumps({{"jsonrpc": "2.0", **message}}), flush=True)
def reply(**result): send(id=request["id"], result=result)
def refuse(code, data=None): send(id=request["id"], error={{"code": code, "message": "No", "data": data}})
DISCOVERY, HANDSHAKE = {discovery}, {handshake}
for line in sys.stdin:
    request = json.loads(line)
    method, params = request.get("method"), request.get("params", {{}})
    if "id" not in request or not method: continue
    if method == "server/discover": {discover}
    elif method == "initialize": {initialize}
    else:
{body}
{after}
"""


def scripted(body="reply(content=[])", discover="reply(**DISCOVERY)", initialize="reply(**HANDSHAKE)", after=""):
    """The command of a stdio server that runs these lines of Python for each request."""
    lines = {"body": textwrap.indent(body, " " * 8), "discover": discover, "initialize": initialize, "after": after}
    return [sys.executable, "-S", "-c", SCRIPT.format(discovery=DISCOVERY, handshake=HANDSHAKE, **lines)]


def text(result):
    return result["content"][0]["text"]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle_any(self):
        self.body = self.rfile.read(int(self.headers.get("content-length", 0))).decode()
        self.message = json.loads(self.body) if self.body.startswith("{") else {}
        self.method = self.message.get("method")
        self.server.requests.append(self)
        with suppress(OSError):
            self.server.answer(self)

    do_CONNECT = do_GET = do_POST = do_DELETE = handle_any

    def respond(self, status, body=b"", **headers):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.start(status, **{"content_type": "application/json", "content_length": len(body), **headers})
        self.wfile.write(body)

    def start(self, status=200, **headers):
        """Sends the head of a response whose body ends with the connection."""
        self.send_response(status)
        for name, value in {"content_type": "text/event-stream", "connection": "close", **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()

    def reply(self, result, **headers):
        self.respond(200, {"jsonrpc": "2.0", "id": self.message["id"], "result": result}, **headers)

    def serve_modern(self):
        self.reply({"server/discover": DISCOVERY, "tools/list": {"tools": []}}.get(self.method, {"content": []}))

    def log_message(self, *_):
        pass


@contextmanager
def http_server(answer, ssl_context=None):
    """A server on loopback that hands each request to `answer`, and keeps them in `requests`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if ssl_context:
            server.socket = ssl_context.wrap_socket(server.socket, server_side=True)
        server.answer, server.requests = answer, []
        server.origin = f"http{'s' if ssl_context else ''}://127.0.0.1:{server.server_port}"
        server.url = f"{server.origin}/mcp"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
