"""HTTP requests that another thread can abort, on reused connections, and the reading of their bodies within bounds."""

from __future__ import annotations

import io
import socket
import ssl
import time
from base64 import b64encode
from collections.abc import Iterator, Mapping
from contextlib import suppress
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from threading import Event, Lock, Timer
from urllib.parse import quote, unquote, urljoin, urlsplit

from jsonrpc_stdio import MAX_LINE_BYTES

from .errors import ClientError, ConnectionLost, HTTPError
from .untrusted import check_size, excerpt

Origin = tuple[str, str, int]

CONNECT_SECONDS = 30
IDLE_SECONDS = 4  # many servers close an idle connection after five, and a POST must not race with that
MAX_IDLE = 16
MAX_REDIRECTS = 5
_BROKEN = (OSError, HTTPException, OverflowError)  # `http.client` overflows on a chunk of huge negative size


def origin_of(url: str) -> Origin:
    """Raises `ValueError` if it is no HTTP URL."""
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or "@" in parts.netloc:
        raise ValueError("a URL starts with http:// or https:// and has no user name, and a command is a list")
    if len(parts.hostname) > 254:  # no name in DNS is longer, and to encode one takes quadratic time
        raise ValueError("the URL's host name is too long")
    parts.hostname.encode("idna")  # raises if it cannot be looked up
    return parts.scheme, parts.hostname, parts.port or (443 if parts.scheme == "https" else 80)


def basic_authorization(user: str, password: str) -> str:
    return "Basic " + b64encode(f"{user}:{password}".encode()).decode()


class Sockets:
    """The HTTP connections of one client. Any thread may use it."""

    def __init__(self, ssl_context: ssl.SSLContext | None = None) -> None:
        self.closed = Event()
        self.active: set[Fetch] = set()
        self._ssl_context = ssl_context
        self._idle: list[tuple[Origin, float, HTTPConnection]] = []
        self._lock = Lock()

    def take(self, origin: Origin) -> HTTPConnection:
        with self._lock:
            for entry in self._idle[::-1]:
                if entry[0] == origin:
                    self._idle.remove(entry)
                    _, since, connection = entry
                    if time.monotonic() - since < IDLE_SECONDS and _is_quiet(connection.sock):
                        return connection
                    connection.close()
        return self._connect(*origin)

    def give_back(self, origin: Origin, connection: HTTPConnection) -> None:
        with self._lock:
            if connection.sock and len(self._idle) < MAX_IDLE and not self.closed.is_set():
                return self._idle.append((origin, time.monotonic(), connection))
        return connection.close()

    def close(self) -> None:
        with self._lock:
            self.closed.set()
            while self._idle:
                self._idle.pop()[2].close()
        for fetch in self.active.copy():
            fetch.abort()

    def _connect(self, scheme: str, host: str, port: int) -> HTTPConnection:
        connection = HTTPConnection(host, port, CONNECT_SECONDS)
        if scheme == "https":
            from urllib.request import getproxies, proxy_bypass

            from ..http.origins import is_loopback

            context = self._ssl_context = self._ssl_context or ssl.create_default_context()
            address = None if is_loopback(host) or proxy_bypass(host) else getproxies().get("https")
            proxy = urlsplit(address if "://" in address else f"//{address}") if address else None
            first_hop = (proxy.hostname or "", proxy.port or 80) if proxy else (host, port)
            connection = HTTPSConnection(*first_hop, timeout=CONNECT_SECONDS, context=context)
            if proxy:
                login = basic_authorization(unquote(proxy.username or ""), unquote(proxy.password or ""))
                connection.set_tunnel(host, port, {"Proxy-Authorization": login} if proxy.username else None)
        connection.connect()
        return connection


def _is_quiet(sock: socket.socket) -> bool:
    """Says whether the server has neither closed an idle connection nor written to it."""
    sock.setblocking(False)
    try:
        socket.socket.recv(sock, 1, socket.MSG_PEEK)  # beneath TLS, which cannot peek
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


class Fetch:
    """A context for requests made one after another by one thread. It ends them all after `seconds`, if given.

    A network error inside the context becomes `ConnectionLost`.
    """

    def __init__(self, sockets: Sockets, seconds: float | None = None) -> None:
        self.aborted = Event()
        self._sockets = sockets
        self._timer = Timer(seconds, self.abort) if seconds else None
        self._url = ""
        self._held: tuple[Origin, HTTPConnection, socket.socket] | None = None
        self._response: HTTPResponse | None = None
        self._lock = Lock()  # keeps `abort` off a connection that has gone back to be reused

    def __enter__(self) -> Fetch:
        self._sockets.active.add(self)
        if self._timer:
            self._timer.daemon = True
            self._timer.start()
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        self._release(reuse=error is None)
        self._sockets.active.discard(self)
        if self._timer:
            self._timer.cancel()
        if isinstance(error, _BROKEN) and not isinstance(error, ClientError):
            reason = "it took too long" if self.aborted.is_set() else excerpt(str(error) or type(error).__name__)
            raise ConnectionLost(f"The connection to {urlsplit(self._url).netloc} failed: {reason}.") from None

    def abort(self) -> None:
        with self._lock:
            self.aborted.set()
            if self._held:
                with suppress(OSError):
                    socket.socket.shutdown(self._held[2], socket.SHUT_RDWR)  # beneath TLS, which the reader is using

    def request(self, method: str, url: str, headers: Mapping[str, str], body: bytes | None = None) -> HTTPResponse:
        """Follows redirects within the URL's origin only, so that the headers and the body reach nobody else."""
        origin = origin_of(url)
        for _ in range(MAX_REDIRECTS + 1):
            response = self._request_once(method, url, origin, headers, body)
            if response.status not in (301, 302, 303, 307, 308) or not (location := response.getheader("location")):
                return response
            with suppress(ValueError):
                if origin_of(url := urljoin(url, location)) == origin and (method == "GET" or response.status >= 307):
                    continue
            raise HTTPError(response.status, f"The server redirects to {excerpt(location)}, which is not followed.")
        raise HTTPError(response.status, f"The server redirects more than {MAX_REDIRECTS} times.")

    def drain(self) -> None:
        """Reads the end of a stream that has given its answer, so that its connection can be used again."""
        if self._held and self._response:
            with suppress(*_BROKEN):
                self._held[2].settimeout(1)
                self._response.read1(1024)
                return
        self.abort()

    def _request_once(
        self, method: str, url: str, origin: Origin, headers: Mapping[str, str], body: bytes | None
    ) -> HTTPResponse:
        self._release(reuse=False)
        self._url = url
        connection = self._sockets.take(origin)
        with self._lock:
            self._held = origin, connection, connection.sock
        if self.aborted.is_set() or self._sockets.closed.is_set():
            raise ConnectionAbortedError("the client is closed")
        connection.sock.settimeout(None)  # whoever waits for the answer has the deadline, and aborts
        parts = urlsplit(url)
        target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
        connection.request(method, quote(target, safe="%/:=&?~+!$,;'@()*[]"), body, dict(headers))
        self._response = connection.getresponse()
        return self._response

    def _release(self, reuse: bool) -> None:
        with self._lock:
            held, response, self._held, self._response = self._held, self._response, None, None
            is_read = response is not None and (response.isclosed() or response.length == 0)
            reuse = reuse and is_read and not self.aborted.is_set()
        if response:
            response.close()
        if held and reuse:
            self._sockets.give_back(*held[:2])
        elif held:
            held[1].close()


def read_body(response: HTTPResponse) -> bytes:
    body = bytearray()
    while part := response.read1(2**16):  # `read` takes a chunk of negative size to its end, however far that is
        body += part
        check_size(len(body), "a body")
    if response.length:
        raise ConnectionResetError("the body is cut short")
    return bytes(body)


class EventStream:
    """Reads server-sent events, and keeps what is needed to resume them."""

    def __init__(self) -> None:
        self.last_id = ""
        self.retry_seconds = 1.0

    def read(self, response: HTTPResponse) -> Iterator[tuple[str, bytes]]:
        """Yields the type and the data of each event, until the stream ends or breaks."""
        # Latin-1 keeps the bytes as they are, and the wrapper knows all three line endings.
        lines = io.TextIOWrapper(response, "latin-1")
        kind, event_id, data = "", self.last_id, bytearray()
        try:
            while line := lines.readline(MAX_LINE_BYTES + 1):
                check_size(len(data) + len(line), "an event")
                if line == "\n":
                    self.last_id = event_id
                    if data.strip():
                        yield kind or "message", bytes(data[:-1])
                    kind, data = "", bytearray()
                    continue
                name, _, value = line.removeprefix("\xef\xbb\xbf").removesuffix("\n").partition(":")
                value = value.removeprefix(" ")
                if name == "data":
                    data += value.encode("latin-1") + b"\n"
                elif name == "event":
                    kind = value
                elif name == "id" and "\0" not in value:
                    event_id = value
                elif name == "retry" and value.isdecimal() and len(value) < 10:
                    self.retry_seconds = max(int(value), 10) / 1000
        except _BROKEN:
            return
        finally:
            with suppress(ValueError):
                lines.detach()
