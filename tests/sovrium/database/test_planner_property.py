"""Random changes over random rows: what is accepted applies and keeps the values, what is refused changes nothing."""

import random
import sqlite3
from collections import Counter
from contextlib import suppress

import pytest

from sovrium.database import migration
from tests.sovrium.database.databases import Ours, field, table

pytestmark = pytest.mark.slow

VALUES = [
    None,
    None,
    "a",
    "b",
    "1",
    "01",
    " 2 ",
    "2.5",
    "yes",
    "off",
    "it's",
    "2024-01-15",
    '["a"]',
    0,
    1,
    7,
    0.1 + 0.2,
]
EDITS = "add add retype retype retype rename swap remove flag rename-table table drop link rule"
TYPES = [
    {"type": "single-line-text"},
    {"type": "single-line-text", "default": "it's"},
    {"type": "rich-text", "maxLength": 3},
    {"type": "integer"},
    {"type": "integer", "min": 1, "default": 1},
    {"type": "decimal", "max": 5},
    {"type": "checkbox", "default": True},
    {"type": "date"},
    {"type": "json"},
    {"type": "autonumber"},
    {"type": "single-select", "options": ["a", "b", "1"]},
    {"type": "single-select", "options": ["a"], "default": "b"},
    {"type": "multi-select", "options": ["a"]},
    {"type": "formula", "formula": "1"},
]


def random_field(rng, id, name):
    flags = {flag: True for flag in ("required", "unique", "indexed") if rng.random() < 0.15}
    return field(id, name, **rng.choice(TYPES), **flags)


def edit(rng, tables, fresh):
    """One change. Field ids are never reused, so they say whose values are whose."""
    position = rng.randrange(len(tables))
    changed = dict(tables[position])
    fields = changed["fields"] = list(changed["fields"])
    at = rng.randrange(len(fields))
    names = [each["name"] for each in fields]
    match rng.choice(EDITS.split()):
        case "add":
            fields.insert(at, random_field(rng, fresh, f"f{fresh}"))
        case "retype":
            fields[at] = random_field(rng, fields[at]["id"], names[at])
        case "rename":
            fields[at] = fields[at] | {"name": f"f{fresh}"}
        case "swap":
            fields[0], fields[at] = fields[0] | {"name": names[at]}, fields[at] | {"name": names[0]}
        case "remove" if len(fields) > 1:
            del fields[at]
        case "flag":
            changed["allowDestructive"] = not changed.get("allowDestructive")
        case "rename-table" if position:
            changed["name"] = f"t{fresh}"
        case "table":
            return [*tables, table(random_field(rng, 1, "f1"), id=fresh, name=f"t{fresh}")]
        case "drop" if position:
            return tables[:position] + tables[position + 1 :]
        case "link":
            fields[at] = field(fields[at]["id"], names[at], "relationship", relatedTable="t1")
        case "rule":
            changed |= rng.choice(
                [
                    {"unique": [{"fields": [names[0], names[at]]}]},
                    {"constraints": [{"name": "c", "check": f"length({names[at]}) < 4"}]},
                    {"indexes": [{"name": "i", "fields": names[:1], "unique": True, "where": f"{names[at]} IS NULL"}]},
                    {"unique": [], "constraints": [], "indexes": []},
                ]
            )
    return [*tables[:position], changed, *tables[position + 1 :]]


def stored(each):
    return [f for f in each["fields"] if f["type"] != "formula"]


def cells(db, tables):
    return {
        (each["id"], column["id"], row): value
        for each in tables
        for column in [*stored(each), field("created", "created_at")]
        for row, value in db.sql(f"SELECT id, {column['name']} FROM {each['name']}")
    }


def means_the_same(old, new):
    if old is None or new is None or old == new:
        return old == new
    return float({"yes": 1, "off": 0}.get(old, old)) == float(new)


def test_what_is_accepted_keeps_every_value_and_what_is_refused_changes_nothing(tmp_path):
    seen = Counter()
    for seed in range(40):
        rng, db = random.Random(seed), Ours(tmp_path / f"{seed}.db")
        tables = [table(*(random_field(rng, n, f"f{n}") for n in (1, 2, 3)), id=id, name=f"t{id}") for id in (1, 2)]
        db.lay_out(*tables)
        for step in range(1, 11):
            for each in tables:
                with suppress(sqlite3.Error):  # the table's own rules turn many a random row away
                    db.insert(each["name"], **{f["name"]: [rng.choice(VALUES)] for f in stored(each)})
            candidate = tables
            for n in range(rng.randint(1, 2)):
                candidate = edit(rng, candidate, fresh=10 * step + n)
            before, file = cells(db, tables), db.path.read_bytes()
            refused = db.plan(*candidate).obstacles
            assert migration.apply(db.location, candidate).obstacles == refused
            seen["refused" if refused else "accepted"] += bool(before)
            if refused:
                assert db.path.read_bytes() == file
                continue

            after = cells(db, candidate)
            flags = {each["id"]: each.get("allowDestructive") for each in (*tables, *candidate)}
            for cell, value in before.items():
                if cell in after:
                    assert means_the_same(value, after[cell]), (seed, step)
                    seen["converted"] += value != after[cell]
                else:
                    assert flags[cell[0]], (seed, step)
                    seen["dropped"] += 1
            assert db.sql("PRAGMA integrity_check") == [("ok",)]
            assert db.plan(*candidate).changes() == []
            tables = candidate
    assert all(seen[outcome] >= 5 for outcome in ("accepted", "refused", "converted", "dropped")), seen
