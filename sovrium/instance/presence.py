"""How an instance shows that it is running: its claim on the project, `lock` and `status.json`."""

import json
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from sovrium.editing import disk
from sovrium.editing.running import is_upstreams, lock_path, running_instance
from sovrium.errors import SovriumError
from sovrium.loading import Config
from sovrium.project import Project
from sovrium.stored import VERSION


class Presence:
    def __init__(self, project: Project, database: str, watch: bool) -> None:
        self.port: int | None = None
        self._project = project
        self._private = {"version": VERSION, "database": database, "watch": watch}
        self._status_path = os.path.join(project.lock_directory, "status.json")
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

    def write_lock(self, config: Config) -> None:
        _write(lock_path(self._project), self._facts(config) | self._private)

    def publish(self, served: Config, state: str, last_reload: dict[str, Any] | None = None) -> None:
        self._seq += 1
        status = {"version": VERSION, "seq": self._seq, "state": state, **self._facts(served), "updatedAt": now()}
        _write(self._status_path, status | ({"lastReload": last_reload} if last_reload else {}))

    def _facts(self, config: Config) -> dict[str, Any]:
        return {"pid": os.getpid(), "port": self.port, "configHash": config.hash, "configPath": config.files[0].path}

    def _withdraw(self) -> None:
        for path in (self._status_path, lock_path(self._project)):
            with suppress(FileNotFoundError):
                os.unlink(path)


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _write(path: str, document: dict[str, Any]) -> None:
    """In one step, but with no wait for the disk: after a power cut these files mean nothing anyway."""
    temporary = Path(path + ".tmp")
    temporary.write_text(json.dumps(document, indent=2) + "\n", encoding="utf-8")
    temporary.replace(path)


def _already_running(lock: dict[str, Any] | None) -> SovriumError:
    process = f" (pid {lock['pid']})" if lock else ""
    return SovriumError(f"An instance is already running on this project{process}. Stop it first.")
