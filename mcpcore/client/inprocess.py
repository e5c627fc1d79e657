"""The transport to a `Server` in the same process. Messages go as JSON, by the same path as on any other transport."""

from __future__ import annotations

from typing import TYPE_CHECKING

from jsonrpc_stdio import Outlet, RpcError, decode, to_bytes

from ..engine.runner import Runner
from ..engine.session import Session
from ..errors import ToolError
from ..protocol.request import Request, Sender
from ..server import Server
from .errors import ConnectionLost
from .transport import Message, Transport

if TYPE_CHECKING:
    from .transport import Receiver


class InProcessTransport(Transport):
    def __init__(self, server: object, on_loop: bool, principal: object = None, raise_exceptions: bool = False) -> None:
        if not isinstance(server, Server):
            raise TypeError("a client's target is a command as a list that is not empty, a URL, or a Server")
        self._catalog = server._catalog
        self._sender = Sender(principal, None)
        self._raises = raise_exceptions
        self._task_errors: list[BaseException] = []
        self._runner = Runner()
        if on_loop:
            from ..engine.loops import adopt_running_loop

            self.uses_loop = True
            self._runner.loop = adopt_running_loop()
            self._runner.free = False  # a plain function must not block the loop

    def open(self, receiver: Receiver) -> None:
        self._receiver = receiver
        self._outlet = _ToClient(receiver)
        self._session = Session(self._catalog, self._runner, self._outlet)
        if self._raises:
            self._session.on_error = self._raise_in_caller
        self._runner.start(self._catalog)

    def send(self, message: Message) -> None:
        if self._session.closed:
            return self._receiver.fail(ConnectionLost("The server has ended the session."))
        if message.method == "tasks/get" and self._task_errors:
            self._receiver.settle(message.id, self._task_errors.pop())
        return self._session.dispatch(decode(to_bytes(message.text)), self._outlet, self._sender)

    def close(self) -> None:
        self._session.abandon()
        self._runner.stop()

    def _raise_in_caller(self, request: Request, error: BaseException) -> None:
        # A `ToolError` is an answer, raised on purpose. A task's request has been answered, so its next poll raises.
        if not isinstance(error, ToolError) and not self._receiver.settle(request.id, error):
            self._task_errors.append(error)


class _ToClient(Outlet):
    def __init__(self, receiver: Receiver) -> None:
        self._receiver = receiver

    def finish(self, encoded: str | None, error: RpcError | None = None) -> None:
        if encoded:
            self._receiver.deliver(to_bytes(encoded))

    send = finish
