"""An MCP client, for a command, a URL or a `Server` in the same process.

`conversation` and `connection` hold the protocol and do no I/O. A runtime runs their steps on the caller's thread or
event loop, and a transport carries their messages. Nothing that a server loads may import this package.
"""

from __future__ import annotations

from .clients import AsyncClient, Client
from .errors import AuthorizationError, Cancelled, ClientError, ConnectionLost, HTTPError, ProtocolError, Timeout

TYPE_CHECKING = False
if TYPE_CHECKING:
    from jsonrpc_stdio import RpcError

    from .oauth import ClientCredentials, OAuth
else:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        home = "jsonrpc_stdio" if name == "RpcError" else f"{__name__}.oauth"  # neither is needed to start a server
        return getattr(__import__(home, fromlist=[name]), name)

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
