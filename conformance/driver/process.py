"""A server's process: lines in and out, in bounded time and memory, with nothing left running afterwards."""

import contextlib
import io
import os
import queue
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from typing import IO

MAX_OUTPUT_BYTES = 32 * 2**20
MAX_OUTPUT_LINES = 20_000
STDERR_TAIL_BYTES = 4096


class CannotStart(Exception):
    """The command could not be run at all."""


class Process:
    """Each pipe has a thread, so that a server that stops reading, or never stops writing, cannot block the runner."""

    def __init__(self, command: Sequence[str]) -> None:
        program = shutil.which(command[0]) or command[0]  # on Windows only `which` finds npx.cmd
        pipe = subprocess.PIPE
        try:
            self._child = subprocess.Popen(
                [program, *command[1:]], bufsize=0, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
            )
        except OSError as error:
            raise CannotStart(f"cannot start {command[0]!r}: {error.strerror}") from error
        self.flooded = False
        self._stderr = b""
        self._input: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._output: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._threads = [
            threading.Thread(target=self._feed, args=[self._child.stdin], daemon=True),
            threading.Thread(target=self._collect, args=[self._child.stdout], daemon=True),
            threading.Thread(target=self._drain, args=[self._child.stderr], daemon=True),
        ]
        for thread in self._threads:
            thread.start()

    @property
    def stderr(self) -> str:
        """The last of what the server wrote there."""
        return self._stderr.decode(errors="replace")

    def write(self, data: bytes) -> None:
        self._input.put(data)

    def read_line(self, seconds: float) -> bytes | None:
        """The next line; empty once, when the output ends; None if nothing came in time."""
        try:
            return self._output.get(timeout=seconds)
        except queue.Empty:
            return None

    def close_input(self) -> None:
        self._input.put(None)

    def wait(self, seconds: float) -> int | None:
        """The exit status, or None if the server is still running after that long."""
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._child.wait(seconds)
        return self._child.returncode

    def stop(self, grace: float) -> None:
        """End the server and whatever it started."""
        self.close_input()
        if sys.platform == "win32":
            if self._child.poll() is None:
                subprocess.run(["taskkill", "/F", "/T", "/PID", str(self._child.pid)], capture_output=True)
        else:
            gone = contextlib.suppress(ProcessLookupError, PermissionError)  # the latter on macOS, for a zombie
            try:
                with gone:
                    os.killpg(self._child.pid, signal.SIGTERM)
                self.wait(grace)
            finally:  # even on a second Ctrl-C
                with gone:
                    os.killpg(self._child.pid, signal.SIGKILL)
        self.wait(grace)
        for thread in self._threads:
            thread.join(grace)

    def _feed(self, stdin: IO[bytes]) -> None:
        with contextlib.suppress(OSError), stdin:  # a server that has gone shows as the end of its output
            for data in iter(self._input.get, None):
                stdin.write(data)

    def _collect(self, stdout: io.RawIOBase) -> None:
        room = MAX_OUTPUT_BYTES
        with io.BufferedReader(stdout) as lines:
            for _ in range(MAX_OUTPUT_LINES + 1):
                line = lines.readline(room + 1)
                room -= len(line)
                if not line or room < 0:
                    break
                self._output.put(line)
            self.flooded = bool(line)
        self._output.put(b"")

    def _drain(self, stderr: IO[bytes]) -> None:
        with stderr:
            while chunk := stderr.read(2**16):
                self._stderr = (self._stderr + chunk)[-STDERR_TAIL_BYTES:]
