"""What tools, resources and prompts have in common: a function, and the one way by which it is called."""

from __future__ import annotations

from functools import cache

from jsonrpc_stdio import INTERNAL_ERROR, INVALID_PARAMS, RpcError

from ..errors import MissingCapability, ToolError, report
from ..protocol.revisions import MISSING_CAPABILITY
from ..schema.parameters import Parameters
from ..schema.signature import Signature, is_async, is_foreign

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    from ..protocol.request import Request
    from ..protocol.revisions import Revision
    from ..schema.builder import Schema
    from ..schema.docstrings import Docstring
    from .guard import Guard
    from .interfaces import Options


class Declaration:
    """What an author writes to give a function options. It is the public face of a `Feature`."""

    __slots__ = ("_feature",)
    _feature: Feature

    @property
    def function(self) -> Callable[..., Any]:
        """The function that was given."""
        return self._feature.function

    @property
    def description(self) -> str:
        """The description that clients are shown."""
        return self._feature.description

    @property
    def input_schema(self) -> Schema:
        """The JSON Schema of the arguments."""
        return self._feature.input_schema

    def __repr__(self) -> str:
        options = (f", {name}={value!r}" for name, value in self._feature.options.items())
        return f"{type(self).__name__}({self._feature.signature.name}{''.join(options)})"


class Feature:
    """A function, with what is needed to list it, to bind a call's arguments and to encode what it returns."""

    _OPTIONS = frozenset(("title", "description", "input_schema", "needs", "visible", "icons", "meta"))
    noun: str
    concurrent: bool | None = None
    timeout: float | None = None
    may_replay = True  # whether the function may be run again from the top, which is how it gets an answer
    lists_files = False  # whether it is a template that adds entries of its own to `resources/list`
    _lists_arguments = True

    def __init__(self, function: Callable[..., Any], options: Options) -> None:
        if options and (unknown := options.keys() - self._OPTIONS):
            from .porting import unknown_option

            raise unknown_option(self.noun.title(), min(unknown), self._OPTIONS)
        self.function = function
        self.options = options
        self.needs = options.get("needs")
        self.visible = options.get("visible")
        self.signature = signature = Signature(function)
        if signature.is_async_generator:
            raise TypeError(f"{signature.name} is an async generator: return a list, and report `context.progress`")
        if self.visible is not None and is_async(self.visible):
            raise TypeError(f"{signature.name}: `visible` cannot be async")
        self.parameters = Parameters(signature, options.get("input_schema"))
        # Nothing can be heard from, or said to, a plain function while it runs.
        self.is_plain = not (signature.may_await or self.parameters.context)
        self._icons = (icons := options.get("icons")) and icons_json(icons)
        self._documented: tuple[str, Schema] | None = None
        if self.needs:
            names = self.parameters.by_name(dict.fromkeys(self.parameters.keys))
            if unknown := set(self.needs.arguments).difference(names):
                raise TypeError(f"{signature.name}: `needs` names {min(unknown)!r}, which is not a parameter")

    def _document(self) -> tuple[str, Schema]:
        signature, descriptions = self.signature, {}
        prose = signature.doc.strip() if signature.doc else ""
        if "\n" in prose or prose[:1] == ":":  # only Sphinx's entries need no heading
            names = self.parameters.undescribed() if self._lists_arguments else ()
            if signature.bound:  # which is hidden from the client, and so is what the docstring says of it
                names = (*names, *signature.bound)
            docstring = _docstring_class()(signature.doc or "", names, signature.annotations)
            prose, descriptions = docstring.prose, docstring.described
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

    def check_guard(self, label: str, is_guarded: bool) -> None:
        """Raises unless the feature declares what it needs exactly when there is a guard to check it."""
        if is_guarded and self.needs is None:
            raise TypeError(f"{label} is on a guarded server, so it must declare `needs=Access(...)`")
        if not is_guarded and (self.needs or self.parameters.permit):
            raise TypeError(f"{label} expects a permit, but the server has no `guard` to check it")

    def check_key(self, key: str) -> None:
        """Raises if the feature cannot stand in a table under this name."""

    def describe(self, key: str, revision: Revision) -> dict[str, Any]:
        """The entry in a list result."""
        entry = {"name": key}
        if description := self.description:
            entry["description"] = description
        if options := self.options:
            entry |= revision.trim({"title": options.get("title"), "icons": self._icons, "_meta": options.get("meta")})
        return entry

    def to_result(self, request: Request, value: Any) -> str:
        """Turns the function's return value into the JSON text of an MCP result."""
        raise NotImplementedError

    def bind_arguments(
        self, request: Request, arguments: dict[str, Any], guard: Guard | None, context: object = None
    ) -> dict[str, Any]:
        """The function's keyword arguments, if the guard and the schema let the call through."""
        if guard is None:
            keywords = self.parameters.bind(arguments)
        else:
            assert self.needs  # see `check_guard`
            keywords = guard.bind(self.parameters, self.needs, request.principal, arguments)
        if self.parameters.context:
            keywords[self.parameters.context] = context
        return keywords

    def fail(self, request: Request, error: BaseException) -> str:
        """Answers a call that raised: it returns a result, or else raises an `RpcError`."""
        raise to_rpc_error(request, error)


@cache
def _docstring_class() -> type[Docstring]:
    """Loads the parser when a docstring first needs it. An import statement for each tool would slow a long list."""
    from ..schema.docstrings import Docstring

    return Docstring


def icons_json(icons: Sequence[object]) -> list[dict[str, Any]]:
    """Gives the option `icons` as it is on the wire."""
    from ..schema.serialization import json_object

    fields = [{} if isinstance(icon, str) else json_object(icon, "an icon") for icon in icons]
    if not all(isinstance(icon.get("src"), str) for icon in fields):
        raise TypeError('icons are a list of dicts, as in [{"src": "https://example.com/icon.png"}]')
    return fields


def to_rpc_error(request: Request, error: BaseException) -> RpcError:
    """Gives what a client may know of an exception from the author's code."""
    if isinstance(error, MissingCapability) and request.revision.modern:
        return RpcError(MISSING_CAPABILITY, str(error), {"requiredCapabilities": error.required})
    if isinstance(error, ToolError) and isinstance(error.payload, str):
        return RpcError(INVALID_PARAMS, error.payload)
    from ..schema.serialization import NotFinite, json_text

    if isinstance(error, ToolError):
        try:
            return RpcError(INVALID_PARAMS, json_text(error.payload))
        except (TypeError, ValueError):
            return RpcError(INVALID_PARAMS, str(error.payload))
    if is_foreign(type(error)):
        from .porting import is_for_the_model

        if is_for_the_model(error):
            return RpcError(INVALID_PARAMS, str(error))
    report(error)
    # A message that is not ours could hold anything, so only the operator sees that.
    cause = error if isinstance(error, NotFinite) else type(error).__name__
    return RpcError(INTERNAL_ERROR, f"Internal error: {cause}")
