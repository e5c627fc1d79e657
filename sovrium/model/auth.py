"""How people sign in, and the roles and groups that they can have."""

from .common import KEBAB, ROOTED, ROOTED_LINK, role
from .notation import (
    ABOVE_ZERO,
    FILLED,
    FLAG,
    NUMBER,
    POSITIVE,
    TEXT,
    choice,
    distinct,
    exactly,
    matching,
    number,
    some,
    v18,
    v26,
)
from .shapes import Either, ListOf, Record, Tagged

_STRATEGY = Tagged(
    "type",
    "strategy type",
    {
        "emailAndPassword": {
            "minPasswordLength": number(6, 128),
            "maxPasswordLength": number(8, 256),
            "requireEmailVerification autoSignIn": FLAG,
        },
        "magicLink": {"expirationMinutes": ABOVE_ZERO},
        "oauth": {"providers!": some(choice("google github microsoft slack gitlab"))},
    },
)
_ROLE = Record(
    {
        "name!": KEBAB,
        "description": TEXT,
        "level": NUMBER,
        "defaultLanding pickerLanding": ROOTED_LINK,
        "dashboardTier": choice("admin-editor admin-viewer"),
        "canInvite": v26(FLAG),
    }
)
_DIGITS = Either(exactly(6, 8), v18(number(4, 8)))
_EMAILS = "verification resetPassword magicLink emailOtp twoFactorBackupCodes welcome accountDeletion invitation"

AUTH = Record(
    {
        "strategies!": distinct("type", some(_STRATEGY)),
        "allowSignUp": FLAG,
        "roles": distinct("name", ListOf(_ROLE)),
        "groups": distinct("name", ListOf(Record({"name!": KEBAB, "description": TEXT, "maxMembers": POSITIVE}))),
        "defaultRole": role(roles="with roles"),
        "twoFactor": Either(
            FLAG, Record({"issuer": TEXT, "backupCodes": FLAG, "digits": _DIGITS, "period": ABOVE_ZERO})
        ),
        "emailTemplates": Record({_EMAILS: Record({"subject! text html": TEXT})}),
        "invitationTokenExpiry": Either(POSITIVE, matching("^[0-9]+[smhd]$", "a time span, such as 72h")),
        "scopeTables": distinct(".", some(FILLED)),
        "landingPath": ROOTED,
        "noAccessPath": ROOTED_LINK,
        "apiKeys": v26(FLAG),
    }
)
