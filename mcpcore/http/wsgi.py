"""The HTTP transport for WSGI hosts. A plain function runs on the request's own thread, where the application's
context is. Async functions run on one background loop, and put their parts of the response in the request's queue.
"""

from __future__ import annotations

import atexit
import logging
from collections.abc import Callable, Iterable, Iterator
from contextvars import copy_context
from http import HTTPStatus
from queue import Empty, SimpleQueue
from typing import Any, Protocol

from ..engine.runner import Runner
from ..features.catalog import Catalog
from .endpoint import Endpoint, internal_error
from .exchange import Exchange
from .messages import EVENT_STREAM, KEEP_ALIVE, KEEP_ALIVE_SECONDS, Head, HTTPException, Part, refusal
from .origins import is_loopback
from .settings import Options, Settings

Environ = dict[str, Any]
Headers = list[tuple[str, str]]
_STATUS_LINES = {status.value: f"{status.value} {status.phrase}" for status in HTTPStatus}


class Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...


class WSGIApplication:
    """A WSGI application. A Flask view can return it, and a view of any other framework can call `respond`."""

    def __init__(self, catalog: Catalog, options: Options, identify: Callable[[Environ], object] | None) -> None:
        self._endpoint = Endpoint(catalog, Settings(identify, **options), Runner(inline=True))
        self._started = False

    def __call__(self, environ: Environ, start_response: Callable[[str, Headers], object]) -> Iterable[bytes]:
        status, headers, body = self.respond(environ, environ["wsgi.input"])
        start_response(_STATUS_LINES[status], headers)
        return body

    def respond(self, environ: Environ, stream: Readable) -> tuple[int, Headers, Iterable[bytes]]:
        """Answers one request, whose body is read from `stream`, with a status, headers and a body to iterate over."""
        endpoint = self._endpoint
        head = _head(environ)
        parts: SimpleQueue[Part] = SimpleQueue()
        exchange = endpoint.exchange(head, parts.put)
        try:
            if not self._started:
                self._start(environ)
            context = copy_context()  # the host's thread goes on to other callers
            principal = context.run(endpoint.admit, head, environ)
            context.run(endpoint.handle, exchange, self._read_body(environ, stream), principal)
        except HTTPException as refused:
            exchange.fail(refused)
        first = _first_part(exchange, parts)
        assert first.status
        return first.status, first.header_items(), _Stream(exchange, first, parts) if first.more else [first.body]

    def _start(self, environ: Environ) -> None:
        """WSGI has no start-up event, and a host may fork its workers after it has imported the application."""
        try:
            self._endpoint.runner.start(self._endpoint.catalog)
        except Exception as error:
            raise internal_error(error) from None
        self._started = True
        atexit.register(self._stop)
        if environ.get("wsgi.multiprocess") and not self._endpoint.catalog.shares_secret:
            advice = "give the Server a `secret`, or each worker will refuse the sessions that another began"
            logging.getLogger("mcpcore").warning("This host has several workers: %s", advice)

    def _stop(self) -> None:
        self._endpoint.abandon()
        self._endpoint.runner.stop()

    def _read_body(self, environ: Environ, stream: Readable) -> bytes:
        length = environ.get("CONTENT_LENGTH") or ""
        if sized := length.isdecimal() and len(length) < 19:
            self._endpoint.check_size(wanted := int(length))
        elif environ.get("wsgi.input_terminated"):  # the host has taken the chunks apart
            wanted = self._endpoint.settings.max_body_bytes + 1
        elif environ["REQUEST_METHOD"] == "POST":
            raise refusal(411, "This host needs a Content-Length")
        else:
            return b""
        body = bytearray()
        while len(body) < wanted and (data := stream.read(wanted - len(body))):
            body += data
        self._endpoint.check_size(len(body))
        if sized and len(body) < wanted:
            raise refusal(400, "The body did not arrive whole, or the application has already read it")
        return bytes(body)


def _head(environ: Environ) -> Head:
    headers = {key[5:].replace("_", "-").lower(): environ[key].strip(" \t") for key in environ if key[:5] == "HTTP_"}
    headers["content-type"] = environ.get("CONTENT_TYPE", "")
    path = environ.get("PATH_INFO", "").encode("latin-1", "replace").decode(errors="replace")
    full_path = environ.get("SCRIPT_NAME", "") + path
    on_loopback = is_loopback(environ.get("REMOTE_ADDR", ""))
    is_http10, is_threaded = environ.get("SERVER_PROTOCOL") == "HTTP/1.0", environ.get("wsgi.multithread", True)
    return Head(environ["REQUEST_METHOD"], path, full_path, headers, on_loopback, is_http10, is_threaded)


def _first_part(exchange: Exchange, parts: SimpleQueue[Part]) -> Part:
    """Only a write tells a WSGI application that its client has left, so a slow answer becomes a stream."""
    try:
        return parts.get(timeout=KEEP_ALIVE_SECONDS)
    except Empty:
        if exchange.head.accepts(EVENT_STREAM):
            exchange.open_stream()
        return parts.get()


class _Stream:
    """A response body that is still being made. The host closes it when it ends, or when the client leaves."""

    def __init__(self, exchange: Exchange, first: Part, parts: SimpleQueue[Part]) -> None:
        self._exchange = exchange
        self._part = first
        self._parts = parts

    def __iter__(self) -> Iterator[bytes]:
        yield self._part.body
        while self._part.more:
            try:
                self._part = self._parts.get(timeout=KEEP_ALIVE_SECONDS)
            except Empty:
                self._part = KEEP_ALIVE
            yield self._part.body

    def close(self) -> None:
        if self._part.more:
            self._exchange.disconnected()
