"""The short overviews with which `change_impact` and `project_context` begin."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from heapq import nlargest
from posixpath import dirname

from tovio.aliases import Json
from tovio.symbols.graph import Edge, Graph

_SHOWN = 15  # entries in each list


def of_impact(graph: Graph, edges: list[Edge], most: int) -> Json:
    """Counts the first `most` edges. Files come in the order of their nearest symbol."""
    tests: list[str] = []
    others: list[str] = []
    for edge in edges[:most]:
        (tests if graph.is_test(edge.symbol) else others).append(edge.symbol[0])
    return {
        "dependents": len(others),
        "tests": len(tests),
        "guesses": sum(edge.guess for edge in edges[:most]),
        **({"counted_only_the_nearest": most} if len(edges) > most else {}),
        **_leading("files", Counter(others).items()),
        **_leading("test_files", Counter(tests).items()),
    }


def of_project(graph: Graph, sources: list[str], lists: Mapping[str, list[Json]]) -> Json:
    """Where the source files are, which of their definitions are used most, and what the other lists hold."""
    return {
        "source_files": len(sources),
        **_leading("directories", _by_directory(sources).most_common()),
        "most_used": _most_used(graph, sources),
        "conventions": [each.get("path") or each["glob"] for each in lists["conventions"][:_SHOWN]],
        "peer_intents": len(lists["peer_intents"]),
        "rationale": len(lists["rationale"]),
    }


def _leading(name: str, counts: Iterable[tuple[str, int]]) -> Json:
    counts = list(counts)
    return {name: dict(counts[:_SHOWN]), **({f"more_{name}": len(counts) - _SHOWN} if len(counts) > _SHOWN else {})}


def _by_directory(paths: list[str]) -> Counter[str]:
    """The number of files in each directory, with the deepest ones folded into their parents while there are many."""
    counts = Counter(dirname(path) or "." for path in paths)
    while len(counts) > _SHOWN and (depth := max(directory.count("/") for directory in counts)) > 1:
        for directory in [directory for directory in counts if directory.count("/") == depth]:
            counts[dirname(directory)] += counts.pop(directory)
    return counts


def _most_used(graph: Graph, sources: list[str]) -> list[str]:
    """The top-level definitions whose names the most files mention. Definitions of one name share its mentions."""
    index = graph.index
    scored = (
        (len(index.mentioned_in[name]) / len(index.defined_in[name]) ** 2, name, path)
        for path in sources
        for name in index.top_level[path]
        if name in index.mentioned_in
    )
    symbols = (symbol for _, name, path in nlargest(_SHOWN, scored) for symbol in graph.named(path, name)[:1])
    return list(map(graph.moniker, symbols))
