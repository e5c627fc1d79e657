import asyncio
import threading
from contextlib import asynccontextmanager, contextmanager, nullcontext

import pytest

from mcpcore import Context, Server
from mcpcore.testing import Client
from tests.mcpcore.stdio.messages import text
from tests.support import eventually


class Pool:
    """Like many real pools, it belongs to the loop on which it is made."""

    def __init__(self):
        self.loop = asyncio.get_running_loop()

    async def __aenter__(self):
        return self

    async def __aexit__(self, *error):
        pass


@asynccontextmanager
async def pool_for(server):
    assert server.name == "s"
    async with Pool() as pool:
        yield pool


async def uses_pool(context: Context):
    return context.state.loop is asyncio.get_running_loop()


@pytest.mark.parametrize("lifespan", [Pool, pool_for, lambda: Pool()], ids=["class", "generator", "lambda"])
def test_an_async_lifespan_is_made_on_the_loop_of_async_tools(lifespan):
    with Client(Server("s", tools={"t": uses_pool}, lifespan=lifespan)) as client:
        assert text(client.call("t")) == "true"


@pytest.mark.parametrize("lifespan", [nullcontext("ready"), lambda: nullcontext("ready")], ids=["itself", "lambda"])
def test_a_lifespan_is_a_context_manager_or_gives_one(lifespan):
    def state(context: Context):
        return context.state

    with Client(Server("s", tools={"state": state}, lifespan=lifespan)) as client:
        assert text(client.call("state")) == "ready"


def test_transports_that_serve_at_once_share_one_lifespan_until_the_last_stops():
    events = []

    @contextmanager
    def lifespan():
        events.append("entered")
        yield
        events.append("left")

    server = Server("s", lifespan=lifespan)
    with server.listen(0):
        with Client(server):
            pass
        assert events == ["entered"]
    with Client(server):
        pass
    assert events == ["entered", "left"] * 2


def test_what_a_lifespan_raises_as_it_is_left_reaches_the_program():
    @asynccontextmanager
    async def lifespan():
        yield
        raise OSError("cannot flush")

    with pytest.raises(OSError, match="cannot flush"), Client(Server("s", lifespan=lifespan)):
        pass


def test_a_function_that_gives_no_context_manager_is_named_as_the_cause():
    with pytest.raises(TypeError, match="`lifespan` must give a context manager, not Event"):
        Client(Server("s", lifespan=threading.Event))


def test_a_lifespan_that_fails_while_the_server_serves_is_logged_at_once(caplog):
    async def poll():
        await asyncio.sleep(0.01)
        raise ConnectionError("the feed has gone")

    @asynccontextmanager
    async def lifespan():
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(poll())
            yield

    with pytest.raises(ExceptionGroup), Client(Server("test", lifespan=lifespan)):
        eventually(lambda: "the feed has gone" in caplog.text, 5)
    assert "The lifespan failed" in caplog.text
