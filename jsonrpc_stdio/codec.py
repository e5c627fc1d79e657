"""JSON text in and out. The only module that builds JSON from pieces that are already encoded.

What goes out is ASCII, so that no locale, lone surrogate or U+2028 can break a line.
"""

from __future__ import annotations

import json

from .errors import PARSE_ERROR, RpcError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

HOLE = "\0hole\0"


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not JSON")


_decode_prefix = json.JSONDecoder(parse_constant=_refuse_constant).raw_decode
encode: Callable[[Any], str] = json.JSONEncoder(allow_nan=False, separators=(",", ":")).encode


def decode(data: bytes) -> Any:
    """One JSON value from UTF-8, or the parse error that says why not."""
    try:
        text = data.decode().strip("\ufeff \t\r\n")
        value, end = _decode_prefix(text)
        if end < len(text):
            raise json.JSONDecodeError("Extra data", text, end)
    except ValueError as error:
        raise RpcError(PARSE_ERROR, f"Parse error: {error}") from None
    except RecursionError:
        raise RpcError(PARSE_ERROR, "Parse error: nested too deeply") from None
    return value


def template(shape: object) -> Callable[[Any], str]:
    """Encodes `shape` once. What it returns fills each `HOLE` with JSON text: one string, or a tuple of them."""
    return encode(shape).replace("%", "%%").replace(encode(HOLE), "%s").__mod__


def extend(encoded_object: str, key: str, encoded_value: str) -> str:
    """Adds a member to the JSON text of an object that already has one."""
    return f"{encoded_object[:-1]},{encode(key)}:{encoded_value}}}"


def result_message(request_id: int | str, encoded_result: str) -> str:
    encoded_id = request_id if type(request_id) is int else encode(request_id)
    return f'{{"jsonrpc":"2.0","id":{encoded_id},"result":{encoded_result}}}'


def batch_message(encoded_replies: list[str]) -> str:
    return f"[{','.join(encoded_replies)}]"


def message(**members: object) -> str:
    return encode({"jsonrpc": "2.0", **members})
