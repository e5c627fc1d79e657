"""A function's parameters as one schema and its return type as another, and the checks of a call against both."""

from __future__ import annotations

import json
import sys

from ..errors import InvalidArguments
from .builder import LISTED, NO_DEFAULT, SchemaBuilder, is_foreign, union_members, with_default
from .signature import evaluate

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

    from ..jsonschema import Validator
    from .builder import Load, Schema
    from .signature import Signature

ENOUGH_VIOLATIONS = 10_000  # one line can hold millions, and each takes memory
_NULL = {"type": "null"}
_STRUCTURED_MARKS = ("__dataclass_fields__", "__required_keys__", "_field_defaults", "model_json_schema", "__value__")
_LISTS = ("list", "tuple", "set", "frozenset", "deque", "Sequence", "Set", "Collection")


class Parameters:
    """The parameters of one function.

    An argument is sent under a key, which is the parameter's name unless a Pydantic `Field` gives it an alias.

    Attributes:
        context: The name of the parameter that is handed a `Context`, if there is one.
        permit: The name of the parameter that is handed a `Permit`, if there is one.
    """

    def __init__(self, signature: Signature, explicit: Schema | None) -> None:
        self.context: str | None = None
        self.permit: str | None = None
        self._signature = signature
        self._explicit = explicit
        self._builder = SchemaBuilder(signature.namespace)
        self._properties: dict[str, Schema] = {}
        self._required: list[str] = []
        self._null_is_absent: set[str] = set()
        self._fallbacks: list[tuple[str, Callable[[], object]]] = []  # defaults that the function does not have itself
        self._loads: list[tuple[str, Load]] = []
        self._aliases: dict[str, str] = {}  # the parameter's name, by each key that differs from it
        self._other_keys: dict[str, str] = {}  # the listed key, by each other key that is accepted
        self._validator: Validator | None = None
        if signature.unnamed:
            raise TypeError(f"{signature.name}: parameter {signature.unnamed!r} cannot be passed by name")
        for name in signature.names:
            try:
                self._add(name)
            except (TypeError, NameError, AttributeError) as error:
                from .foreign import LeftOver, explained

                reason = explained(error, signature.defaults.get(name))
                if explicit is None or isinstance(reason, LeftOver):
                    raise TypeError(f"{signature.name}: parameter {name!r}: {reason}") from None
                self._properties[name] = {}
        if explicit is not None:
            if explicit.get("type") != "object":
                raise TypeError(f'{signature.name}: an input schema has "type": "object" at its root')
            self._null_is_absent.clear()  # there a null may mean something
        elif signature.rest:
            raise TypeError(f"{signature.name}: parameter {signature.rest!r} needs an explicit input_schema")
        if explicit is not None or self._builder.handwritten:
            self._compile()  # if we refuse the schema, its author should hear of it now

    def _add(self, name: str) -> None:
        signature, builder = self._signature, self._builder
        if (default := signature.defaults.get(name, ...)) is ...:  # Pydantic's users write that for "required"
            default = NO_DEFAULT
        if type(hint := signature.annotations.get(name, object)) is not type:
            hint = evaluate(hint, signature.namespace)
        if type(hint) is not type or hint.__module__ != "builtins":
            if self._reserve(name, hint):
                return
        elif hint is object and name not in signature.annotations and default is not NO_DEFAULT:
            self._null_is_absent.add(name)  # nothing says that the function can take `None`
        _refuse_if_foreign(default)
        if sys.modules.get("pydantic") and self._add_pydantic(name, hint, default):
            return
        schema, load = builder.of(hint)
        if default is NO_DEFAULT and _NULL in schema.get("anyOf", ()):
            default = None
            self._fallbacks.append((name, lambda: None))
        if default is None or "x-mcp-header" in schema:  # a header has one type, and no null
            schema = _without_null(schema)
            self._null_is_absent.add(name)
        self._add_property(name, with_default(schema, default), load, default is NO_DEFAULT)

    def _add_pydantic(self, name: str, hint: Any, default: object) -> bool:
        from .pydantic_types import PydanticField, is_for_pydantic

        if not is_for_pydantic(hint, self._signature.namespace, default):
            return False
        field = PydanticField(self._builder, hint, default)
        key, *others = field.aliases or [name]
        if key != name:
            self._aliases[key] = name
        self._other_keys |= dict.fromkeys(others, key)
        listed, is_required = field.schema[LISTED], field.is_required
        if not is_required:
            self._fallbacks.append((key, field.default))
        elif _NULL in listed.get("anyOf", ()) and not field.has_field:
            listed["default"], is_required = None, False
            self._fallbacks.append((key, lambda: None))
        if listed.get("default", NO_DEFAULT) is None:
            del listed["default"]
            listed = _without_null(listed)
        if not field.is_hidden:
            self._add_property(key, field.schema | {LISTED: listed}, field.load, is_required)
        return True

    def _add_property(self, key: str, schema: Schema, load: Load | None, is_required: bool) -> None:
        if key in self._properties:
            raise TypeError(f"another parameter is sent as {key!r} too")
        self._properties[key] = schema
        if load:
            self._loads.append((key, load))
        if is_required:
            self._required.append(key)

    def _reserve(self, name: str, hint: Any) -> bool:
        """Takes a parameter for the engine, if its type is one that the engine supplies."""
        for extra in getattr(hint, "__metadata__", ()):
            _refuse_if_foreign(extra)
        bare = hint.__origin__ if hasattr(hint, "__metadata__") else hint
        for member in union_members(bare) or (bare,):
            member = evaluate(getattr(member, "__origin__", member), self._signature.namespace)
            role = getattr(member, "_injected_as", None)
            if role == "context":
                self.context = name
            elif role == "permit":
                self.permit = name
            elif is_foreign(member) and any("Context" in base.__name__ for base in member.__mro__):
                from .foreign import USE_OUR_CONTEXT, LeftOver

                raise LeftOver(USE_OUR_CONTEXT)
        return name in (self.context, self.permit)

    @property
    def keys(self) -> list[str]:
        """The keys under which arguments are sent."""
        return [*self._properties, *(self._explicit or {}).get("properties", ())]

    @property
    def names(self) -> list[str]:
        """The names under which the function receives those arguments."""
        return [self._aliases.get(key, key) for key in self.keys]

    @property
    def may_have_header(self) -> bool:
        """Whether an `x-mcp-header` could be somewhere in the schema. It is quick to tell for plain annotations."""
        is_handwritten = self._explicit is not None or self._builder.handwritten or self._builder.has_listed
        return is_handwritten and "x-mcp-header" in repr(self._explicit or self._schema({}))

    def undescribed(self) -> list[str]:
        """The names of the parameters whose description a docstring can give."""
        if self._explicit is not None:
            return []
        return [
            self._aliases.get(key, key)
            for key, schema in self._properties.items()
            if "description" not in schema and "description" not in schema.get(LISTED, ())
        ]

    def schema(self, descriptions: dict[str, str]) -> Schema:
        """Gives the schema that clients are shown, with descriptions that are given by the parameters' names."""
        return self._builder.listed(self._schema(descriptions)) if self._explicit is None else self._explicit

    def _schema(self, descriptions: dict[str, str]) -> Schema:
        properties = self._properties.copy()
        for key in properties if descriptions else ():
            if text := descriptions.get(self._aliases.get(key, key)):
                properties[key] = {"description": text, **properties[key]}
        schema = {"type": "object", "properties": properties, "required": self._required, "additionalProperties": False}
        if not self._required:
            del schema["required"]
        return self._builder.rooted(schema)

    def _compile(self) -> Validator:
        from ..jsonschema import Validator

        schema = self._explicit
        if schema is None:
            schema = self._schema({})
        else:
            # However open the schema is, the client sets only what the function leaves to it.
            reserved = [*self._signature.bound, self.context, self.permit]
            reserved += [name for name in self._aliases.values() if name not in self._properties]
            names = {"not": {"enum": reserved}} if self._signature.rest else {"enum": list(self._properties)}
            schema = {**schema, "allOf": [*schema.get("allOf", ()), {"propertyNames": names}]}
        self._validator = Validator(schema, ENOUGH_VIOLATIONS)
        return self._validator

    def check(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """Gives the arguments as the schema wants them, or raises `InvalidArguments`."""
        if self._null_is_absent and None in arguments.values():
            absent = self._null_is_absent
            arguments = {key: value for key, value in arguments.items() if value is not None or key not in absent}
        if (validator := self._validator) is None:
            if not (arguments or self._required):  # there is nothing to check, so the validator need not load
                return arguments
            validator = self._compile()
        if violations := validator.violations(arguments):
            from .coercion import coerce

            coerce(arguments, violations, validator, self._other_keys)
        return arguments

    def load(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """Turns checked arguments into the function's keyword arguments, in place."""
        faults = ""
        for key, load in self._loads:
            if key in arguments and type(arguments[key]) is not load:  # an `int` is one already
                try:
                    arguments[key] = load(arguments[key])
                except (ValueError, ArithmeticError, RecursionError) as error:
                    from .coercion import load_again

                    faults += load_again(arguments, key, load, error, self.schema({}))
        if faults:
            raise InvalidArguments(f"Invalid arguments:{faults}")
        for key, fallback in self._fallbacks:
            if key not in arguments:
                arguments[key] = fallback()
        return self.by_name(arguments) if self._aliases else arguments

    def with_defaults(self, arguments: dict[str, Any], names: Iterable[str]) -> dict[str, Any]:
        """Adds to arguments, which are given by name, the default of each of these parameters that they lack."""
        defaults = {}
        for name in names:
            if name not in arguments:
                fallback = self.by_name(dict(self._fallbacks)).get(name)
                if fallback or name in self._signature.defaults:
                    default = fallback() if fallback else self._signature.defaults[name]
                    defaults[name] = None if hasattr(default, "is_required") else default
        return defaults | arguments

    def by_name(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """Gives the arguments under the names of their parameters."""
        return {self._aliases.get(key, key): value for key, value in arguments.items()}


def _refuse_if_foreign(marker: object) -> None:
    if type(marker).__module__ != "builtins":
        from .foreign import foreign_marker

        if left_over := foreign_marker(marker):
            raise left_over


def _without_null(schema: Schema) -> Schema:
    """Where `None` is the default, leaving the argument out says the same, and every client understands that."""
    if _NULL not in schema.get("anyOf", ()):
        return schema
    others = [branch for branch in schema["anyOf"] if branch != _NULL]
    rest = {keyword: value for keyword, value in schema.items() if keyword != "anyOf"}
    return (others[0] if len(others) == 1 else {"anyOf": others}) | rest


class Returns:
    """What a function's return annotation, or a schema written by hand, says of its results.

    Attributes:
        schema: The schema that every result must fit, if the annotation is a structured type or a list of one type.
        is_list: Whether a list, a tuple or a set is declared.
        serialize: Pydantic's way to turn a result into JSON's types, if the annotation is for Pydantic.
        is_free: Whether there is neither a schema nor a serialiser.
    """

    def __init__(self, signature: Signature, explicit: Schema | None, *, derive: bool) -> None:
        self.schema = explicit
        self.is_list = False
        self.serialize: Callable[[Any], Any] | None = None
        self._name = signature.name
        self._builder: SchemaBuilder | None = None
        self._validator: Validator | None = None
        if explicit is not None and explicit.get("type") != "object":
            raise TypeError(f'{signature.name}: an output schema has "type": "object" at its root')
        try:
            hint = evaluate(signature.annotations.get("return"), signature.namespace, thorough=False)
            if hint not in (None, str, int, float, bool, dict):
                self._read(hint, signature.namespace, derive)
        except (TypeError, NameError, AttributeError):  # a schema for the result is a courtesy, not a need
            pass
        self.is_free = not (self.schema or self.serialize)
        if explicit or (self.schema and self._builder and self._builder.handwritten):
            self._compile()  # if we refuse the schema, say so before the tool has acted

    def _read(self, hint: Any, namespace: dict[str, Any], derive: bool) -> None:
        if _mentions_foreign(hint):  # the SDK's results and blocks are not data
            return
        if sys.modules.get("pydantic"):
            from .pydantic_types import serializer_for

            self.serialize = serializer_for(hint, namespace)
        bare = hint.__origin__ if hasattr(hint, "__metadata__") else hint
        origin = getattr(bare, "__origin__", bare)
        is_structured = any(hasattr(origin, mark) for mark in _STRUCTURED_MARKS)
        if not derive or not (is_structured or getattr(origin, "__name__", "") in _LISTS):
            return
        builder = self._builder = SchemaBuilder(namespace, output=True)
        schema = builder.listed(builder.rooted(builder.of(hint)[0]))
        self.is_list = schema.get("type") == "array"
        # A list of anything may hold blocks of content, which no schema describes.
        items = [*schema.get("prefixItems", ()), *([] if "prefixItems" in schema else [schema.get("items", {})])]
        if schema.get("type") == "object" or (self.is_list and all(all(it.get("anyOf", [it])) for it in items)):
            self.schema = schema

    def _compile(self) -> Validator:
        from ..jsonschema import Validator, without_unknown

        assert self.schema
        # Pydantic passes on whatever keywords the author gave it.
        is_ours = self._builder is None or not self._builder.has_listed
        self._validator = Validator(self.schema if is_ours else without_unknown(self.schema), 1)
        return self._validator

    def check(self, value: object, text: str) -> None:
        """Raises unless the value, whose JSON is `text`, fits the schema."""
        violations = (self._validator or self._compile()).violations
        if self.is_list and not violations(value):  # most lists are in JSON's types already
            return
        if found := violations(None if value is None else json.loads(text)):
            raise TypeError(f"{self._name} broke its output schema: {found[0]}")


def _mentions_foreign(hint: Any) -> bool:
    return is_foreign(hint) or any(map(_mentions_foreign, getattr(hint, "__args__", ())))
