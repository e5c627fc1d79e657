import json
import os
import re
import subprocess

import pytest

from conformance import everything
from tests.mcpcore.web import TRANSPORTS, serving
from tests.support import MODERN

ALSO_REQUIRED = {
    "2025-11-25": {"json-schema-2020-12", "server-session-lifecycle"},
    MODERN: {"json-schema-2020-12", "http-header-validation", "http-custom-header-server-validation"},
}


@pytest.mark.parametrize("transport", TRANSPORTS)
@pytest.mark.parametrize(("revision", "required"), [("2025-11-25", 30), (MODERN, 37)])
def test_the_official_suite_passes_in_full(node_bin, tmp_path, transport, revision, required):
    env = os.environ | {"PATH": f"{node_bin}{os.pathsep}{os.environ['PATH']}"}
    with serving(transport, everything.server) as url:
        command = [node_bin / "conformance", "server", "--url", url, "--requirements", revision, "-o", tmp_path]
        run = subprocess.run(command, env=env, capture_output=True, text=True, timeout=300, check=False)
    assert run.returncode == 0, run.stdout
    statuses = {
        re.fullmatch(r"server-(.+)-\d{4}-\d\d-\d\dT.*", path.parent.name)[1]: {
            check["status"] for check in json.loads(path.read_bytes())
        }
        for path in tmp_path.glob("*/checks.json")
    }
    unscored = set(re.findall(r"^  . (\S+) \(", run.stdout.partition("Not scored")[2], re.MULTILINE))
    scored = statuses.keys() - unscored
    assert len(scored) == required
    for scenario in scored | ALSO_REQUIRED[revision]:
        assert "SUCCESS" in statuses[scenario], scenario
        assert statuses[scenario].isdisjoint({"FAILURE", "WARNING"}), scenario
