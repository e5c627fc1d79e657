"""An application for several uvicorn workers, whose tools tell which worker answered."""

import os

from mcpcore import Context, Server


def confirmed_pid(context: Context):
    return context.elicit("Sure?") and os.getpid()


app = Server("workers", tools={"pid": lambda: os.getpid(), "confirmed_pid": confirmed_pid}, secret="s" * 32).asgi()
