"""Staging edits. Each is durable before it is acknowledged, and protected bytes are sealed before they are staged."""

from __future__ import annotations

import binascii
import re
from array import array
from bisect import bisect_left
from collections.abc import Mapping

from tovio.agent.conflict_text import blend, is_unblended
from tovio.agent.permit import AgentPermit
from tovio.agent.read import existing_file
from tovio.aliases import Json
from tovio.errors import TovioError
from tovio.git.content import LFS_POINTER_SIZES, Content, kind_of
from tovio.git.objects import FILE, Entry
from tovio.git.process import encode
from tovio.git.tree import lies_in, printable
from tovio.lanes.lane import MAX_FILE_BYTES, Plan, View

MAX_NAME_BYTES = 255
MAX_DEPTH = 100
MAX_REPLACEMENTS = 100_000


def write_file(permit: AgentPermit, path: str, content: str, encoding: str) -> Json:
    data = _from_base64(content) if encoding == "base64" else utf8("content", content)
    notes: Json = {}

    def plan(view: View) -> Plan:
        name = view.tree.spelling(path)
        if old := view.tree.file(name):
            is_small = old.kind == "file" and next(view.sizes([old.oid])) in LFS_POINTER_SIZES
            _check_ordinary(name, old, view.read(old.oid) if is_small else b"")
        else:
            _check_new(view, name)
        return _rewriting(permit, view, name, old.mode if old else FILE, data, notes)

    permit.stage(plan)
    return {"path": printable(path), "bytes": len(data), **_outcome(permit, path), **notes}


def edit_file(permit: AgentPermit, path: str, old_text: str, new_text: str, replace_all: bool) -> Json:
    old, new = (
        utf8(*argument).replace(b"\r\n", b"\n") for argument in (("old_text", old_text), ("new_text", new_text))
    )
    places: list[int] = []
    notes: Json = {}

    def plan(view: View) -> Plan:
        name = view.tree.spelling(path)
        entry = existing_file(view.tree, name)
        (content,) = permit.reveal(view, name, entry)
        _check_ordinary(name, entry, content)
        places[:] = _occurrences(content.replace(b"\r\n", b"\n"), old, replace_all, printable(name))
        _check_size(len(content) + len(places) * (len(new) - len(old)))
        return _rewriting(permit, view, name, entry.mode, _replace(content, places, old, new), notes)

    permit.stage(plan)
    return {"path": printable(path), "replacements": len(places), **_outcome(permit, path), **notes}


def delete_file(permit: AgentPermit, path: str) -> Json:
    def plan(view: View) -> Plan:
        name = view.tree.spelling(path)
        if name not in view.conflicts or view.tree.get(name):  # to delete what the lane had deleted resolves that
            existing_file(view.tree, name)
        return _resolving(permit, view, Plan({name: None}))

    permit.stage(plan)
    return {"path": printable(path), "deleted": True}


def move_file(permit: AgentPermit, source: str, destination: str) -> Json:
    policy = permit.trust.policy_for(source)
    if policy != permit.trust.policy_for(destination):
        raise TovioError("other-policy", source=printable(source), destination=printable(destination))
    notes: Json = {}

    def plan(view: View) -> Plan:
        old, new = view.tree.spelling(source), view.tree.spelling(destination)
        entry = existing_file(view.tree, old)
        _check_new(view, new, leaving=old)
        moved = Plan({new: entry})
        if policy:
            permit.require("read")
        if policy or is_unblended(view, old):
            (content,) = permit.reveal(view, old, entry)
            if entry.kind == "file":
                moved = plan_write(permit, new, *blend(permit, view, old, entry.mode, content, notes))
        return _resolving(permit, view, Plan({old: None}).and_then([moved]))

    permit.stage(plan)
    return {"source": printable(source), "destination": printable(destination), "staged": True, **notes}


def discard_changes(permit: AgentPermit, places: list[str] | None) -> Json:
    discarded: list[str] = []

    def plan(view: View) -> Plan:
        discarded[:] = sorted(
            path
            for path in {*view.edits, *view.choices}
            if permit.in_scope(path) and (places is None or any(lies_in(path, place) for place in places))
        )
        return Plan(discard=discarded, choices={p: kept for p, kept in view.choices.items() if p not in discarded})

    permit.stage(plan)
    return {"discarded": list(map(printable, discarded))}


def plan_write(permit: AgentPermit, path: str, mode: str, content: Content) -> Plan:
    """The plan that puts this content at the path, sealed if a policy covers it."""
    _check_size(len(content))
    policy = permit.trust.policy_for(path)
    blob = permit.session.keyring.seal(policy, content) if policy else bytes(content)
    _check_size(len(blob))  # a sealed file is a third larger, and must still be read
    oid = permit.repo.batch().add("blob", blob)
    return Plan({path: Entry(mode, oid)}, {oid: blob})


def utf8(argument: str, text: str) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError:
        raise TovioError("bad-arguments", problem=f"`{argument}` holds half of a surrogate pair.") from None


def _from_base64(text: str) -> bytes:
    try:
        return binascii.a2b_base64("".join(text.split()), strict_mode=True)
    except ValueError as error:
        raise TovioError("bad-arguments", problem=f"`content` is not base64: {error}.") from None


def _rewriting(permit: AgentPermit, view: View, path: str, mode: str, text: Content, notes: Json) -> Plan:
    return _resolving(permit, view, plan_write(permit, path, *blend(permit, view, path, mode, text, notes)))


def _resolving(permit: AgentPermit, view: View, plan: Plan) -> Plan:
    """An edit to a path in conflict resolves it, and so needs that operation too."""
    if not view.conflicts.keys().isdisjoint(plan.put):
        permit.require("conflict:resolve")
    return plan


def _outcome(permit: AgentPermit, path: str) -> Mapping[str, bool]:
    """A file that is put back as it was committed is no longer staged."""
    sealed = {"sealed": True} if permit.trust.policy_for(path) else {}
    return {"staged": permit.view.tree.spelling(path) in permit.view.edits, **sealed}


def _check_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise TovioError("too-large", what="The file", limit=f"{MAX_FILE_BYTES >> 20} MB")


def _check_ordinary(path: str, entry: Entry, content: Content) -> None:
    if (kind := kind_of(entry, content)) != "file":
        raise TovioError("not-a-file", path=printable(path), kind=kind)


def _check_new(view: View, path: str, leaving: str | None = None) -> None:
    names = encode(path).split(b"/")
    if not path or len(names) > MAX_DEPTH or max(map(len, names)) > MAX_NAME_BYTES:
        problem = f"A file's path has 1 to {MAX_DEPTH} names, each of at most {MAX_NAME_BYTES} bytes."
        raise TovioError("bad-path", problem=problem)
    view.tree.check_room(path, leaving)


def _occurrences(text: Content, old: bytes, replace_all: bool, path: str) -> list[int]:
    count = text.count(old)
    if not count:
        raise TovioError("edit-no-match", path=path)
    if not replace_all and text.find(old) != text.rfind(old):  # which also sees a second that overlaps the first
        raise TovioError("edit-ambiguous", path=path, matches=max(count, 2))
    if count > MAX_REPLACEMENTS:
        raise TovioError("too-large", what="The number of replacements", limit=MAX_REPLACEMENTS)
    places = [text.find(old)]
    while len(places) < count:
        places.append(text.find(old, places[-1] + len(old)))
    return places


def _replace(content: Content, places: list[int], old: bytes, new: bytes) -> bytes:
    """Replace at places that were counted with CRLF as LF. New lines end as the line that they are put in does."""
    # What both texts begin and end with is left alone, line ends and all.
    head = _in_common(old, new)
    tail = _in_common(old[head:][::-1], new[head:][::-1])
    removed, inserted = len(old) - head - tail, new[head : len(new) - tail]
    crlfs = array("q", (match.start() - count for count, match in enumerate(re.finditer(rb"\r\n", content))))
    last_newline = content.rfind(b"\n")
    parts: list[Content] = []
    position, newline = 0, -1
    for place in places:
        start, stop = (offset + bisect_left(crlfs, offset) for offset in (place + head, place + head + removed))
        if newline < start:
            newline = content.find(b"\n", start) if start <= last_newline else last_newline
        is_crlf = newline > 0 and content[newline - 1] == ord("\r")
        parts += [content[position:start], inserted.replace(b"\n", b"\r\n") if is_crlf else inserted]
        position = stop
    return b"".join([*parts, content[position:]])


def _in_common(one: bytes, other: bytes) -> int:
    """How many bytes the two begin with alike."""
    return next((n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))
