"""Turns whatever a tool has returned into its result."""

from __future__ import annotations

from jsonrpc_stdio import extend

from ..schema.serialization import JSON_TYPES, json_text, to_json
from ..schema.signature import is_foreign

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..protocol.request import Request
    from ..schema.returns import Returns
    from .results import Result

_JSON_KINDS = {*JSON_TYPES, bool}


def own_form(value: Any) -> Any:
    """Gives a list for an iterator, our equivalent for an object of the official SDK or FastMCP, or else the value."""
    if type(value) in _JSON_KINDS or not is_foreign(type(value)):
        return list(value) if hasattr(value, "__next__") else value
    from .porting import translated

    return translated(value)


def encode_tool_result(request: Request, value: Any, returns: Returns | None) -> str:
    """Turns what a tool returned into the JSON text of an MCP result."""
    revision, kind = request.revision, type(value)
    is_data = _JSON_KINDS.issuperset(map(type, value)) if kind is list or kind is tuple else kind in _JSON_KINDS
    if not is_data and (whole := _whole_result(value := own_form(value))):
        from .results import block_json

        structured, text = whole.structured, json_text(whole.structured)
        content = whole.content or (() if structured is None else (text,))
        fields = {"content": [block_json(own_form(each), revision) for each in content]}
        if whole.is_error:  # the TypeScript clients would hold structured content to the output schema even here
            return request.encode_result({**fields, "isError": True}, whole.meta)
        encoded = request.encode_result(fields, whole.meta)
    else:
        if returns and returns.serialize:
            value = returns.serialize(value)
        while type(value) not in _JSON_KINDS and not isinstance(value, JSON_TYPES):
            value = to_json(value)
        text = value if isinstance(value, str) else json_text(value)
        is_structured = (returns and returns.is_list and isinstance(value, (list, tuple))) or isinstance(value, dict)
        structured, encoded = value if is_structured else None, request.encode_text(text)
    if returns and returns.schema_for(revision.modern):
        returns.check(structured, text)
    fits = revision.modern or (revision.has_structured_content and text[:1] == "{")
    return extend(encoded, "structuredContent", text) if fits and structured is not None else encoded


def _whole_result(value: Any) -> Result | None:
    """Gives the `Result` that a value is, or that its blocks of content make. Data makes none."""
    from mcpcore.features.results import Block, Result  # quicker to repeat than a relative import

    if isinstance(value, Result):
        return value
    items = value if isinstance(value, (list, tuple)) else (value,)
    kinds = set(map(type, items)) - _JSON_KINDS
    if any(map(is_foreign, kinds)):
        kinds = {type(own_form(item)) for item in items}
    return Result(*items) if any(issubclass(kind, Block) for kind in kinds) else None
