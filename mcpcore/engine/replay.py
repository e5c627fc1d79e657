"""The questions of one call, and the answers so far.

A function that asks something new is stopped, and is run again from the top once the client has answered. A modern
client carries the answers from one request to the next. From a legacy client we fetch them ourselves.
"""

from __future__ import annotations

import os
import time
from functools import partial

from jsonrpc_stdio import INVALID_PARAMS, RpcError

from ..errors import MissingCapability, ToolError, report

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from threading import Timer
    from typing import Any, TypeVar

    from jsonrpc_stdio import Reply

    from ..features.feature import Feature
    from ..protocol.request import Request
    from .input_requests import InputRequest
    from .session import Session

    T = TypeVar("T")

ANSWER_SECONDS = 15 * 60
MAX_ROUNDS = 50
MAX_ATTEMPTS = 3  # at filling in one form
_STATE_FORMAT = 2


class InputRequired(BaseException):
    """Ends a run at a question. It is no `Exception`, so that a tool's own handlers let it pass."""


class Replay:
    """Asks for one call.

    Attributes:
        unanswered: The questions at which the last run ended, by key.
        refusal: The error with which the call is to end, because a function that must not run twice has asked.
    """

    def __init__(self, session: Session, request: Request, reply: Reply) -> None:
        self._feature: Feature = request.feature
        self.refusal: ToolError | None = None
        self._session = session
        self.unanswered: dict[str, InputRequest[Any]] = {}
        self._request = request
        self._reply = reply
        self._answers: dict[str, Any] = {}
        self._asked: dict[str, str] = {}  # a digest of each question: an answer counts only for what was asked
        self._attempts: dict[str, int] = {}  # how many answers to each question could not be used
        self._rounds = 0
        self._unnamed = 0
        self.awaited: list[int] = []
        self._timer: Timer | None = None
        if request.revision.modern:
            self._resume()

    def ask_one(self, question: InputRequest[T]) -> T:
        self._unnamed += 1
        key = f"question-{self._unnamed}"
        answer: T = self.ask({key: question})[key]
        return answer

    def ask(self, questions: dict[str, InputRequest[Any]]) -> dict[str, Any]:
        from ..protocol.signing import digest
        from .input_requests import UnusableAnswer

        if not self._feature.may_replay:
            self._refuse()
        missing = [question.missing_capabilities(self._request) for question in questions.values()]
        if any(missing):
            raise MissingCapability({name: modes for each in missing for name, modes in each.items()})
        answers = {}
        for key, question in questions.items():
            asked = digest([question.method, question.params(self._request.revision)])
            if self._asked.get(key, asked) != asked:
                self._answers.pop(key, None)
            self._asked[key] = asked
            if key not in self._answers:
                self.unanswered[key] = question
                continue
            try:
                answers[key] = question.read(self._answers[key])
            except UnusableAnswer as unusable:
                self._attempts[key] = self._attempts.get(key, 0) + 1
                if self._attempts[key] >= MAX_ATTEMPTS:
                    raise
                del self._answers[key]
                self.unanswered[key] = unusable.question
        if self.unanswered:
            raise InputRequired
        return answers

    def _refuse(self) -> None:
        name = self._feature.signature.name
        advice = "Ask before you act, and then register it with `replay=True`."
        report(TypeError(f"{name} asks a question, and would have to run again to get the answer. {advice}"))
        self.refusal = ToolError(
            "This tool stopped at a question that it is not set up to ask. It may already have acted, so do not retry"
            " the call. Tell the user; the server's log says what its author has to change."
        )
        raise InputRequired

    def _close_round(self) -> dict[str, dict[str, Any]]:
        """The open questions, as requests."""
        questions, self.unanswered, self._unnamed = self.unanswered, {}, 0
        self._rounds += 1
        if self._rounds > MAX_ROUNDS:
            raise RuntimeError(f"over {MAX_ROUNDS} rounds of questions: does a question change on every run?")
        revision = self._request.revision
        return {key: {"method": it.method, "params": it.request_params(revision)} for key, it in questions.items()}

    # Modern: the client repeats its request, with its answers and our signed state.

    def input_required(self) -> str:
        from ..protocol.signing import sign

        requests = self._close_round()
        nonce, expires = os.urandom(12).hex(), time.time() + ANSWER_SECONDS
        state = [nonce, expires, self._answers, self._asked, self._attempts, self._rounds]
        signed = sign(self._session.catalog.secret, state, self._purpose(), ANSWER_SECONDS)
        return self._request.encode_result(
            {"resultType": "input_required", "inputRequests": requests, "requestState": signed}
        )

    def _purpose(self) -> object:
        """State is good only for the same caller making the same request."""
        request = self._request
        name, uri, arguments = (request.params.get(key) for key in ("name", "uri", "arguments"))
        return [_STATE_FORMAT, request.method, name, uri, arguments or {}, str(request.principal)]

    def _resume(self) -> None:
        request = self._request
        given = request.param("inputResponses", dict, {})
        if not all(isinstance(answer, dict) for answer in given.values()):
            raise RpcError(INVALID_PARAMS, "Each of the inputResponses is an object")
        if request.params.get("requestState") is not None:
            from ..protocol.signing import verify
            from .spent import SPENT

            state = verify(self._session.catalog.secret, request.param("requestState", str), self._purpose())
            if state is None:
                raise RpcError(INVALID_PARAMS, "requestState is altered, expired or from another request: start again")
            nonce, expires, self._answers, self._asked, self._attempts, self._rounds = state
            if not SPENT.spend(nonce, expires):
                raise RpcError(INVALID_PARAMS, "requestState has been used already: start again")
            given = {key: answer for key, answer in given.items() if key in self._asked}
        self._answers = given | self._answers

    # Legacy: we send the requests ourselves, and nothing waits for them but a timer.

    def put_to_client(self, answered: Callable[[], None], failed: Callable[[ToolError], None]) -> None:
        from threading import Lock, Timer

        requests = self._close_round()
        first_to_end = Lock()  # the last answer, an error and the timer can come at once, on different threads

        def take(key: str, answer: object) -> None:
            if isinstance(answer, dict):
                self._answers[key] = answer
                if self._answers.keys() >= requests.keys() and first_to_end.acquire(blocking=False):
                    self.withdraw()
                    answered()
            elif first_to_end.acquire(blocking=False):
                self.withdraw()
                reason = answer if isinstance(answer, Exception) else "its result is not an object"
                failed(ToolError(f"The client did not answer: {reason}"))

        self._timer = Timer(ANSWER_SECONDS, take, ["", TimeoutError(f"{ANSWER_SECONDS} seconds have passed")])
        self._timer.daemon = True
        self._timer.start()
        for key, request in requests.items():
            self.awaited.append(self._reply.call(request["method"], request["params"], partial(take, key)))
        if self._session.hung_up:
            take("", EOFError("the connection ended"))

    def withdraw(self) -> None:
        if self._timer:
            self._timer.cancel()
        awaited, self.awaited = self.awaited, []
        for request_id in awaited:
            if self._session.forget(request_id):
                self._reply.notify("notifications/cancelled", {"requestId": request_id})
