"""An assistant's session and a running instance together."""

import json
import os
import re
import sqlite3
from contextlib import closing

import pytest

from tests.sovrium.database.databases import UpstreamSQLite, field, table
from tests.sovrium.editing.workbench import (
    FLAG,
    ITEMS,
    ITEMS_FILE,
    NO_NOTE,
    PRICE,
    ROOT_FILE,
    WRITING,
    Instance,
    Session,
    migrate,
    sha,
)
from tests.support import eventually

pytestmark = pytest.mark.slow

UNIQUE_TITLE = ITEMS_FILE.replace("single-line-text", "single-line-text, unique: true")
# Runs the command, and says on stderr whenever it opens a SQLite database.
AUDITED = (
    "-c",
    "import runpy, sys;"
    "sys.addaudithook(lambda event, _: event == 'sqlite3.connect' and print('OPENED', file=sys.stderr));"
    "runpy.run_module('sovrium', run_name='__main__')",
)


def status_when(session, **wanted):
    return eventually(lambda: wanted.items() <= (status := session.ask("status")).items() and status)


def promised_hash(answer):
    return re.search(r"configHash (\w{12})", answer["reloadHint"])[1]


def test_with_a_server_running_a_change_the_live_database_would_refuse_is_refused_naming_the_table(watching, session):
    for content in (UNIQUE_TITLE, NO_NOTE, ITEMS_FILE.replace("single-line-text", "integer")):
        message = session.refused("database-refuses", ITEMS, content, acknowledgeDataLoss=True)["message"]
        assert 'Table "items"' in message
        assert not re.search("Pen|Ink|blue", message)
    session.refused("database-refuses", "app.yaml", "name: shop\n")


def test_the_loop_closes_under_watch_a_write_is_served_and_undo_returns_the_old_hash(folder, watching, session):
    old = session.ask("status")["configHash"]
    new = promised_hash(session.accepted("app.yaml", ROOT_FILE + "description: Pens and ink\n"))
    assert status_when(session, configHash=new)["lastReload"]["outcome"] == "success"
    assert [entry.name[-12:] for entry in folder.history()] == [old, new]  # one before and one after, not three
    session.ask("undo")
    status_when(session, configHash=old)
    assert session.ask("undo")["refused"] == "nothing-to-undo"


def test_undo_of_an_added_field_restores_the_file_while_the_instance_keeps_its_config_and_rows(
    folder, watching, session
):
    new = promised_hash(session.accepted(ITEMS, ITEMS_FILE + PRICE))
    status_when(session, configHash=new)
    folder.sql("UPDATE items SET price = 2")
    session.ask("undo")
    status = status_when(session, state="rejected")
    assert folder.text(ITEMS) == ITEMS_FILE
    assert status["configHash"] == new
    assert "allowDestructive" in status["lastReload"]["findings"][0]["message"]
    assert folder.sql("SELECT sum(price) FROM items") == [(6,)]


def test_one_stdio_session_list_read_every_refusal_a_write_and_undo_then_the_live_reload_loop(folder, session):
    assert [file["path"] for file in session.ask("list_files")["files"]] == ["app.yaml", ITEMS]
    assert session.ask("read_file", path=ITEMS)["sha256"] == sha(ITEMS_FILE)
    session.refused("outside-project", "../a.yaml", "")
    session.refused("not-config-file", "a.sh", "")
    session.refused("protected-location", ".env", "")
    session.refused("stale-sha", ITEMS, ITEMS_FILE, expectedSha=sha("old"))
    session.refused("invalid-config", ITEMS, "name: items")
    session.refused("ref-outside-project", ITEMS, "$ref: ../../items.yaml")
    session.accepted(ITEMS, NO_NOTE)
    assert session.ask("undo")["files"] == [ITEMS]

    with Instance(folder, "--watch") as instance:
        instance.until()
        folder.sql("INSERT INTO items (title, note) VALUES ('Pen', 'blue')")
        inserted = re.sub(r"id: \d, ", "", ITEMS_FILE.replace("fields:\n", "fields:\n" + PRICE))
        session.refused("field-id-implicit", ITEMS, inserted)
        session.refused("database-refuses", ITEMS, NO_NOTE)
        dropping = NO_NOTE + FLAG
        session.refused("data-loss", ITEMS, dropping)
        status_when(session, configHash=promised_hash(session.accepted(ITEMS, dropping, acknowledgeDataLoss=True)))
        assert (folder.columns(), folder.sql("SELECT title FROM items")) == (["title"], [("Pen",)])
    assert session.ask("status") == {"state": "not-running"}


def test_a_write_makes_nothing_live_without_watch(folder, session):
    with Instance(folder) as instance:
        booted = instance.until()
        assert "without --watch" in session.accepted(ITEMS, ITEMS_FILE + PRICE)["reloadHint"]
        assert session.ask("status") == booted


def test_mcp_opens_a_database_only_for_a_write_and_only_to_read(folder):
    with Session(folder, launcher=AUDITED) as session:
        session.ask("list_files"), session.ask("read_file", path=ITEMS), session.ask("validate")
        assert not folder.data.exists()
        migrate(folder)
        session.ask("read"), session.ask("validate"), session.ask("status")
        assert "OPENED" not in session.stderr
        before = (folder.data / "database.db").read_bytes()
        session.accepted(ITEMS, ITEMS_FILE + PRICE)
        assert session.stderr.count("OPENED") == 1
        assert (folder.data / "database.db").read_bytes() == before


def test_a_database_that_is_not_the_instances_refuses_the_write_naming_database_url(folder, watching, tmp_path):
    with closing(sqlite3.connect(tmp_path / "other.db")) as other:
        other.execute("CREATE TABLE unrelated (id)")
    for url in (f"sqlite:{tmp_path}/other.db", "a bare path"):
        with Session(folder, env=WRITING | {"DATABASE_URL": url}) as session:
            assert "DATABASE_URL" in session.refused("database-refuses", ITEMS, UNIQUE_TITLE)["message"]


def test_a_corrupt_or_missing_database_refuses_table_changes_and_no_others(folder, watching, session):
    database = folder.data / "database.db"
    database.write_bytes(b"not SQLite" * 100)
    assert "not a database" in session.refused("database-refuses", ITEMS, ITEMS_FILE + PRICE)["message"]
    database.unlink()
    assert "DATABASE_URL" in session.refused("database-refuses", ITEMS, ITEMS_FILE + PRICE)["message"]
    status_when(session, configHash=promised_hash(session.accepted("app.yaml", ROOT_FILE + "# fine")))


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_a_write_is_checked_against_the_database_of_an_upstream_instance(folder, request, kind):
    folder.save(".sovrium/lock", json.dumps({"pid": os.getpid(), "port": 3000, "configHash": "0" * 12}))
    db = request.getfixturevalue(kind) if kind == "postgres" else UpstreamSQLite(folder.data / "database.db")
    db.lay_out(table(field(1, "title"), field(2, "note", "long-text"), field(9, "n", "count"), name="items"))
    db.insert("items", title=["Pen", "Pen"])
    env = {"DATABASE_URL": db.url} if kind == "postgres" else {}
    with Session(folder, env=WRITING | env) as session:
        assert "2 rows share a value" in session.refused("database-refuses", ITEMS, UNIQUE_TITLE)["message"]
        assert "`seq`" in session.accepted(ITEMS, ITEMS_FILE + PRICE)["reloadHint"]
    assert migrate(folder, "--dry-run", **env) == (0, 'Would apply:\n  add column "items"."price"\n')
    code, said = migrate(folder, **env)
    assert (code, "not created by this sovrium" in said) == (1, True)


def test_migrate_plans_applies_and_refuses(folder):
    assert migrate(folder, "--dry-run") == (0, 'Would apply:\n  create table "items"\n')
    assert not folder.data.exists()
    assert migrate(folder) == (0, 'Applied:\n  create table "items"\n')
    assert migrate(folder) == (0, "The database is up to date.\n")
    folder.sql("INSERT INTO items (title) VALUES ('Pen'), ('Pen')")
    folder.save(ITEMS, UNIQUE_TITLE + PRICE)
    code, said = migrate(folder, "--json")
    report = json.loads(said)
    assert (code, report["ok"], report["applied"], folder.columns()) == (1, False, False, ["title", "note"])
    assert [(each["table"], each["columns"], each["rows"]) for each in report["refusals"]] == [("items", ["title"], 2)]
    assert migrate(folder, "--dry-run") == (
        1,
        f"Refused, and nothing was changed:\n  {report['refusals'][0]['message']}\n",
    )
