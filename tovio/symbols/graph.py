"""Symbols and their references, which are resolved on demand and kept until something that they rest on changes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tovio.symbols.index import Changes, Index
from tovio.symbols.lookups import by_name, by_parent, references_by_scope
from tovio.symbols.resolver import BUILTIN, DEFINITION, UNKNOWN, UNRESOLVED, Meanings, Resolver, Value
from tovio.syntax.facts import (
    ALIAS,
    ANONYMOUS,
    CALLS,
    EXTENDS,
    EXTENSION,
    FIXTURE,
    IMPLICIT,
    MEMBER_HOLDERS,
    TYPES,
    Scope,
)

Symbol = tuple[str, int]  # a path, and a scope there


class Use(NamedTuple):
    """A reference, resolved."""

    scope: int
    kind: str
    expression: str
    line: int
    targets: tuple[Symbol, ...]
    unknown: bool  # it may also mean a member of something whose type is not known...
    unresolved: bool  # ...or something whose import could not be followed


class Edge(NamedTuple):
    """These sort with the certain ones first, and calls before other references."""

    guess: bool
    kind: str
    symbol: Symbol  # at the far end
    line: int  # of the reference


class Graph:
    def __init__(self, index: Index) -> None:
        self.index = index
        self._uses: dict[tuple[str, str], list[Use]] = {}
        self._dependent_uses: defaultdict[str, set[tuple[str, str]]] = defaultdict(set)
        self._meanings: defaultdict[str, Meanings] = defaultdict(dict)  # by language

    def forget(self, changes: Changes) -> None:
        if changes.paths or changes.layout:
            self._meanings.clear()
        for change in list(self._dependent_uses) if changes.layout else changes.paths | changes.names:
            for key in self._dependent_uses.pop(change, ()):
                self._uses.pop(key, None)

    def scope(self, symbol: Symbol) -> Scope:
        return self.index.facts(symbol[0]).scopes[symbol[1]]

    def moniker(self, symbol: Symbol) -> str:
        return f"{symbol[0]}#{self.scope(symbol).qualified}"

    def symbols(self, path: str) -> Iterator[Symbol]:
        """The file itself, and then its definitions."""
        for index, scope in enumerate(self.index.facts(path).scopes):
            if scope.kind not in (ANONYMOUS, EXTENSION):
                yield path, index

    def named(self, path: str, name: str) -> list[Symbol]:
        return [(path, index) for index in self.index.look_up(path, by_name, name)]

    def members(self, symbol: Symbol) -> list[Symbol]:
        """The definitions directly inside one, and those that extensions add to it."""
        parts = self._parts(symbol)
        return [(path, index) for path, part in parts for index in self.index.look_up(path, by_parent, part)]

    def implementation(self, symbol: Symbol) -> Symbol:
        """The definition with a body for which a symbol declares an overload, or else the symbol."""
        scope = self.scope(symbol)
        others = self.named(symbol[0], scope.name) if scope.is_stub else []
        return next((o for o in others if self.scope(o).parent == scope.parent and not self.scope(o).is_stub), symbol)

    def is_test(self, symbol: Symbol) -> bool:
        scope, language = self.scope(symbol), self.index.languages[symbol[0]]
        named_so = scope.kind in ("function", "method") and language.test_name.match(scope.name)
        return scope.kind in ("test", "suite") or bool(named_so and language.is_test_file(symbol[0]))

    def is_test_support(self, symbol: Symbol) -> bool:
        in_test_module = self.scope(symbol).qualified.startswith(("tests.", "test."))  # as in Rust
        return in_test_module or self.index.languages[symbol[0]].is_test_file(symbol[0])

    def enclosing(self, path: str, index: int) -> Symbol:
        """The innermost symbol that a scope is, or lies in."""
        scopes = self.index.facts(path).scopes
        while scopes[index].kind == ANONYMOUS:
            index = scopes[index].parent
        if scopes[index].kind == EXTENSION:
            return next((owner[1:] for owner in self._resolver(path).owners(path, index)), (path, 0))
        return path, index

    def owners(self, symbol: Symbol) -> list[Symbol]:
        """The type of which a symbol is a member, if it is one."""
        path, parent = symbol[0], self.scope(symbol).parent
        if parent < 0 or self.scope((path, parent)).kind not in MEMBER_HOLDERS:
            return []
        return [owner[1:] for owner in self._resolver(path).owners(path, parent)]

    def ancestors(self, types: Iterable[Symbol]) -> set[Symbol]:
        """The types themselves, and all that they derive from."""
        found, pending = set(), list(types)
        while pending:
            if (symbol := pending.pop()) not in found:
                found.add(symbol)
                pending += [value[1:] for value in self._resolver(symbol[0]).supertypes(*symbol)]
        return found

    def outgoing(self, symbol: Symbol) -> list[Edge]:
        """The certain edges that leave a symbol."""
        uses = self._uses_in(symbol)
        return self.distinct(Edge(False, use.kind, target, use.line) for _, use in uses for target in use.targets)

    def supertype_edges(self, symbol: Symbol) -> list[Edge]:
        """The edges to a type's direct supertypes, with a guess for each whose import could not be followed."""
        return [
            Edge(not use.targets, EXTENDS, target, use.line)
            for path, part in self._parts(symbol)
            for name, use in self._uses_in((path, part))
            if use.scope == part and use.kind == EXTENDS
            for target in use.targets or (self._top_level_named(name, path) if use.unresolved else ())
            if target != symbol and self.scope(target).kind in TYPES
        ]

    def distinct(self, edges: Iterable[Edge]) -> list[Edge]:
        """The best edge to each moniker, best first."""
        best: dict[str, Edge] = {}
        for edge in sorted(edges):
            best.setdefault(self.moniker(edge.symbol), edge)
        return list(best.values())

    def uses_of(self, path: str, name: str) -> list[Use]:
        """A file's references to a name."""
        key = (path, name)
        if (uses := self._uses.get(key)) is None:
            resolver = self._resolver(path)
            uses = []
            for scope, kind, expression, line in self.index.facts(path).references[name]:
                where = max(self.scope((path, scope)).parent, 0) if kind in (EXTENDS, FIXTURE) else scope
                values = self._disambiguate(resolver.resolve(path, where, expression, kind == CALLS), kind)
                targets = tuple([value[1:] for value in values if value[0] == DEFINITION])
                uses.append(Use(scope, kind, expression, line, targets, UNKNOWN in values, UNRESOLVED in values))
            self._uses[key] = uses
            for consulted in (path, *resolver.consulted):
                self._dependent_uses[consulted].add(key)
        return uses

    def _top_level_named(self, name: str, importer: str) -> list[Symbol]:
        paths = self.index.defining(name, self.index.languages[importer])
        return [symbol for path in paths for symbol in self.named(path, name) if not self.scope(symbol).parent]

    def _parts(self, symbol: Symbol) -> list[Symbol]:
        return [symbol, *self._resolver(symbol[0]).extensions(*symbol)]

    def _resolver(self, path: str) -> Resolver:
        language = self.index.languages[path]
        return Resolver(self.index, language, self._meanings[language.name])

    def _disambiguate(self, values: list[Value], kind: str) -> list[Value]:
        """Leave out what a reference does not mean, or not for certain, where a name has several meanings."""
        if len(values) == 1 or kind in (ALIAS, IMPLICIT):
            return values
        scopes = {value: self.scope(value[1:]) for value in values if value[0] == DEFINITION}
        if BUILTIN in values and any(scope.kind == "function" for scope in scopes.values()):
            return [UNRESOLVED]  # a stand-in, for where the standard library lacks it
        # In Java and Rust, a field and a method can share a name.
        methods = [value for value, scope in scopes.items() if scope.kind == "method"]
        others = [value for value in values if value not in methods]
        if methods and not set(others) <= {UNKNOWN, UNRESOLVED}:
            return methods if kind == CALLS else others
        return values

    def _uses_in(self, symbol: Symbol) -> Iterator[tuple[str, Use]]:
        for name, position in self.index.look_up(symbol[0], references_by_scope, symbol[1]):
            yield name, self.uses_of(symbol[0], name)[position]
