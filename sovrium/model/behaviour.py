"""What components share: where their data comes from, what they do when used, and when they show."""

from .common import COMPARED_VALUE, FIELD, METHOD, SECRET_MAP, SORT, TEXT_OR_MAP, cites, mentions, role
from .notation import (
    ANY,
    FLAG,
    INTEGER,
    MAP,
    NUMBER,
    POSITIVE,
    SCALAR,
    TEXT,
    TEXTS,
    about,
    choice,
    define,
    free,
    list_of,
    map_of,
    marked,
    matching,
    record,
    some,
    tagged,
    when_key,
)

_ATTRIBUTES = map_of(
    {"type": ["string", "number", "boolean", "array", "object"]},
    matching("^([a-zA-Z][a-zA-Z0-9]*|(data|aria)-[a-z0-9-]+)$", "a camelCase, data-* or aria-* name"),
)
PROPS = define("Props", about("Attributes, such as className, href or id.", free(_ATTRIBUTES)))

DATA_FILTER = list_of(
    record({"field!": FIELD, "operator!": choice("eq neq contains gt lt gte lte in"), "value!": COMPARED_VALUE})
)
_FROM_TABLE = record(
    {
        "table!": mentions("table"),
        "fields searchFields": some(FIELD),
        "mode": choice("list single search"),
        "filter": DATA_FILTER,
        "sort": list_of(SORT),
        "pagination": record({"pageSize!": POSITIVE, "style": choice("numbered loadMore infinite")}),
        "param targetId bindTo": TEXT,
        "searchEngine": choice("client fts trigram hybrid"),
        "debounceMs pollIntervalMs": INTEGER,
        "limit": POSITIVE,
        "sharedFilter": MAP,
        "refreshMode": choice("none poll realtime"),
    },
    "The records to show.",
)
DATA_SOURCE = define("DataSource", when_key("system", record({"system!": MAP}), _FROM_TABLE))
GRID_SOURCE = when_key("systemSource", record({"systemSource!": cites("system source")}), DATA_SOURCE)

_TOAST = {"message!": TEXT, "variant": choice("success error warning info"), "duration": POSITIVE}
_OUTCOME = define(
    "Outcome",
    record(
        {
            "type": choice("navigate reset message successPage role-landing"),
            "navigate redirect title message": TEXT,
            "preserveFields": TEXTS,
            "actions": list_of(MAP),
            "showSummary": FLAG,
            "toast": record(_TOAST),
        }
    ),
)
_THEN = {"onSuccess onError": _OUTCOME}
_INPUTS = list_of(record({"name! label placeholder": TEXT}))
_UI_ACTIONS = {
    "crud": {
        "operation!": choice("create update delete"),
        "table!": mentions("table"),
        "confirm": FLAG,
        "confirmMessage submitLabel": TEXT,
        "data": marked("values by field", MAP),
        "fields": _INPUTS,
        **_THEN,
    },
    "auth": {
        "method!": choice("login signup logout resetPassword setNewPassword verifyEmail"),
        "strategy": choice("email magicLink oauth"),
        "provider submitLabel pendingLabel": TEXT,
        "fields": _INPUTS,
        **_THEN,
    },
    "automation": {"name!": mentions("automation"), "inputData": MAP, "await": FLAG, **_THEN},
    "filter": {"targetDataSource! field!": TEXT, "operator": choice("eq neq contains gt lt gte lte")},
    "navigate": {"path!": TEXT, **_THEN},
    "toast": _TOAST,
    "fetch": {
        "url! confirmMessage filename redirectKey callbackPath": TEXT,
        "mode": choice("fetch navigate download oauth"),
        "method": METHOD,
        "headers": SECRET_MAP,
        "body": MAP,
        "confirm": FLAG,
        "responseEnvelope": choice("sovrium better-auth raw"),
        "onSuccess onError": record(
            {"type!": choice("toast"), "message! actionLabel actionUrl": TEXT, "variant duration status refetch": ANY}
        ),
    },
}
UI_ACTION = define(
    "UiAction",
    when_key(
        "action",
        record({"action!": choice("openDrawer"), "component!": TEXT, "props": MAP}),
        tagged("type", "component action type", _UI_ACTIONS),
    ),
)

VISIBILITY = define(
    "Visibility",
    record(
        {
            "when": choice("authenticated unauthenticated"),
            "roles": some(role()),
            "condition": record({"field!": TEXT, "operator!": choice("eq neq"), "value!": SCALAR}),
        }
    ),
)
RESPONSIVE = define(
    "Responsive",
    record(
        {
            "mobile sm md lg xl 2xl": record(
                {"props": PROPS, "content": TEXT_OR_MAP, "visible": FLAG, "children": list_of(ANY)}
            )
        }
    ),
)
TRANSLATED = define("Translated", map_of(record({"content": TEXT_OR_MAP, "props": PROPS})))
SEARCH = define("Search", record({"enabled highlight": FLAG, "placeholder": TEXT, "debounceMs": INTEGER}))
INTERACTIONS = define(
    "Interactions",
    record(
        {
            "hover": record(
                {"scale opacity": NUMBER, "transform backgroundColor color borderColor shadow duration easing": TEXT}
            ),
            "click": record(
                {
                    "animation": choice("pulse bounce shake flash ripple none"),
                    "navigate openUrl modal": TEXT,
                    "openInNewTab": FLAG,
                    "scrollTo toggleElement submitForm": matching("^#", "an element's id, such as '#pricing'"),
                }
            ),
            "scroll": record({"animation! delay duration": TEXT, "threshold": NUMBER, "once": FLAG}),
            "entrance": record({"animation! delay duration stagger": TEXT}),
        }
    ),
)
