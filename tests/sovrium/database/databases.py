"""Real databases with rows in them: one that we migrate, and two laid out as upstream lays them out."""

import json
import sqlite3
from contextlib import closing

from sovrium.database import migration, planner
from sovrium.database.location import Location

# Written from upstream's format and not taken from the code under test: (SQLite, PostgreSQL).
TYPES = {
    "single-line-text": ("TEXT", "VARCHAR(255)"),
    "single-select": ("TEXT", "VARCHAR(255)"),
    "long-text": ("TEXT", "TEXT"),
    "formula": ("TEXT", "TEXT"),
    "multi-select": ("TEXT", "TEXT[]"),
    "integer": ("INTEGER", "INTEGER"),
    "relationship": ("INTEGER", "INTEGER"),
    "decimal": ("NUMERIC", "DECIMAL"),
    "checkbox": ("INTEGER", "BOOLEAN"),
    "datetime": ("TEXT", "TIMESTAMPTZ"),
    "json": ("TEXT", "JSONB"),
}


def field(id, name, type="single-line-text", **keys):
    return {"name": name, "type": type, **keys} | ({"id": id} if id else {})


def table(*fields, id=1, name="deals", **keys):
    return {"name": name, "fields": list(fields), **keys} | ({"id": id} if id else {})


class Ours:
    placeholder = "?"

    def __init__(self, path):
        self.path = path
        self.location = Location(str(path))
        self.url = f"sqlite:{path}"

    def lay_out(self, *tables):
        assert not migration.apply(self.location, tables).obstacles

    def sql(self, statement, *values):
        with closing(sqlite3.connect(self.path)) as connection, connection:
            return connection.execute(
                statement, [json.dumps(v) if isinstance(v, list) else v for v in values]
            ).fetchall()

    def insert(self, into="deals", **columns):
        for row in zip(*columns.values(), strict=True):
            names, marks = ", ".join(f'"{name}"' for name in columns), ", ".join([self.placeholder] * len(row))
            self.sql(f'INSERT INTO "{self.holder(into)}" ({names}) VALUES ({marks})', *row)

    def holder(self, name):
        return name

    def dump(self):
        with closing(sqlite3.connect(self.path)) as connection:
            return list(connection.iterdump())

    def plan(self, *tables):
        with self.location.read() as database:
            return planner.plan(database, tables)

    def obstacles(self, *tables):
        """(table, columns, rows) of each. On our own database, a plan that has none is shown to apply."""
        found = self.plan(*tables).obstacles
        if type(self) is Ours:
            before = self.dump()
            assert migration.apply(self.location, tables).obstacles == found
            assert not found or self.dump() == before
        return [(each.table, ",".join(each.columns), each.rows) for each in found]


class UpstreamSQLite(Ours):
    dialect = 0
    key = "INTEGER PRIMARY KEY AUTOINCREMENT"
    stamp = "TEXT"
    record = "system_schema_checksum"

    def lay_out(self, *tables):
        self.views = {each["name"] for each in tables if any(f["type"] == "count" for f in each["fields"])}
        for each in tables:
            name = each["name"]
            columns = [f"id {self.key}", f"deleted_at {self.stamp}"]
            columns += [f"{at} {self.stamp} NOT NULL DEFAULT CURRENT_TIMESTAMP" for at in ("created_at", "updated_at")]
            for f in each["fields"]:
                if f.get("relationType") == "many-to-many":
                    ends = f"{name[:-1]}_id INTEGER NOT NULL, {f['relatedTable'][:-1]}_id INTEGER NOT NULL"
                    self.sql(f"CREATE TABLE {name}_{f['relatedTable']} ({ends})")
                elif f["type"] != "count":
                    columns.append(f'"{f["name"]}" {TYPES[f["type"]][self.dialect]}{" NOT NULL" * ("required" in f)}')
            self.sql(f"CREATE TABLE {self.holder(name)} ({', '.join(columns)})")
            if name in self.views:
                self.sql(f"CREATE VIEW {name} AS SELECT *, 0 AS counted FROM {name}_base")
        numbered = [
            {"id": n, **each, "fields": [{"id": m, **f} for m, f in enumerate(each["fields"], 1)]}
            for n, each in enumerate(tables, 1)
        ]
        self.sql("CREATE TABLE audit_log AS SELECT 1 AS id")
        self.sql(f"CREATE TABLE {self.record} (id TEXT, checksum TEXT, schema {TYPES['json'][self.dialect]})")
        self.sql(
            f"INSERT INTO {self.record} VALUES ('singleton', '', {self.placeholder})", json.dumps({"tables": numbered})
        )

    def holder(self, name):
        return f"{name}_base" if name in self.views else name


class UpstreamPostgres(UpstreamSQLite):
    placeholder = "%s"
    dialect = 1
    key = "SERIAL PRIMARY KEY"
    stamp = "TIMESTAMP"
    record = "system.schema_checksum"

    def __init__(self, url, connection):
        self.url, self.location, self.connection = url, Location(url), connection
        self.sql("DROP SCHEMA IF EXISTS public, system CASCADE; CREATE SCHEMA public; CREATE SCHEMA system")

    def sql(self, statement, *values):
        cursor = self.connection.execute(statement, values or None)
        return cursor.fetchall() if cursor.description else []
