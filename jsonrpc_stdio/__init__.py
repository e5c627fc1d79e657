"""JSON-RPC 2.0, one message a line: `serve({"add": add})` is a whole server.

The package knows nothing of MCP, and starts no thread.
"""

from .codec import (
    HOLE,
    INTERNAL_ERROR,
    INVALID_PARAMS,
    INVALID_REQUEST,
    METHOD_NOT_FOUND,
    PARSE_ERROR,
    RpcError,
    decode,
    encode,
    extend,
    template,
    to_bytes,
)
from .peer import Outlet, Peer, Reply
from .pipe import MAX_LINE_BYTES, Pipe, Stdio, serve

__all__ = [
    "HOLE",
    "INTERNAL_ERROR",
    "INVALID_PARAMS",
    "INVALID_REQUEST",
    "MAX_LINE_BYTES",
    "METHOD_NOT_FOUND",
    "PARSE_ERROR",
    "Outlet",
    "Peer",
    "Pipe",
    "Reply",
    "RpcError",
    "Stdio",
    "decode",
    "encode",
    "extend",
    "serve",
    "template",
    "to_bytes",
]
