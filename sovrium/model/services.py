"""What an app takes from outside: variables, credentials, file storage and system endpoints."""

from .common import SECRET, SECRET_MAP, kebab, permission
from .notation import (
    FILLED,
    FLAG,
    INTEGER,
    MAP,
    SCALAR,
    TEXT,
    TEXTS,
    about,
    choice,
    free,
    map_of,
    marked,
    matching,
    record,
    some,
    tagged,
)

VARIABLE_NAME = "[A-Z][A-Z0-9_]*"
VARIABLE = marked(
    "variable",
    record(
        {
            "key!": matching(f"^{VARIABLE_NAME}$", "an upper-case name, such as API_KEY"),
            "description default": TEXT,
            "required": FLAG,
            "secret": about("Unless this is false, the variable's value is hidden wherever it appears.", FLAG),
        }
    ),
)

_OAUTH = {
    "clientId! provider authorizationUrl tokenUrl redirectUri audience": TEXT,
    "clientSecret!": SECRET,
    "scopes": TEXTS,
    "grantType": choice("authorizationCode clientCredentials"),
    "pkce": choice("S256 plain none"),
    "authenticationMethod": choice("header body"),
    "extraAuthParams extraTokenParams": SECRET_MAP,
    "scope": choice("app user"),
    "_test": marked("secrets", MAP),
}
CONNECTION = tagged(
    "type",
    "connection type",
    {
        "apiKey": {"props!": record({"key!": SECRET, "header prefix": TEXT})},
        "basic": {"props!": record({"username!": TEXT, "password!": SECRET})},
        "bearer": {"props!": record({"token!": SECRET})},
        "oauth2": {"props!": record(_OAUTH)},
    },
    {"name!": kebab(100), "label description": TEXT},
)

BUCKET = record(
    {
        "name!": kebab(63),
        "public": FLAG,
        "maxFileSize": INTEGER,
        "allowedMimeTypes": some(TEXT),
        "permissions": record({"upload download sign signUpload delete": permission(roles="with roles")}),
    }
)

SYSTEM_SOURCE = record(
    {
        "name!": matching("^[a-z0-9][a-z0-9-]*$", "lower-case letters, digits and hyphens"),
        "endpoint!": FILLED,
        "rowsKey idKey totalKey": TEXT,
        "query": free(map_of(SCALAR)),
    }
)
