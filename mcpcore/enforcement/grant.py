"""What one holder may do, and whether that is no more than another may."""

from __future__ import annotations

from mcpcore.enforcement.globs import Scope, as_tuple

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterable


class Grant:
    """Operations on a scope, until a time.

    Args:
        scope: Globs, anchored at the root.
        allow: The operations granted. Their names are yours to choose.
        deny: Operations refused even if allowed.
        read_scope: More globs, on which only the `read_operations` are granted.
        read_operations: Those of your operations that change nothing. They still have to be in `allow`.
        privileges: Whatever else a policy may ask for, such as a clearance or a key.
        expires_at: The first instant, in seconds, at which the grant no longer holds.
        revoked: Whether it has been withdrawn.

    Attributes:
        readable: The `Scope` of everything that may be read, which is `scope` and `read_scope` together.
    """

    def __init__(
        self,
        scope: str | Iterable[str],
        *,
        allow: str | Iterable[str],
        deny: str | Iterable[str] = (),
        read_scope: str | Iterable[str] = (),
        read_operations: str | Iterable[str] = "read",
        privileges: str | Iterable[str] = (),
        expires_at: float | None = None,
        revoked: bool = False,
    ) -> None:
        self.scope = Scope(scope)
        self.read_scope = Scope(read_scope)
        self.readable = Scope(self.scope.globs + self.read_scope.globs) if self.read_scope.globs else self.scope
        self.read_operations = frozenset(as_tuple(read_operations))
        self.operations = frozenset(as_tuple(allow)) - frozenset(as_tuple(deny))
        self.privileges = frozenset(as_tuple(privileges))
        self.expires_at = expires_at
        self.revoked = revoked

    def scope_for(self, operations: Collection[str]) -> Scope:
        """Where the operations are granted: in `readable` if there are some and all only read, or else in `scope`."""
        return self.readable if operations and self.read_operations.issuperset(operations) else self.scope

    def exceeds(self, parent: Grant) -> list[str]:
        """The respects in which this grant is, or may be, wider than the parent. If none, it may be delegated."""
        outlives = parent.expires_at is not None and (self.expires_at is None or self.expires_at > parent.expires_at)
        wider = {
            "scope": not parent.scope.contains(self.scope),
            "read_scope": not parent.scope_for(self.read_operations).contains(self.read_scope),
            "operations": not self.operations <= parent.operations,
            "privileges": not self.privileges <= parent.privileges,
            "expiry": outlives,
        }
        return [respect for respect, is_wider in wider.items() if is_wider]
