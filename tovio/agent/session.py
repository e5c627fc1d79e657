"""One agent's connection: who it is, its lane and keys, and what it remembers between calls."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from mcpcore.enforcement import Denied
from tovio.errors import TovioError, from_system
from tovio.git.repository import Repository
from tovio.lanes.lane import Lane
from tovio.trust import audit
from tovio.trust.branch import BRANCH, Trust, current_trust
from tovio.trust.crypto import digest, random_id
from tovio.trust.permit import explain
from tovio.trust.registry import agent_keyring, load_chain
from tovio.trust.tokens import invalid, parse_presented

if TYPE_CHECKING:
    from tovio.agent.seen import SeenFiles

T = TypeVar("T")

FINAL = "expired", "revoked"
_CLOSING_SECONDS = 1
_AUDITED = (
    "out-of-scope",
    "operation",
    "no-key",
    "git-directory",
    "other-policy",
    "not-narrower",
    "protected-attributes",
)


class Session:
    """One agent's connection. Making one raises unless the token is valid now."""

    def __init__(self, repo: Repository, token: str, prompt: bytes | None = None) -> None:
        self.repo = repo
        self.keys, presented = parse_presented(token)
        self._trust = current_trust(repo)
        self.tokens = load_chain(repo, self._trust, self.keys.signing_key)
        if presented and presented != self.tokens.leaf:
            raise invalid("is wrongly signed")
        if self.tokens.state in FINAL:
            raise TovioError(self.tokens.state)
        self.id = "ses_" + random_id()
        self.prompt_hash = None if prompt is None else digest(prompt)
        self.lane = Lane(repo, self.tokens.leaf.lane, self.tokens.leaf.base)
        self.keyring = agent_keyring(repo, self.keys)
        self._lock = threading.Lock()
        self.ended: str | None = None
        self._memory: dict[str, tuple[object, Any]] = {}
        self._began, self._first_tip = time.time_ns(), repo.tip(self.lane.name)

    @cached_property
    def seen(self) -> SeenFiles:
        from tovio.agent.seen import SeenFiles

        return SeenFiles(self.repo, self.tokens.leaf, self._began, self._first_tip)

    def refresh(self) -> tuple[Trust, str | None, str | None]:
        """Reads the trust and the stored chain again. Returns the trust, the lane's tip, and its root's base's tip."""
        if self.ended:
            raise TovioError(self.ended)
        trust_tip, lane_tip, base_tip = self.repo.tips(BRANCH, self.lane.name, self.tokens.tokens[0].base)
        trust = current_trust(self.repo, trust_tip)
        if trust.state.tombstones != self._trust.state.tombstones:
            self.repo.release_objects()
            self.lane = Lane(self.repo, self.lane.name, self.lane.base)
            self._memory.clear()
        self._trust = trust
        tokens = load_chain(self.repo, trust, self.keys.signing_key)
        if tokens.tokens != self.tokens.tokens:  # it may have been widened
            self._memory.clear()
        self.tokens = tokens
        return trust, lane_tip, base_tip

    @contextmanager
    def call(self) -> Iterator[None]:
        """Held around each call: one at a time, any failure as a `TovioError`, and no plaintext left behind."""
        with self._lock:
            try:
                yield
            except Denied as denial:
                raise self._noted(explain(denial)) from None
            except TovioError as error:
                raise self._noted(error) from None
            except (OSError, RecursionError) as error:
                raise from_system(error) from None
            finally:
                self.keyring.wipe()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Inside `call`, lets other calls go ahead while this one waits. It must not use the repository meanwhile."""
        self._lock.release()
        try:
            yield
        finally:
            self._lock.acquire()

    def close(self) -> None:
        """Packs the session's commits, since nobody will be there to store them again if they are pruned."""
        if self._lock.acquire(timeout=_CLOSING_SECONDS):  # a call that was interrupted may never give it back
            try:
                with suppress(TovioError, OSError):  # they are on disk in any case
                    self.repo.pack_recent()
            finally:
                self._lock.release()

    def record(self, action: str, **facts: object) -> None:
        audit.append(self.repo, self.keys, action=action, lane=self.lane.name, session=self.id, **facts)

    def record_denial(self, error: TovioError) -> None:
        with suppress(TovioError):  # the refusal stands whether or not it could be logged
            self.record("denied", code=error.code, **error.context)

    def remember(self, name: str, key: object, compute: Callable[[Any], T]) -> T:
        """The last value under this name if its key is the same, or else a new one computed from it."""
        known, value = self._memory.get(name, (None, None))
        if known != key:
            self._memory.pop(name, None)
            self._memory[name] = key, compute(value)
        remembered: T = self._memory[name][1]
        return remembered

    def _noted(self, error: TovioError) -> TovioError:
        if error.reason in FINAL:
            self.ended = error.reason
        elif error.reason in _AUDITED:
            self.record_denial(error)
        return error
