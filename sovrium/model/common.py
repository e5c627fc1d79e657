"""Shapes that several sections share, and the marks for secrets and for names that are declared elsewhere.

A name that is not declared is an error or only worth a notice, depending on whether Sovrium checks it at that position.
The detail of each such mark says when it does.
"""

from __future__ import annotations

from .notation import (
    ANY,
    FILLED,
    FLAG,
    MAP,
    NUMBER,
    SCALAR,
    TEXT,
    TEXTS,
    choice,
    free,
    hinted,
    matching,
    needs,
    some,
    text,
)
from .releases import V26
from .shapes import Either, Keyed, ListOf, MapOf, Marked, Named, Record, Tagged

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .shapes import Keys, Shape, Value


def kebab(most: int | None = None) -> Value:
    return matching("^[a-z][a-z0-9-]*$", "a kebab-case name, such as new-lead", most)


def snake(most: int | None = None) -> Value:
    return matching("^[a-z][a-z0-9_]*$", "a snake_case name, such as due_date", most)


def cites(kind: str, shape: Shape = TEXT, *, checked: str = "always") -> Shape:
    """The name of a declared thing. Sovrium checks it "always", "if any" of its kind are declared, or in 0.26."""
    return Marked("citation", shape, (kind, checked))


def mentions(kind: str, shape: Shape = TEXT) -> Shape:
    """The name of a declared thing, where Sovrium never checks it."""
    return cites(kind, shape, checked="never")


def field(shape: Shape, *, checked: str = "never") -> Shape:
    """A field of the table that it stands in, or that the nearest `table` or `dataSource` names."""
    return Marked("field", shape, checked)


def comparison(shape: Shape) -> Shape:
    """A mapping that compares a `field` with values, which should be among that field's options if it has any."""
    return Marked("comparison", shape)


def usually(names: str) -> Shape:
    """Any word is valid, but one that is not among these is worth a notice."""
    return Marked("usual", FILLED, names.split())


def role(shape: Shape = TEXT, *, roles: str = "never", groups: bool = False) -> Shape:
    """A role or `group:name`. An unknown role is an error "always", "with auth", "with roles" or "never"."""
    return Marked("role", shape, (roles, groups))


def permission(*, roles: str = "never", groups: bool = False) -> Either:
    anyone = hinted("Or a list of role names and group:<name> entries.", choice("all authenticated"))
    return Either(anyone, some(role(roles=roles, groups=groups)))


KEBAB = kebab()
SNAKE = snake()
SLUG = matching("^[a-z0-9]+(-[a-z0-9]+)*$", "lower-case words joined by hyphens")
HEX = matching("^#[0-9a-fA-F]{6}$", "a colour such as '#3B82F6', in quotes")
LANGUAGE_TAG = matching("^[a-z]{2}(-[A-Z]{2})?$", "a language, as en or en-US")
ROOTED = matching("^/", "a path that starts with /")
URL = matching("^https?://", "an http or https URL")
DIRECTION = choice("asc desc")
AGGREGATE = choice("count sum avg min max")
METHOD = choice("GET POST PUT PATCH DELETE")
TEXT_MAP = MapOf(TEXT)
SCALAR_MAP = free(MapOf(SCALAR))
TEXT_OR_MAP = Either(TEXT, MAP)
PERMISSION = permission()

LINK = Marked("link", TEXT)
ROOTED_LINK = Marked("link", ROOTED)
FIELD = field(TEXT)
BOUND_FIELD = field(TEXT, checked=V26)
VALUES_BY_FIELD = Marked("values by field", MAP)

SECRET = Marked("secret", TEXT)
SECRET_MAP = Marked("secrets", TEXT_MAP)

CSS_TIME = matching(r"^[0-9]+(\.[0-9]+)?(ms|s)$", "a time, such as 300ms or 0.5s")
_POINT = r"\s*-?[\d.]+\s*"
EASING = matching(
    rf"^(linear|ease(-in)?(-out)?|cubic-bezier\(({_POINT},){{3}}{_POINT}\)"
    r"|steps\(\s*\d+\s*,\s*(start|end|jump-(start|end|none|both))\s*\))$",
    "linear, ease, ease-in, ease-out, ease-in-out, cubic-bezier(a, b, c, d) or steps(n, end)",
)

FILTER: Shape = Named(
    "Filter",
    lambda: Keyed(
        {"and": Record({"and!": ListOf(FILTER)}), "or": Record({"or!": ListOf(FILTER)})},
        comparison(Record({"field! operator!": TEXT, "value!": ANY})),
    ),
)
FORM_TEST = Record(
    {
        "field!": FILLED,
        "operator!": choice("eq neq contains empty notEmpty gt gte lt lte in notIn"),
        "value": Either(SCALAR, ListOf(SCALAR)),
    }
)
FORM_CONDITION: Shape = Named(
    "FormCondition",
    lambda: Keyed(
        {"and": Record({"and!": ListOf(FORM_CONDITION)}), "or": Record({"or!": ListOf(FORM_CONDITION)})}, FORM_TEST
    ),
)
_USER_PARTS: dict[str, Keys] = {
    "scalar": {"name!": choice("id email role isUnrestricted")},
    "assignment": {"tableSlug!": FILLED},
    "activeAssignment": {},
}
CURRENT_USER: Keys = {"path!": Tagged("kind", "part of the user", _USER_PARTS)}
LITERALS = (SCALAR, TEXTS, ListOf(NUMBER))
OPERATORS: Keys = {"eq neq contains gt lt gte lte": SCALAR, "in notIn": ListOf(SCALAR)}
FIELD_CONDITION = Named("FieldCondition", lambda: comparison(Record({"field!": FIELD}, OPERATORS)))

_AI_ACCESS = Record(
    {
        "description": text(most=2000),
        "operations": some(choice("read list create update delete")),
        "fieldExposure": choice("all permissioned whitelist"),
        "whitelistFields": ListOf(field(FILLED)),
        "annotations": Record({"readOnly destructive idempotent openWorld": FLAG}),
        "requireConfirmation": FLAG,
    },
    needs("fieldExposure=whitelist", "whitelistFields"),
)
AI_ACCESS = Named("AiAccess", lambda: Either(FLAG, _AI_ACCESS))

_POSITION = choice("head body-start body-end")
_SCRIPT = {"src! integrity": TEXT, "async defer module": FLAG, "crossorigin": choice("anonymous use-credentials")}
EXTERNAL_SCRIPTS = ListOf(Record(_SCRIPT, {"position": _POSITION}))
INLINE_SCRIPTS = ListOf(Record({"code!": Marked("code", TEXT), "position": _POSITION, "async": FLAG}))
SCRIPT_CONFIG = Marked("secrets", MAP)
