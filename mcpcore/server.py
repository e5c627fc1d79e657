"""A server: three tables of functions, and the ways to serve them."""

from __future__ import annotations

from .engine.methods import METHODS
from .features.catalog import Catalog
from .protocol.request import ServerInfo

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from contextlib import AbstractContextManager
    from typing import Any, TypeVar, Unpack, overload

    from .enforcement import Grant, Permit
    from .features.prompt import Prompt
    from .features.resource import Resource
    from .features.tool import Tool
    from .http.asgi import Application
    from .http.listener import Listener
    from .http.settings import Options

    Function = Callable[..., Any]
    F = TypeVar("F", bound=Function)


class Server:
    """An MCP server. Each table maps a name, or a URI, to a function.

    Args:
        instructions: What the model should know about the server as a whole.
        guard: Gives a principal's grant, afresh for each call. Every function must then declare what it `needs`.
        around: Gives a context manager to hold around each call, guard included. No function may then be async.
        meta: Gives extra `_meta` for the result of a method.
        notifies: Promises to tell clients of changes to the tables, and of `resource_updated`.
        secret: Signs what clients hand back to us. Workers that serve the same clients must share one.
    """

    __slots__ = ("__weakref__", "_catalog", "prompts", "resources", "tools")

    def __init__(
        self,
        name: str,
        *,
        version: str = "0",
        title: str | None = None,
        instructions: str | None = None,
        tools: Mapping[str, Tool | Function] | None = None,
        resources: Mapping[str, Resource | Function] | None = None,
        prompts: Mapping[str, Prompt | Function] | None = None,
        guard: Callable[[Any], Grant | Permit | None] | None = None,
        around: Callable[[], AbstractContextManager[Any]] | None = None,
        meta: Callable[[str], dict[str, Any] | None] | None = None,
        notifies: bool = False,
        page_size: int = 1000,
        secret: str | bytes | None = None,
    ) -> None:
        if not (isinstance(name, str) and isinstance(version, str)):
            raise TypeError('a name and a version are strings, as in Server("calc", version="1.0")')
        if any(isinstance(table, list | tuple | set) for table in (tools, resources, prompts)):
            raise TypeError('a table is a dict, as in tools={"add": add}')
        catalog = self._catalog = Catalog(
            ServerInfo(name, version, title, meta),
            METHODS,
            instructions=instructions,
            guard=guard,
            around=around,
            notifies=notifies,
            page_size=page_size,
            secret=secret,
        )
        self.tools, self.resources, self.prompts = catalog.tools, catalog.resources, catalog.prompts
        self.tools.update(tools or {})
        self.resources.update(resources or {})
        self.prompts.update(prompts or {})

    @property
    def name(self) -> str:
        """The name that clients are told."""
        return self._catalog.info.name

    if TYPE_CHECKING:

        @overload
        def tool(self, name: F, **options: Any) -> F: ...
        @overload
        def tool(self, name: str | None = None, **options: Any) -> Callable[[F], F]: ...
        def tool(self, name: Any = None, **options: Any) -> Any: ...

        prompt = tool
    else:

        def tool(self, name=None, **options):
            """`@server.tool`, or `@server.tool("name", read_only=True)` with the options of `Tool`."""
            return self.tools.decorate(name, options)

        def prompt(self, name=None, **options):
            """`@server.prompt`, or `@server.prompt("name")` with the options of `Prompt`."""
            return self.prompts.decorate(name, options)

    def resource(self, uri: str, **options: Any) -> Callable[[F], F]:
        """`@server.resource("notes://{id}")`, with the options of `Resource`."""
        return self.resources.decorate(uri, options)

    def resource_updated(self, uri: str) -> None:
        """Tells the clients that subscribed to a resource to read it again. Any thread may call it."""
        for subscription in self._catalog.subscriptions.copy():
            subscription.resource_updated(uri)

    def serve_stdio(self) -> None:
        """Serves the client on stdin and stdout until it closes the input."""
        from .stdio import serve

        serve(self._catalog)

    def serve_http(self, port: int = 8000, host: str = "127.0.0.1", **options: Unpack[Options]) -> None:
        """Serves Streamable HTTP until SIGINT or SIGTERM."""
        with self.listen(port, host, **options) as listener:
            listener.wait(f"{self.name}: serving MCP at {listener.url}")

    def listen(self, port: int = 8000, host: str = "127.0.0.1", **options: Unpack[Options]) -> Listener:
        """Serves Streamable HTTP on background threads, until the listener is closed. Port 0 picks a free one."""
        from .http.listener import Listener

        return Listener(self._catalog, port, host, options)

    def asgi(self, *, identify: Callable[[Any], object] | None = None, **options: Unpack[Options]) -> Application:
        """Streamable HTTP as an ASGI application.

        It serves only loopback, unless it has `authenticate`, or `identify` to take the principal from the ASGI scope.
        """
        from .http.asgi import Application

        return Application(self._catalog, options, identify)
