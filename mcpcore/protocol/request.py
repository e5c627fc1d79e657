"""One request: who sent it to whom, in which revision, and how its result is encoded there."""

from __future__ import annotations

from jsonrpc_stdio import HOLE, INVALID_PARAMS, RpcError, encode, template

from .revisions import CAPABILITIES_KEY, CLIENT_INFO_KEY, LOG_LEVEL_KEY, PREFIX

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Any

    from .revisions import Revision

# Unless the author says, we cannot know how long an answer holds, nor that it is the same for everyone.
NO_CACHING = {"ttlMs": 0, "cacheScope": "private"}


class ServerInfo:
    """What a server says of itself in its results.

    Args:
        fields: Its name, its version and the like, by their keys on the wire.
        meta: Gives extra `_meta` for the result of a method.
        cache_hints: The keys that say how the result of a method may be cached, by method.
    """

    def __init__(
        self,
        fields: dict[str, Any],
        meta: Callable[[str], dict[str, Any] | None] | None,
        cache_hints: dict[str, dict[str, Any]],
    ) -> None:
        self.name: str = fields["name"]
        self.meta = meta
        self.cache_hints = cache_hints
        self.text_results: dict[Revision, Callable[[str], str]] = {}
        self._fields = fields

    def describe(self, revision: Revision) -> dict[str, Any]:
        return revision.trim(self._fields)


class ClientState:
    """What a legacy client has told its session. A modern client repeats all of it in each request."""

    def __init__(self) -> None:
        self.capabilities: dict[str, Any] = {}
        self.info: object = None
        self.log_level = "info"


class Sender:
    """What a transport knows about who sent a message. The headers' names are in lower case."""

    __slots__ = ("headers", "principal")

    def __init__(self, principal: object, headers: Mapping[str, str] | None = None) -> None:
        self.principal = principal
        self.headers = headers


class Request:
    """A request that is being answered. If it names a function, the engine sets `feature` and its `arguments`."""

    arguments: dict[str, Any]

    def __init__(
        self,
        server: ServerInfo,
        client: ClientState,
        revision: Revision,
        method: str,
        params: dict[str, Any],
        sender: Sender | None,
        request_id: int | str,
    ) -> None:
        self.server = server
        self.client = client
        self.revision = revision
        self.method = method
        self.params = params
        self.sender = sender
        self.id = request_id
        self.feature: Any = None
        self.cancelled = False

    def param(self, name: str, kind: type, default: object = None) -> Any:
        """Gives a parameter of the given type. Without a default it is required."""
        value = self.params.get(name)
        if type(value) is kind:
            return value
        if value is None and default is not None:
            return default
        wanted = "a string" if kind is str else "an object"
        raise RpcError(INVALID_PARAMS, f"{self.method} needs {name!r} to be {wanted}")

    @property
    def principal(self) -> Any:
        return self.sender and self.sender.principal

    @property
    def headers(self) -> Mapping[str, str] | None:
        return self.sender.headers if self.sender else None

    @property
    def meta(self) -> dict[str, Any]:
        return self.params.get("_meta") or {}

    @property
    def client_capabilities(self) -> dict[str, Any]:
        return self.meta[CAPABILITIES_KEY] if self.revision.modern else self.client.capabilities

    @property
    def client_info(self) -> object:
        return self.meta.get(CLIENT_INFO_KEY) if self.revision.modern else self.client.info

    @property
    def log_level(self) -> str | None:
        return self.meta.get(LOG_LEVEL_KEY) if self.revision.modern else self.client.log_level

    def encode_result(self, result: dict[str, Any], meta: dict[str, Any] | None = None) -> str:
        return encode(self._with_meta(result, meta))

    def encode_cacheable(self, result: dict[str, Any], meta: dict[str, Any] | None = None) -> str:
        hint = self.server.cache_hints.get(self.method, NO_CACHING)
        return self.encode_result(result | hint if self.revision.modern else result, meta)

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
