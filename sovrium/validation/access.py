"""Cross-checks of `auth`, and of the agents that act under its roles."""

from __future__ import annotations

from sovrium.findings import quoted
from sovrium.model.names import BUILT_IN_ROLES

from .index import Names, fault

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .index import Findings, Index


def auth_is_there_when_needed(index: Index) -> Findings:
    if not index.lacks("auth"):
        return
    fields = [field for table in index.tables for field in table.of_type("user created-by updated-by")]
    triggers = [trigger for trigger in index.marked("trigger") if trigger["type"].text == "auth"]
    steps = [step for automation in index.root["automations"] for step in automation["actions"]]
    actions = [step for step in steps if step["type"].text in ("auth", "approval")]
    for noun, nodes in {"field": fields, "trigger": triggers, "action": actions}.items():
        for node in nodes:
            yield fault(node["type"], f"The {noun} type {quoted(node['type'].text)} needs an `auth` section.")
    for agent in index.root["agents"]:
        yield fault(agent, "An agent needs an `auth` section.")


def auth_is_consistent(index: Index) -> Findings:
    auth = index.root["auth"]
    strategies = [strategy["type"].text for strategy in auth["strategies"]]
    if auth["twoFactor"].value and strategies and all(each in ("magicLink", "oauth") for each in strategies):
        yield fault(auth["twoFactor"], "twoFactor needs the emailAndPassword strategy.")
    for role in auth["roles"]:
        if role["name"].text in BUILT_IN_ROLES:
            yield fault(role["name"], f"The role {quoted(role['name'].text)} is built in, and cannot be declared.")
        if ("defaultLanding" in role or "pickerLanding" in role) and index.lacks("auth", "landingPath"):
            yield fault(role, "A role with a landing URL needs auth.landingPath.")
    for group in auth["groups"]:
        if group["name"].text in index.names["role"].declared:
            yield fault(group["name"], f"A group cannot have the name of the role {quoted(group['name'].text)}.")


def approvals_are_sound(index: Index) -> Findings:
    for agent in index.root["agents"]:
        approval = agent["approval"]
        if actions := {action.text or "": action for action in agent["tools"]["actions"]}:
            yield from Names("action", actions, True, " among the agent's tools.actions").check(*approval["required"])
        after, timeout = approval["escalation"]["after"], approval["timeout"].number
        if after.number and timeout and after.number >= timeout:
            yield fault(after, "An escalation must come before the approval's timeout.")


def knowledge_is_text(index: Index) -> Findings:
    for agent in index.root["agents"]:
        for source in agent["knowledge"]["tables"]:
            table = index.table(source["table"])
            yield from table.fields.check(*source["fields"])
            for field in source["fields"]:
                if table.stores(field.text) not in (None, "text", "line"):
                    yield fault(field, f"An agent's knowledge takes text fields, and {quoted(field.text)} is not one.")


CHECKS = (auth_is_there_when_needed, auth_is_consistent, approvals_are_sound, knowledge_is_text)
