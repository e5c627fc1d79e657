"""What the client learns from listing tools: the arguments that HTTP repeats in headers, and the shape of results."""

from __future__ import annotations

import json
from contextlib import suppress

from ..protocol.headers import header_arguments, value_at
from .untrusted import excerpt, field

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..jsonschema import Validator
    from .untrusted import Json

MAX_SCHEMA_VALUES = 2000


class ListedTools:
    def __init__(self, tools: list[Json], with_headers: bool) -> None:
        self.usable: list[Json] = []
        self._paths: dict[str, dict[str, tuple[str, ...]]] = {}
        self._schemas = {field(tool, "name", str): field(tool, "outputSchema", dict) for tool in tools}
        self._validators: dict[str, Validator | None] = {}
        for tool in tools:
            name = field(tool, "name", str)
            try:
                self._paths[name] = header_arguments(field(tool, "inputSchema", dict)) if with_headers else {}
                self.usable.append(tool)
            except ValueError as error:
                from logging import getLogger

                getLogger("mcpcore").warning("Leaving out the tool %s: %s", excerpt(name), excerpt(error))

    def headers(self, call: Json) -> dict[str, object]:
        if not (paths := self._paths.get(str(call.get("name")))):
            return {}
        # By way of JSON, so that a member of an enum is written as it is in the body.
        return {header: json.loads(json.dumps(value_at(call.get("arguments"), path))) for header, path in paths.items()}

    def misfit(self, name: str, result: Json) -> str | None:
        """Says how a result breaks its tool's output schema, if it does."""
        if "structuredContent" not in result or result.get("isError") or not (schema := self._schemas.get(name)):
            return None
        from ..jsonschema import Validator

        with suppress(Exception):  # a schema that is malformed or unsupported says nothing about the result
            if name not in self._validators:
                self._validators[name] = Validator(schema, enough=1) if _is_cheap(schema) else None
            if (validator := self._validators[name]) and (found := validator.violations(result["structuredContent"])):
                return excerpt(str(found[0]))
        return None


def _is_cheap(schema: Json) -> bool:
    """Says whether a schema has no pattern, and stays small once each `$ref` is written out.

    Any other could take exponential time, and it comes from the server.
    """
    values: list[Any] = [schema]
    for value in values:
        if isinstance(value, dict):
            if any(field(value, key, str) for key in ("pattern", "$id")) or "patternProperties" in value:
                return False
            if reference := field(value, "$ref", str):
                values.append(target := local_target(schema, reference))
                if not target:
                    return False
        if isinstance(value, dict | list):
            values += value.values() if isinstance(value, dict) else value
        if len(values) > MAX_SCHEMA_VALUES:
            return False
    return True


def local_target(schema: Json, reference: str) -> object:
    """Returns what a plain `$ref` such as "#/$defs/Name" names in a schema, or `None`."""
    plain = reference.startswith("#/") and "~" not in reference and "%" not in reference
    return value_at(schema, tuple(reference.split("/")[1:])) if plain else None
