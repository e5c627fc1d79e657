"""JSON-RPC's messages and errors as text. It is the only module that builds JSON from pieces already encoded."""

from __future__ import annotations

import json
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603

HOLE = "\0hole\0"
_SEPARATOR = os.urandom(6).hex()
_BREAK = f',"{_SEPARATOR}"\n,'.encode()
BLANK = "\ufeff \t\r\n"


class RpcError(Exception):
    """Raise it from a method to answer with this error."""

    def __init__(self, code: int, message: str, data: object = None) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.data = data

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickles without calling `__init__`, so that a subclass with other parameters crosses a process pool too."""
        return Exception.__new__, (type(self), *self.args), vars(self)

    def as_json(self) -> dict[str, object]:
        error: dict[str, object] = {"code": self.code, "message": self.message}
        return error if self.data is None else {**error, "data": self.data}


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not JSON")


_decode_prefix = json.JSONDecoder(parse_constant=_refuse_constant).raw_decode
# A value that holds itself still fails, by recursion, so the encoder need not keep track.
encode: Callable[[Any], str] = json.JSONEncoder(
    ensure_ascii=False, check_circular=False, allow_nan=False, separators=(",", ":")
).encode


def decode(data: bytes | bytearray) -> Any:
    """One JSON value from UTF-8, or the parse error that says why not."""
    try:
        text = data.decode().lstrip(BLANK)
        value, end = _decode_prefix(text)
        if end != len(text) and text[end:].strip(BLANK):
            raise json.JSONDecodeError("Extra data", text, end)
    except ValueError as error:
        raise RpcError(PARSE_ERROR, f"Parse error: {error}") from None
    except RecursionError:
        raise RpcError(PARSE_ERROR, "Parse error: nested too deeply") from None
    return value


def decode_lines(lines: bytes) -> list[Any] | None:
    """Decodes several lines as one array, which is quicker. It gives `None` unless each line is one JSON value.

    A string that the other side cannot guess stands between the lines, to show that no value spans or splits one.
    """
    joined = lines.replace(b"\n", _BREAK)
    try:
        values = decode(b"[%b]" % joined)
    except RpcError:
        return None
    breaks = (len(joined) - len(lines)) // (len(_BREAK) - 1)
    return values[::2] if len(values) == 2 * breaks + 1 and values[1::2].count(_SEPARATOR) == breaks else None


def to_bytes(encoded: str) -> bytes:
    """JSON text as UTF-8 that is one line to every reader."""
    if encoded.isascii():
        return encoded.encode()
    encoded = encoded.replace("\x85", "\\u0085").replace("\u2028", "\\u2028").replace("\u2029", "\\u2029")
    return encoded.encode("utf-8", "backslashreplace")  # for a lone surrogate, that is JSON's own escape


def template(shape: object) -> Callable[[object], str]:
    """Encodes `shape` once. What it returns gives the JSON text with a value in place of the first `HOLE`."""
    before, _, after = encode(shape).partition(encode(HOLE))
    return lambda value: f"{before}{encode(value)}{after}"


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
