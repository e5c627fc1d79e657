"""Reading and quoting JSON from a server, where any value may have any type."""

import json
from typing import Any

Object = dict[str, Any]

QUOTE_LENGTH = 160


def dig(value: Any, *keys: str) -> Any:
    """The value under these nested keys, or None."""
    for key in keys:
        value = as_object(value).get(key)
    return value


def as_object(value: Any) -> Object:
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def depth(value: Any) -> int:
    level, count = [value], 0
    while level := [item for each in level for item in as_list(each) or as_object(each).values()]:
        count += 1
    return count


def quote(value: Any) -> str:
    """The value as one short line that is safe to print on a terminal."""
    text = json.dumps(value)
    return text if len(text) <= QUOTE_LENGTH else text[:QUOTE_LENGTH] + "..."
