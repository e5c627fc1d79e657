"""The components of which nearly every page is made."""

from ..notation import FLAG, TEXT, choice, needs, not_both, v26, v26_keys
from ..shapes import Record, Shape
from .shared import BUTTON_VARIANT, PROPS, SIZE, component
from .ui_actions import CONFIRM

TYPES: dict[str, Shape] = {
    "container": component(
        "CNLVRIDS",
        {
            "element": choice("div section main aside nav header footer article"),
            "repeat": v26(Record({"record!": TEXT})),
        },
        not_both("repeat dataSource"),
    ),
    "flex grid": component("CVR"),
    "card": component(
        "CVRI", v26_keys({"variant": choice("bubble specimen scoped"), "side": choice("left right")}), v26="NL"
    ),
    "divider spacer": component(""),
    "text": component(
        "CNLVRI",
        {
            "element": choice("p span h1 h2 h3 h4 h5 h6 label pre kbd blockquote code"),
            "session": choice("email name role id"),
            "required": FLAG,
        },
    ),
    "image": component("VRI", {"variant": choice("default avatar thumbnail hero")}),
    "icon audio spinner": component("V"),
    "link": component(
        "CNLVIA",
        v26_keys({"activeWhen": Record({"value! equals!": TEXT}), "activeProps": PROPS}),
        needs("activeWhen", "activeProps"),
        needs("activeProps", "activeWhen"),
    ),
    "button": component(
        "CNLVRIA", {"variant": BUTTON_VARIANT, "size": SIZE, "loading": FLAG, "label": TEXT, "confirm": CONFIRM}
    ),
}
