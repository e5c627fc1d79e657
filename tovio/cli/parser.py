"""Parsing the command line, from the table of commands."""

from __future__ import annotations

import argparse
from functools import partial
from typing import Any, NoReturn

from mcpcore import __version__
from tovio.cli.command import count, one
from tovio.cli.commands import COMMANDS
from tovio.errors import TovioError

GROUPS = {
    "agent": "Issue and manage agents' tokens",
    "policy": "Protect paths: their content is sealed, and only key holders read it",
    "human": "Manage the people who may issue tokens and read sealed content",
    "convention": "Publish guidance that agents get from project_context",
    "check": "Manage the commands, such as tests, that agents may run in a sandbox",
    "mcp": "Serve an agent over MCP",
}
# The server is not a human's command, so only its grammar is here.
_SERVE = (
    "Serve the tools to the holder of one token",
    "--token TOKEN --port 7744",
    (
        one("--token", "default: TOVIO_TOKEN, which other users cannot see in the list of processes"),
        one("--transport", "default: stdio, unless --port or --bind is given", choices=("stdio", "http")),
        one("--port", "default: 7744", type=count),
        one("--bind", "default: 127.0.0.1; any other needs TOVIO_MCP_BEARER", metavar="ADDRESS"),
        one("--prompt-file", "its hash is recorded in each commit", metavar="FILE"),
    ),
)
GRAMMAR = {name: (c.summary, c.example, c.arguments) for name, c in COMMANDS.items()} | {"mcp serve": _SERVE}
# Without a width, argparse imports shutil to find one, even where it prints no help.
_FORMATTER = partial(argparse.RawDescriptionHelpFormatter, width=100, max_help_position=30)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise TovioError("bad-arguments", problem=f"{message[0].upper()}{message[1:]}. See `{self.prog} --help`.")


def parse(words: list[str]) -> argparse.Namespace:
    """The options, with `command` as the table names it."""
    # Building every command's parser would take longer than a server's own start.
    first = words[1:] if words[:1] == ["--json"] else words
    named = [command for command in GRAMMAR if first[: len(command.split())] == command.split()]
    root = _Parser(prog="tovio", **_texts("Agents work on your git repository under capability tokens", "agent new"))
    choices = {"": _with_common(root).add_subparsers(required=True, metavar="COMMAND")}
    for command in named or GRAMMAR:
        summary, _, arguments = GRAMMAR[command]
        group, _, name = command.rpartition(" ")
        if group not in choices:
            parent = choices[""].add_parser(group, help=GROUPS[group], **_texts(GROUPS[group], command))
            choices[group] = _with_common(parent).add_subparsers(required=True, metavar="COMMAND")
        parser = _with_common(choices[group].add_parser(name, help=summary, **_texts(summary, command)))
        parser.set_defaults(command=command)
        for flag, options in arguments:
            parser.add_argument(flag, **options)
    hands_on = "--" in words and any(flag == "words" for command in named for flag, _ in GRAMMAR[command][2])
    end = words.index("--") if hands_on else len(words)
    parsed = root.parse_args(words[:end], argparse.Namespace(json=False))
    if hands_on:
        parsed.words = [*parsed.words, *words[end + 1 :]]
    return parsed


def _texts(summary: str, example: str) -> dict[str, Any]:
    epilog = f"example:\n  tovio {example} {GRAMMAR[example][1]}".rstrip()
    return {"description": f"{summary}.", "epilog": epilog, "formatter_class": _FORMATTER}


def _with_common(parser: _Parser) -> _Parser:
    parser.add_argument("--json", action="store_true", default=argparse.SUPPRESS, help="print JSON")
    parser.add_argument("--version", action="version", version=f"tovio {__version__}")
    return parser
