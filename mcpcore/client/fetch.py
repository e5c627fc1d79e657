"""HTTP requests that another thread can abort, on reused connections."""

from __future__ import annotations

import re
import socket
import time
from base64 import b64encode
from contextlib import suppress
from functools import lru_cache
from threading import Condition, RLock, Timer
from urllib.parse import quote, unquote, urljoin, urlsplit

from .errors import ClientError, ConnectionLost, HTTPError
from .http11 import Response, serialize
from .runtime import Runtime, waiter
from .untrusted import excerpt

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ssl import SSLContext

Origin = tuple[str, str, int]

CONNECT_SECONDS = 30
IDLE_SECONDS = 4  # many servers close an idle connection after five, and a POST must not race with that
MAX_IDLE = 16
MAX_REDIRECTS = 5
# A name, or an IPv6 address with its zone. A browser would read a name with a "%" or a backslash as another host.
_HOST = re.compile(r"[\w.-]+|[\w.]*:[\w.:%-]+")


def origin_of(url: str) -> Origin:
    """Raises `ValueError` if it is no HTTP URL."""
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or "@" in parts.netloc:
        raise ValueError("a URL starts with http:// or https:// and has no user name, and a command is a list")
    if len(parts.hostname) > 254:  # no name in DNS is longer, and to encode one takes quadratic time
        raise ValueError("the URL's host name is too long")
    if not _HOST.fullmatch(host := parts.hostname.encode("idna").decode()):
        raise ValueError("the URL's host name has a character that is not allowed")
    return parts.scheme, host, parts.port or (443 if parts.scheme == "https" else 80)


@lru_cache(maxsize=16)
def _locate(url: str) -> tuple[Origin, str, str]:
    """Returns a URL's origin, its `Host` header and its request target."""
    origin, parts = origin_of(url), urlsplit(url)
    host = (f"[{origin[1]}]" if ":" in origin[1] else origin[1]) + (f":{parts.port}" if parts.port else "")
    target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
    return origin, host, quote(target, safe="%/:=&?~+!$,;'@()*[]")


def basic_authorization(user: str, password: str) -> str:
    return "Basic " + b64encode(f"{user}:{password}".encode()).decode()


class Sockets:
    """The HTTP connections of one client. Any thread may use it, and `lock` guards its fetches too."""

    def __init__(self, ssl_context: SSLContext | None = None) -> None:
        self.closed = False
        self.active: set[Fetch] = set()
        self.reached: set[tuple[str, str]] = set()  # each host, with an address at which it has answered
        self.proxied: set[str] = set()  # the hosts that have answered through the proxy
        self.lock = RLock()
        self.aborts = Condition(self.lock)
        self._ssl_context = ssl_context
        self._idle: list[tuple[Origin, float, socket.socket]] = []  # they do not block

    def reuse(self, origin: Origin) -> socket.socket | None:
        """Takes an idle connection that the server has neither closed nor written to."""
        with self.lock:
            for entry in self._idle[::-1]:
                if entry[0] == origin:
                    self._idle.remove(entry)
                    _, since, sock = entry
                    if time.monotonic() - since < IDLE_SECONDS and not waiter(sock)(0):
                        return sock
                    sock.close()
        return None

    def give_back(self, origin: Origin, sock: socket.socket) -> None:
        if sock.getblocking():
            sock.setblocking(False)
        with self.lock:
            if len(self._idle) < MAX_IDLE and not self.closed:
                return self._idle.append((origin, time.monotonic(), sock))
        return sock.close()

    def close(self) -> None:
        with self.lock:
            self.closed = True
            self.aborts.notify_all()
            while self._idle:
                self._idle.pop()[2].close()
        for fetch in self.active.copy():
            fetch.abort()

    def connect(self, origin: Origin, addresses: list[str] | None) -> socket.socket:
        """Given the `addresses` of the host, it does not look them up again."""
        scheme, host, port = origin
        if sock := _tunnel(host, port) if scheme == "https" else None:
            self.proxied.add(host)
        else:
            sock = _connect([host] if addresses is None else addresses, port)
            self.reached.add((host, sock.getpeername()[0]))
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        if scheme == "https":
            from ssl import create_default_context

            self._ssl_context = self._ssl_context or create_default_context()
            return self._ssl_context.wrap_socket(sock, server_hostname=host)
        return sock


def _connect(addresses: list[str], port: int) -> socket.socket:
    error = OSError("its name was not found")
    for address in addresses:
        try:
            return socket.create_connection((address, port), CONNECT_SECONDS)
        except OSError as refusal:
            error = refusal
    raise error


def _tunnel(host: str, port: int) -> socket.socket | None:
    """Connects through the proxy for https, if there is one for this host."""
    from urllib.request import getproxies, proxy_bypass

    from ..http.origins import is_loopback

    if is_loopback(host) or proxy_bypass(host) or not (address := getproxies().get("https")):
        return None
    proxy = urlsplit(address if "://" in address else f"//{address}")
    headers = {"host": f"[{host}]:{port}" if ":" in host else f"{host}:{port}"}
    if proxy.username:
        headers["proxy-authorization"] = basic_authorization(unquote(proxy.username), unquote(proxy.password or ""))
    with _connect([proxy.hostname or ""], proxy.port or 80) as sock:
        sock.sendall(serialize("CONNECT", headers["host"], headers))
        (response := Response(sock)).read_head()
        if response.status != 200:
            raise ConnectionRefusedError(f"the proxy answered with HTTP {response.status}")
        return sock.dup()


class Fetch:
    """A context for requests made one after another. It ends them all after `seconds`, if given.

    A network error inside the context becomes `ConnectionLost`.
    """

    aborted = False
    _response: Response | None = None
    _unsent: bytes | None = None  # what is left to send of a request that has begun

    def __init__(self, sockets: Sockets, seconds: float | None = None, addresses: list[str] | None = None) -> None:
        self._sockets = sockets
        self._timer = Timer(seconds, self.abort) if seconds else None
        self._addresses = addresses

    def __enter__(self) -> Fetch:
        self._sockets.active.add(self)
        if self._timer:
            self._timer.daemon = True
            self._timer.start()
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        self._release()
        self._sockets.active.discard(self)
        if self._timer:
            self._timer.cancel()
        if isinstance(error, OSError) and not isinstance(error, ClientError):
            reason = "it took too long" if self.aborted else excerpt(str(error) or type(error).__name__)
            raise ConnectionLost(f"The connection to {self._host} failed: {reason}.") from None

    def abort(self) -> None:
        with self._sockets.lock:
            self.aborted = True
            self._sockets.aborts.notify_all()
            if self._response:
                with suppress(OSError):  # beneath TLS, which the reader is using
                    socket.socket.shutdown(self._response.socket, socket.SHUT_RDWR)

    def pause(self, seconds: float) -> bool:
        """Waits that long, and says whether the fetch may go on."""
        with self._sockets.lock:
            return not self._sockets.aborts.wait_for(lambda: self.aborted or self._sockets.closed, seconds)

    def begin(self, url: str, headers: dict[str, str], body: bytes, runtime: Runtime) -> bool:
        """Takes a POST as far as it goes without blocking, or in a few milliseconds. `request` then goes on with it.

        Returns whether a whole and successful response has come.
        """
        self._origin, self._host, target = _locate(url)
        if sock := self._sockets.reuse(self._origin):
            response = self._response = Response(sock)
            data = self._unsent = serialize("POST", target, {"host": self._host, **headers}, body)
            try:
                self._unsent = data[sock.send(data) :]
                if not (runtime.loop or self._unsent) and runtime.await_quick(waiter(sock)):
                    response.read_head()
                    return response.status == 200 and response.has_arrived and not response.is_stream
            except OSError:  # it would block, or `request` will meet the error again
                pass
            except BaseException:  # after Ctrl-C, nobody knows how much has been sent or read
                self._release()
                raise
        return False

    def request(self, method: str, url: str, headers: dict[str, str], body: bytes = b"") -> Response:
        """Follows redirects within the URL's origin only, so that the headers and the body reach nobody else."""
        for _ in range(MAX_REDIRECTS + 1):
            response = self._request_once(method, url, headers, body)
            if response.status not in (301, 302, 303, 307, 308) or not (location := response.headers.get("location")):
                return response
            with suppress(ValueError):
                if origin_of(url := urljoin(url, location)) == self._origin and (not body or response.status >= 307):
                    continue
            raise HTTPError(response.status, f"The server redirects to {excerpt(location)}, which is not followed.")
        raise HTTPError(response.status, f"The server redirects more than {MAX_REDIRECTS} times.")

    def _request_once(self, method: str, url: str, headers: dict[str, str], body: bytes) -> Response:
        response, unsent, self._unsent = self._response, self._unsent, None
        if response is None or unsent is None:
            self._release()
            self._origin, self._host, target = _locate(url)
            sock = self._sockets.reuse(self._origin) or self._sockets.connect(self._origin, self._addresses)
            response = self._response = Response(sock)
            unsent = serialize(method, target, {"host": self._host, **headers}, body)
        if self.aborted or self._sockets.closed:
            raise ConnectionAbortedError("the client is closed")
        if not (response.status and response.has_arrived):
            response.socket.setblocking(True)  # whoever waits for the answer has the deadline, and aborts
        if not response.status:
            with suppress(OSError):  # a server that refuses the request may say why, and close before it has all of it
                response.socket.sendall(unsent)
            response.read_head()
        return response

    def _release(self) -> None:
        with self._sockets.lock:  # keeps `abort` off a connection that has gone back to be reused
            response, self._response = self._response, None
        if response and response.is_reusable and not self.aborted:
            self._sockets.give_back(self._origin, response.socket)
        elif response:
            response.socket.close()
