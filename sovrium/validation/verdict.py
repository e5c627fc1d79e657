"""The verdict on a config: the faults of loading, then of structure, then of the cross-checks, all at once."""

from __future__ import annotations

from collections import defaultdict

from mcpcore.jsonschema import Validator
from sovrium.findings import Finding
from sovrium.model.app import APP
from sovrium.model.notation import ANY, DEFINITIONS
from sovrium.walk import Node, walk

from . import access, automations, fields, forms, formulas, pages, references, schedules, tables
from .index import Index
from .structure import explain

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from sovrium.loading import Config
    from sovrium.walk import Marks

MAX_FINDINGS = 100

_SECTIONS = (references, tables, fields, formulas, access, automations, schedules, forms, pages)
_CROSS_CHECKS = [check for section in _SECTIONS for check in section.CHECKS]

# The items of the root's lists are examined one by one, so that an edit costs only the item that it touched.
_ITEMS = {key: schema["items"] for key, schema in APP["properties"].items() if "items" in schema}
_OUTLINE = {**APP, "properties": APP["properties"] | {key: APP["properties"][key] | {"items": ANY} for key in _ITEMS}}
_PIECES = {"": _OUTLINE, **_ITEMS}
_VALIDATOR = Validator({"properties": _PIECES, "$defs": DEFINITIONS})


class Report:
    """An invalid config has no notices: its findings come first."""

    def __init__(self, findings: list[Finding], notices: list[str]) -> None:
        self.valid = not findings
        self.findings = findings
        self.notices = notices

    def to_json(self) -> dict[str, Any]:
        findings = [finding.to_json() for finding in self.findings]
        return {"valid": self.valid, "findings": findings, "notices": self.notices}

    def __str__(self) -> str:
        return "\n".join([*map(str, self.findings), *self.notices, *(["The config is valid."] if self.valid else [])])


class _Piece:
    """The outline of a document or one item, with what the schema finds in it."""

    def __init__(self, node: Node) -> None:
        kind = str(node.path[0]) if node.path else ""
        violations = _VALIDATOR.violations({kind: node.value})
        for violation in violations:
            violation.path = violation.path[1:]
        self.value = node.value
        self.findings = list(explain(violations, node))
        self.marks = walk(_PIECES[kind], node)


ValidationCache = dict[tuple[str | int, ...], _Piece]  # by path, from the validation before this one


def validate(config: Config, cache: ValidationCache | None = None) -> Report:
    root = Node(config.document)
    faults = list(config.findings)
    unloaded = config.unloaded()
    marks: Marks = defaultdict(list)
    for piece in _pieces(root, {} if cache is None else cache):
        faults += [finding for finding in piece.findings if finding.path not in unloaded]
        for mark, nodes in piece.marks.items():
            marks[mark] += nodes

    doubtful = unloaded | {finding.path for finding in faults}
    index = Index(config.project, root, marks, doubtful)
    notices = config.duplicate_keys()
    for check in _CROSS_CHECKS:
        for finding in check(index):
            if finding.path not in doubtful:
                (notices if finding.notice else faults).append(finding)
    if faults:
        return Report(_shown(config, faults), [])
    return Report([], [str(notice) for notice in _shown(config, notices)])


def _pieces(root: Node, cache: ValidationCache) -> list[_Piece]:
    pieces = {}
    for node in (root, *(Node(item.value, item.path) for key in _ITEMS for item in root[key])):
        known = cache.get(node.path)
        pieces[node.path] = known if known and known.value is node.value else _Piece(node)
    cache.clear()
    cache.update(pieces)
    return list(pieces.values())


def _shown(config: Config, findings: list[Finding]) -> list[Finding]:
    """The first findings, each with its place, in the order of the files."""
    order = {file.name: rank for rank, file in enumerate(config.files)}
    located = [finding if finding.file else config.locate(finding) for finding in findings[:MAX_FINDINGS]]
    # A file that is included twice has its faults twice.
    shown = list({(finding.place, finding.message): finding for finding in reversed(located)}.values())[::-1]
    shown.sort(key=lambda finding: (order.get(finding.file, 0), finding.line, finding.column))
    if len(findings) > MAX_FINDINGS:
        message = f"There are {len(findings) - MAX_FINDINGS} more. Mend these, then validate again."
        shown.append(config.locate(Finding((), message, notice=findings[0].notice and "more")))
    return shown
