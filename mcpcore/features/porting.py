"""What a server brings with it from FastMCP or the official SDK: their objects are translated, their options refused.

Neither library is imported. Their objects are known by the names of their classes, and read as the JSON that they are.
"""

from __future__ import annotations

from base64 import b64decode
from collections.abc import Awaitable, Callable, Iterable
from difflib import get_close_matches
from typing import Any

from ..protocol.revisions import Revision
from ..schema.foreign import CONTEXT_REPLACEMENTS
from ..schema.signature import is_foreign
from .content import Audio, EmbeddedResource, Image, Message, ResourceLink, contents_json
from .results import Block, Result, Text

Json = dict[str, Any]

_REPLACED_OPTIONS = {
    "name": "the name is the key in the server's table, or the decorator's first argument",
    "tags": 'use `meta={"tags": [...]}` to list them, or `visible` to filter by them',
    "version": 'use `meta={"version": ...}`, and give each version a name of its own',
    "enabled": "use `visible`, or leave it out of the table",
    "auth": "give `serve_http` its `authenticate`, and then use `visible`, `scopes`, or a guard and `needs`",
    "token_verifier": "give `serve_http` its `authenticate`",
    **dict.fromkeys(("host", "port", "streamable_http_path", "transport_security"), "see the options of `serve_http`"),
    **dict.fromkeys(("dependencies", "mask_error_details", "stateless_http", "log_level", "debug"), "leave it out"),
    "middleware": "use `around`",
    "list_page_size": "use `page_size`",
    "exclude_args": "bind those arguments with `functools.partial`",
    "serializer": "return the text that you want, or a `Result`",
    "structured_output": "the return annotation decides, or `output_schema` does",
    "run_in_thread": "use `concurrent`",
}
_REPLACED_ATTRIBUTES = {
    "Context": CONTEXT_REPLACEMENTS,
    "Server": {
        "run": "`serve_stdio()` or `serve_http()`",
        **dict.fromkeys(("run_async", "run_stdio_async"), "`serve_stdio_async()`"),
        **dict.fromkeys(("http_app", "streamable_http_app", "custom_route"), "`asgi()` in an application of your own"),
        **{f"add_{noun}": f"`server.{noun}s[key] = function`" for noun in ("tool", "resource", "prompt")},
        "remove_tool": "`del server.tools[name]`",
        "add_middleware": "the option `around`",
        **dict.fromkeys(("mount", "import_server"), "`server.tools.update(other.tools)`"),
        "completion": "the option `complete` of a resource or a prompt",
    },
}
_ERRORS_FOR_THE_MODEL = {"ToolError", "ResourceError", "PromptError", "McpError", "MCPError"}


def unknown_option(kind: str, option: str, known: Iterable[str]) -> TypeError:
    advice = _REPLACED_OPTIONS.get(option) or next((f"is it {it!r}?" for it in get_close_matches(option, known)), "")
    return TypeError(f"{kind}() has no option {option!r}{': ' * bool(advice)}{advice}")


def missing_attribute(kind: str, name: str) -> AttributeError:
    advice = _REPLACED_ATTRIBUTES[kind].get(name)
    return AttributeError(f"{kind!r} object has no attribute {name!r}" + (f": use {advice}" if advice else ""))


def log_method(log: Callable[[object, str, str | None], None], level: str) -> Callable[..., Awaitable[None]]:
    """Gives their `Context.info`, or the method of another level."""

    async def method(message: object, logger_name: str | None = None, extra: object = None) -> None:
        log({"msg": message, "extra": extra} if extra else message, level, logger_name)

    return method


def is_for_the_model(error: BaseException) -> bool:
    """Whether this is one of their exceptions whose message is meant to be shown, as that of our `ToolError` is."""
    return not _ERRORS_FOR_THE_MODEL.isdisjoint(_foreign_names(error))


def translated(value: Any) -> Any:
    """Gives what one of their objects means, in our classes. One that means nothing but data stays as it is."""
    for name in _foreign_names(value):
        if name.startswith("InputRequired"):
            raise TypeError(f"a function does not return an {name} here: ask with `context.elicit` or `context.ask`")
        if name in _FROM_JSON:
            return _FROM_JSON[name](value.model_dump(mode="json", by_alias=True, exclude_none=True))
        if name in _FROM_HELPER:
            return _FROM_HELPER[name](value)
    return value


def _foreign_names(value: object) -> list[str]:
    return [cls.__name__ for cls in type(value).__mro__ if is_foreign(cls)]


class _EmbeddedWithMeta(EmbeddedResource):
    """The SDK's block has a `_meta` of its own, and another on its contents."""

    contents_meta: Json | None = None

    def _fields(self, revision: Revision) -> Json:
        return {"type": "resource", "resource": contents_json(self, self.contents_meta, revision)}


def _block(block: Json) -> Block:
    details: Json = {"annotations": block.get("annotations"), "meta": block.get("_meta")}
    match block["type"]:
        case "text":
            return Text(block["text"], **details)
        case "image" | "audio" as kind:
            return (Image if kind == "image" else Audio)(b64decode(block["data"]), block["mimeType"], **details)
        case "resource_link":
            details |= {key: block.get(key) for key in ("description", "title", "size", "icons")}
            return ResourceLink(block["uri"], block["name"], mime_type=block.get("mimeType"), **details)
        case "resource":
            part = _contents(block["resource"])
            embedded = _EmbeddedWithMeta(part.uri, part.data, part.mime_type, **details)
            embedded.contents_meta = part.meta
            return embedded
    raise TypeError(f"content of the type {block['type']!r} cannot be sent")


def _contents(part: Json) -> EmbeddedResource:
    data = part["text"] if "text" in part else b64decode(part["blob"])
    return EmbeddedResource(part["uri"], data, part.get("mimeType"), meta=part.get("_meta"))


def message_from_json(message: Json) -> Message:
    content = message["content"]
    return Message(_block(content) if isinstance(content, dict) and "type" in content else content, message["role"])


def _tool_result(result: Json) -> Result:
    blocks, structured = map(_block, result["content"]), result.get("structuredContent")
    return Result(*blocks, structured=structured, is_error=result.get("isError", False), meta=result.get("_meta"))


def _fastmcp_tool_result(result: Any) -> Result:
    is_error = getattr(result, "is_error", False)
    return Result(*result.content, structured=result.structured_content, is_error=is_error, meta=result.meta)


def _part_without_uri(part: Any) -> EmbeddedResource:
    return EmbeddedResource("", part.content, part.mime_type, meta=getattr(part, "meta", None))


class Parts(list[object]):
    """The messages of a prompt or the contents of a resource, and what else their result said."""

    def __init__(self, parts: Iterable[object], result: Any) -> None:
        super().__init__(map(translated, parts))
        self.result_meta: Json | None = result.meta
        self.result_description: str | None = getattr(result, "description", None)


_FROM_JSON: dict[str, Callable[[Json], object]] = {
    **dict.fromkeys(("TextContent", "ImageContent", "AudioContent", "ResourceLink", "EmbeddedResource"), _block),
    **dict.fromkeys(("TextResourceContents", "BlobResourceContents"), _contents),
    "CallToolResult": _tool_result,
}
_FROM_HELPER: dict[str, Callable[[Any], object]] = {
    "Image": lambda image: translated(image.to_image_content()),
    "Audio": lambda audio: translated(audio.to_audio_content()),
    "File": lambda file: translated(file.to_resource_content()),
    "ToolResult": _fastmcp_tool_result,
    **dict.fromkeys(("Message", "PromptMessage", "SamplingMessage"), lambda turn: Message(turn.content, turn.role)),
    **dict.fromkeys(("GetPromptResult", "PromptResult"), lambda result: Parts(result.messages, result)),
    **dict.fromkeys(("ReadResourceResult", "ResourceResult"), lambda result: Parts(result.contents, result)),
    **dict.fromkeys(("ReadResourceContents", "ResourceContent"), _part_without_uri),
}
