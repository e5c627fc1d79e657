"""A function's parameters as one schema, and a client's arguments as a call that fits them."""

from __future__ import annotations

from functools import cached_property

from .errors import InvalidArguments
from .shapes import Shapes, qualified_name, union_members, with_default
from .signature import evaluate

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .jsonschema import Validator
    from .shapes import Load, Schema
    from .signature import Signature

_NULL = {"type": "null"}


class Parameters:
    """`context` and `permit` name the parameters that the engine fills; the rest are the client's."""

    def __init__(self, signature: Signature, explicit: Schema | None) -> None:
        self.context: str | None = None
        self.permit: str | None = None
        self._signature = signature
        self._explicit = explicit
        self._shapes = Shapes(signature.namespace)
        self._properties: dict[str, Schema] = {}
        self._required: list[str] = []
        self._implied: list[str] = []  # optional by their type, but with no default
        self._loads: list[tuple[str, Load]] = []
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
            self._required = explicit.get("required", [])
            self.validator  # noqa: B018 - a schema written by hand may be one that we refuse, and should be told so now
        elif signature.rest:
            raise TypeError(f"{signature.name}: parameter {signature.rest!r} needs an explicit input_schema")

    def _add(self, name: str, hint: Any) -> None:
        for member in union_members(hint) or (hint,):
            if isinstance(member, type) and member.__module__ != "builtins":
                for base in map(qualified_name, member.__mro__):
                    if base == "mcpcore.context.Context":
                        self.context = name
                        return
                    if base.startswith("mcpcore.enforcement.") and base.endswith(".Permit"):
                        self.permit = name
                        return
        schema, load = self._shapes.of(hint)
        defaults = self._signature.defaults
        optional = _NULL in schema.get("anyOf", ())
        if optional:  # told by its absence from `required`, which every client understands
            others = [branch for branch in schema.pop("anyOf") if branch != _NULL]
            schema = {**(others[0] if len(others) == 1 else {"anyOf": others}), **schema}
        if name not in defaults:
            (self._implied if optional else self._required).append(name)
        self._properties[name] = with_default(schema, defaults[name]) if name in defaults else schema
        if load:
            self._loads.append((name, load))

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
        return self._shapes.rooted(
            {"type": "object", "properties": properties, **required, "additionalProperties": False}
        )

    @cached_property
    def validator(self) -> Validator:
        from .jsonschema import Validator

        schema = self.schema({})
        if self._explicit is not None:
            # However open the schema is, the client sets only what the function leaves to it.
            reserved = [*self._signature.bound, self.context, self.permit]
            names = {"not": {"enum": reserved}} if self._signature.rest else {"enum": list(self._properties)}
            schema = {**schema, "allOf": [*schema.get("allOf", ()), {"propertyNames": names}]}
        return Validator(schema)

    def check(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """The arguments as the schema wants them, or `InvalidArguments`."""
        if None in arguments.values():
            arguments = {
                name: value for name, value in arguments.items() if value is not None or name in self._required
            }
        if violations := self.validator.violations(arguments):
            from .leniency import mend

            mend(arguments, violations, self.validator)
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
        if faults:
            raise InvalidArguments(f"Invalid arguments:{faults}")
        for name in self._implied:
            arguments.setdefault(name, None)
        return arguments
