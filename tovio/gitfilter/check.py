"""What the hooks refuse to commit: a secret in clear, and a line that would let one in from another clone."""

from __future__ import annotations

import os
import shlex
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from tovio.errors import TovioError
from tovio.git.objects import Entry
from tovio.git.repository import Repository
from tovio.gitfilter import gitattributes, hooks
from tovio.gitfilter.seen import Seen
from tovio.gitfilter.worktree import list_under, tracked
from tovio.permissions import read_file
from tovio.trust.branch import ATTRIBUTES_FILE, Trust
from tovio.trust.sealing import MAX_BYTES, Keyring, is_sealed, is_under

_COMMITTED = "HEAD", "MERGE_HEAD", "CHERRY_PICK_HEAD", "REBASE_HEAD"


class Staged(NamedTuple):
    """A change in the index. A side is the id of a regular file, or None."""

    path: str
    old: str | None
    new: str | None


def commit_refusal(repo: Repository, trust: Trust, keyring: Keyring, *, is_early: bool = False) -> str | None:
    """Why what is staged may not be committed, and how to go on.

    The monitor's check `is_early`: it runs before `commit -a` stages its files, so it looks at the work tree too.
    """
    changes = list(_staged(repo))
    stored = [(path, new) for path, _, new in changes if new]
    protected = [(path, new, policy) for path, new in stored if (policy := trust.policy_for(path))]
    if paths := [path for path, new, policy in protected if not is_under(repo.read(new), policy)]:
        remedy = shlex.join(["git", "add", "--renormalize", "--", *(f":(top,literal){path}" for path in paths)])
        return f"Protected files are staged without their seal. Seal them, and go on:\n  {remedy}"
    if not repo.resolve("MERGE_HEAD"):  # what a merge brings was stored before
        if protected:
            hooks.require(repo)
        if any(path.endswith(ATTRIBUTES_FILE) for path, _ in stored):
            from tovio.gitfilter.overrides import staged_override

            if problem := staged_override(repo, trust.protected):
                return problem
    declared = gitattributes.declared(repo)
    for path, new in stored:
        if trust.is_unknown(path, declared) and (blob := repo.read(new)) and not is_sealed(blob):
            raise TovioError("unknown-policy", path=path)
    if paths := _escaping(repo, trust, keyring, [*changes, *(_overwritten(repo, trust) if is_early else ())]):
        return (
            "These hold protected content, at a path that no policy covers, and would be committed in clear. Move "
            "them back, or protect their path with `tovio policy add`. If they are no secret, say so from the top of "
            f"the work tree, and go on:\n  {shlex.join(['tovio', 'unseal', '--', *paths])}"
        )
    return None


def _staged(repo: Repository) -> Iterator[Staged]:
    fields = repo.git.run("diff", "--cached", "--raw", "-z", "--no-abbrev", "--no-renames").split("\0")
    for facts, path in zip(fields[::2], fields[1::2], strict=False):
        old_mode, mode, *oids, _ = facts[1:].split()
        old, new = (
            e.oid if e.kind == "file" and e.oid.strip("0") else None for e in map(Entry, (old_mode, mode), oids)
        )
        if old != new:
            yield Staged(path, old, new)


def _overwritten(repo: Repository, trust: Trust) -> list[Staged]:
    """What `commit -a` would stage outside the policies: edits to sealed files, and copies of protected ones."""
    seen, index, changes = Seen(repo), repo.index(), []
    for path in repo.git.run("diff-files", "--name-only", "-z", "--diff-filter=AM").split("\0")[:-1]:
        file = os.path.join(repo.root, path)
        if index[path].kind == "file" and not trust.is_filtered(path) and os.path.getsize(file) <= MAX_BYTES:
            new = (batch := repo.batch()).add("blob", read_file(file))
            if new != index[path].oid and (new in seen or index[path].oid in seen):
                repo.write(batch)
                changes.append(Staged(path, index[path].oid, new))
    return changes


def _escaping(repo: Repository, trust: Trust, keyring: Keyring, changes: list[Staged]) -> list[str]:
    """The staged files in clear that were sealed, are a copy of a protected file, or resemble one that has gone."""
    seen, found = Seen(repo), {}
    gone = _GoneFiles(repo, trust, keyring, changes)
    for path, old, new in changes:
        if not new or trust.policy_for(path) or seen.is_allowed_in_clear(new):
            continue
        is_released = bool(old) and trust.is_filtered(path)  # removing its policy was the deliberate act
        was_seen = bool(old and old in seen)
        if (gone or was_seen or new in seen) and next(repo.sizes([new])) <= MAX_BYTES:
            before, content = repo.read(old) if old else b"", repo.read(new)
            if is_sealed(content):  # `git mv` brought it, and its plaintext is in the work tree, waiting to be added
                seen.add(content)
            elif content and (
                gone.is_in(content, before)
                or (not old and os.path.basename(path) in gone.names)
                or (not is_released and (new in seen or is_sealed(before)))
            ):
                found[path] = new
    # What a commit has in clear already, as one that is being merged may, was decided there.
    for commit in filter(None, map(repo.resolve, _COMMITTED)) if found else ():
        known = set(repo.git.run("ls-tree", "-r", "--full-tree", "--object-only", commit).split())
        found = {path: oid for path, oid in found.items() if oid not in known}
    return list(found)


class _GoneFiles:
    """The name and the lines of each protected file that the commit deletes, or that is missing from the work tree."""

    def __init__(self, repo: Repository, trust: Trust, keyring: Keyring, changes: list[Staged]) -> None:
        oids = {path: old for path, old, new in changes if old and not new and trust.policy_for(path)}
        deleted = list_under(repo.git, trust.protected, "diff-files", "--name-only", "--diff-filter=D")
        if missing := set(filter(trust.policy_for, deleted)):
            oids |= {path: entry.oid for path, entry in tracked(repo.git, trust.protected).items() if path in missing}
        self._sizes: dict[str, int] = {}
        self._holders: dict[bytes, list[str]] = {}
        self.names = set(map(os.path.basename, oids))
        for oid in set(oids.values()):
            with suppress(TovioError):  # without its key, the work tree never had its plaintext
                for line in (lines := _lines(bytes(keyring.open(repo.read(oid))))):
                    self._holders.setdefault(line, []).append(oid)
                self._sizes[oid] = sum(map(len, lines))

    def __bool__(self) -> bool:
        return bool(self.names)

    def is_in(self, content: bytes, before: bytes) -> bool:
        """Whether a file has gained half of one of them, which is also when git sees a rename."""
        shared = Counter[str]()
        for line in _lines(content) - _lines(before):
            shared.update(dict.fromkeys(self._holders.get(line, ()), len(line)))
        return any(2 * size >= self._sizes[oid] for oid, size in shared.items())


def _lines(content: bytes) -> set[bytes]:
    return {line.strip() for line in content.splitlines()} - {b""}
