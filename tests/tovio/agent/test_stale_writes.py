"""No write or deletion undoes a change that the agent has not seen."""

import sqlite3
from contextlib import closing

import pytest

from tests.support import ROOT

STALE, PATH = "TVO-LANE-013", "src/app/main.py"


def fix_on_the_lane(project, files=None):
    project.commit(files or {PATH: "print('hello')\nfixed = True\n"})
    project.tovio("update", "a")


@pytest.mark.parametrize("has_read", [True, False])
@pytest.mark.parametrize("restarts", [True, False])
def test_a_humans_fix_must_be_read_before_it_is_overwritten(project, has_read, restarts):
    token = project.agent("a", "**")
    agent = project.connect(token)
    agent.read(PATH if has_read else "README.md")
    fix_on_the_lane(project)
    agent = project.connect(token) if restarts else agent
    envelope = agent.refusal("write_file", path=PATH, content="mine")
    assert envelope["code"] == STALE and "read_file" in envelope["cause"]
    assert agent.code("delete_file", path=PATH) == agent.code("delete_file", path="src") == STALE
    assert "fixed" in agent.read(PATH)
    assert agent.write(PATH, "mine")["staged"]


def test_what_the_token_has_read_and_written_outlives_a_restart(project):
    token = project.agent("a", "**")
    fix_on_the_lane(project)
    first = project.connect(token)
    first.read(PATH), first.commit({"README.md": "one"}), first.write("staged", "one")
    assert project.connect(token).commit(dict.fromkeys([PATH, "README.md", "staged", "src/db/schema.sql"], "two"))


@pytest.mark.parametrize("has_read", [True, False])
@pytest.mark.parametrize("commits", [True, False])
def test_another_server_on_the_token_is_someone_else(project, has_read, commits):
    token = project.agent("a", "**")
    first, second = project.connect(token), project.connect(token)
    first.read(PATH if has_read else "README.md")
    second.call("edit_file", path=PATH, old_text="hello", new_text="bye")
    if commits:
        second.commit()
    assert first.code("write_file", path=PATH, content="mine") == STALE


def test_an_edit_survives_a_read_and_a_write(project):
    agent = project.hire("a", "**")
    agent.call("edit_file", path=PATH, old_text="hello", new_text="bye")
    agent.write(PATH, agent.read(PATH) + "more = 1\n")
    assert agent.read(PATH) == "print('bye')\nmore = 1\n"
    agent.read(PATH, staged=False)
    assert agent.code("write_file", path=PATH, content="from the committed version") == STALE


@pytest.mark.parametrize(
    "calls",
    [
        [("edit_file", {"path": PATH, "old_text": "hello", "new_text": "bye"})],
        [("edit_file", {"path": PATH, "old_text": "hello", "new_text": "bye"}), ("discard_changes", {})],
        [("read_file", {"path": PATH, "end_line": 1})],
        [("move_file", {"source": PATH, "destination": "b"}), ("move_file", {"source": "b", "destination": PATH})],
        [("set_executable", {"path": PATH}), ("commit", {"message": "m"})],
    ],
)
def test_to_touch_a_file_is_not_to_have_seen_it(project, calls):
    agent = project.hire("a", "**")
    agent.read(PATH)
    fix_on_the_lane(project)
    for tool, arguments in calls:
        assert not agent.raw(tool, **arguments).get("isError")
    assert agent.code("write_file", path=PATH, content="mine") == STALE


def test_an_agents_own_changes_never_make_a_file_stale(project):
    project.tovio("policy", "add", "secrets", "--path", "secrets/**")
    agent = project.hire("a", "**", grant="secrets")
    agent.write(PATH, "one"), agent.call("discard_changes"), agent.write(PATH, "two")
    agent.call("edit_file", path=PATH, old_text="two", new_text="three"), agent.write(PATH, "four")
    agent.call("move_file", source=PATH, destination="moved"), agent.write("moved", "five"), agent.write(PATH, "six")
    agent.write("secrets/x", "one")
    project.tovio("policy", "rotate", "secrets")
    agent.commit()
    assert agent.commit({"secrets/x": "two", "moved": None})["verified"]


def test_a_file_that_someone_else_added_or_deleted_is_stale_too(project):
    agent = project.hire("a", "**")
    fix_on_the_lane(project, {"added": "theirs", "README.md": None})
    for path in "added", "README.md":
        assert agent.code("write_file", path=path, content="mine") == STALE
        agent.raw("read_file", path=path)
        assert agent.write(path, "mine")["staged"]


def test_to_write_what_is_there_already_loses_nothing(project):
    agent = project.hire("a", "**")
    fix_on_the_lane(project, {PATH: "same"})
    assert agent.write(PATH, "same")["staged"] is False


def test_a_damaged_record_only_costs_a_read(project):
    token = project.agent("a", "**")
    (project.path / ".git/tovio/seen.sqlite3").write_bytes(b"not a database" * 100)
    agent = project.connect(token)
    agent.read(PATH)
    assert agent.commit({PATH: "mine"})["verified"]


def test_a_kept_sample_of_the_record_opens_and_a_newer_one_is_not_trusted(project):
    token = project.agent("a", "**")
    fix_on_the_lane(project)
    sample = (ROOT / "tests/tovio/samples/seen-v1.sql").read_text()
    with closing(sqlite3.connect(project.path / ".git/tovio/seen.sqlite3", isolation_level=None)) as db:
        db.executescript(sample.replace("HOLDER", project.connect(token).session.keys.signing_key))
        db.execute("PRAGMA user_version = 2")
        assert project.connect(token).code("write_file", path=PATH, content="mine") == STALE
        db.execute("PRAGMA user_version = 1")
    assert project.connect(token).write(PATH, "mine")["staged"]
