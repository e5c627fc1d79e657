"""An MCP client, for a command, a URL or a `Server` in the same process.

`conversation` and `connection` hold the protocol and do no I/O. A runtime has them wait on the caller's thread or
event loop, and a transport carries their messages. Nothing that a server loads may import this package.
"""

from __future__ import annotations

from jsonrpc_stdio import RpcError

from .clients import AsyncClient, Client
from .errors import AuthorizationError, Cancelled, ClientError, ConnectionLost, HTTPError, ProtocolError, Timeout

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .oauth import ClientCredentials, OAuth
else:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(__import__(f"{__name__}.oauth", fromlist=[name]), name)

    def __dir__():
        return __all__


__all__ = [
    "AsyncClient",
    "AuthorizationError",
    "Cancelled",
    "Client",
    "ClientCredentials",
    "ClientError",
    "ConnectionLost",
    "HTTPError",
    "OAuth",
    "ProtocolError",
    "RpcError",
    "Timeout",
]
