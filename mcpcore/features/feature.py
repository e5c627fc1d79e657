"""What tools, resources and prompts have in common: a function, and the one way by which it is called."""

from __future__ import annotations

import time

from jsonrpc_stdio import INTERNAL_ERROR, INVALID_PARAMS, RpcError

from ..errors import MissingCapability, ToolError, report
from ..protocol.revisions import MISSING_CAPABILITY
from ..schema.parameters import Parameters
from ..schema.signature import Signature, is_async
from .results import as_plain_json, json_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any, TypedDict

    from ..enforcement import Access, Grant, Permit
    from ..protocol.request import Request
    from ..protocol.revisions import Revision
    from ..schema.builder import Schema

    Guard = Callable[[Any], Grant | Permit | None]

    class Options(TypedDict, total=False):
        """The options that tools, resources and prompts share. `Tool` explains them."""

        title: str | None
        description: str | None
        input_schema: Schema | None
        needs: Access | None
        visible: Callable[[Any], bool] | None
        icons: Sequence[object] | None
        meta: dict[str, Any] | None


class Feature:
    """A function, with what is needed to list it, to bind a call's arguments and to encode what it returns."""

    _OPTIONS = frozenset(("title", "description", "input_schema", "needs", "visible", "icons", "meta"))
    concurrent: bool | None = None
    timeout: float | None = None

    def __init__(self, function: Callable[..., Any], options: Options | None = None) -> None:
        options = options or {}
        if options and (unknown := options.keys() - self._OPTIONS):
            raise TypeError(f"{type(self).__name__}() has no option {unknown.pop()!r}")
        self.function = function
        self.options = options
        self.needs = options.get("needs")
        self.visible = options.get("visible")
        self.signature = Signature(function)
        if self.visible is not None and is_async(self.visible):
            raise TypeError(f"{self.signature.name}: `visible` cannot be async")
        self.parameters = Parameters(self.signature, options.get("input_schema"))
        # Nothing can be heard from, or said to, a plain function while it runs.
        self.is_plain = not (self.signature.may_await or self.parameters.context)
        self._documented: tuple[str, Schema] | None = None
        self._default_paths: dict[str, Any] = {}  # a path that the client leaves out is checked all the same
        for name in self.needs.arguments if self.needs else ():
            if name not in self.parameters.names:
                raise TypeError(f"{self.signature.name}: `needs` names {name!r}, which is not a parameter")
            if (path := self.parameters.defaults.get(name)) is not None:
                self._default_paths[name] = as_plain_json(path)

    def _document(self) -> tuple[str, Schema]:
        prose, descriptions = self.signature.documentation()
        self._documented = self.options.get("description") or prose, self.parameters.schema(descriptions)
        return self._documented

    @property
    def description(self) -> str:
        return (self._documented or self._document())[0]

    @property
    def input_schema(self) -> Schema:
        return (self._documented or self._document())[1]

    def is_visible(self, principal: object) -> bool:
        if self.visible is None:
            return True
        verdict = self.visible(principal)
        if hasattr(verdict, "__await__"):  # which would count as true
            raise TypeError(f"{self.signature.name}: `visible` cannot be async")
        return verdict

    def check_key(self, key: str) -> None:
        """Raises if the feature cannot stand in a table under this name."""

    def describe(self, key: str, revision: Revision) -> dict[str, Any]:
        """The entry in a list result."""
        options = self.options
        return revision.trim(
            {
                "name": key,
                "title": options.get("title"),
                "description": self.description or None,
                **self._listing_fields(key, revision),
                "icons": options.get("icons"),
                "_meta": options.get("meta"),
            }
        )

    def _listing_fields(self, key: str, revision: Revision) -> dict[str, Any]:
        raise NotImplementedError

    def to_result(self, request: Request, value: Any) -> str:
        """Turns the function's return value into the JSON text of an MCP result."""
        raise NotImplementedError

    def bind_arguments(
        self, request: Request, arguments: dict[str, Any], guard: Guard | None, context: object = None
    ) -> dict[str, Any]:
        """The function's keyword arguments, if the guard and the schema let the call through."""
        parameters = self.parameters
        if guard is None and self.needs is None:
            keywords = parameters.load(parameters.check(arguments))
        else:
            permit = self.permit(request, guard)  # before the arguments are even looked at
            keywords = parameters.load(self.authorize(permit, parameters.check(arguments)))
            if parameters.permit:
                keywords[parameters.permit] = permit
        if parameters.context:
            keywords[parameters.context] = context
        return keywords

    def permit(self, request: Request, guard: Guard | None) -> Permit:
        from ..enforcement import admit

        return admit(guard and guard(request.principal), time.time())

    def authorize(self, permit: Permit, arguments: dict[str, Any]) -> dict[str, Any]:
        if self.needs is None:
            raise TypeError(f"{self.signature.name} declares no `needs`, but the server now has a guard")
        return permit.authorize(self.needs, self._default_paths | arguments)

    def fail(self, request: Request, error: BaseException) -> str:
        """Answers a call that raised: it returns a result, or else raises an `RpcError`."""
        raise to_rpc_error(request, error)


def to_rpc_error(request: Request, error: BaseException) -> RpcError:
    """Gives what a client may know of an exception from the author's code."""
    if isinstance(error, MissingCapability) and request.revision.modern:
        return RpcError(MISSING_CAPABILITY, str(error), {"requiredCapabilities": error.required})
    if isinstance(error, ToolError):
        return RpcError(INVALID_PARAMS, error.payload if isinstance(error.payload, str) else json_text(error.payload))
    # Its message could hold anything, so only the operator sees that.
    report(error)
    return RpcError(INTERNAL_ERROR, f"Internal error: {type(error).__name__}")
