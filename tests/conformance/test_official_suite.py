"""The official conformance suite, against our server on every HTTP transport, and against our client."""

import json
import os
import re
import shlex
import subprocess
import sys

import pytest

from conformance import everything
from tests.mcpcore.web import TRANSPORTS, serving
from tests.support import MODERN, ROOT

pytestmark = pytest.mark.slow

TASKS = {
    f"tasks-{name}"
    for name in (
        *("lifecycle", "capability-negotiation", "wire-fields", "request-state-removal", "mrtr-input"),
        *("request-headers", "dispatch-and-envelope", "required-task-error", "mrtr-composition"),
    )
}
# The suite runs these without scoring them.
ALSO_REQUIRED = {
    "2025-11-25": {"json-schema-2020-12", "server-session-lifecycle"},
    MODERN: {"json-schema-2020-12", "http-header-validation", "http-custom-header-server-validation", *TASKS},
}
ALSO_REQUIRED_OF_THE_CLIENT = {"json-schema-2020-12-preservation", "auth/client-credentials-basic"}


def run_suite(node_bin, folder, *arguments):
    """The statuses of each scenario's checks, and the scenarios that the suite scores."""
    env = os.environ | {"PATH": f"{node_bin}{os.pathsep}{os.environ['PATH']}"}
    command = [node_bin / "conformance", *arguments, "-o", folder]
    run = subprocess.run(command, env=env, cwd=ROOT, capture_output=True, text=True, timeout=300, check=False)
    assert run.returncode == 0, run.stdout
    statuses = {
        re.fullmatch(r"(?:server-)?(.+)-\d{4}-\d\d-\d\dT.*", path.parent.relative_to(folder).as_posix())[1]: {
            check["status"] for check in json.loads(path.read_bytes())
        }
        for path in folder.rglob("checks.json")
    }
    unscored = set(re.findall(r"^  . (\S+) \(", run.stdout.partition("Not scored")[2], re.MULTILINE))
    return statuses, statuses.keys() - unscored


def assert_passed(statuses, scenarios):
    for scenario in scenarios:
        assert "SUCCESS" in statuses[scenario], scenario
        assert statuses[scenario].isdisjoint({"FAILURE", "WARNING"}), scenario


@pytest.mark.parametrize("transport", TRANSPORTS)
@pytest.mark.parametrize(("revision", "required"), [("2025-11-25", 30), (MODERN, 37)])
def test_the_official_suite_passes_in_full(node_bin, tmp_path, transport, revision, required):
    with serving(transport, everything.server) as url:
        statuses, scored = run_suite(node_bin, tmp_path, "server", "--url", url, "--requirements", revision)
    assert len(scored) == required
    assert_passed(statuses, scored | ALSO_REQUIRED[revision])
    if revision == MODERN:  # the suite has no checks yet for the tenth scenario of tasks
        assert statuses["tasks-status-notifications"] == {"SKIPPED"}


@pytest.mark.parametrize(("revision", "required"), [("2025-11-25", 18), (MODERN, 32)])
def test_the_client_passes_the_official_suite_in_full(node_bin, tmp_path, revision, required):
    client = shlex.join([sys.executable, "-m", "conformance.everything_client"])
    statuses, scored = run_suite(node_bin, tmp_path, "client", "--command", client, "--requirements", revision)
    assert len(scored) == required
    assert_passed(statuses, scored | ALSO_REQUIRED_OF_THE_CLIENT)
