"""What `around` and `lifespan` have in common: the author gives a function that makes a context manager."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any


class Hook:
    """Makes a context manager, and says what can be known of it beforehand.

    `is_async` is `None` where only making one would tell, as with a lambda.
    """

    def __init__(self, option: str, function: Callable[..., Any]) -> None:
        if not callable(function):
            raise TypeError(f"`{option}` is a function that gives a context manager, not {type(function).__name__}")
        self._function = function
        while isinstance(function, partial):
            function = function.func
        if inspect.isgeneratorfunction(function):
            raise TypeError(f"`{option}` gives a context manager: decorate it with @contextlib.contextmanager")
        if inspect.isasyncgenfunction(function) or inspect.iscoroutinefunction(function):
            raise TypeError(f"`{option}` gives a context manager: yield in it, under @contextlib.asynccontextmanager")
        inner = inspect.unwrap(function)
        self.is_async: bool | None = None
        if inspect.isgeneratorfunction(inner) or (inspect.isclass(inner) and hasattr(inner, "__enter__")):
            self.is_async = False
        elif inspect.isasyncgenfunction(inner) or (inspect.isclass(inner) and hasattr(inner, "__aenter__")):
            self.is_async = True
        self.takes_argument = not _accepts(self._function)
        if self.takes_argument and not _accepts(self._function, None):
            raise TypeError(f"`{option}` takes one parameter or none")

    def make(self, argument: object) -> Any:
        return self._function(argument) if self.takes_argument else self._function()


def _accepts(function: Callable[..., Any], *arguments: object) -> bool:
    try:
        inspect.signature(function).bind(*arguments)
    except TypeError:
        return False
    except ValueError:  # a builtin that does not say
        pass
    return True
