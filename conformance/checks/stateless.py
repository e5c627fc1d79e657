"""The modern era's own rules: discovery, the envelope, result types, cache hints and error codes."""

import json

from conformance.checks.check import Checks, Violations, evidence
from conformance.checks.schemas import CACHE_HINTS, CAPABILITY_DATA, INPUT_REQUIRED, VERSION_DATA, schemas
from conformance.checks.validator import mismatch
from conformance.protocol import (
    CAPABILITIES_KEY,
    HEADER_MISMATCH,
    INVALID_PARAMS,
    LISTS,
    METHOD_NOT_FOUND,
    MISSING_CAPABILITY,
    MODERN,
    RESOURCE_NOT_FOUND,
    SERVER_KEY,
    UNPUBLISHED,
    UNSUPPORTED_VERSION,
)
from conformance.record import Record
from conformance.transcript import Exchange
from conformance.values import as_list, dig, quote

MAY_ASK = ("tools/call", "prompts/get", "resources/read")
DEFINED_CODES = (HEADER_MISMATCH, MISSING_CAPABILITY, UNSUPPORTED_VERSION)

checks = Checks(since=MODERN)


def _results(record: Record) -> list[Exchange]:
    """Results of modern methods; a removed method that still works is one fault, not many."""
    return evidence(each for each in record.exchanges if each.succeeded and each.label != "removed")


def _errors(record: Record) -> list[Exchange]:
    return evidence(each for each in record.exchanges if isinstance(each.code, int))


@checks.add("discover", "MUST", "MCP schema, DiscoverRequest", "server/discover gives versions and capabilities")
def _discover(record: Record) -> Violations:
    exchange = record.labelled("server/discover")[0]
    if not exchange.succeeded:
        yield str(exchange)
    elif fault := mismatch(exchange.result, schemas(MODERN)["server/discover"], "result"):
        yield fault
    elif MODERN not in as_list(exchange.result.get("supportedVersions")):
        yield f"supportedVersions lacks {MODERN}, at which the request was served"


@checks.add("discover-optional", "MUST", "MCP schema, DiscoverRequest", "Requests are served without discovery first")
def _discover_optional(record: Record) -> Violations:
    evidence(record.completed("tools/list"))
    return (str(exchange) for exchange in record.labelled("before discovery") if not exchange.succeeded)


checks.add_refusal(
    "envelope-required",
    "MUST",
    "MCP base protocol, _meta",
    "A request without a required _meta key gets -32602",
    INVALID_PARAMS,
    ["no protocolVersion", "no clientCapabilities"],
)


@checks.add("client-info-optional", "MUST", "MCP schema, RequestMetaObject", "A request without clientInfo is served")
def _client_info_optional(record: Record) -> Violations:
    evidence(record.completed("server/discover"))
    return (str(exchange) for exchange in evidence(record.labelled("no clientInfo")) if not exchange.succeeded)


@checks.add("unserved-version", "MUST", "MCP schema, RequestMetaObject", "An unserved version gets -32022 and the list")
def _unserved_version(record: Record) -> Violations:
    for exchange in record.labelled("unserved version"):
        data = dig(exchange.reply, "error", "data")
        if exchange.code == UNSUPPORTED_VERSION:
            yield mismatch(data, VERSION_DATA, "error.data")
            if dig(data, "requested") != UNPUBLISHED or not dig(data, "supported"):
                yield f"asked for {UNPUBLISHED}, {exchange}"
        elif exchange.code != METHOD_NOT_FOUND:  # a server without the method may say that first
            yield str(exchange)


@checks.add("handshake-refusal", "SHOULD", "MCP versioning", "A modern-only server tells initialize its versions")
def _handshake_refusal(record: Record) -> Violations:
    for exchange in evidence(filter(None, [record.refused_handshake]), "the server also speaks the legacy era"):
        if MODERN not in json.dumps(exchange.reply):
            yield str(exchange)


checks.add_refusal(
    "removed-methods",
    "SHOULD",
    "MCP schema, MethodNotFoundError",
    "ping, logging/setLevel and resources/subscribe get -32601",
    METHOD_NOT_FOUND,
    ["removed"],
)


@checks.add("result-type", "MUST", "MCP schema, Result", "Every result has a resultType that its method allows")
def _result_type(record: Record) -> Violations:
    for exchange in _results(record):
        allowed = ["complete", "input_required"] if exchange.method in MAY_ASK else ["complete"]
        if (found := exchange.result.get("resultType")) not in allowed:
            yield f"{exchange.method}: resultType is {quote(found)}"


@checks.add("server-info", "SHOULD", "MCP schema, ResultMetaObject", "Every result names the server in _meta")
def _server_info(record: Record) -> Violations:
    for exchange in _results(record):
        server = dig(exchange.result, "_meta", SERVER_KEY)
        yield mismatch(server, schemas(MODERN)["serverInfo"], f"{exchange.method}: serverInfo")


@checks.add("cache-hints", "MUST", "MCP caching", "Discovery, lists and reads have ttlMs, cacheScope")
def _cache_hints(record: Record) -> Violations:
    for exchange in evidence(record.completed("server/discover", "resources/read", *LISTS)):
        yield mismatch(exchange.result, CACHE_HINTS, f"{exchange.method}: result")


@checks.add("cache-scope", "MUST", "MCP caching", "Every page of a list has the same cacheScope")
def _cache_scope(record: Record) -> Violations:
    for pages in evidence((pages for pages in map(record.completed, LISTS) if len(pages) > 1), "no list has two pages"):
        if len(scopes := {quote(page.result.get("cacheScope")) for page in pages}) > 1:
            yield f"{pages[0].method} has {' and '.join(sorted(scopes))}"


@checks.add("input-required", "MUST", "MCP schema, InputRequiredResult", "input_required has requests or a state")
def _input_required(record: Record) -> Violations:
    asking = (each for each in record.exchanges if each.result.get("resultType") == "input_required")
    for exchange in evidence(asking, "the server asked for no input"):
        yield mismatch(exchange.result, INPUT_REQUIRED, f"{exchange.method}: result")


@checks.add("tampered-state", "SHOULD", "MCP multi round-trip requests", "An altered requestState is refused")
def _tampered_state(record: Record) -> Violations:
    # It is a MUST only if the state affects access or logic, which cannot be seen from outside.
    for exchange in evidence(record.labelled("altered state"), "no --call got a requestState"):
        if exchange.completed and not exchange.result.get("isError"):
            yield str(exchange)


@checks.add(
    "missing-capability",
    "MUST",
    "MCP schema, MissingRequiredClientCapabilityError",
    "Needing what the client did not declare gives -32021, naming it",
)
def _missing_capability(record: Record) -> Violations:
    undeclared = (each for each in record.exchanges if not each.param("_meta", CAPABILITIES_KEY))
    needy = (each for each in undeclared if each.code == MISSING_CAPABILITY or each.result.get("inputRequests"))
    for exchange in evidence(needy, "the server needed nothing of the client"):
        if exchange.succeeded:
            yield f"with no capability declared, {exchange}"
        else:
            yield mismatch(dig(exchange.reply, "error", "data"), CAPABILITY_DATA, "error.data")


@checks.add("no-server-requests", "MUST", "MCP transports", "The server sends no requests")
def _no_server_requests(record: Record) -> Violations:
    return (f"sent {quote(message)}" for message in record.main.messages if "method" in message and "id" in message)


@checks.add(
    "reserved-codes", "MUST", "MCP base protocol, error codes", "No -32002, nor an undefined code from -32020 to -32099"
)
def _reserved_codes(record: Record) -> Violations:
    for exchange in _errors(record):
        if exchange.code == RESOURCE_NOT_FOUND or (
            -32099 <= exchange.code <= -32020 and exchange.code not in DEFINED_CODES
        ):
            yield str(exchange)


@checks.add("retired-codes", "SHOULD", "MCP base protocol, error codes", "No code from -32000 to -32019")
def _retired_codes(record: Record) -> Violations:
    return (str(each) for each in _errors(record) if -32019 <= each.code <= -32000 and each.code != RESOURCE_NOT_FOUND)
