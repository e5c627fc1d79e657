"""Reads what a running instance has published about itself."""

from __future__ import annotations

import os
import sys

from sovrium.stored import read_versioned

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from sovrium.project import Project


def read_status(project: Project) -> dict[str, Any]:
    """`status.json`, unless there is none to be read or the process that wrote it has died."""
    status = read_versioned(os.path.join(project.lock_directory, "status.json"))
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
