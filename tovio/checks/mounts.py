"""What a mount may not hold. Every agent that can run a check can read its mounts."""

from __future__ import annotations

import os
import stat
import time
from collections.abc import Iterable, Iterator
from functools import lru_cache

from tovio.checks.check import Check
from tovio.checks.host import is_inside, private_folders
from tovio.errors import TovioError
from tovio.git.repository import Repository
from tovio.git.tree import Tree, lineage, printable
from tovio.trust.branch import Trust

_SETTLED_NANOSECONDS = 2 * 10**9  # a folder that changes again sooner may keep its modification time


def check_mounts(repo: Repository, trust: Trust, check: Check, *trees: Tree) -> None:
    """Refuse a mount that would show a check what a token may not read. HEAD and the trees have the tracked files."""
    for mount in check.mounts:
        tracked = [*trees, Tree(repo, repo.tree_of(repo.resolve("HEAD")))]
        if problem := next(_problems(repo, trust, check, os.path.join(repo.root, mount), tracked), None):
            raise TovioError("bad-mount", mount=printable(mount), problem=problem)


def names_in_git(repo: Repository, path: str) -> Iterator[tuple[str, str]]:
    """Each work tree in which a path lies, as it is spelled or as it resolves, with the path's name there."""
    for folder in {repo.root, *repo.work_tree_folders()}:
        for place in {os.path.normpath(path), os.path.realpath(path)}:
            if is_inside(place, folder):
                yield folder, os.path.relpath(place, folder).replace(os.sep, "/")


def _problems(repo: Repository, trust: Trust, check: Check, path: str, trees: list[Tree]) -> Iterator[str]:
    """Agents see these, so they name nothing inside the mount."""
    real = os.path.realpath(path)
    if not os.path.exists(real):
        yield "does not exist"
    for folder, name in private_folders(repo, check).items():
        if is_inside(folder, real) or is_inside(real, folder):
            yield f"holds {name}, or lies in it"
    names = tuple(sorted(name for _, name in names_in_git(repo, path)))
    for name in names:
        # A tracked link on the way to it would let whoever changes the link choose what is mounted.
        if name == "." or any(tree.get(name) or any(map(tree.file, lineage(name))) for tree in trees):
            yield "holds a tracked file"
    if os.path.isdir(real):
        yield from _walk(trust, real, names)
    elif problem := _judge(trust, os.path.basename(real), stat.S_ISREG(os.stat(real).st_mode), names):
        yield problem


def _walk(trust: Trust, top: str, names: tuple[str, ...]) -> Iterator[str]:
    pending, now = [""], time.time_ns()
    while pending:
        folder = pending.pop()
        changed = os.stat(f"{top}/{folder}").st_mtime_ns
        problem, below = _scan(trust, top, names, folder, changed if now - changed > _SETTLED_NANOSECONDS else now)
        pending += below
        if problem:
            yield problem


@lru_cache(maxsize=2**16)
def _scan(trust: Trust, top: str, names: tuple[str, ...], folder: str, version: int) -> tuple[str | None, list[str]]:
    """What is wrong in one folder of a mount, and the folders in it. It is read again only once it has changed."""
    with os.scandir(f"{top}/{folder}") as listing:
        entries = list(listing)
    for entry in entries:
        is_ordinary = entry.is_symlink() or entry.is_file() or entry.is_dir()
        if problem := _judge(trust, entry.name, is_ordinary, (f"{name}/{folder}{entry.name}" for name in names)):
            return problem, []
    return None, [f"{folder}{entry.name}/" for entry in entries if entry.is_dir(follow_symlinks=False)]


def _judge(trust: Trust, name: str, is_ordinary: bool, paths: Iterable[str]) -> str | None:
    if name == ".git":
        return "holds a `.git`"
    if not is_ordinary:
        return "holds a socket, a pipe or a device"
    return "holds a protected file" if trust.policies and any(map(trust.policy_for, paths)) else None
