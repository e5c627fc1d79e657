"""The transport to a server that runs as a child process.

A child has four threads: one writes its stdin, one reads its stdout, one keeps the end of its stderr, and one waits for
it to exit. Each pipe is touched only by its own thread, which also closes it.
"""

from __future__ import annotations

import os
import signal
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from threading import Event
from typing import IO

from jsonrpc_stdio import to_bytes

from .errors import ConnectionLost, ProtocolError, printable
from .transport import MAX_MESSAGE_BYTES, Message, Outbox, Receiver, Transport, start_thread, too_large

GRACE_SECONDS = 2  # from closing stdin to SIGTERM, and from there to SIGKILL
STDERR_TAIL_BYTES = 4096
# What programs need in order to start at all, on POSIX and on Windows.
_BASIC_VARIABLES = (
    *("HOME", "LANG", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "USER"),
    *("APPDATA", "COMSPEC", "LOCALAPPDATA", "PATHEXT", "SYSTEMDRIVE", "SYSTEMROOT", "TEMP", "USERNAME", "USERPROFILE"),
)

Path = str | os.PathLike[str]


class StdioTransport(Transport):
    def __init__(
        self,
        command: Sequence[Path],
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
        stderr: Callable[[str], object] | None = None,
    ) -> None:
        self._command = [os.fspath(word) for word in command]
        basics = {name: os.environ[name] for name in _BASIC_VARIABLES if name in os.environ}
        self._env = None if env is None else {**basics, **env}
        self._cwd = cwd
        self._on_stderr = stderr
        self._tail = b""
        self._exited = Event()
        self._broken = self._closed = False

    def open(self, receiver: Receiver) -> None:
        program, *arguments = self._command
        if sys.platform == "win32":
            from shutil import which

            program = which(program) or program  # only `which` finds npx.cmd
        pipe = subprocess.PIPE
        try:
            # In a session of its own, whatever the server starts can be ended with it.
            self._child = child = subprocess.Popen(
                [program, *arguments],
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                env=self._env,
                cwd=self._cwd,
                start_new_session=True,
            )
        except OSError as error:
            self._closed = True
            raise ConnectionLost(f"Cannot start {program!r}: {error}") from None
        assert child.stdin
        self._stdin = child.stdin
        self._receiver = receiver
        self._outbox = Outbox(self._write, receiver)
        self._stderr_reader = start_thread(self._read_stderr, child.stderr)
        self._reader = start_thread(self._read, child.stdout)
        start_thread(self._await_exit)

    def send(self, message: Message) -> None:
        self._outbox.put(message)

    def close(self) -> None:
        if self._closed:
            return
        self._closed = True
        self._outbox.close(self._close_stdin)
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

    def _write(self, message: Message) -> None:
        try:
            self._stdin.write(to_bytes(message.text) + b"\n")
            self._stdin.flush()
        except OSError:
            if not self._exited.wait(GRACE_SECONDS):
                self._lost("closed its input")

    def _close_stdin(self) -> None:
        with suppress(OSError):
            self._stdin.close()

    def _read(self, stdout: IO[bytes]) -> None:
        with stdout:
            try:
                while line := stdout.readline(MAX_MESSAGE_BYTES + 1):
                    if not line.endswith(b"\n"):
                        if len(line) > MAX_MESSAGE_BYTES:
                            raise too_large("a line")
                        with suppress(ProtocolError):  # that the server died in mid-line says more
                            self._receiver.deliver(line)
                    elif not line.isspace():
                        self._receiver.deliver(line)
            except ProtocolError as error:
                self._broken = True
                self._receiver.fail(ProtocolError(f"{error}{self.last_words()}"))
                return self._signal("SIGTERM")
        return None if self._exited.wait(GRACE_SECONDS) else self._lost("closed its output")

    def _read_stderr(self, stderr: IO[bytes]) -> None:
        with stderr:
            while line := stderr.readline(STDERR_TAIL_BYTES):
                self._tail = (self._tail + line)[-STDERR_TAIL_BYTES:]
                if self._on_stderr:
                    self._on_stderr(line.decode(errors="replace"))

    def _await_exit(self) -> None:
        status = self._child.wait()
        self._signal("SIGKILL")  # what it started would outlive it, and hold its pipes open
        self._exited.set()
        self._reader.join(GRACE_SECONDS)
        self._stderr_reader.join(0.5)
        self._lost(f"exited with status {status}" if status >= 0 else f"died of signal {-status}")

    def _lost(self, how: str) -> None:
        self._broken = True
        self._receiver.fail(ConnectionLost(f"The server {how}.{self.last_words()}"))

    def _signal(self, name: str) -> None:
        """Signals the server and everything that it started."""
        if self._exited.is_set():  # its id may be another process's by now
            return
        if sys.platform != "win32":
            with suppress(ProcessLookupError, PermissionError):  # macOS raises the latter for a zombie
                os.killpg(self._child.pid, signal.Signals[name])
        elif self._child.returncode is None:
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(self._child.pid)], capture_output=True)
