"""`tovio unseal`: the deliberate way to commit or push in clear what was protected."""

from __future__ import annotations

import os

from tovio.aliases import Json
from tovio.errors import TovioError
from tovio.git.process import Git
from tovio.git.tree import printable
from tovio.gitfilter.push import clear_versions, unpushed
from tovio.gitfilter.seen import Seen
from tovio.gitfilter.worktree import put_in_index
from tovio.human.human import Human
from tovio.human.lanes import commit_named
from tovio.trust.sealing import as_stored


def unseal(human: Human, places: list[str]) -> Json:
    """Stages the files at these places in clear, and lets the hook pass exactly that content."""
    repo, trust, keyring, here = human.repo, human.trust, human.keyring, Git(os.getcwd())
    flags = "-z", "--full-name", "--cached", "--others", "--exclude-standard", "--error-unmatch"
    paths = sorted(set(here.run("ls-files", *flags, "--", *places).split("\0")[:-1]))
    for path in paths:
        if (policy := trust.policy_for(path)) and os.path.lexists(os.path.join(repo.root, path)):
            problem = (
                f"`{printable(path)}` is under the policy `{policy.name}`. Move it out first, or remove the policy."
            )
            raise TovioError("bad-arguments", problem=problem)
    here.run("add", "--", *places)
    here.run("add", "--renormalize", "--", *places)  # git takes a file that `git mv` brought for unchanged
    index, blobs = repo.index(), {}
    files = [path for path in paths if path in index and index[path].kind == "file"]
    for path in files:
        if sealed := as_stored(repo.read(index[path].oid)):
            blobs[path] = index[path].mode, bytes(keyring.open(sealed))
    for path, (_, plaintext) in blobs.items():
        with open(os.path.join(repo.root, path), "wb") as file:
            file.write(plaintext)
    if blobs:
        put_in_index(repo, blobs, {})
        repo.git.run("update-index", "-q", "--refresh", no=(1,))
    index, seen = repo.index(), Seen(repo)
    for path in files:
        seen.allow_in_clear(index[path].oid)
    return {"unsealed": list(map(printable, files)), "note": "They are staged in clear: commit them."}


def unseal_history(human: Human, branch: str) -> Json:
    """Lets the hook pass the protected files that the branch's unpushed commits have in clear."""
    repo = human.repo
    commits = unpushed(repo, [commit_named(repo, branch, "branch")])
    seen, versions = Seen(repo), list(clear_versions(repo, human.trust, commits))
    for version in versions:
        seen.allow_in_clear(version.entry.oid)
    human.guard_pushes()
    paths = sorted({printable(version.path) for version in versions})
    note = "A push now sends the earlier versions of these in clear."
    return {"unsealed": paths} | ({"note": note} if paths else {})
