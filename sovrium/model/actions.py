"""The steps of an automation. A step's `type` and `operator` together say what its `props` are."""

from __future__ import annotations

from .common import (
    DIRECTION,
    FIELD,
    KEBAB,
    METHOD,
    SECRET,
    SECRET_MAP,
    TEXT_OR_MAP,
    VALUES_BY_FIELD,
    cites,
    comparison,
    field,
    mentions,
    role,
)
from .notation import (
    FILLED,
    FLAG,
    MAP,
    NUMBER,
    POSITIVE,
    TEXT,
    TEXTS,
    any_of,
    choice,
    integer,
    matching,
    one_of,
    some,
    types_of,
    v18,
    v26,
)
from .releases import V18
from .shapes import Either, Keyed, ListOf, Marked, Named, Record, Shape, Tagged, Value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .shapes import Keys, Rule

TIMEOUT = integer(1000, 900_000)
STATUS = integer(100, 599)
RETRY = Named(
    "Retry",
    lambda: Record(
        {"maxAttempts!": integer(1, 10), "delayMs": integer(100, 60_000), "strategy": choice("fixed exponential")}
    ),
)
_COMPARISON = Record(
    {
        "field!": FIELD,
        "operator!": choice(
            "equals notEquals contains notContains startsWith endsWith greaterThan greaterThanOrEqual lessThan "
            "lessThanOrEqual isEmpty isNotEmpty isNull isNotNull matches"
        ),
        "value": Value({"type": ["string", "number", "boolean", "null"]}),
    }
)
CONDITION = Named(
    "Condition", lambda: Record({"logic": choice("and or"), "conditions!": some(comparison(_COMPARISON))})
)
STEPS: Shape = some(Named("Action", lambda: action("name!")))


def props(*parts: Keys | Rule) -> Shape:
    return Record({"props!": Record(*parts)})


SPAN = matching("^[0-9]+ *(ms|s|m|h|d)$", "a time span, such as 30s or 7d")
CONNECTION = cites("connection")

_TABLE = {"table!": cites("table", checked="if any")}
_WRITE = {**_TABLE, "data!": VALUES_BY_FIELD, "runAs": choice("system triggering-user")}
_BATCH = {**_TABLE, "continueOnItemError": FLAG}
_BATCH_SIZE = {"batchSize": integer(1, 1000)}
_LIST = {
    "filter": CONDITION,
    "fields": ListOf(FIELD),
    "sort": ListOf(Record({"field!": field(TEXT, checked="always"), "direction": DIRECTION})),
    "limit": integer(1, 10_000),
    "offset": NUMBER,
}
_RECORD = {
    "create": props(_WRITE),
    "read": props(_TABLE, {"id": TEXT, "filter": v18(CONDITION)}, any_of("id filter")),
    "list": v26(props(_TABLE, _LIST)),
    "update": props(_WRITE, {"filter!": CONDITION}),
    "delete": props(_TABLE, {"filter!": CONDITION}),
    "upsert": props(_WRITE, {"id": TEXT, "filter": CONDITION}),
    "batchCreate": props(_BATCH, _BATCH_SIZE, {"items records": TEXT}),
    "batchUpdate": props(_BATCH, _BATCH_SIZE, {"items!": TEXT}),
    "batchUpsert": v26(props(_BATCH, {"items!": TEXT, "matchField!": FIELD})),
    "batchDelete": props(_TABLE, {"filter!": CONDITION, "limit": integer(1, 10_000)}),
}

_REQUEST = {
    "url!": TEXT,
    "headers": SECRET_MAP,
    "timeout": integer(1000, 120_000),
    "expectedStatus": ListOf(STATUS),
    "connection": CONNECTION,
}
_BODY = {"body": TEXT_OR_MAP, "contentType": choice("json form text xml")}
_ANY_METHOD = matching(r"^(GET|POST|PUT|PATCH|DELETE|HEAD)$|\{\{|\$env", "an HTTP method or a template")
_HTTP = {
    "get": props(_REQUEST, {"expectedStatus": v18(ListOf(STATUS))}),
    "post put patch": props(_REQUEST, _BODY),
    "delete": props(_REQUEST, {"body": TEXT_OR_MAP}),
    "request": props(_REQUEST, _BODY, {"method!": _ANY_METHOD}),
}

_PACKAGE = matching(r"^(@[a-z0-9._-]+/)?[a-z0-9._-]+(@[~^]?[\d.*][\w.*-]*)?$", "an npm package, such as zod@3")

# By type, then by operator.
_OPERATORS: dict[str, dict[str, Shape]] = {
    "record": _RECORD,
    "email": {"send": props({"to! subject! body! from": TEXT, "cc bcc replyTo": Either(TEXT, TEXTS)})},
    "http": _HTTP,
    "webhook": {
        "send": props(
            {"url! event": TEXT, "method": METHOD, "headers": SECRET_MAP, "body": TEXT_OR_MAP, "data": MAP},
            {"secret": SECRET, "connection": CONNECTION},
            any_of("event method body headers"),
        ),
        "response": props({"status": STATUS, "body": TEXT_OR_MAP, "headers": SECRET_MAP}),
    },
    "filter": {"continue": props({"condition!": CONDITION, "onFalse": choice("stop skip")})},
    "path": {
        "branch": props(
            {
                "paths!": ListOf(Record({"name!": FILLED, "condition": CONDITION, "actions!": STEPS}), 2),
                "mode": choice("first-match all-matching"),
            }
        )
    },
    "loop": {
        "each": props(
            {"items!": TEXT, "actions!": STEPS, "maxIterations": integer(1, 10_000), "continueOnItemError": FLAG}
        )
    },
    "flow": {"stop": props({"message": TEXT, "status": choice("success error"), "output": MAP})},
    "code": {
        "runTypescript": props(
            {"code!": Marked("code", FILLED), "inputData input": MAP},
            {"packages": ListOf(_PACKAGE), "timeout": integer(1000, 300_000)},
        )
    },
    "auth": {
        "createUser": props({"email! name!": TEXT, "password": SECRET, "role": role()}),
        "assignRole": props({"userId!": TEXT, "role!": role()}),
        "banUser": props({"userId! reason": TEXT}),
        "unbanUser": props({"userId!": TEXT}),
    },
    "analytics": {"track": props({"event!": FILLED, "properties": MAP})},
    "delay": {
        "wait": props({"duration": SPAN, "until": TEXT}, one_of("duration until")),
        "webhook": props(
            {"callbackId": TEXT, "timeout": SPAN, "onTimeout": choice("continue stop error"), "expectedData": MAP}
        ),
        "queue": props({"interval!": SPAN, "maxQueueSize": POSITIVE}),
    },
    "automation": {
        "call": props(
            {"name!": mentions("automation", KEBAB), "inputData": MAP, "mode": choice("sync async")},
            {"maxDepth": integer(1, 100), "waitForCompletion": FLAG, "timeout": TIMEOUT},
        ),
        "return": props({"data!": MAP}),
    },
    "approval": {
        "request": props(
            {
                "approvers": Either(choice("all-admins"), some(TEXT)),
                "message!": TEXT,
                "options": ListOf(Record({"value! label": TEXT}), 2),
                "timeout": SPAN,
                "onTimeout": choice("approve reject escalate"),
                "notifyVia": choice("email webhook both"),
            },
            any_of("approvers", V18),
        )
    },
}


def by_operator(operators: dict[str, dict[str, Shape]]) -> dict[str, Shape]:
    return {name: Tagged("operator", f"{name} operator", each) for name, each in operators.items()}


_TYPES = by_operator(_OPERATORS)


def action(name_key: str) -> Shape:
    """A step, written out or taken from a template. `name_key` is `name!` where the step must have a name."""
    common = {
        name_key: matching("^[a-zA-Z][a-zA-Z0-9_]*$", "a letter, then letters, digits or _"),
        "label": TEXT,
        "retry": RETRY,
        "continueOnError": FLAG,
        "timeout": TIMEOUT,
    }
    from_template = Record({"$ref!": cites("action template", KEBAB), "$vars": MAP, "type": choice("ref")}, common)
    written_out = Tagged("type", "action type", _TYPES, common, more=[types_of("data_actions")])
    return Marked("action", Keyed({"$ref": from_template}, written_out))
