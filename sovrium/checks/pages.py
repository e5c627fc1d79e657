"""Cross-checks of pages and their components."""

from __future__ import annotations

from sovrium.findings import Finding
from sovrium.model.components import LATER_TYPES

from .index import duplicates, fault

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .index import Findings, Index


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


CHECKS = (pages_are_distinct, only_root_components_have_names, referenced_forms_stand_alone)
