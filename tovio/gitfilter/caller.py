"""The git command that started this process.

Git asks the filter the same question whether it is storing a file or only comparing it, as `status`, `diff` and
`restore` do. A refusal must stop the first and never the second, and only the command line tells them apart.
"""

from __future__ import annotations

import os
import subprocess
import sys
from contextlib import suppress
from functools import cache

_PARENT = os.getppid()
_OPTIONS_WITH_A_VALUE = "-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env", "--attr-source"
_STORING = "add", "stage", "commit", "update-index", "hash-object"
_ONLY_TRYING = {"--dry-run", "--short", "--porcelain", "--long"}
_APPLYING = "cherry-pick", "revert", "rebase", "merge", "am", "apply"


def is_storing(index_file: str) -> bool:
    """Whether git means to keep what the filter cleans. Where processes cannot be listed, a locked index says so."""
    if not (words := _words()):
        return os.path.exists(f"{index_file}.lock")
    return words[0] in _STORING and not any(word.endswith("-refresh") for word in words)


def is_applying() -> bool:
    """Whether git is making a new commit's files out of another's."""
    return bool(_words()) and _words()[0] in _APPLYING


def is_committing() -> bool:
    """Whether git is about to commit an index that someone has prepared."""
    name, *arguments = _words() or [""]
    if name == "commit":
        return _ONLY_TRYING.isdisjoint(arguments[:1])  # a later one may be another option's value
    return name in ("merge", "am") and not {"--continue", "--resolved"}.isdisjoint(arguments)


def stop() -> None:
    """Ends the command by the one signal that git never ignores. It gives up its locks, and no shell remarks on it."""
    import signal

    if sys.platform != "win32" and os.getppid() == _PARENT:
        os.kill(_PARENT, signal.SIGPIPE)


@cache
def _words() -> list[str]:
    """The command's name and arguments. Git runs an alias as a process of its own."""
    words = _command_line(_PARENT)[1:]
    while words and words[0].startswith("-"):
        del words[: 1 + (words[0] in _OPTIONS_WITH_A_VALUE)]
    return words


def _command_line(process: int) -> list[str]:
    with suppress(OSError), open(f"/proc/{process}/cmdline", "rb") as file:
        return os.fsdecode(file.read()).split("\0")
    with suppress(OSError):
        listed = subprocess.run(
            ["ps", "-o", "args=", "-p", str(process)], capture_output=True, stdin=subprocess.DEVNULL
        )
        return os.fsdecode(listed.stdout).split()
    return []
