"""What a callable says about itself: parameters, annotations, docstring.

`inspect` would tell us too, but importing it takes longer than the whole of a server's start.
"""

from __future__ import annotations

from functools import cache, partial
from types import FunctionType, MethodType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType
    from typing import Any

# Code flags, as `inspect` documents them.
_VARARGS, _VARKEYWORDS, _COROUTINE = 0x04, 0x08, 0x80
_OTHER_SECTIONS = {"Returns:", "Raises:", "Yields:", "Example:", "Examples:", "Note:", "Notes:"}


class Signature:
    """The parameters that a caller can still pass by name, through any methods, partials and decorators."""

    def __init__(self, function: Any, *, strict: bool = True) -> None:
        self.bound: set[str] = set()  # named by a partial: the author's to set, never the client's
        self._doc = None
        given, offered, layers = 0, None, []
        while True:
            if isinstance(function, MethodType):
                function, given = function.__func__, given + 1
                continue
            if isinstance(function, partial):  # before `__wrapped__`, which would lead past what it binds
                self.bound.update(function.keywords)
                function, given = function.func, given + len(function.args)
                continue
            offered = offered or getattr(function, "__signature__", None)  # a decorator may fill a parameter itself
            if isinstance(function, FunctionType):
                layers.append(bool(function.__code__.co_flags & _COROUTINE))
                self._doc = self._doc or function.__doc__
            if hasattr(function, "__wrapped__"):
                function = function.__wrapped__
            elif isinstance(function, FunctionType):
                break
            elif callable(function) and isinstance(type(function).__call__, FunctionType):
                self._doc = self._doc or function.__call__.__doc__ or function.__doc__
                function = function.__call__
            else:
                raise TypeError(f"{function!r} is not a Python function, method, partial or callable object")

        self.is_async = layers[0]
        self.may_await = True in layers  # a plain decorator may hand on the coroutine, or run it itself
        code = function.__code__
        self.name = function.__qualname__
        self.namespace = function.__globals__
        self.annotations = function.__annotations__
        positional = code.co_varnames[: code.co_argcount]
        declared = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        if offered:
            self.bound.update(name for name in declared if name not in offered.parameters)
        self.names = [name for name in declared[min(given, len(positional)) :] if name not in self.bound]
        self.defaults = dict(zip(reversed(positional), reversed(function.__defaults__ or ()), strict=False))
        self.defaults.update(function.__kwdefaults__ or ())
        has_varargs = bool(code.co_flags & _VARARGS)
        self.rest = code.co_varnames[len(declared) + has_varargs] if code.co_flags & _VARKEYWORDS else None
        if strict and (given < code.co_posonlyargcount or has_varargs):
            name = code.co_varnames[len(declared) if has_varargs else given]
            raise TypeError(f"{self.name}: parameter {name!r} cannot be passed by name")

    def documentation(self) -> tuple[str, dict[str, str]]:
        """The docstring without its `Args:` section, and what that section says of each parameter."""
        first, *lines = (self._doc or "").strip().splitlines() or [""]
        margin = min((_indent(line) for line in lines if line.strip()), default=0)
        prose: list[str] = []
        described: dict[str, str] = {}
        name, entry_indent = None, None
        in_args = False
        for line in [first, *(line[margin:] for line in lines)]:
            text = line.strip()
            if text in ("Args:", "Arguments:", "Parameters:"):
                in_args = True
            elif not in_args:
                prose.append(line)
            elif not text:
                continue
            elif text in _OTHER_SECTIONS or _indent(line) < (entry_indent or 0):
                in_args = False
                prose.append(line)
            elif name is None or _indent(line) == entry_indent:
                label, _, description = text.partition(":")
                name, entry_indent = label.partition(" ")[0], _indent(line)
                described[name] = description.strip()
            else:
                described[name] = f"{described[name]} {text}".strip()
        return "\n".join(prose).strip(), described


def is_async(function: object) -> bool:
    """Whether a callable of any kind is known to return a coroutine."""
    try:
        return Signature(function, strict=False).is_async
    except TypeError:
        return False


def evaluate(annotation: Any, namespace: dict[str, Any]) -> Any:
    """An annotation as an object, whether or not it was written or stored as a string."""
    while isinstance(source := getattr(annotation, "__forward_arg__", annotation), str):
        annotation = eval(_compiled(source), namespace)
    return annotation


@cache
def _compiled(source: str) -> CodeType:
    return compile(source, "<annotation>", "eval")


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
