"""The commands that issue and manage agents' tokens."""

from __future__ import annotations

import json
import shlex
import sys
from argparse import Namespace
from typing import TYPE_CHECKING

from tovio.aliases import Json
from tovio.cli import reports
from tovio.cli.command import Commands, duration, flag, many, one
from tovio.cli.printing import Page, as_text
from tovio.trust.operations import OPERATIONS, USUAL

if TYPE_CHECKING:
    from tovio.human.human import Human

COMMANDS = Commands()
_AGENT = one("name", "the agent's name")
_READ = many("--read", "GLOB", "more paths, which it may only read; never protected ones", default=[])
_FORCE = flag("--force", "give up the work that the base lacks")
_TTL = one("--ttl", "how long it lasts: 90s, 30m, 8h, 7d (default: 24h)", type=duration, default="24h")


def _show_new(result: Json) -> str:
    name = f"tovio-{result['lane'].removeprefix('agent/')}"
    environment = {"TOVIO_REPO": result["repository"], "TOVIO_TOKEN": result["token"]}
    # -P keeps the client's working directory, where an agent's files may be, off the module path.
    arguments = ["-P", "-m", "tovio", "mcp", "serve"]
    variables = (word for pair in environment.items() for word in ("--env", "=".join(pair)))
    server = {"command": sys.executable, "args": arguments, "env": environment}
    page = Page().line("The token is shown only now. For Claude Code, run:").gap()
    page.line((shlex.join(["claude", "mcp", "add", name, *variables, "--", sys.executable, *arguments]), "bold")).gap()
    page.line("For another MCP client, paste this into its configuration:").gap()
    page.prose(json.dumps({"mcpServers": {name: server}}, indent=2))
    return f"{as_text(result | {'repository': None})}\n\n{page.text()}"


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
    flag("--keep-stage", "take over the staged edits of an earlier agent of this name"),
    show=_show_new,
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
    return new_agent(human, spec, options.base, options.keep_stage)


@COMMANDS.add("agent show", "Show an agent's token and the state of its lane", "docs", _AGENT)
def _agent_show(human: Human, options: Namespace) -> Json:
    from tovio.human.agents import show_agent

    return show_agent(human, options.name)


@COMMANDS.add("agent list", "List the agents", show=reports.agents)
def _agent_list(human: Human, options: Namespace) -> Json:
    from tovio.human.status import list_agents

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


@COMMANDS.add(
    "agent reset",
    "Restart a lane from a base that has its work",
    "docs",
    _AGENT,
    _FORCE,
    one("--base", "the branch to restart from, if not its token's", metavar="BRANCH"),
    show=reports.reset,
)
def _agent_reset(human: Human, options: Namespace) -> Json:
    from tovio.human.update import reset

    return reset(human, options.name, options.force, options.base)


@COMMANDS.add("agent restore", "Put back the staged edits that were last set aside", "docs", _AGENT)
def _agent_restore(human: Human, options: Namespace) -> Json:
    from tovio.human.agents import restore_agent

    return restore_agent(human, options.name)


@COMMANDS.add(
    "agent remove",
    "Revoke an agent whose work has landed, and delete its lane",
    "docs",
    _AGENT,
    _FORCE,
    show=reports.remove,
    changes_trust=True,
)
def _agent_remove(human: Human, options: Namespace) -> Json:
    from tovio.human.update import remove

    return remove(human, options.name, options.force)
