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
from socket import socket

from .messages import Head, Part, decode_field, header_table, refusal

MAX_HEAD_BYTES = 64 * 1024
_MAX_TRAILERS = 32

_REQUEST_LINE = re.compile(r"([A-Z]+) (?:(?i:https?)://([^/ ?\n]+))?(/[^ ?\n]*+)[^ \n]* HTTP/1\.([01])")
_FIELD = re.compile(rb"([\w!#$%&'*+.^`|~-]++):([^\r\n\0]*+)")
_HEAD_END = re.compile(rb"\n(?<=[^\n]\r\n)\r\n|\n(?<!\r\n)")  # the first empty line after text, or a bare LF
_LINE_END = re.compile(rb"\n")
_LENGTH = re.compile(r"[0-9]{1,18}")
_CHUNK_SIZE = re.compile(rb"([0-9a-fA-F]{1,16})(?:;[^\r\n]*)?\r\n")
_STATUS_LINES = {status.value: f"HTTP/1.1 {status.value} {status.phrase}\r\n" for status in HTTPStatus}

_CONTINUE = b"HTTP/1.1 100 Continue\r\n\r\n"
RESPONSE_START = b"HTTP/1.1 "


class Reader:
    """Reads a connection's requests. It raises `EOFError` if the client has left, and `HTTPException` on bad HTTP."""

    def __init__(self, connection: socket, on_loopback: bool) -> None:
        self._socket = connection
        self._on_loopback = on_loopback
        self.unread = bytearray()

    def read_head(self) -> Head:
        if (head := self._until(_HEAD_END, MAX_HEAD_BYTES)) is None:
            raise refusal(431, f"The headers are over {MAX_HEAD_BYTES} bytes")
        first, *lines = head[:-4].lstrip(b"\r\n").split(b"\r\n")
        if not (head.endswith(b"\r\n\r\n") and (start := _REQUEST_LINE.fullmatch(first.decode("latin-1")))):
            raise refusal(400, "The request line is malformed, or a line of the head does not end in CRLF")
        method, authority, path, minor_version = start.groups()
        headers = header_table(list(map(_read_field, lines)))
        if minor_version == "0":  # as nginx speaks unless told otherwise: one request, no chunks, and no 100 Continue
            headers = {"host": "", **headers, "expect": ""}
        if authority and "," not in headers.get("host", ","):  # a missing or repeated Host is still refused
            headers["host"] = authority
        return Head(method, path, path, headers, self._on_loopback, minor_version == "0")

    def read_body(self, headers: dict[str, str], check_size: Callable[[int], None]) -> bytes:
        """Sends "100 Continue" first, if the client waits for that."""
        coding, length = headers.get("transfer-encoding"), headers.get("content-length", "0")
        chunked = "content-length" not in headers and str(coding).lower() == "chunked"
        if not (chunked or (coding is None and _LENGTH.fullmatch(length))):
            raise refusal(400, "A body has one Content-Length, or is chunked")
        check_size(size := int(length))
        if headers.get("expect", "").lower() == "100-continue":
            self._socket.sendall(_CONTINUE)
        return self._read_chunks(check_size) if chunked else self._take(size)

    def _read_chunks(self, check_size: Callable[[int], None]) -> bytes:
        body = bytearray()
        while line := _CHUNK_SIZE.fullmatch(self._until(_LINE_END, 1024) or b""):
            size = int(line[1], 16)
            check_size(len(body) + size)
            body += self._take(size)
            if size == 0 and b"\r\n" in (self._until(_LINE_END, 1024) for _ in range(_MAX_TRAILERS)):
                return bytes(body)
            if size == 0 or self._take(2) != b"\r\n":
                break
        raise refusal(400, "The chunks of the body are malformed")

    def _until(self, ending: re.Pattern[bytes], limit: int) -> bytes | None:
        """Takes the bytes up to and with the ending, or gives `None` if there are more than `limit`."""
        start = 0
        while not (self.unread and (found := ending.search(self.unread, start, limit))):
            if len(self.unread) >= limit:
                return None
            start = len(self.unread) - 2  # an ending may arrive in pieces
            self._receive()
        return self._take(found.end())

    def _take(self, size: int) -> bytes:
        while len(self.unread) < size:
            self._receive()
        taken = bytes(memoryview(self.unread)[:size])
        del self.unread[:size]
        return taken

    def _receive(self) -> None:
        if not (data := self._socket.recv(2**16)):
            raise EOFError
        self.unread += data


@lru_cache(maxsize=256)
def _read_field(line: bytes) -> tuple[str, str]:
    if not (field := _FIELD.fullmatch(line)):
        raise refusal(400, "A header is malformed")
    return decode_field(field[1], field[2])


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
