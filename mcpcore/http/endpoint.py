"""From an HTTP request to the session that answers it."""

from __future__ import annotations

import sys
from collections.abc import Callable
from inspect import iscoroutine
from typing import Any

from jsonrpc_stdio import INTERNAL_ERROR, METHOD_NOT_FOUND, RpcError, decode, encode, to_bytes

from ..engine.runner import Runner
from ..engine.session import Session
from ..engine.subscriptions import Subscription, standing_subscription
from ..features.catalog import Catalog
from ..protocol.request import Sender
from ..protocol.revisions import LEGACY, MODERN, VERSION_KEY, check_envelope, unsupported
from .bearer import WELL_KNOWN, challenge, token_of
from .exchange import Exchange
from .mcp_headers import check_mcp_headers, header_arguments
from .messages import EVENT_STREAM, JSON, Emit, Head, HTTPException, Part, refusal
from .origins import check_host_and_origin, cors_headers
from .sessions import HttpSession, Sessions
from .settings import Settings

_ALLOW = {"allow": "GET, POST, DELETE"}


class Endpoint:
    def __init__(self, catalog: Catalog, settings: Settings) -> None:
        for tool in catalog.tools.values():
            header_arguments(tool)
        self.catalog = catalog
        self.settings = settings
        self.runner = Runner()
        self._sessions = Sessions(catalog, self.runner, settings)
        self._modern: set[Session] = set()  # one for each request in flight

    def exchange(self, head: Head, emit: Emit) -> Exchange:
        return Exchange(head, emit, cors_headers(head, self.settings))

    def admit(self, head: Head) -> object:
        """The caller's principal. Raises `HTTPException` if the body need not be read."""
        settings = self.settings
        check_host_and_origin(head, settings)
        oauth = settings.oauth
        if oauth and head.method == "GET" and head.full_path.endswith((oauth.metadata_path, WELL_KNOWN)):
            raise HTTPException(Part(200, encode(oauth.metadata()).encode(), {"content-type": JSON}))
        if head.path.rstrip("/") != settings.path.rstrip("/"):
            raise refusal(404, f"MCP is served at {head.full_path.removesuffix(head.path)}{settings.path}")
        if head.method == "OPTIONS":  # a browser's preflight carries no token
            raise HTTPException(Part(200, headers=_ALLOW))
        principal = self._authenticate(head)
        if head.method not in ("GET", "POST", "DELETE"):
            raise refusal(405, "Use GET, POST or DELETE", _ALLOW)
        if head.method == "POST" and head.headers.get("content-type", "").partition(";")[0].strip().lower() != JSON:
            raise refusal(415, f"Content-Type must be {JSON}")
        if head.method == "POST" and not (head.accepts(JSON) or head.accepts(EVENT_STREAM)):
            raise refusal(406, f"Accept must allow {JSON} and {EVENT_STREAM}")
        return principal

    def check_size(self, body_bytes: int) -> None:
        if body_bytes > self.settings.max_body_bytes:
            raise refusal(413, f"The body is over {self.settings.max_body_bytes} bytes")

    def handle(self, exchange: Exchange, body: bytes, principal: object) -> None:
        """Runs a plain function here and now. Anything else answers through the exchange later, from any thread."""
        try:
            self._route(exchange, body, principal)
        except HTTPException as refused:
            exchange.put(refused.part)
        except Exception as error:
            exchange.put(_fault(error).part)

    def _route(self, exchange: Exchange, body: bytes, principal: object) -> None:
        if exchange.head.method == "POST":
            return self._post(exchange, body, principal)
        headers = exchange.head.headers
        if "mcp-session-id" not in headers or headers.get("mcp-protocol-version") == MODERN.version:
            raise refusal(405, "Outside a legacy session there is only POST", {"allow": "POST"})
        session = self._legacy_session(headers, principal)
        if exchange.head.method == "GET":
            return self._open_stream(exchange, session)
        self._sessions.end(session)
        return exchange.put(Part(200))

    def close(self) -> None:
        self._sessions.close()
        for session in self._modern.copy():
            session.abandon()

    def end_streams(self) -> None:
        """Ends the responses that would otherwise stay open for ever."""
        for subscription in self.catalog.subscriptions.copy():
            if isinstance(subscription, Subscription) and subscription.session.runner is self.runner:
                subscription.end()
                if isinstance(subscription.session, HttpSession):
                    subscription.session.close_stream()

    def principal(self, hook: Callable[[Any], object], evidence: object) -> object:
        """What the operator's hook makes of a request. Anything false lets nobody in."""
        try:
            principal = hook(evidence)
            if iscoroutine(principal):
                if hook is not self.settings.authenticate:
                    raise TypeError("`identify` cannot be async")
                principal = self.runner.spawn(principal).result()
            if principal and str(principal) == object.__repr__(principal):
                raise TypeError(f"str() of a principal must name the caller: give {type(principal).__name__} a __str__")
        except Exception as error:
            raise _fault(error) from None
        return principal

    def _authenticate(self, head: Head) -> object:
        if self.settings.authenticate is None:
            return None
        token = token_of(head)
        if principal := token and self.principal(self.settings.authenticate, token):
            return principal
        raise challenge(self.settings.oauth, had_token=token is not None)

    def _post(self, exchange: Exchange, body: bytes, principal: object) -> None:
        headers = exchange.head.headers
        try:
            message = decode(body)
        except RpcError as error:
            raise refusal(400, error.message, code=error.code) from None
        members = message if isinstance(message, list) else [message]
        exchange.owes_reply = any(isinstance(each, dict) and "id" in each and "method" in each for each in members)
        version = headers.get("mcp-protocol-version")
        match message:
            case {"params": {"_meta": dict(meta)}} if VERSION_KEY in meta:
                self._post_modern(exchange, message, principal)
            case _ if version is not None and version not in LEGACY:
                self._post_modern(exchange, message, principal)
            case {"method": "initialize"}:
                self._initialize(exchange, message, principal)
            case _:
                session = self._legacy_session(headers, principal)
                exchange.on_finish = lambda: self._end_if_closed(session)
                session.dispatch(message, exchange, Sender(principal, exchange.head.headers))

    def _post_modern(self, exchange: Exchange, message: Any, principal: object) -> None:
        session = Session(self.catalog, self.runner)
        exchange.modern = True
        match message:
            case {"id": int() | str() as request_id, "method": str()} if not isinstance(request_id, bool):
                try:
                    self._check_modern(exchange.head, message, principal)
                except RpcError as error:
                    status = 404 if error.code == METHOD_NOT_FOUND else 400
                    body = to_bytes(session.error_message(request_id, error))
                    raise HTTPException(Part(status, body, {"content-type": JSON})) from None
            case _ if exchange.head.headers.get("mcp-protocol-version", MODERN.version) != MODERN.version:
                raise refusal(400, "Unsupported MCP-Protocol-Version")
        self._modern.add(session)
        exchange.on_finish = lambda: self._modern.discard(session)
        session.dispatch(message, exchange, Sender(principal, exchange.head.headers))
        exchange.when_disconnected(session.abandon)  # in this era, leaving is how a client cancels

    def _check_modern(self, head: Head, message: dict[str, Any], principal: object) -> None:
        params = message.get("params")
        meta: Any = params.get("_meta") if isinstance(params, dict) else None
        check_envelope(meta)
        check_mcp_headers(head.headers, message, self.catalog, principal)
        if meta[VERSION_KEY] != MODERN.version:
            raise unsupported(meta[VERSION_KEY])
        if message["method"] == "initialize":
            raise RpcError(METHOD_NOT_FOUND, f"Method not found in {MODERN.version}: initialize")
        if message["method"] == "subscriptions/listen" and not head.accepts(EVENT_STREAM):
            raise refusal(406, f"Accept must allow {EVENT_STREAM}")

    def _initialize(self, exchange: Exchange, message: object, principal: object) -> None:
        session = HttpSession(self.catalog, self.runner, principal)

        def name_session() -> None:
            if session.revision:
                self._sessions.add(session)
                exchange.headers["mcp-session-id"] = session.id

        exchange.on_finish = name_session
        session.dispatch(message, exchange, Sender(principal, exchange.head.headers))

    def _legacy_session(self, headers: dict[str, str], principal: object) -> HttpSession:
        if "mcp-protocol-version" in headers and headers["mcp-protocol-version"] not in LEGACY:
            raise refusal(400, "Unsupported MCP-Protocol-Version")
        return self._sessions.find(headers.get("mcp-session-id"), principal)

    def _end_if_closed(self, session: HttpSession) -> None:
        if session.closed:
            self._sessions.end(session)

    def _open_stream(self, exchange: Exchange, session: HttpSession) -> None:
        if not self.catalog.notifies:
            raise refusal(405, "This server has nothing to say outside a request", {"allow": "POST, DELETE"})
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


def _fault(error: Exception) -> HTTPException:
    sys.excepthook(type(error), error, error.__traceback__)
    return refusal(500, f"Internal error: {type(error).__name__}", code=INTERNAL_ERROR)
