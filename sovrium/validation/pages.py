"""Cross-checks of pages and their components."""

from __future__ import annotations

import os
import re
from itertools import islice

from sovrium.findings import Finding
from sovrium.model.components import LATER_TYPES

from .index import Names, duplicates, fault

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from sovrium.project import Project

    from .index import Findings, Index

MAX_CONTENT_FILES = 1000
_FRONT_MATTER_BYTES = 16_384
_USUAL_FRONT_MATTER = ("order", "title", "date", "slug")


def pages_are_distinct(index: Index) -> Findings:
    for key in ("name", "path"):
        yield from duplicates((page[key] for page in index.root["pages"]), f"page {key}", "duplicate-page")


def only_root_components_have_names(index: Index) -> Findings:
    for component in index.marked("component"):
        if "name" in component and len(component.path) > 2 and component["type"].text not in LATER_TYPES:
            message = "Unknown property 'name'. Only an item of the root `components` has one."
            yield Finding(component.path, message, key="name")


def referenced_forms_stand_alone(index: Index) -> Findings:
    for page in index.root["pages"]:
        for component in page["components"]:
            if "formRef" in component and component["type"].text in ("form", "data-form"):
                yield from index.names["form"].check(component["formRef"])
                for key in ("dataSource", "fields", "fieldGroups", "wizard"):
                    if key in component:
                        yield fault(component[key], f"A form with formRef takes its {key} from that form.")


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
    """Those of each Markdown file. Nothing outside the project, or in a protected location, is opened."""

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
    only_root_components_have_names,
    referenced_forms_stand_alone,
    content_is_sorted_by_a_key_that_it_has,
)
