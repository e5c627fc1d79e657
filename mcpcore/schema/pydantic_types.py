"""Pydantic's models and `Field(...)`, read through their methods and attributes. Pydantic is never imported."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

from jsonrpc_stdio import encode

from ..jsonschema.document import rewritten

if TYPE_CHECKING:
    from .builder import Schema, SchemaBuilder, Shape

_CONSTRAINTS = {
    "ge": "minimum",
    "gt": "exclusiveMinimum",
    "le": "maximum",
    "lt": "exclusiveMaximum",
    "multiple_of": "multipleOf",
    "pattern": "pattern",
}
_SIZE_SUFFIX = {"string": "Length", "array": "Items", "object": "Properties"}
# To Pydantic these match any script, and in a schema only ASCII.
_READ_DIFFERENTLY = re.compile(r"\\[wWdDbB]|\(\?[a-zA-Z]+[:)]")


def describe_model(builder: SchemaBuilder, model: Any) -> Shape:
    builder.handwritten = True
    document = model.model_json_schema(mode="serialization" if builder.output else "validation")
    theirs = document.pop("$defs", {})
    recursive: dict[str, str] = {}

    def inline(schema: Schema, within: tuple[str, ...]) -> Schema:
        kept = rewritten(schema, lambda inner: inline(inner, within))
        kept.pop("discriminator", None)  # its mapping would name definitions that are no longer there
        if _READ_DIFFERENTLY.search(kept.get("pattern", "")):
            kept["x-pattern"] = kept.pop("pattern")  # the model checks it
        if "$ref" not in kept:
            return kept
        name = kept.pop("$ref").rpartition("/")[2]
        if name in within:
            recursive[name] = recursive.get(name) or builder.reserve(name)
            return {"$ref": f"#/$defs/{recursive[name]}", **kept}
        body = inline(theirs[name], (*within, name))
        if name in recursive:
            builder.definitions[recursive[name]] = body
        return {**body, **kept}

    # From JSON text, because a strict model takes a date as a string only there.
    return inline(document, ()), lambda value: model.model_validate_json(encode(value))


def field_keywords(field: Any, schema: Schema) -> Schema:
    """What a `Field(...)`, or one constraint such as `Gt(0)`, adds to a schema. Nothing that checks is ignored."""
    if getattr(field, "alias", None) or getattr(field, "validation_alias", None):
        raise TypeError("a Field's alias is not supported outside a model")
    keywords = {name: value for name in ("title", "description", "examples") if (value := getattr(field, name, None))}
    types = [branch.get("type") for branch in schema.get("anyOf", [schema])]
    sizes = [_SIZE_SUFFIX[name] for name in types if name in _SIZE_SUFFIX]
    for constraint in getattr(field, "metadata", [field]):
        stated = {name: getattr(constraint, name, None) for name in (*_CONSTRAINTS, "min_length", "max_length")}
        found = {_CONSTRAINTS[name]: value for name, value in stated.items() if name in _CONSTRAINTS}
        found |= {bound + suffix: stated[f"{bound}_length"] for bound in ("min", "max") for suffix in sizes}
        found = {keyword: value for keyword, value in found.items() if value is not None}
        if not found:
            raise TypeError(f"{constraint!r} is no description, dict of schema keywords or bound that we know")
        keywords |= found
    return keywords
