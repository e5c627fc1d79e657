"""A function that gives the contents of a URI, or of every URI that fits a template."""

from __future__ import annotations

from jsonrpc_stdio import RpcError

from ..errors import ResourceNotFound
from .completion import Completable
from .content import EmbeddedResource
from .uri_template import UriTemplate

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, Unpack

    from ..protocol.request import Request
    from ..protocol.revisions import Revision
    from .completion import Completers
    from .feature import Options


class Resource(Completable):
    """The function takes the template's variables, and returns text, bytes, a JSON value or `EmbeddedResource`s."""

    def __init__(
        self,
        function: Callable[..., Any],
        *,
        name: str | None = None,
        mime_type: str | None = None,
        complete: Completers | None = None,
        **options: Unpack[Options],
    ) -> None:
        super().__init__(function, complete=complete, **options)
        self.name = name or getattr(function, "__name__", "").strip("<>")
        self.mime_type = mime_type

    def check_key(self, key: str) -> None:
        variables = set(UriTemplate.of(key).variables)
        if unknown := variables.difference(self.parameters.names):
            raise TypeError(f"resource {key!r}: {self.signature.name} has no parameter {unknown.pop()!r}")
        if unfilled := set(self.input_schema.get("required", ())) - variables:
            raise TypeError(f"resource {key!r}: no variable gives parameter {unfilled.pop()!r}")

    def _listing_fields(self, key: str, revision: Revision) -> dict[str, Any]:
        name = key if self.name in ("", "lambda") else self.name
        return {"name": name, "uriTemplate" if "{" in key else "uri": key, "mimeType": self.mime_type}

    def to_result(self, request: Request, value: Any) -> str:
        parts = value if isinstance(value, list) and value else [value]
        if not all(isinstance(part, EmbeddedResource) for part in parts):
            parts = [EmbeddedResource(request.params["uri"], value, self.mime_type)]
        return request.encode_cacheable({"contents": [part.contents for part in parts]})

    def fail(self, request: Request, error: BaseException) -> str:
        if isinstance(error, ResourceNotFound):
            raise not_found(request, request.params["uri"])
        return super().fail(request, error)


def not_found(request: Request, uri: str) -> RpcError:
    return RpcError(request.revision.resource_not_found, "Resource not found", {"uri": uri})
