"""Which function of the core each command calls."""

from __future__ import annotations

import json
import sys
from argparse import Namespace
from collections.abc import Callable
from contextlib import nullcontext

from tovio.cli.printing import as_text, client_config
from tovio.cli.progress import showing_progress
from tovio.core import agents, audit, checkout, governance, installation, landing, obliteration, syncing
from tovio.core.human import Human
from tovio.core.operations import USUAL
from tovio.core.paging import Json
from tovio.core.registry import Terms, expiry_after
from tovio.core.repository import Repository


def _terms(o: Namespace) -> Terms:
    allow, expires_at = o.allow or USUAL, expiry_after(o.ttl)
    return Terms(
        o.name, o.scope, allow, o.deny, expires_at, o.can_delegate, o.grant, o.secret_clearance, o.model, o.task
    )


# These take no `Human`, who needs a trust branch and keeps the filter set up.
_FIRST: dict[str, Callable[[Repository], Json]] = {
    "init": installation.init,
    "uninstall": installation.uninstall,
    "human show": governance.show_human,
}
_LATER: dict[str, Callable[[Human, Namespace], Json]] = {
    "agent new": lambda human, o: agents.new_agent(human, _terms(o), o.base),
    "agent show": lambda human, o: agents.show_agent(human, o.name),
    "agent list": lambda human, o: agents.list_agents(human),
    "agent renew": lambda human, o: agents.renew_agent(human, o.name, expiry_after(o.ttl)),
    "agent revoke": lambda human, o: agents.revoke_agent(human, o.name),
    "agent reset": lambda human, o: landing.reset(human, o.name),
    "log": lambda human, o: landing.log(human, o.lane, o.limit),
    "checkout": lambda human, o: checkout.checkout(human, o.lane, o.directory),
    "verify": lambda human, o: landing.verify(human, o.lane, o.base, o.accept),
    "update": lambda human, o: landing.update(human, o.lane, o.base),
    "land": lambda human, o: landing.land(human, o.lane, o.base, o.accept),
    "policy add": lambda human, o: governance.add_policy(human, o.name, o.path, o.clearance),
    "policy list": lambda human, o: governance.list_policies(human),
    "policy rotate": lambda human, o: governance.rotate_policy(human, o.name),
    "policy remove": lambda human, o: governance.remove_policy(human, o.name),
    "human add": lambda human, o: governance.add_human(human, o.public_key),
    "human remove": lambda human, o: governance.remove_human(human, o.name),
    "convention add": lambda human, o: governance.add_convention(human, o.glob, o.text),
    "convention list": lambda human, o: governance.list_conventions(human),
    "convention remove": lambda human, o: governance.remove_convention(human, o.glob),
    "audit": lambda human, o: audit.read_log(human.repo),
    "sync": lambda human, o: syncing.sync(human, o.remote, o.drop_clashes),
    "obliterate": lambda human, o: obliteration.obliterate(human, o.hash, o.confirm),
}
_MAY_PROMPT = "init", "sync"  # git may ask for a remote's password, which a progress line would write over


def run(options: Namespace) -> int:
    command = options.command
    is_watched = sys.stderr.isatty() and command not in _MAY_PROMPT
    with Repository(".") as repo, showing_progress(command, lambda: repo.activity) if is_watched else nullcontext():
        result = _FIRST[command](repo) if command in _FIRST else _LATER[command](Human(repo), options)
    print(json.dumps({"result": result}) if options.json else as_text(result), flush=True)
    if command == "agent new" and not options.json:
        print(client_config(options.name, repo.root, result["token"]), flush=True)
    return 0
