"""Does what client_of_mcpcore.py does, on the official SDK."""

import asyncio
import sys
import time

from mcp import Client, StdioServerParameters, stdio_client

_, calls, first, *rest = sys.argv[1:]


async def main():
    async with Client(
        first if "://" in first else stdio_client(StdioServerParameters(command=first, args=rest))
    ) as client:
        print((await client.call_tool("add", {"a": 1, "b": 2})).content[0].text, flush=True)
        start = time.perf_counter()
        for n in range(int(calls)):
            assert (await client.call_tool("add", {"a": n, "b": 0})).content[0].text == str(n)
        print((time.perf_counter() - start) / int(calls))


asyncio.run(main())
