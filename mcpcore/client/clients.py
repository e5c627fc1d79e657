"""The two clients. `AsyncClient` is a `Conversation` on an event loop, and `Client` runs one on the caller's thread."""

from __future__ import annotations

import os
from functools import partial, wraps
from threading import get_ident, main_thread

from ..protocol.revisions import LOG_LEVELS
from .connection import Connection
from .conversation import Connected, Conversation
from .runtime import Runtime, start_thread

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Coroutine, Mapping, Sequence
    from ssl import SSLContext
    from typing import Any, Concatenate, ParamSpec, Self, TypedDict, TypeVar, Unpack

    from ..server import Server
    from .connection import Responder, Transport
    from .oauth import OAuth
    from .untrusted import Json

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
        check_results: bool
        env: Mapping[str, str] | None
        cwd: str | os.PathLike[str] | None
        stderr: Callable[[str], object] | None
        token: str | None
        headers: Mapping[str, str] | None
        auth: OAuth | None
        ssl_context: SSLContext | None
        principal: object
        raise_exceptions: bool


_COMMON_OPTIONS = (
    *("timeout", "version", "elicit", "sample", "roots"),
    *("on_notification", "log_level", "client_info", "extensions", "check_results"),
)


def _new_connection(client: object, target: Any, runtime: Runtime, options: Any) -> Connection:
    """Checks the options, and makes a connection on the transport that suits the target."""

    def connect(transport: Callable[..., Transport], kind: str, *own: str) -> Connection:
        if unknown := {name for name, value in options.items() if value is not None} - {*_COMMON_OPTIONS, *own}:
            raise TypeError(f"a client of {kind} has no option {min(unknown)!r}")
        transport(target, connection := Connection(runtime, options))
        if kind != "a Server" or not runtime.loop:  # a `Server` on the loop cannot be stopped after it
            _close_when_forgotten(client, connection)
        return connection

    if (timeout := options.get("timeout")) is not None and not timeout > 0:
        raise ValueError("a timeout is a number of seconds above 0, or None")
    if options.get("log_level") not in (None, *LOG_LEVELS):
        raise ValueError(f"a log level is one of {', '.join(LOG_LEVELS)}")
    if isinstance(target, str):
        from .http import HttpTransport

        return connect(HttpTransport, "a URL", "token", "headers", "auth", "ssl_context")
    if isinstance(target, list | tuple) and target:
        from .stdio import StdioTransport

        return connect(StdioTransport, "a command", "env", "cwd", "stderr")
    from .inprocess import InProcessTransport

    return connect(InProcessTransport, "a Server", "principal", "raise_exceptions")


def _close_when_forgotten(client: object, connection: Connection) -> None:
    """Makes sure that no child outlives a client that is never closed."""
    from weakref import finalize

    process, thread = os.getpid(), get_ident()

    def close() -> None:
        # A fork does not own the child. Garbage may be collected on a thread that closing would wait for.
        if os.getpid() == process and not connection.closed:
            if get_ident() in (thread, main_thread().ident):
                connection.close()
            else:
                start_thread(connection.close)

    finalize(client, close)


def _blocking(
    operation: Callable[Concatenate[Conversation, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate[Client, P], T]:
    @wraps(operation, ("__name__", "__doc__"))
    def method(self: Client, /, *arguments: P.args, **named: P.kwargs) -> T:
        return self._runtime.run(operation(self._conversation, *arguments, **named))

    return method


class Client(Connected):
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
        check_results: Whether structured results must fit the output schemas of listed tools. By default they must.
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
        self._runtime, self._conversation = Runtime(), Conversation()
        self._runtime.run(self._conversation._connect(partial(_new_connection, self, target, self._runtime, options)))
        self._connection = self._conversation._connection

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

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
    close = _blocking(Conversation.close)


class AsyncClient(Conversation):
    """`Client` for asyncio, opened by `async with`. Its methods are awaited, and its callbacks may be async.

    Cancelling the task that awaits a method cancels the request.
    """

    def __init__(self, target: Target, **options: Unpack[Options]) -> None:
        self._target, self._options = target, options

    async def __aenter__(self) -> Self:
        return await self.connect()

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def connect(self) -> Self:
        """Opens the connection, where `async with` does not fit. `close` must then be awaited too."""
        from .async_runtime import AsyncRuntime

        await self.close()
        await self._connect(partial(_new_connection, self, self._target, AsyncRuntime(), self._options))
        return self
