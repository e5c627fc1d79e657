"""Changes several files of a project as one: all or none, across a crash, and never over a person's save.

A journal names the files first. Each new content is then written beside its file, and exchanged with it. What comes
out of an exchange is checked, since a person's editor takes no lock. After a crash, whoever next loads the project
finishes a transaction that had exchanged any file, and abandons one that had not.
"""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from hashlib import sha256
from typing import NamedTuple

from mcpcore.enforcement import Denied, normalize
from sovrium import disk
from sovrium.project import DATA_DIRECTORY, Project

WAIT_SECONDS = 30

_RUN_STATE = "backups config-files consent database.db* displaced history history.lock journal lock lock.* status.json*"
_OWN_NAMES = [*_RUN_STATE.split(), "withheld", "*.sovrium-tmp", ".gitignore"]


class Swap(NamedTuple):
    """One file, with the bytes that it has and is to have. None stands for no file."""

    path: str
    old: bytes | None
    new: bytes | None
    mode: int | None = None  # for a file that is created


class Overtaken(Exception):
    """Someone else saved the file at `path`, so nothing was changed."""

    def __init__(self, path: str) -> None:
        self.path = path


def make_run_directory(project: Project, directory: str) -> None:
    """Hide the data or lock directory from git and other users. In one that is shared, hide only our files."""
    disk.make_directory(directory)
    own = "|".join(re.escape(name).replace(r"\*", ".*") for name in _OWN_NAMES)
    is_shared = directory == project.directory or not all(re.fullmatch(own, name) for name in os.listdir(directory))
    if is_shared and directory != project.path(DATA_DIRECTORY):
        disk.ignore(directory, [f"/{name}" for name in _OWN_NAMES if name != ".gitignore"])
    elif directory == project.data_directory:
        disk.make_private(directory)
    else:
        disk.ignore(directory, ["*"])


@contextmanager
def locked(project: Project) -> Iterator[None]:
    """Keep out every other write, undo and migration of this project, and deal with what a crash left half done."""
    make_run_directory(project, project.data_directory)
    with disk.locked(os.path.join(project.data_directory, "history.lock"), WAIT_SECONDS):
        _recover(project)
        yield


def state_swap(project: Project, name: str, new: bytes | None) -> Swap:
    """A change to a file in the data directory."""
    path = os.path.join(project.data_directory, name)
    return Swap(path, disk.read(path), new, 0o600)


def commit(project: Project, swaps: Sequence[Swap]) -> None:
    """Makes the changes, inside `locked`. If it raises, as with `Overtaken` or `OSError`, no file has changed."""
    done: list[Swap] = []
    if not swaps:
        return
    try:
        _stage(project, swaps)
        for swap in swaps:
            if not disk.holds(swap.path, swap.old):
                raise Overtaken(swap.path)
            _put(swap.path, exists=swap.old is not None, will_exist=swap.new is not None)
            done.append(swap)
        _sync(swap.path for swap in swaps)
        for swap in swaps:
            if swap.old is not None and not disk.holds(disk.temporary_for(swap.path), swap.old):
                raise Overtaken(swap.path)
    except BaseException:
        for swap in reversed(done):  # should this fail too, the journal stays, and the transaction is finished later
            if disk.holds(swap.path, swap.new):
                _put(swap.path, exists=swap.new is not None, will_exist=swap.old is not None)
            _keep_if_unknown(project, swap.path, _digest(swap.old), _digest(swap.new))
        _sync(swap.path for swap in done)
        _clear(project, [swap.path for swap in swaps])
        raise
    _clear(project, [swap.path for swap in swaps])


def _stage(project: Project, swaps: Sequence[Swap]) -> None:
    files = [{**_place(project, swap.path), "old": _digest(swap.old), "new": _digest(swap.new)} for swap in swaps]
    for swap in swaps:
        disk.discard(disk.temporary_for(swap.path))
    disk.create(project.journal, disk.versioned(files=files), 0o600)
    for swap in swaps:
        if swap.new is not None:
            disk.make_directory(os.path.dirname(swap.path))
            disk.create(disk.temporary_for(swap.path), swap.new, disk.mode_of(swap.path) or swap.mode)
    _sync([project.journal, *(swap.path for swap in swaps)])


def _put(path: str, *, exists: bool, will_exist: bool) -> None:
    """Trade a file for its temporary one. Either may be absent."""
    temporary = disk.temporary_for(path)
    if exists and will_exist:
        return disk.exchange(temporary, path)
    if exists:
        return os.replace(path, temporary)
    try:
        os.link(temporary, path)  # unlike a rename, this fails if a file has appeared there
    except FileExistsError:
        raise Overtaken(path) from None
    except OSError:  # not every file system has hard links
        return os.replace(temporary, path)
    return os.unlink(temporary)


def _keep_if_unknown(project: Project, path: str, *known: object) -> None:
    """A save that an exchange took out, and that a later save keeps from going back, is put where it can be found."""
    data = disk.read(disk.temporary_for(path))
    if data and _digest(data) not in known:
        directory = os.path.join(project.data_directory, "displaced")
        disk.make_private(directory)
        disk.create(os.path.join(directory, f"{disk.stamp_after([])}-{os.path.basename(path)[-200:]}"), data, 0o600)


def _recover(project: Project) -> None:
    if not os.path.lexists(project.journal):
        return
    listed = (disk.read_versioned(project.journal) or {}).get("files")
    files = {
        path: (each.get("old"), each.get("new"))
        for each in (listed if isinstance(listed, list) else ())
        if isinstance(each, dict) and (path := _path(project, each))
    }
    now = {path: _digest(disk.read(path)) for path in files}
    if any(old != new == now[path] for path, (old, new) in files.items()):
        for path, (old, new) in files.items():
            if old == now[path] != new and _digest(disk.read(disk.temporary_for(path))) == new:
                with suppress(Overtaken):
                    _put(path, exists=old is not None, will_exist=new is not None)
            _keep_if_unknown(project, path, old, new)
        _sync(files)
    _clear(project, list(files))


def _place(project: Project, path: str) -> dict[str, str]:
    """A path as the journal has it, which still holds after the project has been moved."""
    name = project.name_of(path)
    return (
        {"config": name}
        if name and not project.protection(name)
        else {"state": os.path.relpath(path, project.data_directory)}
    )


def _path(project: Project, place: dict[str, object]) -> str | None:
    """A journal may have come with a download, so it reaches neither a protected location nor through a link."""
    base, name = (
        (project.directory, place["config"]) if "config" in place else (project.data_directory, place.get("state"))
    )
    try:
        name = normalize(str(name), base)
    except Denied:
        return None
    path = os.path.join(os.path.realpath(base), *name.split("/"))
    is_plain = os.path.realpath(path) == path and (os.path.isfile(path) or not os.path.lexists(path))
    return path if is_plain and not ("config" in place and project.protection(name)) else None


def _clear(project: Project, paths: list[str]) -> None:
    for path in paths:
        with suppress(OSError):
            os.unlink(disk.temporary_for(path))
    disk.discard(project.journal)


def _sync(paths: Iterable[str]) -> None:
    for directory in set(map(os.path.dirname, paths)):
        if os.path.isdir(directory):
            disk.sync_directory(directory)


def _digest(data: bytes | None) -> str | None:
    return None if data is None else sha256(data).hexdigest()
