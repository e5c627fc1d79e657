"""How people sign in, and the roles and groups that they can have."""

from .common import KEBAB, ROOTED, role
from .notation import (
    ABOVE_ZERO,
    ANY,
    FILLED,
    FLAG,
    NUMBER,
    POSITIVE,
    TEXT,
    about,
    choice,
    either,
    list_of,
    matching,
    number,
    record,
    some,
    tagged,
)

_STRATEGY = tagged(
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
_ROLE = record(
    {
        "name!": KEBAB,
        "description": TEXT,
        "level": NUMBER,
        "defaultLanding pickerLanding": ROOTED,
        "dashboardTier": choice("admin-editor admin-viewer"),
    }
)
_EMAILS = "verification resetPassword magicLink emailOtp twoFactorBackupCodes welcome accountDeletion invitation"

AUTH = record(
    {
        "strategies!": some(_STRATEGY, unique="type"),
        "allowSignUp": FLAG,
        "roles": about("Roles beyond admin, member and viewer, which are built in.", list_of(_ROLE, unique="name")),
        "groups": list_of(record({"name!": KEBAB, "description": TEXT, "maxMembers": POSITIVE}), unique="name"),
        "defaultRole": role(roles="with roles"),
        "twoFactor": either(
            FLAG, record({"issuer": TEXT, "backupCodes": FLAG, "digits": number(4, 8), "period": ABOVE_ZERO})
        ),
        "emailTemplates": record({_EMAILS: record({"subject! text html": TEXT})}),
        "invitationTokenExpiry": either(POSITIVE, matching("^[0-9]+[smhd]$", "a time span, such as 72h")),
        "scopeTables": some(FILLED, unique="."),
        "landingPath noAccessPath": ROOTED,
        "apiKeys": ANY,
    },
    "Sign-in, roles and groups. Fields that hold users, agents and auth actions need it.",
)
