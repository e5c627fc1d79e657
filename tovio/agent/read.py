"""Reading one file, and listing them."""

from __future__ import annotations

import binascii
import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from tovio.agent.paging import PAGE_SIZE, Position, cursor_at, cut, fill, position_of
from tovio.agent.permit import AgentPermit
from tovio.agent.places import FILES_AT_ONCE, File, existing_file, files_matching, files_under, require_place
from tovio.agent.seen import version_of
from tovio.aliases import Json
from tovio.errors import TovioError
from tovio.git.content import LFS_POINTER_SIZES, Content, is_utf8, kind_of
from tovio.git.objects import EXECUTABLE
from tovio.git.tree import printable

_BINARY_PAGE_SIZE = PAGE_SIZE * 3 // 8  # base64 costs twice the tokens of code; a multiple of 3, so that pages join


class Excerpt(NamedTuple):
    text: str
    is_base64: bool
    notes: Json  # what the reader should know beyond the bytes


def read_file(
    permit: AgentPermit, path: str, staged: bool, first: int | None, last: int | None, cursor: str | None
) -> Excerpt:
    view = permit.view
    tree = view.tree if staged else view.committed
    path = tree.spelling(path)
    if not tree.get(path):
        permit.session.seen.note({path: version_of(None)})
        if path in view.edits:
            problem = "is staged for deletion: pass `staged: false` for the committed file"
            raise TovioError("path-not-found", path=printable(path), problem=problem if staged else "is only staged")
    entry = existing_file(tree, path)

    def load() -> tuple[Content, bool]:
        (content,) = permit.reveal(view, path, entry)
        return content, is_utf8(content)

    content, is_text = permit.while_paging(path, ("content", entry), load)
    start, stop = _span(content, first or 1, last)
    start, version = position_of(cursor, (start, entry.oid))
    if version != entry.oid:
        raise TovioError("bad-cursor")
    end = min(stop, cut(content, start) if is_text else start + _BINARY_PAGE_SIZE)

    notes: Json = {}
    if (kind := kind_of(entry, content)) != "file":
        notes["kind"] = kind
    if not staged and path in view.edits:
        notes["staged_edit"] = "This is the committed version. Omit `staged` for the one that is staged."
    elif path in view.conflicts and path not in view.edits:
        notes["conflict"] = "This is your side of a conflict. See `list_conflicts` before you change it."
    if end == len(content) and (first or 1) == 1:  # the whole file has now been given
        permit.session.seen.note({path: version_of(entry)})
    if end < stop:
        notes |= {"next_cursor": cursor_at((end, entry.oid)), "bytes_left": stop - end}
    piece = content[start:end]
    if is_text:
        return Excerpt(piece.decode(errors="replace"), False, notes)
    return Excerpt(binascii.b2a_base64(piece, newline=False).decode(), True, notes | {"encoding": "base64"})


def _span(content: Content, first: int, last: int | None) -> tuple[int, int]:
    """The offsets between which those lines lie."""
    if last is not None and last < first:
        raise TovioError("bad-arguments", problem="`end_line` is before `start_line`.")

    def after(lines: int) -> int:
        ends = islice(re.finditer(rb"\n", content), min(lines, len(content) + 1) - 1, None)
        return next((newline.end() for newline in ends), len(content))

    start = after(first - 1) if first > 1 else 0
    if first > 1 and start == len(content):
        lines = content.count(b"\n") + (content[-1:] not in (b"", b"\n"))
        raise TovioError("bad-arguments", problem=f"`start_line` is past the end of the file, which has {lines} lines.")
    return start, len(content) if last is None else after(last)


def list_files(permit: AgentPermit, place: str, glob: str | None, cursor: str | None) -> Json:
    start = position_of(cursor)[1]
    require_place(permit, place)
    files = files_matching(permit, glob, place, start) if glob else files_under(permit, place, start)
    return fill("files", _described(permit, files))


def _described(permit: AgentPermit, files: Iterator[File]) -> Iterator[tuple[Position, Json]]:
    view = permit.view
    while some := dict(islice(files, FILES_AT_ONCE)):
        policies = {path: permit.trust.policy_for(path) for path in some}
        oids = [entry.oid for path, entry in some.items() if entry.kind == "file" and not policies[path]]
        sizes = dict(zip(oids, view.sizes(oids), strict=True))
        small = [oid for oid, size in sizes.items() if size in LFS_POINTER_SIZES]
        contents = dict(zip(small, view.read_many(small), strict=True))
        for path, entry in some.items():
            policy, kind = policies[path], kind_of(entry, contents.get(entry.oid, b""))
            facts = {
                "size": None if policy else sizes.get(entry.oid),
                "kind": kind if kind != "file" else None,
                "executable": entry.mode == EXECUTABLE or None,
                "policy": policy and policy.name,
                "staged": path in view.edits or None,
                "name_is_not_utf8": printable(path) != path or None,
            }
            yield (0, path), {"path": printable(path)} | {k: fact for k, fact in facts.items() if fact is not None}
