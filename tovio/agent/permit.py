"""The permit that each of an agent's calls gets, which is its only way to its lane and to protected content."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import TypeVar

from mcpcore.enforcement import Denied
from tovio.agent.session import Session
from tovio.errors import TovioError
from tovio.git.content import Content
from tovio.git.objects import Entry
from tovio.git.tree import printable
from tovio.lanes.changes import Conflict
from tovio.lanes.lane import Plan, View
from tovio.trust.permit import PolicyPermit
from tovio.trust.sealing import seal_of

T = TypeVar("T")


class AgentPermit(PolicyPermit):
    """The authority of one call. Making one checks the token against the trust branch and the clock."""

    def __init__(self, session: Session) -> None:
        trust, self._tip = session.refresh()
        self.session, self.repo, self.tokens = session, session.repo, session.tokens
        super().__init__(self.tokens.grants, trust, time.time(), self.repo.roots)
        base = self.tokens.tokens[0].base
        if not (self._tip or session.lane.tip()) and base != self.repo.current_branch():  # else the repository is empty
            raise TovioError("not-found", what=f"branch `{session.lane.name}`, nor its base", name=base)

    @cached_property
    def view(self) -> View:
        return self.session.lane.view(self.trust, self._tip)

    @property
    def open_conflicts(self) -> list[Conflict]:
        """Those in scope whose resolution is not yet staged."""
        view = self.view
        return [each for path, each in view.conflicts.items() if path not in view.edits and self.in_scope(path)]

    def stage(self, make_plan: Callable[[View], Plan]) -> None:
        self.view = self.session.lane.stage(self.trust, make_plan)

    def while_paging(self, path: str, key: object, compute: Callable[[], T]) -> T:
        """Work on a file that each page of a result needs: done once, unless it must be audited and then forgotten."""
        if self.trust.policy_for(path):
            return compute()
        return self.session.remember("paging", (path, key), lambda _: compute())

    def reveal(self, view: View, path: str, *entries: Entry | None) -> list[Content]:
        """The plaintext of some versions of a path; empty for one that is absent.

        This is the one way to protected content. The gate goes by path, so it also covers versions that were
        committed in clear before the policy.
        """
        oids = [entry.oid for entry in entries if entry and entry.kind != "submodule"]
        policy = self.trust.policy_for(path)
        if policy:
            self.check_policy(path, ["read"])
            self.session.record("read", path=printable(path), policy=policy.name, blobs=oids)
        blobs = dict(zip(oids, view.read_many(oids), strict=True))
        stored = [blobs.get(entry.oid, entry.oid.encode() + b"\n") if entry else b"" for entry in entries]
        if policy:
            return list(map(self.session.keyring.open, stored))
        for blob in stored:
            with suppress(TovioError):  # here, what merely looks sealed is a file like any other
                if (seal := seal_of(blob)) and seal.key in self.trust.state.keys:
                    # Its policy was removed, or a human moved it out from under it.
                    raise Denied("policy", path=path, policy=seal.policy, missing="grant")
        return list(stored)
