"""Components that show or edit records: tables, forms, boards, calendars, charts and the like."""

from ..common import (
    AGGREGATE,
    BOUND_FIELD,
    DIRECTION,
    FIELD,
    FIELD_CONDITION,
    FORM_CONDITION,
    LITERALS,
    OPERATORS,
    SCALAR_MAP,
    TEXT_MAP,
    cites,
    field,
    kebab,
    mentions,
)
from ..notation import (
    FILLED,
    FLAG,
    MAP,
    NUMBER,
    POSITIVE,
    SCALAR,
    TEXT,
    TEXTS,
    choice,
    excludes,
    integer,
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
from ..releases import V26
from ..shapes import Either, Keyed, ListOf, MapOf, Named, Record, Shape
from .shared import BUTTON_VARIANT, POWER, component
from .sources import OPTION_SOURCE, PUBLISHES, RECORD_SOURCE, SYSTEM_ROWS, TABLE_SOURCE, system, table_or
from .ui_actions import AFTER_FETCH, CONFIRM, ENVELOPE, UI_ACTION, ui_action

_BY_FIELD = Record({"field!": BOUND_FIELD})
_OPTIONS = {"options": some(Record({"value! label": TEXT})), "optionsSource": v26(OPTION_SOURCE)}

_ROW_ACTION = Record(
    {
        "label! icon": TEXT,
        "action!": UI_ACTION,
        "editSelect": Record({"field!": FIELD, "label! saveLabel": TEXT}, _OPTIONS, one_of("options optionsSource")),
        "confirm": CONFIRM,
        "visibleWhen": FIELD_CONDITION,
        "variant": v26(choice("default secondary ghost destructive")),
    }
)
_ACTIONS_COLUMN = Record(
    {
        "type!": choice("actions"),
        "label": TEXT,
        "width": POSITIVE,
        "actions!": some(_ROW_ACTION),
        "capability": v26(POWER),
    }
)
_FIELD_COLUMN = Record(
    {
        "field!": BOUND_FIELD,
        "label": TEXT,
        "width minWidth": POSITIVE,
        "align": choice("left center right"),
        "frozen sortable filterable editable visible": FLAG,
        "format": choice(
            "truncate currency percentage compact relative-date relative-time short-date long-date datetime yes-no "
            "check-cross",
            v26="bytes",
        ),
        "cellStyle": ListOf(Record({"when!": Record(OPERATORS), "className!": TEXT})),
        "valueLabels": TEXT_MAP,
    }
)
_GROUP = {"field!": BOUND_FIELD, "direction": DIRECTION, "collapsed": FLAG}
_SYSTEM_SOURCE = cites("system source", matching("^[a-z0-9][a-z0-9-]*$", "lower-case letters, digits and hyphens"))
_WRITTEN_OUT = {"tableHeaders": some(TEXT), "tableRows": some(TEXTS), "caption": TEXT}
_TABLE = component(
    "LVRS",
    {
        "dataSource": Keyed(
            {"system": SYSTEM_ROWS, "systemSource": Record({"systemSource!": _SYSTEM_SOURCE})}, TABLE_SOURCE
        ),
        "columns": some(Named("Column", lambda: Keyed({"type": _ACTIONS_COLUMN}, _FIELD_COLUMN))),
        "selection": Record({"mode!": choice("none single multiple"), "showCheckboxes": FLAG}),
        "pagination": Record(
            {"pageSize": POSITIVE, "pageSizeOptions": some(POSITIVE)},
            {"position": choice("top bottom both"), "serverSide": FLAG},
        ),
        "groupBy": Record(_GROUP, {"hideEmpty": FLAG, "thenBy": v26(ListOf(Record(_GROUP)))}),
        "summary": some(Record({"field!": BOUND_FIELD, "function!": AGGREGATE, "label": TEXT})),
        "toolbar": Record({"search filters sort export refresh density columnToggle groupBy views viewSwitcher": FLAG}),
        "bulkActions": some(Record({"label! icon confirm": TEXT, "action!": UI_ACTION})),
        "rowHeight": choice("short medium tall"),
        "striped bordered showRowNumbers": FLAG,
        "emptyMessage noMatchMessage": TEXT,
        "onRowClick": ui_action("RowAction", "navigate openDrawer"),
    },
    v26_keys(
        {
            **_WRITTEN_OUT,
            "columnsFrom": choice("table"),
            "layout": choice("flow fill"),
            "rowColorField": BOUND_FIELD,
            "views": some(choice("grid kanban calendar gallery")),
            "viewLabels": Record({"group grid kanban calendar gallery": TEXT}),
            "kanbanGroupBy": Record({"field!": FIELD}),
            "dateField": FIELD,
            "rowExpand": Either(FLAG, Record({"fields": ListOf(FIELD), "canEdit": FLAG, "title": TEXT})),
        }
    ),
    not_both("tableRows dataSource"),
    not_both("columnsFrom columns"),
    needs("columnsFrom", "dataSource.table"),
    excludes("rowExpand", "onRowClick dataSource.system dataSource.systemSource"),
    needs("views=kanban", "kanbanGroupBy"),
    needs("views=calendar", "dateField"),
)

INLINE_PREFILL = Named("InlinePrefill", lambda: Record({"prefill!": MapOf(Either(*LITERALS)), "lockPrefill": FLAG}))
_CONTROL = Record(
    {
        "field!": field(TEXT, checked="loosely"),
        "control": choice("text email password number tel url textarea select"),
        "label placeholder accept": TEXT,
        "description": v26(FILLED),
        "readOnly disabled hidden dropZone": FLAG,
        "defaultValue": SCALAR,
        "visibleWhen requiredWhen disabledWhen": FORM_CONDITION,
        "maxFiles": POSITIVE,
    },
    _OPTIONS,
    not_both("options optionsSource"),
)
_FORM = component(
    "CLVRSA",
    {
        "dataSource": TABLE_SOURCE,
        "fields": some(_CONTROL),
        "fieldGroups": some(Record({"label!": TEXT, "fields!": some(BOUND_FIELD)})),
        "layout": choice("single-column two-column custom"),
        "formRef": mentions("form", kebab(64)),
        "wizard": Record({"steps!": some(Record({"label!": TEXT, "fields!": some(TEXT)}))}),
        "inlinePrefill": INLINE_PREFILL,
        "endpoint": Record(
            {"url! submitLabel": TEXT, "method": choice("POST PUT PATCH"), "submitVariant": v26(BUTTON_VARIANT)},
            ENVELOPE,
            AFTER_FETCH,
        ),
    },
)

_CARD = {"children": some(MAP), "onClick": UI_ACTION, "coverImage": TEXT}
_FOOTER = some(Record({"field!": BOUND_FIELD, "format": choice("relative-date short-date avatar badge text")}))
_AXIS = Record(
    {"field!": FIELD, "label": TEXT, "format": choice("date currency number percent")},
    {"scale": choice("linear logarithmic"), "gridLines": FLAG},
)
_CHART = component(
    "LVRS",
    {
        "dataSource": table_or(system({"rowsKey": TEXT})),
        "chartType": choice("bar line pie area donut scatter"),
        "chartAggregate": Record(
            {"function!": AGGREGATE, "field groupBy!": BOUND_FIELD, "interval": choice("day week month quarter year")}
        ),
        "xAxis yAxis": _AXIS,
        "series": some(Record({"field!": BOUND_FIELD, "label color stack": TEXT, "fillOpacity": number(0, 1)})),
        "legend": Record({"position": choice("top bottom left right none"), "visible": FLAG}),
        "tooltip": Record({"format": TEXT}),
        "emptyMessage": TEXT,
        "emptyState": Record({"role!": choice("region"), "name!": FILLED, "title": TEXT}),
    },
)
_TREND = {
    "comparisonPeriod!": choice("previousDay previousWeek previousMonth previousQuarter previousYear"),
    "direction!": choice("up down flat"),
    "changePercent!": NUMBER,
    "color": choice("green red yellow gray"),
}
_KPI = component(
    "NLVRS",
    {
        "dataSource": table_or(system({"valuePath valueTemplate": FILLED})),
        "label icon": TEXT,
        "kpiAggregate": Record({"function!": AGGREGATE, "field": BOUND_FIELD}),
        "kpiFormat": Record({"type!": choice("number currency percentage compact bytes"), "options": TEXT_MAP}),
        "trend": Record(_TREND),
        "thresholds": some(Record({"value!": NUMBER, "color!": TEXT})),
        "sparkline": Record({"field! groupBy!": FIELD, "interval!": choice("day week month"), "days!": POSITIVE}),
    },
    excludes("sparkline", "dataSource.system", V26),
)
_LIST_DISPLAY = {
    "itemTemplate": Record(
        {"title subtitle image badge": TEXT, "metadata": some(Record({"field!": FIELD, "format": TEXT}))}
    ),
    "emptyMessage": TEXT,
    "loadMore": choice("button infinite"),
    "highlight divider": FLAG,
    "maxItems": POSITIVE,
}
_THREAD = {"table": mentions("table"), "recordId emptyText": TEXT}

_GRAPH = {"dataSource": Record({"system!": Record({"endpoint! nodesKey edgesKey": TEXT, "query": SCALAR_MAP})})}
_ORDERED = {"groupBy sortBy": TEXT, "sortDirection": DIRECTION}
_NODES = {"kinds!": TEXTS, "label!": TEXT}
_CELL = {
    "from kind opsField": TEXT,
    "glyph": choice("quadrant filled ops-label"),
    "flag": Record({"field! label!": TEXT}),
}

TYPES: dict[str, Shape] = {
    "table": v26(_TABLE),
    "data-table": v18(_TABLE),
    "static-table": v18(component("LVR", _WRITTEN_OUT)),
    "form": _FORM,
    "data-form": v18(_FORM),
    "kanban": component(
        "LVRDS",
        {
            "kanbanGroupBy": _BY_FIELD,
            "card": Record(_CARD, {"colorField": BOUND_FIELD, "footer": _FOOTER}),
            "drag": Record({"enabled": FLAG, "persistAction": ui_action("DropAction", "crud")}),
            "emptyColumnMessage": TEXT,
            "colorField": BOUND_FIELD,
            "swimlanes": v26(Record({"field!": BOUND_FIELD, "showEmpty": FLAG, "collapsed": TEXTS})),
        },
    ),
    "calendar": component(
        "LVRDS",
        {
            "dateField endDateField labelField colorField": BOUND_FIELD,
            "defaultView": choice("month week day"),
            "maxEventsPerDay": POSITIVE,
            "calendarEvent": Record({"onEventClick": UI_ACTION}),
            "calendarInteraction": Record(
                {"onDateClick": UI_ACTION, "timeSlotInterval": POSITIVE, "showCurrentTimeIndicator": FLAG}
            ),
        },
    ),
    "gallery": component(
        "VRDS",
        {
            "galleryCard": Record(_CARD, {"aspectRatio": TEXT, "hoverOverlay": Record({"children": some(MAP)})}),
            "gridColumns": Record({"mobile sm md lg xl": integer(1, 6)}),
            "layout": choice("grid masonry", v26="carousel"),
            "emptyMessage": TEXT,
        },
    ),
    "chart": _CHART,
    "kpi": _KPI,
    "list": component("CLVRDS", {"listDisplay": Record(_LIST_DISPLAY)}),
    "list-item": component("CNLVIA"),
    "timeline": component("CNLVRI", not_both("children dataSource"), v26="DS"),
    "data-timeline": v18(component("LVRDS")),
    "record-field": component("V", {"dataSource": RECORD_SOURCE}),
    "comments": component(
        "LV",
        _THREAD,
        {"limit": NUMBER, "sort": choice("newest oldest"), "paginationStyle": choice("loadMore numbered")},
        v26_keys({"display": choice("thread count"), "format": TEXT}),
    ),
    "commentCount": v18(component("LV", _THREAD, {"format": TEXT})),
    "matrix": v26(
        component(
            "LVR",
            _GRAPH,
            {"rows columns": Record({"kinds": TEXTS}, _ORDERED), "cell": Record(_CELL), "label emptyMessage": TEXT},
        )
    ),
    "graph": v26(
        component(
            "LVR",
            _GRAPH,
            {
                "layout": choice("layered lanes"),
                "columns": ListOf(Record(_NODES, _ORDERED)),
                "lanes": Record(_NODES, {"stations!": Record(_NODES), "sortBy": TEXT}),
                "selection": Record({"mode!": choice("single"), "reach": choice("downstream upstream both")}),
                "publishes": PUBLISHES,
                "legend": Either(FLAG, TEXT),
                "label": TEXT,
            },
            not_both("columns lanes"),
        )
    ),
}
