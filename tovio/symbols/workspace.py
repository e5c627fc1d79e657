"""One session's graph, brought up to date with the lane and its stage before every answer."""

from __future__ import annotations

import gc
import sqlite3
from collections.abc import Callable
from contextlib import suppress
from typing import Concatenate, ParamSpec
from weakref import WeakKeyDictionary

from tovio.agent.permit import AgentPermit
from tovio.agent.project_context import clear_files
from tovio.aliases import Json
from tovio.errors import TovioError
from tovio.symbols.cache import FILE_NAME, Cache, discard
from tovio.symbols.callers import Callers
from tovio.symbols.graph import Graph
from tovio.symbols.index import Index, Progress
from tovio.symbols.search import Search
from tovio.syntax.facts import UNPARSED
from tovio.syntax.languages import BY_SUFFIX, OTHER_SOURCE_SUFFIXES

_P = ParamSpec("_P")
_SOURCE_SUFFIXES = OTHER_SOURCE_SUFFIXES.union(BY_SUFFIX)
_MANY_OBJECTS = 5000
# What a new file would not cure.
_NOT_DAMAGE = tuple(
    f"SQLITE_{name}" for name in ("BUSY", "LOCKED", "READONLY", "IOERR", "FULL", "CANTOPEN", "PROTOCOL")
)


class Workspace:
    def __init__(self, permit: AgentPermit) -> None:
        self.trust_tip = permit.trust.tip
        self.cache = Cache(permit.session.repo.cache_directory)
        self.index = Index(self.cache)
        self.graph = Graph(self.index)
        self.callers = Callers(self.graph)
        self.search = Search(self.graph)
        self.left_out: list[str] = []  # each reason for which source files of the lane are not in the index

    def update(self, permit: AgentPermit, progress: Progress) -> None:
        listing = clear_files(permit)
        changes = self.index.update(listing.files, permit.view, progress)
        self.graph.forget(changes)
        if changes.paths or changes.layout:
            self.callers = Callers(self.graph)
        self.search.add_names(changes.names)
        others = ", ".join(sorted(+self.index.other_sources))
        reasons = {
            "source that is out of scope or protected": not _SOURCE_SUFFIXES.isdisjoint(listing.left_out),
            "source that is too large or too slow to parse": UNPARSED in self.index.mentioned_in,
            f"source in a language that is not indexed ({others}): use `search_text`": bool(others),
        }
        self.left_out = [reason for reason, holds in reasons.items() if holds]


_workspaces: WeakKeyDictionary[object, Workspace] = WeakKeyDictionary()


def with_workspace(
    tool: Callable[Concatenate[AgentPermit, Workspace, _P], Json],
) -> Callable[Concatenate[AgentPermit, Progress, _P], Json]:
    """Gives a tool the session's workspace. If the cache turns out to be damaged, the tool runs again on a new one."""

    def answer(permit: AgentPermit, progress: Progress, /, *arguments: _P.args, **keywords: _P.kwargs) -> Json:
        def attempt() -> Json:
            try:
                return tool(permit, _current(permit, progress), *arguments, **keywords)
            except sqlite3.Error as error:
                _close(permit)
                if not getattr(error, "sqlite_errorname", "").startswith(_NOT_DAMAGE):
                    discard(permit.repo.cache_directory)
                raise

        gc.disable()  # what is built here lasts, and looking for cycles in it can take as long as building it
        try:
            with suppress(sqlite3.Error):
                return attempt()
            return attempt()
        except sqlite3.Error as error:
            raise TovioError("storage", problem=f"{FILE_NAME}: {error}") from error
        finally:
            if gc.get_count()[0] > _MANY_OBJECTS:  # or the collector would look at them all before the answer is sent
                gc.freeze()
            gc.enable()

    return answer


def _current(permit: AgentPermit, progress: Progress) -> Workspace:
    session = permit.session
    # A new policy or an obliteration moves the trust branch, and deletes the cache with all that it remembers.
    if session in _workspaces and _workspaces[session].trust_tip != permit.trust.tip:
        _close(permit)
    if session not in _workspaces:
        _workspaces[session] = Workspace(permit)
    _workspaces[session].update(permit, progress)
    return _workspaces[session]


def _close(permit: AgentPermit) -> None:
    if workspace := _workspaces.pop(permit.session, None):
        workspace.cache.close()
        gc.unfreeze()
