"""A bounded pool of threads for functions that may block.

`ThreadPoolExecutor` wakes a thread for each job, and with quick jobs those threads mostly fight for the interpreter's
lock. Here only one thread is being woken at a time. It wakes the next when it takes a job and finds more waiting, so a
run of quick jobs is done by one thread, while a job that blocks holds up no other.

Every field belongs to whoever holds `_lock`.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from contextvars import Context, copy_context
from threading import Lock, Thread


def start_thread(work: Callable[[], None]) -> None:
    """The thread has the caller's context variables. It is a daemon, so endless work cannot keep the process alive."""
    Thread(target=copy_context().run, args=[work], name="mcp-call", daemon=True).start()


class Pool:
    """Runs jobs on at most `size` daemon threads, which start when they are first needed."""

    def __init__(self, size: int) -> None:
        self._unstarted = size
        self._jobs: deque[tuple[Context, Callable[[], object]]] = deque()
        self._sleepers: list[Lock] = []  # each idle thread waits for its own lock to be released
        self._waking = self._closed = False
        self._lock = Lock()

    def submit(self, job: Callable[[], object]) -> None:
        """Runs the job with the caller's context variables. The job must handle its own exceptions."""
        with self._lock:
            self._jobs.append((copy_context(), job))
            self._wake_one()

    def close(self) -> None:
        """Lets each thread end once it finds no job."""
        with self._lock:
            self._closed = True
            while self._sleepers:
                self._sleepers.pop().release()

    def _wake_one(self) -> None:
        if self._waking:
            return
        if self._sleepers:
            self._sleepers.pop().release()
        elif self._unstarted:
            start_thread(self._work)
            self._unstarted -= 1
        else:
            return
        self._waking = True

    def _work(self) -> None:
        alarm, woken = Lock(), True
        alarm.acquire()
        while True:
            with self._lock:
                if woken:
                    self._waking = False
                work = self._jobs.popleft() if self._jobs else None
                if work is None and self._closed:
                    return
                if work is None:
                    self._sleepers.append(alarm)
                elif self._jobs:
                    self._wake_one()
            if woken := work is None:
                alarm.acquire()
            else:
                work[0].run(work[1])
                work = None  # so that an idle thread holds no request
