"""Git's housekeeping, its locks and its settings, under a live server."""

import os
import random
import signal
import threading
from pathlib import Path

import pytest

from tovio.git import process, store
from tovio.git.pack import store_pack
from tovio.git.refs import RefMover


@pytest.mark.slow
def test_no_acknowledged_edit_is_lost_to_a_gc_that_prunes_at_once(project):
    agent, done, runs = project.hire("a", "**"), threading.Event(), []

    def collect():
        while not done.is_set():
            runs.append(project.run_git("gc", "-q", "--prune=now").returncode)

    (collector := threading.Thread(target=collect)).start()
    try:
        number = 0
        while (number := number + 1) < 40 or len(runs) < 10:
            assert agent.commit({f"deep/{number % 3}/{number}": str(number)})["verified"]
    finally:
        done.set(), collector.join()
    assert project.tovio("land", "a")["commits"] == len(project.git("ls-files", "deep").split()) == number - 1
    project.git("fsck", "--strict")
    assert not list(project.path.glob(".git/objects/pack/*.keep"))


@pytest.mark.parametrize("moment", ["before the move", "after the move", "after the reply"])
def test_objects_that_are_pruned_around_a_commit_are_stored_again(project, monkeypatch, moment):
    agent, transact = project.hire("a", "**"), RefMover.transact
    before, pruned = set(project.path.glob(".git/objects/??/*")), []

    def prune(now):
        if now == moment and not pruned:
            pruned.extend(path.unlink() for path in set(project.path.glob(".git/objects/??/*")) - before)

    monkeypatch.setattr(
        RefMover, "transact", lambda *a: (prune("before the move"), transact(*a), prune("after the move"))
    )
    agent.commit({"x": "acknowledged"}), prune("after the reply")
    assert len(pruned) == 3 and agent.read("x") == project.git("show", "agent/a:x") == "acknowledged"


def loose(project):
    return set(project.path.glob(".git/objects/??/*"))


@pytest.mark.parametrize("end", ["input", "signal"])
def test_a_prune_that_outlasts_a_server_takes_none_of_its_commits(project, end):
    unmeasured = {"COVERAGE_PROCESS_CONFIG": ""}  # coverage sets a handler, which the server would leave in charge
    agent = project.serve(project.agent("a", "**"), **unmeasured)
    seen_by_the_prune, server = loose(project), agent.client.process
    for number in range(10):
        agent.commit({f"file{number}": str(number)})
    server.stdin.close() if end == "input" else server.terminate()
    server.wait()
    assert len([path.unlink() for path in loose(project) - seen_by_the_prune]) == 30
    project.git("fsck", "--strict")
    assert project.tovio("land", "a")["commits"] == 10


def test_a_long_session_packs_its_commits_as_it_goes(project, monkeypatch):
    monkeypatch.setattr(store, "_RECENT_BATCHES", 2)
    agent = project.hire("a", "**")
    before = loose(project)
    second = [agent.commit({"x": str(number)})["git_commit"] for number in range(3)][1]
    [path.unlink() for path in loose(project) - before]
    assert project.git("show", f"{second}~:x", f"{second}:x") == "01"


@pytest.mark.parametrize("commits_again", [False, True])
def test_a_server_that_ends_does_not_bring_back_what_was_obliterated(project, commits_again):
    agent = project.hire("a", "**")
    mistake = agent.commit({"x": "a password"})
    project.tovio("obliterate", mistake["change_id"], "--confirm", f"obliterate {mistake['change_id']}")
    if commits_again:
        agent.commit({"y": "y"})
    agent.session.close()
    assert "a password" not in project.git("cat-file", "--batch-all-objects", "--batch", "--unordered")


def test_a_commit_that_failed_does_not_bring_back_what_was_obliterated(project):
    agent = project.hire("a", "**")
    mistake = agent.commit({"x": "a password"})["change_id"]
    project.git("switch", "-q", "agent/a"), agent.write("y", "a password, again")
    assert agent.refusal("commit", message="Repeat a password")
    project.git("switch", "-q", "main"), agent.call("delete_file", path="y")
    project.tovio("obliterate", mistake, "--confirm", f"obliterate {mistake}")
    agent.commit({"z": "z"}), agent.session.close()
    assert "a password" not in project.git("cat-file", "--batch-all-objects", "--batch", "--unordered")


@pytest.mark.parametrize("storage", ["loose", "packed", "symbolic"])
def test_a_branch_that_git_moves_is_seen_to_have_moved(project, storage):
    repo, first, second = project.repository(), project.tip("main"), project.commit({"x": "x"})
    if storage == "symbolic":
        project.git("symbolic-ref", "refs/heads/watched", "refs/heads/target")
    for tip in first, second, first, None, second:
        project.git("update-ref", *(["refs/heads/watched", tip] if tip else ["-d", "refs/heads/watched"]))
        if storage == "packed":
            project.git("pack-refs", "--all")
        assert repo.tip("watched") == repo.tip("watched") == tip


@pytest.mark.parametrize("algorithm", ["sha1", "sha256"])
def test_git_indexes_our_pack_as_we_do(blank, tmp_path, algorithm):
    project, chance = blank.create(f"--object-format={algorithm}"), random.Random(1)
    batch = project.repository().batch()
    for size in 0, 15, 16, 2047, 2048, 300_000:
        batch.add("blob", chance.randbytes(size))
    stem = Path(store_pack(batch, str(project.path / ".git/objects")))
    project.git("index-pack", "--strict", "-o", str(tmp_path / "theirs.idx"), str(stem.with_suffix(".pack")))
    assert stem.with_suffix(".idx").read_bytes() == (tmp_path / "theirs.idx").read_bytes()


def test_a_lane_whose_commit_is_gone_is_refused_by_name_and_can_be_restarted(project):
    token = project.agent("a", "**")
    lost = (killed := project.connect(token)).commit({"x": "x"})["git_commit"]
    killed.session.repo.close(), (project.path / ".git/objects" / lost[:2] / lost[2:]).unlink()
    agent = project.connect(token)
    for envelope in agent.refusal("list_files"), project.refusal("land", "a"), project.refusal("agent", "reset", "a"):
        assert envelope["title"] == "The lane is broken" and "`agent/a`" in envelope["cause"]
    assert project.tovio("status")["next"][0]["command"] == "tovio agent reset a --force"
    project.hire("b", "**").commit({"b": "b"}), project.tovio("agent", "revoke", "b"), project.tovio("land", "b")
    project.tovio("agent", "reset", "a", "--force")
    lost = agent.commit({"y": "y"})["git_commit"]
    agent.session.repo.close(), (project.path / ".git/objects" / lost[:2] / lost[2:]).unlink()
    assert project.tovio("agent", "remove", "a", "--force")["removed"] == [{"lane": "agent/a", "git_commit": lost}]


def test_a_server_lets_go_of_the_packs_that_a_gc_has_deleted(project):
    agent = project.hire("a", "**")
    for number in range(4):
        agent.commit({"x": str(number)}), project.git("gc", "-q"), agent.read("x"), agent.read("README.md")
    children = agent.session.repo._reader._process, agent.session.repo._mover.child._process
    maps = "".join(Path(f"/proc/{child.pid}/maps").read_text() for child in children if child)
    assert ".pack" in maps and ".pack (deleted)" not in maps


def test_the_lock_of_a_move_that_was_killed_is_cleared(project, monkeypatch):
    monkeypatch.setattr(process, "_COMMAND", (*process._COMMAND, "-c", "core.filesRefLockTimeout=50"))
    token = project.agent("a", "**")
    dying = project.connect(token)
    child = dying.session.repo._mover.child
    send = child.send

    def killed_at_commit(request):
        if request == b"commit\0":
            os.kill(child._process.pid, signal.SIGKILL), child._process.wait()
            raise SystemExit
        send(request)

    monkeypatch.setattr(child, "send", killed_at_commit)
    dying.write("x", "x")
    with pytest.raises(SystemExit):
        dying.session.repo.move("agent/a", project.commit({}), project.tip("agent/a"))
    assert (project.path / ".git/refs/heads/agent/a.lock").exists()
    assert project.connect(token).commit()["verified"]
    assert not [*project.path.glob(".git/refs/**/*.lock"), *project.path.glob(".git/tovio/moving-*")]


def settings(**values):
    names = {f"GIT_CONFIG_KEY_{n}": name.replace("_", ".") for n, name in enumerate(values)}
    return {
        "GIT_CONFIG_COUNT": str(len(values)),
        **names,
        **{f"GIT_CONFIG_VALUE_{n}": v for n, v in enumerate(values.values())},
    }


def test_settings_in_the_environment_reach_git_but_do_not_switch_hooks_on(project, tmp_path):
    (hook := tmp_path / "hooks/reference-transaction").parent.mkdir()
    hook.write_text("#!/bin/sh\nexit 1\n"), hook.chmod(0o755)
    remote = project.publish()
    project.git("remote", "set-url", "origin", "elsewhere:shop")
    given = settings(core_hooksPath=str(hook.parent), url_KEY_insteadOf="elsewhere:shop")
    project.env |= given | {"GIT_CONFIG_KEY_1": f"url.{remote}.insteadOf"}
    assert project.serve(project.agent("a", "**"), **given).commit({"x": "x"})["verified"]
    assert project.tovio("sync")["remote"] == "origin"


def test_a_repository_of_another_user_works_if_the_environment_calls_it_safe(project, tmp_path, monkeypatch):
    monkeypatch.setattr(process, "_INHERITED", (*process._INHERITED, "GIT_TEST_ASSUME_DIFFERENT_OWNER"))
    project.env |= {"GIT_TEST_ASSUME_DIFFERENT_OWNER": "1"}
    assert "dubious ownership" in project.refusal("status")["cause"]
    project.env |= settings(safe_directory=str(project.path))
    assert project.hire("a", "**").commit({"x": "x"})["verified"] and project.tovio("land", "a")["commits"] == 1


def test_a_bare_repository_works_where_it_must_be_named(project, tmp_path):
    bare = project.clone("bare.git", "--bare", home=project.home)
    (tmp_path / "config").write_text("[safe]\nbareRepository = explicit\n")
    bare.env |= {"GIT_CONFIG_GLOBAL": str(tmp_path / "config")}
    assert "safe.bareRepository" in bare.refusal("init")["cause"]
    bare.env |= {"GIT_DIR": str(bare.path)}
    bare.tovio("init")
    agent = bare.serve(bare.agent("a", "**"), TOVIO_REPO=bare.path, GIT_CONFIG_GLOBAL=tmp_path / "config")
    assert agent.commit({"x": "x", ".gitmodules": ""})["verified"] and agent.call("status")["change"]
    assert bare.tovio("land", "a")["commits"] == 1


def test_a_lock_that_holds_one_of_our_commits_is_cleared_and_a_humans_is_not(project, monkeypatch):
    monkeypatch.setattr(process, "_COMMAND", (*process._COMMAND, "-c", "core.filesRefLockTimeout=50"))
    agent, lock = project.hire("a", "**"), project.path / ".git/refs/heads/agent/a.lock"
    ours = agent.commit({"x": "1"})["git_commit"]
    lock.write_text(project.tip("main") + "\n"), agent.write("x", "2")
    assert agent.code("commit", message="m") == agent.code("commit", message="m") == "TVO-STORE-001"
    lock.write_text(ours + "\n")
    assert agent.commit()["verified"]
