"""What a migration leaves in our own SQLite database."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from sovrium.database import backups, migration, sqlite
from sovrium.database.dialect import DatabaseError
from sovrium.database.location import locate
from sovrium.errors import SovriumError
from sovrium.model.fields import FIELD_TYPES
from sovrium.project import Project
from tests.sovrium.database.databases import Ours, field, table

NAME = field(1, "name")
HOSTILE = 'x\'); DROP TABLE deals; -- "{0}" %s \\ é'


def columns(db, name="deals"):
    query = 'SELECT name, type, "notnull" FROM pragma_table_info(?)'
    return {name: type + " NOT NULL" * required for name, type, required in db.sql(query, name)}


def test_columns_follow_the_format_and_computed_fields_get_none(ours):
    types = ["integer", "currency", "checkbox", "date", "created-by", "autonumber", "formula", "count", "button"]
    ours.lay_out(table(NAME | {"required": True}, *(field(n, t.replace("-", "_"), t) for n, t in enumerate(types, 2))))
    assert columns(ours) == {
        "id": "INTEGER NOT NULL",
        "created_at": "TEXT NOT NULL",
        "updated_at": "TEXT NOT NULL",
        "deleted_at": "TEXT",
        "name": "TEXT NOT NULL",
        "integer": "INTEGER",
        "currency": "NUMERIC",
        "checkbox": "INTEGER",
        "date": "TEXT",
        "created_by": "TEXT NOT NULL",
        "autonumber": "INTEGER NOT NULL",
    }
    assert ours.sql("PRAGMA journal_mode") == [("wal",)]


def test_a_field_of_any_type_can_be_added_to_a_table_with_rows(db):
    db.lay_out(table(NAME))
    db.insert(name=["a", "b"])
    added = [field(n, f"f{n}", type, relatedTable="deals") for n, type in enumerate(FIELD_TYPES, 2)]
    [needs_an_author] = [each for each in added if each["type"] == "created-by"]
    assert db.obstacles(table(NAME, *added)) == [("deals", needs_an_author["name"], 2)]
    assert db.obstacles(table(NAME, *(each for each in added if each is not needs_an_author))) == []


@pytest.mark.parametrize(
    ("declared", "good", "bad"),
    [
        (field(1, "x", "status", options=[{"value": "a"}]), "a", "b"),
        (field(1, "x", "rating", max=3), 3, 0),
        (field(1, "x", "progress"), 100, 101),
        (field(1, "x", "integer", min=-1, max=float("inf")), 2**62, -2),
        (field(1, "x", "color"), "#0aF000", "#0aF00"),
        (field(1, "x", "array", maxItems=1), ["a"], ["a", "b"]),
        (field(1, "x", unique=True), "a", "a"),
        (field(1, "x", required=True), "a", None),
    ],
)
def test_the_database_enforces_the_rules(ours, declared, good, bad):
    ours.lay_out(table(declared))
    ours.insert(x=[good])
    with pytest.raises(sqlite3.IntegrityError):
        ours.insert(x=[bad])


def test_a_relationship_takes_the_type_of_its_targets_id(ours):
    owner = field(1, "owner", "relationship", relatedTable="Our People", onDelete="set-null", onUpdate="; nonsense")
    ours.lay_out(table(owner), table(NAME, id=2, name="Our People", primaryKey={"type": "uuid"}))
    assert columns(ours)["owner"] == "TEXT"
    keys = ours.sql('SELECT "table", "to", on_delete, on_update FROM pragma_foreign_key_list(?)', "deals")
    assert keys == [("our_people", "id", "SET NULL", "NO ACTION")]


def test_the_primary_key_can_change_and_the_rows_keep_their_ids(ours):
    ours.lay_out(table(NAME))
    ours.insert(name=["a", "b"])
    for changed in (table(NAME, primaryKey={"type": "text"}), table(NAME, field(2, "id", "integer"))):
        assert ours.plan(changed).changes()[0] == 'alter column "deals"."id"'
        ours.lay_out(changed)
    assert ours.sql("SELECT id, name FROM deals") == [(1, "a"), (2, "b")]
    composite = table(NAME, primaryKey={"type": "composite", "fields": ["name"]})
    assert ours.obstacles(composite) == [("deals", "id", 2)]


def test_names_defaults_and_options_stay_text(db):
    db.lay_out(table(NAME))
    db.insert(name=["Acme"])
    stage = field(2, "stage", "single-select", options=[HOSTILE, "1", "NULL"], default=HOSTILE)
    key = {"name": HOSTILE, "fields": ["id", "name"], "referencedTable": "deals", "referencedFields": ["id", "name"]}
    changed = table(NAME, stage, field(3, "values", default="CURRENT_TIMESTAMP"), foreignKeys=[key])
    assert db.obstacles(changed, table(NAME, id=2, name="Drop Table - x")) == []


def test_old_rows_get_defaults_as_text_and_numbers_from_an_autonumber(ours):
    ours.lay_out(table(NAME))
    ours.insert(name=["a", "b"])
    fields = [NAME, field(2, "quoted", default=HOSTILE), field(3, "values", default="CURRENT_TIMESTAMP")]
    ours.lay_out(table(*fields))
    ours.lay_out(
        table(*fields, field(4, "number", "autonumber", startFrom=100), field(5, "on", "checkbox", default=True))
    )
    rows = ours.sql('SELECT name, quoted, "values", number, "on" FROM deals')
    assert rows == [("a", HOSTILE, "CURRENT_TIMESTAMP", 100, 1), ("b", HOSTILE, "CURRENT_TIMESTAMP", 101, 1)]


@pytest.mark.parametrize(
    "check",
    [
        "1 = 1); DELETE FROM deals; --",
        "1 = 1) OR (1 = 1",
        "name <> '' /* */",
        "(SELECT count(*) FROM deals) > 0",
        "pg_sleep(0) IS NULL",
        '"pg_sleep"(0) IS NULL',
        "name <> e'\\''",
        "name <> $$a$$",
        "nmae <> ''",
        "name <> '\0'",
    ],
)
def test_sql_from_the_config_is_one_condition_on_the_row_or_is_not_run(db, check):
    fields = NAME, field(2, "pg_sleep"), field(3, "e")
    db.lay_out(table(*fields))
    for keys in (
        {"constraints": [{"name": "c", "check": check}]},
        {"indexes": [{"name": "c", "fields": ["name"], "where": check}]},
    ):
        [obstacle] = db.plan(table(*fields, **keys)).obstacles
        assert "not a plain condition" in obstacle.message


@pytest.mark.parametrize(
    ("tables", "cause"),
    [
        ([table(NAME, name="A b"), table(NAME, id=2, name="a-b")], "several tables"),
        ([table(NAME, name="System schema checksum")], "uses this name"),
        ([table(NAME, name="sqlite_x")], "uses this name"),
        ([table(NAME, unique=[{"fields": ["nmae"]}])], "has no column"),
        (
            [
                table(
                    NAME,
                    foreignKeys=[{"name": "k", "fields": ["name"], "referencedTable": "x", "referencedFields": ["id"]}],
                )
            ],
            "foreignKeys",
        ),
        ([table(NAME | {"default": "\0"})], "NUL"),
        ([table(field(1, "x", "single-select", options=["\ud800"]))], "surrogate"),
        ([table(*(field(n, f"f{n}") for n in range(1, 1600)))], "1600 columns"),
    ],
)
def test_what_no_database_can_build_is_refused_by_name(ours, tables, cause):
    [obstacle] = migration.apply(ours.location, tables).obstacles
    assert cause in obstacle.message


def test_a_table_may_have_1600_columns(ours):
    ours.lay_out(table(*(field(n, f"f{n}") for n in range(1, 1597))))
    assert len(columns(ours)) == 1600


def test_index_names_need_only_be_unique_in_their_table(ours):
    indexes = [{"name": name, "fields": ["name"]} for name in ("by_name", "people", "sqlite_x")]
    people = table(NAME, id=2, name="people", indexes=indexes)
    ours.lay_out(people)
    ours.lay_out(table(NAME, indexes=indexes), people, table(NAME, id=3, name="by_name"))
    assert ours.sql("SELECT count(*) FROM sqlite_master WHERE type = 'index' AND sql NOT NULL") == [(6,)]


def test_conversions_keep_every_digit(ours):
    ours.lay_out(table(field(1, "a", "decimal"), field(2, "b"), field(3, "c")))
    ours.insert(a=[0.1 + 0.2], b=["9007199254740993"], c=["1234567890.1234567890"])
    assert ours.obstacles(table(field(1, "a"), field(2, "b", "decimal"), field(3, "c", "decimal"))) == [
        ("deals", "c", 1)
    ]
    ours.lay_out(table(field(1, "a"), field(2, "b", "decimal"), field(3, "c")))
    [(a, b)] = ours.sql("SELECT a, b FROM deals")
    assert (float(a), b) == (0.1 + 0.2, 9007199254740993)


def test_a_rebuild_keeps_the_id_counter_children_and_what_was_added_by_hand(ours):
    notes = table(field(1, "deal", "relationship", relatedTable="deals", onDelete="cascade"), id=2, name="notes")
    ours.lay_out(table(NAME), notes)
    ours.insert(name=["a", "b"])
    ours.insert("notes", deal=[1])
    ours.sql("DELETE FROM deals WHERE id = 2")
    ours.sql("CREATE TABLE mine (id)")
    ours.sql("CREATE VIEW names AS SELECT id, name FROM deals")
    ours.sql("CREATE TRIGGER log AFTER INSERT ON deals BEGIN INSERT INTO mine VALUES (new.id); END")
    ours.lay_out(table(NAME | {"required": True}), notes)
    ours.insert(name=["c"])
    assert ours.sql("SELECT * FROM names") == [(1, "a"), (3, "c")]
    assert ours.sql("SELECT * FROM mine") == [(3,)]
    assert ours.sql("SELECT deal FROM notes") == [(1,)]
    assert ours.sql("PRAGMA foreign_key_check") == []


def test_a_column_added_by_hand_is_left_alone_or_refused_but_never_lost(ours):
    def checked(name, *more):
        return table(NAME, *more, constraints=[{"name": name, "check": "name <> ''"}])

    ours.lay_out(checked("first"))
    ours.sql("ALTER TABLE deals ADD COLUMN mine TEXT")
    ours.insert(name=["a"], mine=["precious"])
    assert ours.obstacles(checked("first"), table(NAME, id=2, name="people")) == []
    assert ours.obstacles(checked("second")) == [("deals", "mine", 1)]
    assert ours.obstacles(checked("second", field(2, "mine", "formula"))) == [("deals", "mine", 1)]
    assert ours.sql("SELECT mine FROM deals") == [("precious",)]


def test_links_follow_a_renamed_table(ours):
    def tables(name):
        related = field(2, "tags", "relationship", relatedTable=name, relationType="many-to-many")
        return table(NAME, related), table(NAME, id=2, name=name)

    ours.lay_out(*tables("tags"))
    ours.insert(name=["a"])
    ours.insert("tags", name=["x", "y"])
    ours.insert("deals_tags", deal_id=[1], tag_id=[2])
    ours.lay_out(*tables("categories"))
    assert ours.sql("SELECT deal_id, category_id FROM deals_categories") == [(1, 2)]
    assert ours.sql("PRAGMA foreign_key_check") == []


def test_two_many_to_many_fields_to_one_table_each_keep_their_own_links(ours):
    def tables(**ids):
        links = [
            field(id, name, "relationship", relatedTable="tags", relationType="many-to-many")
            for name, id in ids.items()
        ]
        return table(NAME, *links, allowDestructive=True), table(NAME, id=2, name="tags")

    def links():
        names = ours.sql("SELECT name FROM sqlite_master WHERE type = 'table' AND name LIKE 'deals_%'")
        return {name: ours.sql(f"SELECT tag_id FROM {name}") for (name,) in names}

    ours.lay_out(*tables(liked=5))
    ours.insert("deals_tags", deal_id=[1], tag_id=[5])
    ours.lay_out(*tables(banned=6, liked=5))
    ours.insert("deals_tags_banned", deal_id=[1], tag_id=[6])
    ours.lay_out(*tables(banned=6, loved=5, older=2))
    assert links() == {"deals_tags": [], "deals_tags_loved": [(5,)], "deals_tags_banned": [(6,)]}
    ours.lay_out(*tables(banned=6))
    assert links() == {"deals_tags": [(6,)]}
    ours.lay_out(*tables(other=7))
    assert links() == {"deals_tags": []}


def test_a_rename_can_be_taken_back_to_a_config_with_no_ids(ours):
    implicit = table(field(None, "name"), id=None)
    ours.lay_out(implicit)
    ours.insert(name=["Acme"])
    for tables in (table(field(1, "title"), name="leads"), table(field(1, "label"), name="sales"), implicit):
        ours.lay_out(tables)
    assert ours.sql("SELECT name FROM deals") == [("Acme",)]


def test_a_backup_is_kept_before_each_drop_of_data_and_only_the_newest_stay(ours, monkeypatch):
    monkeypatch.setattr(backups, "KEPT", 2)
    kept = []
    for number in range(3):
        ours.lay_out(table(NAME, field(2, "note")))
        ours.insert(note=[f"note {number}"])
        kept.append(migration.apply(ours.location, [table(NAME, allowDestructive=True)]).backup)
    assert sorted(map(str, ours.path.parent.glob("backups/*.db"))) == kept[1:]
    assert Ours(Path(kept[-1])).sql("SELECT note FROM deals WHERE note NOT NULL") == [("note 2",)]


def test_a_backup_that_is_copied_back_as_the_manual_says_gives_the_data_back(ours):
    ours.lay_out(table(NAME, field(2, "note")))
    ours.insert(note=["kept"])
    backup = migration.apply(ours.location, [table(NAME, allowDestructive=True)]).backup
    for file in ours.path.parent.glob(f"{ours.path.name}*"):
        file.unlink()
    ours.path.write_bytes(Path(backup).read_bytes())
    ours.lay_out(table(NAME, field(2, "note"), field(3, "added")))
    assert ours.sql("SELECT note, added FROM deals") == [("kept", None)]


def test_a_failed_migration_rolls_back_entirely(ours):
    ours.lay_out(table(NAME, field(2, "note")))
    ours.sql("CREATE INDEX by_hand ON deals (note)")
    before = ours.dump()
    with pytest.raises(DatabaseError, match="no such column: note"):
        migration.apply(ours.location, [table(NAME, id=2, name="first"), table(NAME, allowDestructive=True)])
    assert ours.dump() == before


def test_secrets_in_a_table_stay_out_of_the_database(ours):
    ours.lay_out(table(NAME, webhooks=[{"auth": {"token": "hunter2"}}]))
    assert "hunter2" not in str(ours.dump())


def test_a_locked_database_is_an_error_that_says_so(ours, monkeypatch):
    monkeypatch.setattr(sqlite, "WAIT_SECONDS", 0.05)
    ours.lay_out(table(NAME))
    with closing(sqlite3.connect(ours.path)) as other:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(DatabaseError, match="cannot be changed: database is locked"):
            ours.lay_out(table(NAME, field(2, "note")))


@pytest.mark.parametrize(
    "damage", [lambda data: b"not SQLite" * 100, lambda data: data[:4096] + b"\xff" * (len(data) - 4096)]
)
def test_a_corrupt_database_is_an_error_and_is_left_as_it_is(ours, damage):
    ours.lay_out(table(NAME))
    ours.path.write_bytes(damaged := damage(ours.path.read_bytes()))
    with pytest.raises(DatabaseError, match=r"not a database|malformed"):
        ours.lay_out(table(NAME | {"required": True}))
    assert ours.path.read_bytes() == damaged


def test_a_kept_sample_of_format_1_opens_and_a_newer_one_is_refused_by_name(ours):
    with closing(sqlite3.connect(ours.path)) as connection:
        connection.executescript(Path(__file__).with_name("format-1.sql").read_text())
    ours.lay_out(table(field(1, "title", unique=True), field(2, "stage", "single-select", options=["New", "Won"])))
    assert ours.sql("SELECT id, title, stage FROM deals") == [(1, "Acme", "Won")]
    ours.sql("PRAGMA user_version = 2")
    with pytest.raises(DatabaseError, match="format version 2"):
        ours.plan()


def test_database_url(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def address(url):
        return locate(Project(tmp_path / "app", {"DATABASE_URL": url})).address

    assert address("") == str(tmp_path / "app/.sovrium/database.db")
    assert address("file:a b.db") == address("sqlite:a b.db") == address("sqlite://a b.db") == str(tmp_path / "a b.db")
    assert address(":memory:") == address("sqlite::memory:") == ":memory:"
    assert address("postgres://h/d") == "postgres://h/d"
    for url in ("a.db", "mysql://me:hunter2@h/d", "sqlite:"):
        with pytest.raises(SovriumError, match="DATABASE_URL must be") as raised:
            address(url)
        assert "hunter2" not in str(raised.value)
