"""From an annotation to its JSON Schema, and to the function that turns checked JSON into the declared type.

Types are known by their documented attributes, so that nothing is imported which the server itself does not use.
"""

from __future__ import annotations

import sys
from enum import Enum
from types import NoneType

from .parameters import LISTED, NULL, SCALARS, finite
from .signature import evaluate, union_members

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Schema = dict[str, Any]
    Load = Callable[[Any], Any]
    Shape = tuple[Schema, Load | None]  # no loader: the JSON value is the Python value


class SchemaBuilder:
    """Describes the annotations of one schema, and collects the `$defs` that recursive types need."""

    def __init__(self, namespace: dict[str, Any], *, output: bool = False) -> None:
        self.namespace = namespace
        self.output = output
        self.handwritten = False  # whether any keyword is the author's, and so may be one that we refuse
        self.has_listed = False  # whether any schema has the key `LISTED`
        self.definitions: dict[str, Schema] = {}
        self.unfinished: dict[object, Callable[[], Shape]] = {}  # types being described, and how to refer to each
        self.type_arguments: dict[Any, Any] = {}  # what the type variables of the innermost of those stand for

    def rooted(self, schema: Schema) -> Schema:
        return {**schema, "$defs": self.definitions} if self.definitions else schema

    def only_listed(self, keywords: Schema) -> Schema:
        """Gives a schema with keywords that clients are shown, and that our validator ignores."""
        self.has_listed = True
        return {LISTED: keywords}

    def listed(self, schema: Schema) -> Schema:
        """Gives a schema as clients are shown it."""
        if not self.has_listed:
            return schema
        from ..jsonschema.document import rewritten

        own = rewritten(schema, self.listed)
        return {**own.pop(LISTED, {}), **own}

    def of(self, hint: Any) -> Shape:
        if type(hint) is not type:
            hint = evaluate(hint, self.namespace)
            hint = NoneType if hint is None else hint
        if type(hint) is type and hint in SCALARS:
            name, load = SCALARS[hint]
            return {"type": name}, load
        if sys.modules.get("pydantic"):
            from .pydantic_types import PydanticField, is_for_pydantic

            if is_for_pydantic(hint, self.namespace):
                field = PydanticField(self, hint)
                return field.schema, field.load
        origin, arguments = getattr(hint, "__origin__", hint), getattr(hint, "__args__", ())
        if hasattr(hint, "__metadata__"):
            schema, load = self.of(origin)
            for extra in hint.__metadata__:
                schema = self.extended(schema, extra)
            return schema, load
        if members := union_members(hint):
            return self._union(members)
        if describe := _GENERICS.get(qualified_name(origin)):
            return describe(self, arguments)
        if hasattr(hint, "__supertype__"):
            return self.of(hint.__supertype__)
        if hasattr(hint, "__constraints__"):  # a type variable
            if hint in self.type_arguments:
                return self.of(self.type_arguments[hint])
            return self._union(hint.__constraints__) if hint.__constraints__ else self.of(hint.__bound__ or object)
        if isinstance(hint, type) and issubclass(hint, Enum):
            return _choices([member.value for member in hint], list(hint))
        from .standard_types import describe_standard_type

        if shape := describe_standard_type(self, origin, arguments):
            return shape
        from .structured_types import describe_structured_type

        return describe_structured_type(self, hint)

    def extended(self, schema: Schema, extra: Any) -> Schema:
        """Adds one piece of an `Annotated`'s metadata to a schema. Anything that might be a check is not ignored."""
        if not is_own_metadata(extra):
            raise TypeError(f"{extra!r} is not a description, a dict of schema keywords, or for an imported Pydantic")
        if isinstance(extra, dict):
            self.handwritten = True
            return schema | extra
        return {**schema, "description": getattr(extra, "documentation", extra)}

    @staticmethod
    def without_null(schema: Schema) -> Schema:
        """Where `None` is the default, leaving the argument out says the same, and every client knows that."""
        if NULL not in schema.get("anyOf", ()):
            return schema
        others = [branch for branch in schema["anyOf"] if branch != NULL]
        rest = {keyword: value for keyword, value in schema.items() if keyword != "anyOf"}
        return (others[0] if len(others) == 1 else {"anyOf": others}) | rest

    def reserve(self, name: str) -> str:
        """A free name in `$defs`."""
        while name in self.definitions:
            name += "_"
        self.definitions[name] = {}
        return name

    def _union(self, members: tuple[Any, ...]) -> Shape:
        shapes = [self.of(member) for member in members]
        branches: list[Schema] = []
        for member, _ in shapes:
            alternatives = member["anyOf"] if list(member) == ["anyOf"] else [member]
            branches += [each for each in alternatives if each not in branches or "enum" in each]
        schema = {"anyOf": branches} if len(branches) > 1 else branches[0]
        # Narrow before wide: `float` would also take 5, and `datetime` a date.
        shapes.sort(key=lambda it: (it[0].get("type") != "null", it[1] is finite or it[0].get("format") == "date-time"))
        validators: list[Any] = []

        def load(value: Any) -> Any:
            if not validators:
                from ..jsonschema import Validator

                validators[:] = [Validator(self.rooted(schema), trusted=not self.handwritten) for schema, _ in shapes]
            refusal = None
            for validator, (_, load_member) in zip(validators, shapes, strict=True):
                # The value fits some member, so the last needs no second look if no other came near.
                if (validator is validators[-1] and not refusal) or not validator.violations(value):
                    try:
                        return load_member(value) if load_member else value
                    except (ValueError, ArithmeticError) as error:  # a date and a UUID are both strings to the schema
                        refusal = error
            raise refusal or ValueError

        return schema, load if any(load for _, load in shapes) else None

    def list_of(self, arguments: tuple[Any, ...]) -> Shape:
        items, load = self.of(arguments[0] if arguments else object)
        return {"type": "array", "items": items}, load and (lambda values: list(map(load, values)))

    def _tuple(self, arguments: tuple[Any, ...]) -> Shape:
        if not arguments or arguments[-1] is ...:
            schema, load = self.list_of(arguments)
            return schema, (lambda values: tuple(load(values))) if load else tuple
        schemas, loads = zip(*map(self.of, arguments), strict=True)
        # Strict clients want `items` on every array.
        alike = all(schema == schemas[0] for schema in schemas)
        items = {"items": schemas[0]} if alike else {"prefixItems": list(schemas), "items": {}}
        return (
            {"type": "array", **items, "minItems": len(schemas), "maxItems": len(schemas)},
            lambda values: tuple(load(value) if load else value for load, value in zip(loads, values, strict=True)),
        )

    def dict_of(self, arguments: tuple[Any, ...]) -> Shape:
        (keys, load_key), (values, load_value) = map(self.of, arguments or (str, object))
        if load_key is int:
            keys = {"type": "string", "pattern": "^-?[0-9]+$"}
        elif load_key and keys.get("type") == "integer" and "enum" in keys:
            keys, load_key = _choices(list(map(str, keys["enum"])), list(map(load_key, keys["enum"])))
        if keys and self.listed(keys).get("type") != "string":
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


_LIKE_LISTS = ("Sequence", "MutableSequence", "Collection", "Iterable")
_GENERICS: dict[str, Callable[[SchemaBuilder, tuple[Any, ...]], Shape]] = {
    **dict.fromkeys(("builtins.object", "typing.Any"), lambda builder, arguments: ({}, None)),
    **dict.fromkeys(("builtins.list", *(f"collections.abc.{name}" for name in _LIKE_LISTS)), SchemaBuilder.list_of),
    **dict.fromkeys(
        ("builtins.dict", "collections.abc.Mapping", "collections.abc.MutableMapping"), SchemaBuilder.dict_of
    ),
    **dict.fromkeys(
        ("typing.Required", "typing.NotRequired", "typing.ReadOnly", "typing.Final"),
        lambda builder, arguments: builder.of(arguments[0]),
    ),
    "typing.LiteralString": lambda builder, arguments: builder.of(str),
    "builtins.tuple": SchemaBuilder._tuple,
    "typing.Literal": SchemaBuilder._literal,
}


def _choices(values: list[Any], members: list[Any]) -> Shape:
    if not all(type(value) in SCALARS for value in values):
        raise TypeError("only strings, numbers, booleans and None can be choices")
    types = {SCALARS[type(value)][0] for value in values}
    schema = {"type": types.pop(), "enum": values} if len(types) == 1 else {"enum": values}
    by_value = {(value, isinstance(value, bool)): member for value, member in zip(values, members, strict=True)}
    return schema, lambda value: by_value[value, isinstance(value, bool)]


def is_own_metadata(extra: object) -> bool:
    """Whether a piece of an `Annotated`'s metadata is a description or a dict of schema keywords."""
    return isinstance(extra, str | dict) or qualified_name(type(extra)) in ("typing.Doc", "annotated_doc.main.Doc")


def qualified_name(thing: Any) -> str:
    """By top-level names, since Python moves classes such as `PurePath` between private modules."""
    module = getattr(thing, "__module__", "").replace("typing_extensions", "typing").partition("._")[0]
    return f"{module}.{getattr(thing, '__name__', '')}"
