"""Runs the human's pages as a reader would, and holds the page of commands to the grammar."""

import json
import re
import shlex
import sys

import pytest

from tests.support import Pipe, needs_program
from tests.tovio import sample_projects
from tests.tovio.project import Agent
from tests.tovio.test_docs import blocks, follow, page
from tovio.cli.parser import GRAMMAR


@pytest.mark.slow
@needs_program("bwrap")
def test_the_walk_through_ends_in_a_landed_commit(project, tmp_path):
    project.commit(sample_projects.PYTHON), sample_projects.install_python(project)
    project.git("branch", "-D", "tovio/trust")
    for made_by_init in project.path / ".git/tovio", project.home:
        made_by_init.rename(tmp_path / f"old-{made_by_init.name}")
    printed = follow("README.md", project, tmp_path)
    shown = *blocks("README.md", "text"), "TVO-TOKEN-001", "2 passed", "+def test_sum", "why: Nothing covered sums"
    assert [text for text in ("Created the trust branch", *shown, "Landed 1 commit") if text not in printed] == []
    assert (project.path / "tests/test_first.py").exists() and (tmp_path / "preview/tests/test_first.py").exists()
    assert project.git("branch", "--format=%(refname:short)") == "main"
    assert "tovio" not in project.git("config", "--local", "--list").replace(str(tmp_path), "")
    assert not [*project.path.glob(".git/tovio*"), *project.path.glob(".git/hooks/*")]


def test_the_printed_configurations_are_as_shown_and_serve(project, tmp_path):
    out = project.run("agent", "new", "fixer", "--scope", "README.md")[1]
    printed, shown = (
        json.loads(t)["mcpServers"]["tovio-fixer"] for t in (out[out.index("{") :], *blocks("README.md", "json"))
    )
    assert (printed["command"], printed["args"], [*printed["env"]]) == (sys.executable, shown["args"], [*shown["env"]])
    variables = [word for pair in printed["env"].items() for word in ("--env", "=".join(pair))]
    line = shlex.split(re.search("^claude .*", out, re.MULTILINE)[0])
    assert line == ["claude", "mcp", "add", "tovio-fixer", *variables, "--", sys.executable, *shown["args"]]
    with Pipe(*printed["args"], env=printed["env"], cwd=tmp_path) as pipe:
        assert Agent(pipe).read("README.md") == "# Shop\n"


@pytest.mark.slow
@needs_program("bwrap")
def test_the_page_of_checks_runs(project, tmp_path, monkeypatch):
    project.commit(sample_projects.PYTHON), sample_projects.install_python(project)
    (project.path / "node_modules").mkdir(), (tmp_path / "docker").touch(0o755)  # the page never starts it
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    assert follow("checks.md", project, tmp_path).count("tests passed") == 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "expected"), [("commands.md", "Every function has a test."), ("landing.md", "Carried the work")]
)
def test_every_command_of_the_other_pages_runs(project, tmp_path, name, expected):
    project.publish()
    assert expected in follow(name, project, tmp_path)


def test_the_page_of_commands_has_each_command_with_its_options():
    rows = dict(re.findall(r"^\| `([a-z ]+)` \|([^|]*)\|[^|]*\|$", page("commands.md"), re.MULTILINE))
    rows["agent new"] = "".join(re.findall(r"^\| (`--[^|]*)", page("commands.md"), re.MULTILINE))
    documented = {name: sorted(re.findall(r"--[a-z-]+", arguments)) for name, arguments in rows.items()}
    assert documented == {name: sorted(f for f, _ in each[2] if f.startswith("--")) for name, each in GRAMMAR.items()}
