"""Moving branches durably, through one `git update-ref` that stays, and clearing the locks that a killed one left."""

from __future__ import annotations

import os
from contextlib import suppress

from tovio.errors import TovioError
from tovio.git.process import Child, Git, encode


class RefMover:
    """A mark in our folder says that a move of a branch has begun and not ended.

    Git waits three seconds for a lock. One that outlasts that, on a branch that was marked already, is a dead move's.
    """

    def __init__(self, git: Git, common_directory: str) -> None:
        self._common_directory = common_directory
        self.child = Child(git, "update-ref", "-m", "tovio", "--no-deref", "-z", "--stdin")

    def transact(self, branch: str, instruction: str) -> None:
        mark = os.path.join(self._common_directory, "tovio", f"moving-{branch.replace('/', '~')}")
        was_marked = os.path.exists(mark)
        with suppress(OSError):  # without a mark, a move is still a move
            os.close(os.open(mark, os.O_CREAT | os.O_RDONLY, 0o666))
        locks = self._locks(branch) if was_marked else {}
        try:
            self._send(instruction)
        except TovioError:
            stale = [path for path, identity in self._locks(branch).items() if locks.get(path) == identity]
            if not stale:
                if not self.child.was_killed:
                    _remove(mark)
                raise
            for path in stale:
                _remove(path)
            self._send(instruction)
        _remove(mark)

    def _send(self, instruction: str) -> None:
        """Git is told to commit only once it holds the ref's lock. So if we die, it gives up or can be waited for."""
        self.child.send(encode(f"start\0{instruction}prepare\0"))
        self.child.line()
        self.child.line()
        self.child.send(b"commit\0")
        self.child.line()

    def _locks(self, branch: str) -> dict[str, tuple[int, int]]:
        """The lock files that stand in the branch's way, each with what tells it from a later one of its name."""
        locks = {}
        for name in f"refs/heads/{branch}.lock", "reftable/tables.list.lock":
            with suppress(OSError):
                facts = os.stat(path := os.path.join(self._common_directory, name))
                locks[path] = facts.st_ino, facts.st_mtime_ns
        return locks


def _remove(path: str) -> None:
    with suppress(OSError):
        os.unlink(path)
