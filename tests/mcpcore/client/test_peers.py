"""The client against servers on other libraries, over stdio and HTTP."""

import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from mcpcore.client import Client
from tests.mcpcore.client.support import text
from tests.mcpcore.web import accepts_connections
from tests.support import MODERN, eventually, free_port

HERE = Path(__file__).parent
NODE_PACKAGES = ["@modelcontextprotocol/server@2.6.0", "@modelcontextprotocol/sdk@1.32.3", "zod@4"]
pytestmark = [pytest.mark.slow, pytest.mark.installs]


@pytest.fixture(scope="module")
def node_peer(node_bin, tmp_path_factory):
    folder = tmp_path_factory.mktemp("node")
    subprocess.run([shutil.which("npm"), "install", "--no-audit", "--prefix", folder, *NODE_PACKAGES], check=True)
    return [node_bin / "node", shutil.copy(HERE / "peer.mjs", folder)]


@pytest.fixture(scope="module")
def fastmcp_peer(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fastmcp")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    python = folder / ("Scripts" if sys.platform == "win32" else "bin") / "python"
    pip = (
        ["uv", "pip", "install", "--python", python]
        if shutil.which("uv")
        else [sys.executable, "-m", "pip", "--python", python, "install"]
    )
    subprocess.run([*pip, "-q", "fastmcp==4.2.12"], check=True)
    return [python, HERE / "peer.py"]


def use(command, transports, versions):
    with ExitStack() as stack:
        targets = [command] if "stdio" in transports else []
        server = stack.enter_context(subprocess.Popen([*command, str(port := free_port())]))
        stack.callback(server.kill)
        eventually(lambda: accepts_connections(port), 120)
        for target in [*targets, f"http://127.0.0.1:{port}/mcp"]:
            for asked, spoken in versions.items():
                progress = []
                with Client(target, version=asked, timeout=120) as client:
                    assert client.version == spoken
                    assert [tool["name"] for tool in client.list_tools()] == ["add"]
                    assert (
                        text(client.call_tool("add", {"a": 1, "b": 2}, progress=lambda *it, to=progress: to.append(it)))
                        == "3"
                    )
                    assert progress == [(1, 2, None)]
                    assert client.read("notes://by-name/tea")["contents"][0]["text"] == "note tea"
                    assert client.prompt("review", code="x")["messages"][0]["content"]["text"] == "review x"


@pytest.fixture(autouse=True)
def patient_probe(monkeypatch):
    monkeypatch.setattr("mcpcore.client.conversation.PROBE_SECONDS", 60)


BOTH_ERAS = {None: MODERN, "2025-11-25": "2025-11-25"}


def test_the_official_python_sdk():
    use([sys.executable, HERE / "peer.py", "mcp"], ["stdio", "http"], BOTH_ERAS)


def test_fastmcp(fastmcp_peer):
    use([*fastmcp_peer, "fastmcp"], ["stdio", "http"], BOTH_ERAS)


def test_the_typescript_sdk(node_peer):
    use([*node_peer, "typescript"], ["stdio", "http"], BOTH_ERAS)


def test_a_peer_that_has_only_the_legacy_era(node_peer):
    use([*node_peer, "typescript 1"], ["stdio", "http"], {None: "2025-11-25"})


def test_a_peer_that_has_only_the_older_http_transport(node_peer):
    use([*node_peer, "typescript 1, HTTP+SSE"], ["http"], {None: "2025-11-25"})
