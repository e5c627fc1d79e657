"""Cross-checks of components: what each type needs of its own keys, and of the page around it."""

from __future__ import annotations

import re
from itertools import groupby

from sovrium.findings import quoted
from sovrium.model.releases import V26
from sovrium.walk import Node

from .citations import check_field
from .index import Names, duplicates, fault
from .pages import allowed_values

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .index import Findings, Index

_TIMELINE_FIELDS = ("startField", "endField", "labelField", "groupBy", "colorField")
_SET_BY_THE_SIDEBAR = ("href", "class", "className", "aria-current", "aria-expanded", "aria-controls")
_EASINGS = ("linear", "ease", "ease-in", "ease-out", "ease-in-out")


def _form(index: Index, form: Node) -> Findings:
    if form.path[0] == "pages" and len(form.path) == 4:  # Sovrium looks no deeper into a page for these
        if "formRef" in form:
            yield from index.names["form"].check(form["formRef"])
            for key in ("dataSource", "fields", "fieldGroups", "wizard"):
                if key in form:
                    yield fault(form[key], f"A form with formRef takes its {key} from that form.")
        else:
            fields = Names.listed("form field", [field["field"].text or "" for field in form["fields"]])
            for step in form["wizard"]["steps"]:
                yield from fields.check(*step["fields"], notice=form["type"].text != "form")
    for field in form["fields"] if "endpoint" in form and index.is_v26 else ():
        if "control" not in field:
            yield fault(field, "Missing key 'control', which each field of a form with an endpoint needs.")


def _table(_: Index, table: Node) -> Findings:
    further = list(table["groupBy"]["thenBy"])
    if len(further) > 2:
        yield fault(table["groupBy"]["thenBy"], "Expected at most 2 items for 'thenBy'.")
    yield from duplicates((level["field"] for level in (table["groupBy"], *further)), "field to group by")


def _timeline(index: Index, timeline: Node) -> Findings:
    for key in _TIMELINE_FIELDS:
        yield from check_field(index, timeline["props"][key], V26)


def _tabs(_: Index, tabs: Node) -> Findings:
    if "panels" in tabs and "children" in tabs and len([*tabs["panels"]]) != len([*tabs["children"]]):
        yield fault(tabs["panels"], "Tabs with children need one of them for each of their panels.")


def _select(_: Index, select: Node) -> Findings:
    for option in select["options"]:
        if select["native"].value is True and "icon" in option:
            yield fault(option["icon"], "An option of a native select cannot have an icon.")
        if "emptyOption" in select and option["value"].text == "":
            yield fault(option["value"], "With emptyOption, no option can have an empty value.")


def _filter_bar(_: Index, bar: Node) -> Findings:
    fields = Names.of("field", bar["fields"], "name", " among the filter bar's fields")
    yield from fields.check(*(condition["field"] for condition in bar["conditions"]))


def _code_editor(_: Index, editor: Node) -> Findings:
    least, most = editor["minLines"].number, editor["maxLines"].number
    if least and most and most < least:
        yield fault(editor["maxLines"], "maxLines cannot be below minLines.")


def _container(_: Index, container: Node) -> Findings:
    if "repeat" in container and container.path[0] == "pages":
        around = [*container.ancestors()][1:]
        if any("repeat" in node for node in around):
            yield fault(container["repeat"], "A container with repeat cannot stand inside another.")
        elif not any(node["type"].text == "drawer" and "dataSource" in node for node in around):
            yield fault(container["repeat"], "repeat works only among the children of a drawer with a dataSource.")


def _link(_: Index, link: Node) -> Findings:
    sides = [link["activeWhen"][key].text for key in ("value", "equals")]
    if all(side is not None and not re.search(r"\$[A-Za-z]", side) for side in sides):
        yield fault(
            link["activeWhen"], "activeWhen compares two fixed texts. Make one a reference, such as $query.tab."
        )


def _swatch(index: Index, swatch: Node) -> Findings:
    if swatch["variant"].text == "curve" and not (swatch["token"].text or "").startswith("cubic-bezier("):
        declared = [str(each.path[-1]) for each in index.root["design"]["motion"]["easings"].members()]
        # Sovrium has easings of its own, whose names are not known.
        yield from Names.listed("easing", [*declared, *_EASINGS]).check(swatch["token"], notice=True)


def _sidebar(_: Index, sidebar: Node) -> Findings:
    """A run of groups with one `landmark` is one landmark, and so is each other group that has a label."""
    names = []
    for landmark, run in groupby(sidebar["groups"], lambda group: group["landmark"].text):
        groups = list(run)
        names += [groups[0]["landmark"]] if landmark else [group["label"] for group in groups]
    yield from duplicates(names, "landmark")
    for item in (item for group in sidebar["groups"] for item in group["items"]):
        # To a rule of the model, a key that is false is absent.
        if item["defaultExpanded"].value is False and "children" not in item and "source" not in item:
            yield fault(item, "Missing key. With defaultExpanded, it needs children or source.")


_BY_TYPE: dict[str | None, Callable[[Index, Node], Findings]] = {
    "form": _form,
    "data-form": _form,
    "table": _table,
    "data-table": _table,
    "timeline": _timeline,
    "data-timeline": _timeline,
    "tabs": _tabs,
    "select": _select,
    "filter-bar": _filter_bar,
    "code-editor": _code_editor,
    "container": _container,
    "link": _link,
    "swatch": _swatch,
    "sidebar": _sidebar,
}


def components_are_sound(index: Index) -> Findings:
    for component in index.marked("component"):
        kind = component["type"].text
        if check := _BY_TYPE.get(kind):
            yield from check(index, component)
        if kind in ("form", "specimen") and "component" in component.path:
            yield fault(component["type"], f"A specimen cannot show a {kind}.")


def named_components_place_no_others(index: Index) -> Findings:
    for name in index.marked("placement"):
        if name.path[0] == "components":
            yield fault(name, "An item of the root `components` cannot place another. Only a page can.")


def sidebar_entries_keep_their_attributes(index: Index) -> Findings:
    for props in index.marked("sidebar props"):
        for key in _SET_BY_THE_SIDEBAR:
            if key in props:
                yield fault(props[key], f"The sidebar sets {key} itself, so it cannot be given here.")


def visibility_can_be_decided(index: Index) -> Findings:
    for visibility in index.marked("visibility"):
        for key, twin in (("declares", "unlessDeclares"), ("runtime", "unlessRuntime")):
            if visibility[key] and visibility[key].value == visibility[twin].value:
                yield fault(visibility[twin], f"{key} and {twin} name the same thing, so the component never shows.")
        if page := index.page_of(visibility):
            yield from _check_record(index, visibility["record"])
            yield from _check_query(index.names_of_page(page, "query"), visibility["query"])


def _check_record(index: Index, condition: Node) -> Findings:
    if not condition:
        return
    around = list(condition.ancestors())
    if any("repeat" in node for node in around):
        yield fault(condition, "visibility.record cannot be used at or under a container with repeat.")
    elif not any("dataSource" in node or "collection" in node for node in around):
        yield fault(condition, "visibility.record needs a dataSource on the page, or on a component around this one.")
    elif tables := index.records_around(condition):
        yield from tables[0].shown.check(condition["field"], notice=True)


def _check_query(queries: Names, condition: Node) -> Findings:
    yield from queries.check(condition["name"])
    if query := queries[condition["name"].text]:
        values = allowed_values(query)
        for value in (condition["eq"], condition["neq"], *condition["in"], *condition["notIn"]):
            yield from values.check(value if value.number is None else Node(str(value.number), value.path))


def channels_carry_what_is_asked_of_them(index: Index) -> Findings:
    published: dict[object, list[Node]] = {}
    for publisher in index.marked("publisher"):
        published.setdefault((publisher.path[:2], publisher["bindTo"].text), []).append(publisher["param"])
    for params in published.values():
        yield from duplicates(params, "param on one bindTo channel")
    for shared in index.marked("subscriber"):
        channel = shared.parent["bindTo"].text if shared.parent else None
        params = published.get((shared.path[:2], channel), [])
        if params and all(params):  # a filter bar has no param, and publishes whichever fields its user picks
            known = Names.listed("param", [each.text or "" for each in params], f" on the channel {quoted(channel)}")
            yield from known.check(*shared["params"])


CHECKS = (
    components_are_sound,
    named_components_place_no_others,
    sidebar_entries_keep_their_attributes,
    visibility_can_be_decided,
    channels_carry_what_is_asked_of_them,
)
