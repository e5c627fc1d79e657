"""Tables, with their keys, views, permissions and webhooks."""

from .common import (
    AI_ACCESS,
    CURRENT_USER,
    DIRECTION,
    FIELD,
    FILTER,
    LITERALS,
    PERMISSION,
    SECRET,
    SNAKE,
    cites,
    comparison,
    field,
    mentions,
    permission,
    role,
    usually,
)
from .fields import TABLE_FIELD
from .notation import (
    COUNT,
    FILLED,
    FLAG,
    NUMBER,
    POSITIVE,
    TEXT,
    TEXTS,
    choice,
    distinct,
    exactly,
    matching,
    not_both,
    some,
    text,
    v18,
)
from .shapes import Either, Keyed, ListOf, Marked, Named, Record, Shape, Tagged

_SQL = Marked("sql", FILLED)
_GROUPS_CHECKED = permission(groups=True)
_PERMISSIONS = Record(
    {
        "read comment create update delete": permission(roles="with auth", groups=True),
        "permanentDelete restore": v18(_GROUPS_CHECKED),
        "fields": distinct("field", ListOf(Record({"field!": TEXT, "read write": _GROUPS_CHECKED}))),
        "inherit": cites("table", FILLED),
        "override": Record(
            {
                "read comment create update delete": PERMISSION,
                "permanentDelete restore": v18(PERMISSION),
                "admin": Record({"read create update delete": PERMISSION}),
            }
        ),
    }
)

_VALUE = Either(*LITERALS, Record({"kind!": choice("currentUser")}, CURRENT_USER))
_PREDICATE: Shape = Named(
    "RowPredicate",
    lambda: Keyed(
        {"conditions": Record({"logic": choice("and or"), "conditions!": some(_PREDICATE)})},
        comparison(Record({"field!": field(FILLED), "operator!": choice("eq neq in"), "value!": _VALUE})),
    ),
)

_VIEW = Record(
    {
        "id!": Either(NUMBER, matching("^[a-z0-9_-]+$", "lower-case letters, digits, _ and -")),
        "name!": text(1, 100),
        "query": TEXT,
        "materialized refreshOnMigration isDefault": FLAG,
        "filters": FILTER,
        "sorts": ListOf(Record({"field!": TEXT, "direction!": DIRECTION})),
        "fields": TEXTS,
        "groupBy": Record({"field!": TEXT, "direction": DIRECTION}),
        "permissions": Keyed(
            {"public": Record({"public!": exactly(True)})}, Record({"read": PERMISSION, "write": v18(some(role()))})
        ),
    }
)

_WEBHOOK = Record(
    {
        "name!": FILLED,
        "url!": matching(r"^[hH][tT][tT][pP][sS]?://[^\s/?#]+([/?#]|$)", "an http or https URL"),
        "events!": some(choice("create update delete")),
        "enabled": FLAG,
        "auth": Tagged(
            "type",
            "webhook auth type",
            {
                "hmac": {"secret!": SECRET, "algorithm": choice("sha256 sha1"), "header": TEXT},
                "apiKey": {"key!": SECRET, "header": TEXT},
                "bearer": {"token!": SECRET},
            },
        ),
        "retry": Record(
            {"maxAttempts!": COUNT, "backoff": choice("exponential fixed"), "initialDelay maxDelay": POSITIVE}
        ),
        "payload": Record(
            {"includeFields excludeFields": TEXTS, "includePreviousValues includeMetadata": FLAG},
            not_both("includeFields excludeFields"),
        ),
    }
)

_COMMENTS = Record(
    {
        "guestComments guestEmailRequired threading readTracking": FLAG,
        "moderation": Either(v18(FLAG), choice("auto manual auth-required")),
        "autoApprove": Record({"authenticated previouslyApproved": FLAG}),
        "spamProtection": Record(
            {"honeypot": FLAG, "rateLimitPerIp maxLinksBeforeModeration": NUMBER, "blockedWords": TEXTS}
        ),
    }
)

_FOREIGN_KEY = Record(
    {
        "name!": matching("^[a-z_][a-z0-9_]*$", "lower-case letters, digits and _", 63),
        "fields!": some(FIELD),
        "referencedFields!": some(TEXT),
        "referencedTable!": mentions("table", FILLED),
        "onDelete onUpdate": choice("cascade set-null restrict no-action"),
    }
)

TABLE = Record(
    {
        "id": Either(POSITIVE, FILLED),
        "name!": matching("^[a-zA-Z][a-zA-Z0-9_ -]*$", "a letter, then letters, digits, _, - or spaces", 63),
        "fields!": distinct("name id", some(Named("Field", lambda: TABLE_FIELD))),
        "permissions": _PERMISSIONS,
        "rowLevelPermissions": Record({"read write create delete": Record({"when!": _PREDICATE})}),
        "primaryKey": Record(
            {
                "type!": usually("auto-increment uuid text bigserial composite"),
                "field": field(SNAKE),
                "fields": distinct(".", ListOf(FILLED)),
            }
        ),
        "indexes": distinct(
            "name", ListOf(Record({"name!": SNAKE, "fields!": some(FILLED), "unique": FLAG, "where": _SQL}))
        ),
        "unique": ListOf(Record({"fields!": some(FIELD)})),
        "foreignKeys": ListOf(_FOREIGN_KEY),
        "constraints": ListOf(Record({"name!": SNAKE, "check!": _SQL})),
        "views": distinct("id", ListOf(_VIEW)),
        "allowDestructive allowForceDelete": FLAG,
        "webhooks": distinct("name", ListOf(_WEBHOOK)),
        "comments": _COMMENTS,
        "aiAccess": AI_ACCESS,
    }
)
