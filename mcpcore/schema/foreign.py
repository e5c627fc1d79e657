"""Recognises what a port from another framework has left in a function, so that it is refused before it runs."""

from __future__ import annotations

from types import CodeType

from .signature import MCP_PACKAGES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from dis import Instruction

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
# What to use in place of each attribute of their `Context`.
CONTEXT_REPLACEMENTS = {
    "report_progress": "`context.progress(done, total)`, with no `await`",
    "list_roots": "`context.roots()`, with no `await`",
    "elicit_url": "`context.elicit(message, url=...)`, with no `await`",
    **dict.fromkeys(
        ("lifespan_context", "request_context", "get_state", "set_state"), "the lifespan's `context.state`"
    ),
    "client_id": "`context.principal`",
    **dict.fromkeys(("read_resource", "get_prompt"), "the function itself"),
    **dict.fromkeys(("fastmcp", "mcp_server", "session"), "your own `Server` object"),
}
_NOT_AWAITED = ("log", "elicit", "sample", "progress", "roots")


class LeftOver(TypeError):
    """A parameter belongs to another framework, and here the client could set it. No schema makes that acceptable."""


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


def check_use_of_context(code: CodeType, name: str, ours: type) -> None:
    """Raises `LeftOver` if the function's own code uses its parameter `name` as their `Context` is used.

    It keeps silent where the program may know better: it rebinds the name, tests for the attribute, or may have set it.
    """
    codes = [code]
    for each in codes:
        codes += [inner for inner in each.co_consts if isinstance(inner, CodeType) and name in inner.co_freevars]
    names = {used for each in codes for used in each.co_names}
    if names.isdisjoint((*CONTEXT_REPLACEMENTS, *_NOT_AWAITED)) or names & {"AttributeError", "hasattr", "getattr"}:
        return
    from dis import get_instructions
    from itertools import pairwise

    steps = [step for each in codes for step in get_instructions(each) if step.opname != "EXTENDED_ARG"]
    uses: list[tuple[str, bool]] = []  # each attribute, and whether a call of it is awaited
    is_handed_on = False  # to a helper, which may set an attribute
    for index, (step, following) in enumerate(pairwise(steps)):
        if "FAST" not in step.opname and "DEREF" not in step.opname:
            continue
        # From Python 3.13, one instruction may store or load two variables.
        variables = step.argval if type(step.argval) is tuple else (step.argval,)
        is_owner = variables[-1] == name and following.opname.endswith(("_ATTR", "_METHOD"))
        if name in variables[: step.opname.count("STORE")] or (is_owner and following.opname == "STORE_ATTR"):
            return
        if is_owner:
            uses.append((following.argval, _is_awaited(steps[index + 1 :])))
        elif name in variables and ("DEREF" in step.opname or name not in code.co_cellvars):  # not just its cell
            is_handed_on = True
    for used, is_awaited in uses:
        if used in CONTEXT_REPLACEMENTS and not hasattr(ours, used) and (is_awaited or not is_handed_on):
            raise LeftOver(f"`{name}.{used}` is for another library's Context: use {CONTEXT_REPLACEMENTS[used]}")
        if used in _NOT_AWAITED and is_awaited:
            raise LeftOver(f"`{name}.{used}` does not block: call it with no `await`")


def _is_awaited(steps: list[Instruction]) -> bool:
    """Whether the attribute that the first step loads is called, and the result of that very call awaited."""
    if start := _start(steps[0]):
        for index, step in enumerate(steps):
            if step.opname.endswith(("_ATTR", "_METHOD")) and index and _start(step) == start:
                break
            if step.opname in ("CALL", "CALL_KW", "CALL_FUNCTION_EX") and _start(step) == start:
                return steps[index + 1].opname == "GET_AWAITABLE"
    return False


def _start(step: Instruction) -> tuple[int | None, int] | None:
    """The line and the column of an instruction's source, if Python has kept them."""
    at = step.positions
    return None if at is None or at.col_offset is None else (at.lineno, at.col_offset)
