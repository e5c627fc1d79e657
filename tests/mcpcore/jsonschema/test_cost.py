"""Values that would take the validator hours, if it did needless work. A regression shows as a test that times out."""

import functools

import pytest

from mcpcore.jsonschema import Validator

pytestmark = pytest.mark.timeout(60)

SLOW_PATTERN = {"pattern": r"\S+@\S+"}
CHILD = {"properties": {"child": {"$ref": "#"}}}


def keywords(schema, value):
    return [violation.keyword for violation in Validator(schema).violations(value)]


@pytest.mark.parametrize(
    "schema",
    [
        {"maxLength": 254, **SLOW_PATTERN},
        {"allOf": [SLOW_PATTERN, {"maxLength": 254}]},
        {"anyOf": [SLOW_PATTERN, {"type": "null"}], "$ref": "#/$defs/short", "$defs": {"short": {"maxLength": 254}}},
        {"anyOf": [{"type": "string", "maxLength": 254}, {"type": "null"}], **SLOW_PATTERN},
        {"allOf": [SLOW_PATTERN, {"oneOf": [{"maxLength": 254}, {"anyOf": [{"maxLength": 0}, False]}]}]},
        {"if": {"type": "string"}, "then": {"maxLength": 254}, **SLOW_PATTERN},
        {"if": {"const": "a"}, "then": {"maxLength": 1}, "else": {"maxLength": 254}, **SLOW_PATTERN},
    ],
)
def test_a_string_that_is_too_long_is_not_searched(schema):
    assert keywords(schema, "a" * 1_000_000) == ["maxLength"]
    assert keywords(schema, "a") == ["pattern"]


def test_a_bound_on_one_alternative_does_not_hold_for_another():
    assert keywords({"anyOf": [{"maxLength": 2}, {"pattern": "^a"}]}, "aaaa") == []
    assert keywords({"if": {"pattern": "^b"}, "then": {"maxLength": 2}}, "aaaa") == []


def test_an_array_that_is_too_long_is_not_looked_into():
    assert keywords({"maxItems": 2, "uniqueItems": True, "items": {"type": "string"}}, [1, 1, 1]) == ["maxItems"]


def test_numbers_that_share_a_hash_are_told_apart_quickly():
    numbers = [index * (2**61 - 1) for index in range(100_000)]
    assert keywords({"uniqueItems": True}, numbers) == []


@pytest.mark.parametrize(
    "schema",
    [
        {"anyOf": [CHILD, {"required": ["other"]}], "unevaluatedProperties": False},
        {"allOf": [CHILD, dict(CHILD)]},
        {"if": CHILD, "then": CHILD, "else": CHILD},
        {**CHILD, "not": {"not": CHILD}},
        {**CHILD, "patternProperties": {"^c": {"$ref": "#"}}},
        {"dependentSchemas": {"child": CHILD}, **CHILD},
    ],
)
@pytest.mark.parametrize(("leaf", "is_valid"), [({}, True), (5, False)])
def test_a_recursive_schema_that_looks_twice_at_each_level(schema, leaf, is_valid):
    value = functools.reduce(lambda inner, _: {"child": inner}, range(40), leaf)
    found = keywords({"type": "object", **schema}, value)
    assert (not found) == is_valid
    assert "$ref" not in found, "the value was not too deep"


def test_a_recursive_array_that_is_looked_at_twice():
    schema = {"items": {"$ref": "#"}, "contains": {"$ref": "#"}, "unevaluatedItems": False}
    assert keywords(schema, functools.reduce(lambda inner, _: [inner], range(40), 1)) == []


@pytest.mark.parametrize("keyword", ["allOf", "anyOf"])
@pytest.mark.parametrize(("value", "expected"), [("", ["minLength"]), ({}, ["required"])])
def test_definitions_that_each_use_the_one_before_twice(keyword, value, expected):
    definitions = {f"d{n + 1}": {keyword: [{"$ref": f"#/$defs/d{n}"} for _ in "ab"]} for n in range(40)}
    definitions["d0"] = {"minLength": 1, "required": ["a"]}
    assert keywords({"$ref": "#/$defs/d40", "$defs": definitions, "unevaluatedProperties": False}, value) == expected
