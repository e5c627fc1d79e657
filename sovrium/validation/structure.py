"""Puts the schema's violations into words that say what belongs there."""

from __future__ import annotations

from sovrium.findings import Finding, is_word, nearest, quoted
from sovrium.model.notation import resolved
from sovrium.walk import JSON_TYPES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from mcpcore.jsonschema import Violation
    from sovrium.findings import Path
    from sovrium.model.notation import Schema
    from sovrium.walk import Node

_TYPE_NAMES = {
    "object": "a mapping (object)",
    "array": "a list (array)",
    "string": "a string",
    "boolean": "a boolean",
    "integer": "an integer",
    "number": "a number",
    "null": "null",
}
_BOUNDS = {
    "minimum": ("at least", ""),
    "exclusiveMinimum": ("more than", ""),
    "maximum": ("at most", ""),
    "minLength": ("at least", " character"),
    "maxLength": ("at most", " character"),
    "minItems": ("at least", " item"),
}


def explain(violations: list[Violation], root: Node) -> Iterator[Finding]:
    """Findings for violations whose paths start from `root`."""
    unknown_keys: dict[Path, list[str]] = {}
    for violation in violations:
        if violation.keyword == "additionalProperties":
            unknown_keys.setdefault(violation.path, []).append(violation.key or "")
    for violation in violations:
        value = root.value
        for step in violation.path:
            value = value[step]
        path, key = (*root.path, *violation.path), violation.key or ""
        if violation.keyword == "additionalProperties":
            yield _unknown_key(path, key, violation.accepted)
        elif violation.keyword == "propertyNames":
            wanted = _shape(violation.schema["propertyNames"])
            yield Finding(path, f"Expected {wanted} as a key, but found {quoted(key, is_word)}.", key=key)
        elif violation.keyword != "required":
            yield _wrong_value(path, value, violation)
        elif "x-union" in violation.schema and (misspelled := _misspelling(key, list(value))):
            yield _unknown_key(path, misspelled, [key])
        elif not _misspelling(key, unknown_keys.get(violation.path, [])):  # whose finding suggests this key
            yield _missing_key(path, key, violation.schema)


def _misspelling(key: str, written: list[str]) -> str | None:
    return nearest(key, written[:100]) if written else None


def _unknown_key(path: Path, key: str, accepted: list[str] | None) -> Finding:
    message = f"Unknown property {quoted(key, is_word)}."
    if key == "$ref":
        message += " To include a file, $ref must be the only key of its mapping."
    return Finding(path, message, accepted=accepted, written=key, key=key)


def _missing_key(path: Path, key: str, schema: Schema) -> Finding:
    if union := schema.get("x-union"):
        return Finding(path, f"Missing key '{key}': the {union.noun}.", accepted=list(union.branches))
    member = resolved(schema.get("properties", {}).get(key, {}))
    wanted = f": {_shape(member)}" if "type" in member else ""
    return Finding(path, f"Missing key '{key}'{wanted}.{_advice(member)}", accepted=member.get("enum"))


def _wrong_value(path: Path, value: Any, violation: Violation) -> Finding:
    schema, accepted = violation.schema, violation.accepted
    key = next((step for step in reversed(path) if isinstance(step, str)), None)
    subject = (
        "the config"
        if key is None
        else quoted(key, is_word)
        if path[-1] == key
        else f"an item of {quoted(key, is_word)}"
    )
    written = value if violation.keyword == "enum" and isinstance(value, str) else None
    if "x-union" in schema and violation.keyword == "enum":
        if written is not None:
            message = f"Unknown {schema['x-union'].noun} {quoted(written, is_word)}."
            return Finding(path, message, accepted=accepted, written=written)
        schema = {"type": "string"}
    found = hint = ""
    if written is not None and is_word(written):
        found = f", but found {quoted(written)}"
    elif violation.keyword == "type" or schema is not violation.schema:
        found = f", but found {_TYPE_NAMES[JSON_TYPES[type(value)]]}"
        hint = _slip(value, schema) if path else " It is one YAML document, with keys such as name and tables."
    message = f"Expected {_shape(schema)} for {subject}{found}.{hint}{_advice(schema)}"
    return Finding(path, message, accepted=accepted, written=written)


def _slip(value: object, schema: Schema) -> str:
    if value is None:
        return " Leave out a key that has no value, and put quotes round a value that starts with #."
    needs_quotes = schema.get("type") == "string" and "enum" not in schema and isinstance(value, int | float)
    return " Put quotes round it." if needs_quotes else ""


def _advice(schema: Schema) -> str:
    return f" {schema['description']}" if "description" in schema else ""


def _shape(schema: Schema) -> str:
    """What a schema takes, in words that can follow "Expected"."""
    if "anyOf" in schema:
        return " or ".join(dict.fromkeys(map(_shape, schema["anyOf"])))
    if "enum" in schema:
        names = ", ".join(str(name).lower() if isinstance(name, bool) else repr(name) for name in schema["enum"])
        return f"one of {names}" if len(schema["enum"]) > 1 else names
    kinds = schema.get("type", "object")  # every reference in a union leads to mappings
    if isinstance(kinds, list):
        return " or ".join(_TYPE_NAMES[kind] for kind in kinds)
    noun = f"a string ({schema['title']})" if "title" in schema else _TYPE_NAMES[kinds]
    bounds = [
        f"{words} {schema[keyword]}{unit}{'s' if unit and schema[keyword] != 1 else ''}"
        for keyword, (words, unit) in _BOUNDS.items()
        if keyword in schema
    ]
    return f"{noun} of {' and '.join(bounds)}" if bounds else noun
