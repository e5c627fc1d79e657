"""The HTTP transport on the standard library.

One thread accepts connections and enforces their deadlines. Each connection has a thread of its own, which alone reads
and writes its socket and runs its plain functions, unless it has handed all of that to a `Convoy`. Other threads only
put parts of a response in its queue.
"""

from __future__ import annotations

import signal
import socket
import socketserver
import sys
import threading
import time
from contextlib import suppress
from contextvars import copy_context
from queue import Empty, SimpleQueue
from typing import Any, Self

from ..engine.runner import Runner
from ..features.catalog import Catalog
from .convoy import Traffic
from .endpoint import Endpoint
from .http11 import RESPONSE_START, Reader, serialize
from .messages import KEEP_ALIVE, KEEP_ALIVE_SECONDS, Head, HTTPException, Part, refusal
from .origins import is_loopback
from .settings import Options, Settings

_TICK_SECONDS = 0.1
_GRACE_SECONDS = 5
_NEVER = float("inf")


class Listener:
    """A port that is being served on background threads. Clients connect to `url`, which holds `port`."""

    def __init__(self, catalog: Catalog, port: int, host: str, options: Options) -> None:
        self._endpoint = Endpoint(catalog, Settings(None, **options), Runner())
        if not is_loopback(host) and self._endpoint.settings.local_only:
            advice = "pass `authenticate`, or `public=True` if that is what you want"
            raise ValueError(f"anyone who can reach {host!r} could call every tool: {advice}")
        self._acceptor = _Acceptor(self._endpoint, host, port)
        try:
            self._endpoint.runner.start(catalog)
        except BaseException:
            self._acceptor.server_close()
            raise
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
        """Stops accepting, gives running calls five seconds to answer, cancels the rest, and leaves the lifespan."""
        self._closed = True
        self._acceptor.shutdown()
        self._acceptor.server_close()
        self._endpoint.hang_up()
        for connection in self._acceptor.deadlines.copy():
            _shut(connection, socket.SHUT_RD)
        self._wait_for_connections(_GRACE_SECONDS)
        self._endpoint.abandon()
        self._wait_for_connections(_TICK_SECONDS)
        self._endpoint.runner.stop()

    def _wait_for_connections(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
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
        self.traffic = Traffic()
        # By when each connection must get on. A timeout on each read would let a client drip bytes for ever.
        self.deadlines: dict[socket.socket, float] = {}
        super().__init__((host, port), _Connection)

    def get_request(self) -> tuple[socket.socket, Any]:
        try:
            return super().get_request()
        except OSError as error:
            if not isinstance(error, ConnectionError):  # out of descriptors or memory, so trying at once would spin
                time.sleep(_TICK_SECONDS)
            raise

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


class _Connection(socketserver.BaseRequestHandler):
    server: _Acceptor

    def handle(self) -> None:
        self.connection: socket.socket = self.request
        self._reader = Reader(self.connection, self.server.on_loopback)
        self._is_open = True
        with suppress(OSError):
            self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            self._allow(self.server.endpoint.settings.stall_seconds)
            while self._is_open:
                if self._serve_in_context():
                    self.server.traffic.between_requests(self.connection, self._serve_in_context)
            self._discard_input()

    def _serve_in_context(self) -> bool:
        return copy_context().run(self._serve_next)  # a proxy sends many callers down one connection

    def _serve_next(self) -> bool:
        """Answers one request, and says whether the connection stays open with nothing left unread."""
        self._is_open = False
        try:
            try:
                self._is_open = self._serve(self._reader.read_head())
            except HTTPException as refused:
                self.connection.sendall(serialize(refused.part, closing=True))
        except (OSError, EOFError):
            _shut(self.connection, socket.SHUT_RDWR)
        return self._is_open and not self._reader.unread

    def _serve(self, head: Head) -> bool:
        endpoint = self.server.endpoint
        parts: SimpleQueue[Part] = SimpleQueue()
        exchange = endpoint.exchange(head, parts.put)
        closing = True  # unless the body gets read, we cannot find the next request
        try:
            principal = endpoint.admit(head)
            body = self._reader.read_body(head.headers, endpoint.check_size)
            closing = head.is_http10 or "close" in head.headers.get("connection", "").lower()
            self._allow(_NEVER)
            endpoint.handle(exchange, body, principal)
        except HTTPException as refused:
            exchange.fail(refused)
        try:
            self._relay(parts, closing)
        except OSError:
            exchange.disconnected()
            raise
        return not closing

    def _relay(self, parts: SimpleQueue[Part], closing: bool) -> None:
        """Writes the response as it comes, and raises `OSError` if the client leaves meanwhile.

        A client that has shut only its sending side still waits for the answer, and looks the same as one that has
        left until we write to it. So we then write what commits us to nothing: a comment in a stream, or before that
        the next byte of "HTTP/1.1 ". These probes come further and further apart.
        """
        written_at, sent_early = _NEVER, 0
        quiet = next_probe = 0  # in ticks
        while True:
            try:
                part = parts.get(timeout=_TICK_SECONDS)
            except Empty:
                quiet += 1
                if probing := self._may_have_left() and quiet >= next_probe:
                    next_probe = quiet * 3
                if probing and written_at == _NEVER:
                    self.connection.sendall(probe := RESPONSE_START[sent_early : sent_early + 1])
                    sent_early += len(probe)
                    continue
                if not probing and time.monotonic() - written_at < KEEP_ALIVE_SECONDS:
                    continue
                part = KEEP_ALIVE
            self._allow(self.server.endpoint.settings.stall_seconds)
            self.connection.sendall(serialize(part, closing=closing)[sent_early:])
            if not part.more:
                return self._allow(self.server.endpoint.settings.stall_seconds)  # for the next request
            self._allow(_NEVER)
            written_at, sent_early = time.monotonic(), 0

    def _may_have_left(self) -> bool:
        """Whether the input has ended, or its end could be hidden behind the next request."""
        if error := self.connection.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR):  # as after a probe
            raise OSError(error, "the client has left")
        self.connection.setblocking(False)
        try:
            waiting = self.connection.recv(len(b"\r\n"), socket.MSG_PEEK)
            return waiting != b"\r\n" or not self.connection.recv(len(waiting))  # some clients end a body with CRLF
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
