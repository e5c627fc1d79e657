"""An extension is a capability and a table of methods."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

from jsonrpc_stdio import RpcError

from ..engine import methods, session
from ..features.feature import Feature
from ..protocol.revisions import MISSING_CAPABILITY
from ..schema.serialization import as_plain_json

if TYPE_CHECKING:
    from jsonrpc_stdio.peer import Answer

    from ..enforcement import Access
    from ..features.catalog import Catalog
    from ..protocol.request import Request

_IDENTIFIER = re.compile(r"[a-z][a-z\d.-]*/[a-z\d][\w.-]*", re.ASCII | re.IGNORECASE)
_PROTOCOL_PARAMS = ("_meta", "inputResponses", "requestState")


class Method:
    """A function that answers one method of an extension. A bare function serves where it has no options.

    Args:
        function: It takes the request's params by name, as a tool takes arguments, and returns an object or `None`.
        needs: The `Access` that a guarded server checks before each call.
    """

    def __init__(self, function: Callable[..., Any], *, needs: Access | None = None) -> None:
        self._feature = _MethodFeature(function, {"needs": needs})


class _MethodFeature(Feature):
    noun = "method"
    may_replay = False  # only calls, prompts and reads can ask the client

    def to_result(self, request: Request, value: Any) -> str:
        result = {} if value is None else as_plain_json(value)
        if not isinstance(result, dict):
            raise TypeError(f"{self.signature.name} must return an object, such as a dict or a dataclass")
        meta = result.pop("_meta", None)
        return request.encode_result(result, meta)


class Extension:
    """Something that a server offers beyond the core of MCP. Pass it in `Server(extensions=[...])`.

    Args:
        name: Its identifier, with a prefix that you own, as in "com.example/search".
        settings: What the server declares under that name in its capabilities.
        methods: Its functions, by method. They are served to the clients that declare the extension too.
    """

    _modern_only = False

    def __init__(
        self,
        name: str,
        *,
        settings: Mapping[str, object] | None = None,
        methods: Mapping[str, Method | Callable[..., Any]] | None = None,
    ) -> None:
        if not _IDENTIFIER.fullmatch(name):
            raise ValueError(f'an extension\'s name has a prefix, as in "com.example/search", and {name!r} has none')
        self.name = name
        self.settings: dict[str, Any] = as_plain_json(dict(settings or {}))
        self._methods = {
            key: (it if isinstance(it, Method) else Method(it))._feature for key, it in (methods or {}).items()
        }

    def _install(self, catalog: Catalog) -> None:
        if self.name in catalog.extensions:
            raise ValueError(f"there is already an extension {self.name!r}")
        for name, method in self._methods.items():
            if name in catalog.methods:
                raise ValueError(f"extension {self.name!r}: there is already a method {name!r}")
            catalog.check("method", f"method {name!r}", method)
            catalog.methods[name] = session.Method(partial(self._serve, method))
        catalog.extensions[self.name] = self.settings, self._modern_only

    def _serve(self, method: Feature, session: session.Session, request: Request) -> Answer:
        self._require(request)
        arguments = {name: value for name, value in request.params.items() if name not in _PROTOCOL_PARAMS}
        return methods.run_feature(session, request, method, arguments)

    def _is_declared(self, request: Request) -> bool:
        declared = request.client_capabilities.get("extensions")
        return (
            isinstance(declared, dict) and self.name in declared and (request.revision.modern or not self._modern_only)
        )

    def _require(self, request: Request) -> None:
        if not self._is_declared(request):
            required: dict[str, Any] = {"requiredCapabilities": {"extensions": {self.name: {}}}}
            raise RpcError(
                MISSING_CAPABILITY, f"This needs a client that declares the extension {self.name}.", required
            )
