"""SchemaBuilder of types that have a name, and so can refer to themselves: dataclasses, TypedDicts and aliases."""

from __future__ import annotations

import sys
from functools import cache

from .builder import qualified_name, with_default
from .signature import evaluate

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from .builder import SchemaBuilder, Shape


def describe_structured_type(builder: SchemaBuilder, hint: Any) -> Shape:
    """Written out in place, unless it is recursive: many clients do not follow a `$ref`."""
    if hasattr(hint, "model_json_schema"):
        from .pydantic_types import describe_model

        return describe_model(builder, hint)
    if hint in builder.unfinished:
        return builder.unfinished[hint]()
    references: list[str] = []

    def refer() -> Shape:
        references.append(references[0] if references else builder.reserve(hint.__name__))
        return {"$ref": f"#/$defs/{references[0]}"}, lambda value: load(value) if load else value

    outer = builder.namespace
    builder.unfinished[hint] = refer
    try:
        if qualified_name(type(hint)) == "typing.TypeAliasType":
            builder.namespace = _namespace(hint)
            schema, load = builder.of(hint.__value__)
        else:
            schema, load = _fields(builder, hint)
    finally:
        builder.namespace = outer
        del builder.unfinished[hint]
    if references:
        builder.definitions[references[0]] = schema
    return schema, load


@cache
def field_names(cls: Any) -> tuple[str, ...]:
    from dataclasses import fields

    return tuple(field.name for field in fields(cls))


def _fields(builder: SchemaBuilder, cls: Any) -> Shape:
    is_dataclass = isinstance(cls, type) and hasattr(cls, "__dataclass_fields__")
    if not is_dataclass and not (isinstance(cls, type) and hasattr(cls, "__required_keys__")):
        raise TypeError(f"{cls!r} has no JSON form")
    properties, loads, required = {}, {}, []
    for name, hint, is_required, default in (_dataclass_fields if is_dataclass else _typed_dict_fields)(builder, cls):
        schema, load_field = builder.of(hint)
        properties[name] = with_default(schema, default)
        if load_field:
            loads[name] = load_field
        if is_required:
            required.append(name)

    def load(members: dict[str, Any]) -> Any:
        loaded = members.copy()
        for name, load_field in loads.items():
            if name in loaded:
                loaded[name] = load_field(loaded[name])
        return cls(**loaded)

    schema = {"type": "object", "properties": properties, **({"required": required} if required else {})}
    # A result may be of a subclass, with more fields; an argument with more is a misspelling.
    return schema if builder.output else {**schema, "additionalProperties": False}, load


def _dataclass_fields(builder: SchemaBuilder, cls: Any) -> Iterator[tuple[str, Any, bool, object]]:
    from dataclasses import MISSING, fields

    if not builder.output and any("InitVar" in str(field.type) for field in cls.__dataclass_fields__.values()):
        raise TypeError(f"{cls.__name__} has an InitVar")
    for field in fields(cls):
        if field.init or builder.output:
            builder.namespace = _namespace(next(base for base in cls.__mro__ if _declares(base, field.name)))
            yield field.name, field.type, field.default is MISSING and field.default_factory is MISSING, field.default


def _typed_dict_fields(builder: SchemaBuilder, cls: Any) -> Iterator[tuple[str, Any, bool, object]]:
    for name, annotation in cls.__annotations__.items():
        inherited_from = getattr(annotation, "__forward_module__", None)
        builder.namespace = _namespace(cls, inherited_from)
        hint = evaluate(annotation, builder.namespace)
        # `__required_keys__` cannot see these two markers inside a string annotation.
        marker = qualified_name(getattr(hint, "__origin__", None))
        stated = {"typing.Required": True, "typing.NotRequired": False}.get(marker)
        yield name, hint, name in cls.__required_keys__ if stated is None else stated, None


def _declares(cls: type, name: str) -> bool:
    return name in getattr(cls, "__annotations__", ())


def _namespace(named: Any, module: str | None = None) -> dict[str, Any]:
    return {**getattr(sys.modules.get(module or named.__module__), "__dict__", {}), named.__name__: named}
