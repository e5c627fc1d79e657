"""Runs TOVIO's pages as a reader would, and holds their tables to the code."""

import json
import os
import re
import subprocess

import pytest

from tests.support import ROOT
from tests.tovio.project import write_program
from tovio.errors import CATALOGUE, TovioError
from tovio.tools import _READING, _WRITING, TOOLS

PROGRAMS = {"tovio": "main", "tovio-mcp-server": "serve_from_environment"}
# What a page leaves for its reader to fill in, from what an earlier command printed.
BLANKS = {"cap_...": r"cap_\w{32}", "tovio-human-v1:...": r"tovio-human-v1:\S+"}


def page(name):
    return (ROOT / "docs/tovio" / name).read_text(encoding="utf-8")


def blocks(name, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page(name), re.DOTALL | re.MULTILINE)


def follow(name, project, tmp_path):
    """Run each shell block of a page in the project, and return all that they printed."""
    (tmp_path / "bin").mkdir()
    for program, function in PROGRAMS.items():
        write_program(tmp_path / "bin" / program, f"from tovio.cli import {function}\nraise SystemExit({function}())")
    env = os.environ | project.env | {"PATH": f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}"}
    printed = ""
    for block in blocks(name, "sh"):
        for blank, pattern in BLANKS.items():
            block = block.replace(blank, re.findall(pattern, printed)[-1]) if blank in block else block
        done = subprocess.run(
            ["sh", "-ec", block], cwd=project.path, env=env, capture_output=True, text=True, errors="replace"
        )
        assert done.returncode == 0, block + done.stderr
        printed += done.stdout
    return printed


@pytest.mark.parametrize(
    ("name", "expected"),
    [("protected.md", "tovio-sealed-v2 secrets"), ("reference.md", "agent/tester")],
)
def test_every_command_of_the_other_pages_runs(project, tmp_path, name, expected):
    project.publish()
    assert expected in follow(name, project, tmp_path)


def test_the_reference_has_each_tools_needs_and_arguments():
    reference = page("reference.md")
    assert [name for name in TOOLS if f"`{name}`" not in reference] == []
    rows = re.findall(r"^\| `(\w+)` \| ([a-z:, -]+) \|([^|]*)\|[^|]*\|$", reference, re.MULTILINE)
    assert len(rows) == len(TOOLS) - 5  # the semantic tools have their own page
    operations = {function.__name__: needs.operations for function, needs in (_READING | _WRITING).items()}
    for name, needs, arguments in rows:
        schema = TOOLS[name].input_schema
        assert needs == ", ".join(operations[name]) or not operations[name]  # then it asks the permit
        assert re.findall(r"[\w?]+", arguments) == [
            a + "?" * (a not in schema.get("required", ())) for a in schema["properties"]
        ]


def test_the_page_of_errors_is_the_catalogue():
    rows = re.findall(r"^\| `(TVO-\S+)` \| (\d+) \| ([^|]+) \|", page("errors.md"), re.MULTILINE)
    assert rows == [(code, str(exit_code), title) for code, exit_code, title, _ in CATALOGUE.values()]
    assert len({code for code, _, _ in rows}) == len(rows)
    assert json.loads(*blocks("errors.md", "json")) == TovioError("out-of-scope", path="setup.py").envelope


def test_a_database_that_is_moved_aside_leaves_the_work_and_the_keys(project, tmp_path):
    project.tovio("policy", "add", "secrets", "--path", "secrets/**")
    project.hire("a", "**", grant="secrets").commit({"secrets/x": "kept"})
    (project.path / ".git/tovio").rename(tmp_path / "aside")
    project.tovio("init"), project.tovio("land", "a")
    assert (project.path / "secrets/x").read_text() == "kept"


def test_the_session_in_the_reference(project):
    agent = project.hire("shop", "src/app/**", read="**")
    calls = re.findall(r"^→ (\w+) (.*)\n← (.*)$", page("reference.md"), re.MULTILINE)
    assert len(calls) == 6
    for tool, arguments, shown in calls:
        text = agent.raw(tool, **json.loads(arguments))["content"][0]["text"]
        if shown.endswith(", ...}"):
            assert json.loads(text).items() >= json.loads(shown.replace(", ...}", "}")).items()
        else:
            assert (text if tool == "read_file" else json.loads(text)) == json.loads(shown)
