"""What a human sees of the agents' work, and how they tidy up after it."""

import base64
import contextlib
import os
import re

import pytest

from tests.support import needs_program
from tovio.cli import main

pytestmark = pytest.mark.slow


def test_status_shows_each_lane_on_a_line_and_then_what_to_do(project):
    assert "tovio agent new" in project.run("status")[1]
    project.commit({"dropped": "d"})
    project.hire("old", "**").commit({"old": "o"}), project.git("reset", "-q", "--hard", "HEAD^")
    busy, clashing = project.hire("busy", "**", task="修正 the\ncart", ttl="3h"), project.hire("clashing", "**")
    busy.commit({"a": "1"}), busy.commit({"a": "2"}), busy.write("b", "b"), clashing.commit({"README.md": "mine"})
    project.agent("done", "**"), project.commit({"README.md": "new"}), project.tovio("update", "clashing")
    project.publish(), project.git("push", "-q", "origin", "agent/busy^:refs/heads/agent/busy")
    project.tovio("agent", "revoke", "done", "--local")
    assert project.run("status")[1].splitlines() == [
        "AGENT     TASK           AHEAD  BEHIND         STAGED  CONFLICTS  EXPIRES",
        "busy      修正 the cart  2      1              1       0          in 3h",
        "clashing  -              2      0              0       1          in 24h",
        "done      -              0      1              0       0          revoked",
        "old       -              1      1 (rewritten)  0       0          in 24h",
        "",
        "Not synced:",
        "  tovio/trust  1 ahead of origin, 0 behind",
        "  agent/busy   1 ahead of origin, 0 behind",
        "",
        "Next:",
        "  tovio sync                  # exchange the trust branch with the remote",
        "  tovio diff busy             # review its work, then: tovio land busy",
        "  git push origin agent/busy  # send the lane",
        "  tovio diff clashing         # ask the agent to resolve its conflicts",
        "  tovio agent remove done     # it has finished",
        "  tovio update old            # its base was rewritten",
    ]


def test_what_git_says_in_several_lines_is_shown_in_several(project):
    project.hire("a", "**").commit({"README.md": "the agent's"})
    (project.path / "README.md").write_text("not yet committed")
    assert "would be overwritten by merge:\n  | \tREADME.md\n" in project.run("land", "a")[2]


def test_a_lane_whose_base_was_renamed_can_be_reset_and_removed(project):
    project.hire("a", "**").commit({"a": "1"}), project.git("branch", "-m", "trunk")
    assert "--base" in project.refusal("agent", "reset", "a", "--force")["cause"]
    out = project.run("agent", "reset", "a", "--force", "--base", "trunk")[1]
    assert out.startswith(f"Restarted agent/a from trunk ({project.tip('trunk')[:10]}).\n")
    assert project.run("agent", "remove", "a")[1] == f"Removed agent/a, which was at {project.tip('trunk')[:10]}.\n"


def test_work_that_the_base_took_with_more_and_has_changed_since_is_not_lost_by_a_removal(project):
    project.hire("a", "**").commit({"a": "1", "b": "1"}), project.commit({"a": "1", "other": "o"})
    project.commit({"b": "0"})
    assert project.refusal("agent", "remove", "a")["context"]["paths"] == ["b"]
    project.commit({"b": "1"}), project.commit({"other": "p"}), project.commit({"a": "2"}), project.commit({"b": "2"})
    project.tovio("agent", "remove", "a")


def test_log_stops_at_the_base_and_names_files(project):
    agent = project.hire("a", "**")
    assert project.run("log", "a")[1] == "agent/a has no change that main lacks.\n"
    agent.commit({"x": "x"}, "First"), agent.commit({"x": None, "README.md": "new"}, "Second")
    assert [change["message"] for change in project.tovio("log", "a")["changes"]] == ["Second", "First"]
    out = project.run("log", "a", "--limit", 1)[1]
    assert out.startswith(f"{project.tip('agent/a')[:10]} Second\n") and "  M README.md\n  D x\n" in out
    assert "1 earlier change" in out and not re.search("[0-9a-f]{40}", out)


def test_diff_shows_the_lanes_own_work_with_renames_secrets_and_the_stage(project):
    project.tovio("policy", "add", "keys", "--path", "keys/**"), project.commit({"keys/k": "old\n"})
    agent = project.hire("a", "**", grant="keys")
    agent.call("move_file", source="src/db/schema.sql", destination="schema.sql")
    (
        agent.commit({"README.md": "# Shop\n\x1b[2Jmore\n", "keys/k": "new\n", "logo": "\0"}),
        agent.write("later", "later\n"),
    )
    project.commit({"unrelated": "u"})
    out = project.run("diff", "a")[1]
    assert "--- a/README.md\n+++ b/README.md\n@@ -1 +1,2 @@\n # Shop\n+\\x1b[2Jmore\n" in out and "-old\n+new\n" in out
    assert project.run("diff", "a", "--stat")[1].splitlines() == [
        "  M  README.md                        +1",
        "  M  keys/k                           +1  -1  protected",
        "  A  logo                                     binary",
        "  R  src/db/schema.sql => schema.sql",
        "  4 files changed, 2 insertions, 1 deletion",
        "",
        "Staged, and not yet committed:",
        "",
        "  A  later  +1",
        "  1 file changed, 1 insertion, 0 deletions",
    ]
    keyless = project.clone("stranger").tovio("diff", "a")["files"][1]
    assert keyless == {"path": "keys/k", "status": "modified", "protected": True, "omitted": "sealed"}


def test_land_shows_subjects_and_a_diffstat_and_points_out_what_runs_elsewhere(project):
    project.git("config", "core.hooksPath", "tools/hooks")
    agent = project.hire("a", "**")
    agent.commit({"src/app/main.py": "print('bye')\n"}, "Say bye\n\nAt length.")
    agent.commit(
        dict.fromkeys(["tools/hooks/pre-commit", ".github/workflows/ci.yml", ".Claude/settings.json"], ""), "Set up"
    )
    out = project.run("land", "a")[1]
    assert out.startswith("Landed 2 commits of agent/a on main (fast-forward, ")
    assert f"  {project.tip('main^')[:10]}  Say bye\n" in out and re.search(r"M  src/app/main.py +\+1  -1\n", out)
    assert out.splitlines()[-3:] == [
        "Look closely: this changes hooks: tools/hooks/pre-commit",
        "Look closely: this changes workflows: .github/workflows/ci.yml",
        "Look closely: this changes client settings: .Claude/settings.json",
    ]


def test_there_is_colour_only_on_a_terminal(project, monkeypatch):
    project.agent("a", "**")
    monkeypatch.chdir(project.path), monkeypatch.setenv("TERM", "xterm")
    screen, terminal = os.openpty()
    with open(terminal, "w") as stdout, contextlib.redirect_stdout(stdout):
        for no_colour in "", "1":
            monkeypatch.setenv("NO_COLOR", no_colour), main(["agent", "list"])
            shown = b""
            while shown.count(b"\n") < 2:
                shown += os.read(screen, 1000)
            assert (b"\x1b[1ma\x1b[0m" in shown) == (not no_colour)
    os.close(screen)
    assert "\x1b" not in project.run("agent", "list")[1]


def test_a_reused_name_does_not_get_the_old_stage_unless_it_is_asked_for(project):
    for text in "first", "second":
        project.hire("a", "**").write("x", text), project.tovio("agent", "revoke", "a")
    made = project.tovio("agent", "new", "a", "--scope", "**")
    heir = project.connect(made["token"])
    assert "tovio agent restore a" in made["warning"] and heir.call("status")["modified"] == []
    heir.commit({"y": "y"}), project.tovio("land", "a")
    assert not (project.path / "x").exists()
    assert project.tovio("agent", "restore", "a")["staged"] == ["x"] and heir.read("x", staged=True) == "second"
    assert project.code("agent", "restore", "a") == "TVO-LANE-004"
    heir.call("discard_changes"), project.tovio("agent", "restore", "a")
    assert heir.read("x", staged=True) == "first" and project.code("agent", "restore", "a") == "TVO-LANE-010"


def test_a_lane_cannot_be_a_base(project):
    project.agent("x", "**")
    assert (
        "A lane cannot be a base" in project.refusal("agent", "new", "r", "--scope", "**", "--base", "agent/x")["cause"]
    )


def test_a_forced_reset_gives_up_the_work_and_says_where_it_is(project):
    agent = project.hire("a", "**")
    tip = agent.commit({"README.md": "mine"})["git_commit"]
    project.commit({"README.md": "theirs"}), project.tovio("update", "a"), agent.write("x", "staged")
    assert project.code("agent", "reset", "a") == "TVO-LANE-008"
    note = project.tovio("agent", "reset", "a", "--force")["note"]
    assert project.tip(re.search("commit was (\\w+)", note)[1] + "^") == tip and "set aside" in note
    assert agent.read("README.md") == "theirs" and agent.commit({"y": "y"})["verified"]
    assert project.tovio("land", "a")["commits"] == 1


@needs_program("bwrap")
def test_remove_tidies_up_once_the_work_has_landed(project):
    project.tovio("check", "add", "c", "--", "true")
    agent = project.hire("a", "src/**", can_delegate=True)
    child = project.connect(agent.call("issue_sub_token", name="c", scope=["src/**"])["token"])
    agent.commit({"src/x": "x"}), child.write("src/y", "y"), agent.call("run_check", name="c")
    agent.refusal("read_file", path="README.md")
    assert project.refusal("agent", "remove", "a")["context"]["paths"] == ["src/x"]
    project.tovio("land", "a", "--squash")
    assert project.refusal("agent", "remove", "a")["context"]["paths"] == ["src/y"]
    assert [row["lane"] for row in project.tovio("agent", "remove", "a", "--force")["removed"]] == [
        "agent/a",
        "agent/a+c",
    ]
    assert agent.code("status") == child.code("status") == "TVO-TOKEN-003"
    assert project.tovio("agent", "list")["agents"] == project.tovio("status")["lanes"] == []
    assert not project.git("branch", "--list", "agent/*") and not list(project.path.glob(".git/tovio/cache/checks-*/*"))
    assert project.tovio("audit") and "warning" not in project.tovio("agent", "new", "a", "--scope", "src/**")


def test_status_counts_in_an_empty_repository_and_without_a_base(blank):
    project = blank.create(files={})
    project.hire("a", "**").commit({"x": "x"})
    assert project.tovio("status")["next"][0]["command"] == "tovio diff a"
    project.tovio("land", "a"), project.hire("b", "**").commit({"y": "y"}), project.git("branch", "-m", "trunk")
    assert [lane["ahead"] for lane in project.tovio("status")["lanes"]] == [0, 1]
    assert project.tovio("status")["next"][0]["command"] == "tovio land b --base BRANCH"


def test_status_shows_the_unlanded_lanes_of_another_clone(project):
    project.hire("landed", "**").commit({"x": "x"}), project.tovio("land", "landed")
    project.hire("open", "**", task="Tidy").commit({"y": "y"})
    lines = project.clone("teammate").run("status")[1].splitlines()
    assert [line.split() for line in lines[1:3]] == [["open", "Tidy", "1", "0", "0", "0", "elsewhere"], []]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_diff_shows_a_file_as_windows_saves_it(project, encoding):
    project.commit({"notes": "café\r\nold\r\n".encode(encoding)})
    content = base64.b64encode("café\r\nnew\r\n".encode(encoding)).decode()
    project.hire("a", "**").call("write_file", path="notes", content=content, encoding="base64")
    assert "\n-old\n+new\n" in project.run("diff", "a")[1]
