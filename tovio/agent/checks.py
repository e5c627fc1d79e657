"""`run_check`: one of the human's checks, on what the agent may read of its lane."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from tovio.agent.permit import AgentPermit
from tovio.aliases import Json
from tovio.checks.check import find_check
from tovio.checks.run import files_of_lane, prepared


def run_check(
    permit: AgentPermit,
    name: str,
    arguments: Sequence[str],
    progress: Callable[[float, float, str], None],
    is_cancelled: Callable[[], bool],
) -> Json:
    repo, check = permit.repo, find_check(permit.repo, name)

    def watch(seconds: float) -> bool:
        progress(int(seconds), check.timeout, f"running {name}")
        return not is_cancelled()

    files = files_of_lane(repo, permit.view, permit, permit.tokens, permit.former)
    with prepared(repo, permit.trust, check, permit.tokens.leaf.lane, files, arguments) as run, permit.session.paused():
        result = run(watch)
    AgentPermit(permit.session)  # a token that has been revoked meanwhile gets no output
    return result
