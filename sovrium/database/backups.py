"""Copies of a SQLite database, each made just before a migration drops data from it."""

import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from sovrium import disk
from sovrium.database import sqlite

KEPT = 10

_NAME = re.compile(rf"{disk.STAMP}\.db")


@contextmanager
def kept(path: str, directory: str) -> Iterator[str]:
    """Copy what is committed, and give the copy's path. If the block fails, the copy goes and no older one does."""
    disk.make_private(directory)
    older = sorted(filter(_NAME.fullmatch, os.listdir(directory)))
    backup, partial = os.path.join(directory, f"{disk.stamp_after(older)}.db"), os.path.join(directory, "partial")
    try:
        disk.discard(partial)
        disk.create(partial, b"", 0o600)
        with sqlite.read(path) as source, closing(sqlite3.connect(partial)) as copy:
            source.connection.backup(copy)
            copy.execute("PRAGMA journal_mode = DELETE")  # so that the backup is one file, even while it is read
        disk.move(partial, backup)
        yield backup
    except BaseException:
        for each in (partial, backup):
            with suppress(OSError):
                os.unlink(each)
        raise
    for name in older[: 1 - KEPT]:
        os.unlink(os.path.join(directory, name))
