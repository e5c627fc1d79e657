"""Signatures that are not what they seem: changed by a decorator, or annotated for a type checker alone."""

import functools
import inspect
from dataclasses import dataclass
from typing import Annotated

import pytest

from mcpcore import Server, Tool
from mcpcore.enforcement import Access, Grant
from mcpcore.testing import Client
from tests.mcpcore.schema.calling import call, function_of


def with_retries(function):
    @functools.wraps(function)
    def wrapper(*arguments, retries=1, **keywords):
        return [function(*arguments, **keywords)] * retries

    signature = inspect.signature(function)
    added = inspect.Parameter("retries", inspect.Parameter.KEYWORD_ONLY, annotation=int, default=1)
    wrapper.__signature__ = signature.replace(parameters=[*signature.parameters.values(), added])
    return wrapper


class Doubler:
    @with_retries
    def double(self, n: int):
        return 2 * n


@pytest.mark.parametrize("function", [Doubler().double, with_retries(lambda n: 2 * n)])
def test_a_decorator_can_add_a_parameter(function):
    assert Tool(function).input_schema["properties"]["retries"] == {"type": "integer", "default": 1}
    assert call(function, n=2, retries="2") == "[4,4]"


def defined_in_a_file(tmp_path, imports, parameters, body="context.principal"):
    source = tmp_path / "server.py"
    source.write_text(
        "from __future__ import annotations\nfrom typing import TYPE_CHECKING, Optional\n"
        f"if TYPE_CHECKING:\n    {imports}\ndef tool({parameters}):\n    return {body}\n"
    )
    namespace = {"__file__": str(source), "__name__": "server"}
    exec(compile(source.read_text(), source, "exec"), namespace)
    return namespace["tool"]


@pytest.mark.parametrize("options", [{}, {"input_schema": {"type": "object"}}])
@pytest.mark.parametrize(
    ("imports", "annotation"),
    [
        ("from mcpcore import Context", "Context"),
        ("from mcpcore import Context as Line", "Optional[Line]"),
        ("import mcpcore", "mcpcore.Context | None"),
    ],
)
def test_our_context_may_be_imported_for_type_checking(tmp_path, imports, annotation, options):
    tool = Tool(defined_in_a_file(tmp_path, imports, f"context: {annotation}"), **options)
    client = Client(Server("test", tools={"f": tool}), principal="ann")
    assert client.call("f")["content"][0]["text"] == "ann"
    assert client.call("f", context="mine")["isError"]


def test_so_may_a_permit_and_pythons_own_types(tmp_path):
    imports = "from mcpcore.enforcement import Permit; from decimal import Decimal"
    function = defined_in_a_file(tmp_path, imports, "n: Decimal, permit: Permit", "[repr(n), *permit.operations]")
    server = Server("test", tools={"f": Tool(function, needs=Access())}, guard=lambda _: Grant("**", allow="read"))
    assert Client(server).call("f", n=1)["content"][0]["text"] == """["Decimal('1')","read"]"""


def test_another_module_is_not_imported_behind_the_authors_back(tmp_path):
    with pytest.raises(TypeError, match="'Frame' is imported from heavy only for type checking"):
        Tool(defined_in_a_file(tmp_path, "from heavy import Frame", "frame: Frame"))


@pytest.mark.parametrize("options", [{}, {"input_schema": {"type": "object"}}])
@pytest.mark.parametrize("module", ["fastmcp", "mcp.server.fastmcp"])
def test_a_foreign_context_that_is_imported_for_type_checking_is_refused(tmp_path, module, options):
    with pytest.raises(TypeError, match=r"parameter 'ctx'.*`mcpcore\.Context`"):
        Tool(defined_in_a_file(tmp_path, f"from {module} import Context", "ctx: Context"), **options)


@pytest.mark.parametrize(
    ("module", "name", "advice"),
    [("typer.models", "OptionInfo", "write a plain default"), ("fastapi.params", "Depends", "functools.partial")],
)
def test_another_frameworks_marker_is_refused(module, name, advice):
    marker = type(name, (), {"__module__": module})()
    for function in function_of(int, marker), function_of(Annotated[int, marker]):
        with pytest.raises(TypeError, match=f"parameter 'value': `{name}` is for another framework.*{advice}"):
            Tool(function)


@dataclass
class Place:
    region: Annotated[str, {"x-mcp-header": "Region"}]


@pytest.mark.parametrize("hint", [list[Place], dict[str, Place], Place | int])
def test_a_header_must_be_reachable_through_properties_alone(hint):
    assert "x-mcp-header" in repr(Tool(function_of(Place)).input_schema)
    with pytest.raises(ValueError, match="through properties alone"):
        Tool(function_of(hint))
