"""Snapshots of a project's files, and going back to one.

A snapshot is a directory that appears whole or not at all. Undo needs no journal: it keeps what it will overwrite, sets
aside the snapshots that it passed, and only then restores, so that after a crash the same snapshot is found again.
"""

import json
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, suppress
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from sovrium import disk
from sovrium.disk import VERSION, read_versioned
from sovrium.editing.target import is_writable
from sovrium.loading import SUFFIXES, Config
from sovrium.project import Project

KEPT = 20
WAIT_SECONDS = 30
MANIFEST = ".snapshot"  # no config file can have this name

_STAMP = "%Y-%m-%dT%H-%M-%S-%f"
_ENTRY = re.compile(r"\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d-\d{3}Z-\w+")


class Copy(NamedTuple):
    path: str
    data: bytes


# Both go by a file's name, and have None for a file that does not exist.
State = Mapping[str, bytes | None]
Copies = Mapping[str, Copy | None]


class Undone(NamedTuple):
    snapshot: str
    files: list[str]
    kept: str  # the directory with what was overwritten


class History:
    """Call `record` and `undo` inside `lock()`."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._directory = os.path.join(project.data_directory, "history")
        self._staging = os.path.join(self._directory, ".staging")

    def lock(self) -> AbstractContextManager[None]:
        """Keeps out every other write, undo and reload of this project."""
        return disk.locked(os.path.join(self._project.data_directory, "history.lock"), WAIT_SECONDS)

    def record(self, config: Config, also: State | None = None) -> str:
        """See to it that the newest snapshot holds a config's files, and `also`. Returns its name."""
        state = {file.name: file.data for file in config.files if _belongs(file.name)} | dict(also or {})
        entries = self._entries()
        newest = self._copies(entries[-1]) if entries else {}
        same = {name: copy for name, copy in newest.items() if (name, copy and copy.data) in state.items()}
        if entries and len(same) == len(state) and not self._changed(newest):
            return entries[-1]
        name = f"{_stamp_after(entries)}-{config.hash}"
        self._store(state, os.path.join(self._directory, name), same)
        for oldest in entries[: 1 - KEPT]:
            disk.move(os.path.join(self._directory, oldest), self._staging)
            self._clear_staging()
        return name

    def undo(self, prepare: Callable[[State], None]) -> Undone | None:
        """Go back to the newest snapshot that differs from the disk, if any does. `prepare` sees the changes first."""
        passed: list[str] = []
        for entry in reversed(self._entries()):
            if changed := self._changed(self._copies(entry)):
                prepare({name: copy and copy.data for name, copy in changed.items()})
                return Undone(entry, list(changed), self._restore(changed, passed))
            passed.append(entry)
        return None

    def _restore(self, copies: Copies, passed: list[str]) -> str:
        undone = os.path.join(self._directory, "undone")
        disk.make_directory(undone)
        aside = tempfile.mkdtemp(prefix=_stamp_after([]) + "-", dir=undone)
        disk.sync_directory(undone)
        kept = os.path.join(aside, "overwritten")
        self._store({name: disk.read(self._project.path(name)) for name in copies}, kept, {})
        for newer in passed:  # left in place, these would differ afterwards, and the next undo would bounce back
            disk.move(os.path.join(self._directory, newer), os.path.join(aside, newer))
        for name, copy in copies.items():
            if copy is None:
                disk.remove(self._project.path(name))
            else:
                disk.replace(self._project.path(name), copy.data, disk.mode_of(copy.path))
        return kept

    def _entries(self) -> list[str]:
        if not os.path.isdir(self._directory):
            return []
        names = [entry.name for entry in os.scandir(self._directory) if entry.is_dir(follow_symlinks=False)]
        return sorted(filter(_ENTRY.fullmatch, names))

    def _copies(self, entry: str) -> Copies:
        snapshot, project = os.path.join(self._directory, entry), self._project
        manifest = read_versioned(os.path.join(snapshot, MANIFEST)) or {}
        # Upstream's snapshots have no manifest, and their paths start from the root file.
        root = None if manifest else project.config_file()
        folder = os.path.dirname(root) if root else project.directory
        copies: dict[str, Copy | None] = {}
        for path in _files(snapshot):
            name = project.name_of(folder + path.removeprefix(snapshot))
            if name and _belongs(name):
                copies[name] = Copy(path, disk.read(path) or b"")
        absent = manifest.get("absent")
        return copies | {name: None for name in (absent if isinstance(absent, list) else ()) if isinstance(name, str)}

    def _changed(self, copies: Copies) -> Copies:
        """A history may have come with a download, so it gets to change only what a write could."""
        return {
            name: copy
            for name, copy in copies.items()
            if not disk.holds(self._project.path(name), copy and copy.data) and is_writable(self._project, name)
        }

    def _store(self, state: State, destination: str, same: Copies) -> None:
        self._clear_staging()
        disk.make_directory(self._directory)
        os.mkdir(self._staging, 0o700)  # config files may hold secrets
        try:
            for name, data in state.items():
                if data is not None:
                    _copy(
                        os.path.join(self._staging, name), data, disk.mode_of(self._project.path(name)), same.get(name)
                    )
            manifest = {"version": VERSION, "absent": [name for name, data in state.items() if data is None]}
            disk.create(os.path.join(self._staging, MANIFEST), json.dumps(manifest).encode(), None)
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


def _stamp_after(entries: list[str]) -> str:
    """The time, to the millisecond. Name order is history, so it never goes back, whatever the clock does."""
    moment = datetime.now(UTC).replace(tzinfo=None)
    if entries:
        moment = max(moment, datetime.strptime(entries[-1].partition("Z")[0], _STAMP) + timedelta(milliseconds=1))
    return moment.strftime(_STAMP)[:-3] + "Z"
