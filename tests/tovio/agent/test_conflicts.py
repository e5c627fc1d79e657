"""Updating a lane from its base, and an agent resolving what clashes."""

import pytest

from tests.tovio.forgery import assert_does_not_land, forge, identity_of
from tovio.agent.paging import cursor_at
from tovio.lanes.changes import record
from tovio.trust.trailers import sign_commit

pytestmark = pytest.mark.slow


def text(*lines):
    return "".join(f"{line}\n" for line in lines)


def diverge(project, base, ours, theirs, *scope, **options):
    """An agent whose lane has `ours` while its base has moved on to `theirs`."""
    project.commit(base)
    agent = project.hire("a", *scope or ["**"], **options)
    agent.commit(ours)
    project.commit(theirs)
    return agent


def sign_as_human(project, tree, parents):
    """Put a commit on the lane as `tovio update` would, but with any tree."""
    human = identity_of(project)
    commit = sign_commit(human, "ada", human.did, tree, parents, "Merge", record("agent/a", human.did))
    project.git("branch", "-f", "agent/a", project.git("hash-object", "-w", "-t", "commit", "--stdin", stdin=commit))


def files_of(project):
    return {name: (project.path / name).read_text() for name in project.git("ls-files", "x").split()}


@pytest.mark.parametrize("path", ["src/app/list.txt", "secrets/list.txt"])
def test_two_agents_edit_the_same_lines_and_both_land(project, path):
    project.tovio("policy", "add", "secrets", "--path", "secrets/**")
    project.commit({path: text(*"abcdefghi")})
    first, second = (project.serve(project.agent(name, path, grant="secrets")) for name in ("first", "second"))
    first.commit({path: text(*"1bcDefg1i")})
    second.commit({path: text(*"2bcdeFg2i")})
    project.tovio("land", "first")
    assert "tovio update agent/second" in project.refusal("land", "second")["cause"]
    assert project.tovio("update", "second")["conflicts"] == [{"path": path, "kind": "text"}]
    assert project.code("land", "second") == project.code("verify", "second") == "TVO-LANE-006"

    assert second.call("status")["conflicts"] == [path] and second.read(path) == text(*"2bcdeFg2i")
    (conflict,) = second.call("list_conflicts")["conflicts"]
    assert conflict["regions"] == [
        {"region": 0, "line": 1, "base": "a\n", "ours": "2\n", "theirs": "1\n"},
        {"region": 1, "line": 8, "base": "h\n", "ours": "2\n", "theirs": "1\n"},
    ]
    assert second.code("resolve_conflict", path=path, keep="ours", region=2) == "TVO-MCP-003"
    assert second.call("resolve_conflict", path=path, keep="ours", region=0)["regions_left"] == [1]
    assert [region["region"] for region in second.call("list_conflicts")["conflicts"][0]["regions"]] == [1]
    assert second.call("resolve_conflict", path=path, keep="theirs", region=1)["resolved"]
    assert second.call("list_conflicts") == {"conflicts": []}
    assert second.commit()["verified"]
    project.tovio("land", "second")
    assert (project.path / path).read_text() == text(*"2bcDeFg1i")

    stranger = project.clone("stranger")
    assert [lane["landed"] for lane in stranger.tovio("verify")["lanes"]] == [1, 3]
    stranger.git("branch", "before", f"{project.tip('agent/first')}")
    assert stranger.tovio("verify", "second", "--base", "before")["lanes"][0]["commits"] == 3
    reads = [entry for entry in project.tovio("audit")["entries"] if entry["action"] == "read"]
    assert len(reads) == (6 if path.startswith("secrets") else 0)
    assert project.git("fsck", "--strict", "--no-dangling") == ""


KINDS = {
    "text": ("text", {"x": "1\n2\n3\n"}, {"x": "o\n2\n3\n"}, {"x": "t\n2\n3\n"}),
    "binary": ("binary", {"x": "\0"}, {"x": "\0o"}, {"x": "\0t"}),
    "add/add": ("add/add", {}, {"x": "o\n"}, {"x": "t\n"}),
    "binary/delete": ("modify/delete", {"x": "\0"}, {"x": "\0o"}, {"x": None}),
    "modify/delete": ("modify/delete", {"x": "b\n"}, {"x": "o\n"}, {"x": None}),
    "delete/modify": ("modify/delete", {"x": "b\n"}, {"x": None}, {"x": "t\n"}),
    "file/directory": ("file/directory", {}, {"x": "o\n"}, {"x/1": "t\n", "x/y/2": "t\n"}),
    "directory/file": ("file/directory", {}, {"x/1": "o\n", "x/y/2": "o\n"}, {"x": "t\n"}),
}


@pytest.mark.parametrize("keep", ["ours", "theirs"])
@pytest.mark.parametrize(("kind", "base", "ours", "theirs"), KINDS.values(), ids=KINDS)
def test_each_kind_of_conflict_resolves_to_either_side(project, kind, base, ours, theirs, keep):
    agent = diverge(project, base, ours, theirs | {"other": "taken"}, "x")
    assert project.tovio("update", "a")["conflicts"] == [{"path": "x", "kind": kind}]
    (conflict,) = agent.call("list_conflicts")["conflicts"]
    assert len(conflict["regions"]) == (kind != "file/directory" and "\0" not in base.get("x", ""))
    agent.call("resolve_conflict", path="x", keep=keep)
    assert agent.code("resolve_conflict", path="x", keep=keep) == "TVO-LANE-010"
    assert agent.commit()["verified"]
    project.tovio("land", "a")
    assert files_of(project) == {
        path: content for path, content in {"ours": ours, "theirs": theirs}[keep].items() if content
    }
    assert (project.path / "other").read_text() == "taken"


def test_a_protected_conflict_is_redacted_without_the_key_and_resealed_with_it(project):
    project.tovio("policy", "add", "secrets", "--path", "x/**")
    diverge(project, {"x/s": "b\n"}, {"x/s": "o\n"}, {"x/s": "t\n"}, grant="secrets")
    project.tovio("update", "a"), project.tovio("agent", "revoke", "a"), project.tovio("policy", "rotate", "secrets")
    (conflict,) = project.hire("a", "**").call("list_conflicts")["conflicts"]
    assert conflict["redacted"] and conflict["regions"] == []
    project.tovio("agent", "revoke", "a")
    outsider = project.serve(project.agent("a", "src/**"))
    assert outsider.call("list_conflicts")["conflicts"] == outsider.call("status")["conflicts"] == []
    project.tovio("agent", "revoke", "a")
    agent = project.hire("a", "**", grant="secrets")
    agent.call("resolve_conflict", path="x/s", keep="theirs")
    assert project.tovio("audit")["entries"][-1]["action"] == "read"
    assert agent.commit()["verified"] and agent.read("x/s") == "t\n"
    assert project.tovio("policy", "list")["policies"][0]["key"].encode() in project.blob("agent/a:x/s")


def test_writing_or_deleting_resolves_too_and_other_conflicts_stay_open(project):
    names = ["x/1", "x/2", "x/3"]
    agent = diverge(project, *(dict.fromkeys(names, content) for content in "bot"))
    project.tovio("update", "a")
    agent.call("list_conflicts")
    agent.commit({"x/1": "blend"})
    assert agent.call("status")["conflicts"] == names[1:]
    project.commit({"later": "later"})
    assert project.code("update", "a") == "TVO-LANE-006"
    agent.call("resolve_conflict", path="x/3", keep="theirs", region=0)
    agent.call("discard_changes")
    agent.commit({"x/2": None, "x/3": "o"})
    project.tovio("land", "a")
    assert files_of(project) == {"x/1": "blend", "x/3": "o"}


def test_resolving_needs_its_operation_however_it_is_done(project):
    agent = diverge(project, {"x": "b"}, {"x": "o"}, {"x": "t"}, deny="conflict:resolve")
    merge = project.tovio("update", "a")["git_commit"]
    assert agent.refusal("write_file", path="x", content="t")["context"] == {"op": "ConflictResolve"}
    forge(agent, {"x": b"t"}, resolves=["x"])
    assert_does_not_land(project, "a", "`ConflictResolve`")
    project.git("branch", "-f", "agent/a", merge)
    forge(agent, {}, resolves=["x"])
    assert_does_not_land(project, "a", "`ConflictResolve`")
    project.git("branch", "-f", "agent/a", merge)
    forge(agent, {"y": b"y"})
    assert_does_not_land(project, "a", "leaves the conflict in `x` unresolved")


def test_update_refuses_to_move_a_staged_path_and_keeps_any_other(project):
    agent = diverge(project, {"x/1": "b"}, {"mine": "m"}, {"x/1": "t", "x/2": "t"})
    before = project.tip("agent/a")
    for path in "x/1", "x/2/below":
        agent.write(path, "staged")
        assert project.refusal("update", "a")["context"] == {"lane": "agent/a", "paths": [path]}
        assert (project.tip("agent/a"), agent.read(path, staged=True)) == (before, "staged")
        agent.call("discard_changes")
    agent.write("x/3", "staged")
    assert project.tovio("update", "a")["outcome"] == "merged"
    assert project.tovio("update", "a")["outcome"] == "up-to-date"
    agent.commit(), project.tovio("land", "a")
    assert files_of(project) == {"x/1": "t", "x/2": "t", "x/3": "staged"}
    project.commit({"later": "later"})
    assert project.tovio("update", "a")["outcome"] == "fast-forward"


def test_clean_merges_keep_both_sides_edits_and_modes(project):
    agent = diverge(
        project,
        {"x/f": text(*"abc"), "x/d/1": "1"},
        {"x/f": text(*"Abc"), "x/d/1": None},
        {"x/f": text(*"abC"), "x/d/2": "2"},
    )
    (project.path / "x/f").chmod(0o755)
    project.commit({})
    assert project.tovio("update", "a")["conflicts"] == []
    assert agent.call("list_files", path="x")["files"] == [
        {"path": "x/d/2", "size": 1},
        {"path": "x/f", "size": 6, "executable": True},
    ]
    assert agent.read("x/f") == text(*"AbC")


def test_a_rename_does_not_carry_an_edit_out_of_its_scope(project):
    diverge(project, {"x/f": text(*"abcdef")}, {"x/f": text(*"Abcdef")}, {"x/f": None, "y/f": text(*"abcdef")}, "x/**")
    assert project.tovio("update", "a")["conflicts"] == [{"path": "x/f", "kind": "modify/delete"}]
    assert project.git("show", "agent/a:y/f") == text(*"abcdef")[:-1]


def test_a_lanes_directory_may_not_displace_a_file_outside_its_scope(project):
    diverge(project, {}, {"x/1.py": "o"}, {"x": "t"}, "x/*.py")
    assert "outside its scope" in project.refusal("update", "a")["cause"]


def test_a_long_conflict_comes_in_pages_with_nothing_lost(project):
    ours, theirs = (text(*(f"{side} {number}" for number in range(12_000))) for side in ("ours", "theirs"))
    agent = diverge(project, {}, {"x": ours, "y": "o"}, {"x": theirs, "y": "t"})
    project.tovio("update", "a")
    conflicts = agent.pages("list_conflicts", "conflicts")
    regions = [region for conflict in conflicts if conflict["path"] == "x" for region in conflict["regions"]]
    assert len(conflicts) > 3 and conflicts[-1]["path"] == "y"
    assert ("".join(r["ours"] for r in regions), "".join(r["theirs"] for r in regions)) == (ours, theirs)


@pytest.mark.parametrize(
    ("files", "why"),
    [
        ({"README.md": b"evil"}, "had not changed"),
        ({"theirs": b"evil"}, "does not take"),
        ({"theirs": None}, "does not take"),
    ],
)
def test_a_merge_may_not_do_more_than_merge_even_if_a_human_signs_it(project, files, why):
    agent = diverge(project, {}, {"x": "o"}, {"theirs": "t"}, "x")
    parents = [project.tip("agent/a"), project.tip("main")]
    project.tovio("update", "a")
    sign_as_human(project, project.tip(forge(agent, files) + "^{tree}"), parents)
    assert_does_not_land(project, "a", why)


def test_a_sub_agent_is_updated_from_its_parent_and_lands_on_it(project):
    project.commit({"x": "b\n"})
    parent = project.hire("p", "**", can_delegate=True)
    child = project.connect(parent.call("issue_sub_token", name="c", scope=["x"])["token"])
    child.commit({"x": "child\n"}), parent.commit({"x": "parent\n"})
    assert project.code("land", "p+c") == "TVO-LANE-006"
    project.tovio("update", "p+c")
    child.call("list_conflicts")
    child.commit({"x": "both\n"})
    parent.write("x", "staged")
    assert project.code("land", "p+c") == "TVO-LANE-004"
    parent.call("discard_changes")
    project.tovio("land", "p+c"), project.tovio("land", "p")
    assert files_of(project) == {"x": "both\n"}


def test_a_human_may_not_sign_away_a_path_outside_the_lanes_scope_or_a_seal(project):
    project.tovio("policy", "add", "secrets", "--path", "x/**")
    agent = diverge(project, {"x/s": "b"}, {"x/s": "o"}, {"x/s": "t"}, "x/**", grant="secrets")
    parents = [project.tip("agent/a"), project.tip("main")]
    tree = project.tip(forge(agent, {"x/s": b"in clear"}) + "^{tree}")
    sign_as_human(project, tree, parents)
    assert_does_not_land(project, "a", "without the seal")
    sign_as_human(project, tree, parents[:1])
    assert_does_not_land(project, "a", "is not a merge")

    project.git("switch", "-q", "-c", "side", "main^")
    project.commit({"y/1.py": "o"}), project.git("switch", "-q", "main"), project.commit({"y": "t"})
    project.git("merge", "-q", "-s", "ours", "-m", "Absorb", "side")
    sign_as_human(project, project.tip("side^{tree}"), [project.tip("side"), project.tip("main^")])
    assert_does_not_land(project, "a", "decides `y`, which is outside the lane's scope")


def test_a_human_can_resolve_a_conflict_with_plain_git_but_not_pass_over_one(project):
    diverge(project, {"x": "b"}, {"x": "o"}, {"x": "t"})
    merge = project.tovio("update", "a")["git_commit"]
    for files, outcome in ({"other": "o"}, "TVO-LANE-007"), ({"x": "by hand"}, '"result"'):
        project.git("switch", "-q", "-C", "agent/a", merge)
        own = project.commit(files)
        project.git("switch", "-q", "main")
        assert outcome in project.run("land", "a", "--accept", own, "--json")[1]
    assert files_of(project) == {"x": "by hand"}


def test_a_sub_agent_does_not_land_on_a_parent_that_has_open_conflicts(project):
    parent = diverge(project, {"x": "b"}, {"x": "o"}, {"x": "t"}, can_delegate=True)
    project.tovio("update", "a")
    child = project.connect(parent.call("issue_sub_token", name="c", scope=["**"])["token"])
    assert child.commit({"y": "y"})["verified"]
    assert project.refusal("land", "a+c")["context"]["lane"] == "agent/a"


def test_merge_bases_that_disagree_make_a_conflict_instead_of_a_guess(project):
    agent = diverge(project, {"x": "b"}, {"x": "o"}, {"x": "t"})
    before = project.tip("agent/a")
    project.tovio("update", "a"), agent.call("list_conflicts")
    agent.commit({"x": "o"})
    project.git("merge", "-q", "-s", "ours", "-m", "The other way", before)
    assert project.tovio("update", "a")["conflicts"] == [{"path": "x", "kind": "add/add"}]


def test_a_link_a_mode_and_one_text_under_two_keys(project):
    project.tovio("policy", "add", "secrets", "--path", "x/**")
    files = {"x/same": "b", "link": "b", "mode": "\0b", "x/gone": "b"}
    agent = diverge(project, files, {"x/same": "new", "link": "o", "mode": "\0o", "x/gone": None}, {}, grant="secrets")
    project.tovio("policy", "rotate", "secrets")
    (project.path / "mode").chmod(0o755), (project.path / "link").unlink(), (project.path / "link").symlink_to("mode")
    project.commit({"x/same": "new", "x/gone": "t"})
    assert [tuple(c.values()) for c in project.tovio("update", "a")["conflicts"]] == [
        ("link", "binary"),
        ("x/gone", "modify/delete"),
    ]
    assert agent.call("list_files", path="mode")["files"] == [{"path": "mode", "size": 2, "executable": True}]
    assert agent.call("list_conflicts")["conflicts"][1]["regions"] == [
        {"region": 0, "line": 1, "base": "b", "ours": "", "theirs": "t"}
    ]
    agent.call("resolve_conflict", path="x/gone", keep="theirs", region=0)
    assert agent.commit({"link": None})["verified"] and agent.read("x/gone") == "t"


@pytest.mark.parametrize(("ours", "theirs"), [("x", "x/key"), ("x/key", "x")])
def test_to_take_or_drop_a_directory_needs_the_keys_to_all_that_is_in_it(project, ours, theirs):
    project.tovio("policy", "add", "secrets", "--path", "x/key")
    diverge(project, {}, {ours: "o"}, {theirs: "t"}, grant="secrets")
    project.tovio("update", "a"), project.tovio("agent", "revoke", "a")
    assert project.hire("a", "**").code("resolve_conflict", path="x", keep="theirs") == "TVO-PERM-001"


@pytest.mark.parametrize("path", ["x", "secrets/x"])
def test_a_blend_that_is_written_keeps_the_bases_other_edits(project, path):
    project.tovio("policy", "add", "secrets", "--path", "secrets/**")
    agent = diverge(project, *({path: text(*lines)} for lines in ("abcde", "obcde", "tbcdT")), grant="secrets")
    project.tovio("update", "a"), agent.call("list_conflicts")
    assert "were merged" in agent.call("edit_file", path=path, old_text="o", new_text="ot")["note"]
    assert agent.read(path, staged=True) == text("ot", *"bcdT")
    assert "note" not in agent.write(path, text(*"obcde")) and agent.read(path, staged=True) == text(*"obcde")
    for written, staged, note in ("Bbcde", "BbcdT", "were merged"), ("BbcdT", "BbcdT", None):
        agent.call("discard_changes")
        result = agent.write(path, text(*written))
        assert agent.read(path, staged=True) == text(*staged) and (
            note in result["note"] if note else "note" not in result
        )
    agent.call("discard_changes")
    assert agent.code("write_file", path=path, content="Z") == agent.code("delete_file", path=path) == "TVO-LANE-014"
    assert "were merged" in agent.call("move_file", source=path, destination=f"{path}2")["note"]
    assert agent.read(f"{path}2", staged=True) == text(*"obcdT")


def test_a_blend_keeps_the_bases_change_of_mode(project):
    agent = diverge(project, {"x": "base"}, {"x": "ours"}, {"x": "theirs"})
    (project.path / "x").chmod(0o755), project.commit({}), project.tovio("update", "a")
    agent.call("list_conflicts")
    agent.commit({"x": "both"})
    assert project.git("ls-tree", "agent/a", "x").startswith("100755")


def test_many_regions_are_each_listed_once_while_they_are_being_resolved(project):
    versions = ({"x": text(*(f"{side}\nline {n}" for n in range(1500)))} for side in "bot")
    agent = diverge(project, *versions)
    project.tovio("update", "a")
    page = agent.call("list_conflicts")
    result = agent.call("resolve_conflict", path="x", keep="ours", region=0)
    assert (len(result["regions_left"]), result["more_regions_left"]) == (1000, 499)
    listed = page["conflicts"]
    while "next_cursor" in page:
        listed += (page := agent.call("list_conflicts", cursor=page["next_cursor"]))["conflicts"]
    assert [region["region"] for conflict in listed for region in conflict["regions"]] == list(range(1500))
    assert agent.code("list_conflicts", cursor=cursor_at((0, "x"))) == "TVO-MCP-004"


@pytest.fixture
def conflicted(project):
    """An agent with two regions in `x`, to which the base has also added a first line and changed the last."""
    agent = diverge(project, *({"x": text(*lines)} for lines in ("abcdefghij", "abcOeOghij", "+abcTeTghiJ")))
    project.tovio("update", "a")
    return agent


@pytest.mark.parametrize(("keep", "lines"), [("ours", "OeO"), ("theirs", "TeT"), ("both", "OTeOT")])
def test_to_decide_every_region_keeps_both_sides_other_edits(conflicted, keep, lines):
    assert conflicted.call("resolve_conflict", path="x", keep=keep)["resolved"]
    assert conflicted.read("x") == text(*f"+abc{lines}ghiJ")


def test_what_was_kept_of_the_bases_side_must_be_read_before_it_is_overwritten(conflicted):
    conflicted.call("resolve_conflict", path="x", keep="both")
    assert conflicted.code("write_file", path="x", content=text(*"abcOeOghij")) == "TVO-LANE-013"


def test_a_region_that_was_decided_stays_so(conflicted):
    conflicted.call("resolve_conflict", path="x", keep="theirs", region=1)
    conflicted.call("resolve_conflict", path="x", keep="ours")
    assert conflicted.read("x") == text(*"+abcOeTghiJ")


def test_a_regions_line_is_that_of_the_file_as_the_agent_reads_it(conflicted):
    [conflict] = conflicted.call("list_conflicts")["conflicts"]
    lines = [region["line"] for region in conflict["regions"]]
    assert lines == [4, 6] and [conflicted.read("x", start_line=n, end_line=n) for n in lines] == ["O\n"] * 2


@pytest.mark.parametrize("first", ["write_file", "edit_file", "resolve_conflict"])
def test_a_second_write_keeps_the_bases_edits_that_the_agent_has_not_seen(conflicted, first):
    arguments = {
        "write_file": {"content": text(*"abc1e1ghij")},
        "edit_file": {"old_text": "O", "new_text": "1", "replace_all": True},
        "resolve_conflict": {"keep": "ours"},
    }
    conflicted.call("list_conflicts")
    conflicted.call(first, path="x", **arguments[first])
    conflicted.commit({"x": text(*"abc2e2ghij")})
    assert conflicted.code("write_file", path="x", content=text(*"abc3e3ghij")) == "TVO-LANE-013"
    assert conflicted.read("x") == text(*"+abc2e2ghiJ")


def test_both_sides_are_kept_on_lines_of_their_own_and_only_for_text(project):
    agent = diverge(project, {"x": "b", "y": "\0"}, {"x": "o", "y": "\0o"}, {"x": "t", "y": "\0t"})
    project.tovio("update", "a")
    agent.call("resolve_conflict", path="x", keep="both")
    assert agent.read("x") == "o\nt"
    assert "binary" in agent.refusal("resolve_conflict", path="y", keep="both")["cause"]


def test_a_change_in_passing_does_not_resolve_a_conflict(conflicted):
    rename = {"glob": "*", "old_text": "e", "new_text": "E"}
    assert (
        conflicted.code("edit_files", edits=[rename]) == conflicted.code("set_executable", path="x") == "TVO-LANE-006"
    )
    assert conflicted.code("edit_file", path="x", old_text="h", new_text="H") == "TVO-LANE-013"
    assert conflicted.code("write_file", path="x", content=text(*"abc1eOghij")) == "TVO-LANE-013"
    assert conflicted.code("move_file", source="x", destination="y") == "TVO-LANE-013"
    conflicted.call("list_conflicts")
    assert conflicted.call("edit_file", path="x", old_text="h", new_text="H")["resolves_conflict"]


@pytest.mark.parametrize(("kind", "base", "ours", "theirs"), list(KINDS.values())[:-1], ids=list(KINDS)[:-1])
def test_no_change_drops_the_bases_side_until_the_agent_has_been_shown_it(project, kind, base, ours, theirs):
    project.commit(base | {"y": "y"})
    token = project.agent("a", "**")
    agent, twin = project.connect(token), project.connect(token)
    agent.commit(ours), project.commit(theirs), project.tovio("update", "a")
    move = {"source": "x", "destination": "z"} if ours["x"] else {"source": "y", "destination": "x"}
    write = {"path": "x", "content": "new\n2\n3\n"}
    for tool, arguments in ("write_file", write), ("delete_file", {"path": "x"}), ("move_file", move):
        agent.raw("read_file", path="x")
        refusal = agent.refusal(tool, **arguments)
        assert refusal["code"] == "TVO-LANE-013" and "`list_conflicts`" in refusal["cause"]
    agent.call("list_conflicts"), twin.raw("read_file", path="x")
    assert twin.code("write_file", **write) == "TVO-LANE-013"
    assert project.connect(token).call("write_file", **write)["resolves_conflict"]


def test_a_conflict_is_shown_only_once_its_last_page_is(project):
    agent = diverge(project, *({"x": text(*(f"{side} {n}" for n in range(9000)))} for side in "bot"))
    project.tovio("update", "a")
    assert "next_cursor" in agent.call("list_conflicts")
    assert agent.code("delete_file", path="x") == "TVO-LANE-013"
    agent.pages("list_conflicts", "conflicts")
    assert agent.call("delete_file", path="x")["deleted"]


def test_to_decide_a_region_shows_neither_it_nor_the_others(conflicted):
    conflicted.call("resolve_conflict", path="x", keep="theirs", region=0)
    for _ in range(2):
        assert conflicted.code("write_file", path="x", content=text(*"abc1e1ghij")) == "TVO-LANE-013"
        conflicted.call("list_conflicts")
