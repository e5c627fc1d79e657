"""A modern request repeats parts of its body in headers. Gateways act on those, so the two must agree."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Any

from jsonrpc_stdio import RpcError

from ..features.catalog import Catalog
from ..features.tool import ToolFeature
from ..protocol.headers import NAME_PARAMS, decode_header, header_arguments, value_at
from ..protocol.revisions import HEADER_MISMATCH, VERSION_KEY

_WHOLE_NUMBER = re.compile(r"(-?[0-9]+)(?:\.0+)?")


def check_mcp_headers(headers: dict[str, str], message: dict[str, Any], catalog: Catalog, principal: object) -> None:
    method, params = message["method"], message["params"]
    for header, value in (("mcp-protocol-version", params["_meta"][VERSION_KEY]), ("mcp-method", method)):
        if headers.get(header) != value:
            raise _mismatch(header)
    name = params.get(NAME_PARAMS.get(method))
    if not isinstance(name, str):
        return
    _compare(headers, "mcp-name", name)
    tool = catalog.tools.features.get(name) if method == "tools/call" else None
    if tool is not None and (paths := _paths_by_header(tool)) and tool.is_visible(principal):
        for header, path in paths.items():
            _compare(headers, header, value_at(params.get("arguments"), path))


@lru_cache(maxsize=4096)
def _paths_by_header(tool: ToolFeature) -> dict[str, tuple[str, ...]]:
    return header_arguments(tool.input_schema)


def _compare(headers: dict[str, str], header: str, value: object) -> None:
    try:
        text = decode_header(headers[header]) if header in headers else None
    except ValueError:
        raise _mismatch(header) from None
    if type(value) is bool:
        value = str(value).lower()
    elif isinstance(value, (int, float)) and value % 1 == 0 and (number := _WHOLE_NUMBER.fullmatch(text or "")):
        text, value = number[1], str(int(value))
    if text != value:
        raise _mismatch(header)


def _mismatch(header: str) -> RpcError:
    return RpcError(HEADER_MISMATCH, f"The header {header} is missing, malformed or unlike the body")
