"""MCP servers from plain functions.

Make a `Server`, register functions with its decorators, and call one of its `serve_` methods. What is exported here,
with `client`, `enforcement`, `extensions`, `jsonschema` and `testing`, is the whole public interface. The library
imports only the standard library and `jsonrpc_stdio`. A name loads when it is first used, so a server loads only what
it needs, and a client loads no server.
"""

import gc

from .errors import InvalidArguments, MissingCapability, ResourceNotFound, ToolError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .engine.around import CallInfo
    from .engine.context import Context
    from .engine.input_requests import Elicit, Elicited, Roots, Sample, Sampled
    from .engine.request_info import ClientInfo
    from .features.content import Audio, EmbeddedResource, Image, Message, ResourceLink
    from .features.folder import Folder
    from .features.prompt import Prompt
    from .features.resource import Resource
    from .features.results import Result, Text
    from .features.tool import Tool
    from .http.bearer import OAuth, Principal
    from .protocol.caching import CacheHint
    from .server import Server
else:

    def __getattr__(name):
        module = next((module for module, names in _LATER.items() if name in names), None)
        if module is None:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        was_collecting = gc.isenabled()
        gc.disable()  # loading makes no garbage, and looking for some takes a thirtieth of a server's start
        try:
            return globals().setdefault(name, getattr(__import__(f"{__name__}.{module}", fromlist=[name]), name))
        finally:
            if was_collecting:
                gc.enable()

    def __dir__():
        return [*__all__, *(name for name in globals() if name.startswith("__"))]


_LATER = {
    "server": ("Server",),
    "features.tool": ("Tool",),
    "features.results": ("Result", "Text"),
    "features.content": ("Audio", "EmbeddedResource", "Image", "Message", "ResourceLink"),
    "engine.around": ("CallInfo",),
    "engine.request_info": ("ClientInfo",),
    "protocol.caching": ("CacheHint",),
    "engine.context": ("Context",),
    "http.bearer": ("OAuth", "Principal"),
    "features.folder": ("Folder",),
    "features.prompt": ("Prompt",),
    "engine.input_requests": ("Elicit", "Elicited", "Roots", "Sample", "Sampled"),
    "features.resource": ("Resource",),
}

__version__ = "0.2.0"
__all__ = [
    "Audio",
    "CacheHint",
    "CallInfo",
    "ClientInfo",
    "Context",
    "Elicit",
    "Elicited",
    "EmbeddedResource",
    "Folder",
    "Image",
    "InvalidArguments",
    "Message",
    "MissingCapability",
    "OAuth",
    "Principal",
    "Prompt",
    "Resource",
    "ResourceLink",
    "ResourceNotFound",
    "Result",
    "Roots",
    "Sample",
    "Sampled",
    "Server",
    "Text",
    "Tool",
    "ToolError",
]
