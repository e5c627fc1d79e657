"""One side of a JSON-RPC conversation: it maps each message to its reply. It does no I/O and starts no thread."""

from __future__ import annotations

from _thread import allocate_lock
from itertools import count

from .codec import (
    INTERNAL_ERROR,
    INVALID_PARAMS,
    INVALID_REQUEST,
    METHOD_NOT_FOUND,
    RpcError,
    batch_message,
    encode,
    message,
    result_message,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Any

    Answer = str | Callable[["Reply"], None]

MAX_BATCH = 10_000
_PARAMS_TYPES = (dict, list, type(None))


class Outlet:
    """Where the traffic that one incoming message causes goes. A transport implements it."""

    def send(self, encoded: str) -> None:
        """A notification or a request of ours."""
        raise NotImplementedError

    def finish(self, encoded: str | None, error: RpcError | None = None) -> None:
        """The reply, or `None` if there will be none. Called once for each incoming message."""
        raise NotImplementedError

    def notify(self, method: str, params: object) -> None:
        self.send(message(method=method, params=params))


class Peer:
    """Serves a table of methods. Params arrive by position or by name, as they were sent.

    A method that cannot answer at once returns a function, which is handed the `Reply`.
    """

    def __init__(self, methods: Mapping[str, Callable[..., Any]]) -> None:
        self.methods = methods
        self.closed = False  # set it to have the transport stop reading
        self._awaited: dict[int | str, Callable[[Any], None]] = {}
        self.call_ids = count(1)

    def dispatch(self, incoming: Any, outlet: Outlet, sender: object = None) -> None:
        """Handles one decoded message, or the error of decoding it. `sender` is who sent it, if that is known."""
        request_id = None
        try:
            if type(incoming) is not dict:
                return self._dispatch_batch(incoming, outlet, sender)
            if type(request_id := incoming.get("id")) is not int and type(request_id) is not str:
                request_id = None
            method, params = incoming.get("method"), incoming.get("params")
            if type(method) is not str or type(params) not in _PARAMS_TYPES or incoming.get("jsonrpc") != "2.0":
                self._settle(request_id, incoming)
                return outlet.finish(None)
            if request_id is None:
                if "id" in incoming:
                    raise RpcError(INVALID_REQUEST, "Invalid request: an id is a string or an integer")
                self._notice_quietly(method, params)
                return outlet.finish(None)
            answer = self.answer(method, params, sender, request_id)
            if not isinstance(answer, str):
                return answer(Reply(self, request_id, outlet))
            answer = result_message(request_id, answer)  # in its place, so that a large one is not held twice
        except Exception as error:
            return self.refuse(request_id, error, outlet)
        return outlet.finish(answer)

    def answer(self, method: str, params: Any, sender: Any, request_id: int | str) -> Answer:
        """The result as JSON text, or a function that will give it to a `Reply`."""
        if method not in self.methods:
            raise RpcError(METHOD_NOT_FOUND, f"Method not found: {method}")
        positional, named = ((), params) if isinstance(params, dict) else (params or (), {})
        try:
            result = self.methods[method](*positional, **named)
        except TypeError as error:
            if not _is_from_calling(self.methods[method], error):
                raise
            raise RpcError(INVALID_PARAMS, f"Invalid params: {error}") from None
        return result if callable(result) else encode(result)

    def notice(self, method: str, params: Any) -> None:
        """Handles a notification."""
        self.answer(method, params, None, "")

    def check_batch(self, batch: list[Any]) -> None:
        if not 0 < len(batch) <= MAX_BATCH:
            raise RpcError(INVALID_REQUEST, f"Invalid request: a batch holds 1 to {MAX_BATCH} messages")

    def refuse(self, request_id: int | str | None, error: Exception, outlet: Outlet) -> None:
        if not isinstance(error, RpcError):  # it may quote anything, so the other side learns only its type
            self.report(error)
            error = RpcError(INTERNAL_ERROR, f"Internal error: {type(error).__name__}")
        outlet.finish(self.error_message(request_id, error), error)

    def report(self, error: Exception) -> None:
        """Tells the operator of an unforeseen exception."""
        import logging

        logging.getLogger("jsonrpc_stdio").error("A method failed", exc_info=error)

    def error_message(self, request_id: int | str | None, error: RpcError) -> str:
        return message(id=request_id, error=error.as_json())

    def call(self, method: str, params: object, outlet: Outlet, then: Callable[[Any], None]) -> int:
        """Sends a request and returns its id. `then` gets the result, or an `RpcError`."""
        request_id = next(self.call_ids)
        self._awaited[request_id] = then
        outlet.send(message(id=request_id, method=method, params=params))
        return request_id

    @property
    def awaited(self) -> int:
        """How many calls of ours have no answer yet."""
        return len(self._awaited)

    def forget(self, request_id: int) -> bool:
        """Stops waiting for the answer to a call, and says whether it was still awaited."""
        return self._awaited.pop(request_id, None) is not None

    def hang_up(self) -> None:
        """Nothing more will arrive, so calls that await an answer fail."""
        for request_id in list(self._awaited):
            if then := self._awaited.pop(request_id, None):
                then(RpcError(INTERNAL_ERROR, "the connection ended"))

    def _notice_quietly(self, method: str, params: Any) -> None:
        try:
            self.notice(method, params)
        except RpcError:  # a notification is never answered, not even with an error
            pass
        except Exception as error:
            self.report(error)

    def _settle(self, request_id: Any, response: dict[str, Any]) -> None:
        """What is not a request has to be the response to a call of ours."""
        if "method" in response or ("result" not in response and "error" not in response):
            shape = 'expected "jsonrpc": "2.0", a string "method", and "params" that are an object or an array'
            raise RpcError(INVALID_REQUEST, f"Invalid request: {shape}")
        if then := self._awaited.pop(request_id, None):
            match response:
                case {"result": result}:
                    then(result)
                case {"error": {"code": int(code), "message": str(text)} as error}:
                    then(RpcError(code, text, error.get("data")))
                case _:
                    then(RpcError(INTERNAL_ERROR, "a malformed error"))

    def _dispatch_batch(self, batch: object, outlet: Outlet, sender: object) -> None:
        if isinstance(batch, RpcError):
            raise batch
        if not isinstance(batch, list):
            raise RpcError(INVALID_REQUEST, "Invalid request: a message is an object")
        self.check_batch(batch)
        collector = _Batch(len(batch), outlet)
        for member in batch:
            self.dispatch(member if isinstance(member, dict) else None, collector, sender)


class Reply(Outlet):
    """The way back for a request that is answered later, from any thread. After its end it sends nothing."""

    def __init__(self, peer: Peer, request_id: int | str, outlet: Outlet) -> None:
        self.id = request_id
        self._peer = peer
        self._outlet: Outlet | None = outlet
        self._lock = allocate_lock()

    def send(self, encoded: str) -> None:
        with self._lock:
            if self._outlet:
                self._outlet.send(encoded)

    def finish(self, encoded: str | None, error: RpcError | None = None) -> None:
        with self._lock:
            outlet, self._outlet = self._outlet, None
        if outlet:
            outlet.finish(encoded, error)

    def call(self, method: str, params: object, then: Callable[[Any], None]) -> int:
        return self._peer.call(method, params, self, then)

    def result(self, encoded: str) -> None:
        self.finish(result_message(self.id, encoded))

    def error(self, error: Exception) -> None:
        self._peer.refuse(self.id, error, self)


class _Batch(Outlet):
    """Holds the replies to a batch until its last member is done."""

    def __init__(self, size: int, outlet: Outlet) -> None:
        self._outlet = outlet
        self._replies: list[str] = []
        self._left = count(size - 1, -1)

    def send(self, encoded: str) -> None:
        self._outlet.send(encoded)

    def finish(self, encoded: str | None, error: RpcError | None = None) -> None:
        if encoded:
            self._replies.append(encoded)
        if next(self._left) == 0:
            self._outlet.finish(batch_message(self._replies) if self._replies else None)


def _is_from_calling(method: Callable[..., Any], error: TypeError) -> bool:
    """Says whether the params did not fit the method, through any decorators, rather than that the method failed."""
    import inspect
    import re
    from traceback import walk_tb

    _, *entered = (frame.f_code for frame, _ in walk_tb(error.__traceback__))
    innermost = inspect.unwrap(method)
    if getattr(innermost, "__code__", None) in entered and innermost is not method:
        return False
    passes_all = inspect.CO_VARARGS | inspect.CO_VARKEYWORDS
    only_decorators = innermost is not method or all(code.co_flags & passes_all == passes_all for code in entered)
    return not entered or (only_decorators and bool(re.match(r"[\w.<>]+\(\) (missing|takes|got) ", str(error))))
