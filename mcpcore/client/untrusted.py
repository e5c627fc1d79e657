"""Reading and showing what a server sent, which may have any shape and size."""

from __future__ import annotations

from jsonrpc_stdio import MAX_LINE_BYTES, RpcError, decode, encode

from .errors import ProtocolError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeVar

    T = TypeVar("T")
    Json = dict[str, Any]

MAX_DEPTH = 200  # well below the depth at which Python can no longer print or compare a value


def read_json(data: bytes) -> Any:
    """Returns the JSON value, or `None` if there is none."""
    try:
        value = decode(data)
    except RpcError:
        return None
    level, depth = [value] if len(data) > 2 * MAX_DEPTH else [], 0
    while level and (level := [it for it in level if type(it) is dict or type(it) is list]):
        if (depth := depth + 1) > MAX_DEPTH:
            raise ProtocolError(f"The server sent JSON that is nested over {MAX_DEPTH} levels deep.")
        level = [member for it in level for member in (it.values() if type(it) is dict else it)]
    return value


def is_sendable(value: object) -> bool:
    """Says whether a value can be written again. JSON can spell some that cannot: 1e999, or half a surrogate pair."""
    try:
        return bool(encode(value).encode())
    except (ValueError, TypeError):
        return False


def field(value: object, key: str, kind: type[T]) -> T:
    """Returns a member of an object, or an empty value if it is missing or of another type."""
    member = value.get(key) if isinstance(value, dict) else None
    return member if isinstance(member, kind) else kind()


def check_size(size: int, what: str) -> None:
    if size > MAX_LINE_BYTES:
        raise ProtocolError(f"The server sent {what} of over {MAX_LINE_BYTES >> 20} MiB.")


class Lines:
    """Cuts the pieces of a stream into lines. `noun` is what an error calls a line that is too long."""

    def __init__(self, noun: str) -> None:
        self.partial = bytearray()  # the start of a line
        self._noun = noun

    def add(self, piece: bytes) -> list[bytes]:
        """Returns the lines that the piece completes."""
        lines = piece.split(b"\n")
        rest = lines.pop()
        if self.partial:
            self.partial += lines[0] if lines else rest
            check_size(len(self.partial), self._noun)
            if not lines:
                return lines
            lines[0], self.partial = bytes(self.partial), bytearray()
        self.partial += rest
        return lines


def rpc_error(error: object) -> Exception:
    match error:
        case {"code": int(code), "message": str(text), **rest}:
            return RpcError(code, text, rest.get("data"))
    return ProtocolError(f"The server answered with a malformed error: {excerpt(error)}.")


def excerpt(value: object) -> str:
    """Returns the start of something that a server sent, in a form that is safe to print."""
    text = repr(value[:400].decode(errors="replace").strip() if isinstance(value, bytes) else value)
    return text if len(text) <= 200 else f"{text[:200]}..."


def printable(text: str) -> str:
    """Spells out control characters other than newlines and tabs, so that a server cannot drive the terminal."""
    escapes = {code: f"\\x{code:02x}" for code in (*range(32), *range(127, 160)) if chr(code) not in "\n\t"}
    return text.replace("\r\n", "\n").translate(escapes)
