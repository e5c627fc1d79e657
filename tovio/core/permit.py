"""What a chain of tokens may do: enforcement's permit, with policies as its fourth step."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TypeVar

from mcpcore.enforcement import Denied, Grant, Permit
from tovio.core.changes import Conflict
from tovio.core.lane import Plan, View
from tovio.core.objects import Entry
from tovio.core.operations import title_of
from tovio.core.registry import Chain
from tovio.core.sealing import Content, seal_of, withheld
from tovio.core.tree import printable
from tovio.core.trust import Trust
from tovio.errors import TovioError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tovio.core.session import Session

T = TypeVar("T")


class PolicyPermit(Permit):
    def __init__(self, grants: Sequence[Grant], trust: Trust, now: float, roots: Sequence[str] = ()) -> None:
        super().__init__(*grants, now=now, roots=roots, protected="**/.git")
        self.trust = trust

    def check_policy(self, path: str, operations: Sequence[str]) -> None:
        policy = self.trust.policy_for(path)
        if policy and (missing := withheld(policy, self.privileges)):
            raise Denied("policy", path=path, policy=policy.name, missing=missing)


class AgentPermit(PolicyPermit):
    """The authority of one call, and through it the agent's lane."""

    def __init__(self, session: Session, trust: Trust, tokens: Chain, tip: str | None) -> None:
        super().__init__(tokens.grants, trust, time.time(), session.repo.roots)
        self.session, self.repo, self.tokens, self._tip = session, session.repo, tokens, tip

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
                if (seal := seal_of(blob)) and seal.key in self.trust.state["keys"]:
                    # Its policy was removed, or a human moved it out from under it.
                    raise Denied("policy", path=path, policy=seal.policy, missing="grant")
        return list(stored)


def explain(denial: Denied) -> TovioError:
    """A denial in the catalogue's terms. Nothing in it depends on whether the path exists."""
    path = printable(denial.path or "")
    match denial.reason:
        case "revoked" | "expired":
            return TovioError(denial.reason)
        case "outside-root" | "out-of-scope":
            return TovioError("out-of-scope", path=path)
        case "operation":
            return TovioError("operation", op=title_of(denial.operation or ""))
        case "protected":
            return TovioError("git-directory", path=path)
        case "policy":
            return TovioError("no-key", path=path, **denial.details)
    return TovioError("bad-path", problem="A path is text of ordinary length, without control characters.")
