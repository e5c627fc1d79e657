"""The keys that many types of component share, and `component`, with which a type is declared."""

from __future__ import annotations

from ..common import CSS_TIME, EASING, KEBAB, LANGUAGE_TAG, LINK, OPERATORS, TEXT_OR_MAP, comparison, mentions, role
from ..notation import (
    ANY,
    COUNT,
    FILLED,
    FLAG,
    MAP,
    NUMBER,
    SCALAR,
    TEXT,
    choice,
    free,
    integer,
    matching,
    number,
    section,
    some,
    v26_keys,
)
from ..shapes import Either, Keyed, ListOf, MapOf, Marked, Named, Record, Value
from .sources import ROWS_SOURCE
from .ui_actions import UI_ACTION

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..shapes import Keys, Rule, Shape

CAMEL = matching("^[a-zA-Z][a-zA-Z0-9]*$", "a camelCase name")
_NOT_NULL = Value({"type": ["string", "number", "boolean", "array", "object"]})
_PROPS = Marked(
    "props",
    free(
        MapOf(
            _NOT_NULL, matching("^([a-zA-Z][a-zA-Z0-9]*|(data|aria)(-[a-z]+)+)$", "a camelCase, data-* or aria-* name")
        )
    ),
)
PROPS = Named("Props", lambda: _PROPS)
CAPABILITY = choice(
    "tables auth auth.apiKeys auth.twoFactor auth.groups forms links automations agents buckets connections analytics"
)
POWER = choice("admin-console administer-accounts")
SIZE = choice("sm md lg")
ORIENTATION = choice("horizontal vertical")
BUTTON_VARIANT = choice("default destructive outline secondary ghost link fab")

COMPONENT = section("pages.components", "COMPONENT")
_DECLARED = Marked("placement", mentions("component", KEBAB))
_VARS = MapOf(SCALAR, CAMEL)
_BY_NAME = Keyed(
    {"variables": Record({"component!": _DECLARED, "variables!": MAP})},
    Record({"component!": _DECLARED, "vars": _VARS}),
)
_BY_REF = Record({"$ref!": _DECLARED, "vars!": _VARS})
PLACED = Named(
    "PlacedComponent",
    lambda: Keyed({"type": COMPONENT, "component": _BY_NAME, "$ref": _BY_REF}, COMPONENT),
)


def _visibility() -> Shape:
    return Marked(
        "visibility",
        Record(
            {
                "when": choice("authenticated unauthenticated"),
                "roles": some(role()),
                "condition": Record({"field! value!": TEXT, "operator!": choice("eq neq")}),
            },
            v26_keys(
                {
                    "capability": POWER,
                    "declares unlessDeclares": CAPABILITY,
                    "runtime unlessRuntime": choice("ai"),
                    "record": comparison(Record({"field!": TEXT}, OPERATORS)),
                    "query": Record({"name!": FILLED, "eq neq contains": SCALAR, "in notIn": ListOf(SCALAR)}),
                }
            ),
        ),
    )


def _responsive() -> Shape:
    keys = {"props": free(MapOf(_NOT_NULL, CAMEL)), "content": TEXT, "visible": FLAG, "children": ListOf(ANY)}
    return Record({"mobile sm md lg xl 2xl": Named("Override", lambda: Record(keys))})


def _interactions() -> Shape:
    entrances = "fadeIn fadeInUp fadeInDown zoomIn slideInUp slideInDown"
    timing = {"delay duration": CSS_TIME}
    hover = {"scale": NUMBER, "opacity": number(0, 1), "transform backgroundColor color borderColor shadow": TEXT}
    click = {
        "animation": choice("pulse bounce shake flash ripple none"),
        "navigate": LINK,
        "openUrl modal": TEXT,
        "openInNewTab": FLAG,
        "scrollTo toggleElement submitForm": matching("^#[a-zA-Z][a-zA-Z0-9-]*$", "an id, such as '#pricing'"),
    }
    scroll = {"animation!": choice(f"{entrances} fadeInLeft fadeInRight"), "threshold": number(0, 1), "once": FLAG}
    return Record(
        {
            "hover": Record(hover, {"duration": CSS_TIME, "easing": EASING}),
            "click": Record(click),
            "scroll": Record(scroll, timing),
            "entrance": Record({"animation!": choice(entrances), "stagger": CSS_TIME}, timing),
        }
    )


def _auto_save() -> Shape:
    return Record(
        {
            "saveMode": choice("auto onBlur manual"),
            "autoSaveDebounceMs": integer(100),
            "showSaveIndicator": FLAG,
            "saveIndicatorPosition": choice("inline toast toolbar"),
            "saveAction": UI_ACTION,
        }
    )


_SEARCH = Named("Search", lambda: Record({"enabled highlight": FLAG, "placeholder": TEXT, "debounceMs": COUNT}))
_TRANSLATED = Named("Translated", lambda: MapOf(Record({"content": TEXT, "props": PROPS}), LANGUAGE_TAG))
SHARED: dict[str, Keys] = {
    "C": {"children": ListOf(Either(TEXT, PLACED))},
    "N": {"content": TEXT_OR_MAP},
    "L": {"i18n": _TRANSLATED},
    "V": {"visibility": Named("Visibility", _visibility)},
    "R": {"responsive": Named("Responsive", _responsive)},
    "I": {"interactions": Named("Interactions", _interactions)},
    "D": {"dataSource": ROWS_SOURCE},
    "S": {"search": _SEARCH, "autoSave": Named("AutoSave", _auto_save)},
    "A": {"action": UI_ACTION},
}


def component(shared: str, *own: Keys | Rule, v26: str = "") -> Record:
    """A type with the keys that these letters stand for in `SHARED`, and its own. 0.26 adds the letters in `v26`."""
    return Record(*map(SHARED.__getitem__, shared), *[v26_keys(SHARED[letter]) for letter in v26], *own)
