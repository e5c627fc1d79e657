"""One client's conversation: which era it is in, and what it has in flight. No I/O happens here or below."""

from __future__ import annotations

from jsonrpc_stdio import INVALID_PARAMS, INVALID_REQUEST, METHOD_NOT_FOUND, Peer, RpcError, encode

from ..errors import ToolError, report
from ..features.feature import to_rpc_error
from ..protocol.request import ClientState, Request
from ..protocol.revisions import MODERN, NEWEST_LEGACY, VERSION_KEY, check_envelope, unsupported

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from jsonrpc_stdio import Outlet
    from jsonrpc_stdio.peer import Answer

    from ..features.catalog import Catalog
    from ..features.interfaces import Subscriber
    from ..protocol.request import Sender
    from ..protocol.revisions import Revision
    from .runner import Job, Runner

    Handler = Callable[["Session", Request], Any]


class Method:
    """One row of a session's table of methods. The handler takes the session and the request.

    Args:
        legacy, modern: Whether that era has the method.
        capability: The server has the method only if it declares this, as in "resources" or "resources.subscribe".
        notification: The client sends it without an id, and what the handler returns is dropped.
    """

    def __init__(
        self,
        handler: Handler,
        *,
        legacy: bool = True,
        modern: bool = True,
        capability: str = "",
        notification: bool = False,
    ) -> None:
        self.handler = handler
        self.legacy = legacy
        self.modern = modern
        self.capability = capability
        self.notification = notification


class Session(Peer):
    """One client's conversation with a server.

    `outlet` takes the messages that belong to no request. Over HTTP there is one only while the client has a GET open.
    """

    def __init__(self, catalog: Catalog, runner: Runner, outlet: Outlet | None = None) -> None:
        super().__init__({})
        self.catalog = catalog
        self._table: dict[str, Method] = catalog.methods
        self.runner = runner
        self.outlet = outlet
        self.revision: Revision | None = None  # until a message fixes the era
        self.hung_up = False
        self.last_request: Request | None = None
        self.subscriptions: dict[int | str | None, Subscriber] = {}  # a legacy session's only one has no id
        self.client = ClientState()
        self.in_flight: dict[int | str, Job] = {}
        self.on_error: Callable[[Request, BaseException], None] | None = None  # sees what the author's code raises

    def answer(self, method: str, params: Any, sender: Sender | None, request_id: int | str) -> Answer:
        row = self._table.get(method)
        if row is None or row.notification or (row.capability and not self._offers(row.capability)):
            raise RpcError(METHOD_NOT_FOUND, f"Method not found: {method}")
        if type(params) is not dict:
            if params is not None:
                raise RpcError(INVALID_PARAMS, "params is an object")
            params = {}
        revision = self.revision
        if revision is None or revision.modern or "_meta" in params or not row.legacy:
            revision = self._revision_for(method, row, params)
        request = Request(self.catalog.info, self.client, revision, method, params, sender, request_id)
        answer: Answer = row.handler(self, request)
        return answer

    def _offers(self, capability: str) -> bool:
        name, _, flag = capability.partition(".")
        declared = self.catalog.capabilities().get(name)
        return declared is not None and (not flag or declared[flag])

    def _revision_for(self, method: str, row: Method, params: dict[str, Any]) -> Revision:
        fixed, meta = self.revision, params.get("_meta")
        if meta is not None and type(meta) is not dict:
            raise RpcError(INVALID_PARAMS, "params._meta is an object")
        if method == "initialize":
            if fixed is MODERN:
                raise unsupported(params.get("protocolVersion"))
            return NEWEST_LEGACY
        if fixed is not MODERN and (meta is None or VERSION_KEY not in meta) and method != "server/discover":
            if not row.legacy:
                raise RpcError(METHOD_NOT_FOUND, f"Method not found before {MODERN.version}: {method}")
            return fixed or NEWEST_LEGACY  # with no handshake too, so that a single `printf` line is served
        check_envelope(meta)
        if fixed is not None and fixed is not MODERN:
            raise RpcError(INVALID_REQUEST, f"This session began with initialize, and speaks {fixed.version}")
        if params["_meta"][VERSION_KEY] != MODERN.version:
            raise unsupported(params["_meta"][VERSION_KEY])
        if method != "server/discover":  # a client may probe, and then fall back to `initialize`
            self.revision = MODERN
        if not row.modern:
            raise RpcError(METHOD_NOT_FOUND, f"Method not found in {MODERN.version}: {method}")
        return MODERN

    def notice(self, method: str, params: Any) -> None:
        row = self._table.get(method)
        if row and row.notification:
            revision, params = self.revision or NEWEST_LEGACY, params if type(params) is dict else {}
            row.handler(self, Request(self.catalog.info, self.client, revision, method, params, None, ""))

    def answer_error(self, request: Request, error: BaseException) -> str:
        """Answers a request whose function raised, and ends the session afterwards if the error asks for that."""
        if self.on_error:
            self.on_error(request, error)
        if isinstance(error, ToolError) and error.close:
            self.last_request = request
            self.closed = True
        if request.feature:
            result: str = request.feature.fail(request, error)
            return result
        raise error if isinstance(error, RpcError) else to_rpc_error(request, error)

    def report(self, error: Exception) -> None:
        report(error)

    def cancel(self, request_id: int | str) -> None:
        """Cancels whatever the client began under that id."""
        if call := self.in_flight.get(request_id):
            call.cancel()
        if (running := self.runner.running) and running.id == request_id:
            running.cancelled = True
        if subscription := self.subscriptions.get(request_id):
            subscription.cancel()

    def check_batch(self, batch: list[Any]) -> None:
        if not (self.revision or NEWEST_LEGACY).has_batches:
            raise RpcError(INVALID_REQUEST, "Invalid request: only revision 2025-03-26 has batches")
        if any(isinstance(member, dict) and member.get("method") == "initialize" for member in batch):
            raise RpcError(INVALID_REQUEST, "Invalid request: initialize cannot be part of a batch")
        super().check_batch(batch)
        self.runner.expect_several()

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
        for call in self.runner.calls.copy():
            if call.owner is self:
                call.cancel()
        self.hang_up()
