"""Snapshots of a project's files, and finding the write that an undo takes back.

A snapshot is a directory that appears whole or not at all. Its mark lists the files that the write after it changed,
and is emptied when that write is undone. What the write put in each file lies beside the mark, so that an undo can tell
it from later edits. A snapshot with no mark is upstream's, or from version 0.1.
"""

import os
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from hashlib import sha256
from typing import Any, NamedTuple

from sovrium import disk
from sovrium.disk import read_versioned
from sovrium.editing.revert import revert
from sovrium.editing.target import is_writable
from sovrium.loading import SUFFIXES, Config
from sovrium.project import Project
from sovrium.transaction import Swap, state_swap

KEPT = 20
MANIFEST, MARK = ".snapshot", ".write"  # no config file can have these names

_ENTRY = re.compile(rf"{disk.STAMP}-\w+")


class Copy(NamedTuple):
    path: str
    data: bytes


# Contents go by a file's name, and are None for a file that does not exist.
State = Mapping[str, bytes | None]
Copies = Mapping[str, Copy | None]


class StepBack(NamedTuple):
    """What an undo would do."""

    snapshot: str
    copies: Copies  # what to restore
    found: State  # what those files hold now
    edited: set[str]  # those that have been edited since the write
    merged: set[str]  # those of them whose copy has the edits in it
    marks: list[Swap]  # to be committed with the files


class History:
    """A project's snapshots. Call each method that changes them inside `transaction.locked`."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._directory = os.path.join(project.data_directory, "history")
        self._staging = os.path.join(self._directory, ".staging")

    def record(self, config: Config, also: State | None = None) -> str:
        """See to it that the newest snapshot holds a config's files, and `also`. Returns its name."""
        state = {file.name: file.data for file in config.files if _belongs(file.name)} | dict(also or {})
        entries = self._entries()
        newest = self._copies(entries[-1]) if entries else {}
        same = {name: copy for name, data in state.items() if ((copy := newest.get(name)) and copy.data) == data}
        if entries and len(same) == len(state) and not self._to_restore(entries[-1], None):
            return entries[-1]
        name = f"{disk.stamp_after(entries)}-{config.hash}"
        self._store(state, os.path.join(self._directory, name), same)
        if len(entries) >= KEPT:  # saves by hand under --watch must not push out a write that could still be undone
            for spare in sorted(entries, key=lambda entry: self._mark(entry) != {})[: 1 - KEPT]:
                disk.move(os.path.join(self._directory, spare), self._staging)
                self._clear_staging()
        return name

    def mark(self, entry: str, written: State) -> list[Swap]:
        """Makes a snapshot the way back from a write."""
        digests = {name: None if data is None else sha256(data).hexdigest() for name, data in written.items()}
        files = {f"{MARK}.{rank}": data for rank, data in enumerate(written.values()) if data is not None}
        files[MARK] = disk.versioned(files=digests)
        return [state_swap(self._project, os.path.join("history", entry, name), data) for name, data in files.items()]

    def last_write(self, permitted: Callable[[Copies], Copies]) -> StepBack | None:
        """The newest write that is still in the files. One that is on record comes before any unmarked snapshot."""
        entries = self._entries()
        marks = {entry: self._mark(entry) for entry in entries}
        for rank, entry in sorted(
            enumerate(entries), key=lambda each: (marks[each[1]] is not None, each[0]), reverse=True
        ):
            copies = self._to_restore(entry, next(iter(entries[rank + 1 :]), None))
            if copies and (step := self._step_back(entry, permitted(copies))).copies:
                spent = [swap for each in entries[rank:] if marks[each] != {} for swap in self.mark(each, {})]
                return step._replace(marks=spent)
        return None

    def _step_back(self, entry: str, copies: Copies) -> StepBack:
        """A file that has been edited since the write keeps those edits, if they can be told from the write's."""
        found = {name: disk.read(self._project.path(name)) for name in copies}
        copies, edited, merged = dict(copies), set(), set()
        for rank, (name, digest) in enumerate((self._mark(entry) or {}).items()):
            if (now := found.get(name)) is None or sha256(now).hexdigest() == digest:
                continue
            edited.add(name)
            copy, written = copies[name], disk.read(os.path.join(self._directory, entry, f"{MARK}.{rank}"))
            if copy is None or written is None or sha256(written).hexdigest() != digest:
                continue
            if (data := revert(name, copy.data, written, now)) == now:  # the write has been taken out by hand
                del copies[name]
            elif data is not None:
                copies[name] = copy._replace(data=data)
                merged.add(name)
        return StepBack(entry, copies, found, edited, merged, [])

    def keep(self, state: State) -> str:
        """Set aside what an undo is about to overwrite, and say where."""
        undone = os.path.join(self._directory, "undone")
        disk.make_directory(undone)
        kept = os.path.join(tempfile.mkdtemp(prefix=disk.stamp_after([]) + "-", dir=undone), "overwritten")
        disk.sync_directory(undone)
        self._store(state, kept, {})
        return kept

    def created_files(self) -> set[str]:
        """The files that a snapshot has as absent, since the write after it created them."""
        return {name for entry in self._entries() for name in _absent(self._manifest(entry))}

    def _to_restore(self, entry: str, successor: str | None) -> Copies:
        """The files that the write after a snapshot changed, and that are not as the snapshot has them."""
        if (mark := self._mark(entry)) == {}:
            return {}
        copies = self._copies(entry)
        if mark:
            copies = {name: copies.get(name) for name in mark}
        elif successor:  # what the next snapshot has unchanged was changed later, by hand
            later = {name: copy and copy.data for name, copy in self._copies(successor).items()}
            copies = {name: copy for name, copy in copies.items() if (name, copy and copy.data) not in later.items()}
        return {
            name: copy
            for name, copy in copies.items()
            if is_writable(self._project, name) and not disk.holds(self._project.path(name), copy and copy.data)
        }

    def _mark(self, entry: str) -> dict[str, Any] | None:
        files = (read_versioned(os.path.join(self._directory, entry, MARK)) or {}).get("files")
        return files if isinstance(files, dict) else None

    def _manifest(self, entry: str) -> dict[str, Any]:
        return read_versioned(os.path.join(self._directory, entry, MANIFEST)) or {}

    def _entries(self) -> list[str]:
        if not os.path.isdir(self._directory):
            return []
        names = [entry.name for entry in os.scandir(self._directory) if entry.is_dir(follow_symlinks=False)]
        return sorted(filter(_ENTRY.fullmatch, names))

    def _copies(self, entry: str) -> Copies:
        snapshot, project = os.path.join(self._directory, entry), self._project
        manifest = self._manifest(entry)
        # Upstream's snapshots have no manifest, and their paths start from the root file.
        root = None if manifest else project.config_file()
        folder = os.path.dirname(root) if root else project.directory
        copies: dict[str, Copy | None] = {}
        for path in _files(snapshot):
            name = project.name_of(folder + path.removeprefix(snapshot))
            if name and _belongs(name):
                copies[name] = Copy(path, disk.read(path) or b"")
        return copies | dict.fromkeys(_absent(manifest))

    def _store(self, state: State, destination: str, same: Copies) -> None:
        self._clear_staging()
        disk.make_private(self._directory)
        os.mkdir(self._staging, 0o700)  # config files may hold secrets
        try:
            for name, data in state.items():
                if data is not None:
                    _copy(
                        os.path.join(self._staging, name), data, disk.mode_of(self._project.path(name)), same.get(name)
                    )
            absent = [name for name, data in state.items() if data is None]
            disk.create(os.path.join(self._staging, MANIFEST), disk.versioned(absent=absent), None)
            disk.create(os.path.join(self._staging, MARK), disk.versioned(files={}), None)
            for directory, _, _ in os.walk(self._staging):
                disk.sync_directory(directory)
            disk.move(self._staging, destination)
        finally:
            self._clear_staging()

    def _clear_staging(self) -> None:
        if sys.platform == "win32":  # which deletes no read-only file
            for path in _files(self._staging):
                os.chmod(path, 0o600)
        shutil.rmtree(self._staging, ignore_errors=True)


def _copy(path: str, data: bytes, mode: int | None, earlier: Copy | None) -> None:
    """Sharing an earlier copy saves a wait for the disk, which would be most of the cost of a write."""
    os.makedirs(os.path.dirname(path), exist_ok=True)
    if earlier and disk.mode_of(earlier.path) == mode:
        with suppress(OSError):  # not every file system has hard links
            return os.link(earlier.path, path)
    return disk.create(path, data, mode)


def _belongs(name: str) -> bool:
    """A root file may be outside the project, or TypeScript. No write reaches it, and so no undo does."""
    return name.lower().endswith(SUFFIXES) and not os.path.isabs(name)


def _files(directory: str) -> Iterator[str]:
    paths = (os.path.join(parent, name) for parent, _, names in os.walk(directory) for name in sorted(names))
    return (path for path in paths if os.path.isfile(path) and not os.path.islink(path))


def _absent(manifest: Mapping[str, Any]) -> list[str]:
    names = manifest.get("absent")
    return [name for name in names if isinstance(name, str) and "\0" not in name] if isinstance(names, list) else []
