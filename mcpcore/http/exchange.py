"""One HTTP response as an outlet: plain JSON if the reply is all there is to say, an event stream otherwise."""

from __future__ import annotations

import json
from collections.abc import Callable
from threading import Lock

from jsonrpc_stdio import INVALID_REQUEST, METHOD_NOT_FOUND, PARSE_ERROR, Outlet, RpcError, to_bytes

from ..protocol.revisions import HEADER_MISMATCH, MISSING_CAPABILITY, UNSUPPORTED_VERSION
from .messages import EVENT_STREAM, IS_JSON, JSON, Emit, Head, HTTPException, Part

# Other errors travel with 200. In a legacy session 404 would mean that the session is gone.
_LEGACY_STATUS = {PARSE_ERROR: 400, INVALID_REQUEST: 400}
_MODERN_STATUS = dict.fromkeys((*_LEGACY_STATUS, HEADER_MISMATCH, MISSING_CAPABILITY, UNSUPPORTED_VERSION), 400)
_MODERN_STATUS[METHOD_NOT_FOUND] = 404
_STREAM_HEADERS = {"content-type": EVENT_STREAM, "cache-control": "no-cache", "x-accel-buffering": "no"}


class Exchange(Outlet):
    """The response to one request. Its status waits until there is something to send, as an error may need a 400.

    Any thread may send. The lock keeps the parts in order, and nothing follows the last one.
    """

    def __init__(self, head: Head, emit: Emit, headers: dict[str, str]) -> None:
        self.head = head
        self.headers = headers
        self.modern = False
        self.owes_reply = False
        self.on_finish: Callable[[], object] | None = None
        self._on_disconnect: Callable[[], None] | None = None
        self._emit: Emit | None = emit
        self._streaming = False
        self._left = False
        self._lock = Lock()

    def disconnected(self) -> None:
        """For the transport to call if the client leaves before the response is whole."""
        self._emit, self._left = None, True
        if action := self._on_disconnect:
            action()

    def when_disconnected(self, action: Callable[[], None]) -> None:
        """Set it once there is something to undo: the client may have left by then."""
        if self._emit:
            self._on_disconnect = action
        if self._left:
            action()

    def fail(self, refused: HTTPException) -> None:
        """Ends the response with a refusal or, if a stream has begun, just ends it."""
        self.put(Part(None) if self._streaming else refused.part)

    def open_stream(self) -> None:
        self.put(Part(None, b":\n\n", more=True))

    def send(self, encoded: str) -> None:
        # A client that takes only JSON can do without progress and logs, but not without a question.
        if self._streaming or self.head.accepts(EVENT_STREAM) or "id" in json.loads(encoded):
            self.put(Part(None, _event(encoded), more=True))

    def finish(self, encoded: str | None, error: RpcError | None = None) -> None:
        # The callbacks refer to this exchange. Without them, a request is freed at once and not by the collector.
        on_finish, self.on_finish, self._on_disconnect = self.on_finish, None, None
        if on_finish:
            on_finish()
        status = (_MODERN_STATUS if self.modern else _LEGACY_STATUS).get(error.code, 200) if error else 200
        if encoded is None:
            self.put(Part(None if self.owes_reply or self._streaming else 202))
        elif self._streaming or (status == 200 and not self.head.accepts(JSON)):
            self.put(Part(None, _event(encoded)))
        else:
            self.put(Part(status, to_bytes(encoded), IS_JSON))

    def put(self, part: Part) -> None:
        with self._lock:
            if part.status is None and not self._streaming:
                self._streaming = True
                part.status, part.headers = 200, _STREAM_HEADERS
            if part.status and self.headers:
                part.headers = (part.headers or {}) | self.headers
            if self.head.method == "HEAD":
                part.body = b""
            emit = self._emit
            if not part.more:
                self._emit = None
            if emit:
                emit(part)


def _event(encoded: str) -> bytes:
    return b"event: message\ndata: %b\n\n" % to_bytes(encoded)
