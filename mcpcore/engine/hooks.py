"""What `around` and `lifespan` have in common: the author gives a function that makes a context manager."""

from __future__ import annotations

from functools import partial

from ..schema.signature import Signature

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_GENERATOR, _COROUTINE, _ASYNC_GENERATOR = 0x20, 0x80, 0x200  # code flags, as `inspect` documents them


class Hook:
    """Makes a context manager. `is_async` is `None` where only making one would tell, as with a lambda."""

    def __init__(self, option: str, function: Callable[..., Any]) -> None:
        if not callable(function):
            raise TypeError(f"`{option}` is a function that gives a context manager, not {type(function).__name__}")
        self._function = inner = function
        while isinstance(inner, partial):
            inner = inner.func
        if _flags(inner) & _GENERATOR:
            raise TypeError(f"`{option}` gives a context manager: decorate it with @contextlib.contextmanager")
        if _flags(inner) & (_COROUTINE | _ASYNC_GENERATOR):
            raise TypeError(f"`{option}` gives a context manager: yield in it, under @contextlib.asynccontextmanager")
        while hasattr(inner, "__wrapped__"):
            inner = inner.__wrapped__
        self.is_async: bool | None = None
        if _flags(inner) & _GENERATOR or (isinstance(inner, type) and hasattr(inner, "__enter__")):
            self.is_async = False
        elif _flags(inner) & _ASYNC_GENERATOR or (isinstance(inner, type) and hasattr(inner, "__aenter__")):
            self.is_async = True
        if (required := _count_required(function)) > 1:
            raise TypeError(f"`{option}` takes one parameter or none")
        self.takes_argument = required == 1

    def make(self, argument: object) -> Any:
        return self._function(argument) if self.takes_argument else self._function()


def _flags(function: Any) -> int:
    return function.__code__.co_flags if hasattr(function, "__code__") else 0


def _count_required(function: Any) -> int:
    bound = partial(function)  # which flattens a partial
    try:
        if isinstance(cls := bound.func, type):
            function = partial(cls.__init__, None, *bound.args, **bound.keywords)  # type: ignore[misc]
        signature = Signature(function)
    except TypeError:  # a builtin, such as `threading.Lock`
        return 0
    return len(set(signature.names).difference(signature.defaults))
