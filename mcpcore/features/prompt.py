"""A function that gives the user a ready-made conversation."""

from __future__ import annotations

from .completion import Completable
from .content import as_messages

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..protocol.request import Request
    from ..protocol.revisions import Revision


class Prompt(Completable):
    """The function returns a string, a block or a `Message`, or a list of them."""

    def _listing_fields(self, key: str, revision: Revision) -> dict[str, Any]:
        required = self.input_schema.get("required", ())
        return {
            "arguments": [
                revision.trim({"name": name, "description": schema.get("description"), "required": name in required})
                for name, schema in self.input_schema.get("properties", {}).items()
            ]
        }

    def to_result(self, request: Request, value: Any) -> str:
        messages = as_messages(value if isinstance(value, list | tuple) else [value], request.revision)
        return request.encode_result(
            request.revision.trim({"description": self.description or None, "messages": messages})
        )
