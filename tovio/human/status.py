"""`tovio status`: every lane at a glance, what has not been sent, and what to do next."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from tovio.aliases import Json
from tovio.git.repository import Repository
from tovio.human.human import Human
from tovio.lanes.forks import former_tips, noted_forks
from tovio.lanes.lane import Lane
from tovio.trust.branch import BRANCH, Trust
from tovio.trust.registry import Chain, all_chains
from tovio.trust.tokens import LANE_PREFIX


class _Graph:
    """Counts the commits that some tips reach and others do not, from one walk of history for all of them."""

    def __init__(self, repo: Repository, tips: set[str], others: set[str]) -> None:
        """`others` are commits that may be gone, and matter only as far as the tips reach them."""
        self._bits = {oid: 1 << number for number, oid in enumerate(tips | others)}
        self._counts = Counter[int]()
        if len(tips) > 1:
            shared = repo.git.run("merge-base", "--octopus", *tips, no=(1,)).split()
            reached = dict(self._bits)
            for row in repo.git.lines("rev-list", "--topo-order", "--parents", *tips, "--not", *shared, "--"):
                oid, *parents = row.split()
                self._counts[bits := reached.pop(oid)] += 1
                for parent in parents:
                    reached[parent] = reached.get(parent, 0) | bits

    def count(self, tip: str | None, *excluded: str | None) -> int:
        wanted, unwanted = self._bits.get(tip or "", 0), sum({self._bits.get(oid or "", 0) for oid in excluded})
        return sum(number for bits, number in self._counts.items() if bits & wanted and not bits & unwanted)


def status(human: Human) -> Json:
    repo, trust = human.repo, human.trust
    chains = dict(sorted({chain.leaf.lane: chain for chain in all_chains(repo, trust)}.items()))
    wanted = [f"refs/heads/{branch}" for branch in {*chains, *(chain.leaf.base for chain in chains.values())}]
    tips = dict(zip(wanted, repo.tips(*(ref.removeprefix("refs/heads/") for ref in wanted)), strict=True))
    remotes = repo.remotes()
    sent = {
        (remote, branch): repo.resolve(f"refs/remotes/{remote}/{branch}") for remote in remotes for branch in chains
    }
    former = {base: former_tips(repo, base) for base in {chain.leaf.base for chain in chains.values()}}
    forks = {lane: noted_forks(repo, lane, chain.leaf.base) + former[chain.leaf.base] for lane, chain in chains.items()}
    known = {oid for oid in (*tips.values(), *sent.values()) if oid}
    graph = _Graph(repo, known, {oid for each in forks.values() for oid in each})
    lanes, unsynced, steps = [], list(_unsent_trust(repo, trust, remotes)), []
    if unsynced:
        steps.append({"command": "tovio sync", "why": "send the trust branch"})
    for lane, chain in chains.items():
        tip, base_tip = tips[f"refs/heads/{lane}"], tips[f"refs/heads/{chain.leaf.base}"]
        row = _row(repo, trust, chain, tip)
        row |= {"ahead": graph.count(tip, base_tip, *forks[lane]), "behind": graph.count(base_tip, tip) if tip else 0}
        row["base_rewritten"] = bool(base_tip) and graph.count(tip, base_tip) > row["ahead"]
        lanes.append(row)
        steps += _next_step(row, is_baseless=bool(tip and not base_tip))
        for remote in remotes:
            if tip and (theirs := sent[remote, lane]) and theirs != tip and row["ahead"]:
                ahead, behind = graph.count(tip, theirs), graph.count(theirs, tip)
                unsynced.append({"branch": lane, "remote": remote, "ahead": ahead, "behind": behind})
                steps.append(_sending(remote, lane, ahead, behind))
    if not lanes:
        steps.append({"command": "tovio agent new NAME --scope GLOB", "why": "give an agent a token"})
    return {"lanes": lanes, "unsynced": unsynced, "next": steps}


def _row(repo: Repository, trust: Trust, chain: Chain, tip: str | None) -> Json:
    leaf, staged, conflicts, state = chain.leaf, 0, 0, chain.state
    if not tip and repo.is_broken(leaf.lane):
        state = "broken"
    # Opening a lane checks its tip's signature, which most lanes can be spared.
    elif repo.db.value("SELECT 1 FROM stages WHERE lane = ? AND tip IS NOT ?", leaf.lane, tip) or (
        tip and b"\nTovio-Conflicts: " in repo.commit(tip).raw
    ):
        view = Lane(repo, leaf.lane, leaf.base).view(trust)
        staged, conflicts = len(view.edits), len(view.conflicts)
    else:
        staged = repo.db.value("SELECT count(*) FROM edits WHERE lane = ?", leaf.lane)
    facts = {"agent": leaf.name, "lane": leaf.lane, "base": leaf.base, "task": leaf.task, "state": state}
    return facts | {"expires_at": chain.expires_at, "staged": staged, "conflicts": conflicts}


def _unsent_trust(repo: Repository, trust: Trust, remotes: list[str]) -> Iterator[Json]:
    for remote in remotes[:1]:
        theirs = repo.resolve(f"refs/remotes/{remote}/{BRANCH}")
        if theirs != trust.tip:
            span = f"{trust.tip}...{theirs}" if theirs else trust.tip
            sides = repo.git.run("rev-list", "--left-right", span, "--")
            behind = sides.count(">") if theirs else 0
            yield {"branch": BRANCH, "remote": remote, "ahead": len(sides.split()) - behind, "behind": behind}


def _sending(remote: str, lane: str, ahead: int, behind: int) -> Json:
    if not ahead:
        return {"command": f"git fetch {remote} {lane}:{lane}", "why": f"take what {remote} added to the lane"}
    return {"command": f"git push {'--force-with-lease ' * bool(behind)}{remote} {lane}", "why": "send the lane"}


def _next_step(row: Json, is_baseless: bool) -> list[Json]:
    name, is_live = row["lane"].removeprefix(LANE_PREFIX), row["state"] == "live"
    has_work, is_unfinished = row["ahead"] or row["staged"], row["staged"] or row["conflicts"]
    steps = (
        (row["state"] == "broken", f"tovio agent reset {name} --force", "git has lost the lane's last commit"),
        (is_baseless, f"tovio land {name} --base BRANCH", f"its base, {row['base']}, is gone"),
        (row["base_rewritten"] and (is_live or has_work), f"tovio update {name}", "its base was rewritten"),
        (row["state"] == "expired" and is_unfinished, f"tovio agent renew {name}", "it has not finished"),
        (row["conflicts"], f"tovio diff {name}", "ask the agent to resolve its conflicts"),
        (row["ahead"], f"tovio diff {name} && tovio land {name}", "review its work, and land it"),
        (is_live and row["behind"] and not has_work, f"tovio update {name}", "its base has moved"),
        (not is_live and not has_work, f"tovio agent remove {name}", "it has finished"),
    )  # fmt: skip
    return [{"command": command, "why": why} for applies, command, why in steps if applies][:1]
