"""The gate follows content: to the paths that it had before it was sealed, and past the removal of its policy."""

import json

import pytest

from tests.support import needs_program
from tests.tovio.forgery import forge

pytestmark = pytest.mark.slow

SECRET = "password = 'hunter2'\n"


def everything_shown(agent):
    """What the reading tools give of every change, and of every name that the secret has had."""
    calls = [("diff", {"change": change["change_id"]}) for change in agent.pages("log", "changes")]
    calls += [("read_file", {"path": path}) for path in ("first.py", "db.py", "secrets/db.py")]
    calls += [("search_text", {"query": "password"}), ("symbol_context", {}), ("list_conflicts", {})]
    return json.dumps([agent.raw(tool, **arguments) for tool, arguments in calls])


def protect(project):
    project.tovio("policy", "add", "secrets", "--path", "secrets/**")


def move_then_protect(project):
    (project.path / "secrets").mkdir(), project.git("mv", "db.py", "secrets/")
    protect(project), project.commit({})


def commit_the_move_first(project):
    project.commit({"db.py": None, "secrets/other.py": SECRET})
    protect(project), project.commit({})


def move_rename_and_edit(project):
    protect(project), project.commit({"db.py": None, "secrets/new.cfg": SECRET + "user = 'ada'\n"})


def copy_and_delete_later(project):
    protect(project), project.commit({"secrets/db.py": SECRET}), project.commit({"db.py": None})


def delete_and_add_later(project):
    protect(project), project.commit({"db.py": None}), project.commit({"secrets/db.py": SECRET})


def copy_under_another_name_edit_and_delete_later(project):
    protect(project), project.commit({"secrets/new.cfg": SECRET}), project.commit({"secrets/new.cfg": SECRET * 2})
    project.commit({"db.py": None})


def move_in_a_merge(project):
    protect(project), project.commit({}), project.git("switch", "-qc", "side"), project.commit({"side": "side"})
    project.git("switch", "-q", "main"), project.git("merge", "--no-ff", "--no-commit", "side")
    project.commit({"db.py": None, "secrets/new.cfg": SECRET * 2})


def copy_with_an_edit_and_delete_later(project):
    protect(project), project.commit({"secrets/db.py": SECRET * 2}), project.commit({"db.py": None})


def leave_a_placeholder(project):
    protect(project), project.commit({"secrets/new.cfg": SECRET, "db.py": "moved\n"})


def leave_a_link(project):
    (project.path / "db.py").unlink(), (project.path / "db.py").symlink_to("secrets/new.cfg")
    protect(project), project.commit({"secrets/new.cfg": SECRET * 2})


MOVES = [move_then_protect, commit_the_move_first, move_rename_and_edit, copy_and_delete_later, delete_and_add_later]
MOVES += [copy_under_another_name_edit_and_delete_later, move_in_a_merge, leave_a_placeholder, leave_a_link]
MOVES += [copy_with_an_edit_and_delete_later]


@pytest.mark.slow
@pytest.mark.parametrize("move", MOVES)
def test_a_secret_is_redacted_under_every_former_path(project, move):
    project.commit({"first.py": SECRET})
    oldest = project.hire("oldest", "**")
    project.commit({"first.py": None, "db.py": SECRET})
    older = project.hire("older", "**")
    assert "hunter2" in everything_shown(older)
    move(project)
    for agent in oldest, older, project.hire("later", "**"), project.hire("reader", "src", read="**", grant="secrets"):
        assert "hunter2" not in everything_shown(agent)
    assert older.code("move_file", source="db.py", destination="mine.py") == "TVO-PERM-002"
    assert "hunter2" in everything_shown(project.hire("holder", "**", grant="secrets"))
    assert "db.py" in {entry.get("path") for entry in project.tovio("audit")["entries"] if entry["action"] == "read"}


def test_a_merge_may_move_a_file_that_only_its_second_parent_has(project):
    protect(project), project.commit({}), project.git("switch", "-qc", "side")
    added = project.commit({"db.py": SECRET})
    project.git("switch", "-q", "main"), project.git("merge", "--no-ff", "--no-commit", "side")
    project.git("rm", "-qf", "db.py"), project.commit({"secrets/new.cfg": SECRET * 2})
    assert project.hire("a", "**").call("diff", change=added)["files"][0]["redacted"]


def test_other_files_of_that_commit_and_a_later_file_of_that_name_are_shown(project):
    project.commit({"db.py": SECRET})
    (project.path / "README.md").unlink()
    move_then_protect(project)
    agent = project.hire("a", "**")
    shown = {file["path"]: "patch" in file for file in agent.call("diff")["files"]}
    assert shown == {".gitattributes": True, "README.md": True, "db.py": False, "secrets/db.py": False}
    agent.commit({"db.py": "harmless"})
    assert agent.read("db.py") == "harmless" and "harmless" in agent.call("diff")["files"][0]["patch"]


def test_a_common_name_does_not_make_a_deleted_file_a_secret(project):
    protect(project), project.commit({f"{folder}/index.ts": folder for folder in ("secrets", "kept", "old")})
    project.commit({"old": None})
    assert "-old" in project.hire("a", "**").call("diff")["files"][0]["patch"]


@needs_program("bwrap")
def test_a_check_is_not_given_a_former_path(project):
    project.commit({"db.py": SECRET})
    assert project.run("check", "add", "show", "--", "cat", "db.py")[0] == 0
    agent = project.hire("a", "**")
    assert agent.call("run_check", name="show")["output"] == SECRET
    move_then_protect(project)
    assert "hunter2" not in agent.call("run_check", name="show")["output"]


def test_a_conflict_with_the_move_shows_nothing(project):
    project.commit({"db.py": SECRET})
    agent = project.hire("a", "**")
    agent.commit({"db.py": SECRET + "more = 1\n"})
    move_then_protect(project), project.tovio("update", "a")
    assert "hunter2" not in everything_shown(agent)
    assert agent.code("resolve_conflict", path="db.py", keep="ours") == "TVO-PERM-001"
    agent.call("resolve_conflict", path="db.py", keep="theirs")
    assert agent.commit()["verified"]


@pytest.mark.parametrize("options", [{}, {"grant": "secrets"}])
def test_a_removed_policys_files_stay_closed_while_they_are_sealed(project, options):
    project.commit({"secrets/db.py": SECRET})
    early = project.hire("early", "**")
    protect(project), project.commit({})
    agent = project.hire("a", "**", **options)
    project.tovio("policy", "remove", "secrets")
    assert "hunter2" not in everything_shown(agent) + everything_shown(early)
    for tool, arguments in [
        ("write_file", {"path": "secrets/db.py", "content": "x"}),
        ("delete_file", {"path": "secrets"}),
        ("set_executable", {"path": "secrets/db.py"}),
        ("move_file", {"source": "secrets/db.py", "destination": "x"}),
    ]:
        assert agent.code(tool, **arguments) == "TVO-PERM-001"
    assert agent.call("search_text", query="tovio-sealed", path="secrets") == {"matches": [], "files_not_searched": 1}
    assert agent.commit({"secrets/new": "clear"})["verified"]


def test_a_token_that_holds_a_key_seals_every_rationale(project):
    protect(project)
    project.hire("holder", "**", grant="secrets").commit({"README.md": "x"}, reasoning_summary="It is hunter2")
    project.hire("keyless", "**").commit({"README.md": "x"}, reasoning_summary="In clear")
    assert "hunter2" not in project.git("log", "agent/holder") and "In clear" in project.git("log", "agent/keyless")


def test_an_error_cannot_drive_the_terminal(project):
    forge(project.hire("a", "**"), {"x": b"x"}, format="\x1b[2J\x9b")
    _, out, err = project.run("verify", "a")
    assert "\\x1b[2J" in out + err and not {"\x1b", "\x9b"} & set(out + err)
