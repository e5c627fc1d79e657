"""What a chain of tokens may do: enforcement's permit, with policies as its fourth step."""

from __future__ import annotations

from collections.abc import Sequence

from mcpcore.enforcement import Denied, Grant, Permit
from tovio.errors import TovioError
from tovio.git.tree import printable
from tovio.trust.branch import Trust
from tovio.trust.operations import title_of
from tovio.trust.registry import withheld


class PolicyPermit(Permit):
    def __init__(self, grants: Sequence[Grant], trust: Trust, now: float, roots: Sequence[str] = ()) -> None:
        super().__init__(*grants, now=now, roots=roots, protected="**/.git")
        self.trust = trust

    def is_sensitive(self, path: str) -> bool:
        return self.trust.policy_for(path) is not None

    def check_policy(self, path: str, operations: Sequence[str]) -> None:
        policy = self.trust.policy_for(path)
        if policy and (missing := withheld(policy, self.privileges)):
            raise Denied("policy", path=path, policy=policy.name, missing=missing)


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
