"""A function that gives the contents of a URI, or of every URI that fits a template."""

from __future__ import annotations

from jsonrpc_stdio import RpcError

from ..errors import ResourceNotFound
from ..schema.serialization import json_object
from ..schema.signature import is_foreign
from .completion import Completable
from .content import EmbeddedResource, contents_json
from .encoding import own_form
from .feature import Declaration
from .uri_template import UriTemplate

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, Unpack

    from ..protocol.request import Request
    from ..protocol.revisions import Revision
    from .interfaces import ResourceOptions


class Resource(Declaration):
    """A function that gives the contents of a URI, or of every URI that fits a template.

    Args:
        function: It takes the template's variables. It returns text, bytes, a JSON value or `EmbeddedResource`s.
        name: The resource's name in a listing. The default is the function's.
        mime_type: The type of the contents. The default follows from what the function returns.
        annotations: Hints for the client, under the keys `audience`, `priority` and `lastModified`.
        title: The name that a client shows to people.
        description: What the client is told about the resource. The default is the docstring.
        complete: Suggestions, by the name of a parameter. Each is a list of choices, or a plain function of the text
            so far and a dict of the other arguments. A `Literal` or an enum completes by itself.
        input_schema: A JSON Schema for the arguments, in place of the one that the annotations give.
        needs: The `Access` that a guarded server checks before each call.
        visible: A plain function that takes a principal and says whether the resource exists for it.
        icons: The resource's icons, each a dict with a `src` and perhaps a `mimeType`, `sizes` and a `theme`.
        meta: The `_meta` of the resource's entry in a listing.
    """

    __slots__ = ()
    _feature: ResourceFeature

    def __init__(self, function: Callable[..., Any], **options: Unpack[ResourceOptions]) -> None:
        self._feature = ResourceFeature(function, options)


class ResourceFeature(Completable):
    """A resource as the engine sees it."""

    noun = "resource"
    _OPTIONS = Completable._OPTIONS | {"name", "mime_type", "annotations"}
    _lists_arguments = False

    def __init__(self, function: Callable[..., Any], options: ResourceOptions) -> None:
        super().__init__(function, options)
        self.name = options.get("name") or getattr(function, "__name__", "").strip("<>")
        self.mime_type = options.get("mime_type")
        annotations = options.get("annotations")
        self._annotations = None if annotations is None else json_object(annotations, "`annotations`")

    def check_key(self, key: str) -> None:
        variables = set(UriTemplate.of(key).variables)
        if unknown := variables.difference(self.parameters.keys):
            raise TypeError(f"resource {key!r}: {self.signature.name} has no parameter {unknown.pop()!r}")
        if unfilled := set(self.input_schema.get("required", ())) - variables:
            raise TypeError(f"resource {key!r}: no variable gives parameter {unfilled.pop()!r}")

    def describe(self, key: str, revision: Revision) -> dict[str, Any]:
        name = key if self.name in ("", "lambda") else self.name
        address = "uriTemplate" if "{" in key else "uri"
        fields = {"name": name, address: key, "mimeType": self.mime_type, "annotations": self._annotations}
        return super().describe(key, revision) | revision.trim(fields)

    def to_result(self, request: Request, value: Any) -> str:
        uri, value = request.params["uri"], own_form(value)
        parts = list(map(own_form, value)) if isinstance(value, list) and value else [value]
        if not all(isinstance(part, EmbeddedResource) for part in parts):
            parts = [EmbeddedResource(uri, value, self.mime_type)]
        contents = [contents_json(part, part.meta, request.revision) | {"uri": part.uri or uri} for part in parts]
        return request.encode_cacheable({"contents": contents}, getattr(value, "result_meta", None))

    def fail(self, request: Request, error: BaseException) -> str:
        is_theirs = is_foreign(type(error)) and type(error).__name__.endswith("NotFoundError")
        if isinstance(error, ResourceNotFound) or is_theirs:
            raise _not_found(request, request.params["uri"])
        return super().fail(request, error)


def find_resource(resources: dict[str, Any], uri: str, request: Request) -> tuple[ResourceFeature, dict[str, str]]:
    """Gives the resource that a URI names, or else the first template that fits, and its variables' values."""
    if "{" not in uri and (resource := resources.get(uri)) and resource.is_visible(request.principal):
        return resource, {}
    for key, resource in resources.copy().items():  # another thread may change the table
        if resource.is_visible(request.principal) and (values := UriTemplate.of(key).match(uri)) is not None:
            return resource, values
    raise _not_found(request, uri)


def _not_found(request: Request, uri: str) -> RpcError:
    return RpcError(request.revision.resource_not_found, "Resource not found", {"uri": uri})
