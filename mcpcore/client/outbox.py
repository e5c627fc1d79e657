"""Writing to a server that may not be reading."""

from __future__ import annotations

from collections.abc import Callable
from queue import SimpleQueue
from threading import Event, RLock

from .errors import ProtocolError
from .runtime import start_thread

MAX_BACKLOG_BYTES = 256 * 2**20
_MESSAGE_OVERHEAD = 4096  # what a waiting message counts for at least, so that small ones are bounded in number


class Outbox:
    """Makes writes in order on a thread of its own, so that no caller is blocked. Too many of them call `fail`."""

    def __init__(self, fail: Callable[[Exception], None]) -> None:
        self.backlog = 0  # the size of what has not been written yet
        self._fail = fail
        self._queue: SimpleQueue[tuple[Callable[[], object], int]] = SimpleQueue()
        self._lock = RLock()

    def put(self, write: Callable[[], object], size: int = 0) -> None:
        if size and self.backlog > MAX_BACKLOG_BYTES:
            self._fail(ProtocolError("The server does not read what it is sent."))
            return
        with self._lock:
            self._queue.put((write, size := size + _MESSAGE_OVERHEAD))
            self.backlog += size
            if self.backlog == size:
                start_thread(self._run)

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
