"""The legacy era's own rules: the handshake, version negotiation, ping and batches."""

import re

from conformance.checks.check import Checks, Violations, evidence
from conformance.checks.schemas import schemas
from conformance.checks.validator import mismatch
from conformance.protocol import BATCHING, INVALID_REQUEST, LEGACY, UNPUBLISHED
from conformance.record import Record
from conformance.values import dig, quote

NEGOTIATION = "MCP lifecycle, version negotiation"

checks = Checks(until=LEGACY[-1])


@checks.add("initialize-result", "MUST", "MCP schema, InitializeResult", "initialize gives a well-formed result")
def _initialize_result(record: Record) -> Violations:
    for transcript in record.transcripts:
        for exchange in transcript.exchanges:
            if exchange.method == "initialize" and exchange.succeeded:
                yield mismatch(exchange.result, schemas(transcript.revision)["initialize"], "initialize: result")


@checks.add("version-echo", "MUST", NEGOTIATION, "A version that the server supports is echoed")
def _version_echo(record: Record) -> Violations:
    offered = [each.result.get("protocolVersion") for each in record.completed("initialize", "unknown version")]
    for exchange in evidence(
        each for each in record.labelled("initialize") if each.param("protocolVersion") in offered
    ):
        if exchange.result.get("protocolVersion") != (asked := exchange.param("protocolVersion")):
            yield f"the server offers {asked}, but asked for that, {exchange}"


@checks.add("counter-offer", "MUST", NEGOTIATION, "An unknown version gets a supported one in return")
def _counter_offer(record: Record) -> Violations:
    for exchange in evidence(record.labelled("unknown version")):
        offered = str(exchange.result.get("protocolVersion"))
        real = offered != UNPUBLISHED and re.fullmatch(r"\d{4}-\d\d-\d\d", offered)
        # The same page shows an error that lists the supported versions, so that is allowed too.
        if not real and not dig(exchange.reply, "error", "data", "supported"):
            yield f"asked for {UNPUBLISHED}, {exchange}"


@checks.add("newest-offer", "SHOULD", NEGOTIATION, "The version offered in return is the server's newest")
def _newest_offer(record: Record) -> Violations:
    offers = (exchange.result.get("protocolVersion") for exchange in record.completed("unknown version"))
    for offered in evidence((offer for offer in offers if offer in LEGACY), "the server made no counter-offer"):
        agreed = record.main.exchanges[0].result.get("protocolVersion")
        if agreed in LEGACY and offered < agreed:
            yield f"offered {quote(offered)}, though it also speaks {quote(agreed)}"


@checks.add("ping", "MUST", "MCP ping", "ping gets an empty result, also before the handshake")
def _ping(record: Record) -> Violations:
    for exchange in evidence(record.labelled("ping", "before the handshake")):
        if not exchange.succeeded or exchange.result.keys() - {"_meta", "resultType"}:
            yield str(exchange)


@checks.add(
    "batch", "MUST", f"MCP {BATCHING} base protocol, batching", f"At {BATCHING}, each request of a batch is answered"
)
def _batch(record: Record) -> Violations:
    members = evidence(record.labelled("in a batch", "after a batch"), f"the server does not speak {BATCHING}")
    return (f"at {BATCHING}, {member}" for member in members if member.reply is None)


checks.add_refusal(
    "empty-batch",
    "SHOULD",
    "JSON-RPC 6",
    f"At {BATCHING}, an empty batch gets -32600",
    INVALID_REQUEST,
    ["an empty batch"],
)
