"""What `tovio init` leaves in a clone: that it stays out of the way, and that it can be taken out."""

import shutil
import sys

import pytest

from tests.tovio.gitfilter.everyday import follow_advice, shell
from tovio.trust.sealing import is_sealed

pytestmark = pytest.mark.slow

SMUGGLE = "mkdir -p secrets && git mv README.md secrets && git commit -m m"


def lose_python(project):
    for name in "config", "tovio-check":
        path = project.path / ".git" / name
        path.write_text(path.read_text().replace(sys.executable, "/gone/python"))


def protect(project):
    project.tovio("policy", "add", "secrets", "--path", "secrets/**")


def test_without_a_policy_git_never_needs_python(project, tmp_path):
    bob = project.clone("bob", source=project.publish())
    bob.tovio("init"), lose_python(bob)
    project.tovio("convention", "add", "globs", "--text", '"globs": ['), project.tovio("sync")
    bob.git("pull", "-q"), bob.git("worktree", "add", "-q", str(tmp_path / "linked"))
    for folder in bob.path, tmp_path / "linked":
        (folder / "new").write_text("new"), bob.git("-C", folder, "add", "new")
        done = bob.run_git("-C", folder, "commit", "-qm", "New")
        assert (done.returncode, done.stderr) == (0, b"")

    protect(project), project.tovio("sync"), bob.git("fetch", "-q")
    refused = shell(bob, SMUGGLE)
    assert refused.returncode and b"run `tovio init` here again" in refused.stderr


def test_a_python_that_has_gone_is_named_and_init_mends_it(project):
    protect(project), lose_python(project)
    project.commit({"ordinary": "needs no Python"})
    refused = shell(project, "mkdir secrets && echo secret >secrets/x && git add .")
    assert refused.returncode and b"run `tovio init` here again" in refused.stderr
    project.tovio("init"), project.commit({})
    assert is_sealed(project.blob("main:secrets/x"))


def test_the_check_and_the_diff_work_without_a_path(project):
    protect(project), project.commit({"secrets/x": "old\n"})
    bare = f"PATH=/nowhere {shutil.which('git')}"
    shown = shell(project, f"{bare} show")
    assert b"+old" in shown.stdout and not shown.stderr
    follow_advice(project, shell(project, f"git mv README.md secrets && {bare} commit -m m"))


def test_the_diff_of_a_text_starts_no_python_of_its_own(project):
    protect(project), project.commit({"secrets/x": "old\n"})
    project.git("config", "diff.tovio.textconv", project.git("config", "diff.tovio.textconv").replace("-m", "-m no"))
    assert "+old" in project.git("show")


@pytest.mark.parametrize("folder", [".git/hooks", ".husky"])
def test_someone_elses_hooks_are_kept_and_run_the_check_too(project, folder):
    hooks = [project.path / folder / name for name in ("prepare-commit-msg", "pre-applypatch")]
    for hook in hooks:
        hook.parent.mkdir(exist_ok=True), hook.write_text("#!/bin/sh\n"), hook.chmod(0o755)
    if folder == ".husky":
        project.git("config", "core.hooksPath", folder)
    assert "hook" not in project.tovio("init")
    advice = project.tovio("policy", "add", "secrets", "--path", "secrets/**").get("hook")
    assert hooks[0].read_text() == "#!/bin/sh\n" and project.tovio("init").get("hook") == advice
    assert project.publish() and project.tovio("sync").get("hook") == advice
    assert bool(advice) == (project.run_git("hook", "list", "pre-applypatch").returncode != 0)
    for hook in [*hooks, hooks[0].with_name("pre-push")] if advice else ():
        hook.write_text(f"#!/bin/sh\n{advice.split('`')[1]}\ntrue\n"), hook.chmod(0o755)
    assert "hook" not in project.tovio("init")
    follow_advice(project, shell(project, SMUGGLE))
    project.tovio("policy", "remove", "secrets"), project.tovio("uninstall"), project.commit({})


def test_what_someone_adds_to_our_hook_stays(project):
    hook = project.path / ".git/hooks/prepare-commit-msg"
    hook.write_text(hook.read_text() + 'echo Mine >>"$1"\n')
    project.tovio("init"), project.tovio("uninstall"), project.commit({})
    assert "Mine" in project.git("log", "-1")


def test_uninstall_leaves_git_as_it_was_and_loses_nothing(project):
    git = project.path / ".git"
    (git / "info").mkdir(), (git / "info/attributes").write_text("*.bin -text\n")
    protect(project), project.commit({"secrets/x": "secret"})
    assert project.code("uninstall") == "TVO-PERM-006"
    project.hire("a", "**").write("staged", "kept"), project.tovio("policy", "remove", "secrets")
    project.git("commit", "-qm", "Remove the policy")
    assert shell(project, "touch -t 200001010000 secrets/x && git status --porcelain").stdout == b""

    assert project.tovio("uninstall")["still_sealed"] == ["secrets/x"]
    assert "tovio" not in (git / "config").read_text() and (git / "info/attributes").read_text() == "*.bin -text\n"
    assert not [*git.glob("hooks/*"), *git.glob("tovio-*")]
    assert project.git("status", "--porcelain") == " M secrets/x"
    project.commit({})
    assert project.git("show", "main:secrets/x") == "secret"

    project.tovio("init")
    assert project.git("cat-file", "--filters", "main~:secrets/x") == "secret"
    assert project.tovio("agent", "show", "a")["staged"] == ["staged"]
