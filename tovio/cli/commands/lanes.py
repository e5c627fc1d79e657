"""The commands that review, verify, update and land lanes."""

from __future__ import annotations

from argparse import Namespace
from typing import TYPE_CHECKING

from tovio.aliases import Json
from tovio.cli.command import Commands, count, many, one

if TYPE_CHECKING:
    from tovio.human.human import Human

COMMANDS = Commands()
_LANE = one("lane", "agent/NAME, or just NAME")
_BASE = one("--base", "the branch that the lane is based on, if not its token's", metavar="BRANCH")
_ACCEPT = many("--accept", "COMMIT", "a commit made with plain git that you answer for", default=[])


@COMMANDS.add(
    "log",
    "Show a lane's changes, with their provenance and rationale",
    "docs --limit 5",
    _LANE,
    one("--limit", "how many (default: 20)", type=count, default=20),
)
def _log(human: Human, options: Namespace) -> Json:
    from tovio.human.log import log

    return log(human, options.lane, options.limit)


@COMMANDS.add(
    "verify",
    "Check each commit that a lane has and its base lacks; needs no keys",
    "docs",
    one("lane", "agent/NAME, or just NAME (default: every lane)", nargs="?"),
    _BASE,
    _ACCEPT,
)
def _verify(human: Human, options: Namespace) -> Json:
    from tovio.human.verify import verify

    return verify(human, options.lane, options.base, options.accept)


@COMMANDS.add("update", "Merge its base into a lane; the agent resolves any conflict", "docs", _LANE, _BASE)
def _update(human: Human, options: Namespace) -> Json:
    from tovio.human.land import update

    return update(human, options.lane, options.base)


@COMMANDS.add("land", "Verify a lane, and merge it into its base", "docs", _LANE, _BASE, _ACCEPT)
def _land(human: Human, options: Namespace) -> Json:
    from tovio.human.land import land

    return land(human, options.lane, options.base, options.accept)
