"""The `sovrium` command, and the examples on its pages."""

import json
import os
import re
import shlex
import subprocess
import sys

import pytest

from mcpcore import __version__
from sovrium.schema import answer
from tests.sovrium.assistant import SAMPLE, Assistant, files_of, fill, loaded
from tests.support import ROOT, Pipe, eventually

COMMAND = [sys.executable, "-m", "sovrium"]


def sovrium(*arguments, **env):
    return subprocess.run([*COMMAND, *arguments], cwd=ROOT, env=os.environ | env, capture_output=True, text=True)


def blocks(page):
    return re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs/sovrium" / page).read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", ["README.md", "format.md"])
def test_each_command_on_a_page_prints_what_the_page_shows(tmp_path, page):
    env = os.environ | {"PYTHONPATH": str(ROOT)}
    for language, code in blocks(page):
        if language == "yaml":
            (tmp_path / "app.yaml").write_text(code)
        for command, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", code, re.MULTILINE):
            line = command.replace("sovrium ", shlex.join(COMMAND) + " ")
            printed = subprocess.run(line, shell=True, cwd=tmp_path, env=env, capture_output=True, text=True).stdout
            assert re.fullmatch(".*".join(map(re.escape, shown.split("..."))), printed, re.DOTALL), printed


def test_each_schema_path_on_the_format_page_leads_somewhere():
    paths = re.findall(r"^\| `(\w+(?:\.\w+)+)` \|", (ROOT / "docs/sovrium/format.md").read_text("utf-8"), re.MULTILINE)
    assert [answer(loaded("name: a"), path)["type"] for path in paths] == ["array", "object", "object", "object"]


def test_the_client_entry_on_the_page_starts_a_server(tmp_path):
    verb, *arguments = json.loads(dict(blocks("README.md"))["json"])["mcpServers"]["sovrium"]["args"]
    fill(tmp_path / "apps/crm", files_of(SAMPLE))
    with Assistant(*arguments, env={"HOME": tmp_path, "USERPROFILE": tmp_path}) as assistant:
        assert (verb, assistant.ask("validate")["valid"]) == ("mcp", True)


def test_the_command_for_claude_code_is_that_of_the_client_entry():
    entry = json.loads(dict(blocks("README.md"))["json"])["mcpServers"]["sovrium"]
    command = re.search(r"`claude mcp add sovrium -- (.*?)`", (ROOT / "docs/sovrium/README.md").read_text("utf-8"))[1]
    assert command.split() == [entry["command"], *entry["args"]]


@pytest.mark.parametrize("verb", [[], ["mcp"], ["validate"], ["schema"], ["migrate"], ["start"]], ids=str)
def test_each_command_has_help_with_an_example_and_a_version(verb):
    assert re.search(rf"example: .*sovrium {''.join(verb)}", sovrium(*verb, "--help").stdout)
    assert sovrium(*verb, "--version").stdout == f"sovrium {__version__}\n"


def test_validate_json_adds_the_files_and_a_notice_leaves_the_exit_code_0(tmp_path):
    fill(tmp_path, {"app.yaml": "name: a\nname: b"})
    done = sovrium("validate", "--json", "--project", tmp_path)
    verdict = json.loads(done.stdout)
    assert (done.returncode, verdict["valid"], len(verdict["notices"])) == (0, True, 1)
    assert verdict["files"] == [str(tmp_path.resolve() / "app.yaml")]


def test_validate_exits_with_1_on_an_invalid_config_even_where_the_terminal_cannot_show_a_name(tmp_path):
    done = sovrium("validate", "--project", fill(tmp_path, {"app.yaml": "name: a\n名前: b"}), PYTHONIOENCODING="cp1252")
    assert (done.returncode, done.stderr) == (1, "")
    assert done.stdout.startswith("app.yaml:2:1: Unknown property")


def test_a_schema_path_that_leads_nowhere_is_one_line_on_stderr():
    done = sovrium("schema", "tabels")
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert "Did you mean 'tables'?" in done.stderr


def test_a_reader_that_stops_early_causes_no_traceback():
    with subprocess.Popen([*COMMAND, "schema"], cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.read(10)
        process.stdout.close()
        assert process.stderr.read() == b""


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_output_to_a_full_disk_is_one_line_on_stderr():
    with open("/dev/full", "w") as full:
        done = subprocess.run([*COMMAND, "schema"], cwd=ROOT, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (1, "sovrium: No space left on device.\n")


def test_a_project_named_by_its_file_is_told_to_name_the_directory():
    assert "give --project the directory" in sovrium("validate", "--project", SAMPLE / "app.yaml").stdout


def test_a_project_that_does_not_exist_is_named(tmp_path):
    assert f"{tmp_path.resolve() / 'gone'} does not exist" in sovrium("validate", "--project", tmp_path / "gone").stdout


def test_validate_and_migrate_take_a_file_whose_folder_is_then_the_project(tmp_path):
    table = {"name": "notes", "fields": [{"id": 1, "name": "body", "type": "long-text"}]}
    fill(
        tmp_path,
        {"app.yaml": "broken: [", "shop.json": '{"name": "a", "tables": [{"$ref": "t.yaml"}]}', "t.yaml": table},
    )
    assert sovrium("validate", tmp_path / "shop.json").stdout == "The config is valid.\n"
    assert sovrium("validate", "shop.json", "--project", tmp_path).returncode == 0
    assert sovrium("validate", tmp_path).stdout.startswith("app.yaml:")
    assert "gone.yaml, which does not exist" in sovrium("validate", tmp_path / "gone.yaml").stdout
    assert sovrium("migrate", tmp_path / "shop.json", DATABASE_URL="").returncode == 0
    assert (tmp_path / ".sovrium/database.db").exists()


def test_start_takes_a_file(tmp_path):
    fill(tmp_path, {"shop.yaml": "name: shop"})
    with Pipe("-m", "sovrium", "start", tmp_path / "shop.yaml", "-w"):
        eventually((tmp_path / ".sovrium/status.json").exists)
        assert json.loads((tmp_path / ".sovrium/status.json").read_text())["configPath"].endswith("shop.yaml")


def test_schema_writes_to_a_file_and_needs_no_config(tmp_path):
    done = sovrium("schema", "--output", tmp_path / "new/app.schema.json", "--project", tmp_path)
    assert (done.returncode, done.stdout) == (0, "")
    assert "design" in json.loads((tmp_path / "new/app.schema.json").read_text())["properties"]


@pytest.mark.parametrize(
    "words", ["--project=docs/examples/crm", "--|docs/examples/crm", "app.yaml|--project|docs/examples/crm"]
)
def test_an_option_may_have_an_equals_sign_follow_the_file_or_be_ended_by_two_hyphens(words):
    assert sovrium("validate", *words.split("|")).stdout == "The config is valid.\n"


@pytest.mark.parametrize(
    "line", ["", "nope", "validate a b", "mcp --json", "start --port x", "mcp --project", "validate --json=1", "mcp -x"]
)
def test_a_wrong_command_line_is_one_line_on_stderr(line):
    done = sovrium(*line.split())
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)


def test_a_release_that_is_not_known_stops_the_command():
    done = sovrium("mcp", SOVRIUM_RELEASE="0.20")
    assert (done.returncode, done.stderr) == (
        1,
        "sovrium: SOVRIUM_RELEASE is '0.20'. Set it to 0.18 or 0.26, or leave it unset.\n",
    )


def test_validating_ordinary_names_loads_no_globs_and_no_unicode_tables(tmp_path):
    fill(tmp_path, {"app.yaml": "name: a\nenv: {$ref: config/env.yaml}", "config/env.yaml": "[]"})
    modules = re.findall(r"^import '(\S+)'", sovrium("validate", tmp_path, PYTHONVERBOSE="1").stderr, re.MULTILINE)
    assert "mcpcore.enforcement.paths" in modules
    assert {"mcpcore.enforcement.globs", "mcpcore.enforcement.permit", "unicodedata"}.isdisjoint(modules)


def test_validating_loads_only_the_sections_that_the_config_uses_and_no_description(tmp_path):
    fill(tmp_path, {"app.yaml": "name: a\ntables: [{name: notes, fields: [{id: 1, name: body, type: url}]}]"})
    log = sovrium("validate", tmp_path, PYTHONVERBOSE="1").stderr
    modules = set(re.findall(r"^import 'sovrium\.((?:model|schema)\S*)'", log, re.MULTILINE))
    assert "model.tables" in modules
    assert not modules & {"schema", "model.pages", "model.actions", "model.forms", "model.design", "model.auth"}


def test_validating_loads_only_the_families_of_components_and_steps_that_it_needs(tmp_path):
    page = "{name: a, path: /, components: [{type: container, children: [{type: text}, {type: link}]}]}"
    job = "{name: a, trigger: {type: manual}, actions: [{name: a, type: flow, operator: stop, props: {}}]}"
    fill(tmp_path, {"app.yaml": f"name: a\npages: [{page}]\nautomations: [{job}]"})
    done = sovrium("validate", tmp_path, PYTHONVERBOSE="1")
    modules = set(re.findall(r"^import 'sovrium\.model\.(\S*)'", done.stderr, re.MULTILINE))
    assert done.returncode == 0
    assert modules >= {"pages.basics", "actions"}
    assert not modules & {"pages.records", "pages.controls", "pages.layout", "data_actions"}
