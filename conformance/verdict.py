"""Runs the driver on a server, and applies every check to the records."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from conformance.checks import CHECKS
from conformance.checks.check import Check, Skip
from conformance.driver.features import Call
from conformance.driver.scenarios import Driver
from conformance.protocol import LEGACY, MODERN
from conformance.record import Record
from conformance.values import dig

Status = Literal["pass", "fail", "warn", "skip"]

DEFAULT_TIMEOUT = 10.0
MAX_DETAILS = 3
ERAS = {"legacy": LEGACY, "modern": (MODERN,)}
WITHOUT_AN_ERA = ("speaks-mcp", "stdout-purity")  # all that can be said of a program that answers neither opening


@dataclass(frozen=True)
class Finding:
    check: Check
    era: str
    status: Status
    details: Sequence[str] = ()


@dataclass(frozen=True)
class Verdict:
    command: Sequence[str]
    records: Sequence[Record]
    findings: Sequence[Finding]
    gaps: Sequence[str]  # what kept the runner from judging all that it was asked to

    @property
    def exit_status(self) -> int:
        if any(finding.status == "fail" for finding in self.findings):
            return 1
        return 2 if self.gaps else 0


def judge(
    command: Sequence[str],
    calls: Sequence[Call] = (),
    timeout: float = DEFAULT_TIMEOUT,
    cancelled_calls: Sequence[Call] = (),
) -> Verdict:
    """Raises CannotStart if the command does not run."""
    records = Driver(command, calls, timeout, cancelled_calls).run()
    speaks = not all(record.absent for record in records)
    findings = [
        _apply(check.at(record.main.revision), record, speaks)
        for check in CHECKS
        for record in records
        if any(check.since <= revision <= check.until for revision in ERAS[record.era])
    ]
    return Verdict(command, records, findings, [gap for record in records for gap in _gaps(record, speaks)])


def _apply(check: Check, record: Record, speaks: bool) -> Finding:
    if record.absent and (speaks or check.name not in WITHOUT_AN_ERA):
        return Finding(check, record.era, "skip", ["the era is not offered"])
    if record.main.revision < check.since:
        return Finding(check, record.era, "skip", [f"the rule begins with {check.since}"])
    try:
        faults = list(dict.fromkeys(filter(None, check.judge(record))))
    except Skip as skip:
        reason = "not reached, or nothing to try it on" if record.main.breakdown else str(skip)
        return Finding(check, record.era, "skip", [reason])
    if not faults:
        return Finding(check, record.era, "pass")
    if len(faults) > MAX_DETAILS:
        faults[MAX_DETAILS:] = [f"and {len(faults) - MAX_DETAILS:,} more"]
    return Finding(check, record.era, "fail" if check.level == "MUST" else "warn", faults)


def _gaps(record: Record, speaks: bool) -> list[str]:
    gaps = ["the server wrote more than the runner reads" for each in record.transcripts if each.flooded]
    if speaks and record.era == "legacy" and record.exchanges[0].reply is None:
        gaps.append("initialize got no reply, not even a refusal")
    listed = [dig(tool, "name") for tool in record.listed("tools/list")]
    for call in record.labelled("tools/call", "cancelled call"):
        if (
            call.param("name") not in listed
            and not call.cancelled
            and (not call.succeeded or call.result.get("isError"))
        ):
            option = "--call" if call.label == "tools/call" else "--cancel"
            gaps.append(f"{option} names {call.param('name')!r}, which the server does not list")
    return [f"{record.era}: {gap}" for gap in dict.fromkeys(gaps)]
