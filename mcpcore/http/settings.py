"""What an operator can set on any HTTP transport."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, TypedDict

from .bearer import OAuth


class Options(TypedDict, total=False):
    """The options of every HTTP transport. `Server.listen` explains them."""

    path: str
    health: str | None
    authenticate: Callable[[str], object] | None
    oauth: OAuth | None
    public: bool
    allowed_hosts: Collection[str]
    allowed_origins: Collection[str]
    max_body_bytes: int
    max_connections: int
    max_sessions: int
    stall_seconds: float
    idle_seconds: float


@dataclass(frozen=True)
class Settings:
    """The options with their defaults, checked. `identify` takes the principal from the host's own request."""

    identify: Callable[[Any], object] | None = None
    path: str = "/mcp"
    health: str | None = None
    authenticate: Callable[[str], object] | None = None
    oauth: OAuth | None = None
    public: bool = False
    allowed_hosts: Collection[str] = ()
    allowed_origins: Collection[str] = ()
    max_body_bytes: int = 16 * 2**20
    max_connections: int = 512
    max_sessions: int = 10_000
    stall_seconds: float = 60
    idle_seconds: float = 4 * 3600

    def __post_init__(self) -> None:
        if self.oauth and not self.authenticate:
            raise ValueError("`oauth` only tells clients where to get a token: `authenticate` has to verify it")
        if any(hook is not None and not callable(hook) for hook in (self.authenticate, self.identify)):
            raise TypeError("`authenticate` or `identify` is a function that gives the caller's principal")
        if not isinstance(self.public, bool):  # "false", from an environment variable, would count as true
            raise TypeError("`public` is True or False")
        if (self.authenticate is not None) + (self.identify is not None) + self.public > 1:
            raise ValueError("give only one of `authenticate`, `identify` and `public`")
        if isinstance(self.allowed_hosts, str) or isinstance(self.allowed_origins, str):
            raise TypeError("allowed_hosts and allowed_origins are lists")
        for host in self.allowed_hosts:
            if not re.fullmatch(r"[^/*]+", host):
                raise ValueError(f"no Host is {host!r}: name each one, as in 'desk.example'")
        for origin in self.allowed_origins:
            if not re.fullmatch(r"[^/*]+://[^/*]+|null", origin):
                raise ValueError(f"no Origin is {origin!r}: name each one, as in 'https://app.example'")
        for path in (self.path, self.health):
            if path is not None and not str(path).startswith("/"):
                raise ValueError(f"the path {path!r} does not start with '/'")
        if self.health and self.health.rstrip("/") == self.path.rstrip("/"):
            raise ValueError("`health` needs a path of its own")

    @property
    def local_only(self) -> bool:
        return self.authenticate is None and self.identify is None and not self.public
