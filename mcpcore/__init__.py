"""MCP servers from plain functions."""

from .errors import InvalidArguments, MissingCapability, ToolError

__version__ = "0.1.0"
__all__ = ["InvalidArguments", "MissingCapability", "ToolError"]
