"""What an app takes from outside: variables, credentials, file storage and system endpoints."""

from .common import SCALAR_MAP, SECRET, SECRET_MAP, kebab, permission
from .notation import FILLED, FLAG, POSITIVE, TEXT, TEXTS, choice, matching, some, v26
from .shapes import Marked, Record, Tagged

VARIABLE_NAME = "[A-Z][A-Z0-9_]*"
VARIABLE = Marked(
    "variable",
    Record(
        {
            "key!": matching(f"^{VARIABLE_NAME}$", "an upper-case name, such as API_KEY"),
            "description default": TEXT,
            "required": FLAG,
            "secret": v26(FLAG),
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
    "_test": Record({"seedExpired": FLAG, "seedExpiredFor": TEXTS}),
}
CONNECTION = Tagged(
    "type",
    "connection type",
    {
        "apiKey": {"props!": Record({"key!": SECRET, "header prefix": TEXT})},
        "basic": {"props!": Record({"username!": TEXT, "password!": SECRET})},
        "bearer": {"props!": Record({"token!": SECRET})},
        "oauth2": {"props!": Record(_OAUTH)},
    },
    {"name!": kebab(100), "label description": TEXT},
)

BUCKET = Record(
    {
        "name!": kebab(63),
        "public": FLAG,
        "maxFileSize": POSITIVE,
        "allowedMimeTypes": some(TEXT),
        "permissions": Record({"upload download sign signUpload delete": permission(roles="with roles")}),
    }
)

SYSTEM_SOURCE = Record(
    {
        "name!": matching("^[a-z0-9][a-z0-9-]*$", "lower-case letters, digits and hyphens"),
        "endpoint!": FILLED,
        "rowsKey idKey totalKey": TEXT,
        "query": SCALAR_MAP,
    }
)
