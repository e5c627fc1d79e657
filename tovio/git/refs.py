"""Branches: telling that one has not moved, moving one durably, and clearing the locks that a killed move left."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from tovio.errors import TovioError
from tovio.git.process import Child, Git, decode, encode

_SHORT_BYTES = 4096


def stamp_of(common_directory: str, branch: str) -> object:
    """A value that changes whenever the branch moves, or None if only git can tell (gitrepository-layout, reftable)."""
    try:
        try:
            content = _content(f"{common_directory}/refs/heads/{branch}")
        except FileNotFoundError:
            packed = os.stat(f"{common_directory}/packed-refs")  # by which git, too, knows that it has changed
            return packed.st_ino, packed.st_size, packed.st_mtime_ns, packed.st_ctime_ns
        except NotADirectoryError:
            return _content(f"{common_directory}/reftable/tables.list")
    except OSError:
        return None
    return None if content and content.startswith(b"ref:") else content


def _content(path: str) -> bytes | None:
    """A short file, or None for a long one. Every call reads three, and `open` would take three times as long."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        content = os.read(descriptor, _SHORT_BYTES)
    finally:
        os.close(descriptor)
    return content if len(content) < _SHORT_BYTES else None


class _Lock(NamedTuple):
    path: str
    modified: int  # which tells it from a later lock of its name
    commit: str  # what the branch was to move to, if git came so far


class RefMover:
    """Moves branches through one `git update-ref` that stays.

    Git waits three seconds for a lock, so one of ours that outlasts that was left by a move that was killed.
    A lock is ours if it holds a commit that we made, or if our mark of an unfinished move of the branch is there.
    """

    def __init__(self, git: Git, common_directory: str, is_ours: Callable[[str], bool]) -> None:
        self._common_directory, self._is_ours = common_directory, is_ours
        self.child = Child(git, "update-ref", "-m", "tovio", "--no-deref", "-z", "--stdin")

    def transact(self, branch: str, instruction: str) -> None:
        mark = os.path.join(self._common_directory, "tovio", f"moving-{branch.replace('/', '~')}")
        was_marked, locks = os.path.exists(mark), self._locks(branch)
        with suppress(OSError):  # without a mark, a move is still a move
            os.close(os.open(mark, os.O_CREAT | os.O_RDONLY, 0o666))
        try:
            self._send(instruction)
        except TovioError:
            lasting = self._locks(branch) & locks
            stale = [lock.path for lock in lasting if was_marked or self._is_ours(lock.commit)]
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

    def _locks(self, branch: str) -> set[_Lock]:
        locks = set()
        for name in f"refs/heads/{branch}.lock", "reftable/tables.list.lock":
            if os.access(path := f"{self._common_directory}/{name}", os.F_OK):
                with suppress(OSError), open(path, "rb") as file:
                    locks.add(_Lock(path, os.fstat(file.fileno()).st_mtime_ns, decode(file.read(100)).strip()))
        return locks


def _remove(path: str) -> None:
    with suppress(OSError):
        os.unlink(path)
