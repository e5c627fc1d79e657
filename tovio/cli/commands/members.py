"""The commands that manage the repository's humans."""

from __future__ import annotations

from argparse import Namespace
from typing import TYPE_CHECKING

from tovio.aliases import Json
from tovio.cli.command import Commands, one

if TYPE_CHECKING:
    from tovio.human.human import Human

COMMANDS = Commands()


@COMMANDS.add("human show", "Print your public key, and who this repository's humans are", needs_trust=False)
def _human_show(human: Human, options: Namespace) -> Json:
    from tovio.human.members import show_human

    return show_human(human.repo)


@COMMANDS.add(
    "human add",
    "Trust another human",
    "PUBLIC_KEY",
    one("public_key", "as their `tovio human show` prints it"),
    changes_trust=True,
)
def _human_add(human: Human, options: Namespace) -> Json:
    from tovio.human.members import add_human

    return add_human(human, options.public_key)


@COMMANDS.add(
    "human remove",
    "Stop trusting a human, and rotate every key",
    "NAME",
    one("name", "their name or DID"),
    changes_trust=True,
)
def _human_remove(human: Human, options: Namespace) -> Json:
    from tovio.human.members import remove_human

    return remove_human(human, options.name)
