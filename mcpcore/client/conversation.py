"""What a client can ask of a server, in both eras. Each method is an operation, which a runtime runs step by step."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import count
from operator import call

from jsonrpc_stdio import METHOD_NOT_FOUND, RpcError, encode

from ..protocol.revisions import (
    HEADER_MISMATCH,
    LEGACY,
    LOG_LEVELS,
    MISSING_CAPABILITY,
    MODERN,
    TASKS,
    UNSUPPORTED_VERSION,
)
from .connection import Connection, Deadline, Settings, rpc_error
from .errors import Cancelled, ClientError, ConnectionLost, HTTPError, ProtocolError, SessionExpired, Timeout, excerpt
from .runtime import Runtime
from .transport import MAX_MESSAGE_BYTES, Message, Transport, field, too_large

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .connection import Progress
    from .runtime import Steps
    from .transport import Json

PROBE_SECONDS = 5  # how long a server on stdio may ignore `server/discover` before it is taken for a legacy one
MAX_PAGES = 10_000
MAX_ROUNDS = 100
_LISTS = ("tools", "prompts", "resources")


class Conversation:
    def __init__(
        self, transport: Transport, spares: Iterator[Transport], runtime: Runtime, options: Mapping[str, Any]
    ) -> None:
        self._spares = spares
        self._runtime = runtime
        self._settings = Settings(options)
        self.connection = Connection(transport, runtime, self._settings)
        self.hello: Json = {}
        self._header_paths: dict[str, dict[str, tuple[str, ...]]] | None = None  # by tool, as last listed
        self._subscribed: dict[str | None, Message | None] = {}  # each URI's listen; `None` stands for the lists
        self._session = 0  # counts the handshakes of a legacy connection
        self._renewals = [0]  # holds the session's number until some caller takes on its renewal

    # Opening and closing.

    def connect(self) -> Steps[None]:
        try:
            # Only entering a lifespan takes time. The rest is done at once, so that no cancellation strands a child.
            transport = self.connection.transport
            yield (self._runtime.blocking if transport.uses_loop else call)(transport.open, self.connection)
            if self._settings.log_level not in (None, *LOG_LEVELS):
                raise ValueError(f"a log level is one of {', '.join(LOG_LEVELS)}")
            deadline = self.connection.deadline()
            version = self._settings.version
            if version is None:
                yield from self._find_era(deadline)
            else:
                yield from (self._initialize if version in LEGACY else self._discover)(version, deadline)
            if self.connection.modern and self._settings.on_notification and self._filter(None):
                with suppress(RpcError):  # the server is of use without it
                    yield from self._listen(None, deadline)
        except BaseException:
            yield from self.close()
            raise

    def close(self) -> Steps[None]:
        yield self._runtime.blocking(self.connection.close)

    def _find_era(self, deadline: Deadline) -> Steps[None]:
        is_http = self.connection.transport.is_http
        probe = deadline if is_http else self.connection.deadline(min(PROBE_SECONDS, deadline.seconds / 2))
        offered: list[Any] = list(LEGACY)
        try:
            return (yield from self._discover(MODERN.version, probe))
        except RpcError as error:
            if error.code in (HEADER_MISMATCH, MISSING_CAPABILITY):
                raise
            if error.code == UNSUPPORTED_VERSION:
                offered = field(error.data, "supported", list) or offered
        except HTTPError as error:
            if error.status in (401, 403):
                raise
        except ProtocolError:
            offered = field(self.hello, "supportedVersions", list) or offered
        except (Timeout, ConnectionLost) as error:
            if is_http:
                raise
            if isinstance(error, ConnectionLost):  # some legacy servers die of a method that they do not know
                yield from self.close()
                self.connection = Connection(next(self._spares), self._runtime, self._settings)
                self.connection.transport.open(self.connection)
        if MODERN.version in offered:
            return (yield from self._discover(MODERN.version, deadline))
        if not (common := [version for version in LEGACY if version in offered]):
            raise ProtocolError(f"The server speaks only {excerpt(offered)}, which this client does not.")
        try:
            return (yield from self._initialize(common[-1], deadline))
        except RpcError as refusal:
            with suppress(RpcError, ClientError):  # a modern server may have been slow to start
                return (yield from self._discover(MODERN.version, deadline))
            raise refusal from None

    def _discover(self, version: str, deadline: Deadline) -> Steps[None]:
        self.connection.speak(version)
        self.hello = yield from self.connection.exchange("server/discover", {}, deadline)
        if version not in (supported := field(self.hello, "supportedVersions", list)):
            raise ProtocolError(f"The server speaks {excerpt(supported)}, and not {version}.")

    def _initialize(self, version: str, deadline: Deadline) -> Steps[None]:
        connection, settings = self.connection, self._settings
        connection.speak(version)
        capabilities = dict(settings.capabilities)
        if extensions := {name: it for name, it in capabilities.pop("extensions").items() if name != TASKS}:
            capabilities["extensions"] = extensions
        params = {"protocolVersion": version, "capabilities": capabilities, "clientInfo": settings.client_info}
        self.hello = yield from connection.exchange("initialize", params, deadline)
        if (agreed := self.hello.get("protocolVersion")) not in list(LEGACY):
            raise ProtocolError(f"The server offers the version {excerpt(agreed)}, which this client does not speak.")
        connection.speak(str(agreed))
        connection.notify("notifications/initialized", {})
        if settings.on_notification or settings.responders:
            yield self._runtime.blocking(connection.transport.open_stream)
        if settings.log_level and "logging" in field(self.hello, "capabilities", dict):
            yield from connection.exchange("logging/setLevel", {"level": settings.log_level}, deadline)
        for uri in list(self._subscribed):
            yield from connection.exchange("resources/subscribe", {"uri": uri}, deadline)

    # Requests.

    def request(self, method: str, /, **params: Any) -> Steps[Json]:
        """Sends any request and returns its result, after answering the server's questions and following a task."""
        return self._request(method, params, self.connection.deadline())

    def request_once(self, method: str, /, **params: Any) -> Steps[Json]:
        """Sends any request and returns its first result, even if that asks for input or is a task."""
        return self._send(method, params, self.connection.deadline())

    def call(self, tool: str, /, **arguments: object) -> Steps[Json]:
        """Calls a tool and returns its result. A tool that failed gives a result with `isError`."""
        return self.call_tool(tool, arguments)

    def call_tool(
        self,
        name: str,
        arguments: Mapping[str, object] | None = None,
        *,
        timeout: float | None = None,
        progress: Progress | None = None,
        meta: Json | None = None,
    ) -> Steps[Json]:
        """Calls a tool as `call` does, with options for this call.

        Args:
            timeout: The seconds to wait, in place of the client's own. `math.inf` waits for ever.
            progress: Is called with `done`, `total` and `message`. If it raises, the call is cancelled.
            meta: Extra `_meta` for the request, such as a `traceparent`.
        """
        params: Json = {"name": name, "arguments": dict(arguments or {})}
        if meta:
            params["_meta"] = meta
        return self._request("tools/call", params, self.connection.deadline(timeout), progress)

    def read(self, uri: str) -> Steps[Json]:
        """Reads a resource, and returns the result that holds its `contents`."""
        return self.request("resources/read", uri=uri)

    def prompt(self, prompt: str, /, **arguments: str) -> Steps[Json]:
        """Gets a prompt, and returns the result that holds its `messages`."""
        return self.request("prompts/get", name=prompt, arguments=arguments)

    def complete(self, ref: str, argument: str, value: str = "", /, **others: str) -> Steps[list[str]]:
        """Returns suggestions for an argument of a prompt or of a URI template, given the values of the others."""
        reference = {"type": "ref/resource", "uri": ref} if "{" in ref else {"type": "ref/prompt", "name": ref}
        params: Json = {"ref": reference, "argument": {"name": argument, "value": value}}
        if others:
            params["context"] = {"arguments": others}
        result = yield from self.request("completion/complete", **params)
        return field(result.get("completion"), "values", list)

    def _request(self, method: str, params: Json, deadline: Deadline, progress: Progress | None = None) -> Steps[Json]:
        retry: Json = {}
        for round in range(MAX_ROUNDS):
            result = yield from self._send(method, params | retry if retry else params, deadline, progress)
            kind = result.get("resultType", "complete") if self.connection.modern else "complete"
            if kind == "complete":
                return result
            if kind == "task":
                return (yield from self._follow_task(result, deadline))
            if kind != "input_required":
                raise ProtocolError(f"The result of {method} has the unknown resultType {excerpt(kind)}.")
            retry = {"requestState": result["requestState"]} if "requestState" in result else {}
            if answers := (yield from self._answer(field(result, "inputRequests", dict))):
                retry["inputResponses"] = answers
            else:  # the server only wants to be asked again
                yield from self.connection.sleep(min(0.02 * round, 1), deadline, method)
        raise ProtocolError(f"The server still asked for input after {MAX_ROUNDS} rounds of {method}.")

    def _answer(self, questions: Json) -> Steps[Json]:
        answers = {}
        for key, question in questions.items():
            method, params = field(question, "method", str), field(question, "params", dict)
            answers[key] = yield from self.connection.respond(method, params)
        return answers

    def _send(self, method: str, params: Json, deadline: Deadline, progress: Progress | None = None) -> Steps[Json]:
        """Sends a request, and repeats it once if the server refused it for a reason that the client can mend."""
        connection, session = self.connection, self._session
        has_headers = method == "tools/call" and connection.modern and connection.transport.is_http
        headers = (yield from self._argument_headers(params, deadline)) if has_headers else None
        try:
            return (yield from connection.exchange(method, params, deadline, progress, headers))
        except SessionExpired:
            yield from self._renew_session(session, deadline)
        except RpcError as error:
            if not (has_headers and error.code == HEADER_MISMATCH):
                raise
            yield from self._list_tools(deadline)
            headers = yield from self._argument_headers(params, deadline)
        return (yield from connection.exchange(method, params, deadline, progress, headers))

    def _renew_session(self, session: int, deadline: Deadline) -> Steps[None]:
        """Of the callers who find that a session has expired, one starts the next, and the others wait for it."""
        try:
            self._renewals.remove(session)
        except ValueError:
            while self._session == session:
                yield from self.connection.sleep(0.01, deadline, "a new session")
            return
        try:
            yield from self._initialize(str(self.connection.version), deadline)
        finally:
            self._renewals.append(session + 1)
            self._session = session + 1

    def _follow_task(self, task: Json, deadline: Deadline) -> Steps[Json]:
        connection, reference = self.connection, {"taskId": field(task, "taskId", str)}
        answered: set[str] = set()
        try:
            while True:
                match task := (yield from connection.exchange("tasks/get", reference, deadline)):
                    case {"status": "completed", "result": dict(result)}:
                        return result
                    case {"status": "completed" | "failed"}:
                        raise rpc_error(task.get("error"))
                    case {"status": "cancelled"}:
                        raise Cancelled("The server cancelled the task.")
                    case {"inputRequests": dict(questions)} if questions.keys() - answered:
                        answers = yield from self._answer({k: it for k, it in questions.items() if k not in answered})
                        answered.update(answers)
                        update = reference | {"inputResponses": answers}
                        yield from connection.exchange("tasks/update", update, deadline)
                interval = task.get("pollIntervalMs")
                interval = min(max(interval, 10), 3_600_000) if isinstance(interval, int | float) else 1000
                yield from connection.sleep(interval / 1000, deadline, "a task")
        except BaseException as error:
            if task.get("status") in ("working", "input_required") and not isinstance(error, GeneratorExit):
                with suppress(RpcError, ClientError):
                    yield from connection.exchange("tasks/cancel", reference, connection.deadline(1))
            raise

    # Lists.

    def list_tools(self) -> Steps[list[Json]]:
        """Returns the definitions of all tools, from every page."""
        return self._list_tools(self.connection.deadline())

    def list_resources(self) -> Steps[list[Json]]:
        """Returns the definitions of all resources, from every page."""
        return self._list("resources/list", "resources", self.connection.deadline())

    def list_resource_templates(self) -> Steps[list[Json]]:
        """Returns the definitions of all resource templates, from every page."""
        return self._list("resources/templates/list", "resourceTemplates", self.connection.deadline())

    def list_prompts(self) -> Steps[list[Json]]:
        """Returns the definitions of all prompts, from every page."""
        return self._list("prompts/list", "prompts", self.connection.deadline())

    def _list(self, method: str, key: str, deadline: Deadline) -> Steps[list[Json]]:
        items: list[Json] = []
        params: Json = {}
        size = 0
        for _ in range(MAX_PAGES):
            try:
                page = yield from self._request(method, params, deadline)
            except RpcError as error:
                if error.code == METHOD_NOT_FOUND and not params:  # the server has no such things
                    return []
                raise
            if not (isinstance(page.get(key), list) and all(isinstance(item, dict) for item in page[key])):
                raise ProtocolError(f"The result of {method} has no list of {key}: {excerpt(page)}.")
            items += page[key]
            if (cursor := page.get("nextCursor")) is None:
                return items
            if cursor == params.get("cursor"):
                raise ProtocolError(f"The pages of {method} never end: the cursor {excerpt(cursor)} leads to itself.")
            if (size := size + len(encode(page))) > MAX_MESSAGE_BYTES:
                raise too_large(f"pages of {method}")
            params = {"cursor": cursor}
        raise ProtocolError(f"The server sent over {MAX_PAGES:,} pages of {method}.")

    def _list_tools(self, deadline: Deadline) -> Steps[list[Json]]:
        tools = yield from self._list("tools/list", "tools", deadline)
        if not (self.connection.modern and self.connection.transport.is_http):
            return tools
        from logging import getLogger

        from ..protocol.headers import header_arguments

        paths = {}
        for tool in tools:
            try:
                paths[field(tool, "name", str)] = header_arguments(field(tool, "inputSchema", dict))
            except ValueError as error:
                getLogger("mcpcore").warning("Leaving out the tool %s: %s", excerpt(tool.get("name")), excerpt(error))
        self._header_paths = paths
        return [tool for tool in tools if field(tool, "name", str) in paths]

    def _argument_headers(self, call: Json, deadline: Deadline) -> Steps[dict[str, object]]:
        from ..features.results import as_plain_json
        from ..protocol.headers import value_at

        if self._header_paths is None:
            with suppress(RpcError, HTTPError):  # a caller may be allowed to call and not to list
                yield from self._list_tools(deadline)
            self._header_paths = self._header_paths or {}
        paths = self._header_paths.get(field(call, "name", str), {})
        return {header: as_plain_json(value_at(call.get("arguments"), path)) for header, path in paths.items()}

    # Subscriptions.

    def subscribe(self, uri: str) -> Steps[bool]:
        """Asks to hear of changes to a resource, through `on_notification`. Returns whether the server agreed."""
        if self.connection.modern:
            return uri in self._subscribed or (yield from self._listen(uri, self.connection.deadline()))
        yield from self.request("resources/subscribe", uri=uri)
        self._subscribed[uri] = None
        return True

    def unsubscribe(self, uri: str) -> Steps[None]:
        """Ends a subscription."""
        if listen := self._subscribed.pop(uri, None):
            self.connection.abandon(listen)
        elif not self.connection.modern:
            yield from self.request("resources/unsubscribe", uri=uri)

    def _filter(self, uri: str | None) -> Json:
        if uri is not None:
            return {"resourceSubscriptions": [uri]}
        offered = field(self.hello, "capabilities", dict)
        return {f"{name}ListChanged": True for name in _LISTS if field(offered, name, dict).get("listChanged")}

    def _listen(self, uri: str | None, deadline: Deadline) -> Steps[bool]:
        opened = False

        def on_end(outcome: object) -> None:
            if opened and not (self.connection.error or isinstance(outcome, Cancelled)):
                self._runtime.spawn(self._listen_again(uri, listen))

        listen, honoured = yield from self.connection.listen(self._filter(uri), deadline, on_end)
        if not any(honoured.values()):
            self.connection.abandon(listen)
            self._subscribed.pop(uri, None)
            return False
        self._subscribed[uri], opened = listen, True
        return True

    def _listen_again(self, uri: str | None, ended: Message) -> Steps[None]:
        """Keeps trying to reopen a subscription that the server ended, as it does when it restarts."""
        for attempt in count():
            with suppress(ClientError, RpcError):
                yield from self.connection.sleep(min(2**attempt, 30), self.connection.deadline(60), "a subscription")
                if self._subscribed.get(uri) is ended:
                    yield from self._listen(uri, self.connection.deadline())
            if self.connection.error or self._subscribed.get(uri) is not ended:
                return
