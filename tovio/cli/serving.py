"""Starting a server: what it serves, and where, from the options and the environment."""

from __future__ import annotations

import gc
import os
import subprocess

from tovio.errors import TovioError
from tovio.git.process import Discovery

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import Namespace

    from tovio.git.repository import Repository

DEFAULT_HOST, DEFAULT_PORT = "127.0.0.1", 7744


def serve(token: str | None = None, prompt: bytes | None = None, address: tuple[str, int] | None = None) -> int:
    token = _token(token)
    with _repository() as repo:
        from tovio import server  # git's reader is starting meanwhile

        gc.freeze()  # what is loaded by now lives as long as we do, so the collector need never look at it
        gc.enable()
        return server.serve(repo, token, prompt, address)


def serve_as_told(options: Namespace) -> int:
    has_address = options.port is not None or options.bind is not None
    if has_address and options.transport == "stdio":
        raise TovioError("bad-arguments", problem="--port and --bind are for --transport http.")
    if program := os.environ.get("TOVIO_MCP_SERVER_BIN"):
        return _launch(program, options)
    prompt = None
    if options.prompt_file:
        with open(options.prompt_file, "rb") as file:
            prompt = file.read()
    address = options.bind or DEFAULT_HOST, DEFAULT_PORT if options.port is None else options.port
    return serve(options.token, prompt, address if has_address or options.transport == "http" else None)


def _launch(program: str, options: Namespace) -> int:
    environment = {**os.environ, "TOVIO_TOKEN": _token(options.token)}
    with _repository() as repo:
        environment["TOVIO_REPO"] = repo.root
    del environment["TOVIO_MCP_SERVER_BIN"]
    given = {name: getattr(options, name) for name in ("transport", "port", "bind", "prompt_file")}
    command = [program, *(f"--{name.replace('_', '-')}={value}" for name, value in given.items() if value is not None)]
    if os.name == "posix":
        os.execvpe(program, command, environment)  # so that a signal meant for the server reaches it
    return subprocess.call(command, env=environment)


def _token(given: str | None) -> str:
    if token := (given or os.environ.get("TOVIO_TOKEN", "")).strip():
        return token
    raise TovioError("no-token")


def _repository() -> Repository:
    named = os.environ.get("TOVIO_REPO")
    discovery = Discovery(os.path.expanduser(named or "."), bool(named))
    from tovio.git.repository import Repository  # git is looking meanwhile

    return Repository(discovery)
