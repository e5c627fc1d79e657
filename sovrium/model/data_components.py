"""The own keys of the components that show or edit a table's records."""

from .behaviour import GRID_SOURCE, UI_ACTION
from .common import AGGREGATE, DIRECTION, FIELD, KEBAB, TEXT_MAP, mentions
from .notation import (
    ANY,
    FLAG,
    MAP,
    POSITIVE,
    SCALAR,
    TEXT,
    choice,
    define,
    integer,
    list_of,
    record,
    some,
    when_key,
)

_ACTIONS_COLUMN = record(
    {
        "type!": choice("actions"),
        "label": TEXT,
        "width": POSITIVE,
        "actions!": some(record({"label! icon": TEXT, "action!": UI_ACTION, "editSelect confirm visibleWhen": ANY})),
    }
)
_FIELD_COLUMN = record(
    {
        "field!": FIELD,
        "label": TEXT,
        "width minWidth": POSITIVE,
        "align": choice("left center right"),
        "frozen sortable filterable editable visible": FLAG,
        "format": choice(
            "truncate currency percentage compact relative-date relative-time short-date long-date datetime yes-no "
            "check-cross"
        ),
        "cellStyle": list_of(MAP),
        "valueLabels": TEXT_MAP,
    }
)
DATA_TABLE = {
    "dataSource": GRID_SOURCE,
    "columns": some(define("Column", when_key("type", _ACTIONS_COLUMN, _FIELD_COLUMN))),
    "selection": record({"mode!": choice("none single multiple"), "showCheckboxes": FLAG}),
    "pagination": record(
        {
            "pageSize": POSITIVE,
            "pageSizeOptions": some(POSITIVE),
            "position": choice("top bottom both"),
            "serverSide": FLAG,
        }
    ),
    "groupBy": record({"field!": FIELD, "direction": DIRECTION, "collapsed hideEmpty": FLAG}),
    "summary": some(record({"field!": FIELD, "function!": AGGREGATE, "label": TEXT})),
    "toolbar": record({"search filters sort export refresh density columnToggle groupBy views viewSwitcher": FLAG}),
    "bulkActions": some(record({"label! icon confirm": TEXT, "action!": UI_ACTION})),
    "rowHeight": choice("short medium tall"),
    "striped bordered showRowNumbers": FLAG,
    "emptyMessage noMatchMessage": TEXT,
    "onRowClick": UI_ACTION,
}

_CARD = {"children": some(MAP), "onClick": UI_ACTION, "coverImage": TEXT}
_FOOTER = some(record({"field!": FIELD, "format": choice("relative-date short-date avatar badge text")}))
KANBAN = {
    "kanbanGroupBy": record({"field!": FIELD}),
    "card": record({**_CARD, "colorField": FIELD, "footer": _FOOTER}),
    "drag": record({"enabled": FLAG, "persistAction": UI_ACTION}),
    "emptyColumnMessage": TEXT,
    "colorField": FIELD,
}
GALLERY = {
    "gridColumns": record({"mobile sm md lg xl": integer(1, 6)}),
    "galleryCard": record({**_CARD, "aspectRatio": TEXT, "hoverOverlay": MAP}),
    "layout": choice("grid masonry"),
    "emptyMessage": TEXT,
}
CALENDAR = {
    "dateField endDateField labelField colorField": FIELD,
    "defaultView": choice("month week day"),
    "maxEventsPerDay": POSITIVE,
    "calendarEvent calendarInteraction": MAP,
}
CHART = {
    "chartType": choice("bar line pie area donut scatter"),
    "xAxis yAxis legend tooltip emptyState": MAP,
    "series": some(MAP),
    "chartAggregate": record(
        {"function!": AGGREGATE, "field groupBy!": FIELD, "interval": choice("day week month quarter year")}
    ),
    "emptyMessage": TEXT,
}
KPI = {
    "label icon": TEXT,
    "kpiAggregate": record({"function!": AGGREGATE, "field": FIELD}),
    "kpiFormat": record({"type!": choice("number currency percentage compact bytes"), "options": TEXT_MAP}),
    "trend sparkline": MAP,
    "thresholds": some(MAP),
}

_CONTROL = record(
    {
        "field!": FIELD,
        "control": choice("text email password number tel url textarea select"),
        "options": some(MAP),
        "label placeholder accept": TEXT,
        "readOnly disabled hidden dropZone": FLAG,
        "defaultValue": SCALAR,
        "visibleWhen requiredWhen disabledWhen": MAP,
        "maxFiles": POSITIVE,
    }
)
FORM = {
    "formRef": mentions("form", KEBAB),
    "fields": some(_CONTROL),
    "fieldGroups": some(record({"label!": TEXT, "fields!": some(FIELD)})),
    "layout": choice("single-column two-column custom"),
    "wizard inlinePrefill endpoint": MAP,
}
