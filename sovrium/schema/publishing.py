"""Writes a part of the model as JSON Schema: whole for a program, or one level at a time for an assistant."""

from __future__ import annotations

import json
from collections import deque
from typing import Any

from sovrium.model.app import APP
from sovrium.model.releases import RELEASES, V18, held_release, spelled_release
from sovrium.model.shapes import (
    Choice,
    Either,
    Keyed,
    ListOf,
    MapOf,
    Marked,
    Named,
    Record,
    Rule,
    Shape,
    Tagged,
    Value,
    Wrapper,
    unwrapped,
)
from sovrium.walk import Node, walk

from . import guide
from .paths import Part, UnknownPath, find

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sovrium.loading import Config
    from sovrium.walk import WalkCache

Schema = dict[str, Any]

DIALECT = "https://json-schema.org/draft/2020-12/schema"
# An answer takes in the small mappings below its own level, which saves calls, until it has this many characters.
_FULL = 1800
_SMALL = 500
_FEW = 3  # variants, which an answer spells out; it only names more


def publish(config: Config, path: str = "") -> Schema:
    """All of the schema at a path, for the release or the releases that the config is written in."""
    held, spellings = _releases(config)
    is_mixed = len({each == V18 for each in spellings}) == 2
    release, parts = _find(path, held, None if is_mixed else spelled_release(spellings))
    return _Whole(release).document(parts)


def answer(config: Config, path: str = "", walked: WalkCache | None = None) -> Schema:
    """One level of the schema at a path. Each mapping that is left open names the path at which to ask for it."""
    held, spellings = _releases(config, walked)
    release, parts = _find(path, held, spelled_release(spellings))
    return _Level(release).document(parts)


def as_text(schema: object, indent: str = "\n") -> str:
    """JSON in which a schema with no other inside it takes one line, such as `"label": {"type": "string"}`."""
    inner = indent + "  "
    if type(schema) is dict and not {dict, list}.isdisjoint(map(type, schema.values())) and "enum" not in schema:
        lines, brackets = [f"{json.dumps(key)}: {as_text(value, inner)}" for key, value in schema.items()], "{}"
    elif type(schema) is list and dict in map(type, schema):
        lines, brackets = [as_text(item, inner) for item in schema], "[]"
    else:
        return json.dumps(schema)
    return f"{brackets[0]}{inner}{f',{inner}'.join(lines)}{indent}{brackets[1]}"


def _releases(config: Config, walked: WalkCache | None = None) -> tuple[str | None, list[str]]:
    held = held_release(config.project.environ)
    return held, [] if held else [release for _, release in walk(APP, Node(config.document), cache=walked)["spelling"]]


def _find(path: str, held: str | None, spelled: str | None) -> tuple[str | None, list[Part]]:
    """A project that is not held to a release may use what the other one has, and so may ask for it."""
    try:
        return held or spelled, find(path, held or spelled)
    except UnknownPath:
        for release in () if held else RELEASES:
            try:
                return release, find(path, release)
            except UnknownPath:
                continue
        raise


class _Publication:
    """A subclass says what becomes of a mapping that stands inside another."""

    def __init__(self, release: str | None) -> None:
        self._release = release

    def document(self, parts: list[Part]) -> Schema:
        release = f"release {self._release}" if self._release else f"releases {' and '.join(RELEASES)}"
        body = self._described(parts[0], top=True) if len(parts) == 1 else self._several(parts)
        return {"$schema": DIALECT, "$comment": f"Sovrium {release}", **body}

    def _several(self, parts: list[Part]) -> Schema:
        return {"anyOf": [self._described(part, top=False) for part in parts]}

    def _inner(self, shape: Shape, part: Part) -> Schema:
        raise NotImplementedError

    def _spells_out(self, variants: list[str]) -> bool:
        raise NotImplementedError

    def _described(self, part: Part, *, top: bool) -> Schema:
        return _taught(self._schema(part.shape, part, top=top), part, with_example=top)

    def _schema(self, shape: Shape, part: Part, *, top: bool) -> Schema:
        """`top` holds until the keys of the first mapping."""
        if isinstance(shape, Value):
            return dict(shape.schema)
        if isinstance(shape, Choice):
            return {"enum": shape.values_in(self._release)}
        if isinstance(shape, Named | Record | Keyed | Tagged) and not top:
            return self._inner(shape, part)
        if isinstance(shape, Wrapper):
            return _with_words(_said_by_mark(shape), self._schema(shape.inner, part, top=top))
        if isinstance(shape, ListOf):
            least = {"minItems": shape.least} if shape.least else {}
            return {"type": "array", **least, "items": self._schema(shape.item, part, top=top)}
        if isinstance(shape, MapOf):
            values = self._schema(shape.value, part.below("*", shape.value), top=top)
            keys = {"propertyNames": dict(shape.keys.schema)} if shape.keys else {}
            return {"type": "object", "additionalProperties": values, **keys}
        if isinstance(shape, Either | Keyed):
            schemas = [self._schema(each, part, top=top) for each in shape.alternatives if each.is_in(self._release)]
            required = [
                key for key in schemas[0].get("required", ()) if all(key in s.get("required", ()) for s in schemas)
            ]
            return (
                schemas[0] if len(schemas) == 1 else {"anyOf": schemas} | ({"required": required} if required else {})
            )
        if isinstance(shape, Record):
            return self._record(shape, part, Record())
        assert isinstance(shape, Tagged)
        return self._tagged(shape, part, Record())

    def _properties(self, shape: Record, part: Part, shown: Record) -> dict[str, Any]:
        """Keys that are `shown` beside a list of variants are not spelled out again in each."""
        return {
            key: {}
            if member is shown.members.get(key)
            else self._described(part.below(key, member), top=key == "props" and isinstance(member, Record))
            for key, member in shape.members_in(self._release).items()
        }

    def _record(self, shape: Record, part: Part, shown: Record) -> Schema:
        properties, required, sentences = self._properties(shape, part, shown), list(shape.required), []
        for rule in shape.rules:
            when, keys = (
                [term for term in terms.split() if _has(properties, term)] for terms in (rule.when, rule.keys)
            )
            if rule.release not in (None, self._release) or (rule.when and not when):
                continue
            if not rule.when and rule.least and len(keys) == 1:
                required += keys
            elif keys and (rule.when or len(keys) > 1):
                sentences.append(rule.sentence(lambda term: _has(properties, term)))
        schema = {"type": "object", "properties": properties, "additionalProperties": False}
        return _with_words(" ".join(sentences), schema | ({"required": required} if required else {}))

    def _tagged(self, shape: Tagged, part: Part, shown: Record) -> Schema:
        names = shape.names_in(self._release)
        common = Record(shape.common)
        schema: Schema = {
            "type": "object",
            "properties": {shape.tag: {"enum": names}} | self._properties(common, part, shown),
            "required": [shape.tag, *common.required],
        }
        branches = {name: unwrapped(branch) for name, branch in shape.branches.items() if name in names}
        if self._spells_out(names):
            schema["anyOf"] = [self._variant(part.below(name, branches[name], shape.noun), common) for name in names]
            return schema
        inner = {name: branch for name, branch in branches.items() if isinstance(branch, Tagged)}
        listed = [f"{name}: {' '.join(branch.names_in(self._release))}." for name, branch in inner.items()]
        listed += [
            f"{name} needs {', '.join(own)}."
            for name, branch in branches.items()
            if isinstance(branch, Record)
            and (own := [key for key in branch.required if key not in (*schema["required"], "props", "type")])
        ]
        steps = [*part.path, f"<{shape.tag}>", *{f"<{branch.tag}>" for branch in inner.values()}]
        words = f"For the other keys of each, and an example, ask for {'.'.join(steps)}."
        return _with_words(" ".join([words, *listed]), schema)

    def _variant(self, part: Part, shown: Record) -> Schema:
        shape = part.shape
        assert isinstance(shape, Record | Tagged)
        schema = self._record(shape, part, shown) if isinstance(shape, Record) else self._tagged(shape, part, shown)
        return _taught(schema, part, with_example=True)


class _Whole(_Publication):
    def __init__(self, release: str | None) -> None:
        super().__init__(release)
        self._definitions: dict[str, Schema] = {}
        self._asked: list[Part] = []

    def document(self, parts: list[Part]) -> Schema:
        self._asked = parts
        return super().document(parts) | ({"$defs": self._definitions} if self._definitions else {})

    def _schema(self, shape: Shape, part: Part, *, top: bool) -> Schema:
        """A named shape is always a reference, except where it is what was asked for."""
        return super()._schema(shape, part, top=top and (part in self._asked or not isinstance(shape, Named)))

    def _spells_out(self, variants: list[str]) -> bool:
        return True

    def _inner(self, shape: Shape, part: Part) -> Schema:
        if not isinstance(shape, Named):
            return self._schema(shape, part, top=True)
        if shape.name not in self._definitions:
            self._definitions[shape.name] = {}  # claimed first, since a definition may refer to itself
            self._definitions[shape.name] = self._schema(shape.inner, part, top=True)
        return {"$ref": f"#/$defs/{shape.name}"}


class _Level(_Publication):
    """Each inner mapping starts as a placeholder. The small ones are then filled in, breadth first."""

    def __init__(self, release: str | None) -> None:
        super().__init__(release)
        self._open: deque[tuple[Schema, Shape, Part]] = deque()

    def document(self, parts: list[Part]) -> Schema:
        document = super().document(parts)
        while self._open and len(json.dumps(document)) < _FULL:
            placeholder, shape, part = self._open.popleft()
            waiting = len(self._open)
            filled = self._schema(shape, part, top=True)
            if len(json.dumps(filled)) < _SMALL:
                said = placeholder.pop("description").removesuffix(_pointer(part)).strip()
                placeholder.update(_with_words(said, filled))
            else:
                while len(self._open) > waiting:
                    self._open.pop()
        return document

    def _several(self, parts: list[Part]) -> Schema:
        if len(parts) <= 2 * _FEW:
            return super()._several(parts)
        words = f"The variants differ here, and this is {'.'.join(parts[0].path)}."
        return _with_words(words, self._described(parts[0], top=True))

    def _spells_out(self, variants: list[str]) -> bool:
        return len(variants) <= _FEW

    def _inner(self, shape: Shape, part: Part) -> Schema:
        if isinstance(unwrapped(shape), Either):  # which may not be a mapping
            return {"description": _pointer(part)}
        placeholder = {"type": "object", "description": _pointer(part)}
        if isinstance(shape, Record):  # a named shape is shared by many positions, and is better read once
            self._open.append((placeholder, shape, part))
        return placeholder


def _pointer(part: Part) -> str:
    return f"Ask for {'.'.join(part.path)}."


def _has(properties: dict[str, Any], term: str) -> bool:
    return Rule.key_of(term) in properties


def _said_by_mark(shape: Wrapper) -> str:
    if not isinstance(shape, Marked):
        return ""
    if shape.mark == "usual":
        return f"One of {', '.join(shape.detail)}."
    return "A credential: write $env.NAME, not the value." if shape.mark == "secret" else ""


def _taught(schema: Schema, part: Part, *, with_example: bool) -> Schema:
    """The same schema, with what the guide has for its position."""
    if with_example and (example := guide.example(part)):
        return _with_words(guide.description(part), schema) | {"examples": [example]}
    return _with_words(guide.description(part), schema)


def _with_words(words: str, schema: Schema) -> Schema:
    """The same schema, with its description starting with these words."""
    if words:
        schema["description"] = f"{words} {schema.get('description', '')}".rstrip()
    return schema
