"""A child process that is old, slow, broken or endless."""

import asyncio
import gc
import os
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from mcpcore.client import AsyncClient, Client, ConnectionLost, ProtocolError, RpcError, Timeout
from tests.mcpcore.client.support import SHOP, scripted, text
from tests.support import MODERN

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr("mcpcore.client.stdio.GRACE_SECONDS", 0.5)


@pytest.mark.parametrize(
    ("discover", "version"),
    [
        ("refuse(-32601)", "2025-11-25"),
        ("refuse(-32602)", "2025-11-25"),
        ("send(id=None, error={'code': -32600, 'message': 'What?'})", "2025-11-25"),
        ("reply()", "2025-11-25"),
        ("pass", "2025-11-25"),
        ("sys.exit(1)", "2025-11-25"),
        ("refuse(-32022, {'supported': ['2099-01-01', '2025-03-26']})", "2025-03-26"),
    ],
)
def test_it_falls_back_to_the_legacy_era(discover, version, monkeypatch):
    monkeypatch.setattr("mcpcore.client.conversation.PROBE_SECONDS", 0.5)
    with Client(scripted(discover=discover, initialize="reply(**HANDSHAKE | params)")) as client:
        assert (client.version, client.call("any")) == (version, {"content": []})


def test_a_modern_server_that_is_slow_to_start_is_not_taken_for_a_legacy_one(monkeypatch):
    monkeypatch.setattr("mcpcore.client.conversation.PROBE_SECONDS", 0.001)
    with Client(scripted(initialize="refuse(-32601)")) as client:
        assert client.version == MODERN


@pytest.mark.parametrize(
    ("script", "told"),
    [
        ({"discover": "refuse(-32022, {'supported': ['2099-01-01']})"}, r"speaks only \['2099-01-01'\]"),
        ({"discover": "refuse(-32601)", "initialize": "reply(protocolVersion=[1])"}, r"offers the version \[1\]"),
    ],
)
def test_a_server_with_no_version_in_common_is_refused(script, told):
    with pytest.raises(ProtocolError, match=told):
        Client(scripted(**script))


@pytest.mark.parametrize(
    ("body", "error", "told"),
    [
        ("raise KeyError('\\x1b[2J')", ConnectionLost, r"(?s)exited with status 1\. The end of its stderr:.*KeyError"),
        ("os.write(1, b'{\"jsonrpc\"'); os._exit(3)", ConnectionLost, "exited with status 3"),
        ("os.close(1); time.sleep(600)", ConnectionLost, "closed its output"),
        ("print('Listing tools', flush=True)", ProtocolError, "not JSON-RPC: 'Listing tools'"),
        ("send(level='info')", ProtocolError, "not JSON-RPC"),
        ("print('[' * 100_000, flush=True)", ProtocolError, "not JSON-RPC"),
        ("while True: os.write(1, b'y' * 2**16)", ProtocolError, "a line of over 32 MiB"),
        ("reply(tools=[], nextCursor='')", ProtocolError, "the cursor '' leads to itself"),
        ("reply(tools=[], nextCursor=str(request['id']))", ProtocolError, "over 10,000 pages"),
        ("reply(tools=[{'name': 'y' * 2**22}], nextCursor=str(request['id']))", ProtocolError, "over 32 MiB"),
        ("reply(tools=7)", ProtocolError, "no list of tools"),
        ("send(id=request['id'], result=None)", ProtocolError, "is not an object"),
        ("reply(resultType='later')", ProtocolError, "unknown resultType 'later'"),
        ("reply(resultType='input_required', inputRequests={'a': 1})", ProtocolError, "does not answer"),
        ("reply(resultType='input_required', inputRequests=dict.fromkeys(range(101)))", ProtocolError, "100 questions"),
        ("send(error={'code': -32700, 'message': 'Unreadable'})", RpcError, "Unreadable"),
    ],
)
def test_a_broken_server_gives_a_clear_error(body, error, told):
    with Client(scripted(body)) as client, pytest.raises(error, match=told) as caught:
        client.list_tools()
    assert "\x1b" not in str(caught.value)
    assert len(str(caught.value)) < 5000


@pytest.mark.parametrize(
    "body",
    [
        "pass",
        "while True: os.write(2, b'y' * 2**16)",
        "while True: print(flush=True)",
        "while True: send(method='notifications/progress', params={'progressToken': 1, 'progress': time.time()})",
        "reply(resultType='input_required', requestState='again')",
        "reply(resultType='task', taskId='t', status='working', pollIntervalMs=0)",
    ],
)
def test_a_server_that_never_finishes_times_out(body):
    with Client(scripted(body)) as client, pytest.raises(Timeout, match=r"after 0\.3 s"):
        client.call_tool("any", timeout=0.3, progress=lambda *_: None)


def test_a_server_that_is_silent_from_the_start_times_out_with_its_stderr():
    code = "import sys, time; print('Waiting for a lock', file=sys.stderr); time.sleep(600)"
    with pytest.raises(Timeout, match=r"(?s)waiting for initialize.*Waiting for a lock"):
        Client([sys.executable, "-S", "-c", code], timeout=1)


def test_a_server_that_stops_reading_cannot_block_the_caller():
    with Client(scripted(discover="reply(**DISCOVERY); time.sleep(600)")) as client, pytest.raises(Timeout):
        client.call_tool("any", {"text": "y" * 2**20}, timeout=0.2)


def test_a_flood_of_pings_from_a_server_that_does_not_read_is_bounded(monkeypatch):
    monkeypatch.setattr("mcpcore.client.runtime.MAX_BACKLOG_BYTES", 2**20)
    command = scripted("while True: send(id=1, method='ping')")
    with Client(command, version="2025-11-25") as client, pytest.raises(ProtocolError, match="does not read"):
        client.call("any")


def test_a_command_that_does_not_exist_is_named():
    with pytest.raises(ConnectionLost, match="Cannot start 'no-such-program-here'"):
        Client(["no-such-program-here"])


def test_the_child_gets_the_whole_environment_unless_env_is_given(monkeypatch):
    monkeypatch.setenv("SECRET", "kept")
    with Client(SHOP) as inheriting, Client(SHOP, env={"GIVEN": "yes"}) as confined:
        assert text(inheriting.call("variable", name="SECRET")) == "kept"
        assert [text(confined.call("variable", name=name)) for name in ("SECRET", "GIVEN")] == ["unset", "yes"]


def test_closing_lets_the_server_finish_in_its_own_time():
    lines = []
    Client(scripted(after="time.sleep(0.05); print('Saved', file=sys.stderr)"), stderr=lines.append).close()
    assert [line.strip() for line in lines] == ["Saved"]


# Each process holds a connection for as long as it lives, which shows its end without a race for its id.
STUBBORN = """import socket
signal.signal(signal.SIGTERM, signal.SIG_IGN)
held = socket.create_connection(("127.0.0.1", {port}))
if os.fork(): {parent}
time.sleep(600)"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork")
@pytest.mark.parametrize(
    ("parent", "ending"), [("reply()", "close"), ("reply()", "forget"), ("reply()", "exit"), ("os._exit(1)", "die")]
)
def test_no_process_is_left_behind(parent, ending):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = scripted(STUBBORN.format(port=listener.getsockname()[1], parent=parent))
        if ending == "exit":
            program = (
                "import mcpcore.client.stdio as it, sys; it.GRACE_SECONDS = 0.1; from mcpcore.client import Client"
            )
            subprocess.run(
                [sys.executable, "-c", f"{program}; c = Client(sys.argv[1:]); c.call('a')", *command], check=True
            )
        elif ending == "die":
            with pytest.raises(ConnectionLost, match="exited with status 1"):
                (client := Client(command)).call("any")
        else:
            (client := Client(command)).call("any")
            client.close() if ending == "close" else (client := None, gc.collect())
        with listener.accept()[0] as held:
            held.settimeout(30)
            assert held.recv(1) == b""


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork")
def test_a_fork_that_exits_leaves_its_parents_server_alone():
    code = """
import os, sys
from mcpcore.client import Client, stdio
client, stdio.GRACE_SECONDS = Client(sys.argv[1:]), 0.1
os.wait() if os.fork() else sys.exit()
client.call("any")
"""
    subprocess.run([sys.executable, "-c", code, *scripted()], check=True)


def test_an_async_client_that_is_cancelled_while_it_connects_leaves_no_child():
    async def main(port):
        connect = f"import socket; held = socket.create_connection(('127.0.0.1', {port})); time.sleep(600)"
        connecting = asyncio.create_task(AsyncClient(scripted(discover=connect)).connect())
        held, _ = await asyncio.to_thread(listener.accept)
        connecting.cancel()
        await asyncio.wait([connecting])
        with held:
            held.settimeout(5)
            assert held.recv(1) == b""

    with socket.create_server(("127.0.0.1", 0)) as listener:
        asyncio.run(main(listener.getsockname()[1]))


def test_large_messages_pass_both_ways_while_threads_share_the_pipe():
    with Client(SHOP) as client, ThreadPoolExecutor(4) as pool:
        texts = [letter * size for letter in "aé" for size in (1, 70_000, 1_000_000)] * 2
        assert [
            each["structuredContent"]["text"] for each in pool.map(lambda it: client.call("echo", text=it), texts)
        ] == texts


def test_threads_alone_can_do_the_work_as_they_do_on_windows(monkeypatch):
    monkeypatch.setattr("mcpcore.client.stdio._POLLS", False)
    with Client(SHOP) as client:
        assert client.call("echo", text="y" * 2**20)["structuredContent"]["text"] == "y" * 2**20


def test_a_client_on_stdio_loads_no_server_and_no_network_code(monkeypatch):
    monkeypatch.delenv("COVERAGE_PROCESS_CONFIG", raising=False)  # coverage has imports of its own
    code = "import sys; from mcpcore.client import Client; Client(sys.argv[1:]).call('a'); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code, *scripted()], capture_output=True, text=True, check=True)
    assert {"asyncio", "ssl", "http.client", "logging", "queue", "typing", "mcpcore.server"}.isdisjoint(
        loaded.stdout.split()
    )


def test_a_refused_handshake_is_reported_without_waiting_out_the_time_out(monkeypatch):
    monkeypatch.setattr("mcpcore.client.conversation.PROBE_SECONDS", 0.2)
    with pytest.raises(RpcError, match="No"):
        Client(scripted(discover="pass", initialize="refuse(-32603)"), timeout=None)


def test_a_stderr_function_that_raises_does_not_break_the_server(caplog):
    command = scripted("print('Working', file=sys.stderr); time.sleep(0.05); print('Done', file=sys.stderr); reply()")
    with Client(command, stderr=lambda _: 1 / 0) as client:
        assert client.call("any") == {}
    assert "ZeroDivisionError" in caplog.text


@pytest.mark.parametrize(
    ("body", "error", "told"),
    [
        ("sys.exit('Out of tea')", ConnectionLost, "(?s)exited with status 1.*Out of tea"),
        ("os.close(1); time.sleep(600)", ConnectionLost, "closed its output"),
        ("print('Listing tools', flush=True)", ProtocolError, "not JSON-RPC"),
        ("while True: os.write(1, b'y' * 2**16)", ProtocolError, "a line of over 32 MiB"),
    ],
)
def test_a_broken_server_gives_the_async_client_a_clear_error(body, error, told):
    async def main():
        async with AsyncClient(scripted(body)) as client:
            await client.call("any")

    with pytest.raises(error, match=told):
        asyncio.run(main())


def test_a_last_reply_survives_a_loop_that_was_blocked_while_the_server_exited():
    async def main():
        async with AsyncClient(scripted("reply(last=True); sys.exit()")) as client:
            asyncio.get_running_loop().call_soon(time.sleep, 0.8)
            return await client.call("any")

    assert asyncio.run(main()) == {"last": True}


def test_async_callbacks_that_fall_behind_end_the_connection(monkeypatch):
    monkeypatch.setattr("mcpcore.client.connection.MAX_RUNNING_CALLBACKS", 5)
    server = scripted("for _ in range(params['arguments']['count']): send(method='notifications/message')\nreply()")
    started, may_return = [], asyncio.Event()

    async def hear(notification):
        started.append(notification)
        await may_return.wait()

    async def main():
        async with AsyncClient(server, on_notification=hear) as client:
            may_return.set()
            for _ in range(3):
                await client.call("log", count=2)
            await asyncio.sleep(0.01)
            may_return.clear()
            started.clear()
            with pytest.raises(ProtocolError, match="5 calls of on_notification"):
                await client.call("log", count=100)

    asyncio.run(main())
    assert len(started) == 5


@pytest.fixture
def interrupt_a_read(monkeypatch):
    """Has Ctrl-C arrive just as the caller's own thread has read something that holds the word "interrupt"."""

    def read(file, size):
        if b"interrupt" in (data := real_read(file, size)) and threading.current_thread() is threading.main_thread():
            raise KeyboardInterrupt
        return data

    real_read = os.read
    monkeypatch.setattr(os, "read", read)
    monkeypatch.setattr("mcpcore.client.runtime.QUICK_MS", 5000)
    monkeypatch.setattr("mcpcore.client.stdio._IDLE_SECONDS", 5)


@pytest.mark.parametrize("reply", ['"interrupt" + "y" * 2**17', '"y" * 2**17 + "interrupt"'])
def test_ctrl_c_in_the_middle_of_a_long_reply_leaves_the_client_usable(interrupt_a_read, reply):
    with Client(scripted(f'reply(text={reply} if method == "long" else "short")'), timeout=5) as client:
        with pytest.raises(KeyboardInterrupt):
            for _ in range(100):  # the background reader stays away once a caller has read its own reply
                client.request("short")
                time.sleep(0.01)
                client.request("long")
        assert client.request("short") == {"text": "short"}


def test_ctrl_c_loses_no_reply_to_another_thread(interrupt_a_read):
    def ask_later():
        time.sleep(0.05)
        return client.request("second")

    body = 'if method == "first": first = request["id"]; continue\nreply(interrupt=1); send(id=first, result={})'
    with Client(scripted(body), timeout=2) as client, ThreadPoolExecutor(1) as pool:
        for _ in range(3):
            other = pool.submit(ask_later)
            with suppress(KeyboardInterrupt):
                client.request("first")
            assert other.result() == {"interrupt": 1}


def test_ctrl_c_just_as_a_caller_takes_its_turn_to_read_leaves_the_client_usable():
    def interrupt(frame, event, function):
        if event == "c_return" and function.__name__ == "acquire" and frame.f_code.co_name == "wait":
            raise KeyboardInterrupt

    with Client(scripted("time.sleep(0.05); reply()"), timeout=2) as client:
        time.sleep(0.05)
        with pytest.raises(KeyboardInterrupt):
            sys.setprofile(interrupt)  # Python unsets it when it raises
            client.request("ping")
        assert client.request("ping") == {}
