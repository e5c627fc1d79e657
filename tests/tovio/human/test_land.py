"""Verifying and landing lanes, and all else that a human does with one."""

import os

import pytest

from tests.tovio.forgery import assert_does_not_land, forge, rewrite
from tovio.human import land
from tovio.lanes import verify
from tovio.lanes.merge import Merger

pytestmark = pytest.mark.slow


def plain_commit(project, lane, files):
    project.git("switch", "-q", lane)
    oid = project.commit(files)
    project.git("switch", "-q", "main")
    return oid


def test_the_persons_index_work_tree_and_head_are_untouched_until_land(project):
    (project.path / "README.md").write_text("being edited\n")
    (project.path / "staged.txt").write_text("staged\n")
    project.git("add", "staged.txt")
    for name in "pre-commit", "reference-transaction", "post-merge":
        hook = project.path / ".git/hooks" / name
        hook.parent.mkdir(exist_ok=True)
        hook.write_text(f"#!/bin/sh\ntouch '{project.path}/hook-ran'\n")
        hook.chmod(0o755)
        project.git("config", f"hook.my-{name}.event", name)  # which only a recent git heeds
        project.git("config", f"hook.my-{name}.command", str(hook))

    def state():
        files = (path for path in project.path.rglob("*") if path.is_file())
        mine = {".git/index", ".git/HEAD", ".git/refs/heads/main"}
        names = {path: path.relative_to(project.path).as_posix() for path in files}
        return {name: path.read_bytes() for path, name in names.items() if name in mine or not name.startswith(".git/")}

    before = state()
    agent = project.hire("a", "src/**")
    agent.commit({"src/app/main.py": "new\n", "src/db/schema.sql": None})
    agent.write("src/later.py", "later")
    assert project.tovio("verify", "a")["lanes"] == [{"lane": "agent/a", "base": "main", "commits": 1, "landed": 0}]
    assert state() == before

    landed = project.tovio("land", "a")
    assert (landed["outcome"], landed["still_staged"]) == ("fast-forward", 1)
    assert project.git("status", "--porcelain").splitlines() == [" M README.md", "A  staged.txt"]
    assert (project.path / "src/app/main.py").read_text() == "new\n"
    assert project.tovio("land", "a")["outcome"] == "up-to-date"
    assert project.git("fsck", "--strict") == ""


def test_a_lane_lands_on_a_base_that_has_moved_and_verifies_in_a_fresh_clone(project):
    project.hire("a", "src/**").commit({"src/new.py": "new"})
    project.hire("b", "docs/**").commit({"docs/a.md": "a"})
    project.commit({"README.md": "moved on"})
    assert project.tovio("land", "a")["outcome"] == "merged"
    assert project.git("ls-files").split() == ["README.md", "src/app/main.py", "src/db/schema.sql", "src/new.py"]
    assert project.git("fsck", "--strict") == ""
    stranger = project.clone("stranger")
    assert [(lane["commits"], lane["landed"]) for lane in stranger.tovio("verify")["lanes"]] == [(0, 1), (1, 0)]
    stranger.git("switch", "-q", "--detach", "origin/agent/b")
    assert stranger.tovio("verify", "b")["verified"] and not stranger.home.exists()
    plain_commit(project, "agent/b", {"docs/b.md": "b"})
    stranger.git("fetch", "-q")
    assert stranger.code("verify") == "TVO-LANE-007"


def test_a_commit_made_with_plain_git_lands_only_if_it_is_accepted(project):
    agent = project.hire("a", "src/**")
    agent.commit({"src/a": "a"})
    own = plain_commit(project, "agent/a", {"README.md": "# Mine\n\nend\n"})
    agent.commit({"src/b": "b"})
    assert_does_not_land(project, "a", f"{own[:12]} is not signed")
    assert project.tovio("land", "a", "--accept", own[:8])["commits"] == 3


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"Change things", b"Change thinks"),
        (b"Tovio-Session-Id: ses_", b"Tovio-Session-Id: ses_0"),
        (b"Tovio-Rationale: Because\n", b""),
        (b"Tovio-Model: m\n", b"Tovio-Model: n\n"),
        (b'"scope":["src/**"]', b'"scope":["**"]'),
        (b"tovio-change-v1", b"tovio-change-v2"),
        (b"Tovio-Chain: [", b"Tovio-Chain: [["),
        (b"author a ", b"author b "),
    ],
)
def test_a_changed_message_or_trailer_does_not_land(project, old, new):
    agent = project.hire("a", "src/**", model="m")
    agent.commit({"src/a": "a"}, reasoning_summary="Because")
    rewrite(project, "agent/a", lambda commit: commit.replace(old, new))
    assert_does_not_land(project, "a", project.tip("agent/a")[:12])
    change = agent.call("log")["changes"][0]
    assert change["provenance"] is None and "src/" not in change["message"]


def test_a_changed_tree_or_parent_does_not_land_even_behind_a_replacement(project):
    agent = project.hire("a", "src/**")
    first, second = agent.commit({"src/a": "1"})["git_commit"], agent.commit({"src/a": "2"})["git_commit"]
    for old, new in (f"{second}^{{tree}}", f"{first}^{{tree}}"), (first, "main"):
        project.git("update-ref", "refs/heads/agent/a", second)
        rewrite(project, "agent/a", lambda commit: commit.replace(project.tip(old).encode(), project.tip(new).encode()))  # noqa: B023
        project.git("replace", project.tip("agent/a"), second)
        assert_does_not_land(project, "a", "does not match its signature")


@pytest.mark.parametrize(
    ("options", "files", "fields", "why"),
    [
        ({}, {"README.md": b"x"}, {}, "not in the token's scope"),
        ({}, {"README.md": None}, {}, "not in the token's scope"),
        ({}, {"src/.GIT/config": b"x"}, {}, "takes for `.git`"),
        ({}, {"src/APP/x": b"x"}, {}, "only by case"),
        ({"deny": "delete"}, {"src/app/main.py": None}, {}, "`Delete`"),
        ({"deny": "write"}, {"src/x": b"x"}, {}, "`Write`"),
        ({"deny": "commit"}, {"src/x": b"x"}, {}, "`Commit`"),
        ({"deny": "write"}, {"src/x": b"x"}, {"resolves": ["src/x"]}, "conflict that is not open"),
        ({"model": "small"}, {"src/x": b"x"}, {"model": "large"}, "differ from its token"),
        ({}, {"src/x": b"x"}, {"conflicts": [["src/x", "text", None, None, None]]}, "conflict that is not open"),
        ({}, {"src/x": b"x"}, {"conflicts": [1]}, "malformed trailers"),
    ],
)
def test_a_signed_commit_beyond_its_token_does_not_land_even_if_undone_or_accepted(
    project, options, files, fields, why
):
    agent = project.hire("a", "src/**", **options)
    oid = forge(agent, files, **fields)
    forge(agent, {}, tree=project.tip("main^{tree}"))
    assert_does_not_land(project, "a", why)
    if "trailers" not in why and "model" not in fields:
        assert project.code("land", "a", "--accept", oid) == "TVO-LANE-007"


def test_a_tree_that_hides_a_second_entry_of_one_name_does_not_land(project):
    agent = project.hire("a", "src/**")
    hidden = bytes.fromhex(project.git("hash-object", "-w", "--stdin", stdin=b"smuggled"))
    doubled = b"100644 README.md\0" + hidden + project.blob("main^{tree}")
    forge(agent, {}, tree=project.git("hash-object", "-w", "-t", "tree", "--literally", "--stdin", stdin=doubled))
    assert_does_not_land(project, "a", "malformed tree")


def test_a_commit_for_another_lane_and_an_agents_merge_do_not_land(project):
    one, other = project.hire("a", "src/**"), project.hire("ab", "**")
    forge(other, {"src/x": b"x"}, on="agent/a")
    assert_does_not_land(project, "a", "another lane")
    project.git("branch", "-f", "agent/a", "main")
    side = one.commit({"src/x": "x"})["git_commit"]
    forge(one, {}, parents=[side, project.tip("main")])
    assert_does_not_land(project, "a", "only a human may sign")


def test_a_revoked_keys_later_commits_do_not_land_and_a_new_agent_carries_the_lane_on(project):
    old = project.hire("a", "**")
    honest = old.commit({"src/a": "before"})["git_commit"]
    old.write("src/b", "in the new scope"), old.write("README.md", "not in it")
    assert project.code("agent", "new", "a", "--scope", "**") == "TVO-LANE-011"
    project.tovio("agent", "revoke", "a")
    assert project.code("agent", "renew", "a") == "TVO-TOKEN-003"
    forge(old, {"src/a": b"after"})
    assert_does_not_land(project, "a", "after a was revoked")

    project.git("branch", "-f", "agent/a", honest)
    new = project.hire("a", "src/**", keep_stage=True)
    assert new.call("status")["modified"] == [file["path"] for file in new.call("diff")["files"]] == ["src/b"]
    assert new.commit()["verified"] and new.call("discard_changes") == {"discarded": []}
    assert project.tovio("land", "a")["commits"] == 2
    assert (project.path / "README.md").read_text() == "# Shop\n"
    assert old.code("status") == "TVO-TOKEN-003"


def test_a_name_whose_work_has_all_landed_starts_afresh(project):
    project.hire("a", "**").commit({"one": "1"})
    project.tovio("land", "a"), project.tovio("agent", "revoke", "a")
    project.commit({"two": "2"})
    assert project.hire("a", "**").read("two") == "2"


def test_a_file_with_an_ancient_mode_can_be_edited(project):
    ancient = project.blob("main^{tree}").replace(b"100644 README", b"100664 README")
    tree = project.git("hash-object", "-w", "-t", "tree", "--literally", "--stdin", stdin=ancient)
    project.git("update-ref", "refs/heads/main", project.git("commit-tree", "-m", "Old", tree))
    assert project.hire("a", "**").commit({"README.md": "new"})["verified"]


def test_land_overwrites_neither_an_ignored_file_nor_a_local_edit(project):
    agents = {name: project.hire(name, "**") for name in "ab"}
    project.commit({".gitignore": ".env\n"})
    (project.path / ".env").write_text("mine")
    (project.path / "README.md").write_text("mine")
    project.git("config", "merge.autoStash", "true")
    for name, path in ("a", ".env"), ("b", "README.md"):
        agents[name].commit({path: "theirs"})
        assert path in project.refusal("land", name)["cause"]
        assert (project.path / path).read_text() == "mine"


def test_a_lane_that_is_checked_out_or_moved_under_an_edit_keeps_its_stage(project, tmp_path):
    agent = project.hire("a", "**")
    agent.write("README.md", "staged")
    project.git("worktree", "add", "-q", str(tmp_path / "look"), "agent/a")
    assert agent.code("commit", message="m") == "TVO-LANE-005"
    project.git("worktree", "remove", str(tmp_path / "look"))
    plain_commit(project, "agent/a", {"README.md": "the human's"})
    agent.write("README.md", "staged again")
    assert agent.refusal("commit", message="m")["context"] == {"paths": ["README.md"]}
    assert agent.read("README.md", staged=True) == "staged again"
    agent.call("discard_changes")
    assert agent.read("README.md") == "the human's"
    assert agent.commit({"README.md": "afresh"})["verified"]


def test_a_lane_is_pushed_squash_merged_reset_and_carried_on(project):
    remote = project.publish()
    agent = project.hire("a", "src/**")
    agent.commit({"src/a": "1\n"}), agent.commit({"src/a": "2\n"})
    project.git("push", "-q", "origin", "agent/a")
    assert project.refusal("agent", "reset", "a")["context"]["paths"] == ["src/a"]

    host = project.clone("host", source=remote)
    assert host.tovio("verify", "a")["lanes"][0]["commits"] == 2
    host.git("merge", "--squash", "origin/agent/a")
    host.git("commit", "-q", "--no-edit")
    host.commit({"src/a": "3\n"})
    host.git("push", "-q")
    project.git("pull", "-q")

    agent.write("src/b", "staged across the reset")
    assert project.tovio("agent", "reset", "a")["git_commit"] == project.tip("main")
    assert "Tovio-" not in str(agent.call("log"))
    assert agent.commit()["verified"]
    assert project.tovio("land", "a")["commits"] == 1


def test_a_lane_whose_branch_was_deleted_starts_again_from_its_base(project):
    agent = project.hire("a", "**")
    project.git("branch", "-D", "agent/a")
    project.commit({"new": "new"})
    assert agent.read("new") == "new" and agent.commit({"x": "x"})["verified"]
    assert project.tip("agent/a^") == project.tip("main")


def test_a_tag_does_not_shadow_a_branch_and_a_base_can_be_named(project):
    project.git("switch", "-q", "-c", "feature")
    agent = project.hire("a", "**")
    for name in "agent/a", "feature", "tovio/trust":
        project.git("tag", name, "refs/heads/main")
    agent.commit({"x": "x"})
    project.git("switch", "-q", "main")
    assert project.tovio("land", "a")["git_commit"] == project.tip("refs/heads/feature") != project.tip("main")
    project.git("branch", "-D", "feature")
    assert "--base" in project.refusal("land", "a")["cause"]
    assert project.tovio("land", "a", "--base", "main")["commits"] == 1


def test_checkout_lays_out_and_refreshes_a_copy_with_the_stage(project, tmp_path):
    agent, copy = project.hire("a", "**"), tmp_path / "a copy"
    agent.commit({"one": "committed"})
    agent.write("two", "staged")
    project.tovio("checkout", "a", copy)
    assert [(copy / name).read_text() for name in ("one", "two")] == ["committed", "staged"]
    (copy / "build.log").write_text("kept")
    agent.commit({"one": None})
    project.tovio("checkout", "a", copy)
    assert sorted(path.name for path in copy.iterdir()) == [".git", "README.md", "build.log", "src", "two"]
    for taken in project.path, project.path / "src", project.home:
        assert project.code("checkout", "a", taken) == "TVO-PATH-003"


@pytest.mark.parametrize("kind", ["sha256", "empty", "bare", "shallow", "linked", "odd directory"])
def test_every_kind_of_repository_works(blank, kind, tmp_path):
    project = blank.create(
        *["--object-format=sha256"] * (kind == "sha256"), **({"files": {}} if kind == "empty" else {})
    )
    if kind in ("bare", "shallow"):
        project.commit({"second": "commit"}), project.tovio("convention", "add", "**", "--text", "A second entry")
        flags = ["--bare"] if kind == "bare" else ["--depth=1", "--no-single-branch"]
        project = project.clone("copy", *flags, source=project.path.as_uri(), home=project.home)
        project.tovio("init")
    elif kind == "linked":
        project.git("worktree", "add", "-q", "-b", "side", str(tmp_path / "linked"))
        project.path = tmp_path / "linked"
    elif kind == "odd directory":
        (tmp_path / "link").symlink_to(project.path.rename(tmp_path / "~ café shop"))
        project.path = tmp_path / "link"
    agent = project.hire("a", "**")
    assert all(agent.call(tool) for tool in ("status", "log", "diff", "list_files"))
    assert agent.commit({str(project.path / "dir/x"): "x"})["verified"]
    assert len(agent.pages("log", "changes", limit=1)) == (1 if kind == "empty" else 3 if kind == "bare" else 2)
    if kind == "empty":
        (project.path / "dir").mkdir()
        (project.path / "dir/x").write_text("mine")
        assert project.code("land", "a") == "TVO-PATH-003"
        (project.path / "dir/x").unlink()
    assert project.tovio("land", "a")["commits"] == 1
    assert project.git("show", "HEAD:dir/x") == "x"
    assert kind == "bare" or (project.path / "dir/x").read_text() == "x"
    project.git("fsck", "--strict")


def test_a_commit_that_comes_while_a_human_merges_is_neither_lost_nor_landed_unseen(project, monkeypatch):
    agent, merge = project.hire("a", "src/**"), Merger.commits
    agent.commit({"src/a": "a"}), project.commit({"other": "o"})

    def interrupted(*arguments):
        forge(agent, {"README.md": os.urandom(8)})
        return merge(*arguments)

    monkeypatch.setattr(Merger, "commits", interrupted)
    honest = project.tip("agent/a")
    assert project.code("update", "a") == "TVO-LANE-002" and project.tip("agent/a^") == honest
    project.git("branch", "-f", "agent/a", honest)
    project.tovio("land", "a")
    assert project.tip("main^2") == honest


@pytest.mark.parametrize("head", ["--detach", "main"])
def test_a_base_that_moves_while_a_lane_lands_is_not_overwritten(project, monkeypatch, head):
    project.hire("a", "**").commit({"a": "a"})
    project.git("switch", "-q", head)
    newer, verified = project.git("commit-tree", "-p", "main", "-m", "Meanwhile", "main^{tree}"), land.verified
    monkeypatch.setattr(
        land, "verified", lambda *a: project.git("update-ref", "refs/heads/main", newer) or verified(*a)
    )
    assert project.code("land", "a") == "TVO-LANE-002" and project.tip("main") == newer


def test_a_lane_that_only_a_remote_has_is_updated_and_landed(project):
    project.hire("a", "**").commit({"a": "a"})
    project.commit({"b": "b"})
    laptop = project.clone("laptop", home=project.home)
    assert laptop.code("update", "a") == "TVO-TRUST-001"
    laptop.tovio("init")
    assert laptop.code("land", "a", "--base", "tovio/trust") == "TVO-MCP-003"
    assert laptop.tovio("update", "a")["outcome"] == "merged"
    assert laptop.tovio("land", "a")["commits"] == 2


def test_a_token_that_its_holder_has_widened_does_not_land(project):
    agent = project.hire("a", "src/**")
    forge(agent, {"README.md": b"x"}, chain=[agent.session.tokens.leaf._replace(scope=["**"])._asdict()])
    assert_does_not_land(project, "a", "wrongly signed")


def test_an_accepted_commit_can_be_merged_with_the_base(project):
    project.commit({"README.md": "1\n2\n3\n"})
    project.agent("a", "src/**")
    own = plain_commit(project, "agent/a", {"README.md": "one\n2\n3\n"})
    project.commit({"README.md": "1\n2\nthree\n"})
    project.tovio("update", "a"), project.tovio("land", "a", "--accept", own)
    assert (project.path / "README.md").read_text() == "one\n2\nthree\n"


def test_an_inherited_edit_is_committed_only_if_the_new_token_allows_it(project):
    project.hire("a", "**").call("delete_file", path="README.md")
    project.tovio("agent", "revoke", "a")
    heir = project.hire("a", "**", deny="delete", keep_stage=True)
    assert heir.refusal("commit", message="m")["context"] == {"op": "Delete"}


def test_tags_that_are_named_like_full_refs_fool_no_clone(project):
    project.git("switch", "-q", "-c", "release")
    project.hire("a", "src/**").commit({"src/a": "a"})
    plain_commit(project, "agent/a", {"README.md": "not the agent's"})
    for branch in "release", "tovio/trust":
        project.git("tag", f"refs/heads/{branch}", "refs/heads/agent/a")
    assert "is not signed by TOVIO" in project.clone("check").refusal("verify")["cause"]


def test_a_shallow_clone_that_hides_a_commit_of_the_lane_does_not_verify(project):
    agent = project.hire("a", "src/**")
    project.git("branch", "decoy", plain_commit(project, "agent/a", {"README.md": "not the agent's"}))
    agent.commit({"src/a": "a"})
    check = project.clone("check", "--depth=1", "--no-single-branch", source=project.path.as_uri())
    assert_does_not_land(check, "a", "git fetch --unshallow")
    check.git("fetch", "-q", "--unshallow")
    assert_does_not_land(check, "a", "is not signed by TOVIO")


def test_a_graft_hides_no_commit(project):
    agent = project.hire("a", "src/**")
    plain_commit(project, "agent/a", {"README.md": "not the agent's"})
    agent.commit({"src/a": "a"})
    (project.path / ".git/info").mkdir(exist_ok=True)
    (project.path / ".git/info/grafts").write_text(f"{project.tip('agent/a')} {project.tip('main')}\n")
    assert_does_not_land(project, "a", "hides the parents")


@pytest.mark.parametrize("backend", ["--merge", "--apply"])
def test_no_branch_is_moved_under_a_rebase_whose_abort_would_move_it_back(project, backend):
    agent = project.hire("a", "**")
    agent.commit({"x": "the lane's"}), agent.write("y", "staged")
    project.git("switch", "-q", "-c", "other")
    project.commit({"x": "another", "README.md": "another"})
    project.git("switch", "-q", "main")
    project.commit({"README.md": "main's"})

    assert project.run_git("rebase", backend, "other", "agent/a").returncode
    assert agent.code("commit", message="m") == "TVO-LANE-005"
    project.git("rebase", "--abort")
    assert project.run_git("rebase", backend, "other", "main").returncode
    assert agent.commit()["verified"]
    assert project.code("land", "a") == "TVO-LANE-005"
    project.git("rebase", "--abort")
    assert project.tovio("land", "a")["commits"] == 2


def test_a_sub_agent_whose_parents_branch_was_deleted_too_starts_again_from_the_root_base(project):
    parent = project.hire("a", "**", can_delegate=True)
    child = project.connect(parent.call("issue_sub_token", name="c", scope=["**"])["token"])
    project.git("branch", "-d", "agent/a", "agent/a+c")
    assert child.read("README.md") == "# Shop\n" and child.commit({"x": "x"})["verified"]
    assert project.tovio("land", "a+c")["commits"] == project.tovio("land", "a")["commits"] == 1


def test_a_lane_that_is_gone_with_its_base_is_not_taken_for_an_empty_repository(project):
    agent = project.hire("a", "**")
    agent.write("x", "staged")
    project.git("branch", "-m", "main", "trunk"), project.git("branch", "-d", "agent/a")
    assert agent.code("list_files") == agent.code("commit", message="m") == "TVO-LANE-010"
    project.git("branch", "agent/a")
    assert agent.commit()["verified"]


def test_a_base_is_a_branch_other_than_the_lane_and_a_lane_is_no_pattern(project):
    project.hire("a", "**").commit({"a": "a"})
    for base in "agent/a", "agent/a+c", "m*":
        assert project.code("verify", "a", "--base", base) == "TVO-MCP-003"
    assert "no agent or lane `*`" in project.refusal("verify", "*")["cause"]
    assert "no commit `nope`" in project.refusal("land", "a", "--accept", "nope")["cause"]
    project.git("branch", "agent/plain"), project.git("switch", "-q", "--detach")
    assert "--base" in project.refusal("verify", "plain")["cause"]


def test_a_failure_of_git_is_not_blamed_on_the_lane(project, monkeypatch):
    project.hire("a", "**").commit({"a": "a"})
    monkeypatch.setattr(verify, "changed_by", lambda repo, oid: repo.git.run("no-such-command"))
    assert project.code("verify", "a") == "TVO-STORE-001"


def test_a_reset_moves_no_lane_if_one_of_the_family_is_checked_out(project, tmp_path):
    project.hire("a", "**", can_delegate=True).call("issue_sub_token", name="c", scope=["**"])
    project.git("worktree", "add", "-q", str(tmp_path / "look"), "agent/a+c")
    before = project.tip("agent/a")
    project.commit({"new": "new"})
    assert project.code("agent", "reset", "a") == "TVO-LANE-005" and project.tip("agent/a") == before
