"""Holds calls to what a server's `guard` returns, with the facts that enforcement cannot find out by itself."""

from __future__ import annotations

import os
import time

from ..enforcement import admit
from ..errors import InvalidArguments

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from ..enforcement import Access, Grant, Permit
    from ..schema.parameters import Parameters


class Guard:
    """The author's guard, as a function from a principal to its permit. It raises `Denied` if there is none."""

    def __init__(self, function: Callable[[Any], Grant | Permit | None], resolve_paths: bool) -> None:
        self._function = function
        self._resolve = self._real_path if resolve_paths else None
        self._has_told = False

    def __call__(self, principal: object) -> Permit:
        facts = self._function(principal)
        if hasattr(facts, "__await__"):
            raise TypeError("`guard` cannot be async: await what it needs in an async `around` instead")
        return admit(facts, time.time(), self._resolve)

    def bind(self, parameters: Parameters, needs: Access, principal: object, sent: dict[str, Any]) -> dict[str, Any]:
        """Gives the function's keyword arguments. The paths among them are checked as a validator has left them."""
        permit = self(principal)  # before the arguments are even looked at
        sent = parameters.check(sent)
        if not permit.operations.issuperset(needs.operations):
            authorize(permit, parameters, needs, parameters.by_name(sent))  # it raises, before any validator has run
        try:
            keywords = parameters.load(dict(sent))
        except InvalidArguments:
            # A validator's complaint could tell the caller what exists outside its scope.
            authorize(permit, parameters, needs, parameters.by_name(sent))
            raise
        keywords = authorize(permit, parameters, needs, keywords)
        return keywords | {parameters.permit: permit} if parameters.permit else keywords

    def _real_path(self, path: str) -> str:
        if path == "." and not self._has_told:
            self._has_told = True
            import logging

            logging.getLogger("mcpcore").warning("The permit has no roots, so paths are checked under %s", os.getcwd())
        return real_path(path)


def authorize(permit: Permit, parameters: Parameters, needs: Access, arguments: dict[str, Any]) -> dict[str, Any]:
    """Gives arguments, by name, with their paths normalised, or raises `Denied`. A default is checked like the rest."""
    defaults = {}
    for name in set(needs.arguments).difference(arguments):
        if fallback := parameters.by_name(parameters.fallbacks).get(name):
            defaults[name] = fallback()
        elif name in parameters.signature.defaults:
            default = parameters.signature.defaults[name]
            defaults[name] = None if hasattr(default, "is_required") else default
    return permit.authorize(needs, defaults | arguments)


def real_path(path: str) -> str:
    """Where a path leads, though its end may not exist yet. Raises `OSError` if that cannot be found out."""
    try:
        # Without `strict`, a link that cannot be read, as in a loop or a very long path, would pass for a plain name.
        return os.path.realpath(path, strict=True)
    except (FileNotFoundError, NotADirectoryError):
        return os.path.realpath(path)
