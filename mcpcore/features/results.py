"""What a tool can return beyond text: data, blocks of content and whole results, and how each is encoded."""

from __future__ import annotations

from jsonrpc_stdio import extend

from ..schema.serialization import JSON_TYPES, json_text, to_json
from ..schema.serialization import as_plain_json as as_plain_json
from ..schema.signature import is_foreign

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..protocol.request import Request
    from ..protocol.revisions import Revision
    from ..schema.returns import Returns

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


def own_form(value: Any) -> Any:
    """Gives a list for an iterator, our equivalent for an object of the official SDK or FastMCP, or else the value."""
    if type(value) is str or not is_foreign(type(value)):
        return list(value) if hasattr(value, "__next__") else value
    from .porting import translated

    return translated(value)


def encode_tool_result(request: Request, value: Any, returns: Returns | None) -> str:
    """Turns what a tool returned into the JSON text of an MCP result."""
    revision = request.revision
    if not isinstance(value, JSON_TYPES):
        value = own_form(value)
        value = Result(value) if isinstance(value, Block) else value
    if isinstance(value, (list, tuple)) and _holds_blocks(value):
        value = Result(*value)
    if isinstance(value, Result):
        structured, text = value.structured, json_text(value.structured)
        content = value.content or (() if structured is None else (text,))
        fields = {"content": [block_json(own_form(each), revision) for each in content]}
        if value.is_error:  # the TypeScript clients would hold structured content to the output schema even here
            return request.encode_result({**fields, "isError": True}, value.meta)
        encoded = request.encode_result(fields, value.meta)
    else:
        if returns and returns.serialize:
            value = returns.serialize(value)
        while not isinstance(value, JSON_TYPES):
            value = to_json(value)
        text = value if isinstance(value, str) else json_text(value)
        is_structured = isinstance(value, dict) or (returns and returns.is_list and isinstance(value, (list, tuple)))
        structured, encoded = value if is_structured else None, request.encode_text(text)
    if returns and returns.schema_for(revision.modern):
        returns.check(structured, text)
    fits = revision.modern or (revision.has_structured_content and text.startswith("{"))
    return extend(encoded, "structuredContent", text) if fits and structured is not None else encoded


def _holds_blocks(items: list[Any] | tuple[Any, ...]) -> bool:
    kinds = set(map(type, items)).difference(JSON_TYPES)
    if kinds and any(map(is_foreign, kinds)):
        kinds = {type(own_form(item)) for item in items}
    return bool(kinds) and any(issubclass(kind, Block) for kind in kinds)
