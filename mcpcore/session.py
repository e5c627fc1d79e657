"""One client's conversation: which era it is in, and what it has in flight. No I/O happens here or below."""

from __future__ import annotations

from jsonrpc_stdio import INVALID_PARAMS, INVALID_REQUEST, METHOD_NOT_FOUND, Peer, RpcError, encode

from .methods import LEGACY_ONLY, METHODS, MODERN_ONLY, NEEDS_CAPABILITY
from .request import Request
from .revisions import MODERN, NEWEST_LEGACY, VERSION_KEY, check_envelope, unsupported

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from jsonrpc_stdio import Outlet
    from jsonrpc_stdio.peer import Answer

    from .call import Call
    from .revisions import Revision
    from .runner import Runner
    from .server import Server
    from .subscriptions import Subscription


class Session(Peer):
    """`outlet` takes what belongs to no request; over HTTP there is one only while the client holds a GET open."""

    def __init__(self, server: Server, runner: Runner, outlet: Outlet | None = None) -> None:
        super().__init__(METHODS)
        self.server = server
        self.runner = runner
        self.outlet = outlet
        self.revision: Revision | None = None  # until a message fixes the era
        self.hung_up = False
        self.last_request: Request | None = None
        self.subscriptions: dict[int | str | None, Subscription] = {}  # a legacy session's only one has no id
        # Only a legacy client has these; a modern one repeats them in each request.
        self.client_capabilities: dict[str, Any] = {}
        self.log_level = "info"

    def answer(self, method: str, params: Any, sender: object) -> Answer:
        handler: Callable[[Request], Answer] | None = self.methods.get(method)
        if handler is None or (method in NEEDS_CAPABILITY and not self._offers(method)):
            raise RpcError(METHOD_NOT_FOUND, f"Method not found: {method}")
        if type(params) is not dict:
            if params is not None:
                raise RpcError(INVALID_PARAMS, "params is an object")
            params = {}
        return handler(Request(self, self._revision_for(method, params), method, params, sender))

    def _offers(self, method: str) -> bool:
        capability, _, flag = NEEDS_CAPABILITY[method].partition(".")
        declared = self.server.capabilities().get(capability)
        return declared is not None and (not flag or declared[flag])

    def _revision_for(self, method: str, params: dict[str, Any]) -> Revision:
        fixed, meta = self.revision, params.get("_meta")
        if meta is not None and type(meta) is not dict:
            raise RpcError(INVALID_PARAMS, "params._meta is an object")
        if method == "initialize":
            if fixed is MODERN:
                raise unsupported(params.get("protocolVersion"))
            return NEWEST_LEGACY
        if fixed is not MODERN and (meta is None or VERSION_KEY not in meta) and method != "server/discover":
            if method in MODERN_ONLY:
                raise RpcError(METHOD_NOT_FOUND, f"Method not found before {MODERN.version}: {method}")
            return fixed or NEWEST_LEGACY  # with no handshake too, so that a single `printf` line is served
        check_envelope(meta)
        if fixed is not None and fixed is not MODERN:
            raise RpcError(INVALID_REQUEST, f"This session began with initialize, and speaks {fixed.version}")
        if params["_meta"][VERSION_KEY] != MODERN.version:
            raise unsupported(params["_meta"][VERSION_KEY])
        if method != "server/discover":  # a client may probe, and then fall back to `initialize`
            self.revision = MODERN
        if method in LEGACY_ONLY:
            raise RpcError(METHOD_NOT_FOUND, f"Method not found in {MODERN.version}: {method}")
        return MODERN

    def notice(self, method: str, params: Any) -> None:
        match method, params:
            case "notifications/cancelled", {"requestId": int() | str() as request_id}:
                for call in self.calls():
                    if call.reply.id == request_id:
                        call.cancel()
                if subscription := self.subscriptions.get(request_id):
                    subscription.cancel()
            case "notifications/initialized", _ if self.server.notifies and self.revision not in (None, MODERN):
                self.standing_subscription()

    def close_after(self, request: Request) -> None:
        self.last_request = request
        self.closed = True

    def calls(self) -> list[Call]:
        return [call for call in self.runner.calls.copy() if call.request.session is self]

    def standing_subscription(self) -> Subscription:
        """A legacy client hears of changes to the lists without asking."""
        from .subscriptions import LISTS, Subscription

        return self.subscriptions.get(None) or Subscription(self, set(LISTS), set())

    def check_batch(self, batch: list[Any]) -> None:
        if "batches" in (self.revision or NEWEST_LEGACY).lacks:
            raise RpcError(INVALID_REQUEST, "Invalid request: only revision 2025-03-26 has batches")
        if any(isinstance(member, dict) and member.get("method") == "initialize" for member in batch):
            raise RpcError(INVALID_REQUEST, "Invalid request: initialize cannot be part of a batch")
        super().check_batch(batch)

    def error_message(self, request_id: int | str | None, error: RpcError) -> str:
        if request_id is None:  # no MCP schema allows "id": null, and the TypeScript SDK cannot parse it
            return encode({"jsonrpc": "2.0", "error": error.as_json()})
        return super().error_message(request_id, error)

    def hang_up(self) -> None:
        """The client will say no more. What it has asked for is still answered."""
        self.hung_up = True
        super().hang_up()
        for subscription in list(self.subscriptions.values()):
            subscription.end()

    def abandon(self) -> None:
        """The client is gone, and nothing more is answered."""
        for call in self.calls():
            call.cancel()
        self.hang_up()
