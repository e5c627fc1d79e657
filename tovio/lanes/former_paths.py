"""Finds the paths at which protected content lay in clear before it was sealed, so that the gate can follow it.

It needs no key. A file that a commit deletes is taken for the source of a protected file that the commit adds if they
have the same name or size. If no deleted file has, each of them is taken for it, since a move may also edit.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache
from posixpath import basename
from typing import NamedTuple

from mcpcore.enforcement import Scope
from tovio.errors import TovioError
from tovio.git.objects import Entry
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
    def size(blob: str) -> int:
        return plaintext_size(repo.read(blob))

    def policy_of(path: str, blob: str) -> str | None:
        if policy := trust.policy_for(path):
            return policy.name
        return sealed_by(trust, repo.read(blob)) if trust.is_filtered(path) and blob.strip("0") else None

    @cache
    def now_protected() -> list[tuple[str, str]]:
        trees = (Tree(repo, repo.tree_of(tip)) for tip in tips)
        return [(path, entry.oid) for tree in trees for path, entry in protected_files(trust, tree)]

    for rows in _commits(repo, tips, since):
        deleted = [row for row in rows if row.status == "D" and not trust.policy_for(row.path)]
        for row in rows:
            policy = policy_of(row.path, row.blob) or policy_of(row.old_path, row.old_blob)
            if policy and not trust.policy_for(row.path):
                former[row.path] = policy
            if row.status == "R":
                if policy := policy or former.get(row.path):
                    former[row.old_path] = policy
            elif policy and row.status != "D":
                alike = [
                    d for d in deleted if basename(d.path) == basename(row.path) or size(d.old_blob) == size(row.blob)
                ]
                former |= {each.path: policy for each in alike or (deleted if row.status == "A" else [])}
        for row in deleted:  # the copy under the policy may have been made in another commit
            for path, blob in now_protected():
                if basename(path) == basename(row.path) and size(blob) == size(row.old_blob):
                    former[row.path] = policy_of(path, blob) or ""
    return former


def _commits(repo: Repository, tips: Sequence[str], since: Sequence[str]) -> Iterator[list[_Row]]:
    """What each commit but a merge did to ordinary files, newest first."""
    commits = repo.git.run("rev-list", "--topo-order", "--no-merges", *tips, *(f"^{oid}" for oid in since), "--")
    flags = "--stdin", "--root", "-r", "-z", "--raw", "--find-renames"
    fields = iter(repo.git.run("diff-tree", *flags, stdin=f"{commits}\n".encode()).split("\0") if commits else ())
    rows: list[_Row] = []
    for field in fields:
        if field.startswith(":"):
            old_mode, mode, old_blob, blob, status = field[1:].split()
            old_path = next(fields)
            path = next(fields) if status.startswith("R") else old_path
            if "160000" not in (old_mode, mode):
                rows.append(_Row(status[0], old_path, path, old_blob, blob))
        else:  # the next commit's id, or the end
            yield rows
            rows = []
