"""The watcher and a reload, one poll at a time, on a clock that the test drives."""

import itertools
import json
import os
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from sovrium.instance import lifecycle, watcher
from sovrium.loading import load
from sovrium.project import Project
from sovrium.workspace import Workspace
from tests.sovrium.editing.workbench import ITEMS, ITEMS_FILE, PRICE


@pytest.fixture
def poll(folder, monkeypatch):
    """Poll some times, a tenth of a second apart, and give the text of the partial in each config that came."""
    clock = SimpleNamespace(
        now=0.0, monotonic=lambda: clock.now, sleep=lambda _: setattr(clock, "now", clock.now + 0.1)
    )
    monkeypatch.setattr(watcher, "time", clock)
    saves = watcher.saves(Workspace(Project(folder.path)), load(Project(folder.path)))
    return lambda times: [config.files[1].data.decode() for config in itertools.islice(saves, times) if config]


def test_a_file_is_not_loaded_while_it_is_still_being_written(folder, poll):
    poll(1)
    for end in (30, 70, 90):
        folder.save(ITEMS, ITEMS_FILE[:end])
        assert poll(1) == []
    folder.save(ITEMS, ITEMS_FILE + PRICE)
    assert poll(50) == [ITEMS_FILE + PRICE]


def test_a_second_save_within_one_tick_of_a_coarse_file_clock_is_not_missed(folder, poll, monkeypatch):
    def stat(path):
        status = os.stat(path)
        return SimpleNamespace(st_ino=status.st_ino, st_size=status.st_size, st_mtime_ns=0, st_ctime_ns=0)

    monkeypatch.setattr(watcher, "os", SimpleNamespace(stat=stat))
    folder.save(ITEMS, ITEMS_FILE + "# 1")
    assert poll(3) == [ITEMS_FILE + "# 1"]
    folder.save(ITEMS, ITEMS_FILE + "# 2")
    assert poll(50) == [ITEMS_FILE + "# 2"]


def test_a_config_that_an_undo_has_overtaken_is_not_served(folder, monkeypatch):
    project = Project(folder.path, {})
    overtaken = load(project, {ITEMS: (ITEMS_FILE + PRICE).encode()})
    monkeypatch.setattr(watcher, "saves", lambda *_: [overtaken])
    with ExitStack() as stack:
        instance = lifecycle.Instance(project, None, True, print)
        instance.boot(stack, None)
        instance.follow()
        assert json.loads((folder.data / "status.json").read_text())["configHash"] == load(project).hash
    assert folder.columns() == ["title", "note"]
