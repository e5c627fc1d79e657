"""What tools, resources and prompts have in common: a function, and the one way by which it is called."""

from __future__ import annotations

import sys
import time

from jsonrpc_stdio import INTERNAL_ERROR, INVALID_PARAMS, RpcError

from .errors import MissingCapability, ToolError
from .parameters import Parameters
from .results import as_plain_json, json_text
from .revisions import MISSING_CAPABILITY
from .signature import Signature

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Coroutine
    from typing import Any, TypedDict, Unpack

    from .context import Context
    from .enforcement import Access, Permit
    from .request import Request
    from .revisions import Revision
    from .shapes import Schema

    class Options(TypedDict, total=False):
        title: str | None
        description: str | None  # in place of the docstring
        input_schema: Schema | None  # in place of the one that the annotations give
        needs: Access | None  # what a guarded server checks before each call
        visible: Callable[[Any], bool] | None  # for whom, by principal, it exists at all
        icons: list[dict[str, Any]] | None
        meta: dict[str, Any] | None


_OPTIONS = {"title", "description", "input_schema", "needs", "visible", "icons", "meta"}


class Feature:
    def __init__(self, function: Callable[..., Any], **options: Unpack[Options]) -> None:
        if options and (unknown := options.keys() - _OPTIONS):
            raise TypeError(f"{type(self).__name__}() has no option {unknown.pop()!r}")
        self.function = function
        self.options = options
        self.needs = options.get("needs")
        self.visible = options.get("visible")
        self.signature = Signature(function)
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
                **self._particulars(key, revision),
                "icons": options.get("icons"),
                "_meta": options.get("meta"),
            }
        )

    def _particulars(self, key: str, revision: Revision) -> dict[str, Any]:
        raise NotImplementedError

    def present(self, request: Request, value: Any) -> str:
        """What the function returned, as the JSON text of a result."""
        raise NotImplementedError

    def run(self, request: Request, arguments: dict[str, Any], context: Context | None = None) -> str:
        around = request.server.around
        if around is None:
            return self.present(request, self.function(**self.admit(request, arguments, context)))
        with around():
            return self.present(request, self.function(**self.admit(request, arguments, context)))

    def start(self, request: Request, arguments: dict[str, Any], context: Context | None) -> Coroutine[Any, Any, str]:
        """As `run`, for a function that may give a coroutine."""
        value = self.function(**self.admit(request, arguments, context))

        async def presented() -> str:
            return self.present(request, await value if hasattr(value, "__await__") else value)

        return presented()

    def admit(self, request: Request, arguments: dict[str, Any], context: Context | None) -> dict[str, Any]:
        """The function's keyword arguments, if the guard and the schema let the call through."""
        parameters = self.parameters
        if request.server.guard is None and self.needs is None:
            keywords = parameters.load(parameters.check(arguments))
        else:
            permit = self.permit(request)  # before the arguments are even looked at
            keywords = parameters.load(self.authorize(permit, parameters.check(arguments)))
            if parameters.permit:
                keywords[parameters.permit] = permit
        if parameters.context:
            keywords[parameters.context] = context
        return keywords

    def permit(self, request: Request) -> Permit:
        from .enforcement import admit

        guard = request.server.guard
        return admit(guard and guard(request.principal), time.time())

    def authorize(self, permit: Permit, arguments: dict[str, Any]) -> dict[str, Any]:
        if self.needs is None:
            raise TypeError(f"{self.signature.name} declares no `needs`, but the server now has a guard")
        return permit.authorize(self.needs, self._default_paths | arguments)

    def fail(self, request: Request, error: BaseException) -> str:
        """The answer to a call that raised: a result, or else an `RpcError` is raised."""
        if isinstance(error, MissingCapability) and request.revision.modern:
            raise RpcError(MISSING_CAPABILITY, str(error), {"requiredCapabilities": error.required})
        if isinstance(error, ToolError):
            if error.close:
                request.session.close_after(request)
            text = error.payload if isinstance(error.payload, str) else json_text(error.payload)
            return self._refusal(request, INVALID_PARAMS, text)
        # Its message could hold anything, so only the operator sees that.
        _report(error)
        return self._refusal(request, INTERNAL_ERROR, f"Internal error: {type(error).__name__}")

    def _refusal(self, request: Request, code: int, text: str) -> str:
        raise RpcError(code, text)


def _report(error: BaseException) -> None:
    """Prints the traceback from where the author's code begins."""
    frames = error.__traceback__
    while frames and frames.tb_next and frames.tb_frame.f_globals.get("__package__") == __package__:
        frames = frames.tb_next
    sys.excepthook(type(error), error.with_traceback(frames), frames)
