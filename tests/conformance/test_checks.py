"""Each check fails the server that breaks its rule, and no check fails what the specification allows."""

import json
import sys

import pytest

from conformance import report
from conformance.checks import CHECKS
from conformance.verdict import judge
from tests.conformance.altered_server import FAULTS, LIBERTIES, UNREACHABLE
from tests.conformance.correct_server import CALLS
from tests.support import ROOT

pytestmark = pytest.mark.slow

LEVELS = {check.name: check.level for check in CHECKS}


@pytest.fixture(autouse=True)
def quick_starts(monkeypatch, tmp_path_factory):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    monkeypatch.setenv("PYTHONPYCACHEPREFIX", str(tmp_path_factory.getbasetemp() / "bytecode"))
    monkeypatch.chdir(ROOT)


def verdict_on(name, calls=CALLS):
    cancelled = [("slow", {})] if name in ("call-cancelled", "cancellation-heard", "fewer capabilities") else []
    return judge([sys.executable, "-S", "-m", "tests.conformance.altered_server", name], calls, 3, cancelled)


def broken(verdict):
    return {each.check.name: each.details for each in verdict.findings if each.status in ("fail", "warn")}


def passed(verdict):
    return {each.check.name for each in verdict.findings if each.status == "pass"}


def test_there_is_a_fault_for_every_check():
    assert list(FAULTS) == [check.name for check in CHECKS]


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_breaks_its_own_check_and_no_other(name):
    fault, verdict = FAULTS[name], verdict_on(name)

    assert broken(verdict).keys() == {name, *fault.also}, broken(verdict)
    findings = [each for each in verdict.findings if each.check.name == name]
    eras = [each.era for each in findings if each.status == ("fail" if each.check.level == "MUST" else "warn")]
    assert eras == (fault.eras or [each.era for each in findings])
    assert verdict.exit_status == any(LEVELS[each] == "MUST" for each in broken(verdict))


@pytest.mark.parametrize("name", LIBERTIES)
def test_what_the_specification_allows_passes(name):
    verdict = verdict_on(name)

    assert broken(verdict) == {}
    assert {"tool-result", "parse-error", "exit-at-eof"} <= passed(verdict)
    assert verdict.exit_status == 0


@pytest.mark.parametrize("name", ["logs at any level", "concurrent, and stops at a bad line"])
def test_a_broken_should_does_not_drag_a_must_down(name):
    verdict = verdict_on(name)

    assert broken(verdict)
    assert "MUST" not in {LEVELS[each] for each in broken(verdict)}, broken(verdict)


@pytest.mark.parametrize("name", UNREACHABLE)
def test_a_header_mark_must_be_reached_through_properties(name):
    assert '"B" is not reached through properties alone' in broken(verdict_on(name))["header-marks"]


@pytest.mark.parametrize(
    ("server", "check", "era", "standing"),
    [
        ("unknown-resource", "unknown-resource", "legacy", ("warn", "SHOULD", "MCP resources, error handling")),
        ("unknown-resource", "unknown-resource", "modern", ("fail", "MUST", "MCP resources, error handling")),
        ("lingers", "exit-at-eof", "legacy", ("warn", "advice", "no rule of the specification")),
        (
            "the oldest revision completes anything",
            "bad-completion",
            "legacy",
            ("warn", "advice", "no rule of the specification"),
        ),
        ("modern only", "speaks-mcp", "modern", ("pass", "MUST", "MCP versioning")),
    ],
)
def test_a_finding_has_the_level_and_source_of_its_revision(server, check, era, standing):
    [finding] = [each for each in verdict_on(server).findings if (each.check.name, each.era) == (check, era)]

    assert (finding.status, finding.check.level, finding.check.source) == standing


def test_every_check_can_pass():
    servers = ["nothing altered", "fewer capabilities", "modern only"]
    assert set().union(*map(passed, map(verdict_on, servers))) == set(LEVELS)


@pytest.mark.parametrize(("name", "absent"), [("modern only", "legacy"), ("silent to modern requests", "modern")])
def test_an_era_that_is_not_offered_is_skipped(name, absent):
    verdict = verdict_on(name)

    assert [record.era for record in verdict.records if record.absent] == [absent]
    assert {each.status for each in verdict.findings if each.era == absent} == {"skip"}
    assert not any(transcript.breakdown for record in verdict.records for transcript in record.transcripts)


def test_a_rule_is_not_held_against_an_earlier_revision():
    verdict = verdict_on("oldest revision only")

    [finding] = [each for each in verdict.findings if (each.check.name, each.era) == ("tool-names", "legacy")]
    assert (finding.status, finding.details) == ("skip", ["the rule begins with 2025-11-25"])


def called(verdict):
    calls = [each for record in verdict.records for each in record.exchanges if each.method == "tools/call"]
    return [call.param("name") for call in calls if call.param("name") in dict(CALLS)]


def test_a_real_tool_is_called_only_when_asked_and_once_in_each_era():
    assert called(verdict_on("nothing altered", calls=[])) == []
    assert called(verdict_on("nothing altered", calls=CALLS[:1])) == ["add", "add"]


def test_a_misspelled_tool_is_not_a_pass():
    verdict = verdict_on("legacy only", calls=[("ad", {})])

    assert verdict.gaps == ["legacy: --call names 'ad', which the server does not list"]
    assert verdict.exit_status == 2


def test_a_handshake_without_a_reply_is_not_a_pass():
    verdict = verdict_on("crashes on initialize")

    assert verdict.gaps == ["legacy: initialize got no reply, not even a refusal"]
    assert verdict.exit_status == 2


@pytest.mark.parametrize("name", ["nothing altered", "empty-batch"])
def test_four_starts_are_enough_and_no_silence_is_waited_out(name):
    transcripts = [transcript for record in verdict_on(name).records for transcript in record.transcripts]

    assert [transcript.breakdown for transcript in transcripts] == [None] * 4


@pytest.mark.parametrize("seed", range(5))
def test_nonsense_in_any_place_is_reported(seed):
    verdict = verdict_on(str(seed))

    assert json.loads(report.as_json(verdict))["exit_status"] == 1
    assert report.as_text(verdict).partition("\n")[2].isascii()  # the first line is the command
