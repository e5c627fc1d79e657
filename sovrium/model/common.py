"""Shapes that several sections share, and the marks for secrets and for names that are declared elsewhere."""

from __future__ import annotations

from .notation import (
    ANY,
    FILLED,
    FLAG,
    MAP,
    NUMBER,
    TEXT,
    TEXTS,
    about,
    choice,
    define,
    either,
    list_of,
    map_of,
    marked,
    matching,
    record,
    ref,
    some,
    text,
    when_key,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .notation import Schema


def kebab(most: int | None = None) -> Schema:
    return matching("^[a-z][a-z0-9-]*$", "a kebab-case name, such as new-lead", most)


def snake(most: int | None = None) -> Schema:
    return matching("^[a-z][a-z0-9_]*$", "a snake_case name, such as due_date", most)


def cites(kind: str, schema: Schema = TEXT) -> Schema:
    """A name that must be declared."""
    return marked("citation", schema, (kind, "always"))


def cites_if_any(kind: str, schema: Schema = TEXT) -> Schema:
    """A name that must be declared if the config has that section at all, and is worth a notice otherwise."""
    return marked("citation", schema, (kind, "if any"))


def mentions(kind: str, schema: Schema = TEXT) -> Schema:
    """A name that is worth a notice if it is not declared."""
    return marked("citation", schema, (kind, "never"))


def field(schema: Schema) -> Schema:
    """A field of the table that it stands in, or that the nearest `table` or `dataSource` names. Worth a notice."""
    return marked("field", schema)


def usually(names: str) -> Schema:
    """Any word is valid, but one that is not among these is worth a notice."""
    return marked("usual", about(f"One of {', '.join(names.split())}.", FILLED), names.split())


def role(schema: Schema = TEXT, *, roles: str = "never", groups: bool = False) -> Schema:
    """A role or `group:name`. An unknown role is an error "always", "with auth", "with roles" or "never"."""
    return marked("role", schema, (roles, groups))


def permission(*, roles: str = "never", groups: bool = False) -> Schema:
    anyone = about("Or a list of role names and group:<name> entries.", choice("all authenticated"))
    return either(anyone, some(role(roles=roles, groups=groups)))


KEBAB = kebab()
SNAKE = snake()
SLUG = matching("^[a-z0-9]+(-[a-z0-9]+)*$", "lower-case words joined by hyphens")
HEX = matching("^#[0-9a-fA-F]{6}$", "a colour such as '#3B82F6', in quotes")
ROOTED = matching("^/", "a path that starts with /")
URL = matching("^https?://", "an http or https URL")
DIRECTION = choice("asc desc")
AGGREGATE = choice("count sum avg min max")
METHOD = choice("GET POST PUT PATCH DELETE")
TEXT_MAP = map_of(TEXT)
TEXT_OR_MAP = either(TEXT, MAP)
PERMISSION = define("Permission", permission())

FIELD = field(TEXT)
SORT = record({"field!": FIELD, "direction!": DIRECTION})

SECRET = marked("secret", about("A credential. Write $env.NAME, not the value.", TEXT))
SECRET_MAP = marked("secrets", TEXT_MAP)

FILTER = define(
    "Filter",
    when_key(
        "and",
        record({"and!": list_of(ref("Filter"))}),
        when_key("or", record({"or!": list_of(ref("Filter"))}), record({"field! operator!": TEXT, "value!": ANY})),
    ),
)
COMPARED_VALUE = define(
    "ComparedValue",
    either(TEXT, NUMBER, FLAG, TEXTS, list_of(NUMBER), record({"kind!": choice("currentUser"), "path!": MAP})),
)

_AI_ACCESS = record(
    {
        "description": text(most=2000),
        "operations": some(choice("read list create update delete")),
        "fieldExposure": choice("all permissioned whitelist"),
        "whitelistFields": list_of(field(FILLED)),
        "annotations": record({"readOnly destructive idempotent openWorld": FLAG}),
        "requireConfirmation": FLAG,
    }
)
AI_ACCESS = define("AiAccess", about("What AI clients may do with it.", either(FLAG, marked("aiAccess", _AI_ACCESS))))

_POSITION = choice("head body-start body-end")
EXTERNAL_SCRIPTS = list_of(
    record(
        {
            "src! integrity": TEXT,
            "async defer module": FLAG,
            "crossorigin": choice("anonymous use-credentials"),
            "position": _POSITION,
        }
    )
)
INLINE_SCRIPTS = list_of(record({"code!": TEXT, "position": _POSITION, "async": FLAG}))
SCRIPT_CONFIG = marked("secrets", MAP)
