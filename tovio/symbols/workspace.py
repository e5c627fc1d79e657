"""One session's graph, brought up to date with the lane and its stage before every answer."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from weakref import WeakKeyDictionary

from tovio.core.permit import AgentPermit
from tovio.core.surroundings import clear_files
from tovio.errors import TovioError
from tovio.symbols.cache import FILE_NAME, Cache, discard
from tovio.symbols.facts import UNPARSED
from tovio.symbols.graph import Graph
from tovio.symbols.index import Index, Progress
from tovio.symbols.languages import BY_SUFFIX
from tovio.symbols.search import Search


class Workspace:
    def __init__(self, permit: AgentPermit) -> None:
        self.trust_tip = permit.trust.tip
        self.cache = Cache(permit.session.repo.cache_directory)
        self.index = Index(self.cache)
        self.graph = Graph(self.index)
        self.search = Search(self.graph)
        self.truncated = False  # whether the lane has source files that were left out

    def update(self, permit: AgentPermit, progress: Progress) -> None:
        listing = clear_files(permit)
        changes = self.index.update(listing.files, permit.view, progress)
        self.graph.forget(changes)
        self.search.note(changes.names)
        self.truncated = UNPARSED in self.index.mentioned_in or not BY_SUFFIX.keys().isdisjoint(listing.left_out)


_workspaces: WeakKeyDictionary[object, Workspace] = WeakKeyDictionary()


@contextmanager
def workspace_of(permit: AgentPermit, progress: Progress) -> Iterator[Workspace]:
    session = permit.session
    try:
        # A new policy or an obliteration moves the trust branch, and deletes the cache with all that it remembers.
        if session in _workspaces and _workspaces[session].trust_tip != permit.trust.tip:
            _workspaces.pop(session).cache.close()
        if session not in _workspaces:
            _workspaces[session] = Workspace(permit)
        _workspaces[session].update(permit, progress)
        yield _workspaces[session]
    except sqlite3.Error as error:
        if session in _workspaces:
            _workspaces.pop(session).cache.close()
        if isinstance(error, sqlite3.OperationalError):  # locked, read-only or full
            raise TovioError("storage", problem=f"{FILE_NAME}: {error}") from error
        discard(session.repo.cache_directory)
        raise TovioError("storage", problem=f"{FILE_NAME} was damaged, and will be rebuilt by the next call") from error
