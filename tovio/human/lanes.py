"""What the commands that work on lanes share: finding, verifying, carrying, merging and moving them.

What verifies and merges is imported on first use, since commands that only look at a lane need none of it.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import TYPE_CHECKING, Any

from tovio.aliases import Json
from tovio.errors import TovioError
from tovio.git.repository import Repository
from tovio.git.tree import printable
from tovio.human.human import Human
from tovio.lanes.changes import FORMAT_1_1, Conflict
from tovio.lanes.forks import added_by_others
from tovio.lanes.lane import Lane
from tovio.lanes.work import Work
from tovio.trust.branch import BRANCH
from tovio.trust.registry import all_chains
from tovio.trust.tokens import LANE_PREFIX, is_within, lane_named

if TYPE_CHECKING:
    from tovio.lanes.merge import Merge
    from tovio.lanes.verify import Verifier

HOW_TO_RESOLVE = "The agent resolves them with `resolve_conflict` and commits."
_SHOWN = 3  # examples in a note


def find_lane(human: Human, name: str, base: str | None = None) -> tuple[Lane, str | None, str | None]:
    """A lane, its tip and its base's tip. Either branch may be only a remote's, as in a fresh clone."""
    repo, trust, name = human.repo, human.trust, lane_named(name)
    if not repo.tip(name) and repo.is_broken(name):
        raise TovioError("broken-lane", lane=name)
    tip = repo.tip_anywhere(name)
    issued = [chain.leaf.base for chain in all_chains(repo, trust, name) if chain.leaf.lane == name]
    if not tip and not issued:
        raise TovioError("not-found", what="lane", name=name)
    if issued and not base:
        base = issued[-1]
    else:
        from tovio.lanes.verify import base_in_history

        base = base or (tip and base_in_history(repo, trust, name, tip)) or repo.current_branch()
        if not (base and _could_be_base(repo, base, name)):
            raise TovioError("bad-arguments", problem=f"Name the branch that `{name}` is based on with --base.")
    lane = Lane(repo, name, base)
    base_tip = repo.tip_anywhere(base) or (lane.base_tip() if base.startswith(LANE_PREFIX) else None)
    is_parent_of_empty_lane = base.startswith(LANE_PREFIX) and issued
    if not base_tip and not is_parent_of_empty_lane and base != repo.current_branch():
        raise no_base(base)
    return lane, tip or base_tip, base_tip


def _could_be_base(repo: Repository, branch: str, lane: str) -> bool:
    is_ours = branch == BRANCH or is_within(branch, lane)
    return not is_ours and repo.git.succeeds("check-ref-format", f"refs/heads/{branch}")


def no_base(name: str) -> TovioError:
    remedy = "If it was renamed or merged away, name another with --base."
    return TovioError("not-found", what="base branch", name=name, remedy=remedy)


def find_work(human: Human, name: str, base: str | None, accept: Sequence[str] = (), fork: str | None = None) -> Work:
    repo, (lane, tip, base_tip) = human.repo, find_lane(human, name, base)
    accepted, forks = {commit_named(repo, each) for each in accept}, [commit_named(repo, fork)] if fork else []
    return Work(repo, human.trust, lane.name, lane.base, tip, base_tip, accepted, forks)


def commit_named(repo: Repository, name: str, what: str = "commit") -> str:
    """The commit that git takes a name for. If there is none, that is an error about `what`, or else ""."""
    oid = repo.git.run("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}", no=(1,))
    if not oid and what:
        raise TovioError("not-found", what=what, name=name)
    return oid


def verified(work: Work) -> Verifier:
    from tovio.lanes.verify import judge

    verifier, problems = judge(work, work.needs_carrying)
    if problems:
        raise TovioError("unverified", problems=problems + hints(work))
    return verifier


def hints(work: Work) -> list[str]:
    """Why a lane that fails may hold commits of its base's that are not signed."""
    plain = [oid for oid in work.own if not work.change(oid).fields and len(work.parents[oid]) < 2]
    for ref, tip in work.repo.refs(f"refs/remotes/*/{work.base}").items() if plain else ():
        if work.repo.is_ancestor(plain[0], tip):
            return [f"`{work.base}` is behind `{ref.removeprefix('refs/remotes/')}`: pull it"]
    first = list(takewhile(plain.__contains__, work.own))
    if first and first != work.own:
        return [f"If `{work.base}` has dropped what the lane began on, update it with --fork-point {first[-1][:12]}"]
    return []


def refuse_conflicts(work: Work, lane: str, tip: str | None) -> None:
    if tip and (conflicts := work.change(tip).conflicts_on(lane)):
        raise TovioError("conflicts", lane=lane, paths=list(map(printable, conflicts)), remedy=HOW_TO_RESOLVE)


def unfollowed(work: Work, conflicts: Iterable[Conflict]) -> list[str]:
    """A file that seems deleted may have been renamed to where the agent can neither see it nor write it."""
    gone = [conflict.path for conflict in conflicts if conflict.base and not conflict.theirs]
    renames = work.repo.renames(work.forks[0], work.base_tip) if gone and work.forks and work.base_tip else {}
    moves = [f"`{printable(path)}` to `{printable(renames[path])}`" for path in gone if path in renames]
    advice = "The agent needs the new names in its scope to make its edits there: see `tovio agent widen`."
    return [f"`{work.base}` has renamed {', '.join(moves[:_SHOWN])}. {advice}"] if moves else []


def merge_commit(human: Human, work: Work, merged: Merge, parents: list[str], message: str) -> str:
    from tovio.lanes.human_commits import Committer

    fields: Json = {"conflicts": merged.conflicts}
    fields |= {"format": FORMAT_1_1, "renames": merged.renames} if merged.renames else {}
    return Committer(human.repo, human.signer, work.lane).commit(merged.batch, merged.tree, parents, message, fields)


def carried(
    human: Human, work: Work, verifier: Verifier | None = None, squash: bool = False, message: str = ""
) -> str | None:
    """The tip of the lane's own changes on top of its base. They are verified both before and after."""
    from tovio.lanes.carry import carry
    from tovio.lanes.human_commits import Committer
    from tovio.lanes.merge import Merger
    from tovio.lanes.verify import judge

    repo, committer = human.repo, Committer(human.repo, human.signer, work.lane)
    tip = carry(work, verifier or verified(work), Merger(repo, work.trust, human.keyring), committer, squash, message)
    if problems := judge(Work(repo, work.trust, work.lane, work.base, tip, work.base_tip))[1]:
        remedy = "Have the agent move its own files out of the base's way, or run `tovio agent reset --force`"
        raise TovioError("unverified", problems=[*problems, remedy])
    return tip


def remarks(work: Work, new_tip: str | None) -> Json:
    """What a human should know once a lane's work has been taken: what was left out, and where to force a push."""
    repo, notes, result = work.repo, [], dict[str, Any]()
    if work.dropped:
        result["dropped"] = work.dropped
        shown = [f"{oid[:10]} {work.change(oid).subject}" for oid in work.dropped[-_SHOWN:]]
        more = f", and {len(work.dropped) - len(shown)} more" * (len(shown) < len(work.dropped))
        notes.append(f"Left out, since `{work.base}` has dropped or rewritten them: {'; '.join(shown)}{more}.")
    if undone := [oid[:12] for oid in work.undone]:
        is_on_lane = new_tip in (None, work.tip)
        way = f"tovio land {work.lane} --accept {undone[0]}" if is_on_lane else f"git cherry-pick {' '.join(undone)}"
        notes.append(f"This agent made {', '.join(undone)}. If that work is still wanted, run `{way}`.")
    if new_tip and new_tip != work.tip:
        notes += unfollowed(work, work.change(new_tip).conflicts_on(work.lane).values())
        copies = repo.refs(f"--no-merged={new_tip}", f"refs/remotes/*/{work.lane}")
        for ref, copy in copies.items():
            remote = ref.removeprefix("refs/remotes/").removesuffix(f"/{work.lane}")
            result.setdefault("needs_forced_push", []).append(remote)
            notes.append(f"The lane now needs a forced push: `git push --force-with-lease {remote} {work.lane}`.")
            if others := added_by_others(repo, work.lane, work.base, copy, work.tip, work.base_tip):
                lost = ", ".join(oid[:12] for oid in others)
                result["warning"] = (
                    f"A forced push would delete what someone has added to the lane on {remote}: {lost}."
                )
    return result | ({"note": "\n".join(notes)} if notes else {})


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
