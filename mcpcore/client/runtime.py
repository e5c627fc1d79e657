"""How a client waits: on the caller's thread here, or on an event loop in `async_runtime`.

The protocol is written once, as coroutines. With this runtime every wait blocks, so a coroutine never suspends, and
`run` takes it to its end in one step, with no event loop.
"""

from __future__ import annotations

import select
import sys
import time
from collections import deque
from contextlib import contextmanager, suppress
from threading import TIMEOUT_MAX, Event, Lock, RLock, Thread, get_ident

from jsonrpc_stdio.spin import Spinner

from .errors import ProtocolError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from asyncio import AbstractEventLoop
    from collections.abc import Callable, Collection, Coroutine, Iterator
    from socket import socket
    from typing import Any, TypeVar

    T = TypeVar("T")

QUICK_MS = 5  # how long a blocking caller waits for its own answer, before it leaves that to another thread
MAX_BACKLOG_BYTES = 256 * 2**20
_MESSAGE_OVERHEAD = 4096  # what a waiting message counts for at least, so that small ones are bounded in number


class Inbox:
    """What arrives for one caller. Any thread may put, and that caller takes from `items`."""

    wakers: list[Callable[[], object]] | None = None  # one that the next `put` takes out and calls

    def __init__(self) -> None:
        self.items: list[Any] = []

    def put(self, item: object) -> None:
        self.items.append(item)
        if self.wakers:
            with suppress(IndexError):  # another thread was first
                self.wakers.pop()()


class Runtime:
    loop: AbstractEventLoop | None = None
    tasks: Collection[object] = ()  # those on the loop that nobody awaits

    def __init__(self) -> None:
        self._notifying: set[int] = set()  # the threads that are inside `on_notification`
        self._spinner = Spinner()

    def run(self, coroutine: Coroutine[Any, Any, T]) -> T:
        if self._notifying and get_ident() in self._notifying:
            coroutine.close()
            raise RuntimeError("on_notification cannot use its client, since it runs on the thread that reads replies")
        try:
            while True:
                coroutine.send(None)
        except StopIteration as end:
            result: T = end.value
            return result

    async def wait(self, inbox: Inbox, seconds: float) -> None:
        """Waits that long for the inbox to hold an item."""
        (alarm := Lock()).acquire()
        inbox.wakers = [alarm.release]
        if not inbox.items:
            alarm.acquire(timeout=min(max(seconds, 0), TIMEOUT_MAX / 2))

    def await_quick(self, poll: Callable[[int], object]) -> object:
        """Blocks for as long as a quick call takes, and says whether a `waiter`'s file has become ready."""
        return self._spinner.spin(poll) or poll(QUICK_MS)

    def spawn(self, work: Callable[[], Coroutine[Any, Any, object]]) -> None:
        """Starts work that nobody waits for. Any thread may call it."""
        start_thread(self.run, work())

    def stop(self) -> None:
        """Ends the work that was spawned, where that can be done."""

    async def call(self, function: Callable[..., object], *arguments: object) -> object:
        """Calls a function of the user's."""
        return function(*arguments)

    async def blocking(self, function: Callable[..., object], *arguments: object) -> None:
        """Calls a function of a transport that may block."""
        function(*arguments)

    def notify(self, callback: Callable[[Any], object], notification: object) -> None:
        self._notifying.add(get_ident())
        try:
            callback(notification)
        finally:
            self._notifying.discard(get_ident())


class Clock:
    """The time that time-outs are measured in. It stands still while all requests wait for the user."""

    def __init__(self) -> None:
        self.now = time.monotonic
        self._stops, self._lock = 0, Lock()

    @contextmanager
    def stopped(self) -> Iterator[None]:
        with self._lock:
            self._stops, reading = self._stops + 1, self.now()
            self.now = lambda: reading
        try:
            yield
        finally:
            with self._lock:
                self._stops, lost = self._stops - 1, time.monotonic() - reading
                if not self._stops:
                    self.now = lambda: time.monotonic() - lost


class Outbox:
    """Makes writes in order on a thread of its own, so that no caller is blocked. Too many of them call `fail`."""

    def __init__(self, fail: Callable[[Exception], None]) -> None:
        self.backlog = 0  # the size of what has not been written yet
        self._fail = fail
        self._queue: deque[tuple[Callable[[], object], int]] = deque()
        self._lock = RLock()

    def put(self, write: Callable[[], object], size: int = 0) -> None:
        if size and self.backlog > MAX_BACKLOG_BYTES:
            self._fail(ProtocolError("The server does not read what it is sent."))
            return
        with self._lock:
            self._queue.append((write, size := size + _MESSAGE_OVERHEAD))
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
            write, size = self._queue.popleft()
            write()
            with self._lock:
                self.backlog -= size
                if not self.backlog:
                    return


def waiter(file: int | socket, writing: bool = False) -> Callable[..., object]:
    """Returns a function that waits until the file is ready, for so many milliseconds if they are given."""
    if sys.platform == "win32":  # where only a socket can be waited for, and a pipe blocks
        return lambda limit=0: isinstance(file, int) or select.select([file], [], [], limit / 1000)[0]
    poll = select.poll()
    poll.register(file, select.POLLOUT if writing else select.POLLIN)
    return poll.poll


def start_thread(function: Callable[..., object], *arguments: object) -> Thread:
    thread = Thread(target=function, args=arguments, name="mcp-client", daemon=True)
    thread.start()
    return thread
