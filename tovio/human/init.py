"""Setting TOVIO up in a clone, and taking it out again."""

from __future__ import annotations

import re

from tovio.aliases import Json
from tovio.errors import TovioError
from tovio.git.repository import Repository
from tovio.gitfilter import attributes, hooks
from tovio.gitfilter.seen import Seen
from tovio.gitfilter.worktree import open_work_tree, show_as_changed
from tovio.human.human import Human
from tovio.human.members import own_identity
from tovio.human.policies import protect_files, refuse_overrides
from tovio.human.remote import Remote
from tovio.trust.branch import BRANCH, current_trust, fingerprint, remember_synced, write_state
from tovio.trust.policy_keys import first_state

OLDEST_GIT = 2, 36


def init(repo: Repository) -> Json:
    """Set the clone up, which is safe to do again. It opens sealed files, and stages what protected files lack."""
    version = repo.git.run("version")
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < OLDEST_GIT:
        raise TovioError("git", command="version", problem=f"this is {version}, and TOVIO needs 2.36 or later")
    identity, notes = own_identity(repo), Json()
    is_new = not repo.tip(BRANCH)
    for remote in repo.remotes()[:1] if is_new else ():
        try:
            remember_synced(repo, remote, Remote(repo, remote).fetch())
        except TovioError as error:
            notes["warning"] = f"`{remote}` could not be asked whether it has a trust branch. {error}"
    human = Human(repo)
    with repo.db.transaction():
        is_founder = not repo.tip_anywhere(BRANCH) and not repo.db.setting("trust")
        founding = is_founder and write_state(repo, identity, None, first_state(identity), "Start the trust branch")
        human.adopt(founding or human.trust.tip)
    attributes.configure(repo)
    attributes.share(repo)
    unhooked = hooks.install(repo)
    open_work_tree(repo, human.trust, human.keyring)
    if human.trust.policies and human.trust.is_human(identity.did):
        notes |= protect_files(human)
        refuse_overrides(repo, human.trust.protected)
    return {
        "trust": "created" if is_founder else "adopted" if is_new else "kept",
        "fingerprint": fingerprint(repo, human.trust.tip),
        "human": identity.did,
        "name": identity.name,
        "is_trusted": human.trust.is_human(identity.did),
        **notes,
        **(unhooked if human.trust.policies else {}),
    }


def uninstall(repo: Repository) -> Json:
    """Take out what git would run. Branches, keys and the database stay, so `init` undoes it."""
    trust = current_trust(repo)
    if trust.policies:
        raise TovioError("still-protected", policies=list(trust.policies))
    hooks.remove(repo)
    attributes.remove(repo)
    Seen(repo).clear()
    result: Json = {"uninstalled": True}
    if paths := show_as_changed(repo, trust.filtered):
        note = "These are sealed in git, and clear in your work tree. Commit them in clear, or stop tracking them."
        result |= {"still_sealed": paths, "note": note}
    return result
