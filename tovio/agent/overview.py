"""Where an agent stands: its scope, its lane's status, and the lane's history."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from mcpcore.enforcement import split_glob
from tovio.agent.paging import fill, page, position_of
from tovio.agent.permit import AgentPermit
from tovio.aliases import Json
from tovio.checks.check import all_checks
from tovio.errors import TovioError
from tovio.git.tree import changed_by, lies_in, printable
from tovio.lanes.changes import Change, history, read_change
from tovio.trust.operations import OPERATIONS


def effective_scope(permit: AgentPermit) -> Json:
    leaf = permit.tokens.leaf
    return {
        "agent": leaf.agent,
        "scope": leaf.scope,
        "lane": leaf.lane,
        "base": leaf.base,
        "allowed_ops": [op for op in OPERATIONS if op in permit.operations],
        "denied_ops": sorted({op for token in permit.tokens.tokens for op in token.denied_ops}),
        "secret_clearance": "clearance" in permit.privileges,
        "grants": leaf.grants,
        "expires_at": permit.tokens.expires_at,
        "checks": list(all_checks(permit.repo)) if "check" in permit.operations else [],
    }


def status(permit: AgentPermit, cursor: str | None) -> Json:
    view = permit.view
    latest = permit.session.remember("latest", (view.tip, permit.trust), lambda _: next(changes_to(permit, ""), None))
    return {
        "lane": permit.tokens.leaf.lane,
        "change": latest and latest.summary,
        **page("modified", sorted(printable(path) for path in view.edits if permit.in_scope(path)), cursor),
        "conflicts": [printable(conflict.path) for conflict in permit.open_conflicts],
    }


def log(permit: AgentPermit, limit: int, cursor: str | None) -> Json:
    tip = permit.view.tip
    _, start = position_of(cursor)
    if start and not (tip and re.fullmatch("[0-9a-f]{40,64}", start) and permit.repo.is_ancestor(start, tip)):
        raise TovioError("bad-cursor")

    def changes(_: object) -> Json:
        found = history(permit.repo, permit.trust, start or tip)
        return fill("changes", (((0, change.commit.oid), change.summary) for change in found), limit)

    return permit.session.remember("log", (start or tip, limit, permit.trust), changes)


def touches(permit: AgentPermit, change: Change, places: list[str]) -> bool:
    """Whether the change is to a file in scope, at or below one of the places."""
    paths = (path for path, _, _ in changed_by(permit.repo, change.commit.oid, permit.reaches))
    return any(permit.in_scope(path) and any(lies_in(path, place) for place in places) for path in paths)


def changes_to(permit: AgentPermit, place: str) -> Iterator[Change]:
    """The lane's changes to files in scope at or below the place, newest first."""
    for oid in _candidates(permit, place):
        if touches(permit, change := read_change(permit.repo, permit.trust, oid), [place]):
            yield change


def _candidates(permit: AgentPermit, place: str) -> Iterator[str]:
    """The tip, which is usually the answer, and then what git finds."""
    if tip := permit.view.tip:
        yield tip
        pathspecs = map(_covering_pathspec, [place.split("/")] if place else map(split_glob, permit.tokens.leaf.scope))
        git = permit.repo.git.with_variables(GIT_LITERAL_PATHSPECS="0")
        yield from (oid for oid in git.lines("rev-list", "--first-parent", tip, "--", *pathspecs) if oid != tip)


def _covering_pathspec(names: Sequence[str]) -> str:
    """Matches at least what a glob's or path's names do, in any Unicode form. In a pathspec, `*` crosses slashes."""
    pattern = re.sub(r"(?:\*\*/|[*?[]|[^ -~])+", "*", re.sub(r"(?:(?:^|/)\*\*)+$", "", "/".join(names)))
    return f":(top){pattern}" + "*" * ("*" in pattern)
