"""Who refers to a symbol, for certain or by guess. One of these lasts until any file changes.

All references to a name are sorted once into *pools*, so that a thousand methods of that name do not each scan them.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import chain

from tovio.symbols.graph import Edge, Graph, Symbol, Use
from tovio.syntax.facts import ALIAS, CALLS, EXPORTED, EXTENDS, FIXTURE, FUNCTIONS, IMPLICIT

# A pool of guesses holds the references to the members of one type, or those that could mean...
_TOP_LEVEL = "any top-level definition"
_CONSTRUCTED = "any top-level definition, which is called"
_FIXTURE = "any fixture"
_CALLED = "any member, which is called"
_READ = "any member, which is not called"
_IMPLEMENTATION = "any method that stands in for an interface's"

Name = tuple[str, str]  # after its family of languages
Pool = tuple[Name, Symbol | str]
_USERS: Name = ("", "")  # with a type: the pool of all that uses the type, and so may call its special methods
_Pools = dict[Symbol | str, list[tuple[str, Use]]]  # of one name; each reference comes after its path


class Callers:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self._certain: dict[Symbol, list[Edge]] = {}
        self._targets: dict[Name, _Pools] = {}
        self._guesses: dict[Name, _Pools] = {}

    def all(self, symbols: list[Symbol]) -> list[Edge]:
        """One edge from each symbol that refers to any of these."""
        pools = set(chain.from_iterable(map(self.pools, symbols)))
        return self.graph.distinct(set().union(*map(self.certain, symbols), *map(self.guesses, pools)))

    def certain(self, symbol: Symbol) -> list[Edge]:
        if symbol not in self._certain:
            find = self._constructions if self.graph.scope(symbol).kind == "constructor" else self._references
            self._certain[symbol] = self.graph.distinct(find(symbol))
        return self._certain[symbol]

    def pools(self, symbol: Symbol) -> list[Pool]:
        """Where the references are that have the symbol's name and might reach it, though they do not resolve to it."""
        graph, scope = self.graph, self.graph.scope(symbol)
        outer = graph.scope((symbol[0], scope.parent)).kind
        is_method = scope.kind in ("method", "property")
        keys: list[Symbol | str] = []
        if scope.kind == "constructor":
            pools = chain.from_iterable(map(self.pools, self._constructed(symbol)[0]))
            return [(name, _CONSTRUCTED if key == _TOP_LEVEL else key) for name, key in pools if key != _FIXTURE]
        if outer == "module":
            keys = [_TOP_LEVEL, _FIXTURE] if graph.is_test_support(symbol) else [_TOP_LEVEL]
        elif is_method or outer not in FUNCTIONS:
            keys = [_CALLED, _READ] if scope.kind in ("property", "variable") else [_CALLED]
            keys += [_IMPLEMENTATION, *sorted(graph.ancestors(graph.owners(symbol)))] if is_method else []
        if _CALLED not in keys and self._is_exported(symbol):
            keys += [_CALLED, _READ]
        is_special = is_method and graph.index.languages[symbol[0]].special_method.fullmatch(scope.name)
        users: list[Pool] = [(_USERS, owner) for owner in graph.owners(symbol)] if is_special else []
        return [(self._name(symbol), key) for key in keys] + users

    def fixture_users(self, symbol: Symbol) -> list[Edge]:
        """What asks for a fixture by its name. That is a guess, but hardly ever a wrong one."""
        is_fixture = not self.graph.scope(symbol).parent and self.graph.is_test_support(symbol)
        return sorted(self.guesses((self._name(symbol), _FIXTURE))) if is_fixture else []

    def guesses(self, pool: Pool) -> list[Edge]:
        name, key = pool
        if name == _USERS and not isinstance(key, str):
            return self._users(key)
        if name not in self._guesses:
            self._guesses[name] = self._group_guesses(name)
        return [self._edge(path, use, guess=True) for path, use in self._guesses[name].get(key, ())]

    def _is_exported(self, symbol: Symbol) -> bool:
        name = self._name(symbol)
        return name[0] == "ecmascript" and any(use.kind == EXPORTED for _, use in self._resolved_to(symbol, name))

    def _users(self, type_: Symbol) -> list[Edge]:
        """A guess for each symbol that refers to a type or to one of its subtypes."""
        types, edges = [type_], []
        for each in types:
            for edge in self._references(each):
                if edge.symbol not in types:
                    if edge.kind == EXTENDS:
                        types.append(edge.symbol)
                    else:
                        edges.append(edge._replace(guess=True, kind=IMPLICIT))
        return edges

    def _references(self, symbol: Symbol) -> Iterator[Edge]:
        family, own_name = self._name(symbol)
        pending, seen = [own_name], {own_name}
        for name in pending:
            for path, use in self._resolved_to(symbol, (family, name)):
                if use.kind not in (ALIAS, EXPORTED):
                    yield self._edge(path, use)
                elif use.expression not in seen:
                    seen.add(use.expression)
                    pending.append(use.expression)

    def _constructions(self, constructor: Symbol) -> Iterator[Edge]:
        """Calls of the classes that it constructs, and calls through `super`."""
        classes, paths = self._constructed(constructor)
        yield from (edge for class_ in classes for edge in self._references(class_) if edge.kind == CALLS)
        targets = {constructor, *classes}
        for path in paths:
            for name in {self.graph.scope(constructor).name, "super"} & self.graph.index.facts(path).references.keys():
                for use in self.graph.uses_of(path, name):
                    if use.kind == CALLS and not targets.isdisjoint(use.targets):
                        yield self._edge(path, use)

    def _constructed(self, constructor: Symbol) -> tuple[list[Symbol], set[str]]:
        """Its class and the subclasses with no constructor of their own; and the files that extend any of them."""
        graph, classes, paths = self.graph, self.graph.owners(constructor), {constructor[0]}
        seen = set(classes)
        for class_ in classes:
            for edge in self._references(class_):
                if edge.kind == EXTENDS and edge.symbol not in seen:
                    seen.add(edge.symbol)
                    paths.add(edge.symbol[0])
                    if all(graph.scope(member).kind != "constructor" for member in graph.members(edge.symbol)):
                        classes.append(edge.symbol)
        return classes, paths

    def _resolved_to(self, symbol: Symbol, name: Name) -> list[tuple[str, Use]]:
        if name not in self._targets:
            pools: _Pools = defaultdict(list)
            for path, use in self._uses(name):
                for target in use.targets:
                    pools[target].append((path, use))
            self._targets[name] = pools
        return self._targets[name].get(symbol, [])

    def _group_guesses(self, name: Name) -> _Pools:
        graph, owners = self.graph, cache(self.graph.owners)
        pools: _Pools = defaultdict(list)
        for path, use in self._uses_by_any_alias(name):
            if use.kind in (ALIAS, EXPORTED) or (use.kind == IMPLICIT and (use.unknown or use.unresolved)):
                continue
            if use.unresolved:
                pools[_FIXTURE if use.kind == FIXTURE else _TOP_LEVEL].append((path, use))
                if use.kind == CALLS:
                    pools[_CONSTRUCTED].append((path, use))
            if use.expression.startswith("super."):
                continue
            if not (use.unknown or use.unresolved):
                for base in set(chain.from_iterable(map(owners, use.targets))):
                    # Anything of the right shape can stand in for an interface, whether it says so or not.
                    pools[_IMPLEMENTATION if graph.scope(base).kind == "interface" else base].append((path, use))
            elif "." in use.expression:
                pools[_CALLED if use.kind == CALLS else _READ].append((path, use))
        return pools

    def _uses_by_any_alias(self, name: Name) -> Iterator[tuple[str, Use]]:
        """The references to a name, and to what a file renamed it to in an import that could not be followed."""
        for path, use in self._uses(name):
            yield path, use
            is_renamed = use.kind == ALIAS and use.unresolved and name[1] != "default"
            if is_renamed and use.expression in self.graph.index.facts(path).references:
                renamed = self.graph.uses_of(path, use.expression)
                yield from ((path, each) for each in renamed if each.expression == use.expression)

    def _uses(self, name: Name) -> Iterator[tuple[str, Use]]:
        (family, text), index = name, self.graph.index
        paths = (path for path in index.mentioned_in.get(text, ()) if index.languages[path].family == family)
        return ((path, use) for path in paths for use in self.graph.uses_of(path, text))

    def _name(self, symbol: Symbol) -> Name:
        return self.graph.index.languages[symbol[0]].family, self.graph.scope(symbol).name

    def _edge(self, path: str, use: Use, guess: bool = False) -> Edge:
        return Edge(guess, use.kind, self.graph.enclosing(path, use.scope), use.line)
