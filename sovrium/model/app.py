"""The root of a config."""

from .agents import AGENT
from .auth import AUTH
from .automations import ACTION_TEMPLATE, AUTOMATION
from .common import EXTERNAL_SCRIPTS, INLINE_SCRIPTS, SCRIPT_CONFIG
from .components import COMPONENT
from .forms import FORM
from .notation import (
    ANY,
    FILLED,
    FLAG,
    TEXTS,
    about,
    either,
    integer,
    list_of,
    matching,
    record,
    some,
)
from .pages import PAGE
from .presentation import DESIGN, LANGUAGES, THEME
from .services import BUCKET, CONNECTION, SYSTEM_SOURCE, VARIABLE
from .tables import TABLE

_PACKAGE = "[a-z0-9~-][a-z0-9._~-]*"
_COUNT = "(0|[1-9][0-9]*)"
_LABEL = "(0|[1-9][0-9]*|[0-9]*[a-zA-Z-][0-9a-zA-Z-]*)"
_SEMVER = rf"^{_COUNT}\.{_COUNT}\.{_COUNT}(-{_LABEL}(\.{_LABEL})*)?(\+[0-9a-zA-Z-]+(\.[0-9a-zA-Z-]+)*)?$"
_ANALYTICS = record(
    {
        "retentionDays": integer(1, 730),
        "excludedPaths": TEXTS,
        "respectDoNotTrack": FLAG,
        "sessionTimeout": integer(1, 120),
    }
)

APP = record(
    {
        "name!": matching(f"^(@{_PACKAGE}/)?{_PACKAGE}$", "a lower-case package name, such as my-app", 214),
        "version": matching(_SEMVER, "a version with three parts, such as 1.0.0"),
        "description": matching(r"^[^\r\n]*$", "one line of text", 2000),
        "badge admin": FLAG,
        "tables": about("The app's data.", list_of(TABLE, unique="name id")),
        "pages": about("What the app shows, each at a path of its own.", some(PAGE)),
        "components": about(
            "Named components, which a page places with {component: name, vars}. $x in one stands for vars.x.",
            list_of({**COMPONENT, "required": ["name"]}, unique="name"),
        ),
        "forms": about("Forms with a page of their own.", some(FORM, unique="name id path")),
        "automations": about("Steps that run when something happens.", list_of(AUTOMATION, unique="name")),
        "actions": about(
            "Templates of steps, used as {name, $ref: template}.", list_of(ACTION_TEMPLATE, unique="name")
        ),
        "agents": about("AI agents that act in the app under a role.", some(AGENT, unique="name")),
        "auth": AUTH,
        "env": about(
            "The variables that the app needs, each as {key: NAME}. Any string can then hold $env.NAME.",
            list_of(VARIABLE, unique="key"),
        ),
        "connections": about("Named credentials for other services.", list_of(CONNECTION, unique="name")),
        "buckets": about("Where uploaded files go.", list_of(BUCKET, unique="name")),
        "systemSources": some(SYSTEM_SOURCE, unique="name"),
        "theme": THEME,
        "design": DESIGN,
        "languages": LANGUAGES,
        "scripts": record({"external": EXTERNAL_SCRIPTS, "inline": INLINE_SCRIPTS, "config": SCRIPT_CONFIG}),
        "analytics": either(FLAG, _ANALYTICS),
        "llms": record({"enabled full": FLAG, "title description": FILLED}),
        "palette": record({"enabled": FLAG}),
        "redirects": list_of(ANY),
        "links decisions": ANY,
    },
    "A Sovrium app. Any value or list item can be {$ref: ./file.yaml}, which stands for that file's content; the path "
    "starts from the file that holds it.",
)
