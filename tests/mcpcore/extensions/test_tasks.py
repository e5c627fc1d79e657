"""Tasks: calls that go on in the background. The official suite tests their form on the wire."""

import asyncio
import sys
import threading
import time

import pytest

from mcpcore import Context, Server, Tool
from mcpcore.client import Timeout
from mcpcore.enforcement import Access, Grant
from mcpcore.extensions import Tasks, start_task
from mcpcore.testing import Client, RpcError
from tests.mcpcore.client.support import text
from tests.support import ENVELOPE, Pipe, eventually

TASKS = "io.modelcontextprotocol/tasks"


def serve(function, *extensions, task=True, **options):
    return Server("test", tools={"f": Tool(function, task=task, **options)}, extensions=extensions)


def begin(client, **arguments):
    return client.request_once("tools/call", name="f", arguments=arguments)


def status(client, task):
    return client.request("tasks/get", taskId=task["taskId"])["status"]


def test_the_call_returns_at_once_and_the_work_goes_on():
    client = Client(serve(lambda: go.wait(30) and "Done"))
    go = threading.Event()
    task = begin(client)
    assert (task["resultType"], status(client, task)) == ("task", "working")
    go.set()
    eventually(lambda: status(client, task) == "completed")
    assert text(client.request("tasks/get", taskId=task["taskId"])["result"]) == "Done"


def test_the_client_follows_a_task_through_its_questions_to_its_result():
    def f(context: Context):
        first = context.elicit("First?").action
        assert start_task(context)
        return f"{first} {context.elicit('Second?').action} {context.elicit('Third?').action}"

    asked = []
    client = Client(
        serve(f, task="deferred", replay=True), elicit=lambda it: asked.append(it["message"]) or {"action": "decline"}
    )
    assert begin(client)["resultType"] == "input_required"
    assert text(client.call("f")) == "decline decline decline"
    assert asked == ["First?", "Second?", "Third?"]


@pytest.mark.parametrize("options", [{"extensions": {TASKS: None}}, {"version": "2025-11-25"}])
def test_a_client_that_lacks_tasks_gets_an_ordinary_call(options):
    assert text(begin(Client(serve(lambda: "Done"), **options))) == "Done"


def test_a_required_task_never_runs_as_an_ordinary_call():
    server = serve(lambda: "Ran", task="required")
    with pytest.raises(RpcError, match=TASKS):
        Client(server, extensions={TASKS: None}).call("f")
    legacy = Client(server, version="2025-11-25")
    assert "extensions" not in legacy.hello["capabilities"]
    assert text(legacy.call("f")) == "This needs a client that supports tasks, in MCP 2026-07-28."


@pytest.mark.parametrize("method", ["tasks/get", "tasks/update", "tasks/cancel"])
def test_a_task_is_unknown_to_other_callers(method):
    server = serve(lambda: "Done")
    task = begin(Client(server, principal="ann"))
    for other in ("bob", None):
        with pytest.raises(RpcError, match="Unknown task"):
            Client(server, principal=other).request(method, taskId=task["taskId"], inputResponses={})
    assert status(Client(server, principal="ann"), task) in ("working", "completed", "cancelled")


def test_a_caller_whose_grant_is_gone_cannot_fetch_the_result():
    grants = {"ann": Grant("**", allow="read")}
    tool = Tool(lambda: "Secret", task=True, needs=Access("read"))
    client = Client(Server("test", tools={"f": tool}, guard=grants.get), principal="ann")
    task = begin(client)
    eventually(lambda: status(client, task) == "completed")
    grants.clear()
    with pytest.raises(RpcError):
        status(client, task)


@pytest.fixture
def endless():
    async def f():
        f.started.set()
        try:
            await asyncio.sleep(600)
        finally:
            f.stopped.set()

    f.started, f.stopped = threading.Event(), threading.Event()
    return f


def test_a_client_that_gives_up_cancels_its_task(endless):
    client = Client(serve(endless))
    with pytest.raises(Timeout):
        client.call_tool("f", timeout=0.5)
    assert endless.stopped.wait(30)


def test_a_task_that_nobody_polls_expires(endless):
    client = Client(serve(endless, Tasks(ttl=0.05)))
    task = begin(client)
    assert endless.started.wait(30)
    time.sleep(0.06)
    with pytest.raises(RpcError, match="Unknown task"):
        status(client, task)
    assert endless.stopped.wait(30)


def test_a_full_table_drops_only_fetched_results_and_otherwise_makes_ordinary_calls():
    client = Client(serve(lambda: "Done", Tasks(max_tasks=2)))
    first, second = begin(client), begin(client)
    assert text(begin(client)) == "Done"
    eventually(lambda: status(client, first) == "completed")
    assert begin(client)["resultType"] == "task"
    assert status(client, second) in ("working", "completed")
    with pytest.raises(RpcError, match="Unknown task"):
        status(client, first)


def test_the_test_client_raises_a_tasks_exception():
    with pytest.raises(ZeroDivisionError):
        Client(serve(lambda: 1 / 0), raise_exceptions=True).call("f")


def test_a_running_task_neither_answers_to_its_requests_id_nor_keeps_the_server_alive():
    meta = ENVELOPE | {"io.modelcontextprotocol/clientCapabilities": {"extensions": {TASKS: {}}}}
    with Pipe("-m", "conformance.everything") as server:
        reply = server.request("tools/call", name="slow_compute", arguments={"seconds": 600}, _meta=meta)
        server.send(method="notifications/cancelled", params={"requestId": reply["id"]})
        assert (
            server.request("tasks/get", taskId=reply["result"]["taskId"], _meta=meta)["result"]["status"] == "working"
        )
        assert server.close() == 0


def test_a_task_is_followed_over_stdio():
    with Client([sys.executable, "-m", "conformance.everything"]) as client:
        assert client.call("failing_job")["isError"]
        with pytest.raises(RpcError, match="experimental"):
            client.call("protocol_error_job")
