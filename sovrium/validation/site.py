"""Cross-checks of languages, redirects and decisions."""

from __future__ import annotations

from sovrium.findings import quoted
from sovrium.walk import Node

from .index import Names, cycle, duplicates, fault

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .index import Findings, Index


def languages_are_supported(index: Index) -> Findings:
    languages = index.root["languages"]
    used = [languages["default"], languages["fallback"], *map(Node.key, languages["translations"].members())]
    unsupported = list(index.names["language"].check(*used))
    # A code that is there twice is harmless, unless it has taken the place of one that is used.
    codes = (language["code"] for language in languages["supported"])
    yield from duplicates(codes, "language", None if unsupported else "duplicate-language")
    yield from unsupported


def redirects_lead_away(index: Index) -> Findings:
    pages = {page["path"].text for page in index.root["pages"]}
    steps = {}
    for redirect in index.root["redirects"]:
        source, target = redirect["from"].text, redirect["to"].text
        if source is None or target is None:
            continue
        path = target.partition("#")[0].partition("?")[0]
        if path in (source, f"{source}/"):
            yield fault(redirect["to"], "A redirect cannot lead to its own path.")
        elif any(path.rstrip("/") == f"/{code}{source}".rstrip("/") for code in index.names["language"].declared):
            yield fault(redirect["to"], "A redirect cannot lead to its own path under a language, which leads back.")
        else:
            steps[source, path] = redirect["to"]
        if source in pages and ":" not in source and "*" not in source:
            yield fault(redirect["from"], f"A redirect cannot start at {quoted(source)}, which is the path of a page.")
    yield from cycle(steps, "redirects")


def decisions_supersede_each_other_soundly(index: Index) -> Findings:
    decisions = Names.of("decision", index.root["decisions"], "id")
    successions = {}
    for decision in index.root["decisions"]:
        for key, opposite in (("supersedes", "supersededBy"), ("supersededBy", "supersedes")):
            link, own = decision[key], decision["id"].text
            yield from decisions.check(link)
            if not (own and link.text and (other := decisions[link.text])):
                continue
            if link.text == own:
                yield fault(link, "A decision cannot supersede itself.")
            elif other[opposite].text != own:
                yield fault(link, f"The decision {quoted(link.text)} must say so too, with {opposite}: {quoted(own)}.")
            elif key == "supersedes":
                successions[own, link.text] = link
    yield from cycle(successions, "decisions")


CHECKS = (
    languages_are_supported,
    redirects_lead_away,
    decisions_supersede_each_other_soundly,
)
