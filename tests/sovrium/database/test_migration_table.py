"""Each kind of change to a table with rows in it, on our SQLite, on upstream's, and on PostgreSQL."""

import pytest

from tests.sovrium.database.databases import field, table

NAME, NOTE = field(1, "name"), field(2, "note")
OTHER = table(NAME, id=2, name="people")


@pytest.fixture
def deals(db):
    db.lay_out(table(NAME, NOTE))
    db.insert(name=["Acme", "Acme", "Zeta"], note=["call", None, None])
    return db


def test_remove_a_field_is_refused_without_allow_destructive(deals):
    assert deals.obstacles(table(NAME)) == [("deals", "note", 1)]
    assert deals.plan(table(NAME, allowDestructive=True)).changes() == ['drop column "deals"."note"']
    assert deals.obstacles(table(NAME, allowDestructive=True)) == []


def test_remove_a_field_is_refused_even_with_no_rows(db):
    db.lay_out(table(NAME, NOTE))
    assert db.obstacles(table(NAME)) == [("deals", "note", 0)]


def test_change_both_name_and_id_is_a_removal(deals):
    assert deals.obstacles(table(NAME, field(3, "remark"))) == [("deals", "note", 1)]


def test_system_columns_are_never_dropped(deals):
    assert deals.obstacles(table(NAME, NOTE, field(3, "created_at", "created-at"))) == []
    assert deals.plan(table(NAME, NOTE)).changes() == []


def test_same_field_id_new_name_is_a_rename(deals):
    assert deals.plan(table(NAME, field(2, "remark"))).changes() == ['rename column "deals"."note" to "remark"']
    assert deals.obstacles(table(NAME, field(2, "remark"))) == []


def test_same_name_new_id_changes_nothing(deals):
    assert deals.plan(table(NAME, field(9, "note"))).changes() == []
    assert deals.obstacles(table(NAME, field(9, "note"))) == []


@pytest.mark.parametrize("ids", [(1, 2), (None, None)])
def test_two_fields_that_swap_names_are_refused_as_ambiguous(deals, ids):
    swapped = table(field(ids[0], "note"), field(ids[1], "name"))
    assert deals.obstacles(swapped) == [("deals", "note", None), ("deals", "name", None)]
    assert "ambiguous" in str(deals.plan(swapped).obstacles[0])


def test_a_rename_onto_a_system_column_is_refused_as_ambiguous(deals):
    assert deals.obstacles(table(NAME, field(2, "deleted_at"))) == [("deals", "deleted_at", None)]


def test_data_stays_with_its_name_when_implicit_ids_slide(deals):
    inserted = table(field(None, "first"), field(None, "name"), field(None, "note"))
    assert deals.plan(inserted).changes() == ['add column "deals"."first"']


def test_add_a_required_field_with_no_default_is_refused_if_there_are_rows(deals):
    required = table(NAME, NOTE, field(3, "owner", required=True))
    assert deals.obstacles(required) == [("deals", "owner", 3)]
    deals.sql("DELETE FROM deals")
    assert deals.obstacles(required) == []


def test_add_a_required_field_with_a_default_passes(deals):
    assert deals.obstacles(table(NAME, NOTE, field(3, "owner", required=True, default="me"))) == []


@pytest.mark.parametrize(
    "added",
    [
        field(3, "x", unique=True, default="same"),
        field(3, "x", "single-select", options=["a"], default="b"),
        field(3, "x", "integer", max=5, default=6),
        field(3, "x", "multi-select", options=["a"], default=["b"]),
    ],
)
def test_add_a_field_whose_default_breaks_its_own_rule_is_refused(deals, added):
    assert deals.obstacles(table(NAME, NOTE, added)) == [("deals", "x", 3)]


@pytest.mark.parametrize("default", [{}, {"default": "none"}])
def test_make_a_field_required_over_nulls_is_refused_even_with_a_default(deals, default):
    assert deals.obstacles(table(NAME, NOTE | {"required": True} | default)) == [("deals", "note", 2)]
    assert deals.obstacles(table(NAME | {"required": True}, NOTE)) == []


@pytest.mark.parametrize(
    "unique",
    [
        table(NAME | {"unique": True}, NOTE),
        table(NAME, NOTE, unique=[{"fields": ["name"]}]),
        table(NAME, NOTE, indexes=[{"name": "one", "fields": ["name"], "unique": True}]),
        table(NAME, NOTE, primaryKey={"type": "composite", "fields": ["name"]}, allowDestructive=True),
    ],
)
def test_unique_over_duplicates_is_refused_and_soft_deleted_rows_count(deals, unique):
    deals.sql("UPDATE deals SET deleted_at = CURRENT_TIMESTAMP WHERE id = 1")
    assert deals.obstacles(unique) == [("deals", "name", 2)]


def test_unique_passes_over_nulls_and_over_rows_that_a_partial_index_leaves_out(deals):
    partial = {"name": "one", "fields": ["name"], "unique": True, "where": "note IS NOT NULL"}
    changed = table(NAME, NOTE | {"unique": True}, unique=[{"fields": ["name", "note"]}], indexes=[partial])
    assert deals.obstacles(changed) == []
    assert deals.obstacles(table(NAME, indexes=[partial], allowDestructive=True)) == [("deals", "", None)]


@pytest.mark.parametrize(
    ("type", "rows"), [("single-select", ["a", "b", None]), ("multi-select", [["a"], ["a", "b"], None])]
)
def test_remove_a_select_option_in_use_is_refused(db, type, rows):
    db.lay_out(table(field(1, "stage", type, options=["a", "b", "c"])))
    db.insert(stage=rows)
    assert db.obstacles(table(field(1, "stage", type, options=["a", "c"]))) == [("deals", "stage", 1)]
    assert db.obstacles(table(field(1, "stage", type, options=["a", {"value": "b"}, "d"]))) == []


@pytest.mark.parametrize(
    ("type", "good", "bad"),
    [
        (
            "integer",
            ["1", "0", "-7", "2147483647", "-2147483648"],
            ["", " 7", "+336", "01234", "-0", "1.0", "1e3", "2147483648", "12a", "0x1", "9" * 30],
        ),
        (
            "decimal",
            ["1", "-0.5", "19.99", "0.00001"],
            [
                "01234",
                "+336",
                "1e999",
                "1e3",
                ".5",
                "1.",
                "NaN",
                "Inf",
                "",
                "1,5",
                "1.2.3",
                "e",
                "--1",
                "$5",
                "-0",
                "-0.00",
            ],
        ),
        ("checkbox", ["t", "TRUE", " ye ", "on", "of", "Off", "1", "0", "fal", "n"], ["", "o", "2", "truth"]),
        ("date", ["2024-02-29"], ["soon", "12", "2024-13-01", "2024-01-15T10:00:00Z"]),
        ("datetime", ["2024-01-15", "2024-01-15T10:00:00.123Z", "2024-01-15 10:00+02:00"], ["now", "2024"]),
        ("time", ["09:30", "23:59:59"], ["noon", "9"]),
        ("json", ['{"a": 1}', "[]", "3"], ["words", ""]),
    ],
)
def test_change_type_is_refused_for_exactly_the_rows_that_cannot_be_converted(db, type, good, bad):
    db.lay_out(table(NAME))
    db.insert(name=[*good, None, *bad])
    assert db.obstacles(table(field(1, "renamed", type))) == [("deals", "renamed", len(bad))]
    db.sql(f"DELETE FROM deals WHERE id > {len(good) + 1}")
    assert db.obstacles(table(field(1, "name", type))) == []


@pytest.mark.parametrize(
    ("was", "values", "type", "rows"),
    [
        ("decimal", [5.0, 2.5], "integer", 1),
        ("integer", [0, 1, 2], "checkbox", 1),
        ("checkbox", [True, False], "integer", 0),
        ("integer", [1, 2], "decimal", 0),
        ("decimal", [0.1], "long-text", 0),
        ("datetime", ["2024-01-15T10:00:00Z"], "date", 1),
        ("long-text", ["Won"], "array", 1),
        ("long-text", ["#00ff00", "green"], "color", 1),
    ],
)
def test_change_between_other_types(db, was, values, type, rows):
    db.lay_out(table(field(1, "x", was)))
    db.insert(x=values)
    assert db.obstacles(table(field(1, "x", type))) == [("deals", "x", rows)] * bool(rows)


def test_a_day_that_does_not_exist_is_not_a_date(db):
    db.lay_out(table(NAME))
    db.insert(name=["2023-02-30"])
    [(_, column, _)] = db.obstacles(table(field(1, "name", "date")))
    assert column == "name"


def test_rules_are_asked_of_the_converted_values(db):
    db.lay_out(table(NAME))
    db.insert(name=["1", "1", "10"])
    changed = table(field(1, "name", "integer", unique=True, min=2, max=9))
    assert db.obstacles(changed) == [("deals", "name", 2), ("deals", "name", 1), ("deals", "name", 2)]


def test_tighter_limits_are_refused_over_rows_that_break_them(db):
    db.lay_out(table(field(1, "text", "long-text"), field(2, "files", "json")))
    db.insert(text=["abc", "abcd"], files=['["a"]', '["a", "b"]'])
    changed = table(field(1, "text", "rich-text", maxLength=3), field(2, "files", "multiple-attachments", maxFiles=1))
    assert db.obstacles(changed) == [("deals", "text", 1), ("deals", "files", 1)]


def test_a_new_constraint_is_refused_over_rows_that_break_it(deals):
    def constrained(check):
        return table(NAME, NOTE, constraints=[{"name": "c", "check": check}])

    assert deals.obstacles(constrained("lower(name) <> 'acme'")) == [("deals", "name", 2)]
    assert deals.obstacles(constrained("name >")) == [("deals", "name", None)]
    assert deals.obstacles(constrained("length(note) > 1 OR \"name\" LIKE '%;--'")) == []
    dropped = constrained("length(note) > 1 OR \"name\" LIKE '%;--'") | {"fields": [NAME], "allowDestructive": True}
    assert deals.obstacles(dropped) == [("deals", "", None)]


def test_a_new_relationship_is_refused_over_values_that_lead_nowhere(db):
    db.lay_out(table(field(1, "owner", "integer")), OTHER)
    db.insert("people", name=["Ann"])
    db.insert(owner=[1, 5, None])
    linked = table(field(1, "owner", "relationship", relatedTable="people"))
    assert db.obstacles(linked, OTHER) == [("deals", "owner", 1)]
    db.sql("DELETE FROM deals WHERE owner = 5")
    assert db.obstacles(linked, OTHER) == []


@pytest.mark.parametrize("many", [{}, {"relationType": "many-to-many"}])
def test_a_relationship_cannot_point_to_another_table_while_it_holds_links(db, many):
    def tables(target):
        link = field(2, "payer", "relationship", relatedTable=target, **many)
        return (
            table(NAME, link, allowDestructive=True),
            table(NAME, id=2, name="shops"),
            table(NAME, id=3, name="banks"),
        )

    db.lay_out(*tables("shops"))
    for name in ("shops", "banks"):
        db.insert(name, name=["has the id 1"])
    db.insert("deals_shops", deal_id=[1], shop_id=[1]) if many else db.insert(payer=[1, None])
    assert db.obstacles(*tables("banks")) == [("deals_banks", "", 1) if many else ("deals", "payer", 1)]
    db.sql("DELETE FROM deals_shops" if many else "DELETE FROM deals")
    assert db.obstacles(*tables("banks")) == []


@pytest.mark.parametrize("flag", [{}, {"allowDestructive": True}])
def test_a_field_with_no_id_does_not_inherit_the_data_of_the_one_that_stood_there(deals, flag):
    assert deals.obstacles(table(field(None, "name"), field(None, "public_bio"), **flag)) == [
        ("deals", "public_bio", None)
    ]


def test_same_table_id_new_name_is_a_rename(deals):
    assert deals.plan(table(NAME, NOTE, name="Open Deals")).changes() == ['rename table "deals" to "open_deals"']
    assert deals.obstacles(table(NAME, NOTE, name="Open Deals")) == []


def test_a_table_is_renamed_only_if_its_id_is_written_out(deals):
    assert deals.obstacles(table(NAME, NOTE, id=None, name="leads")) == [("deals", "", 3)]


def test_two_tables_that_swap_names_are_refused_as_ambiguous(db):
    db.lay_out(table(NAME), OTHER)
    assert db.obstacles(table(NAME, name="people"), table(NAME, id=2)) == [("people", "", None), ("deals", "", None)]


def test_a_rename_onto_a_table_made_by_hand_is_refused(deals):
    deals.sql("CREATE TABLE leads (id INTEGER)")
    assert deals.obstacles(table(NAME, NOTE, name="leads")) == [("leads", "", None)]


def test_remove_a_table_is_refused_if_it_has_rows(deals):
    assert deals.obstacles(OTHER) == [("deals", "", 3)]
    deals.sql("DELETE FROM deals")
    assert deals.plan(OTHER).changes() == ['create table "people"', 'drop table "deals"']
    assert deals.obstacles(OTHER) == []


def test_remove_a_table_passes_if_the_config_being_served_allows_it(db):
    db.lay_out(table(NAME, allowDestructive=True))
    db.insert(name=["Acme"])
    assert db.obstacles() == []


def test_remove_a_many_to_many_field_is_refused_while_it_links_rows(db):
    tags = table(NAME, id=2, name="tags")
    db.lay_out(table(NAME, field(2, "tags", "relationship", relatedTable="tags", relationType="many-to-many")), tags)
    db.insert("deals_tags", deal_id=[1], tag_id=[1])
    assert db.obstacles(table(NAME), tags) == [("deals_tags", "", 1)]
    assert db.obstacles(table(NAME, allowDestructive=True), tags) == []


def test_links_go_only_if_their_table_has_the_flag_now_or_goes_with_it(db):
    tags, link = table(NAME, id=2, name="tags"), {"relatedTable": "tags", "relationType": "many-to-many"}
    db.lay_out(table(NAME, field(2, "tags", "relationship", **link), allowDestructive=True), tags)
    db.insert("deals_tags", deal_id=[1], tag_id=[1])
    assert db.obstacles(table(NAME), tags) == db.obstacles(table(NAME, name="leads"), tags) == [("deals_tags", "", 1)]
    assert db.obstacles(tags) == []


def test_a_stored_field_that_becomes_computed_loses_its_values(deals):
    assert deals.obstacles(table(NAME, field(2, "note", "formula", formula="name"))) == [("deals", "note", 1)]


def test_a_refusal_names_table_column_and_count_but_no_value(db):
    db.lay_out(table(NAME))
    db.insert(name=["hunter2", "hunter2"])
    for changed in (field(1, "name", "integer"), field(1, "name", "json"), NAME | {"unique": True}):
        [obstacle] = map(str, db.plan(table(changed)).obstacles)
        assert obstacle.startswith('Table "deals", column "name"')
        assert "2 rows" in obstacle
        assert "hunter2" not in obstacle
