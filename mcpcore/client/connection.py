"""One connection to a server: requests in flight, their time-outs, and the server's own requests. It does no I/O.

Transports call `deliver`, `settle` and `fail` from their threads. Those only put items in the inbox of a request, and
the operation that sent the request takes them out. Whoever removes a request from `_pending` decides its outcome.
"""

from __future__ import annotations

from collections.abc import Callable, Generator, Mapping
from functools import partial
from threading import RLock

from jsonrpc_stdio import INTERNAL_ERROR, METHOD_NOT_FOUND, Outlet, Peer, Reply, RpcError, decode, encode, extend

from .. import __version__
from ..protocol.revisions import CAPABILITIES_KEY, LEGACY, LOG_LEVEL_KEY, PREFIX, TASKS, VERSION_KEY
from .errors import Cancelled, ConnectionLost, ProtocolError, Timeout, excerpt
from .runtime import Runtime
from .transport import Clock, Inbox, Message, Transport, field

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .runtime import Steps
    from .transport import Json

    Responder = Callable[[Json], Any]
    Progress = Callable[[float, float | None, str | None], object]

ACKNOWLEDGED = "notifications/subscriptions/acknowledged"
DEFAULT_TIMEOUT = 60
MAX_OPEN_QUESTIONS = 16
MAX_UNREAD_PROGRESS = 2000
_OPENINGS = ("initialize", "server/discover")
# Each option that answers a kind of question: the question's method, and the capability that declares it.
_QUESTIONS: dict[str, tuple[str, Json]] = {
    "elicit": ("elicitation/create", {"elicitation": {"form": {}, "url": {}}}),
    "sample": ("sampling/createMessage", {"sampling": {}}),
    "roots": ("roots/list", {"roots": {}}),
}


class Settings:
    """The options of a client that do not depend on its transport."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        self.timeout: float = options.get("timeout", DEFAULT_TIMEOUT) or float("inf")
        self.log_level: str | None = options.get("log_level")
        self.version: str | None = options.get("version")
        self.on_notification: Callable[[Json], object] | None = options.get("on_notification")
        self.client_info: Json = options.get("client_info") or {"name": "mcpcore", "version": __version__}
        extensions = {TASKS: {}, **(options.get("extensions") or {})}
        self.capabilities: Json = {"extensions": {name: it for name, it in extensions.items() if it is not None}}
        self.responders: dict[str, Responder] = {}  # by the method that each answers
        for option, (method, capability) in _QUESTIONS.items():
            if responder := options.get(option):
                self.responders[method] = responder
                self.capabilities |= capability


class Deadline:
    __slots__ = ("at", "seconds")

    def __init__(self, now: float, seconds: float) -> None:
        self.at, self.seconds = now + seconds, seconds


class Request(Message):
    """A request, and where what arrives for it goes."""

    inbox: Inbox
    progress: Progress | None = None
    token: object = None
    on_end: Callable[[object], None] | None = None  # set for a listen, which outlasts the operation that opened it


class Connection(Peer, Outlet):
    def __init__(self, transport: Transport, runtime: Runtime, settings: Settings) -> None:
        super().__init__({})
        self.transport = transport
        self.runtime = runtime
        self.settings = settings
        self.clock = Clock()
        self.version: str | None = None
        self.error: Exception | None = None  # why nothing more can be sent
        self.modern = False
        self._envelope: Json = {}
        self._encoded_envelope = ""
        self._take = transport.take if runtime.blocks else runtime.inbox.take
        self._pending: dict[int | None, Request] = {}
        self._sleeping: set[Inbox] = set()
        self._questions: dict[int | str, Reply] = {}
        self._lock = RLock()  # keeps a question from being put in an inbox that nobody reads any more

    def speak(self, version: str) -> None:
        settings = self.settings
        self.version, self.modern, self._envelope = version, version not in LEGACY, {}
        if self.modern:
            envelope = {
                VERSION_KEY: version,
                CAPABILITIES_KEY: settings.capabilities,
                LOG_LEVEL_KEY: settings.log_level,
            }
            self._envelope = {key: it for key, it in envelope.items() if it} | {
                PREFIX + "clientInfo": settings.client_info
            }
        self._encoded_envelope = encode(self._envelope)

    def deadline(self, seconds: float | None = None) -> Deadline:
        return Deadline(self.clock.now(), self.settings.timeout if seconds is None else seconds)

    # What operations call.

    def exchange(
        self,
        method: str,
        params: Json,
        deadline: Deadline,
        progress: Progress | None = None,
        headers: dict[str, object] | None = None,
    ) -> Steps[Json]:
        """Sends one request and returns its result. If the caller leaves early, the request is cancelled."""
        request = self._prepare(method, params, progress)
        request.headers = headers
        return self._await(request, deadline)

    def listen(self, wanted: Json, deadline: Deadline, on_end: Callable[[object], None]) -> Steps[tuple[Message, Json]]:
        """Opens a modern subscription, and returns its request and the part of the filter that is honoured."""
        request = self._prepare("subscriptions/listen", {"notifications": wanted}, None)
        request.on_end = on_end
        return request, field((yield from self._await(request, deadline)), "notifications", dict)

    def notify(self, method: str, params: Any) -> None:
        text = encode({"jsonrpc": "2.0", "method": method, "params": params})
        self.transport.send(Message(self.version, text, method, params))

    def abandon(self, request: Message) -> None:
        """Cancels a request, if it is still unanswered."""
        if self.settle(request.id, Cancelled(f"{request.method} was cancelled.")):
            self.transport.hang_up(request)
            # Over modern HTTP, to hang up is to cancel.
            if request.method not in _OPENINGS and not (self.modern and self.transport.is_http):
                self.notify("notifications/cancelled", {"requestId": request.id})

    def abandon_all(self) -> None:
        for pending in self._pending.copy().values():
            if pending.on_end is None:
                self.abandon(pending)
        for inbox in self._sleeping.copy():
            inbox.put(Cancelled("The call was cancelled."))

    def sleep(self, seconds: float, deadline: Deadline, awaited: str) -> Steps[None]:
        self._sleeping.add(inbox := self.runtime.inbox())
        try:
            error = self.error or (yield inbox.take(min(seconds, deadline.at - self.clock.now())))
        finally:
            self._sleeping.discard(inbox)
        if error:
            raise error
        if self.clock.now() >= deadline.at:
            raise self._timeout(awaited, deadline)

    def respond(self, method: object, params: object) -> Steps[Json]:
        """Has the user's function answer one question of the server."""
        responder = self.settings.responders.get(str(method))
        params = {} if params is None else params
        if responder is None or not isinstance(params, dict):
            raise ProtocolError(f"The server asked for {excerpt(method)}, which this client does not answer.")
        with self.clock.stopped():
            answer = yield responder(params)
        if not isinstance(answer, dict):
            raise TypeError(f"the answer to {method} must be a dict, not {type(answer).__name__}")
        return _with_defaults(answer, params) if method == "elicitation/create" else answer

    def _prepare(self, method: str, params: Json, progress: Progress | None) -> Request:
        request_id, meta = next(self.call_ids), self._envelope
        if (progress or self.settings.on_notification) and method not in _OPENINGS:
            meta = {**meta, "progressToken": request_id}
        if given := params.get("_meta"):
            meta = given if VERSION_KEY in given else meta | given  # a whole envelope is sent as it is
        try:
            if meta is self._envelope and meta and params and "_meta" not in params:
                encoded = extend(encode(params), "_meta", self._encoded_envelope)
            else:
                encoded = encode({**params, "_meta": meta} if meta else params)
        except TypeError:  # an argument is a date, a dataclass or the like
            from ..features.results import as_plain_json

            return self._prepare(method, as_plain_json(params), progress)
        text = f'{{"jsonrpc":"2.0","id":{request_id},"method":{encode(method)},"params":{encoded}}}'
        request = Request(self.version, text, method, params)
        request.id, request.inbox = request_id, self.runtime.inbox()
        if progress:
            request.progress, request.token = progress, meta.get("progressToken")
        return request

    def _await(self, request: Request, deadline: Deadline) -> Steps[Json]:
        inbox = request.inbox
        self._pending[request.id] = request
        try:
            if self.error:
                self.settle(request.id, self.error)
            else:
                self.transport.send(request)
            while True:
                left = deadline.at - self.clock.now()
                if left <= 0 and (inbox.empty() or self.awaits(request.id)):
                    raise self._timeout(request.method, deadline)
                item = yield self._take(inbox, left)
                if type(item) is dict:
                    return item
                if isinstance(item, BaseException):
                    raise item
                if isinstance(item, Generator):
                    yield from item
                elif item:
                    yield item()
        except BaseException:
            self.abandon(request)
            while not inbox.empty():
                if isinstance(item := inbox.get(), Generator):
                    self.runtime.spawn(item)
            raise

    def _timeout(self, awaited: str, deadline: Deadline) -> Timeout:
        return Timeout(f"Timed out after {deadline.seconds:g} s, waiting for {awaited}.{self.transport.last_words()}")

    # What transports call.

    def deliver(self, data: bytes, request: Message | None = None) -> None:
        try:
            incoming = decode(data)
        except RpcError:
            incoming = None
        for member in incoming if incoming and type(incoming) is list else (incoming,):
            if type(member) is dict and "result" in member and type(member.get("id")) is int:
                self.settle(member["id"], member["result"])
            else:
                self._deliver_other(member, data, request)

    def _deliver_other(self, member: Any, data: bytes, request: Message | None) -> None:
        match member:
            case {"method": _}:
                if "id" not in member or not self.modern:  # a modern client never sends a response
                    self.dispatch(member, self)
            case {"error": error, "id": int(request_id)} if request is None:
                self.settle(request_id, rpc_error(error))
            case {"error": error}:  # it lacks the id, when the server could not read the request
                if request := request or self._only():
                    self.settle(request.id, rpc_error(error))
            case _:
                raise ProtocolError(f"The server sent something that is not JSON-RPC: {excerpt(data)}.")

    def awaits(self, request_id: int | None) -> bool:
        return request_id in self._pending

    def settle(self, request_id: Any, outcome: object) -> bool:
        with self._lock:
            pending = self._pending.pop(request_id, None)
        if pending is None:
            return False
        if not isinstance(outcome, (dict, BaseException)):
            outcome = ProtocolError(f"The result of {pending.method} is not an object: {excerpt(outcome)}.")
        pending.inbox.put(outcome)
        if pending.on_end:
            pending.on_end(outcome)
        return True

    def fail(self, error: Exception) -> None:
        error = self.error = self.error or error
        for request_id in self._pending.copy():
            self.settle(request_id, error)
        for inbox in self._sleeping.copy():
            inbox.put(error)

    def close(self) -> None:
        self.closed = True
        self.abandon_all()
        self.fail(ConnectionLost("The client is closed."))
        self.transport.close()

    # What the server sends of its own accord.

    def finish(self, encoded: str | None, error: RpcError | None = None) -> None:
        if encoded:
            self.transport.send(Message(self.version, encoded))

    def notice(self, method: str, params: Any) -> None:
        match method, params:
            case "notifications/progress", {"progressToken": token, "progress": int() | float() as done}:
                self._report_progress(token, done, params.get("total"), params.get("message"))
            case "notifications/cancelled", {"requestId": int() | str() as request_id}:
                if reply := self._questions.get(request_id):
                    reply.finish(None)
                elif self._listen_of(request_id):
                    self.settle(request_id, ConnectionLost("The server ended the subscription."))
            case _, {"_meta": dict(meta)} if method == ACKNOWLEDGED:
                listen_id = meta.get(PREFIX + "subscriptionId")
                if (listen := self._listen_of(listen_id)) and listen.inbox.empty():
                    listen.inbox.put(params)
                return
        if self.settings.on_notification:
            notification = {"jsonrpc": "2.0", "method": method, "params": {} if params is None else params}
            self.runtime.notify(self.settings.on_notification, notification)

    def _listen_of(self, request_id: object) -> Request | None:
        pending = self._pending.get(request_id) if isinstance(request_id, int) else None
        return pending if pending and pending.on_end else None

    def _report_progress(self, token: object, done: float, total: object, text: object) -> None:
        total = total if isinstance(total, int | float) else None
        text = text[:10_000] if isinstance(text, str) else None
        for pending in self._pending.copy().values():
            if pending.progress and pending.token == token and pending.inbox.qsize() < MAX_UNREAD_PROGRESS:
                pending.inbox.put(partial(pending.progress, done, total, text))

    def answer(self, method: str, params: Any, sender: object, request_id: object) -> str | Callable[[Reply], None]:
        if method == "ping":
            return "{}"
        if method not in self.settings.responders:
            raise RpcError(METHOD_NOT_FOUND, f"Method not found: {method}")
        return partial(self._take_question, method, params)

    def _take_question(self, method: str, params: object, reply: Reply) -> None:
        """Answers on the thread or in the task of the waiting caller, if there is only one who can be meant."""
        if len(self._questions) >= MAX_OPEN_QUESTIONS or reply.id in self._questions:
            raise RpcError(INTERNAL_ERROR, "Too many questions are open")
        self._questions[reply.id] = reply
        steps = self._answer_question(method, params, reply)
        with self._lock:
            if request := self._only():
                return request.inbox.put(steps)
        return self.runtime.spawn(steps)

    def _answer_question(self, method: str, params: object, reply: Reply) -> Steps[None]:
        try:
            reply.result(encode((yield from self.respond(method, params))))
        except RpcError as error:
            reply.error(error)
        except BaseException:
            reply.error(RpcError(INTERNAL_ERROR, "The client failed to answer"))
            raise
        finally:
            del self._questions[reply.id]

    def _only(self) -> Request | None:
        """Returns the request that a caller waits for, if there is exactly one."""
        waiting = [pending for pending in self._pending.copy().values() if pending.on_end is None]
        return waiting[0] if len(waiting) == 1 else None


def rpc_error(error: Any) -> Exception:
    match error:
        case {"code": int(code), "message": str(text)}:
            return RpcError(code, text, error.get("data"))
    return ProtocolError(f"The server answered with a malformed error: {excerpt(error)}.")


def _with_defaults(answer: Json, question: Json) -> Json:
    """Fills in the fields of an accepted form that the user left out."""
    match answer, question:
        case {"action": "accept"}, {"requestedSchema": {"properties": dict(fields)}}:
            defaults = {name: it["default"] for name, it in fields.items() if isinstance(it, dict) and "default" in it}
            if defaults and isinstance(content := answer.get("content") or {}, dict):
                return answer | {"content": defaults | content}
    return answer
