"""What the connection asks of a transport, and what transports have in common."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from queue import Empty, SimpleQueue
from threading import TIMEOUT_MAX, Event, Lock, RLock, Thread

from jsonrpc_stdio import MAX_LINE_BYTES

from .errors import ProtocolError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Protocol, TypeVar

    T = TypeVar("T")
    Json = dict[str, Any]

    class Receiver(Protocol):
        """The connection, as a transport sees it. Any thread may call it."""

        clock: Clock

        def deliver(self, data: bytes, request: Message | None = None) -> None:
            """Takes one message, which came in answer to `request` if that is known. Raises `ProtocolError` on junk."""

        def awaits(self, request_id: int | None) -> bool:
            """Says whether the request is still unanswered."""

        def settle(self, request_id: Any, outcome: object) -> bool:
            """Ends one request with a result or an exception."""

        def fail(self, error: Exception) -> None:
            """Ends every request, now and later."""


MAX_MESSAGE_BYTES = MAX_LINE_BYTES
MAX_BACKLOG_BYTES = 8 * MAX_MESSAGE_BYTES
_MESSAGE_OVERHEAD = 4096  # what a waiting message counts for at least, so that small ones are bounded in number


class Message:
    """One message on its way to the server. Only a request has an `id`, and only a response has no `method`."""

    id: int | None = None
    headers: dict[str, object] | None = None  # the arguments that HTTP repeats as headers

    def __init__(self, version: str | None, text: str, method: str = "", params: Json | None = None) -> None:
        self.version = version
        self.text = text
        self.method = method
        self.params = params


class Inbox(SimpleQueue["Any"]):
    """What arrives for one request. Any thread may put, and one operation takes."""

    def take(self, seconds: float) -> Any:
        """Returns the next item, or `None` if none comes in time."""
        try:
            return self.get(timeout=min(max(seconds, 0), TIMEOUT_MAX / 2))
        except Empty:
            return None


class Clock:
    """The time that time-outs are measured in. It stands still while the client waits for its user."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._stops = 0
        self._state: tuple[float, float | None] = (0.0, None)  # the time lost so far, and the reading if stopped

    def now(self) -> float:
        lost, reading = self._state
        return time.monotonic() - lost if reading is None else reading

    @contextmanager
    def stopped(self) -> Iterator[None]:
        with self._lock:
            self._stops += 1
            self._state = (0.0, self.now())
        try:
            yield
        finally:
            with self._lock:
                self._stops -= 1
                if not self._stops:
                    self._state = (time.monotonic() - self.now(), None)


class Transport:
    """Carries messages to one server, and hands what comes back to a `Receiver`."""

    is_http = False
    uses_loop = False  # whether it runs on the caller's event loop, and so cannot be closed after that

    def open(self, receiver: Receiver) -> None:
        """Gets ready to send. It may block briefly."""
        raise NotImplementedError

    def send(self, message: Message) -> None:
        """Sends a message without waiting for the server."""
        raise NotImplementedError

    def close(self) -> None:
        """Frees everything, in bounded time. It may be called twice."""
        raise NotImplementedError

    def take(self, inbox: Inbox, seconds: float) -> Any:
        """Does what `inbox.take` does, for a caller whose thread may block. It may return `None` early."""
        return inbox.take(seconds)

    def hang_up(self, request: Message) -> None:
        """Stops reading the answer to a request, where each has a stream of its own."""

    def open_stream(self) -> None:
        """Makes sure that what a legacy server sends outside any request can arrive."""

    def last_words(self) -> str:
        """Returns what may explain the server's silence, as an addition to an error message."""
        return ""


class Outbox:
    """Makes writes in order on a thread of its own, so that a server that does not read blocks no caller."""

    def __init__(self, receiver: Receiver) -> None:
        self.backlog = 0  # the size of what has not been written yet
        self._receiver = receiver
        self._queue: SimpleQueue[tuple[Callable[[], object], int]] = SimpleQueue()
        self._lock = RLock()

    def put(self, write: Callable[[], object], size: int = 0) -> None:
        if size and self.backlog > MAX_BACKLOG_BYTES:
            return self._receiver.fail(ProtocolError("The server does not read what it is sent."))
        with self._lock:
            self._queue.put((write, size := size + _MESSAGE_OVERHEAD))
            self.backlog += size
            if self.backlog == size:
                start_thread(self._run)
        return None

    def flush(self, seconds: float) -> None:
        """Waits until all that was put has been written."""
        if self.backlog:
            self.put((written := Event()).set)
            written.wait(seconds)

    def _run(self) -> None:
        while True:
            write, size = self._queue.get()
            write()
            with self._lock:
                self.backlog -= size
                if not self.backlog:
                    return


def start_thread(function: Callable[..., object], *arguments: object) -> Thread:
    thread = Thread(target=function, args=arguments, name="mcp-client", daemon=True)
    thread.start()
    return thread


def field(value: object, key: str, kind: type[T]) -> T:
    """Returns a member of an object from the server, or an empty value if it is missing or of another type."""
    member = value.get(key) if isinstance(value, dict) else None
    return member if isinstance(member, kind) else kind()


def too_large(what: str) -> ProtocolError:
    return ProtocolError(f"The server sent {what} of over {MAX_MESSAGE_BYTES >> 20} MiB.")
