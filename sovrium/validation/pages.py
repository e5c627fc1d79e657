"""Cross-checks of a page's own keys, and of the paths that it may have."""

from __future__ import annotations

import os
import re
from itertools import islice

from sovrium.findings import quoted

from .index import Names, duplicates, fault, segments

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from sovrium.project import Project
    from sovrium.walk import Node

    from .index import Findings, Index

MAX_CONTENT_FILES = 1000
_FRONT_MATTER_BYTES = 16_384
_USUAL_FRONT_MATTER = ("order", "title", "date", "slug")


def pages_are_distinct(index: Index) -> Findings:
    for key in ("name", "path"):
        yield from duplicates((page[key] for page in index.root["pages"]), f"page {key}", "duplicate-page")


def index_pages_have_their_path_to_themselves(index: Index) -> Findings:
    pages = {page["path"].text for page in index.root["pages"]}
    for page in index.root["pages"]:
        if (path := index_path(page)) and path in pages:
            message = f"With an index, this page also stands at {quoted(path)}, which is the path of another page."
            yield fault(page["contentDir"]["index"], message)


def index_path(page: Node) -> str | None:
    """Where a directory's index file is shown: at the page's path without its last parameter."""
    base, _, last = (page["path"].text or "").rpartition("/")
    return (base or "/") if "index" in page["contentDir"] and last.startswith(":") else None


def short_links_have_their_paths_to_themselves(index: Index) -> Findings:
    if index.is_v26 or index.root["links"].value:  # an automation can make short links too
        for section, key in (("pages", "path"), ("forms", "path"), ("redirects", "from")):
            for item in index.root[section]:
                if f"{item[key].text}/".startswith("/l/"):
                    yield fault(item[key], "The paths under /l are those of short links. Choose another.")


def parameters_are_sound(index: Index) -> Findings:
    for page in index.root["pages"]:
        yield from segments(page).check(*(each.key() for each in page["params"].members()))
        for query in page["query"].members():
            yield from allowed_values(query).check(query["default"])
        window = page["window"]
        yield from Names.of("preset", window["presets"], "id").check(window["default"])
        if window["param"].text and window["param"].text in page["query"]:
            yield fault(window["param"], "The window's param cannot be a name of the page's `query`.")


def allowed_values(query: Node) -> Names:
    values = {each.text or "": each for each in query["enum"]}
    return Names("value", values, type(query["enum"].value) is list, ", which is not in the query's enum")


def content_is_sorted_by_a_key_that_it_has(index: Index) -> Findings:
    for page in index.root["pages"]:
        directory, key = page["contentDir"]["directory"].text, page["contentDir"]["sort"]["field"]
        if directory is None or key.text in (None, *_USUAL_FRONT_MATTER):
            continue
        known = dict.fromkeys(_USUAL_FRONT_MATTER, key)
        for found in islice(_front_matter_keys(index.project, directory), MAX_CONTENT_FILES):
            known |= dict.fromkeys(found, key)
            if key.text in known:
                break
        owner = ": no Markdown file of the directory has it in its front matter"
        yield from Names("key", known, True, owner).check(key, notice=True)


def _front_matter_keys(project: Project, directory: str) -> Iterator[list[str]]:
    """The front matter keys of each Markdown file. No file that is protected or outside the project is opened."""

    def may_read(path: str) -> bool:
        name = project.name_of(os.path.realpath(path))
        return name is not None and not project.protection(name)

    top = project.path(directory)
    for parent, _, names in os.walk(top) if os.path.isdir(top) and may_read(top) else ():
        for path in (os.path.join(parent, name) for name in names if name.lower().endswith((".md", ".mdx"))):
            if os.path.isfile(path) and may_read(path) and os.access(path, os.R_OK):
                with open(path, encoding="utf-8-sig", errors="replace") as stream:
                    head = stream.read(_FRONT_MATTER_BYTES)
                yield re.findall(r"(?m)^([\w-]+):", head.partition("\n---")[0]) if head.startswith("---") else []


CHECKS = (
    pages_are_distinct,
    index_pages_have_their_path_to_themselves,
    short_links_have_their_paths_to_themselves,
    parameters_are_sound,
    content_is_sorted_by_a_key_that_it_has,
)
