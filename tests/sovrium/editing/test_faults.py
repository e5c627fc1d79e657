"""Crashes, races, and a disk that says no."""

import itertools
import multiprocessing
import os
import resource
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from sovrium.editing import editor, history
from sovrium.errors import Refusal
from sovrium.project import Project
from sovrium.workspace import Workspace
from tests.sovrium.editing.workbench import ITEMS, ITEMS_FILE, PRICE, ROOT_FILE, Session, sha

# The forked child only runs the editor, and needs nothing that the test runner's threads could hold.
pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")

STEPS = {"open", "write", "flush", "replace", "link", "unlink", "mkdir", "rmdir", "chmod"}
# Root may write anywhere. This gives that right up (CAP_DAC_OVERRIDE) and then runs the command.
WITHOUT_PRIVILEGE = (
    "-c",
    "import ctypes, os, sys; os.geteuid() or ctypes.CDLL(None).prctl(24, 1, 0, 0, 0);"
    "os.execv(sys.executable, [sys.executable, '-m', 'sovrium', *sys.argv[1:]])",
)


def is_killed_at(step, action):
    """Run an action in a process that gets SIGKILL just before its nth operation on files."""

    def run():
        steps = itertools.count()

        def watch(frame, event, function):
            if event == "c_call" and function.__name__ in STEPS and next(steps) == step:
                os.kill(os.getpid(), signal.SIGKILL)

        sys.setprofile(watch)
        action()

    process = multiprocessing.get_context("fork").Process(target=run)
    process.start()
    process.join()
    assert process.exitcode in (0, -signal.SIGKILL)
    return process.exitcode != 0


def config_files(folder):
    return {name: data for name, data in folder.files().items() if not name.endswith(".sovrium-tmp")}


def test_a_kill_at_any_step_of_a_write_leaves_every_file_whole_and_nothing_lost(folder, monkeypatch):
    monkeypatch.setattr(history, "KEPT", 2)  # so that the write also drops the oldest snapshot
    project, outcomes = Project(folder.path), set()
    versions = [f"{ITEMS_FILE}# {number}\n" for number in range(3)]

    def write(content):
        editor.write_file(Workspace(project), ITEMS, content, sha(folder.text(ITEMS)), False)

    for step in itertools.count():
        folder.reset()
        write(versions[0])
        write(versions[1])
        killed = is_killed_at(step, lambda: write(versions[2]))
        outcomes.add(landed := versions.index(folder.text(ITEMS)))
        assert config_files(folder) == {"app.yaml": ROOT_FILE.encode(), ITEMS: versions[landed].encode()}
        editor.undo(Workspace(project))
        assert folder.text(ITEMS) == versions[landed - 1]
        write(ITEMS_FILE)
        assert folder.files() == config_files(folder)
        if not killed:
            break
    assert outcomes == {1, 2}


def test_a_kill_at_any_step_of_an_undo_loses_nothing_and_the_next_undo_completes_it(folder):
    project, partial = Project(folder.path), 0
    for step in itertools.count():
        folder.reset()
        original = folder.files()
        editor.write_file(Workspace(project), "new.yaml", "a: 1", "", False)
        folder.save("app.yaml", ROOT_FILE + "# by hand")
        folder.save(ITEMS, ITEMS_FILE + "# by hand")
        editor.write_file(
            Workspace(project), ITEMS, folder.text(ITEMS), sha(folder.text(ITEMS)), False
        )  # a snapshot to pass
        edited = folder.files()
        killed = is_killed_at(step, lambda: editor.undo(Workspace(project)))
        left = config_files(folder)
        assert all(left.get(name) in (data, original.get(name)) for name, data in edited.items())
        partial += left not in (original, edited)
        if left != original:
            editor.undo(Workspace(project))
        assert folder.files() == original
        kept = {path.read_bytes() for path in folder.data.glob("history/undone/*/overwritten/**/*.yaml")}
        assert kept == set(edited.values())
        with pytest.raises(Refusal, match="nothing-to-undo"):
            editor.undo(Workspace(project))
        if not killed:
            break
    assert partial


def test_two_processes_racing_on_one_file_never_lose_an_update(session, folder):
    def append(writer, lines):
        stale = 0
        while lines:
            read = writer.ask("read_file", path=ITEMS)
            answer = writer.ask(
                "write_file", path=ITEMS, content=read["content"] + lines[-1], expectedSha=read["sha256"]
            )
            assert answer.get("refused") in (None, "stale-sha")
            stale += "refused" in answer
            lines = lines if "refused" in answer else lines[:-1]
        return stale

    lines = [f"# {number}\n" for number in range(60)]
    with Session(folder) as rival, ThreadPoolExecutor() as pool:
        rival.accepted(ITEMS, ITEMS_FILE)
        assert sum(pool.map(append, (session, rival), (lines[:30], lines[30:]))) > 0
    assert sorted(folder.text(ITEMS).removeprefix(ITEMS_FILE).splitlines(keepends=True)) == sorted(lines)


def test_a_save_in_an_editor_while_a_write_is_being_checked_is_not_overwritten(folder):
    def save_meanwhile(frame, event, _):
        if event == "return" and frame.f_code is history.History.record.__code__:
            folder.save(ITEMS, ITEMS_FILE + "# by hand")

    sys.setprofile(save_meanwhile)
    try:
        with pytest.raises(Refusal, match="stale-sha"):
            editor.write_file(Workspace(Project(folder.path)), ITEMS, ITEMS_FILE + PRICE, sha(ITEMS_FILE), False)
    finally:
        sys.setprofile(None)
    assert folder.text(ITEMS) == ITEMS_FILE + "# by hand"


@pytest.mark.skipif(sys.platform != "linux", reason="limits another process's file size, as only Linux can")
@pytest.mark.parametrize("room", [100, 1000], ids=["for-the-snapshot", "for-the-file"])
def test_on_a_full_disk_a_write_is_refused_nothing_is_lost_and_the_server_goes_on(folder, room):
    before, content = folder.files(), ITEMS_FILE + "#" * 2000
    with Session(folder) as session:
        session.accepted(ITEMS, ITEMS_FILE + PRICE)
        edited = folder.files()
        unlimited = resource.prlimit(session.process.pid, resource.RLIMIT_FSIZE, (room, resource.RLIM_INFINITY))
        answer = session.attempt(ITEMS, content)
        assert (answer["refused"], folder.files()) == ("disk-error", edited)
        assert "File too large" in answer["message"]
        resource.prlimit(session.process.pid, resource.RLIMIT_FSIZE, (10, resource.RLIM_INFINITY))
        assert (session.ask("undo")["refused"], folder.files()) == ("disk-error", edited)
        resource.prlimit(session.process.pid, resource.RLIMIT_FSIZE, unlimited)
        session.ask("undo")
        assert folder.files() == before
        session.accepted(ITEMS, content)


@pytest.mark.parametrize("directory", [".", "config"], ids=["no-snapshot-no-write", "the-file-itself"])
def test_in_a_read_only_directory_a_write_is_refused_and_the_server_goes_on(folder, directory):
    before = folder.files()
    with Session(folder, launcher=WITHOUT_PRIVILEGE) as session:
        (folder.path / directory).chmod(0o555)
        answer = session.attempt(ITEMS, ITEMS_FILE + PRICE)
        (folder.path / directory).chmod(0o755)
        assert (answer["refused"], folder.files()) == ("disk-error", before)
        assert "Permission denied" in answer["message"]
        session.accepted(ITEMS, ITEMS_FILE + PRICE)


def test_a_lock_that_is_never_given_up_ends_in_a_refusal(folder, monkeypatch):
    monkeypatch.setattr(history, "WAIT_SECONDS", 0.02)
    project = Project(folder.path)
    with history.History(project).lock(), pytest.raises(Refusal, match="another sovrium process"):
        editor.undo(Workspace(project))
