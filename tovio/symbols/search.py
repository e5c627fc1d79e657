"""Ranks definitions by how well their names match one that is half remembered."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, zip_longest

from tovio.symbols.facts import EXTENDED
from tovio.symbols.graph import Graph, Symbol

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\WA-Z_]+")
_QUALIFIER = re.compile(r"\.|::|#")
_AT_ONCE = 20  # names whose definitions take turns


def _plain(name: str) -> str:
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

    def note(self, names: set[str]) -> None:
        """These may be new. Those that are gone can stay, since they have no definitions left to give."""
        self._unread |= names

    def find(self, query: str) -> Iterator[Symbol]:
        """The best first. The query may be qualified, as in `Class.method` or `module.function`."""
        self._refresh()
        *qualifiers, name = _QUALIFIER.split(query.strip().removesuffix("()"))
        qualifiers = list(filter(None, map(_plain, qualifiers)))
        if qualifiers:  # a test's title can hold a dot
            yield from self._definitions(self._spellings.get(_plain(query), ()))
        for symbol in self._find(name):
            if all(qualifier in _plain(self._graph.moniker(symbol)) for qualifier in qualifiers):
                yield symbol

    def _refresh(self) -> None:
        new = []
        for name in self._unread:
            if not name.startswith(EXTENDED):
                if (plain := _plain(name)) not in self._spellings:
                    new.append(plain + "\n")
                self._spellings[plain].add(name)
        self._text += "".join(new)
        self._unread.clear()

    def _find(self, query: str) -> Iterator[Symbol]:
        seen: set[str] = set()
        for tiers in (self._tiers, self._with_typo):  # the second is a last resort
            for tier in tiers(query) if _plain(query) and not seen else ():
                names = {name for plain in tier for name in self._spellings[plain]} - seen
                ranked = sorted(names & self._graph.index.defined_in.keys(), key=lambda name: self._rank(name, query))
                seen.update(ranked)
                for start in range(0, len(ranked), _AT_ONCE):
                    yield from self._definitions(ranked[start : start + _AT_ONCE])

    def _tiers(self, query: str) -> Iterator[set[str]]:
        """Plain names: the same; then holding the query, or one typo from it; then holding its words."""
        plain, words = _plain(query), _words(query)
        yield {plain} & self._spellings.keys()
        # One typo leaves intact what is before the middle letter, or what is after it.
        middle = len(plain) // 2
        before, after = plain[:middle], plain[middle + 1 :]
        near = self._holding("\n" + before) | self._holding(after + "\n") if before and after else set()
        lengths = range(len(plain) - 1, len(plain) + 2)
        yield self._holding(plain) | {name for name in near if len(name) in lengths and _is_one_typo(name, plain)}
        if len(words) > 1:
            yield {name for name in self._holding(max(words, key=len)) if all(word in name for word in words)}

    def _with_typo(self, query: str) -> Iterator[set[str]]:
        """Plain names of which a part is one typo from the query."""
        plain = _plain(query)
        middle = len(plain) // 2
        for half, offset in ((plain[:middle], 0), (plain[middle + 1 :], middle + 1)) if len(plain) > 5 else ():
            yield {name for name in self._holding(half) if _holds_with_typo(name, plain, half, offset)}

    def _holding(self, part: str) -> set[str]:
        """The plain names that hold some text. A line break at either end of it stands for that end of the name."""
        text, found, end = self._text, set(), 0
        while (at := text.find(part, end)) >= 0:
            end = text.index("\n", at + 1)
            found.add(text[text.rindex("\n", 0, at + 1) + 1 : end])
        return found

    def _rank(self, name: str, query: str) -> tuple[object, ...]:
        """Whole words before fragments, then the nearest in length, then the most used."""
        index, plain, wanted = self._graph.index, _plain(name), _plain(query)
        is_fragment = wanted in plain and len(plain) > len(wanted) + 1 and not _has_words(name, wanted)
        only_in_tests = all(index.languages[path].is_test_file(path) for path in index.defined_in[name])
        distance = abs(len(plain) - len(wanted))
        uses = len(index.mentioned_in.get(name, ()))
        return name != query, only_in_tests and distance > 1, is_fragment, distance, -uses, name

    def _definitions(self, names: Iterable[str]) -> Iterator[Symbol]:
        """The names take turns, so that one with many definitions does not crowd out the rest."""
        return filter(None, chain.from_iterable(zip_longest(*map(self._named, names))))

    def _named(self, name: str) -> Iterator[Symbol]:
        graph, index = self._graph, self._graph.index
        paths = index.defined_in.get(name, ())
        variables = []
        for path in sorted(paths, key=lambda path: (index.languages[path].is_test_file(path), path)):
            found = {graph.scope(symbol).qualified: symbol for symbol in reversed(graph.named(path, name))}
            for symbol in sorted(found.values(), key=lambda symbol: (graph.scope(symbol).parent > 0, symbol)):
                if graph.scope(symbol).kind == "variable":
                    variables.append(symbol)
                else:
                    yield symbol
        yield from variables


def _has_words(name: str, plain: str) -> bool:
    """Whether the plain text is a run of the name's whole words."""
    words = _words(name)
    return any("".join(words[start:end]) == plain for end in range(len(words) + 1) for start in range(end))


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
