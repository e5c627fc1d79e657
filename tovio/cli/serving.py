"""`tovio mcp serve` with options."""

from __future__ import annotations

import os
import subprocess
from argparse import Namespace

from tovio.core.repository import Repository
from tovio.errors import TovioError
from tovio.server import from_environment, serve

DEFAULT_ADDRESS = "127.0.0.1", 7744


def run(options: Namespace) -> int:
    has_address = options.port is not None or options.bind is not None
    if has_address and options.transport == "stdio":
        raise TovioError("bad-arguments", problem="--port and --bind are for --transport http.")
    if program := os.environ.get("TOVIO_MCP_SERVER_BIN"):
        return _launch(program, options)
    prompt = None
    if options.prompt_file:
        with open(options.prompt_file, "rb") as file:
            prompt = file.read()
    host, port = DEFAULT_ADDRESS
    address = options.bind or host, port if options.port is None else options.port
    return serve(options.token, prompt, address if has_address or options.transport == "http" else None)


def _launch(program: str, options: Namespace) -> int:
    directory, token = from_environment(options.token)
    with Repository(directory) as repo:
        environment = {**os.environ, "TOVIO_REPO": repo.root, "TOVIO_TOKEN": token}
    del environment["TOVIO_MCP_SERVER_BIN"]
    given = {name: getattr(options, name) for name in ("transport", "port", "bind", "prompt_file")}
    command = [program, *(f"--{name.replace('_', '-')}={value}" for name, value in given.items() if value is not None)]
    if os.name == "posix":
        os.execvpe(program, command, environment)  # so that a signal meant for the server reaches it
    return subprocess.call(command, env=environment)
