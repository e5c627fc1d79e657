"""The facts of one set of files, kept in step with it by blob id. It knows nothing of any other file."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any, NamedTuple, Protocol, TypeVar

from tovio.git.content import as_utf8
from tovio.symbols.cache import Cache, key_of
from tovio.symbols.imports import ModuleFinder, is_manifest
from tovio.symbols.workers import Batch, rows_of
from tovio.syntax.facts import PERIPHERAL, TOP_LEVEL, Facts, Summary
from tovio.syntax.languages import OTHER_SOURCE_SUFFIXES, Language, language_of, suffix_of

MAX_SOURCE_BYTES = 2 * 2**20
_BATCH = 50  # files between two progress reports
_DERIVED = re.compile(r"(^|/)(dist|node_modules|_?vendor|third_party)/|\.(min\.js|d\.[cm]?ts|pyi)$")
_NOTHING = Summary({}, [])

_Key = TypeVar("_Key", bound=Hashable)
_Item = TypeVar("_Item")
Progress = Callable[[int, int, str], object]


class Blobs(Protocol):
    def read(self, blob: str, /) -> bytes: ...

    def read_many(self, blobs: Iterable[str], /) -> Iterable[bytes]: ...

    def sizes(self, blobs: Iterable[str], /) -> Iterable[int]: ...


class Changes(NamedTuple):
    paths: set[str]
    names: set[str]  # defined in a file where they were not, or no longer
    layout: bool  # whether a file came or went, so that any import may mean something else


class Index:
    def __init__(self, cache: Cache) -> None:
        self.languages: dict[str, Language] = {}  # by path, for every source file
        self.defined_in: defaultdict[str, dict[str, int]] = defaultdict(dict)  # a name -> paths -> its rank there
        self.mentioned_in: defaultdict[str, dict[str, None]] = defaultdict(dict)
        self.top_level: dict[str, list[str]] = {}  # a path -> the names that have that rank there
        self.other_sources: Counter[str] = Counter()  # how many files there are in other languages, by suffix
        self._cache = cache
        self._files: Mapping[str, str] = {}
        self._manifests: set[str] = set()
        self._facts: dict[str, Facts] = {}
        self._tables: defaultdict[str, dict[object, Any]] = defaultdict(dict)
        self.modules = ModuleFinder(self.languages, self._manifests, self.read)

    def update(self, files: Mapping[str, str], blobs: Blobs, progress: Progress) -> Changes:
        """Follow `files`, which maps paths to blob ids."""
        self._blobs = blobs
        before = self._files
        if files is before:
            return Changes(set(), set(), False)
        changed = [path for path, blob in files.items() if before.get(path) != blob]
        changed += before.keys() - files.keys()
        sources = {path: language for path in changed if (language := language_of(path))}
        manifests = {path for path in changed if is_manifest(path)}
        old = [path for path in sources if path in before]
        new = {path: files[path] for path in sources if path in files}

        # All that can fail comes first, so that a failure leaves the index as it was.
        removed = {path: self._cache.summary(key_of(before[path], sources[path])) for path in old}
        added = self._summaries(new, sources, progress)

        self._files = files
        for path in changed:
            if suffix_of(path) in OTHER_SOURCE_SUFFIXES:
                self.other_sources[suffix_of(path)] += (path in files) - (path in before)
        self._manifests.difference_update(manifests)
        self._manifests.update(manifests & files.keys())
        renamed: set[str] = set()
        for path, language in sources.items():
            was, now = removed.get(path, _NOTHING), added.get(path, _NOTHING)
            renamed |= was.defined.keys() ^ now.defined.keys()
            _drop(self.defined_in, path, was.defined)
            _drop(self.mentioned_in, path, was.mentioned)
            penalty = PERIPHERAL if language.is_test_file(path) or _DERIVED.search(path) else 0
            for name, rank in now.defined.items():
                self.defined_in[name][path] = rank + penalty
            for name in now.mentioned:
                self.mentioned_in[name][path] = None
            self._facts.pop(path, None)
            self._tables.pop(path, None)
            if path in new:
                self.languages[path] = language
                self.top_level[path] = [name for name, rank in now.defined.items() if rank + penalty == TOP_LEVEL]
            else:
                del self.languages[path], self.top_level[path]
        if moved := bool(manifests) or removed.keys() != added.keys():
            self.modules = ModuleFinder(self.languages, self._manifests, self.read)
        return Changes(set(sources), renamed, moved)

    def facts(self, path: str) -> Facts:
        if path not in self._facts:
            self._facts[path] = self._cache.facts(key_of(self._files[path], self.languages[path]))
        return self._facts[path]

    def defining(self, name: str, language: Language, directory: str | None = None) -> list[str]:
        """The files that define a name, among those that code in a language can use."""
        if not (defined := self.defined_in.get(name)):
            return []
        paths = defined if directory is None else defined.keys() & self.modules.files_in(directory)
        return sorted(path for path in paths if self.languages[path].family == language.family)

    def look_up(self, path: str, table: Callable[[Facts], Iterable[tuple[_Key, _Item]]], key: _Key) -> list[_Item]:
        """The items under a key, in a table that is made from a file's facts when it is first needed."""
        tables = self._tables[path]
        if table not in tables:
            grouped = defaultdict(list)
            for each, item in table(self.facts(path)):
                grouped[each].append(item)
            tables[table] = grouped
        found: list[_Item] = tables[table].get(key, [])
        return found

    def read(self, path: str) -> bytes:
        """The content of a source file or a manifest, or nothing if it is too large."""
        [size] = self._blobs.sizes([self._files[path]])
        return as_utf8(self._blobs.read(self._files[path])) if size <= MAX_SOURCE_BYTES else b""

    def _summaries(
        self, blobs: dict[str, str], languages: dict[str, Language], progress: Progress
    ) -> dict[str, Summary]:
        """The summary of each path's blob, which is parsed if the cache lacks it."""
        keys = {path: key_of(blob, languages[path]) for path, blob in blobs.items()}
        found = self._cache.summaries(keys.values())
        missing = {key: path for path, key in keys.items() if key not in found}

        def batch(paths: list[str]) -> Batch:
            if not (paths := [path for path in paths if missing.get(keys[path]) == path]):
                return []
            sizes = zip(paths, self._blobs.sizes([blobs[path] for path in paths]), strict=True)
            small = [path for path, size in sizes if size <= MAX_SOURCE_BYTES]
            sources = dict(
                zip(small, map(as_utf8, self._blobs.read_many([blobs[path] for path in small])), strict=True)
            )
            return [(keys[path], suffix_of(path), sources.get(path)) for path in paths]

        # Cached files count too. Else the reports would tell whether some other lane, out of scope, has the same bytes.
        paths, starts = list(keys), range(0, len(keys), _BATCH)
        if paths:
            progress(0, len(paths), "Indexing symbols")
        for at, rows in zip(
            starts, rows_of((batch(paths[at : at + _BATCH]) for at in starts), len(missing)), strict=True
        ):
            self._cache.store(rows)
            progress(min(at + _BATCH, len(paths)), len(paths), "Indexing symbols")
        found |= self._cache.summaries(missing)
        return {path: found.get(key) or self._cache.summary(key) for path, key in keys.items()}


def _drop(paths_by_name: dict[str, dict[str, Any]], path: str, names: Iterable[str]) -> None:
    for name in names:
        del paths_by_name[name][path]
        if not paths_by_name[name]:
            del paths_by_name[name]
