"""Legacy sessions by id.

An id is signed and holds what the handshake settled, so a worker that shares the secret can serve a session that it
has never seen.
"""

from __future__ import annotations

import os
import time
from collections import Counter, OrderedDict
from itertools import count
from threading import RLock

from ..engine.runner import Runner
from ..engine.session import Session
from ..features.catalog import Catalog
from ..protocol.revisions import LEGACY
from ..protocol.signing import sign, verify
from .messages import refusal
from .settings import Settings

_TRAVELS_FOR_SECONDS = 7 * 24 * 3600
_QUESTION_MODES = {"elicitation": ("form", "url"), "sampling": ("tools",), "roots": ()}


class HttpSession(Session):
    def __init__(self, catalog: Catalog, runner: Runner, principal: object) -> None:
        super().__init__(catalog, runner)
        self.id = ""
        self.owner = str(principal)
        self.used_at = time.monotonic()
        # An answer that reaches the wrong worker must not fit a question asked there.
        self.call_ids = count(int.from_bytes(os.urandom(6)))

    def is_busy(self) -> bool:
        return bool(self.outlet or self.calls())

    def close_stream(self) -> None:
        outlet, self.outlet = self.outlet, None
        if outlet:
            outlet.finish(None)


class Sessions:
    def __init__(self, catalog: Catalog, runner: Runner, settings: Settings) -> None:
        self._catalog = catalog
        self._runner = runner
        self._settings = settings
        self._live: OrderedDict[str, HttpSession] = OrderedDict()  # least recently used first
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
        facts = [os.urandom(12).hex(), session.revision.version, capabilities]
        session.id = sign(self._catalog.secret, facts, ["session", session.owner], _TRAVELS_FOR_SECONDS)
        with self._lock:
            self._keep(session)

    def find(self, session_id: str | None, principal: object) -> HttpSession:
        if session_id is None:
            raise refusal(400, "Send `initialize` first, and then its Mcp-Session-Id with every request")
        with self._lock:
            self._expire()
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

    def close(self) -> None:
        with self._lock:
            for session in list(self._live.values()):
                self._drop(session)

    def _adopt(self, session_id: str, principal: object) -> HttpSession | None:
        if not self._catalog.shares_secret or session_id in self._ended:
            return None
        facts = verify(self._catalog.secret, session_id, ["session", str(principal)])
        if facts is None:
            return None
        session = HttpSession(self._catalog, self._runner, principal)
        session.id, session.revision, session.client.capabilities = session_id, LEGACY[facts[1]], facts[2]
        return session

    def _keep(self, session: HttpSession) -> None:
        session.used_at = time.monotonic()
        self._live[session.id] = session
        self._live.move_to_end(session.id)
        # Few clients say goodbye, so room is made for a new one rather than turning it away.
        if len(self._live) > self._settings.max_sessions:
            self._drop(self._session_to_evict())

    def _session_to_evict(self) -> HttpSession:
        """The least used, among the quiet sessions of the caller who has the most."""
        [(greediest, _)] = Counter(session.owner for session in self._live.values()).most_common(1)
        theirs = [session for session in self._live.values() if session.owner == greediest]
        return next((session for session in theirs[:-1] if not session.is_busy()), theirs[0])

    def _expire(self) -> None:
        horizon = time.monotonic() - self._settings.idle_seconds
        while self._live and (oldest := next(iter(self._live.values()))).used_at < horizon:
            if oldest.is_busy():
                self._keep(oldest)
            else:
                self._drop(oldest)

    def _drop(self, session: HttpSession) -> None:
        self._live.pop(session.id, None)
        session.abandon()
        session.close_stream()
