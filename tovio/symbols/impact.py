"""Follows edges backwards: what depends on a symbol, and which tests reach it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, count

from tovio.symbols.facts import FUNCTIONS, REFERENCES, TYPES
from tovio.symbols.graph import Edge, Graph, Symbol


def dependents(graph: Graph, symbols: list[Symbol]) -> Iterator[tuple[Edge, int]]:
    """All that depends on the symbols or their members, each with its distance from them."""
    return _walk(graph, symbols, through=lambda symbol: True)


def tests(graph: Graph, symbols: list[Symbol]) -> Iterator[Edge]:
    """The tests that refer to the symbols, themselves or by way of code that only supports tests."""
    return (edge for edge, _ in _walk(graph, symbols, through=graph.is_test_support) if graph.is_test(edge.symbol))


def _walk(graph: Graph, symbols: list[Symbol], through: Callable[[Symbol], bool]) -> Iterator[tuple[Edge, int]]:
    """Breadth first over the certain edges, and then again with the guesses, which cost more.

    A guess upon a guess is not followed: two of them connect nearly everything to everything.
    """
    start = list(symbols)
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
        for edge in step(_certain_dependents(graph, level), levels[-1]):
            yield edge, len(levels) - 1

    guessed: list[Symbol] = []
    for distance in count(1):
        level = levels.pop(0) if levels else []
        if not level and not guessed:
            return
        edges = chain(chain.from_iterable(map(graph.incoming, level)), _certain_dependents(graph, guessed))
        for edge in step(edges, guessed := []):
            yield edge._replace(guess=True), distance


def _can_have_dependents(graph: Graph, symbol: Symbol) -> bool:
    return graph.scope(symbol).parent >= 0 and not graph.is_test(symbol)


def _certain_dependents(graph: Graph, symbols: list[Symbol]) -> Iterator[Edge]:
    for symbol in symbols:
        yield from graph.incoming(symbol, guesses=False)
        # A function depends on the callbacks that it defines, even if it never names them.
        scope = graph.scope(symbol)
        if graph.scope(outer := graph.enclosing(symbol[0], scope.parent)).kind in FUNCTIONS:
            yield Edge(False, REFERENCES, outer, scope.line)
