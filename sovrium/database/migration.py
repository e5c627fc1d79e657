"""Carry out a plan, in one transaction, on a SQLite database that we created."""

import hashlib
import json
import os
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace

from sovrium.database import backups, definitions, planner, sqlite
from sovrium.database.dialect import RECORD_TABLE, DatabaseError
from sovrium.database.drops import Consent
from sovrium.database.identity import Identity
from sovrium.database.layout import Declaration
from sovrium.database.location import Location
from sovrium.database.plan import Plan, Step
from sovrium.database.sql import quote, quote_all
from sovrium.database.sqlite import SQLite

_OLD_ROWS = "rows being moved"  # no table of a config has a space in its SQL name
# What shapes a table. The rest of a declaration, webhook secrets included, stays out of the database.
_RECORDED_KEYS = (
    "id",
    "name",
    "formerly",
    "fields",
    "primaryKey",
    "indexes",
    "unique",
    "foreignKeys",
    "constraints",
    "allowDestructive",
)
_NOT_OURS = (
    "{} was not created by this sovrium, which changes no database but its own. `sovrium migrate --dry-run` can"
    " plan against it; to run an instance, point DATABASE_URL at a new SQLite file."
)


def apply(
    location: Location,
    declarations: Sequence[Declaration],
    consent: Consent = planner.BY_HAND,
    backup_directory: str = "",
) -> Plan:
    """Plan and, unless the plan has obstacles, migrate. No other writer can come between the two.

    Before any value is dropped, the database is copied into `backup_directory`, by default `backups` beside it.
    """
    if location.is_postgres:
        raise DatabaseError(_NOT_OURS.format("The PostgreSQL database in DATABASE_URL"))
    if not location.is_new:
        # Asked read-only, since merely closing a writable connection can change a file.
        with sqlite.read(location.address) as database:
            if not database.is_ours():
                raise DatabaseError(_NOT_OURS.format(f"The database {location.address}"))
    elif location.address != sqlite.MEMORY:
        try:
            os.makedirs(os.path.dirname(location.address), exist_ok=True)
            os.close(os.open(location.address, os.O_CREAT, 0o600))  # SQLite would let every user read it
        except OSError as error:
            raise DatabaseError(f"The database {location.address} cannot be created: {error.strerror}.") from None

    with sqlite.connect(location.address, "rwc") as database:
        # The last two let a table be moved aside without what refers to it following it, or cascading.
        database.connection.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
            " PRAGMA foreign_keys = OFF; PRAGMA legacy_alter_table = ON"
        )
        database.connection.execute("BEGIN IMMEDIATE")
        plan = planner.plan(database, declarations, consent)
        if plan.obstacles:
            return plan
        directory = backup_directory or os.path.join(os.path.dirname(location.address), "backups")
        with (
            backups.kept(location.address, directory)
            if any(drop.rows for drop in plan.drops)
            else nullcontext() as backup
        ):
            _change_tables(database, plan)
            _record(database, declarations, plan)
        database.connection.execute("COMMIT")
        return replace(plan, backup=backup)


def _change_tables(database: SQLite, plan: Plan) -> None:
    execute = database.connection.execute
    for name in plan.dropped:
        execute(f"DROP TABLE {quote(name)}")
    # Every stale index goes before anything is created, since a name may pass from one table to another.
    for step in plan.steps:
        stale = definitions.indexes(step.old).items() - definitions.indexes(step.table).items() if step.old else ()
        for name, _ in stale:
            execute(f"DROP INDEX IF EXISTS {quote(name)}")
    # For the same reason, every table that is renamed steps aside first.
    moving = [step for step in plan.steps if step.holder not in (None, step.table.name)]
    for step in moving:
        execute(f"ALTER TABLE {quote(step.holder or '')} RENAME TO {quote(f'{step.table.name} to be')}")
    for step in moving:
        execute(f"ALTER TABLE {quote(f'{step.table.name} to be')} RENAME TO {quote(step.table.name)}")
    for step in plan.steps:
        columns = definitions.columns(database, step.table)
        if step.holder is None:
            _create(database, step)
        elif _only_appends(database, step):
            for name in columns:
                if name not in step.sources:
                    execute(f"ALTER TABLE {quote(step.table.name)} ADD COLUMN {columns[name]}")
        else:
            _rebuild(database, step)
        present = {name for (name,) in execute("SELECT name FROM pragma_index_list(?)", [step.table.name])}
        for name, statement in definitions.indexes(step.table).items():
            if name not in present:
                execute(statement)


def _only_appends(database: SQLite, step: Step) -> bool:
    """Whether ADD COLUMN, which leaves the rows where they are, is all that the table needs."""
    old, table = step.old, step.table
    if old is None or old.name != table.name or step.dropped or not all(map(step.keeps, step.sources)):
        return False
    added = [column for name, column in table.columns.items() if name not in step.sources]
    return (
        not any(column.required and column.default is None for column in added)
        and definitions.columns(database, old).items() <= definitions.columns(database, table).items()
        and definitions.constraints(database, old) == definitions.constraints(database, table)
    )


def _create(database: SQLite, step: Step) -> None:
    parts = [*definitions.columns(database, step.table).values(), *definitions.constraints(database, step.table)]
    database.connection.execute(f"CREATE TABLE {quote(step.table.name)} ({', '.join(parts)})")


def _rebuild(database: SQLite, step: Step) -> None:
    """SQLite cannot alter a column or a constraint, so the rows move to a new table."""
    execute, name, columns = database.connection.execute, step.table.name, step.table.columns
    attached = "SELECT sql FROM sqlite_master WHERE tbl_name = ? AND type IN ('index', 'trigger') AND sql NOT NULL"
    statements = execute(attached, [name]).fetchall()
    execute(f"ALTER TABLE {quote(name)} RENAME TO {quote(_OLD_ROWS)}")
    _create(database, step)
    if database.count("SELECT count(*) FROM sqlite_master WHERE name = 'sqlite_sequence'"):
        # The counter moves too, or the ids of deleted rows would be given out again.
        execute("UPDATE sqlite_sequence SET name = ? WHERE name = ?", [name, _OLD_ROWS])
    rows = replace(step, holder=_OLD_ROWS).select(database, columns)
    execute(f"INSERT INTO {quote(name)} ({quote_all(columns)}) {rows}")
    execute(f"DROP TABLE {quote(_OLD_ROWS)}")
    for (statement,) in statements:
        execute(statement)


def _as_recorded(declaration: Declaration, step: Step) -> Declaration:
    """With every id written out, and the former names by which the undoing of a rename is known."""

    def marks(identity: Identity, was: Identity | None) -> Declaration:
        formerly = [name for name in dict.fromkeys((*was.formerly, was.name)) if name != identity.name] if was else []
        return {"id": identity.id, "formerly": formerly} if formerly else {"id": identity.id}

    old = {field.name: field for field in step.old.fields} if step.old else {}
    fields = [
        {**field, **marks(identity, old.get(step.former_fields.get(identity.name, identity.name)))}
        for field, identity in zip(declaration["fields"], step.table.fields, strict=True)
    ]
    table = {**declaration, **marks(step.table.identity, step.old.identity if step.old else None), "fields": fields}
    return {key: table[key] for key in _RECORDED_KEYS if key in table}


def _record(database: SQLite, declarations: Sequence[Declaration], plan: Plan) -> None:
    tables = list(map(_as_recorded, declarations, plan.steps))
    record = json.dumps({"tables": tables})
    if record == database.record():
        return
    execute = database.connection.execute
    execute(f"PRAGMA application_id = {sqlite.APPLICATION_ID}")
    execute(f"PRAGMA user_version = {sqlite.FORMAT_VERSION}")
    execute(
        f"CREATE TABLE IF NOT EXISTS {RECORD_TABLE} (id TEXT PRIMARY KEY, checksum TEXT, schema TEXT, updated_at TEXT)"
    )
    execute(
        f"REPLACE INTO {RECORD_TABLE} VALUES ('singleton', ?, ?, strftime('%Y-%m-%dT%H:%M:%fZ', 'now'))",
        [hashlib.sha256(record.encode()).hexdigest(), record],
    )
