"""`sovrium migrate`: plan or apply the table changes of the config on disk."""

from dataclasses import dataclass
from typing import Any

from sovrium.database import migration, planner
from sovrium.database.location import locate
from sovrium.database.plan import Plan
from sovrium.errors import SovriumError
from sovrium.loading import Config, load
from sovrium.project import Project
from sovrium.validation import validate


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


def migrate(project: Project, dry_run: bool) -> Report:
    tables, location = load_valid(project).document.get("tables", []), locate(project)
    if not dry_run:
        return Report(migration.apply(location, tables), dry_run)
    with location.read() as database:
        return Report(planner.plan(database, tables), dry_run)


def load_valid(project: Project) -> Config:
    config = load(project)
    if findings := validate(config).findings:
        raise SovriumError(_listed("The config is not valid:", findings))
    return config


def _listed(heading: str, items: list[Any]) -> str:
    return "\n  ".join([heading, *map(str, items)])
