"""A token that reads more than it may change, and one that a human widens."""

import json

import pytest

from tests.support import ROOT
from tests.tovio.forgery import assert_does_not_land, forge
from tovio.trust.tokens import parse_token

OUTSIDE, MAIN = "TVO-TOKEN-001", "src/app/main.py"


@pytest.fixture
def tester(project):
    project.tovio("policy", "add", "secrets", "--path", "secrets/**")
    project.commit({MAIN: "def main(): ...\n", "secrets/key.py": "def hunter2(): ...\n"})
    return project.hire("a", "tests/**", read="**", grant="secrets", can_delegate=True)


def test_every_reading_tool_sees_both_scopes(tester):
    assert tester.call("effective_scope").items() >= {"scope": ["tests/**"], "read_scope": ["**"]}.items()
    for tool, arguments in [
        ("list_files", {}),
        ("diff", {}),
        ("search_text", {"query": "def"}),
        ("search_symbols", {"query": "main"}),
        ("symbol_context", {"monikers": [f"{MAIN}#main"]}),
        ("project_context", {"paths": ["src"]}),
    ]:
        shown = str(tester.call(tool, **arguments))
        assert MAIN in shown and "secrets/key" not in shown
    assert tester.read(MAIN) and tester.call("log", path=MAIN)["changes"] and tester.call("status")["change"]
    assert tester.call("provenance_graph", target=MAIN)["nodes"]


def test_nothing_is_changed_outside_the_scope_and_no_protected_file_is_read(project, tester):
    assert tester.commit({"tests/a.py": ""})["verified"]
    for tool, arguments in [
        ("write_file", {"path": MAIN, "content": ""}),
        ("edit_file", {"path": MAIN, "old_text": "def", "new_text": ""}),
        ("edit_files", {"edits": [{"path": MAIN, "old_text": "def", "new_text": ""}]}),
        ("set_executable", {"path": MAIN}),
        ("delete_file", {"path": "src"}),
        ("move_file", {"source": MAIN, "destination": "tests/b.py"}),
        ("move_file", {"source": "tests/a.py", "destination": "src/a.py"}),
        ("read_file", {"path": "secrets/key.py"}),
    ]:
        assert tester.code(tool, **arguments) == OUTSIDE
    forge(tester, {MAIN: b""})
    assert_does_not_land(project, "a", "not in the token's scope")


def test_a_sub_token_writes_within_its_parents_scope_and_reads_more_only_if_asked(project, tester):
    assert tester.refusal("issue_sub_token", name="c", scope=["src"])["context"] == {"wider": ["scope"]}
    narrow = tester.call("issue_sub_token", name="narrow", scope=["tests/unit"])
    assert project.connect(narrow["token"]).code("read_file", path=MAIN) == OUTSIDE
    wide = tester.call("issue_sub_token", name="wide", scope=["tests/unit"], read_scope=["src"], can_delegate=True)
    child = project.connect(wide["short_token"])
    assert wide["short_token"].startswith("cap_") and child.read(MAIN)
    assert child.commit({"tests/unit/a": "a"})["verified"]
    refusal = child.refusal("issue_sub_token", name="c", scope=["tests/unit"], read_scope=["**"])
    assert refusal["context"] == {"wider": ["read_scope"]}


def test_a_running_agent_is_widened_without_a_new_token(project):
    agent = project.hire("a", "docs/**")
    agent.commit({"docs/a": "a"})
    assert agent.call("search_symbols", query="x")["truncated"] and agent.code("read_file", path=MAIN) == OUTSIDE
    project.tovio("agent", "widen", "a", "--read", "src/**", "--scope", "README.md")
    assert agent.read(MAIN) and not agent.call("search_symbols", query="x")["truncated"]
    assert agent.code("write_file", path=MAIN, content="") == OUTSIDE
    agent.commit({"README.md": "wider"})
    assert project.tovio("land", "a")["commits"] == 2


def test_only_a_live_token_of_ones_own_is_widened(project, tester):
    tester.call("issue_sub_token", name="c", scope=["tests"])
    for words in ["a"], ["a+c", "--scope", "src"], ["a", "--read", "../x"]:
        assert project.code("agent", "widen", *words) == "TVO-MCP-003"
    project.tovio("agent", "revoke", "a")
    assert project.code("agent", "widen", "a", "--read", "src") == "TVO-TOKEN-003"


def test_a_kept_sample_of_a_token_with_a_read_scope_verifies_and_its_signature_covers_that():
    sample = json.loads((ROOT / "tests/tovio/samples/capability-v1.1.json").read_text())
    token = parse_token(sample["token"])
    assert token.is_signed_by(sample["issuer"]) and token.as_grant().readable.matches("src/x")
    assert not token._replace(read_scope=["src"]).is_signed_by(sample["issuer"])
