"""The transport to a URL: Streamable HTTP, or the older HTTP+SSE if the server has nothing else.

A thread of a pool posts each request and reads its answer. Notifications and responses are posted in order by one
more thread, and a legacy server's standing stream is read by another.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from http.client import HTTPResponse
from ssl import SSLContext
from threading import Event
from typing import TYPE_CHECKING
from urllib.parse import urljoin

from jsonrpc_stdio import to_bytes

from .. import __version__
from ..engine.pool import Pool
from ..protocol.headers import LEGAL_VALUE, NAME_PARAMS, TOKEN, encode_header
from .connection import Connection, Message, Transport
from .errors import AuthorizationError, ClientError, ConnectionLost, HTTPError, ProtocolError, SessionExpired
from .fetch import EventStream, Fetch, Sockets, origin_of, read_body
from .outbox import Outbox
from .runtime import start_thread
from .untrusted import excerpt

if TYPE_CHECKING:
    from .oauth import OAuth

EVENTS = "text/event-stream"
MAX_CHALLENGES = 3
MAX_IN_FLIGHT = 1000
POST_SECONDS = 30  # for a message that no caller waits for
CLOSE_SECONDS = 2


class HttpTransport(Transport):
    is_http = True

    def __init__(
        self,
        url: str,
        token: str | None,
        headers: Mapping[str, str] | None,
        auth: OAuth | None,
        ssl_context: SSLContext | None,
    ) -> None:
        origin_of(url)
        self._url = url
        self._auth = auth
        self._headers = {"user-agent": f"mcpcore/{__version__}"}
        self._headers |= {name.lower(): value for name, value in (headers or {}).items()}
        if token is not None:
            self._headers["authorization"] = f"Bearer {token}"
        if auth and "authorization" in self._headers:
            raise ValueError("give either a token or auth, not both")
        for name, value in self._headers.items():
            if not (TOKEN.fullmatch(name) and LEGAL_VALUE.fullmatch(value)):
                raise ValueError(f"the header {name!r} has a character that HTTP does not allow")
        self._sockets = Sockets(ssl_context)
        self._threads = Pool(MAX_IN_FLIGHT)
        self._fetches: dict[Message, Fetch] = {}
        self._session: str | None = None
        self._standing: Fetch | None = None
        self._endpoint: str | None = None  # where to post under HTTP+SSE

    async def open(self, connection: Connection) -> None:
        self._connection = connection
        self._outbox = Outbox(connection.fail)

    def send(self, message: Message) -> None:
        if message.id is None:
            self._outbox.put(partial(self._post_unanswered, message), len(message.text))
        else:
            fetch = self._fetches[message] = Fetch(self._sockets)
            self._threads.submit(partial(self._run_request, message, fetch))

    def hang_up(self, request: Message) -> None:
        if fetch := self._fetches.get(request):
            fetch.abort()

    def open_stream(self) -> None:
        if self._endpoint is None:
            if self._standing:
                self._standing.abort()
            self._standing = Fetch(self._sockets)
            opened = Event()
            # In the outbox, it comes after `notifications/initialized` and before any request.
            self._outbox.put(partial(start_thread, self._read_standing_stream, self._standing, opened))
            self._outbox.put(partial(opened.wait, 1))  # some servers hold back their headers until they have an event
            self._outbox.flush(1)

    def close(self) -> None:
        if self._sockets.closed.is_set():
            return
        self._outbox.flush(CLOSE_SECONDS)
        if self._session:
            with suppress(RuntimeError):  # some Pythons start no thread while they exit
                start_thread(self._end_session).join(CLOSE_SECONDS)
        self._sockets.close()
        self._threads.close()

    def _end_session(self) -> None:
        with suppress(ClientError), Fetch(self._sockets) as fetch:
            self._request(fetch, "DELETE", self._url, self._session_headers())

    def _post_unanswered(self, message: Message) -> None:
        # If this fails, the next request will tell its caller why.
        with suppress(ClientError), Fetch(self._sockets, POST_SECONDS) as fetch:
            self._post(fetch, message)
            fetch.drain()

    def _run_request(self, request: Message, fetch: Fetch) -> None:
        try:
            self._outbox.flush(POST_SECONDS)  # a server must have `notifications/initialized` first
            with fetch:
                self._exchange(request, fetch)
        except BaseException as error:  # the user's own sign-in function runs here too
            self._connection.settle(request.id, error)
        finally:
            del self._fetches[request]

    def _exchange(self, request: Message, fetch: Fetch) -> None:
        connection, had_session = self._connection, self._session is not None
        response = self._post(fetch, request)
        if request.method == "initialize":
            if response.status in (400, 404, 405) and self._endpoint is None and self._open_older_transport():
                response = self._post(fetch, request)
            elif response.status == 200:
                self._session = response.getheader("mcp-session-id")
        elif response.status == 404 and had_session:
            raise SessionExpired(404, "The server has ended the session.")
        if response.status >= 300:
            body = read_body(response)
            if response.status not in (401, 403):
                with suppress(ProtocolError):
                    connection.deliver(body, request)
            said = f": {excerpt(body)}" if body.strip() else ""
            said += ". It wants a token" * (response.status == 401 and "authorization" not in self._headers)
            raise HTTPError(response.status, f"The server answered {request.method} with HTTP {response.status}{said}.")
        if self._endpoint:
            return fetch.drain()
        if _is_stream(response):
            return self._read_answer_stream(request, fetch, response)
        if body := read_body(response):
            connection.deliver(body, request)
        if request.id in connection.pending:
            raise ProtocolError(f"The server answered {request.method} with HTTP {response.status}, and no reply.")
        return None

    def _read_answer_stream(self, request: Message, fetch: Fetch, response: HTTPResponse) -> None:
        stream = EventStream()
        while _is_stream(response):
            self._deliver_all(stream.read(response), request)
            if request.id not in self._connection.pending:
                return fetch.drain()
            # Only a legacy stream can be resumed.
            if self._connection.modern or not stream.last_id or fetch.aborted.wait(stream.retry_seconds):
                break
            response = self._get(fetch, stream)
        raise ConnectionLost(f"The server ended its stream before it answered {request.method}.")

    def _read_standing_stream(self, fetch: Fetch, opened: Event) -> None:
        stream, failures = EventStream(), 0
        while True:
            try:
                with fetch:
                    response = self._get(fetch, stream)
                    opened.set()
                    if not _is_stream(response) and response.status < 500:  # it has none, or the session has ended
                        return
                    failures = 0 if _is_stream(response) else failures + 1
                    self._deliver_all(stream.read(response))
            except ClientError:
                failures += 1
            if self._sockets.closed.wait(stream.retry_seconds + min(failures, 30)) or fetch.aborted.is_set():
                return

    def _open_older_transport(self) -> bool:
        """Tries HTTP+SSE, where one stream carries every answer and its first event says where to post."""

        def read() -> None:
            error: Exception = ConnectionLost("The server ended its event stream.")
            try:
                with Fetch(self._sockets) as fetch:
                    response = self._request(fetch, "GET", self._url, {"accept": EVENTS}, sign_in=True)
                    events = EventStream().read(response)
                    kind, data = next(events, ("", b"")) if _is_stream(response) else ("", b"")
                    endpoint = urljoin(self._url, data.decode())
                    if kind == "endpoint" and origin_of(endpoint) == origin_of(self._url):
                        self._endpoint = endpoint
                        decided.set()
                        self._deliver_all(events)
            except (ClientError, ValueError) as reason:
                error = reason
            if self._endpoint:
                self._connection.fail(error)
            decided.set()

        decided = Event()
        start_thread(read)
        decided.wait()
        return self._endpoint is not None

    def _deliver_all(self, events: Iterator[tuple[str, bytes]], request: Message | None = None) -> None:
        for kind, data in events:
            if kind == "message":
                self._connection.deliver(data, request)
            if request and request.id not in self._connection.pending:
                return

    def _post(self, fetch: Fetch, message: Message) -> HTTPResponse:
        headers = {"content-type": "application/json", "accept": f"application/json, {EVENTS}"}
        if message.method != "initialize":
            headers |= self._session_headers()
        if self._connection.modern:
            name = (message.params or {}).get(NAME_PARAMS.get(message.method, ""))
            named = {"mcp-method": message.method, "mcp-name": name, **message.headers}
            headers |= {name: encode_header(it) for name, it in named.items() if it is not None}
        url = self._endpoint or self._url
        return self._request(fetch, "POST", url, headers, to_bytes(message.text), sign_in=message.id is not None)

    def _get(self, fetch: Fetch, stream: EventStream) -> HTTPResponse:
        return self._request(fetch, "GET", self._url, {"accept": EVENTS, **self._session_headers(stream.last_id)})

    def _session_headers(self, last_event: str = "") -> dict[str, str]:
        version = self._connection.version
        headers = {"mcp-session-id": self._session, "mcp-protocol-version": version, "last-event-id": last_event}
        return {name: value for name, value in headers.items() if value}

    def _request(
        self,
        fetch: Fetch,
        method: str,
        url: str,
        headers: dict[str, str],
        body: bytes | None = None,
        sign_in: bool = False,
    ) -> HTTPResponse:
        """Makes a request with the caller's headers and token. With `sign_in`, it gets a better token if it must."""
        headers = self._headers | headers
        if self._auth is None:
            return fetch.request(method, url, headers, body)
        attempt = 0
        while True:
            token = self._auth._token(self._url, self._sockets)
            authorization = {"authorization": f"Bearer {token}"} if token else {}
            response = fetch.request(method, url, headers | authorization, body)
            challenge = response.getheader("www-authenticate", "")
            refused = response.status == 401 or (response.status == 403 and "insufficient_scope" in challenge)
            if not (sign_in and refused):
                return response
            if attempt == MAX_CHALLENGES:
                raise AuthorizationError(f"The server refuses every token: {excerpt(challenge)}.")
            self._auth._answer_challenge(self._url, self._sockets, self._connection.clock, challenge, token, attempt)
            attempt += 1


def _is_stream(response: HTTPResponse) -> bool:
    return response.status == 200 and response.headers.get_content_type() == EVENTS
