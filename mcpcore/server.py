"""A server: three tables of functions, and the ways to serve them."""

from __future__ import annotations

import os

import mcpcore

from .table import Table
from .tool import Tool

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from contextlib import AbstractContextManager
    from typing import Any, TypeVar, Unpack, overload

    from .enforcement import Grant, Permit
    from .http.asgi import Application
    from .http.listener import Listener
    from .http.settings import Options
    from .prompt import Prompt
    from .resource import Resource
    from .revisions import Revision
    from .subscriptions import Subscription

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
        if secret is not None and len(secret) < 32:
            raise ValueError("a secret has at least 32 characters")
        if page_size < 1:
            raise ValueError("page_size is at least 1")
        self.name = name
        self.version = version
        self.title = title
        self.instructions = instructions
        self.guard = guard
        self.around = around
        self.meta = meta
        self.notifies = notifies
        self.page_size = page_size
        self.shares_secret = secret is not None
        self.secret = secret.encode() if isinstance(secret, str) else secret or os.urandom(32)
        self.subscriptions: set[Subscription] = set()
        self.text_results: dict[Revision, Callable[[str], str]] = {}
        self.tools: Table = Table(self, "tool", lambda: Tool)
        self.resources: Table = Table(self, "resource", lambda: mcpcore.Resource)
        self.prompts: Table = Table(self, "prompt", lambda: mcpcore.Prompt)
        self.tools.update(tools or {})
        self.resources.update(resources or {})
        self.prompts.update(prompts or {})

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
        for subscription in self.subscriptions.copy():
            subscription.resource_updated(uri)

    def describe(self, revision: Revision) -> dict[str, Any]:
        return revision.trim({"name": self.name, "version": self.version, "title": self.title})

    def capabilities(self) -> dict[str, Any]:
        changes = {"listChanged": self.notifies}
        offered: dict[str, Any] = {"tools": changes}
        if self.resources or self.notifies:
            offered |= {"resources": changes | {"subscribe": self.notifies}, "completions": {}}
        if self.prompts or self.notifies:
            offered |= {"prompts": changes, "completions": {}}
        if self.notifies or self.tools.takes_context or self.resources.takes_context or self.prompts.takes_context:
            offered["logging"] = {}
        return offered

    def serve_stdio(self) -> None:
        """Serves the client on stdin and stdout until it closes the input."""
        from .stdio import serve

        serve(self)

    def serve_http(self, port: int = 8000, host: str = "127.0.0.1", **options: Unpack[Options]) -> None:
        """Serves Streamable HTTP until SIGINT or SIGTERM."""
        with self.listen(port, host, **options) as listener:
            listener.wait(f"{self.name}: serving MCP at {listener.url}")

    def listen(self, port: int = 8000, host: str = "127.0.0.1", **options: Unpack[Options]) -> Listener:
        """Serves Streamable HTTP on background threads, until the listener is closed. Port 0 picks a free one."""
        from .http.listener import Listener

        return Listener(self, port, host, options)

    def asgi(self, *, identify: Callable[[Any], object] | None = None, **options: Unpack[Options]) -> Application:
        """Streamable HTTP as an ASGI application.

        It serves only loopback, unless it has `authenticate`, or `identify` to take the principal from the ASGI scope.
        """
        from .http.asgi import Application

        return Application(self, options, identify)
