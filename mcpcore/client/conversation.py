"""What a client can ask of a server, in both eras. It does no I/O, and waits only through its runtime."""

from __future__ import annotations

from contextlib import suppress
from functools import cached_property, partial
from threading import Lock

from jsonrpc_stdio import METHOD_NOT_FOUND, RpcError

from ..protocol.revisions import HEADER_MISMATCH, LEGACY, MISSING_CAPABILITY, MODERN, UNSUPPORTED_VERSION
from .connection import Connection, Deadline, Message
from .errors import Cancelled, ClientError, ConnectionLost, HTTPError, ProtocolError, SessionExpired, Timeout
from .untrusted import check_size, excerpt, field, is_sendable, rpc_error

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Awaitable, Callable, Mapping
    from typing import Any

    from .connection import Progress
    from .listed_tools import ListedTools
    from .untrusted import Json

PROBE_SECONDS = 5  # how long a server on stdio may ignore `server/discover` before it is taken for a legacy one
MAX_PAGES = 10_000
MAX_ROUNDS = 100
MAX_QUESTIONS = 100  # in one round
_LISTS = ("tools", "prompts", "resources")


def _to_send_back(value: object) -> object:
    if not is_sendable(value):
        raise ProtocolError(f"The server's cursor or state cannot be sent back: {excerpt(value)}.")
    return value


class Connected:
    """The part of a client that never waits, which is the same in both."""

    @cached_property
    def _connection(self) -> Connection:  # connecting sets it
        raise RuntimeError("an AsyncClient must be connected first: use `async with`")

    @property
    def hello(self) -> Json:
        """The server's result of `initialize` or `server/discover`, with its `capabilities` and `instructions`."""
        return self._connection.hello

    @property
    def version(self) -> str:
        """The revision of MCP that is being spoken, such as "2026-07-28"."""
        return self._connection.version

    def cancel(self) -> None:
        """Cancels every request in flight, each of which then raises `Cancelled`. Any thread may call it."""
        self._connection.abandon_all()


class Conversation(Connected):
    # Opening and closing.

    async def close(self) -> None:
        """Cancels what is in flight and ends the connection. A child process has exited when this returns."""
        if connection := vars(self).get("_connection"):
            await connection.runtime.blocking(connection.close)
            connection.runtime.stop()

    async def _open(self, connection: Connection) -> None:
        self._connection = connection
        self._tools: ListedTools | None = None
        self._subscribed: dict[str | None, Message | None] = {}  # each URI's listen; `None` stands for the lists
        self._repairs, self._repairing = 0, Lock()
        await connection.transport.start()

    async def _connect(self, new_connection: Callable[[], Connection]) -> None:
        try:
            await self._open(new_connection())
            deadline = self._connection.deadline()
            if version := self._connection.options.get("version"):
                await self._greet(version, deadline)
            else:
                await self._find_era(deadline, new_connection)
            if self._connection.modern and self._connection.options.get("on_notification") and self._filter(None):
                with suppress(RpcError):  # the server is of use without it
                    await self._listen(None, deadline)
        except BaseException:
            await self.close()
            raise

    async def _find_era(self, deadline: Deadline, new_connection: Callable[[], Connection]) -> None:
        is_http = self._connection.transport.is_http
        patience = min(PROBE_SECONDS, deadline.seconds / 2)
        offered: list[Any] = list(LEGACY)
        try:
            return await self._greet(MODERN.version, deadline if is_http else self._connection.deadline(patience))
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
                await self.close()
                await self._open(new_connection())
        if not (common := [version for version in (*LEGACY, MODERN.version) if version in offered]):
            raise ProtocolError(f"The server speaks only {excerpt(offered)}, which this client does not.")
        try:
            return await self._greet(common[-1], deadline)
        except RpcError as refusal:
            with suppress(RpcError, ClientError):  # a modern server may have been slow to start
                return await self._greet(MODERN.version, self._connection.deadline(patience))
            raise refusal from None

    async def _greet(self, version: str, deadline: Deadline) -> None:
        connection = self._connection
        introduction = connection.speak(version)
        if connection.modern:
            connection.hello = await connection.ask("server/discover", {}, deadline)
            if version not in (supported := field(connection.hello, "supportedVersions", list)):
                raise ProtocolError(f"The server speaks {excerpt(supported)}, and not {version}.")
            return
        connection.hello = await connection.ask("initialize", introduction, deadline)
        if (agreed := connection.hello.get("protocolVersion")) not in list(LEGACY):
            raise ProtocolError(f"The server offers the version {excerpt(agreed)}, which this client does not speak.")
        connection.speak(str(agreed))
        connection.notify("notifications/initialized", {})
        if connection.options.get("on_notification") or connection.methods:
            await connection.runtime.blocking(connection.transport.open_stream)
        level = connection.options.get("log_level")
        if level and "logging" in field(connection.hello, "capabilities", dict):
            await connection.ask("logging/setLevel", {"level": level}, deadline)
        for uri in list(self._subscribed):
            await connection.ask("resources/subscribe", {"uri": uri}, deadline)

    # Requests.

    async def request(self, method: str, /, **params: Any) -> Json:
        """Sends any request and returns its result, after answering the server's questions and following a task."""
        return await self._request(method, params, self._connection.deadline())

    async def request_once(self, method: str, /, **params: Any) -> Json:
        """Sends any request and returns its first result, even if that asks for input or is a task."""
        return await self._send(method, params, self._connection.deadline())

    async def call(self, tool: str, /, **arguments: object) -> Json:
        """Calls a tool and returns its result. A tool that failed gives a result with `isError`."""
        return await self.call_tool(tool, arguments)

    async def call_tool(
        self,
        name: str,
        arguments: Mapping[str, object] | None = None,
        *,
        timeout: float | None = None,
        progress: Progress | None = None,
        meta: Json | None = None,
    ) -> Json:
        """Calls a tool as `call` does, with options for this call.

        Args:
            timeout: The seconds to wait, in place of the client's own. `math.inf` waits for ever.
            progress: Is called with `done`, `total` and `message`. If it raises, the call is cancelled.
            meta: Extra `_meta` for the request, such as a `traceparent`.
        """
        params: Json = {"name": name, "arguments": dict(arguments or {})}
        if meta:
            params["_meta"] = meta
        result = await self._request("tools/call", params, deadline := self._connection.deadline(timeout), progress)
        suspect = (
            self._tools and self._connection.options.get("check_results", True) and self._tools.misfit(name, result)
        )
        # The tool may have changed since it was listed.
        if suspect and (misfit := (await self._list_tools(deadline)).misfit(name, result)):
            raise ProtocolError(f"The tool {name!r} ran, but its result breaks its output schema: {misfit}.")
        return result

    async def read(self, uri: str) -> Json:
        """Reads a resource, and returns the result that holds its `contents`."""
        return await self.request("resources/read", uri=uri)

    async def prompt(self, prompt: str, /, **arguments: str) -> Json:
        """Gets a prompt, and returns the result that holds its `messages`."""
        return await self.request("prompts/get", name=prompt, arguments=arguments)

    async def complete(self, ref: str, argument: str, value: str = "", /, **others: str) -> list[str]:
        """Returns suggestions for an argument of a prompt or of a URI template, given the values of the others."""
        reference = {"type": "ref/resource", "uri": ref} if "{" in ref else {"type": "ref/prompt", "name": ref}
        params: Json = {"ref": reference, "argument": {"name": argument, "value": value}}
        if others:
            params["context"] = {"arguments": others}
        result = await self.request("completion/complete", **params)
        return field(result.get("completion"), "values", list)

    async def _request(self, method: str, params: Json, deadline: Deadline, progress: Progress | None = None) -> Json:
        retry: Json = {}
        for round in range(MAX_ROUNDS):
            result = await self._send(method, params | retry if retry else params, deadline, progress)
            kind = result.get("resultType", "complete") if self._connection.modern else "complete"
            if kind == "complete":
                return result
            if kind == "task":
                return await self._follow_task(result, deadline)
            if kind != "input_required":
                raise ProtocolError(f"The result of {method} has the unknown resultType {excerpt(kind)}.")
            retry = {"requestState": _to_send_back(result["requestState"])} if "requestState" in result else {}
            if answers := await self._answer(field(result, "inputRequests", dict), deadline):
                retry["inputResponses"] = answers
            else:  # the server only wants to be asked again
                await self._connection.sleep(min(0.02 * round, 1), deadline, method)
        raise ProtocolError(f"The server still asked for input after {MAX_ROUNDS} rounds of {method}.")

    async def _answer(self, questions: Json, deadline: Deadline) -> Json:
        if len(questions) > MAX_QUESTIONS:
            raise ProtocolError(f"The server asked over {MAX_QUESTIONS} questions at once.")
        connection, answers = self._connection, {}
        started = connection.clock.now()
        for key, question in questions.items():
            answers[key] = await connection.respond(field(question, "method", str), field(question, "params", dict))
        deadline.at += connection.clock.now() - started
        return answers

    async def _send(self, method: str, params: Json, deadline: Deadline, progress: Progress | None = None) -> Json:
        """Sends a request, and repeats it once if the server refused it for a reason that the client can mend."""
        connection = self._connection
        has_headers = method == "tools/call" and connection.modern and connection.transport.is_http
        if has_headers and not self._tools:  # a caller may be allowed to call and not to list
            await self._repair(0, partial(self._list_tools, tolerated=(RpcError, HTTPError)), deadline)
        repairs, is_repeat = self._repairs, False
        while True:
            request = connection.prepare(method, params, progress)
            if has_headers and self._tools:
                request.headers = self._tools.headers(request.params)
            try:
                return await connection.exchange(request, deadline)
            except (SessionExpired, RpcError) as error:
                if is_repeat or (isinstance(error, RpcError) and not (has_headers and error.code == HEADER_MISMATCH)):
                    raise
            await self._repair(
                repairs, self._list_tools if has_headers else partial(self._greet, self.version), deadline
            )
            is_repeat = True

    async def _repair(self, seen: int, work: Callable[[Deadline], Awaitable[object]], deadline: Deadline) -> None:
        """Of the callers who meet the same trouble after `seen` repairs, one does the work and the others wait."""
        while not self._repairing.acquire(False):
            await self._connection.sleep(0.01, deadline, "another request")
        try:
            if self._repairs == seen:
                await work(deadline)
                self._repairs += 1
        finally:
            self._repairing.release()

    async def _follow_task(self, task: Json, deadline: Deadline) -> Json:
        connection, reference = self._connection, {"taskId": field(task, "taskId", str)}
        answered: set[str] = set()
        try:
            while True:
                match task := await connection.ask("tasks/get", reference, deadline):
                    case {"status": "completed", "result": dict(result)}:
                        return result
                    case {"status": "completed" | "failed"}:
                        raise rpc_error(task.get("error"))
                    case {"status": "cancelled"}:
                        raise Cancelled("The server cancelled the task.")
                    case {"inputRequests": dict(questions)} if questions.keys() - answered:
                        new = {key: question for key, question in questions.items() if key not in answered}
                        answered.update(answers := await self._answer(new, deadline))
                        await connection.ask("tasks/update", reference | {"inputResponses": answers}, deadline)
                interval = task.get("pollIntervalMs")
                interval = min(max(interval, 10), 3_600_000) if isinstance(interval, int | float) else 1000
                await connection.sleep(interval / 1000, deadline, "a task")
        except BaseException as error:
            if task.get("status") in ("working", "input_required") and not isinstance(error, GeneratorExit):
                with suppress(RpcError, ClientError):
                    await connection.ask("tasks/cancel", reference, connection.deadline(1))
            raise

    # Lists.

    async def list_tools(self) -> list[Json]:
        """Returns the definitions of all tools, from every page."""
        return (await self._list_tools(self._connection.deadline())).usable

    async def list_resources(self) -> list[Json]:
        """Returns the definitions of all resources, from every page."""
        return await self._list("resources/list", "resources", self._connection.deadline())

    async def list_resource_templates(self) -> list[Json]:
        """Returns the definitions of all resource templates, from every page."""
        return await self._list("resources/templates/list", "resourceTemplates", self._connection.deadline())

    async def list_prompts(self) -> list[Json]:
        """Returns the definitions of all prompts, from every page."""
        return await self._list("prompts/list", "prompts", self._connection.deadline())

    async def _list(self, method: str, key: str, deadline: Deadline) -> list[Json]:
        items: list[Json] = []
        params: Json = {}
        size = 0
        for _ in range(MAX_PAGES):
            try:
                page = await self._request(method, params, deadline)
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
            check_size(size := size + len(repr(page)), f"pages of {method}")
            params = {"cursor": _to_send_back(cursor)}
        raise ProtocolError(f"The server sent over {MAX_PAGES:,} pages of {method}.")

    async def _list_tools(self, deadline: Deadline, tolerated: tuple[type[Exception], ...] = ()) -> ListedTools:
        from .listed_tools import ListedTools

        tools = []
        with suppress(*tolerated):
            tools = await self._list("tools/list", "tools", deadline)
        self._tools = listed = ListedTools(tools, self._connection.modern and self._connection.transport.is_http)
        return listed

    # Subscriptions.

    async def subscribe(self, uri: str) -> bool:
        """Asks to hear of changes to a resource, through `on_notification`. Returns whether the server agreed."""
        if self._connection.modern:
            return uri in self._subscribed or await self._listen(uri, self._connection.deadline())
        await self.request("resources/subscribe", uri=uri)
        self._subscribed[uri] = None
        return True

    async def unsubscribe(self, uri: str) -> None:
        """Ends a subscription."""
        if not self._connection.modern:
            self._subscribed.pop(uri, None)
            await self.request("resources/unsubscribe", uri=uri)
        elif listen := self._subscribed.pop(uri, None):
            self._connection.abandon(listen)

    def _filter(self, uri: str | None) -> Json:
        if uri is not None:
            return {"resourceSubscriptions": [uri]}
        offered = field(self.hello, "capabilities", dict)
        return {f"{name}ListChanged": True for name in _LISTS if field(offered, name, dict).get("listChanged")}

    async def _listen(self, uri: str | None, deadline: Deadline) -> bool:
        connection = self._connection

        def on_end() -> None:
            if self._subscribed.get(uri) is listen and not connection.error:
                connection.runtime.spawn(partial(self._listen_again, uri, listen))

        listen = connection.prepare("subscriptions/listen", {"notifications": self._filter(uri)})
        listen.on_end = on_end
        honoured = field(await connection.exchange(listen, deadline), "notifications", dict)
        if not any(honoured.values()):
            self._subscribed.pop(uri, None)
            connection.abandon(listen)
            return False
        self._subscribed[uri] = listen
        if listen.id not in connection.pending:  # it ended as soon as it began
            on_end()
        return True

    async def _listen_again(self, uri: str | None, ended: Message) -> None:
        """Keeps trying to reopen a subscription that the server ended, as it does when it restarts."""
        connection, pause = self._connection, 1
        while self._subscribed.get(uri) is ended and not connection.error:
            with suppress(ClientError, RpcError):
                await connection.sleep(pause, connection.deadline(60), "a subscription")
                if self._subscribed.get(uri) is ended:
                    await self._listen(uri, connection.deadline())
            pause = min(2 * pause, 30)
