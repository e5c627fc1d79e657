"""Small sections about the site as a whole: its languages, scripts, redirects, short links and decisions."""

from .common import EXTERNAL_SCRIPTS, INLINE_SCRIPTS, SCRIPT_CONFIG, SECRET
from .notation import (
    FILLED,
    FLAG,
    NUMBER,
    TEXT,
    TEXTS,
    choice,
    exactly,
    integer,
    matching,
    needs,
    one_of,
    some,
)
from .shapes import ListOf, MapOf, Marked, Record

_CODE = matching("^[a-z]{2}$", "a two-letter language code, such as en")
_LANGUAGE = Record(
    {
        "code!": _CODE,
        "locale": matching("^[a-z]{2}-[A-Z]{2}$", "a locale, such as en-US"),
        "label! flag": TEXT,
        "direction": choice("ltr rtl"),
    }
)
LANGUAGES = Record(
    {
        "default! fallback": _CODE,
        "supported!": some(_LANGUAGE),
        "detectBrowser persistSelection": FLAG,
        "translations": MapOf(MapOf(TEXT, matching("^[a-zA-Z0-9._-]+$", "letters, digits, ., _ and -")), _CODE),
    }
)

SCRIPTS = Record({"external": EXTERNAL_SCRIPTS, "inline": INLINE_SCRIPTS, "config": SCRIPT_CONFIG})
ANALYTICS = Record(
    {
        "retentionDays": integer(1, 730),
        "excludedPaths": TEXTS,
        "respectDoNotTrack": FLAG,
        "sessionTimeout": integer(1, 120),
    }
)
LLMS = Record({"enabled full": FLAG, "title description": FILLED})

_DESTINATION = Marked("link", matching("^(/(?!/)|https?://)", "a path that starts with one /, or an http or https URL"))
REDIRECT = Record(
    {
        "from!": matching("^/(?!/)", "a path that starts with one /"),
        "to!": _DESTINATION,
        "status": exactly(301, 302, 307, 308),
        "localizeTarget": FLAG,
    }
)

_AUDIENCE = Record({"language country os": TEXTS, "device": ListOf(choice("mobile tablet desktop"))})
SHORT_LINK = Record(
    {
        "slug!": TEXT,
        "to": _DESTINATION,
        "targets": ListOf(Record({"to!": _DESTINATION, "weight": NUMBER, "when": _AUDIENCE})),
        "title notes": TEXT,
        "tags": TEXTS,
        "password": SECRET,
        "lifecycle": Record({"enabled": FLAG, "validFrom validUntil expiredTo": TEXT, "maxClicks": NUMBER}),
        "utm": Record({"source medium campaign content term": TEXT}),
    },
    one_of("to targets"),
)

DECISION = Record(
    {
        "id!": FILLED,
        "title!": TEXT,
        "status!": choice("accepted proposed superseded"),
        "date!": matching(r"^\d{4}-\d\d-\d\d$", "a date, such as 2030-01-31"),
        "deciders! touches!": TEXTS,
        "context! decision! consequences! supersedes supersededBy": TEXT,
    },
    needs("supersededBy", "status=superseded"),
)
