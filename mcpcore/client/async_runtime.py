"""How a client waits on the caller's event loop."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from threading import BoundedSemaphore, get_ident
from typing import Any

from .runtime import Inbox, Runtime

MAX_UNHANDLED_NOTIFICATIONS = 8


class AsyncRuntime(Runtime):
    loop: asyncio.AbstractEventLoop

    def __init__(self) -> None:
        self.loop, self._thread = asyncio.get_running_loop(), get_ident()
        self.tasks: set[asyncio.Future[Any]] = set()
        self._room = BoundedSemaphore(MAX_UNHANDLED_NOTIFICATIONS)

    def inbox(self) -> Inbox:
        return _AsyncInbox(self)

    def spawn(self, work: Callable[[], Coroutine[Any, Any, object]]) -> None:
        self.on_loop(lambda: self._keep(work()))

    async def call(self, function: Callable[..., object], *arguments: object) -> object:
        return await outcome if isinstance(outcome := function(*arguments), Awaitable) else outcome

    async def blocking(self, function: Callable[..., object], *arguments: object) -> None:
        await asyncio.to_thread(function, *arguments)

    def notify(self, callback: Callable[[Any], object], notification: object) -> None:
        # Another thread waits for the loop to catch up, so that a flood stays with the server and not in our memory.
        while get_ident() != self._thread and not self.loop.is_closed():
            if self._room.acquire(timeout=1):
                self.on_loop(self._room.release)
                break
        self.on_loop(lambda: self._keep(callback(notification)))

    def stop(self) -> None:
        for task in self.tasks - {asyncio.current_task()}:
            task.cancel()

    def on_loop(self, function: Callable[[], object]) -> None:
        if get_ident() == self._thread and self.loop.is_running():
            function()
        else:
            with suppress(RuntimeError):  # the loop is closed, so nobody waits any more
                self.loop.call_soon_threadsafe(function)

    def _keep(self, outcome: object) -> None:
        if isinstance(outcome, Awaitable):
            self.tasks.add(task := asyncio.ensure_future(outcome))
            task.add_done_callback(self.tasks.discard)


class _AsyncInbox(Inbox):
    _waiter: asyncio.Future[None] | None = None

    def __init__(self, runtime: AsyncRuntime) -> None:
        self._runtime = runtime

    def put(self, item: object, block: bool = True, timeout: float | None = None) -> None:
        super().put(item)
        self._runtime.on_loop(self._wake)

    async def wait(self, seconds: float) -> Any:
        if self.empty():
            self._waiter = self._runtime.loop.create_future()
            timer = self._runtime.loop.call_later(seconds, self._wake)
            try:
                await self._waiter
            finally:
                timer.cancel()
        return None if self.empty() else self.get()

    def _wake(self) -> None:
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)
