"""Content other than text, and the messages of prompts. What a revision lacks is sent as its nearest kin."""

from __future__ import annotations

from binascii import b2a_base64

from .results import Block, block_json, json_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any, Literal

    from ..protocol.revisions import Revision

    Details = dict[str, Any] | None


class Image(Block):
    def __init__(self, data: bytes, mime_type: str, **details: Details) -> None:
        super().__init__(**details)
        self.data = data
        self.mime_type = mime_type

    def _fields(self, revision: Revision) -> dict[str, Any]:
        return {"type": "image", "data": _base64(self.data), "mimeType": self.mime_type}


class Audio(Image):
    def _fields(self, revision: Revision) -> dict[str, Any]:
        if not revision.has_audio:
            return EmbeddedResource("attachment:audio", self.data, self.mime_type)._fields(revision)
        return super()._fields(revision) | {"type": "audio"}


class ResourceLink(Block):
    """A resource that the client may fetch."""

    def __init__(
        self, uri: str, name: str, description: str | None = None, mime_type: str | None = None, **details: Details
    ) -> None:
        super().__init__(**details)
        self.link = {"uri": uri, "name": name, "description": description, "mimeType": mime_type}

    def _fields(self, revision: Revision) -> dict[str, Any]:
        if not revision.has_resource_links:
            return block_json(revision.trim(self.link), revision)
        return {"type": "resource_link", **self.link}


class EmbeddedResource(Block):
    """A resource's contents: text, bytes, or any other value as JSON."""

    def __init__(self, uri: str, data: object, mime_type: str | None = None, **details: Details) -> None:
        super().__init__(**details)
        if isinstance(data, bytes | bytearray):
            body, usual_type = {"blob": _base64(data)}, "application/octet-stream"
        elif isinstance(data, str):
            body, usual_type = {"text": data}, "text/plain"
        else:
            body, usual_type = {"text": json_text(data)}, "application/json"
        self.contents = {"uri": uri, "mimeType": mime_type or usual_type, **body}

    def _fields(self, revision: Revision) -> dict[str, Any]:
        return {"type": "resource", "resource": self.contents}


class Message:
    """One turn of a prompt: a string or a block, and who says it."""

    def __init__(self, content: object, role: Literal["user", "assistant"] = "user") -> None:
        if role not in ("user", "assistant"):
            raise ValueError(f'a role is "user" or "assistant", not {role!r}')
        self.content = content
        self.role = role


def as_messages(turns: Iterable[object], revision: Revision) -> list[dict[str, Any]]:
    messages = (turn if isinstance(turn, Message) else Message(turn) for turn in turns)
    return [{"role": message.role, "content": block_json(message.content, revision)} for message in messages]


def _base64(data: bytes | bytearray) -> str:
    return b2a_base64(data, newline=False).decode()
