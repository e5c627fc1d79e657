"""Answers `completion/complete`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from jsonrpc_stdio import INVALID_PARAMS, RpcError

if TYPE_CHECKING:
    from ..enforcement import Permit
    from ..features.completion import Completable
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
    if catalog.guard is None:
        values = feature.suggest(name, typed, others)
    else:
        values = _permitted(feature, feature.permit(request, catalog.guard), name, typed, others)
    shown = values[:_MAX_VALUES]
    return request.encode_result({"completion": {"values": shown, "total": len(values), "hasMore": shown != values}})


def _permitted(feature: Completable, permit: Permit, name: str, typed: str, others: dict[str, str]) -> list[str]:
    """Suggestions must neither come from, nor show, what a call would deny the caller."""
    from ..enforcement import Denied

    def allows(value: str) -> bool:
        try:
            feature.authorize(permit, others | {name: value})
        except Denied:
            return False
        return True

    assert feature.needs
    others.pop(name, None)
    if name not in feature.needs.arguments:
        return feature.suggest(name, typed, feature.authorize(permit, others))
    return list(filter(allows, feature.suggest(name, typed, others)))
