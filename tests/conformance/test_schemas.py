"""The runner's shapes and its small validator, against the official schemas and the JSON Schema test suite."""

import json

import jsonschema
import pytest

from conformance.checks.schemas import JSON_SCHEMA, schemas
from conformance.checks.validator import mismatch
from conformance.protocol import LEGACY, MODERN
from tests.support import SHARED, needs_shared

URI = "test://a"
NAMED = {"name": "n", "title": "t", "description": "d", "icons": [{"src": URI, "sizes": ["any"], "theme": "dark"}]}
NOTED = {"annotations": {"audience": ["user"], "priority": 0.5, "lastModified": "2025"}, "_meta": {}}
LOCATED = NAMED | NOTED | {"mimeType": "a/b"}
OBJECT = {"type": "object", "properties": {"a": {}}, "required": ["a"]}
TEXT = {"type": "text", "text": "t"}
CAPABILITIES = {"tools": {"listChanged": True}, "resources": {"subscribe": True}, "logging": {}, "completions": {}}
TOOL = NAMED | {"inputSchema": OBJECT, "outputSchema": OBJECT, "annotations": {"readOnlyHint": True}}
SAMPLES = [
    (
        "initialize",
        "InitializeResult",
        {"protocolVersion": "v", "capabilities": CAPABILITIES, "serverInfo": NAMED | {"version": "1"}},
    ),
    ("server/discover", "DiscoverResult", {"supportedVersions": ["v"], "capabilities": CAPABILITIES}),
    ("tools/list", "ListToolsResult", {"tools": [TOOL], "nextCursor": ""}),
    ("tools/call", "CallToolResult", {"content": [TEXT | NOTED], "isError": False, "structuredContent": {}}),
    ("tools/call", "CallToolResult", {"content": [{"type": "audio", "data": "", "mimeType": "a/b"}]}),
    ("tools/call", "CallToolResult", {"content": [{"type": "resource_link", "uri": URI, "name": "n", "size": 1}]}),
    ("tools/call", "CallToolResult", {"content": [{"type": "resource", "resource": {"uri": URI, "text": "t"}}]}),
    ("resources/list", "ListResourcesResult", {"resources": [LOCATED | {"uri": URI, "size": 1}]}),
    (
        "resources/templates/list",
        "ListResourceTemplatesResult",
        {"resourceTemplates": [LOCATED | {"uriTemplate": URI}]},
    ),
    ("resources/read", "ReadResourceResult", {"contents": [{"uri": URI, "blob": "AA==", "mimeType": "a/b"}]}),
    ("prompts/list", "ListPromptsResult", {"prompts": [NAMED | {"arguments": [{"name": "a", "required": True}]}]}),
    ("prompts/get", "GetPromptResult", {"messages": [{"role": "user", "content": TEXT}], "description": "d"}),
    ("completion/complete", "CompleteResult", {"completion": {"values": ["a"], "total": 1, "hasMore": False}}),
]


def mutations(value):
    """The value with one part removed, or replaced by one of another type."""
    yield from (None, 1.5, [])
    if isinstance(value, dict):
        for key in value:
            yield {other: value[other] for other in value if other != key}
            yield from (value | {key: changed} for changed in mutations(value[key]))
    elif isinstance(value, list):
        yield from ([changed] for changed in mutations(value[0]))


@needs_shared
@pytest.mark.parametrize("revision", [*LEGACY, MODERN])
def test_shapes_agree_with_the_official_schema(revision):
    official = json.loads((SHARED / f"mcp-schema/{revision}.json").read_bytes())
    section = "$defs" if "$defs" in official else "definitions"
    judged_apart = {"resultType": "complete", "ttlMs": 0, "cacheScope": "public"}
    samples = [sample for sample in SAMPLES if sample[1] in official[section]]
    assert len(samples) == len(SAMPLES) - 1
    for method, definition, sample in samples:
        validator = jsonschema.validators.validator_for(official)(official | {"$ref": f"#/{section}/{definition}"})
        for result in [sample, *(each for each in mutations(sample) if isinstance(each, dict))]:
            fault = mismatch(result, schemas(revision)[method], method)
            assert (fault is None) == validator.is_valid(result | judged_apart), (fault, result)


@needs_shared
def test_no_valid_value_or_schema_of_the_json_schema_suite_is_refused():
    groups = [
        group for path in (SHARED / "json-schema-tests").glob("*.json") for group in json.loads(path.read_bytes())
    ]
    assert groups
    for group in groups:
        assert mismatch(group["schema"], JSON_SCHEMA, "schema") is None, group["description"]
        for case in group["tests"]:
            if case["valid"] and "vocabulary" not in group["description"]:
                assert mismatch(case["data"], group["schema"], "data") is None, group["description"]


@pytest.mark.parametrize(
    ("value", "schema", "fault"),
    [
        (True, {"type": ["integer", "null"]}, "it is true, not of type integer or null"),
        ({"b": 1}, {"additionalProperties": False}, "it.b is not allowed"),
        ([{}], {"items": {"$ref": "#/$defs/a"}, "$defs": {"a": {"required": ["b"]}}}, 'it[0] lacks "b"'),
        ("abc", {"allOf": [{"maxLength": 2}]}, 'it is "abc", not within the maxLength of 2'),
        (
            {"contents": [{"uri": "a.txt", "text": ""}]},
            schemas(MODERN)["resources/read"],
            'it.contents[0].uri is "a.txt", not a URI',
        ),
        ({"content": [{"type": "image", "data": ""}]}, schemas(MODERN)["tools/call"], 'it.content[0] lacks "mimeType"'),
    ],
)
def test_a_mismatch_says_where_and_why(value, schema, fault):
    assert mismatch(value, schema, "it") == fault


def test_a_schema_without_end_is_given_up_on(monkeypatch):
    monkeypatch.setattr("conformance.checks.validator.MAX_STEPS", 10_000)
    doubling = {str(level): {"allOf": [{"$ref": f"#/$defs/{level + 1}"}] * 2} for level in range(60)}

    assert mismatch(1, {"$ref": "#"}, "it") is None
    assert mismatch(1, {"$ref": "#/$defs/0", "$defs": doubling}, "it") is None
