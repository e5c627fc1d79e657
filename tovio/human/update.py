"""`tovio update`, `agent reset` and `agent remove`: bringing a lane up to date, restarting it, and ending it."""

from __future__ import annotations

from collections.abc import Sequence

from tovio.aliases import Json
from tovio.checks.copies import forget_copy
from tovio.errors import TovioError
from tovio.git.objects import FILE, Entry, format_tree
from tovio.git.repository import Repository
from tovio.git.tree import printable
from tovio.human.agents import chains_of, revoke_agent
from tovio.human.human import Human
from tovio.human.lanes import carried, find_lane, find_work, merge_commit, move_lanes, refuse_conflicts, remarks
from tovio.human.review import open_conflicts
from tovio.lanes.forks import CONFLICT_BASES, release_conflict_bases, remember_base
from tovio.lanes.lane import Lane
from tovio.lanes.merge import Merger
from tovio.lanes.register import forget_lane, set_stage_aside
from tovio.lanes.verify import judge
from tovio.lanes.work import Work
from tovio.trust.registry import all_chains
from tovio.trust.tokens import LANE_PREFIX, is_within

_PATHS_FOLLOWED = 100


def update(human: Human, name: str, base: str | None, accept: Sequence[str], fork: str | None) -> Json:
    """Merge the base into the lane or, if the base was rewritten, carry the lane onto it."""
    repo, work = human.repo, find_work(human, name, base, accept, fork)
    tip, base_tip = work.tip, work.base_tip
    if not tip or not base_tip or (not work.needs_carrying and repo.is_ancestor(base_tip, tip)):
        outcome, commit = "up-to-date", tip
    else:
        if work.needs_carrying:
            outcome, commit = "carried", carried(human, work) or base_tip
        else:
            refuse_conflicts(work, work.lane, tip)
            outcome, commit = (
                ("merged", _merged(human, work, tip, base_tip)) if work.own else ("fast-forward", base_tip)
            )
        _check_resolvable(human, work, commit)
        move_lanes(human, [(Lane(repo, work.lane, work.base), tip, commit)])
        remember_base(repo, work.lane, base_tip)
        if work.needs_carrying:
            _keep_conflict_bases(work, commit)
    result = {"lane": work.lane, "base": work.base, "outcome": outcome, "git_commit": commit}
    return result | {"conflicts": open_conflicts(work, commit)} | remarks(work, commit)


def _merged(human: Human, work: Work, tip: str, base_tip: str) -> str:
    verifier, _ = judge(work)  # only to learn the lane's scope: a merge vouches for none of its commits
    merged = Merger(human.repo, work.trust, human.keyring).commits(tip, base_tip, verifier.may_write)
    return merge_commit(human, work, merged, [tip, base_tip], f"Merge {work.base} into {work.lane}")


def _check_resolvable(human: Human, work: Work, commit: str) -> None:
    """A conflict that the agent cannot see would stop the lane for good."""
    for chain in all_chains(human.repo, work.trust, work.lane)[-1:]:
        paths = work.change(commit).conflicts_on(work.lane)
        if outside := [path for path in paths if not all(grant.scope.matches(path) for grant in chain.grants)]:
            remedy = (
                "They are outside its scope, so nothing was changed. Add them with `tovio agent widen`, have the agent "
                "move its own files out of the way, or give up the lane's work with `tovio agent reset --force`."
            )
            raise TovioError("conflicts", lane=work.lane, paths=list(map(printable, outside)), remedy=remedy)


def _keep_conflict_bases(work: Work, commit: str) -> None:
    """A carried conflict's base version may be in dropped commits alone, where `git gc` would take it."""
    repo, conflicts = work.repo, work.change(commit).conflicts_on(work.lane).values()
    if blobs := {
        each.base.oid: Entry(FILE, each.base.oid) for each in conflicts if each.base and each.base.kind == "file"
    }:
        batch = repo.batch()
        tree = batch.add("tree", format_tree(blobs))
        repo.write(batch)
        repo.git.run("update-ref", CONFLICT_BASES + work.lane, tree)


def reset(human: Human, name: str, force: bool, base: str | None) -> Json:
    """Restart a lane, and its sub-agents' lanes, from the base. Unless forced, the base must have their work."""
    repo = human.repo
    if force:
        _drop_if_broken(human, name)
    lane, _, base_tip = find_lane(human, name, base)
    family = {other: tip for other, tip in repo.branches(LANE_PREFIX).items() if is_within(other, lane.name)}
    result: Json = {"lane": lane.name, "base": lane.base, "git_commit": base_tip}
    if not base_tip:
        return result
    works = {other: Work(repo, human.trust, other, lane.base, tip, base_tip) for other, tip in family.items()}
    lacking = {other: lost for other, work in works.items() if (lost := _lacking(human, work, base_tip))}
    if lacking and not force:
        raise TovioError("would-lose", lane=min(lacking), base=lane.base, paths=lacking[min(lacking)])
    notes = [f"The work that `{other}` had is given up. Its last commit was {family[other][:12]}." for other in lacking]
    with repo.db.transaction():
        for other in family if force else ():
            if staged := set_stage_aside(repo, human.trust, Lane(repo, other, lane.base)):
                notes.append(staged)
        move_lanes(human, [(Lane(repo, other, lane.base), tip, base_tip) for other, tip in family.items()])
        for other in family:
            remember_base(repo, other, base_tip)
            release_conflict_bases(repo, other)
    said = remarks(works[lane.name], base_tip) if lane.name in works else {}
    return result | said | ({"note": "\n".join([*notes, *filter(None, [said.get("note")])])} if notes else {})


def remove(human: Human, name: str, force: bool) -> Json:
    """Revoke an agent, and delete its lane and its sub-agents'. Unless forced, the base must have all their work."""
    repo, leaf = human.repo, chains_of(human, name)[-1].leaf
    with repo.db.transaction():
        # If the base has been renamed or merged away, the current branch is the likeliest to have the work.
        trust, base_tip = human.trust, Lane(repo, leaf.lane, leaf.base).base_tip() or _current_tip(repo)
        family = sorted({chain.leaf.lane for chain in all_chains(repo, trust) if is_within(chain.leaf.lane, leaf.lane)})
        for lane in family:
            if repo.is_in_use(lane):
                raise TovioError("checked-out", lane=lane)
            if not force and (lost := _unlanded(human, Lane(repo, lane, leaf.base), base_tip)):
                raise TovioError("would-lose", lane=lane, base=leaf.base, paths=lost)
        revoke_agent(human, name)
    tips = {lane: repo.named_by(lane) for lane in family}
    for lane, tip in tips.items():
        if tip:
            repo.git.run("update-ref", "-d", f"refs/heads/{lane}", tip)
        release_conflict_bases(repo, lane)
        forget_copy(repo, lane)
        forget_lane(repo, lane)
    return {"removed": [{"lane": lane, "git_commit": tip} for lane, tip in tips.items()]}


def _current_tip(repo: Repository) -> str | None:
    branch = repo.current_branch()
    return repo.tip(branch) if branch and not branch.startswith(LANE_PREFIX) else None


def _unlanded(human: Human, lane: Lane, base_tip: str | None) -> list[str]:
    view = lane.view(human.trust)
    work = Work(human.repo, human.trust, lane.name, lane.base, view.tip, base_tip)
    committed = _lacking(human, work, base_tip) if base_tip else [printable(path) for path, _ in view.committed.walk()]
    return sorted({*committed, *map(printable, view.edits)})


def _drop_if_broken(human: Human, name: str) -> None:
    lane = LANE_PREFIX + name.removeprefix(LANE_PREFIX)
    for chain in all_chains(human.repo, human.trust, lane)[-1:]:
        if human.repo.is_broken(lane) and (start := Lane(human.repo, lane, chain.leaf.base).base_tip()):
            human.repo.move(lane, start, human.repo.named_by(lane))


def _lacking(human: Human, work: Work, base_tip: str) -> list[str]:
    """What the lane's work would change in the base, unless the base had all of it before changing those files."""
    repo, merger = human.repo, Merger(human.repo, work.trust, human.keyring)

    def lacking_in(commit: str) -> list[str]:
        forks = work.forks if work.needs_carrying else repo.merge_bases(commit, work.own[-1])
        merged = merger.trees(list(map(repo.tree_of, forks)), repo.tree_of(commit), repo.tree_of(work.tip))
        return merged.paths(repo)

    if not work.remaining or not (lacking := lacking_in(base_tip)):
        return []
    listing = "rev-list", "--first-parent", base_tip, f"^{work.tip}", "--", *lacking[:_PATHS_FOLLOWED]
    earlier = filter(None, map(repo.first_parent, repo.git.run(*listing).split()))
    return list(map(printable, lacking)) if all(map(lacking_in, earlier)) else []
