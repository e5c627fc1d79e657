import json
import signal
import subprocess
import sys
import threading
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jsonrpc_stdio import MAX_LINE_BYTES
from tests.mcpcore.stdio.messages import call, lines, text
from tests.support import ENVELOPE, ROOT, Pipe, eventually

pytestmark = pytest.mark.slow

UNRULY = ("-m", "tests.mcpcore.unruly")
PING = b'{"jsonrpc":"2.0","id":"ping","method":"ping"}'
PONG = {"jsonrpc": "2.0", "id": "ping", "result": {}}


@pytest.fixture
def server():
    with Pipe(*UNRULY, env={"PYTHONUNBUFFERED": ""}) as pipe:
        yield pipe


def run(data):
    return subprocess.run([sys.executable, *UNRULY], input=data, capture_output=True, cwd=ROOT, check=True).stdout


def test_a_bom_crlf_blank_lines_and_no_last_newline_are_served_and_replies_end_in_lf():
    assert run(b"\xef\xbb\xbf" + PING + b"\r\n\r\n \n" + PING) == b'{"jsonrpc":"2.0","id":"ping","result":{}}\n' * 2


def test_input_that_does_not_block_is_waited_for():
    script = "import os, runpy; os.set_blocking(0, False); runpy.run_module('tests.mcpcore.unruly', {}, '__main__')"
    with Pipe("-c", script) as server:
        for _ in range(3):
            server.write(PING + b"\n")
            assert json.loads(server.process.stdout.readline()) == PONG
            time.sleep(0.05)


def test_a_server_that_is_out_of_descriptors_answers_on():
    script = """
import resource, mcpcore
def exhaust(): resource.setrlimit(resource.RLIMIT_NOFILE, (0, 0))
mcpcore.Server("test", tools={"exhaust": exhaust}).serve_stdio()
"""
    with Pipe("-c", script) as server:
        assert not server.call("exhaust").get("isError")
        for _ in range(100):
            server.write(PING + b"\n")
            assert json.loads(server.process.stdout.readline()) == PONG


@pytest.mark.parametrize("env", [{"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0"}, {"PYTHONIOENCODING": "cp1252"}])
def test_any_text_comes_back_unchanged_on_one_line_in_any_locale(env):
    words = "café 日本 😀 \u2028 \ud800 100%s"
    with Pipe(*UNRULY, env=env) as server:
        message = json.dumps(call(1, "echo", text=words), ensure_ascii=False)
        server.write(message.encode(errors="backslashreplace") + b"\n")
        [line] = server.process.stdout.readline().decode().splitlines()
        assert text(json.loads(line)["result"]) == words
        assert server.call("note", event=words)["structuredContent"]["events"] == [words]


@pytest.mark.parametrize(("tool", "argument"), [("echo", "text"), ("quickly", "n")])
def test_3000_requests_and_eof_at_once_give_3000_replies(tool, argument):
    replies = map(json.loads, run(lines(*(call(n, tool, **{argument: str(n)}) for n in range(3000)))).splitlines())
    assert {reply["id"]: text(reply["result"]) for reply in replies} == {n: str(n) for n in range(3000)}


@pytest.mark.parametrize("tool", ["echo", "quickly", "confirm"])
def test_it_exits_when_the_client_stops_reading(server, tool):
    server.process.stdout.close()
    server.send(**call(1, tool))
    assert server.process.wait(30) == 0
    assert server.stderr == ""


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
@pytest.mark.parametrize("busy_with", [None, call(1, "until_cancelled"), call(1, "sleep", seconds=600)])
def test_a_signal_ends_it_without_a_traceback(server, number, busy_with):
    server.send(**busy_with or PONG | {"method": "ping"})
    server.receive()
    server.process.send_signal(number)
    assert server.process.wait(30) in (0, -signal.SIGTERM)
    assert server.stderr == ""


def test_a_10_mb_line_is_served(server):
    assert text(server.call("echo", text="é" * 5_000_000)) == "é" * 5_000_000


@pytest.mark.parametrize(
    "line",
    [b"x" * (3 * MAX_LINE_BYTES), b"[" * 100_000, b"1" * 10_000, b'"\xff\xfe"', b'{"id": NaN}'],
    ids=["over the limit", "nested", "huge integer", "not UTF-8", "NaN"],
)
def test_a_hopeless_line_gets_one_error_without_an_id_and_the_next_is_served(line):
    error, pong = map(json.loads, run(line + b"\n" + PING).splitlines())
    assert error.keys() == {"jsonrpc", "error"}
    assert error["error"]["code"] in (-32700, -32600)
    assert pong == PONG


def test_without_restore_nothing_printed_during_or_after_the_serving_reaches_the_client():
    program = "from tests.mcpcore.unruly import server; server.serve_stdio(restore=False); print('afterwards')"
    with Pipe("-c", program, env={"PYTHONUNBUFFERED": ""}) as server:
        server.call("make_noise")
        assert (server.close(), server.process.stdout.read()) == (0, b"")
        assert "from C\n" in server.stderr
        assert "afterwards\n" in server.stderr


def test_ids_are_echoed_with_their_type_or_refused(server):
    for request_id in (0, "", 2**63, "7"):
        server.send(id=request_id, method="ping")
        assert repr(server.receive()["id"]) == repr(request_id)
    for request_id in (None, True, {}):
        server.send(id=request_id, method="ping")
        assert server.receive()["error"]["code"] == -32600


def test_no_print_c_library_or_child_touches_the_stream(server):
    server.write(lines(call(1, "make_noise")) + (PING + b"\n") * 2000)
    [reply] = (reply for reply in (server.receive() for _ in range(2001)) if reply != PONG)
    assert text(reply["result"]) == "read ''"
    assert server.close() == 0
    assert server.process.stdout.read() == b""
    for source in ("print", "the first stdout", "a descriptor", "C", "a child ''"):
        assert f"from {source}\n" in server.stderr


@pytest.mark.parametrize("expression", ["float('nan')", "{'a': float('inf')}", "object()", "1j", "sys.exit(3)"])
def test_a_result_that_is_not_json_or_an_exit_is_an_error_and_the_server_lives(server, expression):
    assert server.call("give", expression=expression)["isError"]
    assert server.request("ping")["result"] == {}


def test_an_exception_is_named_to_the_client_and_explained_on_stderr(server):
    assert text(server.call("give", expression="{}['hunter' + '2']")) == "Internal error: KeyError"
    assert "hunter2" in server.stderr
    assert "unruly.py" in server.stderr.partition("Traceback")[2].splitlines()[1]


def test_plain_functions_keep_their_order_and_thread_behind_a_slow_one_while_a_ping_overtakes(server):
    server.write(lines(call(1, "slowly", event="a"), call(2, "note", event="b"), call(3, "slowly", event="c")))
    server.write(lines(call(4, "until_cancelled")) + PING + b"\n")
    replies = {reply.get("id"): reply.get("result") for reply in (server.receive() for _ in range(5))}
    assert "ping" in replies
    assert replies[3]["structuredContent"]["events"] == ["a", "b", "c"]
    assert all(replies[n]["structuredContent"]["on_main"] for n in (1, 2, 3))


@pytest.mark.parametrize(
    ("message", "event"),
    [(call("c", "until_cancelled"), "saw cancellation"), (call("c", "sleep", seconds=600), "task cancelled")],
)
def test_a_cancelled_call_stops_and_says_no_more(server, message, event):
    server.send(**message)
    assert server.receive()["method"] == "notifications/progress"
    server.send(method="notifications/cancelled", params={"requestId": "c"})
    eventually(lambda: event in server.call("note", event="")["structuredContent"]["events"])
    assert server.close() == 0
    assert server.process.stdout.read() == b""


def test_a_call_cancelled_while_it_waits_its_turn_never_runs(server):
    server.write(lines(call("a", "until_cancelled"), call("b", "note", event="ran")))
    for request_id in "ba":
        server.send(method="notifications/cancelled", params={"requestId": request_id})
    assert "ran" not in server.call("note", event="")["structuredContent"]["events"]


def test_async_calls_overlap_each_other_and_plain_ones(server):
    server.send(**call("long", "sleep", seconds=600))
    assert text(server.call("sleep", seconds=0)) == "slept"
    assert text(server.call("echo", text="x")) == "x"


def test_calls_in_flight_at_eof_are_answered():
    output = run(lines(call(1, "sleep", seconds=0.1), call(2, "slowly", event="a"), call(3, "note", event="b")))
    assert {message["id"] for message in map(json.loads, output.splitlines()) if "result" in message} == {1, 2, 3}


def test_a_question_that_is_open_at_eof_fails_its_call(server):
    server.initialize(elicitation={})
    server.send(**call("c", "confirm"))
    assert server.receive()["method"] == "elicitation/create"
    assert text(server.call("echo", text="not blocked")) == "not blocked"
    assert server.close() == 0
    assert "the connection ended" in text(server.receive()["result"])


def test_cancelling_a_call_withdraws_its_question(server):
    server.initialize(elicitation={})
    server.send(**call("c", "confirm"))
    question = server.receive()
    assert server.request("ping")
    server.send(method="notifications/cancelled", params={"requestId": "c"})
    assert server.receive()["params"] == {"requestId": question["id"]}
    assert server.close() == 0


@pytest.mark.parametrize("tool", ["leave", "leave_with_context", "leave_async"])
def test_a_tool_can_end_the_session_after_its_answer(server, tool):
    server.write(lines(call(1, tool)) + PING + b"\n")
    assert b"goodbye" in server.process.stdout.read()
    assert server.process.wait(30) == 0


def test_more_open_questions_than_the_limit_are_refused_and_the_pipe_is_still_heard(server):
    server.initialize(elicitation={})
    writer = threading.Thread(
        target=server.write, args=[lines(*(call(f"c{n}", "confirm") for n in range(1001))) + PING + b"\n"]
    )
    writer.start()
    messages = [server.receive() for _ in range(1002)]
    assert PONG in messages
    assert [each["id"] for each in messages if "error" in each] == ["c1000"]


def test_a_completer_waits_its_turn_on_the_main_thread(server):
    server.send(**call("slow", "slowly", event="a"))
    ref, argument = {"type": "ref/prompt", "name": "where"}, {"name": "thread", "value": ""}
    server.send(id=1, method="completion/complete", params={"ref": ref, "argument": argument})
    assert server.receive()["id"] == "slow"
    assert server.receive()["result"]["completion"]["values"] == ["MainThread"]


def test_an_open_listen_blocks_neither_calls_nor_exit(server):
    server.send(id="listen:0", method="subscriptions/listen", params={"notifications": {}, "_meta": ENVELOPE})
    assert server.receive()["method"] == "notifications/subscriptions/acknowledged"
    assert "result" in server.request("tools/list", _meta=ENVELOPE)
    assert server.close() == 0
    assert server.receive()["result"]["_meta"]["io.modelcontextprotocol/subscriptionId"] == "listen:0"


WORDS = [
    "name",
    "arguments",
    "text",
    "echo",
    "_meta",
    "cursor",
    "requestId",
    "protocolVersion",
    "2025-03-26",
    *ENVELOPE,
]
JSON = st.recursive(
    st.sampled_from([None, True, 0, 1.5, *WORDS, *ENVELOPE.values()]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(WORDS), inner, max_size=3),
    max_leaves=8,
)
METHODS = ["initialize", "server/discover", "tools/list", "tools/call", "notifications/cancelled", "logging/setLevel"]
MESSAGES = st.fixed_dictionaries(
    {"jsonrpc": st.just("2.0"), "method": st.sampled_from(METHODS)}, optional={"id": st.just(1) | JSON, "params": JSON}
).map(lines)


@settings(max_examples=60)
@given(st.lists(MESSAGES | st.binary() | MESSAGES.map(lambda line: line[:30]), max_size=12), st.data())
def test_any_bytes_cut_anywhere_give_only_json_rpc_and_never_end_the_server(pieces, data):
    stream = b"".join(pieces) + b"\n" + PING + b"\n"
    cuts = sorted(data.draw(st.lists(st.integers(0, len(stream)), max_size=6)))
    with Pipe("-m", "tests.benchmarks.add_echo") as server:
        server.request("ping")
        for start, end in zip([0, *cuts], [*cuts, len(stream)], strict=True):
            server.write(stream[start:end])
        while (reply := server.receive()).get("id") != "ping":
            assert reply.pop("jsonrpc") == "2.0"
            assert reply.keys() in ({"id", "result"}, {"id", "error"}, {"error"})
            assert isinstance(reply.get("result"), dict) or reply["error"]["code"] in (-32700, *range(-32602, -32021))
        assert server.close() == 0
        assert server.stderr == ""


def test_a_server_with_plain_tools_loads_next_to_nothing_beyond_json():
    program = """
import json, sys, os
before = set(sys.modules)
from mcpcore import Server
def tally(names: list[str], share: float = 0.5, extra: dict | None = None) -> list[dict]:
    '''Count names.

    Args:
        names: What to count.
    '''
    return [{"count": len(names)}]
def loaded() -> list:
    return sorted(set(sys.modules) - before)
Server("small", tools={"tally": tally, "loaded": loaded}).serve_stdio()
"""
    with Pipe("-S", "-c", program) as server:
        server.initialize()
        server.request("tools/list")
        assert text(server.call("tally", names=["a"], share=1, extra=None)) == '[{"count":1}]'
        modules = set(json.loads(text(server.call("loaded"))))
    ours = {name for name in modules if name.startswith(("mcpcore.", "jsonrpc_stdio"))}
    small = {"__future__", "collections.abc", "contextvars", "_contextvars", "gc"}
    assert modules - ours <= {"mcpcore", "select", *small}  # `select`, if a call outlasts the watchdog's tick
    assert {name.removeprefix("mcpcore.") for name in ours if "jsonrpc" not in name} == {
        *("errors", "server", "stdio"),
        *("engine", "engine.methods", "engine.runner", "engine.session"),
        *("features", "features.catalog", "features.encoding", "features.feature", "features.tool"),
        *("jsonschema", "jsonschema.validator", "jsonschema.violation"),
        *("schema", "schema.builder", "schema.parameters", "schema.returns", "schema.signature"),
        *("schema.docstrings", "schema.serialization"),
        *("protocol", "protocol.request", "protocol.revisions"),
    }


@pytest.mark.parametrize("collecting", [True, False])
def test_loading_the_library_leaves_the_garbage_collector_as_it_was(collecting):
    program = f"import gc; {collecting} or gc.disable(); from mcpcore import Server; print(int(gc.isenabled()))"
    with Pipe("-c", program) as process:
        assert process.receive() == collecting


def test_a_host_that_cancels_the_serving_gets_the_rest_of_the_input():
    program = """
import asyncio, contextlib, sys, time
from mcpcore import Server
async def main():
    async def stop():
        asyncio.get_running_loop().call_later(0.1, serving.cancel)
    serving = asyncio.create_task(Server("s", tools={"stop": stop}).serve_stdio_async())
    with contextlib.suppress(asyncio.CancelledError):
        await serving
asyncio.run(main())
print('"stopped"', flush=True)
time.sleep(0.2)
print(input(), flush=True)
"""
    with Pipe("-c", program) as server:
        server.call("stop")
        assert server.receive() == "stopped"
        server.write(b'"for the host"\n')
        server.process.stdin.close()
        assert server.receive() == "for the host"


def test_a_server_ends_though_a_hook_loaded_threading_while_a_call_ran():
    program = """
import time
from mcpcore import Server, ToolError
def leave():
    time.sleep(0.3)
    raise ToolError("bye", close=True)
def meta(method):
    if method == "ping":
        import threading
Server("s", tools={"leave": leave}, meta=meta).serve_stdio()
"""
    with Pipe("-S", "-c", program) as server:
        server.send(id="leave", method="tools/call", params={"name": "leave"})
        server.request("ping")
        assert server.receive()["id"] == "leave"
        assert server.process.wait(10) == 0
