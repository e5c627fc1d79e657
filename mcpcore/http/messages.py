"""What passes between a transport and the endpoint: a request's head, and the parts of a response."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

from jsonrpc_stdio import INVALID_REQUEST, RpcError, encode

JSON = "application/json"
EVENT_STREAM = "text/event-stream"
IS_JSON = {"content-type": JSON}

_UNACCEPTABLE = re.compile(r"(?:^|;)\s*q\s*=\s*0(?:\.0*)?\s*(?:;|$)")


@dataclass(slots=True)
class Head:
    """A request without its body."""

    method: str
    path: str  # below the place where the application is mounted
    full_path: str
    headers: dict[str, str]
    on_loopback: bool  # the connection is known to come from this machine
    is_http10: bool
    may_stay_open: bool = True  # the host goes on serving other requests meanwhile

    def accepts(self, media_type: str) -> bool:
        return _accepts(self.headers.get("accept", "*/*"), media_type)


@lru_cache(maxsize=64)
def _accepts(header: str, media_type: str) -> bool:
    """The most specific range that fits decides, and `q=0` excludes (RFC 9110, section 12.5.1)."""
    ranges = (each.partition(";") for each in header.lower().split(","))
    verdicts = {name.strip(): not _UNACCEPTABLE.search(parameters) for name, _, parameters in ranges}
    fitting = (media_type, media_type.partition("/")[0] + "/*", "*/*")
    return next((verdicts[name] for name in fitting if name in verdicts), False)


@lru_cache(maxsize=256)  # a client repeats nearly all of its headers
def decode_field(name: bytes, value: bytes) -> tuple[str, str]:
    return name.decode("latin-1").lower(), value.decode("latin-1").strip(" \t")


def header_table(fields: list[tuple[str, str]]) -> dict[str, str]:
    """Headers by name. A repeated one is joined, so that it passes no check that one of its values fails."""
    if len(table := dict(fields)) < len(fields):
        table = {}
        for name, value in fields:
            table[name] = f"{table[name]}, {value}" if name in table else value
    return table


@dataclass(slots=True)
class Part:
    """A whole response, or a piece of a stream. Only a response's first part has a status and headers."""

    status: int | None
    body: bytes = b""
    headers: dict[str, str] | None = None
    more: bool = False

    def header_items(self) -> list[tuple[str, str]]:
        """The headers to send, with the length if the response is whole."""
        items = list(self.headers.items()) if self.headers else []
        if not self.more:
            items.append(("content-length", str(len(self.body))))
        return items


Emit = Callable[[Part], None]
KEEP_ALIVE = Part(None, b":\n\n", more=True)
KEEP_ALIVE_SECONDS = 15


class HTTPException(Exception):
    """The request gets this response and goes no further."""

    def __init__(self, part: Part) -> None:
        self.part = part


def refusal(status: int, reason: str | RpcError, headers: dict[str, str] | None = None) -> HTTPException:
    """A response that holds a JSON-RPC error with no id."""
    error = RpcError(INVALID_REQUEST, reason) if isinstance(reason, str) else reason
    body = encode({"jsonrpc": "2.0", "error": error.as_json()})
    return HTTPException(Part(status, body.encode(), IS_JSON | (headers or {})))
