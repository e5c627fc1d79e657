"""Registers the tool functions of one installed public server with us, and compares the two listings.

It runs in that server's own environment, and prints what it found as JSON. No tool is ever called.
"""

import asyncio
import inspect
import json
import re
import sys
from importlib import import_module

import mcpcore


def fetch():
    return [import_module("mcp_server_fetch.server").create_server()]


def atlassian():
    return [getattr(import_module(f"mcp_atlassian.servers.{name}"), f"{name}_mcp") for name in ("jira", "confluence")]


def aws_documentation():
    package = "awslabs.aws_documentation_mcp_server"
    return [import_module(f"{package}.{name}").mcp for name in ("server_aws", "server_aws_cn")]


def excel():
    return [import_module("excel_mcp.server").create_server(import_module("excel_mcp.config").Settings())]


def duckduckgo():
    return [import_module("duckduckgo_mcp_server.server").mcp]


def tools_of(server):
    """Each tool's function, and its entry in the server's own listing."""
    for tool in asyncio.run(server.list_tools()):
        if hasattr(tool, "fn"):
            yield tool.fn, tool.to_mcp_tool().model_dump(by_alias=True)
        else:
            registered = server._tool_manager.get_tool(tool.name)
            schema = registered.fn_metadata.arg_model.model_json_schema()  # before a server shortens its listing
            yield registered.fn, tool.model_dump(by_alias=True) | {"inputSchema": schema}


def swap_context(function):
    inner = inspect.unwrap(function)
    for layer in function, inner:
        vars(layer).pop("__signature__", None)  # which FastMCP adds as it registers a function
    if "Context" in inner.__globals__:
        inner.__globals__["Context"] = mcpcore.Context
    for name, annotation in inner.__annotations__.items():
        if not isinstance(annotation, str) and re.search(r"\.Context\b", repr(annotation)):
            inner.__annotations__[name] = mcpcore.Context


def words(value):
    """The words of every description in a listing's entry."""
    if isinstance(value, list):
        return {word for each in value for word in words(each)}
    if not isinstance(value, dict):
        return set()
    text = value.get("description")
    return set(re.findall(r"\w+", text if isinstance(text, str) else "")) | words(list(value.values()))


def differences(function, theirs):
    tool = mcpcore.Tool(function, annotations=theirs["annotations"])
    ours, schema = tool.input_schema, theirs["inputSchema"]
    if set(ours.get("required", ())) != set(schema.get("required", ())):
        yield f"required: {ours.get('required')}, not {schema.get('required')}"
    defaults = [{key: each.get("default") for key, each in it["properties"].items()} for it in (ours, schema)]
    if defaults[0] != defaults[1]:
        yield f"defaults: {defaults[0]}, not {defaults[1]}"
    shown = words([{"description": tool.description}, ours]) | {"Args", *ours["properties"]}
    if lost := words([{"description": function.__doc__}, schema]) - shown:
        yield f"lost words: {sorted(lost)}"


def main(name):
    tools = [tool for server in globals()[name]() for tool in tools_of(server)]
    problems = []
    for function, theirs in tools:
        swap_context(function)
        try:
            problems += [f"{theirs['name']}: {each}" for each in differences(function, theirs)]
        except (TypeError, ValueError) as error:
            problems.append(f"{theirs['name']}: {error}")
    arguments = sum(len(theirs["inputSchema"]["properties"]) for _, theirs in tools)
    print(json.dumps({"tools": len(tools), "arguments": arguments, "problems": problems}))


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        main(argument)
