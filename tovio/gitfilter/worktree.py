"""Protected files in a human's index and work tree, as policies and keys come."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from mcpcore.enforcement import Prohibition
from tovio.errors import TovioError
from tovio.git.objects import Entry
from tovio.git.process import encode
from tovio.git.repository import Repository
from tovio.git.tree import printable
from tovio.trust.branch import Trust
from tovio.trust.sealing import Keyring, is_sealed, is_under, seal_of
from tovio.trust.state import Policy

# What `git ls-files -v` calls a file that git is told not to look at. To replace its entry would clear that.
_FLAGS = {"--skip-worktree": "Ss", "--assume-unchanged": "hs"}


def states(repo: Repository) -> dict[str, str]:
    """The letter that `git ls-files -v` has for each file: `H` if it is tracked and unchanged, `?` if untracked."""
    flags = "-z", "-v", "--cached", "--modified", "--others", "--exclude-standard"
    rows = repo.git.run("ls-files", *flags).split("\0")[:-1] if repo.has_work_tree else []
    letters: dict[str, str] = {}
    for row in rows:  # a changed file comes a second time
        letters[row[2:]] = row[0] if letters.get(row[2:], "H") == "H" else letters[row[2:]]
    return letters


def seal_index(repo: Repository, policy: Policy, keyring: Keyring, before: dict[str, str]) -> list[str]:
    """Stage a sealed version of each of a policy's files. `before` are their states from before the policy."""
    batch, sealed = repo.batch(), {}
    for path, entry in _tracked(repo, policy.globs):
        if not is_under(blob := repo.read(entry.oid), policy):
            # Line ends, LFS and other filters no longer apply to it, so its blob would not give the file back.
            content = Path(repo.root, path).read_bytes() if before.get(path) == "H" else blob
            with suppress(TovioError):  # what is sealed with a key that is not here stays so
                oid = batch.add("blob", keyring.seal(policy, keyring.open(content)))
                sealed[path] = f"{entry.mode} {oid}\t{path}"
            keyring.wipe()
    if sealed:
        repo.write(batch)
        repo.git.run("update-index", "-z", "--index-info", stdin=_listed(*sealed.values()))
        for flag, letters in _FLAGS.items():
            flagged = (path for path in sealed if before.get(path, "H") in letters)
            repo.git.run("update-index", flag, "-z", "--stdin", stdin=_listed(*flagged))
        repo.git.run("update-index", "-q", "--refresh", no=(1,))
    return list(sealed)


def staged_in_clear(repo: Repository, trust: Trust) -> Iterator[str]:
    """Each protected file that a commit would change now, and that lacks its policy's seal."""
    flags = "--cached", "--raw", "-z", "--no-abbrev", "--no-renames", "--diff-filter=AMT"
    fields = repo.git.run("diff", *flags).split("\0")
    for facts, path in zip(fields[::2], fields[1::2], strict=False):
        _, mode, old, new, _ = facts.split()
        policy = trust.policy_for(path) if old != new and Entry(mode, new).kind == "file" else None
        if policy and not is_under(repo.read(new), policy):
            yield path


def tracked_in_clear(repo: Repository, trust: Trust) -> list[str]:
    """Protected files that reached the branch in clear: from a clone without the filter, or by a merge on a host."""
    files = _tracked(repo, list(trust.protected))
    return [printable(path) for path, entry in files if not is_sealed(repo.read(entry.oid))]


def open_work_tree(repo: Repository, trust: Trust, keyring: Keyring) -> list[str]:
    """Check out again, as plaintext, each untouched file that was checked out before its key was here."""
    opened = []
    for path, entry in _tracked(repo, trust.filtered):
        with suppress(TovioError, OSError):
            content = Path(repo.root, path).read_bytes()
            if (seal := seal_of(content)) and keyring.has(seal.key) and content == repo.read(entry.oid):
                opened.append(path)
    for path in opened:
        os.unlink(os.path.join(repo.root, path))  # git would take it to be up to date
    if opened:
        flags = "--index", "--ignore-skip-worktree-bits", "-z", "--stdin"
        repo.git.run("checkout-index", *flags, stdin=_listed(*opened))
    return opened


def show_as_changed(repo: Repository, globs: list[str]) -> list[str]:
    """Without the filter, an opened file differs from its sealed blob. Git sees so only once the file is touched."""
    paths = [path for path, entry in _tracked(repo, globs) if is_sealed(repo.read(entry.oid))]
    for path in paths:
        with suppress(FileNotFoundError):
            os.utime(os.path.join(repo.root, path))
    return list(map(printable, paths))


def _tracked(repo: Repository, globs: list[str]) -> Iterator[tuple[str, Entry]]:
    paths, index = Prohibition(globs), repo.index() if repo.has_work_tree and globs else {}
    return ((path, entry) for path, entry in index.items() if entry.kind == "file" and paths.match(path))


def _listed(*items: str) -> bytes:
    return encode("".join(f"{item}\0" for item in items))
