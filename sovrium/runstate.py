"""The two files by which a running instance, ours or upstream's, shows itself: `lock` and `status.json`."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from typing import Any

from sovrium import disk
from sovrium.disk import VERSION, read_versioned
from sovrium.errors import SovriumError
from sovrium.project import Project


def lock_path(project: Project) -> str:
    return os.path.join(project.lock_directory, "lock")


def running_instance(project: Project) -> dict[str, Any] | None:
    lock = read_versioned(lock_path(project))
    return lock if lock and pid_is_alive(lock.get("pid")) else None


def is_upstreams(lock: dict[str, Any] | None) -> bool:
    return lock is not None and "version" not in lock


def status_path(project: Project) -> str:
    return os.path.join(project.lock_directory, "status.json")


def read_status(project: Project) -> dict[str, Any]:
    """`status.json`, unless there is none to be read or the process that wrote it has died."""
    status = read_versioned(status_path(project))
    if status is None or ("pid" in status and not pid_is_alive(status["pid"])):
        return {"state": "not-running"}
    return status


def pid_is_alive(pid: object) -> bool:
    # To os.kill, zero and negative numbers mean groups of processes.
    if type(pid) is not int or not 0 < pid < 2**31:
        return False
    if sys.platform == "win32":  # where os.kill has no signal that does nothing
        import ctypes

        kernel = ctypes.WinDLL("kernel32", use_last_error=True)
        synchronize, access_denied, still_running = 0x100000, 5, 0x102
        if not (handle := kernel.OpenProcess(synchronize, False, pid)):
            return ctypes.get_last_error() == access_denied
        try:
            return bool(kernel.WaitForSingleObject(handle, 0) == still_running)
        finally:
            kernel.CloseHandle(handle)
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    except PermissionError:
        pass  # it is another user's
    return True


class StatusWriter:
    """Writes both files for our own instance. `serve` says which config they describe."""

    def __init__(self, project: Project, database: str, watch: bool) -> None:
        self.port: int | None = None
        self._project = project
        self._private = {"version": VERSION, "database": database, "watch": watch}
        self._facts: dict[str, Any] = {}
        self._seq = 0

    @contextmanager
    def claim(self) -> Iterator[None]:
        """Be the project's one instance, and leave neither file behind."""
        with ExitStack() as stack:
            # The system drops this lock when its holder dies, so it cannot be fooled by a pid that is in use again.
            try:
                stack.enter_context(disk.locked(lock_path(self._project) + ".held", wait=0))
            except TimeoutError:
                raise _already_running(running_instance(self._project)) from None
            if is_upstreams(lock := running_instance(self._project)):  # which takes no such lock
                raise _already_running(lock)
            self._withdraw()
            stack.callback(self._withdraw)
            yield

    def serve(self, config_hash: str, config_path: str) -> None:
        self._facts = {"pid": os.getpid(), "port": self.port, "configHash": config_hash, "configPath": config_path}
        _write(lock_path(self._project), self._facts | self._private)

    def publish(self, state: str, last_reload: dict[str, Any] | None = None) -> None:
        self._seq += 1
        status = {"version": VERSION, "seq": self._seq, "state": state, **self._facts, "updatedAt": now()}
        _write(status_path(self._project), status | ({"lastReload": last_reload} if last_reload else {}))

    def _withdraw(self) -> None:
        for path in (status_path(self._project), lock_path(self._project)):
            disk.discard(path)


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _write(path: str, document: dict[str, Any]) -> None:
    """In one step, but with no wait for the disk: after a power cut these files mean nothing anyway."""
    with open(path + ".tmp", "w", encoding="utf-8") as stream:
        stream.write(json.dumps(document, indent=2) + "\n")
    os.replace(path + ".tmp", path)


def _already_running(lock: dict[str, Any] | None) -> SovriumError:
    process = f" (pid {lock['pid']})" if lock else ""
    return SovriumError(f"An instance is already running on this project{process}. Stop it first.")
