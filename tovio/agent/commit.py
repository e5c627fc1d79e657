"""Turning a stage into a signed commit on its lane."""

from __future__ import annotations

from functools import partial

from mcpcore.enforcement import Prohibition
from tovio.agent.edit import plan_write, utf8
from tovio.agent.permit import AgentPermit
from tovio.aliases import Json
from tovio.errors import TovioError
from tovio.git.tree import build, printable
from tovio.lanes.changes import read_change, record
from tovio.lanes.lane import Edit, Plan, View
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
    if not message.strip() or "\0" in message:
        raise TovioError("bad-arguments", problem="`message` must say something, and hold no NUL.")
    repo, session = permit.repo, permit.session
    while True:
        with repo.db.transaction():
            # A revocation takes this lock too, so it comes either before this check or after the lane has moved.
            permit = AgentPermit(session)
            edits = _own_edits(permit)
            if not _resealing(permit, edits, permit.view).put:
                oid = _write(permit, edits, message, rationale, seal, manifest_hash)
                session.lane.advance(permit.trust, permit.view, oid)
                break
            # It is staged on its own first, so that after a crash the stage equals whatever the lane was given.
            permit.stage(partial(_resealing, permit, edits))
    change = read_change(repo, permit.trust, oid)
    return {
        "change_id": change.id,
        "commit": change.hash,
        "git_commit": oid,
        "branch": session.lane.name,
        "verified": not Verifier(repo, permit.trust, session.lane.name).problems(oid),
    }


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


def _resealing(permit: AgentPermit, edits: dict[str, Edit], view: View) -> Plan:
    """Seal under today's key whatever was staged before a policy, or before a rotation."""
    plans = []
    for path, (old, new) in edits.items():
        if new and new != old and new.kind == "file" and (policy := permit.trust.policy_for(path)):
            blob = view.read(new.oid)
            seal = seal_of(blob)
            if blob and (not seal or seal.key != policy.key or is_outdated(blob)):
                plans.append(plan_write(permit, path, new.mode, permit.session.keyring.open(blob)))
    return Plan().and_then(plans)


def _write(
    permit: AgentPermit, edits: dict[str, Edit], message: str, rationale: str | None, seal: bool | None, manifest: str
) -> str:
    repo, session, view, leaf = permit.repo, permit.session, permit.view, permit.tokens.leaf
    batch = repo.batch()
    view.add_staged(edits, batch)
    tree = build(repo, repo.tree_of(view.tip), {path: edit.new for path, edit in edits.items()}, batch)
    if seal is None:
        seal = any(map(permit.trust.policy_for, edits))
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
    return oid
