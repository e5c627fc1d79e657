"""How long a client may keep a result, and whether others may be given it."""

from __future__ import annotations

from collections.abc import Mapping

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Literal

_CACHEABLE = (
    *("server/discover", "tools/list", "prompts/list"),
    *("resources/list", "resources/templates/list", "resources/read"),
)


class CacheHint:
    """Tells clients of revision 2026-07-28 that they may cache the results of a method.

    Args:
        ttl_ms: For how many milliseconds a result stays fresh.
        scope: "public" lets a cache give the result to other callers too.
    """

    def __init__(self, ttl_ms: int = 0, scope: Literal["private", "public"] = "private") -> None:
        if type(ttl_ms) is not int or ttl_ms < 0:
            raise ValueError(f"ttl_ms is a whole number of milliseconds, 0 or more, not {ttl_ms!r}")
        if scope not in ("private", "public"):
            raise ValueError(f'a scope is "private" or "public", not {scope!r}')
        self.ttl_ms = ttl_ms
        self.scope = scope

    def __repr__(self) -> str:
        return f"CacheHint(ttl_ms={self.ttl_ms}, scope={self.scope!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, CacheHint) and vars(self) == vars(other)


def encode_hints(hints: Mapping[str, CacheHint]) -> dict[str, dict[str, Any]]:
    """Gives the keys to add to the results of each method."""
    if not isinstance(hints, Mapping) or not all(isinstance(hint, CacheHint) for hint in hints.values()):
        raise TypeError('cache_hints maps methods to hints, as in {"tools/list": CacheHint(ttl_ms=60_000)}')
    if unknown := set(hints).difference(_CACHEABLE):
        raise ValueError(f"{unknown.pop()!r} cannot be cached; these can: {', '.join(_CACHEABLE)}")
    return {method: {"ttlMs": hint.ttl_ms, "cacheScope": hint.scope} for method, hint in hints.items()}
