"""One request: who sent it, in which revision, and how its result is worded there."""

from __future__ import annotations

from jsonrpc_stdio import HOLE, INVALID_PARAMS, RpcError, encode, template

from .revisions import CAPABILITIES_KEY, LOG_LEVEL_KEY, PREFIX

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .revisions import Revision
    from .server import Server
    from .session import Session

# We cannot know how long an answer holds, nor that it is the same for everyone.
NO_CACHING = {"ttlMs": 0, "cacheScope": "private"}


class Request:
    __slots__ = ("method", "params", "principal", "revision", "server", "session")

    def __init__(
        self, session: Session, revision: Revision, method: str, params: dict[str, Any], principal: Any
    ) -> None:
        self.session = session
        self.server: Server = session.server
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
        return self.meta[CAPABILITIES_KEY] if self.revision.modern else self.session.client_capabilities

    @property
    def log_level(self) -> str | None:
        return self.meta.get(LOG_LEVEL_KEY) if self.revision.modern else self.session.log_level

    def complete(self, result: dict[str, Any], meta: dict[str, Any] | None = None) -> str:
        return encode(self._worded(result, meta))

    def cacheable(self, result: dict[str, Any]) -> str:
        return self.complete(result | NO_CACHING if self.revision.modern else result)

    def text(self, text: str) -> str:
        """A tool result of one text block. All but the text is encoded once, if it is the same each time."""
        fill = self.server.text_results.get(self.revision)
        if fill is None:
            fill = template(self._worded({"content": [{"type": "text", "text": HOLE}]}, None))
            if self.server.meta is None:
                self.server.text_results[self.revision] = fill
        return fill(text)

    def _worded(self, result: dict[str, Any], meta: dict[str, Any] | None) -> dict[str, Any]:
        server = self.server
        if server.meta and (extra := server.meta(self.method)):
            meta = {**extra, **(meta or {})}
        if self.revision.modern:
            result = {"resultType": "complete", **result}
            meta = {PREFIX + "serverInfo": server.describe(self.revision), **(meta or {})}
        return {**result, "_meta": meta} if meta else result
