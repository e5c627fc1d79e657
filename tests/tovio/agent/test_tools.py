"""What each tool gives and does, for clear content."""

import base64
import json
import re

import pytest
from blake3 import blake3

LFS_POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'a' * 64}\nsize 12345\n"


def test_a_session_from_start_to_commit_through_a_pipe(project):
    project.commit(
        {"src/app/logo.png": b"\x89PNG\0\xff", "src/app/old.py": "old\n", "src/app/gone.py": "gone\n"}, "In scope"
    )
    project.commit({"src/db/schema.sql": "hidden"}, "Out of scope")
    agent = project.serve(project.agent("cgm-sync", "src/app/**", deny="conflict:resolve"))
    scope = agent.call("effective_scope")
    assert (scope["agent"], scope["scope"], scope["lane"]) == (
        "did:tovio:agent/cgm-sync",
        ["src/app/**"],
        "agent/cgm-sync",
    )
    assert (scope["allowed_ops"], scope["denied_ops"]) == (
        ["read", "write", "delete", "commit", "check"],
        ["conflict:resolve"],
    )
    assert scope["secret_clearance"] is False
    assert agent.call("status")["change"]["message"] == "In scope"
    assert agent.call("diff")["files"] == []

    assert agent.raw("read_file", path="src/app/main.py") == {"content": [{"type": "text", "text": "print('hello')\n"}]}
    binary = agent.raw("read_file", path="src/app/logo.png")
    assert base64.b64decode(binary["content"][0]["text"]) == b"\x89PNG\0\xff"
    assert binary["_meta"] == binary["content"][0]["_meta"] == {"tovio/encoding": "base64"}

    agent.call("edit_file", path="src/app/main.py", old_text="hello", new_text="bye")
    agent.call("write_file", path="src/app/b.bin", content="AP8=", encoding="base64")
    agent.call("move_file", source="src/app/old.py", destination="src/app/lib/new.py")
    agent.call("delete_file", path="src/app/gone.py")
    agent.write("src/app/draft.py", "draft")
    assert agent.call("discard_changes", paths=["src/app/draft.py"]) == {"discarded": ["src/app/draft.py"]}
    changed = [f"src/app/{name}" for name in ("b.bin", "gone.py", "lib/new.py", "main.py", "old.py")]
    assert agent.call("status")["modified"] == changed
    assert [file["path"] for file in agent.call("list_files", glob="*.py")["files"]] == changed[2:4]
    assert agent.call("search_text", query="bye") == {
        "matches": [{"path": "src/app/main.py", "line": 1, "text": "print('bye')"}]
    }
    staged = agent.call("diff")
    assert staged["of"] == "stage"
    assert [file["status"] for file in staged["files"]] == ["added", "deleted", "renamed", "modified"]

    result = agent.call("commit", message="Say bye", reasoning_summary="It was time")
    assert re.fullmatch("chg:[0-9a-f]{12}", result["change_id"])
    assert result == {
        "change_id": result["change_id"],
        "commit": "blake3:" + blake3(project.blob("agent/cgm-sync")).hexdigest(),
        "git_commit": project.tip("agent/cgm-sync"),
        "branch": "agent/cgm-sync",
        "verified": True,
    }
    assert project.git("diff", "--name-only", "--no-renames", "main", "agent/cgm-sync").split() == changed
    assert project.blob("agent/cgm-sync:src/app/b.bin") == b"\0\xff"
    assert agent.call("diff") == {"of": result["change_id"], "files": staged["files"]}
    status = agent.call("status")
    assert (status["change"]["change_id"], status["modified"], status["conflicts"]) == (result["change_id"], [], [])
    log = agent.call("log")["changes"]
    assert [change["message"] for change in log] == ["Say bye", "Out of scope", "In scope", "A human's change"]
    assert (log[0]["author"], log[1]["author"], log[1]["provenance"]) == ("did:tovio:agent/cgm-sync", "Ada", None)
    assert "src/" not in json.dumps(log)
    graph = agent.call("provenance_graph", target=result["change_id"])
    kinds = {node["id"]: node["kind"] for node in graph["nodes"]}
    steps = [(kinds[edge["from"]], kinds[edge["to"]]) for edge in graph["edges"]]
    assert steps == [("human", "token"), ("token", "agent"), ("agent", "change"), ("change", "rationale")]
    assert graph["nodes"][-1]["text"] == "It was time"
    assert agent.code("commit", message="Again") == "TVO-LANE-001"


def test_every_read_tool_needs_read_and_every_write_tool_its_operation(project):
    blind = project.serve(project.agent("blind", "**", deny="read"))
    reads = {
        "read_file": {"path": "README.md"},
        "search_text": {"query": "x"},
        "provenance_graph": {"target": "README.md"},
    }
    reads |= {"edit_file": {"path": "README.md", "old_text": "S", "new_text": ""}, "search_symbols": {"query": "x"}}
    reads |= {"symbol_relations": {"moniker": "a#b", "relation": "callers"}, "change_impact": {"monikers": ["a#b"]}}
    bare = "effective_scope status log diff list_files list_conflicts symbol_context project_context"
    for tool, arguments in (reads | {tool: {} for tool in bare.split()}).items():
        assert blind.refusal(tool, **arguments)["context"] == {"op": "Read"}, tool
    for target in "chg:123456", project.tip("main"):
        assert blind.code("provenance_graph", target=target) == "TVO-TOKEN-004"
    reader = project.serve(project.agent("reader", "**", allow="read"))
    for tool, arguments, operation in [
        ("write_file", {"path": "a", "content": ""}, "Write"),
        ("edit_file", reads["edit_file"], "Write"),
        ("discard_changes", {}, "Write"),
        ("delete_file", {"path": "a"}, "Delete"),
        ("resolve_conflict", {"path": "a", "keep": "ours"}, "ConflictResolve"),
        ("commit", {"message": "m"}, "Commit"),
    ]:
        assert reader.refusal(tool, **arguments)["context"] == {"op": operation}
    keeper = project.hire("keeper", "**", deny="delete")
    assert keeper.refusal("move_file", source="README.md", destination="a")["context"] == {"op": "Delete"}


def test_read_file_gives_the_stage_unless_asked_for_what_is_committed(project):
    agent = project.hire("a", "**")
    agent.write("README.md", "one\ntwo\nthree")
    agent.write("new.txt", "new")
    first, second = agent.raw("read_file", path="README.md", staged=False)["content"]
    assert first["text"] == "# Shop\n" and "staged_edit" in json.loads(second["text"])
    assert "only staged" in agent.refusal("read_file", path="new.txt", staged=False)["cause"]
    for lines, text in (
        ({"start_line": 2}, "two\nthree"),
        ({"end_line": 1}, "one\n"),
        ({"start_line": 3, "end_line": 10**30}, "three"),
    ):
        assert agent.read("README.md", **lines) == text
    assert "has 3 lines" in agent.refusal("read_file", path="README.md", staged=True, start_line=4)["cause"]
    assert agent.code("read_file", path="README.md", start_line=2, end_line=1) == "TVO-MCP-003"
    assert [agent.code("read_file", path=path) for path in ("nope", "src", ".")] == [
        "TVO-PATH-002",
        "TVO-PATH-004",
        "TVO-PATH-004",
    ]


def test_the_stage_outlives_the_process_and_is_shared_by_two(project):
    token = project.agent("a", "**")
    first, second = project.connect(token), project.connect(token)
    first.write("a.txt", "one")
    second.call("edit_file", path="a.txt", old_text="one", new_text="two")
    first.call("move_file", source="a.txt", destination="b.txt")
    first.write("c.txt", "two")
    first.call("delete_file", path="c.txt")
    project.git("gc", "-q", "--prune=now")
    assert second.read("b.txt", staged=True) == "two"
    project.connect(token).commit()
    assert (first.call("status")["modified"], first.read("b.txt")) == ([], "two")


def test_putting_a_file_back_unstages_it(project):
    agent = project.hire("a", "**")
    assert agent.write("README.md", "other")["staged"]
    assert not agent.write("README.md", "# Shop\n")["staged"]
    agent.write("src/x", "x"), agent.write("y", "y")
    assert agent.call("discard_changes", paths=[])["discarded"] == []
    assert agent.call("discard_changes", paths=["src"])["discarded"] == ["src/x"]
    assert agent.call("discard_changes")["discarded"] == ["y"]
    assert [file["path"] for file in agent.call("list_files")["files"]] == [
        "README.md",
        "src/app/main.py",
        "src/db/schema.sql",
    ]


def test_a_file_and_a_directory_can_trade_places_but_never_share_a_name(project):
    agent = project.hire("a", "**")
    for path in "src/app", "README.md/x", "readme.md", "SRC/x", "README.md.":
        assert agent.code("write_file", path=path, content="") == "TVO-PATH-003"
    assert agent.code("move_file", source="README.md", destination="src/app/main.py") == "TVO-PATH-003"
    agent.call("move_file", source="README.md", destination="readme.md")
    agent.call("move_file", source="readme.md", destination="readme.md/index.md")
    agent.call("delete_file", path="src/app/main.py")
    agent.write("src/app", "now a file")
    assert agent.commit()["verified"]
    assert project.git("ls-tree", "-r", "--name-only", "agent/a").split() == [
        "readme.md/index.md",
        "src/app",
        "src/db/schema.sql",
    ]

    agent.call("move_file", source="src/app", destination="src/APP")
    agent.call("discard_changes", paths=["src/app"])
    assert agent.code("commit", message="m") == "TVO-PATH-003"


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (b"a\r\nb\r\nc\r\n", "a\nb\n", "a\nx\ny\n", b"a\r\nx\r\ny\r\nc\r\n"),
        (b"a\r\nb", "b", "b\nc", b"a\r\nb\r\nc"),
        (b"a\nb\n", "a\r\nb", "a\r\nx\r\nb", b"a\nx\nb\n"),
        (b"a\r\nb\nc\r\nd\n", "a\nb\nc\nd", "a\nb\nc\nD", b"a\r\nb\nc\r\nD\n"),
        (b"a\r\nb\r\n", "\nb", "", b"a\r\n"),
        (b"\xef\xbb\xbfone\ntwo", "one", "1", b"\xef\xbb\xbf1\ntwo"),
        (b"caf\xe9 x\n", "x", "y", b"caf\xe9 y\n"),
    ],
)
def test_edit_file_keeps_every_other_byte(project, before, old, new, after):
    agent = project.hire("a", "**")
    agent.call("write_file", path="f", content=base64.b64encode(before).decode(), encoding="base64")
    agent.call("edit_file", path="f", old_text=old, new_text=new)
    agent.commit()
    assert project.blob("agent/a:f") == after


def test_edit_file_refuses_no_match_and_several(project):
    agent = project.hire("a", "**")
    agent.write("f", "aaa\r\nb b\r\n")
    assert agent.code("edit_file", path="f", old_text="z", new_text="") == "TVO-PATH-005"
    assert agent.code("edit_file", path="f", old_text="aa", new_text="") == "TVO-PATH-006"
    assert agent.code("edit_file", path="f", old_text="", new_text="x") == "TVO-MCP-003"
    assert agent.call("edit_file", path="f", old_text="b", new_text="c\nc", replace_all=True)["replacements"] == 2
    assert agent.read("f", staged=True) == "aaa\r\nc\r\nc c\r\nc\r\n"


@pytest.mark.parametrize(
    ("tool", "arguments", "code"),
    [
        ("write_file", {"path": "a", "content": "\ud800"}, "TVO-MCP-003"),
        ("write_file", {"path": "a", "content": "not base64!", "encoding": "base64"}, "TVO-MCP-003"),
        ("write_file", {"path": "a\nb", "content": ""}, "TVO-PATH-001"),
        ("write_file", {"path": "a" * 256, "content": ""}, "TVO-PATH-001"),
        ("write_file", {"path": "a/" * 1000 + "b", "content": ""}, "TVO-PATH-001"),
        ("write_file", {"path": "", "content": ""}, "TVO-PATH-001"),
        ("edit_file", {"path": "big", "old_text": "a", "new_text": "b" * 2000, "replace_all": True}, "TVO-MCP-005"),
        ("commit", {"message": " \n"}, "TVO-MCP-003"),
        ("commit", {"message": "a\0b"}, "TVO-MCP-003"),
        ("commit", {"message": "a\x1b[2Jb"}, "TVO-MCP-003"),
        ("commit", {"message": "a\x9b2Jb"}, "TVO-MCP-003"),
        ("commit", {"message": "shown\rhidden"}, "TVO-MCP-003"),
        ("commit", {"message": "a" * 20_001}, "TVO-MCP-005"),
        ("search_text", {"query": "(", "regex": True}, "TVO-MCP-003"),
        ("list_files", {"glob": "../*"}, "TVO-MCP-003"),
        ("list_files", {"cursor": "nonsense"}, "TVO-MCP-004"),
        ("log", {"cursor": base64.b64encode(b'[0, "HEAD"]').decode()}, "TVO-MCP-004"),
        ("diff", {"change": "--all"}, "TVO-LANE-010"),
    ],
)
def test_bad_input_is_named_and_loses_nothing(project, tool, arguments, code):
    agent = project.hire("a", "**")
    agent.write("big", "a" * 60_000)
    assert agent.code(tool, **arguments) == code
    assert agent.call("status")["modified"] == ["big"]


def test_paths_outside_the_scope_or_the_root_read_alike_whether_or_not_they_exist(project):
    agent = project.hire("a", "src/app/**")
    outside = (
        "src/app-secrets/x",
        "src/app/../db/schema.sql",
        "src/db/nope",
        "../x",
        f"{project.path}-old/src/app/main.py",
        "SRC/app/main.py",
    )
    for path in outside:
        for tool, more in ("read_file", {}), ("write_file", {"content": ""}), ("list_files", {}), ("diff", {}):
            envelope = agent.refusal(tool, path=path, **more)
            assert envelope["code"] == "TVO-TOKEN-001"
            assert (
                envelope["cause"]
                == f"`{envelope['context']['path']}` is not in the token's scope. `effective_scope` lists what is."
            )
        assert agent.code("move_file", source="src/app/main.py", destination=path) == "TVO-TOKEN-001"
        assert agent.code("provenance_graph", target=path) == "TVO-TOKEN-001"
    for path in (
        "./src//app/main.py",
        "src\\app\\main.py",
        "src/db/../app/main.py",
        str(project.path / "src/app/main.py"),
    ):
        assert agent.read(path) == "print('hello')\n"


def test_no_spelling_of_the_git_directory_can_be_written(project):
    agent = project.hire("a", "**")
    for path in (
        ".git/config",
        ".Git/config",
        ".git./x",
        "GIT~1/x",
        "sub/.git/x",
        ".g\u200cit/x",
        ".git::$INDEX_ALLOCATION/x",
        ".git",
    ):
        assert agent.code("write_file", path=path, content="") == "TVO-PATH-008"
        assert agent.code("move_file", source="README.md", destination=path) == "TVO-PATH-008"
    agent.write(".gitmodules", '[submodule "../x"]\npath = x\nurl = -evil\n')
    assert "gitmodules" in agent.refusal("commit", message="m")["cause"]
    assert project.git("fsck", "--strict") == ""
    assert agent.commit({".gitmodules": '[submodule "x"]\npath = x\nurl = ../x\n'})["verified"]


def test_an_odd_name_is_the_one_file_meant(project):
    composed, decomposed = "caf\u00e9.md", "cafe\u0301.md"
    project.commit({f"d/{decomposed}": "nfd", f"e/{composed}": "nfc", "i": "i", "d/other": "other"})
    agent = project.hire("a", "**")
    assert (agent.read(f"d/{composed}"), agent.read(f"e/{decomposed}")) == ("nfd", "nfc")
    names = ["a b", 'q"uote', "*", "[id]", "-rf", ":(glob)x", ":id", "日本.txt"]
    agent.commit({name: name for name in names} | {f"d/{composed}": "new"})
    assert [agent.read(name) for name in names] == names
    assert sorted(project.git("diff", "-z", "--name-only", "main", "agent/a").split("\0")[:-1]) == sorted(
        [*names, f"d/{decomposed}"]
    )
    agent.commit({"i": "changed"})
    for name in "*", "[id]", "-rf", f"d/{composed}":
        assert [file["path"] for file in agent.call("list_files", path=name)["files"]] == [
            name.replace(composed, decomposed)
        ]
        changes = [
            node["message"] for node in agent.call("provenance_graph", target=name)["nodes"] if node["kind"] == "change"
        ]
        assert changes == ["Change things", "A human's change"][: 1 + name.startswith("d/")]


def test_a_name_that_is_not_utf8_is_listed_and_kept(project):
    project.commit({"src/caf\udce9.txt": "latin"})
    agent = project.serve(project.agent("a", "src/**"))
    assert {"path": "src/caf\ufffd.txt", "size": 5, "name_is_not_utf8": True} in agent.call("list_files")["files"]
    assert agent.call("search_text", query="latin")["matches"][0]["path"] == "src/caf\ufffd.txt"
    assert agent.call("diff")["files"][0]["path"] == "src/caf\ufffd.txt"
    assert agent.commit({"src/new": "x"})["verified"]
    assert project.git("diff", "--name-only", "main", "agent/a") == "src/new"


def test_links_submodules_and_pointers_are_reported_and_never_followed(project):
    (project.path / "src/app/out").symlink_to("../db")
    (project.path / "src/app/run.sh").touch(0o755)
    project.commit({"src/app/big.psd": LFS_POINTER})
    project.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},src/app/module")
    project.git("commit", "-q", "-m", "Submodule")
    agent = project.hire("a", "src/app/**")
    kinds = {"src/app/big.psd": "lfs-pointer", "src/app/module": "submodule", "src/app/out": "symlink"}
    assert {file["path"]: file["kind"] for file in agent.call("list_files")["files"] if "kind" in file} == kinds
    for path, kind in kinds.items():
        assert json.loads(agent.raw("read_file", path=path)["content"][1]["text"]) == {"kind": kind}
        assert agent.refusal("write_file", path=path, content="x")["context"]["kind"] == kind
    assert agent.read("src/app/out") == "../db"
    assert agent.code("read_file", path="src/app/out/schema.sql") == "TVO-PATH-002"
    assert agent.code("write_file", path="src/app/out/x", content="") == "TVO-PATH-003"
    assert agent.call("diff")["files"][0]["kind"] == "submodule"
    agent.write("src/app/run.sh", "echo\n")
    agent.call("move_file", source="src/app/run.sh", destination="src/app/go.sh")
    agent.call("move_file", source="src/app/module", destination="src/app/vendor")
    assert agent.commit()["verified"]
    assert project.git("ls-tree", "--format=%(objectmode)", "agent/a", "src/app/go.sh", "src/app/vendor").split() == [
        "100755",
        "160000",
    ]


def test_latin1_and_binary_files_are_marked_in_a_diff_and_a_search(project):
    project.commit({"bin": b"\0needle\nneedle", "latin": b"caf\xe9 needle\r\n"})
    agent = project.hire("a", "**")
    binary, latin = agent.call("diff")["files"]
    assert binary["binary"] and latin["not_utf8"] and "+caf\\xe9 needle" in latin["patch"]
    for options in {"query": "needle"}, {"query": "n.*le$", "regex": True}:
        assert agent.call("search_text", **options)["matches"] == [
            {"path": "bin", "line": 1, "binary": True},
            {"path": "latin", "line": 1, "text": "caf\\xe9 needle", "not_utf8": True},
        ]


def test_a_bom_hides_nothing_from_a_search_and_a_file_may_look_sealed(project):
    agent = project.hire("a", "**")
    agent.commit({"bom": "\ufeffstart\n", "odd": "\0tovio-sealed-v1 and so on"})
    assert agent.call("search_text", query="^start", regex=True)["matches"] == [
        {"path": "bom", "line": 1, "text": "start"}
    ]
    assert agent.read("odd") == "\0tovio-sealed-v1 and so on"


def test_a_file_past_the_limit_is_refused_or_marked_and_the_rest_is_served(project, monkeypatch):
    for module in "lanes.lane", "agent.places":
        monkeypatch.setattr(f"tovio.{module}.MAX_FILE_BYTES", 1000)
    project.commit({"big": "x" * 1001, "small": "x" * 1000})
    agent = project.hire("a", "big", "small")
    assert agent.code("read_file", path="big") == "TVO-MCP-005" and agent.read("small")
    assert [("too_large" in file, "patch" in file) for file in agent.call("diff")["files"]] == [
        (True, False),
        (False, True),
    ]
    assert agent.call("search_text", query="x")["files_not_searched"] == 1


def test_a_pattern_that_blows_up_is_refused(project, monkeypatch):
    monkeypatch.setattr("tovio.agent.search.REGEX_SECONDS", 0.5)
    agent = project.hire("a", "**")
    agent.write("long", "a" * 100_000 + "!")
    assert agent.code("search_text", query="(a+)+$", regex=True) == "TVO-MCP-005"
    (match,) = agent.call("search_text", query="a!")["matches"]
    assert match["clipped"] and match["text"].endswith("a!") and len(match["text"]) < 500


def read_in_pages(agent, path):
    pieces, cursor = [], None
    while cursor or not pieces:
        first, *notes = agent.raw("read_file", path=path, cursor=cursor)["content"]
        pieces.append(first["text"])
        cursor = json.loads(notes[0]["text"]).get("next_cursor") if notes else None
    assert len(pieces) > 1 and max(len(piece.encode()) for piece in pieces) <= 60_000
    return "".join(pieces)


def test_big_files_and_diffs_come_in_pages_with_nothing_lost(project):
    line, binary = "é日😀x" * 200_000, bytes(range(256)) * 500
    big = "".join(f"line {number} {'x' * 48}\n" for number in range(100_000))
    project.commit({"line": line, "binary": binary})
    agent = project.hire("a", "**")
    assert read_in_pages(agent, "line") == line
    assert base64.b64decode(read_in_pages(agent, "binary")) == binary

    cursor = json.loads(agent.raw("read_file", path="line")["content"][1]["text"])["next_cursor"]
    agent.commit({"big": big, "line": line + "!", "README.md": "# Shop\nmore"})
    assert agent.code("read_file", path="line", cursor=cursor) == "TVO-MCP-004"
    patch = "".join(file["patch"] for file in agent.pages("diff", "files"))
    assert len(patch) > 6_000_000
    project.git("apply", "--index", stdin=patch.encode())
    assert project.git("write-tree") == project.tip("agent/a^{tree}")


def test_long_lists_come_in_pages_with_nothing_lost(project):
    files = {
        f"d{number % 7}/{'sub/' * (number % 3)}file-with-a-long-name-{number}.txt": "hit\nmiss\nhit\n"
        for number in range(1300)
    }
    project.commit(files)
    agent = project.hire("a", "d*")
    assert "next_cursor" in agent.call("list_files")
    assert sorted(file["path"] for file in agent.pages("list_files", "files")) == sorted(files)
    for regex in False, True:
        found = [
            (match["path"], match["line"]) for match in agent.pages("search_text", "matches", query="hit", regex=regex)
        ]
        assert sorted(found) == sorted((path, line) for path in files for line in (1, 3))
    agent.write("d0/many", "hit\n" * 5000)
    assert [match["line"] for match in agent.pages("search_text", "matches", query="hit", path="d0/many")] == [
        *range(1, 5001)
    ]


def test_log_follows_first_parents_twenty_at_a_time_and_diff_takes_any_of_its_ids(project):
    project.git("switch", "-q", "-c", "side"), project.commit({"side": "side"}), project.git("switch", "-q", "main")
    project.git("merge", "-q", "--no-ff", "--no-edit", "side")
    agent = project.serve(project.agent("a", "src/**"))
    results = [agent.commit({"src/n": str(number)}, f"Number {number}") for number in range(22)]
    assert len(agent.call("log")["changes"]) == 20
    changes = agent.pages("log", "changes", limit=7)
    assert [change["git_commit"] for change in changes] == project.git("rev-list", "--first-parent", "agent/a").split()
    for name in results[3]["change_id"], results[3]["commit"], results[3]["git_commit"][:10]:
        assert agent.call("diff", change=name)["files"][0]["patch"].endswith("+3\n\\ No newline at end of file\n")
        assert agent.call("provenance_graph", target=name)["nodes"][0]["id"] == results[3]["change_id"]
    assert [file["path"] for file in agent.call("diff", change=changes[-1]["change_id"], path="src/db")["files"]] == [
        "src/db/schema.sql"
    ]
    nodes = agent.pages("provenance_graph", "nodes", target="src/n")
    assert sum(node["kind"] == "change" for node in nodes) == 22
    elsewhere = project.hire("b", "**").commit({"src/x": "x"})
    assert agent.code("diff", change=elsewhere["git_commit"]) == "TVO-LANE-010"


def test_a_move_across_the_scopes_edge_shows_only_its_inner_half(project):
    project.commit({"src/app/main.py": None, "src/db/main.py": "print('hello')\n"})
    assert [(file["path"], file["status"]) for file in project.hire("a", "src/db/**").call("diff")["files"]] == [
        ("src/db/main.py", "added")
    ]


def test_message_text_cannot_forge_a_trailer(project):
    agent = project.hire("a", "**", model="real", task="two\n\nTovio-Model: fake")
    message = "Subject\n\nTovio-Model: fake\nTovio-Signature: " + "0" * 128
    assert agent.commit({"a": "a"}, message, reasoning_summary="x\nTovio-Model: fake")["verified"]
    change = agent.call("log")["changes"][0]
    assert (change["message"], change["provenance"]["model"]) == (message, "real")
    assert project.git("log", "-1", "--format=%(trailers:key=Tovio-Model,valueonly)", "agent/a") == "real\n"


def test_a_rationale_is_shown_only_with_a_change_that_the_token_can_see(project):
    change = project.hire("a", "**").commit({"src/db/x": "x"}, reasoning_summary="About src/db/x")["change_id"]
    project.tovio("land", "a")
    assert project.hire("b", "src/app/**").call("provenance_graph", target=change)["nodes"][-1]["redacted"]
    assert (
        project.hire("c", "src/db/**").call("provenance_graph", target=change)["nodes"][-1]["text"] == "About src/db/x"
    )


@pytest.mark.parametrize(
    ("scope", "path"),
    [("**/*.md", "docs/old.md"), ("café/**", "cafe\u0301/old"), ("app/[id]/?ld", "app/[id]/old/x"), (":!x", ":!x")],
)
def test_a_change_is_found_however_long_ago_it_was_made(project, scope, path):
    project.git("config", "core.precomposeUnicode", "false")
    old = project.commit({"README.md": None, path: "old"})
    commit = "commit refs/heads/main\ncommitter A <a@example.com> 0 +0000\ndata 0\n{}M 644 inline n\ndata 4\n{:04}\n"
    later = "".join(commit.format(f"from {old}\n" * (number == 0), number) for number in range(1100))
    project.git("fast-import", "--quiet", stdin=later.encode())
    agent = project.hire("a", scope)
    assert agent.call("status")["change"]["git_commit"] == old
    assert [node["git_commit"] for node in agent.call("provenance_graph", target=path)["nodes"]] == [old]


def test_a_search_goes_on_from_one_batch_of_files_to_the_next(project, monkeypatch):
    monkeypatch.setattr("tovio.agent.search._BYTES_AT_ONCE", 10)
    project.commit({f"many/{number}": "one\nneedle\n" for number in range(3)})
    agent = project.hire("a", "many")
    for is_regex in False, True:
        found = agent.call("search_text", query="needle", regex=is_regex)["matches"]
        assert [(match["path"], match["line"]) for match in found] == [(f"many/{number}", 2) for number in range(3)]


def test_a_cursor_into_a_diff_that_has_changed_is_refused(project):
    agent = project.hire("a", "**")
    agent.write("long", "a line\n" * 20_000)
    cursor = agent.call("diff")["next_cursor"]
    agent.write("another", "")
    assert agent.code("diff", cursor=cursor) == "TVO-MCP-004"


def test_the_semantic_tools_take_a_path_in_either_unicode_form(project):
    project.commit({"cafe\u0301/a.py": "def f(): pass\ndef g(): f()\n", "cafe\u0301/AGENTS.md": "Be brief"})
    agent = project.hire("a", "**")
    assert agent.call("symbol_relations", moniker="caf\u00e9/a.py#f", relation="callers")["symbols"][0]["name"] == "g"
    context = agent.call("project_context", paths=["caf\u00e9"])
    assert (len(context["symbols"]), context["conventions"][0]["text"]) == (2, "Be brief")
