"""Three-way merges of trees, path by path.

A rename is followed only if both names are in the lane's write scope, and under the same policy or none. Otherwise it
could carry an edit to where its agent may not write, or a secret out from under its seal.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from tovio.errors import TovioError
from tovio.git import diff3
from tovio.git.content import is_binary
from tovio.git.loose import Batch
from tovio.git.objects import Entry
from tovio.git.repository import Repository
from tovio.git.tree import Tree, as_file, as_tree, differences
from tovio.lanes.changes import Conflict
from tovio.trust.branch import Trust
from tovio.trust.sealing import Keyring, is_sealed

Scope = Callable[[str], bool]  # whether the lane may write a path


class Step(NamedTuple):
    """A file or directory that their side changed, to something other than ours has."""

    path: str
    base: Entry | None
    ours: Entry | None
    theirs: Entry | None
    is_contested: bool  # ours changed it too


class Merge(NamedTuple):
    tree: str
    conflicts: list[Conflict]
    steps: list[Step]  # where it differs from ours, or has a conflict
    batch: Batch
    renames: list[tuple[str, str]]  # those that were followed

    def paths(self, repo: Repository) -> list[str]:
        """The files of its steps."""
        found: list[str] = []
        for step in self.steps:
            below = differences(repo, as_tree(step.ours), as_tree(step.theirs), prefix=f"{step.path}/")
            found += [path for path, _, _ in below] or [step.path]
        return found


def steps(repo: Repository, ours: str, theirs: str) -> Iterator[Step]:
    """What a merge of two commits has to decide. Whatever is not named stays as ours has it."""
    return _steps(repo, _base_trees(repo, ours, theirs), repo.tree_of(ours), repo.tree_of(theirs), "")


def _base_trees(repo: Repository, ours: str, theirs: str) -> list[str | None]:
    return [repo.tree_of(base) for base in repo.merge_bases(ours, theirs)] or [None]


def _steps(
    repo: Repository, bases: Sequence[str | None], ours: str | None, theirs: str | None, prefix: str
) -> Iterator[Step]:
    mine, yours = repo.tree(ours), repo.tree(theirs)
    for name in sorted({name for name, _ in mine.items() ^ yours.items()}):
        path, our, their = prefix + name, mine.get(name), yours.get(name)
        before = {repo.tree(base).get(name) for base in bases}
        if not as_tree(our) and not as_tree(their):
            before = set(map(as_file, before))  # a directory that was here is gone on both sides
        if before == {their}:
            continue
        if before == {our}:
            yield Step(path, our, our, their, is_contested=False)
        elif not as_file(our) and not as_file(their):
            yield from _steps(repo, list(map(as_tree, before)), as_tree(our), as_tree(their), f"{path}/")
        else:  # where several merge bases disagree, none is trusted to tell who changed what
            yield Step(path, as_file(*before) if len(before) == 1 else None, our, their, is_contested=True)


def may_follow(trust: Trust, scope: Scope, old: str, new: str) -> bool:
    return scope(old) and scope(new) and trust.policy_for(old) == trust.policy_for(new)


class Merger:
    """Merges in memory. Where there is a conflict, the tree keeps our side."""

    def __init__(self, repo: Repository, trust: Trust, keyring: Keyring) -> None:
        self._repo, self._trust, self._keyring = repo, trust, keyring

    def commits(self, ours: str, theirs: str, scope: Scope | None = None) -> Merge:
        repo = self._repo
        return self.trees(_base_trees(repo, ours, theirs), repo.tree_of(ours), repo.tree_of(theirs), scope)

    def trees(
        self, bases: Sequence[str | None], ours: str | None, theirs: str | None, scope: Scope | None = None
    ) -> Merge:
        """Merges two trees, given those of their merge bases. Without a scope, no rename is looked for."""
        repo, bases = self._repo, bases or [None]
        tree, batch, conflicts, taken = Tree(repo, ours), repo.batch(), {}, []
        for step in _steps(repo, bases, ours, theirs, ""):
            outcome = self._file(step, batch) if step.is_contested else step.theirs
            if outcome == step.ours:
                continue
            taken.append(step)
            if isinstance(outcome, str):
                conflicts[step.path] = Conflict(step.path, outcome, step.base, step.ours, step.theirs)
            else:
                tree.put(step.path, outcome)
        followed, base = [], bases[0] if len(bases) == 1 else None
        for old, step in self._renamed(base, ours, theirs, scope) if base and ours and theirs and scope else ():
            # Something else may stand at the new name or above it.
            if tree.file(step.path) and (step.path not in conflicts or conflicts[step.path].kind == "add/add"):
                outcome = self._file(step, batch)
                conflicts.pop(old, None)
                conflicts.pop(step.path, None)
                if isinstance(outcome, str):
                    conflicts[step.path] = Conflict(step.path, outcome, step.base, step.ours, step.theirs)
                if tree.file(old):
                    tree.put(old, None)
                tree.put(step.path, step.ours if isinstance(outcome, str) else outcome)
                followed.append((old, step.path))
        self._keyring.wipe()
        return Merge(tree.save(batch), list(conflicts.values()), taken, batch, followed)

    def _renamed(self, base: str, ours: str, theirs: str, scope: Scope) -> Iterator[tuple[str, Step]]:
        """Each file that both sides changed and one renamed: its old name, and its versions under the new one."""
        mine, yours = Tree(self._repo, ours), Tree(self._repo, theirs)
        renames = cache(lambda side: self._repo.renames(base, side))
        for old, was, our in differences(self._repo, base, ours):
            if not was or (their := yours.file(old)) == was or (our and their) or not scope(old):
                continue
            our_name, their_name = (
                old if entry else renames(side).get(old) or self._sealed_rename(base, side, old, was)
                for side, entry in ((ours, our), (theirs, their))
            )
            new = our_name if our_name not in (None, old) else their_name
            if new and new != old and may_follow(self._trust, scope, old, new):
                # A side that deleted the file, or gave it a third name, has no version of it here.
                our, their = (
                    side.file(name) if name and name in (old, new) else None
                    for side, name in ((mine, our_name), (yours, their_name))
                )
                is_taken = (our_name != new and mine.get(new)) or (their_name != new and yours.get(new))
                if not is_taken and (our != their or our_name != their_name):
                    yield old, Step(new, was, our, their, is_contested=True)

    def _sealed_rename(self, base: str, side: str, old: str, was: Entry) -> str | None:
        """Git sees no likeness between sealed files. This is the policy's new file that keeps half the old lines."""
        if not (policy := self._trust.policy_for(old)) or was.kind != "file":
            return None
        likeness = {}
        with suppress(TovioError):  # without the key, it stays a conflict
            lines = Counter(diff3.split(self._keyring.open(self._repo.read(was.oid))))
            for path, before, new in differences(self._repo, base, side):
                if not before and new and new.kind == "file" and self._trust.policy_for(path) == policy:
                    others = Counter(diff3.split(self._keyring.open(self._repo.read(new.oid))))
                    likeness[path] = diff3.similarity(lines, others)
        alike = (path for path in likeness if likeness[path] >= diff3.RENAME_SIMILARITY)
        return max(alike, key=likeness.__getitem__, default=None)

    def _file(self, step: Step, batch: Batch) -> Entry | str:
        """The merged file, or the kind of conflict."""
        if not step.ours or not step.theirs:
            return "modify/delete"
        if as_tree(step.ours) or as_tree(step.theirs):
            return "file/directory"
        if any(side and side.kind != "file" for side in (step.base, step.ours, step.theirs)):
            if step.base in (step.ours, step.theirs):  # a link that one side has only renamed
                return step.theirs if step.base == step.ours else step.ours
            return "binary" if step.base else "add/add"
        policy, keyring = self._trust.policy_for(step.path), self._keyring
        blobs = [self._repo.read(side.oid) if side else b"" for side in (step.base, step.ours, step.theirs)]
        base, ours, theirs = map(keyring.open, blobs) if policy else blobs
        if ours == theirs or (step.base and base in (ours, theirs)):  # under two keys, or with only a mode changed
            content = theirs if ours == base else ours
        elif not step.base:
            return "add/add"
        elif any(is_binary(text) or is_sealed(text) for text in (base, ours, theirs)):
            return "binary"
        else:
            pieces = diff3.merge(base, ours, theirs)
            if diff3.regions_of(pieces):
                return "text"
            content = diff3.join(pieces, [])
        mode = merged_mode(step.base, step.ours, step.theirs)
        if content == ours and is_sealed(blobs[1]):  # sealing it again, under a newer key, would change nothing
            return Entry(mode, step.ours.oid)
        return Entry(mode, batch.add("blob", keyring.seal(policy, content) if policy else bytes(content)))


def merged_mode(base: Entry | None, ours: Entry, theirs: Entry) -> str:
    return theirs.mode if base and base.mode == ours.mode else ours.mode
