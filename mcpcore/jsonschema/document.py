"""A schema as a document: which keywords it may use, and where its references lead."""

from __future__ import annotations

from .violation import UnsupportedSchema

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Container
    from typing import Any

DIALECT = "https://json-schema.org/draft/2020-12/schema"
_NUMBER = (int, float)
_SCHEMA = (dict, bool)

_HOLD_A_SCHEMA = {
    *("additionalProperties", "propertyNames", "unevaluatedProperties"),
    *("items", "contains", "unevaluatedItems"),
    *("not", "if", "then", "else", "contentSchema"),
}
_HOLD_A_LIST = {"allOf", "anyOf", "oneOf", "prefixItems"}
_HOLD_A_MAP = {"properties", "patternProperties", "dependentSchemas", "$defs", "definitions"}

# Every keyword that we know, and the type of its argument.
_KEYWORDS: dict[str, Any] = {
    **dict.fromkeys(_HOLD_A_SCHEMA, _SCHEMA),
    **dict.fromkeys(_HOLD_A_LIST, list),
    **dict.fromkeys(_HOLD_A_MAP, dict),
    **dict.fromkeys(("$schema", "$id", "$anchor", "$ref", "pattern"), str),
    **dict.fromkeys(("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"), _NUMBER),
    **dict.fromkeys(("minLength", "maxLength", "minItems", "maxItems", "minContains", "maxContains"), _NUMBER),
    **dict.fromkeys(("minProperties", "maxProperties"), _NUMBER),
    "type": (str, list),
    "enum": list,
    "const": object,
    "required": list,
    "dependentRequired": dict,
    "uniqueItems": bool,
    # Annotations assert nothing. The last two are not standard, but Pydantic and MCP's forms write them.
    **dict.fromkeys(("title", "description", "$comment", "format", "contentEncoding", "contentMediaType"), str),
    **dict.fromkeys(("default", "examples", "deprecated", "readOnly", "writeOnly"), object),
    "discriminator": object,
    "enumNames": list,
}
_TYPES = ("null", "boolean", "integer", "number", "string", "array", "object")
_NAME_LISTS: dict[str, Callable[[Any], bool]] = {
    "type": lambda names: names in _TYPES or (isinstance(names, list) and all(name in _TYPES for name in names)),
    "required": lambda keys: isinstance(keys, list) and all(isinstance(key, str) for key in keys),
    "dependentRequired": lambda needs: all(map(_NAME_LISTS["required"], needs.values())),
}


class Document:
    """Reads a whole schema once, refusing what it cannot judge, and resolves its `$ref`s. Fetches nothing."""

    def __init__(self, root: Any) -> None:
        self._located = {"": root}  # by URI, for `$id` and `$anchor`
        self._seen: set[tuple[int, str]] = set()
        self._references: set[tuple[str, str]] = set()
        self._read(root, "")
        for reference, base in self._references:
            self.resolve(reference, base)

    def _read(self, schema: Any, base: str) -> None:
        if not isinstance(schema, _SCHEMA):
            raise UnsupportedSchema(f"a schema is an object or a boolean, not {type(schema).__name__}")
        if isinstance(schema, bool) or (id(schema), base) in self._seen:
            return
        self._seen.add((id(schema), base))
        inner: list[Any] = []
        for keyword, argument in schema.items():
            if keyword not in _KEYWORDS:
                if not keyword.startswith("x-"):
                    raise UnsupportedSchema(f"the keyword {keyword!r} is not supported")
            elif not isinstance(argument, _KEYWORDS[keyword]):
                raise UnsupportedSchema(f"the keyword {keyword!r} cannot take a {type(argument).__name__}")
            elif keyword in _HOLD_A_MAP:
                inner += argument.values()
            elif keyword in _HOLD_A_LIST:
                inner += argument
            elif keyword in _HOLD_A_SCHEMA:
                inner.append(argument)
            elif keyword in _NAME_LISTS and not _NAME_LISTS[keyword](argument):
                raise UnsupportedSchema(f"the keyword {keyword!r} cannot take {argument!r}")
        if schema.get("$schema", DIALECT).removesuffix("#") != DIALECT:
            raise UnsupportedSchema(f"the dialect {schema['$schema']!r} is not supported, only {DIALECT}")
        if "$id" in schema:
            base = self.base_inside(schema, base)
            self._located[base] = schema
        if "$anchor" in schema:
            self._located[f"{base}#{schema['$anchor']}"] = schema
        if "$ref" in schema:
            self._references.add((schema["$ref"], base))
        for subschema in inner:
            self._read(subschema, base)

    def resolve(self, reference: str, base: str) -> tuple[Any, str]:
        """The schema that a `$ref` names, and the base URI inside it."""
        address, _, fragment = reference.partition("#")
        base = _join(base, address)
        if base not in self._located:
            raise UnsupportedSchema(f"the remote $ref {reference!r} is not supported")
        if "%" in fragment:
            from urllib.parse import unquote

            fragment = unquote(fragment)
        try:
            if fragment and not fragment.startswith("/"):
                return self._located[f"{base}#{fragment}"], base
            target = self._located[base]
            for step in fragment.split("/")[1:]:
                target = target[int(step) if isinstance(target, list) else step.replace("~1", "/").replace("~0", "~")]
                base = self.base_inside(target, base)
        except (LookupError, TypeError, ValueError):
            raise UnsupportedSchema(f"the $ref {reference!r} leads nowhere") from None
        return target, base

    @staticmethod
    def base_inside(schema: Any, outer: str) -> str:
        identifier = schema.get("$id") if isinstance(schema, dict) else None
        return _join(outer, identifier.removesuffix("#")) if isinstance(identifier, str) else outer


def rewritten(schema: dict[str, Any], rewrite: Callable[[Any], Any]) -> dict[str, Any]:
    """A copy of a schema, with each schema directly inside it rewritten."""

    def each(inner: Any) -> Any:
        return rewrite(inner) if isinstance(inner, dict) else inner

    copy = dict(schema)
    copy |= {keyword: each(copy[keyword]) for keyword in _HOLD_A_SCHEMA & copy.keys()}
    copy |= {keyword: list(map(each, copy[keyword])) for keyword in _HOLD_A_LIST & copy.keys()}
    return copy | {key: {name: each(inner) for name, inner in copy[key].items()} for key in _HOLD_A_MAP & copy.keys()}


def without_unknown(schema: dict[str, Any], also: Container[str] = ()) -> dict[str, Any]:
    """A copy without the keywords for which a validator would refuse it, and without those in `also`."""
    known = {
        keyword: argument
        for keyword, argument in schema.items()
        if keyword not in also and isinstance(argument, _KEYWORDS.get(keyword, ()))
    }
    return rewritten(known, lambda inner: without_unknown(inner, also))


def _join(base: str, address: str) -> str:
    if not base or not address:
        return base or address
    from urllib.parse import urljoin

    return urljoin(base, address)
