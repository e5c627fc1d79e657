"""New git objects: gathered in memory, then stored as loose objects (gitrepository-layout).

Git has no long-lived command that stores objects of every kind, and to start one costs more than all the rest of a
commit. A commit and its trees are read back through git before it is called verified.
"""

from __future__ import annotations

import hashlib
import os
import stat
import sys
import zlib
from contextlib import ExitStack, suppress
from itertools import islice

_FILES_AT_ONCE = 64


class Batch:
    """Objects by their ids, each with its header."""

    def __init__(self, algorithm: str) -> None:
        self.algorithm = algorithm
        self.objects: dict[str, bytes] = {}
        self.size = 0

    @classmethod
    def of(cls, batches: list[Batch]) -> Batch:
        """All the objects of one or more batches."""
        whole = cls(batches[0].algorithm)
        for batch in batches:
            whole.objects |= batch.objects
            whole.size += batch.size
        return whole

    def add(self, kind: str, data: bytes) -> str:
        whole = b"%s %d\0%s" % (kind.encode(), len(data), data)
        oid = hashlib.new(self.algorithm, whole).hexdigest()
        self.objects[oid] = whole
        self.size += len(whole)
        return oid

    def ids(self, *kinds: bytes) -> list[str]:
        """Those of the objects of some kinds."""
        return [oid for oid, whole in self.objects.items() if whole.startswith(kinds)]

    def store(self, directory: str) -> None:
        """Each object is on disk before it has its name. It is as open to others as the directory that it is in."""
        mode = stat.S_IMODE(os.stat(directory).st_mode)
        missing = (oid for oid in self.objects if not _freshen(f"{directory}/{oid[:2]}/{oid[2:]}"))
        while oids := list(islice(missing, _FILES_AT_ONCE)):
            # `git prune` knows this prefix, and clears up after a crash.
            drafts = {oid: f"{directory}/tmp_obj_{os.urandom(8).hex()}" for oid in oids}
            try:
                self._write(drafts, mode & 0o444)
                for oid, draft in drafts.items():
                    if not os.access(folder := f"{directory}/{oid[:2]}", os.F_OK):
                        with suppress(FileExistsError):
                            os.mkdir(folder)
                            os.chmod(folder, mode)
                    os.replace(draft, f"{folder}/{oid[2:]}")
            except OSError:
                for draft in filter(os.path.exists, drafts.values()):
                    os.unlink(draft)
                raise

    def is_stored(self, directory: str) -> bool:
        return all(os.access(f"{directory}/{oid[:2]}/{oid[2:]}", os.F_OK) for oid in self.objects)

    def _write(self, drafts: dict[str, str], mode: int) -> None:
        with ExitStack() as closing:
            files = []
            for oid, draft in drafts.items():
                files.append(file := closing.enter_context(open(draft, "xb")))
                file.write(zlib.compress(self.objects[oid], zlib.Z_BEST_SPEED))
                file.flush()
                os.chmod(draft, mode)
                if sys.platform == "linux":  # this starts the write to disk, which then overlaps with the next ones
                    os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            for file in files:  # after all the writes, so that the first wait does most of the others' work
                os.fsync(file.fileno())


def _freshen(path: str) -> bool:
    """Whether the object is there already. If so it is made young again, as git would, so that no gc takes it."""
    try:
        os.utime(path)
    except OSError:
        return False
    return True
