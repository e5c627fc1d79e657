"""Edits that span files, each in one call, through a real pipe, under a watching instance with rows in it."""

import pytest

from tests.sovrium.editing.workbench import Instance
from tests.sovrium.instance.test_loop import promised_hash, status_when

pytestmark = pytest.mark.slow

FILES = {
    "app.yaml": """\
name: shop
auth:
  strategies: [{type: emailAndPassword}]
  roles: [{name: clerk}]
tables: [{$ref: makers.yaml}, {$ref: items.yaml}]
""",
    "makers.yaml": """\
id: 1
name: makers
fields:
  - {id: 1, name: title, type: single-line-text}
  - {id: 2, name: range, type: relationship, relatedTable: items, relationType: one-to-many}
  - {id: 3, name: worth, type: rollup, relationshipField: range, relatedField: price, aggregation: sum}
""",
    "items.yaml": """\
id: 2
name: items
permissions: {read: [clerk]}
fields:
  - {id: 1, name: price, type: decimal}
  - {id: 2, name: maker, type: relationship, relatedTable: makers}
  - {id: 3, name: sellers, type: relationship, relatedTable: makers, relationType: many-to-many}
""",
}
HEAD, _, FIELDS = FILES["items.yaml"].partition("fields:\n")


def renamed(old, new):
    return {name: changed for name, text in FILES.items() if (changed := text.replace(old, new)) != text}


def rows(folder):
    names = folder.sql("SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 's%'")
    return sorted((row for (name,) in names for row in folder.sql(f"SELECT * FROM {name}")), key=repr)


@pytest.fixture
def shop(folder):
    for name, text in FILES.items():
        folder.save(name, text)
    with Instance(folder, "--watch") as instance:
        instance.until()
        folder.sql("INSERT INTO makers (title) VALUES ('Acme')")
        folder.sql("INSERT INTO items (price, maker) VALUES (2.5, 1), (4, 1)")
        folder.sql("INSERT INTO items_makers VALUES (2, 1)")
        yield instance


@pytest.mark.parametrize(
    ("files", "change"),
    [
        (renamed("e: makers", "e: brands"), "table renamed: makers to brands"),
        (dict(reversed(renamed("price", "cost").items())), "field renamed: items.price to cost"),
        (renamed("clerk", "seller"), "role renamed: clerk to seller"),
        ({"items.yaml": HEAD + "fields: {$ref: parts/fields.yaml}\n", "parts/fields.yaml": FIELDS}, None),
    ],
    ids=["table", "field", "role", "split"],
)
def test_one_call_makes_the_edit_no_row_is_lost_and_one_undo_takes_it_back(folder, shop, session, files, change):
    before, kept, booted = folder.files(), rows(folder), shop.status()["configHash"]
    (path, content), *others = files.items()
    assert change is None or "`also`" in session.refused("invalid-config", path, content)["message"]
    answer = session.accepted(path, content, also=dict(others))
    assert change in answer["changes"] if change else answer["changes"] == []
    status_when(session, configHash=promised_hash(answer))
    assert (len(kept), rows(folder)) == (4, kept)
    assert session.ask("undo")["files"] == list(files)
    status_when(session, configHash=booted)
    assert (folder.files(), rows(folder)) == (before, kept)
    assert folder.sql("PRAGMA foreign_key_check") == []


@pytest.mark.parametrize("names", [("makers.yaml", "items.yaml"), ("app.yaml", "items.yaml")])
def test_one_call_mends_two_broken_files_and_one_undo_takes_it_back(folder, shop, session, names):
    kept = rows(folder)
    session.initialize()  # the tools are named after the app
    for name in names:
        folder.save(name, FILES[name] + "oops: [")
    broken = folder.files()
    shop.in_state("rejected")
    answer = session.accepted(names[0], FILES[names[0]], also={names[1]: FILES[names[1]]})
    status_when(session, state="serving", configHash=promised_hash(answer))
    assert session.ask("undo")["findings"]
    status_when(session, state="rejected")
    assert (folder.files(), rows(folder)) == (broken, kept)


@pytest.mark.slow
def test_undo_under_watch_leaves_a_hand_edit_alone_however_many_saves_follow(folder, watching, session):
    original = folder.text("app.yaml")
    session.accepted("app.yaml", original + "description: Pens\n")
    for number in range(22):
        seen = watching.status()
        folder.save("config/items.yaml", f"{folder.text('config/items.yaml')}# {number}\n")
        watching.in_state("serving", after=seen)
    assert (session.ask("undo")["files"], folder.text("app.yaml")) == (["app.yaml"], original)
    assert folder.text("config/items.yaml").endswith("# 21\n")
