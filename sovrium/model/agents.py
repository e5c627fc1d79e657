"""AI agents that act inside the app."""

from .common import KEBAB, PERMISSION, SLUG, cites, role
from .notation import FILLED, FLAG, MAP, POSITIVE, TEXT, choice, list_of, marked, number, record, some

_ROLE = role(FILLED, roles="always")
_ACTIONS = choice(
    "record.read record.list record.create record.update record.delete "
    "state.get state.set state.increment state.delete state.list "
    "http.request ai.generate ai.classify ai.extract code.runTypescript email.send "
    "auth.createUser auth.assignRole auth.banUser auth.unbanUser "
    "file.upload file.download file.delete file.list file.getMetadata"
)
_APPROVAL = record(
    {
        "mode": choice("none all selective"),
        "required": list_of(FILLED),
        "timeout": POSITIVE,
        "escalation": record({"after!": POSITIVE, "to!": _ROLE}),
    }
)
_MEMORY = record(
    {
        "conversation": record({"enabled summarize": FLAG, "windowSize": POSITIVE}),
        "knowledge": record(
            {
                "enabled": FLAG,
                "sources": list_of(FILLED),
                "retrievalLimit": POSITIVE,
                "similarityThreshold": number(0, 1),
            }
        ),
        "facts": record({"enabled": FLAG, "maxFacts": POSITIVE, "namespace": KEBAB}),
    }
)
_KNOWLEDGE = record(
    {
        "tables": list_of(record({"table!": cites("table", FILLED), "fields!": some(FILLED), "filter": MAP})),
        "documents": list_of(record({"path! label": FILLED})),
    }
)

AGENT = record(
    {
        "name!": SLUG,
        "role!": _ROLE,
        "systemPrompt! model": FILLED,
        "temperature": number(0, 1),
        "maxTokens": POSITIVE,
        "instructions": list_of(FILLED),
        "enabled": FLAG,
        "approval": _APPROVAL,
        "tools": record({"tables!": some(cites("table", FILLED)), "actions!": some(_ACTIONS)}),
        "limits": record({"maxActionsPerMinute maxTokensPerDay maxConcurrentTasks": POSITIVE}),
        "memory": _MEMORY,
        "permissions": record({"type!": choice("agent"), "trigger": PERMISSION, "emailDomain": TEXT}),
        "schedule": record(
            {"cron!": marked("cron", FILLED), "timezone": marked("timezone", FILLED), "taskPrompt!": FILLED}
        ),
        "knowledge": _KNOWLEDGE,
        "mcp": record({"allowedTools": list_of(FILLED)}),
    }
)
