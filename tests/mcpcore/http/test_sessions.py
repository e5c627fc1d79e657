"""Legacy sessions over HTTP."""

import asyncio
import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from mcpcore import Context, Server
from mcpcore.engine.runner import Runner
from mcpcore.http.endpoint import Endpoint
from mcpcore.http.messages import Head
from mcpcore.http.settings import Settings
from tests.mcpcore.http.conftest import owns_connections
from tests.mcpcore.web import Web, accepts_connections, events, outcome
from tests.support import Pipe, eventually, free_port

pytestmark = pytest.mark.slow

CAN_ELICIT = {"io.modelcontextprotocol/clientCapabilities": {"elicitation": {}}}
USERS = {"a-token": "ann", "b-token": "bob"}


@pytest.mark.parametrize("ending", ["delete", "tool"])
def test_a_legacy_session_lasts_until_it_is_ended(start, server, ending):
    web = Web(start()).initialize()
    assert outcome(web.legacy("no/such")) == (200, -32601)
    assert web.legacy("ping", mcp_protocol_version="1999").status == 400
    replaced, stream = web.send("GET"), web.send("GET")
    assert list(events(replaced)) == []
    server.tools["new"] = lambda: 0
    if ending == "delete":
        assert web.send("DELETE").status == 200
    else:
        assert outcome(web.legacy("tools/call", {"name": "leave"})) == (200, "goodbye")
    assert [each["method"] for each in events(stream)] == ["notifications/tools/list_changed"]
    assert web.legacy("ping").status == 404
    assert not server._catalog.subscriptions


def test_one_caller_cannot_crowd_out_anothers_session(start):
    url = start(authenticate=USERS.get, max_sessions=3)
    ann = Web(url, authorization="Bearer a-token").initialize()
    for _ in range(5):
        Web(url, authorization="Bearer b-token").initialize()
    assert ann.legacy("ping").status == 200


def test_the_least_used_session_makes_room(start):
    url = start(max_sessions=2)
    first, second = Web(url).initialize(), Web(url).initialize()
    first.legacy("ping")
    third = Web(url).initialize()
    assert [web.legacy("ping").status for web in (first, second, third)] == [200, 404, 200]


def test_an_idle_session_ends_unless_it_holds_a_stream(start, monkeypatch):
    url = start()
    idle, listening = Web(url).initialize(), Web(url).initialize()
    stream = listening.send("GET")
    monkeypatch.setattr("mcpcore.http.sessions.time", type("Later", (), {"monotonic": lambda: time.monotonic() + 1e5}))
    assert [web.legacy("ping").status for web in (idle, listening)] == [404, 200]
    stream.leave()


def test_under_uvicorn_any_worker_serves_any_retry_and_any_legacy_call():
    port = free_port()
    command = (
        "-m",
        "uvicorn",
        "tests.mcpcore.http.workers:app",
        "--workers",
        2,
        "--port",
        port,
        "--log-level",
        "error",
    )
    with Pipe(*command) as workers, ThreadPoolExecutor(8) as clients:
        try:
            eventually(lambda: accepts_connections(port), 60)
            web = Web(f"http://127.0.0.1:{port}/mcp")

            def until_both_workers_have_served(request):
                served = set()

                def more():
                    served.update(clients.map(lambda _: outcome(request()), range(8)))
                    assert all(str(text).isdigit() for _, text in served), served
                    return len(served) == 2

                eventually(more, 60)

            def ask_and_retry():
                asked = json.load(web.modern("tools/call", {"name": "confirmed_pid"}, CAN_ELICIT))["result"]
                answers = {key: {"action": "accept"} for key in asked["inputRequests"]}
                retry = {"name": "confirmed_pid", "inputResponses": answers, "requestState": asked["requestState"]}
                return web.modern("tools/call", retry, CAN_ELICIT)

            until_both_workers_have_served(ask_and_retry)
            web.initialize()
            until_both_workers_have_served(lambda: web.legacy("tools/call", {"name": "pid"}))
            assert web.legacy("ping", mcp_session_id=web.headers["mcp_session_id"] + "0").status == 404
        finally:
            workers.process.terminate()
            workers.process.wait(30)


def test_a_worker_does_not_take_back_a_session_that_it_saw_end():
    with Server("test", secret="s" * 32).listen(0) as listener:
        web = Web(listener.url).initialize()
        assert web.send("GET").status == 405
        web.send("DELETE")
        assert web.legacy("ping").status == 404


@pytest.fixture
def vanish(server, seen):
    """Starts a legacy call that never ends, and drops its connection."""

    @server.tool
    async def forever(context: Context):
        try:
            context.progress(1)
            await asyncio.Future()
        finally:
            seen.append("cancelled")

    def vanish(web):
        web.legacy("tools/call", {"name": "forever", "_meta": {"progressToken": 1}}).leave()

    return vanish


@owns_connections
def test_a_session_whose_client_vanished_in_mid_call_expires_with_its_call(start, seen, vanish):
    url = start(idle_seconds=0.5)
    gone = Web(url).initialize()
    vanish(gone)
    eventually(lambda: Web(url).modern("tools/list") and seen == ["cancelled"])
    assert gone.legacy("ping").status == 404


@owns_connections
def test_calls_that_nobody_waits_for_make_room_for_new_ones(start, seen, vanish, monkeypatch):
    monkeypatch.setattr("mcpcore.engine.runner.MAX_CALLS", 3)
    url = start()
    gone = [Web(url).initialize() for _ in range(3)]
    for web in gone:
        vanish(web)
    eventually(lambda: outcome(Web(url).modern("tools/call", {"name": "whoami"})) == (200, "None"))
    assert "cancelled" in eventually(lambda: seen)
    assert gone[0].legacy("ping").status == 200


@pytest.mark.parametrize("callers", [1, 10**6])
def test_a_new_session_at_the_limit_costs_what_any_other_does(server, callers):
    endpoint = Endpoint(server._catalog, Settings(max_sessions=500), Runner())
    hello = b'{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25"}}'

    def calls_made(n):
        made, parts = [], []
        head = Head("POST", "/mcp", "/mcp", {}, on_loopback=True, is_http10=False)
        sys.setprofile(lambda *event: made.append(event))
        endpoint.handle(endpoint.exchange(head, parts.append), hello, n % callers)
        sys.setprofile(None)
        assert "mcp-session-id" in parts[0].headers
        return len(made)

    costs = [calls_made(n) for n in range(600)]
    assert costs[-1] < 2 * costs[10]
