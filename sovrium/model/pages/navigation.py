"""Components that lead somewhere: menus, breadcrumbs and the sidebar."""

from ..common import LINK, ROOTED, TEXT_MAP
from ..notation import (
    COUNT,
    FILLED,
    FLAG,
    MAP,
    POSITIVE,
    TEXT,
    any_of,
    choice,
    exactly,
    matching,
    needs,
    not_both,
    some,
    v18,
    v26,
    v26_keys,
)
from ..shapes import Either, Marked, Named, Record, Shape
from .shared import PROPS, component
from .sources import SYSTEM
from .ui_actions import UI_ACTION

_MENU_ITEMS = some(
    Named(
        "MenuItem",
        lambda: Record(
            {
                "label icon shortcut": TEXT,
                "action": UI_ACTION,
                "disabled separator": FLAG,
                "variant": choice("default destructive"),
                "children": some(MAP),
                "toggle": v26(choice("checked unchecked")),
            }
        ),
    )
)
_NAV_ITEM: Shape = Named(
    "NavItem",
    lambda: Record(
        {
            "label! description icon rel": TEXT,
            "href": LINK,
            "target": choice("_self _blank _parent _top"),
            "badge": Record({"text!": TEXT, "variant": choice("default secondary destructive outline")}),
            "children": some(_NAV_ITEM),
        }
    ),
)
_COMMANDS = Record({"heading": TEXT, "items!": some(Record({"label! icon shortcut": TEXT, "action": UI_ACTION}))})


def _sidebar_group() -> Shape:
    props = Marked("sidebar props", PROPS)
    href = Marked("link", FILLED)
    source = {**SYSTEM, "labelKey! hrefTemplate!": TEXT, "itemProps": props}
    entry = {
        "label!": FILLED,
        "icon": TEXT,
        "activeMatch": choice("exact prefix"),
        "badge": Either(FILLED, Record({"endpoint!": ROOTED, "valuePath": FILLED})),
        "props": props,
        "showWhen": Record({"section!": matching("^/[^?#]*$", "a path without ? or #")}),
    }
    second_level = Record(
        entry, {"href!": href, "children": some(Record(entry, {"href!": href})), "childrenProps": props}
    )
    item = Record(
        entry,
        {
            "href": LINK,
            "children": some(second_level),
            "source": Record(source, {"loadingLabel errorLabel emptyLabel": TEXT}),
            "defaultExpanded": FLAG,
            "expandLabel collapseLabel": matching(r"\{label\}", "text with {label} in it"),
            "childrenProps": props,
        },
        any_of("href children source"),
        not_both("children source"),
        needs("defaultExpanded expandLabel collapseLabel childrenProps", "children source"),
        needs("activeMatch expandLabel collapseLabel", "href"),
    )
    return Record(
        {
            "label landmark": FILLED,
            "headingLevel": exactly(2, 3, 4, 5, 6),
            "items": some(item),
            "source": Record(source),
        },
        any_of("items source"),
        needs("headingLevel", "landmark"),
        needs("headingLevel", "label"),
    )


TYPES: dict[str, Shape] = {
    "sidebar": component(
        "CVR",
        v26_keys(
            {
                "groups": some(Named("SidebarGroup", _sidebar_group)),
                "rail": Record({"below!": choice("sm md lg xl 2xl")}),
                "trackNavigation": FLAG,
            }
        ),
    ),
    "breadcrumb": component(
        "LVR",
        {"breadcrumbItems": some(Record({"label! icon": TEXT, "href": LINK})), "separator": TEXT},
        v26_keys({"derive": choice("path"), "labels": TEXT_MAP, "home": Record({"label!": FILLED})}),
        needs("labels home", "derive"),
        not_both("derive breadcrumbItems"),
    ),
    "navigation-menu": component("LVR", {"navItems": some(_NAV_ITEM), "openOnHover": FLAG, "triggerClassName": TEXT}),
    "dropdown-menu": component(
        "LV",
        {"triggerLabel": TEXT, "popupVariant": choice("default inverted"), "openOnHover": FLAG},
        {"menuItems": _MENU_ITEMS},
        v26="C",
    ),
    "context-menu": component("LV", {"menuItems": _MENU_ITEMS}),
    "menubar": component("LVR", {"menus": some(Record({"label!": TEXT, "items!": _MENU_ITEMS}))}),
    "pagination": component("LV", {"totalPages currentPage": POSITIVE, "siblingCount": COUNT}),
    "command": v18(component("CLV", {"commandGroups": some(_COMMANDS)})),
    "command-palette": v26(
        component("LVR", {"search": Record({"endpoint!": ROOTED, "placeholder": TEXT, "kindLabels": TEXT_MAP})})
    ),
    "toc language-switcher": component("V"),
    "theme-toggle": component("V", {"label": TEXT, "variant": choice("text icon")}),
}
