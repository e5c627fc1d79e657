"""Crashes, races, and a disk that says no."""

import itertools
import json
import multiprocessing
import os
import resource
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from sovrium import disk, transaction
from sovrium.editing import editor, history
from sovrium.errors import Refusal
from sovrium.project import Project
from sovrium.workspace import Workspace
from tests.sovrium.editing.workbench import ITEMS, ITEMS_FILE, PRICE, ROOT_FILE, Session, sha

# The forked child only runs the editor, and needs nothing that the test runner's threads could hold.
pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")

STEPS = {"write", "replace", "link", "unlink", "mkdir"}
# Root may write anywhere. This gives that right up (CAP_DAC_OVERRIDE) and then runs the command.
WITHOUT_PRIVILEGE = (
    "-c",
    "import ctypes, os, sys; os.geteuid() or ctypes.CDLL(None).prctl(24, 1, 0, 0, 0);"
    "os.execv(sys.executable, [sys.executable, '-m', 'sovrium', *sys.argv[1:]])",
)


@pytest.fixture(autouse=True)
def no_waiting_for_the_disk(monkeypatch):
    """A killed process loses nothing that it has written, and the waits were most of these tests' time."""
    monkeypatch.setattr(os, "fsync", os.isatty)


def is_step(frame, event, function, names=STEPS):
    """Whether a profiler's event is an operation on files that is about to happen."""
    return (
        function.__name__ in names if event == "c_call" else event == "call" and frame.f_code is disk.exchange.__code__
    )


def is_killed_at(step, action):
    """Run an action in a process that gets SIGKILL just before its nth operation on files."""

    def run():
        steps = itertools.count()

        def watch(frame, event, function):
            if is_step(frame, event, function) and next(steps) == step:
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


@pytest.mark.slow
def test_a_kill_at_any_step_of_a_write_leaves_every_file_whole_and_nothing_lost(folder, monkeypatch):
    monkeypatch.setattr(history, "KEPT", 2)  # so that the write also drops the oldest snapshot
    project, outcomes = Project(folder.path), set()
    versions = [f"{ITEMS_FILE}# {number}\n" for number in range(3)]

    def write(content):
        editor.write_files(Workspace(project), [(ITEMS, content, sha(folder.text(ITEMS)))])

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


SPLIT = {
    "app.yaml": ROOT_FILE.replace(ITEMS, "tables/goods.yaml"),
    "tables/goods.yaml": "id: 1\nname: goods\nfields: {$ref: ../fields.yaml}\n",
    "fields.yaml": "- {id: 1, name: title, type: single-line-text}\n",
    ITEMS: None,
}


def split(folder):
    entries = [(name, text, sha(folder.files().get(name, ""))) for name, text in SPLIT.items()]
    editor.write_files(Workspace(Project(folder.path)), entries)


@pytest.mark.slow
@pytest.mark.parametrize("action", ["write", "undo"])
def test_after_a_kill_at_any_step_the_next_reader_finds_all_files_of_a_write_or_none(folder, action):
    project, torn = Project(folder.path), 0
    before, after = folder.files(), {name: text.encode() for name, text in SPLIT.items() if text}
    split(folder)  # so that each child finds its modules loaded
    for step in itertools.count():
        folder.reset()
        if action == "undo":
            split(folder)
        killed = is_killed_at(step, lambda: editor.undo(Workspace(project)) if action == "undo" else split(folder))
        torn += config_files(folder) not in (before, after)
        assert not Workspace(project).load().findings
        assert folder.files() in (before, after)
        if folder.files() == after:
            editor.undo(Workspace(project))
        assert folder.files() == before
        with pytest.raises(Refusal, match="nothing-to-undo"):
            editor.undo(Workspace(project))
        if not killed:
            break
    assert torn


def test_a_kept_sample_of_a_journal_is_finished_but_reaches_no_protected_file(session, folder):
    def entry(name, old, new):
        return {"config": name, "old": old and sha(old), "new": new and sha(new)}

    folder.save(".env", "KEY=1")
    folder.save("gone.yaml", "a: 1")
    files = [entry("app.yaml", "x", ROOT_FILE), entry("gone.yaml", "a: 1", None), entry(".env", "KEY=1", None)]
    folder.save(".sovrium/journal", json.dumps({"version": 1, "files": [*files, entry("../x", "", None), 3]}))
    assert session.ask("validate")["valid"]
    assert set(folder.files()) == {"app.yaml", ITEMS, ".env"}


@pytest.mark.slow
@pytest.mark.parametrize("by_rename", [False, True], ids=["in-place", "by-rename"])
@pytest.mark.parametrize("name", ["app.yaml", ITEMS, "fields.yaml"], ids=["changed", "deleted", "created"])
def test_a_save_at_any_step_of_a_write_is_never_lost(folder, name, by_rename):
    refusals, saved = set(), "# saved by a person"

    def save_at(step):
        def watch(frame, event, function):
            if (
                is_step(frame, event, function, {os.fsync.__name__, "replace", "link", "unlink"})
                and next(steps) == step
            ):
                folder.save("swap" if by_rename else name, saved)
                if by_rename:
                    os.replace(folder.path / "swap", folder.path / name)

        return watch

    for step in itertools.count():
        folder.reset()
        steps, before = itertools.count(), folder.files()
        entries = [(each, text, sha(before.get(each, ""))) for each, text in SPLIT.items()]
        sys.setprofile(save_at(step))
        try:
            editor.write_files(Workspace(Project(folder.path)), entries)
        except Refusal as refusal:
            refusals.add(refusal.reason)
            assert folder.files() == before | {name: saved.encode()}
        finally:
            sys.setprofile(None)
        if next(steps) <= step:
            break
        assert folder.text(name) == saved
    assert "stale-sha" in refusals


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
    monkeypatch.setattr(transaction, "WAIT_SECONDS", 0.02)
    project = Project(folder.path)
    with transaction.locked(project), pytest.raises(Refusal, match="another sovrium process"):
        editor.undo(Workspace(project))
