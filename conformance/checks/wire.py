"""JSON-RPC over stdio: framing, ids, errors and shutdown."""

import re

from conformance.checks.check import ADVICE, Before, Checks, Violations, evidence
from conformance.checks.schemas import ERROR, REQUEST, RESPONSE
from conformance.checks.validator import mismatch
from conformance.protocol import INVALID_REQUEST, METHOD_NOT_FOUND, MODERN, PARSE_ERROR
from conformance.record import Record
from conformance.values import Object, as_object, dig, quote

STDIO = "MCP transports, stdio"
ERRORS = "JSON-RPC 5.1"
LABEL = r"[a-z](?:[a-z\d-]*[a-z\d])?"
META_KEY = re.compile(rf"(?:{LABEL}(?:\.{LABEL})*/)?(?:[a-z\d](?:[\w.-]*[a-z\d])?)?", re.ASCII | re.IGNORECASE)

checks = Checks()


def _messages(record: Record) -> list[Object]:
    return [message for transcript in record.transcripts for message in transcript.messages]


@checks.add(
    "speaks-mcp",
    "MUST",
    "MCP versioning",
    "The server answers initialize or server/discover",
    before=Before(MODERN, "MUST", "MCP lifecycle"),
)
def _speaks_mcp(record: Record) -> Violations:
    yield record.absent


@checks.add("stdout-purity", "MUST", STDIO, "stdout holds only messages, as UTF-8 JSON, one a line")
def _stdout_purity(record: Record) -> Violations:
    return (line for transcript in record.transcripts for line in transcript.noise)


@checks.add("message-shape", "MUST", "JSON-RPC 4, 5", "A message is JSON-RPC 2.0; a response has result or error")
def _message_shape(record: Record) -> Violations:
    for message in _messages(record):
        yield mismatch(message, REQUEST if "method" in message else RESPONSE, "message")
        if "method" not in message and ("result" in message) == ("error" in message):
            yield f"not exactly one of result and error: {quote(message)}"


@checks.add("error-shape", "MUST", ERRORS, "An error has an integer code and a message")
def _error_shape(record: Record) -> Violations:
    for message in evidence(message for message in _messages(record) if "error" in message):
        yield mismatch(message["error"], ERROR, "error")


@checks.add("answered", "MUST", "JSON-RPC 5", "Every request gets a reply")
def _answered(record: Record) -> Violations:
    for transcript in record.transcripts:
        if not transcript.flooded:  # the reply may lie beyond what the runner read
            yield from (str(each) for each in transcript.exchanges if each.reply is None and not each.optional)


@checks.add("one-reply", "MUST", "JSON-RPC 5", "A response answers a request that is still open")
def _one_reply(record: Record) -> Violations:
    for transcript in record.transcripts:
        yield from (f"unasked for: {quote(each)}" for _, each in transcript.unclaimed if each.get("id") is not None)


@checks.add("notification-silence", "MUST", "JSON-RPC 4.1", "A notification gets no reply, even an unknown one")
def _notification_silence(record: Record) -> Violations:
    for transcript in record.transcripts:
        for at, response in transcript.unclaimed:
            if response.get("id") is None and (transcript.unusual_from is None or at < transcript.unusual_from):
                yield f"a response without an id: {quote(response)}"


@checks.add("id-echo", "MUST", "JSON-RPC 5", "A string or integer id comes back unchanged")
def _id_echo(record: Record) -> Violations:
    for exchange in evidence(record.labelled("unusual id")):
        sent = exchange.request["id"]
        if exchange.reply is None:
            yield f"no reply has the id {quote(sent)}"
        elif exchange.reply["id"] != sent:
            yield f"the id {quote(sent)} came back as {quote(exchange.reply['id'])}"


@checks.add("utf-8", "MUST", STDIO, "Input is read as UTF-8, and only a newline ends a line")
def _utf_8(record: Record) -> Violations:
    for exchange in evidence(record.labelled("non-ASCII id")):
        if exchange.reply is None:
            yield f"no reply has the id {quote(exchange.request['id'])}"


@checks.add("framing", "MUST", STDIO, "Messages are cut at newlines, however they are written")
def _framing(record: Record) -> Violations:
    return (str(each) for each in evidence(record.labelled("sharing a write", "split across writes")) if not each.reply)


@checks.add(
    "meta-keys", "MUST", "MCP base protocol, general fields", "A _meta key is a well-formed name", since="2025-06-18"
)
def _meta_keys(record: Record) -> Violations:
    metas = (dig(message, part, "_meta") for message in record.main.messages for part in ("result", "params"))
    keys = evidence((key for meta in metas for key in as_object(meta)), "the server sent no _meta")
    return (f"the key {quote(key)}" for key in keys if not META_KEY.fullmatch(key))


checks.add_refusal(
    "unknown-method", "MUST", ERRORS, "An unknown method gets -32601", METHOD_NOT_FOUND, ["unknown method"]
)
checks.add_refusal(
    "invalid-request",
    "SHOULD",
    ERRORS,
    "JSON that is no valid request gets -32600",
    INVALID_REQUEST,
    ["a request whose method is 1"],
)
checks.add_refusal(
    "parse-error", "SHOULD", ERRORS, "A line that is not JSON gets -32700", PARSE_ERROR, ["a line that is not JSON"]
)


@checks.add("survives-bad-lines", "advice", ADVICE, "The request after a bad line is served")
def _survives_bad_lines(record: Record) -> Violations:
    return (str(exchange) for exchange in evidence(record.labelled("after a bad line")) if exchange.reply is None)


@checks.add(
    "exit-at-eof",
    "SHOULD",
    STDIO,
    "The server exits promptly when its input ends",
    before=Before(MODERN, "advice", ADVICE),
)
def _exit_at_eof(record: Record) -> Violations:
    for transcript in evidence(each for each in record.transcripts if each.outlived_input is not None):
        if transcript.outlived_input:
            yield "still running after half of the timeout"
