"""A lane's open conflicts, as data for its agent, and their resolution on the stage."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise

from mcpcore.enforcement import Denied
from tovio.agent.conflict_text import Texts
from tovio.agent.edit import plan_write
from tovio.agent.paging import PAGE_SIZE, Position, cut, fill, position_of
from tovio.agent.permit import AgentPermit
from tovio.agent.read import files_under
from tovio.aliases import Json
from tovio.errors import TovioError
from tovio.git import diff3
from tovio.git.content import as_text
from tovio.git.tree import Tree, as_file, as_tree, lies_in, printable
from tovio.lanes.changes import Conflict
from tovio.lanes.lane import Plan, View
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
    rows = (
        row
        for conflict in sorted(permit.open_conflicts)
        if conflict.path >= start
        for row in _rows(permit, conflict, (region, int(part)) if conflict.path == start else (0, 0))
    )
    # A page is filled region by region; each conflict's regions are then put together.
    result = fill("conflicts", rows)
    gathered: dict[str, Json] = {}
    for row in result["conflicts"]:
        gathered.setdefault(row["path"], row | {"regions": []})["regions"] += row["regions"]
    return result | {"conflicts": list(gathered.values())}


def _rows(permit: AgentPermit, conflict: Conflict, first: tuple[int, int]) -> Iterator[tuple[Position, Json]]:
    sides = {"ours": conflict.ours, "theirs": conflict.theirs}
    row: Json = {"path": printable(conflict.path), "kind": conflict.kind, "regions": []}
    row |= {side: entry.kind if entry else "deleted" for side, entry in sides.items()}
    try:
        texts = Texts(permit, permit.view, conflict)
    except Denied as denial:
        permit.session.record_denial(explain(denial))
        yield (0, f"0 {conflict.path}"), row | {"redacted": True, **denial.details}
        return
    if not texts.count:
        yield (0, f"0 {conflict.path}"), row
    chosen = permit.view.choices.get(conflict.path, {})
    for index in range(first[0], texts.count):
        region = texts.region(index)
        for part, (starts, ends) in enumerate(pairwise(_cuts(region))):
            if str(index) not in chosen and (index, part) >= first:
                shown = {name: as_text(region[n][starts[n] : ends[n]]) for n, name in enumerate(region._fields)}
                more = {} if ends == list(map(len, region)) else {"continues": True}
                yield (index, f"{part} {conflict.path}"), row | {"regions": [{"region": index, **shown, **more}]}


def _cuts(region: diff3.Region) -> Iterator[list[int]]:
    """Where in each of its three sides a region begins, is split, and ends."""
    yield (places := [0, 0, 0])
    while True:
        yield (places := [cut(side, start, _SIDE_SIZE) for side, start in zip(region, places, strict=True)])
        if places == list(map(len, region)):
            return


def resolve_conflict(permit: AgentPermit, path: str, keep: str, region: int | None) -> Json:
    left: list[int] = []

    def plan(view: View) -> Plan:
        conflict = next((c for name, c in view.conflicts.items() if lies_in(name, path) and lies_in(path, name)), None)
        if not conflict or conflict.path in view.edits:
            raise TovioError("not-found", what="open conflict in", name=printable(path))
        if region is None:
            return _whole_side(permit, view, conflict, keep)
        texts = Texts(permit, view, conflict)
        if region >= texts.count:
            problem = f"The conflict has {texts.count} regions, counted from 0. Omit `region` to keep a whole side."
            raise TovioError("bad-arguments", problem=problem)
        if not conflict.ours or not conflict.theirs:
            return _whole_side(permit, view, conflict, keep)
        chosen = view.choices.get(conflict.path, {}) | {str(region): keep}
        left[:] = [index for index in range(texts.count) if str(index) not in chosen]
        if left:
            return Plan(choices=view.choices | {conflict.path: chosen})
        text = texts.merged(chosen[str(index)] for index in range(texts.count))
        return plan_write(permit, conflict.path, merged_mode(conflict.base, conflict.ours, conflict.theirs), text)

    permit.stage(plan)
    result = {"path": printable(path), "kept": keep, "resolved": not left, "regions_left": left[:_REGIONS_NAMED]}
    return result | ({"more_regions_left": len(left) - _REGIONS_NAMED} if len(left) > _REGIONS_NAMED else {})


def _whole_side(permit: AgentPermit, view: View, conflict: Conflict, keep: str) -> Plan:
    path = conflict.path
    if keep == "ours":  # which the tree has already; staging the path as it is marks the conflict resolved
        files = {path: view.committed.file(path)}
    else:
        files = {name: None for name, _ in files_under(permit, path)} | {path: as_file(conflict.theirs)}
        files |= Tree(permit.repo, as_tree(conflict.theirs)).walk(prefix=f"{path}/")
    permit.require("conflict:resolve", paths=list(files))
    return Plan(files).and_then(
        plan_write(permit, name, entry.mode, *permit.reveal(view, name, entry))
        for name, entry in files.items()
        if entry and entry.kind == "file" and permit.trust.policy_for(name)
    )
