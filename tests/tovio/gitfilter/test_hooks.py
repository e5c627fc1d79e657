"""The check before a commit: it cannot go missing unnoticed, and a secret leaves its policy only on purpose."""

import os
import re

import pytest

from tests.tovio.gitfilter.everyday import (
    MARKER,
    SECRET,
    follow_advice,
    forget_configured_hooks,
    has_configured_hooks,
    refused,
    shell,
    succeeds,
    write_hook,
)
from tovio.trust.sealing import is_sealed

pytestmark = pytest.mark.slow

SMUGGLE = f"echo {MARKER} >api.env && git add api.env && git mv api.env secrets/ && git commit -m m"


def test_a_hooks_path_that_is_set_later_lets_no_plaintext_in(vault):
    before = vault.tip("main")
    vault.git("config", "core.hooksPath", ".husky/_")
    assert "without their seal" in refused(vault, SMUGGLE)
    assert vault.tip("main") == before


@pytest.mark.parametrize(
    ("attempt", "complaint"),
    [
        ("mv secrets config && git add -A && git commit -m m", "tovio unseal -- config/db.env"),
        ("cp secrets/db.env README.md && git -c alias.ci=commit -C src ci -am m", "tovio unseal -- README.md"),
        ("cp secrets/db.env new && git add -N new && git commit -am m", "tovio unseal -- new"),
        ("echo more >>README.md && git mv README.md secrets && git commit --no-verify -m m", "without their seal"),
        ("git checkout old -- secrets/old && git commit --amend -m m", "without their seal"),
        ("git merge --no-commit --no-ff side && cp secrets/db.env x && git add x && git merge --continue", "unseal"),
        ("git worktree add ../w side && cd ../w && mv secrets config && git add -A && git commit -m m", "unseal"),
    ],
)
def test_a_commit_is_checked_after_the_hooks_were_displaced(vault, attempt, complaint):
    tree = vault.git("mktree", stdin=f"100644 blob {vault.tip('main:README.md')}\told\n".encode())
    vault.git("tag", "old", vault.git("mktree", stdin=f"40000 tree {tree}\tsecrets\n".encode()))
    vault.git("branch", "side", vault.git("commit-tree", "-m", "Side", "-p", "main", "main^{tree}"))
    vault.git("config", "core.hooksPath", ".husky/_"), vault.git("config", "core.editor", "true")
    before = vault.git("for-each-ref")
    assert complaint in refused(vault, attempt)
    assert vault.git("for-each-ref") == before and not list(vault.path.glob(".git/**/*.lock"))


def test_ordinary_work_goes_on_after_the_hooks_were_displaced(vault):
    vault.git("config", "core.hooksPath", ".husky/_"), vault.git("status")
    succeeds(vault, "echo one >>README.md && git commit -qam One && echo two >>README.md && git status")
    succeeds(vault, "cp secrets/db.env commit && git add commit && git diff -- commit && git stash -q && git stash pop")
    assert vault.git("status", "--porcelain") == " M README.md\nA  commit"
    vault.tovio("unseal", "commit"), vault.git("commit", "-qam", "On purpose")


def test_a_teammates_sealed_change_is_merged_after_the_hooks_were_displaced(vault):
    vault.git("switch", "-qc", "side"), vault.commit({"secrets/db.env": "theirs\n"}), vault.git("switch", "-q", "main")
    succeeds(vault, "git config core.hooksPath .husky/_ && git merge --no-commit --no-ff side && git commit -m m")


def test_a_commit_is_checked_after_displacement_under_a_first_policy_that_was_only_pulled(project):
    bob = project.clone("bob", source=project.publish(), home=project.home)
    bob.tovio("init"), bob.git("config", "core.hooksPath", ".husky/_")
    project.tovio("policy", "add", "secrets", "--path", "secrets/**")
    project.commit({"secrets/db.env": SECRET}), project.git("push", "-q"), bob.git("pull", "-q", "origin", "main")
    assert "tovio sync" in refused(bob, "echo more >>README.md && git mv README.md secrets && git commit -m m")


@pytest.mark.parametrize("theirs", [None, "false"])
def test_the_monitor_is_set_only_where_it_is_needed_and_free(project, theirs):
    def monitor():
        return project.run_git("config", "core.fsmonitor").stdout.decode().strip() or None

    assert monitor() is None
    if theirs:
        project.git("config", "core.fsmonitor", theirs)
    project.tovio("policy", "add", "secrets", "--path", "secrets/**")
    assert monitor() == theirs if theirs or has_configured_hooks(project) else "tovio-check" in monitor()
    project.tovio("policy", "remove", "secrets"), project.tovio("uninstall")
    assert monitor() == theirs


def test_the_monitor_gives_way_to_one_that_its_user_sets_for_every_repository(vault, tmp_path):
    vault.env["GIT_CONFIG_GLOBAL"] = str(tmp_path / "gitconfig")
    vault.git("config", "--global", "core.fsmonitor", "false"), vault.tovio("sync")
    assert vault.git("config", "core.fsmonitor") == "false"


def test_a_refusal_that_nobody_reads_still_stops_the_commit(vault):
    before = vault.tip("main")
    succeeds(vault, "cp secrets/db.env copy && git add copy && git commit -qm m 2>&1 | true")
    assert vault.tip("main") == before


def test_a_commit_that_is_only_tried_is_not_stopped(vault):
    succeeds(vault, "git config core.hooksPath .husky/_ && cp secrets/db.env copy && git add copy")
    assert succeeds(vault, "git commit --dry-run --short && git commit --porcelain") == "A  copy\n" * 2
    assert "tovio unseal" in refused(vault, "git commit -m --dry-run")


@pytest.mark.parametrize(
    "silencing",
    [
        "git config core.hooksPath /dev/null",
        "rm .git/hooks/pre-applypatch",
        "chmod -x .git/hooks/prepare-commit-msg",
        r"printf '#!/bin/sh\n# tovio-check\n' >.git/hooks/prepare-commit-msg",
        "rm .git/tovio-check",
    ],
)
def test_without_a_live_hook_storing_is_refused(vault, silencing):
    forget_configured_hooks(vault), succeeds(vault, silencing)
    assert "TVO-PERM-007" in refused(vault, "echo new >secrets/db.env && git -c alias.ci=commit -C secrets ci -am m")


def test_without_a_live_hook_checking_out_reading_and_revoking_work(vault):
    vault.agent("a", "**"), forget_configured_hooks(vault), vault.git("config", "core.hooksPath", "nowhere")
    (file := vault.path / "secrets/db.env").write_text(SECRET.upper())
    assert vault.git("status", "--porcelain") == " M secrets/db.env" and "+PORT" in vault.git("diff")
    succeeds(vault, "git checkout -- secrets && git switch -q --detach HEAD~ && git switch -q main")
    assert file.read_text() == SECRET and MARKER in vault.git("show")
    vault.commit({"other.txt": "fine"})
    assert vault.tovio("agent", "revoke", "a")["synced"] == ["origin"]


def test_without_a_live_hook_a_clear_file_is_not_picked_but_can_be_looked_at(project):
    project.git("switch", "-qc", "old"), project.commit({"secrets/old": MARKER}), project.git("switch", "-q", "main")
    project.tovio("policy", "add", "secrets", "--path", "secrets/**")
    before = project.commit({})
    forget_configured_hooks(project), project.git("config", "core.hooksPath", "nowhere")
    assert MARKER in succeeds(project, "git show old && git switch -q old && cat secrets/old && git switch -q main")
    for attempt in "git cherry-pick old", "git merge -m m old", "git format-patch -1 --stdout old | git am":
        assert "TVO-PERM-007" in refused(project, attempt) and project.tip("main") == before


def test_the_one_line_makes_huskys_hooks_live(vault):
    forget_configured_hooks(vault), vault.git("config", "core.hooksPath", ".husky/_")
    names = "prepare-commit-msg", "pre-applypatch", "pre-push"
    for name in names:
        write_hook(vault.path / ".husky/_" / name, f'test ! -f .husky/{name} || sh -e .husky/{name} "$@"')
    complaint = refused(vault, "echo new >secrets/db.env && git add -A")
    assert f"{vault.path / '.husky'}: {', '.join(names)}" in complaint
    for name in names:
        (vault.path / ".husky" / name).write_text(re.search("`(check=.*?)`", complaint)[1] + "\ntouch ran\n")
    succeeds(vault, "git commit -qam m && rm ran")
    follow_advice(vault, shell(vault, SMUGGLE))


@pytest.mark.parametrize(
    "attempt",
    [
        "mv secrets config && git add -A",
        "mv secrets config && git add config",
        "mkdir config && cp secrets/db.env config && git add config",
        "mv secrets config && echo more >>config/db.env && git add -A",
        "mv secrets config && echo more >>config/db.env && git add config",
        "mv secrets config && echo wholly new >config/db.env && git add -A",
        "mv secrets config && git commit -qam Delete && git add -A",
        "mv secrets config && rm -r .git/tovio/seen && git add -A",
        "git mv secrets config && git commit -qm Move && echo changed >config/db.env && git add -A",
        "git mv secrets config && git commit -qm Move",
    ],
)
def test_a_secret_that_leaves_its_policy_is_committed_only_once_it_is_unsealed(vault, attempt):
    succeeds(vault, attempt)
    assert "tovio unseal -- config/db.env" in refused(vault, "git add --renormalize config && git commit -m m")
    assert vault.tovio("unseal", "config")["unsealed"] == ["config/db.env"]
    vault.git("commit", "-qm", "On purpose")
    assert vault.blob("main:config/db.env") == (vault.path / "config/db.env").read_bytes()
    vault.commit({"config/db.env": SECRET + "later\n"})


def test_what_a_teammate_unsealed_is_merged_and_rebased_freely(vault):
    bob = vault.clone("bob", home=vault.home)
    bob.tovio("init"), bob.commit({"bob.txt": "mine"})
    succeeds(vault, "mv secrets/db.env db.env"), vault.tovio("unseal", "db.env"), vault.commit({})
    succeeds(bob, "git branch before && git pull -q --no-rebase --no-edit && git rebase -q before origin/main")
    assert bob.blob("HEAD:db.env") == SECRET.encode()


def test_an_example_beside_a_secret_and_a_plain_deletion_pass(vault):
    vault.commit({"db.env.example": "host=\npassword=\nport=5432\n", "secrets/db.env": None})
    vault.commit({"secrets/copy": "# Shop\n" * 2, "old.md": "x"})
    assert vault.code("unseal", "secrets/copy") == "TVO-MCP-003"


def test_a_file_of_a_removed_policy_is_unsealed_without_an_edit(vault):
    vault.tovio("policy", "remove", "secrets"), vault.tovio("unseal", "secrets"), vault.git("commit", "-qm", "Open")
    assert vault.blob("main:secrets/db.env") == SECRET.encode() and vault.git("status", "--porcelain") == ""


def test_a_commit_of_what_the_filter_has_just_sealed_starts_no_python_for_the_check(vault):
    script = vault.path / ".git/tovio-check"
    script.write_text(script.read_text().replace("tovio.drivers", "gone"))
    succeeds(vault, "echo new >>secrets/db.env && echo new >>README.md && git commit -qam m")
    assert is_sealed(vault.blob("main:secrets/db.env"))
    assert "gone" in refused(vault, SMUGGLE)


def test_rerere_leaves_plaintext_in_the_work_tree(vault):
    vault.git("config", "rerere.enabled", "true"), vault.git("switch", "-qc", "side")
    vault.commit({"secrets/db.env": "theirs\n"}), vault.git("switch", "-q", "main")
    ours = vault.commit({"secrets/db.env": "ours\n"})
    refused(vault, "git merge side"), vault.commit({"secrets/db.env": "resolved\n"})
    refused(vault, f"git reset -q --hard {ours} && git merge side")
    assert (vault.path / "secrets/db.env").read_text() == "resolved\n"
    vault.commit({})
    assert is_sealed(vault.blob("main:secrets/db.env"))


def test_an_empty_protected_file_does_not_stop_a_rebase(vault):
    vault.commit({"secrets/empty": ""}), vault.git("branch", "side")
    vault.commit({"secrets/empty": MARKER}), vault.git("switch", "-q", "side"), vault.commit({"other.txt": "x"})
    vault.git("rebase", "-q", "main")
    assert (vault.path / "secrets/empty").read_text() == MARKER and vault.tovio("verify")["verified"]


def test_the_path_of_a_removed_policy_is_no_way_out(vault):
    vault.tovio("policy", "add", "gone", "--path", "gone/**"), vault.commit({"gone/a": "a"})
    vault.tovio("policy", "remove", "gone"), vault.commit({})
    for attempt in "cp secrets/db.env gone", "mv secrets/db.env gone/a":
        assert "tovio unseal" in refused(vault, f"git reset -q --hard && {attempt} && git add -A && git commit -m m")


@pytest.mark.parametrize("name", ['a "b" *.env', "año\tx", "two\nlines", "-n"])
def test_any_name_is_sealed_and_checked(vault, name):
    vault.commit({f"secrets/{name}": f"{MARKER} again"}), vault.tovio("policy", "rotate", "secrets")
    os.utime(vault.path / "secrets" / name, (1, 1))
    assert vault.git("status", "--porcelain") == ""
    (vault.path / "secrets" / name).rename(vault.path / name)
    assert "tovio unseal" in refused(vault, "git add -A && git commit -m m")
    vault.tovio("unseal", f"./{name}"), vault.git("commit", "-qm", "On purpose")


def test_a_copy_is_recognised_in_a_sha256_repository(blank):
    project = blank.create("--object-format=sha256")
    project.tovio("policy", "add", "secrets", "--path", "secrets/**"), project.commit({"secrets/db.env": SECRET})
    assert "tovio unseal" in refused(project, "cp secrets/db.env copy && git add -A && git commit -m m")


def test_a_secret_among_hundreds_of_new_files_is_found(vault):
    succeeds(vault, "mkdir many && for n in $(seq 500); do echo $n >many/$n; done && cp secrets/db.env many/250")
    assert "tovio unseal -- many/250" in refused(vault, "git add -A && git commit -m m")
