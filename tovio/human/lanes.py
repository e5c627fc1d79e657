"""Finding and moving lanes, for the commands that work on them."""

from __future__ import annotations

from collections.abc import Sequence

from tovio.errors import TovioError
from tovio.human.human import Human
from tovio.lanes.lane import Lane
from tovio.lanes.verify import base_in_history
from tovio.trust.branch import BRANCH
from tovio.trust.registry import all_chains
from tovio.trust.tokens import LANE_PREFIX, is_within, lane_named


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
