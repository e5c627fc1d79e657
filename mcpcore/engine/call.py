"""A call that outlasts the handling of its request: it waits its turn, runs beside others, or talks to the client.

The reader's thread starts and cancels a call, its function's thread or the loop settles it, and a timer may expire it.
They need no lock, because a `Reply` sends only the first ending that reaches it.
"""

from __future__ import annotations

import json
from functools import partial

from jsonrpc_stdio import INTERNAL_ERROR, RpcError

from ..errors import ToolError
from .context import Context
from .replay import Replay
from .runner import MAX_CALLS, Job, awaited_outcome_of, outcome_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Awaitable, Callable
    from concurrent.futures import Future
    from typing import Any

    from jsonrpc_stdio import Reply
    from jsonrpc_stdio.peer import Answer

    from ..features.feature import Feature
    from ..protocol.request import Request
    from .session import Handler, Session


class Call(Job):
    """Runs a plain function in its turn, and sends what comes of it."""

    def __init__(self, session: Session, request: Request, reply: Reply, handler: Handler) -> None:
        self.owner = self._session = session
        self.request = request
        self._reply = reply
        self._handler = handler
        self._runner = session.runner

    @classmethod
    def answer(cls, session: Session, request: Request, reply: Reply, **options: Any) -> None:
        cls(session, request, reply, **options).start()

    def start(self) -> None:
        self._runner.begin(self)
        self._session.in_flight[self.request.id] = self
        self._attempt()

    def cancel(self) -> None:
        """Sends no reply. A function that has not begun never will, and one on a thread sees `context.cancelled`."""
        self.request.cancelled = True
        self._reply.finish(None)
        if self not in self._runner.executing:
            self._end()

    def _attempt(self) -> None:
        self._runner.submit(self._run)

    def _run(self) -> None:
        outcome = self._execute(self._handler)
        if isinstance(outcome, KeyboardInterrupt):
            raise outcome
        self._settle(outcome)

    def _execute(self, handler: Handler) -> Any:
        self._runner.executing.add(self)
        outcome = "" if self.request.cancelled else outcome_of(handler, self._session, self.request)
        self._runner.executing.discard(self)
        return outcome

    def _settle(self, outcome: Answer | BaseException) -> None:
        return self._end() if self.request.cancelled else self._send(outcome)

    def _send(self, outcome: Answer | BaseException) -> None:
        try:
            if isinstance(outcome, BaseException):
                outcome = self._session.answer_error(self.request, outcome)
            if isinstance(outcome, str):
                self._reply.result(outcome)
            else:
                outcome(self._reply)
        except Exception as error:
            self._reply.error(error)
        finally:
            self._end()

    def _end(self) -> None:
        self._release_request()

    def _release_request(self) -> None:
        if self._session.in_flight.get(self.request.id) is self:
            self._session.in_flight.pop(self.request.id, None)
        self._runner.end(self)


class FeatureCall(Call):
    """Runs a function that is async or concurrent, or takes `Context`, and again once its questions have answers."""

    is_plain = _expired = False

    def __init__(self, session: Session, request: Request, reply: Reply, concurrent: bool) -> None:
        super().__init__(session, request, reply, self._invoke)
        self._feature: Feature = request.feature
        self._concurrent = concurrent
        self._around = session.catalog.around
        self._task: Future[None] | None = None
        self._timer: Future[None] | None = None
        self._replay = self._context = None
        if self._feature.parameters.context:
            self._replay = Replay(session, request, reply)
            self._context = Context(request, self._runner.state, reply, self._replay)

    @property
    def awaits_client(self) -> bool:
        return bool(self._replay and self._replay.awaited)

    def cancel(self) -> None:
        self.request.cancelled = True
        if self._replay:
            self._replay.withdraw()  # first, since the reply carries the withdrawal
        super().cancel()
        self._interrupt()

    def _interrupt(self) -> None:
        if self._task:
            self._task.cancel()
        if self._task or self._concurrent:  # nobody waits for it to notice
            self._end()

    def _attempt(self) -> None:
        signature = self._feature.signature
        self._task = None
        if self._feature.timeout:
            from .loops import call_later

            self._timer = call_later(self._feature.timeout, self._expire)
        if signature.is_async:
            self._spawn(lambda: self._awaited(self._call_function()))
        elif signature.may_await and self._around:
            self._spawn(self._invoke_on_thread)  # so that the hooks span both the decorator and the coroutine
        else:
            self._submit(self._run)

    def _submit(self, work: Callable[[], None]) -> None:
        (self._runner.submit_concurrent if self._concurrent else self._runner.submit)(work)

    def _run(self) -> None:
        outcome = self._execute(partial(self._around.run, self._handler) if self._around else self._handler)
        if isinstance(outcome, KeyboardInterrupt) and not self._concurrent:
            raise outcome
        if hasattr(outcome, "__await__"):  # from a plain decorator over an async function
            self._spawn(partial(self._awaited, outcome))
        else:
            self._settle(outcome)

    def _spawn(self, work: Callable[[], Awaitable[str]]) -> None:
        if self._around:
            work = partial(self._around.run_async, work, self._session, self.request)
        self._task = self._runner.spawn(self._await(work))
        if self.request.cancelled:
            self._interrupt()

    async def _await(self, work: Callable[[], Awaitable[str]]) -> None:
        self._runner.executing.add(work)
        outcome = "" if self.request.cancelled else await awaited_outcome_of(work)
        self._runner.executing.discard(work)
        self._settle(outcome)

    def _call_function(self) -> Any:
        # A run that may be repeated gets a copy, since it may change what it is given.
        arguments = json.loads(json.dumps(self.request.arguments)) if self._replay else self.request.arguments
        guard = self._session.catalog.guard
        return self._feature.function(**self._feature.bind_arguments(self.request, arguments, guard, self._context))

    def _invoke(self, *_: object) -> object:
        value = self._call_function()
        if self._feature.signature.may_await and hasattr(value, "__await__"):
            return value
        return self._feature.to_result(self.request, value)

    async def _invoke_on_thread(self) -> str:
        from .loops import off_loop

        submit = self._runner.submit_concurrent if self._runner.inline else self._submit
        outcome = await off_loop(partial(self._execute, self._invoke), submit)
        if isinstance(outcome, BaseException):
            raise outcome
        return outcome if isinstance(outcome, str) else await self._awaited(outcome)

    async def _awaited(self, awaitable: Awaitable[object]) -> str:
        return self._feature.to_result(self.request, await awaitable)

    def _expire(self) -> None:
        if self.request.cancelled:
            return
        self._expired = self.request.cancelled = True
        if self in self._runner.executing:
            fate = "The work may still finish, so check before you try again."
        elif self._task:
            fate = "The work was cancelled, but what it had begun may still finish."
        else:
            fate = "The work never began, because the server was busy."
        self._send(ToolError(f"Timed out after {self._feature.timeout:g} s. {fate}"))
        self._interrupt()

    def _settle(self, outcome: Answer | BaseException) -> None:
        if self._expired:  # the timer ends the call, or the server could stop before its reply is written
            return None
        self._stop_timer()
        if self._replay and self._replay.refusal:  # even if the function caught it and went on
            outcome = self._replay.refusal
        elif self._replay and self._replay.unanswered and not self.request.cancelled:
            try:
                if not self.request.revision.modern:
                    if self._session.awaited >= MAX_CALLS:
                        raise RpcError(INTERNAL_ERROR, f"The client has left {MAX_CALLS} questions unanswered")
                    return self._replay.put_to_client(self._attempt, self._settle)
                outcome = self._replay.input_required()
            except Exception as error:
                self._reply.error(error)
                return self._end()
        return super()._settle(outcome)

    def _end(self) -> None:
        self._stop_timer()
        super()._end()

    def _stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
