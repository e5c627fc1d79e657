"""The notation of the model: each function returns a piece of JSON Schema.

Keywords that start with `x-` are for this package alone, and are not published. `x-mark` labels a position, so that
`sovrium.survey` can hand every value found there to a cross-check or to redaction.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Schema = dict[str, Any]
    Keys = dict[str, Schema]  # "label title!" stands for two keys of one shape, the second of them required

DEFINITIONS: dict[str, Schema] = {}
_POINTER = "#/$defs/"


def ref(name: str) -> Schema:
    return {"$ref": _POINTER + name}


def define(name: str, schema: Schema) -> Schema:
    """Publish a schema once, however often it is used."""
    DEFINITIONS[name] = schema
    return ref(name)


def resolved(schema: Schema) -> Schema:
    """What a reference stands for, with any keywords that stand beside it. Any other schema, as it is."""
    if "$ref" not in schema:
        return schema
    return DEFINITIONS[definition_name(schema)] | {key: schema[key] for key in schema if key != "$ref"}


def definition_name(reference: Schema) -> str:
    name: str = reference["$ref"]
    return name.removeprefix(_POINTER)


def about(description: str, schema: Schema) -> Schema:
    return {"description": description, **schema} if description else schema


def marked(mark: str, schema: Schema, detail: object = None) -> Schema:
    return {**schema, "x-mark": (mark, detail)}


def free(schema: Schema) -> Schema:
    """A mapping whose keys mean nothing to the format, so that only their names can tell what holds a secret."""
    return marked("free", schema)


def _bounded(kind: str, keywords: tuple[str, str], *bounds: float | None) -> Schema:
    return {"type": kind} | {word: bound for word, bound in zip(keywords, bounds, strict=True) if bound is not None}


def text(least: int | None = None, most: int | None = None) -> Schema:
    return _bounded("string", ("minLength", "maxLength"), least, most)


def integer(least: int | None = None, most: int | None = None) -> Schema:
    return _bounded("integer", ("minimum", "maximum"), least, most)


def number(least: float | None = None, most: float | None = None) -> Schema:
    return _bounded("number", ("minimum", "maximum"), least, most)


def matching(pattern: str, title: str, most: int | None = None) -> Schema:
    """`title` says what the pattern means, in words that can follow "Expected"."""
    return {**text(most=most), "pattern": pattern, "title": title}


def choice(names: str) -> Schema:
    return {"type": "string", "enum": names.split()}


def list_of(item: Schema, least: int | None = None, *, unique: str = "") -> Schema:
    """No two items may have one value for a key named in `unique`, where `.` is the item itself."""
    schema = {**_bounded("array", ("minItems", "maxItems"), least, None), "items": item}
    return marked("unique", schema, unique.split()) if unique else schema


def some(item: Schema, *, unique: str = "") -> Schema:
    return list_of(item, 1, unique=unique)


def map_of(value: Schema, keys: Schema | None = None) -> Schema:
    return {"type": "object", "additionalProperties": value} | ({"propertyNames": keys} if keys else {})


def record(keys: Keys, description: str = "") -> Schema:
    """A mapping with these keys and no others."""
    properties = {name.rstrip("!"): schema for names, schema in keys.items() for name in names.split()}
    schema: Schema = {"type": "object", "properties": properties, "additionalProperties": False}
    if required := [name[:-1] for names in keys if "!" in names for name in names.split() if name[-1] == "!"]:
        schema["required"] = required
    return about(description, schema)


def at_least(keys: Keys, description: str = "") -> Schema:
    """A mapping of a later release, of whose keys we may know only some."""
    known = record(keys, description)
    return marked("partly known", {**known, "additionalProperties": ANY}, list(known["properties"]))


def either(*shapes: Schema) -> Schema:
    """One of several shapes that differ in their JSON type."""
    return {"anyOf": list(shapes)}


def when_key(key: str, then: Schema, otherwise: Schema) -> Schema:
    """One of two shapes, told apart by whether the value is a mapping with some key."""
    return {"if": {"type": "object", "required": [key]}, "then": then, "else": otherwise}


class Union:
    """How a tagged union picks its branch. `common` is what can be said of a value whose tag picks none."""

    def __init__(self, tag: str, noun: str, branches: dict[str, Schema], common: Schema) -> None:
        self.tag = tag
        self.noun = noun
        self.branches = branches
        self.common = common


def union(tag: str, noun: str, branches: dict[str, Schema], common: Keys) -> Schema:
    """One of several mappings, told apart by a tag. Each branch stands under the values of the tag that it fixes."""
    by_value = {value: branch for values, branch in branches.items() for value in values.split()}
    return {
        **either(*branches.values()),
        "x-union": Union(tag, noun, by_value, record({**common, tag: choice(" ".join(by_value))})),
    }


def tagged(tag: str, noun: str, variants: dict[str, Keys], common: Keys | None = None) -> Schema:
    """A union of records, each with the common keys and its own."""
    common = common or {}
    branches = {values: record({**common, f"{tag}!": choice(values), **own}) for values, own in variants.items()}
    return union(tag, noun, branches, common)


ANY: Schema = {}
MAP: Schema = {"type": "object"}
FLAG: Schema = {"type": "boolean"}
SCALAR: Schema = {"type": ["string", "number", "boolean"]}
TEXT = text()
FILLED = text(1)
TEXTS = list_of(TEXT)
NUMBER = number()
INTEGER = integer()
POSITIVE = integer(1)
ABOVE_ZERO: Schema = {"type": "number", "exclusiveMinimum": 0}
