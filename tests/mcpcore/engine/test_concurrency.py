import asyncio
import threading

import pytest

from mcpcore import Context, Server, Tool
from mcpcore.testing import Client
from tests.mcpcore.stdio.messages import call, lines, text
from tests.support import Pipe, eventually

pytestmark = pytest.mark.slow

MEETING = """
import threading, time
from mcpcore import Server, Tool
from mcpcore.engine.runner import POOL_THREADS

everyone = threading.Barrier(POOL_THREADS)

def meet():
    everyone.wait(20)
    return threading.get_ident()

def where():
    return threading.current_thread().name

tools = {"meet": meet, "where": where, "in_order": Tool(where, concurrent=False)}
Server("pool", tools=tools, concurrent=True).serve_stdio()
"""


def test_concurrent_calls_run_side_by_side_on_40_threads_and_no_more():
    with Pipe("-c", MEETING) as server:
        server.write(lines(*(call(n, "meet") for n in range(120))))
        results = [server.receive()["result"] for _ in range(120)]
        assert not any(result.get("isError") for result in results)
        assert len(set(map(text, results))) == 40


def test_a_tool_can_stay_in_order_on_a_concurrent_server():
    with Pipe("-c", MEETING) as server:
        assert text(server.call("where")) != "MainThread"
        assert text(server.call("in_order")) == "MainThread"


def test_an_async_tool_is_cancelled_at_its_timeout():
    cancelled = threading.Event()

    async def fetch():
        try:
            await asyncio.sleep(600)
        finally:
            cancelled.set()

    result = Client(Server("s", tools={"fetch": Tool(fetch, timeout=0.2)})).call("fetch")
    assert result["isError"]
    assert text(result).startswith("Timed out after 0.2 s. The work was cancelled")
    assert cancelled.wait(30)


def test_a_concurrent_tool_that_times_out_says_that_it_may_still_finish_and_can_see_it():
    noticed = []

    def export(context: Context):
        noticed.append(eventually(lambda: context.cancelled))

    result = Client(Server("s", tools={"export": Tool(export, concurrent=True, timeout=0.2)})).call("export")
    assert result["isError"]
    assert text(result) == "Timed out after 0.2 s. The work may still finish, so check before you try again."
    eventually(lambda: noticed)


def test_a_timeout_is_kept_even_by_a_tool_that_blocks_the_loop():
    released = threading.Event()

    async def careless():
        released.wait(30)

    result = Client(Server("s", tools={"careless": Tool(careless, timeout=0.05)})).call("careless")
    released.set()
    assert text(result).startswith("Timed out")


@pytest.mark.parametrize("version", ["2025-11-25", "2026-07-28"])
def test_the_time_that_the_user_takes_to_answer_does_not_count(version):
    async def confirm(context: Context):
        return context.elicit("Sure?").action

    def slow_user(question):
        threading.Event().wait(0.5)
        return {"action": "accept"}

    server = Server("s", tools={"confirm": Tool(confirm, read_only=True, timeout=0.4)})
    assert text(Client(server, version=version, elicit=slow_user).call("confirm")) == "accept"


def test_a_timeout_is_refused_where_nothing_could_keep_it():
    with pytest.raises(TypeError, match="`timeout` needs `concurrent=True`"):
        Server("s", tools={"t": Tool(lambda: 1, timeout=1)})
    assert text(Client(Server("s", tools={"t": Tool(lambda: 1, timeout=30)}, concurrent=True)).call("t")) == "1"


def test_concurrent_is_not_taken_for_a_number_of_threads():
    with pytest.raises(TypeError, match="True or False"):
        Server("test", concurrent=8, tools={"one": lambda: 1})
