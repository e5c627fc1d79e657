"""The config as read-only MCP tools over HTTP: one test for each line of that list, and what refuses the boot."""

import json
import socket
from contextlib import closing
from http.client import HTTPConnection

import pytest

from tests.sovrium.editing.workbench import ITEMS, ITEMS_FILE, PRICE, ROOT_FILE, WRITING, Folder, Instance
from tests.support import ENVELOPE, MODERN, free_port

TOKENS = {role: role.ljust(32, "x") for role in ("admin", "member", "viewer")}
ENABLED = {"MCP_ENABLED": "true", "PORT": "0"} | {f"MCP_TOKEN_{role.upper()}": token for role, token in TOKENS.items()}
TOOLS = [f"shop_config_{name}" for name in ("read", "validate", "schema", "status")]


class Caller:
    def __init__(self, instance, token, path="/mcp"):
        self.port, self.token, self.path = instance.until()["port"], token, path

    def post(self, method, **params):
        headers = {
            "Content-Type": "application/json",
            "Accept": "application/json, text/event-stream",
            "MCP-Protocol-Version": MODERN,
            "Mcp-Method": method,
            **({"Mcp-Name": params["name"]} if "name" in params else {}),
            **({"Authorization": f"Bearer {self.token}"} if self.token else {}),
        }
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params | {"_meta": ENVELOPE}}
        with closing(HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request("POST", self.path, json.dumps(message), headers)
            response = connection.getresponse()
            return response.status, response.read().decode()

    def tools(self):
        return json.loads(self.post("tools/list")[1])["result"]["tools"]

    def ask(self, tool, **arguments):
        reply = json.loads(self.post("tools/call", name=f"shop_config_{tool}", arguments=arguments)[1])
        return reply.get("error") or json.loads(reply["result"]["content"][0]["text"])


@pytest.fixture(scope="module")
def instance(tmp_path_factory):
    with Instance(Folder(tmp_path_factory.mktemp("http")), env=ENABLED | WRITING) as instance:
        yield instance


@pytest.fixture
def admin(instance):
    return Caller(instance, TOKENS["admin"])


def test_an_admin_sees_all_four_tools_each_annotated_read_only(admin):
    assert {tool["name"]: tool["annotations"]["readOnlyHint"] for tool in admin.tools()} == dict.fromkeys(TOOLS, True)


@pytest.mark.parametrize("role", ["member", "viewer"])
def test_a_member_never_sees_the_config_tools_and_cannot_call_one_by_name(instance, role):
    caller = Caller(instance, TOKENS[role])
    assert caller.tools() == []
    assert caller.ask("read") == json.loads(json.dumps(caller.ask("nonesuch")).replace("nonesuch", "read"))


def test_read_redacts_a_hardcoded_secret_and_preserves_the_env_token_beside_it(admin):
    assert admin.ask("read")["config"]["connections"][0]["props"] == {"username": "$env.MAIL_USER", "password": "***"}


def test_validate_reports_the_booted_config_valid_with_no_findings(admin):
    assert admin.ask("validate") == {"valid": True, "findings": [], "notices": []}


def test_schema_returns_the_draft_2020_12_document_and_the_sub_schema_for_a_dotted_path(admin):
    assert admin.ask("schema")["$schema"] == "https://json-schema.org/draft/2020-12/schema"
    assert admin.ask("schema", path="version")["type"] == "string"


def test_status_returns_the_running_instances_state_from_status_json(admin, instance):
    assert admin.ask("status") == instance.status()
    assert instance.status()["state"] == "serving"


def test_no_write_tool_is_ever_listed_on_http_while_the_read_tools_are(admin):
    assert [tool["name"] for tool in admin.tools()] == TOOLS
    assert admin.ask("undo")["code"] == -32602


def test_an_instance_booted_with_the_write_flag_says_that_it_is_ignored(instance):
    instance.until()
    [line] = [line for line in instance.stderr.splitlines() if "MCP_CONFIG_WRITE" in line]
    assert "ignored" in line
    assert "sovrium mcp" in line


def test_a_table_named_config_is_refused_by_name_instead_of_shadowing_a_tool(folder):
    folder.save(ITEMS, ITEMS_FILE.replace("name: items", "name: Config"))
    with Instance(folder, env=ENABLED) as instance:
        assert f"{ITEMS}:2:" in instance.failure()
        assert "table named 'config'" in instance.failure()


def test_an_admin_reads_validates_schemas_and_statuses_while_a_member_sees_none_of_it(admin, instance):
    member = Caller(instance, TOKENS["member"])
    for tool, key in {"read": "configHash", "validate": "valid", "schema": "$schema", "status": "state"}.items():
        assert key in admin.ask(tool)
        assert member.ask(tool)["code"] == -32602


@pytest.mark.parametrize("token", [None, "x" * 32, TOKENS["admin"][:-1], "é" * 32])
def test_without_a_known_token_there_is_no_answer(instance, token):
    assert Caller(instance, token).post("tools/list")[0] == 401


def test_read_gives_the_config_being_served_while_validate_reads_the_disk(folder):
    port = free_port()
    with Instance(folder, "--watch", "--port", port, env=ENABLED | {"MCP_MOUNT_PATH": "/api/ai"}) as instance:
        admin = Caller(instance, TOKENS["admin"], "/api/ai")
        assert admin.port == port
        assert Caller(instance, TOKENS["admin"]).post("tools/list")[0] == 404
        folder.save(ITEMS, ITEMS_FILE + PRICE)
        served = instance.in_state("serving", after={"seq": 1})
        folder.save("app.yaml", "name: shop\n")
        rejected = instance.in_state("rejected")
        assert "auth" in rejected["lastReload"]["findings"][0]["message"]
        folder.save("app.yaml", "name: [")
        instance.in_state("rejected", after=rejected)
        assert not admin.ask("validate")["valid"]
        read = admin.ask("read")
        assert (read["configHash"], len(read["config"]["tables"][0]["fields"])) == (served["configHash"], 3)
        instance.process.terminate()
        assert instance.process.wait(30) == 0


@pytest.mark.parametrize(
    ("env", "cause"),
    [
        ({"MCP_ENABLED": "true"}, "MCP_TOKEN_ADMIN"),
        (ENABLED | {"MCP_TOKEN_MEMBER": "hunter2"}, "MCP_TOKEN_MEMBER must have at least 32"),
        (ENABLED | {"MCP_TOKEN_MEMBER": TOKENS["admin"]}, "the same"),
        (ENABLED | {"PORT": "http"}, "PORT"),
        (ENABLED | {"MCP_MOUNT_PATH": "mcp"}, "MCP_MOUNT_PATH"),
    ],
)
def test_settings_that_refuse_the_boot(folder, env, cause):
    with Instance(folder, env=env) as instance:
        assert cause in instance.failure()
        assert not any(token in instance.stderr for token in ("hunter2", *TOKENS.values()))
    assert not folder.data.exists()


def test_mcp_enabled_with_no_auth_block_refuses_the_boot(folder):
    folder.save("app.yaml", ROOT_FILE.replace("auth:\n  strategies:\n    - type: emailAndPassword\n", ""))
    with Instance(folder, env=ENABLED) as instance:
        assert "`auth:` block" in instance.failure()


def test_mcp_transport_stdio_only_suppresses_the_mount_and_nothing_reads_stdin(folder):
    with Instance(folder, env=ENABLED | {"MCP_TRANSPORT": "stdio"}) as instance:
        instance.send(id=1, method="ping")
        assert instance.until()["port"] is None
        instance.process.terminate()
        assert instance.process.stdout.read() == b""


def test_a_port_in_use_refuses_the_boot_before_the_database_is_touched(folder):
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        Instance(folder, "--port", taken.getsockname()[1], env=ENABLED) as instance,
    ):
        assert "Cannot listen on 127.0.0.1" in instance.failure()
    assert not (folder.data / "database.db").exists()
