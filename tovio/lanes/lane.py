"""A lane: an agent's branch, and the stage that goes with it.

The stage is in SQLite and the tip is in git, and a crash can come between the two. So nothing marks an edit as
committed: one that equals what the tip has is simply dropped, by whoever first sees the new tip.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple, TypeVar

from tovio.errors import TovioError
from tovio.git.objects import Entry
from tovio.git.process import decode, encode
from tovio.git.repository import Repository
from tovio.git.tree import Tree, differences, lineage, printable
from tovio.lanes.changes import Conflict, read_change
from tovio.lanes.forks import remember_base
from tovio.trust.branch import Trust
from tovio.trust.crypto import random_id
from tovio.trust.tokens import LANE_PREFIX

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tovio.git.loose import Batch

MAX_FILE_BYTES = 100 * 2**20
_RECENT_BLOBS, _RECENT_BLOB_BYTES = 16, 2**16

T = TypeVar("T")
Choices = dict[str, dict[str, str]]  # path -> region -> the side that was kept


class Edit(NamedTuple):
    old: Entry | None  # what the lane had when the path was first staged
    new: Entry | None


class Plan(NamedTuple):
    """What to do to a stage, all or nothing."""

    put: Mapping[str, Entry | None] = {}
    contents: Mapping[str, bytes] = {}  # of the blobs in `put` that are new, by id
    discard: Iterable[str] = ()
    choices: Choices | None = None


class View:
    """A lane at one moment."""

    def __init__(self, lane: "Lane", trust: Trust, tip: str | None, revision: str | None, choices: Choices) -> None:
        self._repo, self._lane, self._recent = lane.repo, lane.name, lane.recent_blobs
        self.tip, self.revision, self.choices = tip, revision, choices
        self.conflicts: dict[str, Conflict] = read_change(lane.repo, trust, tip).conflicts_on(lane.name) if tip else {}
        self.committed = Tree(lane.repo, lane.repo.tree_of(tip))
        rows = lane.repo.db.execute("SELECT path, old, new FROM edits WHERE lane = ?", lane.name) if revision else []
        self.edits = {decode(path): Edit(_parse(old), _parse(new)) for path, old, new in rows}
        self.staged_at = {edit.new.oid: path for path, edit in self.edits.items() if edit.new}

    @property
    def key(self) -> tuple[str | None, str | None]:
        return self.tip, self.revision

    @cached_property
    def tree(self) -> Tree:
        """The files with the stage applied."""
        return Tree(self._repo, self._repo.tree_of(self.tip)).apply({path: e.new for path, e in self.edits.items()})

    def staged_content(self, oid: str) -> bytes | None:
        """The bytes of a blob that only the stage has. They stay out of git, and so of `git gc`'s way, until commit."""
        path = self.staged_at.get(oid)
        if path is None:
            return None
        # The path where the blob was last seen is tried first, since the table is keyed by path.
        query = "SELECT content FROM edits WHERE lane = ? AND substr(new, 8) = ?"
        rows = self._repo.db.execute(f"{query} AND path = ?", self._lane, oid, encode(path))
        rows = rows or self._repo.db.execute(f"{query} LIMIT 1", self._lane, oid)
        if not rows and not self._repo.resolve(oid):  # another server of this lane has just replaced the edit
            raise TovioError("lane-moved", branch=self._lane)
        return rows[0][0] if rows else None

    def add_staged(self, edits: Mapping[str, Edit], batch: "Batch") -> None:
        """SQLite keeps no checksums, and git may have pruned a blob that the stage only names. So each is checked."""
        committed = {old.oid for old, _ in edits.values() if old}  # which the tip keeps from being pruned
        for path, (_, new) in edits.items():
            if new and new.kind != "submodule" and new.oid not in committed:
                content = self.staged_content(new.oid)
                if new.oid != (self._repo.resolve(new.oid) if content is None else batch.add("blob", content)):
                    problem = f"The staged content of `{printable(path)}` is damaged. Write it again, or discard it."
                    raise TovioError("storage", problem=problem)

    def read(self, oid: str) -> bytes:
        return next(self.read_many([oid]))

    def read_many(self, oids: Iterable[str]) -> Iterator[bytes]:
        return self._from_either(oids, bytes, self._read_from_git)

    def _read_from_git(self, oids: list[str]) -> Iterator[bytes]:
        for oid, content in zip(oids, self._repo.read_many(oids, MAX_FILE_BYTES), strict=True):
            if len(content) <= _RECENT_BLOB_BYTES:
                self._recent[oid] = content
                if len(self._recent) > _RECENT_BLOBS:
                    del self._recent[next(iter(self._recent))]
            yield content

    def sizes(self, oids: Iterable[str]) -> Iterator[int]:
        return self._from_either(oids, len, self._repo.sizes)

    def _from_either(
        self, oids: Iterable[str], at_hand: Callable[[bytes], T], from_git: Callable[[list[str]], Iterator[T]]
    ) -> Iterator[T]:
        """Git is asked for as many at a time as lie between two blobs that are staged or were just read."""
        waiting: list[str] = []
        for oid in oids:
            if (content := self._recent.get(oid) or self.staged_content(oid)) is None:
                waiting.append(oid)
            else:
                yield from from_git(waiting)
                yield at_hand(content)
                waiting = []
        yield from from_git(waiting)


class Lane:
    def __init__(self, repo: Repository, name: str, base: str) -> None:
        self.repo, self.name, self.base = repo, name, base
        self.recent_blobs: dict[str, bytes] = {}  # a file that was read is usually written and compared next
        self._view: View | None = None

    def tip(self) -> str | None:
        """A lane with no branch, in an empty repository or after a merged one was deleted, stands at its base."""
        if not (tip := self.repo.tip(self.name)) and self.repo.is_broken(self.name):
            raise TovioError("broken-lane", lane=self.name)
        return tip or self.repo.tip(self.name) or self.base_tip()

    def base_tip(self) -> str | None:
        if not self.base.startswith(LANE_PREFIX):
            return self.repo.tip(self.base)
        parent = self.repo.db.value("SELECT token FROM tokens WHERE lane = ? ORDER BY rowid DESC", self.base)
        return Lane(self.repo, self.base, json.loads(parent)["base"]).tip() if parent else self.repo.tip(self.base)

    def view(self, trust: Trust, tip: str | None = None) -> View:
        """The lane as it is now; `tip` is its branch's, if just read. Only what has changed is loaded again."""
        tip = tip or self.tip()
        rows = self.repo.db.execute("SELECT tip, revision, choices FROM stages WHERE lane = ?", self.name)
        staged_on, revision, choices = rows[0] if rows else (tip, None, "{}")
        if staged_on != tip:
            return self.view(trust, self._settle(trust, tip))
        if not self._view or self._view.key != (tip, revision):
            self._view = View(self, trust, tip, revision, json.loads(choices))
        elif revision:
            return self._view
        # If another server has committed since the tip was read, the stage lacks edits that this tip lacks too.
        return self._view if (now := self.tip()) == tip else self.view(trust, now)

    def stage(self, trust: Trust, make_plan: Callable[[View], Plan], view: View) -> View:
        """Carry out a plan durably. It is made outside the lock, and made again if the lane changed meanwhile."""
        while True:
            try:
                plan = make_plan(view)
            except TovioError as error:
                if error.reason != "lane-moved":
                    raise
                view = self.view(trust)
                continue
            with self.repo.db.transaction():
                # To put a file back leaves no edit, so nothing would tell if a killed server's commit came after it.
                if any(path in view.edits and new == view.committed.file(path) for path, new in plan.put.items()):
                    self.repo.await_move(self.name)
                planned_on, view = view, self.view(trust)
                if view is not planned_on:
                    continue
                self._view = None  # so that a failure leaves no half-changed view behind
                self._carry_out(view, plan)
            self._view = view
            return view

    def begin(self, trust: Trust, start: str) -> None:
        """Put the branch at a commit, unless it has work that the commit lacks, here or at a remote."""
        local, earlier = self.repo.tip(self.name), self.repo.tip_anywhere(self.name)
        is_idle = not local or not (self.view(trust).edits or self.repo.is_in_use(self.name))
        tip = start if not earlier or (is_idle and self.repo.is_ancestor(earlier, start)) else earlier
        if tip != local:
            self.repo.move(self.name, tip, local)
        if tip == start:
            remember_base(self.repo, self.name, start)

    def advance(self, trust: Trust, view: View, commit: str) -> None:
        """Move the branch from the view's tip. Call it in the transaction in which the view was taken."""
        self.move(view, commit)
        if view.revision:
            self._settle(trust, commit)

    def move(self, view: View, commit: str) -> None:
        """As `advance`, but the stage is left for the next `view` to settle, which need not hold the lock for long."""
        self._check_not_checked_out()
        has_branch = self.repo.tip(self.name)
        self.repo.move(self.name, commit, view.tip if has_branch else None)
        if view.tip and not has_branch:
            remember_base(self.repo, self.name, view.tip)

    def check_movable(self, trust: Trust, commit: str) -> None:
        """A human may not move the lane so as to change what a staged edit was made against."""
        self._check_not_checked_out()
        view = self.view(trust)
        if view.edits:
            trees = self.repo.tree_of(view.tip), self.repo.tree_of(commit)
            changed = {path for path, _, _ in differences(self.repo, *trees)}
            changed |= read_change(self.repo, trust, commit).conflicts_on(self.name).keys()
            folders = {folder for path in changed for folder in lineage(path)}
            clashes = [path for path in view.edits if path in folders or not changed.isdisjoint(lineage(path))]
            if clashes:
                raise TovioError("staged-in-the-way", lane=self.name, paths=sorted(clashes))

    def _check_not_checked_out(self) -> None:
        if self.repo.is_in_use(self.name):
            raise TovioError("checked-out", lane=self.name)

    def _carry_out(self, view: View, plan: Plan) -> None:
        db = self.repo.db
        # A staged file that is being moved has its bytes in a row that is about to go.
        contents = {e.oid: view.staged_content(e.oid) for e in plan.put.values() if e and e.oid not in plan.contents}
        contents |= plan.contents
        dropped = list(plan.discard)
        for path, new in plan.put.items():
            committed = view.committed.file(path)
            if new == committed and path not in view.conflicts:
                dropped.append(path)
                continue
            view.edits[path] = edit = Edit(view.edits[path].old if path in view.edits else committed, new)
            row = self.name, encode(path), _spell(edit.old), _spell(new), new and contents[new.oid]
            db.execute("INSERT OR REPLACE INTO edits VALUES (?, ?, ?, ?, ?)", *row)
            if new:
                view.staged_at[new.oid] = path
        if not view.edits.keys() - dropped:  # as after a commit, which may be of very many files
            view.edits, dropped = {}, []
            db.execute("DELETE FROM edits WHERE lane = ?", self.name)
        for path in dropped:
            view.edits.pop(path, None)
            db.execute("DELETE FROM edits WHERE lane = ? AND path = ?", self.name, encode(path))
        if plan.discard:
            vars(view).pop("tree", None)
        elif "tree" in vars(view):
            view.tree.apply(plan.put)
        choices = view.choices if plan.choices is None else plan.choices
        view.choices = {path: choices[path] for path in choices if path in view.conflicts and path not in view.edits}
        view.revision = random_id() if view.edits or view.choices else None
        if view.revision:
            stage = self.name, view.tip, view.revision, json.dumps(view.choices)
            db.execute("INSERT OR REPLACE INTO stages VALUES (?, ?, ?, ?)", *stage)
        else:
            db.execute("DELETE FROM stages WHERE lane = ?", self.name)

    def _settle(self, trust: Trust, tip: str | None) -> str | None:
        """Puts the stage on the lane's new tip, without the edits that this holds. Returns the tip as it is now."""
        db, query = self.repo.db, "SELECT revision, choices FROM stages WHERE lane = ?"
        stage = db.execute(query, self.name)
        view = View(self, trust, tip, "unsettled", json.loads(stage[0][1] if stage else "{}"))
        held = [path for path, edit in view.edits.items() if edit.new == view.committed.file(path)]
        with db.without_syncing(), db.transaction():
            if (now := self.tip()) == tip and db.execute(query, self.name) == stage:  # or else the caller looks again
                self._carry_out(view, Plan(discard=[path for path in held if path not in view.conflicts]))
        return now


def _spell(entry: Entry | None) -> str | None:
    return " ".join(entry) if entry else None


def _parse(text: str | None) -> Entry | None:
    return Entry(*text.split()) if text else None
