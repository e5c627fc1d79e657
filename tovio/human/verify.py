"""`tovio verify`: checking lanes without keys."""

from __future__ import annotations

from collections.abc import Sequence

from tovio.aliases import Json
from tovio.errors import TovioError
from tovio.human.human import Human
from tovio.human.lanes import find_lane
from tovio.lanes.lane import Lane
from tovio.lanes.verify import verify_lane
from tovio.trust.tokens import LANE_PREFIX

HOW_TO_RESOLVE = "The agent resolves them with `resolve_conflict` and commits."


def verify(human: Human, name: str | None, base: str | None, accept: Sequence[str]) -> Json:
    """One lane, or every lane that this clone or its remotes have."""
    refs = human.repo.refs(f"refs/heads/{LANE_PREFIX}*", f"refs/remotes/*/{LANE_PREFIX}*")
    lanes = [name] if name else sorted({ref.rpartition("/")[2] for ref in refs})
    reports = [lane_report(human, *find_lane(human, lane, base), accept) for lane in lanes]
    if problems := [problem for report in reports for problem in report.pop("problems")]:
        raise TovioError("unverified", problems=problems)
    for report in reports:
        if conflicts := report.pop("conflicts"):  # to merge such a lane would undo the base's side of them
            raise TovioError("conflicts", lane=report["lane"], paths=conflicts, remedy=HOW_TO_RESOLVE)
    return {"verified": True, "trust": human.trust.tip, "lanes": reports}


def lane_report(human: Human, lane: Lane, tip: str | None, base_tip: str | None, accept: Sequence[str]) -> Json:
    accepted = {_commit_named(human, name) for name in accept}
    return verify_lane(human.repo, human.trust, lane.name, tip, base_tip, accepted) | {"base": lane.base}


def _commit_named(human: Human, name: str) -> str:
    oid = human.repo.git.run("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}", no=(1,))
    if not oid:
        raise TovioError("not-found", what="commit", name=name)
    return oid
