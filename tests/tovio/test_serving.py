"""Starting, connecting, expiry, revocation and versioning, through real pipes and sockets."""

import http.client
import json
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from blake3 import blake3

from tests.support import ENVELOPE, Pipe, eventually, free_port
from tests.tovio.project import ISOLATION, Agent, write_program
from tovio.agent.permit import AgentPermit
from tovio.errors import TovioError

pytestmark = pytest.mark.slow

SPECIFIED = """effective_scope status log diff read_file list_conflicts symbol_context search_symbols symbol_relations
change_impact project_context provenance_graph write_file delete_file move_file resolve_conflict commit
issue_sub_token"""
OURS = "edit_files set_executable list_files search_text edit_file discard_changes run_check"
ENTRY_POINT = "import sys; from tovio.cli import serve_from_environment; sys.exit(serve_from_environment())"


def failure_at_start(pipe):
    assert pipe.process.stdout.read() == b""
    envelope = json.loads(pipe.stderr)
    assert pipe.process.wait(30) == envelope["exit_code"]
    return envelope


class Http:
    """A legacy-era client of one HTTP server."""

    def __init__(self, pipe, bearer=None):
        eventually(lambda: "ready" in pipe.stderr or pipe.process.poll() is not None)
        self.host, self.port = re.search(r"http://([\d.]+):(\d+)/mcp", pipe.stderr).groups()
        self.bearer = bearer or re.search(r"bearer for this run: (\S+)", pipe.stderr)[1]
        self.session = {}

    def post(self, method, bearer, **params):
        headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream", **self.session}
        headers |= {"Authorization": f"Bearer {bearer}"} if bearer else {}
        connection = http.client.HTTPConnection(self.host, int(self.port))
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
        connection.request("POST", "/mcp", body, headers)
        response = connection.getresponse()
        text = response.read().decode()
        connection.close()
        return response, text

    def initialize(self):
        self.session = {}
        hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "0"}}
        response, _ = self.post("initialize", self.bearer, **hello)
        assert response.status == 200
        self.session = {"Mcp-Session-Id": response.headers["Mcp-Session-Id"]}
        return Agent(self)

    def call(self, tool, /, **arguments):
        _, text = self.post("tools/call", self.bearer, name=tool, arguments=arguments)
        return json.loads(text[text.index("{") :])["result"]


def test_without_a_token_it_refuses_and_never_acts_as_the_human(project):
    assert failure_at_start(project.start(TOVIO_HOME=project.home))["code"] == "TVO-MCP-001"


def test_the_token_comes_from_the_flag_and_the_summary_is_free_of_content(project):
    token = project.agent("cgm-sync", "src/app/**", "README.md")
    pipe = project.start("--token", token, TOVIO_TOKEN="cap_overridden")
    session = pipe.initialize()["_meta"]["tovio/session"]
    assert pipe.close() == 0
    assert pipe.stderr == (
        "tovio-mcp-server: ready — agent did:tovio:agent/cgm-sync, 2 scope glob(s), secret_clearance=false\n"
    )
    assert (session["protocol"], session["scope"]) == ("tovio-mcp-v1.3", ["src/app/**", "README.md"])
    assert session["expires_at"] == project.tovio("agent", "show", "cgm-sync")["expires_at"]
    assert "prompt_hash" not in session


def test_the_server_runs_directly_from_its_environment_in_the_modern_era_too(project, tmp_path):
    env = {
        **ISOLATION,
        "TOVIO_REPO": project.path / "src",
        "TOVIO_TOKEN": project.agent("a", "src/**"),
        "GIT_DIR": tmp_path,
    }
    with Pipe("-c", ENTRY_POINT, env=env, cwd=tmp_path) as pipe:
        assert pipe.request("server/discover", _meta=ENVELOPE)["result"]["_meta"]["tovio/session"]["lane"] == "agent/a"
        arguments = {"path": str(project.path / "src/app/main.py")}
        reply = pipe.request("tools/call", name="read_file", arguments=arguments, _meta=ENVELOPE)
        assert reply["result"]["content"] == [{"type": "text", "text": "print('hello')\n"}]


def test_another_program_is_launched_when_one_is_named(project, tmp_path):
    program = tmp_path / "server"
    write_program(
        program, "import os, sys\nprint(os.environ['TOVIO_REPO'], os.environ['TOVIO_TOKEN'], sys.argv[1:])\nsys.exit(7)"
    )
    pipe = project.start("--token", "cap_x", "--port", "1", TOVIO_MCP_SERVER_BIN=program)
    assert pipe.process.stdout.read().decode() == f"{project.path} cap_x ['--port=1']\n"
    assert pipe.process.wait() == 7


def test_a_token_that_fails_at_start_gives_no_session(project):
    revoked, expired = project.agent("r", "**"), project.agent("e", "**", ttl="1s")
    project.tovio("agent", "revoke", "r")
    assert failure_at_start(project.start(TOVIO_TOKEN=revoked))["code"] == "TVO-TOKEN-003"
    assert failure_at_start(project.start(TOVIO_TOKEN="cap_" + "a" * 32))["code"] == "TVO-TOKEN-005"
    assert failure_at_start(project.start(TOVIO_TOKEN="nonsense"))["code"] == "TVO-TOKEN-005"
    eventually(lambda: project.tovio("agent", "show", "e")["state"] == "expired")
    assert failure_at_start(project.start(TOVIO_TOKEN=expired))["code"] == "TVO-TOKEN-002"


@pytest.mark.parametrize(
    ("claim", "value", "cause"),
    [
        ("scope", ["**"], "wrongly signed"),
        ("version", "tovio-capability-v2", "tovio-capability-v2"),
        ("authorized_by", "did:tovio:agent/a", "not rooted"),
        ("scope", 7, "malformed"),
    ],
)
def test_a_changed_token_is_not_valid(project, claim, value, cause):
    token, db = project.agent("a", "docs/**"), project.repository().db
    db.execute(
        "UPDATE tokens SET token = ?", json.dumps(json.loads(db.value("SELECT token FROM tokens")) | {claim: value})
    )
    envelope = failure_at_start(project.start(TOVIO_TOKEN=token))
    assert envelope["code"] == "TVO-TOKEN-005" and cause in envelope["cause"]


def test_every_token_is_offered_the_same_tools_and_forbidden_ones_do_not_exist(project):
    pipe = project.serve(project.agent("a", "docs/**", allow="read")).client
    assert {tool["name"] for tool in pipe.request("tools/list")["result"]["tools"]} == {
        *SPECIFIED.split(),
        *OURS.split(),
    }
    for name in "obliterate", "policy_add", "rotate_key", "tag_force", "issue_token", "amend", "create_lane", "sync":
        error = pipe.request("tools/call", name=name, arguments={})["error"]
        assert error["code"] == -32602 and "TVO-" not in json.dumps(error)


def test_the_manifest_is_pinned_and_its_hash_is_in_each_commit(project, tmp_path):
    """A tool or a field may be added to the kept manifest; to remove or change one takes a new major version."""
    (tmp_path / "prompt.txt").write_bytes(b"Be careful.")
    agent = project.serve(project.agent("a", "**", model="m1", task="Tidy"), "--prompt-file", tmp_path / "prompt.txt")
    tools = sorted(agent.client.request("tools/list")["result"]["tools"], key=lambda tool: tool["name"])
    listed = [{"name": t["name"], "version": "tovio-mcp-v1.3", "input_schema": t["inputSchema"]} for t in tools]
    manifest = {"version": "tovio-tool-manifest-v3", "protocol": "tovio-mcp-v1.3", "tools": listed}
    assert manifest == json.loads((Path(__file__).parent / "samples/manifest.json").read_text())

    agent.commit({"a.txt": "a"})
    session = agent.hello["_meta"]["tovio/session"]
    assert agent.call("log")["changes"][0]["provenance"] == {
        "agent": "did:tovio:agent/a",
        "authorized_by": project.tovio("human", "show")["did"],
        "delegation_chain": [project.tovio("agent", "show", "a")["id"]],
        "model": "m1",
        "task": "Tidy",
        "prompt_hash": "blake3:" + blake3(b"Be careful.").hexdigest(),
        "session_id": session["session_id"],
        "tool_manifest_hash": "blake3:"
        + blake3(json.dumps(manifest, sort_keys=True, separators=(",", ":")).encode()).hexdigest(),
    }
    assert session["prompt_hash"] == "blake3:" + blake3(b"Be careful.").hexdigest()


def test_the_order_of_checks(project):
    project.tovio("policy", "add", "secrets", "--path", "src/app/secret/**", "src/db/secret/**")
    agent = project.serve(project.agent("a", "src/app/**", deny="write"))
    assert agent.code("write_file", path="src/db/secret/x", content="") == "TVO-TOKEN-001"
    assert agent.code("write_file", path="src/app/secret/x", content="") == "TVO-TOKEN-004"
    assert agent.code("delete_file", path="src/app/secret/x") == "TVO-PERM-001"
    assert agent.code("read_file", paht="x") == "TVO-MCP-003"
    project.tovio("agent", "revoke", "a")
    assert agent.code("read_file", paht="x") == "TVO-TOKEN-003"


def test_a_denial_is_the_envelope_itself(project):
    agent = project.serve(project.agent("a", "**", allow=["read", "write"]))
    assert agent.refusal("issue_sub_token", name="b", scope=["src/**"]) == {
        "code": "TVO-TOKEN-004",
        "title": "Agent token does not permit this operation",
        "cause": "Operation `SubTokenIssue` is not in the token's allowed_ops, is denied, or a required capability "
        "flag is unset (§7 step 3).",
        "context": {"op": "SubTokenIssue"},
        "exit_code": 13,
    }
    agent.write("a.txt", "a")
    assert agent.refusal("commit", message="m")["context"] == {"op": "Commit"}


def test_a_revocation_by_another_process_fails_the_very_next_call_of_every_descendant(project):
    family = [project.serve(project.agent("a", "src/**", can_delegate=True))]
    for name in "b", "c":
        family.append(
            project.serve(family[-1].call("issue_sub_token", name=name, scope=["src/**"], can_delegate=True)["token"])
        )
    assert [agent.call("status")["lane"] for agent in family] == ["agent/a", "agent/a+b", "agent/a+b+c"]
    assert project.tovio("agent", "revoke", "a") == {"revoked": ["a", "a+b", "a+b+c"]}
    for agent in family:
        assert agent.code("status") == "TVO-TOKEN-003"
        assert agent.client.process.wait(30) == 13


def test_expiry_ends_the_session_and_work_done_before_it_lands(project):
    token = project.agent("a", "**")
    agent = project.serve(token)
    agent.commit({"a.txt": "a"})
    project.tovio("agent", "renew", "a", "--ttl", "1s")
    eventually(lambda: project.tovio("agent", "show", "a")["state"] == "expired")
    assert agent.code("status") == "TVO-TOKEN-002"
    assert agent.client.process.wait(30) == 13
    assert project.tovio("land", "a")["commits"] == 1
    project.tovio("agent", "renew", "a")
    assert project.connect(token).read("a.txt") == "a"


def test_expiry_has_a_warning_and_no_grace(project, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 2e9)
    agent = project.hire("a", "**", ttl="100s")
    for elapsed, warning in (89, None), (95, 5), (99.5, 0):
        monkeypatch.setattr(time, "time", lambda elapsed=elapsed: 2e9 + elapsed)
        assert agent.raw("status")["_meta"].get("tovio/expires_in") == warning
    monkeypatch.setattr(time, "time", lambda: 2e9 + 100)
    assert agent.code("status") == "TVO-TOKEN-002"
    project.tovio("agent", "renew", "a")
    with pytest.raises(TovioError, match="expired"):  # a session never comes back to life
        AgentPermit(agent.session)


def test_the_handshake_names_live_agents_whose_scope_overlaps(project):
    project.agent("near", "src/app/**", task="Rename things")
    project.agent("far", "docs/**")
    project.agent("gone", "**")
    project.tovio("agent", "revoke", "gone")
    (peer,) = project.serve(project.agent("a", "src/**")).hello["_meta"]["tovio/session"]["overlapping_agents"]
    assert (peer["agent"], peer["task"]) == ("did:tovio:agent/near", "Rename things")


def test_http_mints_a_bearer_and_refuses_every_call_after_a_revocation(project):
    pipe = project.start("--port", free_port(), TOVIO_TOKEN=project.agent("a", "src/**"))
    client = Http(pipe)
    assert client.host == "127.0.0.1"
    assert [client.post("tools/list", bearer)[0].status for bearer in (None, "wrong", "é")] == [401, 401, 401]
    agent = client.initialize()
    assert agent.commit({"src/new.py": "x = 1\n"})["verified"]
    project.tovio("agent", "revoke", "a")
    assert agent.code("status") == "TVO-TOKEN-003"
    assert client.post("tools/list", client.bearer)[0].status == 404
    assert client.initialize().code("log") == "TVO-TOKEN-003"
    pipe.process.send_signal(signal.SIGTERM)
    pipe.process.wait(30)
    assert "Traceback" not in pipe.stderr


def test_http_takes_its_bearer_from_the_environment_and_needs_one_beyond_loopback(project):
    token = project.agent("a", "src/**")
    assert failure_at_start(project.start("--bind", "0.0.0.0", TOVIO_TOKEN=token))["code"] == "TVO-MCP-002"
    pipe = project.start("--transport", "http", "--port", 0, TOVIO_TOKEN=token, TOVIO_MCP_BEARER="shared-secret")
    client = Http(pipe, "shared-secret")
    assert client.initialize().call("effective_scope")["lane"] == "agent/a"
    assert "shared-secret" not in pipe.stderr
    assert "Cannot listen" in failure_at_start(project.start("--port", client.port, TOVIO_TOKEN=token))["cause"]


def test_http_is_on_port_7744_unless_told_otherwise(project, monkeypatch):
    calls = []
    monkeypatch.setattr("tovio.cli.serving.serve", lambda *arguments: calls.append(arguments[-1]) or 0)
    for flags in ["--transport", "http"], ["--bind", "::1"], ["--transport", "stdio"]:
        project.run("mcp", "serve", *flags)
    assert calls == [("127.0.0.1", 7744), ("::1", 7744), None]


def test_a_server_loads_nothing_that_only_humans_or_symbols_need(project):
    unmeasured = {"COVERAGE_PROCESS_CONFIG": "", "COVERAGE_PROCESS_START": ""}  # coverage loads much of its own
    agent = project.serve(project.agent("a", "**"), PYTHONPROFILEIMPORTTIME=1, **unmeasured)
    agent.call("status")
    loaded = {line.rpartition("|")[2].strip() for line in agent.client.stderr.splitlines()}
    assert "tovio.tools" in loaded
    assert not loaded & {
        "argparse",
        "dataclasses",
        "inspect",
        "tree_sitter",
        "tovio.symbols",
        "tovio.human",
        "yaml",
    }


def test_a_missing_extra_is_one_line(project):
    hide = "import sys; sys.modules['cryptography'] = None; from tovio.cli import main; sys.exit(main(['init']))"
    done = subprocess.run([sys.executable, "-c", hide], cwd=project.path, capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.count("\n") == 1 and "pip install 'mcpcore[tovio]'" in done.stderr
