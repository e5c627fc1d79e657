"""`sovrium mcp` serves the config read tools over stdio: the pipe, and which config it reads."""

import json
import os
import subprocess
import sys
from hashlib import sha256

import pytest

from mcpcore import __version__
from tests.sovrium.assistant import SAMPLE, Assistant, files_of, fill
from tests.support import ENVELOPE, MODERN, ROOT, Pipe

READ_TOOLS = ["read", "validate", "schema", "status"]
NO_CONFIG = (
    "No config file found. `sovrium mcp` reads app.yaml, app.yml or app.ts from the project directory — "
    "pass --project <dir> to point it at the right one."
)


@pytest.fixture
def pipe():
    with Pipe("-m", "sovrium", "mcp", "--project", SAMPLE) as pipe:
        yield pipe


def name_read(*arguments, **options):
    with Assistant(*arguments, **options) as assistant:
        return assistant.ask("read")["config"]["name"]


def test_a_legacy_initialize_is_answered_with_the_clients_version_tools_and_server_info(pipe):
    result = pipe.initialize("2025-06-18")
    assert "crm_config_schema" in result.pop("instructions")
    assert result == {
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {"listChanged": False}},
        "serverInfo": {"name": "sovrium", "version": __version__},
    }


def test_a_modern_server_discover_is_answered_with_supported_versions_and_server_info_in_meta(pipe):
    result = pipe.request("server/discover", _meta=ENVELOPE)["result"]
    assert MODERN in result["supportedVersions"]
    assert result["_meta"]["io.modelcontextprotocol/serverInfo"]["name"] == "sovrium"


def test_opening_with_initialize_gives_the_older_era_for_the_life_of_the_process(pipe):
    pipe.initialize()
    assert "error" in pipe.request("tools/list", _meta=ENVELOPE)
    assert "resultType" not in pipe.call("crm_config_status")


def test_opening_with_an_envelope_gives_the_newer_era_for_the_life_of_the_process(pipe):
    assert pipe.request("tools/call", name="crm_config_status", _meta=ENVELOPE)["result"]["resultType"] == "complete"
    client = {"name": "test", "version": "0"}
    assert "error" in pipe.request("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)


def test_stdout_carries_json_only_and_the_auto_discovery_notice_goes_to_stderr(pipe):
    pipe.send(id=1, method="tools/list")
    assert pipe.close() == 0
    assert [json.loads(line)["id"] for line in pipe.process.stdout] == [1]
    assert pipe.stderr.splitlines() == ["[mcp] Using app.yaml (auto-discovered)"]


def test_tools_list_returns_exactly_the_four_config_tools_each_read_only(desk):
    assert list(desk.tools) == [f"crm_config_{name}" for name in READ_TOOLS]
    hints = {"readOnlyHint": True, "destructiveHint": False, "idempotentHint": True, "openWorldHint": False}
    assert all(tool["annotations"] == hints and tool["description"] for tool in desk.tools.values())
    schemas = [tool["inputSchema"] for tool in desk.tools.values()]
    assert [list(schema.get("properties", ())) for schema in schemas] == [[], [], ["path"], []]
    assert not any(schema.get("required") for schema in schemas)


@pytest.mark.parametrize(
    ("files", "prefix"),
    [
        ({"app.yaml": "name: '@acme/crm.next'"}, "acme_crm_next"),
        ({"app.yaml": f"name: {'a' * 200}"}, "a" * 46),
        ({"app.yaml": "name: shop\ntabels: []"}, "shop"),
        ({"app.yaml": "$ref: all.yaml", "all.yaml": "name: {$ref: name.json}", "name.json": '"far"'}, "far"),
        ({"app.yaml": "name: ["}, "sovrium"),
    ],
)
def test_tools_are_named_for_the_app_in_a_way_that_every_client_takes(tmp_path, files, prefix):
    with Assistant("--project", fill(tmp_path, files), env={"MCP_CONFIG_WRITE": 1}) as assistant:
        assert assistant.prefix == f"{prefix}_config_"
        assert max(map(len, assistant.tools)) <= 64


def test_config_read_returns_the_redacted_config_its_files_and_its_config_hash(desk):
    connections = [
        {"name": "a", "type": "basic", "props": {"username": "$env.USER_NAME", "password": "hunter2"}},
        {"name": "b", "type": "bearer", "props": {"token": "$env.TOKEN"}},
    ]
    answer = desk.on({"app.yaml": "name: crm\nconnections: {$ref: c.yaml}", "c.yaml": connections}).ask("read")
    connections[0]["props"]["password"] = "***"
    assert answer.pop("config") == {"name": "crm", "connections": connections}
    assert answer.pop("files") == [str(desk.folder.resolve() / name) for name in ("app.yaml", "c.yaml")]
    assert list(answer) == ["configHash"]


def test_config_hash_is_the_files_digest_and_moves_when_a_partial_is_edited(desk):
    assert desk.on("name: crm").ask("read")["configHash"] == sha256(b"name: crm").hexdigest()[:12]
    hashes = [desk.on({"app.yaml": "$ref: a.yaml", "a.yaml": f"name: {n}"}).ask("read")["configHash"] for n in "aba"]
    assert hashes[0] == hashes[2] != hashes[1]


def test_config_validate_reports_the_on_disk_configs_findings_in_validate_jsons_vocabulary(desk):
    files = files_of(SAMPLE)
    assert desk.on(files).ask("validate") == {"valid": True, "findings": [], "notices": []}
    deals = desk.folder / "tables/deals.yaml"
    saved = deals.stat()
    deals.write_text(files["tables/deals.yaml"].replace("currency, ", "curerncy, "))
    os.utime(deals, ns=(saved.st_atime_ns, saved.st_mtime_ns))  # the same size and time, so only its bytes tell
    finding = desk.only_finding()
    command = [sys.executable, "-m", "sovrium", "validate", "--json", "--project", desk.folder]
    assert json.loads(subprocess.run(command, cwd=ROOT, capture_output=True).stdout)["findings"] == [finding]
    assert "currency" in finding.pop("accepted")
    assert finding == {
        "path": "tables[2].fields[3].type",
        "message": "Unknown field type 'curerncy'. Did you mean 'currency'?",
        "severity": "error",
        "sourceFile": "tables/deals.yaml",
        "line": 7,
        "column": 28,
    }


def test_config_validate_names_the_offending_key_and_the_expected_type_but_never_the_rejected_value(desk):
    finding = desk.on("name: crm\nenv:\n  STRIPE_KEY: sk_live_123").only_finding()
    assert finding["path"] == "env"
    assert finding["message"].startswith("Expected a list (array) for 'env', but found a mapping")
    assert "sk_live" not in json.dumps(finding)


def test_config_schema_returns_the_draft_2020_12_document_and_the_sub_schema_for_a_dotted_path(desk):
    document = desk.on("name: crm").ask("schema")
    assert document["$schema"] == "https://json-schema.org/draft/2020-12/schema"
    assert document["required"] == ["name"]
    fields = desk.ask("schema", path="tables.fields")
    assert fields["type"] == "array"
    assert "relatedTable" in json.dumps(fields)


@pytest.mark.parametrize(
    ("path", "named"),
    [("tables.feilds.name", ["Did you mean 'fields'", "primaryKey"]), ("/properties/tables", ["the root", "pages"])],
)
def test_config_schema_refuses_a_path_naming_the_keys_at_the_last_segment_that_resolved(desk, path, named):
    refusal = desk.on("name: crm").ask("schema", path=path)
    assert refusal["refused"] == "unknown-schema-path"
    assert all(words in refusal["message"] for words in named)


def test_config_status_returns_the_status_document_or_not_running_when_no_instance_wrote_one(desk):
    status = {"seq": 3, "state": "serving", "pid": os.getpid()}
    assert desk.on("name: crm").ask("status") == {"state": "not-running"}
    assert desk.on({"app.yaml": "name: crm", ".sovrium/status.json": json.dumps(status)}).ask("status") == status


def test_config_status_is_not_running_when_the_file_is_no_object_or_its_process_is_dead(desk):
    (ended := subprocess.Popen([sys.executable, "-S", "-c", ""])).wait()
    for content in (f'{{"pid": {ended.pid}}}', '{"pid": 0}', '{"pid": "1"}', "[]", '{"state": ', b"\xff", "[" * 10**5):
        assert desk.on({"app.yaml": "name: crm", ".sovrium/status.json": content}).ask("status") == {
            "state": "not-running"
        }


def test_config_status_opens_a_kept_sample_of_format_1_and_refuses_a_newer_one_by_name(desk):
    status = json.loads((ROOT / "tests/sovrium/status-1.json").read_text()) | {"pid": os.getpid()}
    assert desk.on({"app.yaml": "name: crm", ".sovrium/status.json": json.dumps(status)}).ask("status") == status
    refusal = desk.on({"app.yaml": "name: crm", ".sovrium/status.json": '{"version": 2}'}).ask("status")
    assert (refusal["refused"], "format version 2" in refusal["message"]) == ("newer-format", True)


@pytest.mark.parametrize("env", [{"SOVRIUM_LOCK_DIR": "run", "SOVRIUM_DATA_DIR": "data"}, {"SOVRIUM_DATA_DIR": "run"}])
def test_config_status_looks_in_sovrium_lock_dir_or_else_the_data_directory(tmp_path, env):
    fill(tmp_path, {"app.yaml": "name: crm", "run/status.json": '{"state": "serving"}'})
    with Assistant("--project", tmp_path, env=env) as assistant:
        assert assistant.ask("status") == {"state": "serving"}


def test_an_unknown_method_is_answered_with_32601_rather_than_by_closing_the_pipe(desk):
    assert desk.request("sovrium/unheard-of")["error"]["code"] == -32601
    assert desk.on("name: crm").ask("validate")["valid"]


def test_a_full_session_then_closing_stdin_exits_0_and_leaves_no_lock_status_or_database(tmp_path):
    before = sorted(fill(tmp_path, files_of(SAMPLE)).rglob("*"))
    with Assistant(cwd=tmp_path, env={"HOME": tmp_path}) as assistant:
        read, verdict, schema, status = map(assistant.ask, READ_TOOLS)
        assert (read["config"]["name"], verdict["valid"], schema["type"]) == ("crm", True, "object")
        assert status == {"state": "not-running"}
        assert assistant.request("prompts/unheard-of")["error"]["code"] == -32601
        assert assistant.close() == 0
    assert sorted(tmp_path.rglob("*")) == before


def test_the_handshake_loads_no_model_and_the_reads_no_database_or_network_module():
    unmeasured = {"COVERAGE_PROCESS_CONFIG": ""}  # coverage has imports of its own
    with Pipe("-X", "importtime", "-m", "sovrium", "mcp", "--project", SAMPLE, env=unmeasured) as pipe:

        def loaded():
            return {line.rpartition("|")[2].strip() for line in pipe.stderr.splitlines()}

        pipe.initialize()
        pipe.request("tools/list")
        assert "sovrium.loading" in loaded()
        assert not loaded() & {"sovrium.model", "typing", "dataclasses", "pathlib", "hashlib", "subprocess", "shutil"}
        for tool in READ_TOOLS:
            pipe.call(f"crm_config_{tool}")
        assert "sovrium.model" in loaded()
        assert not loaded() & {"sqlite3", "psycopg", "socket"}


def test_project_overrides_sovrium_project_dir_which_overrides_the_working_directory(tmp_path):
    fill(tmp_path, {f"{name}/app.yaml": f"name: {name}" for name in ("flag", "variable", "cwd")})
    inherited = {"SOVRIUM_PROJECT_DIR": tmp_path / "variable"}
    assert name_read("--project", "../flag", env=inherited, cwd=tmp_path / "cwd") == "flag"
    assert name_read(env=inherited, cwd=tmp_path / "cwd") == "variable"
    assert name_read(env={"SOVRIUM_PROJECT_DIR": ""}, cwd=tmp_path / "cwd") == "cwd"


def test_a_project_directory_may_have_a_tilde_spaces_and_accents_and_be_a_symlink(tmp_path):
    fill(tmp_path / "real", {"app.yaml": f"$ref: '{tmp_path}/mes données/all.yaml'", "all.yaml": "name: crm"})
    (tmp_path / "mes données").symlink_to("real")
    assert name_read("--project", "~/mes données", env={"HOME": tmp_path, "USERPROFILE": tmp_path}) == "crm"


def test_the_config_file_is_the_first_of_app_yaml_app_yml_and_app_ts(desk):
    files = {"app.yaml": "name: first", "app.yml": "name: second", "app.ts": "throw 1", "app.json": '{"name": "no"}'}
    assert desk.on(files).ask("read")["config"] == {"name": "first"}
    (desk.folder / "app.yaml").unlink()
    assert desk.ask("read")["config"] == {"name": "second"}
    (desk.folder / "app.yml").unlink()
    assert desk.only_finding()["sourceFile"] == "app.ts"
    (desk.folder / "app.ts").unlink()
    assert desk.only_finding()["message"] == NO_CONFIG


def test_sovrium_config_file_replaces_the_search(tmp_path):
    fill(tmp_path, {"app.yaml": "name: usual", "other/App.JSON": '{"name": "named"}'})
    with Assistant("--project", tmp_path, env={"SOVRIUM_CONFIG_FILE": "other/App.JSON"}) as assistant:
        assert assistant.ask("read")["config"] == {"name": "named"}
        assert "Using other/App.JSON (SOVRIUM_CONFIG_FILE)" in assistant.stderr
        (tmp_path / "other/App.JSON").unlink()
        assert "SOVRIUM_CONFIG_FILE" in assistant.ask("validate")["findings"][0]["message"]


def test_a_directory_with_no_config_still_answers_and_each_tool_returns_the_missing_config_finding(tmp_path):
    missing = {"valid": False, "findings": [{"path": "", "message": NO_CONFIG, "severity": "error"}], "notices": []}
    with Assistant("--project", tmp_path) as assistant:
        assert list(assistant.tools) == [f"sovrium_config_{name}" for name in READ_TOOLS]
        assert [assistant.ask(tool) for tool in READ_TOOLS] == [missing] * 4


def test_a_config_with_no_auth_block_is_served_even_with_mcp_enabled(tmp_path):
    fill(tmp_path, {"app.yaml": "name: open"})
    assert name_read("--project", tmp_path, env={"MCP_ENABLED": "true", "MCP_TRANSPORT": "stdio"}) == "open"
