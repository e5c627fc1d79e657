"""Pairs deleted files with the added ones that they became. Git cannot, since it does not have a stage's blobs."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from posixpath import basename

from tovio.git import diff3
from tovio.git.objects import Entry

MAX_COMPARED = 200  # files on each side. Beyond that, only a file that is unchanged is followed

Files = Mapping[str, Entry]


def find_renames(deleted: Files, added: Files, content: Callable[[str, Entry], bytes | None]) -> dict[str, str]:
    """Each renamed file's old path, by its new one. `content` gives None for a file that may not be compared."""
    renames: dict[str, str] = {}
    by_blob: defaultdict[tuple[str, str], dict[str, None]] = defaultdict(dict)  # and by name, or by no name
    for path, entry in deleted.items():
        by_blob[entry.oid, basename(path)][path] = by_blob[entry.oid, ""][path] = None
    for is_same_name in True, False:
        for path, entry in added.items():
            if path not in renames and (same := by_blob.get((entry.oid, basename(path) * is_same_name))):
                renames[path] = old = next(iter(same))
                del by_blob[entry.oid, basename(old)][old], by_blob[entry.oid, ""][old]
    taken = set(renames.values())
    sides = {p: e for p, e in deleted.items() if p not in taken}, {p: e for p, e in added.items() if p not in renames}
    if all(0 < len(side) <= MAX_COMPARED for side in sides):
        old_lines, new_lines = (
            {path: Counter(diff3.split(text)) for path, entry in side.items() if (text := content(path, entry))}
            for side in sides
        )
        scores = [
            (-diff3.similarity(old_lines[old], new_lines[new]), new, old) for old in old_lines for new in new_lines
        ]
        for score, new, old in sorted(scores):
            if -score >= diff3.RENAME_SIMILARITY and new not in renames and old not in taken:
                renames[new] = old
                taken.add(old)
    return renames
