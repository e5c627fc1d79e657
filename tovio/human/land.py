"""`tovio land`: putting a lane's verified work on its base."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from tovio.aliases import Json
from tovio.checks.check import all_checks
from tovio.errors import TovioError
from tovio.git.process import Git
from tovio.git.tree import differences, printable
from tovio.human.human import Human
from tovio.human.lanes import (
    HOW_TO_RESOLVE,
    carried,
    find_lane,
    find_work,
    merge_commit,
    move_lanes,
    refuse_conflicts,
    remarks,
    unfollowed,
    verified,
)
from tovio.human.review import attention, compare
from tovio.lanes.changes import Conflict
from tovio.lanes.forks import release_conflict_bases, remember_base, remember_landing
from tovio.lanes.lane import Lane
from tovio.lanes.merge import Merger
from tovio.lanes.work import Work
from tovio.trust.tokens import LANE_PREFIX


class Landing(NamedTuple):
    """How to land."""

    squash: bool = False
    message: str = ""  # of the squashed commit
    skip_checks: bool = False
    dry_run: bool = False


def land(human: Human, name: str, base: str | None, accept: Sequence[str], fork: str | None, how: Landing) -> Json:
    """Land a lane. Everything is done to the tips that were read first, whatever the agent does meanwhile."""
    repo, work = human.repo, find_work(human, name, base, accept, fork)
    if how.message and not how.squash:
        raise TovioError("bad-arguments", problem="--message is for --squash.")
    lane, (outcome, commit) = Lane(repo, work.lane, work.base), _result(human, work, how)
    fresh = [oid for oid in work.remaining if oid not in work.copied] if commit != work.base_tip else []
    files = compare(human, repo.tree_of(work.base_tip), commit)
    result: Json = {
        "lane": work.lane,
        "base": work.base,
        "outcome": outcome,
        "commits": len(fresh),
        "git_commit": commit,
        "changes": [{"git_commit": oid, "subject": work.change(oid).subject} for oid in fresh],
        "files": files,
        **attention(human, files),
        "checks": _run_required(human, commit) if commit and fresh and not how.skip_checks else [],
    }
    if how.dry_run:
        return result | {"dry_run": True} | remarks(work, None)
    if commit and fresh:
        if result["checks"]:  # they can take long enough for the trust branch to change
            verified(Work(repo, human.trust, work.lane, work.base, commit, work.base_tip, work.accepted))
        _move_base(human, work.base, work.base_tip, commit)
    if work.tip and commit and work.own:
        remember_landing(repo, work.lane, work.base, work.tip)
        release_conflict_bases(repo, work.lane)
        if outcome not in ("fast-forward", "merged"):
            with suppress(TovioError):  # a lane that cannot move now is carried again by its next update
                move_lanes(human, [(lane, work.tip, commit)])
                remember_base(repo, work.lane, commit)
    view = lane.view(human.trust)
    return result | ({"still_staged": len(view.edits)} if view.edits else {}) | remarks(work, view.tip)


def _result(human: Human, work: Work, how: Landing) -> tuple[str, str | None]:
    """How the lane lands, and the commit that the base is to move to."""
    repo, tip, base_tip = human.repo, work.tip, work.base_tip
    if not tip or not work.own:
        return "up-to-date", base_tip
    verifier = verified(work)
    if base_tip:
        refuse_conflicts(work, work.base, base_tip)
    if not work.needs_carrying:
        refuse_conflicts(work, work.lane, tip)
    if how.squash or work.needs_carrying:
        commit = carried(human, work, verifier, how.squash, how.message)
        if not commit or commit == base_tip:
            return "up-to-date", base_tip
        _refuse_to_land_with(work, list(work.change(commit).conflicts_on(work.lane).values()))
        return "squashed" if how.squash else "carried", commit
    if not base_tip or repo.is_ancestor(base_tip, tip):
        return "fast-forward", tip
    merged = Merger(repo, work.trust, human.keyring).commits(tip, base_tip, verifier.may_write)
    _refuse_to_land_with(work, merged.conflicts)
    return "merged", merge_commit(human, work, merged, [base_tip, tip], f"Land {work.lane}")


def _run_required(human: Human, commit: str) -> list[Json]:
    if not (checks := [check for check in all_checks(human.repo).values() if check.required]):
        return []
    from tovio.human.checks import run_on_commit  # only now, since the sandbox's modules take a while to load

    return [run_on_commit(human, check, commit) for check in checks]


def _refuse_to_land_with(work: Work, conflicts: list[Conflict]) -> None:
    if conflicts:
        remedy = " ".join([f"Run `tovio update {work.lane}`.", HOW_TO_RESOLVE, *unfollowed(work, conflicts)])
        for oid in work.undone[:1]:
            remedy += f" Or, to bring back the agent's work that `{work.base}` has dropped, pass --accept {oid[:12]}."
        raise TovioError("conflicts", lane=work.lane, paths=[printable(each.path) for each in conflicts], remedy=remedy)


def _move_base(human: Human, base: str, old: str | None, new: str) -> None:
    repo = human.repo
    if base.startswith(LANE_PREFIX):
        move_lanes(human, [(find_lane(human, base)[0], old, new)])
    elif directory := repo.checked_out_at(base):
        if repo.tip(base) != old:  # after a rewind, git would still fast-forward
            raise TovioError("lane-moved", branch=base)
        # Onto a branch with no commit yet, git overwrites ignored files whatever it is told.
        for path, _, _ in differences(repo, None, repo.tree_of(new)) if not old else ():
            if os.path.lexists(os.path.join(directory, path)):
                raise TovioError("path-taken", path=printable(path), problem="is in the work tree already")
        flags = "--ff-only", "--no-overwrite-ignore", "--no-autostash", "--no-squash", "--quiet"
        repo.activity = "updating the work tree"
        repo.guard()
        Git(directory).run("merge", *flags, new)
        repo.moved(base, new, old)
    elif repo.is_in_use(base):
        raise TovioError("checked-out", lane=base)
    else:
        repo.move(base, new, old if repo.tip(base) else None)
