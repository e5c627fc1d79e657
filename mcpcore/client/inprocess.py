"""The transport to a `Server` in the same process. Messages go as JSON, by the same path as on any other transport."""

from __future__ import annotations

from jsonrpc_stdio import Outlet, RpcError, decode, to_bytes

from ..engine.runner import Runner
from ..engine.session import Session
from ..errors import ToolError
from ..protocol.request import Request, Sender
from ..server import Server
from .connection import Connection, Message, Transport
from .errors import ConnectionLost


class InProcessTransport(Transport, Outlet):
    def __init__(self, server: object, connection: Connection) -> None:
        super().__init__(connection)
        if not isinstance(server, Server):
            raise TypeError("a client's target is a command as a list that is not empty, a URL, or a Server")
        self._sender = Sender(connection.options.get("principal"), None)
        self._task_errors: list[BaseException] = []
        self._runner = Runner()
        if connection.runtime.loop:
            from ..engine.loops import adopt_running_loop

            self._runner.loop = adopt_running_loop()
            self._runner.free = False  # a plain function must not block the loop
        self._session = Session(server._catalog, self._runner, self)
        if connection.options.get("raise_exceptions"):
            self._session.on_error = self._raise_in_caller

    async def start(self) -> None:
        await self._connection.runtime.blocking(self._runner.start, self._session.catalog)

    def post(self, message: Message) -> None:
        if self._session.closed:
            return self._connection.fail(ConnectionLost("The server has ended the session."))
        if message.method == "tasks/get" and self._task_errors:
            self._connection.settle(message.id, self._task_errors.pop())
        return self._session.dispatch(decode(to_bytes(message.text)), self, self._sender)

    def finish(self, encoded: str | None, error: RpcError | None = None) -> None:
        if encoded:
            self._connection.deliver(to_bytes(encoded))

    send = finish

    def close(self) -> None:
        self._session.abandon()
        self._runner.stop()

    def _raise_in_caller(self, request: Request, error: BaseException) -> None:
        # A `ToolError` is an answer, raised on purpose. A task's request has been answered, so its next poll raises.
        if not isinstance(error, ToolError) and not self._connection.settle(request.id, error):
            self._task_errors.append(error)
