"""The database layer on the field types and spellings of release 0.26."""

import json

from tests.sovrium.database.databases import Ours, field, table
from tests.support import SHARED, needs_shared


def test_moving_to_the_later_spellings_keeps_the_rows_and_the_rules(ours):
    stage, number = field(1, "stage", "status"), field(2, "number", "autonumber")
    kind = field(3, "kind", "single-select")
    ours.lay_out(table(stage | {"options": [{"value": "New"}]}, number | {"startFrom": 100}, kind | {"options": ["a"]}))
    ours.insert(stage=["New"], number=[100], kind=["a"])
    total = field(4, "total", "formula", formula="number", currency="EUR", precision=2)
    later = (
        stage | {"options": ["New"], "label": "Stage"},
        number,
        kind | {"options": [{"value": "a", "color": "#000000"}]},
    )
    assert ours.obstacles(table(*later, total)) == []
    assert ours.sql("SELECT stage, number, kind FROM deals") == [("New", 100, "a")]
    assert ours.obstacles(table(stage | {"options": ["Won"]}, *later[1:])) == [("deals", "stage", 1)]


@needs_shared
def test_the_tables_of_every_valid_later_config_can_be_created(tmp_path):
    cases = map(json.loads, (SHARED / "corpus/sovrium/later.jsonl").read_text("utf-8").splitlines())
    distinct = {json.dumps(case["config"].get("tables", [])) for case in cases if case["valid"]}
    assert len(distinct) > 3
    for number, tables in enumerate(distinct):
        Ours(tmp_path / f"{number}.db").lay_out(*json.loads(tables))
