"""The root of a config."""

from .notation import FLAG, distinct, hinted, matching, section, some, v18, v26
from .shapes import Either, ListOf, Record

_PACKAGE = "[a-z0-9~-][a-z0-9._~-]*"
_COUNT = r"(?:0|[1-9]\d*)"
_LABEL = r"(?!0\d+(?:[.+]|$))[a-zA-Z\d-]+"
_SEMVER = rf"^{_COUNT}(?:\.{_COUNT}){{2}}(?:-{_LABEL}(?:\.{_LABEL})*)?(?:\+[a-zA-Z\d-]+(?:\.[a-zA-Z\d-]+)*)?$"
_VARIABLES = hinted("Each item is {key: NAME}. Values go in the environment.", ListOf(section("services", "VARIABLE")))

APP = Record(
    {
        "name!": matching(f"^(@{_PACKAGE}/)?{_PACKAGE}$", "a lower-case package name, such as my-app", 214),
        "version": matching(_SEMVER, "a version with three parts, such as 1.0.0"),
        "description": matching(r"^[^\r\n]*$", "one line of text", 2000),
        "tables": distinct("name id", ListOf(section("tables", "TABLE"))),
        "auth": section("auth", "AUTH"),
        "pages": some(section("pages.page", "PAGE")),
        "components": distinct("name", ListOf(section("pages.components", "NAMED_COMPONENT"))),
        "forms": distinct("name id path", some(section("forms", "FORM"))),
        "automations": distinct("name", ListOf(section("automations", "AUTOMATION"))),
        "actions": distinct("name", ListOf(section("automations", "ACTION_TEMPLATE"))),
        "agents": distinct("name", some(section("agents", "AGENT"))),
        "env": distinct("key", _VARIABLES),
        "connections": distinct("name", ListOf(section("services", "CONNECTION"))),
        "buckets": distinct("name", ListOf(section("services", "BUCKET"))),
        "systemSources": distinct("name", some(section("services", "SYSTEM_SOURCE"))),
        "theme": v18(section("design", "THEME")),
        "design": v26(section("design", "DESIGN")),
        "languages": section("site", "LANGUAGES"),
        "scripts": v18(section("site", "SCRIPTS")),
        "redirects": v26(distinct("from", ListOf(section("site", "REDIRECT")))),
        "links": v26(distinct("slug", ListOf(section("site", "SHORT_LINK")))),
        "decisions": v26(distinct("id", ListOf(section("site", "DECISION")))),
        "analytics": Either(FLAG, section("site", "ANALYTICS")),
        "llms": section("site", "LLMS"),
        "palette": Record({"enabled": FLAG}),
        "badge": FLAG,
        "admin": v26(FLAG),
    }
)
