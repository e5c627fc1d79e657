"""Automations, what triggers them, and the action templates that they share."""

from .actions import CONDITION, RETRY, STATUS, STEPS, TIMEOUT, action
from .common import AI_ACCESS, KEBAB, METHOD, SECRET, SECRET_MAP, TEXT_OR_MAP, cites, kebab, mentions, permission, role
from .notation import FILLED, FLAG, MAP, POSITIVE, TEXT, TEXTS, any_of, choice, integer, matching, not_both, some
from .releases import NEWER
from .shapes import Either, Marked, Named, Only, Record, Shape, Tagged

_WEBHOOK = {
    "method!": Either(METHOD, some(METHOD)),
    "secret": SECRET,
    "respondImmediately": FLAG,
    "auth": Record(
        {
            "type!": choice("bearer apiKey hmac basic"),
            "token key secret password": SECRET,
            "algorithm header username prefix": TEXT,
        }
    ),
    "response": Record({"statusCode status": STATUS, "body": TEXT_OR_MAP, "headers": SECRET_MAP}),
    "requestSchema querySchema": MAP,
    "rateLimit": Record({"maxRequests windowSeconds window": POSITIVE}),
    "deduplicationKey": TEXT,
    "deduplicationWindow": POSITIVE,
}
_TRIGGERS: dict[str, dict[str, Shape]] = {
    "record": {
        "table!": cites("table", FILLED, checked="if any"),
        "events!": some(choice("create update delete")),
        "watchFields": some(TEXT),
        "condition": CONDITION,
    },
    "cron": {
        "expression!": Marked("cron", TEXT),
        "timezone": Marked("timezone", TEXT),
    },
    "webhook": _WEBHOOK,
    "auth": {"events!": some(choice("signUp signIn signOut passwordReset emailVerified"))},
    "form": {"form!": cites("form", KEBAB)},
    "manual": {"label": TEXT, "inputSchema": MAP, "requiredRole": role()},
    "automation-call": {"inputSchema": MAP},
    "automation-failure": {"automations": some(cites("automation", KEBAB))},
    "comment": {
        "table!": mentions("table", FILLED),
        "when": choice("approved created any"),
        "filter": Record({"topLevelOnly repliesOnly mentionsOnly": FLAG}, not_both("topLevelOnly repliesOnly")),
        "respectReadPermissions": FLAG,
    },
}
_TRIGGER = Named("Trigger", lambda: Marked("trigger", Tagged("type", "trigger type", _TRIGGERS)))

AUTOMATION = Record(
    {
        "name!": kebab(100),
        "label description": TEXT,
        "enabled": FLAG,
        "trigger": _TRIGGER,
        "triggers": Only(NEWER, some(_TRIGGER)),
        "actions!": STEPS,
        "retry": RETRY,
        "timeout": TIMEOUT,
        "concurrency": Record({"limit": integer(1, 50)}),
        "tags": TEXTS,
        "permissions": Record({"trigger": permission(roles="with roles")}),
        "aiAccess": AI_ACCESS,
    },
    any_of("trigger triggers"),
)

_TEMPLATE_NAME = matching("^(?!ref$)[a-z][a-z0-9-]*$", "a kebab-case name other than ref", 100)
ACTION_TEMPLATE = Record({"name!": _TEMPLATE_NAME, "action!": action("name"), "variables": MAP, "aiAccess": AI_ACCESS})
