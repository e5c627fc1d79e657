"""The permit that each of an agent's calls gets, which is its only way to its lane and to protected content."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TypeVar

from mcpcore.enforcement import Denied
from tovio.agent.session import Session
from tovio.errors import TovioError
from tovio.git.content import Content
from tovio.git.objects import Entry
from tovio.git.tree import printable
from tovio.lanes.changes import Conflict, history
from tovio.lanes.former_paths import former_paths, sealed_by
from tovio.lanes.lane import View
from tovio.trust.permit import PolicyPermit
from tovio.trust.registry import withheld
from tovio.trust.tokens import is_within

T = TypeVar("T")


class AgentPermit(PolicyPermit):
    """The authority of one call. Making one checks the token against the trust branch and the clock."""

    def __init__(self, session: Session) -> None:
        # `root_base_tip` is that of the humans' branch on which this lane's work will land in the end.
        trust, self._tip, self.root_base_tip = session.refresh()
        self.session, self.repo, self.tokens = session, session.repo, session.tokens
        super().__init__(self.tokens.grants, trust, time.time(), self.repo.roots)
        base = self.tokens.tokens[0].base
        if not (self._tip or session.lane.tip()) and base != self.repo.current_branch():  # else the repository is empty
            raise TovioError("not-found", what=f"branch `{session.lane.name}`, nor its base", name=base)

    @cached_property
    def view(self) -> View:
        return self.session.lane.view(self.trust, self._tip)

    @property
    def has_policies(self) -> bool:
        """Whether there is a policy, or has ever been one."""
        return bool(self.trust.policies or self.trust.state.retired)

    @cached_property
    def fork(self) -> str | None:
        """The newest commit on the lane that is neither the work of its agents nor left with conflicts."""

        def find(last: tuple[str | None, str | None] | None) -> tuple[str | None, str | None]:
            for change in history(self.repo, self.trust, self.view.tip):
                if last and change.commit.oid == last[0]:
                    return self.view.tip, last[1]
                is_own = is_within(change.fields.get("lane", ""), self.tokens.tokens[0].lane)
                if not (is_own and (change.chain or change.fields.get("conflicts"))):
                    return self.view.tip, change.commit.oid
            return self.view.tip, None

        return self.session.remember("fork", (self.view.tip,), find)[1]

    @cached_property
    def former(self) -> Mapping[str, str]:
        """The paths that this lane may still have in clear, although its base has sealed their content since."""
        if not self.has_policies or not self.root_base_tip or self.root_base_tip == self.fork:
            return {}
        return self.former_since("former paths", [self.root_base_tip], [self.fork] if self.fork else [])

    def former_since(self, purpose: str, tips: list[str], since: list[str]) -> Mapping[str, str]:
        """The result of `former_paths`, which is cached separately for each purpose."""
        key = tips, since, self.trust.policies, self.trust.state.retired
        return self.session.remember(purpose, key, lambda _: former_paths(self.repo, self.trust, tips, since))

    @property
    def open_conflicts(self) -> list[Conflict]:
        """The readable conflicts whose resolution is not yet staged."""
        view = self.view
        return [each for path, each in view.conflicts.items() if path not in view.edits and self.may_read(path)]

    def may_read(self, path: str) -> bool:
        """Whether the path is in either of the token's scopes."""
        return self.in_scope(path, "read")

    def may_enter(self, directory: str) -> bool:
        """Whether anything under the directory could be in either scope."""
        return self.reaches(directory, "read")

    def is_clear(self, path: str, former: Mapping[str, str] | None = None) -> bool:
        """Whether the path is neither protected nor a former path of something that is."""
        return not self.trust.policy_for(path) and path not in (self.former if former is None else former)

    def while_paging(
        self, path: str, key: object, compute: Callable[[], T], former: Mapping[str, str] | None = None
    ) -> T:
        """Work on a file that each page of a result needs: done once, unless it must be audited and then forgotten."""
        if not self.is_clear(path, former):
            return compute()
        return self.session.remember("paging", (path, key), lambda _: compute())

    def reveal(
        self, view: View, path: str, *entries: Entry | None, former: Mapping[str, str] | None = None
    ) -> list[Content]:
        """The plaintext of some versions of a path, which is empty for one that is absent.

        This is the one way to protected content. It also guards what was committed in clear before it was sealed,
        at this path or at one of the `former` paths, which by default are those of the lane as it is.
        """
        oids = [entry.oid for entry in entries if entry and entry.kind != "submodule"]
        policy = self.trust.policy_for(path)
        if name := policy.name if policy else (self.former if former is None else former).get(path):
            # A removed policy is closed to everyone, and a read scope never opens one.
            is_open = name in self.trust.policies and self.in_scope(path)
            if missing := withheld(self.trust.policies[name], self.privileges) if is_open else "grant":
                raise Denied("policy", path=path, policy=name, missing=missing)
            self.session.record("read", path=printable(path), policy=name, blobs=oids)
        blobs = dict(zip(oids, view.read_many(oids), strict=True))
        stored = [blobs.get(entry.oid, entry.oid.encode() + b"\n") if entry else b"" for entry in entries]
        if policy:
            return list(map(self.session.keyring.open, stored))
        for blob in stored:
            if name := sealed_by(self.trust, blob):  # its policy was removed, or a human moved it out
                raise Denied("policy", path=path, policy=name, missing="grant")
        return list(stored)
