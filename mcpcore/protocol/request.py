"""One request: who sent it to whom, in which revision, and how its result is encoded there."""

from __future__ import annotations

from jsonrpc_stdio import HOLE, INVALID_PARAMS, RpcError, encode, template

from .revisions import CAPABILITIES_KEY, LOG_LEVEL_KEY, PREFIX

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .revisions import Revision

# We cannot know how long an answer holds, nor that it is the same for everyone.
NO_CACHING = {"ttlMs": 0, "cacheScope": "private"}


class ServerInfo:
    """What a server says of itself in its results. `meta` gives extra `_meta` for the result of a method."""

    def __init__(
        self, name: str, version: str, title: str | None, meta: Callable[[str], dict[str, Any] | None] | None
    ) -> None:
        self.name = name
        self.meta = meta
        self.text_results: dict[Revision, Callable[[str], str]] = {}
        self._fields = {"name": name, "version": version, "title": title}

    def describe(self, revision: Revision) -> dict[str, Any]:
        return revision.trim(self._fields)


class ClientState:
    """What a legacy client has told its session. A modern client repeats all of it in each request."""

    def __init__(self) -> None:
        self.capabilities: dict[str, Any] = {}
        self.log_level = "info"


class Request:
    __slots__ = ("client", "method", "params", "principal", "revision", "server")

    def __init__(
        self,
        server: ServerInfo,
        client: ClientState,
        revision: Revision,
        method: str,
        params: dict[str, Any],
        principal: Any,
    ) -> None:
        self.server = server
        self.client = client
        self.revision = revision
        self.method = method
        self.params = params
        self.principal = principal

    def param(self, name: str, kind: type, default: object = None) -> Any:
        """A parameter of the given type. Without a default it is required."""
        value = self.params.get(name)
        if value is None:
            value = default
        if type(value) is not kind:
            raise RpcError(
                INVALID_PARAMS, f"{self.method} needs {name!r} to be {'a string' if kind is str else 'an object'}"
            )
        return value

    @property
    def meta(self) -> dict[str, Any]:
        return self.params.get("_meta") or {}

    @property
    def client_capabilities(self) -> dict[str, Any]:
        return self.meta[CAPABILITIES_KEY] if self.revision.modern else self.client.capabilities

    @property
    def log_level(self) -> str | None:
        return self.meta.get(LOG_LEVEL_KEY) if self.revision.modern else self.client.log_level

    def encode_result(self, result: dict[str, Any], meta: dict[str, Any] | None = None) -> str:
        return encode(self._with_meta(result, meta))

    def encode_cacheable(self, result: dict[str, Any]) -> str:
        return self.encode_result(result | NO_CACHING if self.revision.modern else result)

    def encode_text(self, text: str) -> str:
        """A tool result of one text block. All but the text is encoded once, if it is the same each time."""
        fill = self.server.text_results.get(self.revision)
        if fill is None:
            fill = template(self._with_meta({"content": [{"type": "text", "text": HOLE}]}, None))
            if self.server.meta is None:
                self.server.text_results[self.revision] = fill
        return fill(text)

    def _with_meta(self, result: dict[str, Any], meta: dict[str, Any] | None) -> dict[str, Any]:
        server = self.server
        if server.meta and (extra := server.meta(self.method)):
            meta = {**extra, **(meta or {})}
        if self.revision.modern:
            result = {"resultType": "complete", **result}
            meta = {PREFIX + "serverInfo": server.describe(self.revision), **(meta or {})}
        return {**result, "_meta": meta} if meta else result
