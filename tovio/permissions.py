"""The files that we keep in a repository. They take its `core.sharedRepository`, or else are private to their user."""

from __future__ import annotations

import os
import stat
from contextlib import suppress

_GROUP, _EVERYBODY, _PRIVATE = 0o660, 0o664, 0o600
_MODES = dict.fromkeys(["group", "true", "yes", "on", "1"], _GROUP) | dict.fromkeys(
    ["all", "world", "everybody", "2"], _EVERYBODY
)


def shared_mode(setting: str) -> int:
    """The mode for a file, given the value of `core.sharedRepository` as git-config describes it."""
    if setting.isdecimal() and int(setting, 8) > 2:
        return int(setting, 8) & 0o666
    return _MODES.get(setting.lower().lstrip("0"), _PRIVATE)


def set_mode(path: str, mode: int) -> None:
    """A directory can be entered by whoever can read it, and passes its group on."""
    if os.path.isdir(path):
        mode |= mode >> 2 & 0o111 | (stat.S_ISGID if mode & 0o060 else 0)
    with suppress(PermissionError):  # it is another user's, who gave it its mode
        os.chmod(path, mode)


def set_modes(directory: str, mode: int, depth: int = 1) -> None:
    """Gives the mode to a directory, and to its files and those of its directories."""
    set_mode(directory, mode)
    for entry in os.scandir(directory):
        with suppress(FileNotFoundError, PermissionError):
            if entry.is_dir(follow_symlinks=False) and depth:
                set_modes(entry.path, mode, depth - 1)
            elif entry.is_file(follow_symlinks=False):
                set_mode(entry.path, mode | entry.stat().st_mode & 0o111)


def inherit_mode(path: str) -> None:
    """Makes a new file or directory as open to others as the directory that it is in, whatever the umask."""
    set_mode(path, os.stat(os.path.dirname(path)).st_mode & 0o666)


def make_directory(path: str) -> None:
    """Makes a directory of ours, if it is missing. It is shared if its parent passes its group on, as git's then do."""
    if not os.path.isdir(path):
        make_directory(parent := os.path.dirname(path))
        with suppress(FileExistsError):
            os.mkdir(path, 0o700)
            if os.stat(parent).st_mode & stat.S_ISGID:
                inherit_mode(path)


def replace_file(path: str, content: bytes, mode: int) -> None:
    """Writes a file durably and in one step, since git may be reading it."""
    if not os.path.isdir(directory := os.path.dirname(path)):
        os.mkdir(directory)
        inherit_mode(directory)
    with open(draft := f"{path}.{os.urandom(8).hex()}", "wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    os.chmod(draft, mode)
    os.replace(draft, path)


def read_file(path: str) -> bytes:
    """Empty if there is no such file."""
    with suppress(FileNotFoundError, NotADirectoryError, IsADirectoryError), open(path, "rb") as file:
        return file.read()
    return b""
