"""Storing new objects so that git's housekeeping cannot take them.

`git gc --prune=now` deletes each loose object that no ref reached when it looked, even if one does by now. It deletes
no pack that has a `.keep` file or that is newer than its look. So objects are stored loose, which costs git least,
and as a pack whenever a gc could be after them.
"""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from tovio.git.loose import Batch

_RECENT_MOVES = 8
_RECENT_BYTES = 2**22  # of one move; a larger one is not kept in memory


class ObjectStore:
    def __init__(self, common_directory: str) -> None:
        self._objects = os.path.join(common_directory, "objects")
        self._gc_mark = os.path.join(common_directory, "gc.pid")  # there for as long as a gc runs
        self._written: set[str] = set()  # what no ref reaches yet
        self._loose: list[Batch] = []  # those of its batches that are not packed
        self._keeps: list[str] = []
        self._recent: deque[Batch] = deque(maxlen=_RECENT_MOVES)

    def has_written(self, oid: str) -> bool:
        """Whether this is among the objects that no ref reaches yet."""
        return oid in self._written

    def write(self, batch: Batch) -> None:
        self._written.update(batch.objects)
        if os.path.exists(self._gc_mark):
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

    def settle(self) -> None:
        """A ref now reaches what has been written. A gc that begins after this sees that."""
        self.guard()
        self._recent += (batch for batch in self._loose if sum(map(len, batch.objects.values())) < _RECENT_BYTES)
        self.release()

    def restore(self, has: Callable[[str], object], is_wanted: Callable[[], bool]) -> bool:
        """Store again what has been pruned since, by a bare `git prune`, which leaves no mark while it runs."""
        gone = [batch for batch in self._recent if not batch.is_stored(self._objects)]
        for batch in gone:
            self._recent.remove(batch)
        lost = [batch for batch in gone if not all(map(has, batch.objects))]
        if not (lost and is_wanted()):
            return False
        for batch in lost:
            self._pack(batch)
            os.unlink(self._keeps.pop())
        return True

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
