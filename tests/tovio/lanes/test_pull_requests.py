"""Lanes that go through a host: its merges, its checkouts, and its partial clones."""

import re
import shlex

import pytest

pytestmark = pytest.mark.slow

TEXT = "".join(f"line {number}\n" for number in range(20))


@pytest.fixture
def host(project):
    """A clone without keys, in which the base has moved since the lane was pushed."""
    project.commit({"src/text": TEXT})
    project.agent_a = project.hire("a", "src/**")
    project.agent_a.commit({"src/text": TEXT + "the agent's\n"}, "One"), project.agent_a.commit({"src/two": "2"}, "Two")
    project.remote = project.publish().as_uri()
    project.git("push", "-q", "origin", "agent/a")
    host = project.clone("host", source=project.remote)
    host.commit({"src/text": "the human's\n" + TEXT, "README.md": "new"}), host.git("push", "-q")
    return host


def test_a_hosts_clean_update_of_the_branch_verifies_and_lands(project, host):
    host.git("switch", "-q", "agent/a"), host.git("merge", "-q", "--no-edit", "main"), host.git("push", "-q")
    assert host.tovio("verify", "HEAD")["lanes"] == [{"lane": "agent/a", "base": "main", "commits": 3, "landed": 0}]
    project.git("fetch", "-q")
    assert project.tovio("verify", "origin/agent/a")["lanes"][0]["commits"] == 3
    fetch = next(step["command"] for step in project.tovio("status")["next"] if "fetch" in step["command"])
    project.git(*fetch.split()[1:])
    assert "`main` is behind `origin/main`" in project.refusal("land", "a")["cause"]
    project.git("pull", "-q"), project.agent_a.commit({"src/three": "3"})
    assert project.tovio("land", "a")["outcome"] == "fast-forward"


@pytest.mark.parametrize("files", [{"src/two": "slipped in"}, {"README.md": "# Shop\n"}, {"src/text": TEXT}])
def test_a_merge_with_anything_else_in_it_does_not_verify(host, files):
    host.git("switch", "-q", "agent/a"), host.git("merge", "-q", "--no-commit", "main"), host.commit(files)
    assert "is not signed" in host.refusal("verify", "HEAD")["cause"]


def test_a_hosts_merge_that_follows_a_rename_out_of_the_scope_does_not_verify(host):
    host.git("mv", "src/text", "moved"), host.commit({})
    host.git("switch", "-q", "agent/a"), host.git("merge", "-q", "--no-edit", "main")
    assert "the agent's" in (host.path / "moved").read_text() and host.code("verify", "HEAD") == "TVO-LANE-007"


@pytest.mark.parametrize("flags", [(), ("--base", "main"), ("--base", "origin/main")])
def test_the_merge_that_a_host_checks_out_for_a_pull_request_verifies(host, flags):
    host.git("switch", "-q", "--detach"), host.git("merge", "-q", "--no-edit", "origin/agent/a")
    host.git("branch", "-D", "main"), host.git("update-ref", "-d", "refs/remotes/origin/agent/a")
    assert host.tovio("verify", "HEAD", *flags)["lanes"][0] == {
        "lane": "agent/a",
        "base": "main",
        "commits": 3,
        "landed": 0,
    }
    host.commit({"src/plain": "not the agent's"})
    assert "is not signed" in host.refusal("verify", "HEAD", *flags)["cause"]


def test_a_pull_request_with_open_conflicts_does_not_verify_even_as_a_merge(project, host):
    host.commit({"src/two": "the human's"}), host.git("push", "-q")
    project.git("pull", "-q"), project.tovio("update", "a"), project.git("push", "-q", "origin", "agent/a")
    host.git("fetch", "-q"), host.git("switch", "-q", "--detach")
    host.git("merge", "-q", "--no-ff", "--no-edit", "origin/agent/a")
    assert host.code("verify", "origin/agent/a") == "TVO-LANE-006" and host.code("verify", "HEAD") == "TVO-LANE-007"


@pytest.mark.parametrize(
    ("flags", "name"),
    [
        ("--depth=1 -b agent/a", ["HEAD"]),
        ("--single-branch -b agent/a", ["a"]),
        ("--single-branch", ["origin/agent/a"]),
        ("--depth=1 --no-single-branch", []),
    ],
)
def test_a_partial_clone_names_the_fetch_that_makes_it_verify(project, host, flags, name):
    project.tovio("convention", "add", "**", "--text", "A second entry on the trust branch")
    check = project.clone("check", *flags.split(), source=project.remote)
    check.git(*shlex.split(re.search("`git (fetch .*?)`", check.refusal("verify", *name)["cause"])[1]))
    assert check.tovio("verify", *name)["verified"]


@pytest.mark.parametrize("way", ["merge", "squash", "rebase"])
def test_after_the_host_has_merged_in_any_way_the_agent_carries_on(project, host, way):
    if way == "rebase":
        host.git("cherry-pick", "main..origin/agent/a")
    else:
        host.git("merge", "-q", "--squash" if way == "squash" else "--no-commit", "origin/agent/a")
        host.git("commit", "-q", "--no-edit")
    host.git("push", "-q"), project.git("pull", "-q"), project.agent_a.commit({"src/two": "changed"}, "Three")
    assert project.tovio("land", "a")["commits"] == 1
    assert project.git("log", "--format=%s").split().count("One") == (way != "squash")


@pytest.mark.parametrize("updated", [False, True])
def test_a_squash_under_another_message_is_known_by_its_content(project, host, updated):
    if updated:
        project.git("pull", "-q"), project.tovio("update", "a"), project.git("push", "-q", "origin", "agent/a")
    host.git("fetch", "-q"), host.git("merge", "-q", "--squash", "origin/agent/a"), host.commit({}, "A title (#1)")
    host.commit({"src/two": "the human's own"}), host.git("push", "-q"), project.git("pull", "-q")
    status = project.tovio("status")
    assert status["lanes"][0]["ahead"] == 0 and [step["command"] for step in status["next"]] == ["tovio update a"]

    project.agent_a.commit({"src/three": "3"}, "Three")
    assert [file["path"] for file in project.tovio("diff", "a")["files"]] == ["src/three"]
    assert [change["message"] for change in project.tovio("log", "a")["changes"]] == ["Three"]
    assert project.tovio("land", "a")["commits"] == 1
    assert "One" not in project.git("log", "--format=%s") and project.git("show", "main:src/two") == "the human's own"


def test_another_change_of_the_same_size_is_no_squash(project):
    project.hire("a", "**").commit({"README.md": "# Cart\n"}), project.commit({"README.md": "# Till\n"})
    assert project.code("land", "a") == "TVO-LANE-006"


def test_a_conflict_after_copied_commits_does_not_bring_those_back(project, host):
    host.git("cherry-pick", "main..origin/agent/a"), host.commit({"src/two": None, "src/three": "the human's"})
    host.git("push", "-q"), project.git("pull", "-q"), project.agent_a.commit({"src/three": "3"})
    assert [conflict["path"] for conflict in project.tovio("update", "a")["conflicts"]] == ["src/three"]
    assert project.git("ls-tree", "agent/a", "src/two") == ""


@pytest.mark.parametrize("suggested", [False, True])
def test_a_forced_push_is_not_advised_in_silence_over_what_a_reviewer_added(project, host, suggested):
    host.git("switch", "-q", "agent/a"), host.git("merge", "-q", "--no-edit", "main")
    added = host.commit({"src/two": "a suggestion"}) if suggested else None
    host.git("push", "-q"), project.git("pull", "-q"), project.agent_a.commit({"src/three": "3"})
    assert ("--force" in project.tovio("status")["next"][-1]["command"]) != suggested
    result = project.tovio("update", "a")
    assert added[:12] in result["warning"] if suggested else "warning" not in result


def test_a_lane_that_the_host_has_taken_whole_has_nothing_left_to_land(project, host):
    host.git("cherry-pick", "main..origin/agent/a"), host.git("push", "-q"), project.git("pull", "-q")
    assert project.tovio("land", "a")["outcome"] == "up-to-date" and not project.tovio("status")["lanes"][0]["ahead"]


def test_a_clone_that_has_not_fetched_the_lanes_does_not_pass_them_in_silence(project, host):
    check = project.clone("check", "--single-branch", source=project.remote)
    check.git("fetch", "-q", "origin", "tovio/trust:refs/remotes/origin/tovio/trust")
    assert "git fetch origin" in check.tovio("verify")["warning"]


@pytest.mark.parametrize("branch", ["agent/plain", "feature"])
def test_a_branch_is_never_verified_against_itself(project, branch):
    project.git("switch", "-q", "-c", branch), project.commit({"x": "not signed"})
    assert "--base" in project.refusal("verify", "HEAD")["cause"]
    assert project.code("verify", "HEAD", "--base", "main") == "TVO-LANE-007"
