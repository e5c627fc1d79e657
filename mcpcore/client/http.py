"""The transport to a URL: Streamable HTTP, or the older HTTP+SSE if the server has nothing else.

To hand a request to another thread costs more than a quick call does. So a caller posts its own request if a connection
is idle, and a blocking caller reads an answer that comes within a few milliseconds. A thread of a pool does the rest.
Notifications and responses are posted in order by one more thread, and a legacy server's standing stream is read by
another.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from threading import Event
from urllib.parse import urljoin

from jsonrpc_stdio import to_bytes

from .. import __version__
from ..engine.pool import Pool
from ..protocol.headers import LEGAL_VALUE, NAME_PARAMS, TOKEN, encode_header
from .connection import Connection, Message, Transport
from .errors import AuthorizationError, ClientError, ConnectionLost, HTTPError, ProtocolError, SessionExpired
from .fetch import Fetch, Sockets, origin_of
from .http11 import EventStream, Response
from .runtime import start_thread
from .untrusted import excerpt

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .discovery import Discovery
    from .oauth import OAuth

MAX_CHALLENGES = 3
MAX_IN_FLIGHT = 1000
POST_SECONDS = 30  # for a message that no caller waits for
CLOSE_SECONDS = 2
_WANTS_EVENTS = {"accept": "text/event-stream"}
_POSTS_JSON = {"content-type": "application/json", "accept": "application/json, text/event-stream"}


class HttpTransport(Transport):
    is_http = True

    def __init__(self, url: str, connection: Connection) -> None:
        super().__init__(connection)
        options = connection.options
        origin_of(url)
        self._url = url
        self._headers = {"user-agent": f"mcpcore/{__version__}", "accept-encoding": "identity"}
        self._headers |= {name.lower(): value for name, value in (options.get("headers") or {}).items()}
        if (token := options.get("token")) is not None:
            self._headers["authorization"] = f"Bearer {token}"
        if (auth := options.get("auth")) and "authorization" in self._headers:
            raise ValueError("give either a token or auth, not both")
        for name, value in [*self._headers.items(), ("mcp-protocol-version", options.get("version") or "")]:
            if not (TOKEN.fullmatch(name) and LEGAL_VALUE.fullmatch(value)):
                raise ValueError(f"the header {name!r} has a character that HTTP does not allow")
        self._sockets = Sockets(options.get("ssl_context"))
        self._oauth: tuple[OAuth, Discovery] | None = auth and (auth, auth._discovery(url, self._sockets))
        self._threads = Pool(MAX_IN_FLIGHT)
        self._session: dict[str, str] = {}  # the header with its id
        self._standing: Fetch | None = None
        self._endpoint: str | None = None  # where to post under HTTP+SSE

    def post(self, message: Message) -> None:
        headers, body = self._headers_of(message), to_bytes(message.text)
        if message.id is None:
            return self._outbox.put(partial(self._post_unanswered, headers, body), len(body))
        fetch = Fetch(self._sockets)
        message.hang_up = fetch.abort
        may_begin = not (self._oauth or self._endpoint or self._outbox.backlog)
        if may_begin and fetch.begin(self._url, headers, body, self._connection.runtime):
            return self._run(message, fetch, headers, body)
        return self._threads.submit(partial(self._run_on_thread, message, fetch, headers, body))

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
        self._outbox.flush(CLOSE_SECONDS)
        if self._session:
            with suppress(RuntimeError):  # some Pythons start no thread while they exit
                start_thread(self._end_session).join(CLOSE_SECONDS)
        self._sockets.close()
        self._threads.close()

    def _end_session(self) -> None:
        with suppress(ClientError), Fetch(self._sockets) as fetch:
            self._request(fetch, "DELETE", self._session_headers())

    def _post_unanswered(self, headers: dict[str, str], body: bytes) -> None:
        # If this fails, the next request will tell its caller why.
        with suppress(ClientError), Fetch(self._sockets, POST_SECONDS) as fetch:
            self._request(fetch, "POST", headers, body).drain()

    def _run_on_thread(self, request: Message, fetch: Fetch, headers: dict[str, str], body: bytes) -> None:
        try:
            self._outbox.flush(POST_SECONDS)  # a server must have `notifications/initialized` first
            self._run(request, fetch, headers, body)
        except BaseException as error:  # the user's own sign-in function runs here too
            self._connection.settle(request.id, error)

    def _run(self, request: Message, fetch: Fetch, headers: dict[str, str], body: bytes) -> None:
        with fetch:
            response = self._request(fetch, "POST", headers, body, sign_in=True)
            if request.method == "initialize" and response.status == 200:
                self._session = {name: it for name, it in response.headers.items() if name == "mcp-session-id"}
            elif response.status == 404 and "mcp-session-id" in headers:
                raise SessionExpired(404, "The server has ended the session.")
            self._read_answer(request, fetch, response)

    def _read_answer(self, request: Message, fetch: Fetch, response: Response) -> None:
        connection, status = self._connection, response.status
        if status >= 300:
            body = response.read()
            if request.method == "initialize" and status in (400, 404, 405) and self._read_older_stream(request, fetch):
                return None
            if status not in (401, 403):
                with suppress(ProtocolError):
                    connection.deliver(body, request)
            said = f": {excerpt(body)}" if body.strip() else ""
            said += ". It wants a token" * (status == 401 and "authorization" not in self._headers)
            raise HTTPError(status, f"The server answered {request.method} with HTTP {status}{said}.")
        if self._endpoint:
            return response.drain()
        if response.is_stream:
            return self._read_answer_stream(request, fetch, response)
        if body := response.read():
            connection.deliver(body, request)
        if request.id in connection.pending:
            raise ProtocolError(f"The server answered {request.method} with HTTP {status}, and no reply.")
        return None

    def _read_answer_stream(self, request: Message, fetch: Fetch, response: Response) -> None:
        stream = EventStream()
        while response.is_stream:
            self._deliver_all(stream.read(response), request)
            if request.id not in self._connection.pending:
                return response.drain()
            # Only a legacy stream can be resumed.
            if self._connection.modern or not stream.last_id or not fetch.pause(stream.retry_seconds):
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
                    if not response.is_stream and response.status < 500:  # it has none, or the session has ended
                        return
                    failures = 0 if response.is_stream else failures + 1
                    self._deliver_all(stream.read(response))
            except ClientError:
                failures += 1
            if not fetch.pause(stream.retry_seconds + min(failures, 30)):
                return

    def _read_older_stream(self, initialize: Message, fetch: Fetch) -> bool:
        """Tries HTTP+SSE, where one stream carries every answer and its first event says where to post."""
        if self._endpoint:
            return False
        error: Exception = ConnectionLost("The server ended its event stream.")
        try:
            response = self._request(fetch, "GET", self._headers | _WANTS_EVENTS, sign_in=True)
            events = EventStream().read(response)
            kind, data = next(events, (b"", b"")) if response.is_stream else (b"", b"")
            if kind == b"endpoint" and origin_of(endpoint := urljoin(self._url, data.decode())) == origin_of(self._url):
                self._endpoint = endpoint
                self.post(initialize)
                self._deliver_all(events)
        except (ClientError, ValueError, OSError) as reason:
            error = reason
        if self._endpoint:
            self._connection.fail(error)
        return bool(self._endpoint)

    def _deliver_all(self, events: Iterator[tuple[bytes, bytes]], request: Message | None = None) -> None:
        for kind, data in events:
            if kind == b"message":
                self._connection.deliver(data, request)
            if request and request.id not in self._connection.pending:
                return

    def _get(self, fetch: Fetch, stream: EventStream) -> Response:
        resumed = {"last-event-id": stream.last_id} if stream.last_id else {}
        return self._request(fetch, "GET", self._session_headers() | _WANTS_EVENTS | resumed)

    def _headers_of(self, message: Message) -> dict[str, str]:
        headers = (self._headers if message.method == "initialize" else self._session_headers()) | _POSTS_JSON
        if self._connection.modern:
            name = message.params.get(NAME_PARAMS.get(message.method, ""))
            for header, value in (("mcp-method", message.method), ("mcp-name", name), *message.headers.items()):
                if value is not None:
                    headers[header] = encode_header(value)
        return headers

    def _session_headers(self) -> dict[str, str]:
        return {**self._headers, **self._session, "mcp-protocol-version": self._connection.version}

    def _request(
        self, fetch: Fetch, method: str, headers: dict[str, str], body: bytes = b"", sign_in: bool = False
    ) -> Response:
        """Makes a request with the OAuth token. With `sign_in`, it gets a better token if it must."""
        url = self._endpoint or self._url
        if not self._oauth:
            return fetch.request(method, url, headers, body)
        (auth, discovery), attempt = self._oauth, 0
        while True:
            token = auth._token(discovery)
            authorization = {"authorization": f"Bearer {token}"} if token else {}
            response = fetch.request(method, url, headers | authorization, body)
            challenge = response.headers.get("www-authenticate", "")
            refused = response.status == 401 or (response.status == 403 and "insufficient_scope" in challenge)
            if not (sign_in and refused):
                return response
            if attempt == MAX_CHALLENGES:
                raise AuthorizationError(f"The server refuses every token: {excerpt(challenge)}.")
            auth._answer_challenge(discovery, self._connection.clock, challenge, token, attempt)
            attempt += 1
