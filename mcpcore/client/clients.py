"""The two clients. They have the same methods, which are the operations of one `Conversation`.

The rest of the client loads only after a server's process has been started, so that the two happen side by side.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Coroutine, Iterator, Mapping, Sequence
from functools import wraps

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ssl import SSLContext
    from typing import Any, Concatenate, ParamSpec, Self, TypedDict, TypeVar, Unpack

    from ..server import Server
    from .async_runtime import AsyncRuntime
    from .connection import Responder
    from .conversation import Conversation
    from .oauth import OAuth
    from .runtime import Steps
    from .transport import Json, Transport

    Target = Sequence[str | os.PathLike[str]] | str | Server
    P = ParamSpec("P")
    T = TypeVar("T")

    class Options(TypedDict, total=False):
        """The options of a client. `Client` explains them."""

        timeout: float | None
        version: str | None
        elicit: Responder | None
        sample: Responder | None
        roots: Responder | None
        on_notification: Callable[[Json], object] | None
        log_level: str | None
        client_info: Json | None
        extensions: Mapping[str, Json | None] | None
        env: Mapping[str, str] | None
        cwd: str | os.PathLike[str] | None
        stderr: Callable[[str], object] | None
        token: str | None
        headers: Mapping[str, str] | None
        auth: OAuth | None
        ssl_context: SSLContext | None
        principal: object
        raise_exceptions: bool


_OPTIONS = ("timeout", "version", "elicit", "sample", "roots", "on_notification", "log_level", "client_info")
_TRANSPORT_OPTIONS = {
    "a command": ("env", "cwd", "stderr"),
    "a URL": ("token", "headers", "auth", "ssl_context"),
    "a Server": ("principal", "raise_exceptions"),
}


def _transports(target: object, options: Mapping[str, Any], on_loop: bool) -> Iterator[Transport]:
    """Yields a transport to the target, and a fresh one whenever it is asked again."""
    kind = (
        "a URL"
        if isinstance(target, str)
        else "a command"
        if isinstance(target, list | tuple) and target
        else "a Server"
    )
    own = {name: it for name, it in options.items() if name not in (*_OPTIONS, "extensions") and it is not None}
    if unknown := own.keys() - _TRANSPORT_OPTIONS[kind]:
        raise TypeError(f"a client of {kind} has no option {min(unknown)!r}")
    if (timeout := options.get("timeout")) is not None and not timeout > 0:
        raise ValueError("a timeout is a number of seconds above 0, or None")
    while True:
        if isinstance(target, str):
            from .http import HttpTransport

            yield HttpTransport(target, **own)
        elif isinstance(target, list | tuple) and target:
            from .child import start_child

            child = start_child(target, own.get("env"), own.get("cwd"))
            from .stdio import StdioTransport

            yield StdioTransport(child, own.get("stderr"))
        else:
            from .inprocess import InProcessTransport

            yield InProcessTransport(target, on_loop, **own)


class _Common:
    _conversation: Conversation

    @property
    def hello(self) -> Json:
        """The server's result of `initialize` or `server/discover`, with its `capabilities` and `instructions`."""
        return self._conversation.hello

    @property
    def version(self) -> str | None:
        """The revision of MCP that is being spoken, such as "2026-07-28"."""
        return self._conversation.connection.version

    def cancel(self) -> None:
        """Cancels every request in flight, each of which then raises `Cancelled`. Any thread may call it."""
        self._conversation.connection.abandon_all()

    def _close_when_forgotten(self) -> None:
        """Makes sure that no child outlives a client that is never closed."""
        from threading import get_ident, main_thread
        from weakref import finalize

        from .transport import start_thread

        connection, process, thread = self._conversation.connection, os.getpid(), get_ident()

        def close() -> None:
            # A fork does not own the child. Garbage may be collected on a thread that closing would wait for.
            if os.getpid() == process and not connection.closed:
                if get_ident() in (thread, main_thread().ident):
                    connection.close()
                else:
                    start_thread(connection.close)

        finalize(self, close)


def _blocking(operation: Callable[Concatenate[Conversation, P], Steps[T]]) -> Callable[Concatenate[Client, P], T]:
    def method(self: Client, /, *arguments: P.args, **named: P.kwargs) -> T:
        return self._runtime.run(operation(self._conversation, *arguments, **named))

    return method


def _awaitable(
    operation: Callable[Concatenate[Conversation, P], Steps[T]],
) -> Callable[Concatenate[AsyncClient, P], Coroutine[Any, Any, T]]:
    async def method(self: AsyncClient, /, *arguments: P.args, **named: P.kwargs) -> T:
        if self._runtime is None:
            raise RuntimeError("an AsyncClient must be connected first: use `async with`")
        return await self._runtime.run_async(operation(self._conversation, *arguments, **named))

    return method


class _Operation:
    """Stands for a method until it is first used, and then puts the method in its place."""

    def __init__(self, owner: type, name: str, wrap: Callable[..., Any]) -> None:
        self._owner, self._name, self._wrap = owner, name, wrap

    def __get__(self, instance: object, owner: type) -> Any:
        from .conversation import Conversation

        operation = getattr(Conversation, self._name)
        method = wraps(operation, ("__name__", "__doc__"))(self._wrap(operation))
        setattr(self._owner, self._name, method)
        return method.__get__(instance, owner)


class Client(_Common):
    """A connection to one MCP server, opened at once and closed by `with` or `close`. Threads may share it.

    Methods return results as they are on the wire. They raise `RpcError` when the server answers with an error, and a
    `ClientError` when no answer comes.

    Args:
        target: A command as a list, a URL, or a `Server` in this process.
        timeout: The seconds that connecting, or any one method, may take. The default is 60, and `None` is no limit.
        version: The revision of MCP to speak. By default the client finds the newest that the server has.
        elicit: Answers the server's questions to the user. It takes a request's params and returns its result.
        sample: Answers the server's requests to a model, in the same way.
        roots: Answers the server's requests for the client's folders, in the same way.
        on_notification: Is called with each notification: logs, progress, and changes to lists and resources.
        log_level: The lowest level of the logs that the server should send.
        client_info: The `name` and `version` that the server is told.
        extensions: The extensions to declare, each with its settings. Tasks are declared unless they map to `None`.
        env: For a command: the variables that it gets besides basic ones such as `PATH`. By default it gets all.
        cwd: For a command: the folder to run it in.
        stderr: For a command: is called with each line of its stderr.
        token: For a URL: a bearer token.
        headers: For a URL: headers for every request to it.
        auth: For a URL: an `OAuth` or `ClientCredentials`, which gets a token when the server asks for one.
        ssl_context: For a URL: the TLS settings, for a private authority or a client certificate.
        principal: For a `Server`: who the server is told is calling.
        raise_exceptions: For a `Server`: whether an unexpected exception in its functions is raised in the caller.
    """

    def __init__(self, target: Target, **options: Unpack[Options]) -> None:
        transport = next(transports := _transports(target, options, on_loop=False))
        from .conversation import Conversation
        from .runtime import Runtime

        self._runtime = Runtime()
        self._conversation = Conversation(transport, transports, self._runtime, options)
        self._runtime.run(self._conversation.connect())
        self._close_when_forgotten()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Cancels what is in flight and ends the connection. A child process has exited when this returns."""
        self._runtime.run(self._conversation.close())

    if TYPE_CHECKING:
        call = _blocking(Conversation.call)
        call_tool = _blocking(Conversation.call_tool)
        read = _blocking(Conversation.read)
        prompt = _blocking(Conversation.prompt)
        complete = _blocking(Conversation.complete)
        list_tools = _blocking(Conversation.list_tools)
        list_resources = _blocking(Conversation.list_resources)
        list_resource_templates = _blocking(Conversation.list_resource_templates)
        list_prompts = _blocking(Conversation.list_prompts)
        subscribe = _blocking(Conversation.subscribe)
        unsubscribe = _blocking(Conversation.unsubscribe)
        request = _blocking(Conversation.request)
        request_once = _blocking(Conversation.request_once)


class AsyncClient(_Common):
    """`Client` for asyncio, opened by `async with`. Its methods are awaited, and its callbacks may be async.

    Cancelling the task that awaits a method cancels the request.
    """

    def __init__(self, target: Target, **options: Unpack[Options]) -> None:
        self._target, self._options = target, options
        self._runtime: AsyncRuntime | None = None

    async def __aenter__(self) -> Self:
        return await self.connect()

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def connect(self) -> Self:
        """Opens the connection, where `async with` does not fit. `close` must then be awaited too."""
        await self.close()
        transport = next(transports := _transports(self._target, self._options, on_loop=True))
        from .async_runtime import AsyncRuntime
        from .conversation import Conversation

        runtime = AsyncRuntime()
        self._conversation = Conversation(transport, transports, runtime, self._options)
        await runtime.run_async(self._conversation.connect())
        self._runtime = runtime
        if not transport.uses_loop:
            self._close_when_forgotten()
        return self

    async def close(self) -> None:
        """Cancels what is in flight and ends the connection. A child process has exited when this returns."""
        if self._runtime:
            await self._runtime.run_async(self._conversation.close())
            self._runtime.cancel_spawned()

    if TYPE_CHECKING:
        call = _awaitable(Conversation.call)
        call_tool = _awaitable(Conversation.call_tool)
        read = _awaitable(Conversation.read)
        prompt = _awaitable(Conversation.prompt)
        complete = _awaitable(Conversation.complete)
        list_tools = _awaitable(Conversation.list_tools)
        list_resources = _awaitable(Conversation.list_resources)
        list_resource_templates = _awaitable(Conversation.list_resource_templates)
        list_prompts = _awaitable(Conversation.list_prompts)
        subscribe = _awaitable(Conversation.subscribe)
        unsubscribe = _awaitable(Conversation.unsubscribe)
        request = _awaitable(Conversation.request)
        request_once = _awaitable(Conversation.request_once)


for _name in (
    *("call", "call_tool", "read", "prompt", "complete", "subscribe", "unsubscribe", "request", "request_once"),
    *("list_tools", "list_resources", "list_resource_templates", "list_prompts"),
):
    setattr(Client, _name, _Operation(Client, _name, _blocking))
    setattr(AsyncClient, _name, _Operation(AsyncClient, _name, _awaitable))
