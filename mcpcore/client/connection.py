"""One connection to a server: requests in flight, their time-outs, and the server's own requests. It does no I/O.

Transports call `deliver`, `settle` and `fail` from their threads. Those only put items in a request, which is an inbox,
and the caller who sent it takes them out. Whoever removes a request from `pending` decides its outcome.
"""

from __future__ import annotations

from functools import partial
from threading import RLock

from jsonrpc_stdio import INTERNAL_ERROR, METHOD_NOT_FOUND, Outlet, Peer, Reply, RpcError, encode, extend
from jsonrpc_stdio.codec import message

from .. import __version__
from ..protocol.revisions import CAPABILITIES_KEY, CLIENT_INFO_KEY, LEGACY, LOG_LEVEL_KEY, PREFIX, TASKS, VERSION_KEY
from .errors import Cancelled, ConnectionLost, ProtocolError, Timeout
from .runtime import Clock, Inbox, Outbox, Runtime
from .untrusted import excerpt, field, is_sendable, read_json, rpc_error

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Any

    from .untrusted import Json

    Responder = Callable[[Json], Any]
    Progress = Callable[[float, float | None, str | None], object]

DEFAULT_TIMEOUT = 60
MAX_OPEN_QUESTIONS = 16
MAX_RUNNING_CALLBACKS = 10_000
MAX_UNREAD_PROGRESS = 2000
_OPENINGS = ("initialize", "server/discover")
# Each kind of question: the option that answers it, and the capability that declares it.
_QUESTIONS: dict[str, tuple[str, Json]] = {
    "elicitation/create": ("elicit", {"elicitation": {"form": {}, "url": {}}}),
    "sampling/createMessage": ("sample", {"sampling": {}}),
    "roots/list": ("roots", {"roots": {}}),
}


class Deadline:
    def __init__(self, now: float, seconds: float) -> None:
        self.at, self.seconds = now + seconds, seconds


class Message(Inbox):
    """One message on its way to the server. Only a request has an `id`, and a response has no `method`."""

    headers: Mapping[str, object] = {}  # the arguments that HTTP repeats as headers
    progress: tuple[object, Progress] | None = None  # its token, and the function to tell
    on_end: Callable[[], None] | None = None  # set for a listen, which outlasts the call that opened it
    hang_up: Callable[[], None] | None = None  # stops reading its answer, where each has a stream of its own

    def __init__(self, text: str, method: str = "", params: Json | None = None, id: int | None = None) -> None:
        Inbox.__init__(self)
        self.text, self.method, self.params, self.id = text, method, params or {}, id


class Transport:
    """Carries messages to one server, and hands what comes back to its connection."""

    is_http = False

    def __init__(self, connection: Connection) -> None:
        self._connection, connection.transport = connection, self
        self._outbox = Outbox(connection.fail)

    async def start(self) -> None:
        """Does the part of opening that may block."""

    def post(self, message: Message) -> None:
        """Sends a message, and waits for the server no longer than a quick call takes."""
        raise NotImplementedError

    def close(self) -> None:
        """Frees everything, in bounded time."""
        raise NotImplementedError

    async def wait(self, request: Message, seconds: float) -> None:
        """Waits that long for something to arrive for a request. It may return early."""
        await self._connection.runtime.wait(request, seconds)

    def open_stream(self) -> None:
        """Makes sure that what a legacy server sends outside any request can arrive."""

    def last_words(self) -> str:
        """Returns what may explain the server's silence, as an addition to an error message."""
        return ""


class Connection(Peer, Outlet):
    transport: Transport  # set by the transport itself, before its threads can deliver
    version = ""
    modern = False
    error: Exception | None = None  # why nothing more can be sent

    def __init__(self, runtime: Runtime, options: Json) -> None:
        super().__init__({method: options[name] for method, (name, _) in _QUESTIONS.items() if options.get(name)})
        self.runtime = runtime
        self.options = options
        self.clock = Clock()
        self.hello: Json = {}
        self.pending: dict[int | None, Message] = {}
        self._timeout: float = options.get("timeout", DEFAULT_TIMEOUT) or float("inf")
        self._on_notification = options.get("on_notification")
        self._sleeping: set[Inbox] = set()
        self._questions: dict[int | str, Reply] = {}
        self._lock = RLock()  # keeps a question from being put in a request that nobody reads any more

    def speak(self, version: str) -> Json:
        """Uses this revision from now on, and returns the params that `initialize` would have in it."""
        self.version, self.modern = version, version not in LEGACY
        declared = {TASKS: {}, **(self.options.get("extensions") or {})}
        extensions = {name: it for name, it in declared.items() if it is not None and (self.modern or name != TASKS)}
        capabilities: Json = {"extensions": extensions} if extensions else {}
        for method in self.methods:
            capabilities |= _QUESTIONS[method][1]
        info = self.options.get("client_info") or {"name": "mcpcore", "version": __version__}
        envelope = {VERSION_KEY: version, CAPABILITIES_KEY: capabilities, CLIENT_INFO_KEY: info}
        if level := self.options.get("log_level"):
            envelope[LOG_LEVEL_KEY] = level
        self._envelope: Json = envelope if self.modern else {}
        self._encoded_envelope = encode(self._envelope)
        return {"protocolVersion": version, "capabilities": capabilities, "clientInfo": info}

    def deadline(self, seconds: float | None = None) -> Deadline:
        return Deadline(self.clock.now(), self._timeout if seconds is None else seconds)

    # What the conversation calls.

    def prepare(self, method: str, params: Json, progress: Progress | None = None) -> Message:
        request_id, meta = next(self.call_ids), self._envelope
        if (progress or self._on_notification) and method not in _OPENINGS:
            meta = {**meta, "progressToken": request_id}
        if given := params.get("_meta"):
            meta = given if VERSION_KEY in given else meta | given  # a whole envelope is sent as it is
        try:
            if meta is self._envelope and meta and params and "_meta" not in params:
                encoded = extend(encode(params), "_meta", self._encoded_envelope)
            else:
                encoded = encode({**params, "_meta": meta} if meta else params)
        except TypeError:  # an argument is a date, a dataclass or the like
            from ..schema.serialization import as_plain_json

            return self.prepare(method, as_plain_json(params), progress)
        text = f'{{"jsonrpc":"2.0","id":{request_id},"method":{encode(method)},"params":{encoded}}}'
        request = Message(text, method, params, request_id)
        if progress:
            request.progress = meta.get("progressToken"), progress
        return request

    async def ask(self, method: str, params: Json, deadline: Deadline) -> Json:
        return await self.exchange(self.prepare(method, params), deadline)

    async def exchange(self, request: Message, deadline: Deadline) -> Json:
        """Sends a request, and returns its result or a listen's acknowledgement. To leave early cancels it."""
        items = request.items
        self.pending[request.id] = request
        try:
            if self.error:
                self.settle(request.id, self.error)
            else:
                self.transport.post(request)
            while (left := deadline.at - self.clock.now()) > 0 or (items and request.id not in self.pending):
                if not items:
                    await self.transport.wait(request, left)
                if type(item := items and items.pop(0)) is dict:
                    return item
                if isinstance(item, BaseException):
                    raise item
                if callable(item):  # progress to report, or a question to answer
                    await item()
            raise self._timed_out(request.method, deadline)
        except BaseException:
            self.abandon(request)
            for item in items:
                if getattr(item, "func", None) == self._answer_question:
                    self.runtime.spawn(item)
            raise

    def notify(self, method: str, params: Any) -> None:
        self.transport.post(Message(message(method=method, params=params), method, params))

    def abandon(self, request: Message) -> None:
        """Cancels a request, if it is still unanswered."""
        if self.settle(request.id, Cancelled(f"{request.method} was cancelled.")):
            if request.hang_up:
                request.hang_up()
            # Over modern HTTP, to hang up is to cancel.
            if request.method not in _OPENINGS and not (self.modern and self.transport.is_http):
                self.notify("notifications/cancelled", {"requestId": request.id})

    def abandon_all(self) -> None:
        for request in self._calls():
            self.abandon(request)
        for inbox in self._sleeping.copy():
            inbox.put(Cancelled("The call was cancelled."))

    async def sleep(self, seconds: float, deadline: Deadline, awaited: str) -> None:
        self._sleeping.add(inbox := Inbox())
        try:
            if not self.error:
                await self.runtime.wait(inbox, min(seconds, deadline.at - self.clock.now()))
        finally:
            self._sleeping.discard(inbox)
        if error := inbox.items[0] if inbox.items else self.error:
            raise error
        if self.clock.now() >= deadline.at:
            raise self._timed_out(awaited, deadline)

    async def respond(self, method: str, params: Json) -> Json:
        """Has the user's function answer one question of the server, and fills in the defaults of a form."""
        if method not in self.methods:
            raise ProtocolError(f"The server asked for {excerpt(method)}, which this client does not answer.")
        if not isinstance(answer := await self.runtime.call(self.methods[method], params), dict):
            raise TypeError(f"the answer to {method} must be a dict, not {type(answer).__name__}")
        fields = field(params.get("requestedSchema"), "properties", dict)
        defaults = {name: it["default"] for name, it in fields.items() if isinstance(it, dict) and "default" in it}
        if defaults and answer.get("action") == "accept" and is_sendable(defaults):
            return answer | {"content": defaults | (answer.get("content") or {})}
        return answer

    def close(self) -> None:
        with self._lock:
            if self.closed:
                return
            self.closed = True
        self.abandon_all()
        self.fail(ConnectionLost("The client is closed."))
        self.transport.close()

    def _timed_out(self, awaited: str, deadline: Deadline) -> Timeout:
        return Timeout(f"Timed out after {deadline.seconds:g} s, waiting for {awaited}.{self.transport.last_words()}")

    def _calls(self) -> list[Message]:
        """Returns the requests that a caller waits for."""
        return [request for request in self.pending.copy().values() if not request.on_end]

    # What transports call.

    def deliver(self, data: bytes, request: Message | None = None) -> None:
        """Takes one message, which came in answer to `request` if that is known. Raises `ProtocolError` on junk."""
        incoming = read_json(data)
        for member in incoming if type(incoming) is list and incoming else (incoming,):
            if type(member) is dict and "result" in member and type(member.get("id")) is int:  # `match` is slower
                self.settle(member["id"], member["result"])
                continue
            match member:
                case {"method": _}:
                    if "id" not in member or not self.modern:  # a modern client never sends a response
                        self.dispatch(member, self)
                case {"id": int(request_id), "error": error} if request is None:
                    self.settle(request_id, rpc_error(error))
                case {"error": error}:  # it lacks the id, when the server could not read the request
                    if len(meant := [request] if request else self._calls()) == 1:
                        self.settle(meant[0].id, rpc_error(error))
                case _:
                    raise ProtocolError(f"The server sent something that is not JSON-RPC: {excerpt(data)}.")

    def settle(self, request_id: Any, outcome: object) -> bool:
        """Ends one request with a result or an exception, and says whether it was still unanswered."""
        with self._lock:
            request = self.pending.pop(request_id, None)
        if request is None:
            return False
        if not isinstance(outcome, (dict, BaseException)):
            outcome = ProtocolError(f"The result of {request.method} is not an object: {excerpt(outcome)}.")
        request.put(outcome)
        if request.on_end:
            request.on_end()
        return True

    def fail(self, error: Exception) -> None:
        """Ends every request, now and later."""
        error = self.error = self.error or error
        for request_id in self.pending.copy():
            self.settle(request_id, error)
        for inbox in self._sleeping.copy():
            inbox.put(error)

    # What the server sends of its own accord.

    def finish(self, encoded: str | None, error: RpcError | None = None) -> None:
        if encoded:
            self.transport.post(Message(encoded))

    def notice(self, method: str, params: Any) -> None:
        match method, params:
            case "notifications/progress", {"progressToken": token, "progress": int() | float() as done}:
                total = total if isinstance(total := params.get("total"), int | float) else None
                text = field(params, "message", str)[:10_000] or None
                for request in self._calls():
                    own, progress = request.progress or (None, None)
                    if progress and own == token and len(request.items) < MAX_UNREAD_PROGRESS:
                        request.put(partial(self.runtime.call, progress, done, total, text))
            case "notifications/cancelled", {"requestId": int() | str() as request_id}:
                if reply := self._questions.get(request_id):
                    reply.finish(None)
                elif self._listen_of(request_id):
                    self.settle(request_id, ConnectionLost("The server ended the subscription."))
            case "notifications/subscriptions/acknowledged", {"_meta": dict(meta)}:
                if (listen := self._listen_of(meta.get(PREFIX + "subscriptionId"))) and not listen.items:
                    listen.put(params)
                return
        if len(self.runtime.tasks) >= MAX_RUNNING_CALLBACKS:
            behind = f"{MAX_RUNNING_CALLBACKS:,} calls of on_notification have not returned"
            self.fail(ProtocolError(f"The server sends notifications faster than they are handled: {behind}."))
        elif self._on_notification:
            self.runtime.notify(self._on_notification, {"jsonrpc": "2.0", "method": method, "params": params or {}})

    def _listen_of(self, request_id: object) -> Message | None:
        request = self.pending.get(request_id) if isinstance(request_id, int) else None
        return request if request and request.on_end else None

    def answer(self, method: str, params: Any, sender: object, request_id: int | str) -> str | Callable[[Reply], None]:
        if method == "ping":
            return "{}"
        if method not in self.methods:
            raise RpcError(METHOD_NOT_FOUND, f"Method not found: {method}")
        if len(self._questions) >= MAX_OPEN_QUESTIONS or request_id in self._questions:
            raise RpcError(INTERNAL_ERROR, "Too many questions are open")
        return partial(self._take_question, method, params if isinstance(params, dict) else {})

    def _take_question(self, method: str, params: Json, reply: Reply) -> None:
        """Answers on the thread or in the task of the waiting caller, if there is only one who can be meant."""
        self._questions[reply.id] = reply
        work = partial(self._answer_question, method, params, reply)
        with self._lock:
            if len(calls := self._calls()) == 1:
                return calls[0].put(work)
        return self.runtime.spawn(work)

    async def _answer_question(self, method: str, params: Json, reply: Reply) -> None:
        try:
            with self.clock.stopped():  # a legacy server does not say which request waits for the answer
                reply.result(encode(await self.respond(method, params)))
        except RpcError as error:
            reply.error(error)
        except BaseException:
            reply.error(RpcError(INTERNAL_ERROR, "The client failed to answer"))
            raise
        finally:
            del self._questions[reply.id]
