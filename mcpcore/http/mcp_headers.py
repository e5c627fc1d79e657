"""A modern request repeats parts of its body in headers. Gateways act on those, so the two must agree."""

from __future__ import annotations

import re
from base64 import b64decode
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from jsonrpc_stdio import RpcError

from ..features.catalog import Catalog
from ..features.tool import Tool
from ..protocol.revisions import HEADER_MISMATCH, VERSION_KEY

_NAME_PARAM = {"tools/call": "name", "prompts/get": "name", "resources/read": "uri"}
_TOKEN = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_LEGAL_VALUE = re.compile(r"[\t -~]*")
_WHOLE_NUMBER = re.compile(r"(-?[0-9]+)(?:\.0+)?")


def check_mcp_headers(headers: dict[str, str], message: dict[str, Any], catalog: Catalog, principal: object) -> None:
    method, params = message["method"], message["params"]
    for header, value in (("mcp-protocol-version", params["_meta"][VERSION_KEY]), ("mcp-method", method)):
        if headers.get(header) != value:
            raise _mismatch(header)
    name = params.get(_NAME_PARAM.get(method))
    if not isinstance(name, str):
        return
    _compare(headers, "mcp-name", name)
    tool = catalog.tools.get(name) if method == "tools/call" else None
    if tool is not None and tool.is_visible(principal):
        for header, path in header_arguments(tool).items():
            value = params.get("arguments")
            for key in path:
                value = value.get(key) if isinstance(value, dict) else None
            _compare(headers, header, value)


@lru_cache(maxsize=4096)
def header_arguments(tool: Tool) -> dict[str, tuple[str, ...]]:
    """The header of each argument that has `x-mcp-header`. Raises on a use for which clients would drop the tool."""
    found: dict[str, tuple[str, ...]] = {}
    for path, schema in _properties(tool.input_schema, ()):
        if (suffix := schema.get("x-mcp-header")) is not None:
            header = f"mcp-param-{suffix}".lower()
            fits = schema.get("type") in ("string", "integer", "boolean")
            if not (fits and isinstance(suffix, str) and _TOKEN.fullmatch(suffix)) or header in found:
                rule = "a header name of its own, on a string, an integer or a boolean"
                raise ValueError(f"{tool.signature.name}: the x-mcp-header of {'.'.join(path)} must be {rule}")
            found[header] = path
    return found


def _properties(schema: dict[str, Any], path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], dict[str, Any]]]:
    for key, inner in schema.get("properties", {}).items():
        if isinstance(inner, dict):
            yield (*path, key), inner
            yield from _properties(inner, (*path, key))


def _compare(headers: dict[str, str], header: str, value: object) -> None:
    text = headers.get(header)
    if text is not None:
        if not _LEGAL_VALUE.fullmatch(text):
            raise _mismatch(header)
        if text.startswith("=?base64?") and text.endswith("?="):
            try:
                text = b64decode(text[9:-2], validate=True).decode()
            except ValueError:
                raise _mismatch(header) from None
    if isinstance(value, bool):
        value = str(value).lower()
    elif isinstance(value, int | float) and value % 1 == 0 and (number := _WHOLE_NUMBER.fullmatch(text or "")):
        text, value = number[1], str(int(value))
    if text != value:
        raise _mismatch(header)


def _mismatch(header: str) -> RpcError:
    return RpcError(HEADER_MISMATCH, f"The header {header} is missing, malformed or unlike the body")
