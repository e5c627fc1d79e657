"""Texts as lines: where two differ, that as a patch, and the merge of three. All in memory, and no I/O."""

from __future__ import annotations

import io
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from tovio.git.content import Content

Lines = list[bytes]
Pairs = list[tuple[int, int]]

RENAME_SIMILARITY = 0.5  # from which two files count as one that was renamed, as by git's default
_CONTEXT = 3
_MAX_DISTANCE = 400  # Myers's search costs the square of this, so a stretch that differs more is replaced whole


class Hunk(NamedTuple):
    """`old[start:stop]` became `new[new_start:new_stop]`."""

    start: int
    stop: int
    new_start: int
    new_stop: int


class Region(NamedTuple):
    """A stretch that both sides changed, differently."""

    base: bytes
    ours: bytes
    theirs: bytes


Pieces = list[bytes | Region]


def split(text: Content) -> Lines:
    return io.BytesIO(text).readlines()  # `splitlines` would also split at a lone CR


def similarity(one: Counter[bytes], other: Counter[bytes]) -> float:
    """The share of the longer text's lines that both have, given how often each has each line."""
    return sum(min(one[line], other[line]) for line in one.keys() & other.keys()) / max(one.total(), other.total(), 1)


def hunks(old: Lines, new: Lines) -> list[Hunk]:
    """Patience diff: lines that occur once on each side are matched first, and Myers's search fills the gaps."""
    found: list[Hunk] = []
    for gap in _gaps(old, new, Hunk(0, len(old), 0, len(new)), []):
        if set(old[gap.start : gap.stop]).isdisjoint(new[gap.new_start : gap.new_stop]):
            found.append(gap)
            continue
        for narrower in _gaps(old, new, gap, _anchors(old, new, gap)):
            found += _gaps(old, new, narrower, _shortest_edit(old, new, narrower))
    return list(_slid(old, new, found))


def _slid(old: Lines, new: Lines, found: list[Hunk]) -> Iterator[Hunk]:
    """Each insertion or deletion as far down as it can be. Found in two places, one edit would be merged twice."""
    limits = [*(hunk.start for hunk in found[1:]), len(old)]
    for (start, stop, new_start, new_stop), limit in zip(found, limits, strict=False):
        while (start == stop or new_start == new_stop) and stop < limit and old[start] == new[new_start]:
            start, stop, new_start, new_stop = start + 1, stop + 1, new_start + 1, new_stop + 1
        yield Hunk(start, stop, new_start, new_stop)


def _gaps(old: Lines, new: Lines, within: Hunk, matched: Pairs) -> Iterator[Hunk]:
    """What lies between the matched lines, less the lines that are equal at either end."""
    start, new_start = within.start, within.new_start
    for next_old, next_new in [*matched, (within.stop, within.new_stop)]:
        stop, new_stop = next_old, next_new
        while start < stop and new_start < new_stop and old[start] == new[new_start]:
            start, new_start = start + 1, new_start + 1
        while start < stop and new_start < new_stop and old[stop - 1] == new[new_stop - 1]:
            stop, new_stop = stop - 1, new_stop - 1
        if start < stop or new_start < new_stop:
            yield Hunk(start, stop, new_start, new_stop)
        start, new_start = next_old + 1, next_new + 1


def _anchors(old: Lines, new: Lines, gap: Hunk) -> Pairs:
    """The longest run of unique lines that is in the same order on both sides."""
    in_old, in_new = Counter(old[gap.start : gap.stop]), Counter(new[gap.new_start : gap.new_stop])
    places = {new[j]: j for j in range(gap.new_start, gap.new_stop) if in_new[new[j]] == 1 == in_old[new[j]]}
    tails: list[int] = []  # for each length of run, the lowest place at which one ends
    before: dict[int, tuple[int, int | None]] = {}
    for i in range(gap.start, gap.stop):
        if (j := places.get(old[i])) is not None:
            length = bisect_left(tails, j)
            tails[length : length + 1] = [j]
            before[j] = i, tails[length - 1] if length else None
    run, j = [], tails[-1] if tails else None
    while j is not None:
        run.append((before[j][0], j))
        j = before[j][1]
    return run[::-1]


def _shortest_edit(old: Lines, new: Lines, gap: Hunk) -> Pairs:
    """The lines that a shortest edit keeps (Myers, 1986), or none if that edit is too long to look for."""
    shared = set(old[gap.start : gap.stop]).intersection(new[gap.new_start : gap.new_stop])
    xs = [i for i in range(gap.start, gap.stop) if old[i] in shared]
    ys = [j for j in range(gap.new_start, gap.new_stop) if new[j] in shared]
    # For each diagonal: how far the best path gets, and its runs of equal lines as a linked list.
    best: dict[int, tuple[int, _Run | None]] = {1: (0, None)}
    for distance in range(_MAX_DISTANCE):
        for diagonal in range(-distance, distance + 1, 2):
            inserts = diagonal == -distance or (diagonal != distance and best[diagonal - 1][0] < best[diagonal + 1][0])
            x, runs = best[diagonal + 1] if inserts else best[diagonal - 1]
            first = x = x if inserts else x + 1
            while x < len(xs) and x - diagonal < len(ys) and old[xs[x]] == new[ys[x - diagonal]]:
                x += 1
            best[diagonal] = x, runs = x, _Run(range(first, x), diagonal, runs) if x > first else runs
            if x >= len(xs) and x - diagonal >= len(ys):
                kept: Pairs = []
                while runs:
                    kept += [(xs[x], ys[x - runs.diagonal]) for x in reversed(runs.places)]
                    runs = runs.earlier
                return kept[::-1]
    return []


class _Run(NamedTuple):
    places: range
    diagonal: int
    earlier: _Run | None


def unified(old: Lines, new: Lines) -> bytes:
    """The hunks of a unified diff."""
    groups: list[list[Hunk]] = []
    for hunk in hunks(old, new):
        if groups and hunk.start - groups[-1][-1].stop <= 2 * _CONTEXT:
            groups[-1].append(hunk)
        else:
            groups.append([hunk])
    patch: Lines = []
    for group in groups:
        first, last = group[0], group[-1]
        lead, trail = min(_CONTEXT, first.start), min(_CONTEXT, len(old) - last.stop)
        was, now = _range(first.start - lead, last.stop + trail), _range(first.new_start - lead, last.new_stop + trail)
        patch.append(b"@@ -%s +%s @@\n" % (was, now))
        position = first.start - lead
        for hunk in group:
            patch += [b" " + line for line in old[position : hunk.start]]
            patch += [b"-" + line for line in old[hunk.start : hunk.stop]]
            patch += [b"+" + line for line in new[hunk.new_start : hunk.new_stop]]
            position = hunk.stop
        patch += [b" " + line for line in old[position : position + trail]]
    return b"".join([line if line[-1] == 10 else line + b"\n\\ No newline at end of file\n" for line in patch])


def _range(start: int, stop: int) -> bytes:
    return b"%d" % stop if stop - start == 1 else b"%d,%d" % (start + (stop > start), stop - start)


def merge(base: Content, ours: Content, theirs: Content) -> Pieces:
    """The merged text, with a region wherever the two sides' changes overlap or touch, as they do for git."""
    original, sides = split(base), (split(ours), split(theirs))
    changes = sorted((hunk, side) for side in (0, 1) for hunk in hunks(original, sides[side]))
    pieces: Pieces = []
    shifts, position, index = [0, 0], 0, 0  # a side's line number is the base's plus its shift
    while index < len(changes):
        start = stop = changes[index][0].start
        starts = [start + shift for shift in shifts]
        while index < len(changes) and changes[index][0].start <= stop:
            hunk, side = changes[index]
            stop, shifts[side], index = max(stop, hunk.stop), hunk.new_stop - hunk.stop, index + 1
        mine, yours = (sides[side][starts[side] : stop + shifts[side]] for side in (0, 1))
        pieces += [b"".join(original[position:start]), *_settle(original[start:stop], mine, yours)]
        position = stop
    return [*pieces, b"".join(original[position:])]


def _settle(base: Lines, ours: Lines, theirs: Lines) -> Pieces:
    if ours in (base, theirs):
        return [b"".join(theirs)]
    if theirs == base:
        return [b"".join(ours)]
    (gap,) = _gaps(ours, theirs, Hunk(0, len(ours), 0, len(theirs)), [])
    region = Region(
        b"".join(base), b"".join(ours[gap.start : gap.stop]), b"".join(theirs[gap.new_start : gap.new_stop])
    )
    return [b"".join(ours[: gap.start]), region, b"".join(ours[gap.stop :])]


def regions_of(pieces: Pieces) -> list[Region]:
    return [piece for piece in pieces if isinstance(piece, Region)]


def join(pieces: Pieces, replacements: list[bytes]) -> bytes:
    """The text, with each region replaced in turn."""
    remaining = iter(replacements)
    return b"".join([next(remaining) if isinstance(piece, Region) else piece for piece in pieces])
