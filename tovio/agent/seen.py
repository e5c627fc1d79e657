"""Which version of each file an agent has seen, so that it overwrites nothing that it has not.

A session knows what it has read or written itself. Failing that, it knows what its token had by the time the session
began. Failing that, it counts as knowing the version from which the token's work began.
"""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress

from tovio.database import Database, Schema
from tovio.errors import TovioError
from tovio.git.objects import Entry
from tovio.git.process import encode
from tovio.git.repository import Repository
from tovio.git.tree import Tree
from tovio.lanes.changes import Conflict
from tovio.lanes.register import start_setting
from tovio.trust.tokens import Token

# It is apart from the main database, so that a read waits neither for that one's lock nor for the disk. To lose its
# last rows only makes the agent read a file again.
_SCHEMA = Schema(
    "tovio-seen",
    1,
    ("seen (holder TEXT, path BLOB, version TEXT NOT NULL, time INTEGER NOT NULL, PRIMARY KEY (holder, path))",),
    ("journal_mode = WAL", "synchronous = NORMAL"),
)


def version_of(entry: Entry | None) -> str:
    return entry.oid if entry else ""


def _row_of(conflict: Conflict) -> tuple[str, str]:
    """A conflict is noted under a name that no file has, with its three versions."""
    return f"{conflict.path}\0", " ".join(map(version_of, (conflict.base, conflict.ours, conflict.theirs)))


class SeenFiles:
    """The knowledge of a session that began with the lane at `first_tip`, which serves if no start is recorded."""

    def __init__(self, repo: Repository, token: Token, began: int, first_tip: str | None) -> None:
        self._repo, self._token, self._first_tip = repo, token, first_tip
        self._db = Database(os.path.join(os.path.dirname(repo.db.path), "seen.sqlite3"), _SCHEMA)
        self._began = began  # in nanoseconds
        self._own: dict[str, str] = {}
        self._start: str | None = None

    def get(self, path: str) -> str | None:
        """The version that was last noted, or None if nothing is known."""
        return self._own[path] if path in self._own else self._before_the_session(path)

    def note(self, versions: Mapping[str, str]) -> None:
        changed = {path: version for path, version in versions.items() if self.get(path) != version}
        self._own |= versions
        if changed:
            with suppress(TovioError, OSError), self._db.transaction():  # this session remembers in any case
                for path, version in changed.items():
                    row = self._token.signing_key, encode(path), version, time.time_ns()
                    self._db.execute("INSERT OR REPLACE INTO seen VALUES (?, ?, ?, ?)", *row)

    def note_conflicts(self, conflicts: Iterable[Conflict]) -> None:
        self.note(dict(map(_row_of, conflicts)))

    def has_shown(self, conflict: Conflict) -> bool:
        name, versions = _row_of(conflict)
        return self.get(name) == versions

    def _before_the_session(self, path: str) -> str | None:
        query = "SELECT version FROM seen WHERE holder = ? AND path = ? AND time < ?"
        with suppress(TovioError):  # a damaged file, or a start that git has pruned
            key = self._token.signing_key, encode(path), self._began
            if self._db.exists() and (version := self._db.value(query, *key)) is not None:
                return str(version)
            return version_of(Tree(self._repo, self._repo.tree_of(self._start_commit())).file(path))
        return None

    def _start_commit(self) -> str:
        if self._start is None:
            self._start = self._repo.db.setting(start_setting(self._token))
        if self._start is None:
            self._start = self._first_tip or ""
            self._repo.db.set(start_setting(self._token), self._start)
        return self._start
