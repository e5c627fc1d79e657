"""`tovio status` and `agent list`: every lane at a glance, what has not been sent, and what to do next."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from functools import cache, cached_property, partial

from tovio.aliases import Json
from tovio.git.repository import Repository
from tovio.human.human import Human
from tovio.lanes.forks import added_by_others, former_tips, noted_forks
from tovio.trust.branch import BRANCH, Trust
from tovio.trust.registry import Chain, all_chains
from tovio.trust.tokens import LANE_PREFIX, Token

_FOREIGN = "elsewhere"  # the state of a lane whose agent works in another clone


class _Graph:
    """Counts the commits that some tips reach and others do not, from one walk of history for all of them."""

    def __init__(self, repo: Repository, tips: set[str], others: set[str], has_gap: bool) -> None:
        """`others` may be gone, and matter only as far as the tips reach them. A gap is a base without a commit."""
        self._repo, self._tips = repo, tips
        self._bits = {oid: 1 << number for number, oid in enumerate(tips | others)}
        # What every tip reaches need not be walked, unless it is to be counted against nothing.
        self._shared = repo.git.begin("merge-base", "--octopus", *tips, no=(1,)) if tips and not has_gap else None

    @cached_property
    def _counts(self) -> Counter[int]:
        """How many commits each set of tips reaches, with a bit for each tip."""
        counts, reached = Counter[int](), dict(self._bits)
        if self._tips:
            shared = self._shared().split() if self._shared else []
            walk = "rev-list", "--topo-order", "--parents", *self._tips, "--not", *shared, "--"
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
    remote_names = repo.git.begin("remote")
    patterns = f"refs/heads/{LANE_PREFIX}", f"refs/remotes/*/{LANE_PREFIX}*"
    listing = repo.git.begin("for-each-ref", "--format=%(refname) %(objectname)", *patterns)
    chains = {chain.leaf.lane: chain for chain in all_chains(repo, trust)}
    named = dict(map(str.split, listing().splitlines()))
    present = repo.read_ahead(list(named.values()))
    refs = {ref: tip for ref, tip in named.items() if tip in present}
    remotes = sorted(remote_names().split(), key=lambda name: name != "origin")
    lanes = {lane: _row(repo, trust, chain, refs.get(f"refs/heads/{lane}")) for lane, chain in chains.items()}
    for ref, tip in refs.items():
        if (lane := LANE_PREFIX + ref.rpartition("/")[2]) not in lanes and (
            row := _foreign_row(repo, trust, lane, tip)
        ):
            lanes[lane] = row
    base_tips = {base: repo.tip(base) or repo.tip_anywhere(base) for base in {row["base"] for row in lanes.values()}}
    former = cache(partial(former_tips, repo))
    forks = {lane: noted_forks(repo, lane, row["base"]) or former(row["base"]) for lane, row in lanes.items()}
    hosted = {base: repo.resolve(f"refs/remotes/{remote}/{base}") for base in base_tips for remote in remotes[:1]}
    tips = set(filter(None, [*refs.values(), *base_tips.values(), *hosted.values()]))
    graph = _Graph(repo, tips, set().union(*forks.values()), has_gap=not all(base_tips.values()))
    unsynced = list(_unsent_trust(repo, trust, remotes))
    steps = [{"command": "tovio sync", "why": "exchange the trust branch with the remote"} for _ in unsynced]
    rows = []
    for lane, row in sorted(lanes.items()):
        tip, base_tip = row["git_commit"], base_tips[row["base"]]
        row |= {"ahead": graph.count(tip, base_tip, *forks[lane]), "behind": graph.count(base_tip, tip) if tip else 0}
        row |= {"base_rewritten": bool(base_tip) and graph.count(tip, base_tip) > row["ahead"], "copied": 0}
        if row["ahead"] and row["behind"] and graph.count(hosted.get(row["base"]), tip):
            _discount_copies(repo, trust, row, base_tip, noted_forks(repo, lane, row["base"]))
        if row["state"] != _FOREIGN or row["ahead"]:
            rows.append(row)
            steps += _next_step(row, bool(row["ahead"] and not base_tip and row["base"] != repo.current_branch()))
        for remote in remotes:
            if tip and (theirs := refs.get(f"refs/remotes/{remote}/{lane}")) and theirs != tip and row["ahead"]:
                ahead, behind = graph.count(tip, theirs), graph.count(theirs, tip)
                unsynced.append({"branch": lane, "remote": remote, "ahead": ahead, "behind": behind})
                others = added_by_others(repo, lane, row["base"], theirs, tip, base_tip) if ahead and behind else []
                steps.append(_sending(remote, lane, ahead, behind, others))
    if not rows:
        steps.append({"command": "tovio agent new NAME --scope GLOB", "why": "give an agent a token"})
    return {"lanes": rows, "unsynced": unsynced, "next": steps}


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
    return _facts(leaf, tip, state, chain.expires_at, staged, conflicts)


def _foreign_row(repo: Repository, trust: Trust, lane: str, tip: str) -> Json | None:
    """A lane whose token is not in this clone is known by its commits."""
    from tovio.lanes.changes import read_change
    from tovio.lanes.verify import token_in_history

    token, conflicts = token_in_history(repo, trust, lane, tip), read_change(repo, trust, tip).conflicts_on(lane)
    return _facts(token, tip, _FOREIGN, None, 0, len(conflicts)) if token else None


def _facts(token: Token, tip: str | None, state: str, expires_at: str | None, staged: int, conflicts: int) -> Json:
    names = {"agent": token.name, "lane": token.lane, "base": token.base, "task": token.task, "git_commit": tip}
    return names | {"state": state, "expires_at": expires_at, "staged": staged, "conflicts": conflicts}


def _discount_copies(repo: Repository, trust: Trust, row: Json, base_tip: str | None, forks: list[str]) -> None:
    """What a host has squashed or rebased onto the base is not ahead. If it has, it has changed the lane's files."""
    from tovio.git.tree import Tree, differences

    if forks and repo.resolve(forks[0]):
        base, fork, tip = Tree(repo, repo.tree_of(base_tip)), repo.tree_of(forks[0]), repo.tree_of(row["git_commit"])
        if all(base.file(path) == old for path, old, _ in differences(repo, fork, tip)):
            return
    from tovio.lanes.work import Work

    work = Work(repo, trust, row["lane"], row["base"], row["git_commit"], base_tip)
    if work.copied:
        row |= {"ahead": len(set(work.remaining) - work.copied), "copied": len(work.copied)}


def _unsent_trust(repo: Repository, trust: Trust, remotes: list[str]) -> Iterator[Json]:
    for remote in remotes[:1]:
        theirs = repo.resolve(f"refs/remotes/{remote}/{BRANCH}")
        if theirs != trust.tip:
            span = f"{trust.tip}...{theirs}" if theirs else trust.tip
            sides = repo.git.run("rev-list", "--left-right", span, "--")
            behind = sides.count(">") if theirs else 0
            yield {"branch": BRANCH, "remote": remote, "ahead": len(sides.split()) - behind, "behind": behind}


def _sending(remote: str, lane: str, ahead: int, behind: int, others: list[str]) -> Json:
    if others:
        return {"command": f"git log {lane}..{remote}/{lane}", "why": "a forced push would delete what others added"}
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
        (row["copied"] and (is_live or has_work), f"tovio update {name}", "its base has taken its commits"),
        (row["state"] == "expired" and is_unfinished, f"tovio agent renew {name}", "it has not finished"),
        (row["conflicts"], f"tovio diff {name}", "ask the agent to resolve its conflicts"),
        (row["ahead"], f"tovio diff {name}", f"review its work, then: tovio land {name}"),
        (is_live and row["behind"] and not has_work, f"tovio update {name}", "its base has moved"),
        (not is_live and not has_work, f"tovio agent remove {name}", "it has finished"),
    )  # fmt: skip
    return [{"command": command, "why": why} for applies, command, why in steps if applies][:1]
