"""One run of a check, in two steps: preparing it reads the repository, and running it does not."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager

from tovio.aliases import Json
from tovio.checks import sandbox
from tovio.checks.check import Check
from tovio.checks.copies import Files, laid_out
from tovio.checks.host import Host
from tovio.checks.mounts import check_mounts
from tovio.checks.process import Outcome, Watch
from tovio.errors import TovioError
from tovio.git.repository import Repository
from tovio.git.tree import Tree
from tovio.lanes.lane import View
from tovio.trust.branch import Trust
from tovio.trust.permit import PolicyPermit
from tovio.trust.registry import Chain

MAX_ARGUMENT_BYTES = 100_000
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


def files_of_lane(repo: Repository, view: View, permit: PolicyPermit, chain: Chain, former: Collection[str]) -> Files:
    """The clear files that a token may read, as its lane and its stage have them.

    `former` are the paths at which the lane still has in clear what its base has sealed since.
    """
    trust, staged = permit.trust, {path: edit.new for path, edit in view.edits.items()}

    def shows(path: str) -> bool:
        return permit.in_scope(path, "read") and not trust.is_filtered(path) and path not in former

    rules = trust.filtered, sorted(former), [token.signature for token in chain.tokens]
    return Files(repo.tree_of(view.tip), staged, view.read_many, shows, rules)


def files_of_commit(repo: Repository, trust: Trust, commit: str | None) -> Files:
    """All the clear files of a commit."""
    return Files(repo.tree_of(commit), {}, repo.read_many, lambda p: not trust.policy_for(p), list(trust.protected))


@contextmanager
def prepared(
    repo: Repository, trust: Trust, check: Check, owner: str, files: Files, arguments: Sequence[str] = ()
) -> Iterator[Callable[[Watch], Json]]:
    """Lay the files out in the owner's copy, and give the function that runs the check on them."""
    if any("\0" in argument or re.search("[\ud800-\udfff]", argument) for argument in arguments):
        raise TovioError("bad-arguments", problem="An argument is Unicode text without NUL.")
    if sum(len(argument.encode()) + 8 for argument in arguments) > MAX_ARGUMENT_BYTES:
        raise TovioError("too-large", what="`arguments`", limit=f"{MAX_ARGUMENT_BYTES} bytes")
    if check.mounts:
        check_mounts(repo, trust, check, Tree(repo, files.tree).apply(files.staged))
    if not check.sandbox:
        sandbox.find_bubblewrap()

    def run(watch: Watch) -> Json:
        if check.sandbox:
            return _result(check, sandbox.run_in_own_sandbox(repo.root, check, folder, arguments, watch))
        return _result(check, sandbox.run_in_bubblewrap(Host(repo, check), check, folder, arguments, watch))

    with laid_out(repo, owner, files, check.timeout) as folder:
        yield run


def _result(check: Check, outcome: Outcome) -> Json:
    result = {
        "passed": outcome.exit_code == 0,
        "exit_code": outcome.exit_code,
        "output": _COLOUR.sub("", outcome.output),
    }
    return result | ({"timed_out_after": check.timeout} if outcome.exit_code is None else {})
