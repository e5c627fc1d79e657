"""Takes one write out of a file that a person has edited since, and leaves their edits in.

Lines are merged, so that comments and layout stay. A line's meaning depends on the lines above it, so the merge counts
only if the values come out right too.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise, takewhile
from typing import Any, NamedTuple

from sovrium.loading import Unreadable, parse
from sovrium.loading.tree import members


class _Hunk(NamedTuple):
    start: int
    end: int
    lines: tuple[bytes, ...]  # in place of those of the written file from `start` to `end`


def revert(name: str, before: bytes, written: bytes, now: bytes) -> bytes | None:
    """`now` without the change from `before` to `written`, or None if the two edits cannot be told apart."""
    base, merged, position = _lines(written), list[bytes](), 0
    for hunk in sorted({*_hunks(base, _lines(before)), *_hunks(base, _lines(now))}):
        if hunk.start < position:
            return None
        merged += [*base[position : hunk.start], *hunk.lines]
        position = hunk.end
    result = (b"\r\n" if b"\r\n" in now else b"\n").join([*merged, *base[position:]])
    try:
        was = _values(name, before)
    except Unreadable:  # the write was a repair, so there are no values to go by
        return result
    try:
        wrote, has, gets = (_values(name, data) for data in (written, now, result))
    except Unreadable:
        return None
    is_right = all(
        gets[value] == has[value] - wrote[value] + was[value] or gets[value] == has[value] == was[value]
        for value in {*was, *wrote, *has, *gets}
    )
    return result if is_right else None


def _lines(data: bytes) -> list[bytes]:
    return data.replace(b"\r\n", b"\n").split(b"\n")


def _hunks(base: list[bytes], other: list[bytes]) -> Iterator[_Hunk]:
    changes, floor = list(_changes(base, other)), 0
    for rank, (start, end, first, last) in enumerate(changes):
        if start == end or first == last:
            ceiling = changes[rank + 1][0] if rank + 1 < len(changes) else len(base)
            block = (other, first, last) if start == end else (base, start, end)
            shift = _best_shift(*block, up=start - floor, down=ceiling - end)
            start, end, first, last = start + shift, end + shift, first + shift, last + shift
        if end - start == last - first:  # line by line, so that the other edit may add a line in between
            yield from (_Hunk(at, at + 1, (line,)) for at, line in enumerate(other[first:last], start))
        else:
            yield _Hunk(start, end, tuple(other[first:last]))
        floor = end


def _changes(base: list[bytes], other: list[bytes]) -> Iterator[tuple[int, int, int, int]]:
    """Where the two differ: each is a start and an end in `base`, and then in `other`."""
    for (start, first), (end, last) in pairwise([(-1, -1), *_anchors(base, other), (len(base), len(other))]):
        old, new = base[start + 1 : end], other[first + 1 : last]
        if old != new:
            head = _shared(old, new)
            tail = _shared(old[head:][::-1], new[head:][::-1])
            yield start + 1 + head, end - tail, first + 1 + head, last - tail


def _anchors(base: list[bytes], other: list[bytes]) -> list[tuple[int, int]]:
    """The positions of the most lines that occur once in each, in the same order. This is git's patience diff.

    `difflib` takes minutes on a long file whose lines repeat.
    """
    in_base, in_other = Counter(base), Counter(other)
    positions = {line: at for at, line in enumerate(other) if in_base[line] == in_other[line] == 1}
    pairs = [(at, positions[line]) for at, line in enumerate(base) if line in positions]
    ends: list[tuple[int, int]] = []  # for each length, the last pair of the best chain of that length
    previous = {}
    for pair in pairs:
        length = bisect_left(ends, pair[1], key=lambda end: end[1])
        previous[pair] = ends[length - 1] if length else None
        ends[length : length + 1] = [pair]
    chain = ends[-1:]
    while chain and (earlier := previous[chain[-1]]):
        chain.append(earlier)
    return chain[::-1]


def _best_shift(lines: list[bytes], start: int, end: int, *, up: int, down: int) -> int:
    """A block that is added or removed among like lines could be in several places. An item starts furthest left."""
    ups = takewhile(lambda shift: lines[start + shift] == lines[end + shift], range(-1, -up - 1, -1))
    downs = takewhile(lambda shift: lines[start + shift - 1] == lines[end + shift - 1], range(1, down + 1))
    return max(
        [0, *ups, *downs], key=lambda shift: (len(lines[start + shift].lstrip()) - len(lines[start + shift]), shift)
    )


def _shared(left: list[bytes], right: list[bytes]) -> int:
    """How many lines are the same at the start of both."""
    differing = (at for at, (one, other) in enumerate(zip(left, right, strict=False)) if one != other)
    return next(differing, min(len(left), len(right)))


def _values(name: str, data: bytes) -> Counter[object]:
    """Each scalar of a file, with the keys that lead to it and the id or name of the list item that it is in."""

    def scalars(value: Any, keys: tuple[str, ...], owner: str) -> Iterator[object]:
        if not isinstance(value, dict | list):
            yield keys, owner, repr(value)
        for step, member in members(value):
            if isinstance(step, str):
                yield from scalars(member, (*keys, step), owner)
            else:
                label = member.get("id", member.get("name")) if isinstance(member, dict) else None
                yield from scalars(member, keys, owner if label is None else repr(label))

    return Counter(scalars(parse(name, data).value, (), ""))
