"""A function that a model can call."""

from __future__ import annotations

import json
import re
from functools import cache
from types import NoneType

from ..protocol.revisions import MISSING_CAPABILITY
from .feature import Declaration, Feature, to_rpc_error

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, Unpack

    from ..protocol.request import Request
    from ..protocol.revisions import Revision
    from ..schema.builder import Schema
    from .interfaces import ToolOptions


_NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."
_SCOPE = r"[!#-\[\]-~]+"  # a scope-token of RFC 6749, which can stand in a header
# Return annotations that give neither a schema nor a serialiser.
_UNCHECKED = {None, str, int, float, bool, dict, "None", "str", "int", "float", "bool", "dict"}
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
        return self._feature.returns.schema if self._feature.returns else None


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
        self.scopes = options.get("scopes") or ()
        self.task = options.get("task", False)
        self.may_replay = False
        self._annotations: dict[str, Any] = {}
        if options:
            self._read_options(options)
        if self.parameters.may_have_header():
            from ..protocol.headers import header_arguments

            try:
                header_arguments(self.input_schema)
            except ValueError as error:  # clients would drop the tool
                raise ValueError(f"{self.signature.name}: {error}") from None
        self.returns = None
        hint, explicit = self.signature.annotations.get("return"), options.get("output_schema")
        if explicit is not None or type(hint) not in (type, str, NoneType) or hint not in _UNCHECKED:
            from mcpcore.schema.returns import Returns  # quicker to repeat than a relative import

            returns = Returns(self.signature, explicit, derive="output_schema" not in options)
            self.returns = returns if returns.schema or returns.serialize or returns.is_list else None

    def _read_options(self, options: ToolOptions) -> None:
        name = self.signature.name
        if self.timeout is not None and not self.timeout > 0:
            raise ValueError(f"{name}: a timeout is a number of seconds above 0")
        if isinstance(self.scopes, str) or not all(re.fullmatch(_SCOPE, scope) for scope in self.scopes):
            raise ValueError(f'{name}: scopes are a list of words, as in scopes=["notes:write"]')
        if self.task not in (False, True, "required", "deferred"):
            raise ValueError(f'{name}: `task` is True, False, "required" or "deferred"')
        hints = self._annotations
        if options.get("annotations") is not None:
            from ..schema.serialization import json_object

            hints |= json_object(options["annotations"], "`annotations`")
        for option, key in _HINTS.items():
            if (hint := options.get(option)) is not None and hints.setdefault(key, hint) != hint:
                raise TypeError(f"{name}: `{option}` and `annotations` disagree")
            if type(hints.get(key, False)) is not bool:
                raise TypeError(f"{name}: {key} is True or False")
        self.may_replay = options.get("replay", True in (hints.get("readOnlyHint"), hints.get("idempotentHint")))

    def check_key(self, key: str) -> None:
        if not 0 < len(key) <= 128 or key.strip(_NAME_CHARACTERS):
            raise ValueError(f"{key!r} cannot name a tool: use 1 to 128 letters, digits, '_', '-' and '.'")

    def describe(self, key: str, revision: Revision) -> dict[str, Any]:
        entry = super().describe(key, revision)
        entry["inputSchema"] = self.input_schema
        if self.returns:
            entry |= revision.trim({"outputSchema": self.returns.schema_for(revision.modern)})
        if self._annotations and revision.has_tool_annotations:
            entry["annotations"] = self._annotations
        return entry

    def to_result(self, request: Request, value: Any) -> str:
        if self.returns is None:
            if type(value) is str or type(value) is int or (type(value) is float and value - value == 0):
                return request.encode_text(str(value))
            if value is None or type(value) is bool:
                return request.encode_text(json.dumps(value))
        return _encoder()(request, value, self.returns)

    def fail(self, request: Request, error: BaseException) -> str:
        """A tool's failure is a result, so that the model reads it and can try again."""
        refusal = to_rpc_error(request, error)
        if refusal.code == MISSING_CAPABILITY:
            raise refusal
        return request.encode_result({"content": [{"type": "text", "text": refusal.message}], "isError": True})


@cache
def _encoder() -> Callable[..., str]:
    """Loads what encodes other results than text, when there first is one."""
    from .encoding import encode_tool_result

    return encode_tool_result
