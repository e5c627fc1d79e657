"""Which parts of a modern request HTTP repeats in headers, and how their values are written there."""

from __future__ import annotations

import re
from base64 import b64decode, b64encode

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# The parameter that the header `Mcp-Name` repeats, by method.
NAME_PARAMS = {"tools/call": "name", "prompts/get": "name", "resources/read": "uri"}
NAME_PARAMS |= dict.fromkeys(("tasks/get", "tasks/update", "tasks/cancel"), "taskId")
TOKEN = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
LEGAL_VALUE = re.compile(r"[\t -~]*")

_MARK = "x-mcp-header"
_DATA_KEYWORDS = ("const", "default", "enum", "examples")  # their values are no schemas
_NAMING_KEYWORDS = ("properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions")
_BASE64_START, _BASE64_END = "=?base64?", "?="


def header_arguments(input_schema: dict[str, Any]) -> dict[str, tuple[str, ...]]:
    """Maps the header of each argument that has `x-mcp-header` to the argument's path.

    Raises `ValueError` on a mark for which clients must drop the tool.
    """
    found: dict[str, tuple[str, ...]] = {}
    # The path is `None` once anything but `properties` has led the way.
    unread: list[tuple[Any, tuple[str, ...] | None]] = [(input_schema, ())]
    while unread:
        schema, path = unread.pop()
        if not isinstance(schema, dict):
            continue
        if (suffix := schema.get(_MARK)) is not None:
            if not path:
                raise ValueError(f"the {_MARK} {suffix!r} must be reached through properties alone")
            header = f"mcp-param-{suffix}".lower()
            fits = schema.get("type") in ("string", "integer", "boolean")
            if not (fits and isinstance(suffix, str) and TOKEN.fullmatch(suffix)) or header in found:
                rule = "a header name of its own, on a string, an integer or a boolean"
                raise ValueError(f"the {_MARK} of {'.'.join(path)} must be {rule}")
            found[header] = path
        for keyword, value in schema.items():
            if keyword in _NAMING_KEYWORDS and isinstance(value, dict):
                base = path if keyword == "properties" else None
                unread += [(member, None if base is None else (*base, name)) for name, member in value.items()]
            elif keyword not in _DATA_KEYWORDS:
                unread += [(member, None) for member in (value if isinstance(value, list) else [value])]
    return found


def value_at(arguments: object, path: tuple[str, ...]) -> object:
    for key in path:
        arguments = arguments.get(key) if isinstance(arguments, dict) else None
    return arguments


def encode_header(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    text = str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)
    if text.isascii() and text.isprintable() and text == text.strip() and not _is_base64(text):
        return text
    return f"{_BASE64_START}{b64encode(text.encode(errors='replace')).decode()}{_BASE64_END}"


def decode_header(text: str) -> str:
    """Raises `ValueError` if the value is malformed."""
    if not LEGAL_VALUE.fullmatch(text):
        raise ValueError("a header holds only printable ASCII")
    if _is_base64(text):
        return b64decode(text[len(_BASE64_START) : -len(_BASE64_END)], validate=True).decode()
    return text


def _is_base64(text: str) -> bool:
    return text.startswith(_BASE64_START) and text.endswith(_BASE64_END)
