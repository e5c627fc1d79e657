"""The commands that review, verify, update and land lanes."""

from __future__ import annotations

from argparse import Namespace
from typing import TYPE_CHECKING

from tovio.aliases import Json
from tovio.cli import reports
from tovio.cli.command import Commands, count, flag, many, one

if TYPE_CHECKING:
    from tovio.human.human import Human

COMMANDS = Commands()
_LANE = one("lane", "agent/NAME, or just NAME")
_BASE = one("--base", "the branch that the lane is based on, if not its token's", metavar="BRANCH")
_ACCEPT = many("--accept", "COMMIT", "a commit that you answer for: your own, or one that the base dropped", default=[])
_FORK = one("--fork-point", "where the lane left a base that was rewritten in another clone", metavar="COMMIT")


@COMMANDS.add("status", "Show each lane on one line, what has not been sent, and what to do next", show=reports.status)
def _status(human: Human, options: Namespace) -> Json:
    from tovio.human.status import status

    return status(human)


@COMMANDS.add(
    "log",
    "Show a lane's own changes, with their files, provenance and rationale",
    "docs --limit 5",
    _LANE,
    one("--limit", "how many (default: 20)", type=count, default=20),
    _BASE,
    show=reports.log,
)
def _log(human: Human, options: Namespace) -> Json:
    from tovio.human.review import log

    return log(human, options.lane, options.limit, options.base)


@COMMANDS.add(
    "diff",
    "Show what a lane has changed since it left its base, and what it has staged",
    "docs --stat",
    _LANE,
    flag("--stat", "only count each file's lines"),
    _BASE,
    show=reports.diff,
)
def _diff(human: Human, options: Namespace) -> Json:
    from tovio.human.review import diff

    return diff(human, options.lane, options.base, not options.stat)


@COMMANDS.add(
    "verify",
    "Check each commit that a lane has and its base lacks; needs no keys",
    "docs",
    one("lane", "a lane, a remote's such as origin/agent/NAME, or HEAD (default: every lane)", nargs="?"),
    _BASE,
    _ACCEPT,
    show=reports.verify,
)
def _verify(human: Human, options: Namespace) -> Json:
    from tovio.human.verify import verify

    return verify(human, options.lane, options.base, options.accept)


@COMMANDS.add(
    "update",
    "Bring a lane up to date with its base; the agent resolves any conflict",
    "docs",
    _LANE,
    _BASE,
    _ACCEPT,
    _FORK,
    show=reports.update,
)
def _update(human: Human, options: Namespace) -> Json:
    from tovio.human.update import update

    return update(human, options.lane, options.base, options.accept, options.fork_point)


@COMMANDS.add(
    "land",
    "Verify a lane, run the required checks, and merge it into its base",
    "docs --squash",
    _LANE,
    flag("--squash", "land it as one commit"),
    one("--message", "the squashed commit's message (default: the agent's messages)", default="", metavar="TEXT"),
    flag("--dry-run", "do everything but move the base"),
    flag("--skip-checks", "do not run the required checks"),
    _BASE,
    _ACCEPT,
    _FORK,
    show=reports.land,
)
def _land(human: Human, options: Namespace) -> Json:
    from tovio.human.land import Landing, land

    how = Landing(options.squash, options.message.strip(), options.skip_checks, options.dry_run)
    return land(human, options.lane, options.base, options.accept, options.fork_point, how)
