"""Running a process under a time limit, and keeping the two ends of what it prints."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import IO, NamedTuple

HEAD_BYTES, TAIL_BYTES = 10_000, 30_000  # a test runner's summary comes last
_POLL_SECONDS = 0.1
_GRACE_SECONDS = 2

Watch = Callable[[float], bool]  # is told the seconds that have passed, and says whether to go on


class Outcome(NamedTuple):
    exit_code: int | None  # None if the process was stopped
    output: str


def run(
    command: Sequence[str],
    directory: str,
    environment: Mapping[str, str],
    timeout: float,
    watch: Watch,
    pass_fds: Sequence[int] = (),
) -> Outcome:
    """Run a command with no input, and end its whole process group afterwards."""
    began, output = time.monotonic(), _Output()
    process = subprocess.Popen(
        command,
        bufsize=0,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        cwd=directory,
        env=environment,
        pass_fds=pass_fds,
        start_new_session=True,
    )
    reader = threading.Thread(target=output.read, args=[process.stdout], daemon=True)
    waiter = threading.Thread(target=process.wait, daemon=True)  # `wait` with a timeout would only poll
    try:
        reader.start()
        waiter.start()
        waiter.join(_POLL_SECONDS)
        while waiter.is_alive() and (elapsed := time.monotonic() - began) < timeout and watch(elapsed):
            waiter.join(_POLL_SECONDS)
        exit_code = process.returncode
    finally:
        _end_group(process)
    reader.join(_GRACE_SECONDS)
    return Outcome(exit_code, output.text())


def _end_group(process: subprocess.Popen[bytes]) -> None:
    """The first signal is one that a client such as `docker run` can pass on."""
    if sys.platform == "win32":
        if process.returncode is None:
            subprocess.run(["taskkill", "/T", "/F", "/PID", str(process.pid)], capture_output=True)
    else:
        for number in signal.SIGTERM, signal.SIGKILL:
            with suppress(ProcessLookupError, PermissionError, subprocess.TimeoutExpired):
                os.killpg(process.pid, number)
                process.wait(_GRACE_SECONDS)
    process.wait()


class _Output:
    """The start and the end of a stream. The reader's thread owns the fields until the stream ends."""

    def __init__(self) -> None:
        self._kept, self._left_out = bytearray(), 0

    def read(self, stream: IO[bytes]) -> None:
        with stream:
            while chunk := stream.read(65536):
                self._kept += chunk
                self._left_out += max(len(self._kept) - HEAD_BYTES - TAIL_BYTES, 0)
                del self._kept[HEAD_BYTES:-TAIL_BYTES]

    def text(self) -> str:
        gap = b"\n[%d bytes left out]\n" % self._left_out if self._left_out else b""
        return (self._kept[:HEAD_BYTES] + gap + self._kept[HEAD_BYTES:]).decode(errors="replace")
