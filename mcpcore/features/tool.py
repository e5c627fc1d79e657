"""A function that a model can call."""

from __future__ import annotations

from jsonrpc_stdio import extend

from ..protocol.revisions import MISSING_CAPABILITY
from ..schema.builder import JSON_TYPES, is_foreign, to_json
from ..schema.parameters import Returns
from .feature import Declaration, Feature, json_object, own_form, to_rpc_error
from .results import Block, Result, block_json, json_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection
    from typing import Any, Literal, Unpack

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
        annotations: object
        replay: bool
        task: bool | Literal["required", "deferred"]
        concurrent: bool | None
        timeout: float | None
        scopes: Collection[str] | None
        output_schema: Schema | None


_NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."
_SCALARS = {int, float, bool, type(None)}
_HINTS = {
    "read_only": "readOnlyHint",
    "destructive": "destructiveHint",
    "idempotent": "idempotentHint",
    "open_world": "openWorldHint",
}


class Tool(Declaration):
    """A function that a model can call, with options. A bare function is a tool with none.

    Args:
        function: A function, method, partial or callable object, plain or async.
        title: The name that a client shows to people.
        description: What the model is told about the tool. The default is the docstring.
        read_only: Tells the client that the tool changes nothing.
        destructive: Tells the client whether a change may destroy something. Clients assume that it may.
        idempotent: Tells the client that a second call with the same arguments changes nothing more.
        open_world: Tells the client whether the tool reaches outside its own data, as a web search does.
        annotations: The same four hints and a `title`, by MCP's names, as a mapping or the official SDK's object.
        replay: Says that the function may be run again from the top, which is how it gets an answer to a question.
            Say so only if it asks before it acts. A tool that is `read_only` or `idempotent` may ask without this.
        task: Whether a call runs in the background, as a task that the client polls. Clients without the tasks
            extension get an ordinary call, unless this is "required". With "deferred" the call is ordinary until the
            function calls `start_task`.
        concurrent: Whether calls of a plain function run side by side, on a pool of threads. The default is the
            server's.
        timeout: The seconds after which a call of an async or concurrent tool fails.
        scopes: The OAuth scopes that a caller over HTTP must all have. One who lacks any gets 403
            `insufficient_scope`, and can come back with a wider token. stdio has no tokens, and does not check them.
        input_schema: A JSON Schema for the arguments, in place of the one that the annotations give.
        output_schema: A JSON Schema for the result, in place of the return annotation's. `None` turns it off.
        needs: The `Access` that a guarded server checks before each call.
        visible: A plain function that takes a principal and says whether the tool exists for it.
        icons: The tool's icons, each a dict with a `src` and perhaps a `mimeType`, `sizes` and a `theme`.
        meta: The `_meta` of the tool's entry in a listing.
    """

    __slots__ = ()
    _feature: ToolFeature

    def __init__(self, function: Callable[..., Any], **options: Unpack[ToolOptions]) -> None:
        self._feature = ToolFeature(function, options)

    @property
    def output_schema(self) -> Schema | None:
        """The JSON Schema that the tool's results fit, if it has one."""
        return self._feature.returns.schema


class ToolFeature(Feature):
    """A tool as the engine sees it."""

    noun = "tool"
    _OPTIONS = Feature._OPTIONS.union(
        _HINTS, ("annotations", "replay", "task", "scopes", "output_schema", "concurrent", "timeout")
    )

    def __init__(self, function: Callable[..., Any], options: ToolOptions) -> None:
        super().__init__(function, options)
        self.concurrent = options.get("concurrent")
        self.timeout = options.get("timeout")
        if self.timeout is not None and not self.timeout > 0:
            raise ValueError(f"{self.signature.name}: a timeout is a number of seconds above 0")
        self._annotations = self._read_annotations(options) if options else {}
        is_harmless = True in (self._annotations.get("readOnlyHint"), self._annotations.get("idempotentHint"))
        self.may_replay = options.get("replay", is_harmless)
        self.scopes = scopes = options.get("scopes") or ()
        if scopes and (isinstance(scopes, str) or not all(map(_is_scope, scopes))):
            raise ValueError(f'{self.signature.name}: scopes are a list of words, as in scopes=["notes:write"]')
        self.task = options.get("task", False)
        if self.task not in (False, True, "required", "deferred"):
            raise ValueError(f'{self.signature.name}: `task` is True, False, "required" or "deferred"')
        if self.parameters.may_have_header:
            from ..protocol.headers import header_arguments

            try:
                header_arguments(self.input_schema)
            except ValueError as error:  # clients would drop the tool
                raise ValueError(f"{self.signature.name}: {error}") from None
        self.returns = Returns(self.signature, options.get("output_schema"), derive="output_schema" not in options)

    def _read_annotations(self, options: ToolOptions) -> dict[str, Any]:
        given = options.get("annotations")
        annotations = {} if given is None else json_object(given, "`annotations`")
        for option, hint in options.items():
            if option in _HINTS and hint is not None and annotations.setdefault(_HINTS[option], hint) != hint:
                raise TypeError(f"{self.signature.name}: `{option}` and `annotations` disagree")
        for key in _HINTS.values():
            if type(annotations.get(key, False)) is not bool:
                raise TypeError(f"{self.signature.name}: {key} is True or False")
        return annotations

    def check_key(self, key: str) -> None:
        if not 0 < len(key) <= 128 or key.strip(_NAME_CHARACTERS):
            raise ValueError(f"{key!r} cannot name a tool: use 1 to 128 letters, digits, '_', '-' and '.'")

    def _listing_fields(self, key: str, revision: Revision) -> dict[str, Any]:
        return {
            "inputSchema": self.input_schema,
            "outputSchema": self._output_schema(revision),
            "annotations": self._annotations if self._annotations and revision.has_tool_annotations else None,
        }

    def _output_schema(self, revision: Revision) -> Schema | None:
        """Before 2026-07-28, structured content is always an object."""
        return self.returns.schema if revision.modern or not self.returns.is_list else None

    def to_result(self, request: Request, value: Any) -> str:
        if self.returns.is_free:
            if type(value) is str:
                return request.encode_text(value)
            if type(value) in _SCALARS:
                return request.encode_text(str(value) if type(value) is int else json_text(value))
        if not isinstance(value, JSON_TYPES):
            value = own_form(value)
            if isinstance(value, Result | Block):
                return self._encode(request, value if isinstance(value, Result) else Result(value))
        if isinstance(value, (list, tuple)) and _holds_blocks(value):
            return self._encode(request, Result(*value))
        if self.returns.serialize:
            value = self.returns.serialize(value)
        while not isinstance(value, JSON_TYPES):
            value = to_json(value)
        text = value if isinstance(value, str) else json_text(value)
        is_structured = isinstance(value, dict) or (self.returns.is_list and isinstance(value, (list, tuple)))
        return self._with_structured(request, request.encode_text(text), value if is_structured else None, text)

    def _encode(self, request: Request, result: Result) -> str:
        text = json_text(result.structured)
        content = result.content or (() if result.structured is None else (text,))
        fields = {"content": [block_json(own_form(each), request.revision) for each in content]}
        if result.is_error:  # the TypeScript clients would hold structured content to the output schema even here
            return request.encode_result({**fields, "isError": True}, result.meta)
        return self._with_structured(request, request.encode_result(fields, result.meta), result.structured, text)

    def _with_structured(self, request: Request, encoded: str, value: object, text: str) -> str:
        """Checks the structured value, if there is one, and adds its JSON text to a result where the revision can."""
        revision = request.revision
        if self._output_schema(revision):
            self.returns.check(value, text)
        fits = value is not None and (revision.modern or (revision.has_structured_content and text.startswith("{")))
        return extend(encoded, "structuredContent", text) if fits else encoded

    def fail(self, request: Request, error: BaseException) -> str:
        """A tool's failure is a result, so that the model reads it and can try again."""
        refusal = to_rpc_error(request, error)
        if refusal.code == MISSING_CAPABILITY:
            raise refusal
        return self._encode(request, Result(refusal.message, is_error=True))


def _is_scope(word: str) -> bool:
    """Whether it is a scope-token of RFC 6749, which can stand in a header."""
    return bool(word) and all("!" <= character <= "~" and character not in '"\\' for character in word)


def _holds_blocks(items: list[Any] | tuple[Any, ...]) -> bool:
    kinds = set(map(type, items)).difference(JSON_TYPES)
    if kinds and any(map(is_foreign, kinds)):
        kinds = {type(own_form(item)) for item in items}
    return bool(kinds) and any(issubclass(kind, Block) for kind in kinds)
