"""`Context`, through which a running function talks to the client."""

from __future__ import annotations

import time

from ..protocol.revisions import LOG_LEVELS
from ..schema.serialization import as_plain_json
from .request_info import RequestInfo

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeVar, overload

    from jsonrpc_stdio import Reply

    from ..protocol.request import Request
    from .input_requests import Elicited, InputRequest, Sampled
    from .replay import Replay

    Form = TypeVar("Form")

# For progress and for logs, each: what a client does not read piles up in our memory.
_BURST = 1000
_PER_SECOND = 100


class Context(RequestInfo):
    """A running function's way to the client and to the facts of its request. Annotate a parameter with it to get one.

    No method blocks, so async functions call them without `await`. A question that has no answer yet ends the run. The
    function then runs again from the top, and this time the same call returns the answer. So ask before you act.
    A tool may ask only if it is `read_only` or `idempotent`, or says `replay=True`.
    """

    _injected_as = "context"  # how `Parameters` knows the class without importing it

    def __init__(self, request: Request, state: object, reply: Reply, replay: Replay) -> None:
        super().__init__(request, state)
        self._reply = reply
        self._replay = replay
        self._started = time.monotonic()
        self._sent = {"progress": 0, "logs": 0}
        self._done = float("-inf")

    def progress(self, done: float, total: float | None = None, message: str | None = None) -> None:
        """Reports progress, if the client asked for it. Call it as often as you like: a flood is thinned out.

        Args:
            done: How much of the work is done. A report that does not raise it is dropped.
            total: How much there is to do, if that is known.
            message: What is happening, for the user to read.
        """
        token, revision = self._request.meta.get("progressToken"), self._request.revision
        # Progress must rise, also when the function runs again.
        if type(token) in (str, int) and done > self._done and (self._may_send("progress") or done == total):
            self._done = done
            message = message if revision.has_progress_message else None
            report = {"progressToken": token, "progress": done, "total": total, "message": message}
            self._reply.notify("notifications/progress", revision.trim(report))

    def log(self, data: object, level: str = "info", logger: str | None = None) -> None:
        """Logs to the client, if it wants to hear of this level. A flood is thinned out.

        Args:
            data: Text, or any JSON value.
            level: "debug", "info", "notice", "warning", "error", "critical", "alert" or "emergency".
            logger: The name of the part of the server that speaks.
        """
        if level not in LOG_LEVELS:
            raise ValueError(f"a log level is one of {', '.join(LOG_LEVELS)}")
        threshold = self._request.log_level
        if threshold and LOG_LEVELS.index(level) >= LOG_LEVELS.index(threshold) and self._may_send("logs"):
            entry = {"level": level, "data": as_plain_json(data), **({"logger": logger} if logger else {})}
            self._reply.notify("notifications/message", entry)

    if TYPE_CHECKING:

        @overload
        def elicit(self, message: str, form: type[Form]) -> Elicited[Form]: ...
        @overload
        def elicit(
            self, message: str, form: dict[str, Any] | None = None, *, url: str | None = None
        ) -> Elicited[dict[str, Any]]: ...

    def elicit(self, message: str, form: Any = None, *, url: str | None = None) -> Elicited[Any]:
        """Asks the user. The answer is true if they accepted, and its `content` is then the filled-in form.

        Args:
            message: The question.
            form: A flat dataclass, TypedDict, Pydantic model or JSON Schema. With none, the user only confirms.
            url: A page for the user to visit in place of a form. Secrets must be asked for this way.
        """
        from .input_requests import Elicit

        return self._replay.ask_one(Elicit(message, form, url=url))

    def sample(self, *messages: object, max_tokens: int = 1000, **params: object) -> Sampled:
        """Asks the client's model.

        Args:
            messages: The conversation, as strings, content blocks or `Message`s.
            max_tokens: The most tokens that the answer may have.
            params: Further parameters of `sampling/createMessage`, such as `systemPrompt`. Tools are not supported.
        """
        from .input_requests import Sample

        return self._replay.ask_one(Sample(*messages, max_tokens=max_tokens, **params))

    def roots(self) -> list[dict[str, Any]]:
        """Asks which folders the client works in. Each has a `uri`."""
        from .input_requests import Roots

        return self._replay.ask_one(Roots())

    def ask(self, **questions: InputRequest[Any]) -> dict[str, Any]:
        """Asks several questions in one round. The answers come under the same names."""
        return self._replay.ask(questions)

    def can_ask(self, question: InputRequest[Any]) -> bool:
        """Says whether the client answers such a question. Asking it anyway raises `MissingCapability`."""
        return not question.missing_capabilities(self._request)

    if not TYPE_CHECKING:

        def __class_getitem__(cls, _):
            """The official SDK's `Context` is generic, and the annotations of a ported server still say so."""
            return cls

        def __getattr__(self, name):
            from ..features.porting import log_method, missing_attribute

            if name in ("debug", "info", "warning", "error"):
                return log_method(self.log, name)
            raise missing_attribute("Context", name)

    def _may_send(self, kind: str) -> bool:
        allowed = self._sent[kind] < _BURST + _PER_SECOND * (time.monotonic() - self._started)
        self._sent[kind] += allowed
        return allowed
