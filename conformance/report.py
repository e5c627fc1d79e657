"""A verdict as a table for people, or as JSON for programs."""

import collections
import itertools
import json
import shlex
from collections.abc import Iterable, Iterator

from conformance.checks import CHECKS
from conformance.record import Record
from conformance.values import Object
from conformance.verdict import Verdict

FORMAT_VERSION = 1
SHOWN = {"pass": "pass", "fail": "FAIL", "warn": "WARN", "skip": "skip"}


def as_json(verdict: Verdict) -> str:
    findings = [
        {
            "check": finding.check.name,
            "era": finding.era,
            "status": finding.status,
            "level": finding.check.level,
            "rule": finding.check.rule,
            "source": finding.check.source,
            "details": finding.details,
        }
        for finding in verdict.findings
    ]
    report = {
        "format": FORMAT_VERSION,
        "command": verdict.command,
        "exit_status": verdict.exit_status,
        "summary": _counts(verdict),
        "eras": {record.era: _era(record) for record in verdict.records},
        "gaps": verdict.gaps,
        "findings": findings,
    }
    return json.dumps(report, indent=2)


def as_text(verdict: Verdict, verbose: bool = False) -> str:
    """Lists what failed or warned, and a summary. If `verbose`, a table of every check comes first."""
    total = "{pass} passed, {fail} failed (MUST), {warn} warned (SHOULD), {skip} skipped".format_map(_counts(verdict))
    sections: list[Iterable[str]] = [
        [shlex.join(verdict.command)],
        _table(verdict) if verbose else [],
        _broken_rules(verdict),
        *map(_era_lines, verdict.records),
        [*(f"Not fully judged: {gap}" for gap in verdict.gaps), total],
    ]
    return "\n\n".join(filter(None, map("\n".join, sections)))


def _counts(verdict: Verdict) -> dict[str, int]:
    counts: dict[str, int] = collections.Counter(finding.status for finding in verdict.findings)
    return {status: counts[status] for status in SHOWN}


def _era(record: Record) -> Object:
    return {
        "revision": None if record.absent else record.main.revision,
        "not_offered": record.absent,
        "breakdowns": [
            {"what": each.breakdown, "stderr": each.stderr} for each in record.transcripts if each.breakdown
        ],
    }


def _table(verdict: Verdict) -> Iterator[str]:
    cells = {(finding.check.name, finding.era): SHOWN[finding.status] for finding in verdict.findings}
    rows = [["check", "legacy", "modern", "level", "rule"]]
    for check in CHECKS:
        statuses = [cells.get((check.name, record.era), "-") for record in verdict.records]
        levels = dict.fromkeys(each.check.level for each in verdict.findings if each.check.name == check.name)
        rows.append([check.name, *statuses, "/".join(levels), check.rule])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _broken_rules(verdict: Verdict) -> Iterator[str]:
    for status in ("warn", "fail"):
        broken = (finding for finding in verdict.findings if finding.status == status)
        for check, findings in itertools.groupby(broken, lambda finding: finding.check):
            yield f"{SHOWN[status]} {check.name}: {check.rule} ({check.level}, {check.source})"
            yield from (f"    {finding.era}: {detail}" for finding in findings for detail in finding.details)


def _era_lines(record: Record) -> Iterator[str]:
    state = f"not offered: {record.absent}" if record.absent else f"judged at {record.main.revision}"
    yield f"{record.era}: {state}"
    for transcript in record.transcripts:
        if transcript.breakdown and transcript.breakdown != record.absent:
            yield f"  cut short: {transcript.breakdown}"
        if transcript.breakdown and transcript.stderr.strip():
            yield "  the end of its stderr:"
            yield from (f"  | {_printable(line)}" for line in transcript.stderr.splitlines())


def _printable(line: str) -> str:
    """The line with its control characters spelled out, so that it cannot drive the terminal."""
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in line.expandtabs())
