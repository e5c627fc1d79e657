"""Hands an annotation that holds Pydantic's types or metadata to Pydantic, which describes, validates and serialises.

This module is loaded only once the author has imported Pydantic.
"""

from __future__ import annotations

import json
import re
import sys
from typing import TYPE_CHECKING, Annotated, Any, Literal, is_typeddict

from ..jsonschema import Validator
from ..jsonschema.document import rewritten
from .builder import SchemaBuilder, is_own_metadata
from .parameters import LISTED, NO_DEFAULT, NULL
from .signature import evaluate
from .structured_types import fields_of, is_alias, namespace_of

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from .builder import Schema

pydantic: Any = sys.modules["pydantic"]
FieldInfo = type(pydantic.Field())

_PACKAGES = ("pydantic", "pydantic_core", "annotated_types")
_MARKS = ("__pydantic_validator__", "__get_pydantic_core_schema__", "__pydantic_config__")
_MAY_BE_INFINITE = {"default", "examples", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"}
# Flags and named groups in Python's or Rust's syntax. A client that compiles patterns as JavaScript fails on them.
_NOT_JAVASCRIPT = re.compile(r"\(\?(?:[a-zA-Z-]+[:)]|P)")


def is_for_pydantic(hint: Any, namespace: dict[str, Any], default: object = None) -> bool:
    """Whether Pydantic is to have the whole annotation.

    If it would overlook something of ours further in, it gets only the smaller parts that are its own.
    """
    inner, metadata = _split(hint)
    if isinstance(default, FieldInfo) or any(map(_is_pydantic, metadata)):
        return True
    parts = list(_parts(inner, namespace, set()))
    return any(map(_is_pydantic, parts)) and not any(map(_is_only_ours, parts))


class PydanticField:
    """One value as Pydantic sees it: an annotation and perhaps a default, as the only field of a model.

    Attributes:
        aliases: The names under which the value is sent, if the field gives it any.
        is_hidden: Whether the value has a default, and the author keeps it out of the schema.
    """

    def __init__(self, builder: SchemaBuilder, hint: Any, default: object = NO_DEFAULT) -> None:
        inner, metadata = _split(hint)
        if any(map(_is_only_ours, _parts(inner, builder.namespace, set()))):
            inner = _stand_in(builder, inner)
        theirs = [each for each in metadata if not is_own_metadata(each)]
        annotation = Annotated[inner, *theirs] if theirs else inner
        # With a `Field(...)`, the author has said whether the value is required.
        self._has_field = any(isinstance(each, FieldInfo) for each in (default, *theirs))
        self._model = _model(annotation if default is NO_DEFAULT else (annotation, default), builder.namespace)
        try:
            document = self._model.model_json_schema(
                by_alias=not builder.output or _serializes_by_alias(inner, builder.namespace),
                mode="serialization" if builder.output else "validation",
            )
        except (pydantic.PydanticUserError, KeyError) as error:
            raise _refusal(error) from None
        field = self._model.model_fields["value"]
        alias = field.validation_alias
        choices = alias.choices if isinstance(alias, pydantic.AliasChoices) else [alias] if alias else []
        self.aliases = [choice for choice in choices if isinstance(choice, str)]
        if len(self.aliases) < len(choices):
            raise TypeError("an AliasPath works only inside a model")
        self._key = self.aliases[0] if self.aliases else "value"
        if getattr(field, "default_factory_takes_validated_data", False):
            raise TypeError("a default_factory does not see the other arguments: work the default out in the function")
        self._is_required = field.is_required()
        self.is_hidden = not (document["properties"] or self._is_required)
        schema: Schema = next(iter(document["properties"].values()), {})
        if field.title is None and schema.get("title") == self._key.title().replace("_", " ").strip():
            del schema["title"]  # Pydantic made it up from the name
        self.schema: Schema = builder.only_listed(_inlined(builder, schema, document.get("$defs", {})))
        for extra in filter(is_own_metadata, metadata):
            self.schema = builder.extended(self.schema, extra)

    def as_parameter(self) -> tuple[Schema, Callable[[], Any] | None]:
        """Gives the schema of a parameter and, unless it is required, the function that gives its default."""
        listed, default = self.schema[LISTED], None if self._is_required else self._default
        if default is None and NULL in listed.get("anyOf", ()) and not self._has_field:
            listed["default"], default = None, lambda: None
        if listed.get("default", NO_DEFAULT) is None:
            del listed["default"]
            listed = SchemaBuilder.without_null(listed)
        return self.schema | {LISTED: listed}, default

    def load(self, value: object) -> Any:
        # From JSON text, because a strict model takes a date as a string only there.
        return vars(self._model.model_validate_json(json.dumps({self._key: value})))["value"]

    def _default(self) -> Any:
        return vars(self._model.model_validate({}))["value"]


def serializer_for(hint: Any, namespace: dict[str, Any]) -> Callable[[Any], Any] | None:
    """Gives the function with which Pydantic turns a value of this type into JSON's types, if the type is for it.

    What a subclass adds to a declared model is left out. `BaseModel` has no fields, so it stands for any model.
    """
    if not is_for_pydantic(hint, namespace) or pydantic.BaseModel in _parts(hint, namespace, set()):
        return None
    by_alias, model = _serializes_by_alias(hint, namespace), _model(hint, namespace)

    def serialize(value: Any) -> Any:
        # By way of JSON text, because only there does Pydantic write NaN as null.
        text = model.model_construct(value=value).model_dump_json(by_alias=by_alias, warnings=False)
        return json.loads(text)["value"]

    return serialize


def _model(definition: Any, namespace: dict[str, Any]) -> Any:
    try:
        return pydantic.create_model("Argument", __module__=namespace.get("__name__", __name__), value=definition)
    except pydantic.PydanticUserError as error:
        raise _refusal(error) from None


def _refusal(error: Exception) -> TypeError:
    """Pydantic's first sentence. The rest is advice for the author of a model."""
    return TypeError(re.split(r"\n|\. ", str(error))[0])


def _serializes_by_alias(hint: Any, namespace: dict[str, Any]) -> bool:
    configs = (
        getattr(part, "model_config", None) or getattr(part, "__pydantic_config__", {})
        for part in _parts(hint, namespace, set())
        if isinstance(part, type)
    )
    return all(config.get("serialize_by_alias", True) for config in configs)


def _stand_in(builder: SchemaBuilder, hint: Any) -> Any:
    """A type by which Pydantic leaves this part of an annotation to us."""
    schema, load = builder.of(hint)
    validator = Validator(builder.rooted(schema))

    def check(value: Any) -> Any:
        if violations := validator.violations(value):
            raise ValueError(violations[0])
        return load(value) if load else value

    return Annotated[Any, pydantic.AfterValidator(check), pydantic.WithJsonSchema(builder.listed(schema))]


def _inlined(builder: SchemaBuilder, root: Schema, definitions: dict[str, Schema]) -> Schema:
    """Pydantic's schema as strict clients want it, with a `$ref` only where a type is recursive."""
    recursive: dict[str, str] = {}

    def inline(schema: Schema, within: tuple[str, ...]) -> Schema:
        kept = rewritten(schema, lambda inner: inline(inner, within))
        kept.pop("discriminator", None)  # its mapping would name definitions that are no longer there
        for keyword in _MAY_BE_INFINITE & kept.keys():
            try:
                json.dumps(kept[keyword], allow_nan=False)
            except ValueError:  # it would make the whole listing invalid JSON
                del kept[keyword]
        if kept.get("type") == "array":
            kept.setdefault("items", {})
        # Clients hold results to the output schema, and their `\w` knows only ASCII.
        if "pattern" in kept and (builder.output or _NOT_JAVASCRIPT.search(kept["pattern"])):
            kept["x-pattern"] = kept.pop("pattern")
        if "$ref" not in kept:
            return kept
        name = kept.pop("$ref").rpartition("/")[2]
        if name in within:
            recursive[name] = recursive.get(name) or builder.reserve(name)
            return {"$ref": f"#/$defs/{recursive[name]}", **kept}
        body = inline(definitions[name], (*within, name))
        if name in recursive:
            builder.definitions[recursive[name]] = builder.only_listed(body)
        return {**body, **kept}

    return inline(root, ())


def _split(hint: Any) -> tuple[Any, tuple[Any, ...]]:
    return (hint.__origin__, hint.__metadata__) if hasattr(hint, "__metadata__") else (hint, ())


def _parts(hint: Any, namespace: dict[str, Any], seen: set[Any]) -> Iterator[Any]:
    """Every type, piece of metadata and `Field` in an annotation. It does not look inside Pydantic's own classes."""
    try:
        hint, metadata = _split(evaluate(hint, namespace))
    except (NameError, AttributeError):  # whoever describes the annotation will say so
        return
    yield from metadata
    origin = getattr(hint, "__origin__", hint)
    yield origin
    if origin is not Literal:
        for argument in getattr(hint, "__args__", ()) if not isinstance(hint, type) else ():
            yield from _parts(argument, namespace, seen)
    if id(origin) in seen or _is_pydantic(origin):
        return
    seen.add(id(origin))
    if is_alias(origin):
        yield from _parts(origin.__value__, namespace_of(origin), seen)
    elif hasattr(origin, "__supertype__"):
        yield from _parts(origin.__supertype__, namespace, seen)
    for _, inner, inner_namespace, default in fields_of(origin, output=True) or ():
        if isinstance(default, FieldInfo):
            yield default
        yield from _parts(inner, inner_namespace, seen)


def _is_pydantic(part: Any) -> bool:
    module = (part if isinstance(part, type) or is_alias(part) else type(part)).__module__ or ""
    is_theirs = module.partition(".")[0] in _PACKAGES and not module.startswith("pydantic.v1")
    return is_theirs or any(hasattr(part, mark) for mark in _MARKS)


def _is_only_ours(part: Any) -> bool:
    """Whether Pydantic would ignore this part of an annotation, or refuse it."""
    is_old_typed_dict = sys.version_info < (3, 12) and is_typeddict(part)
    return is_old_typed_dict or is_own_metadata(part)
