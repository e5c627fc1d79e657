"""Each limit of the core: input at it is served, and input past it is refused by name."""

import pytest

LIMITS = {
    "message": (20_000, "commit", lambda n: {"message": "m" * n}),
    "reasoning_summary": (20_000, "commit", lambda n: {"message": "m", "reasoning_summary": "r" * n}),
    "query": (10_000, "search_text", lambda n: {"query": "q" * n}),
    "names": (100, "write_file", lambda n: {"path": "/".join("d" * n), "content": ""}),
    "bytes": (255, "write_file", lambda n: {"path": "f" * n, "content": ""}),
    "task": (4000, "issue_sub_token", lambda n: {"name": "c", "scope": ["x"], "task": "t" * n}),
    "A name": (64, "issue_sub_token", lambda n: {"name": "c" * n, "scope": ["x"]}),
    "globs": (256, "issue_sub_token", lambda n: {"name": "c", "scope": ["x"] * n}),
    "glob": (512, "issue_sub_token", lambda n: {"name": "c", "scope": ["x" * n]}),
    "scope": (16_000, "issue_sub_token", lambda n: {"name": "c", "scope": ["x" * 500] * 31 + ["y" * (n - 15_500)]}),
}


@pytest.mark.parametrize("what", LIMITS)
def test_an_argument_at_its_limit_and_past_it(project, what):
    limit, tool, arguments = LIMITS[what]
    agent = project.hire("a", "**", can_delegate=True)
    agent.write("x", "x")
    assert agent.refusal(tool, **arguments(limit * 100))
    cause = agent.refusal(tool, **arguments(limit + 1))["cause"]
    assert what in cause and str(limit) in cause
    assert agent.call(tool, **arguments(limit))


def test_the_number_of_replacements(project):
    agent = project.hire("a", "**")
    agent.write("x", "b" + "a" * 100_000), agent.write("y", "a" * 100_001)
    edit = {"old_text": "a", "new_text": "c", "replace_all": True}
    assert agent.call("edit_file", path="x", **edit)["replacements"] == 100_000
    assert agent.code("edit_file", path="y", **edit) == "TVO-MCP-005"


def test_the_length_of_a_chain_and_the_number_of_live_sub_tokens(project, monkeypatch):
    monkeypatch.setattr("tovio.agent.delegation.MAX_SUB_TOKENS", 3)
    terms = {"scope": ["**"], "can_delegate": True}
    root = agent = project.hire("a" * 64, "**", can_delegate=True)
    for name in "b" * 64, "c" * 64:
        agent = project.connect(agent.call("issue_sub_token", name=name, **terms)["token"])
    assert "200 characters" in agent.refusal("issue_sub_token", name="d", **terms)["cause"]
    assert agent.commit({"x": "x"})["verified"]
    last = root.call("issue_sub_token", name="d", **terms)["lane"]
    assert "live sub-tokens" in root.refusal("issue_sub_token", name="e", **terms)["cause"]
    project.tovio("agent", "revoke", last)
    assert root.call("issue_sub_token", name="e", **terms)


def test_a_pattern_that_is_slow_to_compile_is_refused(project, monkeypatch):
    monkeypatch.setattr("tovio.agent.search.REGEX_SECONDS", 0.2)
    pattern = "(?i)" + "[\x01-\uffff]" * 1900
    assert project.hire("a", "**").code("search_text", query=pattern, regex=True) == "TVO-MCP-005"


@pytest.mark.parametrize("depth", [400, 1500])
def test_directories_that_plain_git_nested_deeply(project, depth):
    agent = project.hire("a", "**")
    path = "d/" * depth + "f"
    commit = f"commit refs/heads/agent/a\ncommitter A <a@example.com> 0 +0000\ndata 0\nfrom {project.tip('main')}\n"
    project.git("fast-import", "--quiet", stdin=f"{commit}M 644 inline {path}\ndata 0\n".encode())
    verify = "verify", "a", "--accept", "agent/a"
    if depth == 400:
        assert agent.read(path) == ""
        assert agent.commit({path: "edited"})["verified"] and agent.call("diff") and agent.call("list_files")
        assert project.tovio(*verify[:-1], "agent/a^")["verified"]
    else:
        assert agent.code("diff") == project.code(*verify) == "TVO-MCP-005"
