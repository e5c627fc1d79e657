"""Components that show code, media or a state, and those that show a part of the app's design."""

from ..common import LINK, SCALAR_MAP
from ..notation import (
    ABOVE_ZERO,
    FILLED,
    FLAG,
    MAP,
    NUMBER,
    POSITIVE,
    SCALAR,
    TEXT,
    TEXTS,
    choice,
    matching,
    needs,
    not_both,
    number,
    one_of,
    some,
    v18,
    v26,
    v26_keys,
)
from ..shapes import ListOf, Record, Shape
from .shared import COMPONENT, SIZE, component

_CONTENT_FROM = Record(
    {
        "endpoint! rowsKey separator empty": TEXT,
        "template!": matching(r"\$record\.", "text with $record.<key> in it"),
        "query": SCALAR_MAP,
    }
)
_PRESENCE = {"src initials label": FILLED, "status": choice("online away busy offline")}
_DESCRIPTION = Record({"term detail": TEXT, "action": Record({"label": TEXT, "href": LINK})})

TYPES: dict[str, Shape] = {
    "customHTML": component("CNLVRI", {"htmlSrc": TEXT}),
    "video iframe": component("VR"),
    "code": component(
        "NV",
        v26_keys(
            {
                "codeFrame": choice("file terminal none"),
                "lineNumbers copy": FLAG,
                "filename terminalLabel copyLabel copiedLabel output": TEXT,
                "contentFrom": _CONTENT_FROM,
            }
        ),
        not_both("content contentFrom"),
    ),
    "badge": component(
        "CNLVI",
        {
            "badgeVariant": choice("default secondary destructive outline"),
            "variant": choice("status", v26="contrast"),
            "status": TEXT,
            "statusColor": choice("green red amber yellow blue gray"),
            "pulse": FLAG,
        },
        v26_keys({"foreground background": TEXT, "threshold": choice("AA AAA")}),
        needs("variant=contrast", "foreground"),
        needs("variant=contrast", "background"),
    ),
    "status-indicator": v18(component("LV", {"status statusColor": TEXT, "pulse": FLAG})),
    "speech-bubble": v18(component("NLV")),
    "alert": component("CNLVA", {"alertVariant": choice("default destructive warning info success")}),
    "empty-state": component("CNLVA", {"emptyIcon emptyTitle emptyDescription": TEXT}),
    "skeleton": component(
        "",
        {"skeletonVariant": choice("text circular rectangular"), "skeletonWidth skeletonHeight": TEXT, "animate": FLAG},
    ),
    "progress": component(
        "LV",
        {"progressValue": number(0), "progressMax": ABOVE_ZERO, "showLabel": FLAG},
        {"size": SIZE, "progressVariant": choice("bar circle")},
    ),
    "avatar": v26(
        component(
            "LV",
            _PRESENCE,
            {"alt": TEXT, "size": SIZE, "shape": choice("circle square")},
            {"items": some(Record(_PRESENCE)), "max": POSITIVE},
        )
    ),
    "qr-code": v26(
        component("V", {"link value": FILLED, "size": POSITIVE, "ecc": choice("L M Q H")}, one_of("link value"))
    ),
    "kbd": v26(component("LVR", {"keys": TEXTS, "separator": TEXT})),
    "description-list": v26(
        component("LVR", {"items": ListOf(_DESCRIPTION), "layout": choice("rows stacked"), "dividers": FLAG})
    ),
    # The design, on show
    "swatch": v26(
        component(
            "LVR",
            {"token label contrastAgainst": TEXT, "variant": choice("curve"), "source": choice("literal cascade")},
            {"showHex showOklch showValue": FLAG, "size": NUMBER},
        )
    ),
    "specimen": v26(
        component(
            "LVR",
            {
                "component": COMPONENT,
                "subject": MAP,
                "annotations": ListOf(Record({"part label": TEXT})),
                "showSnippet showProvenance": FLAG,
            },
            one_of("component subject"),
        )
    ),
    "field-specimen": v26(component("LVR", {"fieldType! name label value": TEXT, "options": TEXTS, "compact": FLAG})),
    "preview": v26(
        component(
            "LVR", {"subject!": Record({"type! option!": TEXT, "value!": SCALAR}), "caption": TEXT, "showValue": FLAG}
        )
    ),
}
