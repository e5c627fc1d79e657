"""The five revisions of MCP, and everything that differs between them."""

from __future__ import annotations

from jsonrpc_stdio import INVALID_PARAMS, RpcError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

PREFIX = "io.modelcontextprotocol/"
VERSION_KEY = PREFIX + "protocolVersion"
CAPABILITIES_KEY = PREFIX + "clientCapabilities"
LOG_LEVEL_KEY = PREFIX + "logLevel"

HEADER_MISMATCH = -32020
MISSING_CAPABILITY = -32021
UNSUPPORTED_VERSION = -32022

LOG_LEVELS = ("debug", "info", "notice", "warning", "error", "critical", "alert", "emergency")

# What each revision brought, and what it took away. Names are keys on the wire, where there is such a key.
_HISTORY = {
    "2024-11-05": ({"handshake"}, set()),
    "2025-03-26": ({"batches", "tool annotations", "audio", "completions", "progress message"}, set()),
    "2025-06-18": (
        {"title", "_meta", "resource_link", "outputSchema", "structuredContent", "elicitation"},
        {"batches"},
    ),
    "2025-11-25": ({"icons", "url elicitation", "multi-select"}, set()),
    "2026-07-28": ({"envelope"}, {"handshake"}),
}


class Revision:
    def __init__(self, version: str) -> None:
        self.version = version
        self.lacks: set[str] = set()
        for other, (added, removed) in _HISTORY.items():
            self.lacks |= added if other > version else removed
        self.modern = "envelope" not in self.lacks
        self.resource_not_found = INVALID_PARAMS if self.modern else -32002

    def trim(self, fields: dict[str, Any]) -> dict[str, Any]:
        """Without the keys that this revision lacks, and without nulls, which the TypeScript clients reject."""
        return {key: value for key, value in fields.items() if value is not None and key not in self.lacks}


*_, NEWEST_LEGACY, MODERN = _ALL = [Revision(version) for version in _HISTORY]
LEGACY = {revision.version: revision for revision in _ALL if not revision.modern}


def check_envelope(meta: Any) -> None:
    """A modern request says in its `_meta` what a handshake once said."""
    if type(meta) is not dict or type(meta.get(VERSION_KEY)) is not str or type(meta.get(CAPABILITIES_KEY)) is not dict:
        raise RpcError(INVALID_PARAMS, f'params._meta needs "{VERSION_KEY}" and "{CAPABILITIES_KEY}"')
    if LOG_LEVEL_KEY in meta:
        check_log_level(meta[LOG_LEVEL_KEY])


def check_log_level(level: object) -> None:
    if level not in LOG_LEVELS:
        raise RpcError(INVALID_PARAMS, f"A log level is one of {', '.join(LOG_LEVELS)}")


def unsupported(requested: object) -> RpcError:
    data = {"supported": [MODERN.version], "requested": str(requested)}
    return RpcError(UNSUPPORTED_VERSION, "Unsupported protocol version", data)
