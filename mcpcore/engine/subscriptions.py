"""Telling a client of changes: within a `subscriptions/listen` (modern), or for the whole session (legacy)."""

from __future__ import annotations

from threading import RLock

from jsonrpc_stdio import INVALID_PARAMS, RpcError

from ..errors import ToolError
from ..protocol.revisions import PREFIX

TYPE_CHECKING = False
if TYPE_CHECKING:
    from jsonrpc_stdio import Reply
    from jsonrpc_stdio.peer import Answer

    from ..protocol.request import Request
    from .session import Session

LISTS = ("tools", "prompts", "resources")
MAX_SUBSCRIPTIONS = 1000  # listens in a session, and resources in each
_ID_KEY = PREFIX + "subscriptionId"


class Subscription:
    """What one client wants to hear. A modern one has the `reply` of its request, and a last result for it."""

    def __init__(
        self, session: Session, lists: set[str], uris: set[str], reply: Reply | None = None, farewell: str = ""
    ) -> None:
        self.lists = lists
        self.uris = uris
        self.session = session
        self._reply = reply
        self._farewell = farewell
        self._id = self._reply.id if self._reply else None
        self._meta = {_ID_KEY: self._id}
        self._lock = RLock()  # the acknowledgement comes first, yet no change after it may be missed
        with self._lock:
            session.subscriptions[self._id] = self
            session.catalog.subscriptions.add(self)
            if reply:
                honoured = {f"{name}ListChanged": True for name in LISTS if name in lists}
                resources = {"resourceSubscriptions": sorted(uris)} if uris else {}
                self._notify("notifications/subscriptions/acknowledged", notifications=honoured | resources)

    def list_changed(self, name: str) -> None:
        if name in self.lists:
            self._notify(f"notifications/{name}/list_changed")

    def resource_updated(self, uri: str) -> None:
        if uri in self.uris:
            self._notify("notifications/resources/updated", uri=uri)

    def end(self) -> None:
        """Ends the subscription from the server's side, with a result that tells the client that it was not lost."""
        if self._reply:
            self._reply.result(self._farewell)
        self.cancel()

    def cancel(self) -> None:
        self.session.subscriptions.pop(self._id, None)
        self.session.catalog.subscriptions.discard(self)
        if self._reply:
            self._reply.finish(None)

    def _notify(self, method: str, **params: object) -> None:
        with self._lock:
            if self._reply:
                self._reply.notify(method, {"_meta": self._meta, **params})
            elif outlet := self.session.outlet:
                outlet.notify(method, params)


def standing_subscription(session: Session) -> Subscription:
    """Gives a legacy session's one subscription, by which it hears of changes to the lists without asking."""
    existing = session.subscriptions.get(None)
    return existing if isinstance(existing, Subscription) else Subscription(session, set(LISTS), set())


def listen(session: Session, request: Request) -> Answer:
    wanted = request.param("notifications", dict)
    uris = wanted.get("resourceSubscriptions") or []
    if not isinstance(uris, list) or not all(isinstance(uri, str) for uri in uris):
        raise RpcError(INVALID_PARAMS, "resourceSubscriptions is a list of URIs")
    _check_count(max(len(uris), len(session.subscriptions) + 1))
    notifies = session.catalog.notifies
    lists = {name for name in LISTS if notifies and wanted.get(f"{name}ListChanged") is True}
    readable = {uri for uri in uris if notifies and _refusal(session, request, uri) is None}

    def open_stream(reply: Reply) -> None:
        if earlier := session.subscriptions.get(reply.id):
            earlier.cancel()
        Subscription(session, lists, readable, reply, request.encode_result({}, {_ID_KEY: reply.id}))

    return open_stream


def subscribe(session: Session, request: Request) -> str:
    """Answers `resources/subscribe` and `resources/unsubscribe`."""
    uri = request.param("uri", str)
    if request.method == "resources/unsubscribe":
        standing_subscription(session).uris.discard(uri)
    elif refusal := _refusal(session, request, uri):
        raise refusal
    else:
        uris = standing_subscription(session).uris
        _check_count(len(uris) + 1)
        uris.add(uri)
    return request.encode_result({})


def _refusal(session: Session, request: Request, uri: str) -> RpcError | None:
    """Only a caller who may read a resource learns when it changes."""
    from ..features.resource import find_resource

    try:
        resource, values = find_resource(session.catalog.resources.features, uri, request)
        resource.bind_arguments(request, values, session.catalog.guard)
    except RpcError as error:
        return error
    except ToolError as error:
        return RpcError(INVALID_PARAMS, str(error))
    return None


def _check_count(count: int) -> None:
    if count > MAX_SUBSCRIPTIONS:
        raise RpcError(INVALID_PARAMS, f"Over {MAX_SUBSCRIPTIONS} subscriptions")
