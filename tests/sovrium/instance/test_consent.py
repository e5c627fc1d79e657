"""Consent is for one drop: nothing that a tool does costs a stored value without an acknowledgement of that drop."""

import json
import os
import sqlite3
import stat
import subprocess
from contextlib import closing

import pytest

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
)
from tests.sovrium.instance.test_loop import promised_hash, status_when

pytestmark = pytest.mark.slow

NO_TABLES = ROOT_FILE.replace("tables:\n  - $ref: ./config/items.yaml\n", "")
AGREE = {"acknowledgeDataLoss": True}


@pytest.fixture
def flagged(folder):
    """A person's own flag, a filled `note` and an empty `price`. No instance is running."""
    folder.save(ITEMS, ITEMS_FILE + PRICE + FLAG)
    migrate(folder)
    folder.sql("INSERT INTO items (title, note) VALUES ('Pen', 'blue')")


def served(session, answer):
    return status_when(session, configHash=promised_hash(answer))


def test_an_edit_that_changes_no_table_tells_of_a_waiting_drop_and_does_not_agree_to_it(folder, flagged, session):
    nothing = {"ok": True, "changes": [], "drops": [], "refusals": []}
    assert session.accepted("app.yaml", ROOT_FILE + "description: Pens\n")["migration"] == nothing
    assert session.ask("undo")["migration"] == nothing
    session.accepted(ITEMS, ITEMS_FILE + FLAG)
    folder.sql("UPDATE items SET price = 2")
    answer = session.accepted("app.yaml", ROOT_FILE + "description: Pens\n")
    assert answer["migration"]["drops"] == [{"table": "items", "column": "price", "rows": 1}]
    assert "none can start" in answer["reloadHint"]
    assert migrate(folder)[0] == 1


def test_an_undo_of_a_drop_says_where_the_data_is_once_it_has_gone(folder, flagged, session):
    session.accepted(ITEMS, NO_NOTE + FLAG, **AGREE)
    migrate(folder)
    assert str(folder.data / "backups") in session.ask("undo")["notices"][0]
    migrate(folder)
    session.accepted(ITEMS, NO_NOTE + FLAG)
    assert session.ask("undo")["notices"] == []


def test_one_consent_does_not_let_a_later_write_drop_a_column_or_the_table(folder, watching, session):
    served(session, session.accepted(ITEMS, ITEMS_FILE + PRICE))
    served(session, session.accepted(ITEMS, ITEMS_FILE + FLAG, **AGREE))
    assert 'column "items"."note" (1 row)' in session.refused("data-loss", ITEMS, NO_NOTE + FLAG)["message"]
    assert 'table "items" (3 rows)' in session.refused("data-loss", "app.yaml", NO_TABLES)["message"]
    backup = served(session, session.accepted(ITEMS, NO_NOTE + FLAG, **AGREE))["lastReload"]["backup"]
    assert folder.columns() == ["title"]
    assert backup in watching.stderr
    with closing(sqlite3.connect(backup)) as connection:
        assert connection.execute("SELECT note FROM items WHERE note NOT NULL").fetchall() == [("blue",)]


@pytest.mark.parametrize("flag", ["", FLAG])
def test_undo_restores_the_files_and_drops_nothing_without_its_own_acknowledgement(folder, watching, session, flag):
    folder.save(ITEMS, ITEMS_FILE + flag)
    added = session.accepted(ITEMS, ITEMS_FILE + PRICE + flag)
    served(session, added)
    folder.sql("UPDATE items SET price = 2")
    undone = session.ask("undo")
    assert (folder.text(ITEMS), undone["changes"]) == (ITEMS_FILE + flag, ["field removed: items.price"])
    assert (undone["migration"]["ok"], "keeps its present config" in undone["reloadHint"]) == (False, True)
    status_when(session, state="rejected")
    assert (migrate(folder)[0], folder.sql("SELECT sum(price) FROM items")) == (1, [(6,)])

    status_when(session, state="serving", configHash=promised_hash(session.accepted(ITEMS, ITEMS_FILE + PRICE + flag)))
    served(session, session.ask("undo", **AGREE))
    assert folder.columns() == ["title", "note"]


@pytest.mark.parametrize("ack", [{}, AGREE])
def test_an_empty_column_goes_unasked_but_is_asked_about_again_at_the_migration(folder, session, flagged, ack):
    assert session.accepted(ITEMS, ITEMS_FILE + FLAG, **ack)["migration"]["changes"] == ['drop column "items"."price"']
    folder.sql("UPDATE items SET price = 2")
    code, said = migrate(folder)
    assert (code, "--acknowledge-data-loss" in said, folder.columns()) == (1, True, ["title", "note", "price"])
    code, said = migrate(folder, "--acknowledge-data-loss")
    assert (code, str(folder.data / "backups") in said, folder.columns()) == (0, True, ["title", "note"])


def test_consent_to_one_drop_does_not_cover_another_that_is_waiting(folder, session, flagged):
    session.accepted(ITEMS, ITEMS_FILE + FLAG)
    folder.sql("UPDATE items SET price = 2")
    assert '"price"' in session.accepted(ITEMS, NO_NOTE + FLAG, **AGREE)["reloadHint"]
    assert migrate(folder)[0] == 1
    assert session.accepted(ITEMS, NO_NOTE + FLAG, **AGREE)["migration"]["ok"]
    assert (migrate(folder)[0], folder.columns()) == (0, ["title"])


def test_consent_ends_when_its_write_is_undone(folder, session, flagged):
    session.accepted(ITEMS, NO_NOTE + PRICE + FLAG, **AGREE)
    session.ask("undo")
    session.refused("data-loss", ITEMS, NO_NOTE + PRICE + FLAG)
    folder.save(ITEMS, NO_NOTE + PRICE)
    assert migrate(folder)[0] == 1


def test_a_rename_on_the_way_does_not_hide_a_drop(folder, session, flagged):
    session.accepted(ITEMS, (ITEMS_FILE + PRICE + FLAG).replace("items", "goods").replace("note", "remark"))
    session.refused("data-loss", ITEMS, (NO_NOTE + PRICE + FLAG).replace("items", "goods"))


def test_a_write_that_saw_no_database_gives_no_consent_for_the_real_one(folder, flagged):
    with Session(folder, env=WRITING | {"DATABASE_URL": ":memory:"}) as blind:
        blind.accepted(ITEMS, NO_NOTE + PRICE + FLAG, **AGREE)
    assert (migrate(folder)[0], folder.columns()) == (1, ["title", "note", "price"])


def test_a_persons_flag_counts_for_their_own_edit_whatever_the_tools_did_meanwhile(folder, session, flagged):
    folder.save(ITEMS, NO_NOTE + PRICE + FLAG)
    session.accepted(ITEMS, NO_NOTE + PRICE + "  - {id: 4, name: stock, type: integer}\n" + FLAG)
    assert (migrate(folder)[0], folder.columns()) == (0, ["title", "price", "stock"])


def test_a_flag_that_a_tool_wrote_counts_for_no_edit_by_hand(folder, watching, session):
    served(session, session.accepted(ITEMS, ITEMS_FILE + FLAG, **AGREE))
    folder.save(ITEMS, NO_NOTE + FLAG)
    assert "no consent to this drop" in watching.in_state("rejected")["lastReload"]["findings"][0]["message"]
    assert migrate(folder, "--acknowledge-data-loss")[0] == 0
    watching.in_state("serving")


def test_with_no_instance_a_write_that_removes_a_filled_column_gets_a_true_answer(folder, session):
    migrate(folder)
    folder.sql("INSERT INTO items (title, note) VALUES ('Pen', 'blue'), ('Pen', NULL)")
    assert "allowDestructive" in session.refused("data-loss", ITEMS, NO_NOTE)["message"]
    for content in (NO_NOTE, ITEMS_FILE.replace("-line-text", "-line-text, unique: true")):
        assert "none can start" in session.accepted(ITEMS, content, **AGREE)["reloadHint"]
        assert migrate(folder)[0] == 1
    assert "will serve it" in session.accepted(ITEMS, NO_NOTE + FLAG, **AGREE)["reloadHint"]
    assert migrate(folder)[0] == 0


@pytest.mark.parametrize(
    ("broken", "text", "written"),
    [
        ("app.yaml", ROOT_FILE + "unknown: 1\n", {ITEMS: NO_NOTE + PRICE + FLAG}),
        (ITEMS, ITEMS_FILE + PRICE + FLAG + "unknown: 1\n", {ITEMS: NO_NOTE + PRICE + FLAG + "unknown: 1\n"}),
        (ITEMS, "fields: [", {ITEMS: NO_NOTE + PRICE}),
        ("app.yaml", ROOT_FILE + "x: [", {"app.yaml": NO_TABLES}),
        ("app.yaml", ROOT_FILE.replace("tables:", "tabels:"), {"app.yaml": NO_TABLES}),
    ],
)
def test_an_invalid_config_is_no_way_round_consent(folder, session, flagged, broken, text, written):
    folder.save(broken, text)
    assert "(1 row)" in session.refused("data-loss", *written.popitem())["message"]


@pytest.mark.parametrize(("root", "items"), [(ROOT_FILE + "x: [", "fields: ["), (NO_TABLES, ITEMS_FILE)])
def test_a_write_to_a_file_that_loading_does_not_reach_is_no_way_round_consent(folder, session, flagged, root, items):
    session.ask("validate")
    folder.save("app.yaml", root)
    folder.save(ITEMS, items)
    session.accepted(ITEMS, NO_NOTE + PRICE + FLAG)
    folder.save("app.yaml", ROOT_FILE)
    assert (migrate(folder)[0], folder.columns()) == (1, ["title", "note", "price"])


def test_an_unreadable_database_makes_a_removal_need_consent(folder, session, flagged):
    (folder.data / "database.db").write_bytes(b"not SQLite" * 100)
    assert "is not known" in session.refused("data-loss", ITEMS, ITEMS_FILE + FLAG)["message"]


def test_under_upstreams_instance_an_undo_that_would_drop_data_needs_its_acknowledgement(folder, session, flagged):
    session.accepted(ITEMS, ITEMS_FILE + PRICE + "  - {id: 4, name: stock, type: integer, default: 1}\n" + FLAG)
    migrate(folder)
    folder.save(".sovrium/lock", json.dumps({"pid": os.getpid()}))
    assert session.ask("undo")["refused"] == "data-loss"
    assert session.ask("undo", **AGREE)["files"] == [ITEMS]


@pytest.mark.parametrize(
    ("name", "sample", "cause"),
    [
        ("withheld", '{"version": 1, "tables": ["items"]}', "no consent"),
        ("consent", '{"version": 1, "granted": [], "held": [["items", "note"]], "toolFlags": []}', "no consent"),
        ("consent", '{"version": 1, "granted": [], "held": [], "toolFlags": ["items"]}', "no consent"),
        ("consent", "damaged", "no consent"),
        ("withheld", "damaged", "no consent"),
        ("consent", '{"version": 2}', "format version 2"),
    ],
)
def test_kept_samples_of_the_stored_consent_hold_a_drop_back(folder, flagged, name, sample, cause):
    folder.save(ITEMS, NO_NOTE + FLAG)
    folder.save(f".sovrium/{name}", sample)
    assert cause in migrate(folder)[1]
    (folder.data / name).unlink()
    assert migrate(folder)[0] == 0


@pytest.mark.parametrize(("data", "lock"), [(".sovrium", ".sovrium"), ("var/state", "var/run"), (".", ".")])
def test_git_passes_over_the_run_state_and_no_other_user_can_read_it(folder, data, lock):
    (folder.path / data).mkdir(0o755, parents=True, exist_ok=True)
    folder.save(".gitignore", "node_modules")
    with Instance(folder, env={"SOVRIUM_DATA_DIR": data, "SOVRIUM_LOCK_DIR": lock}) as instance:
        instance.status_file = folder.path / lock / "status.json"
        instance.until()
        git = "git init -q && git add -A && git ls-files"
        staged = subprocess.run(git, shell=True, cwd=folder.path, capture_output=True, text=True, check=True).stdout
    assert set(staged.split()) - {".gitignore"} == {"app.yaml", ITEMS}
    private = {data, f"{data}/history", f"{data}/database.db"} - {"."}
    assert not any(stat.S_IMODE((folder.path / name).stat().st_mode) & 0o077 for name in private)
