"""The verdict on a config: the faults of loading, then of structure, then of the cross-checks, all at once."""

from __future__ import annotations

from importlib import import_module

from sovrium.findings import Finding
from sovrium.model.app import APP
from sovrium.model.releases import held_release
from sovrium.walk import Node, walk

from .index import Index

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from sovrium.loading import Config
    from sovrium.walk import WalkCache

    from .index import Findings

MAX_FINDINGS = 100

# Each module of cross-checks, and the sections or marks of which a config must have one for it to be loaded.
_CROSS_CHECKS = {
    "citations": "unique citation field role spelling",
    "tables": "tables",
    "fields": "tables",
    "sql": "formula sql",
    "access": "auth agents tables automations",
    "automations": "automations actions",
    "schedules": "cron timezone",
    "forms": "forms",
    "pages": "pages forms redirects",
    "components": "component",
    "site": "languages redirects decisions",
    "design": "design",
    "references.variables": "text",
    "references.templates": "action",
    "references.links": "link props",
    "references.options": "comparison action field",
}


class Report:
    """The verdict on one config. An invalid one has no notices, since its findings come first.

    `findings` are those to show, with their places. `faults` are all of them, and may have no place.
    """

    def __init__(self, faults: list[Finding], findings: list[Finding], notices: list[str]) -> None:
        self.faults = faults
        self.valid = not findings
        self.findings = findings
        self.notices = notices

    def to_json(self) -> dict[str, Any]:
        findings = [finding.to_json() for finding in self.findings]
        return {"valid": self.valid, "findings": findings, "notices": self.notices}

    def __str__(self) -> str:
        return "\n".join([*map(str, self.findings), *self.notices, *(["The config is valid."] if self.valid else [])])


def validate(config: Config, cache: WalkCache | None = None) -> Report:
    root, held = Node(config.document), held_release(config.project.environ)
    index = Index(config.project, root, walk(APP, root, held, cache), held, config.unloaded())
    faults = list(config.findings)
    if index.marks["fault"]:
        from .structure import explain

        faults += [each for each in explain(index.marks["fault"], index.release) if each.path not in index.doubtful]
    index.doubtful |= {finding.path for finding in faults}

    notices = config.duplicate_keys()
    for finding in _cross_check(index):
        if finding.path not in index.doubtful:
            (notices if finding.notice else faults).append(finding)
    if faults:
        return Report(faults, _shown(config, faults), [])
    return Report([], [], [str(notice) for notice in _shown(config, notices)])


def _cross_check(index: Index) -> Findings:
    for module, needs in _CROSS_CHECKS.items():
        if any(need in index.root or index.marks[need] for need in needs.split()):
            for check in import_module(f"{__package__}.{module}").CHECKS:
                yield from check(index)


def in_order(config: Config, findings: list[Finding]) -> list[Finding]:
    """The first findings, each with its place, in the order of the files."""
    order = {file.name: rank for rank, file in enumerate(config.files)}
    distinct: dict[object, Finding] = {}  # a file that is included twice has its faults twice
    for finding in findings[:MAX_FINDINGS]:
        located = finding if finding.file else config.locate(finding)
        distinct.setdefault((located.place, located.message), located)
    return sorted(distinct.values(), key=lambda finding: (order.get(finding.file, 0), finding.line, finding.column))


def _shown(config: Config, findings: list[Finding]) -> list[Finding]:
    shown = in_order(config, findings)
    if len(findings) > MAX_FINDINGS:
        message = f"There are {len(findings) - MAX_FINDINGS} more. Mend these, then validate again."
        shown.append(config.locate(Finding((), message, notice=findings[0].notice and "more")))
    return shown
