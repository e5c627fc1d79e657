"""Components that arrange others on the page, or over it."""

from ..common import BOUND_FIELD, kebab, mentions
from ..notation import (
    ABOVE_ZERO,
    FLAG,
    NUMBER,
    TEXT,
    TEXTS,
    choice,
    matching,
    number,
    v18,
    v26,
    v26_keys,
)
from ..shapes import Keyed, ListOf, Record, Shape, Value
from .shared import BUTTON_VARIANT, ORIENTATION, component
from .sources import BOUND_TABLE, SYSTEM_RECORD
from .ui_actions import CONFIRM, UI_ACTION

_FLOATING = {"floatingSide": choice("top right bottom left"), "floatingAlign": choice("start center end")}
_RECORD_FIELD = Record(
    {"name!": BOUND_FIELD, "type!": TEXT, "renderAs": choice("text json list key-value code"), "label": v26(TEXT)}
)
_RECORD_DRAWER = {
    "dataSource": Keyed({"system": SYSTEM_RECORD}, Record({"table!": BOUND_TABLE})),
    "recordFields": ListOf(_RECORD_FIELD),
    "canEdit": FLAG,
    "actions": ListOf(Record({"label!": TEXT, "action!": UI_ACTION, "variant": BUTTON_VARIANT, "confirm": CONFIRM})),
    "role": choice("dialog region"),
}
_PANEL = Record({"label! id description body": TEXT, "disabled": FLAG})

TYPES: dict[str, Shape] = {
    "responsive-grid": v18(component("CVR")),
    "hero": v18(component("CNLVRI")),
    "split-pane": component(
        "CLV",
        {
            "orientation": ORIENTATION,
            "defaultRatio": Value({"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1}),
            "minSize maxSize": number(0),
        },
    ),
    "resizable": v18(
        component("CV", {"resizableDirection": ORIENTATION, "defaultSizes": ListOf(NUMBER, 2), "minSize": ABOVE_ZERO})
    ),
    "scroll-area": component("CV", {"scrollAreaHeight": TEXT, "scrollOrientation": choice("vertical horizontal both")}),
    "aspect-ratio": v18(component("CR", {"ratio": ABOVE_ZERO})),
    "accordion": component("CLV", {"accordionType": choice("single multiple"), "defaultOpen": TEXTS}),
    "tabs": component(
        "CLVR",
        {"tabsOrientation": ORIENTATION, "defaultTab": TEXT},
        v26_keys({"panels": ListOf(_PANEL), "layout": choice("flow fill")}),
    ),
    "tab-panel": v18(component("CV", {"content": Record({"label! body": TEXT})})),
    "carousel": v18(
        component(
            "CVRI",
            {"carouselOrientation": ORIENTATION, "autoPlay loop showDots showArrows": FLAG},
            {"autoPlayInterval": ABOVE_ZERO},
        )
    ),
    "marquee": v26(
        component(
            "CVRI",
            {
                "marqueeDirection": choice("left right up down"),
                "marqueeSpeed": ABOVE_ZERO,
                "marqueeGap": matching(r"^(0|\d+(\.\d+)?(px|rem|em|%))$", "a length, such as 2rem"),
                "pauseOnHover marqueeFade pauseControl": FLAG,
            },
        )
    ),
    # Overlays
    "modal": v18(component("CV")),
    "dialog": component(
        "CNLV", {"title description": TEXT, "formRef": mentions("form", kebab(64)), "hydrate": v26(FLAG)}
    ),
    "alert-dialog": component("CNLVA", {"cancelLabel confirmLabel": TEXT}),
    "drawer": component(
        "CLV",
        {"id": TEXT, "drawerSide": choice("left right top bottom"), "drawerSize": choice("sm md lg full")},
        v26_keys(_RECORD_DRAWER),
    ),
    "record-drawer": v18(component("LV", {"id": TEXT}, _RECORD_DRAWER)),
    "popover": component("CNLV", _FLOATING),
    "tooltip": component("CNL", {"tooltipContent": TEXT, "tooltipDelay": number(0)}, _FLOATING),
    "hover-card": component("CNL", {"openDelay closeDelay": number(0)}, _FLOATING),
    "toast": component("NL"),
}
