"""Cross-checks of fields: their own keys against each other, and where their relationships lead."""

from __future__ import annotations

import re

from sovrium.findings import quoted
from sovrium.walk import Node

from .index import Names, cycle, duplicates, fault
from .references.options import check_options
from .tables import comparisons

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .index import Findings, Index, Table

_SUMMABLE = ("integer", "decimal", "currency", "percentage", "duration")
_AGGREGABLE = {"sum": _SUMMABLE, "avg": _SUMMABLE, "min": (*_SUMMABLE, "date"), "max": (*_SUMMABLE, "date")}


def bounds_are_in_order(index: Index) -> Findings:
    for table in index.tables:
        for field in table.of_type("integer decimal percentage currency"):
            least, most = field["min"].number, field["max"].number
            if least is not None and most is not None and least > most:
                yield fault(field["min"], "A field's min cannot be above its max.")


def options_are_sound(index: Index) -> Findings:
    for table in index.tables:
        for field in table.of_type("single-select multi-select status"):
            values = [option["value"] or option for option in field["options"]]
            yield from duplicates(values, "option")
            if values and (field["maxSelections"].number or 0) > len(values):
                yield fault(field["maxSelections"], "maxSelections cannot be above the number of options.")
            yield from table.options(field["name"].text).check(field["default"], *field["default"], notice=True)


def prompts_use_source_fields(index: Index) -> Findings:
    for table in index.tables:
        for field in table.of_type("ai-generate"):
            sources = {source.text or "": source for source in field["sourceFields"]}
            used = dict.fromkeys(re.findall(r"\{\{\s*+(\w++)\s*+\}\}", field["prompt"].text or ""))
            known = Names("source field", sources, bool(sources), " in the prompt")
            yield from known.check(*(Node(name, field["prompt"].path) for name in used))


def relationships_are_sound(index: Index) -> Findings:
    needs = {}
    for table in index.tables:
        for field in table.of_type("relationship"):
            target = field["relatedTable"]
            far = index.table(target)
            yield from far.columns.check(field["displayField"], field["relatedField"], notice=True)
            if field["relationType"].text == "one-to-many":  # the key is then a column of the other table
                yield from far.columns.check(field["foreignKey"], notice=True)
            holds_key = field["relationType"].text in (None, "many-to-one")
            if (
                holds_key
                and field["required"].value is not False
                and table.name
                and target.text
                and target.text != table.name
            ):
                needs[table.name, target.text] = target
    yield from cycle(needs, "relationships", " Give one of these fields `required: false`.")


def computed_fields_reach_a_table(index: Index) -> Findings:
    incoming: dict[str | None, dict[str, Table]] = {}
    for table in index.tables:
        for link in table.of_type("relationship"):
            incoming.setdefault(link["relatedTable"].text, {})[link["name"].text or ""] = table
    for table in index.tables:
        if computed := table.of_type("lookup rollup count"):
            links = {field["name"].text or "": field for field in table.of_type("relationship")}
            known = Names("relationship field", links, table.fields.complete, table.fields.owner)
            for field in computed:
                yield from _check_computed(index, field, known, incoming.get(table.name, {}))


def _check_computed(index: Index, field: Node, links: Names, incoming: dict[str, Table]) -> Findings:
    through, wanted = field["relationshipField"], field["relatedField"]
    if link := links[through.text]:
        far = index.table(link["relatedTable"])
        if wanted.text != "id":
            yield from far.fields.check(wanted)
    elif field["type"].text == "lookup" and through.text in incoming:
        far = incoming[through.text]
        yield from far.fields.check(wanted)
    else:
        yield from links.check(through)
        return
    for test in comparisons(field["filters"]):
        yield from far.columns.check(test["field"], notice=True)
        yield from check_options(far, test)
    aggregation = (field["aggregation"].text or "").lower()
    takes = _AGGREGABLE.get(aggregation)
    if takes and far.stores(wanted.text) and far.fields[wanted.text]["type"].text not in takes:
        yield fault(
            wanted, f"A rollup's {quoted(aggregation)} needs a field of one of these types: {', '.join(takes)}."
        )


CHECKS = (
    bounds_are_in_order,
    options_are_sound,
    prompts_use_source_fields,
    relationships_are_sound,
    computed_fields_reach_a_table,
)
