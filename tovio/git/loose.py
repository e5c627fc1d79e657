"""New git objects: gathered in memory, then stored as loose objects (gitrepository-layout).

Git has no long-lived command that stores objects of every kind, and to start one costs more than all the rest of a
commit. Everything that is written here is read back through git before a commit is called verified.
"""

import hashlib
import os
import stat
import zlib
from contextlib import ExitStack, suppress
from itertools import islice

_FILES_AT_ONCE = 64


class Batch:
    def __init__(self, algorithm: str) -> None:
        self.algorithm = algorithm
        self.objects: dict[str, bytes] = {}

    def add(self, kind: str, data: bytes) -> str:
        whole = b"%s %d\0%s" % (kind.encode(), len(data), data)
        oid = hashlib.new(self.algorithm, whole).hexdigest()
        self.objects[oid] = whole
        return oid

    def store(self, directory: str) -> None:
        """Each object is on disk before it has its name. It is as open to others as the directory that it is in."""
        mode = stat.S_IMODE(os.stat(directory).st_mode)
        missing = (oid for oid in self.objects if not _freshen(os.path.join(directory, oid[:2], oid[2:])))
        while oids := list(islice(missing, _FILES_AT_ONCE)):
            # `git prune` knows this prefix, and clears up after a crash.
            drafts = {oid: os.path.join(directory, f"tmp_obj_{os.urandom(8).hex()}") for oid in oids}
            try:
                self._write(drafts)
                for oid, draft in drafts.items():
                    folder = os.path.join(directory, oid[:2])
                    with suppress(FileExistsError):
                        os.mkdir(folder)
                        os.chmod(folder, mode)
                    os.chmod(draft, mode & 0o444)
                    os.replace(draft, os.path.join(folder, oid[2:]))
            except OSError:
                for draft in filter(os.path.exists, drafts.values()):
                    os.unlink(draft)
                raise

    def is_stored(self, directory: str) -> bool:
        return all(os.access(f"{directory}/{oid[:2]}/{oid[2:]}", os.F_OK) for oid in self.objects)

    def _write(self, drafts: dict[str, str]) -> None:
        with ExitStack() as closing:
            files = [closing.enter_context(open(draft, "xb")) for draft in drafts.values()]
            for oid, file in zip(drafts, files, strict=True):
                file.write(zlib.compress(self.objects[oid], zlib.Z_BEST_SPEED))
                file.flush()
            for file in files:  # after all the writes, so that the first wait does most of the others' work
                os.fsync(file.fileno())


def _freshen(path: str) -> bool:
    """Whether the object is there already. If so it is made young again, as git would, so that no gc takes it."""
    try:
        os.utime(path)
    except OSError:
        return False
    return True
