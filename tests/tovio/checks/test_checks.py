"""Defining checks and running them: as an agent, as a human, and before a landing."""

import json
import os
import shlex
import shutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.support import eventually, needs_program
from tests.tovio.checks.test_confinement import processes_named
from tovio.checks import copies

pytestmark = [pytest.mark.slow, needs_program("bwrap")]

KEPT = Path(__file__).parent.parent / "samples/check-v1.json"


def test_a_check_is_added_listed_run_and_removed(project):
    added = project.tovio("check", "add", "greets", "--required", "--timeout", "90s", "--", "grep", "-r", "--", "hello")
    expected = {"name": "greets", "command": ["grep", "-r", "--", "hello"], "timeout": 90, "required": True}
    assert added == expected | {"mounts": [], "sandbox": None} == project.tovio("check", "list")["checks"][0]
    agent = project.hire("a", "src/**")
    assert agent.call("effective_scope")["checks"] == ["greets"]
    assert agent.call("run_check", name="greets")["output"] == "src/app/main.py:print('hello')\n"

    agent.write("src/app/main.py", "print('bye')\n")
    assert agent.call("run_check", name="greets") == {"passed": False, "exit_code": 1, "output": ""}
    assert project.tovio("check", "run", "greets")["passed"]
    assert project.refusal("check", "run", "greets", "a")["context"]["exit_code"] == 1
    status, _, err = project.run("check", "run", "greets", "--", "--json")
    assert status == 1 and err.startswith("grep: --json: No such file") and "`greets` exited with 2" in err

    project.tovio("check", "remove", "greets")
    assert agent.code("run_check", name="greets") == project.code("check", "remove", "greets") == "TVO-CHECK-001"


def test_a_kept_check_still_runs(project):
    project.repository().db.set("check kept", KEPT.read_text())
    assert project.tovio("check", "run", "kept")["output"] == "# Shop\n"
    project.repository().db.set("check kept", KEPT.read_text().replace("-v1", "-v9"))
    assert project.code("check", "list") == "TVO-STORE-003"


def test_a_token_needs_the_operation_and_arguments_stay_arguments(project):
    project.tovio("check", "add", "echo", "--", "printf", "[%s]")
    denied = project.hire("denied", "**", deny="check")
    assert denied.refusal("run_check", name="echo")["context"] == {"op": "Check"}
    assert denied.call("effective_scope")["checks"] == []
    agent = project.hire("a", "**")
    words = ["--bind", "$(id)", "a b", "", "é"]
    assert agent.call("run_check", name="echo", arguments=words)["output"] == "[--bind][$(id)][a b][][é]"
    assert agent.code("run_check", name="echo", arguments=["\0"]) == "TVO-MCP-003"
    assert agent.code("run_check", name="echo", arguments=["x" * 200_000]) == "TVO-MCP-005"


def test_long_output_keeps_its_two_ends(project, shell):
    output = shell(project.hire("a", "**"))(r"printf '\033[31mfirst\033[0m \377\n'; seq 300000; echo last")["output"]
    assert output.startswith("first \ufffd\n1\n") and output.endswith("300000\nlast\n")
    assert " bytes left out]" in output and len(output) < 41_000


def test_the_copy_follows_the_lane_and_only_what_changed_is_written(project, shell, monkeypatch):
    agent, written, write = project.hire("a", "src/**"), [], copies._write
    monkeypatch.setattr(
        copies, "_write", lambda folder, files, *a, **k: (written.append([*files]), write(folder, files, *a, **k))
    )
    run = shell(agent)

    def files():
        return run("grep -r . | sort; find . -empty")["output"].splitlines()

    files()
    agent.write("src/app/main.py", "1"), agent.call("delete_file", path="src/db/schema.sql")
    assert files() == ["src/app/main.py:1"]
    agent.commit({"src/db": "2"})
    assert files() == ["src/app/main.py:1", "src/db:2"] == files()
    assert written[1:] == [["src/app/main.py", "src/db/schema.sql"], ["src/db"], []]
    project.tovio("agent", "widen", "a", "--read", "README.md")
    project.tovio("policy", "add", "app", "--path", "src/app/**")
    assert files() == ["README.md:# Shop", "src/db:2"]
    shutil.rmtree(project.path / ".git/tovio/cache")
    assert files() == ["README.md:# Shop", "src/db:2"]


def test_two_runs_of_one_lane_do_not_share_their_files(project, shell):
    token = project.agent("a", "**")
    one, other = project.connect(token), project.connect(token)
    run, run_other = shell(one), shell(other)
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(run, f"sleep 0.9{os.getpid()}; cat README.md")
        eventually(lambda: processes_named(f"0.9{os.getpid()}") or slow.done())
        other.write("README.md", "changed")
        assert run_other("cat README.md")["output"] == "changed" and slow.result()["output"] == "# Shop\n"
    assert run("cat README.md")["output"] == "changed"


def test_a_long_check_reports_progress_and_can_be_cancelled(project):
    project.tovio("check", "add", "wait", "--", "sleep", mark := f"600.{os.getpid()}3")
    pipe = project.serve(project.agent("a", "**")).client
    call = {"name": "run_check", "arguments": {"name": "wait"}, "_meta": {"progressToken": "p"}}
    pipe.send(id="slow", method="tools/call", params=call)
    assert pipe.receive()["params"] == {"progressToken": "p", "progress": 0, "total": 600, "message": "running wait"}
    pipe.send(id="quick", method="ping")
    while (message := pipe.receive()).get("id") != "quick":
        assert message["method"] == "notifications/progress"
    assert processes_named(mark)
    pipe.send(method="notifications/cancelled", params={"requestId": "slow"})
    eventually(lambda: not processes_named(mark))


@pytest.mark.parametrize(
    ("mount", "problem"),
    [
        ("src/app", "tracked"),
        ("README.md", "tracked"),
        ("to-src", "tracked"),
        ("added", "tracked"),
        ("../other/src", "tracked"),
        (".", "`.git`"),
        (".git/objects", "`.git`"),
        ("..", "`.git`"),
        ("vendor", "`.git`"),
        ("../home", "TOVIO_HOME"),
        ("data", "protected"),
        ("data/deep/.env", "protected"),
        ("run", "socket"),
        ("run/s", "socket"),
        ("missing", "does not exist"),
    ],
)
def test_a_mount_that_would_widen_the_token_is_refused(project, tmp_path, monkeypatch, mount, problem):
    project.tovio("policy", "add", "env", "--path", "**/.env")
    project.git("worktree", "add", "-q", str(tmp_path / "other"))
    for name in "vendor/lib/.git", "data/deep/.env", "added/file", "run/pid":
        (project.path / name).parent.mkdir(parents=True), (project.path / name).touch()
    project.git("add", "added"), (project.path / "to-src").symlink_to("src")
    monkeypatch.chdir(project.path)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("run/s")
        envelope = project.refusal("check", "add", "c", "--mount", mount, "--", "true")
    assert envelope["code"] == "TVO-CHECK-003" and problem in envelope["cause"]


def test_a_mount_is_judged_again_at_each_run(project, shell):
    project.tovio("policy", "add", "env", "--path", "**/.env")
    (project.path / "data/deep").mkdir(parents=True)
    agent = project.hire("a", "**")
    assert shell(agent, "--mount", "data")("ls data")["output"] == "deep\n"
    agent.write("data/conftest.py", "hidden from the check")
    assert "tracked" in agent.refusal("run_check", name="sh")["cause"]
    agent.call("discard_changes"), (project.path / "data/deep/.env").touch()
    assert "protected" in agent.refusal("run_check", name="sh")["cause"]


def test_a_virtual_environment_works_by_a_link_or_unnamed_and_is_said_to_be_readable(project, tmp_path, bubblewrap):
    for folder in project.path / ".venv", tmp_path / "elsewhere":
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
        next(folder.glob("lib/*/site-packages")).joinpath("editable.pth").write_text(str(project.path / "src/app"))
    (project.path / "linked").symlink_to(tmp_path / "elsewhere")
    agent = project.hire("a", "src/**")
    agent.write("src/app/main.py", "print('staged')")
    added = project.tovio("check", "add", "one", "--", ".venv/bin/python", "-m", "main")
    assert added["mounts"] == [".venv"] and "can read all that is in .venv" in added["note"]
    project.tovio("check", "add", "two", "--mount", "linked", "--", "sh", "-c", "linked/bin/python -m main")
    assert [agent.call("run_check", name=name)["output"] for name in ("one", "two")] == ["staged\n"] * 2


@pytest.mark.parametrize(
    ("words", "cause"),
    [("c", "after `--`"), ("c -- 'ls | wc'", "sh -c"), ("c -- bin/typo", "bin/typo"), ("'a b' -- true", "A name is")],
)
def test_a_mistaken_definition_names_its_cause(project, words, cause):
    assert cause in project.refusal("check", "add", *shlex.split(words))["cause"]


def test_without_bubblewrap_a_check_needs_the_humans_sandbox_and_never_runs_bare(project, tmp_path, monkeypatch):
    project.tovio("check", "add", "bare", "--", "touch", tmp_path / "ran")
    agent, own = (
        project.hire("a", "src/app/**"),
        f"{shutil.which('bwrap')} --ro-bind / / --bind {{directory}} /mnt --chdir /mnt",
    )
    (tools := tmp_path / "bin").mkdir()
    for program in "git", "sh", "touch", "find", "sort":
        (tools / program).symlink_to(shutil.which(program))
    monkeypatch.setenv("PATH", str(tools))
    assert agent.code("run_check", name="bare") == project.code("check", "add", "c", "--", "sh") == "TVO-CHECK-002"
    (tools / "bwrap").write_text("#!/bin/sh\necho 'bwrap: No permissions to create new namespace' >&2; exit 1\n")
    (tools / "bwrap").chmod(0o755)
    assert "No permissions" in agent.refusal("run_check", name="bare")["cause"] and not (tmp_path / "ran").exists()

    (project.path / "deps").mkdir(), (project.path / "deps/lib").touch()
    listing = "find . -type f | sort; touch new deps/new"
    project.tovio("check", "add", "own", "--mount", "deps", "--sandbox", own, "--", "sh", "-c", listing)
    for _ in range(2):
        assert agent.call("run_check", name="own")["output"] == "./deps/lib\n./src/app/main.py\n"
    assert project.code("check", "add", "c", "--sandbox", "./jail", "--", "sh") == "TVO-CHECK-002"


def test_land_runs_the_required_checks_on_the_whole_merged_result(project):
    same = "cat hr/pay; cmp src/version docs/version"
    project.commit({"src/version": "1", "docs/version": "1", "hr/pay": "for the human alone\n"})
    project.tovio("check", "add", "same", "--required", "--", "sh", "-c", same)
    project.tovio("check", "add", "optional", "--", "false")
    agent = project.hire("a", "src/**")
    agent.commit({"src/version": "2"})
    before = project.tip("main")
    status, _, err = project.run("land", "a")
    assert status == 1 and "for the human alone" in err and "TVO-CHECK-004" in err and project.tip("main") == before

    project.commit({"docs/version": "2"})
    assert project.tovio("land", "a", "--dry-run")["checks"][0]["passed"] and project.tip("main^") == before
    assert [check["name"] for check in project.tovio("land", "a")["checks"]] == ["same"]
    assert "human alone" not in json.dumps(agent.call("log")) + project.git("log", "--all")
    agent.commit({"src/version": "3"})
    assert project.tovio("land", "a", "--skip-checks")["commits"] == 1
