"""How a client waits: on the caller's thread here, or on an event loop in `async_runtime`.

The protocol is written once, as coroutines. With this runtime every wait blocks, so a coroutine never suspends, and
`run` takes it to its end in one step, with no event loop.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Collection, Coroutine, Iterator
from contextlib import contextmanager
from queue import Empty, SimpleQueue
from threading import TIMEOUT_MAX, Lock, Thread, get_ident

TYPE_CHECKING = False
if TYPE_CHECKING:
    from asyncio import AbstractEventLoop
    from typing import Any, TypeVar

    T = TypeVar("T")


class Inbox(SimpleQueue["Any"]):
    """What arrives for one request. Any thread may put, and one caller takes."""

    def take(self, seconds: float) -> Any:
        """Returns the next item, or `None` if none comes in time."""
        try:
            return self.get(timeout=min(max(seconds, 0), TIMEOUT_MAX / 2))
        except Empty:
            return None

    async def wait(self, seconds: float) -> Any:
        """Does what `take` does, in the way of its runtime."""
        return self.take(seconds)


class Runtime:
    loop: AbstractEventLoop | None = None
    tasks: Collection[object] = ()  # those on the loop that nobody awaits

    def __init__(self) -> None:
        self._notifying: set[int] = set()  # the threads that are inside `on_notification`

    def inbox(self) -> Inbox:
        return Inbox()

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


def start_thread(function: Callable[..., object], *arguments: object) -> Thread:
    thread = Thread(target=function, args=arguments, name="mcp-client", daemon=True)
    thread.start()
    return thread
