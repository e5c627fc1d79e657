"""A server: three tables of functions, and the ways to serve them."""

from __future__ import annotations

from .engine.methods import METHODS
from .features.catalog import Catalog
from .features.feature import icons_json
from .protocol.request import ServerInfo

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence
    from contextlib import AbstractAsyncContextManager, AbstractContextManager
    from typing import Any, Never, TypeVar, Unpack, overload

    from .enforcement import Grant, Permit
    from .engine.around import CallInfo
    from .extensions import Extension
    from .features.interfaces import PromptOptions, ResourceOptions, ToolOptions
    from .features.prompt import Prompt
    from .features.resource import Resource
    from .features.tool import Tool
    from .http.asgi import ASGIApplication
    from .http.listener import Listener
    from .http.settings import Options
    from .http.wsgi import WSGIApplication
    from .protocol.caching import CacheHint

    Function = Callable[..., Any]
    F = TypeVar("F", bound=Function)
    Manager = AbstractContextManager[Any] | AbstractAsyncContextManager[Any]
    Hook = Callable[[], Manager] | Callable[[CallInfo], Manager]


class Server:
    """An MCP server: three tables of functions, and the ways to serve them.

    Args:
        name: The name that clients are told.
        version: The server's version, for clients.
        title: A name for people to read.
        instructions: What the model should know about the server as a whole.
        icons: MCP's icon objects, each with a `src`.
        website_url: A page about the server.
        tools: The first tools, by name. An entry is a function or a `Tool`.
        resources: The first resources, by URI or URI template. An entry is a function or a `Resource`.
        prompts: The first prompts, by name. An entry is a function or a `Prompt`.
        guard: Gives a principal's grant, afresh for each call. Every function must then declare what it `needs`.
        resolve_paths: Whether a guard also checks where symbolic links lead a path. Turn it off only if the server's
            paths are not those of files on disk.
        around: Gives a context manager, plain or async, to hold around each call, guard included. It may take a
            `CallInfo`, and it may be a list of such functions, outermost first. A plain one with no parameter is taken
            to hold a lock, so no function may then be async.
        lifespan: A context manager, plain or async, that is held for as long as the server serves, or a function that
            gives one and may take the server. Its value is `context.state`.
        concurrent: Whether plain functions run side by side on a pool of threads, unless a tool says otherwise.
        extensions: What the server offers beyond the core of MCP, each an `mcpcore.extensions.Extension`.
        meta: Gives extra `_meta` for the result of a method. Any thread may call it.
        cache_hints: How clients may cache results, by method, as in `{"tools/list": CacheHint(ttl_ms=60_000)}`.
        notifies: Promises to tell clients of changes to the tables, and of `resource_updated`.
        page_size: How many entries one page of a list holds.
        secret: Signs what clients hand back to us. Workers that serve the same clients must share one.
        unknown: Any other option is refused. For one of FastMCP or the official SDK, the error names the replacement.

    Attributes:
        tools, resources, prompts: The tables. They work like dicts, and may change while the server serves.
    """

    __slots__ = ("__weakref__", "_catalog", "prompts", "resources", "tools")

    def __init__(
        self,
        name: str,
        *,
        version: str = "0",
        title: str | None = None,
        instructions: str | None = None,
        icons: Sequence[object] | None = None,
        website_url: str | None = None,
        tools: Mapping[str, Tool | Function] | None = None,
        resources: Mapping[str, Resource | Function] | None = None,
        prompts: Mapping[str, Prompt | Function] | None = None,
        guard: Callable[[Any], Grant | Permit | None] | None = None,
        resolve_paths: bool = True,
        around: Hook | Sequence[Hook] | None = None,
        lifespan: Manager | Callable[[], Manager] | Callable[[Server], Manager] | None = None,
        concurrent: bool = False,
        extensions: Sequence[Extension] = (),
        meta: Callable[[str], dict[str, Any] | None] | None = None,
        cache_hints: Mapping[str, CacheHint] | None = None,
        notifies: bool = False,
        page_size: int = 1000,
        secret: str | bytes | None = None,
        **unknown: Never,
    ) -> None:
        if unknown:
            from .features.porting import unknown_option

            raise unknown_option("Server", min(unknown), Server.__init__.__kwdefaults__ or ())
        if not (isinstance(name, str) and isinstance(version, str)):
            raise TypeError('a name and a version are strings, as in Server("calc", version="1.0")')
        if any(isinstance(table, list | tuple | set) for table in (tools, resources, prompts)):
            raise TypeError('a table is a dict, as in tools={"add": add}')
        icons = icons and icons_json(icons)
        if around:
            from .engine.around import Around
        if lifespan is not None:
            from .engine.lifespan import Lifespan
        if cache_hints:
            from .protocol.caching import encode_hints
        identity = {"name": name, "version": version, "title": title, "icons": icons, "websiteUrl": website_url}
        catalog = self._catalog = Catalog(
            ServerInfo(identity, meta, encode_hints(cache_hints) if cache_hints else {}),
            METHODS.copy(),
            instructions=instructions,
            guard=guard,
            resolve_paths=resolve_paths,
            around=Around(around) if around else None,
            lifespan=None if lifespan is None else Lifespan(lifespan, self, lambda: self._catalog.has_async()),
            concurrent=concurrent,
            notifies=notifies,
            page_size=page_size,
            secret=secret,
            enable_tasks=_enable_tasks,
        )
        for extension in extensions:
            extension._install(catalog)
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
        def tool(self, name: F, **options: Unpack[ToolOptions]) -> F: ...
        @overload
        def tool(self, name: str | None = None, **options: Unpack[ToolOptions]) -> Callable[[F], F]: ...

    def tool(self, name: Any = None, **options: Any) -> Any:
        """Registers a tool, as `@server.tool` or `@server.tool("name", read_only=True)`. `Tool` lists the options."""
        return self.tools.decorate(name, options)

    if TYPE_CHECKING:

        @overload
        def prompt(self, name: F, **options: Unpack[PromptOptions]) -> F: ...
        @overload
        def prompt(self, name: str | None = None, **options: Unpack[PromptOptions]) -> Callable[[F], F]: ...

    def prompt(self, name: Any = None, **options: Any) -> Any:
        """Registers a prompt, as `@server.prompt` or `@server.prompt("name")`. `Prompt` lists the options."""
        return self.prompts.decorate(name, options)

    def resource(self, uri: str, **options: Unpack[ResourceOptions]) -> Callable[[F], F]:
        """Registers a resource or a template, as `@server.resource("notes://{id}")`. `Resource` lists the options."""
        return self.resources.decorate(uri, dict(options))

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            from .features.porting import missing_attribute

            raise missing_attribute("Server", name)

    def resource_updated(self, uri: str) -> None:
        """Tells the clients that subscribed to a resource to read it again. Any thread may call it."""
        for subscription in self._catalog.subscriptions.copy():
            subscription.resource_updated(uri)

    def serve_stdio(self, *, ordered: bool = False, restore: bool = True) -> None:
        """Serves the client on stdin and stdout until it closes the input. Plain functions run on this thread.

        Args:
            ordered: Keeps lists and errors from overtaking a slow plain call. Pings are answered at once all the same.
            restore: Gives the program its stdin and stdout back afterwards. One that then ends is quicker without.
        """
        from .stdio import serve

        serve(self._catalog, ordered, restore)

    async def serve_stdio_async(self, *, ordered: bool = False) -> None:
        """Does what `serve_stdio` does, with async functions on the running event loop and plain ones on a thread."""
        from .stdio_async import serve_async

        await serve_async(self._catalog, ordered)

    def serve_http(self, port: int = 8000, host: str = "127.0.0.1", **options: Unpack[Options]) -> None:
        """Serves Streamable HTTP until SIGINT or SIGTERM. The options are those of `listen`."""
        with self.listen(port, host, **options) as listener:
            listener.wait(f"{self.name}: serving MCP at {listener.url}")

    def listen(self, port: int = 8000, host: str = "127.0.0.1", **options: Unpack[Options]) -> Listener:
        """Serves Streamable HTTP on background threads, until the listener is closed.

        Without `authenticate` or `public`, only this machine is served.

        Args:
            port: The port, or 0 for any free one.
            host: The address to bind.
            path: Where the endpoint is. The default is "/mcp".
            health: A path that answers probes with 200, and needs no token.
            authenticate: Turns a bearer token into its principal, or into None to refuse it. It may be async.
            oauth: An `OAuth`, which tells clients where to get a token.
            public: Serves callers beyond this machine with no authentication, on purpose.
            allowed_hosts: The values of `Host` to accept besides the names of loopback.
            allowed_origins: The web origins to accept besides loopback's. They also get CORS headers.
            max_body_bytes: The largest request body.
            max_connections: The most connections at once. Under ASGI it counts requests; under WSGI the host decides.
            max_sessions: The most legacy sessions that are kept.
            stall_seconds: How long a request may take to arrive, or a part of the response to be taken.
            idle_seconds: How long a legacy session is kept while its client has no request open.
        """
        from .http.listener import Listener

        return Listener(self._catalog, port, host, options)

    def asgi(self, *, identify: Callable[[Any], object] | None = None, **options: Unpack[Options]) -> ASGIApplication:
        """Gives Streamable HTTP as an ASGI application, for uvicorn, FastAPI or Starlette.

        The options are those of `listen`. In place of `authenticate`, `identify` may take the principal from the scope.
        """
        from .http.asgi import ASGIApplication

        return ASGIApplication(self._catalog, options, identify)

    def wsgi(self, *, identify: Callable[[Any], object] | None = None, **options: Unpack[Options]) -> WSGIApplication:
        """Gives Streamable HTTP as a WSGI application, for gunicorn, Flask or Django.

        Plain functions run on the request's own thread. The options are those of `listen`. In place of `authenticate`,
        `identify` may take the principal from the WSGI environment.
        """
        from .http.wsgi import WSGIApplication

        return WSGIApplication(self._catalog, options, identify)


def _enable_tasks(catalog: Catalog) -> None:
    from .extensions import Tasks

    if "tasks/get" not in catalog.methods:
        Tasks()._install(catalog)
