"""The server hears its client whatever its functions are doing."""

import json
import socket
import subprocess
import sys
import threading

import pytest

from tests.mcpcore.stdio.messages import call, cancel, lines, request, text
from tests.support import ROOT, Pipe, eventually

pytestmark = pytest.mark.slow

BUSY = ("-m", "tests.mcpcore.stdio.busy")


@pytest.fixture(params=["plain", "host"])
def server(request):
    with Pipe(*BUSY, request.param) as pipe:
        yield pipe


def busy_after(statement):
    return f"{statement}; from {BUSY[1]} import server; server.serve_stdio()"


def ids(server, count):
    return [server.receive().get("id") for _ in range(count)]


def remaining(server):
    assert server.close() == 0
    return [json.loads(line).get("id") for line in server.process.stdout]


@pytest.mark.parametrize("slow", ["hold", "spin"])
def test_pings_and_lists_are_answered_while_a_plain_function_runs(server, slow):
    server.write(lines(call("slow", slow), request("ping")))
    assert ids(server, 1) == ["ping"]
    assert server.request("tools/list")["result"]["tools"]
    server.send(**call("release", "release"))
    assert set(remaining(server)) == {"slow", "release"}


def test_a_ping_that_comes_with_the_very_first_call_waits_only_a_tick():
    with Pipe("-c", busy_after("import mcpcore.stdio; mcpcore.stdio.PATIENCE_TICKS = 10**6")) as server:
        server.write(lines(call("slow", "hold"), request("ping")))
        assert ids(server, 1) == ["ping"]


@pytest.mark.parametrize("tool", ["work", "work_with_context"])
def test_a_call_cancelled_behind_a_slow_one_never_runs_and_is_not_answered(server, tool):
    server.write(lines(call("slow", "hold"), call("delete", tool, label="deleted")))
    eventually(lambda: "<holding>" in server.stderr)
    server.write(lines(cancel("delete"), call("release", "release")))
    assert set(remaining(server)) == {"slow", "release"}
    assert "<deleted>" not in server.stderr


def test_a_call_that_arrives_together_with_its_cancellation_never_runs(server):
    server.write(lines(call("a", "work", label="kept"), call("b", "work", label="deleted"), cancel("b")))
    assert remaining(server) == ["a"]
    assert "<deleted>" not in server.stderr


def test_a_cancellation_is_heard_behind_many_calls_that_are_each_quick():
    with Pipe(*BUSY) as server:
        server.call("work", label="warm")
        server.write(lines(*(call(n, "work", label=str(n), seconds=0.0005) for n in range(400))))
        server.send(**cancel(399))
        assert remaining(server) == list(range(399))


def test_a_plain_call_cancelled_while_it_runs_is_not_answered(server):
    server.send(**call("slow", "hold"))
    eventually(lambda: "<holding>" in server.stderr)
    server.write(lines(cancel("slow"), call("release", "release")))
    assert remaining(server) == ["release"]


def test_a_finished_reply_does_not_wait_behind_a_slow_call():
    with Pipe(*BUSY) as server:
        server.call("work", label="warm")
        server.write(lines(call("quick", "work", label="a"), call("slow", "work", label="b", seconds=600)))
        assert ids(server, 1) == ["quick"]


def test_a_finished_reply_is_not_lost_to_a_tool_that_crashes():
    with Pipe(*BUSY) as server:
        server.write(lines(call("quick", "work", label="a"), call("crash", "crash")))
        assert ids(server, 1) == ["quick"]


def test_an_ordered_server_lets_only_pings_overtake():
    with Pipe(*BUSY, "ordered") as server:
        server.write(lines(call("slow", "hold"), request("tools/list"), request("nothing"), call("next", "history")))
        server.write(b"{\n" + lines(request("ping")))
        assert ids(server, 1) == ["ping"]
        server.send(**call("release", "release"))
        assert [each for each in remaining(server) if each != "release"] == [
            "slow",
            "tools/list",
            "nothing",
            "next",
            None,
        ]


def test_the_members_of_a_batch_run_before_later_lines(server):
    server.initialize("2025-03-26")
    batch = [call("a", "work", label="a", seconds=0.05), call("b", "work", label="b")]
    server.write(lines(batch, call("c", "history")))
    assert len(server.receive()) == 2
    assert json.loads(text(server.receive()["result"])) == {"ran": ["a", "b"]}


def test_an_exit_in_a_child_task_fails_the_call_and_the_loop_lives(server):
    assert server.call("parse_arguments")["isError"]
    assert text(server.call("work_async", label="alive")) == "alive"
    assert server.close() == 0


@pytest.mark.parametrize("tool", ["forever", "until_cancelled", "until_cancelled_beside"])
def test_when_the_client_dies_its_call_is_cancelled_and_the_server_exits(server, tool):
    server.send(**call(1, tool))
    eventually(lambda: "<waiting>" in server.stderr)
    server.process.stdout.close()
    assert server.close() == 0
    assert "<cleaned up>" in server.stderr


def test_a_client_on_a_socket_pair_as_node_makes_is_answered_when_half_closed_and_missed_when_gone():
    ours, theirs = socket.socketpair()
    with theirs:
        server = subprocess.Popen(
            [sys.executable, *BUSY], stdin=theirs, stdout=theirs, stderr=subprocess.DEVNULL, cwd=ROOT
        )
    with ours, ours.makefile("rb") as replies:
        ours.sendall(lines(call(1, "forever"), call(2, "work_async", label="late", seconds=0.2)))
        ours.shutdown(socket.SHUT_WR)
        assert text(json.loads(replies.readline())["result"]) == "late"
    assert server.wait(30) == 0


def test_when_the_client_dies_a_queued_call_never_runs(server):
    server.write(lines(call(1, "until_cancelled"), call(2, "work", label="deleted")))
    eventually(lambda: "<waiting>" in server.stderr)
    server.process.stdout.close()
    assert server.close() == 0
    assert "<deleted>" not in server.stderr


def test_cancellations_and_the_end_are_heard_behind_1001_waiting_calls(server):
    server.write(lines(*(call(n, "forever") for n in range(1001)), request("ping")))
    assert ids(server, 1) == ["ping"]
    server.write(lines(*map(cancel, range(1001))))
    assert remaining(server) == []


def test_a_full_backlog_pauses_the_reading_and_loses_nothing():
    program = busy_after("import mcpcore.stdio; mcpcore.stdio.MAX_BACKLOG_BYTES = 50_000")
    requests = lines(call(0, "work", label="", seconds=0.1), *(call(n, "work", label="") for n in range(1, 2000)))
    run = subprocess.run([sys.executable, "-c", program], input=requests, capture_output=True, cwd=ROOT, check=True)
    assert [reply["id"] for reply in map(json.loads, run.stdout.splitlines()) if "result" in reply] == list(range(2000))


def test_a_function_that_outlives_its_timeout_does_not_keep_the_process():
    with Pipe("-c", busy_after("from mcpcore.engine import runner; runner.GRACE_SECONDS = 0")) as server:
        assert text(server.call("stuck")).startswith("Timed out")
        assert server.close() == 0


@pytest.mark.parametrize("tool", ["fork", "fork_beside", "fork_async"])
def test_a_forked_child_that_exits_returns_or_raises_ends_there(server, tool):
    for child_does, code in {"sys.exit(0)": 0, "sys.exit(3)": 3, "sys.exit('why')": 1, "'done'": 0, "1 / 0": 1}.items():
        assert text(server.call(tool, child_does=child_does)) == str(code)
    assert remaining(server) == []


def test_a_flood_behind_a_slow_call_is_answered_in_order(server):
    flood = lines(call(0, "work", label="", seconds=0.02), *(call(n, "work", label="") for n in range(1, 3000)))
    threading.Thread(target=server.write, args=[flood]).start()
    assert ids(server, 3000) == list(range(3000))


FIRST_TO_NEED_A_THREAD = """
import sys, time
from mcpcore import Server, Tool, ToolError

def leave():
    from threading import current_thread, main_thread
    raise ToolError(str(current_thread() is main_thread()), close=True)

assert "threading" not in sys.modules
tools = {"slow": lambda: time.sleep(0.1), "beside": Tool(lambda: 1, concurrent=True), "leave": leave}
Server("test", tools=tools).serve_stdio()
"""


def test_the_watchdog_is_never_taken_for_the_main_thread_and_awaited_at_exit():
    with Pipe("-S", "-c", FIRST_TO_NEED_A_THREAD) as server:
        server.write(lines(call(1, "slow"), call(2, "beside"), call(3, "leave")))
        assert {reply["id"]: text(reply["result"]) for reply in (server.receive() for _ in range(3))}[3] == "True"
        assert server.process.wait(30) == 0


STOPS_WHEN_TOLD = """
import time
from mcpcore import Context, Server, Tool

def poll(context: Context):
    while not context.cancelled:
        time.sleep(0.001)
    raise TimeoutError

tools = {"poll": Tool(poll, concurrent=True, timeout=0.05)}
Server("test", tools=tools, meta=lambda method: time.sleep(0.1)).serve_stdio()
"""


def test_a_timeout_is_answered_though_the_input_has_ended_and_the_function_stops_first():
    with Pipe("-c", STOPS_WHEN_TOLD) as server:
        server.send(**call(1, "poll"))
        assert remaining(server) == [1]
