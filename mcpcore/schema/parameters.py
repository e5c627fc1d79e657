"""A function's parameters as one schema, and a client's arguments as a call that fits them."""

from __future__ import annotations

from ..errors import InvalidArguments
from .builder import SchemaBuilder, union_members, with_default
from .signature import evaluate

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from ..jsonschema import Validator
    from .builder import Load, Schema
    from .signature import Signature

ENOUGH_VIOLATIONS = 10_000  # one line can hold millions, and each takes memory
_NULL = {"type": "null"}
_NO_DEFAULT: Any = object()


class Parameters:
    """`context` and `permit` name the parameters that the engine fills; the rest are the client's."""

    def __init__(self, signature: Signature, explicit: Schema | None) -> None:
        self.context: str | None = None
        self.permit: str | None = None
        self.defaults = dict(signature.defaults)
        self._signature = signature
        self._explicit = explicit
        self._builder = SchemaBuilder(signature.namespace)
        self._properties: dict[str, Schema] = {}
        self._required: list[str] = []
        self._optional: set[str] = set()
        self._fallbacks: list[tuple[str, Callable[[], object]]] = []  # defaults that the function does not have itself
        self._loads: list[tuple[str, Load]] = []
        self._validator: Validator | None = None
        for name in signature.names:
            try:
                self._add(name, evaluate(signature.annotations.get(name, object), signature.namespace))
            except (TypeError, NameError, AttributeError) as error:
                if explicit is None:
                    raise TypeError(f"{signature.name}: parameter {name!r}: {error}") from None
                self._properties[name] = {}
        if explicit is not None:
            if explicit.get("type") != "object":
                raise TypeError(f'{signature.name}: an input schema has "type": "object" at its root')
            self._optional.clear()  # there a null may mean something
        elif signature.rest:
            raise TypeError(f"{signature.name}: parameter {signature.rest!r} needs an explicit input_schema")
        if explicit is not None or self._builder.handwritten:
            self._compile()  # if we refuse the schema, its author should hear of it now

    def _add(self, name: str, hint: Any) -> None:
        is_builtin = type(hint) is type and hint.__module__ == "builtins"
        if not is_builtin and self._reserve(name, hint):
            return
        schema, load = self._builder.of(hint)
        default = self.defaults.pop(name, _NO_DEFAULT)
        if hasattr(default, "is_required"):  # Pydantic's `Field(...)`, standing in for the default
            field, schema = default, self._builder.extended(schema, default)
            default = _NO_DEFAULT if field.is_required() else field.get_default(call_default_factory=True)
            self._fallbacks.append((name, lambda: field.get_default(call_default_factory=True)))
        # That it may be null is told by its absence from `required`, which every client understands.
        if "anyOf" in schema and _NULL in schema["anyOf"]:
            others = [branch for branch in schema["anyOf"] if branch != _NULL]
            rest = {keyword: value for keyword, value in schema.items() if keyword != "anyOf"}
            schema = (others[0] if len(others) == 1 else {"anyOf": others}) | rest
            if default is _NO_DEFAULT:
                default = None
                self._fallbacks.insert(0, (name, lambda: None))
        if default is _NO_DEFAULT:
            self._required.append(name)
        else:
            self._optional.add(name)
            self.defaults[name] = default
            schema = with_default(schema, default)
        self._properties[name] = schema
        if load:
            self._loads.append((name, load))

    def _reserve(self, name: str, hint: Any) -> bool:
        """Takes a parameter for the engine, if its type is one that the engine supplies."""
        bare = hint.__origin__ if hasattr(hint, "__metadata__") else hint
        for member in union_members(bare) or (bare,):
            role = getattr(member, "_injected_as", None)
            if role == "context":
                self.context = name
            elif role == "permit":
                self.permit = name
        return name in (self.context, self.permit)

    @property
    def names(self) -> list[str]:
        return [*self._properties, *(self._explicit or {}).get("properties", ())]

    def schema(self, descriptions: dict[str, str]) -> Schema:
        if self._explicit is not None:
            return self._explicit
        properties = {
            name: {"description": descriptions[name], **schema} if name in descriptions else schema
            for name, schema in self._properties.items()
        }
        required = {"required": self._required} if self._required else {}
        return self._builder.rooted(
            {"type": "object", "properties": properties, **required, "additionalProperties": False}
        )

    def _compile(self) -> Validator:
        from ..jsonschema import Validator

        schema = self.schema({})
        if self._explicit is not None:
            # However open the schema is, the client sets only what the function leaves to it.
            reserved = [*self._signature.bound, self.context, self.permit]
            names = {"not": {"enum": reserved}} if self._signature.rest else {"enum": list(self._properties)}
            schema = {**schema, "allOf": [*schema.get("allOf", ()), {"propertyNames": names}]}
        self._validator = Validator(schema, ENOUGH_VIOLATIONS)
        return self._validator

    def check(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """The arguments as the schema wants them, or `InvalidArguments`."""
        if self._optional and None in arguments.values():
            arguments = {
                key: value for key, value in arguments.items() if value is not None or key not in self._optional
            }
        validator = self._validator or self._compile()
        if violations := validator.violations(arguments):
            from .coercion import coerce

            coerce(arguments, violations, validator)
        return arguments

    def load(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """Turns checked arguments into the declared types, in place."""
        faults = ""
        for name, load in self._loads:
            if name in arguments:
                try:
                    arguments[name] = load(arguments[name])
                except (ValueError, OverflowError) as error:
                    faults += f"\n- {name}: {error}"
                except RecursionError:
                    faults += f"\n- {name}: nested too deeply"
        if faults:
            raise InvalidArguments(f"Invalid arguments:{faults}")
        for name, fallback in self._fallbacks:
            if name not in arguments:
                arguments[name] = fallback()
        return arguments
