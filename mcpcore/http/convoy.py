"""Serves many connections on one thread, for as long as that is quicker than a thread for each.

At thousands of requests a second, the connections' threads spend half of their time passing the interpreter's lock
between cores. They then form a convoy: each sleeps, while one thread answers for them all. The convoy breaks up as soon
as that thread falls behind, as it does when a function blocks.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from selectors import EVENT_READ, DefaultSelector, SelectSelector
from socket import socket
from threading import Event, Lock
from time import monotonic

from ..engine.pool import start_thread

BUSY_RATE = 5000  # requests a second
SAMPLE_REQUESTS = 2000
TICK_SECONDS = 0.005


class Traffic:
    """The requests of one listener. Any connection's thread may use it; a count that is lost in a race does no harm."""

    def __init__(self) -> None:
        self._convoy: Convoy | None = None
        self._since, self._count = monotonic(), 0

    def between_requests(self, connection: socket, serve: Callable[[], bool]) -> None:
        """Waits in a convoy, if one is due. `serve` answers a request, and says whether the next is yet to come."""
        self._count += 1
        if self._count >= SAMPLE_REQUESTS:
            began, self._since, self._count = self._since, monotonic(), 0
            rate = SAMPLE_REQUESTS / (self._since - began or TICK_SECONDS)
            # Windows has only `select`, which fails on no sockets and overlooks one that joins while it waits.
            if rate >= BUSY_RATE and not issubclass(DefaultSelector, SelectSelector):
                with suppress(OSError, RuntimeError):  # out of descriptors or threads
                    self._convoy = Convoy(rate)
        if convoy := self._convoy:
            convoy.join(connection, serve)
            self._convoy, self._since, self._count = None, monotonic(), 0


class Convoy:
    """One spell of sharing a thread. It lasts while it answers at least `rate` requests a second."""

    def __init__(self, rate: float) -> None:
        self._selector = DefaultSelector()
        self._joining = Lock()
        self._over = Event()
        self._served = 0
        start_thread(lambda: self._watch(rate))

    def join(self, connection: socket, serve: Callable[[], bool]) -> None:
        in_use = Lock()
        with self._joining:
            if not self._over.is_set():
                self._selector.register(connection, EVENT_READ, (in_use, serve))
        self._over.wait()
        in_use.acquire()

    def _watch(self, rate: float) -> None:
        try:
            start_thread(self._serve)
            expected = 0.0  # the first tick is for joining
            while not self._over.wait(TICK_SECONDS) and self._served >= expected:
                expected = self._served + rate * TICK_SECONDS
        finally:
            self._over.set()

    def _serve(self) -> None:
        try:
            while not self._over.is_set():
                for key, _ in self._selector.select(TICK_SECONDS):
                    in_use, serve = key.data
                    if not in_use.acquire(blocking=False):  # its own thread has taken it back
                        return
                    try:
                        if not serve():
                            return
                    finally:
                        in_use.release()
                    self._served += 1
        finally:
            with self._joining:
                self._over.set()
                self._selector.close()
