"""MCP on the process's own stdin and stdout.

Two threads take turns at reading, so that the client is always heard, and yet a quick call never changes threads.

The *serving thread* is the one that called `serve`. It runs every plain function, one at a time and in order of
arrival. While nothing else is in flight it also reads: it takes all the lines that have arrived, answers each on the
spot, and writes the replies at once.

The *watchdog* starts with the first call. It takes over the reading when a function has run for a whole tick, or when
the serving thread asks it to because a call is in flight. It then answers what needs no function, such as pings,
lists and cancellations, and queues plain calls for the serving thread. It hands the reading back when all is quiet.

| What | Belongs to |
|---|---|
| The pipe's input, `free`, `_interactive`, `_booked_bytes`, `_stuck` | Whichever thread is reading |
| `running`, `_overdue`, `_relieved`, `_quick` | The serving thread; the watchdog only looks at the first two |
| `_turns` | Any thread adds to it, and the serving thread takes from it |
| `calls` | The reader adds a call, and whichever thread ends the call removes it |
| `_sizes`, `_backlog_bytes` | Whoever holds `_backlog_lock` |
| `_baton` | It has an item only while the serving thread, as reader, is in a function. Whoever pops that reads |
"""

from __future__ import annotations

from _thread import allocate_lock, get_ident, start_new_thread
from collections import deque

from jsonrpc_stdio import INTERNAL_ERROR, MAX_LINE_BYTES, Outlet, RpcError, Stdio

from .engine.runner import Runner, outcome_of
from .engine.session import Session

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from jsonrpc_stdio import Pipe

    from .engine.runner import Job
    from .engine.session import Handler
    from .features.catalog import Catalog
    from .protocol.request import Request

TICK_SECONDS = 0.001
PATIENCE_TICKS = 20  # how long a run of quick calls may keep the serving thread from reading
MAX_BACKLOG_BYTES = 256 * 2**20  # beyond this much in unanswered requests, the pipe is left unread until some end
_EXIT_SECONDS = 1  # how soon a thread that waits notices that the serving is over
_CALL_BYTES = 4096  # roughly what a call in flight takes, besides its line
_SHORT_BACKLOG = 32
_READS_BEFORE_SPINNING = 32  # a short conversation would not repay loading `select`


def serve(catalog: Catalog, ordered: bool, restore: bool) -> None:
    """Serves on this thread until the input ends."""
    stopping, pipe = False, None

    def interrupt() -> None:
        if pipe:
            pipe.broken = True  # which stops the serving even if a function swallows the exception
        if not stopping:
            raise KeyboardInterrupt

    def run() -> None:
        nonlocal stopping, pipe
        with Stdio(restore=restore) as pipe:
            runner = StdioRunner(catalog, pipe, ordered)
            try:
                runner.start(catalog)
                runner.serve()
            finally:
                stopping = True
                runner.stop()

    if catalog.lifespan is None:
        return run()
    from .sigterm import put_off_sigterm

    with put_off_sigterm(interrupt):
        return run()


class StdioRunner(Runner):
    def __init__(self, catalog: Catalog, pipe: Pipe, ordered: bool) -> None:
        super().__init__()
        self._pipe = pipe
        self._session = Session(catalog, self, pipe)
        self._ordered = ordered
        self._turns: deque[Callable[[], None]] = deque()
        self._sizes: dict[Job, int] = {}
        self._booked_bytes = 0  # how much of the input has been counted towards some call's size
        self._backlog_bytes = 0
        self._backlog_lock = allocate_lock()
        self._stuck = False  # the backlog is full, and only an answer from the client can shorten it
        self._interactive = False  # whether the last lines began a call that is not plain, as the next may too
        self._quick: set[object] = set()  # the functions that returned within a tick when they last ran here
        self._baton: deque[Request] = deque()
        self._relieved = False  # the watchdog has the reading, as far as the serving thread knows
        self._overdue: Request | None = None  # a call that gets no tick, since a ping is known to wait behind it
        self._asked = False  # the watchdog is to take over at once
        self._reads = 0
        self._watchdog_started, self._watchdog_asleep = False, True
        self._watchdog_bell, self._serving_bell = _Bell(), _Bell()
        self._input_ended = self._abandoned = False

    def abandon(self) -> None:
        """Cancels every call and stops serving. Any thread may call it."""
        self._abandoned = True
        self._session.abandon()
        self._pipe.flush()
        self._serving_bell.ring()
        self._watchdog_bell.ring()

    def _is_over(self) -> bool:
        session = self._session
        if session.closed:
            return all(call.request is not session.last_request for call in self.calls.copy())
        return self._abandoned or self._pipe.broken

    # The serving thread.

    def serve(self) -> None:
        pipe, messages, session = self._pipe, self._pipe.messages, self._session
        self.free = self.loop is None  # a host may cancel us, so this thread must never be stuck in a read
        wakes = session.catalog.lifespan is not None  # without one, SIGTERM needs no handler
        spin = None
        try:
            while True:  # Python 3.11 never optimises a long-running loop that has a condition
                if not (self.free or self._take_turns()):
                    return
                if spin:
                    spin()
                elif self._reads == _READS_BEFORE_SPINNING:
                    spin = pipe.spinner()
                while wakes and not (messages or session.closed or pipe.broken or pipe.await_input(_EXIT_SECONDS)):
                    pass  # Python runs a signal's handler here, if the signal came too early to interrupt the wait
                if session.closed or pipe.broken or not (messages or pipe.read()):
                    return
                self._reads += 1
                if len(messages) == 1:
                    session.dispatch(messages.popleft(), pipe)
                else:
                    self._answer_messages(serving=True)
        finally:
            self.abandon()

    def run_now(self, handler: Handler, session: object, request: Request) -> Any:
        if (function := request.feature or request.method) not in self._quick:
            self._prepare_for_slow(request)
            self._quick.add(function)
        self.running = request
        if self._watchdog_asleep:
            self._wake_watchdog()
        self._baton.append(request)
        outcome = outcome_of(handler, session, request)
        try:
            self._baton.pop()
        except IndexError:
            self._relieved, self.free, self._overdue = True, False, None
            self._quick.discard(function)
        self.running = None
        return outcome

    def _prepare_for_slow(self, request: Request) -> None:
        self._pipe.flush()  # the function might hold the interpreter's lock, and so keep the watchdog from flushing
        if b'"ping"' in self._pipe.last_lines:
            if self._watchdog_started:
                self._overdue = request
            else:
                from . import jsonschema  # noqa: F401  # now, so that the first call's tick is not spent on loading it
            self._watchdog_bell.ring()

    def _take_turns(self) -> bool:
        """Runs queued functions until the reading is handed back. It gives `False` if the session ends first."""
        if not self._relieved:
            self._relieved = self._asked = True
            self._wake_watchdog()
        while self._relieved and not self._is_over():
            if self._turns:
                self._turns.popleft()()
            elif self._input_ended and not (self.calls or self._turns):
                return False
            else:
                self._serving_bell.wait(_EXIT_SECONDS)
        return not self._is_over()

    def _resume_reading(self) -> None:
        self._relieved, self.free = False, True

    def _wake_watchdog(self) -> None:
        self._watchdog_asleep = False
        if self._watchdog_started:
            return self._watchdog_bell.ring()
        from contextvars import copy_context

        if self._session.catalog.uses_threads():
            # Before Python 3.13, whichever thread imports it counts as the main one, and the exit would wait for it.
            import threading  # noqa: F401
        self._watchdog_started = True
        start_new_thread(copy_context().run, (self._watch,))  # importing `threading` would delay the first reply
        return None

    # Whichever thread is reading.

    def _answer_messages(self, *, serving: bool) -> None:
        pipe, messages, session = self._pipe, self._pipe.messages, self._session
        if len(messages) > 1:
            pipe.holding = True
            if serving and b"cancelled" in pipe.last_lines:
                self.free = False  # so that a call is queued, and its cancellation is heard before it runs
        while messages and not session.closed:
            if self.free or not self._ordered:
                session.dispatch(messages.popleft(), pipe)
            else:
                self._dispatch_in_turn(messages.popleft())
            if serving and self._relieved:
                return
        if pipe.holding:
            pipe.holding = False
            pipe.flush()

    def _dispatch_in_turn(self, message: object) -> None:
        outlet = _InTurn(self, self._pipe)
        outlet.pending = not (isinstance(message, dict) and message.get("method") == "ping")
        self._session.dispatch(message, outlet)
        outlet.pending = False

    def expect_several(self) -> None:
        self.free = False  # the reading cannot change hands in the middle of a line

    def begin(self, call: Job) -> None:
        if self._stuck and self._backlog_bytes > MAX_BACKLOG_BYTES:
            raise RpcError(INTERNAL_ERROR, "The server is busy with calls that wait for the client's answers")
        self.free = False
        self._interactive |= not call.is_plain
        with self._backlog_lock:
            unbooked = min(self._pipe.bytes_read - self._booked_bytes, MAX_LINE_BYTES)
            self._sizes[call], self._booked_bytes = unbooked + _CALL_BYTES, self._pipe.bytes_read
            self._backlog_bytes += self._sizes[call]
        self.calls.add(call)

    # Any thread.

    def end(self, call: Job) -> None:
        with self._backlog_lock:
            self._backlog_bytes -= self._sizes.pop(call, 0)
        self.calls.discard(call)
        if self._input_ended or self._is_over():
            self._serving_bell.ring()

    def submit(self, work: Callable[[], None]) -> None:
        self._turns.append(work)
        self._serving_bell.ring()

    # The watchdog.

    def _watch(self) -> None:
        if self._pipe.messages and not self._asked:  # the first call loads modules, which is no reason to overtake it
            self._watchdog_bell.wait(PATIENCE_TICKS * TICK_SECONDS)
        seen, reads, ticks = None, 0, 0  # the ticks since the serving thread last read
        while not self._abandoned:
            running = self.running
            ticks, reads = (ticks + 1 if reads == self._reads else 0), self._reads
            overdue = running and (running in (seen, self._overdue) or ticks > PATIENCE_TICKS)
            if self._asked or (overdue and self._take_baton()):
                self._asked, seen, running = False, None, None
                self._stand_in()
            elif ticks > PATIENCE_TICKS and not running and not self._pipe.holding:
                self._watchdog_asleep = True
                if not self.running:  # or a call began just now, without waking us
                    self._watchdog_bell.wait()
                self._watchdog_asleep, seen, ticks = False, None, 0
            else:
                seen = running
                self._watchdog_bell.wait(TICK_SECONDS)

    def _take_baton(self) -> bool:
        try:
            self._baton.pop()
        except IndexError:  # the function has just returned
            return False
        return True

    def _stand_in(self) -> None:
        pipe, handed_back = self._pipe, False
        self.free = pipe.holding = False
        pipe.flush()
        try:
            while not (self._abandoned or pipe.broken or self._session.closed):
                if not (self.calls or self.running or self._interactive or self.loop):
                    handed_back = True
                    return self.submit(self._resume_reading)
                if pipe.messages:
                    self._interactive = False
                    self._answer_messages(serving=False)
                    self._let_backlog_shrink()
                elif pipe.await_input(_EXIT_SECONDS) and not self._abandoned and not pipe.read():
                    break
        finally:
            if not handed_back:
                self._end_input()
        return None

    def _let_backlog_shrink(self) -> None:
        """Pauses, so that a flood of quick calls returns to the short path, and slow calls do not pile up."""
        pipe = self._pipe
        if len(self.calls) > _SHORT_BACKLOG and not self._interactive:
            for _ in range(PATIENCE_TICKS):
                if self.calls:
                    self._watchdog_bell.wait(TICK_SECONDS)
        self._stuck = False
        while self._backlog_bytes > MAX_BACKLOG_BYTES and not (self._stuck or self._abandoned or pipe.broken):
            pipe.await_break(PATIENCE_TICKS * TICK_SECONDS)
            self._stuck = {call.awaits_client for call in self.calls.copy()} == {True}

    def _end_input(self) -> None:
        """What has been read is still answered, unless the client stops reading too."""
        self._session.hang_up()
        self._input_ended = True
        self._serving_bell.ring()
        while not (self._abandoned or self._pipe.await_break(0.05)):
            pass
        self.abandon()


class _InTurn(Outlet):
    """Keeps a reply that is ready at once behind the plain calls that came before its request."""

    def __init__(self, runner: Runner, pipe: Pipe) -> None:
        self._runner = runner
        self._pipe = pipe
        self._reader = get_ident()
        self.pending = True  # the reader has not yet gone on to the next line

    def send(self, encoded: str) -> None:
        self._pipe.send(encoded)

    def finish(self, encoded: str | None, error: RpcError | None = None) -> None:
        if encoded and get_ident() == self._reader and self.pending:
            self._runner.submit(lambda: self._pipe.finish(encoded))
        else:
            self._pipe.finish(encoded)


class _Bell:
    """Wakes one thread. A ring is remembered until that thread next waits."""

    def __init__(self) -> None:
        self._lock = allocate_lock()
        self._lock.acquire()

    def ring(self) -> None:
        try:
            self._lock.release()
        except RuntimeError:  # it has been rung already
            pass

    def wait(self, seconds: float = -1) -> None:
        self._lock.acquire(True, seconds)
