"""A detached work tree that shows a lane with its stage, so that tests can run while the agent works.

The tests are the agent's own code, so what its token has no key for stays sealed there.
"""

from __future__ import annotations

import os
from pathlib import Path

from tovio.aliases import Json
from tovio.errors import TovioError
from tovio.git.objects import format_commit
from tovio.git.process import Git
from tovio.git.repository import Repository
from tovio.git.tree import Tree, build, printable
from tovio.gitfilter.lane_copy import LaneCopy, read_mark, write_mark
from tovio.gitfilter.worktree import check_out_again, tracked
from tovio.human.human import Human
from tovio.human.lanes import find_lane
from tovio.lanes.former_paths import former_paths
from tovio.trust.branch import Trust
from tovio.trust.registry import all_chains
from tovio.trust.sealing import is_sealed


def checkout(human: Human, name: str, directory: str) -> Json:
    repo, directory = human.repo, os.path.realpath(directory)
    lane, commit, base_tip = find_lane(human, name)
    keys = _keys_of(human, lane.name)
    with repo.db.transaction():
        view = lane.view(human.trust)
        if view.edits:
            batch = repo.batch()
            view.add_staged(view.edits, batch)
            parents = [view.tip] if view.tip else []
            commit = batch.add("commit", format_commit(view.tree.save(batch), parents, "tovio", "", "Staged edits\n"))
            repo.write(batch)
    if not commit:
        raise TovioError("not-found", what="commit or staged edit on", name=lane.name)
    if left_out := _sealed_since(human, commit, base_tip, keys):
        commit = _without(repo, commit, left_out)
    copy, git = LaneCopy(commit, keys), Git(directory)
    if not os.path.isdir(directory) or not os.listdir(directory):
        repo.git.run("worktree", "add", "--quiet", "--force", "--no-checkout", "--detach", directory, commit)
        _prepare(git, copy)
        workers = git.run("config", "--default=0", "checkout.workers")  # 0 is one for each core
        git.run("-c", f"checkout.workers={workers}", "reset", "--quiet", "--hard")
    else:
        is_work_tree = directory in (os.path.realpath(tree["worktree"]) for tree in repo.work_trees())
        if not is_work_tree or not (earlier := read_mark(_git_directory(git))):
            raise TovioError("path-taken", path=directory, problem="is neither empty nor made by `tovio checkout`")
        _refuse_local_work(human, git, earlier)
        git.run("checkout", "--quiet", "--detach", "--no-overwrite-ignore", commit)
        _prepare(git, copy)
        # The token's keys, or the policies, may have changed since a file was written.
        check_out_again(git, _filtered_files(git, human.trust))
    result = {"lane": lane.name, "directory": directory, "git_commit": commit, "staged": len(view.edits)}
    hidden = {"sealed": _hide_secrets(human, git), "left_out": list(map(printable, left_out))}
    return result | {how: paths for how, paths in hidden.items() if paths}


def _sealed_since(human: Human, commit: str, base_tip: str | None, keys: list[str]) -> list[str]:
    """The lane's clear files that its base has since moved under a policy whose key the token lacks."""
    repo, trust = human.repo, human.trust
    former = former_paths(repo, trust, [base_tip], [commit]) if trust.filtered and base_tip else {}
    granted, tree = {trust.state.keys[key] for key in keys}, Tree(repo, repo.tree_of(commit))
    return sorted(path for path, policy in former.items() if policy not in granted and tree.file(path))


def _without(repo: Repository, commit: str, paths: list[str]) -> str:
    batch = repo.batch()
    tree = build(repo, repo.tree_of(commit), dict.fromkeys(paths), batch)
    oid = batch.add("commit", format_commit(tree, [commit], "tovio", "", "Leave out what has been sealed since\n"))
    repo.write(batch)
    return oid


def _keys_of(human: Human, lane: str) -> list[str]:
    """The keys that the lane's live token was given, of policies that are still in force."""
    trust = human.trust
    holders = [chain.leaf.signing_key for chain in all_chains(human.repo, trust, lane) if chain.state == "live"]
    rows = human.repo.db.execute("SELECT key_id FROM wraps WHERE holder = ?", holders[-1]) if holders else []
    return sorted(key for (key,) in rows if trust.state.keys.get(key) in trust.policies)


def _prepare(git: Git, copy: LaneCopy) -> None:
    write_mark(_git_directory(git), copy)
    if copy.keys:
        os.chmod(git.directory, 0o700)  # before any plaintext is written there


def _refuse_local_work(human: Human, git: Git, earlier: LaneCopy) -> None:
    """A refreshed copy equals the lane, and no edit or commit is thrown away to make it so."""
    rows = git.run("status", "--porcelain", "-z", "--no-renames", "--untracked-files=no").split("\0")[:-1]
    if rows:
        paths = ", ".join(printable(row[3:]) for row in rows[:10])
        problem = f"has edits of its own, in {paths}. Keep them elsewhere, and run `git reset --hard` there"
        raise TovioError("path-taken", path=git.directory, problem=problem)
    head = git.run("rev-parse", "HEAD")
    if earlier.commit not in (None, head) and not human.repo.refs(f"--contains={head}"):
        problem = "has commits of its own. Keep them with `git branch NAME` there"
        raise TovioError("path-taken", path=git.directory, problem=problem)


def _hide_secrets(human: Human, git: Git) -> list[str]:
    """Makes each opened file private to its user, and returns those that stay sealed."""
    sealed = []
    for path in _filtered_files(git, human.trust):
        file = Path(git.directory, path)
        if is_sealed(file.read_bytes()):
            sealed.append(printable(path))
        else:
            file.chmod(file.stat().st_mode & 0o700)
    return sealed


def _filtered_files(git: Git, trust: Trust) -> list[str]:
    paths = filter(trust.is_filtered, tracked(git, trust.filtered))
    return [path for path in paths if os.path.isfile(os.path.join(git.directory, path))]


def _git_directory(git: Git) -> str:
    return git.run("rev-parse", "--absolute-git-dir")
