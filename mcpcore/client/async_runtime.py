"""How a client waits on the caller's event loop."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from functools import partial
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

    async def wait(self, inbox: Inbox, seconds: float) -> None:
        def wake() -> None:
            if not alarm.done():
                alarm.set_result(None)

        alarm, timer = self.loop.create_future(), self.loop.call_later(seconds, wake)
        inbox.wakers = [partial(self._on_loop, wake)]
        try:
            if not inbox.items:
                await alarm
        finally:
            timer.cancel()

    def spawn(self, work: Callable[[], Coroutine[Any, Any, object]]) -> None:
        self._on_loop(lambda: self._keep(work()))

    async def call(self, function: Callable[..., object], *arguments: object) -> object:
        return await outcome if isinstance(outcome := function(*arguments), Awaitable) else outcome

    async def blocking(self, function: Callable[..., object], *arguments: object) -> None:
        await asyncio.to_thread(function, *arguments)

    def notify(self, callback: Callable[[Any], object], notification: object) -> None:
        # Another thread waits for the loop to catch up, so that a flood stays with the server and not in our memory.
        while get_ident() != self._thread and not self.loop.is_closed():
            if self._room.acquire(timeout=1):
                self._on_loop(self._room.release)
                break
        self._on_loop(lambda: self._keep(callback(notification)))

    def stop(self) -> None:
        for task in self.tasks - {asyncio.current_task()}:
            task.cancel()

    def _on_loop(self, function: Callable[[], object]) -> None:
        if get_ident() == self._thread and self.loop.is_running():
            function()
        else:
            with suppress(RuntimeError):  # the loop is closed, so nobody waits any more
                self.loop.call_soon_threadsafe(function)

    def _keep(self, outcome: object) -> None:
        if isinstance(outcome, Awaitable):
            self.tasks.add(task := asyncio.ensure_future(outcome))
            task.add_done_callback(self.tasks.discard)
