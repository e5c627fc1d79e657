"""The fields of a table."""

from __future__ import annotations

from .common import FIELD, FILTER, HEX, cites, cites_if_any, mentions, snake, usually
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
    matching,
    number,
    record,
    some,
    tagged,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .notation import Keys


class FieldType:
    """`stores` is the kind of value that a field of this type holds, if any; `keys` are the type's own."""

    def __init__(self, stores: str | None, keys: Keys) -> None:
        self.stores = stores
        self.keys = keys


_DEFAULT_TEXT: Keys = {"default": TEXT}
_AMOUNT: Keys = {"precision": integer(0, 10), "min max default": NUMBER}
_TIME: Keys = {"timeFormat": choice("12-hour 24-hour"), "default": TEXT}
_DATETIME: Keys = {**_TIME, "format timezone timeZone": TEXT, "dateFormat": choice("US European ISO")}
_OPTIONS: Keys = {"options!": some(either(TEXT, record({"value!": FILLED, "label": TEXT})))}
_THROUGH: Keys = {
    "relationshipField!": about("The relationship field that leads to the other table.", FILLED),
    "filters": FILTER,
}
_ATTACHMENT: Keys = {
    "bucket": cites_if_any("bucket"),
    "allowedFileTypes": TEXTS,
    "maxFileSize": POSITIVE,
    "storeMetadata": FLAG,
}
_AI: Keys = {
    "sourceFields!": some(FIELD),
    "systemPrompt": TEXT,
    "model": FILLED,
    "temperature": number(0, 1),
    "maxTokens": POSITIVE,
}
_AI_ON_WRITE: Keys = {**_AI, "prompt": TEXT, "computeOn!": choice("create update both")}
_AI_ON_DEMAND: Keys = {**_AI, "computeOn": choice("create update both manual")}

_TYPES = {
    "single-line-text email url phone-number": FieldType("line", _DEFAULT_TEXT),
    "long-text": FieldType("text", _DEFAULT_TEXT),
    "rich-text": FieldType(
        "text", {"maxLength": POSITIVE, "fullTextSearch collaborative": FLAG, "toolbar": TEXTS, "placeholder": TEXT}
    ),
    "code": FieldType(
        "text",
        {"language!": TEXT, "lineNumbers readOnly": FLAG, "minLines maxLines": POSITIVE, "tabSize": integer(1, 8)},
    ),
    "integer": FieldType("integer", {"min max": NUMBER, "default": INTEGER}),
    "decimal": FieldType("decimal", {**_AMOUNT, "precision": integer(1, 10)}),
    "percentage": FieldType("decimal", _AMOUNT),
    "currency": FieldType(
        "decimal",
        {
            **_AMOUNT,
            "currency!": matching("^[A-Z]{3}$", "a currency code, such as EUR"),
            "symbolPosition": choice("before after"),
            "negativeFormat": choice("minus parentheses"),
            "thousandsSeparator": choice("comma period space none"),
        },
    ),
    "rating": FieldType("integer", {"max": integer(1, 10), "style": TEXT, "default": INTEGER}),
    "progress": FieldType("integer", {"color": HEX, "default": number(0, 100)}),
    "autonumber": FieldType("integer", {"prefix": TEXT, "startFrom": POSITIVE, "digits": integer(1, 10)}),
    "checkbox": FieldType("boolean", {"default": FLAG}),
    "time": FieldType("time", _TIME),
    "datetime": FieldType("datetime", _DATETIME),
    "date": FieldType("date", {**_DATETIME, "includeTime": FLAG}),
    "duration": FieldType(
        "duration", {"format": TEXT, "displayFormat": choice("h:mm h:mm:ss decimal"), "default": NUMBER}
    ),
    "single-select": FieldType(
        "line", {**_OPTIONS, "default": TEXT, "conditions": list_of(record({"when!": TEXT, "then!": MAP}))}
    ),
    "multi-select": FieldType("list", {**_OPTIONS, "maxSelections": POSITIVE, "default": TEXTS}),
    "status": FieldType("line", {"options!": some(record({"value!": FILLED, "color": HEX})), "default": TEXT}),
    "relationship": FieldType(
        "link",
        {
            "relatedTable!": cites("table", about("The name of the table that it points to.", FILLED)),
            "relationType": usually("many-to-one one-to-one one-to-many many-to-many"),
            "foreignKey displayField reciprocalField limitToView relatedField": FILLED,
            "onDelete onUpdate": usually("cascade set-null restrict no-action"),
            "allowMultiple": FLAG,
        },
    ),
    "lookup": FieldType("computed", {**_THROUGH, "relatedField!": FILLED}),
    "rollup": FieldType("computed", {**_THROUGH, "relatedField!": FILLED, "aggregation! format": TEXT}),
    "count": FieldType("computed", _THROUGH),
    "formula": FieldType(
        "formula", {"formula!": about("An SQL expression over this table's fields.", FILLED), "resultType format": TEXT}
    ),
    "user": FieldType("user", {"allowMultiple": FLAG}),
    "created-by updated-by deleted-by": FieldType("user", {}),
    "created-at updated-at deleted-at": FieldType("datetime", {}),
    "single-attachment": FieldType("line", {**_ATTACHMENT, "generateThumbnail": FLAG}),
    "multiple-attachments": FieldType("json", {**_ATTACHMENT, "maxFiles": POSITIVE, "generateThumbnails": FLAG}),
    "button": FieldType(None, {"label!": FILLED, "action! url": TEXT, "automation": mentions("automation")}),
    "barcode": FieldType("line", {"format": TEXT}),
    "color": FieldType("line", {"default": HEX}),
    "geolocation": FieldType("point", {}),
    "json": FieldType("json", {"schema": either(MAP, list_of(ANY))}),
    "array": FieldType("list", {"itemType": TEXT, "maxItems": POSITIVE}),
    "ai-categorize": FieldType("line", {**_AI_ON_WRITE, "categories!": list_of(TEXT, 2, unique=".")}),
    "ai-tag": FieldType("json", {**_AI_ON_WRITE, "tags!": list_of(TEXT, 2, unique="."), "maxTags": POSITIVE}),
    "ai-extract": FieldType("json", {**_AI_ON_WRITE, "schema!": MAP}),
    "ai-translate": FieldType(
        "text", {**_AI_ON_WRITE, "targetLanguage!": matching("^[a-z]{2}(-[A-Z]{2})?$", "a language, as fr or fr-FR")}
    ),
    "ai-generate": FieldType("text", {**_AI_ON_DEMAND, "prompt!": TEXT}),
    "ai-summary": FieldType("text", {**_AI_ON_DEMAND, "prompt": TEXT, "maxLength": POSITIVE}),
    "ai-sentiment": FieldType("json", {**_AI, "prompt": TEXT, "computeOn": choice("create update both")}),
    # Sovrium's own schema does not list these three, but its engine has columns for them.
    "boolean": FieldType("boolean", {}),
    "number": FieldType("decimal", {}),
    "attachment": FieldType("text", {}),
}
FIELD_TYPES = {name: field_type for names, field_type in _TYPES.items() for name in names.split()}

_ID = "Identifies the column across renames. Write it out, never reuse it, and add new fields at the end of the list."
_EVERY_FIELD: Keys = {
    "id": about(_ID, POSITIVE),
    "name!": snake(63),
    "label description": FILLED,
    "required unique indexed": FLAG,
    "searchWeight": choice("A B C D"),
    "storage": record({"compression": FLAG}),
}
TABLE_FIELD = define(
    "Field", tagged("type", "field type", {names: _TYPES[names].keys for names in _TYPES}, _EVERY_FIELD)
)
