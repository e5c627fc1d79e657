"""The examples on the pages about editing and the instance work as printed."""

import json
import re
import shlex
import shutil
from types import SimpleNamespace

import pytest

from sovrium.editing.checks import CHECKS
from tests.sovrium.editing.workbench import Session
from tests.support import ROOT, Pipe, eventually

EDITING, INSTANCE = ((ROOT / f"docs/sovrium/{page}.md").read_text(encoding="utf-8") for page in ("editing", "instance"))


@pytest.fixture
def checkout(tmp_path):
    shutil.copytree(
        ROOT / "docs/examples/crm", tmp_path / "docs/examples/crm", ignore=shutil.ignore_patterns(".sovrium")
    )
    return tmp_path


def test_the_client_entry_offers_the_tools_of_the_table(checkout):
    entry = json.loads(re.search(r"```json\n(.*?)```", EDITING, re.DOTALL)[1])["mcpServers"]["sovrium"]
    with Pipe("-m", entry["command"], *entry["args"], env=entry["env"], cwd=checkout) as pipe:
        names = [tool["name"] for tool in pipe.request("tools/list")["result"]["tools"]]
    assert [f"crm_config_{name}" for name in re.findall(r"(?m)^\| `([a-z_]+)` \|.* \| `\{", EDITING)] == names[4:]


def test_the_first_edit_works(checkout):
    with Session(SimpleNamespace(path=checkout / "docs/examples/crm"), app="crm") as session:
        exec(re.search(r"```python\n(.*?)```", EDITING, re.DOTALL)[1], {"call": session.ask})


def test_the_table_of_refusals_is_in_the_order_of_the_checks():
    assert re.findall(r"(?m)^\| `([a-z]+-[a-z-]+)` \|", EDITING)[: len(CHECKS)] == list(CHECKS)


def test_the_commands_run(checkout):
    for line in re.search(r"```sh\n(.*?)```", INSTANCE, re.DOTALL)[1].splitlines():
        with Pipe("-m", *shlex.split(line), cwd=checkout) as pipe:
            if "start" in line:
                eventually((checkout / "docs/examples/crm/.sovrium/status.json").exists)
                pipe.process.terminate()
            assert pipe.process.wait(30) == 0, pipe.stderr
