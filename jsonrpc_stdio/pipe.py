"""Line framing on a pair of byte streams, and taking the process's own pair for it."""

from __future__ import annotations

import os
import sys
from _thread import allocate_lock
from collections import deque

from .codec import BLANK, INVALID_REQUEST, RpcError, decode, decode_lines, to_bytes
from .peer import Outlet, Peer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Any, BinaryIO

MAX_LINE_BYTES = 32 * 2**20
_BUFFER_BYTES = 2**16  # what a pipe holds
_CHUNK_BYTES = 2**14  # how much is decoded at once; more takes memory and gains no time
_MAX_HELD_LENGTH = 2**12  # a longer reply gains little from sharing a write
_NEWLINE = ord("\n")
_BLANK = BLANK.encode()


class Pipe(Outlet):
    """One message a line. Any thread may write, and each message goes out whole. The writer must not buffer.

    One thread at a time reads. While it sets `holding`, short replies wait for its `flush`, to share one write.
    """

    def __init__(self, reader: BinaryIO, writer: BinaryIO, max_line_bytes: int = MAX_LINE_BYTES) -> None:
        self._reader = reader
        self._read: Callable[[int], bytes | None] = getattr(reader, "read1", reader.read)  # gives what has arrived
        self._writer = writer
        self._lock = allocate_lock()
        self._limit = max_line_bytes
        self._line = bytearray()  # the start of a line whose end has not arrived
        self._longest = _BUFFER_BYTES
        self._held: list[str] = []
        self.messages: deque[Any] = deque()  # read, and not yet dispatched; an `RpcError` stands for a bad line
        self.last_lines = b""  # those that the last `read` took whole
        self.bytes_read = 0
        self.holding = False
        self.broken = False  # the other side no longer reads

    def feed(self, peer: Peer) -> None:
        """Hands the peer each message, until the input ends or either side has closed."""
        while not (peer.closed or self.broken) and (self.messages or self.read()):
            if self.messages:
                peer.dispatch(self.messages.popleft(), self)
        peer.hang_up()

    def read(self) -> bool:
        """Waits for input, and adds each line that it completes to `messages`. At the end it gives `False`."""
        line = self._line
        while (chunk := self._read(_BUFFER_BYTES if len(line) > _CHUNK_BYTES else _CHUNK_BYTES)) is None:
            self.await_input(1)  # our parent has set the descriptor not to block
        self.bytes_read += len(chunk)
        lines, newline, rest = chunk.rpartition(b"\n")
        if line and (newline or not chunk):
            end, _, lines = lines.partition(b"\n")
            line += end
            if len(line) > self._longest:
                self._longest = len(line)
                _reserve_memory(4 * len(line))
            self._add(line)
            line.clear()
        elif not chunk:
            return False
        if rest and len(line) <= self._limit:  # a longer line is refused in any case
            line += rest
        self.last_lines = lines
        if _NEWLINE in lines:
            self._add_several(lines)
        elif lines:
            self._add(lines)
        return True

    def _add_several(self, lines: bytes) -> None:
        if len(lines) <= self._limit and (messages := decode_lines(lines)):
            self.messages += messages
        else:
            for line in lines.split(b"\n"):
                self._add(line)

    def _add(self, line: bytes | bytearray) -> None:
        try:
            if len(line) > self._limit:
                raise RpcError(INVALID_REQUEST, f"Invalid request: a line is over {self._limit} bytes")
            self.messages.append(decode(line))
        except RpcError as error:
            if len(line) > self._limit or line.strip(_BLANK):
                self.messages.append(error)

    def finish(self, encoded: str | None, error: RpcError | None = None) -> None:
        if not encoded:
            return
        if self.holding and len(encoded) <= _MAX_HELD_LENGTH:
            self._held.append(encoded)
            if not self.holding:  # the reader has flushed meanwhile
                self.flush()
        else:
            self.send(encoded)

    def send(self, encoded: str) -> None:
        """Writes a message at once, behind the replies that are held."""
        try:
            with self._lock:
                if self._held:
                    messages = self._held[:]
                    del self._held[: len(messages)]
                    encoded = "\n".join([*messages, encoded] if encoded else messages)
                elif not encoded:
                    return
                data = to_bytes(encoded)
                if len(data) > _BUFFER_BYTES:  # a second write costs less than a copy of a long line
                    data = data[self._writer.write(data) :]
                data += b"\n"
                while (written := self._writer.write(data)) != len(data):
                    data = data[written:]
        except (OSError, ValueError):
            self.broken = True

    def flush(self) -> None:
        self.send("")

    def spinner(self) -> Callable[[], object] | None:
        """Gives a function that polls for input for a moment, while that pays. Windows cannot poll a pipe."""
        if sys.platform != "win32":
            try:
                from .spin import Spinner

                spin, poll = Spinner().spin, _poller(self._reader, for_input=True)
            except (OSError, ImportError):  # out of descriptors, which is no reason to stop serving
                return None
            return lambda: spin(poll)
        return None

    def await_input(self, seconds: float) -> bool:
        """Says whether input came within that time, and takes none of it. On Windows only a read can tell."""
        return sys.platform == "win32" or bool(_poller(self._reader, for_input=True)(seconds * 1000))

    def await_break(self, seconds: float) -> bool:
        """Waits that long for the other side to stop reading, and gives `broken`. On Windows only a write can tell."""
        if sys.platform == "win32":
            import time

            time.sleep(seconds)
        elif _poller(self._writer, for_input=False)(seconds * 1000):
            self.broken = True
        return self.broken


def _reserve_memory(size: int) -> None:
    """Has glibc keep twice that much freed memory for reuse, or a run of long lines takes a quarter longer.

    It goes by the largest block under 32 MiB that has been freed, as mallopt(3) explains.
    """
    bytes(min(size, 31 * 2**20))


if sys.platform != "win32":

    def _poller(stream: BinaryIO, *, for_input: bool) -> Callable[[float], object]:
        import select

        poll = select.poll()
        try:
            poll.register(stream, select.POLLIN if for_input else select.POLLHUP)  # errors are reported unasked
        except ValueError:  # we have closed it
            return lambda milliseconds: True
        return poll.poll


class Stdio:
    """A context in which the real stdin and stdout belong to one `Pipe`.

    Descriptors 0 and 1 lead to the null device and to stderr meanwhile, so that no `print`, C library or child
    process can touch the stream. Ctrl-C leaves the context quietly. Without `restore` they stay so afterwards.
    """

    def __init__(self, *, restore: bool = True) -> None:
        self._restore = restore

    def __enter__(self) -> Pipe:
        self._input, self._output = os.dup(0), os.dup(1)
        with open(os.devnull, "rb", buffering=0) as nothing:
            os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)
        self._stdout, sys.stdout = sys.stdout, sys.stderr
        self._writer = open(self._output, "wb", buffering=0)
        # Never closed, since another thread may be blocked on it when we leave.
        return Pipe(open(self._input, "rb", buffering=0, closefd=False), self._writer)

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> bool:
        if self._restore:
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
    with Stdio() as pipe:
        pipe.feed(Peer(methods))
