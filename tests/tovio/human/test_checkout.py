"""A lane's copy: it shows no secret that the lane's token lacks, and it equals the lane or is left alone."""

import os
import stat

import pytest

from tests.tovio.gitfilter.everyday import MARKER, SECRET
from tovio.trust.sealing import is_sealed

pytestmark = pytest.mark.slow


@pytest.fixture
def copy(project, tmp_path):
    for name in "secrets", "keys":
        project.tovio("policy", "add", name, "--path", f"{name}/**")
    project.commit({"secrets/db.env": SECRET, "keys/api": "api-key"})
    return tmp_path / "copy"


def test_what_the_token_has_no_key_for_stays_sealed(project, copy):
    project.hire("a", "**", grant="keys").write("keys/new", "staged")
    assert project.tovio("checkout", "a", copy)["sealed"] == ["secrets/db.env"]
    assert [(copy / "keys" / name).read_text() for name in ("api", "new")] == ["api-key", "staged"]
    assert stat.S_IMODE((copy / "keys/api").stat().st_mode) == 0o600

    (
        (copy / "secrets/db.env").unlink(),
        project.git("-C", copy, "restore", "."),
        os.utime(copy / "secrets/db.env", (1, 1)),
    )
    assert is_sealed((copy / "secrets/db.env").read_bytes()) and project.git("-C", copy, "status", "--porcelain") == ""
    assert MARKER not in project.git("-C", copy, "show", "main")
    assert (project.path / "secrets/db.env").read_text() == SECRET


def test_a_refresh_seals_what_a_revoked_token_had(project, copy):
    (
        project.agent("a", "**", grant="secrets"),
        project.tovio("checkout", "a", copy),
        project.tovio("agent", "revoke", "a"),
    )
    assert project.tovio("checkout", "a", copy)["sealed"] == ["keys/api", "secrets/db.env"]


def test_a_file_from_before_its_policy_is_sealed_in_the_copy(project, tmp_path):
    project.commit({"secrets/db.env": SECRET}), project.agent("a", "**")
    project.tovio("policy", "add", "secrets", "--path", "secrets/**")
    for _ in range(2):
        assert project.tovio("checkout", "a", tmp_path / "copy")["sealed"] == ["secrets/db.env"]
        os.utime(tmp_path / "copy/secrets/db.env", (1, 1))


@pytest.mark.parametrize("mark", ["", '{"version": "tovio-checkout-v1", "commit": null, "keys": []}'])
def test_a_copy_with_a_kept_mark_is_refreshed(project, copy, mark):
    project.agent("a", "**"), project.git("worktree", "add", "-q", "--detach", copy, "agent/a")
    (project.path / ".git/worktrees/copy/tovio-checkout").write_text(mark)
    os.utime(copy / "secrets/db.env", (1, 1))
    assert "secrets/db.env" in project.tovio("checkout", "a", copy)["sealed"]


@pytest.mark.parametrize("work", ["edit", "delete", "stage", "commit"])
def test_a_copy_with_work_of_its_own_is_refused_and_kept(project, tmp_path, work):
    project.agent("a", "**"), project.tovio("checkout", "a", copy := tmp_path / "copy")
    (copy / "README.md").unlink() if work == "delete" else (copy / "README.md").write_text("mine")
    if work in ("stage", "commit"):
        project.git("-C", copy, *(["add", "-A"] if work == "stage" else ["commit", "-qam", "Mine"]))
    assert ("git branch" if work == "commit" else "README.md") in project.refusal("checkout", "a", copy)["cause"]
    assert work == "delete" or (copy / "README.md").read_text() == "mine"
    project.git("-C", copy, *(["branch", "mine"] if work == "commit" else ["reset", "-q", "--hard"]))
    project.tovio("checkout", "a", copy)
    assert (copy / "README.md").read_text() == "# Shop\n"


def test_a_file_that_the_base_has_since_moved_under_a_policy_is_left_out(project, tmp_path):
    project.commit({"db.env": SECRET}), project.tovio("policy", "add", "secrets", "--path", "secrets/**")
    project.agent("keyless", "**"), project.agent("granted", "**", grant="secrets")
    project.commit({"db.env": None, "secrets/db.env": SECRET})
    assert project.tovio("checkout", "keyless", tmp_path / "keyless")["left_out"] == ["db.env"]
    project.tovio("checkout", "granted", tmp_path / "granted")
    assert [(tmp_path / name / "db.env").exists() for name in ("keyless", "granted")] == [False, True]
