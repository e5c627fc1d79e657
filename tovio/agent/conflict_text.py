"""The texts of a conflict, merged as far as they go.

A lane keeps its own side of a file in conflict, so what the base changed elsewhere in that file is in no text that the
agent reads. It must not be lost when the agent resolves the conflict by writing.
"""

from __future__ import annotations

from collections.abc import Iterable
from itertools import repeat

from tovio.agent.permit import AgentPermit
from tovio.aliases import Json
from tovio.git import diff3
from tovio.git.content import Content, is_binary
from tovio.lanes.changes import Conflict
from tovio.lanes.lane import View
from tovio.lanes.merge import merged_mode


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
        return diff3.Region(*(text[place] for text, place in zip(self.whole, self._places[index], strict=True)))

    def merged(self, sides: Iterable[str]) -> bytes:
        """With both sides' other edits, and in each region the next of these sides."""
        pieces = diff3.merge(*self.whole)
        return diff3.join(pieces, list(map(getattr, diff3.regions_of(pieces), sides)))

    def _find_regions(self) -> list[list[slice]]:
        """A side's bytes may be found earlier than they stand, which serves as well."""
        places = [[slice(0, 0)] * 3]
        for region in [self.whole] if self._kind == "modify/delete" else diff3.regions_of(diff3.merge(*self.whole)):
            starts = [self.whole[n].index(side, places[-1][n].stop) for n, side in enumerate(region)]
            places.append([slice(start, start + len(side)) for start, side in zip(starts, region, strict=True)])
        return places[1:]


def is_unblended(view: View, path: str) -> bool:
    """Whether the file still lacks the base's other edits. Once staged, a text is taken as it is."""
    return path in view.conflicts and view.conflicts[path].kind == "text" and path not in view.edits


def blend(permit: AgentPermit, view: View, path: str, mode: str, text: Content, notes: Json) -> tuple[str, Content]:
    """The mode and text to stage for a file that an agent wrote or moved. What to tell the agent goes into `notes`."""
    if not is_unblended(view, path):
        return mode, text
    conflict = view.conflicts[path]
    if conflict.ours and conflict.theirs:
        mode = merged_mode(conflict.base, conflict.ours, conflict.theirs)
    texts = Texts(permit, view, conflict)
    pieces = diff3.merge(texts.whole.ours, text, texts.merged(repeat("ours")))
    replaced = [region.ours for region in diff3.regions_of(pieces)]
    blended = diff3.join(pieces, replaced)
    said = []
    if blended != text:
        said.append("The base's other edits to this file were merged into your text: read it with `staged`.")
    if replaced:
        said.append(f"Your text replaces {len(replaced)} of the base's edits outside the regions.")
    if said:
        notes["note"] = " ".join(said)
    return mode, blended
