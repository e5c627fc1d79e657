"""The format of `.gitattributes`, as gitattributes(5) describes it. Nothing here does I/O."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from tovio.git.wildmatch import Pattern

FILE_NAME = ".gitattributes"
MAX_LINE_BYTES = 2048  # git ignores a line of this length or more
ENCODING_ATTRIBUTE = b"working-tree-encoding"
CONVERTING_ATTRIBUTES = b"filter", ENCODING_ATTRIBUTE  # those on which a protected file's sealing depends

State = bytes | bool | None  # a value, set or unset, or unspecified
Assignments = list[tuple[bytes, State]]
Macros = Mapping[bytes, Assignments]

BUILT_IN_MACROS: Macros = {b"binary": [(b"diff", False), (b"merge", False), (b"text", False)]}
_LINE = re.compile(rb'[ \t\r]*(?:"((?:[^"\\]|\\[abfnrtv"\\]|\\[0-3][0-7]{2})*+)"|([^ \t\r]+))(.*)', re.DOTALL)
_ASSIGNMENT = re.compile(rb"([-!]?+)([\w.][\w.-]*)(?:=(.*))?")


class Rule(NamedTuple):
    """One line. It either gives attributes to the paths that match, or defines a macro."""

    pattern: Pattern
    assignments: Assignments
    macro: bytes | None


def parse_rules(text: bytes, ignore_case: bool = False) -> list[Rule]:
    """The lines that git heeds."""
    rules = []
    for line in text.removeprefix(codecs.BOM_UTF8).partition(b"\0")[0].split(b"\n"):
        if len(line) < MAX_LINE_BYTES and not line.lstrip().startswith(b"#") and (found := _LINE.match(line)):
            pattern = found[2] or found[1].decode("unicode_escape").encode("latin-1")
            words = [_ASSIGNMENT.fullmatch(word) for word in re.findall(rb"[^ \t\r]+", found[3])]
            if all(words) and not pattern.startswith(b"!"):
                macro = pattern.removeprefix(b"[attr]") if pattern.startswith(b"[attr]") else None
                rules.append(Rule(Pattern(pattern, ignore_case), [_assignment(w) for w in words if w], macro))
    return rules


def macros_of(rules: Iterable[Rule]) -> Macros:
    """The macros, of which a later definition replaces an earlier one."""
    return {**BUILT_IN_MACROS, **{rule.macro: rule.assignments for rule in rules if rule.macro}}


def attributes_of(path: bytes, files: Iterable[tuple[bytes, list[Rule]]], macros: Macros) -> dict[bytes, State]:
    """A path's attributes. Each file comes after its directory, such as `src/`, and overrides the files after it."""
    found: dict[bytes, State] = {}
    for directory, rules in files:
        for rule in reversed(rules):
            if not rule.macro and rule.pattern.matches(path[len(directory) :]):
                assign(found, rule.assignments, macros)
    return found


def assign(found: dict[bytes, State], assignments: Assignments, macros: Macros) -> dict[bytes, State]:
    """Adds the attributes that are not decided yet, and those of each macro that this sets."""
    pending = list(assignments)
    while pending:
        name, state = pending.pop()
        if name not in found:
            found[name] = state
            pending += macros.get(name, []) if state is True else []
    return found


def _assignment(word: re.Match[bytes]) -> tuple[bytes, State]:
    sign, name, value = word.groups()
    return name, None if sign == b"!" else False if sign else True if value is None else value
