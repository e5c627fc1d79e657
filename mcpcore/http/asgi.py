"""The HTTP transport for ASGI hosts. Async functions run on the host's event loop, and plain ones on a pool of threads.

Every field belongs to the host's loop.
"""

from __future__ import annotations

import asyncio
import atexit
import signal
import threading
import time
from collections.abc import Callable
from functools import partial
from itertools import starmap

from ..engine.loops import adopt_running_loop, off_loop
from ..engine.pool import Pool
from ..engine.runner import Runner
from ..errors import report
from ..features.catalog import Catalog
from .channel import Channel, Channels, Event, Receive, Send
from .endpoint import Endpoint, internal_error
from .exchange import Exchange
from .messages import Head, HTTPException, decode_field, header_table, refusal
from .origins import is_loopback
from .settings import Options, Settings

_STOP_SECONDS = 2  # a host that still sends requests this long after a signal is not stopping after all


class ASGIApplication:
    """An ASGI application, to run by itself or to mount in another."""

    def __init__(self, catalog: Catalog, options: Options, identify: Callable[[Event], object] | None) -> None:
        self._settings = Settings(identify, **options)
        self._endpoint = Endpoint(catalog, self._settings, Runner())
        self._threads = Pool(self._settings.max_connections)
        self._channels: Channels | None = None
        self._started = False
        self._stopping_until = 0.0  # set by a signal
        self._keeper: asyncio.Task[None] | None = None  # leaves a lifespan that the host knows nothing of

    async def __call__(self, scope: Event, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._serve_other(scope, receive, send)
        loop = asyncio.get_running_loop()
        channels = self._channels
        if channels is None or channels.loop is not loop:
            channels = self._move_to(loop)
        channel = Channel(channels, receive, send)
        exchange = self._endpoint.exchange(_head(scope), channel.put)
        try:
            await self._begin(exchange, channel, scope, len(channels.open))
            await channel.relay()
        except BaseException as error:
            exchange.disconnected()
            if not channel.gave_up(error):
                raise
            await channel.respond_anyway()
        finally:
            channel.close()
            if self._stopping_until and self._keeper and not channels.open:
                await self._stop()  # here, since a host that is stopping waits for its last request and no longer
        return None

    async def _begin(self, exchange: Exchange, channel: Channel, scope: Event, in_flight: int) -> None:
        endpoint, settings = self._endpoint, self._settings
        try:
            if in_flight > settings.max_connections:
                raise refusal(503, "Too many connections")
            if self._stopping_until:  # a new stream would hold the host up, and the lifespan must not begin again
                if time.monotonic() < self._stopping_until:
                    raise refusal(503, "The server is stopping")
                self._stopping_until = 0
            if not self._started:
                await self._start_mounted()
            if settings.authenticate is None and settings.identify is None:
                principal = endpoint.admit(exchange.head)
            else:
                principal = await off_loop(partial(endpoint.admit, exchange.head, scope), self._threads.submit)
            body = await channel.read_body(endpoint.check_size)
            self._threads.submit(partial(endpoint.handle, exchange, body, principal))
        except HTTPException as refused:
            exchange.fail(refused)

    async def _serve_other(self, scope: Event, receive: Receive, send: Send) -> None:
        if scope["type"] == "websocket":
            return await send({"type": "websocket.close"})  # the host answers 403
        if scope["type"] != "lifespan":
            raise ValueError(f"MCP is not served over {scope['type']!r}")
        for stage, step in (("startup", self._start), ("shutdown", self._stop)):
            await receive()
            try:
                await step()
            except Exception as error:
                report(error, "The lifespan failed")
                return await send({"type": f"lifespan.{stage}.failed", "message": repr(error)})
            await send({"type": f"lifespan.{stage}.complete"})
        return None

    async def _start(self) -> None:
        await self._endpoint.runner.start_async(self._endpoint.catalog)
        self._started = True

    async def _stop(self) -> None:
        self._started = False
        self._endpoint.abandon()
        await off_loop(self._endpoint.runner.stop)

    async def _start_mounted(self) -> None:
        """A mounted application gets no lifespan events, so it starts on its first request."""
        try:
            await self._start()
        except Exception as error:
            raise internal_error(error) from None
        if self._endpoint.catalog.lifespan and (self._keeper is None or self._keeper.done()):
            self._keeper = asyncio.create_task(self._stop_with_the_loop())

    async def _stop_with_the_loop(self) -> None:
        atexit.register(self._stop_at_exit)
        self._threads.submit(lambda: None)  # at exit, Python 3.12 would refuse to start the thread that we need
        try:
            await asyncio.Future()  # until `asyncio.run` cancels what is left
        finally:
            atexit.unregister(self._stop_at_exit)
            self._started = False
            await off_loop(self._endpoint.runner.stop, self._threads.submit)

    def _stop_at_exit(self) -> None:
        """For a host that runs its loop on a daemon thread, or stops it without cancelling what is left."""
        assert self._keeper
        if (loop := self._keeper.get_loop()).is_running():
            self._endpoint.runner.stop()
        elif not loop.is_closed():
            self._keeper.cancel()
            loop.run_until_complete(asyncio.wait([self._keeper]))

    def _move_to(self, loop: asyncio.AbstractEventLoop) -> Channels:
        """A host has one loop, but a framework's test client may make one for each request."""
        self._endpoint.runner.loop = adopt_running_loop()
        if self._channels is None and threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                if callable(handler := signal.getsignal(number)):
                    signal.signal(number, partial(self._on_signal, handler))
        self._channels = Channels(loop, self._settings.stall_seconds)
        return self._channels

    def _on_signal(self, hosts_handler: Callable[..., object], *details: object) -> None:
        """A host that is told to stop tells us nothing. It waits for open responses, some of which would never end, and
        then the process may die at once. So with no request open, we leave the lifespan before the host hears.
        """
        assert self._channels
        loop = self._channels.loop

        def tell_host(*_: object) -> None:
            self._stopping_until = time.monotonic() + _STOP_SECONDS
            hosts_handler(*details)

        if not loop.is_running() or time.monotonic() < self._stopping_until:
            hosts_handler(*details)
            return
        self._stopping_until = float("inf")
        loop.call_soon_threadsafe(self._endpoint.hang_up)
        # A host that takes its signals from the loop has heard already. It would cancel a clean-up that began now.
        has_heard = hosts_handler.__module__ == "asyncio.unix_events" or getattr(hosts_handler, "__self__", 0) is loop
        if has_heard or self._channels.open or self._keeper is None or self._keeper.done():
            tell_host()
        else:
            self._keeper.add_done_callback(tell_host)
            loop.call_soon_threadsafe(self._keeper.cancel)


def _head(scope: Event) -> Head:
    headers = header_table(list(starmap(decode_field, scope["headers"])))
    address, port = scope.get("server") or ("", 0)
    on_unix_socket = port is None and "/" in address
    on_loopback, is_http10 = on_unix_socket or is_loopback(address), scope.get("http_version") == "1.0"
    return Head(scope["method"], _below_mount(scope), scope["path"], headers, on_loopback, is_http10)


def _below_mount(scope: Event) -> str:
    path: str = scope["path"]
    root = scope.get("root_path", "")
    # `root_path` begins with a proxy's prefix, Starlette's `app_root_path`. Only some hosts put that back in `path`.
    if root and not f"{path}/".startswith(f"{root}/"):
        root = root.removeprefix(scope.get("app_root_path", root))
    return path.removeprefix(root)
