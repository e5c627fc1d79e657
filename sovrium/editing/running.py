"""The instance that is running on a project, ours or upstream's, as its lock file describes it."""

import os
from typing import Any

from sovrium.project import Project
from sovrium.status import pid_is_alive
from sovrium.stored import read_versioned


def lock_path(project: Project) -> str:
    return os.path.join(project.lock_directory, "lock")


def running_instance(project: Project) -> dict[str, Any] | None:
    lock = read_versioned(lock_path(project))
    return lock if lock and pid_is_alive(lock.get("pid")) else None


def is_upstreams(lock: dict[str, Any] | None) -> bool:
    return lock is not None and "version" not in lock


def reload_hint(lock: dict[str, Any] | None, config_hash: str) -> str:
    """How a caller can tell whether a change on disk has become live."""
    if lock is None:
        return "No instance is running, so the change is only on disk. `sovrium start` will serve it."
    if is_upstreams(lock):  # its hash covers the root file alone
        return (
            "An instance is running. If it is watching, `seq` in _config_status goes up and `lastReload.outcome`"
            " says whether it took the change; otherwise it must be restarted."
        )
    if not lock.get("watch"):
        return f"An instance is running without --watch. Once restarted, it reports configHash {config_hash}."
    return (
        f"An instance is running and watching. It has taken the change when _config_status reports configHash"
        f" {config_hash}; if `state` is rejected, `lastReload.findings` says why."
    )
