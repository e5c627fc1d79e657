"""The fields of a table."""

from __future__ import annotations

from .common import (
    FIELD,
    FIELD_CONDITION,
    FILTER,
    HEX,
    LANGUAGE_TAG,
    LINK,
    cites,
    mentions,
    snake,
    usually,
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
    choice,
    distinct,
    integer,
    matching,
    needs,
    number,
    some,
    v18,
    v26,
    v26_keys,
)
from .shapes import Either, ListOf, Marked, Record, Tagged

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .shapes import Keys, Rule


class FieldType:
    """`stores` is the kind of value that a field of this type holds, if any. `own` has the type's own keys."""

    def __init__(self, stores: str | None, *parts: Keys | Rule) -> None:
        self.stores = stores
        self.own = Record(*parts)


_AMOUNT = {"precision": integer(0, 10), "min max default": NUMBER}
_CURRENCY = matching("^[A-Z]{3}$", "a currency code, such as EUR")
_MONEY = {
    "symbolPosition": choice("before after"),
    "negativeFormat": choice("minus parentheses"),
    "thousandsSeparator": choice("comma period space none"),
}
_TIME = {"timeFormat": choice("12-hour 24-hour"), "default": TEXT}
_DATETIME = {**_TIME, "format timezone timeZone": TEXT, "dateFormat": choice("US European ISO")}
_OPTIONS = {"options!": some(Either(TEXT, Record({"value!": FILLED, "label": TEXT, "color": v26(HEX)})))}
_STATUSES = {"options!": some(Either(v26(TEXT), Record({"value!": FILLED, "label": v26(TEXT), "color": HEX})))}
_THROUGH = {"relationshipField!": FILLED, "filters": FILTER}
_ATTACHMENT = {
    "bucket": cites("bucket", checked="if any"),
    "allowedFileTypes": TEXTS,
    "maxFileSize": POSITIVE,
    "storeMetadata": FLAG,
}
_AI = {
    "sourceFields!": some(FIELD),
    "prompt systemPrompt": TEXT,
    "model": FILLED,
    "temperature": number(0, 1),
    "maxTokens": POSITIVE,
}
_ON_WRITE = choice("create update both")
_AI_ON_WRITE = {**_AI, "computeOn!": _ON_WRITE}
_AI_ON_DEMAND = {**_AI, "computeOn": choice("create update both manual")}
_LABELS = distinct(".", ListOf(TEXT, 2))

_TYPES = {
    "single-line-text email url phone-number": FieldType("line", {"default": TEXT}),
    "long-text": FieldType("text", {"default": TEXT}),
    "rich-text": FieldType(
        "text",
        {"maxLength": POSITIVE, "fullTextSearch": FLAG, "toolbar": TEXTS, "placeholder": TEXT},
        {"collaborative": v18(FLAG)},
    ),
    "code": FieldType(
        "text",
        {"language!": TEXT, "lineNumbers": FLAG, "minLines maxLines": POSITIVE, "tabSize": integer(1, 8)},
        {"readOnly": v18(FLAG)},
    ),
    "integer": FieldType("integer", {"min max": NUMBER, "default": INTEGER}),
    "decimal": FieldType("decimal", _AMOUNT, {"precision": integer(1, 10)}),
    "percentage": FieldType("decimal", _AMOUNT),
    "currency": FieldType("decimal", {"currency!": _CURRENCY}, _AMOUNT, _MONEY),
    "rating": FieldType("integer", {"max": integer(1, 10), "style": TEXT, "default": INTEGER}),
    "progress": FieldType("integer", {"color": HEX, "default": number(0, 100)}),
    "autonumber": FieldType(
        "integer", {"prefix": v18(TEXT), "startFrom": v18(POSITIVE), "digits": v18(integer(1, 10))}
    ),
    "checkbox": FieldType("boolean", {"default": FLAG}),
    "time": FieldType("time", _TIME),
    "datetime": FieldType("datetime", _DATETIME),
    "date": FieldType("date", _DATETIME, {"includeTime": FLAG}),
    "duration": FieldType(
        "duration", {"format": TEXT, "displayFormat": choice("h:mm h:mm:ss decimal"), "default": NUMBER}
    ),
    "single-select": FieldType(
        "line", _OPTIONS, {"default": TEXT, "conditions": ListOf(Record({"when!": TEXT, "then!": MAP}))}
    ),
    "multi-select": FieldType("list", _OPTIONS, {"maxSelections": POSITIVE, "default": TEXTS}),
    "status": FieldType("line", _STATUSES, {"default": TEXT}),
    "relationship": FieldType(
        "link",
        {
            "relatedTable!": cites("table", FILLED),
            "relationType": usually("many-to-one one-to-one one-to-many many-to-many"),
            "foreignKey displayField reciprocalField relatedField": FILLED,
            "onDelete onUpdate": usually("cascade set-null restrict no-action"),
            "allowMultiple": FLAG,
            "limitToView": v18(FILLED),
            "allowCreate": v26(FLAG),
            "maxLinked": v26(NUMBER),
        },
    ),
    "lookup": FieldType("computed", _THROUGH, {"relatedField!": FILLED}),
    "rollup": FieldType("computed", _THROUGH, {"relatedField!": FILLED, "aggregation! format": TEXT}),
    "count": FieldType("computed", _THROUGH),
    "formula": FieldType(
        "formula",
        {"formula!": Marked("formula", FILLED), "resultType format": TEXT},
        v26_keys({"currency": _CURRENCY, "precision": NUMBER, **_MONEY}),
    ),
    "user": FieldType("user", {"allowMultiple": FLAG}),
    "created-by updated-by deleted-by": FieldType("user"),
    "created-at updated-at deleted-at": FieldType("datetime"),
    "single-attachment": FieldType("line", _ATTACHMENT, {"generateThumbnail": v18(FLAG)}),
    "multiple-attachments": FieldType("json", _ATTACHMENT, {"maxFiles": POSITIVE, "generateThumbnails": v18(FLAG)}),
    "button": FieldType(
        None,
        {
            "label!": FILLED,
            "action!": Either(choice("url automation"), v18(usually("url automation"))),
            "url": LINK,
            "automation": mentions("automation"),
            "visibleWhen": v26(FIELD_CONDITION),
        },
        needs("action=url", "url"),
        needs("action=automation", "automation"),
    ),
    "barcode": FieldType("line", {"format": TEXT}),
    "color": FieldType("line", {"default": HEX}),
    "geolocation": FieldType("point"),
    "json": FieldType("json", {"schema": Either(MAP, ListOf(ANY))}),
    "array": FieldType("list", {"itemType": TEXT, "maxItems": POSITIVE}),
    "ai-categorize": FieldType("line", _AI_ON_WRITE, {"categories!": _LABELS}),
    "ai-tag": FieldType("json", _AI_ON_WRITE, {"tags!": _LABELS, "maxTags": POSITIVE}),
    "ai-extract": FieldType("json", _AI_ON_WRITE, {"schema!": MAP}),
    "ai-translate": FieldType("text", _AI_ON_WRITE, {"targetLanguage!": LANGUAGE_TAG}),
    "ai-generate": FieldType("text", _AI_ON_DEMAND, {"prompt!": TEXT}),
    "ai-summary": FieldType("text", _AI_ON_DEMAND, {"maxLength": POSITIVE}),
    "ai-sentiment": FieldType("json", _AI, {"computeOn": _ON_WRITE}),
    # Sovrium's own schema does not list these three, but its engine has columns for them.
    "boolean": FieldType("boolean"),
    "number": FieldType("decimal"),
    "attachment": FieldType("text"),
}
FIELD_TYPES = {name: field_type for names, field_type in _TYPES.items() for name in names.split()}

_EVERY_FIELD = {
    "id": POSITIVE,
    "name!": snake(63),
    "label description": v26(FILLED),
    "required unique indexed": FLAG,
    "searchWeight": v18(choice("A B C D")),
    "storage": v18(Record({"compression": FLAG})),
}
TABLE_FIELD = Tagged("type", "field type", {names: each.own for names, each in _TYPES.items()}, _EVERY_FIELD)
