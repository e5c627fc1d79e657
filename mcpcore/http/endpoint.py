"""From an HTTP request to the session that answers it.

A transport calls `admit`, reads the body, and calls `handle`. Each may run on any thread. The tables here are only
added to, removed from and copied, which are single steps, and `Sessions` has a lock of its own.
"""

from __future__ import annotations

from collections.abc import Callable
from inspect import isawaitable
from typing import Any

from jsonrpc_stdio import INTERNAL_ERROR, METHOD_NOT_FOUND, RpcError, decode, encode, to_bytes

from ..engine.runner import Runner
from ..engine.session import Session
from ..engine.subscriptions import Subscription, standing_subscription
from ..errors import report
from ..features.catalog import Catalog
from ..protocol.request import Sender
from ..protocol.revisions import LEGACY, MODERN, VERSION_KEY, check_envelope, unsupported
from .bearer import WELL_KNOWN, insufficient_scope, scopes_of, token_of, unauthorized
from .exchange import Exchange
from .mcp_headers import check_mcp_headers
from .messages import EVENT_STREAM, IS_JSON, JSON, Emit, Head, HTTPException, Part, refusal
from .origins import check_caller, cors_headers
from .sessions import HttpSession, Sessions
from .settings import Settings

_ALLOW = {"allow": "GET, POST, DELETE"}
_NEEDS_THREADS = "This host serves one request at a time, so it cannot hold a stream open"


class Endpoint:
    def __init__(self, catalog: Catalog, settings: Settings, runner: Runner) -> None:
        self.catalog = catalog
        self.settings = settings
        self.runner = runner
        self._sessions = Sessions(catalog, runner, settings)
        self._modern: dict[Exchange, Session] = {}  # one for each request in flight
        # A legacy call goes on when its client leaves, but it is the first to go when we need room.
        self._unheard: dict[Exchange, tuple[Session, list[int | str]]] = {}

    def exchange(self, head: Head, emit: Emit) -> Exchange:
        return Exchange(head, emit, cors_headers(head, self.settings))

    def admit(self, head: Head, host_request: object = None) -> object:
        """The caller's principal. Raises `HTTPException` if the body need not be read."""
        settings = self.settings
        if head.path == settings.health and head.method in ("GET", "HEAD"):  # a probe names any host, and has no token
            raise HTTPException(Part(200, b'{"status":"ok"}', IS_JSON | {"cache-control": "no-store"}))
        check_caller(head, settings)
        oauth = settings.oauth
        if oauth and head.method == "GET" and head.full_path.endswith((oauth.metadata_path, WELL_KNOWN)):
            raise HTTPException(Part(200, encode(oauth.metadata()).encode(), IS_JSON))
        if head.path != settings.path and head.path.rstrip("/") != settings.path.rstrip("/"):
            raise refusal(404, f"MCP is served at {head.full_path.removesuffix(head.path)}{settings.path}")
        if head.method == "OPTIONS":  # a browser's preflight carries no token
            raise HTTPException(Part(200, headers=_ALLOW))
        principal = None
        if settings.authenticate is not None:
            token = token_of(head)
            if not (principal := token and self._principal(settings.authenticate, token)):
                raise unauthorized(oauth, had_token=token is not None)
        elif settings.identify is not None and not (principal := self._principal(settings.identify, host_request)):
            raise refusal(403, "The caller is not signed in")
        if head.method == "POST":
            if head.headers.get("content-type", "").partition(";")[0].strip().lower() != JSON:
                raise refusal(415, f"Content-Type must be {JSON}")
            if not (head.accepts(JSON) or head.accepts(EVENT_STREAM)):
                raise refusal(406, f"Accept must allow {JSON} and {EVENT_STREAM}")
        elif head.method not in ("GET", "DELETE"):
            raise refusal(405, "Use GET, POST or DELETE", _ALLOW)
        return principal

    def check_size(self, body_bytes: int) -> None:
        if body_bytes > self.settings.max_body_bytes:
            raise refusal(413, f"The body is over {self.settings.max_body_bytes} bytes")

    def handle(self, exchange: Exchange, body: bytes, principal: object) -> None:
        """Runs a plain function here and now. Anything else answers through the exchange later, from any thread."""
        try:
            self._sessions.expire()
            version = exchange.head.headers.get("mcp-protocol-version")
            if exchange.head.method == "POST":
                self._post(exchange, body, version, Sender(principal, exchange.head.headers))
            else:
                self._get_or_delete(exchange, version, principal)
        except HTTPException as refused:
            exchange.fail(refused)
        except BaseException as error:  # on a thread of ours, nobody else would answer
            exchange.fail(internal_error(error))
            if not isinstance(error, Exception):
                raise

    def hang_up(self) -> None:
        """No more requests will come, so streams end and open questions fail. Other calls go on."""
        for subscription in self.catalog.subscriptions.copy():
            if isinstance(subscription, Subscription) and subscription.session.runner is self.runner:
                subscription.end()
                if isinstance(subscription.session, HttpSession):
                    subscription.session.close_stream()
        for session in self._sessions.all():
            session.hang_up()

    def abandon(self) -> None:
        """Cancels every call, and tells the clients that are still waiting."""
        stopping = RpcError(INTERNAL_ERROR, "The server stopped before the call finished")
        for exchange, modern in self._modern.copy().items():
            exchange.fail(refusal(503, stopping))
            modern.abandon()
        for session in self._sessions.all():
            for exchange in session.open_requests.copy():
                exchange.fail(refusal(503, stopping))
            self._sessions.end(session)

    def _principal(self, hook: Callable[[Any], object], evidence: object) -> object:
        """What the operator's hook makes of a request. Anything false lets nobody in."""
        try:
            principal = hook(evidence)
            if isawaitable(principal):
                principal = self.runner.spawn(_awaited(principal)).result()
            if principal and str(principal) == object.__repr__(principal):
                raise TypeError(f"str() of a principal must name the caller: give {type(principal).__name__} a __str__")
        except (Exception, SystemExit) as error:
            raise internal_error(error) from None
        return principal

    def _post(self, exchange: Exchange, body: bytes, version: str | None, sender: Sender) -> None:
        try:
            message = decode(body)
        except RpcError as error:
            raise refusal(400, error) from None
        members = message if type(message) is list else [message]
        requests = [each for each in members if type(each) is dict and "id" in each and "method" in each]
        exchange.owes_reply = bool(requests)
        if self.runner.full:
            self._cancel_unheard_calls()
        params = message.get("params") if type(message) is dict else None
        meta = params.get("_meta") if type(params) is dict else None
        if (type(meta) is dict and VERSION_KEY in meta) or (version is not None and version not in LEGACY):
            self._post_modern(exchange, message, meta, version, sender)
        elif type(message) is dict and message.get("method") == "initialize":
            self._initialize(exchange, message, sender)
        else:
            self._post_legacy(exchange, message, requests, sender)

    def _post_modern(self, exchange: Exchange, message: Any, meta: Any, version: str | None, sender: Sender) -> None:
        session = Session(self.catalog, self.runner)
        exchange.modern = True
        if type(message) is dict and type(message.get("id")) in (int, str) and type(message.get("method")) is str:
            try:
                self._check_modern(exchange.head, message, meta, version, sender.principal)
            except RpcError as error:
                body = to_bytes(session.error_message(message["id"], error))
                raise HTTPException(Part(404 if error.code == METHOD_NOT_FOUND else 400, body, IS_JSON)) from None
            self._check_scopes([message], sender.principal)
        elif version is not None and version != MODERN.version:
            raise refusal(400, unsupported(version))
        elif type(message) is list:
            raise refusal(400, f"Invalid request: {MODERN.version} has no batches")
        self._modern[exchange] = session
        exchange.on_finish = lambda: self._modern.pop(exchange, None)
        session.dispatch(message, exchange, sender)
        exchange.when_disconnected(session.abandon)  # in this era, leaving is how a client cancels

    def _check_modern(self, head: Head, message: Any, meta: Any, version: str | None, principal: object) -> None:
        if version != MODERN.version and not (type(meta) is dict and VERSION_KEY in meta):
            raise unsupported(version)
        check_envelope(meta)
        check_mcp_headers(head.headers, message, self.catalog, principal)
        if version != MODERN.version:
            raise unsupported(version)
        if message["method"] == "initialize":
            raise RpcError(METHOD_NOT_FOUND, f"Method not found in {MODERN.version}: initialize")
        if message["method"] == "subscriptions/listen":
            if not head.may_stay_open:
                raise RpcError(METHOD_NOT_FOUND, _NEEDS_THREADS)
            if not head.accepts(EVENT_STREAM):
                raise refusal(406, f"Accept must allow {EVENT_STREAM}")

    def _check_scopes(self, requests: list[dict[str, Any]], principal: object) -> None:
        needed: list[str] = []
        for request in requests:
            if request["method"] == "tools/call" and type(params := request.get("params")) is dict:
                tool = self.catalog.tools.features.get(params["name"]) if type(params.get("name")) is str else None
                if tool is not None and tool.scopes and tool.is_visible(principal):
                    needed += tool.scopes
        if needed and not scopes_of(principal).issuperset(needed):
            raise insufficient_scope(self.settings.oauth, dict.fromkeys(needed))

    def _initialize(self, exchange: Exchange, message: object, sender: Sender) -> None:
        session = HttpSession(self.catalog, self.runner, sender.principal)

        def name_session() -> None:
            if session.revision:
                if not exchange.head.may_stay_open:
                    session.ask_nothing()
                self._sessions.add(session)
                exchange.headers["mcp-session-id"] = session.id

        exchange.on_finish = name_session
        session.dispatch(message, exchange, sender)

    def _post_legacy(self, exchange: Exchange, message: object, requests: list[Any], sender: Sender) -> None:
        session = self._sessions.find(exchange.head.headers.get("mcp-session-id"), sender.principal)
        self._check_scopes(requests, sender.principal)

        def finished() -> None:
            self._sessions.release(session, exchange)
            self._unheard.pop(exchange, None)

        def disconnected() -> None:
            self._unheard[exchange] = session, [each["id"] for each in requests if type(each["id"]) in (int, str)]
            if exchange not in session.open_requests:  # it has just finished
                self._unheard.pop(exchange, None)
            self._sessions.release(session, exchange)

        session.open_requests.add(exchange)
        exchange.on_finish = finished
        session.dispatch(message, exchange, sender)
        exchange.when_disconnected(disconnected)

    def _cancel_unheard_calls(self) -> None:
        for session, request_ids in self._unheard.copy().values():
            for request_id in request_ids:
                session.cancel(request_id)

    def _get_or_delete(self, exchange: Exchange, version: str | None, principal: object) -> None:
        session_id = exchange.head.headers.get("mcp-session-id")
        if session_id is None or version == MODERN.version:
            raise refusal(405, "Outside a legacy session there is only POST", {"allow": "POST"})
        if version is not None and version not in LEGACY:
            raise refusal(400, unsupported(version))
        session = self._sessions.find(session_id, principal)
        if exchange.head.method == "GET":
            return self._open_stream(exchange, session)
        self._sessions.end(session)
        return exchange.put(Part(200))

    def _open_stream(self, exchange: Exchange, session: HttpSession) -> None:
        if not self.catalog.notifies:
            raise refusal(405, "This server has nothing to say outside a request", {"allow": "POST, DELETE"})
        if not exchange.head.may_stay_open:
            raise refusal(405, _NEEDS_THREADS, {"allow": "POST, DELETE"})
        if not exchange.head.accepts(EVENT_STREAM):
            raise refusal(406, f"Accept must allow {EVENT_STREAM}")

        def forget() -> None:
            if session.outlet is exchange:
                session.outlet = None

        session.close_stream()  # a message goes on one stream only, and the newest is the one that is alive
        standing_subscription(session)
        session.outlet = exchange
        exchange.when_disconnected(forget)
        exchange.open_stream()


async def _awaited(awaitable: Any) -> object:
    return await awaitable


def internal_error(error: BaseException) -> HTTPException:
    """Logs an exception of the operator's code or ours. Its message could hold anything, so the client gets none."""
    report(error)
    return refusal(500, RpcError(INTERNAL_ERROR, f"Internal error: {type(error).__name__}"))
