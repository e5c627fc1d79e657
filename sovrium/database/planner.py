"""Compare a config's tables with a live database. It only reads: `migration` carries a plan out."""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from sovrium.database import row_checks, static_checks
from sovrium.database.dialect import RECORD_TABLE, Database, DatabaseError
from sovrium.database.identity import trace
from sovrium.database.layout import SYSTEM_COLUMNS, Declaration, lay_out
from sovrium.database.plan import Obstacle, Plan, Step
from sovrium.database.shapes import Table
from sovrium.database.sql import quote
from sovrium.model.names import ENGINE_PREFIXES

_ENGINE_TABLES = (*ENGINE_PREFIXES, "sqlite_", "audit_log", "_")
_SYSTEM_NAMES = {column.name for column in SYSTEM_COLUMNS}
_AMBIGUOUS = (
    "its id belonged to {old}, and one of the two names is used on both sides of this change, so it is ambiguous"
    " whose data this is. Keep each name with its id, or rename in two steps, through a name that is not in use."
)


def plan(database: Database, declarations: Sequence[Declaration]) -> Plan:
    """What it takes to bring the database to a valid config's `tables`."""
    tables = lay_out(declarations)
    recorded = _recorded(database)
    old = {table.name: table for table in recorded or ()}
    live, views = database.tables(), database.views()
    # Upstream keeps the rows of a table with computed fields in NAME_base, behind a view called NAME.
    holders = {base if (base := name.removesuffix("_base")) in views else name: name for name in live}

    renames, obstacles = _renamed_tables(recorded or (), tables, holders)
    steps, keeps_formulas = [], not database.is_ours()
    for table in tables:
        former = renames.get(table.name, table.name)
        if holder := holders.get(former):
            step, doubts = _match_columns(Step(table, old.get(former), holder), live[holder], keeps_formulas)
            obstacles += doubts
        else:
            step = Step(table)
        steps.append(step)
    obstacles += static_checks.find(steps, views - holders.keys())
    if not obstacles:  # otherwise it is not known which rows to ask about
        obstacles += row_checks.find(database, steps)

    # With no record, every table is taken for the config's, but for the engine's own.
    known = old.keys() if recorded is not None else {name for name in holders if not name.startswith(_ENGINE_TABLES)}
    kept = {step.holder for step in steps}
    dropped = {name: holder for name, holder in sorted(holders.items()) if name in known and holder not in kept}
    obstacles += _lost_tables(database, dropped, old, steps)

    paths = {table.name: table.path for table in tables}
    return Plan(steps, list(dropped), [replace(each, path=paths.get(each.table, each.path)) for each in obstacles])


def _recorded(database: Database) -> list[Table] | None:
    record = database.record()
    try:
        return None if record is None else lay_out(json.loads(record)["tables"])
    except (ValueError, LookupError, TypeError, AttributeError):
        raise DatabaseError(f"The database (DATABASE_URL) cannot be read: its {RECORD_TABLE} is damaged.") from None


def _renamed_tables(
    old: Sequence[Table], new: Sequence[Table], live: Collection[str]
) -> tuple[dict[str, str], list[Obstacle]]:
    renames, doubts = trace([table.identity for table in old], [table.identity for table in new])
    # Without a written id, a new table in a removed one's place must not inherit its rows.
    explicit = {table.name for table in new if table.identity.explicit}
    renames = {name: former for name, former in renames.items() if name in explicit}
    doubts += [(former, name) for name, former in renames.items() if name in live]
    return renames, [
        Obstacle(name, _AMBIGUOUS.format(old=quote(former))) for former, name in doubts if name in explicit
    ]


def _match_columns(step: Step, live: list[str], keeps_formulas: bool) -> tuple[Step, list[Obstacle]]:
    table, old = step.table, step.old
    renames, doubts = trace(old.fields if old else (), table.fields)
    doubts += [(former, name) for name, former in renames.items() if name in live and former in live]
    obstacles = [Obstacle(table.name, _AMBIGUOUS.format(old=quote(former)), (name,)) for former, name in doubts]

    sources = {name: source for name in table.columns if (source := renames.get(name, name)) in live}
    if old and _shape(old) == _shape(table) and (table.owner or len(sources) == len(table.columns)):
        # An untouched table is left alone, with whatever else is kept in it.
        return replace(step, sources={name: name for name in table.columns}), obstacles
    staying = {*sources.values(), *_SYSTEM_NAMES}
    if keeps_formulas:  # upstream gives a formula a column, which stays as long as the field does
        staying |= {renames.get(field.name, field.name) for field in table.fields} - set(old.columns if old else ())
    return replace(step, sources=sources, dropped=tuple(name for name in live if name not in staying)), obstacles


def _shape(table: Table) -> str:
    """As text, so that the names of rules count too."""
    return repr((table.name, [field.name for field in table.fields], table.columns, table.key, table.rules))


def _lost_tables(
    database: Database, dropped: Mapping[str, str], old: Mapping[str, Table], steps: Sequence[Step]
) -> Iterator[Obstacle]:
    # By its old name, each table as it will be or, if it goes, as it was: a flag that has been taken off is off.
    latest = {**old, **{step.old.name: step.table for step in steps if step.old}}
    for name, holder in dropped.items():
        table = old.get(name)
        if table and latest[table.owner or name].destructible:
            continue
        if rows := database.count(f"SELECT count(*) FROM {quote(holder)}"):
            advice = (
                f"Put the many-to-many field back, or set `allowDestructive: true` on {quote(table.owner)}."
                if table and table.owner
                else "To rename it, keep its `id` and write it out. To delete the rows, first set"
                " `allowDestructive: true` on the table and let that be applied, then remove the table."
            )
            yield Obstacle(name, f"removing it would delete {row_checks.rows_text(rows)}. {advice}", rows=rows)
