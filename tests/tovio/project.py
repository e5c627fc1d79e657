"""A real repository with a human at it, and agents that talk to it over MCP."""

import contextlib
import io
import json
import os
import shlex
import subprocess
import sys
from pathlib import Path
from unittest import mock

from mcpcore.testing import Client
from tests.support import Pipe
from tovio.agent.session import Session
from tovio.cli import main
from tovio.git.repository import Repository
from tovio.server import build_server

FILES = {"README.md": "# Shop\n", "src/app/main.py": "print('hello')\n", "src/db/schema.sql": "create table t (a);\n"}
# No setting of whoever runs the tests reaches git.
ISOLATION = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


def write_program(path, source):
    """A `#!` line cannot name a Python whose path has a space."""
    path.write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, "-P", "-c", source])} "$@"\n')
    path.chmod(0o755)


class Agent:
    def __init__(self, client):
        self.client = client

    def raw(self, tool, /, **arguments):
        return self.client.call(tool, **arguments)

    def call(self, tool, /, **arguments):
        result = self.raw(tool, **arguments)
        assert not result.get("isError"), result
        return json.loads(result["content"][0]["text"])

    def refusal(self, tool, /, **arguments):
        result = self.raw(tool, **arguments)
        assert result.get("isError"), result
        return json.loads(result["content"][0]["text"])

    def code(self, tool, /, **arguments):
        return self.refusal(tool, **arguments)["code"]

    def read(self, path, **arguments):
        result = self.raw("read_file", path=path, **arguments)
        assert not result.get("isError"), result
        return result["content"][0]["text"]

    def write(self, path, content):
        return self.call("write_file", path=path, content=content)

    def commit(self, files=None, message="Change things", **arguments):
        """Stage the files, of which None deletes, and commit."""
        for path, content in (files or {}).items():
            self.call("delete_file", path=path) if content is None else self.write(path, content)
        return self.call("commit", message=message, **arguments)

    def pages(self, tool, key, /, **arguments):
        """Every item of every page."""
        page = self.call(tool, **arguments)
        items = page[key]
        while "next_cursor" in page:
            page = self.call(tool, **arguments, cursor=page["next_cursor"])
            items += page[key]
        return items


class Project:
    """`path` is the repository, and `home` holds its human's keys."""

    def __init__(self, path, home, closing):
        self.path, self.home, self._closing = Path(path), Path(home), closing
        self.env = {**ISOLATION, "TOVIO_HOME": str(home)}

    def create(self, *flags, files=FILES):
        self.path.mkdir(parents=True, exist_ok=True)
        self.git("init", "-q", "-b", "main", "--template=", *flags)
        self._sign_as("Ada")
        if files:
            self.commit(files)
        self.tovio("init")
        return self

    def clone(self, name, *flags, source=None, home=None):
        """A clone beside this one, whose human is someone else unless given this one's home."""
        other = Project(self.path.parent / name, home or self.path.parent / f"{name}-home", self._closing)
        self.git("clone", "-q", "--template=", *flags, str(source or self.path), str(other.path))
        other._sign_as(name)
        return other

    def publish(self):
        """A bare remote, with main and the trust branch."""
        remote = self.path.parent / "remote.git"
        self.git("init", "-q", "--bare", "-b", "main", "--template=", str(remote))
        self.git("remote", "add", "origin", str(remote))
        self.tovio("sync")
        self.git("push", "-q", "-u", "origin", "main")
        return remote

    def _sign_as(self, name):
        config = self.path / ".git/config" if (self.path / ".git").is_dir() else self.path / "config"
        with config.open("a") as file:
            file.write(f"[user]\nname = {name}\nemail = {name}@example.com\n")

    def run_git(self, *arguments, stdin=b""):
        environment = {**os.environ, **self.env}
        return subprocess.run(["git", *arguments], cwd=self.path, env=environment, input=stdin, capture_output=True)

    def git(self, *arguments, stdin=b""):
        done = self.run_git(*arguments, stdin=stdin)
        assert done.returncode == 0, done.stderr.decode(errors="replace")
        return done.stdout.decode(errors="surrogateescape").removesuffix("\n")

    def blob(self, name):
        return (
            self.git("cat-file", "--batch", stdin=f"{name}\n".encode())
            .encode(errors="surrogateescape")
            .partition(b"\n")[2]
        )

    def tip(self, name):
        return self.git("rev-parse", name)

    def commit(self, files, message="A human's change"):
        """Commit with plain git on the current branch. None deletes."""
        for name, content in sorted(files.items(), key=lambda file: file[1] is not None):
            path = self.path / name
            if content is None:
                self.git("rm", "-q", "-r", "--", name)
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content.encode() if isinstance(content, str) else content)
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.tip("HEAD")

    def run(self, *arguments):
        """The `tovio` command, in this process: its exit code, stdout and stderr."""
        out, err = io.StringIO(), io.StringIO()
        with (
            contextlib.chdir(self.path),
            mock.patch.dict(os.environ, self.env),
            contextlib.redirect_stdout(out),
            contextlib.redirect_stderr(err),
        ):
            try:
                code = main(list(map(str, arguments)))
            except SystemExit as exit:
                code = exit.code
        return code, out.getvalue(), err.getvalue()

    def tovio(self, *arguments):
        code, out, err = self.run("--json", *arguments)
        assert code == 0, out + err
        return json.loads(out)["result"]

    def refusal(self, *arguments):
        code, out, err = self.run("--json", *arguments)
        assert code != 0, out + err
        envelope = json.loads(out)["error"]
        assert envelope["exit_code"] == code
        return envelope

    def code(self, *arguments):
        return self.refusal(*arguments)["code"]

    def agent(self, name, *scope, **options):
        """A new token. Each option is a flag of `tovio agent new`, with True, one value or a list."""
        flags = []
        for option, value in options.items():
            flags += [
                "--" + option.replace("_", "-"),
                *([] if value is True else value if isinstance(value, list) else [value]),
            ]
        return self.tovio("agent", "new", name, "--scope", *scope, *flags)["token"]

    def repository(self):
        with mock.patch.dict(os.environ, self.env):
            return self._closing.enter_context(Repository(str(self.path)))

    def connect(self, token):
        """An agent whose server is in this process."""
        session = Session(self.repository(), token)
        agent = Agent(self._closing.enter_context(Client(build_server(session))))
        agent.session = session
        return agent

    def start(self, *arguments, **env):
        """`tovio mcp serve` as a process. It has no TOVIO_HOME, as it needs no human's keys."""
        env = {**ISOLATION, "TOVIO_HOME": self.path / "nowhere", "TOVIO_TOKEN": "", **env}
        return self._closing.enter_context(
            Pipe("-P", "-m", "tovio", "mcp", "serve", *arguments, env=env, cwd=self.path)
        )

    def serve(self, token, *arguments, **env):
        """An agent whose server is at the other end of a real pipe."""
        agent = Agent(self.start(*arguments, TOVIO_TOKEN=token, **env))
        agent.hello = agent.client.initialize()
        return agent

    def hire(self, name, *scope, **options):
        return self.connect(self.agent(name, *scope, **options))
