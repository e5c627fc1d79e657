"""Suggestions for the arguments of prompts and resource templates."""

from __future__ import annotations

from jsonrpc_stdio import INVALID_PARAMS, RpcError

from .errors import ToolError
from .feature import Feature
from .results import json_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping
    from typing import Any, Unpack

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
    try:
        values = feature.suggest(name, typed, others if isinstance(others, dict) else {})
        if server.guard:
            values = _permitted(request, feature, name, values)
    except ToolError as error:
        return feature.fail(request, error)  # type: ignore[no-any-return]
    shown = values[:_MAX_VALUES]
    return request.complete({"completion": {"values": shown, "total": len(values), "hasMore": shown != values}})


def _permitted(request: Request, feature: Completable, name: str, values: list[str]) -> list[str]:
    """Suggestions must not show a caller what a call would deny them."""
    from .enforcement import Denied, admit

    assert request.server.guard and feature.needs
    permit = admit(request.server.guard(request.principal))
    allowed = []
    for value in values:
        try:
            permit.authorize(feature.needs, {name: value})
        except Denied:
            continue
        allowed.append(value)
    return allowed
