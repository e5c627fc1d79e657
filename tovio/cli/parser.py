"""The command line's grammar, as a table."""

from __future__ import annotations

import argparse
import re
from typing import Any, NoReturn

from mcpcore import __version__
from tovio.core.operations import OPERATIONS
from tovio.errors import TovioError

Argument = tuple[str, dict[str, Any]]

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


def duration(text: str) -> int:
    if not (match := re.fullmatch(r"([1-9][0-9]{0,11})([smhd])", text)):
        raise argparse.ArgumentTypeError(f"{text!r} is not a duration such as 90s, 30m, 8h or 7d")
    return int(match[1]) * _UNITS[match[2]]


def count(text: str) -> int:
    if not re.fullmatch("[0-9]{1,9}", text):
        raise ValueError(text)
    return int(text)


def _one(name: str, help: str, **options: Any) -> Argument:
    return name, {"help": help, **options}


def _many(name: str, metavar: str, help: str, **options: Any) -> Argument:
    return _one(name, help, metavar=metavar, nargs="+", action="extend", **options)


def _flag(name: str, help: str) -> Argument:
    return _one(name, help, action="store_true")


_AGENT, _POLICY = _one("name", "the agent's name"), _one("name", "the policy's name")
_LANE = _one("lane", "agent/NAME, or just NAME")
_GLOB = _one("glob", "the paths that it is for")
_BASE = _one("--base", "the branch that the lane is based on, if not its token's", metavar="BRANCH")
_ACCEPT = _many("--accept", "COMMIT", "a commit made with plain git that you answer for", default=[])
_TTL = _one("--ttl", "how long it lasts: 90s, 30m, 8h, 7d (default: 24h)", type=duration, default="24h")

GROUPS = {
    "agent": "Issue and manage agents' tokens",
    "policy": "Protect paths: their content is sealed, and only key holders read it",
    "human": "Manage the people who may issue tokens and read sealed content",
    "convention": "Publish guidance that agents get from project_context",
    "mcp": "Serve an agent over MCP",
}
# command: (what it does, an example's arguments, its arguments)
COMMANDS: dict[str, tuple[str, str, list[Argument]]] = {
    "init": ("Set TOVIO up in this git repository, or adopt the remote's trust branch", "", []),
    "uninstall": ("Take TOVIO's hooks and filter out of this clone; branches and keys stay", "", []),
    "agent new": (
        "Issue a token, and start the agent's lane",
        "docs --scope 'docs/**' README.md --task 'Fix broken links'",
        [
            _AGENT,
            _many("--scope", "GLOB", "the paths that it may touch", required=True),
            _many("--allow", "OP", "only these of: %(choices)s (default: all but the last)", choices=OPERATIONS),
            _many("--deny", "OP", "operations to refuse", choices=OPERATIONS, default=[]),
            _TTL,
            _one("--model", "recorded in each commit"),
            _one("--task", "recorded in each commit, and shown to agents whose scope overlaps"),
            _flag("--can-delegate", "let it issue narrower tokens"),
            _many("--grant", "POLICY", "give it these policies' keys", default=[]),
            _flag("--secret-clearance", "needed besides, for a policy made with --clearance"),
            _one("--base", "the branch to work from (default: the current one)", metavar="BRANCH"),
        ],
    ),
    "agent show": ("Show an agent's token and the state of its lane", "docs", [_AGENT]),
    "agent list": ("List the agents", "", []),
    "agent renew": ("Sign a new expiry for the same token", "docs --ttl 7d", [_AGENT, _TTL]),
    "agent revoke": ("Revoke an agent's token, and every token that derives from it", "docs", [_AGENT]),
    "agent reset": ("Restart a lane from its base, after a squash merge", "docs", [_AGENT]),
    "log": (
        "Show a lane's changes, with their provenance and rationale",
        "docs --limit 5",
        [_LANE, _one("--limit", "how many (default: 20)", type=count, default=20)],
    ),
    "checkout": (
        "Lay out or refresh a detached copy of a lane, stage included",
        "docs ../preview",
        [_LANE, _one("directory", "new, empty, or made by this command")],
    ),
    "verify": (
        "Check each commit that a lane has and its base lacks; needs no keys",
        "docs",
        [_one("lane", "agent/NAME, or just NAME (default: every lane)", nargs="?"), _BASE, _ACCEPT],
    ),
    "update": ("Merge its base into a lane; the agent resolves any conflict", "docs", [_LANE, _BASE]),
    "land": ("Verify a lane, and merge it into its base", "docs", [_LANE, _BASE, _ACCEPT]),
    "policy add": (
        "Seal what is under some paths",
        "secrets --path 'secrets/**'",
        [
            _POLICY,
            _many("--path", "GLOB", "the paths to protect", required=True),
            _flag("--clearance", "a token needs --secret-clearance as well as a grant"),
        ],
    ),
    "policy list": ("List the policies", "", []),
    "policy rotate": ("Seal new content with a new key, which revoked tokens never had", "secrets", [_POLICY]),
    "policy remove": ("Stop protecting a policy's paths", "secrets", [_POLICY]),
    "human show": ("Print your public key, and who this repository's humans are", "", []),
    "human add": ("Trust another human", "PUBLIC_KEY", [_one("public_key", "as their `tovio human show` prints it")]),
    "human remove": ("Stop trusting a human, and rotate every key", "NAME", [_one("name", "their name or DID")]),
    "convention add": (
        "Publish a convention",
        "'src/**' --text 'Every function has a test.'",
        [_GLOB, _one("--text", "what agents should know", required=True)],
    ),
    "convention list": ("List the conventions", "", []),
    "convention remove": ("Withdraw a convention", "'src/**'", [_GLOB]),
    "audit": ("Check and print the log of protected reads and of denials", "", []),
    "sync": (
        "Fetch the trust branch, replay this clone's entries on top, and push it",
        "",
        [
            _one("remote", "default: origin", nargs="?"),
            _flag(
                "--drop-clashes",
                "give up this clone's changes to humans and policies if they clash, or a trust branch that it started "
                "by mistake",
            ),
        ],
    ),
    "obliterate": (
        "Delete an unlanded change, and those after it, for good",
        "HASH --confirm 'obliterate HASH'",
        [_one("hash", "a change id, `blake3:` hash or git id"), _one("--confirm", "without it, list what would go")],
    ),
    "mcp serve": (
        "Serve the tools to the holder of one token",
        "--token TOKEN --port 7744",
        [
            _one("--token", "default: TOVIO_TOKEN, which other users cannot see in the list of processes"),
            _one("--transport", "default: stdio, unless --port or --bind is given", choices=("stdio", "http")),
            _one("--port", "default: 7744", type=count),
            _one("--bind", "default: 127.0.0.1; any other needs TOVIO_MCP_BEARER", metavar="ADDRESS"),
            _one("--prompt-file", "its hash is recorded in each commit", metavar="FILE"),
        ],
    ),
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise TovioError("bad-arguments", problem=f"{message[0].upper()}{message[1:]}. See `{self.prog} --help`.")


def parse(words: list[str]) -> argparse.Namespace:
    """The options, with `command` as the table names it."""
    # Building every command's parser would take longer than a server's own start.
    named = [command for command in COMMANDS if words[: len(command.split())] == command.split()]
    root = _Parser(prog="tovio", **_texts("Agents work on your git repository under capability tokens", "agent new"))
    choices = {"": _with_common(root).add_subparsers(required=True, metavar="COMMAND")}
    for command in named or COMMANDS:
        summary, _, arguments = COMMANDS[command]
        group, _, name = command.rpartition(" ")
        if group not in choices:
            parent = choices[""].add_parser(group, help=GROUPS[group], **_texts(GROUPS[group], command))
            choices[group] = _with_common(parent).add_subparsers(required=True, metavar="COMMAND")
        parser = _with_common(choices[group].add_parser(name, help=summary, **_texts(summary, command)))
        parser.set_defaults(command=command)
        for flag, options in arguments:
            parser.add_argument(flag, **options)
    return root.parse_args(words, argparse.Namespace(json=False))


def _texts(summary: str, example: str) -> dict[str, Any]:
    epilog = f"example:\n  tovio {example} {COMMANDS[example][1]}".rstrip()
    return {"description": f"{summary}.", "epilog": epilog, "formatter_class": argparse.RawDescriptionHelpFormatter}


def _with_common(parser: _Parser) -> _Parser:
    parser.add_argument("--json", action="store_true", default=argparse.SUPPRESS, help="print JSON")
    parser.add_argument("--version", action="version", version=f"tovio {__version__}")
    return parser
