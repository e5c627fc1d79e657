"""A function's parameters as one schema, and a call's arguments as the values that the function declares."""

from __future__ import annotations

import sys
from types import GenericAlias, NoneType

from ..errors import InvalidArguments
from .signature import evaluate, is_foreign, union_members

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection
    from typing import Any

    from ..jsonschema import Validator
    from .builder import Load, Schema, SchemaBuilder
    from .pydantic_types import PydanticField
    from .signature import Signature

ENOUGH_VIOLATIONS = 10_000  # one line can hold millions, and each takes memory
NO_DEFAULT: Any = object()
NULL = {"type": "null"}
# Under this key a schema holds keywords that clients are shown but our validator is not, since a loader sees to them.
LISTED = "x-listed"


def finite(number: float) -> float:
    if number - number:  # JSON has no infinity, but 1e999 is read as one
        raise OverflowError("the number is too large")
    return float(number)


SCALARS: dict[object, tuple[str, Load | None]] = {
    str: ("string", None),
    int: ("integer", int),  # JSON's 5.0 is an integer too
    float: ("number", finite),
    bool: ("boolean", None),
    NoneType: ("null", None),
}


class Parameters:
    """The parameters of one function.

    An argument is sent under a key, which is the parameter's name unless a Pydantic `Field` gives it an alias.

    Attributes:
        context: The name of the parameter that is handed a `Context`, if there is one.
        permit: The name of the parameter that is handed a `Permit`, if there is one.
        fallbacks: What gives each default that the function does not have itself, by key.
    """

    def __init__(self, signature: Signature, explicit: Schema | None) -> None:
        self.context: str | None = None
        self.permit: str | None = None
        self.fallbacks: dict[str, Callable[[], object]] = {}
        self.signature = signature
        self._explicit = explicit
        self._builder: SchemaBuilder | None = None  # scalars need none
        self._properties: dict[str, Schema] = {}
        self._required: list[str] = []
        self._null_is_absent: tuple[str, ...] = ()
        self._classes: dict[str, type] = {}  # by key, the class whose every instance is valid and loaded as it is
        self._loads: dict[str, Load] = {}
        self._aliases: dict[str, str] = {}  # the parameter's name, by each key that differs from it
        self._other_keys: dict[str, str] = {}  # the listed key, by each other key that is accepted
        self._validator: Validator | None = None
        if signature.unnamed:
            raise TypeError(f"{signature.name}: parameter {signature.unnamed!r} cannot be passed by name")
        for name in signature.names:
            try:
                self._add(name, signature.annotations.get(name, object), signature.defaults.get(name, NO_DEFAULT))
            except (TypeError, NameError, AttributeError) as error:
                from .foreign import LeftOver, explained

                reason = error if name == self.context else explained(error, signature.defaults.get(name))
                if explicit is None or isinstance(reason, LeftOver):
                    raise TypeError(f"{signature.name}: parameter {name!r}: {reason}") from None
                self._properties[name] = {}
        if explicit is not None:
            if explicit.get("type") != "object":
                raise TypeError(f'{signature.name}: an input schema has "type": "object" at its root')
            self._null_is_absent = ()  # there a null may mean something
        elif signature.rest:
            raise TypeError(f"{signature.name}: parameter {signature.rest!r} needs an explicit input_schema")
        if explicit is not None or (self._builder and self._builder.handwritten):
            self._compile(trusted=False)  # if we refuse the schema, its author should hear of it now

    def _add(self, name: str, hint: Any, default: Any) -> None:
        if type(hint) is not type:
            hint = evaluate(hint, self.signature.namespace)
            members = union_members(hint) if default is None and self._explicit is None else ()
            is_optional = members[1:] == (NoneType,) and type(members[0]) in (type, GenericAlias)
            if is_optional and not hasattr(members[0], "_injected_as"):
                hint = members[0]  # a null says no more than the default does
                self._null_is_absent += (name,)
        if type(hint) is type and hint in SCALARS and (default is NO_DEFAULT or type(default) in SCALARS):
            kind, load = SCALARS[hint]
            self._add_property(name, {"type": kind}, load, default)
            if default is None:
                self._null_is_absent += (name,)
            if hint is not float:
                self._classes[name] = hint
        elif not self._reserve(name, hint):
            self._add_other(name, hint, NO_DEFAULT if default is ... else default)  # Pydantic's way to say "required"

    def _add_other(self, name: str, hint: Any, default: object) -> None:
        _refuse_if_foreign(default)
        if self._builder is None:
            from mcpcore.schema.builder import SchemaBuilder  # quicker to repeat than a relative import

            self._builder = SchemaBuilder(self.signature.namespace)
        if sys.modules.get("pydantic"):
            from .pydantic_types import PydanticField, is_for_pydantic

            if is_for_pydantic(hint, self._builder.namespace, default):
                return self._add_field(name, PydanticField(self._builder, hint, default))
        schema, load = self._builder.of(hint)
        if default is NO_DEFAULT and NULL in schema.get("anyOf", ()):
            default, self.fallbacks[name] = None, lambda: None
        if default is None or "x-mcp-header" in schema:  # a header has one type, and no null
            schema = self._builder.without_null(schema)
            self._null_is_absent += (name,)
        elif name not in self.signature.annotations and default is not NO_DEFAULT:
            self._null_is_absent += (name,)  # nothing says that the function can take `None`
        return self._add_property(name, schema, load, default)

    def _add_field(self, name: str, field: PydanticField) -> None:
        key, *others = field.aliases or [name]
        if key != name:
            self._aliases[key] = name
        self._other_keys |= dict.fromkeys(others, key)
        schema, fallback = field.as_parameter()
        if fallback:
            self.fallbacks[key] = fallback
            if name not in self.signature.annotations:
                self._null_is_absent += (key,)
        if not field.is_hidden:
            self._add_property(key, schema, field.load, None if fallback else NO_DEFAULT)

    def _add_property(self, key: str, schema: Schema, load: Load | None, default: object) -> None:
        if key in self._properties:
            raise TypeError(f"another parameter is sent as {key!r} too")
        if default is NO_DEFAULT:
            self._required.append(key)
        self._properties[key] = schema if default is NO_DEFAULT else with_default(schema, default)
        if load:
            self._loads[key] = load

    def _reserve(self, name: str, hint: Any) -> bool:
        """Takes a parameter for the engine, if its type is one that the engine supplies."""
        for extra in (metadata := getattr(hint, "__metadata__", ())):
            _refuse_if_foreign(extra)
        bare = hint.__origin__ if metadata else hint
        for member in union_members(bare) or (bare,):
            member = evaluate(getattr(member, "__origin__", member), self.signature.namespace)
            if not isinstance(member, type) or member.__module__ == "builtins":
                continue
            if role := getattr(member, "_injected_as", None):
                setattr(self, role, name)
                if role == "context" and not self.signature.is_decorated:  # a decorator may pass on another object
                    from .foreign import check_use_of_context

                    check_use_of_context(self.signature.code, name, member)
            elif is_foreign(member) and any("Context" in base.__name__ for base in member.__mro__):
                from .foreign import USE_OUR_CONTEXT, LeftOver

                raise LeftOver(USE_OUR_CONTEXT)
        return name in (self.context, self.permit)

    @property
    def keys(self) -> list[str]:
        """The keys under which arguments are sent."""
        return [*self._properties, *(self._explicit or {}).get("properties", ())]

    def may_have_header(self) -> bool:
        """Whether an `x-mcp-header` could be somewhere in the schema. It is quick to tell for plain annotations."""
        is_handwritten = self._explicit or (self._builder and (self._builder.handwritten or self._builder.has_listed))
        return "x-mcp-header" in repr(self._explicit or self._schema({})) if is_handwritten else False

    def undescribed(self) -> Collection[str]:
        """The names of the parameters whose description a docstring can give."""
        if self._explicit is not None:
            return ()
        if self._builder is None:
            return self._properties
        return [
            self._aliases.get(key, key)
            for key, schema in self._properties.items()
            if "description" not in schema and "description" not in schema.get(LISTED, ())
        ]

    def schema(self, descriptions: dict[str, str]) -> Schema:
        """Gives the schema that clients are shown, with descriptions that are given by the parameters' names."""
        schema = self._explicit or self._schema(descriptions)
        return self._builder.listed(schema) if self._builder and not self._explicit else schema

    def _schema(self, descriptions: dict[str, str]) -> Schema:
        properties = self._properties.copy()
        for key in properties if descriptions else ():
            if text := descriptions.get(self._aliases.get(key, key)):
                properties[key] = {"description": text, **properties[key]}
        schema = {"type": "object", "properties": properties, "required": self._required, "additionalProperties": False}
        if not self._required:
            del schema["required"]
        return self._builder.rooted(schema) if self._builder else schema

    def _compile(self, *, trusted: bool) -> Validator:
        from ..jsonschema import Validator

        schema = self._explicit
        if schema is None:
            schema = self._schema({})
        else:
            # However open the schema is, the client sets only what the function leaves to it.
            reserved = [*self.signature.bound, self.context, self.permit]
            reserved += [name for name in self._aliases.values() if name not in self._properties]
            names = {"not": {"enum": reserved}} if self.signature.rest else {"enum": list(self._properties)}
            schema = {**schema, "allOf": [*schema.get("allOf", ()), {"propertyNames": names}]}
        self._validator = Validator(schema, ENOUGH_VIOLATIONS, trusted=trusted)
        return self._validator

    def bind(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """Checks and loads the arguments, unless they are just the strings, integers and booleans that are declared."""
        for key in arguments:
            if self._classes.get(key) is not type(arguments[key]):
                return self.load(self.check(arguments))
        for key in self._required:
            if key not in arguments:
                return self.load(self.check(arguments))
        return self.load(self.check(arguments)) if self._explicit or self.fallbacks else arguments

    def check(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """Gives the arguments as the schema wants them, or raises `InvalidArguments`."""
        if self._null_is_absent and None in arguments.values():
            absent = self._null_is_absent
            arguments = {key: value for key, value in arguments.items() if value is not None or key not in absent}
        validator = self._validator or self._compile(trusted=True)
        if violations := validator.violations(arguments):
            from .coercion import coerce

            coerce(arguments, violations, validator, self._other_keys)
        return arguments

    def load(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """Turns checked arguments into the function's keyword arguments, in place."""
        faults = ""
        for key, load in self._loads.items():
            if key in arguments and type(arguments[key]) is not load:  # an `int` is one already
                try:
                    arguments[key] = load(arguments[key])
                except (ValueError, ArithmeticError, RecursionError) as error:
                    from .coercion import load_again

                    faults += load_again(arguments, key, load, error, self.schema({}))
        if faults:
            raise InvalidArguments(f"Invalid arguments:{faults}")
        for key, fallback in self.fallbacks.items():
            if key not in arguments:
                arguments[key] = fallback()
        return self.by_name(arguments) if self._aliases else arguments

    def by_name(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """Gives the arguments under the names of their parameters."""
        return {self._aliases.get(key, key): value for key, value in arguments.items()}


def _refuse_if_foreign(marker: object) -> None:
    if type(marker).__module__ != "builtins":
        from .foreign import foreign_marker

        if left_over := foreign_marker(marker):
            raise left_over


def with_default(schema: Schema, default: Any) -> Schema:
    """Adds a default to a schema, if JSON can say it."""
    if default is None or default is NO_DEFAULT:
        return schema
    if type(default) not in (str, int, bool) and not (type(default) is float and default - default == 0):
        from .serialization import as_plain_json

        try:
            default = as_plain_json(default)
        except (TypeError, ValueError):
            return schema
    return {**schema, "default": default}
