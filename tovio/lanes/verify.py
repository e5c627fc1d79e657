"""Whether commits may land: judged from the commits and the trust branch alone, so any clone can do it, keyless."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from itertools import islice, takewhile

from mcpcore.enforcement import Denied, Permit
from tovio.aliases import Json
from tovio.errors import TovioError
from tovio.git.objects import Entry
from tovio.git.repository import Repository
from tovio.git.tree import Tree, build, changed_by, lineage, printable
from tovio.lanes.changes import Change, history, read_change
from tovio.lanes.merge import steps
from tovio.trust.branch import Trust
from tovio.trust.permit import PolicyPermit, explain
from tovio.trust.sealing import seal_of
from tovio.trust.tokens import is_within

_SEARCH_DEPTH = 1000
_CUT_OFF = "is where a shallow clone or a graft hides the parents: run `git fetch --unshallow`"


def require_edit(permit: Permit, path: str, new: Entry | None, resolved: Collection[str]) -> None:
    """Steps 2 to 4 for one path of a commit."""
    is_resolution = resolved and any(place in resolved for place in lineage(path))
    permit.require("conflict:resolve" if is_resolution else "write" if new else "delete", paths=[path])


class Verifier:
    """Judges one lane's commits, oldest first. `accepted` are commits that a human answers for."""

    def __init__(self, repo: Repository, trust: Trust, lane: str, accepted: Collection[str] = ()) -> None:
        self._repo, self._trust, self._lane, self._accepted = repo, trust, lane, accepted
        self._permits: dict[str, Permit] = {}  # of the chains seen so far: together, the lane's scope
        self._vouched: set[str] = set()  # the paths that accepted commits changed
        self._before_revocation: dict[str, set[str]] = {}

    def problems(self, oid: str) -> list[str]:
        change = read_change(self._repo, self._trust, oid)
        try:
            return list(self._problems(change))
        except TovioError as error:
            if error.reason in ("git", "storage"):
                raise
            return [f"is refused: {error}"]

    def _problems(self, change: Change) -> Iterator[str]:
        if change.commit.oid in self._trust.state.tombstones:
            yield "was obliterated"
        elif change.commit.oid in self._accepted and not change.chain:
            for path, _, new in changed_by(self._repo, change.commit.oid):
                self._vouched.update(lineage(path))
                if len(change.commit.parents) < 2:
                    yield from self._sealing(path, new)
        elif change.problem:
            yield change.problem
        elif not is_within(change.fields["lane"], self._lane):
            yield f"was made for another lane, {change.fields['lane']}"
        elif not self._trust.is_human(change.chain[0].authorized_by if change.chain else change.fields["signer"]):
            yield "rests on a human who has been removed"
        else:
            yield from self._agents_commit(change) if change.chain else self._merge(change)

    def _agents_commit(self, change: Change) -> Iterator[str]:
        repo, commit, lane = self._repo, change.commit, change.fields["lane"]
        if len(commit.parents) > 1:
            yield "is a merge, which only a human may sign"
        revocations = self._trust.state.revocations
        for token in change.chain:
            if token.signing_key in revocations and commit.oid not in self._spared(token.signing_key):
                yield f"was made after {token.name} was revoked"
        # Expiry is the server's to enforce: a commit's date is only its author's word.
        permit = PolicyPermit([token.as_grant() for token in change.chain], self._trust, now=float("-inf"))
        self._permits[change.chain[-1].signing_key] = permit
        parent = repo.commit(commit.parents[0]).oid if commit.parents else None
        was_open = read_change(repo, self._trust, parent).conflicts_on(lane) if parent else {}
        resolved = set(change.fields.get("resolves", ()))
        if not (resolved <= was_open.keys() and change.conflicts_on(lane).items() <= was_open.items()):
            yield "names a conflict that is not open"
        files = {path: new for path, _, new in changed_by(repo, commit.oid)}
        try:
            permit.require("commit")
            for path in sorted({*files, *resolved}):
                require_edit(permit, path, files.get(path), resolved)
                yield from self._sealing(path, files.get(path))
        except Denied as denial:
            yield f"goes beyond its token: {explain(denial)}"
        # A tree with a name twice, or an odd mode, could show git something other than it has shown us.
        if build(repo, repo.tree_of(parent), files, repo.batch()) != commit.tree:
            yield "has a malformed tree"

    def _merge(self, change: Change) -> Iterator[str]:
        commit = change.commit
        if len(commit.parents) != 2:
            yield "is signed by a human, but is not a merge"
            return
        merged = Tree(self._repo, commit.tree)
        decided = {step.path: step for step in steps(self._repo, *commit.parents)}
        for path, step in decided.items():
            if not step.is_contested:
                if merged.get(path) != step.theirs:
                    yield f"does not take `{printable(path)}` from the one side that changed it"
            elif path not in self._vouched and not any(permit.in_scope(path) for permit in self._permits.values()):
                yield f"decides `{printable(path)}`, which is outside the lane's scope"
            elif merged.get(path) != step.ours:
                yield from self._sealing(path, merged.get(path))
        for path, _, _ in changed_by(self._repo, commit.oid):
            if decided.keys().isdisjoint(lineage(path)):
                yield f"changes `{printable(path)}`, which the merged side had not changed"

    def _sealing(self, path: str, entry: Entry | None) -> Iterator[str]:
        if entry and entry.kind == "file" and (policy := self._trust.policy_for(path)):
            seal = seal_of(self._repo.read(entry.oid))
            if not seal or (seal.policy, self._trust.state.keys.get(seal.key)) != (policy.name, policy.name):
                yield f"has `{printable(path)}` without the seal of the policy `{policy.name}`"

    def _spared(self, key: str) -> set[str]:
        """The commits that were on the key's lanes when it was revoked."""
        if key not in self._before_revocation:
            tips = self._trust.state.revocations[key].tips
            reached = self._repo.git.run("rev-list", "--ignore-missing", *tips, "--") if tips else ""
            self._before_revocation[key] = set(reached.split())
        return self._before_revocation[key]


def verify_lane(
    repo: Repository, trust: Trust, lane: str, tip: str | None, base_tip: str | None, accepted: Collection[str] = ()
) -> Json:
    """Judge every commit that the lane has and its base lacks, across all parents."""
    landed_already = [f"^{base_tip}"] if base_tip else []
    rows = (
        repo.git.lines("rev-list", "--topo-order", "--reverse", "--parents", tip, *landed_already, "--") if tip else ()
    )
    pending = {oid: parents for oid, *parents in map(str.split, rows)}
    verifier, problems = Verifier(repo, trust, lane, accepted), list[tuple[str, str]]()
    for number, (oid, parents) in enumerate(pending.items(), 1):
        repo.activity = f"checking commit {number} of {len(pending)}"
        # Git does not list what lies behind a graft, even if it has it.
        found = verifier.problems(oid) if parents == repo.commit(oid).parents else [_CUT_OFF]
        problems += [(oid, problem) for problem in found]
    for change in takewhile(lambda change: change.commit.oid in pending, history(repo, trust, tip)):
        if dropped := _dropped_conflicts(repo, trust, lane, change):
            problems.append((change.commit.oid, f"leaves the conflict in `{printable(dropped[0])}` unresolved"))
    # What has landed was judged by the policies of its day, so only its signatures are checked again.
    landed = (change for change in history(repo, trust, tip) if change.commit.oid not in pending)
    signed = takewhile(lambda change: is_within(change.fields.get("lane", ""), lane), landed)
    return {
        "lane": lane,
        "commits": len(pending),
        "landed": sum(1 for _ in islice(signed, _SEARCH_DEPTH)),
        "conflicts": list(map(printable, read_change(repo, trust, tip).conflicts_on(lane))) if tip else [],
        "problems": [f"{lane}: commit {oid[:12]} {problem}" for oid, problem in problems],
    }


def _dropped_conflicts(repo: Repository, trust: Trust, lane: str, change: Change) -> list[str]:
    """The parent's open conflicts that the commit neither resolves nor repeats, which would lose the base's side."""
    parent = repo.first_parent(change.commit.oid)
    was_open = read_change(repo, trust, parent).conflicts_on(lane) if parent else {}
    if not was_open:
        return []
    touched = (place for path, _, _ in changed_by(repo, change.commit.oid) for place in lineage(path))
    resolved = set(change.fields.get("resolves", ()) if change.chain else touched)
    still_open = change.conflicts_on(lane)
    return [path for path, conflict in was_open.items() if path not in resolved and still_open.get(path) != conflict]


def base_in_history(repo: Repository, trust: Trust, lane: str, tip: str) -> str | None:
    """The base that the lane's latest token names, for a clone that did not issue it."""
    chains = (change.chain for change in islice(history(repo, trust, tip), _SEARCH_DEPTH))
    return next((token.base for chain in chains for token in chain if token.lane == lane), None)
