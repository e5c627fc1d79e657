"""Suggestions for the arguments of prompts and resource templates."""

from __future__ import annotations

from jsonrpc_stdio import INVALID_PARAMS, RpcError

from .feature import Feature
from .results import json_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping
    from typing import Any, Unpack

    from .enforcement import Permit
    from .feature import Options
    from .request import Request

    # Fixed choices, or a function of the text so far and the other arguments.
    Completers = Mapping[str, Iterable[str] | Callable[[str, dict[str, str]], Iterable[str]]]

_MAX_VALUES = 100  # the protocol's limit


class Completable(Feature):
    """A `Literal` or an enum completes by itself; `complete` covers other arguments."""

    def __init__(
        self, function: Callable[..., Any], *, complete: Completers | None = None, **options: Unpack[Options]
    ) -> None:
        super().__init__(function, **options)
        self._completers = complete or {}
        if unknown := set(self._completers).difference(self.parameters.names):
            raise TypeError(f"{self.signature.name}: `complete` names {unknown.pop()!r}, which is not a parameter")

    def suggest(self, name: str, typed: str, others: dict[str, str]) -> list[str]:
        source = self._completers.get(name) or self.input_schema["properties"].get(name, {}).get("enum", ())
        if callable(source):
            return list(source(typed, others))
        choices = (choice if isinstance(choice, str) else json_text(choice) for choice in source)
        return [choice for choice in choices if choice.casefold().startswith(typed.casefold())]


def complete(request: Request) -> str:
    server = request.server
    match request.params:
        case {"ref": {"type": "ref/prompt", "name": str(key)}, "argument": {"name": str(name), "value": str(typed)}}:
            feature = server.prompts.find(key, request)
        case {"ref": {"type": "ref/resource", "uri": str(key)}, "argument": {"name": str(name), "value": str(typed)}}:
            feature = server.resources.find(key, request)
        case _:
            raise RpcError(INVALID_PARAMS, "completion/complete needs a ref, and an argument with a name and a value")
    others = request.param("context", dict, {}).get("arguments")
    others = others if isinstance(others, dict) else {}
    if server.guard is None:
        values = feature.suggest(name, typed, others)
    else:
        values = _permitted(feature, feature.permit(request), name, typed, others)
    shown = values[:_MAX_VALUES]
    return request.complete({"completion": {"values": shown, "total": len(values), "hasMore": shown != values}})


def _permitted(feature: Completable, permit: Permit, name: str, typed: str, others: dict[str, str]) -> list[str]:
    """Suggestions must neither come from, nor show, what a call would deny the caller."""
    from .enforcement import Denied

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
