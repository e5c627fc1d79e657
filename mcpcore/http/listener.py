"""The transport on the standard library: a thread for each connection."""

from __future__ import annotations

import signal
import socket
import socketserver
import sys
import threading
import time
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any, Self

from ..features.catalog import Catalog
from .endpoint import Endpoint
from .http11 import CONTINUE, read_body, read_head, serialize
from .messages import KEEP_ALIVE, KEEP_ALIVE_SECONDS, Head, HTTPException, Part, refusal
from .origins import is_loopback
from .settings import Options, Settings

_TICK_SECONDS = 0.1
_GRACE_SECONDS = 5
_NEVER = float("inf")


class Listener:
    """A bound port that is being served."""

    def __init__(self, catalog: Catalog, port: int, host: str, options: Options) -> None:
        self._endpoint = Endpoint(catalog, Settings(**options))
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
            request.sendall(serialize(refusal(503, "Too many connections").part, closing=True))
        return False

    def service_actions(self) -> None:
        now = time.monotonic()
        for connection, deadline in self.deadlines.copy().items():
            if deadline < now:
                _shut(connection, socket.SHUT_RDWR)

    def shutdown_request(self, request: Any) -> None:
        self.deadlines.pop(request, None)
        super().shutdown_request(request)


class _Connection(socketserver.StreamRequestHandler):
    server: _Acceptor
    disable_nagle_algorithm = True

    def handle(self) -> None:
        self._closing = False
        with suppress(OSError, EOFError):
            try:
                while not self._closing:
                    self._allow(self.server.endpoint.settings.stall_seconds)
                    self._serve(read_head(self.rfile, self.server.on_loopback))
            except HTTPException as refused:
                self.connection.sendall(serialize(refused.part, closing=True))
            self._discard_input()

    def _serve(self, head: Head) -> None:
        endpoint = self.server.endpoint
        parts: SimpleQueue[Part] = SimpleQueue()
        exchange = endpoint.exchange(head, parts.put)
        self._closing = True  # unless the body gets read, we cannot find the next request
        try:
            principal = endpoint.admit(head)
            if "expect" in head.headers:
                self.connection.sendall(CONTINUE)
            body = read_body(self.rfile, head.headers, endpoint.check_size)
            self._closing = "close" in head.headers.get("connection", "").lower()
            self._allow(_NEVER)
            endpoint.handle(exchange, body, principal)
        except HTTPException as refused:
            exchange.put(refused.part)
        try:
            self._relay(parts)
        except OSError:
            exchange.disconnected()
            raise

    def _relay(self, parts: SimpleQueue[Part]) -> None:
        """Writes the response as it comes, and watches meanwhile for the client to leave."""
        written_at = _NEVER
        while True:
            try:
                part = parts.get(timeout=_TICK_SECONDS)
            except Empty:
                if self._input_ended() and parts.empty():
                    raise ConnectionResetError from None
                if time.monotonic() - written_at < KEEP_ALIVE_SECONDS:
                    continue
                part = KEEP_ALIVE
            self._allow(self.server.endpoint.settings.stall_seconds)
            self.connection.sendall(serialize(part, closing=self._closing))
            if not part.more:
                return
            self._allow(_NEVER)
            written_at = time.monotonic()

    def _input_ended(self) -> bool:
        self.connection.setblocking(False)
        try:
            return not self.connection.recv(1, socket.MSG_PEEK)
        except BlockingIOError:
            return False
        finally:
            self.connection.setblocking(True)

    def _discard_input(self) -> None:
        """Closing on unread input resets the connection, and the client would never see our answer."""
        self._allow(_GRACE_SECONDS)
        self.connection.shutdown(socket.SHUT_WR)
        while self.connection.recv(2**16):
            pass

    def _allow(self, seconds: float) -> None:
        self.server.deadlines[self.connection] = time.monotonic() + seconds


def _shut(connection: socket.socket, how: int) -> None:
    with suppress(OSError):
        connection.shutdown(how)
