"""A change to the stage in the making. Protected bytes are sealed before they are staged."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import TypeVar

from mcpcore.enforcement import Denied
from tovio.agent.permit import AgentPermit
from tovio.agent.seen import version_of
from tovio.errors import TovioError
from tovio.git.add_rules import AddRules, Settings
from tovio.git.attributes import ENCODING_ATTRIBUTE
from tovio.git.content import Content, is_utf8
from tovio.git.objects import Entry
from tovio.git.tree import Tree, printable
from tovio.lanes.former_paths import sealed_by
from tovio.lanes.lane import MAX_FILE_BYTES, Choices, Plan, View
from tovio.lanes.protected_attributes import refuse_to_override_later_policies, require_same_attributes

T = TypeVar("T")

MAX_CALL_BYTES = 2**29

# How well the agent knows a file. It is noted after the file's version, and None stands for not at all.
KNOWN = ""
MERGED = "+"  # but for the base's edits, which were merged into it when its conflict was resolved


class Draft:
    """One attempt at a change, made against one view of the lane."""

    def __init__(self, permit: AgentPermit, view: View) -> None:
        self.permit, self.view = permit, view
        self.files: dict[str, Entry | None] = {}
        self.discarded: list[str] = []
        self.choices: Choices | None = None
        self.decided: str | None = None  # the conflict for which the agent has named a side
        self.seen: dict[str, str] = {}
        self._contents: dict[str, bytes] = {}
        self._room = MAX_CALL_BYTES

    def knowledge(self, path: str) -> str | None:
        """How well the agent knows the file as it is now."""
        seen, version = self.permit.session.seen.get(path), version_of(self.view.tree.file(path))
        return next((degree for degree in (KNOWN, MERGED) if seen == version + degree), None)

    def blob(self, path: str, mode: str, content: Content) -> Entry:
        """An entry for this content, which is sealed if a policy covers the path."""
        check_size(len(content))
        policy = self.permit.trust.policy_for(path)
        blob = self.permit.session.keyring.seal(policy, content) if policy else bytes(content)
        check_size(len(blob))  # a sealed file is a third larger, and must still be read
        oid = self.permit.repo.batch().add("blob", blob)
        self._keep(oid, blob)
        return Entry(mode, oid)

    def put(self, path: str, entry: Entry | None, knowledge: str | None) -> None:
        """Sets or deletes a file."""
        self._require_open(path)
        self.require_same_attributes(path, entry)
        self.files[path] = entry
        if knowledge is not None:
            self.seen[path] = version_of(entry) + knowledge

    def as_git_would_store(self, path: str, content: Content, source: str | None = None) -> Content:
        """The content with its line ends converted. It is refused if git would need another tool's filter for it."""
        if self.permit.trust.is_filtered(path):
            return content
        self.refuse_other_filter(path)
        if isinstance(self.rules.attributes(path).get(ENCODING_ATTRIBUTE), bytes) and not is_utf8(content):
            problem = "has a `working-tree-encoding`, so git stores it as UTF-8. Write it as text"
            raise TovioError("encoding", path=printable(path), problem=problem)
        old = self.view.committed.file(source or path)
        return self.rules.converted(path, content, lambda: self.read(old.oid) if old and old.kind == "file" else b"")

    def refuse_other_filter(self, path: str) -> None:
        if name := self.filter_of(path):
            raise TovioError("other-filter", path=printable(path), filter=name)

    def filter_of(self, path: str) -> str | None:
        """Another tool's filter for the path, on the lane or on the base where it will land."""
        if self.permit.trust.is_filtered(path):
            return None
        return self.rules.filter_of(path) or self._base_rules.filter_of(path)

    def is_ignored(self, path: str) -> bool:
        """Whether `git add` would refuse the path. It never refuses one that is tracked."""
        is_tracked = self.view.committed.file(path) or path in self.view.conflicts
        return not is_tracked and self.rules.is_ignored(path)

    def require_same_attributes(self, path: str, entry: Entry | None) -> None:
        view = self.view
        old = view.conflicts[path].theirs if path in view.conflicts else view.committed.file(path)
        require_same_attributes(self.permit.trust, view.committed, path, old, entry, self.read)
        refuse_to_override_later_policies(view.tree, path, [old, view.committed.file(path)], entry, self.read)

    def read(self, oid: str) -> bytes:
        return self._contents[oid] if oid in self._contents else self.view.read(oid)

    def plan(self) -> Plan:
        view = self.view
        if not view.conflicts.keys().isdisjoint(self.files):
            self.permit.require("conflict:resolve")  # since any edit to a path in conflict resolves it
            resolved = view.conflicts.keys() & self.files.keys() - view.edits.keys() - {self.decided}
            if unseen := [path for path in resolved if not self.permit.session.seen.has_shown(view.conflicts[path])]:
                remedy = "It is in a conflict. See `list_conflicts` and repeat this call, or use `resolve_conflict`."
                raise TovioError("stale-write", paths=sorted(map(printable, unseen)), remedy=remedy)
        # The stage keeps its own copy of a moved file, because git prunes it if the lane is deleted.
        named = list({e.oid for e in self.files.values() if e and e.kind != "submodule"} - self._contents.keys())
        named = [oid for oid, size in zip(named, view.sizes(named), strict=True) if size <= MAX_FILE_BYTES]
        for oid, content in zip(named, view.read_many(named), strict=True):
            self._keep(oid, content)
        return Plan(self.files, self._contents, self.discarded, self.choices)

    def _keep(self, oid: str, content: bytes) -> None:
        self._contents[oid] = content
        self._room -= len(content)
        if self._room < 0:
            raise TovioError("too-large", what="What one call changes", limit=f"{MAX_CALL_BYTES >> 20} MB")

    def _require_open(self, path: str) -> None:
        """A file stays closed to agents for as long as it is sealed, even once no policy covers it."""
        trust, old = self.permit.trust, self.view.tree.file(path)
        if self.permit.has_policies and old and old.kind == "file" and not trust.policy_for(path):
            is_readable = next(self.view.sizes([old.oid])) <= MAX_FILE_BYTES
            if policy := sealed_by(trust, self.view.read(old.oid)) if is_readable else None:
                raise Denied("policy", path=path, policy=policy, missing="grant")

    @cached_property
    def _settings(self) -> Settings:
        def current(last: Settings | None) -> Settings:
            return last if last and last.is_current() else Settings(self.permit.repo)

        return self.permit.session.remember("settings", object(), current)

    @cached_property
    def rules(self) -> AddRules:
        return AddRules(self._settings, self.view.tree, self.view.read)

    @cached_property
    def _base_rules(self) -> AddRules:
        repo = self.permit.repo
        return AddRules(self._settings, Tree(repo, repo.tree_of(self.permit.root_base_tip)), repo.read)


def stage(permit: AgentPermit, fill: Callable[[Draft], T]) -> T:
    """Has a draft filled in, and stages it. If another server changes the lane meanwhile, a new draft is filled in."""
    attempts: list[tuple[Draft, T]] = []

    def plan(view: View) -> Plan:
        draft = Draft(permit, view)
        attempts[:] = [(draft, fill(draft))]
        return draft.plan()

    permit.view = permit.session.lane.stage(permit.trust, plan, permit.view)
    [(draft, result)] = attempts
    permit.session.seen.note(draft.seen)
    return result


def check_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise TovioError("too-large", what="The file", limit=f"{MAX_FILE_BYTES >> 20} MB")


def utf8(argument: str, text: str) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError:
        raise TovioError("bad-arguments", problem=f"`{argument}` holds half of a surrogate pair.") from None
