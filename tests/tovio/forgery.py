"""Commits made outside the tools, by someone who holds a token's secret and has a shell."""

import json

from tovio.git.objects import FILE, Entry, format_tree
from tovio.git.tree import Tree
from tovio.lanes.changes import record
from tovio.trust.identity import Identity
from tovio.trust.trailers import sign_commit


def forge(agent, files, *, on=None, parents=None, tree=None, **fields):
    """Put a properly signed commit on a lane, with no check at all. None deletes."""
    session = agent.session
    repo, leaf, batch = session.repo, session.tokens.leaf, session.repo.batch()
    lane = on or leaf.lane
    tip = repo.tip(lane)
    changed = Tree(repo, repo.tree_of(tip))
    for path, content in files.items():
        changed.put(path, None if content is None else Entry(FILE, batch.add("blob", content)))
    chain = [token._asdict() for token in session.tokens.tokens]
    trailers = record(leaf.lane, leaf.agent, model=leaf.model, task=leaf.task, chain=chain) | fields
    commit = sign_commit(
        session.keys, leaf.name, leaf.agent, tree or changed.save(batch), parents or [tip], "Forged", trailers
    )
    oid = batch.add("commit", commit)
    repo.write(batch)
    repo.move(lane, oid, tip)
    return oid


def identity_of(project):
    stored = json.loads((project.home / "identity.json").read_text())
    return Identity(bytes.fromhex(stored["secret"]), stored["name"])


def rewrite(project, branch, change):
    """Replace a branch's tip with a commit whose bytes have been changed."""
    original = project.blob(branch)
    assert change(original) != original
    oid = project.git("hash-object", "-w", "-t", "commit", "--stdin", stdin=change(original))
    project.git("update-ref", f"refs/heads/{branch}", oid)


def assert_does_not_land(project, lane, why):
    before = project.tip("main")
    for command in "verify", "land":
        envelope = project.refusal(command, lane)
        assert envelope["code"] == "TVO-LANE-007" and why in envelope["cause"], envelope
    assert project.tip("main") == before


def stored_trust(repo, commit):
    return json.loads(repo.read(repo.tree(repo.tree_of(commit))["trust.json"].oid))


def forge_trust(repo, human, parent, stored, message):
    """A signed commit of the trust branch whose `trust.json` is any JSON at all."""
    batch = repo.batch()
    tree = batch.add("tree", format_tree({"trust.json": Entry(FILE, batch.add("blob", json.dumps(stored).encode()))}))
    commit = sign_commit(human, human.name, human.did, tree, filter(None, [parent]), message, {"signer": human.did})
    oid = batch.add("commit", commit)
    repo.write(batch)
    return oid
