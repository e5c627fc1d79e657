"""The model as a published JSON Schema: whole, or the part at a dotted path, cut down to a size."""

from __future__ import annotations

import json
import math
import re
from collections import deque
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from sovrium.errors import SovriumError
from sovrium.findings import nearest, quoted
from sovrium.model.app import APP
from sovrium.model.notation import ANY, DEFINITIONS, definition_name, resolved

if TYPE_CHECKING:
    from sovrium.model.notation import Schema

DIALECT = "https://json-schema.org/draft/2020-12/schema"


class UnknownPath(SovriumError):
    """A dotted path that leads nowhere. The message names the keys that would have led somewhere."""


def publish(path: str = "", size: float = math.inf) -> Schema:
    """The schema at a path, in about `size` characters. What does not fit is left open, and names its own path."""
    # Indexes are dropped, so that a finding's path can be asked for as it is.
    steps = [step for step in re.split(r"\.|\[\d*\]", path.strip()) if step and not step.isdigit()]
    return {"$schema": DIALECT, **_Publication(size).render(_find(steps), ".".join(steps))}


def _find(steps: list[str]) -> Schema:
    schemas = [APP]
    for depth, step in enumerate(steps):
        shapes = [shape for schema in schemas for shape in _shapes(schema)]
        branches = [shape["x-union"].branches for shape in shapes if "x-union" in shape]
        keys = [shape["properties"] for shape in shapes if "properties" in shape]
        maps = [
            shape["additionalProperties"]
            for shape in shapes
            if "properties" not in shape and shape.get("additionalProperties")
        ]
        found = (
            [each[step] for each in branches if step in each] or [each[step] for each in keys if step in each] or maps
        )
        if not found:
            raise UnknownPath(_no_such_step(steps[:depth], step, branches, keys))
        schemas = [schema for rank, schema in enumerate(found) if schema not in found[:rank]]
    return schemas[0] if len(schemas) == 1 else {"anyOf": schemas}


def _shapes(schema: Schema) -> Iterator[Schema]:
    """The schema, and all that can stand in its place or, if it is a list, in its items'."""
    yield schema
    inner = [resolved(schema)] if "$ref" in schema else schema.get("anyOf", [])
    for each in (*inner, *(schema[keyword] for keyword in ("items", "then", "else") if keyword in schema)):
        yield from _shapes(each)


def _no_such_step(steps: list[str], step: str, branches: list[dict[str, Schema]], keys: list[dict[str, Schema]]) -> str:
    where = quoted(".".join(steps)) if steps else "the root"
    key_names = list(dict.fromkeys(name for each in keys for name in each))
    variants = list(branches[0]) if branches else []
    message = f"There is no {quoted(step)} at {where}."
    if meant := nearest(step, variants + key_names):
        message += f" Did you mean '{meant}'?"
    message += f" Available keys: {', '.join(key_names)}." if key_names else " It has no keys of its own."
    return message + (f" Or name one variant: {', '.join(variants)}." if variants else "")


class _Publication:
    """Copies a schema breadth first. Each mapping starts as an open placeholder, and is filled in if there is room."""

    def __init__(self, size: float) -> None:
        self._room = size
        self._definitions: dict[str, Schema] = {}
        self._pending: deque[tuple[Schema, Schema, str]] = deque()

    def render(self, schema: Schema, path: str) -> Schema:
        top = self._copy(resolved(schema), path)
        self._room -= _size(top, *self._definitions.values())
        while self._pending:
            self._fill(*self._pending.popleft())
        return top | ({"$defs": self._definitions} if self._definitions else {})

    def _fill(self, placeholder: Schema, schema: Schema, path: str) -> None:
        defined, pending = len(self._definitions), len(self._pending)
        filled = self._expand(schema, path)
        cost = _size(filled, *list(self._definitions.values())[defined:]) - _size(placeholder)
        if cost <= self._room:
            self._room -= cost
            placeholder.clear()
            placeholder.update(filled)
            return
        while len(self._definitions) > defined:
            self._definitions.popitem()
        while len(self._pending) > pending:
            self._pending.pop()

    def _copy(self, schema: Schema, path: str) -> Schema:
        if "x-union" not in schema and "additionalProperties" not in schema:
            return self._expand(schema, path)
        placeholder = _placeholder(schema, path)
        self._pending.append((placeholder, schema, path))
        return placeholder

    def _expand(self, schema: Schema, path: str) -> Schema:
        copy: Schema = {keyword: value for keyword, value in schema.items() if not keyword.startswith("x-")}
        if "$ref" in schema and (name := definition_name(schema)) not in self._definitions:
            self._definitions[name] = {}  # claimed first, since a definition may refer to itself
            self._definitions[name] = self._copy(DEFINITIONS[name], path)
        for keyword in ("items", "then", "else"):
            if keyword in schema:
                copy[keyword] = self._copy(schema[keyword], path)
        if schema.get("additionalProperties"):
            copy["additionalProperties"] = self._copy(schema["additionalProperties"], f"{path}.*")
        if "properties" in schema:
            copy["properties"] = self._properties(schema["properties"], path)
        if "x-union" in schema:
            copy |= self._union(schema, path)
        elif "anyOf" in schema:
            copy["anyOf"] = [self._copy(alternative, path) for alternative in schema["anyOf"]]
        return copy

    def _properties(self, properties: dict[str, Schema], path: str) -> dict[str, Schema]:
        return {key: self._copy(member, f"{path}.{key}".lstrip(".")) for key, member in properties.items()}

    def _union(self, schema: Schema, path: str) -> Schema:
        """Keys that are the same in every branch are spelled out once, beside the branches."""
        first, *rest = [branch.get("properties", {}) for branch in schema["anyOf"]]
        shared = {
            key: member for key, member in first.items() if rest and all(each.get(key) is member for each in rest)
        }
        names = {id(branch): name for name, branch in reversed(schema["x-union"].branches.items())}
        copy: Schema = {"properties": self._properties(shared, path)} if shared else {}
        copy["anyOf"] = []
        for branch in schema["anyOf"]:
            own = branch | {"properties": branch["properties"] | dict.fromkeys(shared, ANY)} if shared else branch
            copy["anyOf"].append(self._expand(own, f"{path}.{names[id(branch)]}"))
        return {"type": "object", **copy}


def _placeholder(schema: Schema, path: str) -> Schema:
    description = schema.get("description", "")
    union = schema.get("x-union")
    if union is None:
        return {"type": "object", "description": f"{description} For its keys, ask for the path {path}".lstrip()}
    example = f"{path}.{next(iter(union.branches))}"
    return {
        "type": "object",
        "description": f"{description} For the keys of one {union.noun}, ask for its path, such as {example}".lstrip(),
        "properties": {union.tag: {"enum": list(union.branches)}},
        "required": [union.tag],
    }


def _size(*values: Any) -> int:
    return len(json.dumps(values))
