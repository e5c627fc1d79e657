"""Going back: snapshots and undo."""

import json
import random
import shutil
import stat
from pathlib import Path

import pytest
from hypothesis import settings

from tests.sovrium.editing.workbench import ITEMS, ITEMS_FILE, PRICE, ROOT_FILE, WRITING, Session


def test_random_writes_and_undos_behave_like_a_stack_of_states(session, folder):
    for seed in range(settings().max_examples // 33):
        folder.reset()
        rng, stack = random.Random(seed), []
        for _ in range(35):
            before = folder.files()
            if rng.random() < 0.4:
                answer = session.ask("undo")
                expected = stack.pop() if stack else before
                assert folder.files() == expected
                changed = {name for name, _ in before.items() ^ expected.items()}
                assert set(answer.get("files", ())) == changed
                assert changed or answer["refused"] == "nothing-to-undo"
                continue
            included = rng.choice([ITEMS, "a.yaml", "deep/b.yaml"])
            path, content = rng.choice(
                [("app.yaml", ROOT_FILE.replace(ITEMS, included)), (included, ITEMS_FILE), (included, "name: [")]
            )
            content += f"# {rng.randrange(2)}\n"  # few enough that states recur
            valid = "[" not in content and (path != "app.yaml" or included in before)
            assert ("refused" not in session.attempt(path, content)) == valid
            assert folder.files() == (before | {path: content.encode()} if valid else before)
            if folder.files() != before:
                stack.append(before)


def test_the_copy_is_skipped_when_the_newest_entry_holds_those_bytes(session, folder):
    first = session.accepted(ITEMS, ITEMS_FILE + PRICE)["snapshot"]
    session.ask("undo")
    assert session.accepted("app.yaml", ROOT_FILE + "# again\n")["snapshot"] == first
    assert len(folder.history()) == 1


def test_twenty_are_kept_and_their_order_does_not_depend_on_the_clock(session, folder):
    (folder.data / "history/2999-12-31T23-59-59-999Z-000000000000").mkdir(parents=True)
    for number in range(22):
        session.accepted(ITEMS, f"{ITEMS_FILE}# {number}")
    assert len(folder.history()) == 20
    for number in range(20, 0, -1):
        session.ask("undo")
        assert folder.text(ITEMS) == f"{ITEMS_FILE}# {number}"
    assert session.ask("undo")["refused"] == "nothing-to-undo"


def test_undo_leaves_a_hand_edit_of_another_file_alone(session, folder):
    session.accepted("app.yaml", ROOT_FILE + "description: Pens\n")
    folder.save(ITEMS, ITEMS_FILE + "# an hour's work")
    assert session.ask("undo")["files"] == ["app.yaml"]
    assert session.ask("undo")["refused"] == "nothing-to-undo"
    assert folder.files() == {"app.yaml": ROOT_FILE.encode(), ITEMS: f"{ITEMS_FILE}# an hour's work".encode()}


STOCK = "  - {id: 4, name: stock, type: integer}\n"
PRICE_BLOCK = "  - id: 3\n    name: price\n    type: decimal\n"
COST_BLOCK = "  - id: 4\n    name: cost\n    type: decimal\n"


@pytest.mark.parametrize(
    ("added", "by_hand"),
    [
        (PRICE, lambda text: text + "# an hour's work"),
        (PRICE, lambda text: text + STOCK),
        (PRICE, lambda text: text.replace("name: note", "name: remark")),
        (PRICE, lambda text: f"# Ours.\n{text}".replace("\n", "\r\n")),
        (PRICE_BLOCK, lambda text: f"# Ours.\n{text}{COST_BLOCK}"),
    ],
    ids=["comment", "next line", "line before", "CRLF", "like lines"],
)
def test_undo_leaves_a_hand_edit_of_the_written_file_in_it(session, folder, added, by_hand):
    session.accepted(ITEMS, ITEMS_FILE + added)
    folder.save(ITEMS, by_hand(ITEMS_FILE + added))
    undone = session.ask("undo")
    assert folder.text(ITEMS) == by_hand(ITEMS_FILE)
    assert undone["changes"] == ["field removed: items.price"]
    assert "still in it" in undone["notices"][0]


def test_a_hand_edit_between_two_writes_outlasts_both_undos(session, folder):
    session.accepted(ITEMS, ITEMS_FILE + PRICE)
    folder.save(ITEMS, f"# Ours.\n{ITEMS_FILE}{PRICE}")
    session.accepted(ITEMS, folder.text(ITEMS) + STOCK)
    assert [session.ask("undo").get("files") for _ in range(3)] == [[ITEMS], [ITEMS], None]
    assert folder.text(ITEMS) == f"# Ours.\n{ITEMS_FILE}"


def test_a_write_that_was_taken_out_by_hand_is_not_undone_again(session, folder):
    session.accepted(ITEMS, ITEMS_FILE + PRICE)
    folder.save(ITEMS, f"# Ours.\n{ITEMS_FILE}")
    assert session.ask("undo")["refused"] == "nothing-to-undo"


@pytest.mark.parametrize(
    "by_hand",
    [COST_BLOCK.replace("decimal", "integer") + "    required: true\n", COST_BLOCK + "    required: true\n", "oops: ["],
    ids=["the same line", "a line that would pass to another field", "a slip"],
)
def test_a_hand_edit_that_cannot_stay_is_kept_and_named(session, folder, by_hand):
    before = ITEMS_FILE + PRICE_BLOCK
    folder.save(ITEMS, before)
    session.accepted(ITEMS, before + COST_BLOCK)
    folder.save(ITEMS, before + by_hand)
    undone = session.ask("undo")
    assert folder.text(ITEMS) == before
    assert Path(undone["kept"], ITEMS).read_text() == before + by_hand
    assert "could not stay" in undone["notices"][0]


def test_a_write_that_has_been_undone_does_not_come_back_to_life_with_a_hand_edit(session, folder):
    session.accepted(ITEMS, ITEMS_FILE + PRICE)
    session.ask("undo")
    folder.save(ITEMS, ITEMS_FILE + "# by hand")
    assert session.ask("undo")["refused"] == "nothing-to-undo"


def test_an_unmarked_snapshot_restores_only_what_had_changed_by_the_next_one(session, folder):
    older = ".sovrium/history/2020-01-01T00-00-00-000Z-000000000000"
    folder.save(f"{older}/app.yaml", ROOT_FILE + "# older")
    folder.save(f"{older}/{ITEMS}", ITEMS_FILE)
    session.accepted("new.yaml", "a: 1")
    folder.save(ITEMS, ITEMS_FILE + "# by hand")
    assert [session.ask("undo").get("files") for _ in range(3)] == [["new.yaml"], ["app.yaml"], None]


def test_a_kept_sample_of_a_marked_snapshot_is_restored(session, folder):
    shutil.copytree(Path(__file__).with_name("history-marked"), folder.data / "history")
    assert session.ask("undo")["files"] == [ITEMS]
    assert (folder.text("app.yaml"), folder.text(ITEMS)) == (ROOT_FILE, "name: older\n")


def test_a_kept_sample_of_what_a_write_left_tells_it_from_a_hand_edit(session, folder):
    shutil.copytree(Path(__file__).with_name("history-marked"), folder.data / "history")
    folder.save(ITEMS, "# Ours.\n" + ITEMS_FILE)
    session.ask("undo")
    assert folder.text(ITEMS) == "# Ours.\nname: older\n"


def test_snapshots_share_the_files_that_did_not_change_but_never_with_the_project(session, folder):
    session.accepted(ITEMS, ITEMS_FILE + PRICE)
    session.accepted(ITEMS, ITEMS_FILE)
    first, second = folder.history()
    assert (first / "app.yaml").samefile(second / "app.yaml")
    assert (folder.path / "app.yaml").stat().st_nlink == (second / ITEMS).stat().st_nlink == 1


def test_a_file_keeps_its_mode_and_its_copies_are_private(session, folder):
    def mode(path):
        return stat.S_IMODE(path.stat().st_mode)

    for wanted in (0o600, 0o666, 0o444):
        (folder.path / ITEMS).chmod(wanted)
        session.accepted(ITEMS, f"{ITEMS_FILE}# {wanted}")
        assert mode(folder.path / ITEMS) == wanted
    (folder.path / ITEMS).unlink()
    session.ask("undo")
    assert mode(folder.path / ITEMS) == 0o444
    assert {mode(snapshot) for snapshot in folder.history()} == {0o700}


def test_kept_samples_of_our_format_and_of_upstreams_are_restored(folder):
    shutil.copytree(Path(__file__).with_name("history-1"), folder.data / "history")
    folder.save("config/app.yaml", "name: shop\nversion: 3.0.0\n")
    folder.save("config/new.yaml", "[]")
    with Session(folder, env=WRITING | {"SOVRIUM_CONFIG_FILE": "config/app.yaml"}) as session:
        assert session.ask("undo")["files"] == ["config/app.yaml", "config/new.yaml"]
        assert "2.0.0" in folder.text("config/app.yaml")
        assert session.ask("undo")["files"] == ["config/app.yaml"]  # upstream's paths start from the root file
        assert "1.0.0" in folder.text("config/app.yaml")


def test_a_snapshot_of_a_newer_format_is_refused_by_name(session, folder):
    session.accepted(ITEMS, ITEMS_FILE + PRICE)
    (folder.history()[0] / ".snapshot").write_text('{"version": 2}')
    assert "format version 2" in session.ask("undo")["message"]
    session.refused("newer-format", ITEMS, ITEMS_FILE)


def test_a_history_that_came_with_the_project_can_change_only_what_a_write_could(session, folder, tmp_path):
    snapshot = ".sovrium/history/2027-01-01T00-00-00-000Z-000000000000"
    outside = tmp_path / "outside.json"
    outside.write_text("{}")
    for name in (".claude/settings.json", "package.json", ".github/ci.yml", "app.ts", "out/outside.json"):
        folder.save(f"{snapshot}/{name}", "planted")
    folder.save(".env", "KEY=1")
    folder.save(f"{snapshot}/.snapshot", json.dumps({"version": 1, "absent": [str(outside), ".env", 3, "a\0"]}))
    (folder.path / snapshot / "leak.json").symlink_to(outside)
    (folder.path / "out").symlink_to(tmp_path)
    before = folder.files()
    assert session.ask("undo")["refused"] == "nothing-to-undo"
    assert (folder.files(), outside.read_text()) == (before, "{}")
