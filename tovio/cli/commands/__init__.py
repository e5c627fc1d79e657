"""A module for each group of commands, with their arguments and their printing.

A command imports what it runs only when it runs, so that `--help` and other commands do not pay for it.
"""

from tovio.cli.commands import agents, checkout, checks, conventions, init, lanes, members, policies

COMMANDS = {
    name: command
    for group in (init, agents, lanes, checkout, checks, policies, members, conventions)
    for name, command in group.COMMANDS.items()
}
