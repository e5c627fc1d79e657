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
    VALUES_BY_FIELD,
    cites,
    comparison,
    field,
    mentions,
    role,
)
from .notation import (
    ABOVE_ZERO,
    COUNT,
    FILLED,
    FLAG,
    INTEGER,
    MAP,
    NUMBER,
    POSITIVE,
    TEXT,
    TEXTS,
    any_of,
    choice,
    exactly,
    integer,
    matching,
    needs,
    number,
    one_of,
    some,
    v18,
    v26,
)
from .releases import V18, V26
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


def _props(*parts: Keys | Rule) -> Shape:
    return Record({"props!": Record(*parts)})


_SPAN = matching("^[0-9]+ *(ms|s|m|h|d)$", "a time span, such as 30s or 7d")
_CONNECTION = cites("connection")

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
    "create": _props(_WRITE),
    "read": _props(_TABLE, {"id": TEXT, "filter": v18(CONDITION)}, any_of("id filter")),
    "list": v26(_props(_TABLE, _LIST)),
    "update": _props(_WRITE, {"filter!": CONDITION}),
    "delete": _props(_TABLE, {"filter!": CONDITION}),
    "upsert": _props(_WRITE, {"id": TEXT, "filter": CONDITION}),
    "batchCreate": _props(_BATCH, _BATCH_SIZE, {"items records": TEXT}),
    "batchUpdate": _props(_BATCH, _BATCH_SIZE, {"items!": TEXT}),
    "batchUpsert": v26(_props(_BATCH, {"items!": TEXT, "matchField!": FIELD})),
    "batchDelete": _props(_TABLE, {"filter!": CONDITION, "limit": integer(1, 10_000)}),
}

_REQUEST = {
    "url!": TEXT,
    "headers": SECRET_MAP,
    "timeout": integer(1000, 120_000),
    "expectedStatus": ListOf(STATUS),
    "connection": _CONNECTION,
}
_BODY = {"body": TEXT_OR_MAP, "contentType": choice("json form text xml")}
_ANY_METHOD = matching(r"^(GET|POST|PUT|PATCH|DELETE|HEAD)$|\{\{|\$env", "an HTTP method or a template")
_HTTP = {
    "get": _props(_REQUEST, {"expectedStatus": v18(ListOf(STATUS))}),
    "post put patch": _props(_REQUEST, _BODY),
    "delete": _props(_REQUEST, {"body": TEXT_OR_MAP}),
    "request": _props(_REQUEST, _BODY, {"method!": _ANY_METHOD}),
}

_MODEL: tuple[Keys, Rule] = (
    {
        "provider": choice("openai anthropic ollama custom", v26="mistral google openai-compatible"),
        "model! systemPrompt": TEXT,
        "connection": _CONNECTION,
        "temperature": number(0, 2),
        "maxTokens": INTEGER,
    },
    any_of("provider", V18),
)
_RESPONSE_FORMAT = {"responseFormat": choice("text json")}
_AI = {
    "generate": _props(*_MODEL, {"prompt!": TEXT}, _RESPONSE_FORMAT),
    "classify": _props(*_MODEL, {"input! prompt": TEXT, "categories!": ListOf(TEXT, 2), "baseUrl": v26(TEXT)}),
    "extract": _props(*_MODEL, {"input! prompt": TEXT, "schema!": MAP, "baseUrl": v26(TEXT)}),
    "agent": _props(
        {"agent!": cites("agent", SLUG), "task!": TEXT, "context": MAP, "maxSteps": integer(1, 100)},
        {"timeout": POSITIVE, "connection": _CONNECTION},
        _RESPONSE_FORMAT,
    ),
}

_DELIMITER = {"delimiter": exactly(",", ";", "\t", "|")}
_COLUMNS = {"columns": ListOf(Record({"key field header": TEXT}))}
_IMAGE_FORMAT = choice("jpeg png webp", v18="avif")
_FILE = {
    "upload": _props({"source! path contentType": TEXT}),
    "download delete getMetadata": _props({"key!": TEXT}),
    "copy move": _props({"sourceKey! destinationKey!": TEXT}),
    "list": _props({"prefix!": TEXT, "limit": POSITIVE}),
    "signUrl": _props({"key! contentType": TEXT, "expiresIn": ABOVE_ZERO, "operation": choice("download upload")}),
    "generateCsv": _props({"data! filename! destination": TEXT, "includeHeaders": FLAG}, _COLUMNS, _DELIMITER),
    "generatePdf": _props(
        {
            "template! filename! destination": TEXT,
            "data": MAP,
            "pageSize": choice("A4 A3 Letter Legal"),
            "orientation": choice("portrait landscape"),
            "margins": Record({"top right bottom left": TEXT}),
        }
    ),
    "generateXlsx": v26(
        _props(
            {"filename! data sheetName destination": TEXT, "sheets": ListOf(Record({"name! data!": TEXT}, _COLUMNS))},
            _COLUMNS,
            any_of("data sheets"),
        )
    ),
    "parseCsv": _props(
        {"source key": TEXT, "content": v26(TEXT), "skipRows": COUNT},
        {"columns": ListOf(Record({"key name header": TEXT, "index": COUNT}))},
        _DELIMITER,
        any_of("key source content"),
    ),
    "parseXlsx": v26(
        _props(
            {"source key range": TEXT, "sheet": Either(TEXT, NUMBER), "header": FLAG, "skipRows": NUMBER},
            any_of("key source"),
        )
    ),
    "extractText": _props({"key source": TEXT, "format": choice("plain markdown")}, any_of("key source")),
    "transformImage": _props(
        {
            "key source destination": TEXT,
            "operation": choice("resize convert", v18="crop"),
            "width height": POSITIVE,
            "fit": choice("fill inside", v18="cover contain outside"),
            "outputFormat format": _IMAGE_FORMAT,
            "quality": number(1, 100),
            "x y": v18(COUNT),
            "crop": v18(Record({"x! y! width! height!": NUMBER})),
        },
        any_of("key source"),
        needs("width+height", "fit", V26),
    ),
    "compress": _props({"keys": TEXTS, "files filename destination": TEXT}, any_of("keys files")),
}

_DATA = {
    "set": _props({"value!": TEXT}),
    "aggregate": _props(
        {"input! field groupBy": TEXT, "function!": AGGREGATE},
        needs("function=sum function=avg function=min function=max", "field"),
    ),
    "sort": _props({"input! field!": TEXT, "direction": DIRECTION}),
    "limit": _props({"input!": TEXT, "count!": POSITIVE}),
    "deduplicate": _props({"input! key!": TEXT}),
    "merge": _props({"left! right! joinKey": TEXT}),
    "split": _props({"input!": TEXT, "size!": POSITIVE}),
    "compare": _props({"left! right! key!": TEXT}),
    "lookup": _props({"input! key! value!": TEXT}),
    "validate-config": v18(_props({"config!": TEXT, "format": choice("json yaml")})),
}

_ZONE = {"timezone": Marked("timezone", TEXT, "or a template")}
_UNITS = "year month week day hour minute second"
_AMOUNTS = "years months weeks days hours minutes seconds"
_PATTERN = Marked("date pattern", TEXT)
_DATE = {
    "now": _props({"pattern": _PATTERN, "locale": TEXT}, _ZONE),
    "format": _props({"input! locale": TEXT, "pattern!": _PATTERN}, _ZONE),
    "parse": _props({"input!": TEXT, "pattern!": Marked("date pattern", TEXT, "numeric")}, _ZONE),
    "add subtract": _props({"input!": TEXT, _AMOUNTS: NUMBER}, _ZONE, any_of(_AMOUNTS)),
    "diff": _props({"from! to!": TEXT, "unit!": choice(f"{_UNITS} millisecond")}, _ZONE),
    "startOf endOf": _props({"input!": TEXT, "unit!": choice(_UNITS)}, _ZONE),
}

_UTM = "source medium campaign content term"
_TEXT_OR_NULL = Value({"type": ["string", "null"]})
_LINK = {
    "create": _props({"slug! destination! title notes": TEXT, "tags": TEXTS, "utm": Record({_UTM: TEXT})}),
    "update": _props(
        {"slug! destination": TEXT, "title notes": _TEXT_OR_NULL, "tags": TEXTS, "utm": Record({_UTM: _TEXT_OR_NULL})}
    ),
    "delete": _props({"slug!": TEXT}),
}

_PACKAGE = matching(r"^(@[a-z0-9._-]+/)?[a-z0-9._-]+(@[~^]?[\d.*][\w.*-]*)?$", "an npm package, such as zod@3")
_STATE = {"namespace": KEBAB}
_DIGEST = {"input!": TEXT, "encoding": choice("hex base64")}

# By type, then by operator.
_OPERATORS: dict[str, dict[str, Shape]] = {
    "record": _RECORD,
    "email": {"send": _props({"to! subject! body! from": TEXT, "cc bcc replyTo": Either(TEXT, TEXTS)})},
    "http": _HTTP,
    "webhook": {
        "send": _props(
            {"url! event": TEXT, "method": METHOD, "headers": SECRET_MAP, "body": TEXT_OR_MAP, "data": MAP},
            {"secret": SECRET, "connection": _CONNECTION},
            any_of("event method body headers"),
        ),
        "response": _props({"status": STATUS, "body": TEXT_OR_MAP, "headers": SECRET_MAP}),
    },
    "filter": {"continue": _props({"condition!": CONDITION, "onFalse": choice("stop skip")})},
    "path": {
        "branch": _props(
            {
                "paths!": ListOf(Record({"name!": FILLED, "condition": CONDITION, "actions!": STEPS}), 2),
                "mode": choice("first-match all-matching"),
            }
        )
    },
    "loop": {
        "each": _props(
            {"items!": TEXT, "actions!": STEPS, "maxIterations": integer(1, 10_000), "continueOnItemError": FLAG}
        )
    },
    "flow": {"stop": _props({"message": TEXT, "status": choice("success error"), "output": MAP})},
    "code": {
        "runTypescript": _props(
            {"code!": Marked("code", FILLED), "inputData input": MAP},
            {"packages": ListOf(_PACKAGE), "timeout": integer(1000, 300_000)},
        )
    },
    "auth": {
        "createUser": _props({"email! name!": TEXT, "password": SECRET, "role": role()}),
        "assignRole": _props({"userId!": TEXT, "role!": role()}),
        "banUser": _props({"userId! reason": TEXT}),
        "unbanUser": _props({"userId!": TEXT}),
    },
    "analytics": {"track": _props({"event!": FILLED, "properties": MAP})},
    "delay": {
        "wait": _props({"duration": _SPAN, "until": TEXT}, one_of("duration until")),
        "webhook": _props(
            {"callbackId": TEXT, "timeout": _SPAN, "onTimeout": choice("continue stop error"), "expectedData": MAP}
        ),
        "queue": _props({"interval!": _SPAN, "maxQueueSize": POSITIVE}),
    },
    "automation": {
        "call": _props(
            {"name!": mentions("automation", KEBAB), "inputData": MAP, "mode": choice("sync async")},
            {"maxDepth": integer(1, 100), "waitForCompletion": FLAG, "timeout": TIMEOUT},
        ),
        "return": _props({"data!": MAP}),
    },
    "ai": _AI,
    "approval": {
        "request": _props(
            {
                "approvers": Either(choice("all-admins"), some(TEXT)),
                "message!": TEXT,
                "options": ListOf(Record({"value! label": TEXT}), 2),
                "timeout": _SPAN,
                "onTimeout": choice("approve reject escalate"),
                "notifyVia": choice("email webhook both"),
            },
            any_of("approvers", V18),
        )
    },
    "file": _FILE,
    "data": _DATA,
    "state": {
        "get delete": _props({"key!": TEXT}, _STATE),
        "set": _props({"key! value!": TEXT, "ttl": _SPAN}, _STATE),
        "increment": _props({"key!": TEXT, "amount": NUMBER}, _STATE),
        "list": _props({"prefix": TEXT, "limit": POSITIVE}, _STATE),
    },
    "digest": {
        "collect": _props({"digestKey! item! deduplicateBy": TEXT}),
        "release": _props(
            {"digestKey!": TEXT, "sort": Record({"field!": TEXT, "direction": DIRECTION}), "limit": POSITIVE}
        ),
    },
    "crypto": {
        "hash": _props(_DIGEST, {"algorithm!": choice("md5 sha256 sha512")}),
        "hmac": _props(_DIGEST, {"secret!": SECRET, "algorithm!": choice("sha256 sha512")}),
    },
    "date": _DATE,
    "link": _LINK,
    "sovrium": {"validateConfig": _props({"config!": TEXT_OR_MAP, "format": choice("json yaml auto")})},
}
_TYPES: dict[str, Shape] = {name: Tagged("operator", f"{name} operator", each) for name, each in _OPERATORS.items()}
_TYPES |= {name: v26(_TYPES[name]) for name in ("date", "link", "sovrium")}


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
    return Marked("action", Keyed({"$ref": from_template}, Tagged("type", "action type", _TYPES, common)))
