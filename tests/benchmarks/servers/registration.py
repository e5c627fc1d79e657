"""Every `with_*.py` is run as `SCRIPT WORKLOAD [PORT]`, and serves that workload's functions on its library."""

import sys

workload = __import__(sys.argv[1])
port = int(sys.argv[2]) if len(sys.argv) > 2 else None


def register(server, **tool_options):
    for function in workload.TOOLS:
        server.tool(**tool_options)(function)
    for uri, function in workload.RESOURCES.items():
        server.resource(uri)(function)
    for function in workload.PROMPTS:
        server.prompt()(function)
    return server
