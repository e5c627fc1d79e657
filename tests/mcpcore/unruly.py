"""A server whose tools do what tools should not."""

import asyncio
import ctypes
import os
import subprocess
import sys
import threading
import time

from mcpcore import Context, Server, ToolError

server = Server("unruly")
events = []


@server.tool
def echo(text: str):
    return text


@server.tool
def make_noise():
    print("from print")
    print("from the first stdout", file=sys.__stdout__)
    os.write(1, b"from a descriptor\n")
    ctypes.CDLL(None).puts(b"from C")
    subprocess.run([sys.executable, "-c", "import sys; print('from a child', repr(sys.stdin.read()))"], check=True)
    return f"read {sys.stdin.read()!r}"


@server.tool
def give(expression: str):
    return eval(expression)


@server.tool
def note(event: str):
    events.append(event)
    return {"events": events, "on_main": threading.current_thread() is threading.main_thread()}


@server.tool
def until_cancelled(context: Context):
    context.progress(1)
    while not context.cancelled:
        time.sleep(0.005)
    events.append("saw cancellation")


@server.tool
def slowly(event: str, context: Context):
    time.sleep(0.1)
    return note(event)


@server.tool
async def sleep(seconds: float, context: Context):
    context.progress(1)
    try:
        await asyncio.sleep(seconds)
    except asyncio.CancelledError:
        context.progress(2)
        events.append("task cancelled")
        raise
    return "slept"


@server.tool
async def quickly(n: int):
    return n


@server.tool(read_only=True)
def confirm(context: Context):
    return context.elicit("Sure?").action


@server.prompt(complete={"thread": lambda typed, others: [threading.current_thread().name]})
def where(thread: str):
    return thread


@server.tool
def leave():
    raise ToolError("goodbye", close=True)


@server.tool
def leave_with_context(context: Context):
    leave()


@server.tool
async def leave_async():
    leave()


if __name__ == "__main__":
    server.serve_stdio()
