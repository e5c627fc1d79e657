"""Connections of `serve_http` that share one thread while requests come thick and fast."""

import json
import socket
import threading
from contextlib import ExitStack
from contextvars import ContextVar
from http.client import HTTPResponse
from selectors import SelectSelector

import pytest

from mcpcore import Server
from mcpcore.http import convoy
from tests.mcpcore.web import raw_call
from tests.support import eventually

pytestmark = pytest.mark.slow
NAME = ContextVar("name", default="nobody")


class Caller:
    def __init__(self, connection):
        self.connection = connection

    def send(self, tool, **arguments):
        self.connection.sendall(raw_call(tool, arguments))

    def receive(self):
        response = HTTPResponse(self.connection)
        response.begin()
        return json.loads(response.read())["result"]["content"][0]["text"]

    def call(self, tool, **arguments):
        self.send(tool, **arguments)
        return self.receive()


@pytest.fixture
def gate():
    return threading.Event()


@pytest.fixture
def callers(monkeypatch, gate):
    """Three connections in one convoy, which has a second before it must keep up."""
    monkeypatch.setattr(convoy, "BUSY_RATE", 0)
    monkeypatch.setattr(convoy, "SAMPLE_REQUESTS", 10)
    monkeypatch.setattr(convoy, "TICK_SECONDS", 1)
    tools = {
        "thread": lambda: threading.get_ident(),
        "wait": lambda: gate.wait(30),
        "rename": lambda name: NAME.set(name) and name,
        "name": lambda: NAME.get(),
    }
    with Server("test", tools=tools).listen(0) as listener, ExitStack() as stack:
        address = ("127.0.0.1", listener.port)
        callers = [Caller(stack.enter_context(socket.create_connection(address, timeout=20))) for _ in range(3)]
        eventually(lambda: len(threads(callers)) == 1)
        monkeypatch.setattr(convoy, "BUSY_RATE", float("inf"))
        yield callers


def threads(callers):
    return {caller.call("thread") for caller in callers}


def test_a_function_that_blocks_breaks_the_convoy_up(callers, gate):
    callers[0].send("wait")
    eventually(lambda: len(threads(callers[1:])) == 2)
    gate.set()
    assert callers[0].receive() == "true"
    assert len(threads(callers)) == 3


def test_a_request_that_stalls_half_way_holds_up_no_other(callers):
    request = raw_call("name")
    callers[0].connection.sendall(request[:20])
    eventually(lambda: len(threads(callers[1:])) == 2)
    callers[0].connection.sendall(request[20:])
    assert callers[0].receive() == "nobody"


def test_a_context_variable_ends_with_its_request_in_a_convoy_and_out_of_one(callers):
    assert callers[0].call("rename", name="ann") == "ann"
    assert [caller.call("name") for caller in callers] == ["nobody"] * 3
    callers[2].connection.close()
    eventually(lambda: len(threads(callers[:2])) == 2)
    assert callers[0].call("rename", name="ann") == "ann"
    assert callers[0].call("name") == "nobody"


def test_no_convoy_forms_where_there_is_only_select(monkeypatch):
    monkeypatch.setattr(convoy, "DefaultSelector", SelectSelector)
    monkeypatch.setattr(convoy, "BUSY_RATE", 0)
    monkeypatch.setattr(convoy, "SAMPLE_REQUESTS", 1)
    with (
        Server("test", tools={"thread": lambda: threading.get_ident()}).listen(0) as listener,
        socket.create_connection(("127.0.0.1", listener.port), timeout=20) as connection,
    ):
        assert len(threads([Caller(connection)] * 5)) == 1


def test_a_client_that_leaves_takes_no_other_with_it(callers):
    callers[0].connection.close()
    eventually(lambda: len(threads(callers[1:])) == 2)


def test_requests_that_arrive_together_are_all_answered(callers):
    last = raw_call("rename", {"name": "bob"}).replace(b"\r\n\r\n", b"\r\nconnection: close\r\n\r\n")
    callers[0].connection.sendall(raw_call("name") + last)
    assert callers[0].connection.makefile("rb").read().count(b"HTTP/1.1 200") == 2
