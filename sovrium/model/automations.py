"""Automations, what triggers them, and the action templates that they share."""

from .actions import ACTION, CONDITION, RETRY, STEPS, TIMEOUT
from .common import (
    AI_ACCESS,
    KEBAB,
    METHOD,
    SECRET,
    SECRET_MAP,
    TEXT_OR_MAP,
    cites,
    cites_if_any,
    kebab,
    mentions,
    permission,
    role,
)
from .notation import (
    FILLED,
    FLAG,
    INTEGER,
    MAP,
    TEXT,
    TEXTS,
    about,
    choice,
    define,
    either,
    integer,
    marked,
    matching,
    record,
    some,
    tagged,
)

_WEBHOOK = {
    "method!": either(METHOD, some(METHOD)),
    "secret": SECRET,
    "respondImmediately": FLAG,
    "auth": record(
        {
            "type!": choice("bearer apiKey hmac basic"),
            "token key secret password": SECRET,
            "algorithm header username prefix": TEXT,
        }
    ),
    "response": record({"statusCode status": INTEGER, "body": TEXT_OR_MAP, "headers": SECRET_MAP}),
    "requestSchema querySchema": MAP,
    "rateLimit": record({"maxRequests windowSeconds window": INTEGER}),
    "deduplicationKey": TEXT,
    "deduplicationWindow": INTEGER,
}
_TRIGGERS = {
    "record": {
        "table!": cites_if_any("table", FILLED),
        "events!": some(choice("create update delete")),
        "watchFields": some(TEXT),
        "condition": CONDITION,
    },
    "cron": {
        "expression!": marked("cron", about("Five or six fields, such as '0 9 * * 1-5'.", TEXT)),
        "timezone": marked("timezone", TEXT),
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
        "filter": record({"topLevelOnly repliesOnly mentionsOnly": FLAG}),
        "respectReadPermissions": FLAG,
    },
}
_TRIGGER = define(
    "Trigger", about("What starts the automation.", marked("trigger", tagged("type", "trigger type", _TRIGGERS)))
)

AUTOMATION = record(
    {
        "name!": kebab(100),
        "label description": TEXT,
        "enabled": FLAG,
        "trigger": _TRIGGER,
        "triggers": about("Several triggers, in releases after Sovrium 0.18.", some(_TRIGGER)),
        "actions!": about("The steps, in order.", marked("unique", STEPS, ["name"])),
        "retry": RETRY,
        "timeout": TIMEOUT,
        "concurrency": record({"limit": integer(1, 50)}),
        "tags": TEXTS,
        "permissions": record({"trigger": permission(roles="with roles")}),
        "aiAccess": AI_ACCESS,
    }
) | {"if": {"required": ["triggers"]}, "else": {"required": ["trigger"]}}

_TEMPLATE_NAME = matching("^(?!ref$)[a-z][a-z0-9-]*$", "a kebab-case name other than ref", 100)
ACTION_TEMPLATE = record({"name!": _TEMPLATE_NAME, "action!": ACTION, "variables": MAP, "aiAccess": AI_ACCESS})
