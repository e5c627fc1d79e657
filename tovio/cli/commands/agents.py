"""The commands that issue and manage agents' tokens."""

from __future__ import annotations

from argparse import Namespace
from typing import TYPE_CHECKING

from tovio.aliases import Json
from tovio.cli.command import Commands, duration, flag, many, one
from tovio.trust.operations import OPERATIONS, USUAL

if TYPE_CHECKING:
    from tovio.human.human import Human

COMMANDS = Commands()
_AGENT = one("name", "the agent's name")
_READ = many("--read", "GLOB", "more paths, which it may only read; never protected ones", default=[])
_TTL = one("--ttl", "how long it lasts: 90s, 30m, 8h, 7d (default: 24h)", type=duration, default="24h")


@COMMANDS.add(
    "agent new",
    "Issue a token, and start the agent's lane",
    "docs --scope 'docs/**' README.md --task 'Fix broken links'",
    _AGENT,
    many("--scope", "GLOB", "the paths that it may read and change", required=True),
    _READ,
    many("--allow", "OP", "only these of: %(choices)s (default: all but the last)", choices=OPERATIONS),
    many("--deny", "OP", "operations to refuse", choices=OPERATIONS, default=[]),
    _TTL,
    one("--model", "recorded in each commit"),
    one("--task", "recorded in each commit, and shown to agents whose scope overlaps"),
    flag("--can-delegate", "let it issue narrower tokens"),
    many("--grant", "POLICY", "give it these policies' keys", default=[]),
    flag("--secret-clearance", "needed besides, for a policy made with --clearance"),
    one("--base", "the branch to work from (default: the current one)", metavar="BRANCH"),
)
def _agent_new(human: Human, options: Namespace) -> Json:
    from tovio.human.agents import new_agent
    from tovio.trust.registry import TokenSpec, expiry_after

    spec = TokenSpec(
        options.name,
        options.scope,
        options.allow or USUAL,
        options.deny,
        expiry_after(options.ttl),
        options.can_delegate,
        options.grant,
        options.secret_clearance,
        options.model,
        options.task,
        options.read,
    )
    return new_agent(human, spec, options.base)


@COMMANDS.add("agent show", "Show an agent's token and the state of its lane", "docs", _AGENT)
def _agent_show(human: Human, options: Namespace) -> Json:
    from tovio.human.agents import show_agent

    return show_agent(human, options.name)


@COMMANDS.add("agent list", "List the agents")
def _agent_list(human: Human, options: Namespace) -> Json:
    from tovio.human.agents import list_agents

    return list_agents(human)


@COMMANDS.add("agent renew", "Sign a new expiry for the same token", "docs --ttl 7d", _AGENT, _TTL)
def _agent_renew(human: Human, options: Namespace) -> Json:
    from tovio.human.agents import renew_agent
    from tovio.trust.registry import expiry_after

    return renew_agent(human, options.name, expiry_after(options.ttl))


@COMMANDS.add(
    "agent widen",
    "Add paths to the same token (to narrow one, revoke it)",
    "docs --scope CHANGELOG.md --read 'src/**'",
    _AGENT,
    many("--scope", "GLOB", "more paths that it may read and change", default=[]),
    _READ,
)
def _agent_widen(human: Human, options: Namespace) -> Json:
    from tovio.human.agents import widen_agent

    return widen_agent(human, options.name, options.scope, options.read)


@COMMANDS.add(
    "agent revoke", "Revoke an agent's token, and every token that derives from it", "docs", _AGENT, changes_trust=True
)
def _agent_revoke(human: Human, options: Namespace) -> Json:
    from tovio.human.agents import revoke_agent

    return revoke_agent(human, options.name)


@COMMANDS.add("agent reset", "Restart a lane from its base, after a squash merge", "docs", _AGENT)
def _agent_reset(human: Human, options: Namespace) -> Json:
    from tovio.human.land import reset

    return reset(human, options.name)
