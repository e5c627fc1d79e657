"""As much of HTTP/1.1 (RFC 9112) as the listener needs, read strictly.

`http.server` reads headers with the `email` package, which takes longer than all the rest of a call.
"""

from __future__ import annotations

import re
import time
from collections.abc import Callable
from email.utils import formatdate
from functools import lru_cache
from http import HTTPStatus
from io import BufferedIOBase

from .messages import Head, Part, header_table, refusal

MAX_HEAD_BYTES = 64 * 1024
_MAX_TRAILERS = 32

_REQUEST_LINE = re.compile(r"([A-Z]+) (?:(?i:https?)://([^/ ?]+))?(/[^ ?]*+)[^ ]* HTTP/1\.([01])\r\n")
_FIELD = re.compile(r"^([\w!#$%&'*+.^`|~-]++):([^\r\n\0]*+)\r\n", re.ASCII | re.MULTILINE)
_LENGTH = re.compile(r"[0-9]{1,18}")
_CHUNK_SIZE = re.compile(rb"([0-9a-fA-F]{1,16})(?:;[^\r\n]*)?\r\n")
_STATUS_LINES = {status.value: f"HTTP/1.1 {status.value} {status.phrase}\r\n" for status in HTTPStatus}

_CONTINUE = b"HTTP/1.1 100 Continue\r\n\r\n"
RESPONSE_START = b"HTTP/1.1 "


def read_head(reader: BufferedIOBase, on_loopback: bool) -> Head:
    """Reads a request's head. Raises `EOFError` if the client has left, and `HTTPException` if it is not HTTP."""
    lines: list[bytes] = []
    room = MAX_HEAD_BYTES
    while (line := reader.readline(room)) != b"\r\n" or not lines:
        room -= len(line)
        if not room:
            raise refusal(431, f"The headers are over {MAX_HEAD_BYTES} bytes")
        if not line:
            raise EOFError
        if not line.endswith(b"\r\n"):
            raise refusal(400, "A line of the head does not end in CRLF")
        if line != b"\r\n":
            lines.append(line)
    start = _REQUEST_LINE.fullmatch(lines[0].decode("latin-1"))
    fields = _FIELD.findall(b"".join(lines[1:]).decode("latin-1"))
    if start is None or len(fields) < len(lines) - 1:
        raise refusal(400, "The request line or a header is malformed")
    method, authority, path, minor_version = start.groups()
    headers = header_table(fields)
    if minor_version == "0":  # as nginx speaks unless told otherwise: one request, no chunks, and no 100 Continue
        headers = {"host": "", **headers, "expect": ""}
    if authority and "," not in headers.get("host", ","):  # a missing or repeated Host is still refused
        headers["host"] = authority
    return Head(method, path, path, headers, on_loopback, minor_version == "0")


def read_body(
    reader: BufferedIOBase, headers: dict[str, str], check_size: Callable[[int], None], send: Callable[[bytes], None]
) -> bytes:
    """Reads a request's body. If the client waits for "100 Continue", that is first given to `send`."""
    coding, length = headers.get("transfer-encoding"), headers.get("content-length", "0")
    chunked = "content-length" not in headers and str(coding).lower() == "chunked"
    if not (chunked or (coding is None and _LENGTH.fullmatch(length))):
        raise refusal(400, "A body has one Content-Length, or is chunked")
    check_size(int(length))
    if headers.get("expect", "").lower() == "100-continue":
        send(_CONTINUE)
    return _read_chunks(reader, check_size) if chunked else _exactly(reader, int(length))


def _read_chunks(reader: BufferedIOBase, check_size: Callable[[int], None]) -> bytes:
    body = bytearray()
    while line := _CHUNK_SIZE.fullmatch(reader.readline(1024)):
        size = int(line[1], 16)
        check_size(len(body) + size)
        body += _exactly(reader, size)
        if size == 0 and b"\r\n" in (reader.readline(1024) for _ in range(_MAX_TRAILERS)):
            return bytes(body)
        if size == 0 or reader.read(2) != b"\r\n":
            break
    raise refusal(400, "The chunks of the body are malformed")


def _exactly(reader: BufferedIOBase, size: int) -> bytes:
    data = reader.read(size)
    if len(data) < size:
        raise EOFError
    return data


def serialize(part: Part, *, closing: bool) -> bytes:
    """A stream is chunked, unless closing the connection will mark its end."""
    body, framing = part.body, "connection: close\r\n" if closing else ""
    if not closing and (part.more or not part.status):
        framing = "transfer-encoding: chunked\r\n"
        body = (b"%x\r\n%b\r\n" % (len(body), body) if body else b"") + (b"" if part.more else b"0\r\n\r\n")
    if part.status is None:
        return body
    headers = "".join([f"{name}: {value}\r\n" for name, value in part.header_items()])
    return f"{_STATUS_LINES[part.status]}{_date(int(time.time()))}{headers}{framing}\r\n".encode() + body


@lru_cache(maxsize=1)
def _date(second: int) -> str:
    return f"date: {formatdate(second, usegmt=True)}\r\n"
