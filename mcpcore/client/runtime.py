"""Runs the steps of an operation on the caller's thread.

An operation is a generator. It yields the result of each call that may have to wait, such as `inbox.take` or a function
of the user's. This runtime has already waited by then, and sends the value straight back. The async runtime
awaits it first. So the protocol is written once for both clients.
"""

from __future__ import annotations

from collections.abc import Callable, Generator
from threading import get_ident

from .transport import Inbox, start_thread

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeVar

    T = TypeVar("T")
    Steps = Generator[Any, Any, T]


class Runtime:
    blocks = True
    inbox: type[Inbox] = Inbox

    def __init__(self) -> None:
        self._notifying: set[int] = set()  # the threads that are inside `on_notification`

    def run(self, steps: Steps[T]) -> T:
        if self._notifying and get_ident() in self._notifying:
            raise RuntimeError("on_notification cannot use its client, since it runs on the thread that reads replies")
        value = None
        try:
            while True:
                value = steps.send(value)
        except StopIteration as end:
            result: T = end.value
            return result
        except BaseException:  # Ctrl-C may come between two steps
            steps.close()
            raise

    def spawn(self, steps: Steps[object]) -> None:
        """Runs an operation that nobody waits for. Any thread may call it."""
        start_thread(self.run, steps)

    def blocking(self, function: Callable[..., object], *arguments: object) -> object:
        """Calls a function of a transport that may block."""
        return function(*arguments)

    def notify(self, callback: Callable[[Any], object], notification: object) -> None:
        self._notifying.add(get_ident())
        try:
            callback(notification)
        finally:
            self._notifying.discard(get_ident())
