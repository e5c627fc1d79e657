"""Runs the steps of an operation: on the caller's thread, or on the caller's event loop.

An operation is a generator. It yields the result of each call that may have to wait, such as `inbox.get` or a function
of the user's. The blocking runtime has already waited by then, and sends the value straight back. The async runtime
awaits it first. So the protocol is written once for both clients.
"""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Generator
from contextlib import suppress
from threading import BoundedSemaphore, get_ident

from .transport import Inbox, start_thread

TYPE_CHECKING = False
if TYPE_CHECKING:
    from asyncio import AbstractEventLoop, Future
    from typing import Any, TypeVar

    T = TypeVar("T")
    Steps = Generator[Any, Any, T]

MAX_UNHANDLED_NOTIFICATIONS = 8


class Runtime:
    """The blocking runtime."""

    blocks = True
    inbox: type[Inbox] = Inbox

    def __init__(self) -> None:
        self._notifying: set[int] = set()  # the threads that are inside `on_notification`

    def run(self, steps: Steps[T]) -> T:
        if self._notifying and get_ident() in self._notifying:
            raise RuntimeError("on_notification cannot use its client, since it runs on the thread that reads replies")
        value = None
        try:
            while True:
                value = steps.send(value)
        except StopIteration as end:
            result: T = end.value
            return result
        except BaseException:  # Ctrl-C may come between two steps
            steps.close()
            raise

    def spawn(self, steps: Steps[object]) -> None:
        """Runs an operation that nobody waits for. Any thread may call it."""
        start_thread(self.run, steps)

    def blocking(self, function: Callable[..., object], *arguments: object) -> object:
        """Calls a function of a transport that may block."""
        return function(*arguments)

    def notify(self, callback: Callable[[Any], object], notification: object) -> None:
        self._notifying.add(get_ident())
        try:
            callback(notification)
        finally:
            self._notifying.discard(get_ident())


class AsyncInbox(Inbox):
    def __init__(self) -> None:
        from asyncio import get_running_loop

        self._loop = get_running_loop()
        self._waiter: Future[None] | None = None

    def put(self, item: object, block: bool = True, timeout: float | None = None) -> None:
        super().put(item)
        _call_soon(self._loop, self._wake)

    async def take(self, seconds: float) -> Any:
        if self.empty():
            self._waiter = self._loop.create_future()
            timer = self._loop.call_later(seconds, self._wake)
            try:
                await self._waiter
            finally:
                timer.cancel()
        return None if self.empty() else self.get()

    def _wake(self) -> None:
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)


class AsyncRuntime(Runtime):
    """The runtime on the running event loop."""

    blocks = False
    inbox = AsyncInbox

    def __init__(self) -> None:
        from asyncio import get_running_loop

        self.loop = get_running_loop()
        self._thread = get_ident()
        self._tasks: set[Future[Any]] = set()
        self._room = BoundedSemaphore(MAX_UNHANDLED_NOTIFICATIONS)

    async def run_async(self, steps: Steps[T]) -> T:
        try:
            step = next(steps)
            while True:
                try:
                    value = await step if isinstance(step, Awaitable) else step
                except BaseException as error:  # a cancelled task too, so that the operation tells the server
                    step = steps.throw(error)
                else:
                    step = steps.send(value)
        except StopIteration as end:
            result: T = end.value
            return result

    def spawn(self, steps: Steps[object]) -> None:
        _call_soon(self.loop, lambda: self._keep(self.run_async(steps)))

    def blocking(self, function: Callable[..., object], *arguments: object) -> object:
        from asyncio import to_thread

        return to_thread(function, *arguments)

    def notify(self, callback: Callable[[Any], object], notification: object) -> None:
        def call(held: bool) -> None:
            if held:
                self._room.release()
            if isinstance(outcome := callback(notification), Awaitable):
                self._keep(outcome)

        if get_ident() == self._thread:
            return call(False)
        # A reader waits for the loop to catch up, so that a flood stays in the server's pipe and not in our memory.
        while not self._room.acquire(timeout=1):
            if self.loop.is_closed():
                return None
        return _call_soon(self.loop, call, True)

    def cancel_spawned(self) -> None:
        from asyncio import current_task

        for task in self._tasks - {current_task()}:
            task.cancel()

    def _keep(self, awaitable: Awaitable[object]) -> None:
        from asyncio import ensure_future

        self._tasks.add(task := ensure_future(awaitable))
        task.add_done_callback(self._tasks.discard)


def _call_soon(loop: AbstractEventLoop, function: Callable[..., object], *arguments: object) -> None:
    with suppress(RuntimeError):  # the loop is closed, so nobody waits any more
        loop.call_soon_threadsafe(function, *arguments)
