"""A human's work with lanes: verifying, updating from the base, landing on it, and restarting from it."""

from __future__ import annotations

import os
from collections.abc import Sequence
from itertools import islice

from tovio.core.changes import history, read_change, record
from tovio.core.git import Git
from tovio.core.human import Human
from tovio.core.lane import Lane
from tovio.core.merging import Merge, merge
from tovio.core.paging import Json
from tovio.core.rationale import rationale_for_human
from tovio.core.registry import all_chains
from tovio.core.tokens import LANE_PREFIX, is_within, lane_named
from tovio.core.trailers import sign_commit
from tovio.core.tree import differences, printable
from tovio.core.trust import BRANCH
from tovio.core.verification import base_in_history, verify_lane
from tovio.errors import TovioError

_RESOLVE = "The agent resolves them with `resolve_conflict` and commits."


def find_lane(human: Human, name: str, base: str | None = None) -> tuple[Lane, str | None, str | None]:
    """A lane, its tip and its base's tip. Either branch may be only a remote's, as in a fresh clone."""
    repo, trust, name = human.repo, human.trust, lane_named(name)
    tip = repo.tip_anywhere(name)
    issued = [chain.leaf.base for chain in all_chains(repo, trust, name) if chain.leaf.lane == name]
    if not tip and not issued:
        raise TovioError("not-found", what="lane", name=name)
    current = repo.current_branch()
    base = base or (issued[-1] if issued else tip and base_in_history(repo, trust, name, tip)) or current
    if (
        not base
        or base == BRANCH
        or is_within(base, name)
        or not repo.git.succeeds("check-ref-format", f"refs/heads/{base}")
    ):
        raise TovioError("bad-arguments", problem=f"Name the branch that `{name}` is based on with --base.")
    lane = Lane(repo, name, base)
    base_tip = repo.tip_anywhere(base) or (lane.base_tip() if base.startswith(LANE_PREFIX) else None)
    is_parent_of_empty_lane = base.startswith(LANE_PREFIX) and issued
    if not base_tip and base != current and not is_parent_of_empty_lane:
        raise TovioError("not-found", what="base branch (name another with --base)", name=base)
    return lane, tip or base_tip, base_tip


def verify(human: Human, name: str | None, base: str | None, accept: Sequence[str]) -> Json:
    """One lane, or every lane that this clone or its remotes have."""
    refs = human.repo.refs(f"refs/heads/{LANE_PREFIX}*", f"refs/remotes/*/{LANE_PREFIX}*")
    lanes = [name] if name else sorted({ref.rpartition("/")[2] for ref in refs})
    reports = [_verified(human, *find_lane(human, lane, base), accept) for lane in lanes]
    if problems := [problem for report in reports for problem in report.pop("problems")]:
        raise TovioError("unverified", problems=problems)
    for report in reports:
        if conflicts := report.pop("conflicts"):  # to merge such a lane would undo the base's side of them
            raise TovioError("conflicts", lane=report["lane"], paths=conflicts, remedy=_RESOLVE)
    return {"verified": True, "trust": human.trust.tip, "lanes": reports}


def _verified(human: Human, lane: Lane, tip: str | None, base_tip: str | None, accept: Sequence[str]) -> Json:
    accepted = {_commit_named(human, name) for name in accept}
    return verify_lane(human.repo, human.trust, lane.name, tip, base_tip, accepted) | {"base": lane.base}


def _commit_named(human: Human, name: str) -> str:
    oid = human.repo.git.run("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}", no=(1,))
    if not oid:
        raise TovioError("not-found", what="commit", name=name)
    return oid


def log(human: Human, name: str, limit: int) -> Json:
    _, tip, _ = find_lane(human, name)
    keyring = human.keyring
    changes = islice(history(human.repo, human.trust, tip), limit)
    return {"changes": [change.summary | {"rationale": rationale_for_human(change, keyring)} for change in changes]}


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
    report = _verified(human, lane, tip, base_tip, accept)  # of these very tips, whatever the agent does meanwhile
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
                remedy = f"Run `tovio update {lane.name}`. {_RESOLVE}"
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


def move_lanes(human: Human, moves: Sequence[tuple[Lane, str | None, str]]) -> None:
    """Move each lane from its old tip to its new one, if all of them can be moved."""
    repo = human.repo
    with repo.db.transaction():
        trust = human.trust
        for lane, old, new in moves:
            if old and not repo.tip(lane.name):
                repo.move(lane.name, old, None)
            if lane.tip() != old:
                raise TovioError("lane-moved", branch=lane.name)
            lane.check_movable(trust, new)
        for lane, _, new in moves:
            lane.advance(trust, lane.view(trust), new)


def _refuse_conflicts(human: Human, lane: str, tip: str) -> None:
    if conflicts := read_change(human.repo, human.trust, tip).conflicts_on(lane):
        raise TovioError("conflicts", lane=lane, paths=list(map(printable, conflicts)), remedy=_RESOLVE)


def _sign(human: Human, lane: Lane, merged: Merge, parents: list[str], message: str) -> str:
    signer = human.signer
    fields = record(lane.name, signer.did, conflicts=merged.conflicts)
    oid = merged.batch.add(
        "commit", sign_commit(signer, signer.name, signer.did, merged.tree, parents, message, fields)
    )
    human.repo.write(merged.batch)
    return oid
