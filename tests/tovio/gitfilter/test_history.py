"""A secret that was committed before its policy, and has not been pushed yet, reaches the host only on purpose."""

import re

import pytest

from tests.tovio.gitfilter.everyday import MARKER, SECRET, on_host, refused, succeeds

pytestmark = pytest.mark.slow


def protect(project):
    project.tovio("policy", "add", "secrets", "--path", "secrets/**"), project.commit({})


@pytest.mark.parametrize("is_deleted", [False, True])
def test_the_push_is_refused_until_the_commits_are_made_one(project, is_deleted):
    project.publish(), project.git("branch", "before")
    project.commit({"secrets/db.env": SECRET}), project.commit({"secrets/db.env": None if is_deleted else SECRET * 2})
    protect(project), project.git("push", "-q", "origin", "before")
    succeeds(project, re.search("git reset --soft .*", refused(project, "git push"))[0] + " -m Everything && git push")
    assert MARKER.encode() not in on_host(project)
    project.tovio("sync")
    assert not (project.path / ".git/hooks/pre-push").exists()


def test_so_it_is_from_the_very_first_commit(blank, tmp_path):
    project = blank.create(files={"secrets/db.env": SECRET})
    protect(project), project.git("init", "-q", "--bare", "../remote.git")
    project.git("remote", "add", "origin", "../remote.git"), project.tovio("sync")
    remedy = re.search("git update-ref .*", refused(project, "git push origin main"))[0]
    succeeds(project, f"{remedy} -m Everything && git push origin main")
    assert MARKER.encode() not in on_host(project)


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
    assert "`secrets/db.env` is in clear" in refused(bob, "git push")


def test_a_long_history_is_looked_through_only_when_it_is_pushed(project, monkeypatch):
    monkeypatch.setattr("tovio.gitfilter.push.MAX_COMMITS_BEFORE_A_PUSH", 1)
    project.publish(), project.commit({"secrets/db.env": SECRET}), project.commit({}), project.commit({})
    protect(project)
    assert "`secrets/db.env` is in clear" in refused(project, "git push")
