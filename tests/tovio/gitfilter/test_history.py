"""A secret that was committed before its policy, and has not been pushed yet, reaches the host only on purpose."""

import os
import re
import sys

import pytest

from tests.support import needs_program
from tests.tovio.gitfilter.everyday import MARKER, SECRET, on_host, refused, succeeds

pytestmark = pytest.mark.slow


def protect(project):
    project.tovio("policy", "add", "secrets", "--path", "secrets/**"), project.commit({})


def follow_remedy(project, push):
    """Squashes as the refusal says, and pushes again."""
    project.env["GIT_EDITOR"] = "echo Everything >"
    project.env["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    succeeds(project, re.search("(?m)^  (.*git reset .*)", refused(project, push))[1] + f" && {push}")
    assert MARKER.encode() not in on_host(project)


def add_empty_remote(project):
    project.git("init", "-q", "--bare", "../remote.git"), project.git("remote", "add", "origin", "../remote.git")
    project.tovio("sync")


@pytest.mark.parametrize("is_deleted", [False, True])
def test_the_push_is_refused_until_the_commits_are_made_one(project, is_deleted):
    project.publish(), project.git("branch", "before")
    project.commit({"secrets/db.env": SECRET}), project.commit({"secrets/db.env": None if is_deleted else SECRET * 2})
    protect(project), project.git("push", "-q", "origin", "before")
    follow_remedy(project, "git push"), project.tovio("sync")
    assert not (project.path / ".git/hooks/pre-push").exists()


@pytest.mark.parametrize("branch", ["main", "before"])
def test_so_it_is_from_the_very_first_commit(blank, branch):
    project = blank.create(files={"secrets/db.env": SECRET})
    project.git("branch", "before"), protect(project), add_empty_remote(project)
    follow_remedy(project, f"git push origin {branch}")


def test_the_commits_before_the_secret_are_kept(project):
    kept = project.commit({"one": "1"})
    project.commit({"secrets/db.env": SECRET}), protect(project), add_empty_remote(project)
    follow_remedy(project, "git push origin main")
    assert project.tip("origin/main~") == kept


def test_the_branch_that_is_rewritten_is_the_one_that_is_pushed(project):
    project.publish(), project.git("switch", "-qc", "side"), project.commit({"secrets/db.env": SECRET})
    project.commit({"secrets/db.env": None, "side": "work"}), project.git("switch", "-q", "main")
    project.commit({"main": "work"}), protect(project)
    main = project.tip("main")
    follow_remedy(project, "git push origin side")
    assert project.tip("main") == main and project.git("show", "origin/side:side") == "work"


def test_a_branch_that_has_merged_another_needs_no_forced_push_afterwards(project):
    project.publish(), project.git("switch", "-qc", "side"), project.commit({"side": "work"})
    project.git("push", "-qu", "origin", "side"), project.commit({"secrets/db.env": SECRET})
    project.commit({"secrets/db.env": None}), project.git("switch", "-q", "main")
    project.env["GIT_COMMITTER_DATE"] = "2040-01-01T00:00:00Z"
    protect(project), succeeds(project, "git push -q && git switch -q side && git merge -q --no-edit main")
    follow_remedy(project, "git push")


@pytest.mark.parametrize("ref", ["refs/tags/v1", "refs/heads/agent/a", "refs/stash"])
def test_what_is_no_branch_of_a_humans_is_to_be_left_out(project, ref):
    project.publish(), project.git("update-ref", ref, project.commit({"secrets/db.env": SECRET}))
    project.git("reset", "-q", "--hard", "HEAD~"), protect(project)
    refusal = refused(project, push := f"git push origin main {ref}:refs/backup/one")
    assert f"leave `{ref}` out of the push" in refusal and "git reset" not in refusal
    project.tovio(*re.search("tovio (unseal .*)", refusal)[1].split()), succeeds(project, push)


def test_a_push_with_nothing_to_send_is_not_refused_for_another_branch(project):
    project.publish(), project.git("switch", "-qc", "side"), project.commit({"secrets/db.env": SECRET})
    project.git("switch", "-q", "main"), protect(project)
    succeeds(project, "git push && git push && git push origin main:old && git push origin :old")


@needs_program("git-lfs")
def test_git_lfs_uploads_nothing_of_a_push_that_is_refused(project):
    remote = project.publish()
    project.git("remote", "set-url", "origin", remote.as_uri())
    succeeds(project, "git lfs install --local && git lfs track 'secrets/*'")
    project.commit({"secrets/db.env": SECRET}), protect(project)
    assert "in clear" in refused(project, "git push") and not list(remote.glob("lfs/objects/*"))


def test_letting_one_branch_through_keeps_another_back(project):
    project.publish(), project.git("switch", "-qc", "side"), project.commit({"secrets/live.env": SECRET})
    project.git("switch", "-q", "main"), project.commit({"secrets/old.env": "changed since"}), protect(project)
    assert project.tovio("unseal", "--history")["unsealed"] == ["secrets/old.env"]
    assert "`secrets/live.env`" in refused(project, "git push origin main side")


def test_the_refusal_names_every_file_that_unsealing_would_let_through(project):
    project.publish(), project.commit({"secrets/a": "a secret"}), project.commit({"secrets/b": SECRET})
    protect(project)
    assert "`secrets/a`, `secrets/b`" in refused(project, "git push")


def test_a_secret_that_has_been_changed_since_is_let_through_on_purpose(project):
    project.publish(), project.commit({"secrets/db.env": SECRET}), protect(project)
    assert "tovio unseal --history" in refused(project, "git push")
    assert project.tovio("unseal", "--history")["unsealed"] == ["secrets/db.env"]
    assert not (project.path / ".git/hooks/pre-push").exists()
    project.git("push", "-q")


def test_what_the_host_has_already_stops_nothing(project):
    project.commit({"secrets/db.env": SECRET}), project.publish(), project.git("branch", "side")
    project.tovio("policy", "add", "all", "--path", "**", "--local"), project.commit({})
    project.git("push", "-q", "origin", "main", "tovio/trust")


def test_a_teammates_commit_from_before_they_knew_of_the_policy_is_kept_back(project):
    bob = project.clone("bob", source=project.publish(), home=project.home)
    bob.tovio("init"), bob.commit({"secrets/db.env": SECRET}), bob.commit({"secrets/db.env": None})
    protect(project), project.git("push", "-q"), bob.git("pull", "-q", "--no-rebase", "--no-edit")
    bob.commit({"bob": "work"}), follow_remedy(bob, "git push")


def test_a_long_history_is_looked_through_only_when_it_is_pushed(project, monkeypatch):
    monkeypatch.setattr("tovio.gitfilter.push.MAX_COMMITS_BEFORE_A_PUSH", 1)
    project.publish(), project.commit({"secrets/db.env": SECRET}), project.commit({}), project.commit({})
    protect(project)
    assert "in clear: `secrets/db.env`" in refused(project, "git push")


def test_a_lane_can_be_pushed_once_it_is_updated_from_its_squashed_base(project):
    project.publish(), project.commit({"secrets/db.env": SECRET}), protect(project)
    project.hire("a", "src/**").commit({"src/new": "work"}), follow_remedy(project, "git push")
    project.tovio(*re.search("`tovio (update .*?)`", refused(project, "git push origin agent/a"))[1].split())
    project.git("push", "-q", "origin", "agent/a")
    assert MARKER.encode() not in on_host(project)
