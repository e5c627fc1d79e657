"""A detached work tree that shows a lane with its stage, so that tests can run while the agent works."""

from __future__ import annotations

import os

from tovio.aliases import Json
from tovio.errors import TovioError
from tovio.git.objects import format_commit
from tovio.git.process import Git
from tovio.human.human import Human
from tovio.human.lanes import find_lane

_MARK = "tovio-checkout"  # a file in the work tree's git directory: only such a work tree is ever refreshed


def checkout(human: Human, name: str, directory: str) -> Json:
    repo, directory = human.repo, os.path.realpath(directory)
    lane, commit, _ = find_lane(human, name)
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
    if not os.path.isdir(directory) or not os.listdir(directory):
        repo.git.run("worktree", "add", "--quiet", "--force", "--detach", directory, commit)
        open(_mark_of(directory), "w").close()
    elif directory in (os.path.realpath(tree["worktree"]) for tree in repo.work_trees()) and os.path.exists(
        _mark_of(directory)
    ):
        Git(directory).run("checkout", "--quiet", "--detach", "--no-overwrite-ignore", commit)
    else:
        raise TovioError("path-taken", path=directory, problem="is neither empty nor made by `tovio checkout`")
    return {"lane": lane.name, "directory": directory, "git_commit": commit, "staged": len(view.edits)}


def _mark_of(directory: str) -> str:
    return os.path.join(Git(directory).run("rev-parse", "--absolute-git-dir"), _MARK)
