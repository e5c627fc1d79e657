"""Turns the values that `json` does not know into those that it does."""

from __future__ import annotations

import os
import sys
from collections.abc import Collection, Mapping, Set
from enum import Enum
from operator import attrgetter
from types import GeneratorType

from .builder import JSON_TYPES, to_json
from .standard_types import textual

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def converter_for(cls: Any) -> Callable[[Any], Any]:
    """Gives the function that takes an instance one step towards JSON, or raises `TypeError`."""
    if sys.modules.get("pydantic"):
        from .pydantic_types import serializer_for

        if serialize := serializer_for(cls, {}):
            return serialize
    if hasattr(cls, "__dataclass_fields__"):
        from dataclasses import fields

        names = [field.name for field in fields(cls)]
        return lambda value: {name: getattr(value, name) for name in names}
    if issubclass(cls, Enum):
        return attrgetter("value")
    if form := textual(cls):
        return form.write
    if issubclass(cls, os.PathLike):
        return os.fspath
    if issubclass(cls, Mapping):
        return dict
    if issubclass(cls, Set) and not hasattr(cls, "mapping"):  # the views of a dict have an order of their own
        return _sorted_if_possible
    # Of other collections, such as a data frame, a list of what they iterate over could be a wrong answer.
    if issubclass(cls, Collection) and cls.__module__ in ("builtins", "collections", "array"):
        return list
    raise TypeError(f"a {cls.__name__} cannot be sent as JSON")


def _sorted_if_possible(items: Any) -> list[Any]:
    try:
        return sorted(items)
    except TypeError:
        return list(items)


def with_plain_keys(value: object) -> Any:
    """The value in JSON's types alone, the keys of its dicts included."""
    if isinstance(value, dict):
        return {with_plain_keys(key): with_plain_keys(member) for key, member in value.items()}
    # Iterators are read only here, in the last attempt at encoding, since they can be read just once.
    if isinstance(value, list | tuple | GeneratorType | map | filter | zip):
        return tuple(map(with_plain_keys, value))
    return value if isinstance(value, JSON_TYPES) else with_plain_keys(to_json(value))
