"""Lets a server on stdio leave its lifespan before SIGTERM ends the process."""

from __future__ import annotations

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def put_off_sigterm(stop_serving: Callable[[], object]) -> Iterator[None]:
    """Calls `stop_serving` on SIGTERM, and ends the process by that signal once the context has been left.

    It does nothing if the program has a handler of its own, or if this is not the main thread.
    """
    if threading.current_thread() is not threading.main_thread() or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    pid, received = os.getpid(), False

    def restore() -> None:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        if received:
            signal.raise_signal(signal.SIGTERM)

    def receive(*_: object) -> None:
        nonlocal received
        again, received = received, True
        if again or os.getpid() != pid:  # the sender insists, or this is a tool's forked child
            restore()
        stop_serving()

    signal.signal(signal.SIGTERM, receive)
    try:
        yield
    finally:
        restore()
