"""What a function can ask the client, and how each answer is read."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any, Generic

from ..errors import ToolError
from ..features.content import as_messages
from ..jsonschema import Validator
from ..schema.builder import SchemaBuilder

if TYPE_CHECKING:
    from typing_extensions import TypeVar  # for its `default`

    from ..protocol.request import Request
    from ..protocol.revisions import Revision
    from ..schema.builder import Load, Schema

    T = TypeVar("T", default=Any)
else:
    from typing import TypeVar

    T = TypeVar("T")

_FORM_TYPES = ("string", "number", "integer", "boolean", "array")
_FORM_FORMATS = ("date", "date-time", "email", "uri")


class InputRequest(Generic[T]):
    method: str

    def params(self, revision: Revision) -> dict[str, Any]:
        """The same each time that the function asks the same thing."""
        return {}

    def request_params(self, revision: Revision) -> dict[str, Any]:
        return self.params(revision)

    def missing_capabilities(self, request: Request) -> dict[str, object]:
        """The capabilities that the client would need and has not declared."""
        raise NotImplementedError

    def read(self, answer: dict[str, Any]) -> T:
        raise NotImplementedError

    def _check(self, value: object, schema: Schema) -> None:
        if violations := Validator(schema).violations(value):
            raise ToolError(f"The client's answer to {self.method} is malformed: {violations[0]}")


class Elicited(Generic[T]):
    """The user's answer: true if they accepted. `action` is "accept", "decline" or "cancel"."""

    def __init__(self, action: str, content: Any = None) -> None:
        self.action = action
        self.content: T = content

    def __bool__(self) -> bool:
        return self.action == "accept"


class Elicit(InputRequest[Elicited[Any]]):
    """A question for the user. `form` is a flat dataclass, TypedDict, Pydantic model or schema; none asks to confirm.

    A form must not ask for a secret: send the user to a `url` for that.
    """

    method = "elicitation/create"

    def __init__(self, message: str, form: Any = None, *, url: str | None = None) -> None:
        self._message = message
        self._url = url
        self._load: Load | None = None
        self._schema: Schema = form if isinstance(form, dict) else {"type": "object", "properties": {}}
        if form is not None and not isinstance(form, dict):
            schema, self._load = SchemaBuilder({}).of(form)
            if "properties" not in schema:
                raise TypeError(f"a form is a dataclass, a TypedDict, a Pydantic model or a schema, not {form!r}")
            self._schema = {key: schema[key] for key in ("type", "properties", "required") if key in schema}
            self._schema["properties"] = {
                name: _form_field(name, field) for name, field in schema["properties"].items()
            }

    def params(self, revision: Revision) -> dict[str, Any]:
        if self._url:
            return {"mode": "url", "message": self._message, "url": self._url}
        return {"message": self._message, "requestedSchema": self._schema}

    def request_params(self, revision: Revision) -> dict[str, Any]:
        needs_id = self._url and not revision.modern
        return self.params(revision) | ({"elicitationId": os.urandom(16).hex()} if needs_id else {})

    def missing_capabilities(self, request: Request) -> dict[str, object]:
        modes = request.client_capabilities.get("elicitation")
        mode, revision = "url" if self._url else "form", request.revision
        expressible = revision.has_url_elicitation if self._url else revision.has_elicitation
        if any(field.get("type") == "array" for field in self._schema.get("properties", {}).values()):
            expressible = revision.has_multi_select
        if isinstance(modes, dict) and mode in (modes or ["form"]) and expressible:
            return {}
        return {"elicitation": {mode: {}}}

    def read(self, answer: dict[str, Any]) -> Elicited[Any]:
        self._check(
            answer, {"properties": {"action": {"enum": ["accept", "decline", "cancel"]}}, "required": ["action"]}
        )
        if answer["action"] != "accept" or self._url:
            return Elicited(answer["action"])
        content = answer.get("content") or {}
        self._check(content, self._schema)
        if self._load is None:
            return Elicited("accept", content)
        try:
            return Elicited(
                "accept", self._load({key: content[key] for key in self._schema["properties"].keys() & content})
            )
        except (ValueError, OverflowError) as error:
            raise ToolError(f"The user's answer cannot be used: {error}") from None


def _form_field(name: str, schema: Schema) -> Schema:
    branches = [branch for branch in schema.get("anyOf", ()) if branch != {"type": "null"}]
    field = {key: value for key, value in schema.items() if key != "anyOf" and value is not None}
    field |= branches[0] if len(branches) == 1 else {}
    if field.get("format") not in _FORM_FORMATS:
        field.pop("format", None)
    if field.get("type") not in _FORM_TYPES or "enum" not in field.get("items", ["enum"]):
        raise TypeError(f"form field {name!r} is not a string, number, boolean, choice or list of choices")
    return field


class Sampled:
    """What the client's model said: its `text`, and the `content` blocks as they came."""

    def __init__(self, content: list[dict[str, Any]], model: str, stop_reason: str | None) -> None:
        self.content = content
        self.model = model
        self.stop_reason = stop_reason
        self.text = "".join(block.get("text", "") for block in content)


class Sample(InputRequest[Sampled]):
    """A prompt for the client's model: strings, blocks or `Message`s. `params` go as they are (`systemPrompt=...`)."""

    method = "sampling/createMessage"

    def __init__(self, *messages: object, max_tokens: int = 1000, **params: object) -> None:
        self._messages = messages
        self._params = {"maxTokens": max_tokens, **params}

    def params(self, revision: Revision) -> dict[str, Any]:
        return {"messages": as_messages(self._messages, revision), **self._params}

    def missing_capabilities(self, request: Request) -> dict[str, object]:
        declared = request.client_capabilities.get("sampling")
        needed: dict[str, object] = {"tools": {}} if "tools" in self._params else {}
        return {} if isinstance(declared, dict) and declared.keys() >= needed.keys() else {"sampling": needed}

    def read(self, answer: dict[str, Any]) -> Sampled:
        content = answer.get("content")
        blocks: list[Any] = content if isinstance(content, list) else [content]
        self._check(blocks, {"items": {"type": "object", "properties": {"text": {"type": "string"}}}})
        return Sampled(blocks, answer.get("model", ""), answer.get("stopReason"))


class Roots(InputRequest[list[dict[str, Any]]]):
    """Asks which folders the client works in."""

    method = "roots/list"

    def missing_capabilities(self, request: Request) -> dict[str, object]:
        return {} if "roots" in request.client_capabilities else {"roots": {}}

    def read(self, answer: dict[str, Any]) -> list[dict[str, Any]]:
        root = {"type": "object", "properties": {"uri": {"type": "string"}}, "required": ["uri"]}
        self._check(answer.get("roots"), {"type": "array", "items": root})
        return list(answer["roots"])
