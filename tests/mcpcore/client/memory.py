"""Runs the client on given bytes, with no process and no network. Each `read_` function lets out only a fault."""

import io
import socket
from contextlib import suppress
from unittest.mock import patch
from urllib.parse import parse_qs, urlsplit

from mcpcore.client import Client, ClientError, ConnectionLost, OAuth, ProtocolError, RpcError
from mcpcore.client.connection import Connection, Transport
from mcpcore.client.conversation import Conversation
from mcpcore.client.fetch import Fetch, Sockets
from mcpcore.client.http11 import EventStream
from mcpcore.client.runtime import Clock, Runtime

URL = "https://mcp.test/mcp"
NEXT = b"\n--\n"  # stands between the answers to two requests
OK = b"HTTP/1.1 200 OK\r\n\r\n"


class Recording(socket.socket):
    """Takes the place of a socket, and is never opened."""

    def __init__(self, answer):
        self.recv = io.BytesIO(answer).read

    close = settimeout = setblocking = sendall = lambda *_: None


class RecordedSockets(Sockets):
    def __init__(self, answers):
        super().__init__()
        self.answers = iter(answers)

    def connect(self, origin, addresses):
        return Recording(next(self.answers, b""))

    def give_back(self, origin, sock):
        pass


class RecordedServer(Transport):
    def __init__(self, connection, answers, is_http):
        super().__init__(connection)
        self.connection, self.answers, self.is_http = connection, answers, is_http

    def post(self, message):
        if message.id is not None:
            try:
                for line in next(self.answers, b"").splitlines():
                    self.connection.deliver(line.replace(b"ID", b"%d" % message.id))
            except ProtocolError as error:
                self.connection.fail(error)

    async def wait(self, request, seconds):
        self.connection.fail(ConnectionLost("The recording has ended."))

    def close(self):
        pass


class HastyRuntime(Runtime):
    """Never sleeps, and keeps spawned work for later."""

    async def wait(self, inbox, seconds):
        pass

    def __init__(self):
        super().__init__()
        self.spawned = []
        self.spawn = self.spawned.append


def read_replies(data, is_http=True):
    """Returns what each of a row of methods gave: its result, or its error."""
    answers, runtime, outcomes = iter(data.split(NEXT)), HastyRuntime(), []
    options = {"elicit": lambda _: {"action": "accept"}, "on_notification": id, "log_level": "info"}
    client = Conversation()
    for step in (
        lambda: client._connect(lambda: RecordedServer(Connection(runtime, options), answers, is_http).connection),
        client.list_tools,
        lambda: client.call_tool("add", {"a": 1}, progress=lambda *_: None),
        lambda: client.complete("greet", "name"),
        lambda: client.subscribe("a://b"),
        client.close,
    ):
        try:
            outcomes.append(runtime.run(step()))
        except (ClientError, RpcError) as error:
            outcomes.append(error)
    for work in runtime.spawned:
        runtime.run(work())
    return outcomes


def read_responses(data, timeout=0.05):
    with (
        patch("mcpcore.client.http.Sockets", lambda _: RecordedSockets(data.split(NEXT))),
        suppress(ClientError, RpcError),
        Client(URL, timeout=timeout) as client,
    ):
        return client.read("a://b")


def read_events(data):
    """Takes a whole response, and returns its events."""
    with suppress(ClientError), Fetch(RecordedSockets([data])) as fetch:
        return list(EventStream().read(fetch.request("GET", URL, {})))


def read_oauth(data):
    """Takes a challenge and then the bodies that signing in and refreshing fetch. Returns the token."""

    def authorize(url):
        return f"app:/back?code=c&state={parse_qs(urlsplit(url).query)['state'][-1]}"

    challenge, *bodies = data.split(NEXT)
    auth = OAuth(redirect_uri="app:/back", authorize=authorize)
    found = auth._discovery(URL, RecordedSockets(OK + it for it in bodies))
    with suppress(ClientError), patch("socket.getaddrinfo", side_effect=socket.gaierror):
        auth._answer_challenge(found, Clock(), challenge.decode("latin-1"), auth._token(found), 0)
        return auth._token(found)
