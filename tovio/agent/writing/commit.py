"""Turning a stage into a signed commit on its lane."""

from __future__ import annotations

import re
from functools import partial

from mcpcore.enforcement import Prohibition
from tovio.agent.permit import AgentPermit
from tovio.agent.writing.draft import Draft, stage, utf8
from tovio.aliases import Json
from tovio.errors import TovioError
from tovio.git.objects import Entry
from tovio.git.tree import build, lineage, printable
from tovio.lanes.changes import read_change, record
from tovio.lanes.lane import Edit
from tovio.lanes.rationale import seal_rationale
from tovio.lanes.verify import Verifier, require_edit
from tovio.trust.sealing import is_outdated, seal_of
from tovio.trust.trailers import sign_commit

MAX_MESSAGE_BYTES = 20_000
_READ_BY_FSCK = Prohibition(["**/.gitmodules", "**/.gitattributes"])


def commit(permit: AgentPermit, message: str, rationale: str | None, seal: bool | None, manifest_hash: str) -> Json:
    for argument, text in ("message", message), ("reasoning_summary", rationale or ""):
        if len(utf8(argument, text)) > MAX_MESSAGE_BYTES:
            raise TovioError("too-large", what=f"`{argument}`", limit=f"{MAX_MESSAGE_BYTES} bytes")
    message = message.replace("\r\n", "\n")
    if not message.strip() or re.search(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", message):
        problem = "`message` must say something, and hold no control character but tabs and line ends."
        raise TovioError("bad-arguments", problem=problem)
    repo, session = permit.repo, permit.session
    while not (oid := _attempt(permit, message, rationale, seal, manifest_hash)):
        permit = AgentPermit(session)
    session.lane.view(permit.trust, oid)  # which takes what was committed off the stage
    change = read_change(repo, permit.trust, oid)
    return {
        "change_id": change.id,
        "commit": change.hash,
        "git_commit": oid,
        "branch": session.lane.name,
        "verified": not Verifier(repo, permit.trust, session.lane.name).problems(oid),
    }


def _attempt(permit: AgentPermit, message: str, rationale: str | None, seal: bool | None, manifest: str) -> str | None:
    """The commit, or None if the stage, the lane or the trust changed while it was being made.

    All the long work is done without the lock, so that neither a revocation nor another agent waits for it.
    """
    view, edits = permit.view, _own_edits(permit)
    try:
        if _apply_todays_rules(edits, Draft(permit, view)):
            # This is staged on its own first, so that after a crash the stage equals whatever the lane was given.
            stage(permit, partial(_apply_todays_rules, edits))
            return None
        oid = _write(permit, edits, message, rationale, seal, manifest)
    except TovioError as error:
        if error.reason == "lane-moved":
            return None
        raise
    with permit.repo.db.transaction():
        # A revocation takes this lock too, so it comes either before this check or after the lane has moved.
        now = AgentPermit(permit.session)
        if (now.trust.tip, now.view.key) != (permit.trust.tip, view.key):
            return None
        permit.session.lane.move(view, oid)
    return oid


def _own_edits(permit: AgentPermit) -> dict[str, Edit]:
    """The staged edits in scope, checked again. An earlier agent of the same name may have left others."""
    view = permit.view
    edits = {path: edit for path, edit in view.edits.items() if permit.in_scope(path)}
    if not edits:
        raise TovioError("nothing-staged")
    resolved = view.conflicts.keys() & edits.keys()
    for path, edit in edits.items():
        require_edit(permit, path, edit.new, resolved)
    if stale := sorted(printable(path) for path, edit in edits.items() if edit.old != view.committed.file(path)):
        raise TovioError("stale-edit", paths=stale)
    return edits


def _apply_todays_rules(edits: dict[str, Edit], draft: Draft) -> bool:
    """Policies, keys, attributes and ignore rules may have changed since staging. Returns whether any file has to."""
    view = draft.view
    sides = (side for conflict in view.conflicts.values() for side in (conflict.ours, conflict.theirs))
    in_git = {entry.oid for entry in (*(edit.old for edit in edits.values()), *sides) if entry}
    for path, (old, new) in edits.items():
        if view.edits.get(path) != (old, new):  # another server has changed it
            continue
        draft.require_same_attributes(path, new)
        if not new or new == old or new.kind != "file":
            continue
        is_taken_over = new.oid in in_git or any(place in view.conflicts for place in lineage(path)[:-1])
        if entry := _resealed(draft, path, new) or (None if is_taken_over else _converted(draft, path, new)):
            draft.put(path, entry, draft.knowledge(path))
    return bool(draft.files)


def _resealed(draft: Draft, path: str, entry: Entry) -> Entry | None:
    if policy := draft.permit.trust.policy_for(path):
        blob = draft.read(entry.oid)
        seal = seal_of(blob)
        if blob and (not seal or seal.key != policy.key or is_outdated(blob)):
            return draft.blob(path, entry.mode, draft.permit.session.keyring.open(blob))
    return None


def _converted(draft: Draft, path: str, entry: Entry) -> Entry | None:
    if draft.is_ignored(path):
        raise TovioError("ignored", path=printable(path))
    content = draft.read(entry.oid)
    stored = draft.as_git_would_store(path, content)
    return None if stored == content else draft.blob(path, entry.mode, stored)


def _write(
    permit: AgentPermit, edits: dict[str, Edit], message: str, rationale: str | None, seal: bool | None, manifest: str
) -> str:
    repo, session, view, leaf = permit.repo, permit.session, permit.view, permit.tokens.leaf
    batch = repo.batch()
    view.add_staged(edits, batch)
    tree = build(repo, repo.tree_of(view.tip), {path: edit.new for path, edit in edits.items()}, batch)
    if seal is None:
        seal = bool(leaf.grants)  # a token that holds a key may have read what it opens
    fields = record(
        leaf.lane,
        leaf.agent,
        model=leaf.model,
        task=leaf.task,
        prompt_hash=session.prompt_hash,
        session_id=session.id,
        tool_manifest_hash=manifest,
        rationale=None if seal else rationale,
        sealed_rationale=seal and rationale and seal_rationale(permit.trust, session.keys, rationale),
        resolves=[path for path in view.conflicts if path in edits],
        conflicts=[conflict for path, conflict in view.conflicts.items() if path not in edits],
        chain=[token.as_json() for token in permit.tokens.tokens],
    )
    parents = [view.tip] if view.tip else []
    oid = batch.add("commit", sign_commit(session.keys, leaf.name, leaf.agent, tree, parents, message, fields))
    if any(map(_READ_BY_FSCK.matches, edits)):
        repo.fsck(batch)
    repo.write(batch)
    repo.read_ahead(batch.ids(b"commit", b"tree"))  # which the verifier will want
    return oid
