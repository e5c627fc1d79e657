"""What a command is made of, and the kinds of argument that commands share."""

from __future__ import annotations

import argparse
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from tovio.aliases import Json
from tovio.cli.printing import as_text

if TYPE_CHECKING:
    from tovio.human.human import Human

Argument = tuple[str, dict[str, Any]]
Run = Callable[["Human", argparse.Namespace], Json]

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


class Command(NamedTuple):
    """One command. `run` returns its result, which `show` turns into text unless `--json` is given."""

    summary: str
    example: str  # the arguments of an example
    arguments: tuple[Argument, ...]
    run: Run
    show: Callable[[Json], str]
    may_prompt: bool  # git may ask for a remote's password, which a progress line would write over
    needs_trust: bool  # it reads the trust branch first, and brings the filter's patterns up to date
    changes_trust: bool  # the change is then sent to the remote, unless `--local` is given


class Commands(dict[str, Command]):
    """A table of commands, by name."""

    def add(
        self,
        name: str,
        summary: str,
        example: str = "",
        *arguments: Argument,
        show: Callable[[Json], str] = as_text,
        may_prompt: bool = False,
        needs_trust: bool = True,
        changes_trust: bool = False,
    ) -> Callable[[Run], None]:
        def register(run: Run) -> None:
            local = (flag("--local", "do not send the change to the remote"),) * changes_trust
            self[name] = Command(summary, example, arguments + local, run, show, may_prompt, needs_trust, changes_trust)

        return register


def duration(text: str) -> int:
    if not (match := re.fullmatch(r"([1-9][0-9]{0,11})([smhd])", text)):
        raise argparse.ArgumentTypeError(f"{text!r} is not a duration such as 90s, 30m, 8h or 7d")
    return int(match[1]) * _UNITS[match[2]]


def count(text: str) -> int:
    if not re.fullmatch("[0-9]{1,9}", text):
        raise ValueError(text)
    return int(text)


def one(name: str, help: str, **options: Any) -> Argument:
    return name, {"help": help, **options}


def many(name: str, metavar: str, help: str, **options: Any) -> Argument:
    return one(name, help, metavar=metavar, nargs="+", action="extend", **options)


def flag(name: str, help: str) -> Argument:
    return one(name, help, action="store_true")


def after_dashes(metavar: str, help: str) -> Argument:
    """The words after `--`, which the parser hands on untouched as `words`."""
    return one("words", help, metavar=metavar, nargs="*", default=[])
