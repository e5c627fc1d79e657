"""Where an agent stands: its scope, its lane's status, and the lane's history."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile

from mcpcore.enforcement import split_glob
from tovio.agent.paging import fill, page, position_of
from tovio.agent.permit import AgentPermit
from tovio.aliases import Json
from tovio.checks.check import all_checks
from tovio.errors import TovioError
from tovio.git.tree import changed_by, lies_in, printable
from tovio.lanes.changes import Change, history, read_change
from tovio.trust.operations import OPERATIONS

_NEAR_COMMITS = 30  # since an earlier search, which are looked at one by one
_SEARCHES_KEPT = 64


def effective_scope(permit: AgentPermit) -> Json:
    leaf = permit.tokens.leaf
    return {
        "agent": leaf.agent,
        "scope": leaf.scope,
        "read_scope": leaf.read_scope,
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
        **_base_movement(permit),
    }


def _base_movement(permit: AgentPermit) -> Json:
    """Says so if the base has commits that the lane lacks, or has dropped some that the lane has."""
    repo, lane, tip = permit.repo, permit.session.lane, permit.view.tip
    base_tip = lane.base_tip() if permit.tokens.leaf.parent else permit.root_base_tip
    if not tip or not base_tip or base_tip in (tip, permit.fork):
        return {}

    def compare(last: tuple[str, str, Json] | None) -> tuple[str, str, Json]:
        from tovio.lanes.work import Work

        change = read_change(repo, permit.trust, tip)
        # An agent's commit changes nothing in this, and a lane that lacks a commit lacks all that follow it.
        if last and (last[1] == tip or (change.commit.parents == [last[1]] and change.chain and not change.originals)):
            if last[0] == base_tip:
                return base_tip, tip, last[2]
            if last[2].get("behind") and repo.commit(base_tip).parents == [last[0]]:
                return base_tip, tip, last[2] | {"behind": last[2]["behind"] + 1}
        behind = int(repo.git.run("rev-list", "--count", base_tip, f"^{tip}", "--"))
        has_moved = behind or Work(repo, permit.trust, lane.name, lane.base, tip, base_tip).dropped
        return base_tip, tip, {"base_moved": True, "behind": behind} if has_moved else {}

    return permit.session.remember("base movement", (base_tip, tip), compare)[2]


def log(permit: AgentPermit, limit: int, place: str, cursor: str | None) -> Json:
    tip = permit.view.tip
    _, start = position_of(cursor)
    if start and not (tip and re.fullmatch("[0-9a-f]{40,64}", start) and permit.repo.is_ancestor(start, tip)):
        raise TovioError("bad-cursor")

    def changes(_: object) -> Json:
        found = changes_to(permit, place, start) if place else history(permit.repo, permit.trust, start or tip)
        return fill("changes", (((0, change.commit.oid), change.summary) for change in found), limit)

    result = permit.session.remember("log", (start or tip, limit, place, permit.trust), changes)
    if not result["changes"]:
        from tovio.agent.places import require_place

        require_place(permit, place)
    return result


def touches(permit: AgentPermit, change: Change, places: list[str]) -> bool:
    """Whether the change is to a readable file, at or below one of the places."""
    paths = (path for path, _, _ in changed_by(permit.repo, change.commit.oid, permit.may_enter))
    return any(permit.may_read(path) and any(lies_in(path, place) for place in places) for path in paths)


def changes_to(permit: AgentPermit, place: str, start: str = "") -> Iterator[Change]:
    """The lane's changes to readable files at or below the place, newest first, from its tip or from `start`."""
    for oid in _candidates(permit, place, start or permit.view.tip):
        if touches(permit, change := read_change(permit.repo, permit.trust, oid), [place]):
            yield change


def _candidates(permit: AgentPermit, place: str, tip: str | None) -> Iterator[str]:
    """The tip, which is usually the answer, and then the older commits that may have changed the place."""
    if not tip:
        return
    yield tip
    globs = permit.chain[-1].readable.globs
    pathspecs = tuple(map(_covering_pathspec, [place.split("/")] if place else map(split_glob, globs)))
    # A search that reaches the root of history is slow, so the next one for that place goes only back to its start.
    searches: dict[tuple[str, ...], list[str]] = permit.session.remember("searches", (), lambda _: {})
    if known := searches.get(pathspecs):
        recent = [change.commit.oid for change in islice(_history_until(permit, tip, known[0]), _NEAR_COMMITS)]
        if tip == known[0] or permit.repo.first_parent(recent[-1]) == known[0]:
            yield from [*recent, *known][1:]
            return
    found = [tip]
    git = permit.repo.git.with_variables(GIT_LITERAL_PATHSPECS="0")
    for oid in git.lines("rev-list", "--first-parent", tip, "--", *pathspecs):
        if oid != tip:
            found.append(oid)
            yield oid
    if not permit.repo.is_shallow():  # else a fetch may bring older commits
        searches[pathspecs] = found
    if len(searches) > _SEARCHES_KEPT:
        del searches[next(iter(searches))]


def _history_until(permit: AgentPermit, tip: str, stop: str) -> Iterator[Change]:
    return takewhile(lambda change: change.commit.oid != stop, history(permit.repo, permit.trust, tip))


def _covering_pathspec(names: Sequence[str]) -> str:
    """Matches at least what a glob's or path's names do, in any Unicode form. In a pathspec, `*` crosses slashes.

    It has no magic such as `:(top)`, with which git would not use a commit-graph's filters of changed paths.
    """
    pattern = re.sub(r"(?:\*\*/|[*?[\\]|^:|[^ -~])+", "*", re.sub(r"(?:(?:^|/)\*\*)+$", "", "/".join(names)))
    return pattern + "*" * ("*" in pattern) or "."
