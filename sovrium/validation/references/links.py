"""Links that lead into the app: each should match the path of a page, a form, a redirect or a short link."""

from __future__ import annotations

from itertools import count

from sovrium.findings import quoted
from sovrium.validation.index import Names, fault
from sovrium.validation.pages import index_path
from sovrium.validation.verdict import MAX_FINDINGS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sovrium.validation.index import Findings, Index
    from sovrium.walk import Node

# Sovrium serves paths under these itself.
_BUILT_IN = ("api", "auth", "admin", "_admin", "assets", "mcp", ".well-known")
_AUTOMATIONS = ("automations", "actions")  # whose links are those of other services

# The paths of an app as a tree of their parts. No part is one of the keys below, which stand for `:id`, for `*`,
# for the end of a path, and for whichever part a link computes.
_Routes = dict[str, "_Routes"]
_PARAMETER, _REST, _END, _ANY = ":", "*", "", "/"


def links_lead_to_a_page(index: Index) -> Findings:
    paths = _paths(index)
    if not paths - {"/"}:
        yield from _check_front(index)
        return
    everywhere = Names.listed("page", sorted(paths))
    tree: _Routes = {}
    prefixes = set[str]()  # of paths such as /docs*, which in the tree would match every link
    for route in filter(None, map(_parts, everywhere.declared)):
        if route[0].endswith("*") and route[0][0] not in ":*":
            prefixes.add(route[0].rstrip("*"))
        else:
            _add(tree, route)
    served, dead = tree.keys() - {"api"}, count()
    for link in _links(index):
        path = (link.text or "").partition("#")[0].partition("?")[0]
        if not path.startswith("/") or path.startswith("//") or path in paths:
            continue
        parts = _parts(path)
        if parts and parts[0] in index.names["language"].declared and parts[0] not in served:
            del parts[0]
        if "/" + "/".join(parts) in paths:
            continue
        first = parts[0] if parts else ""
        if _is_computed(first) or _is_file(path.rpartition("/")[2]) or (first in _BUILT_IN and first not in served):
            continue
        if not (_leads_somewhere(tree, parts) or any(map(first.startswith, prefixes))):
            # Only the first notices are shown, so only they need suggestions with the link's own segments.
            routes = everywhere.vocabulary.candidates("/" + "/".join(parts)) if next(dead) < MAX_FINDINGS else []
            near = [_filled(route, parts) for route in map(_parts, routes) if route[:1] == [first]]
            yield from (Names.listed("page", near) if near else everywhere).check_name(path, link)


def _check_front(index: Index) -> Findings:
    """A site of one home page is mostly the front of another on the same host, and that is where its links lead.

    That site is not known, but the sections of this one tend to be named after its pages.
    """
    links = _links(index)
    anchors = [link.text[1:] for link in links if link.text and link.text.startswith("#")]
    sections = Names.listed("section", [*_ids(index).get(("pages", 0), []), *anchors])
    for link in links:
        if link.text and link.text.startswith("/") and (meant := sections.vocabulary.slip_of(link.text[1:])):
            message = f"Unknown page {quoted(link.text)}. Did you mean {quoted('/' + meant)}?"
            yield fault(link, message, "unknown-page")


def anchors_are_spelled_as_their_ids(index: Index) -> Findings:
    """Headings and Markdown make ids too, so only a near miss can be told."""
    anchors = {owner: Names.listed("anchor", ids) for owner, ids in _ids(index).items()}
    for link in _links(index) if anchors else ():
        if link.text and link.text.startswith("#") and link.path[:2] in anchors:
            yield from anchors[link.path[:2]].check_spelling(link.text[1:], link)


def _links(index: Index) -> list[Node]:
    links = index.marked("link") + [props["href"] for props in index.marked("props") if "href" in props]
    return [link for link in links if link.path[0] not in _AUTOMATIONS]


def _ids(index: Index) -> dict[object, list[str]]:
    """By the path of the page or the named component that they stand in."""
    ids: dict[object, list[str]] = {}
    for props in index.marked("props"):
        if "id" in props and (name := props["id"].text):
            ids.setdefault(props.path[:2], []).append(name)
    return ids


def _paths(index: Index) -> set[str]:
    root = index.root
    paths = [path for page in root["pages"] for path in (page["path"].text, index_path(page))]
    paths += [path for form in root["forms"] for path in (form["path"].text, f"/forms/{form['name'].text}")]
    paths += [redirect["from"].text for redirect in root["redirects"]]
    paths += [f"/l/{link['slug'].text}" for link in root["links"]]
    return {"/" + "/".join(_parts(path)) for path in paths if path}


def _parts(path: str) -> list[str]:
    return [part for part in path.split("/") if part]


def _is_computed(part: str) -> bool:
    return "$" in part or "{" in part or part.startswith(":")


def _is_file(part: str) -> bool:
    return "." in part and not _is_computed(part)


def _add(tree: _Routes, route: list[str]) -> None:
    for part in route:
        tree = tree.setdefault(_REST if part.endswith("*") else _PARAMETER if part.startswith(":") else part, {})
    tree[_END] = {}


def _leads_somewhere(tree: _Routes, parts: list[str]) -> bool:
    branches = [tree]
    for part in parts:
        if any(_REST in branch for branch in branches):
            return True
        if _is_computed(part):
            branches = [_after_any_part(branch) for branch in branches]
        else:
            branches = [branch[key] for branch in branches for key in (part, _PARAMETER) if key in branch]
    return any(_END in branch or _REST in branch for branch in branches)


def _after_any_part(tree: _Routes) -> _Routes:
    """All the branches of a tree as one, which is kept for the next link."""
    if _ANY not in tree:
        merged: _Routes = {}
        pending = [(branch, merged) for branch in tree.values()]
        for source, target in pending:
            pending += [(inner, target.setdefault(part, {})) for part, inner in source.items() if part != _ANY]
        tree[_ANY] = merged
    return tree[_ANY]


def _filled(route: list[str], parts: list[str]) -> str:
    """A route with the link's own segments in place of its parameters, as a suggestion should have them."""
    filled = (parts[at] if part[0] in ":*" and at < len(parts) else part for at, part in enumerate(route))
    return "/" + "/".join(filled)


CHECKS = (links_lead_to_a_page, anchors_are_spelled_as_their_ids)
