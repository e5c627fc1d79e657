"""AI agents that act inside the app."""

from .common import KEBAB, PERMISSION, SLUG, cites, role
from .notation import FILLED, FLAG, MAP, POSITIVE, TEXT, choice, needs, number, some, v18
from .shapes import ListOf, Marked, Record

_ROLE = role(FILLED, roles="always")
_ACTIONS = choice(
    "record.read record.create record.update record.delete "
    "state.get state.set state.increment state.delete state.list "
    "http.request ai.generate ai.classify ai.extract code.runTypescript email.send "
    "auth.createUser auth.assignRole auth.banUser auth.unbanUser "
    "file.upload file.download file.delete file.list file.getMetadata",
    v26="record.list",
)
_APPROVAL = Record(
    {
        "mode": choice("none all selective"),
        "required": ListOf(FILLED),
        "timeout": POSITIVE,
        "escalation": Record({"after!": POSITIVE, "to!": _ROLE}),
    },
    needs("mode=selective", "required"),
)
_MEMORY = Record(
    {
        "conversation": v18(Record({"enabled summarize": FLAG, "windowSize": POSITIVE})),
        "knowledge": Record(
            {
                "enabled": FLAG,
                "sources": ListOf(FILLED),
                "retrievalLimit": POSITIVE,
                "similarityThreshold": number(0, 1),
            }
        ),
        "facts": Record({"enabled": FLAG, "maxFacts": POSITIVE, "namespace": KEBAB}),
    }
)
_KNOWLEDGE = Record(
    {
        "tables": ListOf(Record({"table!": cites("table", FILLED), "fields!": some(FILLED), "filter": MAP})),
        "documents": ListOf(Record({"path! label": FILLED})),
    }
)

AGENT = Record(
    {
        "name!": SLUG,
        "role!": _ROLE,
        "systemPrompt! model": FILLED,
        "temperature": number(0, 1),
        "maxTokens": POSITIVE,
        "instructions": ListOf(FILLED),
        "enabled": FLAG,
        "approval": _APPROVAL,
        "tools": Record({"tables!": some(cites("table", FILLED)), "actions!": some(_ACTIONS)}),
        "limits": Record({"maxActionsPerMinute maxTokensPerDay maxConcurrentTasks": POSITIVE}),
        "memory": _MEMORY,
        "permissions": Record({"type!": choice("agent"), "trigger": PERMISSION, "emailDomain": v18(TEXT)}),
        "schedule": Record(
            {"cron!": Marked("cron", FILLED), "timezone": Marked("timezone", FILLED), "taskPrompt!": FILLED}
        ),
        "knowledge": _KNOWLEDGE,
        "mcp": Record({"allowedTools": ListOf(FILLED)}),
    }
)
