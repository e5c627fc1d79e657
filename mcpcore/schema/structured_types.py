"""Types that have a name, and so can refer to themselves: dataclasses, TypedDicts, NamedTuples and aliases."""

from __future__ import annotations

import sys

from .builder import qualified_name
from .parameters import NO_DEFAULT, with_default
from .signature import evaluate

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .builder import Schema, SchemaBuilder, Shape

    # A name, an annotation, the namespace for its strings, and a default: `NO_DEFAULT` if the field is required.
    Field = tuple[str, Any, dict[str, Any], object]


def describe_structured_type(builder: SchemaBuilder, hint: Any) -> Shape:
    """Writes the type out in place unless it is recursive, since many clients do not follow a `$ref`."""
    origin = getattr(hint, "__origin__", hint)
    arguments = getattr(hint, "__args__", ()) if origin is not hint else ()
    arguments = tuple(_substituted(each, builder.type_arguments) for each in arguments)
    key = origin, repr(arguments)
    if key in builder.unfinished:
        return builder.unfinished[key]()
    references: list[str] = []

    def refer() -> Shape:
        from ..jsonschema.combinators import remembering

        references.append(references[0] if references else builder.reserve(origin.__name__))
        return {"$ref": f"#/$defs/{references[0]}"}, remembering(lambda value: load(value) if load else value)

    outer = builder.namespace, builder.type_arguments
    builder.unfinished[key] = refer
    builder.type_arguments = _type_arguments(origin, [evaluate(each, builder.namespace) for each in arguments])
    try:
        if is_alias(origin):
            builder.namespace = namespace_of(origin)
            schema, load = builder.of(origin.__value__)
        elif (fields := fields_of(origin, builder.output)) is None:
            raise TypeError(f"{hint!r} has no JSON form")
        else:
            schema, load = _describe_fields(builder, origin, fields)
    finally:
        builder.namespace, builder.type_arguments = outer
        del builder.unfinished[key]
    if references:
        builder.definitions[references[0]] = schema
    return schema, load


def _type_arguments(cls: Any, arguments: list[Any]) -> dict[Any, Any]:
    """What each type variable of a generic class stands for, and each of its generic bases' too."""
    own = dict(zip(getattr(cls, "__parameters__", ()), arguments, strict=False))
    inherited: dict[Any, Any] = {}
    for base in getattr(cls, "__orig_bases__", ()):
        given = [_substituted(each, own) for each in getattr(base, "__args__", ())]
        inherited |= _type_arguments(getattr(base, "__origin__", base), given)
    return inherited | own


def _substituted(hint: Any, type_arguments: dict[Any, Any]) -> Any:
    if qualified_name(type(hint)) == "typing.TypeVar":
        return type_arguments.get(hint, hint.__bound__ or object)
    variables = () if isinstance(hint, type) or is_alias(hint) else getattr(hint, "__parameters__", ())
    return hint[tuple(_substituted(each, type_arguments) for each in variables)] if variables else hint


def _describe_fields(builder: SchemaBuilder, cls: Any, fields: list[Field]) -> Shape:
    properties, loads = {}, {}
    for name, hint, namespace, default in fields:
        builder.namespace = namespace
        schema, load_field = builder.of(hint)
        if hasattr(default, "is_required"):
            raise TypeError(f"{cls.__name__} mixes Pydantic's `Field` with our annotations: use one of the two")
        properties[name] = with_default(schema, default)
        if load_field:
            loads[name] = load_field

    def load(members: Any) -> Any:
        loaded = members.copy() if isinstance(members, dict) else dict(zip(properties, members, strict=False))
        for name, load_field in loads.items():
            if name in loaded:
                loaded[name] = load_field(loaded[name])
        return cls(**loaded)

    required = [name for name, *_, default in fields if default is NO_DEFAULT]
    as_object: Schema = {"type": "object", "properties": properties, **({"required": required} if required else {})}
    if not builder.output:  # a result may be of a subclass, with more fields, but an argument with more is misspelled
        as_object["additionalProperties"] = False
    if not issubclass(cls, tuple):
        return as_object, load
    items = [{"title": name, **schema} for name, schema in properties.items()]
    as_array = {"type": "array", "prefixItems": items, "items": {}, "minItems": len(required), "maxItems": len(items)}
    return as_array if builder.output else {"anyOf": [as_array, as_object]}, load


def is_alias(hint: Any) -> bool:
    return qualified_name(type(hint)) == "typing.TypeAliasType"


def fields_of(cls: Any, output: bool) -> list[Field] | None:
    """The fields of a dataclass, a TypedDict or a NamedTuple, or `None` for anything else."""
    if not isinstance(cls, type):
        return None
    if hasattr(cls, "__required_keys__"):
        return [_typed_dict_field(cls, name, annotation) for name, annotation in cls.__annotations__.items()]
    if hasattr(cls, "_fields") and hasattr(cls, "_field_defaults"):
        return [_declared(cls, name, cls._field_defaults.get(name, NO_DEFAULT)) for name in cls._fields]
    if not hasattr(cls, "__dataclass_fields__"):
        return None
    from dataclasses import MISSING, fields

    if not output and any("InitVar" in str(field.type) for field in cls.__dataclass_fields__.values()):
        raise TypeError(f"{cls.__name__} has an InitVar")
    found = []
    for field in fields(cls):
        if field.init or output:
            unlisted = NO_DEFAULT if field.default_factory is MISSING else None
            found.append(_declared(cls, field.name, unlisted if field.default is MISSING else field.default))
    return found


def _typed_dict_field(cls: Any, name: str, annotation: Any) -> Field:
    namespace = namespace_of(cls, getattr(annotation, "__forward_module__", None))
    hint = evaluate(annotation, namespace)
    # `__required_keys__` cannot see these two markers inside a string annotation.
    marker = qualified_name(getattr(hint, "__origin__", None))
    is_required = {"typing.Required": True, "typing.NotRequired": False}.get(marker, name in cls.__required_keys__)
    return name, hint, namespace, NO_DEFAULT if is_required else None


def _declared(cls: type, name: str, default: object) -> Field:
    declarer = next((base for base in cls.__mro__ if name in getattr(base, "__annotations__", ())), cls)
    return name, getattr(declarer, "__annotations__", {}).get(name, object), namespace_of(declarer), default


def namespace_of(named: Any, module: str | None = None) -> dict[str, Any]:
    """The names that the string annotations of a class or an alias can use."""
    variables = {variable.__name__: variable for variable in getattr(named, "__type_params__", ())}
    return {**getattr(sys.modules.get(module or named.__module__), "__dict__", {}), **variables, named.__name__: named}
