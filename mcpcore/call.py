"""A call that outlasts the handling of its request: it is async, talks to the client, or waits its turn."""

from __future__ import annotations

import json

from .context import Context
from .interview import Interview

TYPE_CHECKING = False
if TYPE_CHECKING:
    from concurrent.futures import Future
    from typing import Any

    from jsonrpc_stdio import Reply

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
            self._task = self._runner.spawn(self._run_async())
        else:
            self._on_thread = True
            self._runner.submit(self._run)

    def _fresh_arguments(self) -> dict[str, Any]:
        """A run that may be repeated gets a copy, since it may change what it is given."""
        return json.loads(json.dumps(self._arguments)) if self._interview else self._arguments

    def _run(self) -> None:
        outcome: str | BaseException = ""
        try:
            if not self.cancelled:
                outcome = self.feature.run(self.request, self._fresh_arguments(), self._context)
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            outcome = error
        self._on_thread = False
        self._settle(outcome)

    async def _run_async(self) -> None:
        try:
            outcome: str | BaseException = await self.feature.run_async(
                self.request, self._fresh_arguments(), self._context
            )
        except BaseException as error:
            outcome = error
        self._settle(outcome)

    def _settle(self, outcome: str | BaseException) -> None:
        try:
            if self.cancelled:
                pass
            elif self._interview and self._interview.unanswered:
                if not self.request.revision.modern:
                    return self._interview.put_to_client(self._attempt, self._settle)
                self.reply.result(self._interview.input_required())
            else:
                self.reply.result(outcome if isinstance(outcome, str) else self.feature.fail(self.request, outcome))
        except Exception as error:
            self.reply.error(error)
        return self._runner.end(self)
