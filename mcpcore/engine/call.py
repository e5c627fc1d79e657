"""A call that outlasts the handling of its request: it is async, talks to the client, or waits its turn."""

from __future__ import annotations

import json
from contextlib import nullcontext

from .context import Context
from .replay import Replay
from .runner import Job

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Coroutine
    from concurrent.futures import Future
    from typing import Any

    from jsonrpc_stdio import Reply
    from jsonrpc_stdio.peer import Answer

    from ..features.feature import Feature
    from ..protocol.request import Request
    from .session import Session


class Call(Job):
    """Runs a plain function in its turn, and sends what comes of it."""

    def __init__(
        self,
        session: Session,
        request: Request,
        reply: Reply,
        work: Callable[[], Any],
        fail: Callable[[Request, BaseException], str],
    ) -> None:
        self.id, self.owner, self.request = reply.id, session, request
        self._session = session
        self._reply = reply
        self._work = work
        self._fail = fail
        self._runner = session.runner
        self._task: Future[None] | None = None
        self._on_thread = False

    def start(self) -> None:
        self._runner.begin(self)
        self._attempt()

    def cancel(self) -> None:
        """No reply is sent. A coroutine is cancelled; a function on a thread can only see `context.cancelled`."""
        self.cancelled = True
        self._reply.finish(None)
        if self._task:
            self._task.cancel()
        if not self._on_thread:
            self._runner.end(self)

    def _attempt(self) -> None:
        self._on_thread = True
        self._runner.submit(self._run)

    def _run(self) -> None:
        outcome: Any = ""
        try:
            if not self.cancelled:
                with (self._session.catalog.around or nullcontext)():
                    outcome = self._work()
                if hasattr(outcome, "__await__"):
                    self._task, self._on_thread = self._runner.spawn(self._await(outcome)), False
                    return self.cancel() if self.cancelled else None
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            outcome = error
        self._on_thread = False
        return self._settle(outcome)

    async def _await(self, started: Coroutine[Any, Any, str] | None) -> None:
        outcome: str | BaseException
        try:
            outcome = await (started or self._work())
        except BaseException as error:
            outcome = error
        self._settle(outcome)

    def _settle(self, outcome: Answer | BaseException) -> None:
        try:
            if self.cancelled:
                pass
            elif isinstance(outcome, BaseException):
                self._session.close_if_asked(self.request, outcome)
                self._reply.result(self._fail(self.request, outcome))
            elif isinstance(outcome, str):
                self._reply.result(outcome)
            else:
                outcome(self._reply)
        except Exception as error:
            self._reply.error(error)
        self._runner.end(self)


class InteractiveCall(Call):
    """Runs a function that is async or takes `Context`, and again once the client has answered its questions."""

    is_plain = False

    def __init__(
        self, session: Session, request: Request, reply: Reply, feature: Feature, arguments: dict[str, Any]
    ) -> None:
        super().__init__(session, request, reply, self._invoke, feature.fail)
        self._feature = feature
        self._arguments = arguments
        self._replay = self._context = None
        if feature.parameters.context:
            self._replay = Replay(session, request, reply)
            self._context = Context(self, reply, self._replay)

    @property
    def awaits_client(self) -> bool:
        return bool(self._replay and self._replay.awaited)

    def cancel(self) -> None:
        self.cancelled = True
        if self._replay:
            self._replay.withdraw()
        super().cancel()

    def _attempt(self) -> None:
        if self._feature.signature.is_async:
            self._task = self._runner.spawn(self._await(None))
        else:
            super()._attempt()

    def _invoke(self) -> object:
        feature, request = self._feature, self.request
        # A run that may be repeated gets a copy, since it may change what it is given.
        arguments = json.loads(json.dumps(self._arguments)) if self._replay else self._arguments
        value = feature.function(
            **feature.bind_arguments(request, arguments, self._session.catalog.guard, self._context)
        )

        async def awaited() -> str:
            return feature.to_result(request, await value if hasattr(value, "__await__") else value)

        return awaited() if feature.signature.may_await else feature.to_result(request, value)

    def _settle(self, outcome: Answer | BaseException) -> None:
        if self._replay and self._replay.unanswered and not self.cancelled:
            try:
                if not self.request.revision.modern:
                    return self._replay.put_to_client(self._attempt, self._settle)
                outcome = self._replay.input_required()
            except Exception as error:
                self._reply.error(error)
                return self._runner.end(self)
        return super()._settle(outcome)
