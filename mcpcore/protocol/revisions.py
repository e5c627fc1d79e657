"""The five revisions of MCP, and everything that differs between them."""

from __future__ import annotations

from jsonrpc_stdio import INVALID_PARAMS, RpcError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

PREFIX = "io.modelcontextprotocol/"
VERSION_KEY = PREFIX + "protocolVersion"
CAPABILITIES_KEY = PREFIX + "clientCapabilities"
CLIENT_INFO_KEY = PREFIX + "clientInfo"
LOG_LEVEL_KEY = PREFIX + "logLevel"
TASKS = PREFIX + "tasks"  # the extension

HEADER_MISMATCH = -32020
MISSING_CAPABILITY = -32021
UNSUPPORTED_VERSION = -32022

LOG_LEVELS = ("debug", "info", "notice", "warning", "error", "critical", "alert", "emergency")

_VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28")
# The first revision to have each of these JSON keys.
_KEYS_SINCE = {
    "completions": "2025-03-26",
    "title": "2025-06-18",
    "_meta": "2025-06-18",
    "outputSchema": "2025-06-18",
    "icons": "2025-11-25",
    "websiteUrl": "2025-11-25",
}


class Revision:
    """One revision of MCP, and what it has. Versions are dates, so they compare as text."""

    def __init__(self, version: str) -> None:
        self.version = version
        self.has_batches = version == "2025-03-26"
        self.has_audio = self.has_tool_annotations = self.has_progress_message = version >= "2025-03-26"
        self.has_resource_links = self.has_structured_content = self.has_elicitation = version >= "2025-06-18"
        self.has_url_elicitation = self.has_multi_select = self.has_sampling_context = version >= "2025-11-25"
        self.modern = version >= "2026-07-28"  # each request has an envelope, and there is no handshake
        self.resource_not_found = INVALID_PARAMS if self.modern else -32002
        self._unknown_keys = {key for key, since in _KEYS_SINCE.items() if version < since}

    def trim(self, fields: dict[str, Any]) -> dict[str, Any]:
        """Drops the keys that this revision lacks, and nulls, which the TypeScript clients reject."""
        return {key: value for key, value in fields.items() if value is not None and key not in self._unknown_keys}


*_, NEWEST_LEGACY, MODERN = _ALL = [Revision(version) for version in _VERSIONS]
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
