"""Holds the author's `around` hooks open while a function runs."""

from __future__ import annotations

import json
from contextlib import AsyncExitStack, ExitStack, contextmanager
from copy import deepcopy
from functools import partial

from ..errors import ToolError
from .hooks import Hook
from .request_info import RequestInfo

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Awaitable, Callable, Iterator
    from typing import Any

    from ..protocol.request import Request
    from .runner import Runner
    from .session import Handler, Session

_KINDS = {
    "tools/call": "tool",
    "resources/read": "resource",
    "prompts/get": "prompt",
    "completion/complete": "completion",
    **dict.fromkeys(("resources/subscribe", "resources/unsubscribe", "subscriptions/listen"), "subscription"),
}
_SWALLOWED = "`around` swallowed an exception, so the call has no result: raise a ToolError in its place"


class CallInfo(RequestInfo):
    """The call that an `around` hook is held around.

    Attributes:
        kind: "tool", "resource", "prompt", "completion", "subscription", or "method" for anything else.
        name: The name of the tool or the prompt, the URI of the resource, or the name of the method.
        arguments: The arguments as the client sent them, not yet checked. A resource's are its template's variables.
    """

    def __init__(self, request: Request, state: object, arguments: dict[str, Any]) -> None:
        super().__init__(request, state)
        self.kind = _KINDS.get(request.method, "method")
        match self.kind, request.params:
            case ("tool" | "prompt", {"name": name}) | ("resource" | "subscription", {"uri": name}):
                self.name = str(name)
            case "completion", {"ref": {"type": "ref/prompt", "name": name} | {"uri": name}}:
                self.name = str(name)
            case _:
                self.name = request.method if self.kind == "method" else ""
        self.arguments = arguments
        self._answer: Any = None

    @property
    def result(self) -> dict[str, Any] | None:
        """The MCP result as the client will get it. It is `None` until the function has returned, or if it raised."""
        return json.loads(self._answer) if isinstance(self._answer, str) else None

    def __repr__(self) -> str:
        return f"<CallInfo: {self.kind} {self.name!r}>"


class Around:
    """A server's hooks. The first is the outermost."""

    def __init__(self, functions: Any) -> None:
        listed = functions if isinstance(functions, list | tuple) else [functions]
        self._hooks = [Hook("around", function) for function in listed]
        self._takes_call = any(hook.takes_argument for hook in self._hooks)
        # A plain hook with no parameter is there to hold a lock, which would never be freed across an `await`.
        self.holds_lock = any(not hook.takes_argument and not hook.is_async for hook in self._hooks)

    def run(self, handler: Handler, session: Session, request: Request) -> Any:
        """Runs a plain handler on this thread, which waits while an async hook is entered and left on the loop."""
        call, runner = self._describe(session, request), session.runner
        with ExitStack() as stack:
            for hook in self._hooks:
                if hook.is_async:
                    manager = _on_loop(partial(hook.make, call), runner)
                elif not hasattr(manager := hook.make(call), "__enter__"):
                    manager = _on_loop(partial(lambda made: made, manager), runner)
                stack.enter_context(manager)
            if request.cancelled:  # while a hook made it wait
                raise ToolError("The call was cancelled before it began.")
            call._answer = handler(session, request)
            return call._answer
        raise RuntimeError(_SWALLOWED)

    async def run_async(self, work: Callable[[], Awaitable[Any]], session: Session, request: Request) -> Any:
        call = self._describe(session, request)
        async with AsyncExitStack() as stack:
            for hook in self._hooks:
                if hasattr(manager := hook.make(call), "__aenter__"):
                    await stack.enter_async_context(manager)
                else:
                    stack.enter_context(manager)
            call._answer = await work()
            return call._answer
        raise RuntimeError(_SWALLOWED)

    def _describe(self, session: Session, request: Request) -> CallInfo:
        # Checking converts the arguments in place, and no hook may change what has been checked.
        arguments = deepcopy(request.arguments) if self._takes_call and request.feature else {}
        return CallInfo(request, session.runner.state, arguments)


@contextmanager
def _on_loop(make: Callable[[], Any], runner: Runner) -> Iterator[None]:
    """Holds an async hook, and shows this thread the context variables that it set, such as the current span."""
    from .loops import HeldOnLoop

    held = HeldOnLoop(make, runner.loop)
    with held, ExitStack() as restore:
        for variable, value in held.context.items():
            restore.callback(variable.reset, variable.set(value))
        yield
