"""Line framing on a pair of byte streams, and taking the process's own pair for it."""

from __future__ import annotations

import os
import sys
from _thread import allocate_lock
from collections import deque
from io import BufferedReader

from .codec import BLANK, INVALID_REQUEST, RpcError, to_bytes
from .peer import Outlet, Peer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Mapping
    from typing import Any, BinaryIO

MAX_LINE_BYTES = 32 * 2**20
_BUFFER_BYTES = 2**16  # what a pipe holds
_MAX_HELD_LENGTH = 2**12  # a longer reply gains little from sharing a write
_BLANK = BLANK.encode()


class Pipe(Outlet):
    """One message a line. Any thread may write, and each message goes out whole. The writer must not buffer.

    One thread at a time reads. While it sets `holding`, short replies wait for its `flush`, to share one write.
    """

    def __init__(self, reader: BinaryIO, writer: BinaryIO, max_line_bytes: int = MAX_LINE_BYTES) -> None:
        self._reader: Any = reader if hasattr(reader, "peek") else BufferedReader(reader)
        self._writer = writer
        self._lock = allocate_lock()
        self._limit = max_line_bytes
        self._unsent: list[str] = []
        self.lines: deque[bytes] = deque()  # read, and not yet delivered
        self.holding = False
        self.broken = False  # the other side no longer reads

    def feed(self, peer: Peer) -> Iterator[None]:
        """Hands the peer one line at each step, until the input ends or either side has closed."""
        while not (peer.closed or self.broken) and (self.lines or self.read()):
            if not peer.closed:
                self.deliver(self.lines.popleft(), peer, self)
            yield

    def read(self) -> bool:
        """Waits for a line, and adds to `lines` all the whole ones that have arrived. It gives `False` at the end."""
        reader = self._reader
        if whole := reader.peek().rfind(b"\n") + 1:
            self.lines += reader.read(whole).split(b"\n")
            self.lines.pop()
            return True
        line = rest = reader.readline(self._limit + 1)
        if len(line) > self._limit:
            if line.endswith(b"\n"):
                line = line[:-1]
            while rest and not rest.endswith(b"\n"):
                rest = reader.readline(_BUFFER_BYTES)
        if line:
            self.lines.append(line)
        return bool(line)

    def deliver(self, line: bytes, peer: Peer, outlet: Outlet) -> None:
        """Hands the peer one of `lines`, unless it is blank or too long."""
        if len(line) > self._limit:
            peer.refuse(None, RpcError(INVALID_REQUEST, f"Invalid request: a line is over {self._limit} bytes"), outlet)
        elif line.lstrip(_BLANK):
            peer.receive(line, outlet)

    def send(self, encoded: str) -> None:
        self._unsent.append(encoded)
        self.flush()

    def finish(self, encoded: str | None, error: RpcError | None = None) -> None:
        if encoded:
            self._unsent.append(encoded)  # before we look at `holding`, which its owner clears before it flushes
            if not self.holding or len(encoded) > _MAX_HELD_LENGTH:
                self.flush()

    def flush(self) -> None:
        with self._lock:
            messages = self._unsent[:]
            if not messages:
                return
            del self._unsent[: len(messages)]
            data, write = to_bytes("\n".join(messages)), self._writer.write
            try:
                # A second write costs less than a copy of a long line.
                for part in (data + b"\n",) if len(data) < _BUFFER_BYTES else (data, b"\n"):
                    while (written := write(part)) != len(part):
                        part = part[written:]
            except (OSError, ValueError):
                self.broken = True

    def await_break(self, seconds: float) -> bool:
        """Waits that long for the other side to stop reading, and gives `broken`. On Windows only a write can tell."""
        if sys.platform == "win32":
            import time

            time.sleep(seconds)
        else:
            import select

            poll = select.poll()
            try:
                poll.register(self._writer, select.POLLHUP)  # errors are reported unasked
                if poll.poll(seconds * 1000):
                    self.broken = True
            except ValueError:  # we have closed it
                self.broken = True
        return self.broken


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
