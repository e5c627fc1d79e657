"""The lifespan of a server on stdio, served by itself or by an asyncio host."""

import signal

import pytest

from tests.mcpcore.stdio.messages import call, text
from tests.support import Pipe, eventually

pytestmark = pytest.mark.slow

PROGRAM = """
import asyncio, contextlib, signal, sqlite3, sys, time
from mcpcore import Context, Server

signal.signal(signal.SIGTERM, signal.SIG_DFL)  # coverage sets a handler, which the server would leave in charge

def say(words):
    print(words, file=sys.stderr, flush=True)

@contextlib.contextmanager
def plain():
    say("entered")
    yield sqlite3.connect(":memory:")
    say("left")

@contextlib.asynccontextmanager
async def on_loop(server):
    say("entered")
    async with asyncio.TaskGroup():
        yield asyncio.get_running_loop()
    say("left")

@contextlib.asynccontextmanager
async def broken():
    raise ConnectionError("no database")
    yield

server = Server("app", lifespan=globals()[sys.argv[1]])

@server.tool
def query(context: Context):
    return context.state.execute("select 6 * 7").fetchone()[0]

@server.tool
async def same_loop(context: Context):
    return context.state is asyncio.get_running_loop()

@server.tool
def block():
    say("busy")
    time.sleep(600)

@server.tool
def swallow():
    with contextlib.suppress(BaseException):
        block()

@server.tool
async def wait():
    try:
        say("busy")
        await asyncio.sleep(600)
    finally:
        say("cancelled")

async def cancelling_host():
    serving = asyncio.create_task(server.serve_stdio_async())
    stop = asyncio.Event()
    @server.tool
    async def stop_serving():
        stop.set()
    await stop.wait()
    serving.cancel()
    await asyncio.wait([serving])
    print('{"host": "lives"}')

if sys.argv[2] == "alone":
    server.serve_stdio()
else:
    asyncio.run(server.serve_stdio_async() if sys.argv[2] == "host" else cancelling_host())
"""
WAYS = [("plain", "alone"), ("on_loop", "alone"), ("plain", "host"), ("on_loop", "host")]


def test_a_plain_lifespan_is_entered_once_on_the_thread_of_plain_tools_and_left_at_eof():
    with Pipe("-c", PROGRAM, "plain", "alone") as server:
        assert [text(server.call("query")) for _ in range(2)] == ["42", "42"]
        assert server.close() == 0
        assert server.stderr.split() == ["entered", "left"]


@pytest.mark.parametrize("way", ["alone", "host"])
def test_an_async_lifespan_is_entered_once_on_the_loop_of_async_tools_and_left_at_eof(way):
    with Pipe("-c", PROGRAM, "on_loop", way) as server:
        assert [text(server.call("same_loop")) for _ in range(2)] == ["true", "true"]
        assert server.close() == 0
        assert server.stderr.split() == ["entered", "left"]


@pytest.mark.parametrize(("lifespan", "way"), WAYS)
def test_sigterm_cancels_the_calls_then_leaves_the_lifespan_then_ends_the_process(lifespan, way):
    with Pipe("-c", PROGRAM, lifespan, way) as server:
        server.send(**call(1, "wait"))
        eventually(lambda: "busy" in server.stderr)
        server.process.terminate()
        assert server.process.wait(30) == -signal.SIGTERM
        assert server.stderr.split() == ["entered", "busy", "cancelled", "left"]


@pytest.mark.parametrize(("number", "code"), [(signal.SIGTERM, -signal.SIGTERM), (signal.SIGINT, 0)])
@pytest.mark.parametrize("busy", [False, True])
def test_a_signal_leaves_the_lifespan_while_the_serving_thread_reads_or_works(number, code, busy):
    with Pipe("-c", PROGRAM, "plain", "alone") as server:
        server.request("ping")
        if busy:
            server.send(**call(1, "block"))
            eventually(lambda: "busy" in server.stderr)
        server.process.send_signal(number)
        assert server.process.wait(30) == code
        assert server.stderr.split()[-1] == "left"


def test_sigterm_stops_a_server_whose_tool_swallows_every_exception():
    with Pipe("-c", PROGRAM, "plain", "alone") as server:
        server.send(**call(1, "swallow"))
        eventually(lambda: "busy" in server.stderr)
        server.process.terminate()
        assert server.process.wait(30) == -signal.SIGTERM
        assert server.stderr.split()[-1] == "left"


def test_ctrl_c_in_an_asyncio_host_cancels_the_calls_and_leaves_the_lifespan():
    with Pipe("-c", PROGRAM, "on_loop", "host") as server:
        server.send(**call(1, "wait"))
        eventually(lambda: "busy" in server.stderr)
        server.process.send_signal(signal.SIGINT)
        server.process.wait(30)
        assert server.stderr.split()[:4] == ["entered", "busy", "cancelled", "left"]


@pytest.mark.parametrize("way", ["alone", "host"])
def test_a_lifespan_that_fails_stops_the_server_with_its_error(way):
    with Pipe("-c", PROGRAM, "broken", way) as server:
        assert server.process.wait(30) == 1
        assert "ConnectionError: no database" in server.stderr


def test_a_host_that_cancels_the_serving_leaves_the_lifespan_and_gets_its_stdout_back():
    with Pipe("-c", PROGRAM, "on_loop", "cancelling host") as server:
        server.send(**call(1, "stop_serving"))
        assert server.process.wait(30) == 0
        assert server.process.stdout.readlines()[-1] == b'{"host": "lives"}\n'
        assert server.stderr.split() == ["entered", "left"]


UNINTERRUPTED = """
import contextlib, signal, threading
from mcpcore import Server

signal.signal(signal.SIGTERM, signal.SIG_DFL)

@contextlib.contextmanager
def lifespan():
    threading.Timer(0.2, lambda: signal.pthread_kill(threading.get_ident(), signal.SIGTERM)).start()
    yield

Server("s", lifespan=lifespan).serve_stdio()
"""


def test_a_sigterm_that_does_not_interrupt_the_read_still_ends_the_server():
    """One that comes just before the read does not, and neither does one that another thread takes."""
    with Pipe("-c", UNINTERRUPTED) as server:
        assert server.process.wait(5) == -signal.SIGTERM
