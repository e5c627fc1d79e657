"""Answers `completion/complete`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from jsonrpc_stdio import INVALID_PARAMS, RpcError

if TYPE_CHECKING:
    from ..protocol.request import Request
    from .session import Session

_MAX_VALUES = 100  # the protocol's limit


def complete(session: Session, request: Request) -> str:
    catalog = session.catalog
    match request.params:
        case {"ref": {"type": "ref/prompt", "name": str(key)}, "argument": {"name": str(name), "value": str(typed)}}:
            feature = catalog.prompts.find(key, request)
        case {"ref": {"type": "ref/resource", "uri": str(key)}, "argument": {"name": str(name), "value": str(typed)}}:
            feature = catalog.resources.find(key, request)
        case _:
            raise RpcError(INVALID_PARAMS, "completion/complete needs a ref, and an argument with a name and a value")
    others = request.param("context", dict, {}).get("arguments")
    others = others if isinstance(others, dict) else {}
    values = feature.suggest(name, typed, others, catalog.guard(request.principal) if catalog.guard else None)
    shown = values[:_MAX_VALUES]
    return request.encode_result({"completion": {"values": shown, "total": len(values), "hasMore": shown != values}})
