"""One server, written on another Python library: `python peer.py LIBRARY [PORT]`."""

import sys

library, port = sys.argv[1], int(sys.argv[2]) if sys.argv[2:] else None
if library == "fastmcp":
    from fastmcp import Context, FastMCP

    server = FastMCP("peer")
else:
    from mcp.server.mcpserver import Context, MCPServer

    server = MCPServer("peer", log_level="ERROR")


@server.tool()
async def add(a: int, b: int, context: Context) -> str:
    await context.report_progress(1, 2)
    return str(a + b)


@server.resource("notes://by-name/{name}")
def note(name: str) -> str:
    return f"note {name}"


@server.prompt()
def review(code: str) -> str:
    return f"review {code}"


if library == "fastmcp":
    where = {"transport": "http", "port": port} if port else {}
    server.run(show_banner=False, log_level="ERROR", **where)
elif port:
    server.run("streamable-http", port=port)
else:
    server.run()
