"""Compares a config's tables with a live database. It only reads: `migration` carries a plan out."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from sovrium.database import row_checks, static_checks
from sovrium.database.dialect import RECORD_TABLE, Database, DatabaseError
from sovrium.database.drops import Consent, Drop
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
_REPLACED = (
    "field-id-implicit: it has no `id` and stands where {old} stood, so it is not known whether it is the same field."
    " Write `id: {id}` to rename {old} with its data, or an unused id for a new field."
)
BY_HAND = Consent()


def plan(database: Database, declarations: Sequence[Declaration], consent: Consent = BY_HAND) -> Plan:
    """What it takes to bring the database to a valid config's `tables`."""
    matched = match(database, declarations)
    views = database.views()
    other_views = views - _holders(database.tables(), views).keys() if views else views
    obstacles = [*matched.obstacles, *static_checks.find(matched.steps, other_views)]
    if not obstacles:  # otherwise it is not known which rows to ask about
        obstacles += [*row_checks.find(database, matched.steps), *objections(matched.drops, consent)]
    paths = {step.table.name: step.table.path for step in matched.steps}
    return replace(matched, obstacles=[replace(each, path=paths.get(each.table, each.path)) for each in obstacles])


def match(database: Database, declarations: Sequence[Declaration]) -> Plan:
    """The first half of a plan: where each table and column gets its values, and what is left over to be dropped."""
    tables, record = lay_out(declarations), _recorded_layout(database)
    old = {table.name: table for table in record or ()}
    live, keeps_formulas = database.tables(), not database.is_ours()
    holders = _holders(live, database.views())
    # Without a written id, a new table in a removed one's place is no rename, and must not inherit its rows.
    renames, doubts, _ = trace(*([each.identity for each in side if not each.link] for side in (old.values(), tables)))
    doubts |= {name: former for name, former in renames.items() if name in holders}
    meant = renames.keys() | {table.name for table in tables if table.identity.explicit}
    obstacles = [Obstacle(name, _AMBIGUOUS.format(old=quote(doubts[name]))) for name in doubts if name in meant]

    steps, by_name = [], dict[str, Step]()
    links = {(table.link.owner, table.link.field): table.name for table in old.values() if table.link}
    for table in tables:
        former = _former_link(table, by_name, old, links) if table.link else renames.get(table.name, table.name)
        step = Step(table)
        if former and (holder := holders.get(former)):
            step, more = _match_columns(Step(table, old.get(former), holder), live[holder], keeps_formulas)
            obstacles += more
        steps.append(step)
        by_name[table.name] = step

    # With no record, every table is taken for the config's, but for the engine's own.
    known = old.keys() if record is not None else {name for name in holders if not name.startswith(_ENGINE_TABLES)}
    kept = {step.holder for step in steps}
    dropped = {name: holder for name, holder in sorted(holders.items()) if name in known and holder not in kept}
    drops = [*_column_drops(database, steps), *_table_drops(database, dropped, old, steps)]
    return Plan(steps, list(dropped), obstacles, drops)


def _recorded_layout(database: Database) -> list[Table] | None:
    record = database.record()
    try:
        return None if record is None else lay_out(json.loads(record)["tables"])
    except (ValueError, LookupError, TypeError, AttributeError):
        raise DatabaseError(f"The database (DATABASE_URL) cannot be read: its {RECORD_TABLE} is damaged.") from None


def _holders(tables: Iterable[str], views: set[str]) -> dict[str, str]:
    """Where each table's rows are. Upstream keeps those of one with computed fields in NAME_base, behind a view."""
    return {base if (base := name.removesuffix("_base")) in views else name: name for name in tables}


def _former_link(
    table: Table, steps: Mapping[str, Step], old: Mapping[str, Table], links: Mapping[tuple[str, str], str]
) -> str | None:
    """The name that a link table had. It follows its field, and never takes over the pairs of another field."""
    assert table.link
    owner = steps[table.link.owner]
    field = owner.former_fields.get(table.link.field, table.link.field)
    if name := owner.old and links.get((owner.old.name, field)):
        return None if name in steps and not steps[name].table.link else name
    return None if table.name in old and old[table.name].link else table.name


def _match_columns(step: Step, live: list[str], keeps_formulas: bool) -> tuple[Step, list[Obstacle]]:
    table, old = step.table, step.old
    renames, doubts, replacements = trace(old.fields if old else (), table.fields)
    doubts |= {name: former for name, former in renames.items() if name in live and former in live}
    obstacles = [Obstacle(table.name, _AMBIGUOUS.format(old=quote(doubts[name])), (name,)) for name in doubts]
    obstacles += [
        Obstacle(table.name, _REPLACED.format(old=quote(former), id=field.id), (field.name,))
        for field in table.fields
        if (former := replacements.get(field.name)) in live and field.name in table.columns
    ]
    step = replace(step, former_fields=renames)

    sources = {name: source for name in table.columns if (source := renames.get(name, name)) in live}
    if old and _shape(old) == _shape(table) and (table.link or len(sources) == len(table.columns)):
        # An untouched table is left alone, with whatever else is kept in it.
        return replace(step, sources={name: name for name in table.columns}), obstacles
    staying = {*sources.values(), *_SYSTEM_NAMES}
    if keeps_formulas:  # upstream gives a formula a column, which stays as long as the field does
        staying |= {renames.get(field.name, field.name) for field in table.fields} - set(old.columns if old else ())
    return replace(step, sources=sources, dropped=tuple(name for name in live if name not in staying)), obstacles


def _shape(table: Table) -> str:
    """A table's definition as text, in which the names of rules count too, as they do not for `==`."""
    return repr((table.name, [field.name for field in table.fields], table.columns, table.key, table.rules))


def _column_drops(database: Database, steps: Sequence[Step]) -> Iterator[Drop]:
    for step in steps:
        name = (step.old or step.table).name
        for column in step.dropped:
            rows = database.count(f"SELECT count({quote(column)}) FROM {quote(step.holder or name)}")
            yield Drop(name, column, rows, step.table.destructible, (name, step.table.name))


def _table_drops(
    database: Database, dropped: Mapping[str, str], old: Mapping[str, Table], steps: Sequence[Step]
) -> Iterator[Drop]:
    # By its old name, each table as it will be or, if it goes, as it was: a flag that has been taken off is off.
    latest = {**old, **{step.old.name: step.table for step in steps if step.old}}
    for name, holder in dropped.items():
        rows = database.count(f"SELECT count(*) FROM {quote(holder)}")
        link = old[name].link if name in old else None
        owner = link.owner if link else name
        now = latest.get(owner)
        yield Drop(name, "", rows, bool(now and now.destructible), (owner, now.name if now else owner))


def objections(drops: Sequence[Drop], consent: Consent) -> Iterator[Obstacle]:
    """An obstacle for each drop that lacks consent."""
    for drop in drops:
        if message := consent.objection(drop):
            table, columns = (drop.owners[-1], (drop.column,)) if drop.column else (drop.table, ())
            yield Obstacle(table, message, columns, drop.rows, drop=drop)
