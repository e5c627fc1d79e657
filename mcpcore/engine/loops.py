"""The event loops on which coroutines run, and the ways between a loop and other threads."""

from __future__ import annotations

import asyncio
import os
import sys
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from contextvars import Context, ContextVar, copy_context
from functools import partial
from threading import Lock, Thread, main_thread
from typing import Any

from ..errors import report
from .pool import start_thread

_loops: dict[str, asyncio.AbstractEventLoop] = {}  # each belongs to the thread of that name
_loops_lock = Lock()
_is_ours = ContextVar("mcpcore_task", default=False)  # true in what we spawn on a host's loop, and in its children


def spawn(coroutine: Coroutine[Any, Any, Any], loop: asyncio.AbstractEventLoop | None) -> Future[Any]:
    """Runs the coroutine on the host's loop, or else on the process's one background loop.

    There is only one, because what async functions share (a pool, a lock) belongs to the loop that made it.
    """
    if loop is None:
        return asyncio.run_coroutine_threadsafe(coroutine, _background_loop("mcp-async"))
    token = _is_ours.set(True)
    try:
        return asyncio.run_coroutine_threadsafe(coroutine, loop)
    finally:
        _is_ours.reset(token)


def call_later(seconds: float, action: Callable[[], None]) -> Future[None]:
    """Starts a timer that can be cancelled. Timers have a loop of their own, which no tool can block."""

    async def wait() -> None:
        await asyncio.sleep(seconds)
        action()

    return asyncio.run_coroutine_threadsafe(wait(), _background_loop("mcp-timers"))


async def off_loop(work: Callable[[], Any], submit: Callable[[Callable[[], None]], object] = start_thread) -> Any:
    """Awaits blocking work, which `submit` gives to a thread."""
    return await asyncio.wrap_future(_future_of(work, submit))


def _future_of(work: Callable[[], Any], submit: Callable[[Callable[[], None]], object]) -> Future[Any]:
    outcome: Future[Any] = Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    submit(run)
    return outcome


class _Executor(ThreadPoolExecutor):
    """Works while the interpreter exits too, which is when a lifespan under WSGI cleans up, perhaps by `to_thread`."""

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        if main_thread().is_alive():
            return super().submit(function, *args, **kwargs)
        return _future_of(partial(function, *args, **kwargs), lambda run: run())


def adopt_running_loop() -> asyncio.AbstractEventLoop:
    """Gives the running loop, after making sure that no task of a tool's can stop it."""
    loop = asyncio.get_running_loop()
    if not isinstance(factory := loop.get_task_factory(), _TaskFactory):
        loop.set_task_factory(_TaskFactory(factory))
    return loop


class _TaskFactory:
    """Turns `SystemExit`, which would stop the loop, into an ordinary error in the tasks that a tool creates."""

    def __init__(self, hosts: Callable[..., Any] | None) -> None:
        self._create = hosts or (lambda loop, coroutine, **options: asyncio.Task(coroutine, loop=loop, **options))

    def __call__(self, loop: asyncio.AbstractEventLoop, coroutine: Any, /, **options: Any) -> Any:
        if not _is_ours.get():
            return self._create(loop, coroutine, **options)
        task = self._create(loop, _without_exit(coroutine), **options)
        task.add_done_callback(lambda _: coroutine.close())  # it has not begun, if the task was cancelled at once
        return task


async def _without_exit(coroutine: Coroutine[Any, Any, Any]) -> Any:
    try:
        return await coroutine
    except SystemExit as error:
        raise RuntimeError(f"a task called sys.exit({error.code!r})") from error


class HeldOnLoop:
    """Lets another thread use `with` on a context manager that belongs on the loop.

    One task makes, enters and leaves the manager, as task groups and timeouts require. `context` has the context
    variables as they were once it was entered. With `until_shutdown`, a loop that cancels its tasks as it closes leaves
    the manager in the ordinary way, and not by an exception.
    """

    context: Context

    def __init__(
        self, make: Callable[[], Any], loop: asyncio.AbstractEventLoop | None, *, until_shutdown: bool = False
    ) -> None:
        self._make = make
        self._until_shutdown = until_shutdown
        self._loop = loop
        self._entered: Future[Any] = Future()
        self._leave: Future[BaseException | None] = Future()
        self._leave.set_running_or_notify_cancel()  # so that only we can end it
        self._left: Future[BaseException | None] = Future()

    def __enter__(self) -> Any:
        self._task = spawn(self._hold(), self._loop)
        try:
            return self._entered.result()
        except BaseException:
            if not self._entered.done():  # Ctrl-C
                self._task.cancel()
            self._leave.set_result(None)
            raise

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        self._leave.set_result(error)
        if (raised := self._left.result()) and raised is not error:
            raise raised
        return raised is None

    async def _hold(self) -> None:
        try:
            manager = self._make()
            if hasattr(manager, "__aenter__"):
                async with manager as value:
                    await self._wait(value)
            else:
                with manager as value:
                    await self._wait(value)
        except BaseException as error:
            if self._until_shutdown and isinstance(error, Exception) and self._is_held():
                report(error, "The lifespan failed, and what it held is closed")  # as when one of its tasks fails
            (self._left.set_result if self._entered.done() else self._entered.set_exception)(error)
        else:
            self._left.set_result(None)

    def _is_held(self) -> bool:
        return self._entered.done() and not self._leave.done()

    async def _wait(self, value: object) -> None:
        self.context = copy_context()
        self._entered.set_result(value)
        try:
            error = await asyncio.wrap_future(self._leave)
        except asyncio.CancelledError:
            if self._until_shutdown:
                return
            raise
        if error:
            raise error


def _background_loop(name: str) -> asyncio.AbstractEventLoop:
    with _loops_lock:
        if name not in _loops:
            _loops[name] = asyncio.new_event_loop()
            _loops[name].set_default_executor(_Executor())
            Thread(target=_run_forever, args=[_loops[name]], name=name, daemon=True).start()
        return _loops[name]


def _run_forever(loop: asyncio.AbstractEventLoop) -> None:
    while True:
        # These two stop a loop. The task that raised one has it as its exception, so whoever awaits it still learns.
        with suppress(SystemExit, KeyboardInterrupt):
            loop.run_forever()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_loops.clear)  # their threads do not survive a fork
