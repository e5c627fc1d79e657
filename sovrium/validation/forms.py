"""Cross-checks of the root `forms`."""

from __future__ import annotations

from datetime import UTC, datetime

from sovrium.findings import quoted

from .index import Names, duplicates, fault
from .tables import comparisons

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sovrium.walk import Node

    from .index import Findings, Index, Table

_ORDERING = ("gt", "gte", "lt", "lte")
_ORDERED_INPUTS = (None, "number", "date", "datetime", "rating")
_ORDERED_COLUMNS = (None, "integer", "decimal", "date", "datetime", "time", "duration", "formula", "computed")


def submissions_have_somewhere_to_go(index: Index) -> Findings:
    for form in index.root["forms"]:
        target = form["submitTo"]
        columns = [field["column"] for field in form["fields"] if "column" in field]
        if target and "table" not in target:
            if columns:
                yield fault(target, "Missing key 'table', which a form with a table-field needs.")
            elif "automation" not in target and target["storeSubmission"].value is False:
                yield fault(target, "Missing key. With storeSubmission: false, it needs a table or an automation.")
        yield from index.table(target["table"]).fields.check(*columns, *target["mapping"].members())


def steps_and_conditions_cite_the_form(index: Index) -> Findings:
    for form in index.root["forms"]:
        inputs = {field: field["column" if "column" in field else "name"] for field in form["fields"]}
        inputs = {field: name for field, name in inputs.items() if field["kind"].text != "section"}
        yield from duplicates(inputs.values(), "form field")
        complete = bool(inputs) and all(name.text for name in inputs.values())
        fields = Names("form field", {name.text or "": field for field, name in inputs.items()}, complete)
        steps = Names.of("step", form["steps"], "id")
        conditions = [part[key] for part in form["fields"] for key in ("visibleWhen", "requiredWhen", "disabledWhen")]
        for step in form["steps"]:
            yield from fields.check(*step["fields"])
            yield from steps.check(*(jump["goTo"] for jump in step["goToWhen"]))
            conditions += [step["visibleWhen"], *(jump["when"] for jump in step["goToWhen"])]
        for group in form["fieldGroups"]:
            yield from fields.check(*group["fields"], notice=True)
            conditions.append(group["visibleWhen"])
        for condition in conditions:
            yield from _check_condition(condition, fields, index.table(form["submitTo"]["table"]))


def _check_condition(condition: Node, fields: Names, table: Table) -> Findings:
    for test in comparisons(condition):
        yield from fields.check(test["field"])
        field = fields[test["field"].text]
        ordered = field["inputType"].text in _ORDERED_INPUTS and table.stores(field["column"].text) in _ORDERED_COLUMNS
        if test["operator"].text in _ORDERING and not ordered:
            yield fault(
                test["operator"], f"The operator {quoted(test['operator'].text)} needs a number or a date field."
            )


def public_forms_know_no_user(index: Index) -> Findings:
    for form in index.root["forms"]:
        if "access" not in form or form["access"]["require"].text == "all":
            for value in (*form["prefill"].members(), *(field["defaultValue"] for field in form["fields"])):
                if "$user." in (value.text or ""):
                    yield fault(value, "A public form has no $user. Require sign-in with access.require.")


def forms_open_before_they_close(index: Index) -> Findings:
    for form in index.root["forms"]:
        moments = []
        for bound in (form["availability"]["opensAt"], form["availability"]["closesAt"]):
            if bound.text is not None:
                try:
                    moment = datetime.fromisoformat(bound.text)
                    moments.append(moment.replace(tzinfo=moment.tzinfo or UTC))
                except ValueError:
                    yield fault(bound, "Expected an ISO 8601 date and time, such as 2030-01-31T09:00:00Z.")
        if len(moments) == 2 and moments[0] >= moments[1]:
            yield fault(form["availability"]["closesAt"], "closesAt must come after opensAt.")


CHECKS = (
    submissions_have_somewhere_to_go,
    steps_and_conditions_cite_the_form,
    public_forms_know_no_user,
    forms_open_before_they_close,
)
