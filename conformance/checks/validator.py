"""The part of JSON Schema that the checks need. It errs one way only: what it does not understand, it accepts."""

import itertools
import re
from collections.abc import Callable, Iterator
from typing import Any

from conformance.values import Object, as_list, as_object, dig, quote

MAX_STEPS = 1_000_000  # a server's schema can branch without end

TYPES: dict[str, Callable[[Any], bool]] = {
    "null": lambda value: value is None,
    "boolean": lambda value: isinstance(value, bool),
    "integer": lambda value: type(value) is int or (type(value) is float and value.is_integer()),
    "number": lambda value: type(value) in (int, float),
    "string": lambda value: isinstance(value, str),
    "array": lambda value: isinstance(value, list),
    "object": lambda value: isinstance(value, dict),
}
# `format` asserts nothing in a server's own schema, so the shapes of messages have a keyword of their own.
SYNTAXES = {"Base64": re.compile(r"[A-Za-z0-9+/\s]*+[=\s]*+\Z"), "a URI": re.compile(r"[A-Za-z][A-Za-z0-9+.-]*+:")}
BOUNDS: dict[str, tuple[str, Callable[[Any, float], bool]]] = {
    "minimum": ("number", lambda value, bound: value >= bound),
    "maximum": ("number", lambda value, bound: value <= bound),
    "minLength": ("string", lambda value, bound: len(value) >= bound),
    "maxLength": ("string", lambda value, bound: len(value) <= bound),
    "minItems": ("array", lambda value, bound: len(value) >= bound),
    "maxItems": ("array", lambda value, bound: len(value) <= bound),
}


def mismatch(value: Any, schema: Any, name: str) -> str | None:
    """The first way in which the value, called `name`, certainly breaks the schema."""
    try:
        return next(_Walk(schema).faults(value, schema, name), None)
    except RecursionError:
        return None


class _Walk:
    def __init__(self, root: Any) -> None:
        self._root = root
        self._steps = itertools.count()

    def faults(self, value: Any, schema: Any, path: str) -> Iterator[str]:
        if schema is False:
            yield f"{path} is not allowed"
        if not isinstance(schema, dict) or next(self._steps) > MAX_STEPS:
            return
        if "$id" in schema and schema is not self._root:  # references below it start from another root
            return
        if "$ref" in schema:  # older dialects ignore its siblings
            yield from self.faults(value, self._resolve(schema["$ref"]), path)
            return
        for expected in _unmet(value, schema):
            yield f"{path} is {quote(value)}, not {expected}"
        if isinstance(value, dict):
            yield from self._members(value, schema, path)
        if isinstance(value, list) and "prefixItems" not in schema:
            for index, item in enumerate(value):
                yield from self.faults(item, schema.get("items"), f"{path}[{index}]")
        for part in as_list(schema.get("allOf")):
            yield from self.faults(value, part, path)
        for keyword in ("anyOf", "oneOf"):
            reasons = [next(self.faults(value, branch, path), None) for branch in as_list(schema.get(keyword))]
            if reasons and all(reasons):
                # Where `type` names the kind, as in content blocks, the branch of that kind has the useful reason.
                yield min(map(str, reasons), key=lambda reason: reason.startswith(f"{path}.type is"))

    def _members(self, value: Object, schema: Object, path: str) -> Iterator[str]:
        properties = as_object(schema.get("properties"))
        others = None if "patternProperties" in schema else schema.get("additionalProperties")
        for key in sorted(value, key=lambda key: key != "type"):
            yield from self.faults(value[key], properties.get(key, others), f"{path}.{quote(key)[1:-1]}")
        for key in as_list(schema.get("required")):
            if isinstance(key, str) and key not in value:
                yield f"{path} lacks {quote(key)}"

    def _resolve(self, reference: Any) -> Any:
        start, *keys = str(reference).split("/")
        return dig(self._root, *keys) if start == "#" else None


def _unmet(value: Any, schema: Object) -> Iterator[str]:
    """What the keywords that look at the value alone wanted, and did not get."""
    kinds = [str(kind) for kind in as_list(schema.get("type")) or [schema.get("type")]]
    if all(kind in TYPES and not TYPES[kind](value) for kind in kinds):
        yield f"of type {' or '.join(kinds)}"
    if "const" in schema and value != schema["const"]:
        yield quote(schema["const"])
    if isinstance(schema.get("enum"), list) and value not in schema["enum"]:
        yield f"one of {quote(schema['enum'])}"
    for keyword, (kind, holds) in BOUNDS.items():
        if TYPES["number"](schema.get(keyword)) and TYPES[kind](value) and not holds(value, schema[keyword]):
            yield f"within the {keyword} of {schema[keyword]}"
    syntax = SYNTAXES.get(str(schema.get("x-syntax")))
    if syntax and isinstance(value, str) and not syntax.match(value):
        yield schema["x-syntax"]
