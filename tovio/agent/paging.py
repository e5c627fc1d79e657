"""Long results in pages, each with a cursor from which to go on."""

from __future__ import annotations

import binascii
import json
from collections.abc import Iterable
from itertools import islice
from typing import Any

from tovio.aliases import Json
from tovio.errors import TovioError
from tovio.git.content import Content

PAGE_SIZE = 60_000  # bytes: about 20,000 tokens of code

Position = tuple[int, str]  # a count, and what it counts in: a path, or the id of what is being paged through


def cursor_at(position: Position) -> str:
    return binascii.b2a_base64(json.dumps(position).encode(), newline=False).decode()


def position_of(cursor: str | None, default: Position = (0, "")) -> Position:
    if not cursor:
        return default
    try:
        match json.loads(binascii.a2b_base64(cursor)):
            case [int(count), str(place)] if 0 <= count < 2**31:
                return count, place
    except (ValueError, RecursionError):
        pass
    raise TovioError("bad-cursor")


def fill(name: str, items: Iterable[tuple[Position, Any]], limit: int | None = None, room: int = PAGE_SIZE) -> Json:
    """As many items as fit in a page, and at least one. Each comes with the position from which it would be first."""
    taken: list[Any] = []
    for position, item in items:
        room -= len(json.dumps(item))
        if taken and (room < 0 or len(taken) == limit):
            return {name: taken, "next_cursor": cursor_at(position)}
        taken.append(item)
    return {name: taken}


def page(name: str, items: Iterable[Any], cursor: str | None) -> Json:
    """A page of items that are cheap to skip."""
    start, _ = position_of(cursor)
    return fill(name, (((index, ""), item) for index, item in islice(enumerate(items), start, None)))


def cut(text: Content, start: int, size: int = PAGE_SIZE) -> int:
    """Where a piece of UTF-8 that begins at `start` should end: after a line if it can, else after a character."""
    end = start + size
    if end >= len(text):
        return len(text)
    if after_line := text.rfind(b"\n", start + size // 2, end) + 1:
        return after_line
    while end > start + size - 3 and text[end] & 0xC0 == 0x80:
        end -= 1
    return end
