"""What the environment lets `sovrium mcp` do."""

import pytest

from tests.sovrium.assistant import Assistant, fill

LEAVES_A_TRACE = "import fs from 'node:fs'\nfs.writeFileSync('ran', '')\nexport default {name: 'shop'}"


def test_app_ts_is_run_only_in_a_project_that_was_named_on_purpose(tmp_path, node_bin):
    fill(tmp_path, {"app.ts": LEAVES_A_TRACE})
    with Assistant(cwd=tmp_path, env={"PATH": node_bin}) as assistant:
        for tool in ("read", "validate"):
            assert "--project" in assistant.ask(tool)["findings"][0]["message"]
        assistant.ask("schema", path="env"), assistant.ask("status")
        assert "named on purpose" in assistant.stderr
    assert not (tmp_path / "ran").exists()
    with Assistant("--project", tmp_path, env={"PATH": node_bin}) as assistant:
        assert assistant.ask("validate")["valid"]
    assert (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("value", "tools", "warns"), [("True", 8, False), (" yes", 8, False), ("0", 4, False), ("y", 4, True)]
)
def test_the_write_switch_works_in_any_case_or_stderr_says_why_not(tmp_path, value, tools, warns):
    with Assistant("--project", tmp_path, env={"MCP_CONFIG_WRITE": value}) as assistant:
        assert (len(assistant.tools), "MCP_CONFIG_WRITE is ignored" in assistant.stderr) == (tools, warns)
