"""The questions put to live rows: would any of them change its meaning, or break a rule of the new layout?

Only what changes is asked about, with one query each, and the database does the counting.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from sovrium.database.dialect import Database, Unanswerable
from sovrium.database.drops import rows_text
from sovrium.database.plan import Obstacle, Step
from sovrium.database.shapes import Check, Index, Reference, Rule
from sovrium.database.sql import columns_named, quote, quote_all

_OPTION_IN_USE = "a value that is not among the options stands in {rows}. Keep the option, or change those rows first."
_BROKEN_CHECKS = {
    "enum": _OPTION_IN_USE,
    "choices": _OPTION_IN_USE,
    "min": "the value is below the minimum in {rows}. Lower it, or change those rows first.",
    "max": "the value is above the maximum in {rows}. Raise it, or change those rows first.",
    "precision": "the value would be rounded in {rows}. Keep the precision, or change those rows first.",
    "max_length": "the text is too long in {rows}. Raise the limit, or change those rows first.",
    "width": "the text has more than 255 characters in {rows}. Use long-text, or change those rows first.",
    "max_items": "there are too many items in {rows}. Raise the limit, or change those rows first.",
    "format": "the value is not a colour in {rows}. Keep the type, or change those rows first.",
    "sql": "the constraint {name} does not hold in {rows}. Change it, or change those rows first.",
}


class RowCheck(NamedTuple):
    columns: tuple[str, ...]
    query: str  # counts the rows in the way
    complaint: str
    name: str = ""


def find(database: Database, steps: Sequence[Step]) -> Iterator[Obstacle]:
    by_name = {step.table.name: step for step in steps}
    for step in steps:
        # Rules are asked of the values as they will be, so these have to be carried over first.
        misfits = list(_ask(database, step, chain(_redirected_links(step, by_name), _conversions(database, step))))
        yield from misfits or _ask(database, step, _rules(database, step, by_name))


def _ask(database: Database, step: Step, checks: Iterator[RowCheck]) -> Iterator[Obstacle]:
    for columns, query, complaint, name in checks:
        try:
            if rows := database.count(query):
                yield Obstacle(step.table.name, complaint.format(rows=rows_text(rows), name=name), columns, rows)
        except Unanswerable:
            yield Obstacle(step.table.name, f"the database cannot evaluate {name} on this table's values.", columns)


def _redirected_links(step: Step, steps: Mapping[str, Step]) -> Iterator[RowCheck]:
    """An id means nothing in another table, even if a row there happens to have it."""

    def is_redirected(was: str | None, target: str | None) -> bool:
        old = steps[target].old if target else None
        return bool(was and target) and (old is None or old.name != was)

    complaint = "it would point to another table, but holds links in {rows}. Add a new field, or clear those first."
    if step.holder is None or step.old is None:
        return
    if step.table.link and step.old.link and is_redirected(step.old.link.target, step.table.link.target):
        yield RowCheck((), f"SELECT count(*) FROM {quote(step.holder)}", complaint)
    for name, source in step.sources.items():
        if (was := step.was(name)) and is_redirected(was.points_to, step.table.columns[name].points_to):
            yield RowCheck((name,), f"SELECT count({quote(source)}) FROM {quote(step.holder)}", complaint)


def _conversions(database: Database, step: Step) -> Iterator[RowCheck]:
    for name, source in step.sources.items():
        was, kind, value = step.old_kind(name), step.table.columns[name].kind, quote(source)
        if step.holder and was != kind and (fits := database.fits(value, was, kind)):
            query = f"SELECT count(*) FROM {quote(step.holder)} WHERE {value} IS NOT NULL AND NOT ({fits})"
            complaint = (
                f"the value cannot become {kind} unchanged in {{rows}}. Keep the type, or change those rows first."
            )
            yield RowCheck((name,), query, complaint, f"a conversion to {kind}")


def _rules(database: Database, step: Step, steps: Mapping[str, Step]) -> Iterator[RowCheck]:
    for name, column in step.table.columns.items():
        if not column.required or step.holder is None or ((was := step.was(name)) and was.required):
            continue
        every_row = f"SELECT count(*) FROM {quote(step.holder)}"
        if name in step.sources:
            complaint = "it would be required, but is empty in {rows}. Fill those in first, or leave it optional."
            yield RowCheck((name,), f"{every_row} WHERE {quote(step.sources[name])} IS NULL", complaint)
        elif step.is_blank(name):
            yield RowCheck(
                (name,), every_row, "it would be required, but {rows} would have no value. Give it a default."
            )
    for rule in (step.table.key, *step.table.rules):
        if not step.has_held(rule) and (check := _rule(database, step, rule, steps)):
            yield check


def _rule(database: Database, step: Step, rule: Rule, steps: Mapping[str, Step]) -> RowCheck | None:
    def rows(*more: str) -> str:
        return f"({step.select(database, dict.fromkeys([*rule.columns, *more]))}) AS candidate"

    # SQL from the config is always tried, since that is how a mistake in it shows.
    if not rule.sql and (step.holder is None or any(map(step.is_blank, rule.columns))):
        return None
    filled = " AND ".join(f"candidate.{quote(column)} IS NOT NULL" for column in rule.columns)
    match rule:
        case Check() if condition := database.condition(rule):
            query = f"SELECT count(*) FROM {rows()} WHERE NOT ({condition})"
            return RowCheck(rule.columns, query, _BROKEN_CHECKS[rule.form], rule.name)
        case Index(unique=unique, sql=where) if unique or where:
            source = f"{rows(*columns_named(where or '', step.table.columns))} WHERE {filled} AND ({where or '1 = 1'})"
            groups = f"SELECT count(*) AS n FROM {source} GROUP BY {quote_all(rule.columns)} HAVING count(*) > 1"
            query = f"SELECT coalesce(sum(n), 0) FROM ({groups}) AS duplicates"
            complaint = "it would be unique, but {rows} share a value. Remove the duplicates first."
            return RowCheck(
                rule.columns, query if unique else f"SELECT 0 * count(*) FROM {source}", complaint, rule.name
            )
        case Reference():
            pairs = zip(rule.targets, rule.columns, strict=True)
            same = " AND ".join(f"target.{quote(far)} = candidate.{quote(near)}" for far, near in pairs)
            found = f"SELECT 1 FROM ({steps[rule.table].select(database, rule.targets)}) AS target WHERE {same}"
            complaint = f"the value is no row of {quote(rule.table)} in {{rows}}. Change those rows first."
            query = f"SELECT count(*) FROM {rows()} WHERE {filled} AND NOT EXISTS ({found})"
            return RowCheck(rule.columns, query, complaint, "a foreign key")
    return None
