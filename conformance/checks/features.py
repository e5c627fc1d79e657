"""Capabilities against methods, pagination, resources, prompts and completion."""

from conformance.checks.check import ADVICE, Before, Checks, Violations, evidence, not_refused
from conformance.protocol import INVALID_PARAMS, LEGACY, LISTS, METHOD_NOT_FOUND, MODERN, RESOURCE_NOT_FOUND
from conformance.record import Record
from conformance.values import dig, quote

# Templates are left out: a server may have resources and no templates.
PROMISED = (
    "tools/list",
    "resources/list",
    "resources/read",
    "resources/subscribe",
    "resources/unsubscribe",
    "prompts/list",
    "prompts/get",
    "completion/complete",
    "logging/setLevel",
)
CAPABILITIES = "MCP server features, capabilities"
PAGINATION = "MCP pagination"
RESOURCE_ERRORS = "MCP resources, error handling"

checks = Checks()


@checks.add("declared-served", "MUST", CAPABILITIES, "The methods of a declared capability exist")
def _declared_served(record: Record) -> Violations:
    exchanges = evidence(record.labelled(*PROMISED), "the server declares nothing")
    return (str(exchange) for exchange in exchanges if exchange.code == METHOD_NOT_FOUND)


@checks.add("served-declared", "MUST", CAPABILITIES, "A feature that is offered is declared")
def _served_declared(record: Record) -> Violations:
    for exchange in evidence(record.labelled("undeclared"), "the server declares everything"):
        if exchange.method in LISTS:
            offered = exchange.result.get(LISTS[exchange.method])
        else:  # the first revision has completion, but no capability for it
            offered = record.main.revision > LEGACY[0] and dig(exchange.result, "completion", "values")
        if offered:
            yield str(exchange)


checks.add_refusal(
    "undeclared-refused",
    "SHOULD",
    "MCP schema, MethodNotFoundError",
    "A method of an undeclared capability gets -32601",
    METHOD_NOT_FOUND,
    ["undeclared"],
    since=MODERN,
)


@checks.add("pages-advance", "SHOULD", PAGINATION, "A cursor leads on, never back to itself")
def _pages_advance(record: Record) -> Violations:
    for pages in evidence((pages for pages in map(record.labelled, LISTS) if len(pages) > 1), "no list has two pages"):
        cursor = pages[-1].result.get("nextCursor")
        if not pages[-1].succeeded:
            yield f"with the server's own cursor, {pages[-1]}"
        elif cursor is not None and cursor in [page.param("cursor") for page in pages]:
            yield f"{pages[0].method} gave the cursor {quote(cursor)} twice"


checks.add_refusal("bad-cursor", "SHOULD", PAGINATION, "An invalid cursor gets -32602", INVALID_PARAMS, ["bad cursor"])
checks.add_schema("resources-list", "ListResourcesResult", "resources/list")
checks.add_schema("templates-list", "ListResourceTemplatesResult", "resources/templates/list")
checks.add_schema("resource-contents", "ReadResourceResult", "resources/read")


@checks.add(
    "unknown-resource",
    "MUST",
    RESOURCE_ERRORS,
    "An unknown resource gets -32602 (legacy: -32002)",
    before=Before(MODERN, "SHOULD", RESOURCE_ERRORS),
)
def _unknown_resource(record: Record) -> Violations:
    code = INVALID_PARAMS if record.main.revision == MODERN else RESOURCE_NOT_FOUND
    return not_refused(record.labelled("unknown resource"), code)


@checks.add("no-empty-contents", "MUST", RESOURCE_ERRORS, "An unknown resource is never empty contents", since=MODERN)
def _no_empty_contents(record: Record) -> Violations:
    return (str(each) for each in evidence(record.labelled("unknown resource")) if each.result.get("contents") == [])


checks.add_schema("prompts-list", "ListPromptsResult", "prompts/list")
checks.add_schema("prompt-messages", "GetPromptResult", "prompts/get")
checks.add_refusal(
    "bad-prompt",
    "SHOULD",
    "MCP prompts, error handling",
    "An unknown prompt, or a missing argument, gets -32602",
    INVALID_PARAMS,
    ["unknown prompt", "missing argument"],
)
checks.add_schema("completion", "CompleteResult", "completion/complete")
checks.add_refusal(
    "bad-completion",
    "SHOULD",
    "MCP completion, error handling",
    "Completing for an unknown prompt gets -32602",
    INVALID_PARAMS,
    ["unknown reference"],
    before=Before(LEGACY[1], "advice", ADVICE),
)
