"""Tools: their definitions, and the results of the calls that the user gave."""

import collections
import re
from collections.abc import Iterator
from typing import Any

from conformance.checks.check import Checks, Violations, evidence
from conformance.checks.schemas import JSON_SCHEMA
from conformance.checks.validator import mismatch
from conformance.protocol import INVALID_PARAMS, LEGACY, MODERN
from conformance.record import Record
from conformance.transcript import Exchange
from conformance.values import Object, as_list, as_object, dig, quote

TOOL_NAME = re.compile(r"[A-Za-z0-9_.-]{1,128}")
HTTP_TOKEN = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
DATA_KEYWORDS = ("const", "default", "enum", "examples")  # their values are no schemas
NAMING_KEYWORDS = ("properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions")
ERRORS = "MCP tools, error handling"

checks = Checks()


def _tools(record: Record) -> list[Any]:
    return evidence(record.listed("tools/list"), "the server lists no tools")


def _definition(record: Record, call: Exchange) -> Any:
    return next((tool for tool in record.listed("tools/list") if dig(tool, "name") == call.param("name")), None)


def _header_marks(schema: Any, *keywords: str) -> Iterator[tuple[Object, bool]]:
    """Each subschema that has the mark, and whether `properties` alone leads to it."""
    if "x-mcp-header" in as_object(schema):
        yield schema, set(keywords) == {"properties"}
    for keyword, value in as_object(schema).items():
        if keyword not in DATA_KEYWORDS:
            for member in as_object(value).values() if keyword in NAMING_KEYWORDS else as_list(value) or [value]:
                yield from _header_marks(member, *keywords, keyword)


checks.add_schema("tools-list", "ListToolsResult", "tools/list")


@checks.add(
    "list-without-params",
    "MUST",
    "MCP schema, ListToolsRequest",
    "tools/list is served without params",
    until=LEGACY[-1],
)
def _list_without_params(record: Record) -> Violations:
    evidence(record.completed("listed again"))
    return (str(exchange) for exchange in record.labelled("tools/list")[:1] if not exchange.succeeded)


@checks.add("tool-schemas", "MUST", "MCP tools, tool", "inputSchema and outputSchema are valid JSON Schema")
def _tool_schemas(record: Record) -> Violations:
    for tool in _tools(record):
        for key in ("inputSchema", "outputSchema"):
            yield mismatch(as_object(dig(tool, key)), JSON_SCHEMA, f"{quote(dig(tool, 'name'))}: {key}")


@checks.add("tool-names", "SHOULD", "MCP tools, tool names", "Tool names are unique and plain", since="2025-11-25")
def _tool_names(record: Record) -> Violations:
    for name, count in collections.Counter(str(dig(tool, "name")) for tool in _tools(record)).items():
        if count > 1:
            yield f"{quote(name)} is listed {count} times"
        if not TOOL_NAME.fullmatch(name):
            yield f"{quote(name)} does not match {TOOL_NAME.pattern}"


@checks.add("tool-order", "SHOULD", "MCP tools, capabilities", "Tools are listed in a stable order", since=MODERN)
def _tool_order(record: Record) -> Violations:
    first = [str(dig(tool, "name")) for tool in _tools(record)]
    second = [str(dig(tool, "name")) for tool in evidence(record.listed("tools/list", "listed again"))]
    if first != second and sorted(first) == sorted(second):  # the tools themselves may change
        yield f"{quote(first)}, then {quote(second)}"


@checks.add(
    "header-marks",
    "MUST",
    "MCP tools, x-mcp-header",
    "x-mcp-header is a unique token on a string, integer or boolean property",
    since=MODERN,
)
def _header_marks_valid(record: Record) -> Violations:
    by_tool = (list(_header_marks(dig(tool, "inputSchema"))) for tool in _tools(record))
    for marks in evidence(filter(None, by_tool), "no tool uses x-mcp-header"):
        uses = collections.Counter(str(mark["x-mcp-header"]).lower() for mark, _ in marks)
        for mark, reachable in marks:
            name = mark["x-mcp-header"]
            if not (isinstance(name, str) and HTTP_TOKEN.fullmatch(name)) or uses[name.lower()] > 1:
                yield f"{quote(name)} is not a unique token"
            for kind in as_list(mark.get("type")) or [mark.get("type")]:
                if kind in ("number", "object", "array"):
                    yield f"{quote(name)} marks an argument of type {kind}"
            if not reachable:
                yield f"{quote(name)} is not reached through properties alone"


checks.add_refusal(
    "unknown-tool",
    "SHOULD",
    ERRORS,
    "A call to an unknown tool, or without a name, gets -32602",
    INVALID_PARAMS,
    ["unknown tool", "no tool name"],
)
checks.add_schema("tool-result", "CallToolResult", "tools/call")


@checks.add("input-validation", "MUST", "MCP tools, security considerations", "Invalid arguments are refused")
def _input_validation(record: Record) -> Violations:
    # Only a missing argument is certain to be invalid: a server may read "5" as 5.
    def lacks_argument(call: Exchange) -> bool:
        required = as_list(dig(_definition(record, call), "inputSchema", "required"))
        return any(str(name) not in call.param("arguments") for name in required)

    for call in evidence(filter(lacks_argument, record.labelled("tools/call")), "no --call omits a required argument"):
        if call.completed and call.result.get("isError") is not True:
            yield f"without a required argument, {call}"


@checks.add(
    "output-schema",
    "MUST",
    "MCP tools, output schema",
    "A tool with an outputSchema gives structuredContent that fits it",
    since="2025-06-18",
)
def _output_schema(record: Record) -> Violations:
    calls = [call for call in record.completed("tools/call") if not call.result.get("isError")]
    promised = ((call, schema) for call in calls if (schema := dig(_definition(record, call), "outputSchema")))
    for call, schema in evidence(promised, "no --call got a result from a tool with an outputSchema"):
        name = f"{quote(call.param('name'))}: structuredContent"
        if "structuredContent" in call.result:
            yield mismatch(call.result["structuredContent"], schema, name)
        else:
            yield f"{name} is missing"


@checks.add(
    "structured-as-text",
    "SHOULD",
    "MCP tools, structured content",
    "structuredContent comes with a text block",
    since="2025-06-18",
)
def _structured_as_text(record: Record) -> Violations:
    structured = (call for call in record.completed("tools/call") if "structuredContent" in call.result)
    for call in evidence(structured, "no --call got structuredContent"):
        if not any(dig(block, "type") == "text" for block in as_list(call.result.get("content"))):
            yield f"{quote(call.param('name'))} gave no text"
