"""Recognises parameters that another framework would have filled in. Here the client could set them, so we refuse."""

from __future__ import annotations

from .signature import MCP_PACKAGES

USE_OUR_CONTEXT = "another library's Context is not filled in here: annotate it with `mcpcore.Context`"
_BIND_IT = "give the function its dependency with `functools.partial`, or through `context.state`"
_PLAIN_DEFAULT = "write a plain default, and describe the parameter with `Annotated` or in the docstring"
# What to write instead, by the package that a default or a piece of metadata comes from.
_REPLACEMENTS = {
    **dict.fromkeys(("uncalled_for", "docket", "fast_depends", "dependency_injector"), _BIND_IT),
    **dict.fromkeys(("fastapi.params.Depends", "fastmcp.server.dependencies"), _BIND_IT),
    "fastmcp.server.dependencies._CurrentContext": "annotate the parameter with `mcpcore.Context`, with no default",
    "mcp.server.mcpserver.resolve": "ask with `context.elicit`, or " + _BIND_IT,
    **dict.fromkeys(("typer", "click", "cyclopts", "attr", "dataclasses.Field"), _PLAIN_DEFAULT),
    "pydantic.v1": "use the `Field` of Pydantic 2",
}


class LeftOver(TypeError):
    """A parameter belongs to another framework. An explicit schema does not make it acceptable."""


def foreign_marker(marker: object) -> LeftOver | None:
    """Gives a `LeftOver` if a default, or a piece of `Annotated` metadata, is an instruction to another framework."""
    for cls in type(marker).__mro__:
        name = f"{cls.__module__}.{cls.__name__}"
        while name and name not in _REPLACEMENTS:
            name = name.rpartition(".")[0]
        if name or cls.__name__ == "Depends":
            kind = type(marker).__name__.lstrip("_")
            return LeftOver(f"`{kind}` is for another framework: {_REPLACEMENTS.get(name, _BIND_IT)}")
    return None


def explained(error: Exception, default: object) -> Exception:
    """Gives a `LeftOver` in place of an error about an annotation, if the parameter is another framework's."""
    is_theirs = getattr(error, "module", "").partition(".")[0] in MCP_PACKAGES
    return LeftOver(USE_OUR_CONTEXT) if is_theirs else foreign_marker(default) or error
