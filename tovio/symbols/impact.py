"""Follows edges backwards: what depends on a symbol, and which tests reach it."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator

from tovio.symbols.facts import FUNCTIONS, REFERENCES, TYPES
from tovio.symbols.graph import Edge, Graph, Symbol


def dependents(graph: Graph, symbols: list[Symbol]) -> Iterator[tuple[Edge, int]]:
    """All that depends on the symbols or their members, each with its distance from them."""
    return _walk(graph, symbols, through=lambda symbol: True)


def tests(graph: Graph, symbols: list[Symbol]) -> Iterator[Edge]:
    """The tests that refer to the symbols, themselves or by way of code that only supports tests."""
    return (edge for edge, _ in _walk(graph, symbols, through=graph.is_test_support) if graph.is_test(edge.symbol))


def _walk(graph: Graph, symbols: list[Symbol], through: Callable[[Symbol], bool]) -> Iterator[tuple[Edge, int]]:
    """Breadth first over the certain edges, and then again from each guess.

    A guess upon a guess is not followed: two of them connect nearly everything to everything.
    """
    start = list(symbols)
    for symbol in start:
        if graph.scope(symbol).kind in (*TYPES, "module"):
            start += graph.members(symbol)
    seen = set(map(graph.moniker, start))
    guesses: deque[tuple[Edge, int]] = deque()
    queue = deque((symbol, 0, False) for symbol in start)
    while queue or guesses:
        if queue:
            symbol, distance, guessed = queue.popleft()
            edges = _dependents(graph, symbol) if not distance or through(symbol) else []
            guesses += [] if guessed else [(edge, distance + 1) for edge in edges if edge.guess]
            reached = [(edge._replace(guess=guessed), distance + 1) for edge in edges if not edge.guess]
        else:
            reached = [guesses.popleft()]
        for edge, distance in reached:
            if (moniker := graph.moniker(edge.symbol)) not in seen:
                seen.add(moniker)
                queue.append((edge.symbol, distance, edge.guess))
                yield edge, distance


def _dependents(graph: Graph, symbol: Symbol) -> list[Edge]:
    scope = graph.scope(symbol)
    if scope.parent < 0 or graph.is_test(symbol):
        return []
    edges = graph.incoming(symbol)
    # A function depends on the callbacks that it defines, even if it never names them.
    outer = graph.enclosing(symbol[0], scope.parent)
    if graph.scope(outer).kind in FUNCTIONS:
        return [*edges, Edge(False, REFERENCES, outer, scope.line)]
    return edges
