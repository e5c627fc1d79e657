"""Turns batches of sources into rows for the cache: here if there are few, or in a process for each core.

A worker is this module run as a program. It answers each batch on its stdin with rows on its stdout, until its stdin
ends, so none outlives the server. (`multiprocessing` would import the user's main script again, and leave orphans.)
"""

from __future__ import annotations

import gc
import marshal
import os
import subprocess
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from typing import IO

from tovio.errors import TovioError
from tovio.symbols.cache import Row, row_of
from tovio.symbols.extraction import extract
from tovio.symbols.facts import UNPARSED, Facts, Scope
from tovio.symbols.languages import BY_SUFFIX

MAX_WORKERS = 8
FILES_PER_WORKER = 250  # fewer do not repay its start

Batch = list[tuple[str, str, bytes | None]]  # a key, a file's suffix, and its content unless that is too large


def rows_of(batches: Iterable[Batch], files: int) -> Iterator[list[Row]]:
    count = min(os.cpu_count() or 1, MAX_WORKERS, files // FILES_PER_WORKER)
    return _in_processes(batches, count) if count > 1 else map(_rows, batches)


def _rows(batch: Batch) -> list[Row]:
    gc.disable()  # extraction makes millions of containers and no cycles; looking for some adds a quarter to its time
    try:
        return [row_of(key, _facts(suffix, source)) for key, suffix, source in batch]
    finally:
        gc.enable()


def _facts(suffix: str, source: bytes | None) -> Facts:
    if source is not None:
        with suppress(TimeoutError):
            return extract(source, BY_SUFFIX[suffix])
    return Facts([Scope("", "", "module", 1, 1, -1)], {}, {UNPARSED: ()})


def _in_processes(batches: Iterable[Batch], count: int) -> Iterator[list[Row]]:
    # -P keeps the current directory, which is the user's repository, off the path.
    command = [sys.executable, "-P", "-m", __name__]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(filter(os.path.isabs, sys.path))}
    try:
        with ExitStack() as running:
            idle: list[tuple[IO[bytes], IO[bytes]]] = []  # each one's stdin and stdout
            for _ in range(count):
                worker = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)
                running.enter_context(worker)
                assert worker.stdin and worker.stdout
                idle.append((worker.stdin, worker.stdout))
            busy: deque[tuple[IO[bytes], IO[bytes]]] = deque()
            for batch in batches:
                rows = [] if idle else marshal.load(busy[0][1])
                busy.append(idle.pop() if idle else busy.popleft())
                marshal.dump(batch, busy[-1][0])
                busy[-1][0].flush()
                yield rows
            for _, answers in busy:
                yield marshal.load(answers)
    except (EOFError, BrokenPipeError):
        raise TovioError("storage", problem="A process that was indexing symbols ended early. Call again.") from None


def _serve() -> None:
    try:
        while True:
            marshal.dump(_rows(marshal.load(sys.stdin.buffer)), sys.stdout.buffer)
            sys.stdout.buffer.flush()
    except (EOFError, BrokenPipeError, KeyboardInterrupt):
        os._exit(0)  # with nobody left to read it, flushing stdout would fail aloud


if __name__ == "__main__":
    _serve()
