"""Content other than text, and the messages of prompts. A block that a revision lacks is sent as the nearest it has."""

from __future__ import annotations

from binascii import b2a_base64

from ..schema.serialization import json_text
from .results import Block, Value, block_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Literal

    from ..protocol.revisions import Revision
    from .results import Details


class Image(Block):
    """An image.

    Args:
        data: The bytes of the image's file.
        mime_type: Their type, such as "image/png".
        annotations: Hints for the client, under the keys `audience`, `priority` and `lastModified`.
        meta: The block's `_meta`.
    """

    def __init__(self, data: bytes, mime_type: str, *, annotations: Details = None, meta: Details = None) -> None:
        self.data = data
        self.mime_type = mime_type
        self.annotations = annotations
        self.meta = meta

    def _fields(self, revision: Revision) -> dict[str, Any]:
        return {"type": "image", "data": _base64(self.data), "mimeType": self.mime_type}


class Audio(Image):
    """A sound, with the same arguments as an `Image`."""

    def _fields(self, revision: Revision) -> dict[str, Any]:
        if not revision.has_audio:
            return EmbeddedResource("attachment:audio", self.data, self.mime_type)._fields(revision)
        return super()._fields(revision) | {"type": "audio"}


class ResourceLink(Block):
    """A resource that the client may fetch.

    Args:
        uri: Where it is.
        name: What it is called.
        description: What the model is told about it.
        mime_type: The type of its contents.
        title: The name that a client shows to people.
        size: The length of its contents, in bytes.
        icons: Its icons, as for a `Tool`.
        annotations: Hints for the client, under the keys `audience`, `priority` and `lastModified`.
        meta: The block's `_meta`.
    """

    def __init__(
        self,
        uri: str,
        name: str,
        description: str | None = None,
        mime_type: str | None = None,
        *,
        title: str | None = None,
        size: int | None = None,
        icons: list[dict[str, Any]] | None = None,
        annotations: Details = None,
        meta: Details = None,
    ) -> None:
        self.uri = uri
        self.name = name
        self.description = description
        self.mime_type = mime_type
        self.title = title
        self.size = size
        self.icons = icons
        self.annotations = annotations
        self.meta = meta

    def _fields(self, revision: Revision) -> dict[str, Any]:
        link = {"uri": self.uri, "name": self.name, "description": self.description, "mimeType": self.mime_type}
        details = {"title": self.title, "size": self.size, "icons": self.icons}
        if not revision.has_resource_links:
            return block_json(revision.trim(link | details), revision)
        return {"type": "resource_link", **link, **details}


class EmbeddedResource(Block):
    """A resource's contents, as a block in a tool's result or as one part of what a resource returns.

    Args:
        uri: The resource's URI.
        data: Text, bytes, or any other value, which is sent as JSON.
        mime_type: The type of the contents. The default follows from `data`.
        annotations: Hints for the client, under the keys `audience`, `priority` and `lastModified`.
        meta: The `_meta` of the block, or of the part.
    """

    def __init__(
        self, uri: str, data: object, mime_type: str | None = None, *, annotations: Details = None, meta: Details = None
    ) -> None:
        self.uri = uri
        self.data = data
        self.mime_type = mime_type
        self.annotations = annotations
        self.meta = meta

    def _fields(self, revision: Revision) -> dict[str, Any]:
        return {"type": "resource", "resource": contents_json(self, None, revision)}


class Message(Value):
    """One turn of a prompt.

    Args:
        content: A string or a block.
        role: Who says it.
    """

    def __init__(self, content: object, role: Literal["user", "assistant"] = "user") -> None:
        if role not in ("user", "assistant"):
            raise ValueError(f'a role is "user" or "assistant", not {role!r}')
        self.content = content
        self.role = role


def contents_json(resource: EmbeddedResource, meta: Details, revision: Revision) -> dict[str, Any]:
    data = resource.data
    if isinstance(data, bytes | bytearray):
        body, usual_type = {"blob": _base64(data)}, "application/octet-stream"
    elif isinstance(data, str):
        body, usual_type = {"text": data}, "text/plain"
    else:
        body, usual_type = {"text": json_text(data)}, "application/json"
    return revision.trim({"uri": resource.uri, "mimeType": resource.mime_type or usual_type, **body, "_meta": meta})


def _base64(data: bytes | bytearray) -> str:
    return b2a_base64(data, newline=False).decode()
