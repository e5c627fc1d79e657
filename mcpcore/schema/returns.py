"""What a function's return annotation, or a schema written by hand, says of its results."""

from __future__ import annotations

import json
import sys

from .builder import SchemaBuilder
from .signature import evaluate, is_foreign

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from ..jsonschema import Validator
    from .builder import Schema
    from .signature import Signature

_STRUCTURED_MARKS = ("__dataclass_fields__", "__required_keys__", "_field_defaults", "model_json_schema", "__value__")
_LISTS = ("list", "tuple", "set", "frozenset", "deque", "Sequence", "Set", "Collection")


class Returns:
    """How the results of one function are serialised and checked.

    Attributes:
        schema: The schema that every result must fit, if the annotation is a structured type or a list of one type.
        is_list: Whether a list, a tuple or a set is declared.
        serialize: Pydantic's way to turn a result into JSON's types, if the annotation is for Pydantic.
    """

    def __init__(self, signature: Signature, explicit: Schema | None, *, derive: bool) -> None:
        self.schema = explicit
        self.is_list = False
        self.serialize: Callable[[Any], Any] | None = None
        self._name = signature.name
        self._validator: Validator | None = None
        self._builder = SchemaBuilder(signature.namespace, output=True)
        if explicit is not None and explicit.get("type") != "object":
            raise TypeError(f'{signature.name}: an output schema has "type": "object" at its root')
        try:
            hint = evaluate(signature.annotations.get("return"), signature.namespace, thorough=False)
            self._read(hint, derive)
        except (TypeError, NameError, AttributeError):  # a schema for the result is a courtesy, not a need
            pass
        if explicit or (self.schema and self._builder.handwritten):
            self._compile(trusted=False)  # if we refuse the schema, say so before the tool has acted

    def _read(self, hint: Any, derive: bool) -> None:
        if sys.modules.get("pydantic"):
            if _mentions_foreign(hint):  # the SDK's results and blocks are not data
                return
            from .pydantic_types import serializer_for

            self.serialize = serializer_for(hint, self._builder.namespace)
        bare = hint.__origin__ if hasattr(hint, "__metadata__") else hint
        origin = getattr(bare, "__origin__", bare)
        if not derive or origin is dict:
            return
        if not (getattr(origin, "__name__", "") in _LISTS or any(hasattr(origin, mark) for mark in _STRUCTURED_MARKS)):
            return
        schema = self._builder.listed(self._builder.rooted(self._builder.of(hint)[0]))
        self.is_list = schema.get("type") == "array"
        # A list of anything may hold blocks of content, which no schema describes.
        items = schema.get("prefixItems", [schema.get("items", {})])
        if schema.get("type") == "object" or (self.is_list and all(all(it.get("anyOf", [it])) for it in items)):
            self.schema = schema

    def _compile(self, *, trusted: bool) -> Validator:
        from ..jsonschema import Validator

        schema = self.schema
        assert schema
        if self._builder.has_listed:  # Pydantic passes on whatever keywords the author gave it
            from ..jsonschema.document import without_unknown

            schema = without_unknown(schema)
        self._validator = Validator(schema, 1, trusted=trusted)
        return self._validator

    def schema_for(self, is_modern: bool) -> Schema | None:
        """Before 2026-07-28, structured content is always an object."""
        return self.schema if is_modern or not self.is_list else None

    def check(self, value: object, text: str) -> None:
        """Raises unless the value, whose JSON is `text`, fits the schema."""
        violations = (self._validator or self._compile(trusted=not self._builder.has_listed)).violations
        if self.is_list and not violations(value):  # most lists are in JSON's types already
            return
        if found := violations(None if value is None else json.loads(text)):
            raise TypeError(f"{self._name} broke its output schema: {found[0]}")


def _mentions_foreign(hint: Any) -> bool:
    return is_foreign(hint) or any(map(_mentions_foreign, getattr(hint, "__args__", ())))
