"""What a tool can return beyond plain values: blocks of content, and whole results."""

from __future__ import annotations

import json

from ..schema.builder import to_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..protocol.revisions import Revision

# A value that holds itself still fails, by recursion, so there is no need to keep track.
_ENCODER = json.JSONEncoder(
    ensure_ascii=False, check_circular=False, allow_nan=False, separators=(",", ":"), default=to_json
)
JSON_TYPES = (str, dict, list, tuple, int, float, type(None))


def json_text(value: object) -> str:
    try:
        return _ENCODER.encode(value)
    except TypeError:  # the encoder asks `default` about values, but never about keys
        return _ENCODER.encode(_with_plain_keys(value))


def _with_plain_keys(value: object) -> Any:
    if isinstance(value, dict):
        return {_with_plain_keys(key): _with_plain_keys(member) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return tuple(map(_with_plain_keys, value))
    return value if isinstance(value, JSON_TYPES) else _with_plain_keys(to_json(value))


def as_plain_json(value: object) -> Any:
    return json.loads(json_text(value))


class Block:
    """One piece of content. `annotations` may hold `audience`, `priority` and `lastModified`."""

    def __init__(self, *, annotations: dict[str, Any] | None = None, meta: dict[str, Any] | None = None) -> None:
        self.annotations = annotations
        self.meta = meta

    def as_json(self, revision: Revision) -> dict[str, Any]:
        return revision.trim({**self._fields(revision), "annotations": self.annotations, "_meta": self.meta})

    def _fields(self, revision: Revision) -> dict[str, Any]:
        raise NotImplementedError


class Text(Block):
    def __init__(self, text: str, **details: dict[str, Any] | None) -> None:
        super().__init__(**details)
        self.text = text

    def _fields(self, revision: Revision) -> dict[str, Any]:
        return block_json(self.text, revision)


class Result:
    """A whole tool result. With no content, the structured value is sent as text too."""

    def __init__(
        self, *content: object, structured: object = None, is_error: bool = False, meta: dict[str, Any] | None = None
    ) -> None:
        self.content = content
        self.structured = structured
        self.is_error = is_error
        self.meta = meta


def block_json(value: object, revision: Revision) -> dict[str, Any]:
    """Whatever is not a block is text."""
    if isinstance(value, Block):
        return value.as_json(revision)
    return {"type": "text", "text": value if isinstance(value, str) else json_text(value)}
