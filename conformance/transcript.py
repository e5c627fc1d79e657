"""The record of one process: what it was asked, and everything that it wrote."""

import json
from dataclasses import dataclass, field
from typing import Any

from conformance.protocol import BATCHING
from conformance.values import Object, as_object, depth, dig, quote

MAX_DEPTH = 200  # keeps whatever walks a message far from the recursion limit


@dataclass
class Exchange:
    """One request, and the reply if one came. `sent_at` and `replied_at` are indexes into the transcript's messages."""

    label: str
    request: Object
    sent_at: int
    reply: Object | None = None
    replied_at: int | None = None
    optional: bool = False  # the request may stay unanswered, or a check of its own judges the silence
    malformed: int | None = None  # the error code that this deliberately bad line deserves
    cancelled: bool = False

    @property
    def method(self) -> str:
        return str(self.request.get("method"))

    @property
    def succeeded(self) -> bool:
        return self.reply is not None and "result" in self.reply

    @property
    def completed(self) -> bool:
        return self.succeeded and self.result.get("resultType") != "input_required"

    @property
    def result(self) -> Object:
        return as_object(dig(self.reply, "result"))

    @property
    def code(self) -> Any:
        return dig(self.reply, "error", "code")

    def open_at(self, index: int) -> bool:
        """Whether the reply was still to come when that message arrived."""
        return self.replied_at is None or index < self.replied_at

    def param(self, *keys: str) -> Any:
        return dig(self.request, "params", *keys)

    def __str__(self) -> str:
        """What happened, for a report."""
        subject = self.label if self.malformed or self.label == self.method else f"{self.method} ({self.label})"
        if self.reply is None:
            return f"{subject} got no reply"
        kind = "result" if self.succeeded else "error"
        return f"{subject} got the {kind} {quote(self.reply.get(kind))}"


@dataclass
class Transcript:
    revision: str
    exchanges: list[Exchange] = field(default_factory=list)
    messages: list[Object] = field(default_factory=list)
    noise: list[str] = field(default_factory=list)  # each line of stdout that was no protocol message, described
    unclaimed: list[tuple[int, Object]] = field(default_factory=list)  # responses that no request was waiting for
    unusual_from: int | None = None  # from this message on, the server may be answering a batch or a bad line
    breakdown: str | None = None  # why the conversation ended early
    flooded: bool = False  # some output was past the runner's limits, and went unread
    outlived_input: bool | None = None  # None if the conversation did not get that far
    stderr: str = ""
    _waiting: dict[str, Exchange] = field(default_factory=dict)

    def expect(self, exchange: Exchange) -> Exchange:
        self.exchanges.append(exchange)
        if "id" in exchange.request:
            self._waiting[_loosely(exchange.request["id"])] = exchange
        return exchange

    def record(self, line: bytes) -> list[Object]:
        """File one line of output, and return the messages in it."""
        messages = self._parse(line) if line.strip() else []
        for message in messages:
            if "method" not in message:
                self._file_response(message)
            self.messages.append(message)
        return messages

    def _parse(self, line: bytes) -> list[Object]:
        # A flawed line is still read if it can be: the flaw is then reported once, and not as a silence too.
        text = line.decode(errors="replace")
        flaws = [] if text.encode() == line else ["not UTF-8"]
        if not line.endswith(b"\n"):
            flaws.append("no newline at the end")
        try:
            value = json.loads(text, parse_constant=lambda name: flaws.append(f"{name} is not JSON"))
        except (ValueError, RecursionError):
            value, flaws = None, ["not JSON"]
        if depth(value) > MAX_DEPTH:
            self.flooded = True
            return []
        members = value if value and isinstance(value, list) and self.revision == BATCHING else [value]
        messages = [member for member in members if as_object(member).keys() & {"jsonrpc", "method", "id"}]
        if len(messages) < len(members):
            flaws.append("not a JSON-RPC message")
        if flaws:
            self.noise.append(f"{flaws[0]}: {quote(text.strip())}")
        return messages

    def _file_response(self, response: Object) -> None:
        if response.get("id") is not None:
            exchange = self._waiting.pop(_loosely(response["id"]), None)
        else:
            bad_lines = [each for each in reversed(self.exchanges) if each.malformed and each.reply is None]
            fitting = [each for each in bad_lines if each.malformed == dig(response, "error", "code")]
            exchange = next(iter(fitting or bad_lines), None)
        if exchange:
            exchange.reply, exchange.replied_at = response, len(self.messages)
        else:
            self.unclaimed.append((len(self.messages), response))


def _loosely(request_id: Any) -> str:
    """One key for 7, 7.0 and "7", so that a reply whose id changed type is reported as that and not waited for."""
    return str(request_id).removesuffix(".0")
