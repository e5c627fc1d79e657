"""`sovrium mcp` lets a local AI edit the config file: one test for each line of that list that needs no instance."""

import json
import re

import pytest

from tests.sovrium.editing.workbench import ITEMS, ITEMS_FILE, PRICE, ROOT_FILE, WRITING, Session, sha
from tests.support import Pipe

READ_TOOLS = {f"shop_config_{name}" for name in ("read", "validate", "schema", "status")}
WRITE_TOOLS = {f"shop_config_{name}" for name in ("list_files", "read_file", "write_file", "undo")}
IMPLICIT = re.sub(r"id: \d, ", "", ITEMS_FILE)


def test_with_the_flag_unset_no_write_tool_is_listed_or_callable(folder):
    with Session(folder, env={}) as session:
        assert set(session.tools()) == READ_TOOLS
        assert "error" in session.request("tools/call", name="shop_config_undo", arguments={})


def test_with_the_flag_and_an_explicit_project_all_four_are_listed_and_the_writers_are_destructive(session):
    tools = session.tools()
    assert set(tools) == READ_TOOLS | WRITE_TOOLS
    for name in WRITE_TOOLS:
        writes, hints = name.endswith(("write_file", "undo")), tools[name]["annotations"]
        assert (hints["readOnlyHint"], hints["destructiveHint"]) == (not writes, writes)
    schema = tools["shop_config_write_file"]["inputSchema"]
    assert list(schema["properties"]) == [*schema["required"], "acknowledgeDataLoss", "also", "dryRun"]
    assert schema["required"] == ["path", "content", "expectedSha"]


@pytest.mark.parametrize("inherited", [False, True])
def test_with_the_flag_but_no_explicit_project_no_write_tool_is_listed_and_stderr_says_so(folder, inherited):
    env = WRITING | ({"SOVRIUM_PROJECT_DIR": folder.path} if inherited else {})
    with Pipe("-m", "sovrium", "mcp", env=env, cwd=folder.path) as pipe:
        names = {tool["name"] for tool in pipe.request("tools/list")["result"]["tools"]}
        assert names == (READ_TOOLS | WRITE_TOOLS if inherited else READ_TOOLS)
        assert inherited or "--project" in pipe.stderr


def test_list_files_returns_the_whole_ref_graph_with_real_digests(session, folder):
    folder.save("unused.yaml", "a: 1")
    listed = [
        {"path": name, "sha256": sha(text), "bytes": len(text)}
        for name, text in {"app.yaml": ROOT_FILE, ITEMS: ITEMS_FILE}.items()
    ]
    assert session.ask("list_files") == {"files": listed}


def test_read_file_returns_the_bytes_and_the_digest_that_list_files_published(session):
    root = session.ask("list_files")["files"][0]
    assert session.ask("read_file", path="app.yaml") == {
        "path": "app.yaml",
        "content": ROOT_FILE,
        "sha256": root["sha256"],
    }


def test_a_write_that_escapes_the_project_is_refused_and_the_file_outside_is_unchanged(session, folder):
    folder.save("../outside.yaml", "a: 1")
    assert (
        "../outside.yaml"
        in session.refused("outside-project", "../outside.yaml", "a: 2", expectedSha=sha("a: 1"))["message"]
    )
    assert folder.text("../outside.yaml") == "a: 1"


@pytest.mark.parametrize(
    ("path", "location"),
    [
        (".env", ".env"),
        (".env.local.yaml", ".env"),
        (".git/x.yaml", ".git/"),
        (".claude/settings.json", ".claude/"),
        (".sovrium/status.json", "data directory"),
        (".sovrium-template.json", "template marker"),
    ],
)
def test_a_write_to_a_protected_location_is_refused_naming_it(session, path, location):
    assert location in session.refused("protected-location", path, "{}")["message"].removeprefix(path)


def test_a_write_to_a_non_config_extension_or_through_a_symlink_is_refused(session, folder):
    for path in ("app.ts", "notes.txt", "app.yaml.bak", "config", ""):
        assert ".yaml, .yml and .json" in session.refused("not-config-file", path, "a: 1")["message"]
    (folder.path / "link.yaml").symlink_to(ITEMS)
    assert (
        "symlink"
        in session.refused("not-config-file", "link.yaml", ITEMS_FILE + PRICE, expectedSha=sha(ITEMS_FILE))["message"]
    )


def test_a_stale_expected_sha_is_refused_and_tells_the_caller_to_re_read(session, folder):
    folder.save(ITEMS, "# saved in an editor\n" + ITEMS_FILE)
    for stale in (sha(ITEMS_FILE), ""):
        refusal = session.refused("stale-sha", ITEMS, ITEMS_FILE + PRICE, expectedSha=stale)
        assert "changed since you read it. Re-read" in refusal["message"]
        assert sha(folder.text(ITEMS)) not in refusal["message"]  # or it would be sent back unread
    assert "does not exist" in session.refused("stale-sha", "gone.yaml", "a: 1", expectedSha=sha("a: 0"))["message"]


def test_a_candidate_that_fails_to_decode_is_refused_with_the_findings_that_validate_gives(session, folder):
    broken = ITEMS_FILE + "  - {id: 3, name: maker, type: relationship, relatedTable: makers}\n"
    findings = session.refused("invalid-config", ITEMS, broken)["findings"]
    assert [(each["sourceFile"], each["line"]) for each in findings] == [(ITEMS, 6)]
    folder.save(ITEMS, broken)
    assert session.ask("validate")["findings"] == findings


@pytest.mark.parametrize("path", ["app.yaml", "not-included-yet.yaml"])
def test_a_candidate_with_a_ref_outside_the_project_is_refused_naming_the_reference(session, folder, path):
    folder.save("../pages.yaml", "[]")
    for reference in ("../pages.yaml", ".git/pages.yaml"):
        assert (
            reference
            in session.refused("ref-outside-project", path, f"{ROOT_FILE}env: {{$ref: {reference}}}")["message"]
        )


def test_allow_destructive_is_refused_without_acknowledgement_accepted_with_it_and_never_set(session, folder):
    flagged = ITEMS_FILE + "allowDestructive: true\n"
    message = session.refused("data-loss", ITEMS, flagged)["message"]
    assert "'items'" in message
    assert "acknowledgeDataLoss" in message
    session.refused("data-loss", ITEMS, flagged, acknowledgeDataLoss=False)
    session.accepted(ITEMS, ITEMS_FILE + PRICE, acknowledgeDataLoss=True)
    assert "allowDestructive" not in folder.text(ITEMS)
    session.accepted(ITEMS, flagged, acknowledgeDataLoss=True)
    session.accepted(ITEMS, "# no longer introduced\n" + flagged)


def test_inserting_a_field_mid_array_is_refused_citing_field_id_implicit_unless_ids_are_explicit(session, folder):
    session.accepted(ITEMS, ITEMS_FILE.replace("fields:\n", "fields:\n" + PRICE))
    folder.save(ITEMS, IMPLICIT)
    inserted = IMPLICIT.replace("fields:\n", "fields:\n  - {name: price, type: decimal}\n")
    message = session.refused("field-id-implicit", ITEMS, inserted)["message"]
    assert "field-id-implicit" in message
    assert "'title' is 1, 'note' is 2" in message
    session.accepted(ITEMS, ITEMS_FILE.replace("fields:\n", "fields:\n" + PRICE))


def test_an_accepted_write_lands_the_bytes_and_records_the_pre_write_state(session, folder):
    content = "# Comments, order and   spacing stay.\n\n" + ITEMS_FILE.replace("type: long", "type: &kind long") + PRICE
    config_hash = session.ask("read")["configHash"]
    answer = session.accepted(ITEMS, content)
    assert folder.text(ITEMS) == content
    assert (answer["path"], answer["sha256"], answer["notices"]) == (ITEMS, sha(content), [])
    assert "No instance is running" in answer["reloadHint"]
    [snapshot] = folder.history()
    assert re.fullmatch(rf"\d{{4}}-\d\d-\d\dT\d\d-\d\d-\d\d-\d{{3}}Z-{config_hash}", snapshot.name)
    assert answer["snapshot"] == snapshot.name
    assert [(snapshot / name).read_text() for name in ("app.yaml", ITEMS)] == [ROOT_FILE, ITEMS_FILE]


def test_undo_restores_the_most_recent_differing_snapshot_and_refuses_when_there_is_none(session, folder):
    assert session.ask("undo")["refused"] == "nothing-to-undo"
    snapshot = session.accepted(ITEMS, ITEMS_FILE + PRICE)["snapshot"]
    undone = session.ask("undo")
    assert (undone["snapshot"], undone["files"]) == (snapshot, [ITEMS])
    assert folder.text(ITEMS) == ITEMS_FILE
    assert session.ask("undo")["refused"] == "nothing-to-undo"


def test_calls_are_answered_in_order_so_a_write_then_an_undo_happen_in_that_order(session, folder):
    arguments = {"path": ITEMS, "content": ITEMS_FILE + PRICE, "expectedSha": sha(ITEMS_FILE)}
    session.send(id="write", method="tools/call", params={"name": "shop_config_write_file", "arguments": arguments})
    session.send(id="undo", method="tools/call", params={"name": "shop_config_undo"})
    write, undo = session.receive(), session.receive()
    assert (write["id"], undo["id"]) == ("write", "undo")
    assert json.loads(undo["result"]["content"][0]["text"])["files"] == [ITEMS]
    assert folder.text(ITEMS) == ITEMS_FILE
