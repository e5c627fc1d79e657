"""The clients of `mcpcore.client`, with defaults that suit the tests of a server."""

from __future__ import annotations

from typing import TYPE_CHECKING, Unpack

from . import client
from .client import RpcError
from .protocol.revisions import LEGACY, MODERN

if TYPE_CHECKING:
    from .client.clients import Options, Target
    from .client.untrusted import Json

__all__ = ["AsyncClient", "Client", "RpcError"]


class Client(client.Client):
    """A client that waits without a limit, and collects progress, logs and changes in `notifications`."""

    def __init__(self, server: Target, **options: Unpack[Options]) -> None:
        self.notifications: list[Json] = []
        super().__init__(server, **_with_defaults(options, self.notifications))


class AsyncClient(client.AsyncClient):
    """`Client` for async tests. The server's lifespan and its async functions run on the test's own event loop."""

    def __init__(self, server: Target, **options: Unpack[Options]) -> None:
        self.notifications: list[Json] = []
        super().__init__(server, **_with_defaults(options, self.notifications))


def _with_defaults(options: Options, notifications: list[Json]) -> Options:
    version = options.get("version", MODERN.version)
    log_level = None if version in LEGACY else "debug"  # a legacy server logs unasked
    return {
        "timeout": None,
        "check_results": False,
        "version": version,
        "log_level": log_level,
        "on_notification": notifications.append,
        **options,
    }
