"""The texts of a conflict, merged as far as they go.

A lane keeps its own side of a file in conflict, so what the base changed elsewhere in that file is in no text that the
agent reads. It must not be lost when the agent resolves the conflict by writing.
"""

from __future__ import annotations

from collections.abc import Iterable
from itertools import repeat
from typing import NamedTuple

from tovio.agent.permit import AgentPermit
from tovio.agent.writing.draft import Draft
from tovio.errors import TovioError
from tovio.git import diff3
from tovio.git.content import Content, is_binary
from tovio.git.tree import printable
from tovio.lanes.changes import Conflict
from tovio.lanes.lane import View
from tovio.lanes.merge import merged_mode


class _Place(NamedTuple):
    parts: list[slice]  # where a region's three sides are, each in its whole text
    line: int


class Texts:
    """The three texts of a conflict, read once. A conflict that is not between texts has no regions."""

    def __init__(self, permit: AgentPermit, view: View, conflict: Conflict) -> None:
        path, self._kind, *sides = conflict
        is_text = self._kind != "binary" and all(side.kind == "file" for side in sides if side)
        self.whole = diff3.Region(*map(bytes, permit.reveal(view, path, *sides) if is_text else (b"",) * 3))
        is_text = is_text and not any(map(is_binary, self.whole))
        # Each page and each choice needs the regions. Where they lie can be kept between calls, as plaintext cannot.
        self._places = permit.session.remember("regions", conflict, lambda _: self._find_regions()) if is_text else []
        self.count = len(self._places)

    def region(self, index: int) -> diff3.Region:
        return diff3.Region(*(text[part] for text, part in zip(self.whole, self._places[index].parts, strict=True)))

    def line(self, index: int) -> int:
        """The line of the lane's side at which a region begins."""
        return self._places[index].line

    def merged(self, choices: Iterable[str]) -> bytes:
        """With both sides' other edits, and in each region the next choice: `ours`, `theirs` or `both`."""
        pieces = diff3.merge(*self.whole)
        return diff3.join(pieces, list(map(_chosen, diff3.regions_of(pieces), choices)))

    def _find_regions(self) -> list[_Place]:
        pieces: diff3.Pieces = [self.whole] if self._kind == "modify/delete" else diff3.merge(*self.whole)
        merged = diff3.join(pieces, [region.ours for region in diff3.regions_of(pieces)])
        edits = diff3.hunks(diff3.split(merged), diff3.split(self.whole.ours))[::-1]  # the base's others, undone
        places, line, shift = [_Place([slice(0, 0)] * 3, 0)], 0, 0
        for piece in pieces:
            if isinstance(piece, diff3.Region):
                while edits and edits[-1].stop <= line:
                    edit = edits.pop()
                    shift = edit.new_stop - edit.stop
                # A side's bytes may be found earlier than they stand, which serves as well.
                starts = [self.whole[n].index(side, places[-1].parts[n].stop) for n, side in enumerate(piece)]
                parts = [slice(start, start + len(side)) for start, side in zip(starts, piece, strict=True)]
                places.append(_Place(parts, line + shift + 1))
            line += (piece.ours if isinstance(piece, diff3.Region) else piece).count(b"\n")
        return places[1:]


def _chosen(region: diff3.Region, choice: str) -> bytes:
    if choice != "both":
        return region.ours if choice == "ours" else region.theirs
    is_unended = region.ours and region.theirs and not region.ours.endswith(b"\n")
    return region.ours + (b"\r\n" if b"\r\n" in region.theirs else b"\n") * bool(is_unended) + region.theirs


def is_unblended(view: View, path: str) -> bool:
    """Whether the file is in a conflict between texts, and so lacks the base's other edits."""
    return path in view.conflicts and view.conflicts[path].kind == "text" and path not in view.edits


def hides_base_edits(draft: Draft, path: str) -> bool:
    """Whether the base has edits to the file that neither the file nor its conflict's regions show."""
    if not is_unblended(draft.view, path):
        return False
    texts = Texts(draft.permit, draft.view, draft.view.conflicts[path])
    return texts.merged(repeat("ours")) != texts.whole.ours


def blend(draft: Draft, path: str, mode: str, text: Content) -> tuple[str, Content]:
    """The mode and the text of a file in conflict, with the base's other edits merged into what an agent wrote."""
    conflict = draft.view.conflicts[path]
    if conflict.ours and conflict.theirs and path not in draft.view.edits:
        mode = merged_mode(conflict.base, conflict.ours, conflict.theirs)
    texts = Texts(draft.permit, draft.view, conflict)
    pieces = diff3.merge(texts.whole.ours, text, texts.merged(repeat("ours")))
    if diff3.regions_of(pieces):
        raise TovioError("unseen-base-edits", path=printable(path))
    return mode, diff3.join(pieces, [])
