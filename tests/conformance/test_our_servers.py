"""Our own servers break no rule, not even a SHOULD, in either era."""

import sys
from contextlib import ExitStack

import pytest

from conformance.verdict import judge
from tests.support import ROOT
from tests.tovio.project import Project

FIXTURE_TOOLS = [
    "test_audio_content",
    "test_multiple_content_types",
    "test_error_handling",
    "test_tool_with_progress",
    "test_tool_with_logging",
    "test_missing_capability",
    "test_trigger_tool_change",
    "test_input_required_result_elicitation",
    "test_input_required_result_multiple_inputs",
]
SERVERS = {
    "tests.benchmarks.add_echo": [("add", {"a": 1, "b": 2}), ("add", {})],
    "conformance.everything": [(name, {}) for name in FIXTURE_TOOLS],
    "sovrium mcp --project docs/examples/crm": [("crm_config_validate", {})],
}


@pytest.mark.parametrize("server", SERVERS)
def test_the_runner_passes_our_server(server, monkeypatch):
    monkeypatch.chdir(ROOT)
    assert_passes(server, SERVERS[server])


def test_the_runner_passes_tovio(tmp_path, monkeypatch):
    with ExitStack() as closing:
        project = Project(tmp_path / "shop", tmp_path / "home", closing).create()
        for name, value in (project.env | {"TOVIO_TOKEN": project.agent("reader", "**")}).items():
            monkeypatch.setenv(name, value)
        monkeypatch.chdir(project.path)
        assert_passes("tovio mcp serve", [("read_file", {"path": "README.md"}), ("read_file", {})])


def assert_passes(server, calls):
    verdict = judge([sys.executable, "-m", *server.split()], calls, timeout=30)

    assert [each for each in verdict.findings if each.status in ("fail", "warn")] == []
    assert [each.status for each in verdict.findings if each.check.name == "tool-result"] == ["pass", "pass"]
    assert verdict.exit_status == 0
