"""Cross-checks of automations, their triggers and their actions."""

from __future__ import annotations

import re

from .index import duplicates, fault

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sovrium.walk import Node

    from .index import Findings, Index

_NUMERIC_TOKENS = ("yyyy", "YYYY", "MM", "dd", "DD", "HH", "mm", "ss")
_NAME_TOKENS = ("MMMM", "MMM", "EEEE", "EEE")


def steps_have_distinct_names(index: Index) -> Findings:
    """Steps inside loops and branches count too, since all results of a run share one set of names."""
    names: dict[str | int, list[Node]] = {}
    for step in index.marked("action"):
        if step.path[0] == "automations":
            names.setdefault(step.path[1], []).append(step["name"])
    for each in names.values():
        yield from duplicates(each, "step name")


def date_patterns_have_known_tokens(index: Index) -> Findings:
    for pattern, numeric in index.marks["date pattern"]:
        tokens = _NUMERIC_TOKENS if numeric else _NAME_TOKENS + _NUMERIC_TOKENS
        rest = re.sub("|".join(("'[^']*+'", *tokens)), "", pattern.text or "")
        if re.search("[a-zA-Z]", rest) and "{{" not in rest and "$" not in rest:
            yield fault(pattern, f"Expected a date pattern made of {' '.join(tokens)}. Put other letters in 'quotes'.")


def analytics_is_on_when_needed(index: Index) -> Findings:
    if index.lacks("analytics") or index.root["analytics"].value is False:
        for action in index.marked("action"):
            if action["type"].text == "analytics" and action.path[0] == "automations":
                yield fault(action["type"], "An analytics action needs `analytics` at the root of the config.")


def triggers_are_sound(index: Index) -> Findings:
    for trigger in index.marked("trigger"):
        yield from index.table(trigger["table"]).columns.check(*trigger["watchFields"])


def only_manual_automations_are_offered_to_ai(index: Index) -> Findings:
    for automation in index.root["automations"]:
        types = {trigger["type"].text for trigger in (automation["trigger"], *automation["triggers"])} - {None}
        if automation["aiAccess"].value not in (None, False) and types and "manual" not in types:
            yield fault(automation["aiAccess"], "Only an automation with a manual trigger can have aiAccess.")


CHECKS = (
    steps_have_distinct_names,
    date_patterns_have_known_tokens,
    analytics_is_on_when_needed,
    triggers_are_sound,
    only_manual_automations_are_offered_to_ai,
)
