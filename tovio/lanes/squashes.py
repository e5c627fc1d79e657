"""Finding a lane's commits in a base that has squashed them under a message of its own, as hosts do."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress

from tovio.errors import TovioError
from tovio.git.repository import Repository
from tovio.git.tree import changed_by, differences
from tovio.lanes.merge import Merger
from tovio.trust.branch import Trust
from tovio.trust.sealing import Keyring

_SEARCH_DEPTH = 200
_PLACES = 100  # to which git can quickly narrow a search


def last_squashed(repo: Repository, trust: Trust, own: Mapping[str, Sequence[str]], base_tip: str) -> str | None:
    """The lane's latest commit such that one commit of the base makes just the changes that the lane had made by then.

    `own` has the lane's commits with their parents, oldest first.
    """
    order = list(own)
    if any(base_tip in parents for parents in own.values()):  # the lane has all of the base
        return None
    touched = {path for oid in own if len(own[oid]) < 2 for path, _, _ in changed_by(repo, oid)}
    places = next(
        (each for each in (touched, {path.partition("/")[0] for path in touched}) if len(each) <= _PLACES), ()
    )
    candidates = defaultdict(list)
    for oid in repo.git.run(
        "rev-list", "--no-merges", "--full-history", base_tip, f"^{order[-1]}", "--", *places
    ).split():
        if all(path in touched for path, _, _ in changed_by(repo, oid)):
            before, after = repo.tree_of(repo.first_parent(oid)), repo.tree_of(oid)
            if before != after:
                candidates[_growth(repo, before, after)].append((before, after))
    forks: dict[str, str | None] = {}
    for oid, parents in own.items():
        inherited = forks.get(parents[0]) if parents else None
        forks[oid] = next((parent for parent in parents if parent not in own), inherited)
    merger = Merger(repo, trust, Keyring(None, lambda _: None))
    for oid in reversed(order[-_SEARCH_DEPTH:]) if candidates else ():
        fork, tree = repo.tree_of(forks[oid]), repo.tree_of(oid)
        for before, after in candidates.get(_growth(repo, fork, tree), ()):
            with suppress(TovioError):  # both sides have changed a sealed file
                merged = merger.trees([fork], before, tree)
                if not merged.conflicts and merged.tree == after:
                    return oid
    return None


def _growth(repo: Repository, old: str | None, new: str | None) -> tuple[tuple[str, int], ...]:
    """The bytes that each changed file gains. A clean merge keeps them, so they spare most attempts at one."""
    changed = {
        path: [side.oid if side and side.kind != "submodule" else None for side in sides]
        for path, *sides in differences(repo, old, new)
    }
    blobs = list({oid for sides in changed.values() for oid in sides if oid})
    sizes: dict[str | None, int] = dict(zip(blobs, repo.sizes(blobs), strict=True))
    return tuple((path, sizes.get(now, 0) - sizes.get(was, 0)) for path, (was, now) in changed.items())
