"""Cross-checks of automations, their triggers and their actions."""

from __future__ import annotations

from .index import fault

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .index import Findings, Index

# Props of which an action needs at least one, by its type and operator.
_ONE_OF = {
    ("record", "read"): ("id", "filter"),
    ("delay", "wait"): ("duration", "until"),
    ("webhook", "send"): ("event", "method", "body", "headers"),
    ("file", "parseCsv"): ("key", "source"),
    ("file", "extractText"): ("key", "source"),
    ("file", "transformImage"): ("key", "source"),
    ("file", "compress"): ("keys", "files"),
}


def actions_have_the_props_they_need(index: Index) -> Findings:
    for action in index.marked("action"):
        kind, props = (action["type"].text or "", action["operator"].text or ""), action["props"]
        if not props:
            continue
        if (keys := _ONE_OF.get(kind)) and not any(key in props for key in keys):
            yield fault(props, f"Missing key: {'.'.join(kind)} needs one of {', '.join(keys)}.")
        if kind == ("delay", "wait") and "duration" in props and "until" in props:
            yield fault(props, "delay.wait takes duration or until, not both.")
        if kind == ("data", "aggregate") and props["function"].text != "count" and "field" not in props:
            yield fault(props, "Missing key 'field', which data.aggregate needs unless it counts.")


def analytics_is_on_when_needed(index: Index) -> Findings:
    if index.lacks("analytics") or index.root["analytics"].value is False:
        for action in index.marked("action"):
            if action["type"].text == "analytics" and action.path[0] == "automations":
                yield fault(action["type"], "An analytics action needs `analytics` at the root of the config.")


def triggers_are_sound(index: Index) -> Findings:
    for trigger in index.marked("trigger"):
        yield from index.table(trigger["table"]).columns.check(*trigger["watchFields"])
        if trigger["filter"]["topLevelOnly"].value is True and trigger["filter"]["repliesOnly"].value is True:
            yield fault(trigger["filter"], "A comment filter takes topLevelOnly or repliesOnly, not both.")


def only_manual_automations_are_offered_to_ai(index: Index) -> Findings:
    for automation in index.root["automations"]:
        types = {trigger["type"].text for trigger in (automation["trigger"], *automation["triggers"])} - {None}
        if automation["aiAccess"].value not in (None, False) and types and "manual" not in types:
            yield fault(automation["aiAccess"], "Only an automation with a manual trigger can have aiAccess.")


CHECKS = (
    actions_have_the_props_they_need,
    analytics_is_on_when_needed,
    triggers_are_sound,
    only_manual_automations_are_offered_to_ai,
)
