"""What a function can ask the client, and how each answer is read."""

from __future__ import annotations

import os
from copy import copy
from typing import TYPE_CHECKING, Any, Generic

from ..errors import ToolError
from ..features.prompt import as_messages
from ..features.results import Value
from ..jsonschema import Validator
from ..schema.builder import SchemaBuilder
from ..schema.coercion import explain_refusal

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
_SAMPLING_PARAMS = ("systemPrompt", "temperature", "stopSequences", "modelPreferences", "includeContext", "metadata")


class UnusableAnswer(ToolError):
    """The user accepted a form but filled it in wrongly, so `question` is to be asked."""

    def __init__(self, problem: str, question: InputRequest[Any]) -> None:
        super().__init__(f"The user's answer cannot be used: {problem}")
        self.question = question


class InputRequest(Generic[T]):
    """A question for the client, whose answer is read as a `T`."""

    method: str

    def params(self, revision: Revision) -> dict[str, Any]:
        """The parameters that are the same each time that the function asks the same thing."""
        return {}

    def request_params(self, revision: Revision) -> dict[str, Any]:
        """The parameters as they are sent."""
        return self.params(revision)

    def missing_capabilities(self, request: Request) -> dict[str, object]:
        """The capabilities that the client would need and has not declared."""
        raise NotImplementedError

    def read(self, answer: dict[str, Any]) -> T:
        """Turns the client's result into the answer that the function gets."""
        raise NotImplementedError

    def _check(self, value: object, schema: Schema) -> None:
        if violations := Validator(schema).violations(value):
            raise ToolError(f"The client's answer to {self.method} is malformed: {violations[0]}")


class Elicited(Value, Generic[T]):
    """The user's answer, which is true if they accepted.

    Attributes:
        action: "accept", "decline" or "cancel".
        content: The filled-in form, in the form's own type. It is `None` unless the user accepted.
    """

    def __init__(self, action: str, content: Any = None) -> None:
        self.action = action
        self.content: T = content

    def __bool__(self) -> bool:
        return self.action == "accept"


class Elicit(InputRequest[Elicited[Any]]):
    """A question for the user, for `Context.ask`. `Context.elicit` explains the arguments."""

    method = "elicitation/create"

    def __init__(self, message: str, form: Any = None, *, url: str | None = None) -> None:
        self._message = message
        self._url = url
        self._load: Load | None = None
        self._schema: Schema = form if isinstance(form, dict) else {"type": "object", "properties": {}}
        self._checked = self._schema  # what we check ourselves, which is not what Pydantic will
        if form is not None and not isinstance(form, dict):
            builder = SchemaBuilder({})
            own, self._load = builder.of(form)
            schema = builder.listed(own)
            if "properties" not in schema:
                raise TypeError(f"a form is a dataclass, a TypedDict, a Pydantic model or a schema, not {form!r}")
            self._checked = builder.rooted(own)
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
        self._check(content, {"type": "object"})
        if self._load:
            content = {key: value for key, value in content.items() if key in self._schema["properties"]}
        if violations := Validator(self._checked).violations(content):
            raise self._unusable(str(violations[0]))
        try:
            return Elicited("accept", self._load(content) if self._load else content)
        except (ValueError, ArithmeticError) as error:
            raise self._unusable(explain_refusal("", error).strip("\n-.: ").replace("\n- .", "; ")) from None

    def _unusable(self, problem: str) -> UnusableAnswer:
        again = copy(self)
        again._message = f"{self._message}\n\nThe last answer could not be used: {problem}"
        return UnusableAnswer(problem, again)


def _form_field(name: str, schema: Schema) -> Schema:
    branches = [branch for branch in schema.get("anyOf", ()) if branch != {"type": "null"}]
    if sorted(branch.get("type", "") for branch in branches) == ["number", "string"]:  # as for a `Decimal`
        branches = [{"type": "number"}]
    field = {key: value for key, value in schema.items() if key != "anyOf" and value is not None}
    field |= branches[0] if len(branches) == 1 else {}
    if field.get("format") not in _FORM_FORMATS:
        field.pop("format", None)
    if field.get("type") not in _FORM_TYPES or "enum" not in field.get("items", ["enum"]):
        raise TypeError(f"form field {name!r} is not a string, number, boolean, choice or list of choices")
    return field


class Sampled(Value):
    """What the client's model said.

    Attributes:
        text: The text of the answer.
        content: Its blocks, as they are on the wire.
        model: The name of the model.
        stop_reason: Why the model stopped, if the client says.
    """

    def __init__(self, content: list[dict[str, Any]], model: str, stop_reason: str | None) -> None:
        self.content = content
        self.model = model
        self.stop_reason = stop_reason
        self.text = "".join(block.get("text", "") for block in content)


class Sample(InputRequest[Sampled]):
    """A question for the client's model, for `Context.ask`. `Context.sample` explains the arguments."""

    method = "sampling/createMessage"

    def __init__(self, *messages: object, max_tokens: int = 1000, **params: object) -> None:
        if unknown := params.keys() - {*_SAMPLING_PARAMS, "_meta"}:
            raise ToolError(f"Sampling cannot take {min(unknown)!r} here, only {', '.join(_SAMPLING_PARAMS)}.")
        if any(map(_is_tool_use, messages)):
            raise ToolError("Sampling cannot take 'tool_use' or 'tool_result' content here.")
        self._messages = messages
        self._params = {"maxTokens": max_tokens} | {key: it for key, it in params.items() if it is not None}

    def params(self, revision: Revision) -> dict[str, Any]:
        return {"messages": as_messages(self._messages, revision), **self._params}

    def missing_capabilities(self, request: Request) -> dict[str, object]:
        declared = request.client_capabilities.get("sampling")
        wants_context = self._params.get("includeContext") not in (None, "none")
        needed: dict[str, object] = {"context": {}} if wants_context and request.revision.has_sampling_context else {}
        return {} if isinstance(declared, dict) and declared.keys() >= needed.keys() else {"sampling": needed}

    def read(self, answer: dict[str, Any]) -> Sampled:
        content = answer.get("content")
        blocks: list[Any] = content if isinstance(content, list) else [content]
        self._check(blocks, {"items": {"type": "object", "properties": {"text": {"type": "string"}}}})
        return Sampled(blocks, answer.get("model", ""), answer.get("stopReason"))


def _is_tool_use(part: object) -> bool:
    """Whether a message or its content, as a dict or as an object, belongs to sampling with tools."""
    if isinstance(part, list):
        return any(map(_is_tool_use, part))
    fields = part if isinstance(part, dict) else getattr(part, "__dict__", {})
    return fields.get("type") in ("tool_use", "tool_result") or (
        "content" in fields and _is_tool_use(fields["content"])
    )


class Roots(InputRequest[list[dict[str, Any]]]):
    """Asks which folders the client works in."""

    method = "roots/list"

    def missing_capabilities(self, request: Request) -> dict[str, object]:
        return {} if "roots" in request.client_capabilities else {"roots": {}}

    def read(self, answer: dict[str, Any]) -> list[dict[str, Any]]:
        root = {"type": "object", "properties": {"uri": {"type": "string"}}, "required": ["uri"]}
        self._check(answer.get("roots"), {"type": "array", "items": root})
        return list(answer["roots"])
