"""A function that a model can call."""

from __future__ import annotations

import json

from jsonrpc_stdio import extend

from ..protocol.revisions import MISSING_CAPABILITY
from ..schema.builder import SchemaBuilder, to_json
from ..schema.signature import evaluate
from .feature import Feature, to_rpc_error
from .results import JSON_TYPES, Block, Result, block_json, json_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection
    from typing import Any, Unpack

    from ..jsonschema import Validator
    from ..protocol.request import Request
    from ..protocol.revisions import Revision
    from ..schema.builder import Schema
    from .feature import Options

    class ToolOptions(Options, total=False):
        """The options of a tool. `Tool` explains them."""

        read_only: bool | None
        destructive: bool | None
        idempotent: bool | None
        open_world: bool | None
        concurrent: bool | None
        timeout: float | None
        scopes: Collection[str] | None
        output_schema: Schema | None


_NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."
_HINTS = {
    "read_only": "readOnlyHint",
    "destructive": "destructiveHint",
    "idempotent": "idempotentHint",
    "open_world": "openWorldHint",
}
_STRUCTURED_MARKS = ("__dataclass_fields__", "__required_keys__", "model_json_schema")


class Tool(Feature):
    """A function that a model can call, with options. A bare function is a tool with none.

    Args:
        function: A function, method, partial or callable object, plain or async.
        title: The name that a client shows to people.
        description: What the model is told about the tool. The default is the docstring.
        read_only: Tells the client that the tool changes nothing.
        destructive: Tells the client whether a change may destroy something. Clients assume that it may.
        idempotent: Tells the client that a second call with the same arguments changes nothing more.
        open_world: Tells the client whether the tool reaches outside its own data, as a web search does.
        concurrent: Whether calls of a plain function run side by side, on a pool of threads. The default is the
            server's.
        timeout: The seconds after which a call of an async or concurrent tool fails.
        scopes: The OAuth scopes that a caller over HTTP must all have. One who lacks any gets 403
            `insufficient_scope`, and can come back with a wider token. stdio has no tokens, and does not check them.
        input_schema: A JSON Schema for the arguments, in place of the one that the annotations give.
        output_schema: A JSON Schema for the result, in place of the one that the return annotation gives.
        needs: The `Access` that a guarded server checks before each call.
        visible: A plain function that takes a principal and says whether the tool exists for it.
        icons: The tool's icons, each a dict with a `src` and perhaps a `mimeType`, `sizes` and a `theme`.
        meta: The `_meta` of the tool's entry in a listing.
    """

    _OPTIONS = Feature._OPTIONS.union(_HINTS, ("output_schema", "concurrent", "timeout", "scopes"))

    def __init__(self, function: Callable[..., Any], **options: Unpack[ToolOptions]) -> None:
        super().__init__(function, options)
        self.concurrent = options.get("concurrent")
        self.timeout = options.get("timeout")
        if self.timeout is not None and not self.timeout > 0:
            raise ValueError(f"{self.signature.name}: a timeout is a number of seconds above 0")
        self.scopes = scopes = options.get("scopes") or ()
        if scopes and (isinstance(scopes, str) or not all(map(_is_scope, scopes))):
            raise ValueError(f'{self.signature.name}: scopes are a list of words, as in scopes=["notes:write"]')
        self._hints = {_HINTS[name]: hint for name, hint in options.items() if name in _HINTS and hint is not None}
        output_schema = options.get("output_schema")
        if output_schema is not None and output_schema.get("type") != "object":
            raise TypeError(f'{self.signature.name}: an output schema has "type": "object" at its root')
        self.output_schema = output_schema or self._schema_of_return_type()
        self._output_validator: Validator | None = None
        if self.output_schema:  # compiled now: if we refuse the schema, say so before the tool has acted
            from .. import jsonschema

            self._output_validator = jsonschema.Validator(self.output_schema)

    def _schema_of_return_type(self) -> Schema | None:
        try:
            hint = evaluate(self.signature.annotations.get("return"), self.signature.namespace)
            if hint is str or not any(hasattr(hint, mark) for mark in _STRUCTURED_MARKS):
                return None
            builder = SchemaBuilder(self.signature.namespace, output=True)
            schema, _ = builder.of(hint)
        except (TypeError, NameError, AttributeError):  # a schema for the result is a courtesy, not a need
            return None
        return builder.rooted(schema) if schema.get("type") == "object" else None

    def check_key(self, key: str) -> None:
        if not 0 < len(key) <= 128 or key.strip(_NAME_CHARACTERS):
            raise ValueError(f"{key!r} cannot name a tool: use 1 to 128 letters, digits, '_', '-' and '.'")

    def _listing_fields(self, key: str, revision: Revision) -> dict[str, Any]:
        fields = {"inputSchema": self.input_schema, "outputSchema": self.output_schema}
        if self._hints and revision.has_tool_annotations:
            fields["annotations"] = self._hints
        return fields

    def to_result(self, request: Request, value: Any) -> str:
        if type(value) is str and self.output_schema is None:
            return request.encode_text(value)
        if isinstance(value, Result):
            return self._encode(request, value)
        if isinstance(value, Block):
            return self._encode(request, Result(value))
        if not isinstance(value, JSON_TYPES):
            return self.to_result(request, to_json(value))
        if isinstance(value, dict):
            return self._encode(request, Result(structured=value))
        if isinstance(value, list | tuple) and any(issubclass(kind, Block) for kind in set(map(type, value))):
            return self._encode(request, Result(*value))
        if self.output_schema:
            return self._encode(request, Result(value))
        return request.encode_text(value if isinstance(value, str) else json_text(value))

    def _encode(self, request: Request, result: Result) -> str:
        revision = request.revision
        structured = json_text(result.structured)
        promised = None if result.is_error else self._output_validator
        if promised and (violations := promised.violations(json.loads(structured))):
            raise TypeError(f"{self.signature.name} broke its output schema: {violations[0]}")
        content = result.content or (() if result.structured is None else (structured,))
        fields: dict[str, Any] = {"content": [block_json(each, revision) for each in content]}
        if result.is_error:
            fields["isError"] = True
        encoded = request.encode_result(fields, result.meta)
        # The TypeScript clients hold structured content to the output schema even in an error.
        if result.is_error or not structured.startswith("{") or not revision.has_structured_content:
            return encoded
        return extend(encoded, "structuredContent", structured)

    def fail(self, request: Request, error: BaseException) -> str:
        """A tool's failure is a result, so that the model reads it and can try again."""
        refusal = to_rpc_error(request, error)
        if refusal.code == MISSING_CAPABILITY:
            raise refusal
        return self._encode(request, Result(refusal.message, is_error=True))


def _is_scope(word: str) -> bool:
    """Whether it is a scope-token of RFC 6749, which can stand in a header."""
    return bool(word) and all("!" <= character <= "~" and character not in '"\\' for character in word)
