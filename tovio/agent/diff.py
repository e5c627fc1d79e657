"""The diff of a stage or of a change, as far as a token may see it."""

from __future__ import annotations

from collections.abc import Iterator

from mcpcore.enforcement import Denied
from tovio.agent.paging import PAGE_SIZE, Position, cut, fill, position_of
from tovio.agent.permit import AgentPermit
from tovio.aliases import Json
from tovio.errors import TovioError
from tovio.git import diff3
from tovio.git.content import as_text, is_binary, is_utf8, kind_of
from tovio.git.objects import Entry
from tovio.git.process import encode
from tovio.git.tree import changed_by, lies_in, printable
from tovio.lanes.changes import find_change, read_change
from tovio.trust.permit import explain

Difference = tuple[str, Entry | None, Entry | None]

# What stops one file from being shown need not stop the rest.
_MARKS = {"too-large": "too_large", "no-key": "redacted", "seal-broken": "damaged"}


def diff(permit: AgentPermit, name: str | None, place: str, cursor: str | None) -> Json:
    repo, view = permit.repo, permit.view
    staged = [(path, *edit) for path, edit in view.edits.items() if permit.in_scope(path)]
    if staged and name is None:
        of, version, files = "stage", view.revision, sorted(staged)
    elif name is None and view.tip is None:
        return {"of": None, "files": []}
    else:
        tips = [view.tip] if view.tip else []
        change = (
            read_change(repo, permit.trust, *tips) if name is None else find_change(repo, permit.trust, name, *tips)
        )
        of, version = change.id, change.commit.oid
        files = [file for file in changed_by(repo, version, permit.reaches) if permit.in_scope(file[0])]
    files = [file for file in files if file[1] != file[2] and lies_in(file[0], place)]

    offset, mark = position_of(cursor, (0, f"{version} 0"))
    seen, _, first = mark.partition(" ")
    if seen != version or not (first.isdecimal() and len(first) < 10):
        raise TovioError("bad-cursor")

    def pieces() -> Iterator[tuple[Position, Json]]:
        for index in range(int(first), len(files)):
            facts, patch = _compare(permit, files[index])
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


def _compare(permit: AgentPermit, file: Difference) -> tuple[Json, bytes | None]:
    path, old, new = file
    facts: Json = {"path": printable(path), "status": "modified" if old and new else "added" if new else "deleted"}
    if old and new and old.mode != new.mode:
        facts |= {"old_mode": old.mode, "new_mode": new.mode}
    try:
        marks, patch = permit.while_paging(path, ("patch", old, new), lambda: _patch(permit, file))
    except Denied as denial:
        permit.session.record_denial(explain(denial))
        return facts | {"redacted": True, **denial.details}, None
    except TovioError as error:
        if error.reason not in _MARKS:
            raise
        return facts | {_MARKS[error.reason]: True, "cause": str(error)}, None
    return facts | marks, patch


def _patch(permit: AgentPermit, file: Difference) -> tuple[Json, bytes]:
    path, old, new = file
    before, after = permit.reveal(permit.view, path, old, new)
    names = encode(f"a/{path}" if old else "/dev/null"), encode(f"b/{path}" if new else "/dev/null")
    kinds = [kind_of(entry, content) for entry, content in ((new, after), (old, before)) if entry]
    marks: Json = {"kind": kinds[0]} if kinds[0] != "file" else {}
    if is_binary(before) or is_binary(after):
        return marks | {"binary": True}, b"Binary files %s and %s differ\n" % names
    hunks = diff3.unified(diff3.split(before), diff3.split(after))
    return marks | ({} if is_utf8(hunks) else {"not_utf8": True}), b"--- %s\n+++ %s\n" % names + hunks
