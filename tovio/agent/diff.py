"""The diff of a stage, of a change or of a whole lane, as far as a token may see it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from mcpcore.enforcement import Denied
from tovio.agent.paging import PAGE_SIZE, Position, cut, fill, position_of
from tovio.agent.permit import AgentPermit
from tovio.agent.places import require_place
from tovio.aliases import Json
from tovio.errors import TovioError
from tovio.git import diff3
from tovio.git.content import as_text, is_binary, is_utf8, kind_of
from tovio.git.objects import Entry
from tovio.git.process import encode
from tovio.git.tree import Tree, changed_by, differences, lies_in, printable
from tovio.lanes.changes import find_change, read_change
from tovio.lanes.lane import Lane
from tovio.lanes.work import Work
from tovio.trust.permit import explain
from tovio.trust.tokens import is_within, lane_named

Difference = tuple[str, Entry | None, Entry | None]

# What stops one file from being shown need not stop the rest.
_MARKS = {"too-large": "too_large", "no-key": "redacted", "seal-broken": "damaged"}
_MAX_COMPARED_BYTES = 2**20


class _Subject(NamedTuple):
    """What a diff is of."""

    name: str | None
    version: str  # changes whenever the files do
    differences: Iterable[Difference]
    former: Mapping[str, str]  # the paths at which these versions hold what was sealed later


class _File(NamedTuple):
    path: str
    old: Entry | None
    new: Entry | None
    old_path: str


def diff(permit: AgentPermit, change: str | None, lane: str | None, place: str, cursor: str | None) -> Json:
    if change and lane:
        raise TovioError("bad-arguments", problem="Pass `change` or `lane`, not both.")
    of, version, found, former = _of_lane(permit, lane) if lane else _of_change(permit, change)
    visible = sorted(each for each in found if each[1] != each[2] and permit.may_read(each[0]))
    files = [f for f in _with_renames(permit, visible, former) if lies_in(f.path, place) or lies_in(f.old_path, place)]
    if not files:
        require_place(permit, place)

    offset, mark = position_of(cursor, (0, f"{version} 0"))
    seen, _, first = mark.partition(" ")
    if seen != version or not (first.isdecimal() and len(first) < 10):
        raise TovioError("bad-cursor")

    def pieces() -> Iterator[tuple[Position, Json]]:
        for index in range(int(first), len(files)):
            facts, patch = _compare(permit, files[index], former)
            start = offset if index == int(first) else 0
            while True:
                end = cut(patch or b"", start, PAGE_SIZE * 3 // 4)  # JSON's escapes take up the rest
                piece = {} if patch is None else {"patch": as_text(patch[start:end])}
                more = {"continues": True} if patch and end < len(patch) else {}
                yield (start, f"{version} {index}"), facts | piece | more
                if not more:
                    break
                start = end

    return {"of": of, **fill("files", pieces())}


def _of_change(permit: AgentPermit, name: str | None) -> _Subject:
    """The change of that name. Without a name it is the stage, or else the lane's tip."""
    repo, view = permit.repo, permit.view
    if not name and (staged := [(path, *edit) for path, edit in view.edits.items() if permit.in_scope(path)]):
        return _Subject("stage", str(view.revision), staged, permit.former)
    if not name and not view.tip:
        return _Subject(None, "", [], {})
    tips = [view.tip] if view.tip else []
    change = find_change(repo, permit.trust, name, *tips) if name else read_change(repo, permit.trust, *tips)
    oid, parents = change.commit.oid, [parent for parent in [repo.first_parent(change.commit.oid)] if parent]
    is_own_latest = oid == view.tip and not change.originals and change.chain[-1:] == permit.tokens.tokens[-1:]
    former = permit.former if is_own_latest else _former(permit, tips, parents)  # which has to start git
    return _Subject(change.id, oid, changed_by(repo, oid, permit.may_enter), former)


def _of_lane(permit: AgentPermit, name: str) -> _Subject:
    """All that this lane, with its stage, or a sub-agent's has changed since it left its base."""
    repo, own = permit.repo, permit.session.lane
    names = [full for full in (lane_named(name), f"{own.name}+{name}") if is_within(full, own.name)]
    if own.name in names:
        lane = own
    elif known := [full for full in names if repo.db.value("SELECT 1 FROM tokens WHERE lane = ?", full)]:
        lane = Lane(repo, known[0], known[0].rpartition("+")[0])
    else:
        raise TovioError("not-found", what="lane of yours or of your sub-agents'", name=name)
    tip = lane.tip()
    forks = Work(repo, permit.trust, lane.name, lane.base, tip, lane.base_tip()).forks[:1]
    before = repo.tree_of(forks[0]) if forks else None
    files = {path: (old, new) for path, old, new in differences(repo, before, repo.tree_of(tip), permit.may_enter)}
    staged = {path: edit.new for path, edit in permit.view.edits.items() if lane is own and permit.in_scope(path)}
    files |= {path: (Tree(repo, before).file(path), new) for path, new in staged.items()}
    version = f"{before}:{tip}:{permit.view.revision}"
    former = _former(permit, [tip] if tip else [], forks)
    return _Subject(lane.name, version, [(path, *sides) for path, sides in files.items()], former)


def _former(permit: AgentPermit, tips: list[str], since: list[str]) -> Mapping[str, str]:
    if not permit.has_policies:
        return {}
    tips = [*tips, *filter(None, [permit.root_base_tip])]
    return {**permit.former, **(permit.former_since("former paths of a diff", tips, since) if tips else {})}


def _with_renames(permit: AgentPermit, found: list[Difference], former: Mapping[str, str]) -> list[_File]:
    """A protected file is never paired with another, since that would tell of its content."""
    deleted = {path: old for path, old, new in found if old and not new and permit.is_clear(path, former)}
    added = {path: new for path, old, new in found if new and not old and permit.is_clear(path, former)}
    renames: dict[str, str] = {}
    if deleted and added:
        from tovio.agent.renames import find_renames

        def content(path: str, entry: Entry) -> bytes | None:
            is_small = entry.kind == "file" and next(permit.view.sizes([entry.oid])) <= _MAX_COMPARED_BYTES
            return permit.view.read(entry.oid) if is_small else None

        renames = permit.session.remember("renames", (deleted, added), lambda _: find_renames(deleted, added, content))
    sources = set(renames.values())
    return [
        _File(path, deleted[renames[path]], new, renames[path]) if path in renames else _File(path, old, new, path)
        for path, old, new in found
        if path not in sources
    ]


def _compare(permit: AgentPermit, file: _File, former: Mapping[str, str]) -> tuple[Json, bytes | None]:
    path, old, new, old_path = file
    facts: Json = {"path": printable(path), "status": "modified" if old and new else "added" if new else "deleted"}
    if old_path != path:
        facts |= {"status": "renamed", "old_path": printable(old_path)}
    if old and new and old.mode != new.mode:
        facts |= {"old_mode": old.mode, "new_mode": new.mode}
    try:
        marks, patch = permit.while_paging(path, ("patch", file), lambda: _patch(permit, file, former), former)
    except Denied as denial:
        permit.session.record_denial(explain(denial))
        return facts | {"redacted": True, **denial.details}, None
    except TovioError as error:
        if error.reason not in _MARKS:
            raise
        return facts | {_MARKS[error.reason]: True, "cause": str(error)}, None
    return facts | marks, patch


def _patch(permit: AgentPermit, file: _File, former: Mapping[str, str]) -> tuple[Json, bytes]:
    path, old, new, old_path = file
    before, after = permit.reveal(permit.view, path, old, new, former=former)
    names = encode(f"a/{old_path}" if old else "/dev/null"), encode(f"b/{path}" if new else "/dev/null")
    kinds = [kind_of(entry, content) for entry, content in ((new, after), (old, before)) if entry]
    marks: Json = {"kind": kinds[0]} if kinds[0] != "file" else {}
    header = b""
    if old_path != path:
        header = b"diff --git %s %s\nrename from %s\nrename to %s\n" % (*names, encode(old_path), encode(path))
        if before == after:
            return marks, header + b"\n"
    if is_binary(before) or is_binary(after):
        return marks | {"binary": True}, header + b"Binary files %s and %s differ\n" % names
    hunks = diff3.unified(diff3.split(before), diff3.split(after))
    return marks | ({} if is_utf8(hunks) else {"not_utf8": True}), header + b"--- %s\n+++ %s\n" % names + hunks
