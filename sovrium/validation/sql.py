"""Cross-checks of SQL expressions: formulas, check constraints and the conditions of indexes."""

from __future__ import annotations

import re

from .index import Names, cycle, fault

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .index import Findings, Index

_QUOTED = r"""'[^']*+'|"[^"]*+\""""
# The only words besides its table's columns that Sovrium lets a formula have.
_FORMULA_WORDS = """
    abs age all and any array array_length array_remove array_to_string arrayunique as asc ascii avg between bool
    boolean by bytea cardinality case cast ceil char chr coalesce concat convert_from count counta countall
    current_date current_time current_timestamp date date_add date_diff date_sub date_trunc day decimal decode desc
    distinct dow doy else encode end epoch exp extract false flatten floor for from greatest group having hour if ilike
    in initcap inner int integer interval is isodow isoweek isoyear join julian least left length like limit ln log
    lower max min minute mod month not now null nullif numeric offset on or order outer overlay placing power quarter
    regexp_match regexp_replace repeat replace right round second select sign some sqrt string_to_array strpos substr
    substring sum text then time timestamp timestamptz timezone to to_char to_date to_timestamp trim true trunc unnest
    upper varchar week when where with year
"""
_IN_FORMULAS = frozenset(_FORMULA_WORDS.split())

# A condition goes to the database as it is, which judges its functions, types and collations. Any other word that is
# not one of SQL's names a column.
_COLUMN = r"(?i)(?:::|\b(?:as|collate)\s)\s*+\w++|(?<!\w)([a-z_]\w*+)(?!\s*+\(|[.'])"
_SQL_WORDS = """
    at bigint both century character collate current_user days decade double escape exists float glob hours isnull json
    jsonb leading localtime localtimestamp match microseconds millennium milliseconds minutes months notnull overlaps
    precision real regexp seconds similar smallint symmetric trailing unknown varying weeks without years zone
"""
_IN_CONDITIONS = _IN_FORMULAS | frozenset(_SQL_WORDS.split())


def formulas_are_sound(index: Index) -> Findings:
    for table in index.tables:
        reads = {}
        for field in table.of_type("formula"):
            formula = field["formula"]
            text = formula.text or ""
            code = re.sub(_QUOTED, " 0 ", text)
            if slip := _slip(code):
                yield fault(formula, f"The formula has {slip}.")
            elif text.count("(") != text.count(")") or "()" in text:
                yield fault(formula, "Sovrium counts the brackets inside a formula's quotes too, and refuses these.")
            for word, call in dict.fromkeys(re.findall(r"\b([a-z_]\w*+)\s*+(\(?)", code.lower(), re.ASCII)):
                if word in table.columns.declared:
                    reads[field["name"].text or "", word] = formula
                elif word not in _IN_FORMULAS:
                    known = Names.listed("function", _FORMULA_WORDS.split(), " in the formula")
                    yield from (known if call else table.columns).check_name(word, formula, notice=False)
        yield from cycle(reads, "formulas")


def _slip(code: str) -> str | None:
    if not _balances(code):
        return "brackets that do not balance"
    if re.search(r"\(\s*+\)", code):
        return "empty brackets. Write CURRENT_TIMESTAMP in place of NOW()"
    return "two operators in a row" if re.search(r"[-+*/%]\s*+[-+*/%]", code) else None


def _balances(code: str) -> bool:
    depth = 0
    for bracket in re.findall(r"[()]", code):
        depth += 1 if bracket == "(" else -1
        if depth < 0:
            break
    return depth == 0


def conditions_name_columns(index: Index) -> Findings:
    for condition in index.marked("sql"):
        table = index.table(index.source_of(condition))
        code = re.sub(_QUOTED, "''", condition.text or "")
        if not _balances(code):
            yield fault(condition, "The condition has brackets that do not balance.")
        for word in dict.fromkeys(filter(None, re.findall(_COLUMN, code.lower()))):
            is_a_list = table.fields[word]["relationType"].text in ("one-to-many", "many-to-many")
            if is_a_list or table.stores(word) == "computed":
                yield fault(condition, "A condition cannot use computed fields or links to many, which have no column.")
            elif word not in _IN_CONDITIONS:
                yield from table.columns.check_name(word, condition, notice=False)


CHECKS = (formulas_are_sound, conditions_name_columns)
