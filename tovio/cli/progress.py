"""A line on the terminal that says what a long command is doing, and is gone when the command ends."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

DELAY_SECONDS = 0.5
_REFRESH_SECONDS = 0.1


@contextmanager
def showing_progress(command: str, activity: Callable[[], str]) -> Iterator[None]:
    began, done = time.monotonic(), threading.Event()

    def tick() -> None:
        width, pause = 0, DELAY_SECONDS
        while not done.wait(pause):
            line = f"tovio {command}: {time.monotonic() - began:.0f} s, {activity() or 'working'}"
            width, pause = max(width, len(line)), _REFRESH_SECONDS
            print(f"\r{line:{width}}", end="", file=sys.stderr, flush=True)
        if width:
            print(f"\r{'':{width}}\r", end="", file=sys.stderr, flush=True)

    ticker = threading.Thread(target=tick)
    ticker.start()
    try:
        yield
    finally:
        done.set()
        ticker.join()
