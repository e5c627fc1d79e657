"""MCP servers from plain functions.

Only what a server with plain tools needs is loaded here; every other name loads when it is first used.
"""

from __future__ import annotations

from .errors import InvalidArguments, MissingCapability, ResourceNotFound, ToolError
from .results import Result, Text
from .server import Server
from .tool import Tool

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .content import Audio, EmbeddedResource, Image, Message, ResourceLink
    from .context import Context
    from .http.bearer import OAuth
    from .prompt import Prompt
    from .questions import Elicit, Elicited, Roots, Sample, Sampled
    from .resource import Resource
else:

    def __getattr__(name):
        for module, names in _LATER.items():
            if name in names:
                return getattr(__import__(f"{__name__}.{module}", fromlist=names), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


_LATER = {
    "content": ("Audio", "EmbeddedResource", "Image", "Message", "ResourceLink"),
    "context": ("Context",),
    "http.bearer": ("OAuth",),
    "prompt": ("Prompt",),
    "questions": ("Elicit", "Elicited", "Roots", "Sample", "Sampled"),
    "resource": ("Resource",),
}

__version__ = "0.1.0"
__all__ = [
    "Audio",
    "Context",
    "Elicit",
    "Elicited",
    "EmbeddedResource",
    "Image",
    "InvalidArguments",
    "Message",
    "MissingCapability",
    "OAuth",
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
