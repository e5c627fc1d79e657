import time
from contextlib import ExitStack
from typing import Annotated

import pytest

from mcpcore import Context, Server, Tool, ToolError
from tests.mcpcore.web import TRANSPORTS, serving
from tests.support import eventually


@pytest.fixture
def seen():
    return []


@pytest.fixture
def server(seen):
    def wait(context: Context):
        context.progress(1)
        seen.append("started")
        eventually(lambda: context.cancelled or "go on" in seen)
        seen.append("cancelled" if context.cancelled else "finished")

    def flood(context: Context):
        while not context.cancelled:
            context.log("x" * 100_000)
            time.sleep(0.001)
        seen.append("cancelled")

    def whoami(context: Context):
        return str(context.principal)

    def confirm(context: Context):
        return context.elicit("Sure?").action

    def leave():
        raise ToolError("goodbye", close=True)

    def route(
        zone: Annotated[int | None, {"x-mcp-header": "Zone"}], city: Annotated[str, {"x-mcp-header": "City"}] = ""
    ):
        return "routed"

    tools = {each.__name__: each for each in (wait, flood, whoami, leave, route)}
    tools["confirm"] = Tool(confirm, read_only=True)
    tools |= {"echo": lambda text="": text, "wipe": Tool(lambda: "wiped", visible=lambda who: who == "ann")}
    return Server("test", tools=tools, notifies=True)


@pytest.fixture(params=TRANSPORTS)
def start(request, server):
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(serving(request.param, server, **options))


# A WSGI application learns that a client has left only by writing to it, and its host limits connections and stalls.
owns_connections = pytest.mark.parametrize("start", ["serve_http", "asgi"], indirect=True)
