"""The commands that protect paths, show who read them, and delete what leaked."""

from __future__ import annotations

from argparse import Namespace
from typing import TYPE_CHECKING

from tovio.aliases import Json
from tovio.cli.command import Commands, flag, many, one
from tovio.errors import TovioError

if TYPE_CHECKING:
    from tovio.human.human import Human

COMMANDS = Commands()
_POLICY = one("name", "the policy's name")


@COMMANDS.add(
    "policy add",
    "Seal what is under some paths",
    "secrets --path 'secrets/**'",
    _POLICY,
    many("--path", "GLOB", "the paths to protect", required=True),
    flag("--clearance", "a token needs --secret-clearance as well as a grant"),
    changes_trust=True,
)
def _policy_add(human: Human, options: Namespace) -> Json:
    from tovio.human.policies import add_policy

    return add_policy(human, options.name, options.path, options.clearance)


@COMMANDS.add("policy list", "List the policies")
def _policy_list(human: Human, options: Namespace) -> Json:
    from tovio.human.policies import list_policies

    return list_policies(human)


@COMMANDS.add(
    "policy rotate",
    "Seal new content with a new key, which revoked tokens never had",
    "secrets",
    _POLICY,
    changes_trust=True,
)
def _policy_rotate(human: Human, options: Namespace) -> Json:
    from tovio.human.policies import rotate_policy

    return rotate_policy(human, options.name)


@COMMANDS.add("policy remove", "Stop protecting a policy's paths", "secrets", _POLICY, changes_trust=True)
def _policy_remove(human: Human, options: Namespace) -> Json:
    from tovio.human.policies import remove_policy

    return remove_policy(human, options.name)


@COMMANDS.add("audit", "Check and print the log of protected reads and of denials")
def _audit(human: Human, options: Namespace) -> Json:
    from tovio.trust.audit import read_log

    return read_log(human.repo)


@COMMANDS.add(
    "obliterate",
    "Delete an unlanded change, and those after it, for good",
    "HASH --confirm 'obliterate HASH'",
    one("hash", "a change id, `blake3:` hash or git id"),
    one("--confirm", "without it, list what would go"),
    changes_trust=True,
)
def _obliterate(human: Human, options: Namespace) -> Json:
    from tovio.human.obliterate import obliterate

    return obliterate(human, options.hash, options.confirm)


@COMMANDS.add(
    "unseal",
    "Stage in clear some files that were moved or copied out of a policy",
    "config/db.env",
    one("paths", "files or directories", nargs="*", metavar="PATH"),
    one(
        "--history",
        "instead, let a branch be pushed with the clear files from before their policy (default: the current one)",
        nargs="?",
        const="HEAD",
        metavar="BRANCH",
    ),
)
def _unseal(human: Human, options: Namespace) -> Json:
    from tovio.human.unseal import unseal, unseal_history

    if bool(options.history) == bool(options.paths):
        raise TovioError("bad-arguments", problem="Name some files, or else pass --history. See `tovio unseal --help`.")
    return unseal_history(human, options.history) if options.history else unseal(human, options.paths)
