"""Reads the small JSON files of the run state, ours or upstream's."""

from __future__ import annotations

import json
import os

from sovrium.errors import NewerFormat

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

VERSION = 1  # upstream's files have none
MAX_BYTES = 16 << 20


def read_versioned(path: str) -> dict[str, Any] | None:
    """The JSON object in a file, or None if there is anything else there. Raises `NewerFormat`."""
    if not os.path.isfile(path):  # opening a FIFO would block
        return None
    try:
        with open(path, "rb") as stream:
            found = json.loads(stream.read(MAX_BYTES), parse_constant=lambda _: None)
    except (OSError, ValueError, RecursionError):
        return None
    if not isinstance(found, dict):
        return None
    if type(found.get("version")) is int and found["version"] > VERSION:
        raise NewerFormat(f"{path} has format version {found['version']}: it needs a newer sovrium.")
    return found
