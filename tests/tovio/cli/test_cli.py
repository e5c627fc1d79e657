"""The command line itself: help, mistakes, and what a person sees."""

import contextlib
import os
import shlex

import pytest

from mcpcore import __version__
from tovio.cli import main
from tovio.cli.parser import GRAMMAR, GROUPS, parse
from tovio.lanes.verify import Verifier


def test_each_command_has_help_with_an_example_and_a_version(project):
    for command in "", *GROUPS, *GRAMMAR:
        code, out, _ = project.run(*command.split(), "--help")
        program, *example = shlex.split(out.partition("example:")[2])
        assert code == 0 and program == "tovio"
        assert parse([word.replace("HASH", "abcdef") for word in example]).command.startswith(command)
        assert project.run(*command.split(), "--version") == (0, f"tovio {__version__}\n", "")


@pytest.mark.parametrize(
    ("words", "code", "cause"),
    [
        ("", "TVO-MCP-003", "COMMAND"),
        ("agent new a", "TVO-MCP-003", "--scope"),
        ("agent new a --scope x --ttl 5", "TVO-MCP-003", "90s, 30m"),
        ("agent new a --scope x --ttl 9999999d", "TVO-MCP-005", "ten years"),
        ("agent new a --scope x --allow fly", "TVO-MCP-003", "fly"),
        ("agent new 'a b' --scope x", "TVO-MCP-003", "A name is"),
        ("agent new a --scope ../x", "TVO-MCP-003", "../x"),
        ("agent new a --scope x --base nope", "TVO-LANE-010", "nope"),
        (f"agent new a --scope x --task {'x' * 4001}", "TVO-MCP-005", "4000"),
        ("agent show nobody", "TVO-LANE-010", "nobody"),
        ("land 'a b'", "TVO-LANE-010", "a b"),
        ("land nobody", "TVO-LANE-010", "agent/nobody"),
        ("policy rotate nothing", "TVO-LANE-010", "nothing"),
        ("convention remove x", "TVO-LANE-010", "convention"),
        ("human add nonsense", "TVO-MCP-003", "public key"),
        (f"human add tovio-human-v1:{'0' * 128}:zero", "TVO-MCP-003", "encrypted"),
        ("obliterate abcdef12", "TVO-LANE-010", "abcdef12"),
        ("sync", "TVO-LANE-010", "remote"),
    ],
    ids=lambda value: value[:40],
)
def test_a_mistake_is_one_line_that_names_its_cause(project, words, code, cause):
    status, out, err = project.run(*shlex.split(words))
    assert status and not out and err.count("\n") == 1
    assert code in err and cause in err
    assert project.code(*shlex.split(words)) == code


def test_outside_a_repository_before_init_and_on_a_detached_head(blank, monkeypatch):
    blank.path.mkdir()
    assert "not a git repository" in blank.refusal("init")["cause"]
    blank.git("init", "-q")
    assert blank.code("agent", "list") == blank.code("verify", "a") == blank.code("sync") == "TVO-TRUST-001"
    assert blank.tovio("human", "show")["humans"] == []
    blank.create().git("switch", "-q", "--detach")
    assert "--base" in blank.refusal("agent", "new", "a", "--scope", "x")["cause"]
    monkeypatch.setenv("PATH", "")
    assert "cannot be started" in blank.refusal("agent", "list")["cause"]


def test_mistakes_in_starting_a_server_go_to_stderr(project):
    for flags in ["--transport", "stdio", "--port", "1"], ["--prompt-file", "missing"], ["--port", "x"]:
        status, out, err = project.run("mcp", "serve", "--token", "cap_x", *flags)
        assert status and not out and err.startswith('{"code": "TVO-')


def test_an_agents_words_cannot_drive_the_terminal_or_pass_for_a_field(project):
    project.hire("a", "**", task="Subject \x1b[2J").commit({"x": "x"}, "Subject\n  author: someone else")
    out = project.run("log", "a", "--limit", 1)[1]
    assert "Subject \\x1b[2J" in out and "\x1b" not in out and "\n  author: someone" not in out


def test_a_scope_that_matches_no_file_is_pointed_out_and_an_absolute_one_understood(project):
    def new(name, *scope):
        return project.tovio("agent", "new", name, "--scope", *scope)

    warning = new("a", "src/**", "scr/**", "*.{md,py}", "README.md,src")["warning"]
    assert "`scr/**`, `*.{md,py}`, `README.md,src`" in warning and "`src/**`" not in warning
    assert "warning" not in new("b", project.path / "src/app/*.py", "/README.md")
    assert project.tovio("agent", "show", "b")["scope"] == ["src/app/*.py", "/README.md"]


def test_a_new_agent_that_inherits_work_is_pointed_out(project):
    agent = project.hire("a", "**")
    agent.commit({"x": "x"}), agent.write("y", "y")
    project.tovio("agent", "revoke", "a")
    heir = project.tovio("agent", "new", "a", "--scope", "**", "--keep-stage")
    assert "unlanded commits and staged edits" in heir["warning"]


def test_a_long_command_shows_progress_on_a_terminal_and_then_clears_it(project, monkeypatch):
    project.hire("a", "**").commit({"x": "x"})
    screen, terminal = os.openpty()
    problems, shown = Verifier.problems, bytearray()

    def slowly(*arguments):
        while b"commit 1 of 1" not in shown:
            shown.extend(os.read(screen, 1000))
        return problems(*arguments)

    monkeypatch.setattr(Verifier, "problems", slowly)
    monkeypatch.setattr("tovio.cli.progress.DELAY_SECONDS", 0)
    monkeypatch.chdir(project.path)
    with open(terminal, "w") as stderr, contextlib.redirect_stderr(stderr):
        assert main(["verify", "a"]) == 0
        while not shown.endswith(b" \r"):
            shown.extend(os.read(screen, 1000))
    os.close(screen)
    assert b"\rtovio verify: 0 s, checking commit 1 of 1" in shown
