"""One request's traffic with an ASGI host: the body in, the response out, and a watch on the client meanwhile."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Awaitable, Callable, MutableMapping
from contextlib import suppress
from typing import Any

from .messages import KEEP_ALIVE, KEEP_ALIVE_SECONDS, Part, refusal

Event = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Event]]
Send = Callable[[Event], Awaitable[None]]

_TICK_SECONDS = 0.1
_NEVER = float("inf")


class Channel:
    """Use it inside `async with channel.timeout`, which raises `TimeoutError` if the client stalls or leaves.

    A timer for each wait would cost more than the call. So one timer does all the watching, and most requests are over
    before it first ticks.
    """

    def __init__(self, loop: asyncio.AbstractEventLoop, receive: Receive, send: Send, stall_seconds: float) -> None:
        self.timeout = asyncio.Timeout(None)
        self._responding = self._left = False
        self._loop = loop
        self._receive = receive
        self._send = send
        self._stall_seconds = stall_seconds
        self._parts: asyncio.Queue[Part] = asyncio.Queue()
        self._deadline = self._written_at = _NEVER
        self._watcher: asyncio.Task[None] | None = None
        self._timer = loop.call_later(_TICK_SECONDS, self._tick)

    def close(self) -> None:
        self._timer.cancel()
        if self._watcher:
            self._watcher.cancel()

    def put(self, part: Part) -> None:
        """From any thread."""
        if not self._loop.is_closed():
            self._loop.call_soon_threadsafe(self._parts.put_nowait, part)

    async def read_body(self, check_size: Callable[[int], None]) -> bytes:
        self._deadline = time.monotonic() + self._stall_seconds
        body = bytearray()
        while (event := await self._receive())["type"] == "http.request":
            body += event.get("body", b"")
            check_size(len(body))
            if not event.get("more_body"):
                return bytes(body)
        raise ConnectionResetError

    async def relay(self) -> None:
        """Sends the response as it comes."""
        self._responding = True
        while True:
            self._deadline = _NEVER
            part = await self._parts.get()
            self._written_at = time.monotonic()
            self._deadline = self._written_at + self._stall_seconds
            await self._write(part)
            if not part.more:
                return

    async def give_up(self) -> None:
        """Responds if we have not begun to: hosts and middleware take silence for a crash, client or no client."""
        self.close()
        if self._written_at == _NEVER:
            # 499 is what nginx logs for a client that left.
            status, reason = (499, "The client left") if self._responding else (408, "The body did not arrive whole")
            with suppress(OSError):
                async with asyncio.timeout(self._stall_seconds):
                    await self._write(refusal(status, reason, {"connection": "close"}).part)

    async def _write(self, part: Part) -> None:
        if part.status:
            headers = [(name.encode(), value.encode()) for name, value in part.headers.items()]
            if not part.more:
                headers.append((b"content-length", b"%d" % len(part.body)))
            await self._send({"type": "http.response.start", "status": part.status, "headers": headers})
        await self._send({"type": "http.response.body", "body": part.body, "more_body": part.more})

    def _tick(self) -> None:
        now = time.monotonic()
        if self._left or now > self._deadline:
            return self.timeout.reschedule(self._loop.time())
        if self._responding and self._watcher is None:
            self._watcher = self._loop.create_task(self._watch())
        if now - self._written_at > KEEP_ALIVE_SECONDS and self._parts.empty():
            self._parts.put_nowait(KEEP_ALIVE)
        self._timer = self._loop.call_later(_TICK_SECONDS, self._tick)
        return None

    async def _watch(self) -> None:
        """Only a disconnect may follow the body. Middleware that has read the body may repeat it for ever, or raise."""
        with suppress(Exception):
            if (await self._receive())["type"] == "http.disconnect":
                self._left = True
