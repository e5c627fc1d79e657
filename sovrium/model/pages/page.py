"""A page's own keys, and what it tells browsers and search engines."""

from ..common import (
    DIRECTION,
    EXTERNAL_SCRIPTS,
    FIELD,
    HEX,
    INLINE_SCRIPTS,
    KEBAB,
    LANGUAGE_TAG,
    LINK,
    ROOTED_LINK,
    SCALAR_MAP,
    SCRIPT_CONFIG,
    TEXT_MAP,
    URL,
    mentions,
    permission,
)
from ..notation import (
    ANY,
    FILLED,
    FLAG,
    MAP,
    POSITIVE,
    TEXT,
    TEXTS,
    choice,
    distinct,
    exactly,
    free,
    integer,
    matching,
    number,
    text,
    v18,
    v26,
)
from ..shapes import Either, ListOf, MapOf, Marked, Named, Record
from .shared import CAMEL, CAPABILITY, PLACED
from .sources import BOUND_TABLE, NARROWED, RECORD_SOURCE, SYSTEM

_CRAWLING = {"priority": number(0, 1), "changefreq": choice("always hourly daily weekly monthly yearly never")}
_OPEN_GRAPH = Record(
    {
        "title": text(most=90),
        "description": text(most=200),
        "type": choice("website article book profile video music"),
        "url image video audio": matching(r"^https?://|\$record\.", "an http or https URL, or text with $record."),
        "imageAlt siteName": TEXT,
        "determiner": exactly("a", "an", "the", "auto", ""),
        "locale": matching("^[a-z]{2}_[A-Z]{2}$", "a locale, such as en_US"),
    }
)
_TWITTER = Record(
    {
        "card!": choice("summary summary_large_image app player"),
        "title": text(most=70),
        "description": text(most=200),
        "image player": TEXT,
        "imageAlt": text(most=420),
        "site creator": matching("^@[A-Za-z0-9_]+$", "a handle, such as '@name', in quotes"),
        "playerWidth playerHeight": POSITIVE,
        "appName appId appUrl": Record({"iPhone iPad googlePlay": TEXT}),
    }
)
_ICON_SIZE = matching("^[0-9]+x[0-9]+$", "a size, such as 32x32")
_ICON = Record(
    {
        "rel!": choice("icon apple-touch-icon manifest mask-icon"),
        "type": matching("^image/", "an image type, such as image/png"),
        "sizes": _ICON_SIZE,
        "href!": matching(r"^\./", "a path that starts with ./"),
        "color": HEX,
    }
)
_ICON_SET = Record({"icon appleTouchIcon": TEXT, "sizes": ListOf(Record({"size!": _ICON_SIZE, "href!": TEXT}))})
_PRELOAD = Record(
    {
        "href! type media": TEXT,
        "as!": choice("style script font image video audio document fetch"),
        "crossorigin": Either(FLAG, choice("anonymous use-credentials")),
    }
)
_ELEMENT = Record(
    {
        "type!": choice("meta link script style base"),
        "attrs": free(MapOf(TEXT, matching("^[a-zA-Z][a-zA-Z0-9-]*$", "an attribute's name"))),
        "content": Marked("code", TEXT),
    }
)
_META = Record(
    {
        "title!": text(most=60),
        "description": text(most=160),
        "lang": LANGUAGE_TAG,
        "keywords author canonical robots stylesheet googleFonts og:site_name": TEXT,
        "noindex": FLAG,
        "favicon": matching(r"^\./.+\.(ico|png|svg)$", "a path such as ./favicon.png, to an .ico, .png or .svg file"),
        "favicons": Either(ListOf(_ICON), _ICON_SET),
        "openGraph": _OPEN_GRAPH,
        "twitter twitterCard": Named("TwitterCard", lambda: _TWITTER),
        "schema structuredData": ANY,
        "preload": ListOf(_PRELOAD),
        "customElements": ListOf(_ELEMENT),
        "dnsPrefetch": ListOf(URL),
        "analytics": MAP,
        "i18n": MapOf(Record({"title": text(most=60), "description": text(most=160)}), LANGUAGE_TAG),
    },
    {names: v18(shape) for names, shape in {**_CRAWLING, "socialImage viewport": TEXT}.items()},
)

_MARKDOWN = Record(
    {
        "content": TEXT,
        "file": FILLED,
        "layout": choice("prose docs full none"),
        "toc": Record({"maxDepth": integer(1, 6), "position": choice("top sidebar")}),
    }
)
_CONTENT_DIRECTORY = Record(
    {
        "directory!": FILLED,
        "slugFrom!": choice("filename filepath"),
        "index include editUrl issueUrl contributionNote": FILLED,
        "sort": Record({"field!": FILLED, "order direction": DIRECTION}),
        "filter": MAP,
        "nav": Record(
            {
                "enabled collapsed": FLAG,
                "groupBy labelFrom": FILLED,
                "groupLabels groupIcons": TEXT_MAP,
                "tabs": v26(ListOf(Record({"id! label": TEXT, "sections!": TEXTS, "href": LINK}))),
            }
        ),
    }
)
_SIDEBAR = Record(
    {
        "dataSource!": Record({"table!": BOUND_TABLE}, NARROWED),
        "template!": Record({"label! href! archivedField": TEXT}),
        "activeIndicator": choice("$currentUser.activeAssignment"),
    }
)
_SPAN = matching(r"^[1-9]\d*[hdw]$", "a number of hours, days or weeks, such as 7d")
_PRESET = Record({"id!": _SPAN, "label": TEXT, "granularity": choice("hour day week month")})
_VISITORS = permission(groups=True)

PAGE = Record(
    {
        "id": FILLED,
        "name!": text(1, 63),
        "path!": matching("^/[a-z0-9_/:*-]*$", "a lower-case path, such as /deals or /deals/:id"),
        "components!": ListOf(PLACED),
        "access": Either(*_VISITORS.alternatives, Record({"require!": _VISITORS, "redirectTo": ROOTED_LINK})),
        "meta": _META,
        "dataSource": RECORD_SOURCE,
        "collection": Record({"table!": mentions("table"), "slugField!": FIELD, "filter": NARROWED["filter"]}),
        "allowedTables": ListOf(mentions("table", FILLED)),
        "markdown": _MARKDOWN,
        "contentDir": _CONTENT_DIRECTORY,
        "source": Record({"file!": FILLED}),
        "vars": SCALAR_MAP,
        "query": v26(MapOf(Record({"default! onUnknown": TEXT, "enum!": TEXTS}), KEBAB)),
        "params": v26(MapOf(Record({"system!": Record(SYSTEM), "valueKey": TEXT}))),
        "window": v26(Record({"default! param": TEXT, "presets!": distinct("id", ListOf(_PRESET))})),
        "requires": v26(ListOf(CAPABILITY)),
        "redirectToFirst": v26(Record({"hrefTemplate!": TEXT})),
        "toasts": Record(
            {
                "position": choice("top-right top-left top-center bottom-right bottom-left bottom-center"),
                "duration": POSITIVE,
            }
        ),
        "scripts": Record(
            {
                "features": MapOf(Either(FLAG, Record({"enabled": FLAG, "config": MAP})), CAMEL),
                "externalScripts external": EXTERNAL_SCRIPTS,
                "inlineScripts": INLINE_SCRIPTS,
                "config": SCRIPT_CONFIG,
            }
        ),
        "sitemap": Either(exactly(False), Record(_CRAWLING)),
        "rss": Either(FLAG, Record({"limit": POSITIVE})),
        "layout": Record({"sidebar": ListOf(_SIDEBAR)}),
        "viewTransition": Record(
            {"type!": choice("fade slide none"), "direction": choice("left right up down"), "duration": POSITIVE}
        ),
        "presence": FLAG,
    }
)
