"""A call that outlasts the handling of its request: it is async, talks to the client, or waits its turn."""

from __future__ import annotations

import json

from .context import Context
from .interview import Interview

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Coroutine
    from concurrent.futures import Future
    from typing import Any

    from jsonrpc_stdio import Reply
    from jsonrpc_stdio.peer import Answer

    from .feature import Feature
    from .request import Request


class Call:
    """Runs the function, and runs it again whenever it ended on a question that the client has since answered."""

    def __init__(self, request: Request, feature: Feature, arguments: dict[str, Any], reply: Reply) -> None:
        self.request = request
        self.feature = feature
        self.reply = reply
        self.cancelled = False
        self._arguments = arguments
        self._runner = request.session.runner
        self._task: Future[None] | None = None
        self._on_thread = False
        self._interview = self._context = None
        if feature.parameters.context:
            self._interview = Interview(request, reply)
            self._context = Context(self, self._interview)

    @property
    def awaits_client(self) -> bool:
        return bool(self._interview and self._interview.awaited)

    def start(self) -> None:
        self._runner.begin(self)
        self._attempt()

    def cancel(self) -> None:
        """No reply is sent. A coroutine is cancelled; a function on a thread can only see `context.cancelled`."""
        self.cancelled = True
        if self._interview:
            self._interview.withdraw()
        self.reply.finish(None)
        if self._task:
            self._task.cancel()
        if not self._on_thread:
            self._runner.end(self)

    def _attempt(self) -> None:
        if self.feature.signature.is_async:
            self._task = self._runner.spawn(self._await(None))
        else:
            self._on_thread = True
            self._runner.submit(self._run)

    def _fresh_arguments(self) -> dict[str, Any]:
        """A run that may be repeated gets a copy, since it may change what it is given."""
        return json.loads(json.dumps(self._arguments)) if self._interview else self._arguments

    def _run(self) -> None:
        outcome: Answer | BaseException = ""
        try:
            if self.cancelled:
                pass
            elif self.feature.signature.may_await:
                started = self.feature.start(self.request, self._fresh_arguments(), self._context)
                self._task, self._on_thread = self._runner.spawn(self._await(started)), False
                return self.cancel() if self.cancelled else None
            else:
                outcome = self.feature.run(self.request, self._fresh_arguments(), self._context)
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            outcome = error
        self._on_thread = False
        return self._settle(outcome)

    async def _await(self, started: Coroutine[Any, Any, str] | None) -> None:
        outcome: str | BaseException
        try:
            outcome = await (started or self.feature.start(self.request, self._fresh_arguments(), self._context))
        except BaseException as error:
            outcome = error
        self._settle(outcome)

    def _settle(self, outcome: Answer | BaseException) -> None:
        try:
            if self.cancelled:
                pass
            elif self._interview and self._interview.unanswered:
                if not self.request.revision.modern:
                    return self._interview.put_to_client(self._attempt, self._settle)
                self.reply.result(self._interview.input_required())
            elif isinstance(outcome, BaseException):
                self.reply.result(self.feature.fail(self.request, outcome))
            elif isinstance(outcome, str):
                self.reply.result(outcome)
            else:
                outcome(self.reply)
        except Exception as error:
            self.reply.error(error)
        return self._runner.end(self)
