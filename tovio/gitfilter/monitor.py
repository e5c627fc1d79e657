"""The check of a commit on a git that finds hooks only in one directory, once ours are no longer in it.

A commit outside the protected paths runs no filter, and `core.hooksPath` can displace every hook. One program is left
that git still runs: `core.fsmonitor`, whenever it reads the index. Ours answers that any file may have changed, so git
looks for itself, as it does without a monitor. Git ignores a monitor's failure, so a refusal has to be a signal.
"""

from __future__ import annotations

import sys

from tovio.git.repository import Repository

_SETTING = "core.fsmonitor"
_MARK = "tovio-check"  # by which a value is known to be ours
_ANSWER = r"printf 'tovio\0/\0'"  # a token, and the path `/` (githooks, fsmonitor-watchman)


def install(repo: Repository, line: str) -> None:
    """`line` reads our script in. Ours gives way to any value of its user's, since it would hide a global one."""
    fields = repo.git.run("config", "-z", "--show-scope", "--get-all", _SETTING).split("\0")
    values = [value for scope, value in zip(fields[::2], fields[1::2], strict=False) if scope != "command"]
    if not all(_MARK in value for value in values):
        remove(repo)
    elif not values and sys.platform != "win32":
        repo.git.run("config", "--local", _SETTING, f"{_ANSWER}; set -- --monitor; {line}")


def remove(repo: Repository) -> None:
    repo.git.run("config", "--local", "--unset-all", _SETTING, _MARK, no=(5,))
