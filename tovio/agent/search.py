"""Searching the text of a lane's clear, in-scope files."""

from __future__ import annotations

import marshal
import re
import subprocess
import sys
from collections.abc import Iterator
from itertools import islice

from tovio.agent import matching
from tovio.agent.paging import Position, fill, position_of
from tovio.agent.permit import AgentPermit
from tovio.agent.read import files_under
from tovio.aliases import Json
from tovio.errors import TovioError
from tovio.git.content import is_binary, is_utf8
from tovio.git.process import decode, encode
from tovio.git.tree import printable
from tovio.lanes.lane import MAX_FILE_BYTES

REGEX_SECONDS = 2
MAX_QUERY_LENGTH = 10_000
_BYTES_AT_ONCE = 4 * 2**20
_BYTES_A_TURN = 16 * 2**20  # a file larger than this gets more time
_HITS_AT_ONCE = 2000  # more than a page can hold
_LINE_WIDTH = 400


def search_text(permit: AgentPermit, query: str, is_regex: bool, place: str, cursor: str | None) -> Json:
    if len(query) > MAX_QUERY_LENGTH:
        raise TovioError("too-large", what="The query", limit=f"{MAX_QUERY_LENGTH} characters")
    pattern = query if is_regex else re.escape(query.replace("\r\n", "\n"))
    first_line, start = position_of(cursor)
    skipped: list[str] = []

    def matches() -> Iterator[tuple[Position, Json]]:
        for files in _in_batches(permit, place, start, skipped):
            paths = list(files)
            texts = list(map(_searchable, files.values()))
            request = pattern, texts, first_line if paths[0] == start else 1, _HITS_AT_ONCE
            for index, number, line, offset in _find_apart(request) if is_regex else matching.find(*request):
                match = {"path": printable(paths[index])}
                shown = {"binary": True} if is_binary(files[paths[index]]) else _shown(texts[index], line, offset)
                yield (number, paths[index]), match | {"line": number} | shown

    return fill("matches", matches()) | ({"files_not_searched": len(skipped)} if skipped else {})


def _searchable(content: bytes) -> str:
    """Text without a BOM or CRs, which would defeat `^` and `$`. A binary file is one line, to be reported once."""
    text = decode(content).removeprefix("\ufeff")
    return text.replace("\n", "\0") if is_binary(content) else text.replace("\r\n", "\n")


def _in_batches(permit: AgentPermit, place: str, start: str, skipped: list[str]) -> Iterator[dict[str, bytes]]:
    files = (file for file in files_under(permit, place, start) if file[1].kind == "file")
    batch: dict[str, str] = {}
    room = _BYTES_AT_ONCE
    while some := dict(islice(files, 200)):
        for (path, entry), size in zip(some.items(), permit.view.sizes(e.oid for e in some.values()), strict=True):
            if permit.trust.policy_for(path) or size > MAX_FILE_BYTES:
                skipped.append(path)
                continue
            batch[path] = entry.oid
            if (room := room - size) < 0:
                yield dict(zip(batch, permit.view.read_many(batch.values()), strict=True))
                batch, room = {}, _BYTES_AT_ONCE
    if batch:
        yield dict(zip(batch, permit.view.read_many(batch.values()), strict=True))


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
