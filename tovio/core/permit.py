"""What a chain of tokens may do: enforcement's permit, with policies as its fourth step."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from functools import cached_property

from mcpcore.enforcement import Denied, Grant, Permit
from tovio.core.lane import Plan, View
from tovio.core.objects import Entry
from tovio.core.registry import Chain
from tovio.core.sealing import Content, seal_of, withheld
from tovio.core.tokens import OPERATIONS
from tovio.core.tree import printable
from tovio.core.trust import Trust
from tovio.errors import TovioError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tovio.core.session import Session

MAX_FILE_BYTES = 100 * 2**20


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

    def __init__(self, session: Session, trust: Trust, tokens: Chain) -> None:
        super().__init__(tokens.grants, trust, time.time(), session.repo.roots)
        self.session, self.repo, self.tokens = session, session.repo, tokens

    @cached_property
    def view(self) -> View:
        return self.session.lane.view(self.trust)

    def stage(self, make_plan: Callable[[View], Plan]) -> None:
        self.view = self.session.lane.stage(self.trust, make_plan)

    def reveal(self, view: View, path: str, *entries: Entry | None) -> list[Content]:
        """The plaintext of some versions of a path; empty for one that is absent. All content goes through here.

        The gate goes by path, so it also covers versions that were committed in clear before the policy.
        """
        oids = [entry.oid for entry in entries if entry and entry.kind != "submodule"]
        if any(size > MAX_FILE_BYTES for size in view.sizes(oids)):
            raise TovioError("too-large", what=f"`{printable(path)}`", limit=f"{MAX_FILE_BYTES >> 20} MB")
        policy = self.trust.policy_for(path)
        if policy:
            self.check_policy(path, ["read"])
            self.session.record("read", path=printable(path), policy=policy.name, blobs=oids)
        blobs = dict(zip(oids, view.read_many(oids), strict=True))
        stored = [blobs.get(entry.oid, entry.oid.encode() + b"\n") if entry else b"" for entry in entries]
        if policy:
            return list(map(self.session.keyring.open, stored))
        for seal in filter(None, map(seal_of, stored)):  # its policy was removed, or a human moved it out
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
            return TovioError("operation", op=OPERATIONS[denial.operation or ""])
        case "protected":
            return TovioError("git-directory", path=path)
        case "policy":
            return TovioError("no-key", path=path, **denial.details)
    return TovioError("bad-path", problem="A path is text of ordinary length, without control characters.")
