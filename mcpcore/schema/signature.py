"""What a callable says about itself: its parameters, their annotations and defaults, and its docstring.

`inspect` would tell us too, but importing it takes longer than the whole of a server's start.
"""

from __future__ import annotations

import sys
from functools import cache, partial
from types import FunctionType, MethodType, UnionType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from types import CodeType
    from typing import Any

MCP_PACKAGES = ("mcp", "mcp_types", "fastmcp")
# Code flags, as `inspect` documents them.
_VARARGS, _VARKEYWORDS, _COROUTINE, _ASYNC_GENERATOR = 0x04, 0x08, 0x80, 0x200


class Signature:
    """The parameters that a caller can still pass by name, through any methods, partials and decorators.

    Attributes:
        bound: The parameters that a partial or a decorator sets. They are the author's, never the client's.
        rest: The name of a `**` parameter, if there is one.
        unnamed: The name of a parameter that can only be passed by position, if there is one.
    """

    def __init__(self, function: Any) -> None:
        self.bound: tuple[str, ...] = ()
        self.doc: str | None = None
        self.is_decorated = False
        given = given_to_offered = flags = outermost = 0
        offered = None
        while True:
            if isinstance(function, MethodType):
                function, given = function.__func__, given + 1
                continue
            if isinstance(function, partial):  # before `__wrapped__`, which would lead past what it binds
                self.bound += tuple(function.keywords)
                function, given = function.func, given + len(function.args)
                continue
            if offered is None:
                offered, given_to_offered = getattr(function, "__signature__", None), given
            if is_function := isinstance(function, FunctionType):
                code = function.__code__
                flags |= code.co_flags
                outermost = outermost or flags
                self.doc = self.doc or function.__doc__
            if hasattr(function, "__wrapped__"):
                function, self.is_decorated = function.__wrapped__, True
            elif is_function:
                break
            elif callable(function) and isinstance(type(function).__call__, FunctionType):
                self.doc = self.doc or function.__call__.__doc__ or function.__doc__
                function = function.__call__
            else:
                raise TypeError(f"{function!r} is not a Python function, method, partial or callable object")

        self.is_async = outermost & _COROUTINE != 0
        self.is_async_generator = outermost & _ASYNC_GENERATOR != 0
        self.may_await = flags & _COROUTINE != 0  # a plain decorator may hand on the coroutine, or run it itself
        self.code = code
        self.name = function.__qualname__
        self.namespace = function.__globals__
        if variables := getattr(function, "__type_params__", ()):
            self.namespace = self.namespace | {variable.__name__: variable for variable in variables}
        self.annotations = function.__annotations__
        variables, positional = code.co_varnames, code.co_argcount
        count = positional + code.co_kwonlyargcount
        self.names: Sequence[str] = variables[given and min(given, positional) : count]
        if self.bound:
            self.names = [name for name in self.names if name not in self.bound]
        self.defaults = {**(function.__kwdefaults__ or {})}
        if defaults := function.__defaults__:
            for index, default in enumerate(defaults, positional - len(defaults)):
                self.defaults[variables[index]] = default
        has_varargs = code.co_flags & _VARARGS != 0
        self.rest = variables[count + has_varargs] if code.co_flags & _VARKEYWORDS else None
        self.unnamed = None
        if given < code.co_posonlyargcount or has_varargs:
            self.unnamed = variables[count if has_varargs else given]
        if offered is not None:
            self.bound += tuple(name for name in variables[:count] if name not in offered.parameters)
            self._adopt(offered, given_to_offered)

    def _adopt(self, offered: Any, given: int) -> None:
        """Follows a decorator's `__signature__`, which may add parameters, remove them or change them."""
        self.names, self.rest, self.unnamed, self.defaults = [], None, None, {}
        self.annotations = dict(self.annotations)
        if offered.return_annotation is not offered.empty:
            self.annotations["return"] = offered.return_annotation
        for index, (name, parameter) in enumerate(offered.parameters.items()):
            if name in self.bound or (index < given and parameter.kind <= parameter.POSITIONAL_OR_KEYWORD):
                continue
            if parameter.kind is parameter.VAR_KEYWORD:
                self.rest = name
            elif parameter.kind in (parameter.POSITIONAL_ONLY, parameter.VAR_POSITIONAL):
                self.unnamed = name
            else:
                self.names = [*self.names, name]
            if parameter.annotation is not offered.empty:
                self.annotations[name] = parameter.annotation
            if parameter.default is not offered.empty:
                self.defaults[name] = parameter.default


def is_async(function: object) -> bool:
    """Whether a callable of any kind is known to be async."""
    try:
        signature = Signature(function)
    except TypeError:
        return False
    return signature.is_async or signature.is_async_generator


def evaluate(annotation: Any, namespace: dict[str, Any], *, thorough: bool = True) -> Any:
    """An annotation as an object, whether or not it was written or stored as a string.

    If it is `thorough`, it takes the time to find names that are imported only for type checkers.
    """
    imported: dict[str, Any] = {}
    while isinstance(source := getattr(annotation, "__forward_arg__", annotation), str):
        try:
            annotation = eval(_compiled(source), namespace | imported if imported else namespace)
        except NameError as error:
            if not thorough or error.name is None or error.name in imported:
                raise
            from .typing_imports import imported_for_typing

            imported[error.name] = imported_for_typing(error.name, namespace)
    return annotation


@cache
def _compiled(source: str) -> CodeType:
    """The first call of `compile` builds all the classes of `ast`, which takes half a millisecond. `eval` does not."""
    code: CodeType = eval(f"lambda: ({source})").__code__
    return code


def union_members(hint: Any) -> tuple[Any, ...]:
    is_union = isinstance(hint, UnionType) or (
        "typing" in sys.modules and getattr(hint, "__origin__", None) is sys.modules["typing"].Union
    )
    return hint.__args__ if is_union else ()


def is_foreign(cls: object) -> bool:
    """Whether this is a class of the official SDK or FastMCP, or one that derives from such a class."""
    return any(base.__module__.partition(".")[0] in MCP_PACKAGES for base in getattr(cls, "__mro__", ()))
