"""Starts a server's process. It imports little, so that the server can boot while the rest of the client loads."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Mapping, Sequence

from .errors import ConnectionLost

# What programs need in order to start at all, on POSIX and on Windows.
_BASIC_VARIABLES = (
    *("HOME", "LANG", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "USER"),
    *("APPDATA", "COMSPEC", "LOCALAPPDATA", "PATHEXT", "SYSTEMDRIVE", "SYSTEMROOT", "TEMP", "USERNAME", "USERPROFILE"),
)

Path = str | os.PathLike[str]


def start_child(command: Sequence[Path], env: Mapping[str, str] | None, cwd: Path | None) -> subprocess.Popen[bytes]:
    program, *arguments = [os.fspath(word) for word in command]
    if sys.platform == "win32":
        from shutil import which

        program = which(program) or program  # only `which` finds npx.cmd
    if env is not None:
        env = {name: os.environ[name] for name in _BASIC_VARIABLES if name in os.environ} | dict(env)
    words, pipe = [program, *arguments], subprocess.PIPE
    try:
        # In a session of its own, whatever the server starts can be ended with it.
        return subprocess.Popen(words, stdin=pipe, stdout=pipe, stderr=pipe, env=env, cwd=cwd, start_new_session=True)
    except OSError as error:
        raise ConnectionLost(f"Cannot start {program!r}: {error}") from None
