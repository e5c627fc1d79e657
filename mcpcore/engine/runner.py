"""Where a call runs when it cannot be answered on the spot. No thread or event loop exists before one is needed."""

from __future__ import annotations

from _thread import allocate_lock

from jsonrpc_stdio import INTERNAL_ERROR, RpcError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from asyncio import AbstractEventLoop
    from collections.abc import Callable, Coroutine
    from concurrent.futures import Future
    from typing import Any

    from ..protocol.request import Request

MAX_CALLS = 1000

_loop: AbstractEventLoop | None = None
_loop_lock = allocate_lock()


class Job:
    """A request that is still being answered, as its session and its runner see it."""

    id: int | str
    owner: object  # the session
    request: Request
    is_plain = True  # nothing can be heard from it, or said to it, while it runs
    cancelled = False

    @property
    def awaits_client(self) -> bool:
        return False

    def cancel(self) -> None:
        raise NotImplementedError


class Runner:
    """Gives each plain function a thread, and each coroutine to one event loop: the host's, if `loop` is set."""

    def __init__(self) -> None:
        self.free = True  # whether a plain function may run on the thread that received its request
        self.loop: AbstractEventLoop | None = None
        self.calls: set[Job] = set()

    def begin(self, call: Job) -> None:
        if len(self.calls) >= MAX_CALLS:
            raise RpcError(INTERNAL_ERROR, f"The server is busy with {MAX_CALLS} calls")
        self.calls.add(call)

    def end(self, call: Job) -> None:
        self.calls.discard(call)

    def submit(self, work: Callable[[], None]) -> None:
        from contextvars import copy_context
        from threading import Thread

        Thread(target=copy_context().run, args=[work], name="mcp-call", daemon=True).start()

    def spawn(self, coroutine: Coroutine[Any, Any, Any]) -> Future[Any]:
        from asyncio import run_coroutine_threadsafe

        return run_coroutine_threadsafe(coroutine, self.loop or _background_loop())


def _background_loop() -> AbstractEventLoop:
    """One for the process, since what async functions share (a pool, a lock) belongs to the loop that made it."""
    global _loop
    with _loop_lock:
        if _loop is None:
            from asyncio import new_event_loop
            from threading import Thread

            _loop = new_event_loop()
            Thread(target=_loop.run_forever, name="mcp-async", daemon=True).start()
        return _loop
