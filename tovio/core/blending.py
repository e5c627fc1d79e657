"""The texts of a conflict, merged as far as they go.

A lane keeps its own side of a file in conflict, so what the base changed elsewhere in that file is in no text that the
agent reads. It must not be lost when the agent resolves the conflict by writing.
"""

from __future__ import annotations

from tovio.core import lines
from tovio.core.changes import Conflict
from tovio.core.content import is_binary
from tovio.core.lane import View
from tovio.core.paging import Json
from tovio.core.permit import AgentPermit
from tovio.core.sealing import Content


def pieces_of(permit: AgentPermit, view: View, conflict: Conflict) -> lines.Pieces:
    """Nothing, for a conflict that is not between texts."""
    path, kind, *sides = conflict
    if kind == "binary" or any(side and side.kind != "file" for side in sides):
        return []

    def merge() -> lines.Pieces:
        base, ours, theirs = map(bytes, permit.reveal(view, path, *sides))
        if any(map(is_binary, (base, ours, theirs))):
            return []
        return [lines.Region(base, ours, theirs)] if kind == "modify/delete" else lines.merge(base, ours, theirs)

    return permit.while_paging(path, conflict, merge)


def blend(permit: AgentPermit, view: View, path: str, text: Content) -> tuple[Content, Json]:
    """What to stage for a text that an agent wrote, and what to tell it. Once staged, a text is taken as it is."""
    conflict = view.conflicts.get(path)
    if not conflict or conflict.kind != "text" or path in view.edits:
        return text, {}
    (ours,) = permit.reveal(view, path, conflict.ours)
    pieces = pieces_of(permit, view, conflict)
    pieces = lines.merge(ours, text, lines.join(pieces, [region.ours for region in lines.regions_of(pieces)]))
    replaced = [region.ours for region in lines.regions_of(pieces)]
    blended = lines.join(pieces, replaced)
    notes = ["The base's other edits to this file were merged into your text: read it with `staged`."] * (
        blended != text
    )
    notes += [f"Your text replaces {len(replaced)} of the base's edits outside the regions."] * bool(replaced)
    return blended, {"note": " ".join(notes)} if notes else {}
