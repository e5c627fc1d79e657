"""Tables, with their keys, views, permissions and webhooks."""

from __future__ import annotations

from .common import (
    AI_ACCESS,
    COMPARED_VALUE,
    DIRECTION,
    FIELD,
    FILTER,
    PERMISSION,
    SECRET,
    SNAKE,
    URL,
    cites,
    field,
    mentions,
    permission,
    role,
    usually,
)
from .fields import TABLE_FIELD
from .notation import (
    FILLED,
    FLAG,
    NUMBER,
    POSITIVE,
    TEXT,
    TEXTS,
    about,
    choice,
    define,
    either,
    integer,
    list_of,
    matching,
    record,
    ref,
    some,
    tagged,
    text,
    when_key,
)

_CHECKED = define("TablePermission", permission(roles="with auth", groups=True))
_GROUPS_CHECKED = define("FieldPermission", permission(groups=True))
_PERMISSIONS = record(
    {
        "read comment create update delete": _CHECKED,
        "permanentDelete restore": _GROUPS_CHECKED,
        "fields": list_of(record({"field!": TEXT, "read write": _GROUPS_CHECKED}), unique="field"),
        "inherit": cites("table", FILLED),
        "override": record(
            {
                "read comment create update delete permanentDelete restore": PERMISSION,
                "admin": record({"read create update delete": PERMISSION}),
            }
        ),
    },
    "Who may do what: all, authenticated, or a list of roles.",
)

_PREDICATE = define(
    "RowPredicate",
    when_key(
        "conditions",
        record({"logic": choice("and or"), "conditions!": some(ref("RowPredicate"))}),
        record({"field!": field(FILLED), "operator!": choice("eq neq in"), "value!": COMPARED_VALUE}),
    ),
)

_VIEW = record(
    {
        "id!": either(NUMBER, matching("^[a-z0-9_-]+$", "lower-case letters, digits, _ and -")),
        "name!": text(1, 100),
        "query": TEXT,
        "materialized refreshOnMigration isDefault": FLAG,
        "filters": FILTER,
        "sorts": list_of(record({"field!": TEXT, "direction!": DIRECTION})),
        "fields": TEXTS,
        "groupBy": record({"field!": TEXT, "direction": DIRECTION}),
        "permissions": when_key(
            "public",
            record({"public!": {"type": "boolean", "enum": [True]}}),
            record({"read": PERMISSION, "write": some(role())}),
        ),
    }
)

_WEBHOOK = record(
    {
        "name!": FILLED,
        "url!": URL,
        "events!": some(choice("create update delete")),
        "enabled": FLAG,
        "auth": tagged(
            "type",
            "webhook auth type",
            {
                "hmac": {"secret!": SECRET, "algorithm": choice("sha256 sha1"), "header": TEXT},
                "apiKey": {"key!": SECRET, "header": TEXT},
                "bearer": {"token!": SECRET},
            },
        ),
        "retry": record(
            {"maxAttempts!": integer(0), "backoff": choice("exponential fixed"), "initialDelay maxDelay": POSITIVE}
        ),
        "payload": record({"includeFields excludeFields": TEXTS, "includePreviousValues includeMetadata": FLAG}),
    }
)

_COMMENTS = record(
    {
        "guestComments guestEmailRequired threading readTracking": FLAG,
        "moderation": either(FLAG, choice("auto manual auth-required")),
        "autoApprove": record({"authenticated previouslyApproved": FLAG}),
        "spamProtection": record(
            {"honeypot": FLAG, "rateLimitPerIp maxLinksBeforeModeration": NUMBER, "blockedWords": TEXTS}
        ),
    }
)

_FOREIGN_KEY = record(
    {
        "name!": TEXT,
        "fields!": some(FIELD),
        "referencedFields!": some(TEXT),
        "referencedTable!": mentions("table"),
        "onDelete onUpdate": choice("cascade set-null restrict no-action"),
    }
)

TABLE = record(
    {
        "id": about("Identifies the table across renames. Write it out, and never reuse it.", either(POSITIVE, FILLED)),
        "name!": matching("^[a-zA-Z][a-zA-Z0-9_ -]*$", "a letter, then letters, digits, _, - or spaces", 63),
        "fields!": about(
            "The columns. Every table also has id, created_at, updated_at and deleted_at.",
            some(TABLE_FIELD, unique="name id"),
        ),
        "primaryKey": record(
            {
                "type!": usually("auto-increment uuid text bigserial composite"),
                "field": field(SNAKE),
                "fields": list_of(FILLED, unique="."),
            }
        ),
        "indexes": list_of(
            record({"name!": SNAKE, "fields!": some(FILLED), "unique": FLAG, "where": FILLED}), unique="name"
        ),
        "unique": list_of(record({"fields!": some(FIELD)})),
        "foreignKeys": list_of(_FOREIGN_KEY),
        "constraints": list_of(record({"name!": SNAKE, "check!": FILLED})),
        "views": list_of(_VIEW, unique="id"),
        "permissions": _PERMISSIONS,
        "rowLevelPermissions": record({"read write create delete": record({"when!": _PREDICATE})}),
        "allowDestructive": about("Lets a migration drop a column, and the data in it. The user decides this.", FLAG),
        "allowForceDelete": FLAG,
        "webhooks": list_of(_WEBHOOK, unique="name"),
        "comments": _COMMENTS,
        "aiAccess": AI_ACCESS,
    }
)
