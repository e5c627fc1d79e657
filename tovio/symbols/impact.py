"""Follows edges backwards: what depends on a symbol, and which tests reach it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, count

from tovio.symbols.callers import Callers, Pool
from tovio.symbols.graph import Edge, Graph, Symbol
from tovio.syntax.facts import FUNCTIONS, REFERENCES, TYPES


def dependents(callers: Callers, symbols: list[Symbol]) -> Iterator[tuple[Edge, int]]:
    """All that depends on the symbols or their members, each with its distance from them."""
    return _walk(callers, symbols, through=lambda symbol: True)


def tests(callers: Callers, symbols: list[Symbol]) -> Iterator[Edge]:
    """The tests that refer to the symbols, themselves or by way of code that only supports tests."""
    graph = callers.graph
    return (edge for edge, _ in _walk(callers, symbols, through=graph.is_test_support) if graph.is_test(edge.symbol))


def _walk(callers: Callers, symbols: list[Symbol], through: Callable[[Symbol], bool]) -> Iterator[tuple[Edge, int]]:
    """Breadth first over the certain edges, and then again with the guesses, which cost more.

    A guess upon a guess is not followed: two of them connect nearly everything to everything.
    """
    graph, start = callers.graph, list(symbols)
    for symbol in start:
        if graph.scope(symbol).kind in (*TYPES, "module"):
            start += graph.members(symbol)
    seen = set(map(graph.moniker, start))

    def step(edges: Iterable[Edge], reached: list[Symbol]) -> Iterator[Edge]:
        for edge in edges:
            if (moniker := graph.moniker(edge.symbol)) not in seen:
                seen.add(moniker)
                if through(edge.symbol) and _can_have_dependents(graph, edge.symbol):
                    reached.append(edge.symbol)
                yield edge

    levels = [[symbol for symbol in start if _can_have_dependents(graph, symbol)]]  # what is certain, by distance
    while level := levels[-1]:
        levels.append([])
        for edge in step(_certain_dependents(callers, level), levels[-1]):
            yield edge, len(levels) - 1

    def guesses(level: list[Symbol]) -> Iterator[Edge]:
        for symbol in level:
            pools = [pool for pool in callers.pools(symbol) if pool not in followed]
            followed.update(pools)
            yield from sorted(chain.from_iterable(map(callers.guesses, pools)))

    followed: set[Pool] = set()
    guessed: list[Symbol] = []
    for distance in count(1):
        level = levels.pop(0) if levels else []
        if not level and not guessed:
            return
        edges = chain(guesses(level), _certain_dependents(callers, guessed), *map(callers.fixture_users, guessed))
        guessed = []
        for edge in step(edges, guessed):
            yield edge._replace(guess=True), distance


def _can_have_dependents(graph: Graph, symbol: Symbol) -> bool:
    return graph.scope(symbol).parent >= 0 and not graph.is_test(symbol)


def _certain_dependents(callers: Callers, symbols: list[Symbol]) -> Iterator[Edge]:
    graph = callers.graph
    for symbol in symbols:
        yield from callers.certain(symbol)
        # A function depends on the callbacks that it defines, even if it never names them.
        scope = graph.scope(symbol)
        if graph.scope(outer := graph.enclosing(symbol[0], scope.parent)).kind in FUNCTIONS:
            yield Edge(False, REFERENCES, outer, scope.line)
