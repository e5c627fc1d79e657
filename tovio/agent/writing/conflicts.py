"""A lane's open conflicts, as data for its agent, and their resolution on the stage."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise

from mcpcore.enforcement import Denied
from tovio.agent.paging import PAGE_SIZE, Position, cut, fill, position_of
from tovio.agent.permit import AgentPermit
from tovio.agent.places import files_under
from tovio.agent.writing.conflict_text import Texts
from tovio.agent.writing.draft import KNOWN, MERGED, Draft, stage
from tovio.aliases import Json
from tovio.errors import TovioError
from tovio.git import diff3
from tovio.git.content import as_text
from tovio.git.tree import Tree, as_file, as_tree, lies_in, printable
from tovio.lanes.changes import Conflict
from tovio.lanes.merge import merged_mode
from tovio.trust.permit import explain

_SIDE_SIZE = PAGE_SIZE // 4  # three sides fit in a page
_REGIONS_NAMED = 1000


def list_conflicts(permit: AgentPermit, cursor: str | None) -> Json:
    # A cursor names a region and a part of it, so it holds while earlier regions are being resolved.
    region, place = position_of(cursor, (0, "0 "))
    part, _, start = place.partition(" ")
    if not re.fullmatch("[0-9]{1,9}", part):
        raise TovioError("bad-cursor")
    shown: list[Conflict] = []

    def rows() -> Iterator[tuple[Position, Json]]:
        for conflict in sorted(each for each in permit.open_conflicts if each.path >= start):
            try:
                yield from _rows(permit, conflict, (region, int(part)) if conflict.path == start else (0, 0))
            except Denied as denial:
                permit.session.record_denial(explain(denial))
                yield (0, f"0 {conflict.path}"), _heading(conflict) | {"redacted": True, **denial.details}
            else:  # the page has taken its last row. A region that is decided was not among them.
                if set(permit.view.choices.get(conflict.path, {}).values()) <= {"ours"}:
                    shown.append(conflict)

    # A page is filled region by region; each conflict's regions are then put together.
    result = fill("conflicts", rows())
    permit.session.seen.note_conflicts(shown)
    gathered: dict[str, Json] = {}
    for row in result["conflicts"]:
        gathered.setdefault(row["path"], row | {"regions": []})["regions"] += row["regions"]
    return result | {"conflicts": list(gathered.values())}


def _heading(conflict: Conflict) -> Json:
    sides = {"ours": conflict.ours, "theirs": conflict.theirs}
    row: Json = {"path": printable(conflict.path), "kind": conflict.kind, "regions": []}
    return row | {side: entry.kind if entry else "deleted" for side, entry in sides.items()}


def _rows(permit: AgentPermit, conflict: Conflict, first: tuple[int, int]) -> Iterator[tuple[Position, Json]]:
    row, texts = _heading(conflict), Texts(permit, permit.view, conflict)
    if not texts.count:
        yield (0, f"0 {conflict.path}"), row
    chosen = permit.view.choices.get(conflict.path, {})
    for index in range(first[0], texts.count):
        region = texts.region(index)
        for part, (starts, ends) in enumerate(pairwise(_cuts(region))):
            if str(index) not in chosen and (index, part) >= first:
                shown = {name: as_text(region[n][starts[n] : ends[n]]) for n, name in enumerate(region._fields)}
                more = {} if ends == list(map(len, region)) else {"continues": True}
                place = {"region": index, "line": texts.line(index)}
                yield (index, f"{part} {conflict.path}"), row | {"regions": [place | shown | more]}


def _cuts(region: diff3.Region) -> Iterator[list[int]]:
    """Where in each of its three sides a region begins, is split, and ends."""
    yield (places := [0, 0, 0])
    while True:
        yield (places := [cut(side, start, _SIDE_SIZE) for side, start in zip(region, places, strict=True)])
        if places == list(map(len, region)):
            return


def resolve_conflict(permit: AgentPermit, path: str, keep: str, region: int | None) -> Json:
    left = stage(permit, lambda draft: _resolve(draft, path, keep, region))
    result = {"path": printable(path), "kept": keep, "resolved": not left, "regions_left": left[:_REGIONS_NAMED]}
    return result | ({"more_regions_left": len(left) - _REGIONS_NAMED} if len(left) > _REGIONS_NAMED else {})


def _resolve(draft: Draft, path: str, keep: str, region: int | None) -> list[int]:
    """Decides one region, or all that are still open. Returns those that are left."""
    view = draft.view
    conflict = next((c for name, c in view.conflicts.items() if lies_in(name, path) and lies_in(path, name)), None)
    if not conflict or conflict.path in view.edits:
        raise TovioError("not-found", what="open conflict in", name=printable(path))
    draft.decided = conflict.path
    path, ours, theirs = conflict.path, conflict.ours, conflict.theirs
    needs_texts = region is not None or (conflict.kind in ("text", "add/add"))
    texts = Texts(draft.permit, view, conflict) if needs_texts else None
    if texts and region is not None and region >= texts.count:
        problem = f"The conflict has {texts.count} regions, counted from 0. Omit `region` to decide it whole."
        raise TovioError("bad-arguments", problem=problem)
    if not (texts and texts.count and ours and theirs):
        _whole_side(draft, conflict, keep)
        return []
    earlier = view.choices.get(path, {})
    chosen = (
        dict.fromkeys(map(str, range(texts.count)), keep) | earlier if region is None else earlier | {str(region): keep}
    )
    if left := [index for index in range(texts.count) if str(index) not in chosen]:
        draft.choices = view.choices | {path: chosen}
        return left
    text = texts.merged(chosen[str(index)] for index in range(texts.count))
    knowledge = draft.knowledge(path)
    if knowledge == KNOWN and text != texts.whole.ours:
        # A later write is merged with the base's other edits again, but could undo what was kept of its regions.
        knowledge = MERGED if set(chosen.values()) == {"ours"} else None
    draft.put(path, draft.blob(path, merged_mode(conflict.base, ours, theirs), text), knowledge)
    return []


def _whole_side(draft: Draft, conflict: Conflict, keep: str) -> None:
    permit, view, path = draft.permit, draft.view, conflict.path
    if keep == "both":
        problem = f"Only regions of text can be kept `both`. This conflict is {conflict.kind}: keep `ours` or `theirs`."
        raise TovioError("bad-arguments", problem=problem)
    if keep == "ours":  # which the tree has already; staging the path as it is marks the conflict resolved
        files = {path: view.committed.file(path)}
    else:
        files = {name: None for name, _ in files_under(permit, path)} | {path: as_file(conflict.theirs)}
        files |= Tree(permit.repo, as_tree(conflict.theirs)).walk(prefix=f"{path}/")
    permit.require("conflict:resolve", paths=list(files))
    for name, entry in files.items():
        if entry and entry.kind == "file" and not permit.is_clear(name):
            entry = draft.blob(name, entry.mode, *permit.reveal(view, name, entry))
        # A file that is taken from the base has been shown in no region, so it must be read before it is overwritten.
        draft.put(name, entry, draft.knowledge(name) if keep == "ours" or not entry else None)
