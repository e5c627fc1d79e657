"""Suggestions for the arguments of prompts and resource templates."""

from __future__ import annotations

from ..schema.signature import is_async
from .feature import Feature
from .results import json_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping
    from typing import Any

    from .feature import Options

    # Fixed choices, or a function of the text so far and the other arguments.
    Completers = Mapping[str, Iterable[str] | Callable[[str, dict[str, str]], Iterable[str]]]

    class CompletableOptions(Options, total=False):
        complete: Completers | None


class Completable(Feature):
    """A `Literal` or an enum completes by itself; `complete` covers other arguments."""

    _OPTIONS = Feature._OPTIONS | {"complete"}

    def __init__(self, function: Callable[..., Any], options: CompletableOptions) -> None:
        super().__init__(function, options)
        self._completers = options.get("complete") or {}
        if any(map(is_async, self._completers.values())):
            raise TypeError(f"{self.signature.name}: a function in `complete` cannot be async")
        if unknown := set(self._completers).difference(self.parameters.names):
            raise TypeError(f"{self.signature.name}: `complete` names {unknown.pop()!r}, which is not a parameter")

    def suggest(self, name: str, typed: str, others: dict[str, str]) -> list[str]:
        source = self._completers.get(name) or self.input_schema["properties"].get(name, {}).get("enum", ())
        if callable(source):
            return list(source(typed, others))
        choices = (choice if isinstance(choice, str) else json_text(choice) for choice in source)
        return [choice for choice in choices if choice.casefold().startswith(typed.casefold())]
