"""What one holder may do, and whether that is no more than another may."""

from __future__ import annotations

from mcpcore.enforcement.globs import Scope, as_tuple

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable


class Grant:
    """Operations on a scope, until a time.

    Args:
        scope: Globs, anchored at the root.
        allow: The operations granted. Their names are yours to choose.
        deny: Operations refused even if allowed.
        privileges: Whatever else a policy may ask for, such as a clearance or a key.
        expires_at: The first instant, in seconds, at which the grant no longer holds.
        revoked: Whether it has been withdrawn.
    """

    def __init__(
        self,
        scope: str | Iterable[str],
        *,
        allow: str | Iterable[str],
        deny: str | Iterable[str] = (),
        privileges: str | Iterable[str] = (),
        expires_at: float | None = None,
        revoked: bool = False,
    ) -> None:
        self.scope = Scope(scope)
        self.operations = frozenset(as_tuple(allow)) - frozenset(as_tuple(deny))
        self.privileges = frozenset(as_tuple(privileges))
        self.expires_at = expires_at
        self.revoked = revoked

    def exceeds(self, parent: Grant) -> list[str]:
        """The respects in which this grant is, or may be, wider than the parent. If none, it may be delegated."""
        outlives = parent.expires_at is not None and (self.expires_at is None or self.expires_at > parent.expires_at)
        wider = {
            "scope": not parent.scope.contains(self.scope),
            "operations": not self.operations <= parent.operations,
            "privileges": not self.privileges <= parent.privileges,
            "expiry": outlives,
        }
        return [respect for respect, is_wider in wider.items() if is_wider]
