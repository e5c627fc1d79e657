"""Runs the steps of an operation on the caller's event loop."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from threading import BoundedSemaphore, get_ident
from typing import TYPE_CHECKING, Any

from .runtime import Runtime
from .transport import Inbox

if TYPE_CHECKING:
    from .runtime import Steps, T

MAX_UNHANDLED_NOTIFICATIONS = 8


class AsyncInbox(Inbox):
    def __init__(self) -> None:
        self._loop, self._filled = asyncio.get_running_loop(), asyncio.Event()

    def put(self, item: object, block: bool = True, timeout: float | None = None) -> None:
        super().put(item)
        _call_soon(self._loop, self._filled.set)

    async def take(self, seconds: float) -> Any:
        while self.empty():
            self._filled.clear()
            try:
                async with asyncio.timeout(seconds):
                    await self._filled.wait()
            except TimeoutError:
                return None
        return self.get()


class AsyncRuntime(Runtime):
    blocks = False
    inbox = AsyncInbox

    def __init__(self) -> None:
        self._tasks: set[asyncio.Future[Any]] = set()
        self._loop, self._thread = asyncio.get_running_loop(), get_ident()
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
        _call_soon(self._loop, lambda: self._keep(self.run_async(steps)))

    def blocking(self, function: Callable[..., object], *arguments: object) -> object:
        return asyncio.to_thread(function, *arguments)

    def notify(self, callback: Callable[[Any], object], notification: object) -> None:
        if get_ident() == self._thread:
            return self._keep(callback(notification))
        # A reader waits for the loop to catch up, so that a flood stays in the server's pipe and not in our memory.
        while not self._room.acquire(timeout=1):
            if self._loop.is_closed():
                return None
        _call_soon(self._loop, self._room.release)
        return _call_soon(self._loop, lambda: self._keep(callback(notification)))

    def cancel_spawned(self) -> None:
        for task in self._tasks - {asyncio.current_task()}:
            task.cancel()

    def _keep(self, outcome: object) -> None:
        if isinstance(outcome, Awaitable):
            self._tasks.add(task := asyncio.ensure_future(outcome))
            task.add_done_callback(self._tasks.discard)


def _call_soon(loop: asyncio.AbstractEventLoop, function: Callable[[], object]) -> None:
    with suppress(RuntimeError):  # the loop is closed, so nobody waits any more
        loop.call_soon_threadsafe(function)
