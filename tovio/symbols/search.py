"""Ranks definitions by how well their names match one that is half remembered."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import accumulate, chain, zip_longest
from math import log

from tovio.symbols.graph import Graph, Symbol
from tovio.syntax.facts import EXTENDED, PERIPHERAL, VARIABLE

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\WA-Z_]+")
_QUALIFIER = re.compile(r"\.|::|#")
_AT_ONCE = 20  # names whose definitions take turns
_DISTINCTIVE_LENGTH = 8  # a shorter query is often one typo from a name by chance


def _normalize(name: str) -> str:
    """The name without case or separators."""
    return name.replace("_", "").replace("-", "").replace(" ", "").replace("\n", "").casefold()


def _words(name: str) -> list[str]:
    return [word.casefold() for word in _WORD.findall(name)]


class Search:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._spellings: defaultdict[str, set[str]] = defaultdict(set)  # a plain name -> names
        self._text = "\n"  # the plain names, one to a line, to be scanned at the speed of `str.find`
        self._unread: set[str] = set()

    def add_names(self, names: set[str]) -> None:
        """These may be new. Those that are gone can stay, since they have no definitions left to give."""
        self._unread |= names

    def find(self, query: str) -> Iterator[Symbol]:
        """The best first. The query may be qualified, as in `Class.method` or `module.function`."""
        self._refresh()
        query = query.strip().removesuffix("()").removesuffix("!")
        *qualifiers, name = _QUALIFIER.split(query)
        outer, _, last = query.rpartition(" ")
        found = chain(
            self._definitions(self._exactly(query)),  # a test's title can hold a dot
            self._within(outer.split(), self._definitions(self._exactly(last))) if outer else (),
            self._within(qualifiers, self._find(name)),
        )
        seen = set()
        for symbol in found:
            if symbol not in seen:
                seen.add(symbol)
                yield symbol

    def _within(self, qualifiers: list[str], symbols: Iterable[Symbol]) -> Iterator[Symbol]:
        wanted = [_normalize(qualifier.strip("(*&)")) for qualifier in qualifiers]
        for symbol in symbols:
            if all(qualifier in _normalize(self._graph.moniker(symbol)) for qualifier in wanted):
                yield symbol

    def _exactly(self, query: str) -> list[str]:
        return self._ranked({_normalize(query)} & self._spellings.keys(), query)

    def _ranked(self, plain_names: Iterable[str], query: str) -> list[str]:
        defined, wanted = self._graph.index.defined_in, _normalize(query)
        names = (name for plain in plain_names for name in self._spellings[plain] if name in defined)
        return sorted(names, key=lambda name: (name != query, self._cost(name, wanted), name))

    def _refresh(self) -> None:
        new = []
        for name in self._unread:
            if not name.startswith(EXTENDED):
                if (plain := _normalize(name)) not in self._spellings:
                    new.append(plain + "\n")
                self._spellings[plain].add(name)
        self._text += "".join(new)
        self._unread.clear()

    def _find(self, query: str) -> Iterator[Symbol]:
        seen: set[str] = set()
        for tiers in (self._tiers, self._with_typo):  # the second is a last resort
            for tier in tiers(query) if _normalize(query) and not seen else ():
                ranked = [name for name in self._ranked(tier, query) if name not in seen]
                seen.update(ranked)
                for start in range(0, len(ranked), _AT_ONCE):
                    yield from self._definitions(ranked[start : start + _AT_ONCE])

    def _tiers(self, query: str) -> Iterator[set[str]]:
        """Plain names: the same; then holding the query, or one typo from it; then holding its words."""
        plain, words = _normalize(query), _words(query)
        yield {plain} & self._spellings.keys()
        # One typo leaves intact what is before the middle letter, or what is after it.
        middle = len(plain) // 2
        before, after = plain[:middle], plain[middle + 1 :]
        near = self._containing("\n" + before) | self._containing(after + "\n") if before and after else set()
        lengths = range(len(plain) - 1, len(plain) + 2)
        yield self._containing(plain) | {name for name in near if len(name) in lengths and _is_one_typo(name, plain)}
        if len(words) > 1:
            yield {name for name in self._containing(max(words, key=len)) if all(word in name for word in words)}

    def _with_typo(self, query: str) -> Iterator[set[str]]:
        """Plain names of which a part is one typo from the query."""
        plain = _normalize(query)
        middle = len(plain) // 2
        for half, offset in ((plain[:middle], 0), (plain[middle + 1 :], middle + 1)) if len(plain) > 5 else ():
            yield {name for name in self._containing(half) if _holds_with_typo(name, plain, half, offset)}

    def _containing(self, part: str) -> set[str]:
        """The plain names that hold some text. A line break at either end of it stands for that end of the name."""
        text, found, end = self._text, set(), 0
        while (at := text.find(part, end)) >= 0:
            end = text.index("\n", at + 1)
            found.add(text[text.rindex("\n", 0, at + 1) + 1 : end])
        return found

    def _cost(self, name: str, wanted: str) -> float:
        """How unlikely it is that the name was meant, in units of one forgotten word."""
        index, words = self._graph.index, _words(name)
        rank = min(index.defined_in[name].values())
        prior = (1.5 if rank >= PERIPHERAL else 0.7 if rank >= VARIABLE else 0) + 0.01 * len(name)
        prior -= 0.1 * log(1 + len(index.mentioned_in.get(name, ())))
        text = "".join(words)
        edges = [0, *accumulate(map(len, words))]
        for first, start in enumerate(edges):
            if text.startswith(wanted, start) and start + len(wanted) in edges:
                last = edges.index(start + len(wanted))
                return prior + len(words) - (last - first) + (0.5 if first and last < len(words) else 0)
        if _is_one_typo(_normalize(name), wanted):
            could_be_chance = len(wanted) < _DISTINCTIVE_LENGTH or any(
                name in index.defined_in for name in self._spellings.get(wanted, ())
            )
            return prior / 4 + (1.3 if could_be_chance else 0)
        return prior + 2 + len(words) + (0 if any(text.startswith(wanted, start) for start in edges) else 2)

    def _definitions(self, names: Iterable[str]) -> Iterator[Symbol]:
        """The names take turns, so that one with many definitions does not crowd out the rest."""
        return filter(None, chain.from_iterable(zip_longest(*map(self._named, names))))

    def _named(self, name: str) -> Iterator[Symbol]:
        """The files in which the name stands best come first, and in each the outermost definition."""
        graph, ranks = self._graph, self._graph.index.defined_in[name]
        for path in sorted(ranks, key=lambda path: (ranks[path], path)):
            first = {graph.scope(s).qualified: graph.implementation(s) for s in reversed(graph.named(path, name))}
            yield from sorted(first.values(), key=lambda symbol: (graph.scope(symbol).qualified.count("."), symbol))


def _is_one_typo(name: str, query: str) -> bool:
    """Whether they differ by at most a letter that is changed, dropped or added, or by two that are swapped."""
    same = next((at for at, (a, b) in enumerate(zip_longest(name, query)) if a != b), len(name))
    one, other = name[same:], query[same:]
    return one[1:] in (other, other[1:]) or one == other[1:] or one == other[1::-1] + other[2:]


def _holds_with_typo(name: str, query: str, half: str, offset: int) -> bool:
    """Whether a part of the name is one typo from the query, which has the intact half at an offset."""
    start = name.find(half) - offset
    ends = range(start + len(query) - 1, start + len(query) + 2)
    return any(_is_one_typo(name[max(begin, 0) : end], query) for begin in range(start - 1, start + 2) for end in ends)
