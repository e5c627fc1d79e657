"""Cross-checks of formula fields, which hold SQL expressions."""

from __future__ import annotations

import re

from sovrium.walk import Node

from .index import cycle, fault

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .index import Findings, Index

_QUOTED = r"""'[^']*+'|"[^"]*+\""""
# A word before a bracket is a function, and one after :: or AS a type. The database judges those.
_WORD = r"(?i)(?:::|\bas\s)\s*+\w++|(?<![\w.])([a-z_]\w*+)(?!\s*+\()"
_SQL_WORDS = """
    all and any array as asc at between both by case collate current_date current_time current_timestamp desc distinct
    div else end escape exists false filter for from glob if ilike in interval is isnull leading like localtime
    localtimestamp mod not notnull now null nulls on or order over partition placing regexp select similar some
    symmetric then to trailing true unknown when where with within without xor zone
    bigint bool boolean char character date decimal double float int integer json jsonb numeric precision real
    smallint text time timestamp timestamptz varchar varying
    century day days decade dow doy epoch hour hours isodow isoyear microseconds millennium milliseconds minute minutes
    month months quarter second seconds week weeks year years
"""
_KEYWORDS = frozenset(_SQL_WORDS.split())


def formulas_are_sound(index: Index) -> Findings:
    for table in index.tables:
        reads = {}
        for field in table.of_type("formula"):
            formula = field["formula"]
            code = re.sub(_QUOTED, "0", formula.text or "")
            if slip := _slip(code):
                yield fault(formula, f"The formula has {slip}.")
            for word in dict.fromkeys(filter(None, re.findall(_WORD, code))):
                if word in table.columns.declared:
                    reads[field["name"].text or "", word] = formula
                elif word.lower() not in _KEYWORDS:
                    yield from table.columns.check(Node(word, formula.path))
        yield from cycle(reads, "formulas")


def _slip(code: str) -> str | None:
    depth = 0
    for bracket in re.findall(r"[()]", code):
        depth += 1 if bracket == "(" else -1
        if depth < 0:
            break
    if depth:
        return "brackets that do not balance"
    if re.search(r"\(\s*+\)", code):
        return "empty brackets"
    return "two operators in a row" if re.search(r"[-+*/%]\s*+[-+*/%]", code) else None


CHECKS = (formulas_are_sound,)
