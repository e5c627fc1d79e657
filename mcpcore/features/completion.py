"""Suggestions for the arguments of prompts and resource templates."""

from __future__ import annotations

from functools import partial

from ..schema.serialization import as_plain_json, json_text
from ..schema.signature import is_async
from .feature import Feature

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from ..enforcement import Permit
    from .interfaces import PromptOptions


class Completable(Feature):
    """A feature whose arguments can be completed. A `Literal` or an enum needs no `complete` option for that."""

    _OPTIONS = Feature._OPTIONS | {"complete"}

    def __init__(self, function: Callable[..., Any], options: PromptOptions) -> None:
        super().__init__(function, options)
        self._completers = options.get("complete") or {}
        if any(map(is_async, self._completers.values())):
            raise TypeError(f"{self.signature.name}: a function in `complete` cannot be async")
        if unknown := set(self._completers).difference(self.parameters.keys):
            raise TypeError(f"{self.signature.name}: `complete` names {unknown.pop()!r}, which is not a parameter")

    def suggest(self, name: str, typed: str, others: dict[str, str], permit: Permit | None) -> list[str]:
        """Gives values for one argument. They neither come from, nor show, what a call would deny the caller."""
        if permit is None:
            return self._suggestions(name, typed, others)
        from ..enforcement import Denied
        from .guard import authorize

        def allows(value: str) -> bool:
            try:
                authorized(by_name(others | {name: value}))
            except Denied:
                return False
            return True

        assert self.needs
        authorized, by_name = partial(authorize, permit, self.parameters, self.needs), self.parameters.by_name
        others = {key: value for key, value in others.items() if key != name}
        if by_name({name: typed}).keys().isdisjoint(self.needs.arguments):
            return self._suggestions(name, typed, as_plain_json(authorized(by_name(others))))
        return list(filter(allows, self._suggestions(name, typed, others)))

    def _suggestions(self, name: str, typed: str, others: dict[str, str]) -> list[str]:
        schema = self.input_schema.get("properties", {}).get(name, {})
        listed = [choice for branch in schema.get("anyOf", [schema]) for choice in branch.get("enum", ())]
        source = self._completers.get(name) or listed
        if callable(source):
            if hasattr(values := source(typed, others), "__await__"):
                raise TypeError(f"{self.signature.name}: a function in `complete` cannot be async")
            return list(values)
        choices = (choice if isinstance(choice, str) else json_text(choice) for choice in source)
        return [choice for choice in choices if choice.casefold().startswith(typed.casefold())]
