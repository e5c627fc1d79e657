"""Pages, and what they tell browsers and search engines."""

from .behaviour import DATA_FILTER, DATA_SOURCE
from .common import (
    DIRECTION,
    EXTERNAL_SCRIPTS,
    FIELD,
    INLINE_SCRIPTS,
    ROOTED,
    SCRIPT_CONFIG,
    TEXT_MAP,
    TEXT_OR_MAP,
    URL,
    mentions,
    permission,
)
from .components import PLACED
from .notation import (
    ANY,
    FILLED,
    FLAG,
    INTEGER,
    MAP,
    POSITIVE,
    SCALAR,
    TEXT,
    about,
    choice,
    define,
    either,
    free,
    integer,
    list_of,
    map_of,
    matching,
    number,
    record,
    text,
)

_CRAWLING = {"priority": number(0, 1), "changefreq": choice("always hourly daily weekly monthly yearly never")}
_OPEN_GRAPH = record(
    {
        "title": text(most=90),
        "description": text(most=200),
        "type": choice("website article book profile video music"),
        "url image video audio": matching(r"^https?://|\$record\.", "an http or https URL, or text with $record."),
        "imageAlt siteName determiner": TEXT,
        "locale": matching("^[a-z]{2}_[A-Z]{2}$", "a locale, such as en_US"),
    }
)
_TWITTER = record(
    {
        "card!": choice("summary summary_large_image app player"),
        "title": text(most=70),
        "description": text(most=200),
        "image imageAlt player": TEXT,
        "site creator": matching("^@[A-Za-z0-9_]+$", "a handle, such as '@name', in quotes"),
        "playerWidth playerHeight": INTEGER,
        "appName appId appUrl": TEXT_OR_MAP,
    }
)
_META = record(
    {
        "title!": text(most=60),
        "description": text(most=160),
        "lang": matching("^[a-z]{2}(-[A-Z]{2})?$", "a language, as en or en-US"),
        "keywords author canonical robots stylesheet googleFonts viewport og:site_name": TEXT,
        "noindex": FLAG,
        **_CRAWLING,
        "favicon": matching(r"^\./.*\.(ico|png|svg)$", "a path such as ./favicon.png, to an .ico, .png or .svg file"),
        "favicons": either(list_of(MAP), MAP),
        "socialImage": TEXT,
        "openGraph": _OPEN_GRAPH,
        "twitter twitterCard": define("TwitterCard", _TWITTER),
        "schema structuredData": ANY,
        "preload customElements": list_of(MAP),
        "dnsPrefetch": list_of(URL),
        "analytics": MAP,
        "i18n": map_of(record({"title description": TEXT})),
    }
)

_MARKDOWN = record(
    {
        "content": TEXT,
        "file": FILLED,
        "layout": choice("prose docs full none"),
        "toc": record({"maxDepth": integer(1, 6), "position": choice("top sidebar")}),
    }
)
_CONTENT_DIRECTORY = record(
    {
        "directory!": FILLED,
        "slugFrom!": choice("filename filepath"),
        "index include editUrl issueUrl contributionNote": TEXT,
        "sort": record({"field!": TEXT, "order direction": DIRECTION}),
        "filter": MAP,
        "nav": record({"enabled collapsed": FLAG, "groupBy labelFrom": TEXT, "groupLabels groupIcons": TEXT_MAP}),
    },
    "One page for each Markdown file of a directory.",
)
_VISITORS = permission(groups=True)

PAGE = record(
    {
        "id": FILLED,
        "name!": text(1, 63),
        "path!": matching("^/[a-z0-9_/:*-]*$", "a lower-case path, such as /deals or /deals/:id"),
        "components!": about("What the page shows, from top to bottom.", list_of(PLACED)),
        "meta": _META,
        "access": about(
            "Who may open it.", either(*_VISITORS["anyOf"], record({"require!": _VISITORS, "redirectTo": ROOTED}))
        ),
        "dataSource": DATA_SOURCE,
        "collection": record(
            {"table!": mentions("table"), "slugField!": FIELD, "filter": DATA_FILTER},
            "One page for each record of a table.",
        ),
        "allowedTables": list_of(mentions("table", FILLED)),
        "markdown": _MARKDOWN,
        "contentDir": _CONTENT_DIRECTORY,
        "source": record({"file!": TEXT}),
        "vars": free(map_of(SCALAR)),
        "toasts": record({"position": TEXT, "duration": POSITIVE}),
        "scripts": record(
            {
                "features": MAP,
                "externalScripts external": EXTERNAL_SCRIPTS,
                "inlineScripts": INLINE_SCRIPTS,
                "config": SCRIPT_CONFIG,
            }
        ),
        "sitemap": either({"type": "boolean", "enum": [False]}, record(_CRAWLING)),
        "rss": either(FLAG, record({"limit": POSITIVE})),
        "layout": record({"sidebar": list_of(MAP)}),
        "viewTransition": record({"type!": choice("fade slide none"), "direction": TEXT, "duration": SCALAR}),
        "presence": FLAG,
    }
)
