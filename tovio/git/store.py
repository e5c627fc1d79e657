"""Storing new objects so that git's housekeeping cannot take them.

`git gc --prune=now` deletes each loose object that no ref reached when it looked, even if one does by now. It deletes
no pack that has a `.keep` file or that is newer than its look. So objects are stored loose, which costs git least,
and as a pack if they are many or a gc could be after them.

A bare `git prune` deletes loose objects in the same way, but leaves no mark while it runs. So what has been stored
loose is also held in memory, until it is packed: when some of it is lost, when there is much, or when a server ends.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from tovio.git.loose import Batch

_PACKED_OBJECTS = 100  # from which git, too, keeps what it fetches as a pack
_RECENT_BATCHES = 256
_RECENT_BYTES = 2**22


class _Recent(NamedTuple):
    """An unbroken run of our moves of one branch."""

    tip: str
    batches: list[Batch]


class ObjectStore:
    def __init__(self, common_directory: str) -> None:
        self._objects = os.path.join(common_directory, "objects")
        self._gc_mark = os.path.join(common_directory, "gc.pid")  # there for as long as a gc runs
        self._written: set[str] = set()  # what no ref reaches yet
        self._loose: list[Batch] = []  # those of its batches that are not packed
        self._keeps: list[str] = []
        self.recent: dict[str, _Recent] = {}  # by branch

    def has_written(self, oid: str) -> bool:
        """Whether this is among the objects that no ref reaches yet."""
        return oid in self._written

    def write(self, batch: Batch) -> None:
        self._written.update(batch.objects)
        if len(batch.objects) >= _PACKED_OBJECTS or batch.size >= _RECENT_BYTES or os.path.exists(self._gc_mark):
            self._pack(batch)
            return
        try:
            batch.store(self._objects)
            self._loose.append(batch)
        except FileNotFoundError:  # a gc has begun, and taken a draft or an empty folder
            self._pack(batch)

    def guard(self) -> bool:
        """Pack what has been written loose, if a gc is running or has taken any of it. Says whether it did."""
        is_at_risk = os.path.exists(self._gc_mark) or not all(each.is_stored(self._objects) for each in self._loose)
        if not (self._loose and is_at_risk):
            return False
        while self._loose:
            self._pack(self._loose.pop())
        return True

    def settle(self, branch: str, new: str, old: str | None) -> None:
        """The branch now reaches what has been written. A gc that begins after this sees that."""
        self.guard()
        run = self.recent.get(branch)
        # If somebody else has moved the branch, it may be to be rid of what we had put there.
        self.recent[branch] = _Recent(new, (run.batches if run and run.tip == old else []) + self._loose)
        self.release()

    def is_full(self) -> bool:
        """Whether it is time to pack what is held in memory."""
        batches = [batch for run in self.recent.values() for batch in run.batches]
        return len(batches) >= _RECENT_BATCHES or sum(batch.size for batch in batches) >= _RECENT_BYTES

    def has_lost(self, has: Callable[[str], object], only_latest: bool) -> bool:
        """Whether git lacks an object of the recent moves, or of each branch's latest."""
        for run in self.recent.values():
            for batch in run.batches[-1:] if only_latest else list(run.batches):
                if not batch.is_stored(self._objects):
                    if not all(map(has, batch.objects)):
                        return True
                    run.batches.remove(batch)  # a gc has packed it
        return False

    def pack_recent(self, tip_of: Callable[[str], str | None]) -> bool:
        """Store as one pack the moves of each branch that is still where we left it. Says whether there were any."""
        batches = [batch for branch, run in self.recent.items() if tip_of(branch) == run.tip for batch in run.batches]
        whole = Batch.of(batches) if batches else None
        if whole and whole.objects:
            self._pack(whole)
            os.unlink(self._keeps.pop())
        self.recent.clear()
        return bool(whole)

    def release(self) -> None:
        self._written.clear()
        self._loose.clear()
        while self._keeps:
            with suppress(FileNotFoundError):
                os.unlink(self._keeps.pop())

    def _pack(self, batch: Batch) -> None:
        from tovio.git.pack import store_pack

        if batch.objects:
            self._keeps.append(store_pack(batch, self._objects))
