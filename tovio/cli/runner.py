"""Running one of a human's commands, and printing its result."""

from __future__ import annotations

import json
import sys
from argparse import Namespace
from contextlib import nullcontext

from tovio.aliases import Json
from tovio.cli.command import Command
from tovio.cli.commands import COMMANDS
from tovio.cli.progress import showing_progress
from tovio.git.repository import Repository
from tovio.human.human import Human


def run(repo: Repository, options: Namespace) -> int:
    name, command = options.command, COMMANDS[options.command]
    is_watched = sys.stderr.isatty() and not command.may_prompt
    with showing_progress(name, lambda: repo.activity) if is_watched else nullcontext():
        human = Human(repo, refresh=command.needs_trust)
        result = _run_and_send(command, human, options) if command.changes_trust else command.run(human, options)
    print(json.dumps({"result": result}) if options.json else command.show(result), flush=True)
    return 0


def _run_and_send(command: Command, human: Human, options: Namespace) -> Json:
    """A change to the trust branch is sent even if the command fails after making it."""
    from tovio.human.sync import send_change

    before = human.trust.tip
    try:
        result = command.run(human, options)
    finally:
        sent = send_change(human, options.local) if human.trust.tip != before else {}
    return result | sent
