"""Results as a person reads them: aligned, with short ids, and in colour on a terminal."""

from __future__ import annotations

import os
import re
import sys
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any, Self, TextIO

from tovio.errors import TovioError, escape_controls

Cell = str | tuple[str, str]  # some text, and perhaps its style

_STYLES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "cyan": 36}
_REMARKS = {"note": "cyan", "warning": "yellow", "next": "yellow"}
_PROBLEMS_SHOWN = 20
_UNITS = ("d", 86400), ("h", 3600), ("m", 60)


class Page:
    """Lines of output. All text that is put on it is escaped."""

    def __init__(self, stream: TextIO | None = None) -> None:
        self._lines: list[str] = []
        is_plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
        self._has_colour = (stream or sys.stdout).isatty() and not is_plain

    def line(self, *cells: Cell) -> Self:
        self._lines.append("".join(map(self._styled, cells)))
        return self

    def gap(self) -> Self:
        return self.line() if self._lines and self._lines[-1] else self

    def prose(self, text: str, indent: str = "", style: str = "") -> Self:
        for line in text.rstrip("\n").split("\n") if text else ():
            self.line(indent, (line.removesuffix("\r"), style))
        return self

    def table(
        self, headings: Sequence[str], rows: Sequence[Sequence[Cell]], if_empty: str = "", indent: str = ""
    ) -> Self:
        if not rows:
            return self.prose(if_empty)
        rows = [[(heading, "dim") for heading in headings], *rows] if headings else rows
        widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
        for row in rows:
            padded = ((cell, " " * (width - _width(cell) + 2)) for cell, width in zip(row, widths, strict=True))
            self.line(indent, *(part for pair in padded for part in pair))
            self._lines[-1] = self._lines[-1].rstrip(" ")
        return self

    def remarks(self, result: dict[str, Any]) -> Self:
        """A result's `note`, `warning` and `next`."""
        for kind, style in _REMARKS.items():
            for line in result[kind].split("\n") if result.get(kind) else ():
                self.line((f"{kind}: ", style), line)
        return self

    def text(self) -> str:
        return "\n".join(self._lines)

    def _styled(self, cell: Cell) -> str:
        text, style = (cell, "") if isinstance(cell, str) else cell
        return f"\x1b[{_STYLES[style]}m{escaped(text)}\x1b[0m" if style and text and self._has_colour else escaped(text)


def escaped(text: str) -> str:
    """One line of text that any terminal shows, and none obeys."""
    if text.isascii() and text.isprintable():
        return text
    encoding = sys.stdout.encoding or "utf-8"
    return escape_controls(text).encode(encoding, "backslashreplace").decode(encoding)


def _width(cell: Cell) -> int:
    text = escaped(cell if isinstance(cell, str) else cell[0])
    if text.isascii():
        return len(text)
    return sum(0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)


def as_text(result: dict[str, Any]) -> str:
    """Any result: its facts a line each, and each list of records as a table."""
    page = Page()
    facts = {name: value for name, value in result.items() if name not in _REMARKS and value is not None}
    tables = {name: rows for name, rows in facts.items() if isinstance(rows, list) and rows and type(rows[0]) is dict}
    lines = list(_facts({name: value for name, value in facts.items() if name not in tables}))
    width = max((len(label) for label, _ in lines), default=0)
    for label, text in lines:
        page.line((label.rjust(width), "dim"), " ", text)
    for rows in tables.values():
        columns = list(dict.fromkeys(name for row in rows for name in row))
        page.gap().table([name.upper() for name in columns], [[_word(row.get(c)) for c in columns] for row in rows])
    return page.remarks(result).text()


def with_the_rest(page: Page, result: dict[str, Any], *said: str) -> str:
    """A page, and then the fields of the result that it has not said."""
    return "\n".join(filter(None, [page.text(), as_text(result | dict.fromkeys(said))]))


def error_text(error: TovioError) -> str:
    """A line, after the output of a check that has failed. Each of several problems gets a line of its own."""
    page, problems = Page(sys.stderr).prose(str(error.context.get("output", ""))), error.context.get("problems")
    heading = (f"tovio: {error.code} {error.title}.", "red")
    if error.reason == "git":  # git's own words may take several lines
        first, _, more = str(error).partition("\n")
        return page.line(heading, f" {first}").prose(more, "  | ").text()
    if not isinstance(problems, list) or len(problems) < 2:
        return page.line(heading, f" {error}").text()
    rest = [f"and {len(problems) - _PROBLEMS_SHOWN} more"] * (len(problems) > _PROBLEMS_SHOWN)
    return page.line(heading).table((), [[each] for each in problems[:_PROBLEMS_SHOWN] + rest], indent="  ").text()


def _facts(facts: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, value in facts.items():
        if isinstance(value, dict):
            yield from _facts(value, f"{prefix}{name} ")
        else:
            for number, line in enumerate(_word(value).split("\n")):
                yield "|" if number else f"{prefix}{name}:", line


def _word(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return ", ".join(map(_word, value)) or "none"
    return "-" if value is None else short(value) if isinstance(value, str) and _is_git_id(value) else str(value)


def _is_git_id(text: str) -> bool:
    return bool(re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", text))


def short(oid: str | None) -> str:
    return (oid or "-")[:10]


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def span(seconds: float) -> str:
    """A length of time in its largest unit, of which it has at least two."""
    return next((f"{round(seconds / size)}{unit}" for unit, size in _UNITS if seconds >= 2 * size), f"{seconds:.0f}s")
