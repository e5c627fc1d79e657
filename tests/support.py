"""What tests of every package share: outside test data, and a client on a real pipe."""

import itertools
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"
NO_SHARED = "needs the outside test data in ../shared"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason=NO_SHARED)

MODERN = "2026-07-28"
ENVELOPE = {"io.modelcontextprotocol/protocolVersion": MODERN, "io.modelcontextprotocol/clientCapabilities": {}}


def needs_program(name):
    return pytest.mark.skipif(shutil.which(name) is None, reason=f"needs {name}")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(condition, seconds=30):
    """Poll until the condition gives something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)
    return value


class Pipe:
    """`python ARGUMENTS...` as a stdio MCP server. `env` adds to the environment."""

    def __init__(self, *arguments, env=None, cwd=ROOT):
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 - a file never fills up and stalls the server
        self._ids = itertools.count(1)
        self.process = subprocess.Popen(
            [sys.executable, *map(str, arguments)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env={**os.environ, **{name: str(value) for name, value in (env or {}).items()}},
            cwd=cwd,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()  # not killed outright, or its coverage would be lost
        try:
            self.process.wait(10)
        finally:
            self.process.kill()

    def write(self, data):
        self.process.stdin.write(data)
        self.process.stdin.flush()

    def send(self, **message):
        self.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")

    def receive(self):
        line = self.process.stdout.readline()
        assert line, f"the server ended: {self.stderr}"
        return json.loads(line)

    def request(self, method, **params):
        """The whole reply to one request."""
        request_id = next(self._ids)
        self.send(id=request_id, method=method, params=params)
        while "method" in (reply := self.receive()):
            pass
        assert reply.get("id") == request_id, reply
        return reply

    def initialize(self, version="2025-11-25", **capabilities):
        client = {"name": "test", "version": "0"}
        reply = self.request("initialize", protocolVersion=version, capabilities=capabilities, clientInfo=client)
        self.send(method="notifications/initialized")
        return reply["result"]

    def call(self, tool, /, **arguments):
        """The result of one tool call."""
        reply = self.request("tools/call", name=tool, arguments=arguments)
        assert "result" in reply, reply
        return reply["result"]

    def close(self):
        """End the input, and return the exit code."""
        self.process.stdin.close()
        return self.process.wait(30)

    @property
    def stderr(self):
        self._log.seek(0)
        return self._log.read().decode(errors="replace")
