"""Files that survive a crash whole, private directories, and a lock that does not outlive its process."""

import errno
import json
import os
import stat
import sys
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from typing import Any

from sovrium.errors import NewerFormat

VERSION = 1  # upstream's files have none
MAX_BYTES = 16 << 20
STAMP = r"\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d-\d{3}Z"

_STAMP_FORMAT = "%Y-%m-%dT%H-%M-%S-%f"


def read(path: str) -> bytes | None:
    """A file's bytes, or None if there is no such file."""
    try:
        with open(path, "rb") as stream:
            return stream.read()
    except FileNotFoundError:
        return None


def read_versioned(path: str) -> dict[str, Any] | None:
    """The JSON object in a file, or None if there is anything else there. Raises `NewerFormat`."""
    if not os.path.isfile(path):  # opening a FIFO would block
        return None
    try:
        with open(path, "rb") as stream:
            found = json.loads(stream.read(MAX_BYTES), parse_constant=lambda _: None)
    except (OSError, ValueError, RecursionError):
        return None
    if not isinstance(found, dict):
        return None
    if type(found.get("version")) is int and found["version"] > VERSION:
        raise NewerFormat(f"{path} has format version {found['version']}: it needs a newer sovrium.")
    return found


def holds(path: str, data: bytes | None) -> bool:
    """Whether there is a regular file with these bytes; for None, whether there is nothing."""
    if data is None:
        return not os.path.lexists(path)
    return os.path.isfile(path) and os.path.getsize(path) == len(data) and read(path) == data


def mode_of(path: str) -> int | None:
    return stat.S_IMODE(os.stat(path).st_mode) if os.path.exists(path) else None


def create(path: str, data: bytes, mode: int | None) -> None:
    """Write a new file through to the disk. Without a mode, it gets the usual one."""
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o666 if mode is None else mode)) as stream:
        if mode is not None:
            os.chmod(path, mode)  # the umask may have narrowed it
        stream.write(data)
        stream.flush()
        os.fsync(stream.fileno())


def versioned(**members: object) -> bytes:
    """The content of a file for `read_versioned`."""
    return json.dumps({"version": VERSION, **members}).encode()


def temporary_for(path: str) -> str:
    """Always the same name for one file, so that what a crash leaves can be found."""
    directory, name = os.path.split(path)
    return os.path.join(directory, f".{zlib.crc32(os.fsencode(name)):08x}.sovrium-tmp")


def discard(path: str) -> None:
    with suppress(FileNotFoundError, NotADirectoryError):
        os.unlink(path)


def exchange(one: str, other: str) -> None:
    """Give each of two files the other's name. `other` names a whole file at every moment."""
    if sys.platform != "win32":
        import ctypes

        library, names = ctypes.CDLL(None), (os.fsencode(one), os.fsencode(other))
        here, swap = -100, 2  # Linux's AT_FDCWD; its RENAME_EXCHANGE, which is also macOS's RENAME_SWAP
        if hasattr(library, "renameat2") and library.renameat2(here, names[0], here, names[1], swap) == 0:
            return
        if hasattr(library, "renamex_np") and library.renamex_np(*names, swap) == 0:
            return
    # Not every file system can do it in one step. Here a save that lands between the next two calls goes unseen.
    displaced, mode = read(other), mode_of(other)
    os.replace(one, other)
    if displaced is not None:
        create(one, displaced, mode)


def move(source: str, destination: str) -> None:
    os.replace(source, destination)
    sync_directory(os.path.dirname(destination))


def make_directory(path: str) -> None:
    if not os.path.isdir(path):
        parent = os.path.dirname(path)
        if parent != path:
            make_directory(parent)
        os.makedirs(path, exist_ok=True)
        sync_directory(parent)


def make_private(directory: str) -> None:
    """See to it that a directory is there, that no other user can enter it, and that git passes over it."""
    make_directory(directory)
    if (mode_of(directory) or 0) & 0o077:
        with suppress(PermissionError):  # it may be another user's, or on a disk that has no modes
            os.chmod(directory, 0o700)
    ignore(directory, ["*"])


def ignore(directory: str, patterns: list[str]) -> None:
    """See to it that a directory's `.gitignore` has these patterns."""
    path = os.path.join(directory, ".gitignore")
    lines = (read(path) or b"").decode(errors="replace").splitlines()
    missing = [pattern for pattern in patterns if pattern not in lines]
    if missing and "*" not in lines and not os.path.islink(path):
        with open(path, "a", encoding="utf-8") as stream:
            stream.write("\n" * bool(lines) + "".join(f"{pattern}\n" for pattern in missing))


def stamp_after(names: list[str]) -> str:
    """The time, to the millisecond. It sorts after the last of these stamped names, whatever the clock does."""
    moment = datetime.now(UTC).replace(tzinfo=None)
    if names:
        moment = max(moment, datetime.strptime(names[-1].partition("Z")[0], _STAMP_FORMAT) + timedelta(milliseconds=1))
    return moment.strftime(_STAMP_FORMAT)[:-3] + "Z"


def sync_directory(path: str) -> None:
    if sys.platform != "win32":  # which cannot open a directory, and journals its entries anyway
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def locked(path: str, wait: float) -> Iterator[None]:
    """Hold a lock that other processes respect. Raises TimeoutError. The file stays: deleting it would be a race."""
    make_directory(os.path.dirname(path))
    deadline = time.monotonic() + wait
    with open(path, "ab") as stream:
        while not _try_lock(stream.fileno()):
            if time.monotonic() >= deadline:
                raise TimeoutError(errno.ETIMEDOUT, "another sovrium process is holding the lock", path)
            time.sleep(0.005)
        yield


def _try_lock(descriptor: int) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True
