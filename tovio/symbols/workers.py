"""Turns batches of sources into rows for the cache: here if there are few, or in a process for each core.

A worker is a process that runs `serve`. It answers each batch on its stdin with rows on its stdout, until its stdin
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
from tovio.syntax.facts import UNPARSED, Facts, Scope
from tovio.syntax.languages import BY_SUFFIX

MAX_WORKERS = 8
FILES_PER_WORKER = 250  # fewer do not repay its start

Batch = list[tuple[str, str, bytes | None]]  # a key, a file's suffix, and its content unless that is too large


def rows_of(batches: Iterable[Batch], files: int) -> Iterator[list[Row]]:
    """The rows of each batch in turn."""
    count = min(_cores(), MAX_WORKERS, files // FILES_PER_WORKER)
    return _in_processes(batches, count) if count > 1 else map(_rows, batches)


def _cores() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))  # fewer than the machine has, in many containers
    return os.cpu_count() or 1


def _rows(batch: Batch) -> list[Row]:
    return [row_of(key, _facts(suffix, source)) for key, suffix, source in batch]


def _facts(suffix: str, source: bytes | None) -> Facts:
    from tovio.syntax.extraction import extract  # an indexed repository never loads tree-sitter

    if source is not None:
        with suppress(TimeoutError):
            return extract(source, BY_SUFFIX[suffix])
    return Facts([Scope("", "", "module", 1, 1, -1)], {}, {UNPARSED: ()})


def _in_processes(batches: Iterable[Batch], count: int) -> Iterator[list[Row]]:
    # -P keeps the current directory, which is the user's repository, off the path.
    command = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"]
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
                done = [] if idle else [marshal.load(busy[0][1])]
                busy.append(idle.pop() if idle else busy.popleft())
                marshal.dump(batch, busy[-1][0])
                busy[-1][0].flush()
                yield from done
            for _, answers in busy:
                yield marshal.load(answers)
    except (EOFError, BrokenPipeError):
        raise TovioError("storage", problem="A process that was indexing symbols ended early. Call again.") from None


def serve() -> None:
    gc.disable()  # extraction makes millions of containers and no cycles
    try:
        while True:
            marshal.dump(_rows(marshal.load(sys.stdin.buffer)), sys.stdout.buffer)
            sys.stdout.buffer.flush()
    except (EOFError, BrokenPipeError, KeyboardInterrupt):
        os._exit(0)  # with nobody left to read it, flushing stdout would fail aloud
