"""What an operator can set on either transport."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import TypedDict

from .bearer import OAuth


class Options(TypedDict, total=False):
    path: str
    authenticate: Callable[[str], object] | None
    oauth: OAuth | None
    allowed_hosts: Collection[str]
    allowed_origins: Collection[str]
    max_body_bytes: int
    max_connections: int
    max_sessions: int
    stall_seconds: float
    idle_seconds: float


@dataclass(frozen=True)
class Settings:
    path: str = "/mcp"
    authenticate: Callable[[str], object] | None = None  # from a bearer token to its principal, or to None
    oauth: OAuth | None = None
    allowed_hosts: Collection[str] = ()  # besides the names of loopback
    allowed_origins: Collection[str] = ()  # likewise; pages from these also get CORS headers
    max_body_bytes: int = 16 * 2**20
    max_connections: int = 512
    max_sessions: int = 10_000
    stall_seconds: float = 60  # for a request to arrive whole, or for a part of the response to be taken
    idle_seconds: float = 4 * 3600  # for a legacy session with nothing in flight

    def __post_init__(self) -> None:
        if self.oauth and not self.authenticate:
            raise ValueError("`oauth` only tells clients where to get a token: `authenticate` has to verify it")
        if isinstance(self.allowed_hosts, str) or isinstance(self.allowed_origins, str):
            raise TypeError("allowed_hosts and allowed_origins are lists")
        for host in self.allowed_hosts:
            if not re.fullmatch(r"[^/*]+", host):
                raise ValueError(f"no Host is {host!r}: name each one, as in 'desk.example'")
        for origin in self.allowed_origins:
            if not re.fullmatch(r"[^/*]+://[^/*]+|null", origin):
                raise ValueError(f"no Origin is {origin!r}: name each one, as in 'https://app.example'")
        if self.authenticate is not None and not callable(self.authenticate):
            raise TypeError("`authenticate` is a function from a token to its principal")
        if not self.path.startswith("/"):
            raise ValueError(f"the path {self.path!r} does not start with '/'")
