"""The files that a check sees, laid out in a folder that is kept and brought up to date by difference.

A run takes the kept folder by renaming it, and gives it back only if it is whole. So two runs never share one, and a
run that is killed leaves nothing half-made for the next.
"""

from __future__ import annotations

import json
import os
import shutil
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import NamedTuple

from tovio.git.objects import EXECUTABLE, Entry
from tovio.git.repository import Repository
from tovio.git.tree import Tree, differences, lineage
from tovio.permissions import make_directory
from tovio.trust.crypto import digest, random_id
from tovio.trust.sealing import is_sealed

_VERSION = 1  # a copy of any other version is made again
_LAYING_OUT_SECONDS = 3600


class Files(NamedTuple):
    """A tree with a stage on it, and the part of it that a check may see."""

    tree: str | None
    staged: Mapping[str, Entry | None]
    read: Callable[[Iterable[str]], Iterator[bytes]]
    shows: Callable[[str], bool]
    rules: object  # JSON that changes whenever `shows` could answer otherwise


@contextmanager
def laid_out(repo: Repository, owner: str, files: Files, seconds: float) -> Iterator[str]:
    """A folder with the files, for the caller alone to read during some seconds. Each owner has a copy kept."""
    kept = _kept(repo, owner)
    store = os.path.dirname(kept)
    make_directory(repo.cache_directory)
    os.makedirs(store, mode=0o700, exist_ok=True)
    for name in os.listdir(store):
        if name.startswith("until-") and int(name.split("-")[1]) < time.time():
            _remove(os.path.join(store, name))
    taken = os.path.join(store, f"until-{int(time.time() + seconds + _LAYING_OUT_SECONDS)}-{random_id()}")
    with suppress(FileNotFoundError):
        os.rename(kept, taken)
    try:
        _update(repo, taken, files)
    except BaseException:
        _remove(taken)
        raise
    try:
        yield os.path.join(taken, "files")
    finally:
        try:
            os.rename(taken, kept)
        except OSError:  # another run has given one back
            _remove(taken)


def forget_copy(repo: Repository, owner: str) -> None:
    _remove(_kept(repo, owner))


def _kept(repo: Repository, owner: str) -> str:
    user = digest(os.fsencode(os.path.expanduser("~")))[-8:]  # a repository may be shared, and a copy is private
    return os.path.join(repo.cache_directory, f"checks-{user}", digest(owner.encode())[-16:])


def _update(repo: Repository, copy: str, files: Files) -> None:
    folder, record = os.path.join(copy, "files"), os.path.join(copy, "state.json")
    rules = digest(json.dumps([_VERSION, files.rules]).encode())
    try:
        with open(record, "rb") as file:
            state = json.load(file)
    except (FileNotFoundError, ValueError):
        state = {}
    if state.get("rules") != rules or (state["tree"] and not repo.resolve(state["tree"])):
        _remove(copy)
        os.makedirs(folder)
        state = {"tree": None, "staged": {}}
    were_staged = {path: entry and Entry(*entry) for path, entry in state["staged"].items()}
    tree = Tree(repo, files.tree)
    changed = {path: new for path, _, new in differences(repo, state["tree"], files.tree)}
    changed |= {path: tree.file(path) for path in were_staged}
    changed |= files.staged
    unchanged = {path for path, entry in were_staged.items() if changed[path] == entry}
    wanted = {path: entry for path, entry in changed.items() if path not in unchanged and files.shows(path)}
    _write(folder, wanted, files, is_empty=not (state["tree"] or were_staged))
    with open(record, "w") as written:
        json.dump({"rules": rules, "tree": files.tree, "staged": dict(files.staged)}, written)


def _write(folder: str, entries: Mapping[str, Entry | None], files: Files, is_empty: bool) -> None:
    """Nothing is written or removed through a symbolic link, which an agent may have pointed anywhere."""
    paths = [path for path in entries if {"", ".", "..", ".git"}.isdisjoint(path.replace(os.sep, "/").split("/"))]
    for path in [] if is_empty else paths:
        *parents, place = (os.path.join(folder, step) for step in lineage(path))
        if not any(map(os.path.islink, parents)):
            with suppress(OSError):  # it was not there, or its folder still has other files
                os.unlink(place)
                for parent in reversed(parents):
                    os.rmdir(parent)
    blobs = {path: entry for path in paths if (entry := entries[path]) and entry.kind != "submodule"}
    made = {""}
    for (path, entry), content in zip(blobs.items(), files.read(entry.oid for entry in blobs.values()), strict=True):
        if is_sealed(content):
            continue
        for parent in lineage(path)[:-1]:
            if parent not in made:
                place = os.path.join(folder, parent)
                if os.path.islink(place) or not os.path.isdir(place):
                    os.mkdir(place)
                made.add(parent)
        place = os.path.join(folder, path)
        if entry.kind == "symlink" and os.name == "posix":
            os.symlink(os.fsdecode(content), place)
        else:
            with open(place, "xb") as file:
                file.write(content)
            if entry.mode == EXECUTABLE:
                os.chmod(place, 0o755)


def _remove(folder: str) -> None:
    shutil.rmtree(folder, ignore_errors=True)
