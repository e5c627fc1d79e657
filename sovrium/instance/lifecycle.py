"""`sovrium start`: boot, reload, stop. Whatever goes wrong in a reload, the config being served stays served."""

import signal
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress

from mcpcore import Server
from sovrium import transaction
from sovrium.database.location import locate
from sovrium.database.plan import Obstacle
from sovrium.editing.config_files import ConfigFiles
from sovrium.editing.history import History
from sovrium.errors import SovriumError, explain
from sovrium.findings import Finding
from sovrium.instance import endpoint, watcher
from sovrium.instance.migration import BACKUP, Report, is_on_disk, load_valid, migrate, settle_consent
from sovrium.loading import Config
from sovrium.project import Project
from sovrium.runstate import StatusWriter, now
from sovrium.workspace import Workspace

RETRY_SECONDS = 2

BuildServer = Callable[[Workspace, Callable[[], Config]], Server]


def start(
    project: Project, build_server: BuildServer, watch: bool, port: int | None, bind: str, log: Callable[[str], None]
) -> None:
    """Run until SIGTERM or SIGINT."""
    for number in (signal.SIGTERM, signal.SIGINT):  # as an exception, either rolls back and unwinds all that is open
        signal.signal(number, signal.default_int_handler)
    if project.environ.get("MCP_CONFIG_WRITE"):
        log("MCP_CONFIG_WRITE is ignored here: the write tools are never served over HTTP, only by `sovrium mcp`.")
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        instance = Instance(project, endpoint.configure(project.environ, port, bind), watch, log)
        try:
            instance.boot(stack, build_server)
        except OSError as error:
            raise SovriumError(f"Cannot start: {explain(error)}.") from None
        if watch:
            instance.follow()
        while True:
            time.sleep(3600)


class Instance:
    def __init__(self, project: Project, http: endpoint.Endpoint | None, watch: bool, log: Callable[[str], None]):
        self._workspace = Workspace(project)
        self._served = load_valid(self._workspace)
        self._migrated: object = None  # the tables as the database last took them
        self._backup: str | None = None  # that the last migration kept
        self._http = http
        self._write_log = log
        self._location = locate(project)
        self._history = History(project)
        self._status = StatusWriter(project, self._location.address, watch)

    def boot(self, stack: ExitStack, build_server: BuildServer) -> None:
        """Starts to serve, and puts the lock and the listener on the stack. The database is changed last."""
        config, where = self._served, "MCP over HTTP is off"
        if self._http and (findings := endpoint.unservable(config)):
            raise SovriumError("\n".join(map(str, findings)))
        transaction.make_run_directory(config.project, config.project.lock_directory)
        stack.enter_context(self._status.claim())
        if self._http:
            self._status.port, url = stack.enter_context(
                self._http.serve(build_server(self._workspace, lambda: self._served))
            )
            where = f"MCP is at {url}"
        with transaction.locked(config.project):
            if not is_on_disk(config):  # a write came in between
                self._served = config = load_valid(self._workspace)
            if refusal := self._migrate(config):
                raise SovriumError(str(refusal))
            self._status.serve(config.hash, config.files[0].path)
            self._snapshot(config)
        self._status.publish("serving")
        self._log(f"Serving {config.files[0].name} ({config.hash}). {where}.")

    def follow(self) -> None:
        """Reload on every save. One that the disk or the database got in the way of is tried again, unasked."""
        pending, due, in_step = None, 0.0, True
        for saved in watcher.saves(self._workspace, self._served):
            if saved and not (in_step and _is_same(saved, self._served)):
                pending, due = saved, 0.0
            if pending and time.monotonic() >= due:
                try:
                    in_step, pending = self._reload(pending), None
                except (OSError, SovriumError) as error:
                    in_step, due = False, time.monotonic() + RETRY_SECONDS
                    self._log(f"Will try again: {_cause(error)}")

    def _reload(self, config: Config) -> bool:
        """Serve a config if it can be, and publish the outcome. Returns whether it is being served."""
        began = time.monotonic()

        def reject(phase: str, findings: Sequence[Finding | Obstacle]) -> bool:
            self._publish(
                began, "rejected", outcome="kept", phase=phase, findings=[each.to_json() for each in findings]
            )
            self._log("\n  ".join([f"Kept {self._served.hash}:", *map(str, findings)]))
            return False

        if findings := self._workspace.validate(config).findings or (endpoint.unservable(config) if self._http else []):
            return reject("load", findings)
        try:
            with transaction.locked(config.project):
                if not is_on_disk(config):  # an undo or a save overtook it, and the watcher will bring that next
                    return False
                if refusal := self._migrate(config):
                    return reject("preflight", refusal.plan.obstacles)
                self._served = config
                self._status.serve(config.hash, config.files[0].path)
                self._snapshot(config)
        except (OSError, SovriumError) as error:
            if self._served is not config:
                reject("preflight", [Finding((), _cause(error))])
            raise
        self._publish(
            began,
            "serving",
            outcome="success",
            phase="boot",
            findings=[],
            **({"backup": self._backup} if self._backup else {}),
        )
        self._log(f"Serving {config.hash}.")
        return True

    def _migrate(self, config: Config) -> Report | None:
        """Migrates unless the tables are as they were. Gives the report if that is refused, and None otherwise."""
        self._backup = None
        if config.tables == self._migrated:
            settle_consent(config, {})
            return None
        self._migrated = None  # `sovrium migrate` may take over from here
        if not (report := migrate(config, self._location)).ok:
            return report
        self._migrated, self._backup = config.tables, report.plan.backup
        if self._backup:
            self._log(BACKUP.format(self._backup))
        return None

    def _publish(self, began: float, state: str, **outcome: object) -> None:
        duration = round((time.monotonic() - began) * 1000)
        self._status.publish(state, {"at": now(), "kind": "hot", "durationMs": duration, **outcome})

    def _log(self, text: str) -> None:
        with suppress(OSError):  # the log may be on the disk that is full
            self._write_log(text)

    def _snapshot(self, config: Config) -> None:
        try:
            if is_on_disk(config):  # as the newest snapshot, an outdated config would be where undo goes
                self._history.record(config)
                transaction.commit(config.project, ConfigFiles(config).swaps(config, {}))
        except (OSError, SovriumError) as error:
            self._log(f"No snapshot was taken: {_cause(error)}")


def _is_same(one: Config, other: Config) -> bool:
    """The documents count too, since what a TypeScript module gives may not follow from the files that are known."""
    return not one.findings and (one.hash, one.files[0].path, one.document) == (
        other.hash,
        other.files[0].path,
        other.document,
    )


def _cause(error: Exception) -> str:
    return explain(error) if isinstance(error, OSError) else str(error)
