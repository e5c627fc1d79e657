"""The shell for ASGI servers. Async functions run on the host's event loop, and all others on threads."""

from __future__ import annotations

import asyncio
import signal
import threading
from collections.abc import Awaitable, Callable, MutableMapping
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import partial
from typing import Any

from ..server import Server
from .endpoint import Endpoint
from .exchange import Exchange
from .messages import KEEP_ALIVE, KEEP_ALIVE_SECONDS, Answered, Head, Part, header_table, refusal
from .origins import is_loopback
from .settings import Options, Settings

Event = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Event]]
Send = Callable[[Event], Awaitable[None]]


class Application:
    def __init__(self, server: Server, options: Options, identify: Callable[[Event], object] | None) -> None:
        self._settings = Settings(**options)
        self._endpoint = Endpoint(server, self._settings)
        if identify and self._settings.authenticate:
            raise ValueError("give `authenticate` or `identify`, not both")
        self._identify = identify
        self._watches_signals = False
        self._threads = ThreadPoolExecutor(self._settings.max_connections, "mcp-call")
        self._in_flight = 0

    async def __call__(self, scope: Event, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await receive()
            await send({"type": "lifespan.startup.complete"})
            await receive()
            self._endpoint.close()
            await send({"type": "lifespan.shutdown.complete"})
        elif scope["type"] == "http":
            self._in_flight += 1
            try:
                await self._serve(scope, receive, send)
            finally:
                self._in_flight -= 1

    async def _serve(self, scope: Event, receive: Receive, send: Send) -> None:
        loop = self._endpoint.runner.loop = asyncio.get_running_loop()
        if not self._watches_signals:
            self._end_streams_on_signals(loop)
        parts: asyncio.Queue[Part | None] = asyncio.Queue()
        exchange = self._endpoint.exchange(_head(scope), partial(_hand_over, loop, parts))
        try:
            principal = await self._admit(exchange.head, scope)
            body = await self._read_body(receive)
            self._threads.submit(copy_context().run, self._endpoint.handle, exchange, body, principal)
        except Answered as answered:
            exchange.put(answered.part)
        await self._relay(exchange, parts, receive, send)

    def _end_streams_on_signals(self, loop: asyncio.AbstractEventLoop) -> None:
        """A host that is told to stop first waits for open responses, and tells us nothing. Some of ours never end."""
        self._watches_signals = True

        def chained(hosts: Callable[..., object], *details: object) -> None:
            if not loop.is_closed():
                loop.call_soon_threadsafe(self._endpoint.end_streams)
            hosts(*details)

        for number in (signal.SIGINT, signal.SIGTERM):
            if callable(hosts := signal.getsignal(number)) and threading.current_thread() is threading.main_thread():
                signal.signal(number, partial(chained, hosts))

    async def _admit(self, head: Head, scope: Event) -> object:
        if not head.on_loopback and not (self._identify or self._settings.authenticate):
            raise refusal(403, "This server has no authentication, so it serves loopback only")
        if self._in_flight > self._settings.max_connections:
            raise refusal(503, "Too many connections")
        if self._settings.authenticate is None:
            self._endpoint.admit(head)
            if self._identify is None:
                return None
            if principal := self._endpoint.principal(self._identify, scope):
                return principal
            raise refusal(403, "The caller is not signed in")
        return await asyncio.get_running_loop().run_in_executor(self._threads, self._endpoint.admit, head)

    async def _read_body(self, receive: Receive) -> bytes:
        body = bytearray()
        try:
            async with asyncio.timeout(self._settings.stall_seconds):
                while (event := await receive())["type"] == "http.request":
                    body += event.get("body", b"")
                    self._endpoint.check_size(len(body))
                    if not event.get("more_body"):
                        return bytes(body)
        except TimeoutError:
            pass
        raise refusal(408, "The body did not arrive whole", {"connection": "close"})

    async def _relay(self, exchange: Exchange, parts: asyncio.Queue[Part | None], receive: Receive, send: Send) -> None:
        """Sends the response as it comes, and watches meanwhile for the client to leave."""
        watchers: list[asyncio.Task[None]] = []

        async def watch() -> None:
            while (await receive())["type"] != "http.disconnect":
                pass
            parts.put_nowait(None)

        # Most replies come before a task to watch would be worth its cost.
        timer = asyncio.get_running_loop().call_later(0.05, lambda: watchers.append(asyncio.create_task(watch())))
        whole = False
        try:
            part = await parts.get()
            while part and not whole:
                async with asyncio.timeout(self._settings.stall_seconds):
                    await _send(part, send)
                if not (whole := not part.more):
                    part = await _next_or_keep_alive(parts)
        except OSError:  # the client has gone, or has stalled
            pass
        finally:
            timer.cancel()
            for watcher in watchers:
                watcher.cancel()
            if not whole:
                exchange.disconnected()


def _head(scope: Event) -> Head:
    headers = header_table((name.decode("latin-1"), value.decode("latin-1")) for name, value in scope["headers"])
    address, port = scope.get("server") or ("", None)
    on_loopback = port is None or is_loopback(address)  # no port: a Unix socket, or no network at all
    path = scope["path"]
    return Head(scope["method"], path.removeprefix(scope.get("root_path", "")), path, headers, on_loopback)


def _hand_over(loop: asyncio.AbstractEventLoop, parts: asyncio.Queue[Part | None], part: Part) -> None:
    if not loop.is_closed():
        loop.call_soon_threadsafe(parts.put_nowait, part)


async def _next_or_keep_alive(parts: asyncio.Queue[Part | None]) -> Part | None:
    try:
        async with asyncio.timeout(KEEP_ALIVE_SECONDS):
            return await parts.get()
    except TimeoutError:
        return KEEP_ALIVE


async def _send(part: Part, send: Send) -> None:
    if part.status:
        headers = part.headers if part.more else part.headers | {"content-length": str(len(part.body))}
        encoded = [(name.encode(), value.encode()) for name, value in headers.items()]
        await send({"type": "http.response.start", "status": part.status, "headers": encoded})
    await send({"type": "http.response.body", "body": part.body, "more_body": part.more})
