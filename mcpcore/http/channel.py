"""One request's traffic with an ASGI host: the body in, the response out, and a watch on the client meanwhile.

Everything here belongs to the host's event loop, except `put`, which any thread may call.
"""

from __future__ import annotations

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable, MutableMapping
from contextlib import suppress
from typing import Any

from .messages import KEEP_ALIVE, KEEP_ALIVE_SECONDS, Part, refusal

Event = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Event]]
Send = Callable[[Event], Awaitable[None]]

_TICK_SECONDS = 0.1
_NEVER = float("inf")


class Channels:
    """The open channels of one event loop.

    A timer for each request, or waking the loop for each reply, would cost more than the call. So they share one timer,
    and one wake-up delivers every part that has arrived.
    """

    def __init__(self, loop: asyncio.AbstractEventLoop, stall_seconds: float) -> None:
        self.loop = loop
        self.stall_seconds = stall_seconds
        self.open: set[Channel] = set()
        self._arrived: deque[tuple[Channel, Part]] = deque()
        self._delivering = self._ticking = False

    def add(self, channel: Channel) -> None:
        self.open.add(channel)
        if not self._ticking:
            self._ticking = True
            self.loop.call_later(_TICK_SECONDS, self._tick)

    def put(self, channel: Channel, part: Part) -> None:
        self._arrived.append((channel, part))
        if not self._delivering and not self.loop.is_closed():
            self._delivering = True
            self.loop.call_soon_threadsafe(self._deliver)

    def _deliver(self) -> None:
        self._delivering = False  # first, so that a part which we miss below asks again
        while self._arrived:
            channel, part = self._arrived.popleft()
            channel.deliver(part)

    def _tick(self) -> None:
        now = time.monotonic()
        for channel in self.open:
            channel.tick(now)
        self._ticking = bool(self.open)
        if self._ticking:
            self.loop.call_later(_TICK_SECONDS, self._tick)


class Channel:
    """If the client stalls or leaves, the request's task is cancelled, and `gave_up` tells that from other causes."""

    _responding = _left = _cancelled = False
    _deadline = _written_at = _NEVER
    _watcher: asyncio.Task[None] | None = None
    _waiter: asyncio.Future[None] | None = None

    def __init__(self, channels: Channels, receive: Receive, send: Send) -> None:
        self._channels = channels
        self._receive = receive
        self._send = send
        self._task: Any = asyncio.current_task(channels.loop)
        self._parts: deque[Part] = deque()
        channels.add(self)

    def close(self) -> None:
        self._channels.open.discard(self)
        if self._watcher:
            self._watcher.cancel()

    def put(self, part: Part) -> None:
        self._channels.put(self, part)

    def deliver(self, part: Part) -> None:
        self._parts.append(part)
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)

    async def read_body(self, check_size: Callable[[int], None]) -> bytes:
        self._deadline = time.monotonic() + self._channels.stall_seconds
        chunks, size = [], 0
        while (event := await self._receive())["type"] == "http.request":
            chunks.append(event.get("body", b""))
            check_size(size := size + len(chunks[-1]))
            if not event.get("more_body"):
                return b"".join(chunks)
        raise ConnectionResetError

    async def relay(self) -> None:
        """Sends the response as it comes."""
        self._responding = True
        while True:
            if not self._parts:
                self._deadline = _NEVER
                self._waiter = self._channels.loop.create_future()
                await self._waiter
            part = self._parts.popleft()
            self._written_at = time.monotonic()
            self._deadline = self._written_at + self._channels.stall_seconds
            await self._write(part)
            if not part.more:
                return

    def gave_up(self, error: BaseException) -> bool:
        """Whether an exception only means that the client has gone or has stalled."""
        if self._cancelled and isinstance(error, asyncio.CancelledError):
            return bool(self._task.uncancel() == 0)
        return isinstance(error, OSError)

    async def respond_anyway(self) -> None:
        """Responds if we have not begun to: hosts and middleware take silence for a crash, client or no client."""
        self.close()
        if self._written_at == _NEVER:
            # 499 is what nginx logs for a client that left.
            status, reason = (499, "The client left") if self._responding else (408, "The body did not arrive whole")
            with suppress(OSError):
                async with asyncio.timeout(self._channels.stall_seconds):
                    await self._write(refusal(status, reason, {"connection": "close"}).part)

    def tick(self, now: float) -> None:
        if self._left or now > self._deadline:
            self._cancelled = self._cancelled or self._task.cancel()
        elif self._responding and self._watcher is None:
            self._watcher = self._channels.loop.create_task(self._watch())
        elif now - self._written_at > KEEP_ALIVE_SECONDS and not self._parts:
            self.deliver(KEEP_ALIVE)

    async def _write(self, part: Part) -> None:
        if part.status:
            headers = [(name.encode(), value.encode()) for name, value in part.header_items()]
            await self._send({"type": "http.response.start", "status": part.status, "headers": headers})
        await self._send({"type": "http.response.body", "body": part.body, "more_body": part.more})

    async def _watch(self) -> None:
        """Only a disconnect may follow the body. Middleware that has read the body may repeat it for ever, or raise."""
        with suppress(Exception):
            if (await self._receive())["type"] == "http.disconnect":
                self._left = True
