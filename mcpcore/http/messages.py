"""What passes between a transport and the endpoint."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import lru_cache

from jsonrpc_stdio import INVALID_REQUEST, RpcError, encode

JSON = "application/json"
EVENT_STREAM = "text/event-stream"


@dataclass(slots=True)
class Head:
    """A request without its body. `path` is below the place where the transport is mounted, `full_path` is not."""

    method: str
    path: str
    full_path: str
    headers: dict[str, str]
    on_loopback: bool

    def accepts(self, media_type: str) -> bool:
        return _accepts(self.headers.get("accept", "*/*"), media_type)


@lru_cache(maxsize=64)
def _accepts(header: str, media_type: str) -> bool:
    ranges = {each.partition(";")[0].strip() for each in header.lower().split(",")}
    return not ranges.isdisjoint((media_type, media_type.partition("/")[0] + "/*", "*/*"))


def header_table(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    """By lower-case name. A repeated header is joined, so that it can pass no check that one of its values fails."""
    table: dict[str, str] = {}
    for name, value in pairs:
        name, value = name.lower(), value.strip(" \t")
        table[name] = f"{table[name]}, {value}" if name in table else value
    return table


@dataclass(slots=True)
class Part:
    """A whole response, or a piece of a stream. Only a response's first part has a status."""

    status: int | None
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)
    more: bool = False


Emit = Callable[[Part], None]
KEEP_ALIVE = Part(None, b":\n\n", more=True)
KEEP_ALIVE_SECONDS = 15


class HTTPException(Exception):
    """The request gets this response and goes no further."""

    def __init__(self, part: Part) -> None:
        self.part = part


def refusal(
    status: int, reason: str, headers: dict[str, str] | None = None, code: int = INVALID_REQUEST
) -> HTTPException:
    body = encode({"jsonrpc": "2.0", "error": RpcError(code, reason).as_json()})
    return HTTPException(Part(status, body.encode(), {"content-type": JSON, **(headers or {})}))
