"""Every type of component, of Sovrium 0.18 and of later releases."""

from __future__ import annotations

from . import behaviour, data_components
from .common import KEBAB, TEXT_OR_MAP, mentions
from .notation import (
    ABOVE_ZERO,
    ANY,
    FLAG,
    MAP,
    SCALAR,
    TEXT,
    about,
    at_least,
    choice,
    define,
    either,
    list_of,
    map_of,
    marked,
    record,
    ref,
    union,
    when_key,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .notation import Keys, Schema

_DECLARED = mentions("component", KEBAB)
PLACED = define(
    "PlacedComponent",
    when_key(
        "component",
        record({"component!": _DECLARED, "vars": map_of(SCALAR), "variables": MAP}, "One of the root `components`."),
        when_key("$ref", record({"$ref!": _DECLARED, "vars!": map_of(SCALAR)}), ref("Component")),
    ),
)

# The keys that many types share, each group under the letter by which the tables below ask for it.
_SHARED: dict[str, Keys] = {
    "C": {"children": define("Children", list_of(either(TEXT, PLACED)))},
    "N": {"content": TEXT_OR_MAP},
    "L": {"i18n": behaviour.TRANSLATED},
    "V": {"visibility": behaviour.VISIBILITY},
    "R": {"responsive": behaviour.RESPONSIVE},
    "I": {"interactions": behaviour.INTERACTIONS},
    "D": {"dataSource": behaviour.DATA_SOURCE},
    "S": {"search": behaviour.SEARCH, "autoSave": MAP},
    "A": {"action": behaviour.UI_ACTION},
}
_EVERY_COMPONENT: Keys = {
    "name": define("ComponentName", about("Only for an item of the root `components`.", KEBAB)),
    "props": behaviour.PROPS,
}

_TABLE = mentions("table", ANY)
_FLOATING = "floatingSide floatingAlign"
_STATIC_TABLE = "tableHeaders tableRows caption"
_RECORD_DRAWER = "id recordFields canEdit actions role"
_EDITOR: Keys = {"submitToTable": _TABLE, "configField formatField initialValue inlinePrefill": ANY}

# Each type's shared keys, and its own. Own keys given as a string are known by name only.
_TYPES: dict[str, tuple[str, Keys | str]] = {
    # Layout
    "container": ("CNLVRIDS", {"element": choice("div section main aside nav header footer article")}),
    "flex grid responsive-grid sidebar": ("CVR", ""),
    "card hero": ("CNLVRI", ""),
    "customHTML": ("CNLVRI", "htmlSrc"),
    "split-pane": ("CLV", "orientation defaultRatio minSize maxSize"),
    "resizable": ("CV", "resizableDirection defaultSizes minSize"),
    "scroll-area": ("CV", "scrollAreaHeight scrollOrientation"),
    "aspect-ratio": ("CR", "ratio"),
    "accordion": ("CLV", "accordionType defaultOpen"),
    "tabs": ("CLVR", "tabsOrientation defaultTab panels"),
    "tab-panel": ("CNV", ""),
    "carousel": ("CVRI", "carouselOrientation autoPlay autoPlayInterval loop showDots showArrows"),
    "divider spacer": ("", ""),
    # Content
    "text": (
        "CNLVRI",
        {
            "element": choice("p span h1 h2 h3 h4 h5 h6 label pre kbd blockquote code"),
            "session": choice("email name role id"),
            "required": FLAG,
        },
    ),
    "image": ("VRI", {"variant": choice("default avatar thumbnail hero")}),
    "icon audio toc spinner language-switcher": ("V", ""),
    "video iframe": ("VR", ""),
    "code": ("NV", ""),
    "badge": ("CNLVI", "badgeVariant variant status statusColor pulse"),
    "alert": ("CNLVA", "alertVariant"),
    "static-table": ("LVR", _STATIC_TABLE),
    "empty-state": ("CNLVA", "emptyIcon emptyTitle emptyDescription"),
    "speech-bubble": ("NLV", ""),
    "skeleton": ("", "skeletonVariant skeletonWidth skeletonHeight animate"),
    "progress": ("LV", "progressValue progressMax showLabel size progressVariant"),
    "status-indicator": ("LV", "status statusColor pulse"),
    # Records
    "data-table": ("LVRDS", data_components.DATA_TABLE),
    "form data-form": ("CLVRDSA", data_components.FORM),
    "kanban": ("LVRDS", data_components.KANBAN),
    "calendar": ("LVRDS", data_components.CALENDAR),
    "chart": ("LVRDS", data_components.CHART),
    "kpi": ("NLVRDS", data_components.KPI),
    "gallery": ("VRDS", data_components.GALLERY),
    "list": ("CLVRDS", "listDisplay"),
    "timeline": ("CNLVRIDS", ""),
    "data-timeline": ("LVRDS", ""),
    "record-field": ("VD", ""),
    "record-drawer": ("LVD", _RECORD_DRAWER),
    "comments": ("LV", {"table": _TABLE, "recordId limit sort paginationStyle emptyText format": ANY}),
    "commentCount": ("LV", {"table": _TABLE, "recordId format emptyText": ANY}),
    "ai-chat": (
        "LVR",
        {
            "agent": mentions("agent"),
            "placeholder": TEXT,
            "chatHeight": ABOVE_ZERO,
            "showHistory allowAttachments": FLAG,
        },
    ),
    # Controls
    "button": (
        "CNLVRIA",
        {
            "variant": choice("default destructive outline secondary ghost link fab"),
            "size": choice("sm md lg"),
            "loading": FLAG,
            "label": TEXT,
            "confirm": TEXT_OR_MAP,
        },
    ),
    "button-group": ("CLV", ""),
    "searchInput": ("LV", ""),
    "pageSearch": ("LV", "placeholder maxResults"),
    "input": ("LV", "inputType"),
    "checkbox": ("LV", "checked indeterminate"),
    "radio-group": ("LV", "options orientation defaultValue"),
    "select": (
        "LV",
        "options defaultValue multiple searchable searchPlaceholder allowCustomValue valueField displayField",
    ),
    "combobox": ("LV", "options defaultValue searchPlaceholder allowCustomValue"),
    "textarea": ("LV", "rows maxLength autoResize"),
    "date-picker": ("LV", "dateFormat minDate maxDate datePickerMode"),
    "time-picker": ("LV", "timeFormat minTime maxTime minuteStep"),
    "number-input": ("LV", "min max step showStepper defaultValue"),
    "slider": ("V", "min max step showValue defaultValue"),
    "input-otp": ("V", "otpLength otpSeparator otpGroupSize"),
    "field": ("CLV", "fieldLabel fieldDescription fieldError required"),
    "toggle": ("LV", "pressed toggleType size"),
    "toggle-group": ("LV", "options orientation toggleType size"),
    "switch": ("LV", "checked"),
    "theme-toggle": ("V", "label variant"),
    "file-upload": ("LVA", "accept dropZone maxFiles maxFileSize uploadAction onSuccess onError"),
    "wizard": ("CLVRA", "steps initialStep showProgress allowSkip"),
    "reorderable-list": ("CLVA", "reorderable onReorder"),
    # Navigation
    "link list-item": ("CNLVIA", ""),
    "breadcrumb": ("LVR", "breadcrumbItems separator"),
    "dropdown-menu": ("LV", "triggerLabel popupVariant openOnHover menuItems"),
    "context-menu": ("LV", "menuItems"),
    "menubar": ("LVR", "menus"),
    "navigation-menu": ("LVR", "navItems openOnHover triggerClassName"),
    "pagination": ("LV", "totalPages currentPage siblingCount"),
    "command": ("CLV", "commandGroups"),
    # Overlays
    "modal": ("CV", ""),
    "dialog": ("CNLV", {"title description": ANY, "formRef": mentions("form", ANY)}),
    "alert-dialog": ("CNLVA", "cancelLabel confirmLabel"),
    "drawer": ("CLVD", f"drawerSide drawerSize {_RECORD_DRAWER}"),
    "popover": ("CNLV", _FLOATING),
    "tooltip": ("CNL", f"tooltipContent tooltipDelay {_FLOATING}"),
    "hover-card": ("CNL", f"openDelay closeDelay {_FLOATING}"),
    "toast": ("NL", ""),
    # Config editors
    "schema-json-editor schema-yaml-editor": ("LVR", {**_EDITOR, "height readOnly lineNumbers": ANY}),
    "schema-form-editor": ("LVR", {**_EDITOR, "sections readOnly": ANY}),
    "schema-ai-agent": ("LVR", {**_EDITOR, "agent": mentions("agent", ANY), "placeholder chatHeight": ANY}),
}
_LATER_TYPES: dict[str, tuple[str, Keys | str]] = {
    "table": ("LVRDS", {**data_components.DATA_TABLE, _STATIC_TABLE: ANY}),
    "search-input": ("LV", "placeholder maxResults"),
    "qr-code kbd matrix graph filter-bar record-picker input-group date-range-picker rich-text-editor code-editor "
    "command-palette marquee swatch avatar description-list specimen field-specimen preview": ("CLVRI", {"name": ANY}),
}


def _branches(types: dict[str, tuple[str, Keys | str]], shape: Callable[[Keys], Schema]) -> dict[str, Schema]:
    branches = {}
    for names, (letters, own) in types.items():
        keys = {"type!": choice(names), **_EVERY_COMPONENT}
        for letter in letters:
            keys |= _SHARED[letter]
        branches[names] = shape(keys | ({own: ANY} if isinstance(own, str) else own))
    return branches


LATER_TYPES = " ".join(_LATER_TYPES).split()
_BRANCHES = _branches(_TYPES, record) | _branches(_LATER_TYPES, at_least)
COMPONENT = define(
    "Component",
    about(
        "A part of a page. A container holds children, text has content, and data-table, form, kanban, calendar, "
        "gallery, chart and kpi work on the table that their dataSource names.",
        marked("component", union("type", "component type", _BRANCHES, _EVERY_COMPONENT | _SHARED["C"] | _SHARED["N"])),
    ),
)
