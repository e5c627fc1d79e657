"""Protected files in a human's index and work tree, as policies and keys come."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from mcpcore.enforcement import Prohibition
from tovio.errors import TovioError
from tovio.git.objects import Entry
from tovio.git.process import Git, encode
from tovio.git.repository import Repository
from tovio.git.tree import printable
from tovio.gitfilter.clear_files import in_clear
from tovio.gitfilter.patterns import pathspecs
from tovio.gitfilter.seen import Seen
from tovio.trust.branch import Trust
from tovio.trust.sealing import Keyring, as_stored, is_outdated, is_sealed, is_under, seal_of

# What `git ls-files -v` calls a file that git is told not to look at. To replace its entry would clear that.
_FLAGS = {"--skip-worktree": "Ss", "--assume-unchanged": "hs"}


def tracked(git: Git, globs: Collection[str]) -> dict[str, Entry]:
    """The index's regular files under the globs, without those that are in the middle of a merge."""
    paths, rows = Prohibition(globs), (row.partition("\t") for row in list_under(git, globs, "ls-files", "--stage"))
    entries = {path: Entry(*facts.split()[:2]) for facts, _, path in rows if facts.endswith(" 0")}
    return {path: entry for path, entry in entries.items() if entry.kind == "file" and paths.matches(path)}


def states(repo: Repository, globs: Collection[str]) -> dict[str, str]:
    """The letter that `git ls-files -v` has for each file: `H` if it is tracked and unchanged, `?` if untracked.

    It takes in every file that is under one of the globs, from the root or from any directory.
    """
    if not repo.has_work_tree:
        return {}
    rows = list_under(repo.git, globs, "ls-files", "-v", "--cached", "--others", "--exclude-standard")
    changed = _refresh(repo, globs)
    return {row[2:]: "C" if row[0] == "H" and row[2:] in changed else row[0] for row in rows}


def _refresh(repo: Repository, globs: Collection[str]) -> set[str]:
    """Has git compare the files under the globs with the index, and returns those that differ."""
    rows = list_under(repo.git, globs, "status", "--porcelain", "--no-renames", "-uno", "--ignore-submodules")
    return {row[3:] for row in rows if row[1] != " "}


def list_under(git: Git, globs: Collection[str], *command: str, stdin: bytes = b"") -> list[str]:
    """The fields that a command prints for the files under the globs, and for a few others."""
    git = git.with_variables(GIT_LITERAL_PATHSPECS="0")
    return git.run(*command, "-z", "--", *pathspecs(globs), stdin=stdin).split("\0")[:-1] if globs else []


def seal_index(repo: Repository, trust: Trust, keyring: Keyring, before: dict[str, str] | None = None) -> list[str]:
    """Stages a sealed version of each protected file that lacks one in today's format.

    `before` are the files' states from before a new policy. What is sealed with a key that is not here stays so.
    """
    blobs, seen = {}, Seen(repo)
    for path, entry in _tracked(repo, trust.protected):
        blob, policy = repo.read(entry.oid), trust.policy_for(path)
        if policy and (is_outdated(blob) or not is_under(blob, policy)):
            before = states(repo, trust.protected) if before is None else before
            # Line ends, LFS and other filters no longer apply to it, so its blob would not give the file back.
            content = Path(repo.root, path).read_bytes() if before.get(path) == "H" else blob
            with suppress(TovioError):
                plaintext = keyring.open(as_stored(content) or content)
                blobs[path] = entry.mode, keyring.seal(policy, plaintext)
                seen.add(blobs[path][1], plaintext)
            keyring.wipe()
    if blobs:
        put_in_index(repo, blobs, before or {})
        _refresh(repo, trust.protected)
    return list(blobs)


def put_in_index(repo: Repository, blobs: dict[str, tuple[str, bytes]], before: dict[str, str]) -> None:
    """Stages these modes and blobs as they are, and keeps the flags that `before` shows."""
    batch = repo.batch()
    rows = [f"{mode} {batch.add('blob', blob)}\t{path}" for path, (mode, blob) in blobs.items()]
    repo.write(batch)
    repo.git.run("update-index", "-z", "--index-info", stdin=_listed(*rows))
    for flag, letters in _FLAGS.items():
        if flagged := [path for path in blobs if before.get(path, "H") in letters]:
            repo.git.run("update-index", flag, "-z", "--stdin", stdin=_listed(*flagged))


def tracked_in_clear(repo: Repository, trust: Trust) -> list[str]:
    """Protected files that reached the branch in clear: by `git mv` in a clone that is not set up, or on a host."""
    return in_clear(repo, trust, _tracked(repo, trust.protected))


def open_work_tree(repo: Repository, trust: Trust, keyring: Keyring) -> list[str]:
    """Checks out again each untouched file that was checked out without the filter, or before its key was here.

    Returns those that are now plaintext.
    """
    stale, opened = [], []
    for path, entry in _tracked(repo, trust.filtered):
        with suppress(TovioError, OSError):
            content, blob = Path(repo.root, path).read_bytes(), repo.read(entry.oid)
            if (seal := seal_of(blob)) and keyring.has(seal.key) and as_stored(content) == blob:
                opened.append(path)
            elif content != blob and (as_stored(content) == blob or content == _widened(blob)):
                stale.append(path)
    check_out_again(repo.git, [*stale, *opened])
    return opened


def _widened(blob: bytes) -> bytes:
    """The blob as a clone that is not set up checks it out."""
    return blob.decode(errors="replace").encode("utf-32-le")


def check_out_again(git: Git, paths: list[str]) -> None:
    for path in paths:
        os.unlink(os.path.join(git.directory, path))  # git would take it to be up to date
    if paths:
        git.run("checkout-index", "--index", "--ignore-skip-worktree-bits", "-z", "--stdin", stdin=_listed(*paths))


def show_as_changed(repo: Repository, globs: list[str]) -> list[str]:
    """Without the filter, an opened file differs from its sealed blob. Git sees so only once the file is touched."""
    paths = [path for path, entry in _tracked(repo, globs) if is_sealed(repo.read(entry.oid))]
    for path in paths:
        with suppress(FileNotFoundError):
            os.utime(os.path.join(repo.root, path))
    return list(map(printable, paths))


def _tracked(repo: Repository, globs: Collection[str]) -> Iterable[tuple[str, Entry]]:
    return tracked(repo.git, globs).items() if repo.has_work_tree else ()


def _listed(*items: str) -> bytes:
    return encode("".join(f"{item}\0" for item in items))
