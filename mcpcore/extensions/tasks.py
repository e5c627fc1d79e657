"""Tasks, as in 2026-07-28: a call that goes on in the background, while its client polls for the result.

A `Task` stands where the client would: it takes the call's reply, holds the questions of an `input_required` result,
and repeats the call once they have answers. Requests arrive on any thread, so `Tasks._lock` guards the table and
`Task._lock` guards each task's state. Neither is held while a call is started or cancelled.
"""

from __future__ import annotations

import json
import secrets
import time
from copy import copy
from datetime import UTC, datetime
from threading import Lock
from typing import TYPE_CHECKING, Any

from jsonrpc_stdio import INTERNAL_ERROR, INVALID_PARAMS, Outlet, Reply, RpcError, encode

from ..engine import methods
from ..engine.call import FeatureCall
from ..engine.session import Method, Session
from ..errors import MissingCapability
from ..protocol.request import Sender
from ..protocol.revisions import TASKS
from .extension import Extension

if TYPE_CHECKING:
    from jsonrpc_stdio.peer import Answer

    from ..engine.context import Context
    from ..features.catalog import Catalog
    from ..features.tool import ToolFeature
    from ..protocol.request import Request

Json = dict[str, Any]

MAX_STORED_BYTES = 256 * 2**20  # of arguments and results, in all tasks together
_OPEN = ("working", "input_required")


class Tasks(Extension):
    """The tasks extension. A server gets one by itself when a tool has `task=`, so pass it only to change its limits.

    Args:
        ttl: The seconds for which a task is kept after it last changed or was polled.
        max_tasks: How many tasks are kept at once. Past that, calls are ordinary ones again.
    """

    _modern_only = True

    def __init__(self, *, ttl: float = 3600, max_tasks: int = 1000) -> None:
        if not (0 < ttl < float("inf") and max_tasks > 0):
            raise ValueError("ttl and max_tasks are numbers above 0")
        super().__init__(TASKS)
        self._ttl = ttl
        self._max_tasks = max_tasks
        self._tasks: dict[str, Task] = {}
        self._lock = Lock()

    def _install(self, catalog: Catalog) -> None:
        super()._install(catalog)
        catalog.methods["tools/call"] = Method(self._call_tool)
        for name, handler in (("get", self._get), ("update", self._update), ("cancel", self._cancel)):
            catalog.methods[f"tasks/{name}"] = Method(handler, legacy=False)

    def _call_tool(self, session: Session, request: Request) -> Answer:
        tool: ToolFeature = session.catalog.tools.find(request.param("name", str), request)
        request.feature, request.arguments = tool, request.param("arguments", dict, {})
        if tool.task and self._is_declared(request):
            task = Task(session, request, self)
            if tool.task == "deferred" or self._admit(task):
                return task.begin
        if tool.task != "required":
            return methods.run_feature(session, request, tool, request.arguments)
        if not request.revision.modern:
            return tool.fail(request, MissingCapability({"tasks, in MCP 2026-07-28": {}}))
        self._require(request)
        raise RpcError(INTERNAL_ERROR, "The server is busy with too many tasks")

    def _admit(self, task: Task) -> bool:
        """Keeps the task if there is room, which it makes by dropping results that have been fetched."""
        with self._lock:
            if task.id in self._tasks:
                return True
            expired = [self._tasks.pop(key) for key, each in list(self._tasks.items()) if each.expired]
            size = task.size + sum(each.size for each in self._tasks.values())
            fetched = [each for each in reversed(self._tasks.values()) if each.fetched]
            while (full := len(self._tasks) >= self._max_tasks or size > MAX_STORED_BYTES) and fetched:
                size -= self._tasks.pop(fetched.pop().id).size
            if not full:
                self._tasks[task.id] = task
        for each in expired:
            each.cancel()
        return not full

    def _find(self, session: Session, request: Request) -> Task:
        """Another caller's task is as unknown as one that does not exist."""
        self._require(request)
        task = self._tasks.get(request.param("taskId", str))
        if task and task.expired:
            task.cancel()
        elif task and task.belongs_to(session, request):
            return task
        raise RpcError(INVALID_PARAMS, "Unknown task")

    def _get(self, session: Session, request: Request) -> Answer:
        task = self._find(session, request)
        state, guard = task.poll(), session.catalog.guard
        if guard is None or state["status"] == "working":
            return request.encode_result(state)

        def if_still_permitted(session: Session, request: Request) -> str:
            guard(request.principal)  # it raises if the caller's grant has been revoked meanwhile
            return request.encode_result(state)

        return methods.run_guarded(session, request, if_still_permitted)

    def _update(self, session: Session, request: Request) -> str:
        task, answers = self._find(session, request), request.param("inputResponses", dict)
        if not all(isinstance(answer, dict) for answer in answers.values()):
            raise RpcError(INVALID_PARAMS, "Each of the inputResponses is an object")
        task.answer(answers, request.principal)
        return request.encode_result({})

    def _cancel(self, session: Session, request: Request) -> str:
        self._find(session, request).cancel()
        return request.encode_result({})


def start_task(context: Context) -> bool:
    """Turns the running call of a tool with `task="deferred"` into a task, and returns whether the call is one.

    The questions that come before it are asked in the ordinary way, before the client has a task to keep track of.
    """
    return isinstance(context._reply, _TaskReply) and context._reply.task.detach()


class Task(Outlet):
    """One call. Until it detaches, its messages go to the client that waits; after that, they become its state."""

    def __init__(self, session: Session, request: Request, tasks: Tasks) -> None:
        self.id = secrets.token_urlsafe(24)
        self.status = "working"
        self.size = len(encode(request.params))
        self.fetched = False  # whether the client has seen its end
        self._session = session
        self._request = request
        self._tasks = tasks
        self._client: Reply | None = None
        self._call: _TaskCall | None = None
        self._created = self._updated = self._touched = time.time()
        self._outcome: Json = {}  # its `result` or its `error`
        self._round = 0
        self._questions: Json = {}
        self._retry: Json = {}
        self._lock = Lock()

    @property
    def expired(self) -> bool:
        return time.time() > self._touched + self._tasks._ttl

    def belongs_to(self, session: Session, request: Request) -> bool:
        owner, caller = self._request.principal, request.principal
        same_caller = type(owner) is type(caller) and str(owner) == str(caller)
        return same_caller and session.catalog is self._session.catalog and self._request.feature.is_visible(caller)

    def begin(self, client: Reply) -> None:
        self._client = client
        try:
            call = self._prepare(self._request)
        except RpcError:  # a bad `requestState`
            self.status, self.fetched = "failed", True
            raise
        if self._request.feature.task == "deferred":
            call.start()
        else:
            self.detach()
            call.run()

    def detach(self) -> bool:
        """Answers the client with the task."""
        if self._client and not self._request.cancelled and self._tasks._admit(self):
            client, self._client = self._client, None
            assert self._call
            self._call.detach()
            client.result(self._request.encode_result({"resultType": "task", **self._describe()}))
        return self._client is None

    def poll(self) -> Json:
        with self._lock:
            self._touched, self.fetched = time.time(), self.status not in _OPEN
            questions = {"inputRequests": dict(self._questions)} if self._questions else {}
            return self._describe() | self._outcome | questions

    def answer(self, answers: Json, principal: object) -> None:
        with self._lock:
            if not (keys := answers.keys() & self._questions.keys()):
                return None
            for key in keys:
                del self._questions[key]
                self._retry["inputResponses"][key.partition(":")[2]] = answers[key]
            self._change("input_required" if self._questions else "working")
            if self._questions:
                return None
            request = copy(self._request)
            request.params, request.cancelled = request.params | self._retry, False
            request.sender = Sender(principal, request.headers)
        try:
            call = self._prepare(request)
        except RpcError as error:  # the answers came too late
            return self._session.refuse(request.id, error, self)
        call.detach()
        return call.run() if self.status == "working" else call.cancel()

    def cancel(self) -> None:
        with self._lock:
            if self.status not in _OPEN:
                return
            self._questions = {}
            self._change("cancelled")
        if self._call:
            self._call.cancel()

    def send(self, encoded: str) -> None:
        if client := self._client:  # a task has no progress and no logs
            client.send(encoded)

    def finish(self, encoded: str | None, error: RpcError | None = None) -> None:
        if client := self._client:
            return client.finish(encoded, error)
        result = json.loads(encoded).get("result", {}) if encoded else {}
        with self._lock:
            if self.status not in _OPEN:
                return None
            self.size += len(encoded or "")
            if error:
                self._outcome = {"error": error.as_json(), "statusMessage": error.message}
                return self._change("failed")
            if result.get("resultType") == "input_required":
                self._round += 1  # a key is never used twice in one task
                self._questions = {f"{self._round}:{key}": it for key, it in result["inputRequests"].items()}
                self._retry = {"requestState": result["requestState"], "inputResponses": {}}
                return self._change("input_required")
            self._outcome = {"result": result} if encoded else {}
            return self._change("completed" if encoded else "cancelled")

    def _prepare(self, request: Request) -> _TaskCall:
        self._call = _TaskCall(self._session, request, _TaskReply(self, self._session, request), concurrent=True)
        return self._call

    def _change(self, status: str) -> None:
        self.status = status
        self._updated = self._touched = time.time()

    def _describe(self) -> Json:
        age, ttl = self._touched - self._created, self._tasks._ttl
        return {
            "taskId": self.id,
            "status": self.status,
            "createdAt": _timestamp(self._created),
            "lastUpdatedAt": _timestamp(self._updated),
            "ttlMs": round((age + ttl) * 1000),
            # A quick task is polled often, and a long one seldom.
            "pollIntervalMs": round(min(max(age / 4, 0.02), 2, ttl / 4) * 1000),
        }


class _TaskReply(Reply):
    def __init__(self, task: Task, session: Session, request: Request) -> None:
        super().__init__(session, request.id, task)
        self.task = task


class _TaskCall(FeatureCall):
    """A call that can outlive its request, and the connection that brought it."""

    def detach(self) -> None:
        self._runner.detached.add(self)
        self._release_request()

    def run(self) -> None:
        self._attempt()

    def _end(self) -> None:
        self._runner.detached.discard(self)
        super()._end()


def _timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
