"""A function that gives the user a ready-made conversation."""

from __future__ import annotations

from .completion import Completable
from .content import Message
from .encoding import own_form
from .feature import Declaration
from .results import block_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any, Unpack

    from ..protocol.request import Request
    from ..protocol.revisions import Revision
    from .interfaces import PromptOptions


class Prompt(Declaration):
    """A function that gives the user a ready-made conversation.

    Args:
        function: It returns a string, a block of content or a `Message`, or a list of them.
        title: The name that a client shows to people.
        description: What the client is told about the prompt. The default is the docstring.
        complete: Suggestions, by the name of a parameter. Each is a list of choices, or a plain function of the text
            so far and a dict of the other arguments. A `Literal` or an enum completes by itself.
        input_schema: A JSON Schema for the arguments, in place of the one that the annotations give.
        needs: The `Access` that a guarded server checks before each call.
        visible: A plain function that takes a principal and says whether the prompt exists for it.
        icons: The prompt's icons, each a dict with a `src` and perhaps a `mimeType`, `sizes` and a `theme`.
        meta: The `_meta` of the prompt's entry in a listing.
    """

    __slots__ = ()
    _feature: PromptFeature

    def __init__(self, function: Callable[..., Any], **options: Unpack[PromptOptions]) -> None:
        self._feature = PromptFeature(function, options)


class PromptFeature(Completable):
    """A prompt as the engine sees it."""

    noun = "prompt"

    def describe(self, key: str, revision: Revision) -> dict[str, Any]:
        required = self.input_schema.get("required", ())
        return super().describe(key, revision) | {
            "arguments": [
                revision.trim({"name": name, "description": schema.get("description"), "required": name in required})
                for name, schema in self.input_schema.get("properties", {}).items()
            ]
        }

    def to_result(self, request: Request, value: Any) -> str:
        value = own_form(value)
        messages = as_messages(value if isinstance(value, list | tuple) else [value], request.revision)
        description = getattr(value, "result_description", None) or self.description or None
        result = request.revision.trim({"description": description, "messages": messages})
        return request.encode_result(result, getattr(value, "result_meta", None))


def as_messages(turns: Iterable[object], revision: Revision) -> list[dict[str, Any]]:
    """Encodes a conversation. A turn that is not a message is the user's."""
    messages = map(_as_message, turns)
    return [{"role": each.role, "content": block_json(own_form(each.content), revision)} for each in messages]


def _as_message(turn: object) -> Message:
    if isinstance(turn, dict) and turn.keys() == {"role", "content"}:  # a message as it is on the wire
        from .porting import message_from_json

        return message_from_json(turn)
    turn = own_form(turn)
    return turn if isinstance(turn, Message) else Message(turn)
