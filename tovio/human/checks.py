"""`tovio check`: defining this clone's checks, and running them."""

from __future__ import annotations

import os
import shutil
import time
from collections.abc import Iterator, Sequence

from tovio.aliases import Json
from tovio.checks import sandbox
from tovio.checks.check import Check, all_checks, delete_check, find_check, save_check
from tovio.checks.copies import Files
from tovio.checks.host import Host, installation_of, is_inside
from tovio.checks.mounts import check_mounts, names_in_git
from tovio.checks.run import files_of_commit, files_of_lane, prepared
from tovio.errors import TovioError
from tovio.git.process import Git
from tovio.git.repository import Repository
from tovio.human.agents import chains_of
from tovio.human.human import Human
from tovio.lanes.former_paths import former_paths
from tovio.lanes.lane import Lane
from tovio.trust.identity import identity_path
from tovio.trust.permit import PolicyPermit
from tovio.trust.registry import check_name

MAX_TIMEOUT_SECONDS = 24 * 3600
_OWN_COPY = "human"


def add_check(
    human: Human,
    name: str,
    command: list[str],
    mounts: Sequence[str],
    timeout: int,
    required: bool,
    own_sandbox: list[str] | None,
) -> Json:
    """Define a check, or replace the one of that name."""
    repo, trust = human.repo, human.trust
    check_name(name)
    if not command or not command[0]:
        raise TovioError("bad-arguments", problem="Give the check's command after `--`.")
    if timeout > MAX_TIMEOUT_SECONDS:
        raise TovioError("too-large", what="The time limit", limit="a day")
    search_path = os.pathsep.join(folder for folder in os.get_exec_path() if os.path.isabs(folder))
    mounts = sorted({_from_root(repo, mount) for mount in mounts})
    check = Check(name, command, mounts, timeout, required, own_sandbox, search_path, os.path.dirname(identity_path()))
    if own_sandbox:
        sandbox.find_sandbox(own_sandbox[0], check)
        for mount in filter(os.path.isabs, mounts):
            problem = "lies outside the work tree: with --sandbox, your own command decides what else a check sees"
            raise TovioError("bad-mount", mount=mount, problem=problem)
    else:
        sandbox.find_bubblewrap()
        _check_program(repo, check)
        while more := set(_homes_in_work_tree(repo, check)) - set(check.mounts):
            check = check._replace(mounts=sorted({*check.mounts, *more}))
    check_mounts(repo, trust, check)
    for mount in check.mounts:
        if _is_tracked(repo, os.path.join(repo.root, mount)):
            raise TovioError("bad-mount", mount=mount, problem="holds a tracked file")
    save_check(repo, check)
    shown = [*check.mounts, *([] if own_sandbox else Host(repo, check).installations)]
    readable = f"Every agent that runs this check can read all that is in {', '.join(shown)}."
    return _describe(check) | ({"note": readable} if shown else {})


def _from_root(repo: Repository, typed: str) -> str:
    path = os.path.abspath(os.path.expanduser(typed))
    inside = (os.path.relpath(path, root).replace(os.sep, "/") for root in repo.roots if is_inside(path, root))
    return next(inside, path)


def _check_program(repo: Repository, check: Check) -> None:
    word = check.command[0]
    if not shutil.which(os.path.join(repo.root, word) if "/" in word else word, path=check.search_path):
        problem = (
            f"`{word}` is not a program on your PATH, or below the repository's root, where a check runs. "
            "For a line of shell, write `-- sh -c 'LINE'`."
        )
        raise TovioError("bad-arguments", problem=problem)


def _homes_in_work_tree(repo: Repository, check: Check) -> Iterator[str]:
    """The untracked installations in the work tree that the command runs from. These are mounts like any other."""
    for program in Host(repo, check).unmounted:
        if not _is_tracked(repo, program):
            above, packages, _ = program.partition("/node_modules/")
            home = above + packages if packages else installation_of(program)
            yield _from_root(repo, home if home and not _is_tracked(repo, home) else program)


def _is_tracked(repo: Repository, path: str) -> bool:
    places = names_in_git(repo, path) if repo.has_work_tree else ()
    return any(Git(folder).run("ls-files", "--", name) for folder, name in places)


def list_checks(human: Human) -> Json:
    return {"checks": [_describe(check) for check in all_checks(human.repo).values()]}


def _describe(check: Check) -> Json:
    return {name: value for name, value in check._asdict().items() if name not in ("search_path", "tovio_home")}


def remove_check(human: Human, name: str) -> Json:
    delete_check(human.repo, find_check(human.repo, name))
    return {"removed": name}


def run_check(human: Human, name: str, lane: str | None, arguments: Sequence[str]) -> Json:
    """Run a check as a lane's agent would, or else on the commit that is checked out."""
    repo, trust, check = human.repo, human.trust, find_check(human.repo, name)
    if not lane:
        return run_on_commit(human, check, repo.resolve("HEAD"), arguments)
    chain = chains_of(human, lane)[-1]
    permit = PolicyPermit([token.as_grant() for token in chain.tokens], trust, now=float("-inf"))
    view = Lane(repo, chain.leaf.lane, chain.leaf.base).view(trust)
    base_tip = repo.tip(chain.tokens[0].base)
    former = former_paths(repo, trust, [base_tip], [view.tip]) if trust.state.keys and base_tip and view.tip else {}
    return _run(human, check, chain.leaf.lane, files_of_lane(repo, view, permit, chain, former), arguments)


def run_on_commit(human: Human, check: Check, commit: str | None, arguments: Sequence[str] = ()) -> Json:
    """Run a check on all the clear files of a commit. If it fails, that is an error."""
    return _run(human, check, _OWN_COPY, files_of_commit(human.repo, human.trust, commit), arguments)


def _run(human: Human, check: Check, owner: str, files: Files, arguments: Sequence[str]) -> Json:
    human.repo.activity, began = f"running the check {check.name}", time.monotonic()
    with prepared(human.repo, human.trust, check, owner, files, arguments) as run:
        result = {"name": check.name, **run(lambda _: True), "seconds": round(time.monotonic() - began, 2)}
    if not result["passed"]:
        code = result["exit_code"]
        ending = f"was stopped after {check.timeout} s" if code is None else f"exited with {code}"
        raise TovioError("check-failed", **result, ending=ending)
    return result
