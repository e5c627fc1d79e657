"""Remembers which signed states have been used, so that one confirmation cannot make a tool act twice."""

from __future__ import annotations

import time
from collections import OrderedDict
from threading import Lock

MAX_REMEMBERED = 100_000


class Spent:
    """The states that have been used and have not yet expired. Any thread may spend one.

    When there are too many, the oldest is forgotten, and every state that expires no later counts as used.
    """

    def __init__(self) -> None:
        self._expiries: OrderedDict[str, float] = OrderedDict()
        self._forgotten_until = 0.0
        self._lock = Lock()

    def spend(self, nonce: str, expires: float) -> bool:
        """Says whether the state with this nonce is still good. From now on it is not."""
        with self._lock:
            expiries, now = self._expiries, time.time()
            if nonce in expiries or expires <= max(now, self._forgotten_until):
                return False
            expiries[nonce] = expires
            while len(expiries) > MAX_REMEMBERED or next(iter(expiries.values())) <= now:
                self._forgotten_until = max(self._forgotten_until, expiries.popitem(last=False)[1])
            return True


SPENT = Spent()
