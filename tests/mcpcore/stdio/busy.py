"""A server whose tools wait until they are released. Run it with `ordered` or `host` to serve it in those ways."""

import argparse
import asyncio
import os
import sys
import threading
import time

from mcpcore import Context, Server

server = Server("busy")
ran = []
released = threading.Event()


def say(words):
    os.write(2, f"<{words}>\n".encode())


@server.tool
def work(label: str, seconds: float = 0):
    ran.append(label)
    say(label)
    if seconds:
        time.sleep(seconds)
    return label


@server.tool
def work_with_context(label: str, context: Context, seconds: float = 0):
    return work(label, seconds)


@server.tool(concurrent=True)
def work_beside(label: str, seconds: float = 0):
    time.sleep(seconds)
    return label


@server.tool
async def work_async(label: str, seconds: float = 0):
    await asyncio.sleep(seconds)
    return label


@server.tool
def history():
    return {"ran": ran}


@server.tool
def hold():
    say("holding")
    return released.wait()


@server.tool
def spin():
    say("holding")
    while not released.is_set():
        pass
    return True


@server.tool(concurrent=True)
def release():
    released.set()


@server.tool
def until_cancelled(context: Context):
    say("waiting")
    while not context.cancelled:
        time.sleep(0.005)
    say("cleaned up")


@server.tool(concurrent=True)
def until_cancelled_beside(context: Context):
    until_cancelled(context)


@server.tool
async def forever():
    try:
        say("waiting")
        await asyncio.Event().wait()
    finally:
        await asyncio.sleep(0)
        say("cleaned up")


@server.tool(concurrent=True, timeout=0.01)
def stuck():
    threading.Event().wait()


@server.tool
async def parse_arguments():
    async def parse():
        argparse.ArgumentParser().parse_args(["--unknown"])

    await asyncio.gather(parse(), parse())


@server.tool
def crash():
    os._exit(9)


@server.tool
def fork(child_does: str):
    if pid := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    return eval(child_does)


@server.tool(concurrent=True)
def fork_beside(child_does: str):
    return fork(child_does)


@server.tool
async def fork_async(child_does: str):
    return fork(child_does)


if __name__ == "__main__":
    if "host" in sys.argv:
        asyncio.run(server.serve_stdio_async())
    else:
        server.serve_stdio(ordered="ordered" in sys.argv)
