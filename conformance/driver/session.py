"""A client's side of the conversation with one process. It fills a transcript, and judges nothing."""

import itertools
import json
import time
from collections.abc import Callable, Sequence

from conformance.driver.process import MAX_OUTPUT_BYTES, MAX_OUTPUT_LINES, Process
from conformance.protocol import CAPABILITIES_KEY, CLIENT_KEY, METHOD_NOT_FOUND, MODERN, VERSION_KEY
from conformance.transcript import MAX_DEPTH, Exchange, Transcript
from conformance.values import Object

CLIENT = {"name": "conformance", "version": "1"}
ENVELOPE = {VERSION_KEY: MODERN, CAPABILITIES_KEY: {}, CLIENT_KEY: CLIENT}


class _Breakdown(Exception):
    """The server crashed, hung or flooded, and nothing more can be asked of it."""


def encode(message: object) -> bytes:
    # Only a lone surrogate cannot be encoded, and its backslash form is its JSON escape.
    return json.dumps(message, ensure_ascii=False).encode(errors="backslashreplace") + b"\n"


def notification(method: str, **params: object) -> Object:
    return {"jsonrpc": "2.0", "method": method} | ({"params": params} if params else {})


class Session:
    """A context manager. A breakdown leaves the block early, and is noted in the transcript instead of raised."""

    def __init__(self, command: Sequence[str], revision: str, timeout: float) -> None:
        self.transcript = Transcript(revision)
        self.modern = revision == MODERN
        self.cheap_method = "server/discover" if self.modern else "ping"
        self.grace = timeout / 10  # how long a reply may lag behind the reply to a later request
        self.timeout = timeout
        self._ids = itertools.count(1)
        self._output_ended = False
        self._process = Process(command)

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> bool:
        try:
            self._process.close_input()
            self._process.wait(self.grace)
        finally:
            self._process.stop(self.grace)
        self.read_until(lambda: False, self.grace)
        self.transcript.flooded |= self._process.flooded
        self.transcript.stderr = self._process.stderr
        if isinstance(error, _Breakdown):
            self.transcript.breakdown = str(error)
        return isinstance(error, _Breakdown)

    def prepare(
        self, method: str, params: Object | None = None, label: str = "", request_id: object = None
    ) -> Exchange:
        """A request that the caller will write. A modern one gets the envelope, unless it has a `_meta` already."""
        if self.modern:
            params = {"_meta": ENVELOPE, **(params or {})}
        request = {"jsonrpc": "2.0", "id": next(self._ids) if request_id is None else request_id, "method": method}
        if params is not None:
            request["params"] = params
        return self.transcript.expect(Exchange(label or method, request, len(self.transcript.messages)))

    def write(self, data: bytes) -> None:
        self._process.write(data)

    def notify(self, method: str, **params: object) -> None:
        self.write(encode(notification(method, **params)))

    def send(self, method: str, params: Object | None = None, label: str = "", request_id: object = None) -> Exchange:
        exchange = self.prepare(method, params, label, request_id)
        self.write(encode(exchange.request))
        return exchange

    def request(self, method: str, params: Object | None = None, label: str = "") -> Exchange:
        """Send a request, and wait for its reply."""
        exchange = self.send(method, params, label)
        self.wait(lambda: exchange.reply is not None, f"the reply to {method}")
        return exchange

    def probe(self, method: str, params: Object | None = None, label: str = "", request_id: object = None) -> None:
        """Send a request that takes no work and that a faulty server may drop, without waiting out its silence."""
        self.send(method, params, label, request_id)
        self.catch_up(label or method)

    def send_malformed(self, label: str, line: bytes, deserves: int, request_id: str | None = None) -> None:
        """Send a malformed line, and see whether the server lives."""
        self.begin_unusual()
        request = {"id": request_id} if request_id else {}
        sent_at = len(self.transcript.messages)
        self.transcript.expect(Exchange(label, request, sent_at, optional=True, malformed=deserves))
        self.write(line + b"\n")
        self.catch_up(label, label="after a bad line", optional=True)

    def begin_unusual(self) -> None:
        if self.transcript.unusual_from is None:
            self.transcript.unusual_from = len(self.transcript.messages)

    def catch_up(self, after: str, label: str = "catching up", optional: bool = False) -> None:
        """Wait for the reply to one more request, which shows that the server has read all that came before."""
        exchange = self.send(self.cheap_method, label=label)
        exchange.optional = optional
        self.wait(lambda: exchange.reply is not None, f"any reply after {after}")

    def wait(self, done: Callable[[], bool], awaited: str) -> None:
        if not self.read_until(done, self.timeout):
            raise _Breakdown(f"{self._diagnose()} while the runner waited for {awaited}")

    def read_until(self, done: Callable[[], bool], seconds: float) -> bool:
        """Record output until the condition holds or the time is up, and say whether it holds."""
        deadline = time.monotonic() + seconds
        while not done():
            remaining = deadline - time.monotonic()
            if remaining <= 0 or self._output_ended or self.transcript.flooded:
                return False
            if (line := self._process.read_line(remaining)) is None:
                return False
            self._output_ended = not line
            for message in self.transcript.record(line):
                if "method" in message and "id" in message:
                    self._answer(message)
        return True

    def await_late_replies(self) -> None:
        """Replies may come in any order, so give those that were overtaken a moment more."""
        due = [
            each for each in self.transcript.exchanges if each.method != "subscriptions/listen" and not each.cancelled
        ]
        self.read_until(lambda: all(each.reply is not None for each in due), self.grace)

    def end_input(self) -> None:
        """Close the server's input, and note whether it exits."""
        self.await_late_replies()
        self._process.close_input()
        self.transcript.outlived_input = self._process.wait(self.timeout / 2) is None

    def _answer(self, request: Object) -> None:
        refusal = {"error": {"code": METHOD_NOT_FOUND, "message": "This client declared no capabilities."}}
        outcome: Object = {"result": {}} if request["method"] == "ping" else refusal
        self.write(encode({"jsonrpc": "2.0", "id": request["id"], **outcome}))

    def _diagnose(self) -> str:
        if self._process.flooded:
            return f"the server wrote over {MAX_OUTPUT_BYTES >> 20} MiB or {MAX_OUTPUT_LINES:,} lines"
        if self.transcript.flooded:
            return f"the server nested JSON over {MAX_DEPTH} deep"
        status = self._process.wait(self.grace if self._output_ended else 0)
        if status is None:
            return "the server closed its output" if self._output_ended else f"{self.timeout:g} s passed"
        return f"the server exited with status {status}" if status >= 0 else f"the server died of signal {-status}"
