import json
import re

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mcpcore.jsonschema import UnsupportedSchema, Validator
from tests.support import SHARED, needs_shared

REFUSED = {
    "validate definition against metaschema": "remote $ref",
    "remote ref, containing refs itself": "remote $ref",
    "unevaluatedItems with $dynamicRef": "$dynamic",
    "unevaluatedProperties with $dynamicRef": "$dynamic",
}


def report(schema, value):
    return [str(violation) for violation in Validator(schema).violations(value)]


@needs_shared
def test_every_official_case_gets_its_verdict_or_is_refused_by_name():
    groups = [
        group for file in (SHARED / "json-schema-tests").glob("*.json") for group in json.loads(file.read_bytes())
    ]
    assert len(groups) > 300
    wrong = []
    for group in groups:
        if group["description"] in REFUSED:
            with pytest.raises(UnsupportedSchema, match=re.escape(REFUSED[group["description"]])):
                Validator(group["schema"])
            continue
        validator = Validator(group["schema"])
        for case in group["tests"]:
            if case["valid"] == bool(validator.violations(case["data"])):
                wrong.append((group["description"], case["description"]))
    assert wrong == []


def test_every_violation_comes_with_its_path_and_without_the_value():
    row = {"properties": {"age": {"minimum": 0}, "role": {"enum": ["a", "b"]}}, "required": ["age"]}
    schema = {"properties": {"rows": {"items": row}}, "additionalProperties": False}
    assert report(schema, {"rows": [{"age": -7}, {"role": "hunter2"}], "extra": "hunter2"}) == [
        "rows[0].age: expected at least 0",
        'rows[1].role: expected one of "a", "b"',
        "rows[1]: missing key 'age'",
        "unknown key 'extra'",
    ]


def closed(required, **properties):
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


SHAPES = {
    "anyOf": [
        closed(["type", "radius"], type={"const": "circle"}, radius={"type": "number"}),
        closed(["type", "side"], type={"const": "square"}, side={"type": "number"}),
        closed(["use"], use={"type": "string"}),
        {"type": "string"},
    ]
}


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ({"type": "square", "side": "2"}, "side: expected number"),
        ({"type": "sqare", "side": 2}, 'type: expected one of "circle", "square"'),
        ({"side": 2}, "missing key 'type'"),
        ({"use": 1}, "use: expected string"),
        ({"use": "x", "size": 1}, "unknown key 'size'"),
        (5, "expected object or string"),
    ],
)
def test_one_mistake_in_a_union_is_one_violation(value, expected):
    assert report(SHAPES, value) == [expected]


@pytest.mark.parametrize(
    ("schema", "named"),
    [
        ({"properties": {"a": {"nullable": True}}}, "nullable"),
        ({"$defs": {"unused": {"minLenght": 1}}}, "minLenght"),
        ({"$schema": "http://json-schema.org/draft-07/schema#"}, "draft-07"),
        ({"$ref": "#/$defs/gone"}, "leads nowhere"),
        ({"items": [{}]}, "items"),
        ({"properties": {"a": 1}}, "not int"),
        ({"dependentRequired": {"a": 2}}, "dependentRequired"),
        ({"type": "text"}, "text"),
        ({"pattern": "("}, "pattern"),
        ({"pattern": r"\p{Klingon}"}, "Klingon"),
    ],
)
def test_what_cannot_be_judged_is_refused_by_name(schema, named):
    with pytest.raises(UnsupportedSchema, match=named):
        Validator(schema).violations("")


@pytest.mark.parametrize(
    ("pattern", "text", "matches"),
    [
        ("^a$", "a\n", False),
        (r"^\d$", "\u0663", False),
        (r"^\s[\s]$", "\xa0\ufeff", True),
        (r"^[\S]$", "\xa0", False),
        (r"^\uD83D\uDE00\u{1F600}$", "😀😀", True),
        ("^.$", "\r", False),
        ("^[$.[]+$", "$.[", True),
        ("^(?<year>[0-9]+)(?<!0)$", "2027", True),
        ("^[^]$", "\n", True),
    ],
)
def test_patterns_are_read_as_ecmascript_reads_them(pattern, text, matches):
    assert (report({"pattern": pattern}, text) == []) == matches


def test_endless_nesting_is_a_violation_and_not_a_crash():
    value = []
    for _ in range(5000):
        value = [value]
    assert "nested too deeply" in report({"items": {"$ref": "#"}}, value)[0]
    assert "nested too deeply" in report({"$ref": "#"}, 1)[0]


KEYS = st.sampled_from("abc")
VALUES = st.recursive(
    st.sampled_from([None, True, 0, 1, 1.0, 2.5, "", "x", "y"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=5,
)
TAGGED = st.fixed_dictionaries(
    {"properties": st.dictionaries(KEYS, st.sampled_from([{"const": "x"}, {"const": "y"}, {"enum": ["x", "y", ""]}]))},
    optional={"required": st.lists(KEYS, unique=True), "additionalProperties": st.booleans()},
)
SCHEMAS = st.recursive(
    st.booleans() | TAGGED | st.fixed_dictionaries({"type": st.sampled_from(["object", "integer", "string", "array"])}),
    lambda inner: (
        st.dictionaries(st.sampled_from(["anyOf", "oneOf", "allOf"]), st.lists(inner, min_size=1, max_size=3))
        | st.dictionaries(st.sampled_from(["not", "if", "then", "items", "unevaluatedProperties"]), inner, max_size=2)
    ),
    max_leaves=6,
)


@settings(max_examples=150)
@given(SCHEMAS, st.lists(VALUES | st.dictionaries(KEYS, st.sampled_from("xyz")), min_size=4, max_size=8))
def test_shortcuts_through_unions_never_change_the_verdict(schema, values):
    ours, theirs = Validator(schema), jsonschema.Draft202012Validator(schema)
    assert [not ours.violations(value) for value in values] == [theirs.is_valid(value) for value in values]
