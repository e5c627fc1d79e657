"""`tovio update`, `land` and `agent reset`: bringing a lane and its base together."""

from __future__ import annotations

import os
from collections.abc import Sequence

from tovio.aliases import Json
from tovio.errors import TovioError
from tovio.git.process import Git
from tovio.git.tree import differences, printable
from tovio.human.human import Human
from tovio.human.lanes import find_lane, move_lanes
from tovio.human.verify import HOW_TO_RESOLVE, lane_report
from tovio.lanes.changes import read_change, record
from tovio.lanes.lane import Lane
from tovio.lanes.merge import Merge, merge
from tovio.trust.registry import all_chains
from tovio.trust.tokens import LANE_PREFIX, is_within
from tovio.trust.trailers import sign_commit


def update(human: Human, name: str, base: str | None) -> Json:
    """Merge the base into the lane. Conflicts are recorded for its agent to resolve."""
    repo = human.repo
    lane, tip, base_tip = find_lane(human, name, base)
    if not tip or not base_tip or repo.is_ancestor(base_tip, tip):
        outcome, commit = "up-to-date", tip
    else:
        _refuse_conflicts(human, lane.name, tip)
        outcome, commit = "fast-forward", base_tip
        if not repo.is_ancestor(tip, base_tip):
            merged = merge(repo, human.trust, human.keyring, tip, base_tip)
            _check_resolvable(human, lane, merged)
            message = f"Merge {lane.base} into {lane.name}"
            outcome, commit = "merged", _sign(human, lane, merged, [tip, base_tip], message)
        move_lanes(human, [(lane, tip, commit)])
    conflicts = read_change(repo, human.trust, commit).conflicts_on(lane.name).values() if commit else ()
    listed = [{"path": printable(conflict.path), "kind": conflict.kind} for conflict in conflicts]
    return {"lane": lane.name, "base": lane.base, "outcome": outcome, "git_commit": commit, "conflicts": listed}


def _check_resolvable(human: Human, lane: Lane, merged: Merge) -> None:
    """A directory of the lane's can be in the way of a file of the base's that is outside the agent's scope."""
    for chain in all_chains(human.repo, human.trust, lane.name)[-1:]:
        clashes = [conflict.path for conflict in merged.conflicts if conflict.kind == "file/directory"]
        if outside := [path for path in clashes if not all(grant.scope.matches(path) for grant in chain.grants)]:
            remedy = "They are outside its scope: have the agent move its own files out of the way first."
            raise TovioError("conflicts", lane=lane.name, paths=list(map(printable, outside)), remedy=remedy)


def land(human: Human, name: str, base: str | None, accept: Sequence[str]) -> Json:
    repo = human.repo
    lane, tip, base_tip = find_lane(human, name, base)
    report = lane_report(human, lane, tip, base_tip, accept)  # of these very tips, whatever the agent does meanwhile
    if report["problems"]:
        raise TovioError("unverified", problems=report["problems"])
    outcome, commit = "up-to-date", base_tip
    if tip and report["commits"]:
        _refuse_conflicts(human, lane.name, tip)
        outcome, commit = "fast-forward", tip
        if base_tip:
            _refuse_conflicts(human, lane.base, base_tip)
        if base_tip and not repo.is_ancestor(base_tip, tip):
            merged = merge(repo, human.trust, human.keyring, tip, base_tip)
            if paths := [printable(conflict.path) for conflict in merged.conflicts]:
                remedy = f"Run `tovio update {lane.name}`. {HOW_TO_RESOLVE}"
                raise TovioError("conflicts", lane=lane.name, paths=paths, remedy=remedy)
            outcome, commit = "merged", _sign(human, lane, merged, [base_tip, tip], f"Land {lane.name}")
        _move_base(human, lane.base, base_tip, commit)
    result = {
        "lane": lane.name,
        "base": lane.base,
        "outcome": outcome,
        "commits": report["commits"],
        "git_commit": commit,
    }
    return result | ({"still_staged": len(edits)} if (edits := lane.view(human.trust).edits) else {})


def _move_base(human: Human, base: str, old: str | None, new: str) -> None:
    repo = human.repo
    if base.startswith(LANE_PREFIX):
        move_lanes(human, [(find_lane(human, base)[0], old, new)])
    elif directory := repo.checked_out_at(base):
        # Onto a branch with no commit yet, git overwrites ignored files whatever it is told.
        for path, _, _ in differences(repo, None, repo.tree_of(new)) if not old else ():
            if os.path.lexists(os.path.join(directory, path)):
                raise TovioError("path-taken", path=printable(path), problem="is in the work tree already")
        flags = "--ff-only", "--no-overwrite-ignore", "--no-autostash", "--no-squash", "--quiet"
        repo.activity = "updating the work tree"
        Git(directory).run("merge", *flags, new)
    elif repo.is_in_use(base):
        raise TovioError("checked-out", lane=base)
    else:
        repo.move(base, new, old if repo.tip(base) else None)


def reset(human: Human, name: str) -> Json:
    """Restart a lane, and its sub-agents' lanes, from a base that has taken their work some other way."""
    repo = human.repo
    lane, _, base_tip = find_lane(human, name)
    family = {other: tip for other, tip in repo.branches(LANE_PREFIX).items() if is_within(other, lane.name)}
    if base_tip:
        for other, tip in family.items():
            if lost := _lacking(human, tip, base_tip):
                raise TovioError("would-lose", lane=other, base=lane.base, paths=lost)
        move_lanes(human, [(Lane(repo, other, lane.base), tip, base_tip) for other, tip in family.items()])
    return {"lane": lane.name, "base": lane.base, "git_commit": base_tip}


def _lacking(human: Human, tip: str, base_tip: str) -> list[str]:
    """What merging the lane would change in the base, unless it would have changed nothing at some point since."""
    repo, trust, keyring, lacking = human.repo, human.trust, human.keyring, list[str]()
    since = repo.git.run("rev-list", "--first-parent", base_tip, f"^{tip}", "--").split()
    for number, commit in enumerate(since or [base_tip], 1):
        repo.activity = f"comparing with commit {number} of {len(since) or 1}"
        merged = merge(repo, trust, keyring, commit, tip)
        if not merged.paths:
            return []
        lacking = lacking or [printable(path) for path in merged.paths]
    return lacking


def _refuse_conflicts(human: Human, lane: str, tip: str) -> None:
    if conflicts := read_change(human.repo, human.trust, tip).conflicts_on(lane):
        raise TovioError("conflicts", lane=lane, paths=list(map(printable, conflicts)), remedy=HOW_TO_RESOLVE)


def _sign(human: Human, lane: Lane, merged: Merge, parents: list[str], message: str) -> str:
    signer = human.signer
    fields = record(lane.name, signer.did, conflicts=merged.conflicts)
    oid = merged.batch.add(
        "commit", sign_commit(signer, signer.name, signer.did, merged.tree, parents, message, fields)
    )
    human.repo.write(merged.batch)
    return oid
