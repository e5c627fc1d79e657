"""The shell on the standard library: a thread for each connection."""

from __future__ import annotations

import re
import signal
import socket
import socketserver
import sys
import threading
import time
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from queue import Empty, SimpleQueue
from typing import Any, Self

from ..server import Server
from .endpoint import Endpoint
from .messages import KEEP_ALIVE, KEEP_ALIVE_SECONDS, Answered, Head, Part, header_table, refusal
from .origins import is_loopback
from .settings import Options, Settings

_TICK_SECONDS = 0.1
_GRACE_SECONDS = 5
_NEVER = float("inf")
_CHUNK_SIZE = re.compile(rb"([0-9a-fA-F]{1,16})(?:;[^\r\n]*)?\r\n")


class Listener:
    """A bound port that is being served."""

    def __init__(self, server: Server, port: int, host: str, options: Options) -> None:
        self._endpoint = Endpoint(server, Settings(**options))
        if not is_loopback(host) and self._endpoint.settings.authenticate is None:
            raise ValueError(f"anyone who can reach {host!r} could call every tool: pass `authenticate`")
        self._acceptor = _Acceptor(self._endpoint, host, port)
        self.port: int = self._acceptor.socket.getsockname()[1]
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{self.port}{self._endpoint.settings.path}"
        self._closed = False
        threading.Thread(target=self._acceptor.serve_forever, args=[_TICK_SECONDS], daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def wait(self, banner: str | None = None) -> None:
        """Blocks until SIGINT, SIGTERM, or `close` from another thread. The banner tells stderr that it does."""
        gets_signals = threading.current_thread() is threading.main_thread()
        previous = signal.signal(signal.SIGTERM, signal.default_int_handler) if gets_signals else None
        with suppress(KeyboardInterrupt):
            if banner:
                print(banner, file=sys.stderr, flush=True)
            while not self._closed:
                time.sleep(_TICK_SECONDS)
        if gets_signals:
            signal.signal(signal.SIGTERM, previous)

    def close(self) -> None:
        """Stops accepting, cancels what can be cancelled, and gives running functions a moment to answer."""
        self._closed = True
        self._acceptor.shutdown()
        self._acceptor.server_close()
        self._endpoint.close()
        for connection in self._acceptor.deadlines.copy():
            _shut(connection, socket.SHUT_RD)
        deadline = time.monotonic() + _GRACE_SECONDS
        while self._acceptor.deadlines and time.monotonic() < deadline:
            time.sleep(0.01)


class _Acceptor(socketserver.ThreadingTCPServer):
    daemon_threads = True
    allow_reuse_address = sys.platform != "win32"  # there it would let two servers share a port
    request_queue_size = socket.SOMAXCONN

    def __init__(self, endpoint: Endpoint, host: str, port: int) -> None:
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self.endpoint = endpoint
        self.on_loopback = is_loopback(host)
        # By when each connection must get on. A timeout on each read would let a client drip bytes for ever.
        self.deadlines: dict[socket.socket, float] = {}
        super().__init__((host, port), _Connection)

    def verify_request(self, request: Any, client_address: Any) -> bool:
        if len(self.deadlines) < self.endpoint.settings.max_connections:
            self.deadlines[request] = _NEVER
            return True
        with suppress(OSError):
            request.sendall(_wire(refusal(503, "Too many connections", {"connection": "close"}).part))
        return False

    def service_actions(self) -> None:
        now = time.monotonic()
        for connection, deadline in self.deadlines.copy().items():
            if deadline < now:
                _shut(connection, socket.SHUT_RDWR)

    def shutdown_request(self, request: Any) -> None:
        self.deadlines.pop(request, None)
        super().shutdown_request(request)


class _Connection(BaseHTTPRequestHandler):
    server: _Acceptor
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle_one_request(self) -> None:
        self._allow(self.server.endpoint.settings.stall_seconds)
        try:
            super().handle_one_request()
        except OSError:
            self.close_connection = True

    def log_message(self, format: str, *args: object) -> None:
        """Requests are not logged."""

    def _serve(self) -> None:
        endpoint, path = self.server.endpoint, self.path.partition("?")[0]
        head = Head(self.command, path, path, header_table(self.headers.raw_items()), self.server.on_loopback)
        parts: SimpleQueue[Part] = SimpleQueue()
        exchange = endpoint.exchange(head, parts.put)
        body = None
        try:
            principal = endpoint.admit(head)
            body = self._read_body(head.headers)
            self._allow(_NEVER)
            endpoint.handle(exchange, body, principal)
        except Answered as answered:
            if body is None:
                exchange.headers["connection"] = "close"
            exchange.put(answered.part)
        try:
            self._relay(parts)
        except OSError:
            exchange.disconnected()
            raise
        if body is None:
            self._discard_input()

    do_GET = do_POST = do_DELETE = do_OPTIONS = do_PUT = do_PATCH = do_HEAD = _serve

    def _read_body(self, headers: dict[str, str]) -> bytes:
        coding, length = headers.get("transfer-encoding"), headers.get("content-length", "0")
        if coding is None and re.fullmatch("[0-9]{1,18}", length):
            self.server.endpoint.check_size(int(length))
            return self.rfile.read(int(length))
        if "content-length" in headers or str(coding).lower() != "chunked":
            raise refusal(400, "A body has one Content-Length, or is chunked")
        body = bytearray()
        while line := _CHUNK_SIZE.fullmatch(self.rfile.readline(1024)):
            size = int(line[1], 16)
            self.server.endpoint.check_size(len(body) + size)
            body += self.rfile.read(size)
            if self.rfile.read(2) != b"\r\n":
                break
            if size == 0:
                return bytes(body)
        raise refusal(400, "The chunks of the body are malformed")

    def _relay(self, parts: SimpleQueue[Part]) -> None:
        """Writes the response as it comes, and watches meanwhile for the client to leave."""
        written_at = _NEVER
        while True:
            try:
                part = parts.get(timeout=_TICK_SECONDS)
            except Empty:
                self._check_client()
                if time.monotonic() - written_at < KEEP_ALIVE_SECONDS:
                    continue
                part = KEEP_ALIVE
            self._allow(self.server.endpoint.settings.stall_seconds)
            self.connection.sendall(_wire(part))
            if not part.more:
                return
            self._allow(_NEVER)
            written_at = time.monotonic()

    def _check_client(self) -> None:
        self.connection.setblocking(False)
        try:
            with suppress(BlockingIOError):
                if not self.connection.recv(1, socket.MSG_PEEK):
                    raise ConnectionResetError
        finally:
            self.connection.setblocking(True)

    def _discard_input(self) -> None:
        """Closing on unread input resets the connection, and the client would never see our answer."""
        self.close_connection = True
        self._allow(_GRACE_SECONDS)
        self.connection.shutdown(socket.SHUT_WR)
        while self.connection.recv(2**16):
            pass

    def _allow(self, seconds: float) -> None:
        self.server.deadlines[self.connection] = time.monotonic() + seconds


def _wire(part: Part) -> bytes:
    body, framing = part.body, f"content-length: {len(part.body)}"
    if part.more or part.status is None:
        body = b"%x\r\n%b\r\n" % (len(body), body) if body else b""
        body += b"" if part.more else b"0\r\n\r\n"
        framing = "transfer-encoding: chunked"
    if part.status is None:
        return body
    headers = "".join(f"{name}: {value}\r\n" for name, value in part.headers.items())
    return f"HTTP/1.1 {part.status} {HTTPStatus(part.status).phrase}\r\n{headers}{framing}\r\n\r\n".encode() + body


def _shut(connection: socket.socket, how: int) -> None:
    with suppress(OSError):
        connection.shutdown(how)
