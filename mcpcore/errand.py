"""Work of the engine's that calls a guard or a completer, and so waits its turn and runs inside `around`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from jsonrpc_stdio import RpcError

from .feature import Feature

if TYPE_CHECKING:
    from .context import Context
    from .request import Request


class Errand(Feature):
    def admit(self, request: Request, arguments: dict[str, Any], context: Context | None) -> dict[str, Any]:
        return {}

    def present(self, request: Request, value: Any) -> Any:
        return value

    def fail(self, request: Request, error: BaseException) -> str:
        if isinstance(error, RpcError):
            raise error
        return super().fail(request, error)
