"""What a tool can return beyond plain values: blocks of content, and whole results."""

from __future__ import annotations

from ..schema.serialization import json_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..protocol.revisions import Revision

    Details = dict[str, Any] | None


class Value:
    """An object that is compared and shown by its attributes."""

    def __eq__(self, other: object) -> bool:
        return vars(self) == vars(other) if type(other) is type(self) else NotImplemented

    def __repr__(self) -> str:
        given = (f"{name}={value!r}" for name, value in vars(self).items() if value is not None)
        return f"{type(self).__name__}({', '.join(given)})"


class Block(Value):
    """One piece of content."""

    annotations: Details
    meta: Details

    def _fields(self, revision: Revision) -> dict[str, Any]:
        raise NotImplementedError


class Text(Block):
    """A block of text. A plain string does as well, unless you need the options.

    Args:
        text: The text.
        annotations: Hints for the client, under the keys `audience`, `priority` and `lastModified`.
        meta: The block's `_meta`.
    """

    def __init__(self, text: str, *, annotations: Details = None, meta: Details = None) -> None:
        self.text = text
        self.annotations = annotations
        self.meta = meta

    def _fields(self, revision: Revision) -> dict[str, Any]:
        return block_json(self.text, revision)


class Result(Value):
    """A whole tool result.

    Args:
        content: Strings and blocks. If there are none, the structured value is sent as text too.
        structured: The value for `structuredContent`. Revisions before 2026-07-28 can carry only an object there.
        is_error: Whether the call failed.
        meta: The result's `_meta`.
    """

    def __init__(
        self, *content: object, structured: object = None, is_error: bool = False, meta: Details = None
    ) -> None:
        self.content = content
        self.structured = structured
        self.is_error = is_error
        self.meta = meta


def block_json(value: object, revision: Revision) -> dict[str, Any]:
    """Encodes one piece of content. Whatever is not a block is text."""
    if isinstance(value, Block):
        return revision.trim({**value._fields(revision), "annotations": value.annotations, "_meta": value.meta})
    return {"type": "text", "text": value if isinstance(value, str) else json_text(value)}
