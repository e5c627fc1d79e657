"""A check runs the agent's code, and must not widen its token."""

import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.support import needs_program
from tovio.checks import host

pytestmark = [pytest.mark.usefixtures("bubblewrap"), needs_program("bwrap")]


def processes_named(mark):
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            found += [path] * (mark.encode() in path.read_bytes())
        except OSError:
            continue
    return found


def test_a_check_sees_only_the_clear_files_that_the_token_may_read(project, shell):
    project.tovio("policy", "add", "keys", "--path", "src/keys/**")
    project.commit({"src/keys/api": "protected", "docs/guide": "readable", "hr/pay": "out of scope"})
    (project.path / "src/app/main.py").write_text("the human's edit")
    (project.path / "src/notes").write_text("untracked")
    agent = project.hire("a", "src/**", read="docs/**", grant="keys")
    agent.write("src/staged", "staged"), agent.write("src/keys/new", "protected too")
    run = shell(agent)
    assert run("pwd; find . ! -type d | sort")["output"].splitlines() == [
        str(project.path),
        "./docs/guide",
        "./src/app/main.py",
        "./src/db/schema.sql",
        "./src/staged",
    ]
    assert run("cat src/app/main.py src/staged")["output"] == "print('hello')\nstaged"
    for path in "hr/pay", "src/keys/api", "src/notes", ".git/HEAD", project.home / "identity.json":
        assert not run(f"cat '{path}'")["passed"]


def test_a_check_has_neither_the_token_nor_the_home_nor_the_environment(project, shell, tmp_path):
    (home := tmp_path / "user").mkdir()
    (home / ".netrc").write_text("password")
    token = project.agent("a", "**")
    run = shell(project.serve(token, "--token", token, HOME=home, CLOUD_KEY="hunter2"))
    seen = run("env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline")["output"]
    assert "PATH=" in seen and token not in seen and "hunter2" not in seen and "TOVIO" not in seen
    assert run("ls -A ~") == {"passed": True, "exit_code": 0, "output": ""}
    assert not run("test -e /etc/shadow || test -w /proc/sys/kernel/hostname || test -w /usr")["passed"]


def test_a_check_cannot_reach_a_listener_on_loopback(project):
    connect = "import socket, sys; socket.create_connection(('127.0.0.1', int(sys.argv[1])), 5)"
    project.tovio("check", "add", "connect", "--", sys.executable, "-S", "-c", connect)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = str(listener.getsockname()[1])
        result = project.hire("a", "**").call("run_check", name="connect", arguments=[port])
        assert "ConnectionRefusedError" in result["output"]
        subprocess.run([sys.executable, "-S", "-c", connect, port], check=True)


def test_what_a_check_writes_is_thrown_away_even_in_a_mount(project, shell, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    (project.path / "deps").mkdir(), (project.path / "deps/lib").write_text("lib\n")
    agent = project.hire("a", "**")
    run = shell(agent, "--mount", "deps")
    writes = f"echo more >> deps/lib; touch deps/new new ~/new {tmp_path}/new; rm -r src; cat deps/lib"
    assert run(f"set -e; {writes}") == {"passed": True, "exit_code": 0, "output": "lib\nmore\n"}
    assert run("cat deps/*; ls")["output"] == "lib\nREADME.md\ndeps\nsrc\n"
    assert project.git("status", "--porcelain", "-uall") == "?? deps/lib"
    assert (project.path / "deps/lib").read_text() == "lib\n"
    assert not (tmp_path / "new").exists() and not list(scratch.iterdir()) and not agent.call("status")["modified"]


def test_no_process_outlives_a_check(project, shell):
    mark = f"600.{os.getpid()}1"
    run = shell(project.hire("a", "**"))
    assert run(f"setsid sleep {mark} > /dev/null 2>&1 & sleep 0.1; kill -0 $!")["passed"]
    assert not processes_named(mark)


def test_a_check_is_stopped_at_its_limit(project, shell):
    mark, began = f"600.{os.getpid()}2", time.monotonic()
    result = shell(project.hire("a", "**"), "--timeout", "1s")(f"trap '' TERM; echo begun; sleep {mark}")
    assert result == {"passed": False, "exit_code": None, "output": "begun\n", "timed_out_after": 1}
    assert time.monotonic() - began < 30 and not processes_named(mark)


def test_a_repository_inside_a_system_folder_stays_hidden(project, shell, tmp_path, monkeypatch):
    monkeypatch.setattr(host, "_SYSTEM", (*host._SYSTEM, str(tmp_path)))
    (tmp_path / "shown").write_text("shown")
    project.git("worktree", "add", "-q", str(tmp_path / "other"))
    run = shell(project.hire("a", "src/app/**"))
    assert run("cat ../shown; ls -A . ../home ../other")["output"] == "shown.:\nsrc\n\n../home:\n\n../other:\n"


def test_a_modules_name_does_not_bring_the_installation_of_a_program_of_that_name(project, tmp_path, monkeypatch):
    (tmp_path / "other/bin").mkdir(parents=True), (tmp_path / "other/lib").mkdir()
    (tmp_path / "other/bin/lint").touch(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}/other/bin:{os.environ['PATH']}")
    assert f"{tmp_path}/other" in project.tovio("check", "add", "a", "--", "env", "lint")["note"]
    assert "note" not in project.tovio("check", "add", "a", "--", "true", "-m", "lint")


def test_a_program_in_the_home_comes_with_its_installation_and_nothing_else(project, tmp_path, monkeypatch):
    home = tmp_path / "user"
    files = {
        ".nvm/v20.1/bin/lang": '#!/bin/sh\ncat "$(dirname "$0")/../lib/std"; . "$1"\n',
        ".nvm/v20.1/lib/std": "std\n",
        ".nvm/other": "",
        ".local/share/tools/lint/bin/lint": f"#!/usr/bin/env lang\nfind '{home}' -type f | sort\n",
        ".local/share/tools/lint/lib/rules": "",
        ".local/share/keyrings/login": "",
        ".local/bin/unrelated": "",
    }
    for name, text in files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text), (home / name).chmod(0o755)
    (home / ".local/lib").mkdir()
    (home / ".nvm/current").symlink_to("v20.1"), (home / ".local/bin/lint").symlink_to("../share/tools/lint/bin/lint")
    monkeypatch.setenv("HOME", str(home))
    with monkeypatch.context() as at_the_shell:
        at_the_shell.setenv("PATH", f"{home}/.local/bin:{home}/.nvm/current/bin:{os.environ['PATH']}")
        project.tovio("check", "add", "lint", "--", "lint")
    shown = sorted(str(home / name) for name in files if "v20" in name or "lint" in name)
    assert project.hire("a", "**").call("run_check", name="lint")["output"].splitlines() == ["std", *shown]


def test_a_tracked_script_cannot_choose_a_folder_to_be_shown(project, tmp_path):
    for name in "bin/tool", "lib/secret":
        (tmp_path / "private" / name).parent.mkdir(parents=True)
        shutil.copy("/bin/true", tmp_path / "private" / name)
    (project.path / "test.sh").write_text(f"#!{tmp_path}/private/bin/tool\n"), (project.path / "test.sh").chmod(0o755)
    project.commit({})
    project.tovio("check", "add", "test", "--", "./test.sh")
    assert project.hire("a", "**").call("run_check", name="test")["exit_code"] == 127


def test_a_link_that_gives_way_to_a_folder_is_not_written_through(project, shell, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (outside / "x").write_text("the human's")
    (project.path / "link").symlink_to(outside), project.commit({})
    agent = project.hire("a", "**")
    run = shell(agent)
    assert not run("cat link/x")["passed"]
    agent.call("delete_file", path="link"), agent.write("link/x", "the agent's")
    assert run("cat link/x")["output"] == "the agent's"
    agent.call("discard_changes")
    assert run("readlink link")["output"] == f"{outside}\n"
    assert [path.read_text() for path in outside.iterdir()] == ["the human's"]


def test_a_secret_that_the_lane_still_has_in_clear_under_a_former_name_is_left_out(project, shell):
    project.commit({"db.env": "password"})
    run = shell(project.hire("a", "**"))
    assert run("cat db.env")["passed"]
    (
        project.tovio("policy", "add", "keys", "--path", "keys/**"),
        project.commit({"db.env": None, "keys/db.env": "password"}),
    )
    assert not run("cat db.env")["passed"] and project.code("check", "run", "sh", "a", "--", "cat db.env")
