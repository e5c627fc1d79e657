"""`tovio status` and `agent list`: every lane at a glance, what has not been sent, and what to do next."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from functools import cache, cached_property, partial

from tovio.aliases import Json
from tovio.git.repository import Repository
from tovio.human.human import Human
from tovio.lanes.forks import former_tips, noted_forks
from tovio.trust.branch import BRANCH, Trust
from tovio.trust.registry import Chain, all_chains
from tovio.trust.tokens import LANE_PREFIX


class _Graph:
    """Counts the commits that some tips reach and others do not, from one walk of history for all of them."""

    def __init__(self, repo: Repository, tips: set[str], others: set[str], has_gap: bool) -> None:
        """`others` may be gone, and matter only as far as the tips reach them. A gap is a base without a commit."""
        self._repo, self._tips = repo, tips
        self._bits = {oid: 1 << number for number, oid in enumerate(tips | others)}
        # What every tip reaches need not be walked, unless it is to be counted against nothing.
        self._shared = repo.git.begin("merge-base", "--octopus", *tips, no=(1,)) if tips and not has_gap else str

    @cached_property
    def _counts(self) -> Counter[int]:
        """How many commits each set of tips reaches, with a bit for each tip."""
        counts, reached = Counter[int](), dict(self._bits)
        if self._tips:
            walk = "rev-list", "--topo-order", "--parents", *self._tips, "--not", *self._shared().split(), "--"
            for oid, *parents in map(str.split, self._repo.git.lines(*walk)):
                counts[bits := reached.pop(oid)] += 1
                for parent in parents:
                    reached[parent] = reached.get(parent, 0) | bits
        return counts

    def count(self, tip: str | None, *excluded: str | None) -> int:
        wanted, unwanted = self._bits.get(tip or "", 0), sum({self._bits.get(oid or "", 0) for oid in excluded})
        return sum(number for bits, number in self._counts.items() if bits & wanted and not bits & unwanted)


def list_agents(human: Human) -> Json:
    latest = {chain.leaf.name: chain for chain in all_chains(human.repo, human.trust)}
    return {
        "agents": [
            {"name": name, "state": c.state, "expires_at": c.expires_at, "scope": c.leaf.scope, "task": c.leaf.task}
            for name, c in sorted(latest.items())
        ]
    }


def status(human: Human) -> Json:
    repo, trust = human.repo, human.trust
    listing = repo.git.begin("remote")
    chains = dict(sorted({chain.leaf.lane: chain for chain in all_chains(repo, trust)}.items()))
    branches = list({*chains, *(chain.leaf.base for chain in chains.values())})
    tips = dict(zip(branches, repo.tips(*branches), strict=True))
    remotes = sorted(listing().split(), key=lambda name: name != "origin")
    copies = [f"refs/remotes/{remote}/{lane}" for remote in remotes for lane in chains]
    sent = dict(zip(copies, repo.resolve_many(copies), strict=True))
    former = cache(partial(former_tips, repo))
    forks = {lane: noted_forks(repo, lane, each.leaf.base) or former(each.leaf.base) for lane, each in chains.items()}
    has_gap = not all(tips[chain.leaf.base] for chain in chains.values())
    graph = _Graph(repo, set(filter(None, [*tips.values(), *sent.values()])), set().union(*forks.values()), has_gap)
    lanes = [_row(repo, trust, chain, tips[lane]) for lane, chain in chains.items()]
    unsynced = list(_unsent_trust(repo, trust, remotes))
    steps = [{"command": "tovio sync", "why": "exchange the trust branch with the remote"} for _ in unsynced]
    for row in lanes:
        lane, tip, base_tip = row["lane"], tips[row["lane"]], tips[row["base"]]
        row |= {"ahead": graph.count(tip, base_tip, *forks[lane]), "behind": graph.count(base_tip, tip) if tip else 0}
        row["base_rewritten"] = bool(base_tip) and graph.count(tip, base_tip) > row["ahead"]
        steps += _next_step(
            row, is_baseless=bool(row["ahead"] and not base_tip and row["base"] != repo.current_branch())
        )
        for remote in remotes:
            if tip and (theirs := sent[f"refs/remotes/{remote}/{lane}"]) and theirs != tip and row["ahead"]:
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
        tip and b"\nTovio-Conflicts: " in repo.read(tip)
    ):
        from tovio.lanes.lane import Lane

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
