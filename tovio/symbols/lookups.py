"""Ways to look into one file's facts without scanning them. Each gives keys and items, for `Index.look_up`."""

from __future__ import annotations

from collections.abc import Iterator

from tovio.syntax.facts import ALIAS, ANONYMOUS, EXPORTED, EXTENSION, Facts


def by_name(facts: Facts) -> Iterator[tuple[str, int]]:
    return ((scope.name, index) for index, scope in enumerate(facts.scopes) if scope.kind != EXTENSION)


def by_parent(facts: Facts) -> Iterator[tuple[int, int]]:
    return (
        (scope.parent, index) for index, scope in enumerate(facts.scopes) if scope.kind not in (ANONYMOUS, EXTENSION)
    )


def extensions_by_member(facts: Facts) -> Iterator[tuple[tuple[str, str], int]]:
    """Each extension, under the name of its type and each name that it binds."""
    scopes = facts.scopes
    return (((scopes[index].name, name), index) for index, name in facts.bindings if scopes[index].kind == EXTENSION)


def references_by_scope(facts: Facts) -> Iterator[tuple[int, tuple[str, int]]]:
    """Each reference, as a name and a position among those to it, under the innermost scope that has a name."""
    for name, references in facts.references.items():
        for position, (index, kind, _, _) in enumerate(references):
            while facts.scopes[index].kind == ANONYMOUS:
                index = facts.scopes[index].parent
            if kind not in (ALIAS, EXPORTED):
                yield index, (name, position)
