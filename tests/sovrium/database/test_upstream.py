"""Databases that we did not create are planned against, and never written."""

import subprocess
import sys

import pytest

from sovrium.database import migration
from sovrium.database.dialect import DatabaseError
from sovrium.database.location import Location
from tests.sovrium.database.databases import field, table
from tests.support import ROOT, free_port

NAME = field(1, "name")
COUNTED = field(2, "counted", "count", relationshipField="x")
FORMULA = field(3, "shout", "formula", formula="upper(name)")


def test_rows_are_found_in_the_base_table_behind_a_view(upstream):
    upstream.lay_out(table(NAME, COUNTED))
    upstream.insert(name=["a", "a", None])
    assert upstream.plan(table(NAME, COUNTED)).changes() == []
    assert upstream.obstacles(table(NAME)) == []
    assert upstream.obstacles(table(NAME | {"unique": True}, COUNTED)) == [("deals", "name", 2)]
    assert upstream.obstacles(table(NAME, COUNTED, name="leads")) == []
    assert upstream.obstacles() == [("deals", "", 3)]


def test_the_column_of_a_formula_is_not_taken_for_a_dropped_one(upstream):
    upstream.lay_out(table(NAME, FORMULA))
    upstream.insert(name=["a"], shout=["A"])
    assert upstream.obstacles(table(NAME, FORMULA | {"name": "loud"}, field(4, "more"))) == []
    assert upstream.obstacles(table(NAME)) == [("deals", "shout", 1)]


def test_adds_and_drops_are_found_against_the_live_columns(upstream):
    upstream.lay_out(table(NAME, field(2, "gone")))
    upstream.sql("ALTER TABLE deals RENAME COLUMN gone TO stray")
    changes = upstream.plan(table(NAME, field(2, "gone"))).changes()
    assert changes == ['add column "deals"."gone"', 'drop column "deals"."stray"']


def test_without_a_record_everything_is_checked_and_engine_tables_are_left_alone(upstream):
    upstream.lay_out(table(NAME, FORMULA), table(NAME, id=2, name="people"))
    upstream.sql(f"DELETE FROM {upstream.record}")
    upstream.insert(name=["x"])
    upstream.insert("people", name=["y"])
    assert upstream.obstacles(table(field(1, "name", "integer"), FORMULA)) == [("deals", "name", 1), ("people", "", 1)]


def test_a_damaged_record_is_an_error(upstream):
    upstream.lay_out(table(NAME))
    upstream.sql(f"UPDATE {upstream.record} SET schema = '[1]'")
    with pytest.raises(DatabaseError, match="damaged"):
        upstream.plan(table(NAME))


def test_it_is_never_migrated(upstream):
    upstream.lay_out(table(NAME))
    with pytest.raises(DatabaseError, match="not created by this sovrium"):
        migration.apply(upstream.location, [table(NAME, field(2, "more"))])
    assert upstream.plan(table(NAME, field(2, "more"))).changes() == ['add column "deals"."more"']


@pytest.mark.parametrize("journal", ["wal", "delete"])
def test_not_a_byte_of_its_file_changes(upstream_sqlite, journal):
    upstream_sqlite.lay_out(table(NAME, COUNTED))
    upstream_sqlite.sql(f"PRAGMA journal_mode = {journal}")
    before = upstream_sqlite.path.read_bytes()
    upstream_sqlite.plan(table(NAME | {"unique": True}))
    with pytest.raises(DatabaseError):
        migration.apply(upstream_sqlite.location, [])
    assert upstream_sqlite.path.read_bytes() == before


def test_postgres_is_opened_read_only(postgres):
    with pytest.raises(DatabaseError, match="ReadOnlySqlTransaction"), postgres.location.read() as database:
        database.count("CREATE TABLE written (id INTEGER)")


def test_postgres_has_limits_that_sqlite_has_not(postgres):
    postgres.lay_out(table(field(1, "text", "long-text"), field(2, "price", "decimal")))
    postgres.insert(text=["x" * 255, "x" * 256], price=[1.5, 1.25])
    narrowed = table(field(1, "text"), field(2, "price", "decimal", precision=1))
    assert postgres.obstacles(narrowed) == [("deals", "text", 1), ("deals", "price", 1)]


def test_a_failed_connection_names_the_cause_and_never_the_password(postgres):
    wrong = "postgresql://postgres:hunter2@" + postgres.url.rpartition("@")[2]
    closed = f"postgresql://me:hunter2@127.0.0.1:{free_port()}/app"
    malformed = closed.replace("hunter2", "hunter2%zz")
    for url, cause in {wrong: "authentication failed", closed: "Connection refused", malformed: "Error"}.items():
        with pytest.raises(DatabaseError, match=f"DATABASE_URL.*{cause}") as raised, Location(url).read():
            pass
        assert "hunter2" not in str(raised.value)


def test_without_the_postgres_extra_one_line_says_how_to_install_it():
    script = "import os, runpy, sys; sys.modules['psycopg'] = None; os.environ['DATABASE_URL'] = 'postgres:///app';"
    command = [
        sys.executable,
        "-c",
        script + "runpy.run_module('sovrium', run_name='__main__')",
        "migrate",
        "--dry-run",
    ]
    done = subprocess.run([*command, "--project", "docs/examples/crm"], cwd=ROOT, capture_output=True, text=True)
    [line] = done.stderr.splitlines()
    assert (done.returncode, "pip install" in line) == (1, True)
