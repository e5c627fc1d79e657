"""Whether commits may land: judged from the commits and the trust branch alone, so any clone can do it, keyless."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from itertools import islice, takewhile

from mcpcore.enforcement import Denied, Permit
from tovio.errors import TovioError
from tovio.git.objects import Entry
from tovio.git.repository import Repository
from tovio.git.tree import Tree, as_tree, build, changed_by, differences, lineage, printable
from tovio.lanes.changes import FORMAT_1_1, Change, Original, history, read_change
from tovio.lanes.merge import Merger, Scope, may_follow, steps
from tovio.lanes.protected_attributes import require_same_attributes
from tovio.lanes.work import Work
from tovio.trust.branch import ATTRIBUTES_FILE, Trust
from tovio.trust.permit import PolicyPermit, explain
from tovio.trust.sealing import Keyring, seal_of
from tovio.trust.tokens import Token, is_within

_SEARCH_DEPTH = 1000
_REMOVED = "rests on a human who has been removed"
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
        self._obliterated = {*trust.state.tombstones, *(each.change_id for each in trust.state.tombstones.values())}

    def problems(self, oid: str) -> list[str]:
        change = read_change(self._repo, self._trust, oid)
        try:
            return list(self._problems(change))
        except TovioError as error:
            if error.reason in ("git", "storage"):
                raise
            return [f"is refused: {error}"]

    def may_write(self, path: str) -> bool:
        """Whether the path is in the scope of any commit that has been judged."""
        return path in self._vouched or any(permit.in_scope(path) for permit in self._permits.values())

    def scope_of(self, changes: Iterable[Change]) -> Scope:
        """What the agents who made some changes may write."""
        chains = (chain for change in changes for chain in (change.chain, *(each.chain for each in change.originals)))
        permits = {self._permit(chain) for chain in chains if chain}
        return lambda path: any(permit.allows(path, "write") for permit in permits)

    def _permit(self, chain: tuple[Token, ...]) -> Permit:
        """Expiry is the server's to enforce: a commit's date is only its author's word."""
        if (key := " ".join(token.signature for token in chain)) not in self._permits:
            self._permits[key] = PolicyPermit([token.as_grant() for token in chain], self._trust, now=float("-inf"))
        return self._permits[key]

    def _problems(self, change: Change) -> Iterator[str]:
        commit = change.commit
        ids = {commit.oid, change.id, *change.original_ids, *(oid for each in change.originals for oid in each.ids)}
        if not self._obliterated.isdisjoint(ids):
            yield "was obliterated"
        elif commit.oid in self._accepted and not change.chain:
            for path, _, new in changed_by(self._repo, commit.oid):
                self._vouched.update(lineage(path))
                if len(commit.parents) < 2:
                    yield from self._sealing(path, new)
        elif change.problem:
            if len(commit.parents) != 2 or not self._is_clean_merge(change):
                yield change.problem
        elif not is_within(change.fields["lane"], self._lane):
            yield f"was made for another lane, {change.fields['lane']}"
        elif change.chain and not change.originals:
            yield from self._agents_commit(change)
        elif not self._trust.is_human(change.signed_by):
            yield _REMOVED
        else:
            yield from self._carried(change) if change.originals else self._merge(change)

    def _agents_commit(self, change: Change) -> Iterator[str]:
        repo, commit, lane = self._repo, change.commit, change.fields["lane"]
        if len(commit.parents) > 1:
            yield "is a merge, which only a human may sign"
        yield from self._authority(Original([commit.oid], change.fields, change.chain, [], []))
        permit = self._permit(change.chain)
        parent = repo.commit(commit.parents[0]).oid if commit.parents else None
        was_open = read_change(repo, self._trust, parent).conflicts_on(lane) if parent else {}
        resolved = set(change.fields.get("resolves", ()))
        if not (resolved <= was_open.keys() and change.conflicts_on(lane).items() <= was_open.items()):
            yield "names a conflict that is not open"
        files = {path: new for path, _, new in changed_by(repo, commit.oid)}
        try:
            for path in sorted({*files, *resolved}):
                require_edit(permit, path, files.get(path), resolved)
        except Denied as denial:
            yield f"goes beyond its token: {explain(denial)}"
        else:
            yield from self._content(change, files)

    def _carried(self, change: Change) -> Iterator[str]:
        """The originals are gone, so what the commit itself changes is held against their chains."""
        commit = change.commit
        if len(commit.parents) > 1:
            yield "is carried, and a merge"
        resolved: dict[Permit, set[str]] = {}
        for original in change.originals:
            if original.chain:
                yield from self._authority(original._replace(ids=[*original.ids, commit.oid]))
                resolved.setdefault(self._permit(original.chain), set()).update(original.fields.get("resolves", ()))
        vouched = {place for original in change.originals for path in original.paths for place in lineage(path)}
        self._vouched |= vouched
        files = {path: new for path, _, new in changed_by(self._repo, commit.oid)}
        for path, new in files.items():
            permitted = (
                each.allows(path, "write" if new else "delete")
                or (not paths.isdisjoint(lineage(path)) and each.allows(path, "conflict:resolve"))
                for each, paths in resolved.items()
            )
            if path not in vouched and not any(permitted):
                yield f"goes beyond its token: it changes `{printable(path)}`"
                return
        yield from self._content(change, files)

    def _authority(self, original: Original) -> Iterator[str]:
        """What is wrong with the token under which an agent made a commit."""
        if not is_within(original.fields["lane"], self._lane):
            yield f"was made for another lane, {original.fields['lane']}"
        if not self._trust.is_human(original.chain[0].authorized_by):
            yield _REMOVED
        for token in original.chain:
            key = token.signing_key
            is_revoked = key in self._trust.state.revocations and key not in original.before_revocation
            if is_revoked and self._spared(key).isdisjoint(original.ids):
                yield f"was made after {token.name} was revoked"
        try:
            self._permit(original.chain).require("commit")
        except Denied as denial:
            yield f"goes beyond its token: {explain(denial)}"

    def _content(self, change: Change, files: dict[str, Entry | None]) -> Iterator[str]:
        repo = self._repo
        for path, new in files.items():
            yield from self._sealing(path, new)
        self._check_attributes(change, files)
        # A tree with a name twice, or an odd mode, could show git something other than it has shown us.
        if build(repo, repo.tree_of(repo.first_parent(change.commit.oid)), files, repo.batch()) != change.commit.tree:
            yield "has a malformed tree"

    def _check_attributes(self, change: Change, files: dict[str, Entry | None]) -> None:
        """A file in conflict is held against the base's side, once the conflict is resolved."""
        if not self._trust.policies:
            return
        repo, lane, parent = self._repo, change.fields["lane"], self._repo.first_parent(change.commit.oid)
        before, after = Tree(repo, repo.tree_of(parent)), Tree(repo, change.commit.tree)
        was_open = read_change(repo, self._trust, parent).conflicts_on(lane) if parent else {}
        for path in {*files, *was_open}.difference(change.conflicts_on(lane)):
            old = was_open[path].theirs if path in was_open else before.file(path)
            # Lines that were written before the policy will come before ours, where they do no harm.
            if path != ATTRIBUTES_FILE or (old and b"filter=tovio" in repo.read(old.oid)):
                require_same_attributes(self._trust, before, path, old, after.file(path), repo.read)

    def _is_clean_merge(self, change: Change) -> bool:
        """Whether a merge that nobody signed, such as a host's, holds just what merging its parents gives."""
        first, second = change.commit.parents
        if any(read_change(self._repo, self._trust, parent).conflicts_on(self._lane) for parent in (first, second)):
            return False
        merged = Merger(self._repo, self._trust, Keyring(None, lambda _: None)).commits(first, second, self.may_write)
        return not merged.conflicts and merged.tree == change.commit.tree

    def _merge(self, change: Change) -> Iterator[str]:
        repo, commit = self._repo, change.commit
        if len(commit.parents) != 2:
            yield "is signed by a human, but is not a merge"
            return
        merged, renamed = Tree(repo, commit.tree), set()
        for old, new in change.fields.get("renames", ()) if change.fields["format"] == FORMAT_1_1 else ():
            if not may_follow(self._trust, self.may_write, old, new):
                yield f"follows the rename of `{printable(old)}`, which leaves the lane's scope or a policy"
            renamed.add(new)
            yield from self._sealing(new, merged.file(new))
        decided = {step.path: step for step in steps(repo, *commit.parents)}
        for path, step in decided.items():
            found = merged.get(path)
            if not step.is_contested:
                below = differences(repo, as_tree(step.theirs), as_tree(found), prefix=f"{path}/")
                differing = ({each for each, _, _ in below} if as_tree(found) else set()) or {path}
                if found != step.theirs and not differing <= renamed:
                    yield f"does not take `{printable(path)}` from the one side that changed it"
            elif not self.may_write(path):
                yield f"decides `{printable(path)}`, which is outside the lane's scope"
            elif found != step.ours:
                yield from self._sealing(path, found)
        for path, _, _ in changed_by(repo, commit.oid):
            if path not in renamed and decided.keys().isdisjoint(lineage(path)):
                yield f"changes `{printable(path)}`, which the merged side had not changed"

    def _sealing(self, path: str, entry: Entry | None) -> Iterator[str]:
        if entry and entry.kind == "file" and (policy := self._trust.policy_for(path)):
            seal = seal_of(blob := self._repo.read(entry.oid))
            if blob and (not seal or (seal.policy, self._trust.state.keys.get(seal.key)) != (policy.name, policy.name)):
                yield f"has `{printable(path)}` without the seal of the policy `{policy.name}`"

    def _spared(self, key: str) -> set[str]:
        """The commits that were on the key's lanes when it was revoked."""
        if key not in self._before_revocation:
            tips = self._trust.state.revocations[key].tips
            reached = (
                self._repo.git.run("rev-list", "--ignore-missing", "--stdin", stdin="\n".join(tips).encode())
                if tips
                else ""
            )
            self._before_revocation[key] = {*tips, *reached.split()}
        return self._before_revocation[key]


def judge(work: Work, to_carry: bool = False) -> tuple[Verifier, list[str]]:
    """What is wrong with a lane's own commits, across all parents, and the verifier that has seen them.

    A human's own merges are not carried, so what they decided does not matter `to_carry` the lane.
    """
    repo, trust, lane, own = work.repo, work.trust, work.lane, set(work.own)
    verifier, problems = Verifier(repo, trust, lane, work.accepted), list[tuple[str, str]]()
    for number, oid in enumerate(work.own, 1):
        repo.activity = f"checking commit {number} of {len(own)}"
        if to_carry and len(work.parents[oid]) == 2 and trust.is_human(work.change(oid).signed_by):
            continue
        # Git does not list what lies behind a graft, even if it has it.
        found = verifier.problems(oid) if work.parents[oid] == repo.commit(oid).parents else [_CUT_OFF]
        problems += [(oid, problem) for problem in dict.fromkeys(found)]
    for change in takewhile(lambda change: change.commit.oid in own, history(repo, trust, work.tip)):
        if dropped := _dropped_conflicts(repo, trust, lane, change):
            problems.append((change.commit.oid, f"leaves the conflict in `{printable(dropped[0])}` unresolved"))
    return verifier, [f"{lane}: commit {oid[:12]} {problem}" for oid, problem in problems]


def count_landed(work: Work) -> int:
    """The lane's latest signed commits that the base has. They were judged by the policies of their day."""
    landed = (each for each in history(work.repo, work.trust, work.tip) if each.commit.oid not in work.parents)
    signed = takewhile(lambda change: is_within(change.fields.get("lane", ""), work.lane), landed)
    return sum(1 for _ in islice(signed, _SEARCH_DEPTH))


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


def token_in_history(repo: Repository, trust: Trust, lane: str, tip: str) -> Token | None:
    """The lane's latest token, for a clone that did not issue it."""
    chains = (change.chain for change in islice(history(repo, trust, tip), _SEARCH_DEPTH))
    return next((token for chain in chains for token in chain if token.lane == lane), None)


def base_in_history(repo: Repository, trust: Trust, lane: str, tip: str) -> str | None:
    token = token_in_history(repo, trust, lane, tip)
    return token.base if token else None
