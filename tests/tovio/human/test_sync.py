"""Changes of trust reach the remote by themselves, and no push leaves its key behind."""

import re
import time

import pytest

from tests.support import needs_program
from tests.tovio.forgery import forge
from tests.tovio.gitfilter.everyday import (
    SECRET,
    forget_configured_hooks,
    has_configured_hooks,
    refused,
    succeeds,
    write_hook,
)

pytestmark = pytest.mark.slow

PROTECT = "policy", "add", "secrets", "--path", "secrets/**"


def is_sent(project):
    return project.tip("tovio/trust") in project.git("ls-remote", "origin", "tovio/trust")


def test_a_key_outlives_the_clone_that_made_it(project):
    remote = project.publish()
    assert project.tovio(*PROTECT)["synced"] == ["origin"]
    project.commit({"secrets/db.env": SECRET}), project.git("push", "-q")
    fresh = project.clone("fresh", source=remote, home=project.home)
    fresh.tovio("init")
    assert (fresh.path / "secrets/db.env").read_text() == SECRET


def test_a_revocation_is_known_to_a_fresh_clone(project):
    remote, agent = project.publish(), project.hire("a", "**")
    (
        project.tovio("agent", "revoke", "a"),
        forge(agent, {"late": b"late"}),
        project.git("push", "-q", "origin", "agent/a"),
    )
    assert "revoked" in project.clone("fresh", source=remote).refusal("verify", "a")["cause"]


def test_each_change_is_sent_unless_it_is_local(project):
    project.publish(), project.tovio(*PROTECT)
    for command in (
        ("policy", "rotate", "secrets"),
        ("convention", "add", "x", "--text", "x"),
        ("policy", "remove", "secrets"),
    ):
        assert "next" not in project.tovio(*command) and is_sent(project)
    assert "tovio sync" in project.tovio("convention", "remove", "x", "--local")["next"] and not is_sent(project)


def test_a_remote_that_never_had_the_trust_branch_is_not_given_it(project):
    project.publish(), project.git("push", "-q", "origin", ":tovio/trust")
    assert "tovio sync" in project.tovio(*PROTECT)["next"] and project.git("ls-remote", "origin", "tovio/*") == ""


@pytest.mark.parametrize("ssh", ["sleep 60", "read password </dev/tty", "exit 255"])
def test_a_remote_that_hangs_asks_or_fails_does_not_stop_a_revocation(project, tmp_path, monkeypatch, ssh):
    monkeypatch.setattr("tovio.human.sync.SYNC_SECONDS", 0.3)
    agent, began = project.hire("a", "**"), time.monotonic()
    write_hook(tmp_path / "ssh", ssh), project.git("config", "core.sshCommand", str(tmp_path / "ssh"))
    project.git("remote", "add", "origin", "ssh://host.invalid/shop")
    code, out, _ = project.run("agent", "revoke", "a")
    assert code == 0 and "tovio sync" in " ".join(out.split()) and time.monotonic() - began < 30
    assert agent.code("status") == "TVO-TOKEN-003"


@pytest.fixture
def unsent(project):
    """A branch `sealed` with content under a key that the remote lacks, and main without any."""

    def make():
        project.publish(), project.tovio(*PROTECT, "--local"), project.commit({})
        project.git("switch", "-qc", "sealed"), project.commit({"secrets/db.env": SECRET})
        project.commit({"secrets/db.env": None})
        return project

    return make


@pytest.mark.parametrize("sending", ["git push -q origin tovio/trust sealed", "tovio"])
def test_only_content_under_an_unsent_key_is_kept_back(unsent, sending):
    project = unsent()
    assert "tovio sync" in refused(project, "git push origin sealed")
    project.git("push", "-q", "origin", "main")
    project.tovio("sync") if sending == "tovio" else succeeds(project, sending)
    project.git("push", "-q", "origin", "sealed"), project.tovio("sync")
    assert not (project.path / ".git/hooks/pre-push").exists()


def test_a_first_push_to_a_new_remote_is_checked_too(project, tmp_path):
    project.commit({"secrets/db.env": "old"}), project.tovio(*PROTECT), project.git("commit", "-qm", "Seal")
    project.git("init", "-q", "--bare", str(tmp_path / "new.git"))
    assert "tovio sync" in refused(project, "git remote add origin ../new.git && git push origin main")


def test_someone_elses_push_hook_keeps_its_input_and_is_left_as_it_was(project, unsent, tmp_path):
    write_hook(hook := project.path / ".git/hooks/pre-push", f'{{ echo "$1"; cat; }} >{tmp_path / "heard"}')
    before = hook.read_text()
    refused(unsent(), "git push origin sealed"), project.git("push", "-q", "origin", "main")
    assert (tmp_path / "heard").read_text().startswith(f"origin\nrefs/heads/main {project.tip('main')}")
    project.tovio("sync")
    assert hook.read_text() == before


@pytest.mark.parametrize("lfs_comes", ["first", "later"])
@needs_program("git-lfs")
def test_lfs_objects_are_pushed_before_and_after_the_key(project, unsent, tmp_path, lfs_comes):
    if lfs_comes == "first":
        project.git("lfs", "install", "--local")
    unsent().git("lfs", "install", "--local", "--skip-repo"), project.git("switch", "-q", "main")
    project.git("remote", "set-url", "origin", (tmp_path / "remote.git").as_uri()), project.git("lfs", "track", "*.bin")
    project.commit({"a.bin": "one"}), project.git("push", "-q")
    assert "tovio sync" in refused(project, "git push origin sealed")
    project.commit({"b.bin": "two"}), project.tovio("sync"), project.git("push", "-q")
    assert sorted(path.read_text() for path in tmp_path.glob("remote.git/lfs/objects/*/*/*")) == ["one", "two"]
    project.git("lfs", "install", "--local")


def test_under_another_hooks_path_an_unsent_key_needs_the_line_in_pre_push(project):
    project.publish(), project.git("config", "core.hooksPath", "hooks")
    advice = project.tovio(*PROTECT, "--local").get("hook")
    assert has_configured_hooks(project) == (advice is None)
    forget_configured_hooks(project)
    line = re.search("`(check=.*?)`", refused(project, "mkdir secrets && echo x >secrets/x && git add -A"))[1]
    for name in "prepare-commit-msg", "pre-applypatch":
        write_hook(project.path / "hooks" / name, line)
    assert "hooks: pre-push" in refused(project, "git add -A")
    write_hook(project.path / "hooks/pre-push", "cat >/dev/null", line), project.commit({})
    assert "tovio sync" in refused(project, "git push")
