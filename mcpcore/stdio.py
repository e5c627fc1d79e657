"""MCP on the process's own stdin and stdout.

The main thread reads, and runs every function that is not `async`, one at a time and in order of arrival. Only while
a call is in flight that could be cancelled or overtaken does a second thread stand in as the reader.
"""

from __future__ import annotations

import time

from jsonrpc_stdio import Stdio

from .engine.runner import MAX_CALLS, Runner
from .engine.session import Session

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from queue import SimpleQueue

    from jsonrpc_stdio import Pipe

    from .engine.runner import Job
    from .features.catalog import Catalog


def serve(catalog: Catalog) -> None:
    with Stdio() as pipe:
        MainThread(catalog, pipe).serve()


class MainThread(Runner):
    def __init__(self, catalog: Catalog, pipe: Pipe) -> None:
        super().__init__()
        self._pipe = pipe
        self._session = Session(catalog, self, pipe)
        self._jobs: SimpleQueue[Callable[[], None] | None] | None = None  # None only wakes the main thread
        self._interactive: set[Job] = set()
        self._standing_in = False

    def serve(self) -> None:
        lines = self._pipe.feed(self._session)
        try:
            for _ in lines:
                if self.calls and not self._work(lines):
                    break
            self._session.hang_up()
        finally:
            self._session.abandon()

    def begin(self, call: Job) -> None:
        # A pipe can simply be left unread, as long as some call can end without it.
        while (
            self._standing_in and len(self.calls) >= MAX_CALLS and not all(c.awaits_client for c in self.calls.copy())
        ):
            time.sleep(0.001)
        super().begin(call)
        self._queue()
        if not call.is_plain:
            self._interactive.add(call)

    def end(self, call: Job) -> None:
        super().end(call)
        self._interactive.discard(call)
        if self._is_over() or not self._standing_in:
            self._queue().put(None)

    def submit(self, job: Callable[[], None]) -> None:
        self._queue().put(job)

    def _queue(self) -> SimpleQueue[Callable[[], None] | None]:
        if self._jobs is None:
            from queue import SimpleQueue

            self._jobs = SimpleQueue()
        return self._jobs

    def _is_over(self) -> bool:
        session = self._session
        return self._pipe.broken or (
            session.closed and all(c.request is not session.last_request for c in self.calls.copy())
        )

    def _work(self, lines: Iterator[None]) -> bool:
        """Runs jobs until no call is left and reading is ours again. False if the session ended first."""
        from threading import Thread

        self.free, self._standing_in = False, True
        Thread(target=self._stand_in, args=(lines,), name="mcp-reader", daemon=True).start()
        while (self._standing_in or self.calls) and not self._is_over():
            if job := self._queue().get():
                job()
        self.free = True
        return not self._is_over()

    def _stand_in(self, lines: Iterator[None]) -> None:
        try:
            for _ in lines:
                if not self._interactive:
                    return
            self._session.hang_up()
        finally:
            self._standing_in = False
            self._queue().put(None)
