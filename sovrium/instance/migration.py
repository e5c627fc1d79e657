"""`sovrium migrate`: plans or applies the table changes of the config on disk."""

import os
from dataclasses import dataclass
from typing import Any

from sovrium import disk, transaction
from sovrium.database import migration, planner
from sovrium.database.drops import Consent
from sovrium.database.location import Location, locate
from sovrium.database.plan import Plan
from sovrium.editing import consent
from sovrium.errors import SovriumError
from sovrium.loading import Config
from sovrium.project import Project
from sovrium.workspace import Workspace

BACKUP = "Data was dropped. A backup of the database as it was before is in {}"


@dataclass(frozen=True)
class Report:
    plan: Plan
    dry_run: bool

    @property
    def ok(self) -> bool:
        return not self.plan.obstacles

    def to_json(self) -> dict[str, Any]:
        backup = {"backup": self.plan.backup} if self.plan.backup else {}
        return {**self.plan.to_json(), "applied": self.ok and not self.dry_run, **backup}

    def __str__(self) -> str:
        if not self.ok:
            return _listed("Refused, and nothing was changed:", self.plan.obstacles)
        if changes := self.plan.changes():
            backup = f"\n{BACKUP.format(self.plan.backup)}" if self.plan.backup else ""
            return _listed("Would apply:" if self.dry_run else "Applied:", changes) + backup
        return "The database is up to date."


def migrate_project(project: Project, dry_run: bool, acknowledged: bool) -> Report:
    workspace = Workspace(project)
    config, location = load_valid(workspace), locate(project)
    if dry_run:
        with location.read() as database:
            return Report(planner.plan(database, config.tables, _consent(project, acknowledged)), dry_run)
    with transaction.locked(project):
        return migrate(config if is_on_disk(config) else load_valid(workspace), location, acknowledged)


def migrate(config: Config, location: Location, acknowledged: bool = False) -> Report:
    """Migrates. Call it inside `transaction.locked` and with the config on disk, which the stored consent is about."""
    project = config.project
    backups = os.path.join(project.data_directory, "backups")
    plan = migration.apply(location, config.tables, _consent(project, acknowledged), backups)
    if not plan.obstacles:
        renames = {step.table.name: step.old.name for step in plan.steps if step.old}
        settle_consent(config, renames, wake_watcher=acknowledged)
    return Report(plan, dry_run=False)


def settle_consent(config: Config, renames: dict[str, str], wake_watcher: bool = False) -> None:
    """Record that the database is in step with a config."""
    before = consent.read(config.project)
    if before != Consent() and (
        (after := consent.after_migration(before, config.tables, renames)) != before or wake_watcher
    ):
        transaction.commit(config.project, consent.swaps(config.project, after))


def _consent(project: Project, acknowledged: bool) -> Consent:
    """The consent to migrate by. If the user has acknowledged the loss, a tool's edits count as their own."""
    recorded = consent.read(project)
    return Consent(granted=recorded.granted) if acknowledged else recorded


def is_on_disk(config: Config) -> bool:
    return all(disk.holds(file.path, file.data) for file in config.files)


def load_valid(workspace: Workspace) -> Config:
    config = workspace.load()
    if findings := workspace.validate(config).findings:
        raise SovriumError(_listed("The config is not valid:", findings))
    return config


def _listed(heading: str, items: list[Any]) -> str:
    return "\n  ".join([heading, *map(str, items)])
