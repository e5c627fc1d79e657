"""Legacy sessions by id.

An id is signed and holds what the handshake settled, so a worker that shares the secret can serve a session that it
has never seen.
"""

from __future__ import annotations

import os
import time
from collections import OrderedDict
from itertools import count, islice
from threading import RLock

from ..engine.runner import Runner
from ..engine.session import Session
from ..features.catalog import Catalog
from ..protocol.revisions import LEGACY
from ..protocol.signing import sign, verify
from .exchange import Exchange
from .messages import refusal
from .settings import Settings

_PURPOSE = "session 2"  # an id of another version is not found, and its client begins again
_TRAVELS_FOR_SECONDS = 7 * 24 * 3600
_QUESTION_MODES = {"elicitation": ("form", "url"), "sampling": ("tools",), "roots": ()}


class HttpSession(Session):
    """A legacy session, which outlasts the requests that carry it."""

    def __init__(self, catalog: Catalog, runner: Runner, principal: object) -> None:
        super().__init__(catalog, runner)
        self.id = ""
        self.owner = str(principal)
        self.used_at = time.monotonic()
        self.open_requests: set[Exchange] = set()  # those whose client is still waiting
        # An answer that reaches the wrong worker must not fit a question asked there.
        self.call_ids = count(int.from_bytes(os.urandom(6)))

    def is_connected(self) -> bool:
        return bool(self.outlet or self.open_requests)

    def ask_nothing(self) -> None:
        """Rules out questions, for a host that could not take an answer while the asking request is open."""
        self.client.capabilities = {
            name: value for name, value in self.client.capabilities.items() if name not in _QUESTION_MODES
        }

    def close_stream(self) -> None:
        outlet, self.outlet = self.outlet, None
        if outlet:
            outlet.finish(None)


class _Owners:
    """Each caller's sessions, least recently used first. It finds the caller who has the most without a search."""

    def __init__(self) -> None:
        self._sessions: dict[str, OrderedDict[HttpSession, None]] = {}
        self._by_count: dict[int, OrderedDict[str, None]] = {}

    def use(self, session: HttpSession) -> None:
        theirs = self._sessions.get(session.owner) or self._sessions.setdefault(session.owner, OrderedDict())
        if session in theirs:
            return theirs.move_to_end(session)
        theirs[session] = None
        return self._recount(session.owner, len(theirs) - 1, len(theirs))

    def remove(self, session: HttpSession) -> None:
        theirs = self._sessions[session.owner]
        del theirs[session]
        self._recount(session.owner, len(theirs) + 1, len(theirs))
        if not theirs:
            del self._sessions[session.owner]

    def session_to_evict(self) -> HttpSession:
        """The least recently used session of the caller that has the most, and one that is not connected if it can."""
        theirs = self._sessions[next(iter(self._by_count[max(self._by_count)]))]
        older = islice(theirs, len(theirs) - 1)
        return next((session for session in older if not session.is_connected()), next(iter(theirs)))

    def _recount(self, owner: str, before: int, after: int) -> None:
        if before:
            del self._by_count[before][owner]
            if not self._by_count[before]:
                del self._by_count[before]
        if after:
            self._by_count.setdefault(after, OrderedDict())[owner] = None


class Sessions:
    """The live sessions of one endpoint. Any thread may call it; the lock owns every table."""

    def __init__(self, catalog: Catalog, runner: Runner, settings: Settings) -> None:
        self._catalog = catalog
        self._runner = runner
        self._settings = settings
        self._live: OrderedDict[str, HttpSession] = OrderedDict()  # least recently used first
        self._owners = _Owners()
        self._ended: OrderedDict[str, None] = OrderedDict()
        self._lock = RLock()

    def add(self, session: HttpSession) -> None:
        """Gives an id to a session whose handshake is done."""
        assert session.revision
        capabilities: dict[str, object] = {
            name: {mode: {} for mode in modes if mode in declared}
            for name, modes in _QUESTION_MODES.items()
            if isinstance(declared := session.client.capabilities.get(name), dict)
        }
        info = session.client.info if isinstance(session.client.info, dict) else {}
        # The id has to fit in a header.
        client = {key: info[key][:64] for key in ("name", "version") if isinstance(info.get(key), str)}
        facts = [os.urandom(12).hex(), session.revision.version, capabilities, client]
        session.id = sign(self._catalog.secret, facts, [_PURPOSE, session.owner], _TRAVELS_FOR_SECONDS)
        with self._lock:
            self._keep(session)

    def find(self, session_id: str | None, principal: object) -> HttpSession:
        if session_id is None:
            raise refusal(400, "Send `initialize` first, and then its Mcp-Session-Id with every request")
        with self._lock:
            session = self._live.get(session_id) or self._adopt(session_id, principal)
            if session is None or session.owner != str(principal):
                raise refusal(404, "No such session: send `initialize` again")
            self._keep(session)
            return session

    def end(self, session: HttpSession) -> None:
        with self._lock:
            self._ended[session.id] = None
            if len(self._ended) > self._settings.max_sessions:
                self._ended.popitem(last=False)
            self._drop(session)

    def release(self, session: HttpSession, request: Exchange) -> None:
        """Notes that one of a session's requests is over, which starts its idle time anew."""
        with self._lock:
            session.open_requests.discard(request)
            if session.closed:
                self.end(session)
            elif self._live.get(session.id) is session:
                self._keep(session)

    def expire(self) -> None:
        """Ends the sessions whose clients have been away too long, with any calls that they left running."""
        horizon = time.monotonic() - self._settings.idle_seconds
        with self._lock:
            while self._live and (oldest := next(iter(self._live.values()))).used_at < horizon:
                if oldest.is_connected():
                    self._keep(oldest)
                else:
                    self._drop(oldest)

    def all(self) -> list[HttpSession]:
        with self._lock:
            return list(self._live.values())

    def _adopt(self, session_id: str, principal: object) -> HttpSession | None:
        if not self._catalog.shares_secret or session_id in self._ended:
            return None
        facts = verify(self._catalog.secret, session_id, [_PURPOSE, str(principal)])
        if facts is None:
            return None
        session = HttpSession(self._catalog, self._runner, principal)
        _, version, session.client.capabilities, session.client.info = facts
        session.id, session.revision = session_id, LEGACY[version]
        return session

    def _keep(self, session: HttpSession) -> None:
        session.used_at = time.monotonic()
        self._live[session.id] = session
        self._live.move_to_end(session.id)
        self._owners.use(session)
        # Few clients say goodbye, so room is made for a new one rather than turning it away.
        if len(self._live) > self._settings.max_sessions:
            self._drop(self._owners.session_to_evict())

    def _drop(self, session: HttpSession) -> None:
        if self._live.get(session.id) is session:
            del self._live[session.id]
            self._owners.remove(session)
        session.abandon()
        session.close_stream()
