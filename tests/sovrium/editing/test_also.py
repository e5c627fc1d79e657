"""Several files in one write, dry runs, and what the answer says about the change."""

import json

import pytest

from tests.sovrium.editing.workbench import FLAG, ITEMS, ITEMS_FILE, NO_NOTE, PRICE, ROOT_FILE, migrate, sha

PAGES = "pages:\n  - {name: home, path: /, components: []}\n  - {name: about, path: /about, components: []}\n"
JOB = """automations:
  - name: ping
    trigger: {type: manual}
    actions: [{name: call, type: http, operator: get, props: {url: 'https://example.com/one'}}]
"""


def test_a_file_is_moved_by_creating_one_and_deleting_the_other(session, folder):
    before = folder.files()
    answer = session.accepted("app.yaml", ROOT_FILE.replace(ITEMS, "a.yaml"), also={"a.yaml": ITEMS_FILE, ITEMS: None})
    assert answer["also"] == [{"path": "a.yaml", "sha256": sha(ITEMS_FILE)}, {"path": ITEMS, "sha256": None}]
    assert (answer["changes"], set(folder.files())) == ([], {"app.yaml", "a.yaml"})
    session.ask("undo")
    assert folder.files() == before


@pytest.mark.parametrize(
    ("reason", "path", "content"),
    [
        ("outside-project", "../a.yaml", "a: 1"),
        ("protected-location", ".git/a.yaml", "a: 1"),
        ("duplicate-path", "./App.yaml", ROOT_FILE),
        ("duplicate-path", "app.yaml/a.yaml", "a: 1"),
        ("not-config-file", "a.txt", "a: 1"),
        ("not-config-file", "package.json", None),
        ("stale-sha", "never.yaml", None),
        ("invalid-config", "a.yaml", "a: ["),
        ("invalid-config", ITEMS, None),
        ("ref-outside-project", "a.yaml", "$ref: ../b.yaml"),
        ("data-loss", ITEMS, ITEMS_FILE + FLAG),
        ("field-id-implicit", ITEMS, "name: items\nfields: [{name: note, type: long-text}]"),
    ],
)
@pytest.mark.parametrize("dry", [False, True])
def test_every_entry_passes_every_check_in_a_dry_run_too(session, folder, reason, path, content, dry):
    folder.save("package.json", "{}")
    session.refused(reason, "app.yaml", ROOT_FILE + "# fine", also={path: content}, dryRun=dry)


def test_an_entry_with_a_stale_digest_or_no_content_changes_nothing(session, folder):
    before, first = folder.files(), {"path": "new.yaml", "content": "a: 1", "expectedSha": ""}
    stale = {"path": ITEMS, "content": ITEMS_FILE + PRICE, "expectedSha": sha("old")}
    assert session.ask("write_file", **first, also=[stale])["refused"] == "stale-sha"
    assert session.call("shop_config_write_file", **first, also=[{"path": ITEMS, "expectedSha": sha(ITEMS_FILE)}])[
        "isError"
    ]
    assert folder.files() == before


def test_a_dry_run_answers_as_the_write_will_and_writes_nothing(session, folder):
    before = folder.files()
    dry = session.accepted(ITEMS, ITEMS_FILE + PRICE, dryRun=True)
    assert (dry["dryRun"], dry["snapshot"], folder.files(), folder.data.exists()) == (True, None, before, False)
    assert "migration" not in dry
    migrate(folder)
    dry, real = (session.accepted(ITEMS, ITEMS_FILE + PRICE, dryRun=dry) for dry in (True, False))
    assert dry["changes"] == real["changes"] == ["field added: items.price"]
    assert dry["migration"] == real["migration"]
    assert real["migration"] == {"ok": True, "changes": ['add column "items"."price"'], "drops": [], "refusals": []}


@pytest.mark.parametrize(
    ("root", "items", "changes"),
    [
        (ROOT_FILE + JOB, ITEMS_FILE, ["page removed: home", "page removed: about"]),
        (ROOT_FILE + PAGES.replace("home", "start") + JOB, ITEMS_FILE, ["page renamed: home to start"]),
        (ROOT_FILE + PAGES + JOB.replace("ping", "pong"), ITEMS_FILE, ["automation renamed: ping to pong"]),
        (ROOT_FILE + PAGES + JOB.replace("/one", "/two"), ITEMS_FILE, ["automation changed: ping"]),
        (ROOT_FILE.replace("hunter2", "hunter3") + PAGES + JOB, ITEMS_FILE, ["section changed: connections"]),
        (
            ROOT_FILE.replace("auth:", "auth:\n  roles: [{name: clerk}]") + PAGES + JOB,
            ITEMS_FILE,
            ["role added: clerk"],
        ),
        (ROOT_FILE + PAGES + JOB, NO_NOTE + PRICE, ["field added: items.price", "field removed: items.note"]),
        (ROOT_FILE + PAGES + JOB, ITEMS_FILE.replace("long-text", "url, default: x"), ["field changed: items.note"]),
        (
            ROOT_FILE + PAGES + JOB,
            ITEMS_FILE.replace("1\nname: items", "2\nname: goods"),
            ["table added: goods", "table removed: items"],
        ),
    ],
)
def test_changes_are_told_in_the_apps_terms_with_names_and_no_other_value(session, folder, root, items, changes):
    folder.save("app.yaml", ROOT_FILE + PAGES + JOB)
    answer = session.accepted("app.yaml", root, also={ITEMS: items})
    assert answer["changes"] == changes
    assert len(session.ask("undo")["changes"]) == len(changes)
    assert "hunter" not in json.dumps(answer)
