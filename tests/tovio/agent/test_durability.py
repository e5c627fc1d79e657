"""Nothing acknowledged is lost: not to other agents, a kill, git's housekeeping, or a disk that fails."""

import contextlib
import os
import random
import resource
import shutil
import signal
import sqlite3
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import Pipe
from tests.tovio.project import ISOLATION, Agent
from tovio.agent.writing import commit, replace

pytestmark = pytest.mark.slow

# Dies at the worst moments: just before a lane moves, and just after, while the stage still has the edits.
DYING = """
import os, sys
from tovio.cli import serve_from_environment
from tovio.git.repository import Repository
move = Repository.move
Repository.move = lambda *arguments: (os.environ["WHEN"] == "after" and move(*arguments), os._exit(9))
serve_from_environment()
"""
# Root writes anywhere, so it gives up CAP_DAC_OVERRIDE (1) with PR_CAPBSET_DROP (24), which takes effect at `exec`.
UNPRIVILEGED = """
import ctypes, os, sys
if os.getuid() == 0:
    assert ctypes.CDLL(None).prctl(24, 1, 0, 0, 0) == 0
os.execv(sys.executable, [sys.executable, "-P", "-m", "tovio", "mcp", "serve"])
"""


def test_eight_agents_commit_at_once_and_nothing_is_lost(project):
    tokens = {f"a{number}": project.agent(f"a{number}", f"work/a{number}/**") for number in range(8)}
    together = threading.Barrier(8)

    def work(name):
        agent = project.serve(tokens[name])
        together.wait(60)
        return [agent.commit({f"work/{name}/{step}": name})["verified"] for step in range(5)]

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, tokens)) == [[True] * 5] * 8
    for name in tokens:
        assert project.tovio("land", name)["commits"] == 5
    assert len(project.git("ls-files", "work").split()) == 40
    assert project.git("fsck", "--strict") == ""


def test_two_servers_on_one_lane_lose_no_edit(project):
    token = project.agent("a", "**")
    project.connect(token).write("shared", "A\nB\n")

    def work(mark):
        agent = project.serve(token)
        for step in range(25):
            agent.call("edit_file", path="shared", old_text=f"{mark}\n", new_text=f"{mark}{step}.\n{mark}\n")
            if step % 5 == 0:
                agent.raw("commit", message="m")

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(work, "AB"))
    assert project.connect(token).read("shared", staged=True).count(".") == 50


@pytest.mark.parametrize("table", ["stages", "edits"])
@pytest.mark.parametrize("has_read_before", [False, True])
def test_a_commit_of_another_server_in_mid_call_hides_no_edit(project, monkeypatch, table, has_read_before):
    token = project.agent("a", "**")
    reader, writer, commits = project.connect(token), project.connect(token), []
    writer.commit({"x": "old"})
    assert not has_read_before or reader.read("x", staged=True) == "old"
    writer.write("x", "new")
    db = reader.session.repo.db

    def execute(statement, *values, execute=db.execute):
        if f"FROM {table}" in statement and not commits:
            commits.append(writer.commit())
        return execute(statement, *values)

    monkeypatch.setattr(db, "execute", execute)
    assert reader.read("x", staged=True) == "new" and commits


@pytest.mark.parametrize("when", ["before", "after"])
def test_a_kill_around_the_move_of_the_lane(project, when):
    token = project.agent("a", "**")
    with Pipe("-c", DYING, env={**ISOLATION, "TOVIO_TOKEN": token, "WHEN": when}, cwd=project.path) as pipe:
        Agent(pipe).write("a", "acknowledged")
        pipe.send(id=0, method="tools/call", params={"name": "commit", "arguments": {"message": "m"}})
        assert pipe.process.wait(30) == 9
    agent = project.connect(token)
    assert (project.tip("agent/a") == project.tip("main")) == (when == "before")
    assert agent.call("status")["modified"] == (["a"] if when == "before" else [])
    assert agent.commit({"b": "b"})["verified"] and agent.read("a") == "acknowledged"


def test_a_commit_whose_server_has_died_does_not_overtake_a_later_edit(project):
    agent, orphan = project.hire("a", "**"), project.repository()._mover.child
    commit = agent.commit({"README.md": "changed"})["git_commit"]
    project.git("branch", "-f", "agent/a", "main"), agent.read("README.md"), agent.write("README.md", "changed")
    orphan.send(f"start\0update refs/heads/agent/a\0{commit}\0\0prepare\0".encode()), orphan.line(), orphan.line()
    (late := threading.Timer(0.2, orphan.send, [b"commit\0"])).start()
    agent.write("README.md", "# Shop\n")
    late.join(), orphan.line()
    assert project.tip("agent/a") == commit and agent.read("README.md", staged=True) == "# Shop\n"


def test_a_move_that_has_no_lock_yet_dies_with_its_server(project, monkeypatch):
    repo, lock = project.repository(), project.path / ".git/refs/heads/new.lock"
    lock.touch()
    monkeypatch.setattr(repo._mover.child, "line", sys.exit)
    with pytest.raises(SystemExit):
        repo.move("new", project.tip("main"), None)
    lock.unlink(), repo._mover.child._process.stdin.close(), repo._mover.child._process.wait(30)
    repo._mover.child._process.stdin = None
    assert not repo.tip("new")


def test_a_kill_at_any_moment_keeps_every_acknowledged_edit(project):
    token, chance, acknowledged = project.agent("a", "**"), random.Random(1), []
    for attempt in range(8):
        agent = project.serve(token)
        agent.write(f"{attempt}/first", f"{attempt}/first")  # however slow the machine, something is at stake
        acknowledged.append(f"{attempt}/first")
        threading.Timer(chance.uniform(0.02, 0.08), agent.client.process.kill).start()
        with contextlib.suppress(AssertionError, BrokenPipeError):
            while True:
                path = f"{attempt}/{len(acknowledged)}"
                agent.write(path, path)
                acknowledged.append(path)
                agent.commit()
        assert agent.client.process.wait(30) == -signal.SIGKILL
    agent = project.connect(token)
    assert [agent.read(path, staged=True) for path in acknowledged] == acknowledged
    agent.commit({"last": "last"})
    assert project.tovio("land", "a")["commits"] >= 1
    project.git("fsck", "--strict")


def test_gits_children_can_be_killed_and_its_housekeeping_run_under_a_live_server(project):
    agent = project.hire("a", "**")
    repo = agent.session.repo

    def kill_children():
        for child in repo._reader, repo._mover.child:
            child._process.kill()
        repo._mover.child._process.wait()  # the reader is replaced even in the middle of a request

    housekeeping = ["gc", "-q", "--prune=now"], ["pack-refs", "--all"], ["repack", "-adq"]
    for step, upset in enumerate([kill_children, *(lambda words=words: project.git(*words) for words in housekeeping)]):
        agent.commit({"before": str(step)})
        agent.write("staged", str(step))
        upset()
        assert agent.read("before") == str(step)
        assert agent.commit()["verified"] and agent.read("staged") == str(step)
    project.tovio("agent", "revoke", "a")
    project.git("pack-refs", "--all")
    assert agent.code("status") == "TVO-TOKEN-003"


def test_a_stale_lock_on_the_lane_is_named_and_the_stage_kept(project, monkeypatch):
    monkeypatch.setattr("tovio.git.process._COMMAND", ("git", "-c", "core.filesRefLockTimeout=0"))
    agent = project.hire("a", "**")
    agent.write("a", "a")
    lock = project.path / ".git/refs/heads/agent/a.lock"
    lock.touch()
    assert "a.lock" in agent.refusal("commit", message="m")["cause"]
    lock.unlink()
    assert agent.commit()["verified"]


def test_a_locked_database_refuses_writes_clearly_and_still_serves_reads(project, monkeypatch):
    monkeypatch.setattr("tovio.database.LOCK_WAIT_SECONDS", 0.05)
    agent = project.hire("a", "**")
    agent.write("a", "a")
    with contextlib.closing(sqlite3.connect(agent.session.repo.db.path)) as other:
        other.execute("BEGIN IMMEDIATE")
        for envelope in agent.refusal("write_file", path="b", content="b"), agent.refusal("commit", message="m"):
            assert envelope["code"] == "TVO-STORE-002" and "locked" in envelope["cause"]
        assert agent.call("status")["modified"] == ["a"]
    assert agent.commit()["verified"]


def test_a_corrupt_database_is_named_and_serves_again_once_restored(project):
    agent = project.hire("a", "**")
    agent.write("a", "a")
    agent.session.repo.db.close()
    path = project.path / ".git/tovio/tovio.sqlite3"
    intact = path.read_bytes()
    for damaged in b"not a database" * 100, intact[:4096] + b"\xff" * (len(intact) - 4096):
        path.write_bytes(damaged)
        for envelope in agent.refusal("status"), project.refusal("agent", "list"):
            assert envelope["code"] == "TVO-STORE-002" and "tovio.sqlite3" in envelope["cause"]
    path.write_bytes(intact)
    assert agent.commit()["verified"] and agent.read("a") == "a"


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="limits another process's files, as only Linux can")
def test_a_disk_with_no_room_refuses_clearly_and_loses_nothing(project):
    agent = project.serve(project.agent("a", "**"))
    noise = os.urandom(300_000).hex()
    agent.write("kept", noise)
    pid, unlimited = agent.client.process.pid, resource.RLIM_INFINITY
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (100_000, unlimited))
    assert agent.code("write_file", path="more", content=noise) == "TVO-STORE-002"
    assert agent.code("commit", message="m") == "TVO-STORE-002"
    assert agent.call("status")["modified"] == ["kept"] and not list(project.path.glob(".git/objects/tmp*"))
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
    assert agent.commit()["verified"]
    assert project.git("show", "agent/a:kept") == noise


def test_a_revocation_during_a_commit_stops_it(project, monkeypatch):
    agent, check = project.hire("a", "**"), commit.utf8
    agent.write("a", "a")
    monkeypatch.setattr(commit, "utf8", lambda *text: project.tovio("agent", "revoke", "a") and check(*text))
    assert agent.code("commit", message="m") == "TVO-TOKEN-003"
    assert project.tip("agent/a") == project.tip("main")


def test_neither_a_revocation_nor_another_agent_waits_while_a_commit_writes_its_objects(project, monkeypatch):
    slow, other, write = project.hire("slow", "**"), project.serve(project.agent("other", "**")), commit._write
    monkeypatch.setattr("tovio.database.LOCK_WAIT_SECONDS", 0)

    def write_slowly(*arguments):
        assert other.commit({"other": "other"})["verified"]
        project.tovio("agent", "revoke", "slow")
        return write(*arguments)

    slow.write("a", "a")
    monkeypatch.setattr(commit, "_write", write_slowly)
    assert slow.code("commit", message="m") == "TVO-TOKEN-003"
    assert project.tip("agent/slow") == project.tip("main")


def test_an_edit_that_another_server_makes_during_a_commit_is_committed_too(project, monkeypatch):
    token, write, late = project.agent("a", "**"), commit._write, ["late"]
    agent, rival = project.connect(token), project.connect(token)
    monkeypatch.setattr(commit, "_write", lambda *a: (write(*a), late and rival.write(late.pop(), "x"))[0])
    agent.commit({"early": "x"})
    assert project.git("diff", "--name-only", "main", "agent/a").split() == ["early", "late"]


def test_a_staged_file_that_is_damaged_on_disk_is_not_committed(project):
    agent = project.hire("a", "**")
    agent.write("a", "intact")
    agent.session.repo.db.execute("UPDATE edits SET content = ?", b"intacT")
    envelope = agent.refusal("commit", message="m")
    assert envelope["code"] == "TVO-STORE-002" and "`a`" in envelope["cause"]
    assert agent.commit({"a": "again"})["verified"]
    project.git("fsck", "--strict")


def test_a_staged_move_outlives_its_lane(project):
    agent = project.hire("a", "**")
    agent.commit({"a": "only here"})
    agent.call("move_file", source="a", destination="b")
    project.git("branch", "-D", "agent/a")
    project.git("reflog", "expire", "--expire=now", "--all"), project.git("gc", "-q", "--prune=now")
    assert agent.commit()["verified"] and project.git("show", "agent/a:b") == "only here"
    project.git("fsck", "--strict")


def test_no_edit_is_acknowledged_into_a_database_that_has_been_replaced(project):
    token, folder = project.agent("a", "**"), project.path / ".git/tovio"
    backup = shutil.copytree(folder, project.path.parent / "backup")
    agent = project.serve(token)
    folder.rename(project.path.parent / "aside"), backup.rename(folder)
    agent.write("a", "acknowledged")
    assert project.connect(token).read("a", staged=True) == "acknowledged"


def test_a_read_only_repository_refuses_clearly_and_loses_nothing(project):
    token = project.agent("a", "**")
    env = {**ISOLATION, "TOVIO_TOKEN": token}
    with Pipe("-c", UNPRIVILEGED, env=env, cwd=project.path) as pipe:
        agent = Agent(pipe)
        agent.write("a", "kept")
        for name, code in ("objects", "TVO-STORE-002"), ("refs/heads/agent", "TVO-STORE-001"):
            (project.path / ".git" / name).chmod(0o555)
            envelope = agent.refusal("commit", message="m")
            assert envelope["code"] == code and "Permission denied" in envelope["cause"]
            assert agent.read("a", staged=True) == "kept"
            (project.path / ".git" / name).chmod(0o755)
        assert agent.commit()["verified"]


def test_a_server_that_is_stopped_while_git_holds_a_lanes_lock_leaves_no_lock(project):
    repo, tip = project.repository(), project.tip("main")
    repo._mover.child.send(f"start\0create refs/heads/agent/a\0{tip}\0prepare\0".encode())
    assert [repo._mover.child.line(), repo._mover.child.line()] == [b"start: ok\n", b"prepare: ok\n"]
    repo.close()
    assert not list(project.path.glob(".git/refs/**/*.lock"))


def test_memory_does_not_grow_with_each_version_of_a_wide_directory(project, monkeypatch):
    monkeypatch.setattr("tovio.git.repository.CACHED_ENTRIES", 100)
    project.commit({f"wide/{number}": "" for number in range(100)})
    agent = project.hire("a", "**")
    for step in range(20):
        agent.commit({"wide/0": str(step)})
    assert len(agent.session.repo._trees) <= 16


def test_an_edit_is_made_again_if_another_server_replaces_the_file_that_it_is_reading(project, monkeypatch):
    token, find, rivals = project.agent("a", "**"), replace.existing_file, ["one two"]
    agent, rival = project.connect(token), project.connect(token)
    agent.write("x", "one"), rival.read("x")
    monkeypatch.setattr(replace, "existing_file", lambda *a: (rivals and rival.write("x", rivals.pop()), find(*a))[1])
    agent.call("edit_file", path="x", old_text="one", new_text="1")
    assert rival.read("x", staged=True) == "1 two"


def test_each_edit_waits_for_the_disk_although_the_clearing_of_a_committed_stage_does_not(project):
    agent, statements = project.hire("a", "**"), []
    db = agent.session.repo.db
    db._connection.set_trace_callback(statements.append)
    agent.commit({"one": "1"})
    assert "PRAGMA synchronous = NORMAL" in statements and db.value("PRAGMA synchronous") == 2  # FULL
