"""A running function's line to the client."""

from __future__ import annotations

import time

from ..features.results import as_plain_json
from ..protocol.revisions import LOG_LEVELS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from jsonrpc_stdio import Reply

    from .input_requests import Elicited, InputRequest, Sampled
    from .replay import Replay
    from .runner import Job

# For progress and for logs, each: what a client does not read piles up in our memory.
_BURST = 1000
_PER_SECOND = 100


class Context:
    """Annotate a parameter with this to be handed one. No method blocks, so async functions call them as they are.

    **Ask before you act.** A question with no answer yet ends the run. The function then runs again from the top,
    and this time the same call returns the answer.
    """

    _injected_as = "context"  # how `Parameters` knows the class without importing it

    def __init__(self, call: Job, reply: Reply, replay: Replay) -> None:
        self._reply = reply
        self._call = call
        self._request = call.request
        self._replay = replay
        self._started = time.monotonic()
        self._sent = {"progress": 0, "logs": 0}
        self._done = float("-inf")

    @property
    def principal(self) -> Any:
        """What `authenticate` made of the caller's token. `None` on stdio."""
        return self._request.principal

    @property
    def cancelled(self) -> bool:
        """Whether the client no longer wants the answer."""
        return self._call.cancelled

    def progress(self, done: float, total: float | None = None, message: str | None = None) -> None:
        """Reports progress, if the client asked for it. Call it as often as you like: a flood is thinned out."""
        token, revision = self._request.meta.get("progressToken"), self._request.revision
        # Progress must rise, also when the function runs again.
        if type(token) in (str, int) and done > self._done and (self._may_send("progress") or done == total):
            self._done = done
            message = message if revision.has_progress_message else None
            report = {"progressToken": token, "progress": done, "total": total, "message": message}
            self._reply.notify("notifications/progress", revision.trim(report))

    def log(self, data: object, level: str = "info", logger: str | None = None) -> None:
        """Sends text, or any JSON value, if the client wants to hear of this level. A flood is thinned out."""
        if level not in LOG_LEVELS:
            raise ValueError(f"a log level is one of {', '.join(LOG_LEVELS)}")
        threshold = self._request.log_level
        if threshold and LOG_LEVELS.index(level) >= LOG_LEVELS.index(threshold) and self._may_send("logs"):
            entry = {"level": level, "data": as_plain_json(data), **({"logger": logger} if logger else {})}
            self._reply.notify("notifications/message", entry)

    def elicit(self, message: str, form: Any = None, *, url: str | None = None) -> Elicited[Any]:
        """Asks the user to confirm, to fill in a form, or to visit a URL. See `Elicit`."""
        from .input_requests import Elicit

        return self._replay.ask_one(Elicit(message, form, url=url))

    def sample(self, *messages: object, max_tokens: int = 1000, **params: object) -> Sampled:
        """Asks the client's model. See `Sample`."""
        from .input_requests import Sample

        return self._replay.ask_one(Sample(*messages, max_tokens=max_tokens, **params))

    def roots(self) -> list[dict[str, Any]]:
        """The folders that the client works in, each with a `uri`."""
        from .input_requests import Roots

        return self._replay.ask_one(Roots())

    def ask(self, **questions: InputRequest[Any]) -> dict[str, Any]:
        """Asks several questions in one round. The answers come under the same names."""
        return self._replay.ask(questions)

    def can_ask(self, question: InputRequest[Any]) -> bool:
        return not question.missing_capabilities(self._request)

    def _may_send(self, kind: str) -> bool:
        allowed = self._sent[kind] < _BURST + _PER_SECOND * (time.monotonic() - self._started)
        self._sent[kind] += allowed
        return allowed
