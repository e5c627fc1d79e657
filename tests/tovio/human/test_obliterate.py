"""Obliterating takes what only the change reached, and nothing else."""

from unittest.mock import Mock

import pytest

from tests.tovio.forgery import assert_does_not_land

pytestmark = pytest.mark.slow

MARKER = "leaked-7d1e"


def stored(project):
    return project.run_git("cat-file", "--batch-all-objects", "--batch").stdout.decode(errors="replace")


def obliterate(project, name):
    return project.tovio("obliterate", name, "--confirm", f"obliterate {name}")


@pytest.mark.parametrize("is_packed", [False, True])
def test_the_change_and_those_after_it_go_and_nothing_else_does(project, tmp_path, is_packed):
    agent = project.serve(project.agent("a", "**", can_delegate=True))
    kept = agent.commit({"kept": "kept"})["git_commit"]
    leak = agent.commit(
        {"leak": MARKER, "leak.py": "def defined(): pass", "copy": "# Shop\n", "indexed": "also in the index"}
    )
    agent.commit({"after": "after"})
    child = project.connect(agent.call("issue_sub_token", name="c", scope=["**"])["token"])
    child.commit({"child": "child"})
    agent.write("unrelated", "still staged")
    project.git("switch", "-q", "--detach", "agent/a"), project.git("switch", "-q", "main")
    (project.path / "indexed").write_text("also in the index")
    project.git("add", "indexed")
    dangling = project.git("hash-object", "-w", "--stdin", stdin=b"someone's lost work")
    if is_packed:
        project.git("gc", "-q", "--cruft"), project.git("multi-pack-index", "write")
    assert agent.read("leak") == MARKER and agent.call("search_symbols", query="defined")["symbols"]
    assert (cache := project.path / ".git/tovio/cache").exists()

    preview = project.tovio("obliterate", leak["change_id"])
    assert (preview["lanes"], len(preview["commits"]), preview["obliterated"]) == (["agent/a", "agent/a+c"], 3, False)
    assert preview["content_kept_elsewhere"] == ["copy", "indexed"]
    assert project.code("obliterate", leak["change_id"], "--confirm", "yes") == "TVO-MCP-003"
    assert MARKER in stored(project)
    assert obliterate(project, leak["commit"])["obliterated"]

    assert project.tip("agent/a") == project.tip("agent/a+c") == kept and not cache.exists()
    assert MARKER not in stored(project) and project.git("cat-file", "-p", dangling) == "someone's lost work"
    files = [path for path in (project.path / ".git").rglob("*") if path.is_file()]
    assert [path for path in files if MARKER.encode() in path.read_bytes()] == []
    assert project.git("fsck", "--strict", "--no-dangling") == ""
    assert leak["change_id"] in project.git("show", "tovio/trust:trust.json")
    assert agent.code("read_file", path="leak") == agent.code("read_file", path="after") == "TVO-PATH-002"
    assert agent.code("diff", change=leak["git_commit"]) == "TVO-LANE-010"
    assert agent.commit({"after": "after"})["verified"]
    project.git("gc", "-q")
    assert project.tovio("land", "a")["commits"] == 2


def test_what_another_ref_reaches_is_refused_by_name(project, tmp_path):
    change = project.hire("a", "**").commit({"leak": MARKER})["git_commit"]
    project.git("tag", "v1", "agent/a")
    project.tovio("checkout", "a", tmp_path / "copy")
    project.tovio("land", "a")
    refs = project.refusal("obliterate", change, "--confirm", f"obliterate {change}")["context"]["refs"]
    assert {"refs/heads/main", "refs/tags/v1", f"HEAD in {tmp_path / 'copy'}"} <= set(refs)
    assert project.tip("agent/a") == change


def test_a_blob_that_another_lane_has_only_staged_a_move_of_is_kept(project):
    project.git("switch", "-q", "-c", "shared"), project.commit({"file": "needed"})
    mover, change = project.hire("mover", "**"), project.tip("shared")
    mover.call("move_file", source="file", destination="moved")
    project.git("switch", "-q", "main"), project.git("branch", "-m", "shared", "agent/a")
    project.git("branch", "-f", "agent/mover", "main")
    assert obliterate(project, change)["content_kept_elsewhere"] == ["file"]
    assert mover.read("moved", staged=True) == "needed"


def test_a_revoked_agents_earlier_work_still_lands(project):
    agent = project.hire("a", "**")
    agent.commit({"good": "good"})
    change = agent.commit({"leak": MARKER})["change_id"]
    agent.write("leak", "staged on top")
    assert project.code("obliterate", change, "--confirm", f"obliterate {change}") == "TVO-LANE-004"
    agent.call("discard_changes")
    project.tovio("agent", "revoke", "a")
    obliterate(project, change)
    assert project.tovio("land", "a")["commits"] == 1


def test_an_obliterated_change_that_comes_back_from_a_clone_does_not_land(project):
    change = project.hire("a", "**").commit({"leak": MARKER})["change_id"]
    copy = project.clone("copy", "--no-local")
    obliterate(project, change)
    project.git("fetch", "-q", str(copy.path), "origin/agent/a:agent/a")
    assert_does_not_land(project, "a", "was obliterated")


def test_a_lane_that_began_in_an_empty_repository_is_emptied(blank):
    agent = blank.create(files={}).hire("a", "**")
    obliterate(blank, agent.commit({"leak": MARKER})["change_id"])
    assert MARKER not in stored(blank) and agent.call("list_files") == {"files": []}


def test_an_older_stash_counts_as_a_ref(project):
    change = project.hire("a", "**").commit({"leak": MARKER})["git_commit"]
    for place in change, "main":
        project.git("switch", "-q", "--detach", place)
        (project.path / "README.md").write_text("stashed")
        project.git("stash", "-q")
    assert project.refusal("obliterate", change)["context"] == {"refs": ["stash@{1}"]}


def test_a_kept_pack_of_a_sha256_repository_is_rewritten_and_a_linked_work_trees_reflog_too(blank, tmp_path):
    change = blank.create("--object-format=sha256").hire("a", "**").commit({"leak": MARKER})["git_commit"]
    blank.git("worktree", "add", "-q", "--detach", tmp_path / "linked", change)
    blank.git("-C", tmp_path / "linked", "switch", "-q", "--detach", "main"), blank.git("gc", "-q")
    (pack,) = blank.path.glob(".git/objects/pack/*.pack")
    pack.with_suffix(".keep").touch()
    obliterate(blank, change)
    assert MARKER not in stored(blank) and blank.git("fsck", "--strict", "--no-dangling") == ""
    assert not pack.exists() and len(list(pack.parent.glob("*.keep"))) == 1


def test_an_incremental_multi_pack_index_is_no_obstacle(project):
    change = project.hire("a", "**").commit({"leak": MARKER})["change_id"]
    project.git("repack", "-qd")
    if project.run_git("multi-pack-index", "write", "--incremental").returncode:  # as a newer git would leave it
        (project.path / ".git/objects/pack/multi-pack-index.d").mkdir()
        (project.path / ".git/objects/pack/multi-pack-index.d/multi-pack-index-chain").touch()
    assert obliterate(project, change)["obliterated"] and obliterate(project, change)["obliterated"]
    assert MARKER not in stored(project) and project.git("fsck", "--strict", "--no-dangling") == ""


def test_a_copy_in_an_alternate_is_reported_until_it_is_gone(project, tmp_path):
    change = project.hire("a", "**").commit({"leak": MARKER})["commit"]
    project.git("init", "-q", "--bare", str(lender := tmp_path / "lender.git"))
    blob = project.git("--git-dir", lender, "hash-object", "-w", "--stdin", stdin=MARKER.encode())
    (project.path / ".git/objects/info/alternates").write_text(f"{lender / 'objects'}\n")
    refusal = project.refusal("obliterate", change, "--confirm", f"obliterate {change}")
    assert refusal["context"]["objects"] == [blob] and str(lender) in refusal["cause"]
    project.git("--git-dir", lender, "prune")
    assert obliterate(project, change)["obliterated"] and MARKER not in stored(project)


def test_an_obliteration_that_failed_half_way_is_finished_by_running_it_again(project, monkeypatch):
    change = project.hire("a", "**").commit({"leak": MARKER, "needed": "needed later"})["git_commit"]
    with monkeypatch.context() as patch:
        patch.setattr("pathlib.Path.unlink", Mock(side_effect=PermissionError("in use")))
        assert "in use" in project.refusal("obliterate", change, "--confirm", f"obliterate {change}")["cause"]
    project.commit({"mine": "needed later"})
    assert obliterate(project, change[:8])["obliterated"] and MARKER not in stored(project)
    assert project.git("fsck", "--strict", "--no-dangling") == ""


def test_precious_objects_are_never_deleted(project):
    change = project.hire("a", "**").commit({"leak": MARKER})["git_commit"]
    project.git("config", "core.repositoryFormatVersion", "1"), project.git("config", "extensions.preciousObjects", "1")
    assert "preciousObjects" in project.refusal("obliterate", change, "--confirm", f"obliterate {change}")["cause"]
    assert project.tip("agent/a") == change and MARKER in stored(project)


def test_a_kept_plan_is_carried_out(project):
    blob, commit = project.git("hash-object", "-w", "--stdin", stdin=MARKER.encode()), "1" * 40
    plan = f'["chg:0123456789ab", "blake3:{"2" * 64}", "{commit}", ["{commit}"], ["{blob}"]]'
    project.repository().db.set(f"tovio-obliteration-v1 {commit}", plan)
    assert obliterate(project, "chg:0123456789ab")["obliterated"] and MARKER not in stored(project)
