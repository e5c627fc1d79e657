"""Puts the faults that the walk found into words that say what belongs there."""

from __future__ import annotations

from sovrium.findings import Finding, is_padded, is_word, nearest, quoted
from sovrium.model.releases import REPLACEMENTS, V18, V26
from sovrium.model.shapes import BOUNDS, JSON_TYPES, Choice, Either, ListOf, Record, Value, unwrapped
from sovrium.walk import has

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from sovrium.model.shapes import Rule, Shape, Tagged
    from sovrium.walk import Fault, Node

_TYPE_NAMES = {
    "object": "a mapping (object)",
    "array": "a list (array)",
    "string": "a string",
    "boolean": "a boolean",
    "integer": "an integer",
    "number": "a number",
    "null": "null",
}
_MAY_BE_NEWER = f"It may be newer than our model, which ends at release {V26}."


def explain(faults: list[tuple[Node, Fault]], release: str) -> Iterator[Finding]:
    """A finding for each fault. What they list and suggest is of one release."""
    for node, fault in faults:
        if fault.kind == "value":
            yield _wrong_value(node, fault.shape, release)
        elif fault.kind == "unknown key":
            members = fault.shape.members
            accepted = list(fault.shape.members_in(release))
            yield _unknown_key(node, fault.subject, accepted, _note(fault.subject, members.get(fault.subject), release))
        elif fault.kind == "missing key":
            unknown = [key for key in node.value if key not in fault.shape.members]
            if not _misspelling(fault.subject, unknown):  # whose own finding suggests this key
                yield _missing_key(node, fault.subject, fault.shape.members[fault.subject], release)
        elif fault.kind == "bad key":
            message = (
                f"Expected {_words(fault.shape.keys, release)} as a key, but found {quoted(fault.subject, is_word)}."
            )
            yield Finding(node.path, message, key=fault.subject)
        elif fault.kind == "tag":
            yield _wrong_tag(node, fault.shape, release)
        else:
            yield _broken_rule(node, fault.shape, fault.subject, release)


def _misspelling(key: str, written: list[str]) -> str | None:
    return nearest(key, written[:100]) if written else None


def _note(name: str, known: Shape | None, release: str) -> str:
    """What else may explain an unknown key or type: that another release has it."""
    if release == V26 and name in REPLACEMENTS:
        return f"Release {V18} has it, and {V26} has `{REPLACEMENTS[name]}` in its place." if known else _MAY_BE_NEWER
    if known is not None:
        return f"SOVRIUM_RELEASE holds the project to {release}, and only another release has it."
    return _MAY_BE_NEWER if release == V26 else ""


def _unknown_key(node: Node, key: str, accepted: list[str], note: str) -> Finding:
    message = f"Unknown property {quoted(key, is_word)}."
    if key == "$ref":
        note = "To include a file, $ref must be the only key of its mapping."
    elif node.path == ("design",) and key in REPLACEMENTS:
        note = f"`design` has `{REPLACEMENTS[key]}` in its place."
    return Finding(node.path, message, accepted=accepted, written=key, key=key, note=note)


def _missing_key(node: Node, key: str, member: Shape, release: str) -> Finding:
    shape = unwrapped(member)
    accepted = shape.values_in(release) if isinstance(shape, Choice) else None
    return Finding(node.path, f"Missing key '{key}': {_words(shape, release)}.", accepted=accepted, note=shape.hint)


def _wrong_tag(node: Node, shape: Tagged, release: str) -> Finding:
    tag, accepted = node[shape.tag], shape.names_in(release)
    if tag.text is not None:
        message = f"Unknown {shape.noun} {quoted(tag.text)}."
        note = _note(tag.text, shape.branch(tag.text), release)
        if note == _MAY_BE_NEWER:  # a near miss is the likelier cause
            return Finding(tag.path, message, accepted=accepted, written=tag.text, otherwise=note)
        return Finding(tag.path, message, accepted=accepted, written=tag.text, note=note)
    if shape.tag in node:
        return Finding(tag.path, _expected(tag, "a string", _found(tag.value)), accepted=accepted)
    if misspelled := _misspelling(shape.tag, list(node.value)):
        return _unknown_key(node, misspelled, [shape.tag], "")
    return Finding(node.path, f"Missing key '{shape.tag}': the {shape.noun}.", accepted=accepted)


def _broken_rule(node: Node, shape: Record, rule: Rule, release: str) -> Finding:
    members, causes = shape.members_in(release), rule.when.split()

    def matters(term: str) -> bool:
        if term in causes:
            return "+" in term or has(node.value, term)
        return has(node.value, term) or (bool(rule.least) and (term not in shape.members or term in members))

    sentence = rule.sentence(matters)
    if rule.least and not any(has(node.value, term) and node.value.get(term) != [] for term in rule.keys.split()):
        only = f" '{rule.keys}'" if rule.keys in members else ""
        return Finding(node.path, f"Missing key{only}. {sentence}")
    return Finding(node.path, f"These keys do not go together. {sentence}")


def _wrong_value(node: Node, shape: Shape, release: str) -> Finding:
    value, text = node.value, node.text
    accepted = shape.values_in(release) if isinstance(shape, Choice) else None
    found = slip = ""
    if not shape.takes(value):
        found = _found(value)
        slip = _slip(value, shape) if node.path else _slip_of_the_file(value)
    elif accepted and text and is_word(text):
        found = f", but found {quoted(text)}"
    elif text and not accepted and text.endswith("\n"):
        slip = " It ends with a line break, as a block after > or | does. Write >- or |- there."
    elif text and not accepted and is_padded(text):
        slip = " It has white space before or after it."
    message = _expected(node, _words(shape, release), found) + slip
    return Finding(node.path, message, accepted=accepted, written=text if accepted else None, note=shape.hint)


def _expected(node: Node, wanted: str, found: str) -> str:
    key = next((step for step in reversed(node.path) if isinstance(step, str)), None)
    if key is None:
        return f"Expected {wanted} for the config{found}."
    return f"Expected {wanted} for {'' if node.path[-1] == key else 'an item of '}{quoted(key, is_word)}{found}."


def _found(value: object) -> str:
    return f", but found {_TYPE_NAMES[JSON_TYPES[type(value)]]}"


def _slip_of_the_file(value: object) -> str:
    if value is None:
        return " The file is empty. The least config is `name: my-app`."
    return " It is one YAML document, with keys such as name and tables."


def _slip(value: object, shape: Shape) -> str:
    if value is None:
        return " Leave out a key that has no value, and put quotes round a value that starts with #."
    if isinstance(value, str):
        is_number = shape.takes(1) and value.lstrip("-").replace(".", "", 1).isdigit()
        if shape.takes(True) and value.lower() in ("true", "false", "yes", "no", "on", "off"):
            return " Write true or false, without quotes."
        return " Write the number without quotes." if is_number else ""
    needs_quotes = isinstance(shape, Value) and shape.takes("") and isinstance(value, int | float)
    return " Put quotes round it." if needs_quotes else ""


def _words(wrapped: Shape, release: str) -> str:
    """What a shape takes, in words that can follow "Expected"."""
    shape = unwrapped(wrapped)
    if isinstance(shape, Either):
        return " or ".join(dict.fromkeys(_words(each, release) for each in shape.alternatives if each.is_in(release)))
    if isinstance(shape, Choice):
        values = shape.values_in(release)
        names = ", ".join(str(name).lower() if isinstance(name, bool) else repr(name) for name in values)
        return f"one of {names}" if len(values) > 1 else names
    schema: dict[str, Any] = shape.schema if isinstance(shape, Value) else {"type": "object"}
    if isinstance(shape, ListOf):
        schema = {"type": "array"} | ({"minItems": shape.least} if shape.least else {})
    kinds = schema.get("type")
    if not isinstance(kinds, str):
        return " or ".join(_TYPE_NAMES[kind] for kind in kinds) if kinds else "any value"
    noun = f"a string ({schema['title']})" if "title" in schema else _TYPE_NAMES[kinds]
    bounds = [
        f"{words} {schema[keyword]}{unit}{'s' if unit and schema[keyword] != 1 else ''}"
        for keyword, (_, words, unit) in BOUNDS.items()
        if keyword in schema
    ]
    return f"{noun} of {' and '.join(bounds)}" if bounds else noun
