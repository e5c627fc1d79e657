"""Enters a server's lifespan, and leaves it when the last transport that uses it stops."""

from __future__ import annotations

from collections import Counter
from threading import Lock

from .hooks import Hook

TYPE_CHECKING = False
if TYPE_CHECKING:
    from asyncio import AbstractEventLoop
    from collections.abc import Callable
    from contextlib import AbstractContextManager
    from typing import Any


class Lifespan:
    """A server's lifespan. It is entered once for all transports on one loop, and `_lock` guards those entries.

    Args:
        source: A context manager, or a function that gives one.
        server: What that function is passed, if it has a parameter.
        has_async: Says whether the server has any async function.
    """

    def __init__(self, source: Any, server: object, has_async: Callable[[], bool]) -> None:
        if not isinstance(source, type) and (hasattr(source, "__enter__") or hasattr(source, "__aenter__")):
            self._hook = Hook("lifespan", lambda: source)
            self._hook.is_async = hasattr(source, "__aenter__")
        else:
            self._hook = Hook("lifespan", source)
        self._server = server
        self._has_async = has_async
        self._entries: dict[AbstractEventLoop | None, tuple[Any, Any]] = {}  # the manager and its value
        self._users: Counter[AbstractEventLoop | None] = Counter()
        self._lock = Lock()

    def enter(self, loop: AbstractEventLoop | None) -> tuple[Any, Callable[[], None]]:
        """Gives the lifespan's value, and the function that leaves it. `loop` is the host's, if there is one."""
        with self._lock:
            if not self._users[loop]:
                manager = self._manager(loop)
                self._entries[loop] = manager, manager.__enter__()
            self._users[loop] += 1

        def leave() -> None:
            with self._lock:
                self._users[loop] -= 1
                if not self._users[loop]:
                    del self._users[loop]
                    self._entries.pop(loop)[0].__exit__(None, None, None)

        return self._entries[loop][1], leave

    def _manager(self, loop: AbstractEventLoop | None) -> Any:
        """A plain one stays on this thread, where plain tools run: SQLite's connections, for one, need that."""
        hook = self._hook
        if loop or hook.is_async or (hook.is_async is None and self._has_async()):
            return _on_loop(lambda: hook.make(self._server), loop)
        manager = hook.make(self._server)
        if not hasattr(manager, "__enter__") and not hasattr(manager, "__aenter__"):
            raise TypeError(f"`lifespan` must give a context manager, not {type(manager).__name__}")
        return manager if hasattr(manager, "__enter__") else _on_loop(lambda: manager, loop)


def _on_loop(make: Callable[[], Any], loop: AbstractEventLoop | None) -> AbstractContextManager[Any]:
    from .loops import HeldOnLoop

    return HeldOnLoop(make, loop, until_shutdown=True)
