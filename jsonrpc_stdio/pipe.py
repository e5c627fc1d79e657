"""Line framing on a pair of byte streams, and taking the process's own pair for it."""

from __future__ import annotations

import os
import sys
from _thread import allocate_lock

from .codec import BLANK, INVALID_REQUEST, RpcError, to_bytes
from .peer import Outlet, Peer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Mapping
    from typing import Any, BinaryIO

MAX_LINE_BYTES = 32 * 2**20
_BUFFER_BYTES = 2**16  # what a pipe holds
_BLANK = BLANK.encode()


class Pipe(Outlet):
    """One message a line. Each goes out whole and at once, from any thread; the writer must not buffer."""

    def __init__(self, reader: BinaryIO, writer: BinaryIO, max_line_bytes: int = MAX_LINE_BYTES) -> None:
        self._reader = reader
        self._write = writer.write
        self._lock = allocate_lock()
        self._limit = max_line_bytes
        self.broken = False  # the other side no longer reads

    def feed(self, peer: Peer) -> Iterator[None]:
        """Hands the peer one line at each step, until the input ends or either side has closed."""
        readline, limit = self._reader.readline, self._limit
        while not (peer.closed or self.broken) and (line := readline(limit + 1)):
            if len(line) > limit and not line.endswith(b"\n"):
                peer.refuse(None, RpcError(INVALID_REQUEST, f"Invalid request: a line is over {limit} bytes"), self)
                while line and not line.endswith(b"\n"):
                    line = readline(_BUFFER_BYTES)
            elif line.lstrip(_BLANK) and not peer.closed:
                peer.receive(line, self)
            yield

    def finish(self, encoded: str | None, error: RpcError | None = None) -> None:
        if encoded:
            try:
                with self._lock:
                    data = to_bytes(encoded)
                    # A second write costs less than a copy of a long line.
                    for part in (data + b"\n",) if len(data) < _BUFFER_BYTES else (data, b"\n"):
                        while (written := self._write(part)) != len(part):
                            part = part[written:]
            except (OSError, ValueError):
                self.broken = True

    send = finish


class Stdio:
    """A context in which the real stdin and stdout belong to one `Pipe`.

    Descriptors 0 and 1 lead to the null device and to stderr meanwhile, so that no `print`, C library or child
    process can touch the stream. Ctrl-C leaves the context quietly.
    """

    def __enter__(self) -> Pipe:
        self._input, self._output = os.dup(0), os.dup(1)
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)
        self._stdout, sys.stdout = sys.stdout, sys.stderr
        self._writer = open(self._output, "wb", buffering=0)
        # Never closed, since another thread may be blocked on it when we leave.
        return Pipe(open(self._input, "rb", _BUFFER_BYTES, closefd=False), self._writer)

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> bool:
        # What others wrote to stdout may still sit in a buffer, and must not come out after we have left.
        self._stdout.flush()
        _flush_c_streams()
        sys.stdout = self._stdout
        os.dup2(self._input, 0)
        os.dup2(self._output, 1)
        self._writer.close()
        return kind is KeyboardInterrupt


def _flush_c_streams() -> None:
    try:
        import ctypes
    except ImportError:  # an optional part of the standard library
        return
    ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None).fflush(None)


def serve(methods: Mapping[str, Callable[..., Any]]) -> None:
    """Answers on stdin and stdout until the input ends."""
    peer = Peer(methods)
    with Stdio() as pipe:
        for _ in pipe.feed(peer):
            pass
        peer.hang_up()
