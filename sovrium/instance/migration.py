"""`sovrium migrate`: plan or apply the table changes of the config on disk."""

from dataclasses import dataclass, replace
from typing import Any

from sovrium.database import migration, planner
from sovrium.database.location import Location, locate
from sovrium.database.plan import Obstacle, Plan
from sovrium.editing import consent
from sovrium.errors import SovriumError
from sovrium.loading import Config
from sovrium.project import Project
from sovrium.workspace import Workspace


@dataclass(frozen=True)
class Report:
    plan: Plan
    dry_run: bool

    @property
    def ok(self) -> bool:
        return not self.plan.obstacles

    def as_json(self) -> dict[str, Any]:
        refusals = [
            {"table": each.table, "columns": list(each.columns), "rows": each.rows, "message": str(each)}
            for each in self.plan.obstacles
        ]
        applied = self.ok and not self.dry_run
        return {"ok": self.ok, "applied": applied, "changes": self.plan.changes(), "refusals": refusals}

    def __str__(self) -> str:
        if not self.ok:
            return _listed("Refused, and nothing was changed:", self.plan.obstacles)
        if changes := self.plan.changes():
            return _listed("Would apply:" if self.dry_run else "Applied:", changes)
        return "The database is up to date."


def migrate_project(project: Project, dry_run: bool, acknowledged: bool) -> Report:
    return migrate(load_valid(Workspace(project)), locate(project), dry_run)


def migrate(config: Config, location: Location, dry_run: bool = False) -> Report:
    tables = consent.agreed_tables(config)
    if dry_run:
        with location.read() as database:
            plan = planner.plan(database, tables)
    else:
        plan = migration.apply(location, tables)
    if plan.obstacles:
        why = (
            "its `allowDestructive` came back with an undo, and does not count until you agree. To do so, delete"
            f" {consent.path(config.project)} and save again, or write with acknowledgeDataLoss."
        )
        plan = replace(
            plan, obstacles=plan.obstacles + [Obstacle(name, why) for name in sorted(consent.withheld(config))]
        )
    return Report(plan, dry_run)


def load_valid(workspace: Workspace) -> Config:
    config = workspace.load()
    if findings := workspace.validate(config).findings:
        raise SovriumError(_listed("The config is not valid:", findings))
    return config


def _listed(heading: str, items: list[Any]) -> str:
    return "\n  ".join([heading, *map(str, items)])
