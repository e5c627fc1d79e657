"""The transport to a server that runs as a child process.

To hand a message to another thread costs more than a quick call does. So on POSIX a caller writes its own request, if
the pipe takes it at once. A blocking caller then reads for a few milliseconds, and an event loop does all of its own
reading. Threads do the rest: an `Outbox` writes what did not fit, a reader takes over for slow calls, between calls and
at the end, one keeps the end of stderr, and one waits for the child to exit.

Whoever holds `_reading` owns stdout, `_lines`, `_torn` and `_ended`. Whoever holds `_writing` owns stdin, unless the
outbox has a backlog.
"""

from __future__ import annotations

import os
import signal
import subprocess
import sys
from contextlib import suppress
from functools import partial
from io import FileIO
from threading import Event, RLock

from jsonrpc_stdio import to_bytes

from .connection import Connection, Message, Transport
from .errors import ConnectionLost, ProtocolError
from .runtime import start_thread, waiter
from .untrusted import Lines, printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from asyncio import AbstractEventLoop
    from collections.abc import Mapping, Sequence
    from typing import IO

    Path = str | os.PathLike[str]

GRACE_SECONDS = 2  # from closing stdin to SIGTERM, and from there to SIGKILL
STDERR_TAIL_BYTES = 4096
_POLLS = sys.platform != "win32"  # where pipes cannot be polled, threads do all of the reading and writing
_CHUNK_BYTES = 2**16
_IDLE_SECONDS = 0.02
# What programs need in order to start at all, on POSIX and on Windows.
_BASIC_VARIABLES = (
    *("HOME", "LANG", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "USER"),
    *("APPDATA", "COMSPEC", "LOCALAPPDATA", "PATHEXT", "SYSTEMDRIVE", "SYSTEMROOT", "TEMP", "USERNAME", "USERPROFILE"),
)


class StdioTransport(Transport):
    def __init__(self, command: Sequence[Path], connection: Connection) -> None:
        super().__init__(connection)
        child = self._child = _start_child(command, connection.options.get("env"), connection.options.get("cwd"))
        self._tail = b""
        self._exited = Event()
        self._closed = self._broken = self._ended = False
        self._reading, self._writing = RLock(), RLock()
        self._lines = Lines("a line")
        self._torn = False  # whether the next line may lack its start
        self._caller_read = False  # whether one has, since the background reader last looked
        self._waiting: set[Message | None] = set()  # those who rely on the background reader
        self._wanted = Event()
        assert child.stdin and child.stdout
        self._input, self._output = child.stdin.fileno(), child.stdout.fileno()
        if sys.platform != "win32":
            os.set_blocking(self._input, False)
            os.set_blocking(self._output, False)
        self._poll_output = waiter(self._output)
        if loop := connection.runtime.loop if _POLLS else None:
            watched = FileIO(os.dup(self._output))  # its own, since only the loop may close it
            loop.add_reader(watched, self._read_on_loop, loop, watched)
        self._stderr_reader = start_thread(self._read_stderr, child.stderr)
        self._reader = start_thread(self._read_in_background, child.stdout, bool(loop))
        start_thread(self._await_exit)

    def post(self, message: Message) -> None:
        data = to_bytes(message.text) + b"\n"
        with self._writing:
            if self._closed:
                return
            try:
                if _POLLS and not self._outbox.backlog:
                    data = data[os.write(self._input, data) :]
            except OSError:  # the pipe is full, or broken, which the outbox will report
                pass
            if data:
                self._outbox.put(partial(self._write, data), len(data))

    async def wait(self, request: Message, seconds: float) -> None:
        runtime, pending = self._connection.runtime, self._connection.pending
        if _POLLS and runtime.loop:
            return await runtime.wait(request, seconds)
        try:  # Ctrl-C may come as soon as the lock is taken, so that happens inside
            if _POLLS and self._reading.acquire(False):
                self._caller_read = True
                if request.items:
                    return None
                # Ctrl-C loses what a caller has just read, which must not be the reply to another.
                if not self._ended and runtime.await_quick(self._poll_output) and len(pending) == 1 and self._read():
                    return None
        finally:
            try:  # Ctrl-C could come inside `suppress`
                self._reading.release()
            except RuntimeError:  # an `RLock` knows that this thread does not hold it
                pass
        self._waiting.add(request)
        self._wanted.set()
        try:
            return await runtime.wait(request, seconds)
        finally:
            self._waiting.discard(request)

    def close(self) -> None:
        with self._writing:
            self._closed = True
        assert self._child.stdin
        if self._outbox.backlog:
            self._outbox.put(self._child.stdin.close)
        else:
            self._child.stdin.close()
        self._read_to_the_end()
        try:
            if not self._exited.wait(0 if self._broken else GRACE_SECONDS):
                self._signal("SIGTERM")
                self._exited.wait(GRACE_SECONDS)
        finally:  # also on Ctrl-C
            if not self._exited.is_set():
                self._signal("SIGKILL")
        self._exited.wait(GRACE_SECONDS)
        self._stderr_reader.join(0.5)

    def last_words(self) -> str:
        tail = printable(self._tail.decode(errors="replace")).strip()
        return f" The end of its stderr:\n{tail}" if tail else ""

    def _write(self, data: bytes) -> None:
        rest, await_room = memoryview(data), waiter(self._input, writing=True)
        try:
            while rest and await_room():
                with suppress(BlockingIOError):
                    rest = rest[os.write(self._input, rest) :]
        except OSError:
            if not (self._broken or self._exited.wait(GRACE_SECONDS)):
                self._lost("closed its input")

    def _read(self) -> bool:
        """Delivers the lines that one read completes, and says whether more may come."""
        try:
            chunk = os.read(self._output, _CHUNK_BYTES)
            for line in self._lines.add(chunk):
                if self._torn:
                    self._torn = False
                    with suppress(ProtocolError):
                        self._connection.deliver(line)
                elif line and not line.isspace():
                    self._connection.deliver(line)
            if not chunk:
                self._ended = True
                with suppress(ProtocolError):  # that the server died in mid-line says more
                    self._connection.deliver(bytes(self._lines.partial))
        except BlockingIOError:  # another thread was first
            pass
        except ProtocolError as error:
            self._broken = self._ended = True
            self._connection.fail(ProtocolError(f"{error}{self.last_words()}"))
            self._signal("SIGTERM")
        except BaseException:  # Ctrl-C, which may have lost a piece of a line
            self._torn = True
            self._lines.partial.clear()
            raise
        return not self._ended

    def _read_on_loop(self, loop: AbstractEventLoop, watched: IO[bytes]) -> None:
        if self._reading.acquire(False):
            try:
                if self._ended or not self._read():
                    loop.remove_reader(watched)
                    watched.close()
                    self._read_to_the_end()
            finally:
                self._reading.release()

    def _read_in_background(self, stdout: IO[bytes], loop_reads: bool) -> None:
        await_output = waiter(self._output)
        while not self._ended:
            self._wanted.clear()
            if (loop_reads or self._caller_read) and not self._waiting:  # stay away, or each reply would wake us
                self._caller_read = False
                self._wanted.wait(None if loop_reads else _IDLE_SECONDS)
            elif await_output():
                with self._reading:
                    if not self._ended:
                        self._read()
        with self._reading:
            self._lines.partial.clear()
            stdout.close()
        if not self._exited.wait(GRACE_SECONDS):
            self._lost("closed its output")

    def _read_to_the_end(self) -> None:
        self._waiting.add(None)
        self._wanted.set()

    def _read_stderr(self, stderr: IO[bytes]) -> None:
        with stderr:
            while line := stderr.readline(STDERR_TAIL_BYTES):
                self._tail = (self._tail + line)[-STDERR_TAIL_BYTES:]
                try:
                    if hear := self._connection.options.get("stderr"):
                        hear(line.decode(errors="replace"))
                except Exception as error:  # to stop reading would break the child's stderr
                    self._connection.report(error)

    def _await_exit(self) -> None:
        status = self._child.wait()
        self._signal("SIGKILL")  # what it started would outlive it, and hold its pipes open
        self._exited.set()
        self._read_to_the_end()
        self._reader.join(GRACE_SECONDS)
        self._stderr_reader.join(0.5)
        self._lost(f"exited with status {status}" if status >= 0 else f"died of signal {-status}")

    def _lost(self, how: str) -> None:
        self._broken = True
        self._connection.fail(ConnectionLost(f"The server {how}.{self.last_words()}"))

    def _signal(self, name: str) -> None:
        """Signals the server and everything that it started."""
        if self._exited.is_set():  # its id may be another process's by now
            return
        if sys.platform != "win32":
            with suppress(ProcessLookupError, PermissionError):  # macOS raises the latter for a zombie
                os.killpg(self._child.pid, signal.Signals[name])
        elif self._child.returncode is None:
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(self._child.pid)], capture_output=True)


def _start_child(command: Sequence[Path], env: Mapping[str, str] | None, cwd: Path | None) -> subprocess.Popen[bytes]:
    words, pipe = [os.fspath(word) for word in command], subprocess.PIPE
    if sys.platform == "win32":
        from shutil import which

        words[0] = which(words[0]) or words[0]  # only `which` finds npx.cmd
    if env is not None:
        env = {name: os.environ[name] for name in _BASIC_VARIABLES if name in os.environ} | dict(env)
    try:
        # In a session of its own, whatever the server starts can be ended with it.
        return subprocess.Popen(words, stdin=pipe, stdout=pipe, stderr=pipe, env=env, cwd=cwd, start_new_session=True)
    except OSError as error:
        raise ConnectionLost(f"Cannot start {words[0]!r}: {error}") from None
