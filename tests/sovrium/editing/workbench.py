"""A small project on disk, an assistant's session on it through a real pipe, and a running instance of it."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from hashlib import sha256

from tests.support import Pipe, eventually

ROOT_FILE = """\
# The shop.
name: shop
auth:
  strategies:
    - type: emailAndPassword
tables:
  - $ref: ./config/items.yaml
connections:
  - name: mail
    type: basic
    props:
      username: $env.MAIL_USER
      password: hunter2-the-password
"""
ITEMS = "config/items.yaml"
ITEMS_FILE = """\
id: 1
name: items
fields:
  - {id: 1, name: title, type: single-line-text}
  - {id: 2, name: note, type: long-text}
"""
PRICE = "  - {id: 3, name: price, type: decimal}\n"
NO_NOTE = ITEMS_FILE.replace("  - {id: 2, name: note, type: long-text}\n", "")
FLAG = "allowDestructive: true\n"
WRITING = {"MCP_CONFIG_WRITE": "1"}


def sha(content):
    return sha256(content.encode() if isinstance(content, str) else content).hexdigest()


class Folder:
    def __init__(self, path):
        self.path = path
        self.data = path / ".sovrium"
        self.reset()

    def reset(self):
        shutil.rmtree(self.path, ignore_errors=True)
        self.save("app.yaml", ROOT_FILE)
        self.save(ITEMS, ITEMS_FILE)

    def save(self, name, content):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_bytes(content.encode() if isinstance(content, str) else content)

    def text(self, name):
        return (self.path / name).read_bytes().decode()

    def files(self):
        """Everything but the run state."""
        paths = (path for path in self.path.rglob("*") if path.is_file() and self.data not in path.parents)
        return {path.relative_to(self.path).as_posix(): path.read_bytes() for path in paths}

    def history(self):
        return sorted((self.data / "history").glob("*Z-*"))

    def sql(self, statement):
        with closing(sqlite3.connect(self.data / "database.db")) as connection, connection:
            return connection.execute(statement).fetchall()

    def columns(self, table="items"):
        names = [name for (name,) in self.sql(f"SELECT name FROM pragma_table_info('{table}')")]
        return [name for name in names if name not in ("id", "created_at", "updated_at", "deleted_at")]


def migrate(folder, *flags, **env):
    """The exit code of `sovrium migrate`, and what it said."""
    command = [sys.executable, "-m", "sovrium", "migrate", "--project", folder.path, *flags]
    done = subprocess.run(command, env=os.environ | env, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


class Session(Pipe):
    def __init__(self, folder, env=WRITING, app="shop", launcher=("-m", "sovrium")):
        super().__init__(*launcher, "mcp", "--project", folder.path, env=env)
        self.folder, self.app = folder, app

    def __exit__(self, *_):
        assert self.close() == 0

    def tools(self):
        return {tool["name"]: tool for tool in self.request("tools/list")["result"]["tools"]}

    def ask(self, tool, **arguments):
        """The answer, or the refusal."""
        result = self.call(f"{self.app}_config_{tool}", **arguments)
        answer = json.loads(result["content"][0]["text"])
        assert result.get("isError", False) == ("refused" in answer)
        return answer

    def attempt(self, path, content, also=None, **arguments):
        """Read and then write, as an assistant does. `also` has the content of other files, by their paths."""

        def entry(path, content):
            return {"path": path, "content": content, "expectedSha": self.ask("read_file", path=path).get("sha256", "")}

        others = {"also": [entry(*each) for each in also.items()]} if also else {}
        return self.ask("write_file", **entry(path, content) | others | arguments)

    def accepted(self, path, content, **arguments):
        answer = self.attempt(path, content, **arguments)
        assert "refused" not in answer, answer
        return answer

    def refused(self, reason, path, content, **arguments):
        """The refusal's message and findings, once it is seen that no file changed and no snapshot was taken."""
        before = self.folder.files(), self.folder.history()
        answer = self.attempt(path, content, **arguments)
        assert answer.get("refused") == reason, answer
        assert (self.folder.files(), self.folder.history()) == before
        return answer


class Instance(Pipe):
    def __init__(self, folder, *flags, env=None):
        super().__init__("-m", "sovrium", "start", "--project", folder.path, *flags, env=env)
        self.status_file = folder.data / "status.json"

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait(30)

    def crash(self):
        self.process.kill()
        self.process.wait()

    def status(self):
        try:
            status = json.loads(self.status_file.read_bytes())
        except FileNotFoundError:
            return {}
        return status if status["pid"] == self.process.pid else {}

    def until(self, condition=bool):
        """The first status that meets the condition."""

        def met():
            assert self.process.poll() is None, self.stderr
            return (status := self.status()) and condition(status) and status

        return eventually(met)

    def in_state(self, state, after=None):
        return self.until(lambda status: status["state"] == state and status["seq"] > (after or {"seq": 0})["seq"])

    def failure(self):
        """What it said when it refused to boot."""
        assert self.process.wait(30) == 1
        assert "Traceback" not in self.stderr
        return self.stderr
