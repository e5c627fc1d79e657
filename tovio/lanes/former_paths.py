"""Finds the paths at which protected content lay in clear before it was sealed, so that the gate can follow it.

It needs no key, so it goes by names and sizes, and errs towards hiding. A deleted file is taken for the source of a
protected one that has ever had its size, or that has its name while no clear file does. If a commit adds a protected
file that is like none of those that it deletes, each of them is taken for the source, since a move may rename and edit.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from posixpath import basename
from typing import NamedTuple

from mcpcore.enforcement import Scope
from tovio.errors import TovioError
from tovio.git.objects import Entry
from tovio.git.process import encode
from tovio.git.repository import Repository
from tovio.git.tree import Tree
from tovio.trust.branch import Trust
from tovio.trust.sealing import plaintext_size, seal_of


class _Row(NamedTuple):
    """One file of a commit. The two paths differ only for a rename."""

    status: str
    old_path: str
    path: str
    old_blob: str
    blob: str


def protected_files(trust: Trust, tree: Tree) -> Iterator[tuple[str, Entry]]:
    """The files of a tree that are under a policy."""
    scopes = [Scope(glob.casefold()) for glob in trust.protected]
    files = tree.walk(lambda directory: any(scope.reaches(directory.casefold()) for scope in scopes))
    return ((path, entry) for path, entry in files if entry.kind == "file" and trust.policy_for(path))


def sealed_by(trust: Trust, blob: bytes) -> str | None:
    """The policy with one of whose keys the blob is sealed. What merely looks sealed is a file like any other."""
    try:
        seal = seal_of(blob)
    except TovioError:
        return None
    return seal.policy if seal and seal.key in trust.state.keys else None


def former_paths(repo: Repository, trust: Trust, tips: Sequence[str], since: Sequence[str]) -> dict[str, str]:
    """Each path whose content was sealed by a commit that `tips` reach and `since` do not, with the policy's name.

    That covers a move under a policy, any earlier renames, and a file that was sealed under a policy now removed.
    """
    former: dict[str, str] = {}

    @cache
    def marks(path: str, blob: str) -> tuple[str, int | str]:
        """The name and the size, by either of which a file is known again. All empty files are not alike."""
        size = plaintext_size(repo.read(blob)) if trust.is_filtered(path) else next(repo.sizes([blob]))
        return basename(path), size or basename(path)

    def policy_of(path: str, blob: str) -> str | None:
        if policy := trust.policy_for(path):
            return policy.name
        return sealed_by(trust, repo.read(blob)) if trust.is_filtered(path) and blob.strip("0") else None

    @cache
    def ever_protected() -> dict[str | int, str]:
        """The policy for each mark of any version of a protected file."""
        trees = (Tree(repo, repo.tree_of(commit)) for commit in (*tips, *since))
        files = {(path, entry.oid) for tree in trees for path, entry in protected_files(trust, tree)}
        paths = frozenset(path for path, _ in files if "\n" not in path)
        # In two parts, since the longer one stays the same while a base moves on.
        files |= _versions(repo, (*tips, *(f"^{oid}" for oid in since)), paths) | _versions(repo, tuple(since), paths)
        found = {mark: policy_of(*file) or "" for file in sorted(files) for mark in marks(*file)}
        for tip in tips:  # a name that clear files have too, such as `__init__.py`, tells nothing
            for path in repo.git.run("ls-tree", "-r", "-z", "--name-only", "--full-tree", tip).split("\0"):
                if basename(path) in found and not trust.policy_for(path) and path not in deleted_anywhere:
                    del found[basename(path)]
        return found

    commits = list(_commits(repo, tips, since))
    deleted_anywhere = {row.path for rows in commits for row in rows if row.status in "DT"}
    for rows in commits:
        clear = [row for row in rows if not trust.policy_for(row.path)]
        deleted = {row.path: marks(row.path, row.old_blob) for row in clear if row.status in "DT"}
        deleted_marks = {mark for each in deleted.values() for mark in each}
        arrived: dict[str | int, str] = {}  # the marks of what this commit puts under a policy
        unexplained = None  # the policy of a new file that is like no deleted one
        for row in rows:
            policy = policy_of(row.path, row.blob) or policy_of(row.old_path, row.old_blob)
            if policy and not trust.policy_for(row.path):
                former[row.path] = policy
            if row.status == "R":
                if policy := policy or former.get(row.path):
                    former[row.old_path] = policy
            elif policy and row.status != "D":
                arrived |= dict.fromkeys(marks(row.path, row.blob), policy)
                if row.status == "A" and deleted_marks.isdisjoint(marks(row.path, row.blob)):
                    unexplained = policy
        for path, each in deleted.items():  # the copy under the policy may have been made in another commit
            if policy := next(filter(None, [*map(arrived.get, each), *map(ever_protected().get, each)]), unexplained):
                former[path] = policy
        for row in clear if arrived else ():  # a move may leave a placeholder behind
            if row.status == "M" and (policy := arrived.get(marks(row.path, row.old_blob)[1])):
                former[row.path] = policy
    return former


@lru_cache(maxsize=4)
def _versions(repo: Repository, revisions: tuple[str, ...], paths: frozenset[str]) -> frozenset[tuple[str, str]]:
    """Each blob that these commits put at one of the paths, after its path."""
    if not (revisions and paths):
        return frozenset()
    commits = repo.git.run("rev-list", "--stdin", stdin=encode("\n".join([*revisions, "--", *paths, ""]))).split()
    rows = (row for _, rows in _diffs(repo, commits, "--no-renames", "-c") for row in rows)
    return frozenset((row.path, row.blob) for row in rows if row.path in paths and row.blob.strip("0"))


def _commits(repo: Repository, tips: Sequence[str], since: Sequence[str]) -> Iterator[list[_Row]]:
    """What each commit did to ordinary files, newest first. A merge counts for the files that no parent has so."""
    commits = repo.git.run("rev-list", "--topo-order", *tips, *(f"^{oid}" for oid in since), "--").split()
    for commit, rows in _diffs(repo, commits, "--find-renames", "-c"):
        if rows[0].old_blob:
            yield rows
        else:
            own = {row.path for row in rows}
            adds = any(row.status in "AR" for row in rows)  # its source may be in one parent alone
            for _, against_parent in _diffs(repo, [commit], "--find-renames", "-m"):
                yield [row for row in against_parent if row.path in own or (adds and row.status == "D")]


def _diffs(repo: Repository, commits: list[str], *flags: str) -> Iterator[tuple[str, list[_Row]]]:
    """Each commit that has rows. A row that compares a merge with all its parents at once has no `old_blob`."""
    request = "".join(f"{commit}\n" for commit in commits).encode()
    output = repo.git.run("diff-tree", "--stdin", "--root", "-r", "-z", "--raw", *flags, stdin=request)
    fields, commit = iter(output.split("\0")), ""
    rows: list[_Row] = []
    for field in fields:
        if field.startswith(":"):
            *facts, old_blob, blob, status = field.lstrip(":").split()
            old_path, is_merge = next(fields), field.startswith("::")
            path = next(fields) if status.startswith("R") and not is_merge else old_path
            if "160000" not in facts:
                kind = "A" if is_merge and "A" in status else status[0]
                rows.append(_Row(kind, old_path, path, "" if is_merge else old_blob, blob))
        else:  # the next commit's id, or the end
            if rows:
                yield commit, rows
            commit, rows = field, []
