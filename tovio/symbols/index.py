"""The facts of one set of files, kept in step with it by blob id. It knows nothing of any other file."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from posixpath import basename
from typing import NamedTuple, Protocol

from tovio.symbols.cache import Cache, key_of
from tovio.symbols.facts import ANONYMOUS, Facts, Summary
from tovio.symbols.languages import Language, language_of, suffix_of
from tovio.symbols.modules import MANIFESTS, Layout

MAX_SOURCE_BYTES = 2 * 2**20
_BATCH = 50  # files between two progress reports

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
        self.defined_in: defaultdict[str, set[str]] = defaultdict(set)  # a name -> paths
        self.mentioned_in: defaultdict[str, set[str]] = defaultdict(set)
        self._cache = cache
        self._files: Mapping[str, str] = {}
        self._manifests: set[str] = set()
        self._facts: dict[str, Facts] = {}
        self._mentions: dict[str, dict[int, set[str]]] = {}
        self.layout = Layout(self.languages, self._manifests, self.read)

    def update(self, files: Mapping[str, str], blobs: Blobs, progress: Progress) -> Changes:
        """Follow `files`, which maps paths to blob ids."""
        self._blobs = blobs
        before = self._files
        if files is before:
            return Changes(set(), set(), False)
        changed = [path for path, blob in files.items() if before.get(path) != blob]
        changed += before.keys() - files.keys()
        sources = {path: language for path in changed if (language := language_of(path))}
        manifests = {path for path in changed if basename(path) in MANIFESTS}
        old = {path: key_of(before[path], language) for path, language in sources.items() if path in before}
        new = {path: key_of(files[path], language) for path, language in sources.items() if path in files}

        # All that can fail comes first, so that a failure leaves the index as it was.
        summaries = self._cache.summaries([*old.values(), *new.values()])
        missing = {key: (files[path], suffix_of(path)) for path, key in new.items() if key not in summaries}
        if missing:
            self._parse(missing, progress)
            summaries |= self._cache.summaries(missing)

        self._files = files
        self._manifests.difference_update(manifests)
        self._manifests.update(manifests & files.keys())
        renamed: set[str] = set()
        for path, language in sources.items():
            gone, come = (summaries[keys[path]] if path in keys else Summary([], []) for keys in (old, new))
            renamed |= _move(self.defined_in, path, gone.defined, come.defined)
            _move(self.mentioned_in, path, gone.mentioned, come.mentioned)
            self._facts.pop(path, None)
            self._mentions.pop(path, None)
            if path in new:
                self.languages[path] = language
            else:
                del self.languages[path]
        if moved := bool(manifests) or old.keys() != new.keys():
            self.layout = Layout(self.languages, self._manifests, self.read)
        return Changes(set(sources), renamed, moved)

    def facts(self, path: str) -> Facts:
        if path not in self._facts:
            self._facts[path] = self._cache.facts(key_of(self._files[path], self.languages[path]))
        return self._facts[path]

    def defining(self, name: str, language: Language) -> list[str]:
        """The files that define a name, among those that code in a language can use."""
        return sorted(path for path in self.defined_in.get(name, ()) if self.languages[path].family == language.family)

    def mentions(self, path: str) -> dict[int, set[str]]:
        """The names to which each named scope of a file refers."""
        if path not in self._mentions:
            scopes, _, references = self.facts(path)
            names = self._mentions[path] = {}
            for name, found in references.items():
                for index, *_ in found:
                    while scopes[index].kind == ANONYMOUS:
                        index = scopes[index].parent
                    names.setdefault(index, set()).add(name)
        return self._mentions[path]

    def read(self, path: str) -> bytes:
        """The content of a source file or a manifest, or nothing if it is too large."""
        [size] = self._blobs.sizes([self._files[path]])
        return self._blobs.read(self._files[path]) if size <= MAX_SOURCE_BYTES else b""

    def _parse(self, missing: dict[str, tuple[str, str]], progress: Progress) -> None:
        """Put in the cache the facts for each key, given its blob and its suffix."""
        from tovio.symbols.workers import Batch, rows_of  # an indexed repository never loads tree-sitter

        def batch(keys: list[str]) -> Batch:
            blobs = [missing[key][0] for key in keys]
            small = [
                blob for blob, size in zip(blobs, self._blobs.sizes(blobs), strict=True) if size <= MAX_SOURCE_BYTES
            ]
            sources = dict(zip(small, self._blobs.read_many(small), strict=True))
            return [(key, missing[key][1], sources.get(blob)) for key, blob in zip(keys, blobs, strict=True)]

        keys, done = list(missing), 0
        progress(done, len(keys), "Indexing symbols")
        for rows in rows_of((batch(keys[at : at + _BATCH]) for at in range(0, len(keys), _BATCH)), len(keys)):
            if rows:
                self._cache.store(rows)
                done += len(rows)
                progress(done, len(keys), "Indexing symbols")


def _move(paths_by_name: defaultdict[str, set[str]], path: str, gone: list[str], come: list[str]) -> set[str]:
    """Change the names under which a path is filed, and return those that differ."""
    for name in gone:
        paths_by_name[name].discard(path)
        if not paths_by_name[name]:
            del paths_by_name[name]
    for name in come:
        paths_by_name[name].add(path)
    return set(gone).symmetric_difference(come)
