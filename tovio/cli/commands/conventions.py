"""The commands that publish guidance for agents."""

from __future__ import annotations

from argparse import Namespace
from typing import TYPE_CHECKING

from tovio.aliases import Json
from tovio.cli.command import Commands, one

if TYPE_CHECKING:
    from tovio.human.human import Human

COMMANDS = Commands()
_GLOB = one("glob", "the paths that it is for")


@COMMANDS.add(
    "convention add",
    "Publish a convention",
    "'src/**' --text 'Every function has a test.'",
    _GLOB,
    one("--text", "what agents should know", required=True),
    changes_trust=True,
)
def _convention_add(human: Human, options: Namespace) -> Json:
    from tovio.human.conventions import add_convention

    return add_convention(human, options.glob, options.text)


@COMMANDS.add("convention list", "List the conventions")
def _convention_list(human: Human, options: Namespace) -> Json:
    from tovio.human.conventions import list_conventions

    return list_conventions(human)


@COMMANDS.add("convention remove", "Withdraw a convention", "'src/**'", _GLOB, changes_trust=True)
def _convention_remove(human: Human, options: Namespace) -> Json:
    from tovio.human.conventions import remove_convention

    return remove_convention(human, options.glob)
