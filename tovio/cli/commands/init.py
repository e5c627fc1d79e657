"""The commands that set TOVIO up in a clone, take it out, and keep its trust branch in step with a remote."""

from __future__ import annotations

from argparse import Namespace
from typing import TYPE_CHECKING

from tovio.aliases import Json
from tovio.cli.command import Commands, flag, one
from tovio.cli.printing import Page, with_the_rest

if TYPE_CHECKING:
    from tovio.human.human import Human

COMMANDS = Commands()


def _show_init(result: Json) -> str:
    standing = "You are trusted here" if result["is_trusted"] else "You are not trusted here yet"
    page = Page().line(f"{result['trust'].capitalize()} the trust branch. Its fingerprint is {result['fingerprint']}.")
    page.line(f"{standing}, as {result['name']} ({result['human']}).")
    return with_the_rest(page, result, "trust", "fingerprint", "is_trusted", "name", "human")


@COMMANDS.add(
    "init",
    "Set TOVIO up in this git repository, or adopt the remote's trust branch",
    show=_show_init,
    may_prompt=True,
    needs_trust=False,
)
def _init(human: Human, options: Namespace) -> Json:
    from tovio.human.init import init

    return init(human.repo)


@COMMANDS.add("uninstall", "Take TOVIO's hooks and filter out of this clone; branches and keys stay", needs_trust=False)
def _uninstall(human: Human, options: Namespace) -> Json:
    from tovio.human.init import uninstall

    return uninstall(human.repo)


@COMMANDS.add(
    "sync",
    "Fetch the trust branch, replay this clone's entries on top, and push it",
    "",
    one("remote", "default: origin", nargs="?"),
    flag(
        "--drop-clashes",
        "give up this clone's changes to humans and policies if they clash, or a trust branch that it started "
        "by mistake",
    ),
    may_prompt=True,
)
def _sync(human: Human, options: Namespace) -> Json:
    from tovio.human.sync import sync

    return sync(human, options.remote, options.drop_clashes)
