"""What the author's code may know of the request that it serves."""

from __future__ import annotations

from ..features.results import Value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from ..protocol.request import Request


class ClientInfo(Value):
    """What a client says of itself. Nothing verifies it, so use `principal` to decide what a caller may do.

    Attributes:
        name: The name of the client's program, or `None` if it gave none.
        version: The version of that program, or `None`.
        capabilities: What the client declared that it supports, as on the wire.
    """

    def __init__(self, name: str | None, version: str | None, capabilities: dict[str, Any]) -> None:
        self.name = name
        self.version = version
        self.capabilities = capabilities


class RequestInfo:
    """The part that `Context` and `CallInfo` share."""

    def __init__(self, request: Request, state: object) -> None:
        self._request = request
        self._state = state

    @property
    def state(self) -> Any:
        """The value of the server's `lifespan`, or `None` if it has none."""
        return self._state

    @property
    def principal(self) -> Any:
        """What `authenticate` made of the caller's token. It is `None` on stdio."""
        return self._request.principal

    @property
    def headers(self) -> Mapping[str, str]:
        """The HTTP request's headers, by their names in lower case. There are none on stdio."""
        return dict(self._request.headers or {})

    @property
    def meta(self) -> dict[str, Any]:
        """The request's `_meta`, which may hold a `traceparent`, for example."""
        return dict(self._request.meta)

    @property
    def request_id(self) -> int | str:
        """The request's JSON-RPC id, which the client chose."""
        return self._request.id

    @property
    def client(self) -> ClientInfo:
        """The client's `name`, `version` and `capabilities`."""
        claims = info if isinstance(info := self._request.client_info, dict) else {}
        name, version = (claim if isinstance(claim := claims.get(key), str) else None for key in ("name", "version"))
        return ClientInfo(name, version, self._request.client_capabilities)

    @property
    def cancelled(self) -> bool:
        """Whether the answer is no longer wanted, because the client gave up or the tool's `timeout` passed."""
        return self._request.cancelled
