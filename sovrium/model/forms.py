"""Forms that have a page of their own, or that a page shows by `formRef`."""

from .common import FORM_CONDITION, FORM_TEST, KEBAB, LINK, PERMISSION, ROOTED_LINK, TEXT_MAP, cites, kebab
from .notation import (
    FILLED,
    FLAG,
    POSITIVE,
    SCALAR,
    TEXT,
    TEXTS,
    choice,
    distinct,
    integer,
    matching,
    needs,
    number,
    some,
    text,
    v18,
)
from .shapes import ListOf, MapOf, Record, Tagged

_NAME = {"name!": matching("^[a-zA-Z][a-zA-Z0-9_-]*$", "a letter, then letters, digits, _ or -")}
_INPUT = {
    "label placeholder helpText": TEXT,
    "required readOnly hidden": FLAG,
    "defaultValue": SCALAR,
    "visibleWhen requiredWhen disabledWhen": FORM_CONDITION,
    "permissions": Record({"read": PERMISSION}),
}
_UPLOAD = {"accept": TEXT, "maxFileSize maxFiles": POSITIVE, "dropZone": FLAG}
_FIELD = Tagged(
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
            "options": ListOf(Record({"value! label": TEXT})),
            **_INPUT,
            **_UPLOAD,
        },
        "calculation": {**_NAME, "formula!": FILLED, "format": choice("number currency percent text"), **_INPUT},
        "signature": {**_NAME, **_INPUT},
        "section": {"heading description": TEXT, "visibleWhen": FORM_TEST},
    },
)

_STEP = Record(
    {
        "id!": text(1, 64),
        "title description": TEXT,
        "fields!": some(TEXT),
        "visibleWhen": FORM_TEST,
        "goToWhen": ListOf(Record({"when!": FORM_TEST, "goTo!": TEXT})),
    }
)
_ON_SUCCESS = Tagged(
    "type",
    "onSuccess type",
    {
        "successPage": {
            "title message buttonLabel": TEXT,
            "buttonHref": LINK,
            "actions": ListOf(Record({"label!": TEXT, "url": LINK, "action!": choice("reset navigate")})),
            "showSummary": FLAG,
        },
        "redirect": {"url!": LINK, "delaySeconds": number(0)},
        "reset": {"message": TEXT, "preserveFields": TEXTS},
        "toast": {"message!": TEXT, "variant": choice("success info")},
        "message": {"message!": TEXT},
    },
)

FORM = Record(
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
        "submitTo!": Record(
            {
                "table": cites("table", FILLED),
                "automation": cites("automation", KEBAB),
                "mapping": TEXT_MAP,
                "storeSubmission": FLAG,
            }
        ),
        "fields!": some(_FIELD),
        "layout": choice("single-page multi-step one-question"),
        "steps": distinct("id", some(_STEP)),
        "fieldGroups": some(Record({"label!": FILLED, "fields!": some(TEXT), "visibleWhen": FORM_TEST})),
        "display": Record(
            {
                "columns": v18(integer(1, 4)),
                "progressBar": v18(FLAG),
                "theme": Record({"primaryColor backgroundColor borderRadius": TEXT}),
                "submitLabel": TEXT,
            }
        ),
        "access": Record({"require!": PERMISSION, "redirectTo": ROOTED_LINK}),
        "availability": Record(
            {
                "opensAt closesAt": TEXT,
                "maxSubmissions": POSITIVE,
                "closedPage": Record(
                    {"type": choice("page"), "title": FILLED, "message": TEXT, "cta": Record({"label! href!": FILLED})}
                ),
            }
        ),
        "antiSpam": Record(
            {"honeypot": FLAG, "rateLimit": Record({"perIp perForm windowSeconds!": POSITIVE}), "captcha": v18(FILLED)}
        ),
        "analytics": Record({"enabled": FLAG}),
        "prefill": MapOf(SCALAR),
        "submitter": v18(Record({"saveAndResume allowEditAfterSubmit requireUniqueSubmission": FLAG})),
        "onSuccess": _ON_SUCCESS,
        "onError": Record(
            {"type!": choice("toast message errorPage"), "message! title": TEXT, "variant": choice("error warning")}
        ),
    },
    needs("layout=multi-step", "steps"),
)
