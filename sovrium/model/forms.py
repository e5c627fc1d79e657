"""Forms that have a page of their own, or that a page shows by `formRef`."""

from .common import KEBAB, PERMISSION, ROOTED, TEXT_MAP, cites, kebab
from .notation import (
    ANY,
    FILLED,
    FLAG,
    MAP,
    POSITIVE,
    SCALAR,
    TEXT,
    TEXTS,
    choice,
    define,
    integer,
    list_of,
    map_of,
    matching,
    number,
    record,
    ref,
    some,
    tagged,
    text,
    when_key,
)

_TEST = define(
    "FormTest",
    record(
        {"field!": TEXT, "operator!": choice("eq neq contains empty notEmpty gt gte lt lte in notIn"), "value": ANY}
    ),
)
_CONDITION = define(
    "FormCondition",
    when_key(
        "and",
        record({"and!": list_of(ref("FormCondition"))}),
        when_key("or", record({"or!": list_of(ref("FormCondition"))}), _TEST),
    ),
)

_NAME = {"name!": matching("^[a-zA-Z][a-zA-Z0-9_-]*$", "a letter, then letters, digits, _ or -")}
_INPUT = {
    "label placeholder helpText": TEXT,
    "required readOnly hidden": FLAG,
    "defaultValue": SCALAR,
    "visibleWhen requiredWhen disabledWhen": _CONDITION,
    "permissions": record({"read": PERMISSION}),
}
_UPLOAD = {"accept": TEXT, "maxFileSize maxFiles": POSITIVE, "dropZone": FLAG}
_FIELD = tagged(
    "kind",
    "form field kind",
    {
        "table-field": {"column!": FILLED, **_INPUT, **_UPLOAD},
        "standalone": {
            **_NAME,
            "inputType!": choice(
                "short-text long-text email url phone number date datetime select multi-select checkbox radio rating "
                "attachment"
            ),
            "options": list_of(record({"value! label": TEXT})),
            **_INPUT,
            **_UPLOAD,
        },
        "calculation": {**_NAME, "formula!": FILLED, "format": choice("number currency percent text"), **_INPUT},
        "signature": {**_NAME, **_INPUT},
        "section": {"heading description": TEXT, "visibleWhen": _TEST},
    },
)

_STEP = record(
    {
        "id!": text(1, 64),
        "title description": TEXT,
        "fields!": some(TEXT),
        "visibleWhen": _TEST,
        "goToWhen": list_of(record({"when!": _TEST, "goTo!": TEXT})),
    }
)
_ON_SUCCESS = tagged(
    "type",
    "onSuccess type",
    {
        "successPage": {
            "title message buttonLabel buttonHref": TEXT,
            "actions": list_of(record({"label! url": TEXT, "action!": choice("reset navigate")})),
            "showSummary": FLAG,
        },
        "redirect": {"url!": TEXT, "delaySeconds": number(0)},
        "reset": {"message": TEXT, "preserveFields": TEXTS},
        "toast": {"message!": TEXT, "variant": choice("success info")},
        "message": {"message!": TEXT},
    },
)

FORM = record(
    {
        "id!": POSITIVE,
        "name!": kebab(64),
        "title!": FILLED,
        "description": TEXT,
        "path": matching(
            "^/(?!(api|admin|forms|auth)/)[a-zA-Z0-9_/-]*$",
            "a path such as /apply, not under /api/, /admin/, /forms/ or /auth/",
            256,
        ),
        "submitTo!": record(
            {
                "table": cites("table", FILLED),
                "automation": cites("automation", KEBAB),
                "mapping": TEXT_MAP,
                "storeSubmission": FLAG,
            },
            "Where answers go: a table, an automation, or storeSubmission: true.",
        ),
        "fields!": some(_FIELD),
        "layout": choice("single-page multi-step one-question"),
        "steps": some(_STEP, unique="id"),
        "fieldGroups": some(record({"label!": FILLED, "fields!": some(TEXT), "visibleWhen": _TEST})),
        "display": record(
            {
                "columns": integer(1, 4),
                "progressBar": FLAG,
                "theme": record({"primaryColor backgroundColor borderRadius": TEXT}),
                "submitLabel": TEXT,
            }
        ),
        "access": record({"require!": PERMISSION, "redirectTo": ROOTED}),
        "availability": record(
            {
                "opensAt closesAt": TEXT,
                "maxSubmissions": POSITIVE,
                "closedPage": record({"type": choice("page"), "title message": TEXT, "cta": MAP}),
            }
        ),
        "antiSpam": record(
            {"honeypot": FLAG, "rateLimit": record({"perIp perForm windowSeconds!": POSITIVE}), "captcha": FILLED}
        ),
        "analytics": record({"enabled": FLAG}),
        "prefill": map_of(SCALAR),
        "submitter": record({"saveAndResume allowEditAfterSubmit requireUniqueSubmission": FLAG}),
        "onSuccess": _ON_SUCCESS,
        "onError": record(
            {"type!": choice("toast message errorPage"), "message! title": TEXT, "variant": choice("error warning")}
        ),
    }
)
