"""As much of HTTP/1.1 (RFC 9112) and of server-sent events as the client needs, read within bounds.

`http.client` reads headers with the `email` package, which takes longer than all the rest of a call.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from socket import socket

from .errors import ProtocolError
from .untrusted import Lines, check_size, excerpt

MAX_HEAD_BYTES = 2**18
_READ_BYTES = 2**16
_COMPRESSIONS = ("gzip", "deflate", "br", "zstd")
_HEAD_END, _LINE_END = re.compile(rb"\n\r?\n"), re.compile(rb"\n")
_STATUS_LINE = re.compile(rb"HTTP/1\.[01] ([1-9][0-9][0-9])\s")
_FIELD = re.compile(r"\n([^\s:]++):(.*+(?:\n[ \t].*+)*+)")
_LENGTH = re.compile(r"([0-9]{1,18})(?:, ?\1)*")
_CHUNK_SIZE = re.compile(rb"([0-9a-fA-F]{1,16})[;\s]")


def serialize(method: str, target: str, headers: Mapping[str, str], body: bytes = b"") -> bytes:
    fields = "\r\n".join(map(": ".join, headers.items()))
    length = f"content-length: {len(body)}\r\n" if body else ""
    return f"{method} {target} HTTP/1.1\r\n{fields}\r\n{length}\r\n".encode("latin-1") + body


def _length_of(status: int, headers: Mapping[str, str]) -> int | None:
    """Returns the length of a response's body, if its head gives one."""
    if status in (204, 304):
        return 0
    if "transfer-encoding" in headers or "content-length" not in headers:
        return None
    if not (length := _LENGTH.fullmatch(headers["content-length"])):
        raise ConnectionError(f"the Content-Length is {excerpt(headers['content-length'])}")
    return int(length[1])


class Response:
    """The response that is arriving on a socket. It raises `OSError` if it is malformed or cut short."""

    def __init__(self, sock: socket) -> None:
        self.socket = sock
        self.status = 0  # until the head has been read
        self.is_reusable = False  # whether it has been read to its end, and the server keeps the connection open
        self._buffer = bytearray()

    def read_head(self) -> None:
        """Skips interim responses, which count towards its limit. After an error it can be called again."""
        status = start = end = 0
        while status < 200:
            start, line_end = end, self._await(_LINE_END, end)
            if not (line := _STATUS_LINE.match(self._buffer, start, line_end)):
                raise ConnectionError(f"the answer is not HTTP: {excerpt(bytes(self._buffer[start:line_end]))}")
            status, end = int(line[1]), self._await(_HEAD_END, start)
        head = self._buffer[start:end].decode("latin-1")
        headers: dict[str, str] = {}
        for name, value in _FIELD.findall(head):
            value = " ".join(value.split())  # a value may be folded over lines
            if headers.setdefault(name := name.lower(), value) != value:
                headers[name] += f", {value}"
        if status == 200 and (coding := headers.get("content-encoding", "").lower()) in _COMPRESSIONS:
            raise ProtocolError(f"The server's answer is compressed with {coding}, which this client does not read.")
        self._length = _length_of(status, headers)
        del self._buffer[:end]
        self._stays_open = head.startswith("HTTP/1.1") and "close" not in headers.get("connection", "").lower()
        self.is_stream = status == 200 and headers.get("content-type", "").lower().startswith("text/event-stream")
        self.status, self.headers, self.parts = status, headers, self._read_parts()

    @property
    def has_arrived(self) -> bool:
        """Whether all of the body is here, so that reading it cannot block."""
        return self._length == len(self._buffer)

    def read(self) -> bytes:
        body = bytearray()
        for part in self.parts:
            body += part
            check_size(len(body), "a body")
        return bytes(body)

    def drain(self) -> None:
        """Reads the end of a response that has given its answer, so that its connection can be used again."""
        with suppress(OSError):
            self.socket.settimeout(1)
            list(islice(self.parts, 2))

    def _read_parts(self) -> Iterator[bytearray]:
        if self._length is not None:
            yield from self._read_exactly(self._length)
        elif "chunked" in self.headers.get("transfer-encoding", "").lower():
            while (line := _CHUNK_SIZE.match(self._read_line())) and (size := int(line[1], 16)):
                yield from self._read_exactly(size)
                self._read_line()
            if not line:
                raise ConnectionError("the chunks of the body are malformed")
            try:
                self._stays_open &= self._read_line().isspace()  # trailers are left unread
            except OSError:  # the body is whole without them
                return
        else:
            while self._buffer or self._receive():
                yield self._take(_READ_BYTES)
            return
        self.is_reusable = self._stays_open and not self._buffer

    def _read_exactly(self, size: int) -> Iterator[bytearray]:
        while size:
            if not (self._buffer or self._receive()):
                raise ConnectionResetError("the body is cut short")
            size -= len(part := self._take(size))
            yield part

    def _read_line(self) -> bytearray:
        return self._take(self._await(_LINE_END))

    def _await(self, ending: re.Pattern[bytes], start: int = 0) -> int:
        while not (found := ending.search(self._buffer, start)):
            if len(self._buffer) > MAX_HEAD_BYTES:
                raise ConnectionError(f"the headers are over {MAX_HEAD_BYTES >> 10} KiB")
            if not self._receive():
                raise ConnectionResetError("the answer is missing or cut short")
        return found.end()

    def _take(self, size: int) -> bytearray:
        part = self._buffer[:size]
        del self._buffer[:size]
        return part

    def _receive(self) -> bool:
        self._buffer += (data := self.socket.recv(_READ_BYTES))
        return bool(data)


class EventStream:
    """Reads server-sent events, and keeps what is needed to resume them."""

    last_id = ""
    retry_seconds = 1.0

    def read(self, response: Response) -> Iterator[tuple[bytes, bytes]]:
        """Yields the type and the data of each event, until the stream ends or breaks."""
        kind, event_id, data = b"", self.last_id, bytearray()
        for line in _lines_of(response):
            name, _, value = line.removeprefix(b"\xef\xbb\xbf").partition(b":")
            value = value.removeprefix(b" ")
            if not line:
                self.last_id = event_id
                if data.strip():
                    yield kind or b"message", bytes(data[:-1])
                kind, data = b"", bytearray()
            elif name == b"data":
                data += value + b"\n"
                check_size(len(data), "an event")
            elif name == b"event":
                kind = value
            elif name == b"id" and b"\0" not in value:
                event_id = value.decode("latin-1")
            elif name == b"retry" and value.isdigit() and len(value) < 10:
                self.retry_seconds = max(int(value), 10) / 1000


def _lines_of(response: Response) -> Iterator[bytes]:
    """A line ends in CRLF, LF or CR."""
    lines, after_return = Lines("an event"), False
    with suppress(OSError):
        for part in response.parts:
            text = bytes(part).removeprefix(b"\n" * after_return)
            after_return = text.endswith(b"\r")
            yield from lines.add(text.replace(b"\r\n", b"\n").replace(b"\r", b"\n"))
