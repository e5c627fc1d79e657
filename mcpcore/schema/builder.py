"""From an annotation to its JSON Schema, and to the function that turns checked JSON into the declared type.

Types are known by their documented attributes, so that nothing is imported which the server itself does not use.
"""

from __future__ import annotations

from collections.abc import Mapping
from enum import Enum
from types import NoneType, UnionType

from .signature import evaluate

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Schema = dict[str, Any]
    Load = Callable[[Any], Any]
    Shape = tuple[Schema, Load | None]  # no loader: the JSON value is the Python value


def _finite(number: float) -> float:
    if number - number:  # JSON has no infinity, but 1e999 is read as one
        raise OverflowError("the number is too large")
    return float(number)


_SCALARS: dict[object, tuple[str, Load | None]] = {
    str: ("string", None),
    int: ("integer", int),  # JSON's 5.0 is an integer too
    float: ("number", _finite),
    bool: ("boolean", None),
    NoneType: ("null", None),
}
# Classes that travel as strings: the format, and the constructor if it is not the class itself.
_TEXTUAL = {
    "pathlib.PurePath": (None, None),
    "uuid.UUID": ("uuid", None),
    "datetime.datetime": ("date-time", "fromisoformat"),
    "datetime.date": ("date", "fromisoformat"),
    "datetime.time": ("time", "fromisoformat"),
}


class SchemaBuilder:
    """Describes the annotations of one schema, and collects the `$defs` that recursive types need."""

    def __init__(self, namespace: dict[str, Any], *, output: bool = False) -> None:
        self.namespace = namespace
        self.output = output
        self.handwritten = False  # whether any keyword is the author's, and so may be one that we refuse
        self.definitions: dict[str, Schema] = {}
        self.unfinished: dict[object, Callable[[], Shape]] = {}  # types being described, and how to refer to each

    def rooted(self, schema: Schema) -> Schema:
        return {**schema, "$defs": self.definitions} if self.definitions else schema

    def of(self, hint: Any) -> Shape:
        if type(hint) is not type:
            hint = evaluate(hint, self.namespace)
            hint = NoneType if hint is None else hint
        if type(hint) is type and hint in _SCALARS:
            name, load = _SCALARS[hint]
            return {"type": name}, load
        if hasattr(hint, "__metadata__"):
            return self._annotated(hint)
        if members := union_members(hint):
            return self._union(members)
        origin, arguments = getattr(hint, "__origin__", hint), getattr(hint, "__args__", ())
        if describe := _GENERICS.get(qualified_name(origin)):
            return describe(self, arguments)
        if hasattr(hint, "__supertype__"):
            return self.of(hint.__supertype__)
        if isinstance(hint, type):
            if issubclass(hint, Enum):
                return _choices([member.value for member in hint], list(hint))
            if textual := _textual(hint):
                form, constructor = textual
                schema = {"type": "string", "format": form} if form else {"type": "string"}
                return schema, getattr(hint, constructor) if constructor else hint
        from .structured_types import describe_structured_type

        return describe_structured_type(self, hint)

    def _annotated(self, hint: Any) -> Shape:
        schema, load = self.of(hint.__origin__)
        for extra in hint.__metadata__:
            schema = self.extended(schema, extra)
        return schema, load

    def extended(self, schema: Schema, extra: Any) -> Schema:
        if isinstance(extra, str):
            return {**schema, "description": extra}
        self.handwritten = True
        if isinstance(extra, dict):
            return schema | extra
        from .pydantic_types import field_keywords

        return schema | field_keywords(extra, schema)

    def reserve(self, name: str) -> str:
        """A free name in `$defs`."""
        while name in self.definitions:
            name += "_"
        self.definitions[name] = {}
        return name

    def _union(self, members: tuple[Any, ...]) -> Shape:
        shapes = [self.of(member) for member in members]
        schema = {"anyOf": [schema for schema, _ in shapes]}
        # Narrow before wide: `float` would also take 5, and `datetime` a date.
        shapes.sort(
            key=lambda it: (it[0].get("type") != "null", it[1] is _finite or it[0].get("format") == "date-time")
        )
        validators: list[Any] = []

        def load(value: Any) -> Any:
            if not validators:
                from ..jsonschema import Validator

                validators[:] = [Validator(self.rooted(schema)) for schema, _ in shapes]
            refusal = None
            for validator, (_, load_member) in zip(validators, shapes, strict=True):
                # The value fits some member, so the last needs no second look if no other came near.
                if (validator is validators[-1] and not refusal) or not validator.violations(value):
                    try:
                        return load_member(value) if load_member else value
                    except ValueError as error:  # a date and a UUID are both strings to the schema
                        refusal = error
            raise refusal or ValueError

        return schema, load if any(load for _, load in shapes) else None

    def _list(self, arguments: tuple[Any, ...]) -> Shape:
        items, load = self.of(arguments[0] if arguments else object)
        return {"type": "array", "items": items}, load and (lambda values: list(map(load, values)))

    def _tuple(self, arguments: tuple[Any, ...]) -> Shape:
        if not arguments or arguments[-1] is ...:
            schema, load = self._list(arguments)
            return schema, (lambda values: tuple(load(values))) if load else tuple
        schemas, loads = zip(*map(self.of, arguments), strict=True)
        # Strict clients want `items` on every array.
        alike = all(schema == schemas[0] for schema in schemas)
        items = {"items": schemas[0]} if alike else {"prefixItems": list(schemas), "items": {}}
        return (
            {"type": "array", **items, "minItems": len(schemas), "maxItems": len(schemas)},
            lambda values: tuple(load(value) if load else value for load, value in zip(loads, values, strict=True)),
        )

    def _dict(self, arguments: tuple[Any, ...]) -> Shape:
        (keys, load_key), (values, load_value) = map(self.of, arguments or (str, object))
        if load_key is int:
            keys = {"type": "string", "pattern": "^-?[0-9]+$"}
        if keys and keys.get("type") != "string":
            raise TypeError("the keys of a JSON object are strings")
        schema: Schema = {"type": "object"}
        if values:
            schema["additionalProperties"] = values
        if len(keys) > 1:
            schema["propertyNames"] = keys
        if not load_key and not load_value:
            return schema, None
        return schema, lambda members: {
            load_key(key) if load_key else key: load_value(value) if load_value else value
            for key, value in members.items()
        }

    def _literal(self, arguments: tuple[Any, ...]) -> Shape:
        return _choices([each.value if isinstance(each, Enum) else each for each in arguments], list(arguments))


_GENERICS: dict[str, Callable[[SchemaBuilder, tuple[Any, ...]], Shape]] = {
    **dict.fromkeys(("builtins.object", "typing.Any"), lambda builder, arguments: ({}, None)),
    **dict.fromkeys(("builtins.list", "collections.abc.Sequence"), SchemaBuilder._list),
    **dict.fromkeys(("builtins.dict", "collections.abc.Mapping"), SchemaBuilder._dict),
    **dict.fromkeys(
        ("typing.Required", "typing.NotRequired", "typing.ReadOnly"),
        lambda builder, arguments: builder.of(arguments[0]),
    ),
    "builtins.tuple": SchemaBuilder._tuple,
    "typing.Literal": SchemaBuilder._literal,
}


def _choices(values: list[Any], members: list[Any]) -> Shape:
    if not all(type(value) in _SCALARS for value in values):
        raise TypeError("only strings, numbers, booleans and None can be choices")
    types = {_SCALARS[type(value)][0] for value in values}
    schema = {"type": types.pop(), "enum": values} if len(types) == 1 else {"enum": values}
    by_value = {(value, isinstance(value, bool)): member for value, member in zip(values, members, strict=True)}
    return schema, lambda value: by_value[value, isinstance(value, bool)]


def _textual(cls: type) -> tuple[str | None, str | None] | None:
    return next((_TEXTUAL[name] for name in map(qualified_name, cls.__mro__) if name in _TEXTUAL), None)


def qualified_name(thing: Any) -> str:
    """By top-level names, since Python moves classes such as `PurePath` between private modules."""
    module = getattr(thing, "__module__", "").replace("typing_extensions", "typing").partition("._")[0]
    return f"{module}.{getattr(thing, '__name__', '')}"


def union_members(hint: Any) -> tuple[Any, ...]:
    origin = getattr(hint, "__origin__", None)
    is_union = qualified_name(origin) == "typing.Union" if origin else isinstance(hint, UnionType)
    return hint.__args__ if is_union else ()


def to_json(value: Any) -> Any:
    """One step from a supported type towards JSON: the `default` of an encoder."""
    if hasattr(value, "__dataclass_fields__"):
        from .structured_types import field_names

        return {name: getattr(value, name) for name in field_names(value.__class__)}
    if isinstance(value, Enum):
        return value.value
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json", by_alias=True)
    if isinstance(value, Mapping):
        return dict(value)
    if _textual(type(value)):
        return value.isoformat() if hasattr(value, "isoformat") else str(value)
    raise TypeError(f"a {type(value).__name__} cannot be sent as JSON")


def with_default(schema: Schema, default: object) -> Schema:
    default = default.value if isinstance(default, Enum) else default
    is_json = type(default) in (str, int, bool) or (type(default) is float and abs(default) < float("inf"))
    return {**schema, "default": default} if is_json else schema
