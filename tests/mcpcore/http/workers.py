"""An application for several uvicorn workers, whose tools tell which worker answered."""

import os

from mcpcore import Context, Server, Tool


def confirmed_pid(context: Context):
    return context.elicit("Sure?") and os.getpid()


tools = {"pid": lambda: os.getpid(), "confirmed_pid": Tool(confirmed_pid, read_only=True)}
app = Server("workers", tools=tools, secret="s" * 32).asgi()
