"""Searching the text of a lane's clear, in-scope files."""

from __future__ import annotations

import marshal
import re
import subprocess
import sys
from collections.abc import Iterator
from unicodedata import normalize

from tovio.agent import matching
from tovio.agent.paging import Position, fill, position_of
from tovio.agent.permit import AgentPermit
from tovio.agent.places import clear_contents, files_matching, files_under, refuse_submodule, require_place
from tovio.aliases import Json
from tovio.errors import TovioError
from tovio.git.content import as_utf8, is_binary, is_utf8
from tovio.git.process import decode, encode
from tovio.git.tree import printable

REGEX_SECONDS = 2
MAX_QUERY_LENGTH = 10_000
_BYTES_AT_ONCE = 4 * 2**20
_BYTES_A_TURN = 16 * 2**20  # a file larger than this gets more time
_HITS_AT_ONCE = 2000  # more than a page can hold
_LINE_WIDTH = 400


def search_text(
    permit: AgentPermit,
    query: str,
    is_regex: bool,
    place: str,
    glob: str | None,
    context: int,
    limit: int | None,
    cursor: str | None,
) -> Json:
    if len(query) > MAX_QUERY_LENGTH:
        raise TovioError("too-large", what="The query", limit=f"{MAX_QUERY_LENGTH} characters")
    literal = query.replace("\r\n", "\n")
    spellings = dict.fromkeys([literal, normalize("NFC", literal), normalize("NFD", literal)])
    pattern = query if is_regex else "|".join(map(re.escape, spellings))
    needs_lines = "\n" in query or (is_regex and re.search(r"(?<![\[\\])[$^]|\\n", query))
    first_line, start = position_of(cursor)
    require_place(permit, place)
    refuse_submodule(permit.view.tree, place)
    files = files_matching(permit, glob, place, start) if glob else files_under(permit, place, start)
    skipped: set[str] = set()

    def matches() -> Iterator[tuple[Position, Json]]:
        for batch in _in_batches(clear_contents(permit, files, skipped)):
            if not query.isascii():  # which a file of unknown encoding may spell in any way
                skipped.update(path for path, content in batch.items() if is_binary(content) or not is_utf8(content))
            if needs_lines:
                skipped.update(path for path, content in batch.items() if not _has_lines(content))
            paths, texts = list(batch), list(map(_searchable, batch.values()))
            most = min(limit + 1, _HITS_AT_ONCE) if limit else _HITS_AT_ONCE
            request = pattern, texts, first_line if paths[0] == start else 1, most
            for index, number, line, offset in _find_apart(request) if is_regex else matching.find(*request):
                path, text = paths[index], texts[index]
                shown = {"binary": True} if is_binary(batch[path]) else _shown(text, line, offset)
                around = _around(text, line, context) if context and "text" in shown else {}
                yield (number, path), {"path": printable(path), "line": number} | shown | around

    result = fill("matches", matches(), limit)
    if not (result["matches"] or is_regex) and re.search(r"\||\.[*+]|\\[bdsw(.]|^\^|\$$", query):
        result["note"] = "`query` was taken literally. Pass `regex: true` if it is a regular expression."
    return result | ({"files_not_searched": len(skipped)} if skipped else {})


def _has_lines(content: bytes) -> bool:
    """Git takes a binary file, or one whose lines end in a bare CR, for a single line."""
    return not is_binary(content) and (b"\n" in content or b"\r" not in content)


def _searchable(content: bytes) -> str:
    """Text without a BOM or CRs, which would defeat `^` and `$`.

    A binary file is one line, to be reported once. Without its NULs, ASCII is found in UTF-16 that has no BOM.
    """
    text = decode(content).removeprefix("\ufeff")
    return text.replace("\0", "").replace("\n", "\0") if is_binary(content) else text.replace("\r\n", "\n")


def _in_batches(files: Iterator[tuple[str, bytes]]) -> Iterator[dict[str, bytes]]:
    batch, room = {}, _BYTES_AT_ONCE
    for path, content in files:
        batch[path] = as_utf8(content)
        if (room := room - len(content)) < 0:
            yield batch
            batch, room = {}, _BYTES_AT_ONCE
    if batch:
        yield batch


def _find_apart(request: tuple[str, list[str], int, int]) -> list[matching.Hit]:
    command = [sys.executable, "-I", "-S", matching.__file__]
    given = marshal.dumps(request)
    seconds = REGEX_SECONDS * (1 + len(given) // _BYTES_A_TURN)
    try:
        child = subprocess.run(command, input=given, capture_output=True, timeout=seconds, check=True)
    except subprocess.SubprocessError:
        raise TovioError("too-large", what="The regular expression's work", limit=f"{seconds} seconds") from None
    answer: list[matching.Hit] | str = marshal.loads(child.stdout)
    if isinstance(answer, str):
        raise TovioError("bad-arguments", problem=f"`query` is not a regular expression: {answer}.")
    return answer


def _shown(text: str, line: int, match: int) -> Json:
    """The line, or the part of a long one that is around the match."""
    end = text.find("\n", match)
    end = len(text) if end < 0 else end
    start = line if end - line <= _LINE_WIDTH else max(line, match - _LINE_WIDTH // 4)
    part = encode(text[start : min(end, start + _LINE_WIDTH)])
    marks = {"clipped": end - line > _LINE_WIDTH, "not_utf8": not is_utf8(part)}
    return {"text": part.decode(errors="backslashreplace")} | {mark: True for mark in marks if marks[mark]}


def _around(text: str, line: int, count: int) -> Json:
    """The lines before and after the one that begins at an offset."""
    starts, later = [line], [line]
    while len(starts) <= count and starts[-1]:
        starts.append(text.rfind("\n", 0, starts[-1] - 1) + 1)
    while len(later) <= count and 0 < (start := text.find("\n", later[-1]) + 1) < len(text):
        later.append(start)
    sides = {"before": starts[:0:-1], "after": later[1:]}
    return {side: [_shown(text, start, start)["text"] for start in sides[side]] for side in sides}
