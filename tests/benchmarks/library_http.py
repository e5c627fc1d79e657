"""Tool calls a second over HTTP, from 16 keep-alive clients on loopback. Every reply is checked."""

import itertools
import json
import re
import selectors
import socket
import subprocess
from contextlib import ExitStack
from functools import partial
from time import perf_counter

from tests.benchmarks import peers
from tests.benchmarks.tables import medians, print_by_library
from tests.mcpcore.web import Web, accepts_connections
from tests.support import ENVELOPE, MODERN, eventually, free_port

CLIENTS, SECONDS = 16, 1.5
# Each table's libraries, ours first, and uvicorn's parser for those that run under it.
TABLES = {
    "`serve_http`": (["mcpcore", "TypeScript SDK", "zeromcp", "Python SDK"], "h11"),
    "Under `uvicorn`": (["mcpcore, ASGI", "floor, ASGI", "Python SDK"], "h11"),
    "Under `uvicorn[standard]`": (["mcpcore, ASGI", "floor, ASGI", "Python SDK"], "httptools"),
    "Under `gunicorn --threads 8`": (["mcpcore, WSGI", "floor, WSGI"], ""),
}
ONE_ERA = {"zeromcp": ["2025-06-18"], "floor, ASGI": [MODERN], "floor, WSGI": [MODERN]}
_RIGHT_REPLY = re.compile(rb'"text": ?"3"')


def requests(port, modern):
    """Endless calls, as one client's bytes."""
    params = {"name": "add", "arguments": {"a": 1, "b": 2}}
    web = Web(f"http://127.0.0.1:{port}/mcp", host=f"127.0.0.1:{port}", mcp_protocol_version="2025-06-18")
    if modern:
        params["_meta"] = ENVELOPE
        web.headers |= {"mcp_protocol_version": MODERN, "mcp_method": "tools/call", "mcp_name": "add"}
    else:
        web.initialize("2025-06-18")
    head = "".join(f"{name.replace('_', '-')}: {value}\r\n" for name, value in web.headers.items() if value)
    body = json.dumps({"jsonrpc": "2.0", "id": 10**8, "method": "tools/call", "params": params})
    before, _, after = f"POST /mcp HTTP/1.1\r\n{head}content-length: {len(body)}\r\n\r\n{body}".encode().partition(
        b"100000000"
    )
    return (b"%b%d%b" % (before, request_id, after) for request_id in itertools.count(10**8))


def rate(port, modern, seconds=SECONDS):
    with ExitStack() as stack, selectors.DefaultSelector() as selector:
        for _ in range(CLIENTS):
            calls = requests(port, modern)
            connection = stack.enter_context(socket.create_connection(("127.0.0.1", port)))
            selector.register(connection, selectors.EVENT_READ, (calls, bytearray()))
            connection.sendall(next(calls))
        done, began = 0, perf_counter()
        while perf_counter() - began < seconds:
            for key, _ in selector.select(1):
                calls, reply = key.data
                reply += key.fileobj.recv(2**16)
                assert reply.startswith(b"HTTP/1.1 200"), reply
                if reply.endswith(b"\r\n0\r\n\r\n" if b": chunked\r\n" in reply else (b"}", b"}\n\n")):
                    assert _RIGHT_REPLY.search(reply), reply
                    done += 1
                    reply.clear()
                    key.fileobj.sendall(next(calls))
        assert done > CLIENTS
        return done / (perf_counter() - began)


def measure(library, parser):
    port = free_port()
    with subprocess.Popen(
        peers.command(library, "small", port, parser),
        env=peers.ENVIRONMENT,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    ) as server:
        try:
            eventually(lambda: accepts_connections(port))
            versions = ONE_ERA.get(library, ["2025-06-18", MODERN])
            if library == "TypeScript SDK":  # until V8 has compiled it
                for version in versions:
                    rate(port, version == MODERN, seconds=3)
            return {f"{version}, calls/s": rate(port, version == MODERN) for version in versions}
        finally:
            server.terminate()


def main():
    for title, (libraries, parser) in TABLES.items():
        print_by_library(title, medians(3, {name: partial(measure, name, parser) for name in libraries}), libraries[0])


if __name__ == "__main__":
    main()
