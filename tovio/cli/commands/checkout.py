"""The command that lays out a copy of a lane."""

from __future__ import annotations

from argparse import Namespace
from typing import TYPE_CHECKING

from tovio.aliases import Json
from tovio.cli.command import Commands, one

if TYPE_CHECKING:
    from tovio.human.human import Human

COMMANDS = Commands()
_LANE = one("lane", "agent/NAME, or just NAME")


@COMMANDS.add(
    "checkout",
    "Lay out or refresh a detached copy of a lane, stage included",
    "docs ../preview",
    _LANE,
    one("directory", "new, empty, or made by this command"),
)
def _checkout(human: Human, options: Namespace) -> Json:
    from tovio.human.checkout import checkout

    return checkout(human, options.lane, options.directory)
