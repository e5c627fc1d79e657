"""What tools, resources and prompts have in common: a function, and the one way by which it is called."""

from __future__ import annotations

import re
from functools import cache, partial

from jsonrpc_stdio import INTERNAL_ERROR, INVALID_PARAMS, RpcError

from ..errors import InvalidArguments, MissingCapability, ToolError, report
from ..protocol.revisions import MISSING_CAPABILITY
from ..schema.builder import is_foreign
from ..schema.parameters import Parameters
from ..schema.signature import Signature, docstring_lines, is_async
from .results import as_plain_json, json_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any, TypedDict

    from ..enforcement import Access, Permit
    from ..protocol.request import Request
    from ..protocol.revisions import Revision
    from ..schema.builder import Schema
    from .guard import Guard

    class Options(TypedDict, total=False):
        """The options that tools, resources and prompts share. `Tool` explains them."""

        title: str | None
        description: str | None
        input_schema: Schema | None
        needs: Access | None
        visible: Callable[[Any], bool] | None
        icons: Sequence[object] | None
        meta: dict[str, Any] | None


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
        if self.needs and (unknown := set(self.needs.arguments).difference(self.parameters.names)):
            raise TypeError(f"{signature.name}: `needs` names {min(unknown)!r}, which is not a parameter")

    def _document(self) -> tuple[str, Schema]:
        signature, lines = self.signature, docstring_lines(self.signature.doc)
        prose = "\n".join(lines).strip()
        descriptions: dict[str, str] = {}
        if len(lines) > 1 and (":" in prose or "--" in prose):
            # What a partial binds is hidden from the client, and so is what the docstring says of it.
            names = [*signature.bound, *(self.parameters.undescribed() if self._lists_arguments else ())]
            prose, descriptions = _docstring_splitter()(
                lines, {name: signature.annotations.get(name) for name in names}
            )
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
        return revision.trim(
            {
                "name": key,
                "title": self.options.get("title"),
                "description": self.description or None,
                **self._listing_fields(key, revision),
                "icons": self._icons,
                "_meta": self.options.get("meta"),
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
        if guard is None:
            keywords = parameters.load(parameters.check(arguments))
        else:
            permit = guard(request.principal)  # before the arguments are even looked at
            keywords = self._load_and_authorize(permit, parameters.check(arguments))
            if parameters.permit:
                keywords[parameters.permit] = permit
        if parameters.context:
            keywords[parameters.context] = context
        return keywords

    def _load_and_authorize(self, permit: Permit, arguments: dict[str, Any]) -> dict[str, Any]:
        """The paths that are checked are those that the function receives, since a validator may have changed them."""
        if not (self.needs and permit.operations.issuperset(self.needs.operations)):
            self.authorize(permit, self.parameters.by_name(arguments))  # it raises, before any validator has run
        try:
            keywords = self.parameters.load(dict(arguments))
        except InvalidArguments:
            # A validator's complaint could tell the caller what exists outside its scope.
            self.authorize(permit, self.parameters.by_name(arguments))
            raise
        return self.authorize(permit, keywords)

    def authorize(self, permit: Permit, arguments: dict[str, Any]) -> dict[str, Any]:
        """Gives the arguments with their paths normalised, or raises `Denied`. A default is checked like the rest."""
        assert self.needs  # see `check_guard`
        return permit.authorize(self.needs, self.parameters.with_defaults(arguments, self.needs.arguments))

    def fail(self, request: Request, error: BaseException) -> str:
        """Answers a call that raised: it returns a result, or else raises an `RpcError`."""
        raise to_rpc_error(request, error)


def own_form(value: Any) -> Any:
    """Gives a list for an iterator, our equivalent for an object of the official SDK or FastMCP, or else the value."""
    if type(value) is str or not is_foreign(type(value)):
        return list(value) if hasattr(value, "__next__") else value
    from .porting import translated

    return translated(value)


@cache
def _docstring_splitter() -> Callable[..., tuple[str, dict[str, str]]]:
    """Loads the parser when a docstring first needs it. An import statement for each tool would slow a long list."""
    from ..schema.docstrings import split_docstring

    return split_docstring


def icons_json(icons: Sequence[object]) -> list[dict[str, Any]]:
    """Gives the option `icons` as it is on the wire."""
    fields = [{} if isinstance(icon, str) else json_object(icon, "an icon") for icon in icons]
    if not all(isinstance(icon.get("src"), str) for icon in fields):
        raise TypeError('icons are a list of dicts, as in [{"src": "https://example.com/icon.png"}]')
    return fields


def json_object(value: Any, what: str) -> dict[str, Any]:
    """Gives an option that may be a mapping or the official SDK's object as it is on the wire."""
    if hasattr(value, "model_dump"):
        return dict(value.model_dump(mode="json", by_alias=True, exclude_none=True))
    if not hasattr(value, "items"):
        raise TypeError(f"{what} is a dict, or the official SDK's object, not a {type(value).__name__}")
    camel_case = partial(re.sub, r"(?<=[a-z])_([a-z])", lambda match: match[1].upper())
    return {camel_case(key): as_plain_json(member) for key, member in value.items() if member is not None}


def to_rpc_error(request: Request, error: BaseException) -> RpcError:
    """Gives what a client may know of an exception from the author's code."""
    if isinstance(error, MissingCapability) and request.revision.modern:
        return RpcError(MISSING_CAPABILITY, str(error), {"requiredCapabilities": error.required})
    if isinstance(error, ToolError):
        try:
            text = error.payload if isinstance(error.payload, str) else json_text(error.payload)
        except (TypeError, ValueError):
            text = str(error.payload)
        return RpcError(INVALID_PARAMS, text)
    if is_foreign(type(error)):
        from .porting import is_for_the_model

        if is_for_the_model(error):
            return RpcError(INVALID_PARAMS, str(error))
    # Its message could hold anything, so only the operator sees that.
    report(error)
    return RpcError(INTERNAL_ERROR, f"Internal error: {type(error).__name__}")
