"""Turns what a server's `guard` returns into a permit, with the facts that enforcement cannot find out by itself."""

from __future__ import annotations

import os
import time

from ..enforcement import admit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from ..enforcement import Grant, Permit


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

    def _real_path(self, path: str) -> str:
        if path == "." and not self._has_told:
            self._has_told = True
            import logging

            logging.getLogger("mcpcore").warning("The permit has no roots, so paths are checked under %s", os.getcwd())
        return real_path(path)


def real_path(path: str) -> str:
    """Where a path leads, though its end may not exist yet. Raises `OSError` if that cannot be found out."""
    try:
        # Without `strict`, a link that cannot be read, as in a loop or a very long path, would pass for a plain name.
        return os.path.realpath(path, strict=True)
    except (FileNotFoundError, NotADirectoryError):
        return os.path.realpath(path)
