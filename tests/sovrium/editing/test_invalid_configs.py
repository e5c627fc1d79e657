"""A config that is already invalid takes a write that adds no finding."""

from tests.sovrium.editing.workbench import ITEMS, ITEMS_FILE, PRICE, ROOT_FILE

ODD = "  - {id: 9, name: odd, type: url, colour: red}\n"
IMPLICIT = "name: items\nfields:\n  - {name: title, type: url}\n  - {name: note, type: url}\n"
TWO_TABLES = ROOT_FILE.replace("tables:\n", "tables:\n  - $ref: other.yaml\n")
OTHER = ITEMS_FILE.replace("id: 1\nname: items", "id: 2\nname: other")


def test_a_finding_may_stay_though_its_line_and_position_move_and_the_answer_lists_it(session, folder):
    folder.save(ITEMS, ITEMS_FILE + ODD)
    [finding] = session.accepted(ITEMS, "# A comment.\n" + ITEMS_FILE + PRICE + ODD)["findings"]
    assert (finding["path"], finding["line"]) == ("tables[0].fields[3]", 8)
    assert "findings" not in session.accepted(ITEMS, ITEMS_FILE + PRICE)


def test_a_further_finding_is_refused_even_if_it_is_like_one_that_is_there(session, folder):
    folder.save(ITEMS, ITEMS_FILE + ODD)
    again = ODD.replace("9, name: odd", "8, name: odder")
    assert len(session.refused("invalid-config", ITEMS, ITEMS_FILE + ODD + again)["findings"]) == 1
    session.refused("invalid-config", ITEMS, ITEMS_FILE + ODD.replace("colour", "weight"))


def test_a_new_finding_is_seen_behind_more_than_are_shown(session, folder):
    many = "".join(ODD.replace("9, name: odd", f"{n}, name: f{n}") for n in range(10, 130))
    folder.save(ITEMS, ITEMS_FILE + many)
    session.accepted(ITEMS, ITEMS_FILE + PRICE + many)
    session.refused("invalid-config", ITEMS, ITEMS_FILE + many + "weight: 1\n")


def test_a_write_that_makes_a_file_parse_may_reveal_findings_but_not_break_another_file(session, folder):
    folder.save(ITEMS, "fields: [")
    session.refused("invalid-config", ITEMS, "fields: [[")
    session.refused("invalid-config", ITEMS, ITEMS_FILE, also={"app.yaml": ROOT_FILE + "weight: 1\n"})
    assert session.accepted(ITEMS, ITEMS_FILE + ODD)["findings"]


def test_two_broken_files_can_be_repaired_one_at_a_time(session, folder):
    for name, text in {"app.yaml": TWO_TABLES, "other.yaml": "a: [", ITEMS: "a: ["}.items():
        folder.save(name, text)
    assert len(session.accepted(ITEMS, ITEMS_FILE)["findings"]) == 1
    assert "findings" not in session.accepted("other.yaml", OTHER)


def test_what_a_broken_root_includes_is_listed_and_read_but_not_changed_unjudged(session, folder):
    folder.save("app.yaml", ROOT_FILE + "# - $ref: package.json\nenv: [{$ref: behind.yaml}")
    folder.save("behind.yaml", "a: [")
    folder.save("package.json", "{}")
    assert [each["path"] for each in session.ask("list_files")["files"]] == ["app.yaml", ITEMS, "behind.yaml"]
    assert "`also`" in session.refused("invalid-config", ITEMS, "name: 1")["message"]
    session.accepted("behind.yaml", "key: A")
    session.accepted(ITEMS, ITEMS_FILE + PRICE, also={"app.yaml": ROOT_FILE})


def test_ids_are_guarded_while_another_table_is_unreadable(session, folder):
    for name, text in {"app.yaml": TWO_TABLES, "other.yaml": "a: [", ITEMS: IMPLICIT}.items():
        folder.save(name, text)
    session.refused("field-id-implicit", ITEMS, IMPLICIT.replace("fields:\n", "fields:\n  - {name: x, type: url}\n"))
