"""Three-way merges of trees, path by path. Renames are not followed: that could carry an edit out of its scope."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tovio.git import diff3
from tovio.git.content import is_binary
from tovio.git.loose import Batch
from tovio.git.objects import Entry
from tovio.git.repository import Repository
from tovio.git.tree import Tree, as_file, as_tree, differences
from tovio.lanes.changes import Conflict
from tovio.trust.branch import Trust
from tovio.trust.sealing import Keyring, is_sealed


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
    paths: list[str]  # where it differs from ours, or has a conflict
    batch: Batch


def steps(repo: Repository, ours: str, theirs: str) -> Iterator[Step]:
    """What a merge of two commits has to decide. Whatever is not named stays as ours has it."""
    bases = [repo.tree_of(base) for base in repo.merge_bases(ours, theirs)] or [None]
    return _steps(repo, bases, repo.tree_of(ours), repo.tree_of(theirs), "")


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


def merge(repo: Repository, trust: Trust, keyring: Keyring, ours: str, theirs: str) -> Merge:
    """Merge two commits in memory. Where there is a conflict, the tree keeps our side."""
    tree, batch, conflicts, paths = Tree(repo, repo.tree_of(ours)), repo.batch(), [], []
    for step in steps(repo, ours, theirs):
        outcome = _merge_file(repo, trust, keyring, step, batch) if step.is_contested else step.theirs
        if outcome == step.ours:
            continue
        below = differences(repo, as_tree(step.ours), as_tree(step.theirs), prefix=f"{step.path}/")
        paths += [path for path, _, _ in below] or [step.path]
        if isinstance(outcome, str):
            conflicts.append(Conflict(step.path, outcome, step.base, step.ours, step.theirs))
        else:
            tree.put(step.path, outcome)
    keyring.wipe()
    return Merge(tree.save(batch), conflicts, paths, batch)


def _merge_file(repo: Repository, trust: Trust, keyring: Keyring, step: Step, batch: Batch) -> Entry | str:
    """The merged file, or the kind of conflict."""
    if not step.ours or not step.theirs:
        return "modify/delete"
    if as_tree(step.ours) or as_tree(step.theirs):
        return "file/directory"
    if any(side and side.kind != "file" for side in (step.base, step.ours, step.theirs)):
        return "binary" if step.base else "add/add"
    policy = trust.policy_for(step.path)
    blobs = [repo.read(side.oid) if side else b"" for side in (step.base, step.ours, step.theirs)]
    base, ours, theirs = map(keyring.open, blobs) if policy else blobs
    if ours == theirs or (step.base and base in (ours, theirs)):  # under two keys, or with only a mode changed
        content = theirs if ours == base else ours
    elif not step.base:
        return "add/add"
    elif any(map(is_binary, (base, ours, theirs))):
        return "binary"
    else:
        pieces = diff3.merge(base, ours, theirs)
        if diff3.regions_of(pieces):
            return "text"
        content = diff3.join(pieces, [])
    mode = merged_mode(step.base, step.ours, step.theirs)
    if content == ours and is_sealed(blobs[1]):  # sealing it again, under a newer key, would be a change of nothing
        return Entry(mode, step.ours.oid)
    return Entry(mode, batch.add("blob", keyring.seal(policy, content) if policy else bytes(content)))


def merged_mode(base: Entry | None, ours: Entry, theirs: Entry) -> str:
    return theirs.mode if base and base.mode == ours.mode else ours.mode
