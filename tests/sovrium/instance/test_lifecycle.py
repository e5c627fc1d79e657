"""`sovrium start`: the lock, status.json, reloads, crashes and a clean stop."""

import json
import os
import resource
import shutil
import signal
import sqlite3
import sys
from contextlib import closing

import pytest

from sovrium.loading import load
from sovrium.project import Project
from tests.sovrium.editing.workbench import ITEMS, ITEMS_FILE, PRICE, ROOT_FILE, Instance
from tests.support import SHARED, eventually, needs_shared

pytestmark = pytest.mark.slow

REQUIRED_TITLE = ITEMS_FILE.replace("single-line-text", "single-line-text, required: true")


def serves_the_disk(instance, folder):
    wanted = load(Project(folder.path)).hash
    return instance.until(lambda status: (status["state"], status["configHash"]) == ("serving", wanted))


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_a_start_publishes_lock_status_and_history_and_a_clean_stop_removes_the_first_two(folder, stop):
    with Instance(folder) as instance:
        status = serves_the_disk(instance, folder)
        lock = json.loads((folder.data / "lock").read_text())
        facts = {"pid": instance.process.pid, "port": None, "configPath": str(folder.path / "app.yaml"), "version": 1}
        assert facts.items() <= lock.items() & status.items()
        assert status.keys() == {*facts, "seq", "state", "configHash", "updatedAt"}
        assert [entry.name[-12:] for entry in folder.history()] == [lock["configHash"]] == [status["configHash"]]
        assert folder.columns() == ["title", "note"]
        instance.process.send_signal(stop)
        assert instance.process.wait(30) == 0
        assert "Traceback" not in instance.stderr
    assert not {"lock", "status.json", "database.db-wal"} & set(os.listdir(folder.data))


def test_the_lock_directory_is_where_status_is_published(folder, tmp_path):
    with Instance(folder, env={"SOVRIUM_LOCK_DIR": tmp_path / "run", "DATABASE_URL": ":memory:"}) as instance:
        instance.status_file = tmp_path / "run/status.json"
        instance.until()
        assert (tmp_path / "run/lock").exists()
        assert not (folder.data / "database.db").exists()


def test_a_second_start_on_a_live_project_is_refused(folder, watching):
    with Instance(folder) as second:
        assert f"already running on this project (pid {watching.process.pid})" in second.failure()
    assert watching.status()["state"] == "serving"


@pytest.mark.parametrize(("lock", "cause"), [({}, "already running"), ({"version": 2}, "format version 2")])
def test_a_live_lock_of_upstream_or_of_a_newer_format_is_respected(folder, lock, cause):
    folder.save(".sovrium/lock", json.dumps({"pid": os.getpid(), **lock}))
    with Instance(folder) as instance:
        assert cause in instance.failure()
    assert (folder.data / "lock").exists()


def test_our_own_stale_lock_is_passed_even_if_its_pid_is_in_use_again(folder):
    folder.save(".sovrium/lock", json.dumps({"version": 1, "pid": os.getpid(), "database": "x", "watch": False}))
    with Instance(folder) as instance:
        instance.until()


def test_kill_9_during_a_migration_loses_nothing_and_the_next_start_goes_on_past_the_stale_lock(folder, watching):
    numbers = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 300000)"
    folder.sql(f"{numbers} INSERT INTO items (title, note) SELECT 'Item ' || i, i FROM n")
    summary = "SELECT count(*), sum(id), sum(length(title)), sum(note) FROM items"
    before, log = folder.sql(summary), folder.data / "database.db-wal"
    folder.save(ITEMS, REQUIRED_TITLE + PRICE)
    eventually(lambda: log.exists() and log.stat().st_size > 100_000)
    watching.crash()
    assert (folder.data / "lock").exists()
    with Instance(folder) as instance:
        serves_the_disk(instance, folder)
    assert (folder.sql(summary), folder.columns()) == (before, ["title", "note", "price"])
    assert folder.sql("PRAGMA integrity_check") == [("ok",)]


def test_an_invalid_config_a_refused_migration_or_a_disk_fault_refuses_the_boot(folder):
    def failure():
        with Instance(folder) as instance:
            return instance.failure()

    folder.save(ITEMS, "name: items\n")
    assert f"{ITEMS}:1:1" in failure()
    folder.save(ITEMS, ITEMS_FILE + PRICE)
    folder.save(".sovrium", "a file in the way")
    assert "Cannot start" in failure()
    folder.data.unlink()
    with Instance(folder) as instance:
        instance.until()
    folder.save(ITEMS, ITEMS_FILE)
    assert 'column "price"' in failure()
    assert not (folder.data / "lock").exists()


def test_a_config_that_fails_leaves_the_old_one_serving_until_it_is_repaired(folder, watching):
    booted = watching.status()
    folder.save(ITEMS, ITEMS_FILE + "  - {id: 3, name: price, type: decimall}\n")
    rejected = watching.in_state("rejected")
    reload = rejected["lastReload"]
    assert reload.keys() == {"at", "kind", "durationMs", "outcome", "phase", "findings"}
    assert (rejected["configHash"], reload["outcome"], reload["phase"]) == (booted["configHash"], "kept", "load")
    assert reload["findings"][0]["sourceFile"] == ITEMS
    assert len(folder.history()) == 1
    folder.save(ITEMS, ITEMS_FILE)
    assert serves_the_disk(watching, folder)["lastReload"]["outcome"] == "success"


def test_a_refused_migration_is_published_and_tried_again_on_the_next_save(folder, watching):
    required = ITEMS_FILE.replace("long-text", "long-text, required: true")
    folder.save(ITEMS, required)
    reload = watching.in_state("rejected")["lastReload"]
    assert (reload["phase"], reload["findings"][0]["path"]) == ("preflight", "tables[0]")
    assert "2 rows" in reload["findings"][0]["message"]
    folder.sql("UPDATE items SET note = ''")
    folder.save(ITEMS, required)
    serves_the_disk(watching, folder)


def test_editors_that_save_by_rename_are_followed(folder, watching):
    path = folder.path / ITEMS
    for number in range(2):
        folder.save("swap", f"{ITEMS_FILE}# {number}")
        os.utime(folder.path / "swap", ns=(0, 0))
        os.replace(folder.path / "swap", path)
        serves_the_disk(watching, folder)
    path.rename(folder.path / "backup~")
    watching.in_state("rejected")
    folder.save(ITEMS, ITEMS_FILE + PRICE)
    serves_the_disk(watching, folder)
    (folder.path / "app.yaml").rename(folder.path / "app.yml")
    assert serves_the_disk(watching, folder)["configPath"].endswith("app.yml")


def test_a_burst_of_saves_over_several_files_ends_with_the_last_state_being_served(folder, watching):
    root = ROOT_FILE
    for number in range(2, 60):
        root = root.replace("tables:\n", f"tables:\n  - $ref: t{number}.yaml\n")
        folder.save("app.yaml", root)
        folder.save(f"t{number}.yaml", ITEMS_FILE.replace("id: 1\nname: items", f"id: {number}\nname: t{number}"))
        folder.save(ITEMS, f"{ITEMS_FILE}{PRICE}# {number}")
        if number % 20 == 0:
            serves_the_disk(watching, folder)
    serves_the_disk(watching, folder)
    folder.save("t59.yaml", folder.text("t59.yaml") + PRICE)
    serves_the_disk(watching, folder)
    assert folder.columns("t59") == folder.columns() == ["title", "note", "price"]


def test_the_files_that_app_ts_imports_are_watched_even_before_they_exist(folder, node_bin):
    def fields(*names):
        return "export default " + json.dumps([{"name": name, "type": "url"} for name in names])

    (folder.path / "app.yaml").unlink()
    folder.save("app.ts", "import tables from './db'\nexport default {name: 'shop', tables}")
    folder.save("db/index.ts", "import fields from '../a.ts'\nexport default [{name: 'items', fields}]")
    folder.save("a.ts", fields("title"))
    with Instance(folder, "--watch", env={"PATH": node_bin}) as instance:
        booted = instance.until()
        folder.save("a.ts", fields("title", "note"))
        assert instance.in_state("serving", after=booted)["configHash"] != booted["configHash"]
        folder.save("a.ts", "export {default} from './b'")
        rejected = instance.in_state("rejected")
        folder.save("b.ts", fields("title", "note", "price"))
        instance.in_state("serving", after=rejected)
    assert folder.columns() == ["title", "note", "price"]


@pytest.mark.slow
def test_a_locked_database_is_published_and_the_reload_goes_through_once_it_is_free(folder, watching):
    with closing(sqlite3.connect(folder.data / "database.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        folder.save("app.yaml", ROOT_FILE + "# needs no database")
        serves_the_disk(watching, folder)
        folder.save(ITEMS, ITEMS_FILE + PRICE)
        assert "database is locked" in watching.in_state("rejected")["lastReload"]["findings"][0]["message"]
    serves_the_disk(watching, folder)


@pytest.mark.skipif(sys.platform != "linux", reason="limits another process's file size, as only Linux can")
def test_on_a_full_disk_the_instance_keeps_serving_and_catches_up_later(folder, watching):
    unlimited = resource.prlimit(watching.process.pid, resource.RLIMIT_FSIZE, (4000, resource.RLIM_INFINITY))
    folder.save(ITEMS, REQUIRED_TITLE)
    assert "cannot be" in watching.in_state("rejected")["lastReload"]["findings"][0]["message"]
    resource.prlimit(watching.process.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))  # not even the log
    folder.save(ITEMS, REQUIRED_TITLE + PRICE)
    eventually((folder.data / "status.json.tmp").exists)
    assert watching.status()["state"] == "rejected"
    resource.prlimit(watching.process.pid, resource.RLIMIT_FSIZE, unlimited)
    serves_the_disk(watching, folder)
    assert folder.sql("SELECT title FROM items") == [("Pen",), ("Pen",), ("Ink",)]


def test_a_snapshot_that_fails_is_only_a_warning(folder):
    folder.save(".sovrium/history", "a file in the way")
    with Instance(folder) as instance:
        instance.until()
        assert "No snapshot was taken" in instance.stderr


@needs_shared
@pytest.mark.parametrize("root", sorted(SHARED.glob("corpus/sovrium/*/app.yaml")), ids=lambda root: root.parent.name)
def test_real_projects_boot(folder, root):
    shutil.rmtree(folder.path)
    shutil.copytree(root.parent, folder.path)
    with Instance(folder) as instance:
        serves_the_disk(instance, folder)
    for table in load(Project(folder.path)).document.get("tables", ()):
        assert table["fields"][0]["name"] in folder.columns(table["name"])
