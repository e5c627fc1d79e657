import doctest
import json
import re
import subprocess
import sys

import pytest

from mcpcore import Server, Tool
from mcpcore.enforcement import Access, Grant, Permit
from mcpcore.testing import Client
from tests.support import ROOT, Pipe


def echo(path: str = "secret.txt", more: list[str] | None = None) -> dict:
    return {"path": path, "more": more}


def client_of(guard, function=echo, **options):
    tool = Tool(function, needs=Access("read", paths=("path", "more")))
    return Client(Server("files", tools={"echo": tool}, guard=guard), **options)


def denied(result):
    assert result["isError"]
    return json.loads(result["content"][0]["text"])["denied"]


def docs_only(principal):
    return Grant("docs", allow="read")


def test_the_function_gets_normalised_paths():
    result = client_of(docs_only).call("echo", path="docs\\x\\..\\a", more=["./docs/b"])
    assert result["structuredContent"] == {"path": "docs/a", "more": ["docs/b"]}


@pytest.mark.parametrize("arguments", [{}, {"path": None}, {"path": "docs/a", "more": '["docs/b", "src"]'}])
def test_a_default_or_a_stringified_list_is_checked_too(arguments):
    assert denied(client_of(docs_only).call("echo", **arguments)) == "out-of-scope"


def test_the_guard_is_asked_on_every_call_and_before_the_arguments_are_read():
    revoked = set()
    client = client_of(lambda name: Grant("**", allow="read", revoked=name in revoked), principal="ada")
    assert not client.call("echo").get("isError")
    revoked.add("ada")
    assert denied(client.call("echo", misspelled=1)) == "revoked"


def test_a_guard_that_returns_nothing_denies():
    assert denied(client_of(lambda principal: None).call("echo")) == "invalid"


class Numbered(Permit):
    number = 7


def test_a_subclass_carries_state_to_the_tool():
    def numbered(permit: Numbered, path: str, more: list[str] | None = None) -> int:
        return permit.number

    result = client_of(lambda principal: Numbered(docs_only(principal)), numbered).call("echo", path="docs")
    assert result["content"][0]["text"] == "7"


def test_a_tool_must_declare_what_it_needs():
    with pytest.raises(TypeError, match="needs"):
        Server("files", tools={"echo": echo}, guard=docs_only)


def test_a_misspelled_path_argument_fails_at_registration():
    with pytest.raises(TypeError, match="pth"):
        Server("files", tools={"echo": Tool(echo, needs=Access("read", paths="pth"))}, guard=docs_only)


def test_it_loads_no_heavy_module():
    code = "import sys, mcpcore.enforcement; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-S", "-c", code], cwd=ROOT, capture_output=True, text=True, check=True)
    assert {"typing", "dataclasses", "pathlib", "inspect"}.isdisjoint(loaded.stdout.split())


EXAMPLES = re.findall(
    r"```(python|pycon)\n(.*?)```", (ROOT / "docs/library/enforcement.md").read_text("utf-8"), re.DOTALL
)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "docs").mkdir()
    for name in ["docs/guide.md", "docs/.env", "secret.txt"]:
        (tmp_path / name).write_text("Hello.")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_the_examples_in_the_docs(folder):
    names = {}
    for language, code in EXAMPLES:
        if language == "python":
            exec(code, names)
        else:
            session = doctest.DocTestParser().get_doctest(code, {}, "enforcement.md", None, 0)
            session.globs = names
            assert doctest.DocTestRunner().run(session, clear_globs=False).failed == 0
    (folder / "docs/link").symlink_to(folder / "secret.txt")
    assert denied(Client(names["server"]).call("read", path="docs/link")) == "out-of-scope"


def test_the_first_example_on_a_real_pipe(folder):
    (folder / "server.py").write_text(EXAMPLES[0][1] + "server.serve_stdio()")
    with Pipe("server.py", cwd=folder, env={"PYTHONPATH": ROOT}) as pipe:
        assert pipe.call("read", path="docs/guide.md")["content"][0]["text"] == "Hello."
        assert denied(pipe.call("read", path=str(folder / "secret.txt"))) == "outside-root"
        assert denied(pipe.call("write", path="docs/guide.md", text="")) == "operation"
        assert pipe.request("resources/list")["result"]["resources"][0]["uri"] == "file:///docs/guide.md"
    assert (folder / "docs/guide.md").read_text() == "Hello."
