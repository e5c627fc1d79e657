"""The transport for ASGI servers. Async functions run on the host's event loop, and all others on threads."""

from __future__ import annotations

import asyncio
import signal
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import partial

from ..features.catalog import Catalog
from .channel import Channel, Event, Receive, Send
from .endpoint import Endpoint
from .exchange import Exchange
from .messages import Head, HTTPException, header_table, refusal
from .origins import is_loopback
from .settings import Options, Settings


class Application:
    def __init__(self, catalog: Catalog, options: Options, identify: Callable[[Event], object] | None) -> None:
        self._settings = Settings(**options)
        self._endpoint = Endpoint(catalog, self._settings)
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
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})  # the host answers 403
        else:
            raise ValueError(f"MCP is not served over {scope['type']!r}")

    async def _serve(self, scope: Event, receive: Receive, send: Send) -> None:
        loop = self._endpoint.runner.loop = asyncio.get_running_loop()
        if not self._watches_signals:
            self._end_streams_on_signals(loop)
        head = _head(scope)
        channel = Channel(loop, receive, send, self._settings.stall_seconds)
        exchange = self._endpoint.exchange(head, channel.put)
        try:
            async with channel.timeout:
                await self._begin(exchange, channel, scope)
                await channel.relay()
        except BaseException as error:
            exchange.disconnected()
            if not isinstance(error, OSError):  # that is, other than a client that has gone or has stalled
                raise
            await channel.give_up()
        finally:
            channel.close()

    async def _begin(self, exchange: Exchange, channel: Channel, scope: Event) -> None:
        try:
            principal = await self._admit(exchange.head, scope)
            body = await channel.read_body(self._endpoint.check_size)
            self._threads.submit(copy_context().run, self._endpoint.handle, exchange, body, principal)
        except HTTPException as refused:
            exchange.put(refused.part)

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


def _head(scope: Event) -> Head:
    headers = header_table((name.decode("latin-1"), value.decode("latin-1")) for name, value in scope["headers"])
    address, port = scope.get("server") or ("", None)
    on_loopback = port is None or is_loopback(address)  # no port: a Unix socket, or no network at all
    return Head(scope["method"], _below_mount(scope), scope["path"], headers, on_loopback)


def _below_mount(scope: Event) -> str:
    path: str = scope["path"]
    root = scope.get("root_path", "")
    # `root_path` begins with a proxy's prefix, Starlette's `app_root_path`. Only some hosts put that back in `path`.
    if not f"{path}/".startswith(f"{root}/"):
        root = root.removeprefix(scope.get("app_root_path", root))
    return path.removeprefix(root)
