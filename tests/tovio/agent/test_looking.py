"""Searching, listing, the log, diffs and the status: their options, and that none is confidently empty."""

import json

import pytest


def paths(entries):
    return [entry["path"] for entry in entries]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-32", "utf-16-be"])
def test_a_word_is_found_in_a_wide_encoding(project, encoding):
    project.commit({"wide": "one\nneedle\n".encode(encoding)})
    assert paths(project.hire("a", "**").call("search_text", query="needle")["matches"]) == ["wide"]


def test_a_file_whose_encoding_could_hide_the_word_is_counted(project):
    project.commit({"latin": "Straße".encode("cp1252")})
    assert project.hire("a", "**").call("search_text", query="Straße") == {"matches": [], "files_not_searched": 1}


def test_a_search_takes_a_limit_a_glob_and_context(project):
    project.commit({"a.ts": "1\nhit\n3\n4\nhit", "web/b.tsx": "hit\n", "c.py": "hit\n"})
    agent = project.hire("a", "**")
    page = agent.call("search_text", query="hit", glob="*.{ts,tsx}", context=2, limit=2)
    assert page["matches"] == [
        {"path": "a.ts", "line": 2, "text": "hit", "before": ["1"], "after": ["3", "4"]},
        {"path": "a.ts", "line": 5, "text": "hit", "before": ["3", "4"], "after": []},
    ]
    found = agent.pages("search_text", "matches", query="hit", glob="*.{ts,tsx}", limit=1)
    assert paths(found) == ["a.ts", "a.ts", "web/b.tsx"]


def test_a_glob_has_alternatives_and_may_start_at_the_path(project):
    agent = project.hire("a", "**")
    both = ["src/app/main.py", "src/db/schema.sql"]
    for arguments in {"glob": "*.{py,sql}"}, {"glob": "src/{app,{db,x}}/*"}, {"path": "src", "glob": "{app,db}/*"}:
        assert paths(agent.call("list_files", **arguments)["files"]) == both
    assert agent.code("list_files", glob="*.[pP]y") == "TVO-PATH-013"
    assert agent.code("list_files", glob="{a,b}" * 40) == "TVO-MCP-003"


PLACES = {"list_files": {}, "search_text": {"query": "x"}, "log": {}, "diff": {}, "read_file": {}}


@pytest.mark.parametrize(("tool", "arguments"), PLACES.items())
def test_a_path_that_names_nothing_is_an_error_with_its_cause(project, tool, arguments):
    project.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},vendor/lib")
    project.git("commit", "-q", "-m", "Submodule")
    agent = project.hire("a", "**")
    assert agent.code(tool, path="scr", **arguments) == "TVO-PATH-002"
    assert "not a glob" in agent.refusal(tool, path="src/*.py", **arguments)["cause"]
    for each, more in (tool, arguments), ("write_file", {"content": ""}), ("delete_file", {}):
        assert agent.refusal(each, path="vendor/lib/a.c", **more)["context"] == {"submodule": "vendor/lib"}


def test_an_empty_argument_is_as_if_absent(project):
    agent = project.hire("a", "**")
    agent.write("new", "new")
    assert agent.call("diff", change="", lane="", cursor="") == agent.call("diff")


@pytest.mark.parametrize("path", ["src/app", "src/app/", "./src/app", "src/db/../app", "{root}/src/app"])
def test_the_log_of_a_path(project, path):
    for number in range(3):
        project.commit({"src/app/main.py": str(number)}, f"App {number}"), project.commit({"README.md": str(number)})
    changes = project.hire("a", "**").pages("log", "changes", path=path.format(root=project.path), limit=2)
    assert [change["message"] for change in changes] == ["App 2", "App 1", "App 0", "A human's change"]


@pytest.mark.parametrize("path", ["notes", ":notes", ":(top)notes"])
def test_the_log_of_a_path_follows_the_lane_as_it_grows_and_is_reset(project, path):
    project.commit({path: "0"}, "First"), project.commit({"other": "0"})
    agent = project.hire("a", "**")

    def messages():
        return [change["message"] for change in agent.call("log", path=path)["changes"]]

    assert messages() == messages() == ["First"]
    agent.write(path, "1"), agent.call("commit", message="Second"), agent.commit({"other": "1"})
    assert messages() == ["Second", "First"]
    project.commit({path: "2"}, "Instead"), project.commit({"other": "2"})
    project.tovio("agent", "reset", "a", "--force")
    assert messages() == ["Instead", "First"]


def test_the_log_of_a_path_reaches_further_once_a_shallow_clone_is_deepened(project):
    project.commit({"notes": "1"}, "First"), project.commit({"notes": "2"}, "Second"), project.commit({"other": "0"})
    clone = project.clone("ci", "--depth=1", source=project.publish().as_uri(), home=project.home)
    clone.tovio("init")
    agent = clone.hire("a", "**")
    agent.call("log", path="notes"), clone.git("fetch", "-q", "--unshallow"), agent.commit({"other": "1"})
    assert [change["message"] for change in agent.call("log", path="notes")["changes"]] == ["Second", "First"]


def test_a_diff_shows_renames_and_git_can_apply_it(project):
    lines = "".join(f"line {number}\n" for number in range(10))
    project.commit({"edited": lines, "gone": "gone\n"})
    agent = project.hire("a", "**")
    agent.call("move_file", source="README.md", destination="a.md")
    agent.call("delete_file", path="edited"), agent.call("delete_file", path="gone")
    agent.write("later", lines + "more\n"), agent.write("b", "new\n")
    files = agent.call("diff")["files"]
    assert [(f["path"], f["status"], f.get("old_path")) for f in files] == [
        ("a.md", "renamed", "README.md"),
        ("b", "added", None),
        ("gone", "deleted", None),
        ("later", "renamed", "edited"),
    ]
    agent.commit()
    assert agent.call("diff")["files"] == files
    project.git("apply", "--index", stdin="".join(file["patch"] for file in files).encode())
    assert project.git("write-tree") == project.tip("agent/a^{tree}")


def test_a_diff_of_a_whole_lane_and_of_a_sub_agents(project):
    agent = project.hire("a", "**", can_delegate=True)
    agent.commit({"one": "1"}), project.commit({"theirs": "t"}), project.tovio("update", "a")
    agent.commit({"two": "2"}), agent.write("staged", "s"), project.commit({"later": "l"})
    child = project.connect(agent.call("issue_sub_token", name="c", scope=["**"])["short_token"])
    child.commit({"child": "c"})
    assert paths(agent.call("diff", lane="agent/a")["files"]) == ["one", "staged", "two"]
    for name in "agent/a+c", "a+c", "c":
        assert paths(agent.call("diff", lane=name)["files"]) == ["child"]
    project.hire("other", "**")
    assert agent.code("diff", lane="other") == child.code("diff", lane="agent/a") == "TVO-LANE-010"


def test_the_status_says_when_the_base_has_moved(project):
    agent = project.hire("a", "**")
    agent.commit({"one": "1"})
    assert "base_moved" not in agent.call("status")
    project.commit({"a": "a"}), project.commit({"b": "b"})
    assert agent.call("status").items() >= {"base_moved": True, "behind": 2}.items()
    project.commit({"c": "c"}), agent.commit({"two": "2"})
    assert agent.call("status")["behind"] == 3
    project.tovio("update", "a")
    assert "base_moved" not in agent.call("status")
    project.git("reset", "-q", "--hard", "HEAD^")
    assert agent.call("status")["base_moved"]


def test_the_list_of_tools_is_short(project):
    reply = project.serve(project.agent("a", "**")).client.request("tools/list")
    assert len(json.dumps(reply)) < 16_000


def test_a_search_that_finds_nothing_says_what_it_may_have_missed(project):
    project.commit({"odd/mac": "a\rneedle\r", "odd/wide": "needle\n".encode("utf-16-le"), "odd/nfd": "cafe\u0301\n"})
    agent = project.hire("a", "odd/**")
    for arguments in {"query": "^needle$", "regex": True}, {"query": "a\nneedle"}:
        assert agent.call("search_text", **arguments) == {"matches": [], "files_not_searched": 2}
    assert [match["path"] for match in agent.call("search_text", query="caf\xe9")["matches"]] == ["odd/nfd"]
    assert "`regex: true`" in agent.call("search_text", query="needle|pin")["note"]
    assert agent.call("search_text", query="pin(") == {"matches": []}
