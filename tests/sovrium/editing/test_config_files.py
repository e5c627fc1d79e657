"""Only the config's own files can be read and written, whatever else in the project is YAML or JSON."""

import json

import pytest

from tests.sovrium.editing.workbench import ITEMS, ITEMS_FILE, ROOT_FILE, Session, sha

KEY = '{"private_key": "MARKER"}'


@pytest.mark.parametrize("name", ["service-account.json", "package.json", ".github/workflows/ci.yml", "compose.yaml"])
def test_another_file_is_not_read_written_deleted_or_included(session, folder, name):
    folder.save(name, KEY)
    answers = [
        session.ask("read_file", path=name),
        session.attempt(name, "{}", expectedSha=sha(KEY)),
        session.attempt("app.yaml", ROOT_FILE, also={name: None}),
        session.attempt("app.yaml", f"{ROOT_FILE}env: {{$ref: {name}}}"),
        session.attempt("first-step.yaml", f"$ref: {name}"),
    ]
    assert {answer["refused"] for answer in answers} == {"not-config-file"}
    assert "private_key" not in json.dumps(answers)
    assert folder.text(name) == KEY


@pytest.mark.parametrize("name", [".github/workflows/ci.yml", ".gitlab-ci.yml", "package.json"])
def test_a_new_file_is_outside_dot_folders_and_is_yaml_or_included(session, name):
    session.refused("not-config-file", name, "[]")
    answer = session.attempt(name, "[]", also={"app.yaml": f"{ROOT_FILE}env: {{$ref: {name}}}"})
    assert answer.get("refused") == ("not-config-file" if name.startswith(".") else None)


def test_a_file_that_was_included_or_that_the_tools_wrote_stays_theirs_in_a_later_session(session, folder):
    session.accepted("app.yaml", "name: shop", also={"draft.yaml": "a: 1"})
    with Session(folder) as later:
        assert later.ask("list_files")["files"][1:] == [
            {"path": "draft.yaml", "sha256": sha("a: 1"), "bytes": 4, "included": False}
        ]
        assert later.ask("read_file", path=ITEMS)["content"] == ITEMS_FILE
        later.accepted("app.yaml", ROOT_FILE, also={"draft.yaml": None})
        folder.save("draft.yaml", KEY)
        assert later.ask("read_file", path="draft.yaml")["refused"] == "not-config-file"


def test_kept_samples_of_the_list_and_of_a_file_that_the_first_release_created(session, folder):
    for name in ("was.json", "made.json"):
        folder.save(name, "{}")
    folder.save(
        ".sovrium/history/2027-01-01T00-00-00-000Z-000000000000/.snapshot", '{"version": 1, "absent": ["made.json"]}'
    )
    assert session.ask("list_files")["files"][-1]["path"] == "made.json"
    assert session.ask("undo")["files"] == ["made.json"]
    folder.save(".sovrium/config-files", '{"version": 1, "known": ["was.json"], "written": []}')
    assert session.ask("read_file", path="was.json")["content"] == "{}"
