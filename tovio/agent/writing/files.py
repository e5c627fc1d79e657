"""Writing, deleting and moving whole files and directories, and throwing staged edits away."""

from __future__ import annotations

import binascii
from posixpath import basename

from tovio.agent.permit import AgentPermit
from tovio.agent.places import existing_file, files_under, refuse_submodule
from tovio.agent.seen import version_of
from tovio.agent.writing.conflict_text import blend, hides_base_edits, is_unblended
from tovio.agent.writing.draft import KNOWN, MERGED, Draft, stage, utf8
from tovio.aliases import Json
from tovio.errors import TovioError
from tovio.git.content import LFS_POINTER_SIZES, Content, kind_of
from tovio.git.objects import EXECUTABLE, FILE, Entry
from tovio.git.process import encode
from tovio.git.tree import as_tree, lies_in, printable
from tovio.lanes.lane import MAX_FILE_BYTES
from tovio.syntax.errors import introduced_error

MAX_NAME_BYTES = 255
MAX_DEPTH = 100


def write_file(permit: AgentPermit, path: str, content: str, encoding: str, executable: bool | None) -> Json:
    data = _from_base64(content) if encoding == "base64" else utf8("content", content)

    def fill(draft: Draft) -> Json:
        view = draft.view
        name = view.tree.spelling(path)
        if old := view.tree.file(name):
            is_small = old.kind == "file" and next(view.sizes([old.oid])) in LFS_POINTER_SIZES
            check_ordinary(name, old, view.read(old.oid) if is_small else b"")
        else:
            _check_new(draft, name)
            _check_not_ignored(draft, name)
        knowledge = draft.knowledge(name)
        is_merged = knowledge == MERGED and name in view.conflicts
        notes = rewrite(draft, name, data, KNOWN, executable, blends=is_merged)
        if knowledge != KNOWN and not is_merged and version_of(draft.files[name]) != version_of(old):
            raise _stale([name])
        return notes

    notes = stage(permit, fill)
    return {"path": printable(path), "bytes": len(data), **outcome(permit, path), **notes}


def rewrite(
    draft: Draft, path: str, text: Content, knowledge: str | None, executable: bool | None = None, blends: bool = False
) -> Json:
    """Puts an agent's text at a path, and returns what to tell the agent about it.

    In a conflict, the text is merged with the base's other edits if the file still lacks them, or if it `blends`.
    """
    old, notes = draft.view.tree.file(path), {}
    mode, text = old.mode if old else FILE, draft.as_git_would_store(path, text)
    if blends or is_unblended(draft.view, path):
        mode, blended = blend(draft, path, mode, text)
        if blended != text:
            notes["note"] = "The base's other edits to this file were merged into your text. Read it to see them."
            knowledge = None if knowledge is None else MERGED
        text = blended
    if executable is not None:
        mode = EXECUTABLE if executable else FILE
    draft.put(path, draft.blob(path, mode, text), knowledge)

    def before() -> Content:
        # Without the right to read, the agent is told of every error, which says nothing about the old text.
        is_open = old and "read" in draft.permit.operations and path not in draft.permit.former
        return draft.permit.reveal(draft.view, path, old)[0] if is_open else b""

    resolves = {"resolves_conflict": True} if path in draft.view.conflicts else {}
    return {**notes, **resolves, **({"syntax_error": error} if (error := introduced_error(path, before, text)) else {})}


def set_executable(permit: AgentPermit, path: str, executable: bool) -> Json:
    def fill(draft: Draft) -> None:
        name = draft.view.tree.spelling(path)
        entry = existing_file(draft.view.tree, name)
        check_ordinary(name, entry, b"")
        refuse_open_conflict(draft, name)
        draft.put(name, entry._replace(mode=EXECUTABLE if executable else FILE), draft.knowledge(name))

    stage(permit, fill)
    return {"path": printable(path), "executable": executable, **outcome(permit, path)}


def delete_file(permit: AgentPermit, path: str) -> Json:
    def fill(draft: Draft) -> Json:
        view = draft.view
        name = view.tree.spelling(path)
        # To delete what the lane had deleted resolves that conflict.
        paths = [name] if name in view.conflicts and not view.tree.get(name) else list(_files_at(draft, name))
        permit.require("delete", paths=paths)
        for each in paths:
            draft.put(each, None, KNOWN)
        if stale := [each for each in paths if draft.knowledge(each) != KNOWN]:
            raise _stale(stale)
        for each in paths:
            if hides_base_edits(draft, each):
                raise TovioError("unseen-base-edits", path=printable(each))
        return {} if paths == [name] else {"files": len(paths)}

    return {"path": printable(path), "deleted": True, **stage(permit, fill)}


def move_file(permit: AgentPermit, source: str, destination: str) -> Json:
    def fill(draft: Draft) -> Json:
        old, new = draft.view.tree.spelling(source), draft.view.tree.spelling(destination)
        files = _files_at(draft, old)
        targets = {path: new + path[len(old) :] for path in files}
        permit.require("write", "delete", paths=[*targets, *targets.values()])
        _check_new(draft, new, leaving=old)
        notes: Json = {} if old in files else {"files": len(files)}
        for path, entry in files.items():
            notes |= _move(draft, path, targets[path], entry)
        return notes

    return {"source": printable(source), "destination": printable(destination), "staged": True, **stage(permit, fill)}


def _move(draft: Draft, source: str, destination: str, entry: Entry) -> Json:
    permit, view, knowledge, notes = draft.permit, draft.view, draft.knowledge(source), {}
    _check_same_policy(permit, source, destination)
    _check_length(destination)
    if not (basename(source) == basename(destination) and draft.rules.is_ignored(source)):  # else a human forced it in
        _check_not_ignored(draft, destination)
    draft.put(source, None, KNOWN)
    if source in permit.former:
        raise TovioError("other-policy", source=printable(source), destination=printable(destination))
    if permit.trust.policy_for(source):
        permit.require("read")
    before, after = draft.filter_of(source), draft.filter_of(destination)
    if before != after:  # under one filter, the stored bytes stay right
        raise TovioError("other-filter", path=printable(source if before else destination), filter=before or after)
    if entry.kind == "file" and not after and next(view.sizes([entry.oid])) <= MAX_FILE_BYTES:
        (content,) = permit.reveal(view, source, entry)
        mode, text = blend(draft, source, entry.mode, content) if is_unblended(view, source) else (entry.mode, content)
        if text != content:
            notes["note"] = "The base's other edits were merged into the file. Read it to see them."
            knowledge = None
        entry = draft.blob(destination, mode, draft.as_git_would_store(destination, text, source))
    draft.put(destination, entry, knowledge)
    return notes


def discard_changes(permit: AgentPermit, places: list[str] | None) -> Json:
    def fill(draft: Draft) -> Json:
        view = draft.view
        draft.discarded = sorted(
            path
            for path in {*view.edits, *view.choices}
            if permit.in_scope(path) and (places is None or any(lies_in(path, place) for place in places))
        )
        draft.choices = {path: kept for path, kept in view.choices.items() if path not in draft.discarded}
        for path in draft.discarded:
            if path in view.edits and draft.knowledge(path) is not None:
                draft.seen[path] = version_of(view.edits[path].old)
        return {"discarded": list(map(printable, draft.discarded))}

    return stage(permit, fill)


def outcome(permit: AgentPermit, path: str) -> Json:
    """A file that is put back as it was committed is no longer staged."""
    sealed = {"sealed": True} if permit.trust.policy_for(path) else {}
    return {"staged": permit.view.tree.spelling(path) in permit.view.edits, **sealed}


def check_ordinary(path: str, entry: Entry, content: Content) -> None:
    if (kind := kind_of(entry, content)) != "file":
        raise TovioError("not-a-file", path=printable(path), kind=kind)


def refuse_open_conflict(draft: Draft, path: str) -> None:
    """Refuses a change that would resolve a conflict without meaning to."""
    if path in draft.view.conflicts and path not in draft.view.edits:
        lane = draft.permit.session.lane.name
        raise TovioError("conflicts", lane=lane, paths=[printable(path)], remedy="Resolve them first.")


def _files_at(draft: Draft, path: str) -> dict[str, Entry]:
    """The file at a path, or all the files of the directory there. The whole of a directory in scope is in scope."""
    if path and as_tree(draft.view.tree.get(path)) is not None:
        return dict(files_under(draft.permit, path))
    return {path: existing_file(draft.view.tree, path)}


def _from_base64(text: str) -> bytes:
    try:
        return binascii.a2b_base64("".join(text.split()), strict_mode=True)
    except ValueError as error:
        raise TovioError("bad-arguments", problem=f"`content` is not base64: {error}.") from None


def _stale(paths: list[str]) -> TovioError:
    remedy = "Read each file again in full with `read_file`, and then repeat this call."
    return TovioError("stale-write", paths=list(map(printable, paths)), remedy=remedy)


def _check_same_policy(permit: AgentPermit, source: str, destination: str) -> None:
    if permit.trust.policy_for(source) != permit.trust.policy_for(destination):
        raise TovioError("other-policy", source=printable(source), destination=printable(destination))


def _check_not_ignored(draft: Draft, path: str) -> None:
    if draft.is_ignored(path):
        raise TovioError("ignored", path=printable(path))


def _check_new(draft: Draft, path: str, leaving: str | None = None) -> None:
    _check_length(path)
    if not (leaving and lies_in(path, leaving)):
        refuse_submodule(draft.view.tree, path.rpartition("/")[0])
    draft.view.tree.check_room(path, leaving)


def _check_length(path: str) -> None:
    names = encode(path).split(b"/")
    if not path or len(names) > MAX_DEPTH or max(map(len, names)) > MAX_NAME_BYTES:
        problem = f"A file's path has 1 to {MAX_DEPTH} names, each of at most {MAX_NAME_BYTES} bytes."
        raise TovioError("bad-path", problem=problem)
