"""References that start with $, such as $record.name, $t:title and $env.KEY."""

from __future__ import annotations

import re
from functools import cached_property

from sovrium.findings import Finding, nearest, quoted
from sovrium.model.releases import V26
from sovrium.validation.index import Names, fault, segments

from .records import check_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from sovrium.validation.index import Findings, Index
    from sovrium.walk import Node

_REFERENCE = re.compile(r"\$([A-Za-z]\w*+|(?=:))(?:([.:])(\w[\w.-]*+))?", re.ASCII)
_FIXED = {
    "window": "start end granularity label id",
    "app": "name label version origin basePath engineVersion",
    "currentUser": "id email role isUnrestricted activeAssignment assignments",
    "session": "id email name role",
}
_OF_A_PAGE = ("record", "vars", "param", "query")
_ROOTS = ("t", "env", "connection", "user", "parent", "response", "frontmatter", *_OF_A_PAGE, *_FIXED)


class _Variables:
    def __init__(self, index: Index) -> None:
        self._index = index

    def check(self, node: Node) -> Findings:
        for root, separator, rest in dict.fromkeys(_REFERENCE.findall(node.text or "")):
            if root not in _ROOTS:
                yield from self._check_other(node, root, separator, rest)
            elif separator and separator != (wanted := ":" if root == "t" else "."):
                yield fault(node, f"Write ${root}{wanted} in place of ${root}{separator}.", "unknown-reference")
            elif rest:
                yield from self._check_known(node, root, rest.rstrip(".-"))

    def _check_known(self, node: Node, root: str, rest: str) -> Findings:
        index, page = self._index, self._index.page_of(node)
        dashed = rest.partition(".")[0]
        word = dashed.partition("-")[0]
        if root == "t":
            yield from self._translations.check_name(rest, node)
        elif root == "env":
            yield from self._check_variable(word, node)
        elif root == "connection":
            yield from index.names["connection"].check_name(dashed.lower().replace("_", "-"), node)
        elif root in _FIXED:
            yield from Names.listed("reference", _FIXED[root].split(), f" after ${root}").check_name(word, node)
            if root == "window" and page and "window" not in page:
                yield fault(node, "$window needs a `window` on the page.", "unknown-reference")
        elif root == "record":
            tables = index.records_around(node)
            if tables and all(table.fields.complete for table in tables):
                table = next((table for table in tables if word in table.shown.declared), tables[0])
                yield from check_path(index, table, rest.partition("-")[0].split("."), node)
        elif root == "param" and page:
            known, strict = segments(page), index.is_v26 and "filter" in node.path
            yield from known.check_name(dashed if dashed in known.declared else word, node, notice=not strict)
        elif root in ("vars", "query") and page and (root == "vars" or index.release == V26):
            known = index.names_of_page(page, root)
            yield from known.check_name(word if word in known.declared else dashed, node)

    def _check_variable(self, name: str, node: Node) -> Findings:
        """A variable need not be declared, but a config that declares some is taken to mean to declare all."""
        unknown = list(self._environment.check_name(name, node))
        yield from unknown
        if not unknown and not (name[0].isupper() and name.isupper()):
            yield fault(node, "$env. is filled in only before a name in upper case.", "unknown-variable")

    def _check_other(self, node: Node, root: str, separator: str, rest: str) -> Findings:
        """A variable of a named component or of an action template, or else perhaps a misspelled root."""
        given = self._given.get(node.path[:2])
        # A password may have a $ in it, and no part of one may be repeated.
        if (given and root in given.declared) or node.path in self._secrets or node.path[:-1] in self._secrets:
            return
        if separator == ":" and rest.rstrip(".") in self._translations.declared:
            yield fault(node, f"Unknown reference {quoted(f'${root}')}. Did you mean '$t'?", "unknown-reference")
        elif root.startswith("record") and any(
            root[6:] in each.fields.declared for each in self._index.records_around(node)
        ):
            yield fault(node, f"A dot is missing. Did you mean {quoted(f'$record.{root[6:]}')}?", "unknown-reference")
        elif separator and (meant := nearest(root, _ROOTS, cutoff=0.66)) and abs(len(meant) - len(root)) < 2:
            message = f"Unknown reference {quoted(f'${root}')}."
            yield Finding(node.path, message, accepted=[f"${meant}"], written=f"${root}", notice="unknown-reference")
        elif given and root[:1].islower():
            yield from given.check_name(root, node)
        elif not given and node.path[0] == "components" and self._given_to_any.vocabulary.slip_of(root):
            yield from self._given_to_any.check_name(root, node)  # nothing places it yet, so any name may be right

    @cached_property
    def _secrets(self) -> set[object]:
        return {node.path for mark in ("secret", "secrets") for node in self._index.marked(mark)}

    @cached_property
    def _translations(self) -> Names:
        languages = self._index.root["languages"]["translations"].members()
        return Names.listed("translation", [key for language in languages for key in _keys(language)])

    @cached_property
    def _environment(self) -> Names:
        variables = self._index.root["env"]
        return Names.of("variable", variables, "key", ", which `env` does not declare")

    @cached_property
    def _given(self) -> dict[object, Names]:
        """By the path of each named component and action template that is used, the variables that it is given."""
        index = self._index
        uses = [(index.names["component"][name.text], name.parent) for name in index.marked("placement")]
        uses += [(index.names["action template"][step["$ref"].text], step) for step in index.marked("action")]
        given: dict[object, dict[object, Node]] = {}  # by path, since many uses share the `vars` of one page
        for used, use in uses:
            if used and use:
                mappings = (use["vars"], use["variables"], use["$vars"], used["variables"], index.page_of(use)["vars"])
                given.setdefault(used.path, {}).update((mapping.path, mapping) for mapping in mappings)
        return {path: _given_names(map(_keys, mappings.values())) for path, mappings in given.items()}

    @cached_property
    def _given_to_any(self) -> Names:
        return _given_names(names.declared for names in self._given.values())


def _given_names(groups: Iterable[Iterable[str]]) -> Names:
    return Names.listed("variable", sorted({name for group in groups for name in group}), ", which no use gives")


def _keys(mapping: Node) -> list[str]:
    return list(mapping.value) if type(mapping.value) is dict else []


def variables_are_known(index: Index) -> Findings:
    variables = _Variables(index)
    for node in index.texts:
        yield from variables.check(node)


CHECKS = (variables_are_known,)
