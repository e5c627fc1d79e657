"""The steps of an automation. A step's `type` and `operator` together say what its `props` are."""

from __future__ import annotations

from .common import (
    AGGREGATE,
    DIRECTION,
    FIELD,
    KEBAB,
    METHOD,
    SECRET,
    SECRET_MAP,
    SLUG,
    TEXT_OR_MAP,
    cites,
    cites_if_any,
    mentions,
    role,
)
from .notation import (
    ANY,
    FILLED,
    FLAG,
    INTEGER,
    MAP,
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
    marked,
    matching,
    number,
    record,
    ref,
    some,
    tagged,
    union,
    when_key,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .notation import Keys, Schema

TIMEOUT = integer(1000, 900_000)
RETRY = define(
    "Retry",
    record({"maxAttempts!": integer(1, 10), "delayMs": integer(100, 60_000), "strategy": choice("fixed exponential")}),
)
_COMPARISON = record(
    {
        "field!": about("A field of the table in question, or a template such as {{trigger.data.record.x}}.", FIELD),
        "operator!": choice(
            "equals notEquals contains notContains startsWith endsWith greaterThan greaterThanOrEqual lessThan "
            "lessThanOrEqual isEmpty isNotEmpty isNull isNotNull matches"
        ),
        "value": {"type": ["string", "number", "boolean", "null"]},
    }
)
CONDITION = define("Condition", record({"logic": choice("and or"), "conditions!": some(_COMPARISON)}))
STEPS = some({**ref("Action"), "required": ["name"]})

_SPAN = matching("^[0-9]+ *(ms|s|m|h|d)$", "a time span, such as 30s or 7d")
_CONNECTION = cites("connection")
_HTTP: Keys = {
    "url!": TEXT,
    "headers": SECRET_MAP,
    "timeout": integer(1000, 120_000),
    "expectedStatus": list_of(INTEGER),
    "connection": _CONNECTION,
}
_BODY: Keys = {"body": TEXT_OR_MAP, "contentType": choice("json form text xml")}
_TABLE: Keys = {"table!": cites_if_any("table")}
_WRITE: Keys = {**_TABLE, "data!": marked("values by field", MAP), "runAs": choice("system triggering-user")}
_BATCH: Keys = {**_TABLE, "batchSize": integer(1, 1000), "continueOnItemError": FLAG}
_MODEL: Keys = {
    "provider!": choice("openai anthropic ollama custom"),
    "model! systemPrompt": TEXT,
    "connection": _CONNECTION,
    "temperature": number(0, 2),
    "maxTokens": INTEGER,
}
_RESPONSE_FORMAT: Keys = {"responseFormat": choice("text json")}
_NAMESPACE: Keys = {"namespace": KEBAB}
_DIGEST: Keys = {"input!": TEXT, "encoding": choice("hex base64")}

# By type, then by operator. Where the props are None, the action is of a later release and they are not known.
_PROPS: dict[str, dict[str, Keys | None]] = {
    "record": {
        "create": _WRITE,
        "read": {**_TABLE, "id": TEXT, "filter": CONDITION},
        "update": {**_WRITE, "filter!": CONDITION},
        "delete": {**_TABLE, "filter!": CONDITION},
        "upsert": {**_WRITE, "id": TEXT, "filter": CONDITION},
        "batchCreate": {**_BATCH, "items records": TEXT},
        "batchUpdate": {**_BATCH, "items!": TEXT},
        "batchDelete": {**_TABLE, "filter!": CONDITION, "limit": integer(1, 10_000)},
        "list": None,
    },
    "email": {"send": {"to! subject! body! from": TEXT, "cc bcc replyTo": either(TEXT, TEXTS)}},
    "http": {
        "get": {**_HTTP, "body": ANY},
        "post put patch": {**_HTTP, **_BODY},
        "delete": {**_HTTP, "body": TEXT_OR_MAP},
        "request": {
            **_HTTP,
            **_BODY,
            "method!": matching(r"^(GET|POST|PUT|PATCH|DELETE|HEAD)$|\{\{|\$env", "an HTTP method or a template"),
        },
    },
    "webhook": {
        "send": {
            "url! event": TEXT,
            "method": METHOD,
            "headers": SECRET_MAP,
            "body": TEXT_OR_MAP,
            "data": MAP,
            "secret": SECRET,
            "connection": cites("connection", KEBAB),
        },
        "response": {"status": INTEGER, "body": TEXT_OR_MAP, "headers": SECRET_MAP},
    },
    "filter": {"continue": {"condition!": CONDITION, "onFalse": choice("stop skip")}},
    "path": {
        "branch": {
            "paths!": list_of(record({"name!": FILLED, "condition": CONDITION, "actions!": STEPS}), 2),
            "mode": choice("first-match all-matching"),
        }
    },
    "loop": {
        "each": {"items!": TEXT, "actions!": STEPS, "maxIterations": integer(1, 10_000), "continueOnItemError": FLAG}
    },
    "flow": {"stop": {"message": TEXT, "status": choice("success error"), "output": MAP}},
    "code": {
        "runTypescript": {"code!": FILLED, "inputData input": MAP, "packages": TEXTS, "timeout": integer(1000, 300_000)}
    },
    "auth": {
        "createUser": {"email! name!": TEXT, "password": SECRET, "role": role()},
        "assignRole": {"userId!": TEXT, "role!": role()},
        "banUser": {"userId! reason": TEXT},
        "unbanUser": {"userId!": TEXT},
    },
    "analytics": {"track": {"event!": FILLED, "properties": MAP}},
    "delay": {
        "wait": {"duration": _SPAN, "until": TEXT},
        "webhook": {
            "callbackId": TEXT,
            "timeout": _SPAN,
            "onTimeout": choice("continue stop error"),
            "expectedData": MAP,
        },
        "queue": {"interval!": _SPAN, "maxQueueSize": POSITIVE},
    },
    "automation": {
        "call": {
            "name!": mentions("automation", KEBAB),
            "inputData": MAP,
            "mode": choice("sync async"),
            "maxDepth": integer(1, 100),
            "waitForCompletion": FLAG,
            "timeout": TIMEOUT,
        },
        "return": {"data!": MAP},
    },
    "ai": {
        "generate": {**_MODEL, "prompt!": TEXT, **_RESPONSE_FORMAT},
        "classify": {**_MODEL, "input! prompt": TEXT, "categories!": list_of(TEXT, 2)},
        "extract": {**_MODEL, "input! prompt": TEXT, "schema!": MAP},
        "agent": {
            "agent!": cites("agent", SLUG),
            "task!": TEXT,
            "context": MAP,
            "maxSteps": integer(1, 100),
            **_RESPONSE_FORMAT,
            "timeout": POSITIVE,
            "connection": cites("connection", KEBAB),
        },
    },
    "approval": {
        "request": {
            "approvers!": either(choice("all-admins"), some(TEXT)),
            "message!": TEXT,
            "options": list_of(record({"value! label": TEXT}), 2),
            "timeout": _SPAN,
            "onTimeout": choice("approve reject escalate"),
            "notifyVia": choice("email webhook both"),
        }
    },
    "file": {
        "upload": {"source! path contentType": ANY},
        "download delete getMetadata": {"key!": ANY},
        "copy move": {"sourceKey! destinationKey!": ANY},
        "list": {"prefix! limit": ANY},
        "signUrl": {"key! expiresIn operation contentType": ANY},
        "generateCsv": {"data! filename! columns delimiter includeHeaders destination": ANY},
        "generatePdf": {"template! filename! pageSize orientation margins destination": ANY, "data": MAP},
        "parseCsv": {"source key columns skipRows delimiter": ANY},
        "extractText": {"key source format": ANY},
        "transformImage": {
            "key source operation width height x y fit outputFormat format quality crop destination": ANY
        },
        "compress": {"keys files filename destination": ANY},
    },
    "data": {
        "set": {"value!": TEXT},
        "aggregate": {"input! field groupBy": TEXT, "function!": AGGREGATE},
        "sort": {"input! field!": TEXT, "direction": DIRECTION},
        "limit": {"input!": TEXT, "count!": POSITIVE},
        "deduplicate": {"input! key!": TEXT},
        "merge": {"left! right! joinKey": TEXT},
        "split": {"input!": TEXT, "size!": POSITIVE},
        "compare": {"left! right! key!": TEXT},
        "lookup": {"input! key! value!": TEXT},
        "validate-config": {"config!": TEXT, "format": choice("json yaml")},
    },
    "state": {
        "get delete": {**_NAMESPACE, "key!": TEXT},
        "set": {**_NAMESPACE, "key! value!": TEXT, "ttl": _SPAN},
        "increment": {**_NAMESPACE, "key!": TEXT, "amount": NUMBER},
        "list": {**_NAMESPACE, "prefix": TEXT, "limit": POSITIVE},
    },
    "digest": {
        "collect": {"digestKey! item! deduplicateBy": TEXT},
        "release": {"digestKey!": TEXT, "sort": record({"field!": TEXT, "direction": DIRECTION}), "limit": POSITIVE},
    },
    "crypto": {
        "hash": {**_DIGEST, "algorithm!": choice("md5 sha256 sha512")},
        "hmac": {**_DIGEST, "secret!": SECRET, "algorithm!": choice("sha256 sha512")},
    },
    "sovrium": {"validateConfig": None},
}

_EVERY_ACTION: Keys = {
    "name": define(
        "ActionName",
        about(
            "Later steps read this one's result by its name. Only a template's action may have none.",
            matching("^[a-zA-Z][a-zA-Z0-9_]*$", "a letter, then letters, digits or _"),
        ),
    ),
    "label": TEXT,
    "retry": RETRY,
    "continueOnError": FLAG,
    "timeout": TIMEOUT,
}


def _operators(action_type: str) -> Schema:
    variants = {names: {"props!": record(keys) if keys else MAP} for names, keys in _PROPS[action_type].items()}
    return tagged("operator", f"{action_type} operator", variants, {"type!": choice(action_type), **_EVERY_ACTION})


_FROM_TEMPLATE = record(
    {"$ref!": cites("action template", KEBAB), "$vars": MAP, "type": choice("ref"), **_EVERY_ACTION},
    "Runs a template from the root `actions`.",
)
_WRITTEN_OUT = union("type", "action type", {name: _operators(name) for name in _PROPS}, _EVERY_ACTION)
ACTION = define(
    "Action",
    about(
        "A step: name, type, operator and props. Strings may hold templates such as {{trigger.data.record.name}}.",
        marked("action", when_key("$ref", _FROM_TEMPLATE, _WRITTEN_OUT)),
    ),
)
