"""Where the author's functions run. No thread or event loop exists before one is needed.

A transport has one `Runner`, which all of its sessions share. Any thread may call its methods, but the event loop's own
thread must not call those that block: `start` and `stop`.
"""

from __future__ import annotations

import os
import sys
import time
from _thread import allocate_lock

from jsonrpc_stdio import INTERNAL_ERROR, RpcError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from asyncio import AbstractEventLoop
    from collections.abc import Callable, Coroutine
    from concurrent.futures import Future
    from typing import Any, NoReturn

    from ..features.catalog import Catalog
    from ..protocol.request import Request
    from .pool import Pool

MAX_CALLS = 1000
POOL_THREADS = 40
GRACE_SECONDS = 2  # for cancelled functions to clean up when the server stops

_forks = 0  # how many forks lie between the first process and this one


class Job:
    """A request that is still being answered, as its session and its runner see it."""

    owner: object  # the session
    request: Request
    is_plain = True  # it only waits for its turn, and nothing is said to it while it runs

    @property
    def awaits_client(self) -> bool:
        return False

    def cancel(self) -> None:
        raise NotImplementedError


class Runner:
    """Runs plain functions on threads, and coroutines on one event loop: the host's, if `loop` is set.

    With `inline`, every plain function that has no timeout runs on the thread that received its request.
    """

    def __init__(self, *, inline: bool = False) -> None:
        self.inline = inline
        self.free = True  # whether `run_now` may be used
        self.running: Request | None = None  # the request inside `run_now`, if it can be cancelled there
        self.loop: AbstractEventLoop | None = None
        self.calls: set[Job] = set()
        self.detached: set[Job] = set()  # the calls that outlive their request, as tasks do
        self.executing: set[object] = set()  # the calls whose function has begun and not returned, cancelled or not
        self.state: Any = None  # the lifespan's value
        self._leave_lifespan: Callable[[], None] | None = None
        self._lifespan_lock = allocate_lock()
        self._pool: Pool | None = None
        self._pool_lock = allocate_lock()

    def start(self, catalog: Catalog) -> None:
        """Enters the server's lifespan, unless that is done already."""
        if catalog.lifespan and not self._leave_lifespan:
            with self._lifespan_lock:
                if not self._leave_lifespan:
                    self.state, self._leave_lifespan = catalog.lifespan.enter(self.loop)

    def stop(self) -> None:
        """Cancels detached calls, gives cancelled functions a moment to clean up, and then leaves the lifespan."""
        for call in self.detached.copy():
            call.cancel()
        deadline = time.monotonic() + GRACE_SECONDS
        while self.executing and time.monotonic() < deadline:
            time.sleep(0.002)
        with self._lifespan_lock:
            leave, self._leave_lifespan = self._leave_lifespan, None
            if leave:
                leave()

    async def start_async(self, catalog: Catalog) -> None:
        """Does what `start` does, and makes the running loop the one for coroutines."""
        from .loops import adopt_running_loop, off_loop

        self.loop = adopt_running_loop()
        if catalog.lifespan and not self._leave_lifespan:
            await off_loop(lambda: self.start(catalog))

    @property
    def full(self) -> bool:
        return len(self.calls) >= MAX_CALLS

    def begin(self, call: Job) -> None:
        if self.full:
            raise RpcError(INTERNAL_ERROR, f"The server is busy with {MAX_CALLS} calls")
        self.calls.add(call)

    def end(self, call: Job) -> None:
        self.calls.discard(call)

    def expect_several(self) -> None:
        """Called when one message holds several requests."""

    def run_now(self, handler: Callable[[Any, Request], object], session: object, request: Request) -> Any:
        """Runs the handler on this thread, and gives what `outcome_of` gives."""
        return outcome_of(handler, session, request)

    def submit(self, work: Callable[[], None]) -> None:
        """Runs a plain function in its turn."""
        from .pool import start_thread

        return work() if self.inline else start_thread(work)

    def submit_concurrent(self, work: Callable[[], None]) -> None:
        """Runs a plain function beside the others, on a bounded pool."""
        with self._pool_lock:
            if self._pool is None:
                from .pool import Pool

                self._pool = Pool(POOL_THREADS)
        self._pool.submit(work)

    def spawn(self, coroutine: Coroutine[Any, Any, Any]) -> Future[Any]:
        from .loops import spawn

        return spawn(coroutine, self.loop)


def outcome_of(handler: Callable[[Any, Request], object], session: object, request: Request) -> Any:
    """Gives what the handler returns, or else the exception that it raises: `sys.exit` must not end the server."""
    forks = _forks
    try:
        outcome = handler(session, request)
    except BaseException as error:
        outcome = error
    if forks != _forks:
        _exit_child(outcome)
    return outcome


async def awaited_outcome_of(work: Callable[[], Any]) -> Any:
    """Does what `outcome_of` does, for work that gives an awaitable."""
    forks = _forks
    try:
        outcome = await work()
    except BaseException as error:
        outcome = error
    if forks != _forks:
        _exit_child(outcome)
    return outcome


def _exit_child(outcome: object) -> NoReturn:
    """Ends a process that a function forked. If it came back here, it would become a second server."""
    code = outcome.code if isinstance(outcome, SystemExit) else None
    try:
        if isinstance(outcome, BaseException) and not isinstance(outcome, SystemExit):
            code = 1
            sys.excepthook(type(outcome), outcome, outcome.__traceback__)
        elif not isinstance(code, int | None):
            print(code, file=sys.stderr)
        sys.stderr.flush()
    finally:
        os._exit(code if isinstance(code, int) else int(code is not None))


def _count_fork() -> None:
    global _forks
    _forks += 1


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_count_fork)
