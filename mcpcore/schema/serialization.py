"""Encodes values as JSON, those that `json` does not know included."""

from __future__ import annotations

import json
import operator
import os
import re
import sys
from collections.abc import Callable, Collection, Mapping, Set
from enum import Enum
from functools import lru_cache, partial
from types import GeneratorType, NoneType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

JSON_TYPES = (str, dict, list, tuple, int, float, NoneType)
# By NumPy's kind. `tolist` alone leaves the widest numbers as they are, and gives some times as nanoseconds.
_NUMPY_CASTS = {"f": float, "c": complex, "M": str, "m": str}


class NotFinite(ValueError):
    """A value holds NaN or an infinity. The message says where."""


def to_json(value: Any) -> Any:
    """Takes a value one step towards JSON, as the `default` of an encoder does."""
    return _converter(value.__class__)(value)


# A value that holds itself still fails, by recursion, so there is no need to keep track.
_encode = json.JSONEncoder(
    ensure_ascii=False, check_circular=False, allow_nan=False, separators=(",", ":"), default=to_json
).encode


def json_text(value: object) -> str:
    """Encodes a value of any supported type."""
    try:
        return _encode(value)
    except (TypeError, ValueError):  # the encoder never asks `default` about keys, and does not say where a NaN is
        return _encode(_in_json_types(value, "$"))


def as_plain_json(value: object) -> Any:
    return json.loads(json_text(value))


def json_object(value: Any, what: str) -> dict[str, Any]:
    """Gives an option that may be a mapping or the official SDK's object as it is on the wire."""
    if hasattr(value, "model_dump"):
        return dict(value.model_dump(mode="json", by_alias=True, exclude_none=True))
    if not hasattr(value, "items"):
        raise TypeError(f"{what} is a dict, or the official SDK's object, not a {type(value).__name__}")
    camel_case = partial(re.sub, r"(?<=[a-z])_([a-z])", lambda match: match[1].upper())
    return {camel_case(key): as_plain_json(member) for key, member in value.items() if member is not None}


@lru_cache(maxsize=1024)
def _converter(cls: Any) -> Callable[[Any], Any]:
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
        return operator.attrgetter("value")
    from .standard_types import textual

    if form := textual(cls):
        return form.write
    if issubclass(cls, os.PathLike):
        return os.fspath
    if hasattr(cls, "__array_interface__") and hasattr(cls, "tolist"):  # NumPy's scalars and arrays
        return lambda value: value.astype(_NUMPY_CASTS.get(value.dtype.kind, value.dtype)).tolist()
    if hasattr(cls, "__index__"):
        return operator.index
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


def _in_json_types(value: object, where: str) -> Any:
    """The value in JSON's types alone, the keys of its dicts included."""
    if isinstance(value, dict):
        return {_in_json_types(key, where): _in_json_types(member, f"{where}.{key}") for key, member in value.items()}
    # Iterators are read only here, in the last attempt at encoding, since they can be read just once.
    if isinstance(value, (list, tuple, GeneratorType, map, filter, zip)):
        return tuple(_in_json_types(item, f"{where}[{index}]") for index, item in enumerate(value))
    if isinstance(value, float) and value - value != 0:
        raise NotFinite(f"the value at {where} is {float(value)}, which JSON cannot hold")
    return value if isinstance(value, JSON_TYPES) else _in_json_types(to_json(value), where)
