"""How an app looks: the `theme` of release 0.18, and the `design` that takes its place in 0.26."""

from __future__ import annotations

from .common import CSS_TIME, EASING, SLUG, TEXT_MAP
from .notation import FILLED, FLAG, MAP, NUMBER, TEXT, TEXTS, choice, exactly, matching
from .releases import V26
from .shapes import Either, ListOf, MapOf, Marked, Named, Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .shapes import Shape

_MODES = {"baseline": choice("extend replace"), "colorScheme": choice("light dark system")}
_WEIGHT = exactly(*range(100, 1000, 100))
_FONT = Record(
    {
        "family! fallback size lineHeight letterSpacing url": TEXT,
        "weights": ListOf(_WEIGHT),
        "style": choice("normal italic oblique"),
        "transform": choice("none uppercase lowercase capitalize"),
    }
)

_ANIMATION_NAME = matching("^[a-zA-Z][a-zA-Z0-9]*$", "a camelCase name")
_ANIMATION = Either(
    FLAG,
    TEXT,
    Record({"enabled": FLAG, "duration delay": CSS_TIME, "easing": EASING, "keyframes": MAP}),
    *(MapOf(token, _ANIMATION_NAME) for token in (CSS_TIME, EASING, MAP)),
)
THEME = Record(
    _MODES,
    {
        "colors darkColors": MapOf(
            matching(r"^(#[0-9a-fA-F]{6}([0-9a-fA-F]{2})?$|(rgb|hsl)a?\()", "'#RRGGBB' in quotes, rgb() or hsl()"),
            matching("^[a-z][a-z0-9]*(-[a-z0-9]+)*$", "a kebab-case name"),
        ),
        "fonts": MapOf(_FONT, matching("^[a-zA-Z]+$", "letters only")),
        "spacing": MapOf(TEXT, matching("^[a-z]+(-[a-z]+)*$", "lower-case words joined by hyphens")),
        "animations": MapOf(_ANIMATION, _ANIMATION_NAME),
        "breakpoints": MapOf(
            matching("^[0-9]+px$", "a width, such as 768px"), matching("^[a-z0-9]+$", "lower-case letters and digits")
        ),
        "shadows": MapOf(TEXT, SLUG),
        "borderRadius": MapOf(TEXT, matching("^(DEFAULT|[a-z0-9]+(-[a-z0-9]+)*)$", "DEFAULT or a kebab-case name")),
        "codeBlock": Record({"theme": FILLED}),
    },
)

_LITERAL_COLOR = r"#([0-9a-fA-F]{3}|([0-9a-fA-F]{2}){2,4})$|(rgba?|hsla?|oklch)\((?!.*(var|color-mix)\()"
_COLOR = matching(f"^({_LITERAL_COLOR})", "a colour: '#RRGGBB' in quotes, rgb(), hsl() or oklch()")
_COLOR_OR_STEP = Marked(
    "ramp step", matching(rf"^({_LITERAL_COLOR}|[a-zA-Z][\w-]*-\d+$)", "a colour, or a ramp's step such as blue-500")
)
_TYPE_STEP = Named(
    "TypeStep", lambda: Record({"size! letterSpacing font": TEXT, "weight": _WEIGHT, "lineHeight": NUMBER})
)
_TONE = Record({"empty loading error success destructive": TEXT})
_VOICE = {"pronoun": TEXT, "prefer avoid": TEXTS, "tone": _TONE}
_LOGO_SOURCE = matching("^(/|https://)", "a path that starts with /, or an https URL")
_CLASSES = MapOf(
    matching(
        r"^(?![\s\S]*(url\(|image-set\(|attr\(|expression\(|@import))",
        "class names, without url(), image-set(), attr(), expression() or @import",
    )
)
_STATES = Marked("states", Record({"hover focus focusVisible active disabled open checked selected invalid": _CLASSES}))
_STYLE = Named(
    "ComponentStyle",
    lambda: Record({"replace": FLAG, "parts": _CLASSES, "variants": MapOf(_CLASSES), "states": _STATES}),
)


def _styles() -> Shape:
    from .pages.components import TYPES

    return Record({name: _STYLE for name in TYPES.names_in(V26) if name not in ("command-palette", "customHTML")})


DESIGN = Record(
    _MODES,
    {
        "colors darkColors": MapOf(_COLOR),
        "ramps": MapOf(Record({"50 100 200 300 400 500 600 700 800 900 950": _COLOR_OR_STEP})),
        "colorRoles": MapOf(Record({"value dark": _COLOR_OR_STEP, "usage pairsWith": TEXT})),
        "typeScale": Record(
            {
                "families": MapOf(_FONT),
                "steps": Record({"display h1 h2 h3 h4 h5 h6 lead body bodySmall caption overline": _TYPE_STEP}),
            }
        ),
        "spacing radius elevation breakpoints": TEXT_MAP,
        "motion": Record(
            {
                "durations easings": TEXT_MAP,
                "keyframes": MapOf(MAP),
                "animations": MapOf(
                    Either(FLAG, TEXT, Record({"enabled": FLAG, "duration easing delay": TEXT, "keyframes": MAP}))
                ),
            }
        ),
        "density": Record(
            {
                "steps!": Record({"compact! cozy! roomy!": Record({"rowY! controlH! buttonH! gap! text!": TEXT})}),
                "byZone": MapOf(choice("compact cozy roomy")),
                "floors": Record({"controlH": exactly(24), "hit": exactly(44)}),
            }
        ),
        "components": Named("ComponentStyles", _styles),
        "codeBlock": Record({"theme darkTheme": TEXT}),
        "principles": TEXTS,
        "voice": Record({"personality": TEXTS}, _VOICE),
        "zones": ListOf(
            Record({"pattern! zone!": TEXT, "accentBudget": choice("public product"), "voice": Record(_VOICE)})
        ),
        "logo": Record({"src! srcDark": _LOGO_SOURCE, "alt! clearSpace minWidth": TEXT, "misuse": TEXTS}),
        "imagery": Record({"principles photography patterns": TEXTS, "iconSet": TEXT}),
    },
)
