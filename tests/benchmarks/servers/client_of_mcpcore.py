"""Takes `blocking|async CALLS URL|COMMAND...`. Prints its first result, and then the seconds that a call takes."""

import sys
import time

from mcpcore.client import AsyncClient, Client

kind, calls, *target = sys.argv[1:]
target = target[0] if "://" in target[0] else target


async def main():
    async with AsyncClient(target) as client:
        print((await client.call("add", a=1, b=2))["content"][0]["text"], flush=True)
        start = time.perf_counter()
        for n in range(int(calls)):
            assert (await client.call("add", a=n, b=0))["content"][0]["text"] == str(n)
        print((time.perf_counter() - start) / int(calls))


if kind == "async":
    import asyncio

    asyncio.run(main())
else:
    with Client(target) as client:
        print(client.call("add", a=1, b=2)["content"][0]["text"], flush=True)
        start = time.perf_counter()
        for n in range(int(calls)):
            assert client.call("add", a=n, b=0)["content"][0]["text"] == str(n)
        print((time.perf_counter() - start) / int(calls))
