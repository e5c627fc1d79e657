"""How an app looks and reads: its theme, its design and its languages."""

from .common import SLUG
from .notation import (
    ANY,
    FILLED,
    FLAG,
    MAP,
    TEXT,
    at_least,
    choice,
    either,
    list_of,
    map_of,
    matching,
    record,
    some,
)

_COLORS = map_of(
    matching(r"^(#[0-9a-fA-F]{6}([0-9a-fA-F]{2})?$|(rgb|hsl)a?\()", "a colour: '#RRGGBB' in quotes, rgb() or hsl()"),
    matching("^[a-z][a-z0-9]*(-[a-z0-9]+)*$", "a kebab-case name"),
)
_FONT = record(
    {
        "family! fallback size lineHeight letterSpacing url": TEXT,
        "weights": list_of({"type": "integer", "enum": list(range(100, 1000, 100))}),
        "style": choice("normal italic oblique"),
        "transform": choice("none uppercase lowercase capitalize"),
    }
)

THEME = record(
    {
        "baseline": choice("extend replace"),
        "colorScheme": choice("light dark system"),
        "colors darkColors": _COLORS,
        "fonts": map_of(_FONT, matching("^[a-zA-Z]+$", "letters only")),
        "spacing": map_of(TEXT, matching("^[a-z]+(-[a-z]+)*$", "lower-case words joined by hyphens")),
        "animations": map_of(either(FLAG, TEXT, MAP), matching("^[a-zA-Z0-9]+$", "letters and digits")),
        "breakpoints": map_of(
            matching("^[0-9]+px$", "a width, such as 768px"), matching("^[a-z0-9]+$", "lower-case letters and digits")
        ),
        "shadows": map_of(TEXT, SLUG),
        "borderRadius": map_of(TEXT, matching("^(DEFAULT|[a-z0-9]+(-[a-z0-9]+)*)$", "DEFAULT or a kebab-case name")),
        "codeBlock": record({"theme": FILLED}),
    },
    "Colours, fonts and spacing, in Sovrium 0.18. Later releases have `design` instead.",
)

DESIGN = at_least(
    {
        "colorScheme colors darkColors ramps colorRoles typeScale spacing radius elevation motion breakpoints": ANY,
        "density badgeForm baseline codeBlock components zones logo imagery principles voice": ANY,
    },
    "The design system, in releases after Sovrium 0.18.",
)

_CODE = matching("^[a-z]{2}$", "a two-letter language code, such as en")
_LANGUAGE = record(
    {
        "code!": _CODE,
        "locale": matching("^[a-z]{2}-[A-Z]{2}$", "a locale, such as en-US"),
        "label! flag": TEXT,
        "direction": choice("ltr rtl"),
    }
)
LANGUAGES = record(
    {
        "default! fallback": _CODE,
        "supported!": some(_LANGUAGE),
        "detectBrowser persistSelection": FLAG,
        "translations": map_of(map_of(TEXT, matching("^[a-zA-Z0-9._-]+$", "letters, digits, ., _ and -")), _CODE),
    },
    "The app's languages. Translations are flat: language, then key, then text. A page uses one as $t:key.",
)
