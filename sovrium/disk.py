"""Files that survive a crash whole, and a lock that does not outlive its process."""

import errno
import json
import os
import stat
import sys
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from sovrium.errors import NewerFormat

VERSION = 1  # upstream's files have none
MAX_BYTES = 16 << 20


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


def replace(path: str, data: bytes, mode: int | None = None) -> None:
    """Give a file new bytes in one step. It keeps its mode; `mode` is for a file that is not there."""
    directory, name = os.path.split(path)
    make_directory(directory)
    # Always the same name for one file, so that what a crash leaves is cleared by the next write.
    temporary = os.path.join(directory, f".{zlib.crc32(os.fsencode(name)):08x}.sovrium-tmp")
    try:
        with suppress(FileNotFoundError):
            os.unlink(temporary)
        create(temporary, data, mode_of(path) or mode)
        move(temporary, path)
    except BaseException:
        with suppress(OSError):
            os.unlink(temporary)
        raise


def move(source: str, destination: str) -> None:
    os.replace(source, destination)
    sync_directory(os.path.dirname(destination))


def remove(path: str) -> None:
    os.unlink(path)
    sync_directory(os.path.dirname(path))


def make_directory(path: str) -> None:
    if not os.path.isdir(path):
        parent = os.path.dirname(path)
        if parent != path:
            make_directory(parent)
        os.makedirs(path, exist_ok=True)
        sync_directory(parent)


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
