"""The steps that work on data: files, lists, dates, hashes, stored state, short links and language models."""

from __future__ import annotations

from .actions import CONNECTION, SPAN, by_operator, props
from .common import (
    AGGREGATE,
    DIRECTION,
    KEBAB,
    SECRET,
    SLUG,
    TEXT_OR_MAP,
    cites,
)
from .notation import (
    ABOVE_ZERO,
    COUNT,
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
    needs,
    number,
    v18,
    v26,
)
from .releases import V18, V26
from .shapes import Either, ListOf, Marked, Record, Shape, Value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .shapes import Keys, Rule

_MODEL: tuple[Keys, Rule] = (
    {
        "provider": choice("openai anthropic ollama custom", v26="mistral google openai-compatible"),
        "model! systemPrompt": TEXT,
        "connection": CONNECTION,
        "temperature": number(0, 2),
        "maxTokens": INTEGER,
    },
    any_of("provider", V18),
)
_RESPONSE_FORMAT = {"responseFormat": choice("text json")}
_AI = {
    "generate": props(*_MODEL, {"prompt!": TEXT}, _RESPONSE_FORMAT),
    "classify": props(*_MODEL, {"input! prompt": TEXT, "categories!": ListOf(TEXT, 2), "baseUrl": v26(TEXT)}),
    "extract": props(*_MODEL, {"input! prompt": TEXT, "schema!": MAP, "baseUrl": v26(TEXT)}),
    "agent": props(
        {"agent!": cites("agent", SLUG), "task!": TEXT, "context": MAP, "maxSteps": integer(1, 100)},
        {"timeout": POSITIVE, "connection": CONNECTION},
        _RESPONSE_FORMAT,
    ),
}

_DELIMITER = {"delimiter": exactly(",", ";", "\t", "|")}
_COLUMNS = {"columns": ListOf(Record({"key field header": TEXT}))}
_IMAGE_FORMAT = choice("jpeg png webp", v18="avif")
_FILE = {
    "upload": props({"source! path contentType": TEXT}),
    "download delete getMetadata": props({"key!": TEXT}),
    "copy move": props({"sourceKey! destinationKey!": TEXT}),
    "list": props({"prefix!": TEXT, "limit": POSITIVE}),
    "signUrl": props({"key! contentType": TEXT, "expiresIn": ABOVE_ZERO, "operation": choice("download upload")}),
    "generateCsv": props({"data! filename! destination": TEXT, "includeHeaders": FLAG}, _COLUMNS, _DELIMITER),
    "generatePdf": props(
        {
            "template! filename! destination": TEXT,
            "data": MAP,
            "pageSize": choice("A4 A3 Letter Legal"),
            "orientation": choice("portrait landscape"),
            "margins": Record({"top right bottom left": TEXT}),
        }
    ),
    "generateXlsx": v26(
        props(
            {"filename! data sheetName destination": TEXT, "sheets": ListOf(Record({"name! data!": TEXT}, _COLUMNS))},
            _COLUMNS,
            any_of("data sheets"),
        )
    ),
    "parseCsv": props(
        {"source key": TEXT, "content": v26(TEXT), "skipRows": COUNT},
        {"columns": ListOf(Record({"key name header": TEXT, "index": COUNT}))},
        _DELIMITER,
        any_of("key source content"),
    ),
    "parseXlsx": v26(
        props(
            {"source key range": TEXT, "sheet": Either(TEXT, NUMBER), "header": FLAG, "skipRows": NUMBER},
            any_of("key source"),
        )
    ),
    "extractText": props({"key source": TEXT, "format": choice("plain markdown")}, any_of("key source")),
    "transformImage": props(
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
    "compress": props({"keys": TEXTS, "files filename destination": TEXT}, any_of("keys files")),
}

_DATA = {
    "set": props({"value!": TEXT}),
    "aggregate": props(
        {"input! field groupBy": TEXT, "function!": AGGREGATE},
        needs("function=sum function=avg function=min function=max", "field"),
    ),
    "sort": props({"input! field!": TEXT, "direction": DIRECTION}),
    "limit": props({"input!": TEXT, "count!": POSITIVE}),
    "deduplicate": props({"input! key!": TEXT}),
    "merge": props({"left! right! joinKey": TEXT}),
    "split": props({"input!": TEXT, "size!": POSITIVE}),
    "compare": props({"left! right! key!": TEXT}),
    "lookup": props({"input! key! value!": TEXT}),
    "validate-config": v18(props({"config!": TEXT, "format": choice("json yaml")})),
}

_ZONE = {"timezone": Marked("timezone", TEXT, "or a template")}
_UNITS = "year month week day hour minute second"
_AMOUNTS = "years months weeks days hours minutes seconds"
_PATTERN = Marked("date pattern", TEXT)
_DATE = {
    "now": props({"pattern": _PATTERN, "locale": TEXT}, _ZONE),
    "format": props({"input! locale": TEXT, "pattern!": _PATTERN}, _ZONE),
    "parse": props({"input!": TEXT, "pattern!": Marked("date pattern", TEXT, "numeric")}, _ZONE),
    "add subtract": props({"input!": TEXT, _AMOUNTS: NUMBER}, _ZONE, any_of(_AMOUNTS)),
    "diff": props({"from! to!": TEXT, "unit!": choice(f"{_UNITS} millisecond")}, _ZONE),
    "startOf endOf": props({"input!": TEXT, "unit!": choice(_UNITS)}, _ZONE),
}

_UTM = "source medium campaign content term"
_TEXT_OR_NULL = Value({"type": ["string", "null"]})
_LINK = {
    "create": props({"slug! destination! title notes": TEXT, "tags": TEXTS, "utm": Record({_UTM: TEXT})}),
    "update": props(
        {"slug! destination": TEXT, "title notes": _TEXT_OR_NULL, "tags": TEXTS, "utm": Record({_UTM: _TEXT_OR_NULL})}
    ),
    "delete": props({"slug!": TEXT}),
}

_STATE = {"namespace": KEBAB}
_DIGEST = {"input!": TEXT, "encoding": choice("hex base64")}

_OPERATORS: dict[str, dict[str, Shape]] = {
    "ai": _AI,
    "file": _FILE,
    "data": _DATA,
    "state": {
        "get delete": props({"key!": TEXT}, _STATE),
        "set": props({"key! value!": TEXT, "ttl": SPAN}, _STATE),
        "increment": props({"key!": TEXT, "amount": NUMBER}, _STATE),
        "list": props({"prefix": TEXT, "limit": POSITIVE}, _STATE),
    },
    "digest": {
        "collect": props({"digestKey! item! deduplicateBy": TEXT}),
        "release": props(
            {"digestKey!": TEXT, "sort": Record({"field!": TEXT, "direction": DIRECTION}), "limit": POSITIVE}
        ),
    },
    "crypto": {
        "hash": props(_DIGEST, {"algorithm!": choice("md5 sha256 sha512")}),
        "hmac": props(_DIGEST, {"secret!": SECRET, "algorithm!": choice("sha256 sha512")}),
    },
    "date": _DATE,
    "link": _LINK,
    "sovrium": {"validateConfig": props({"config!": TEXT_OR_MAP, "format": choice("json yaml auto")})},
}
TYPES = by_operator(_OPERATORS)
TYPES |= {name: v26(TYPES[name]) for name in ("date", "link", "sovrium")}
