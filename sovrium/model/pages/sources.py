"""Where a component's data comes from: a table of the app, or one of Sovrium's own endpoints."""

from __future__ import annotations

from ..common import (
    BOUND_FIELD,
    CURRENT_USER,
    DIRECTION,
    FIELD,
    LITERALS,
    SCALAR_MAP,
    cites,
    comparison,
    mentions,
)
from ..notation import COUNT, FILLED, POSITIVE, TEXT, choice, integer, some, v26, v26_keys
from ..releases import V26
from ..shapes import Either, Keyed, ListOf, Marked, Named, Record, Shape, Tagged

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..shapes import Keys

BOUND_TABLE = cites("table", checked=V26)
_SEGMENT = Marked("segment", TEXT, V26)

_VALUE = Either(
    *LITERALS,
    Tagged("kind", "kind of value", {"currentUser": CURRENT_USER, "routeParam": v26(Record({"name!": _SEGMENT}))}),
)
_FILTER = Record({"field!": BOUND_FIELD, "operator!": choice("eq neq contains gt lt gte lte in"), "value!": _VALUE})
NARROWED = {
    "filter": ListOf(comparison(_FILTER)),
    "sort": ListOf(Record({"field!": BOUND_FIELD, "direction!": DIRECTION})),
}
_CHANNEL = {"bindTo": TEXT, "sharedFilter": Marked("subscriber", Record({"params": some(TEXT)}))}
PUBLISHES = Marked("publisher", Record({"bindTo! param!": TEXT}))

TABLE_SOURCE = Named(
    "TableSource",
    lambda: Record(
        {"table!": BOUND_TABLE, "fields": some(BOUND_FIELD), "mode": choice("list single search")},
        NARROWED,
        {
            "pagination": Record({"pageSize!": POSITIVE, "style": choice("numbered loadMore infinite")}),
            "limit": POSITIVE,
            "param": Marked("segment", TEXT),
            "searchEngine": choice("client fts trigram hybrid"),
            "searchFields": some(FIELD),
            "debounceMs": COUNT,
            "targetId": TEXT,
            "refreshMode": choice("none poll realtime"),
            "pollIntervalMs": integer(1000, 300_000),
        },
        _CHANNEL,
    ),
)

ENDPOINT = {"endpoint!": FILLED, "query": SCALAR_MAP}
_ROWS = {"rowsKey idKey totalKey": TEXT, **_CHANNEL}
SYSTEM = {**ENDPOINT, **_ROWS, "param": v26(_SEGMENT)}


def system(own: Keys) -> Shape:
    """An endpoint with keys of its own. In 0.26 it has those of every endpoint too."""
    return Record({"system!": Record(v26_keys({**_ROWS, "param": _SEGMENT}), ENDPOINT, own)})


def table_or(system_source: Shape) -> Shape:
    return Keyed({"system": system_source}, TABLE_SOURCE)


SYSTEM_ROWS = Named("SystemRows", lambda: Record({"system!": Record(SYSTEM)}))
SYSTEM_RECORD = Named("SystemRecord", lambda: system({"param": _SEGMENT, "recordKey idKey": TEXT}))
ROWS_SOURCE = table_or(SYSTEM_ROWS)
RECORD_SOURCE = table_or(SYSTEM_RECORD)


def option_source(table: Shape) -> Shape:
    """Where the options of a list to choose from are read."""
    limit = {"limit": integer(1, 1000)}
    return Keyed(
        {"system": Record({"system!": Record(SYSTEM), "labelKey! valueKey": TEXT}, limit)},
        Record({"table!": table, "displayField! valueField": FIELD}, NARROWED, limit),
    )


OPTION_SOURCE = Named("OptionSource", lambda: option_source(mentions("table")))
