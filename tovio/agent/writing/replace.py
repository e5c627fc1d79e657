"""Replacing text in files, while keeping their line ends, their encoding and every other byte."""

from __future__ import annotations

import re
from array import array
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import NamedTuple

from mcpcore.enforcement import normalize
from tovio.agent.paging import PAGE_SIZE, fill
from tovio.agent.permit import AgentPermit
from tovio.agent.places import clear_contents, existing_file, files_matching
from tovio.agent.writing.draft import Draft, check_size, stage, utf8
from tovio.agent.writing.files import check_ordinary, outcome, refuse_open_conflict, rewrite
from tovio.aliases import Json
from tovio.errors import TovioError
from tovio.git.content import Content, as_utf8, is_binary, is_utf8, wide_encoding
from tovio.git.tree import printable

MAX_EDITS = 1000
MAX_REPLACEMENTS = 100_000
_PATHS_NAMED = 100
_WORD_CHARACTER = re.compile(r"[\w$]")


class Replacement(NamedTuple):
    """One edit, of the file at `path` or of each file that `glob` matches."""

    old_text: str
    new_text: str
    path: str | None = None
    glob: str | None = None
    replace_all: bool = False
    whole_word: bool = False


def edit_file(permit: AgentPermit, edit: Replacement) -> Json:
    [result] = stage(permit, lambda draft: _Editor(draft).apply(edit).finish())
    return result | outcome(permit, edit.path or "")


def edit_files(permit: AgentPermit, edits: Sequence[Replacement]) -> Json:
    if len(edits) > MAX_EDITS:
        raise TovioError("too-large", what="The number of edits", limit=MAX_EDITS)
    for number, edit in enumerate(edits):
        if bool(edit.path) == bool(edit.glob):
            raise TovioError("bad-arguments", problem=f"`edits[{number}]` needs one of `path` and `glob`.")
    edits = [edit._replace(path=edit.path and normalize(edit.path, *permit.repo.roots)) for edit in edits]
    permit.require("read", "write", paths=[edit.path for edit in edits if edit.path])

    def apply(draft: Draft) -> Json:
        editor = _Editor(draft)
        for number, edit in enumerate(edits):
            with _naming_the_edit(number):
                editor.apply(edit)
        files = sorted(editor.finish(), key=lambda file: "syntax_error" not in file)
        shown = fill("files", (((0, ""), file) for file in files), room=PAGE_SIZE // 2)["files"]
        remarks = {
            "more_files": len(files) - len(shown),
            "unchanged_outside_scope": sorted(map(printable, editor.read_only))[:_PATHS_NAMED],
            "files_not_searched": len(editor.skipped),
        }
        total = sum(file["replacements"] for file in files)
        return {"replacements": total, "files": shown} | {name: fact for name, fact in remarks.items() if fact}

    return stage(permit, apply)


@contextmanager
def _naming_the_edit(number: int) -> Iterator[None]:
    try:
        yield
    except TovioError as error:
        error.context["edit"] = number
        raise


class _Editor:
    """Applies edits one after another, each to what the ones before it left."""

    def __init__(self, draft: Draft) -> None:
        self._draft, self._permit, self._view = draft, draft.permit, draft.view
        self._texts: dict[str, Content] = {}
        self._counts: Counter[str] = Counter()
        self.read_only: set[str] = set()  # files that a glob found the text in, but that may not be changed
        self.skipped: set[str] = set()  # files that a glob matched, but that could not be searched

    def apply(self, edit: Replacement) -> _Editor:
        old, new = (utf8(name, getattr(edit, name)).replace(b"\r\n", b"\n") for name in ("old_text", "new_text"))
        if edit.glob:
            found = sum(self._in_matched(path, content, old, new, edit) for path, content in self._matched(edit.glob))
        else:
            path = self._view.tree.spelling(edit.path or "")
            entry = existing_file(self._view.tree, path)
            content = self._texts[path] if path in self._texts else self._permit.reveal(self._view, path, entry)[0]
            check_ordinary(path, entry, content)
            self._draft.refuse_other_filter(path)
            found = self._replace(path, content, old, new, edit)
        if not found:
            raise TovioError("edit-no-match", path=printable(edit.glob or edit.path or ""))
        return self

    def finish(self) -> list[Json]:
        draft = self._draft
        return [
            {"path": printable(path), "replacements": self._counts[path]}
            | rewrite(draft, path, text, draft.knowledge(path))
            for path, text in self._texts.items()
        ]

    def _matched(self, glob: str) -> Iterator[tuple[str, Content]]:
        for path, content in clear_contents(self._permit, files_matching(self._permit, glob), self.skipped):
            yield path, self._texts.get(path, content)

    def _in_matched(self, path: str, content: Content, old: bytes, new: bytes, edit: Replacement) -> int:
        text = as_utf8(content)
        if is_binary(text) or not (old.isascii() or is_utf8(text)):
            self.skipped.add(path)
        elif _occurrences(text.replace(b"\r\n", b"\n"), old, edit.whole_word):
            if self._permit.in_scope(path):
                refuse_open_conflict(self._draft, path)
                return self._replace(path, content, old, new, edit)
            self.read_only.add(path)
        return 0

    def _replace(self, path: str, content: Content, old: bytes, new: bytes, edit: Replacement) -> int:
        encoding, content = wide_encoding(content), as_utf8(content)
        text = content.replace(b"\r\n", b"\n")
        places = _occurrences(text, old, edit.whole_word)
        _check_encoding(path, text, places, old, new)
        is_overlapped = len(places) == 1 and not edit.whole_word and text.rfind(old) != places[0]
        if (len(places) > 1 or is_overlapped) and not (edit.replace_all or edit.glob):
            raise TovioError("edit-ambiguous", path=printable(path), matches=max(len(places), 2))
        if len(places) > MAX_REPLACEMENTS:
            raise TovioError("too-large", what="The number of replacements", limit=MAX_REPLACEMENTS)
        check_size(len(content) + len(places) * (len(new) - len(old)))
        replaced = _replace_at(content, places, old, new)
        self._texts[path] = replaced.decode().encode(encoding) if encoding else replaced
        self._counts[path] += len(places)
        return len(places)


def _occurrences(text: Content, old: bytes, whole_word: bool) -> list[int]:
    """Where the text occurs, up to one more than the limit."""

    def is_word(some: Content, index: int) -> bool:
        return bool(_WORD_CHARACTER.match(some.decode(errors="ignore")[index:][:1]))

    def places() -> Iterator[int]:
        start = 0
        while (at := text.find(old, start)) >= 0:
            start = at + len(old)
            if (guards_start and is_word(text[max(at - 4, 0) : at], -1)) or (
                guards_end and is_word(text[start : start + 4], 0)
            ):
                start = at + 1
            else:
                yield at

    guards_start, guards_end = whole_word and is_word(old, 0), whole_word and is_word(old, -1)
    return list(islice(places(), MAX_REPLACEMENTS + 1))


def _check_encoding(path: str, text: Content, places: list[int], old: bytes, new: bytes) -> None:
    """In a file of unknown encoding, only ASCII is sure to mean what it says."""
    if is_binary(text):
        problem = "has NUL bytes, so it is binary, or UTF-16 without a byte order mark"
    elif is_utf8(text):
        return
    elif not (old + new).isascii():
        problem = "is not UTF-8, so the edit may hold only ASCII"
    elif old[0] >= ord("0") and any(at and text[at - 1] > 127 for at in places):
        problem = "is not UTF-8, and `old_text` may begin inside a character. Begin it after a space"  # as in Shift JIS
    else:
        return
    raise TovioError("encoding", path=printable(path), problem=f"{problem}. Or write the whole file as base64")


def _replace_at(content: Content, places: list[int], old: bytes, new: bytes) -> bytes:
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
