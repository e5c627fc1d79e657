"""The commands that define and run checks."""

from __future__ import annotations

import shlex
from argparse import ArgumentTypeError, Namespace
from typing import TYPE_CHECKING

from tovio.aliases import Json
from tovio.cli.command import Commands, after_dashes, duration, flag, many, one
from tovio.cli.printing import Page, span

if TYPE_CHECKING:
    from tovio.human.human import Human

COMMANDS = Commands()
_CHECK = one("name", "the check's name")


def command_line(text: str) -> list[str]:
    try:
        return shlex.split(text) or [text]
    except ValueError as error:
        raise ArgumentTypeError(str(error).lower()) from None


def _show_checks(result: Json) -> str:
    rows = [
        (
            check["name"],
            "yes" if check["required"] else "no",
            span(check["timeout"]),
            " ".join(check["mounts"]) or "-",
            shlex.join([*(check["sandbox"] or ()), *check["command"]]),
        )
        for check in result.get("checks", [result])
    ]
    page = Page().table(("CHECK", "REQUIRED", "TIMEOUT", "MOUNTS", "COMMAND"), rows, "There are no checks.")
    return page.remarks(result).text()


def _show_run(result: Json) -> str:
    return Page().prose(result["output"]).line((f"{result['name']} passed in {result['seconds']} s.", "green")).text()


@COMMANDS.add(
    "check add",
    "Name a command that agents may run on their lanes, in a sandbox",
    "tests --mount .venv --required -- .venv/bin/pytest -q",
    _CHECK,
    many("--mount", "PATH", "untracked files that it needs; agents can read them", default=[]),
    one("--timeout", "when it is stopped: 90s, 30m (default: 10m)", type=duration, default="10m", metavar="T"),
    flag("--required", "it must pass before a lane lands"),
    one(
        "--sandbox", "confine it with this, not bubblewrap; {directory} has the files", type=command_line, metavar="CMD"
    ),
    after_dashes("COMMAND", "after `--`, the program and its arguments; it runs in the repository's root"),
    show=_show_checks,
)
def _check_add(human: Human, options: Namespace) -> Json:
    from tovio.human.checks import add_check

    given = options.words, options.mount, options.timeout, options.required, options.sandbox
    return add_check(human, options.name, *given)


@COMMANDS.add("check list", "List this clone's checks", show=_show_checks)
def _check_list(human: Human, options: Namespace) -> Json:
    from tovio.human.checks import list_checks

    return list_checks(human)


@COMMANDS.add(
    "check run",
    "Run a check on a lane as its agent would, or on your last commit",
    "tests docs -- -k cart",
    _CHECK,
    one("lane", "agent/NAME, or just NAME (default: your last commit)", nargs="?"),
    after_dashes("ARGUMENT", "after `--`, more arguments for the check's command"),
    show=_show_run,
)
def _check_run(human: Human, options: Namespace) -> Json:
    from tovio.human.checks import run_check

    return run_check(human, options.name, options.lane, options.words)


@COMMANDS.add("check remove", "Remove a check", "tests", _CHECK)
def _check_remove(human: Human, options: Namespace) -> Json:
    from tovio.human.checks import remove_check

    return remove_check(human, options.name)
