"""Finds the files that an import names, from the paths of the visible files and the names in their manifests."""

from __future__ import annotations

import posixpath
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from functools import cached_property
from posixpath import basename, dirname

from tovio.symbols import tsconfig
from tovio.syntax.languages import Language

# A manifest's file name -> how it states the name under which its directory is imported.
MANIFESTS = {
    "go.mod": re.compile(rb'\bmodule\s+"?([\w./~-]+)'),
    "Cargo.toml": re.compile(rb'\[package\][^\[]*?\bname\s*=\s*"([\w-]+)"'),
    "package.json": re.compile(rb'"name"\s*:\s*"([\w@./-]+)"'),
}
_STANDARD_LIBRARY = {
    "python": re.compile(rf"({'|'.join(sorted(sys.stdlib_module_names))})\b"),
    "ecmascript": re.compile(r"node:|(assert|child_process|crypto|events|fs|https?|os|path|stream|url|util)(/|$)"),
    "go": re.compile(r"[^./]+(/|$)"),
    "rust": re.compile("(?!)"),  # `std` is among its builtins
    "java": re.compile(r"javax?\."),
}
_PYTHON_ENDINGS = ("/__init__.py", ".py", "/__init__.pyi", ".pyi")
_SCRIPT_SUFFIXES = (".ts", ".tsx", ".js", ".jsx", ".mts", ".mjs", ".cts", ".cjs", ".d.ts")
_SCRIPT_ENDINGS = ("", *_SCRIPT_SUFFIXES, *(f"/index{suffix}" for suffix in _SCRIPT_SUFFIXES))


def is_manifest(path: str) -> bool:
    """Whether the file can bear on what an import means. A `tsconfig.json` may extend others, such as `base.json`."""
    return basename(path) in MANIFESTS or (path.endswith(".json") and "config" in path)


def is_standard(module: str, language: Language) -> bool:
    return _STANDARD_LIBRARY[language.family].match(module) is not None


class ModuleFinder:
    """A place is a file's path, or that of a directory whose files make up a package."""

    def __init__(self, sources: Collection[str], manifests: Collection[str], read: Callable[[str], bytes]) -> None:
        self._sources = sources
        self._manifests = manifests
        self._read = read
        self._found: dict[tuple[str, str], list[str]] = {}

    def locate(self, module: str, importer: str, language: Language) -> list[str]:
        """The places that a module's name can mean in the importing file."""
        if (module, importer) not in self._found:
            self._found[module, importer] = _LOCATORS[language.family](self, module, importer)
        return self._found[module, importer]

    def submodule(self, place: str, name: str, language: Language) -> list[str]:
        """The places that `module.name` means when the module does not define the name."""
        if language.family == "rust":
            return self.locate(name, place, language) if name == "super" else []
        if language.family == "python" and (place not in self._sources or basename(place).startswith("__init__.")):
            return self._python_at(posixpath.join(dirname(place) if place in self._sources else place, name))
        return []

    def files_in(self, directory: str) -> set[str]:
        return self._files.get(directory, set())

    @cached_property
    def _files(self) -> dict[str, set[str]]:
        files = defaultdict(set)
        for path in self._sources:
            files[path.rpartition("/")[0]].add(path)
        return files

    @cached_property
    def _directories(self) -> set[str]:
        return {above for directory in self._files for above in _upwards(directory)}

    @cached_property
    def _by_last_name(self) -> dict[str, list[str]]:
        """Directories, and files without their suffix."""
        places = defaultdict(list)
        for place in sorted(self._directories.union(path.rpartition(".")[0] for path in self._sources)):
            places[place.rpartition("/")[2]].append(place)
        return dict(places)

    @cached_property
    def _packages(self) -> dict[tuple[str, str], str]:
        """A manifest's file name and the name that it states -> its directory."""
        paths = sorted(path for path in self._manifests if basename(path) in MANIFESTS)
        stated = ((path, MANIFESTS[basename(path)].search(self._read(path))) for path in paths)
        return {(basename(path), name[1].decode()): dirname(path) for path, name in stated if name}

    @cached_property
    def _aliases(self) -> dict[str, list[tsconfig.Aliases]]:
        """The settings of each TypeScript or JavaScript configuration, by its directory."""
        found = defaultdict(list)
        for path in sorted(self._manifests, key=lambda path: (len(path), path)):
            if tsconfig.NAME.fullmatch(basename(path)):
                found[dirname(path)].append(tsconfig.read_aliases(path, self._read, self._extended_config))
        return dict(found)

    def _extended_config(self, name: str, config: str) -> str | None:
        stems = [_join(*place) for place in [(dirname(config), name), *self._in_package("package.json", name)]]
        paths = (stem + ending for stem in stems for ending in ("", ".json", "/tsconfig.json"))
        return next((path for path in paths if path in self._manifests), None)

    def _ending_in(self, tail: str) -> list[str]:
        return [place for place in self._by_last_name.get(basename(tail), ()) if f"/{place}".endswith(f"/{tail}")]

    def _file(self, stem: str, endings: tuple[str, ...]) -> list[str]:
        paths = (f"{stem}{ending}".lstrip("/") for ending in endings)
        return next(([path] for path in paths if path in self._sources), [])

    def _in_package(self, manifest: str, module: str) -> Iterator[tuple[str, str]]:
        """The directory of each package whose name the module's starts with, and the rest of the module's name."""
        for name in _upwards(module):
            if (directory := self._packages.get((manifest, name))) is not None:
                yield directory, module[len(name) + 1 :]

    def _python_at(self, stem: str) -> list[str]:
        return self._file(stem, _PYTHON_ENDINGS) or ([stem] if stem in self._directories else [])

    def _python(self, module: str, importer: str) -> list[str]:
        tail = module.lstrip(".").replace(".", "/")
        if dots := len(module) - len(tail):
            return self._python_at(_join(importer, "../" * dots + tail))
        # Any directory could be on sys.path, but one that is itself a package hardly ever is.
        roots = [stem.removesuffix(tail) for stem in self._ending_in(tail)]
        roots = [root for root in roots if f"{root}__init__.py" not in self._sources]
        if _STANDARD_LIBRARY["python"].match(module):
            roots = [root for root in roots if importer.startswith(root) and self._file(root + tail, _PYTHON_ENDINGS)]
        roots.sort(key=lambda root: (-_shared_depth(root, importer), len(root)))
        return next(filter(None, (self._python_at(root + tail) for root in roots)), [])

    def _ecmascript(self, module: str, importer: str) -> list[str]:
        module = re.sub(r"\.[cm]?jsx?$", "", module)  # TypeScript imports `a.ts` as "./a.js"
        if module.startswith("."):
            stems = [_join(dirname(importer), module)]
        else:
            roots = list(self._in_package("package.json", module))
            if "/" in module:  # the usual aliases, for when the file that sets them is generated or out of sight
                roots += [(above, re.sub(r"^[@~]/|^\$", "", module)) for above in _upwards(dirname(importer))]
            configs = (config for above in _upwards(dirname(importer)) for config in self._aliases.get(above, ()))
            stems = [_join("", stem) for config in configs for stem in config.stems(module)]
            stems += [_join(root, posixpath.join(source, rest)) for root, rest in roots for source in ("src", "")]
        return next(filter(None, (self._file(stem, _SCRIPT_ENDINGS) for stem in stems)), [])

    def _go(self, module: str, importer: str) -> list[str]:
        places = [_join(directory, rest) for directory, rest in self._in_package("go.mod", module)]
        if not places and not _STANDARD_LIBRARY["go"].match(module):
            # With go.mod out of sight: what follows "host/owner/repository", or a vendored copy.
            places = [*self._ending_in(module), *re.findall(r"^(?:[^/]+/){3}(?:v\d+/)?(.+)", module)]
        return [place for place in places if place in self._directories][:1]

    def _rust(self, module: str, importer: str) -> list[str]:
        is_root = basename(importer) in ("lib.rs", "main.rs")
        own = dirname(importer) if is_root or basename(importer) == "mod.rs" else importer.removesuffix(".rs")
        if module == "super":
            return self._file(dirname(own), (".rs", "/mod.rs", "/lib.rs", "/main.rs"))
        if module == "crate":
            roots = (self._file(above, ("/lib.rs", "/main.rs")) for above in _upwards(dirname(importer)))
            return [importer] if is_root else next(filter(None, roots), [importer])
        for name in (module, module.replace("_", "-")):
            for directory, _ in self._in_package("Cargo.toml", name):
                if not self._file(_join(own, module), (".rs", "/mod.rs")):
                    return self._file(directory, ("/src/lib.rs",))
        # A test or an example is the root of a crate, and so has its modules beside it.
        stems = (_join(own, module), _join(dirname(importer), module))
        return next(filter(None, (self._file(stem, (".rs", "/mod.rs")) for stem in stems)), [])

    def _java(self, module: str, importer: str) -> list[str]:
        return [place for place in self._ending_in(module.replace(".", "/")) if place in self._directories]


_LOCATORS = {
    "python": ModuleFinder._python,
    "ecmascript": ModuleFinder._ecmascript,
    "go": ModuleFinder._go,
    "rust": ModuleFinder._rust,
    "java": ModuleFinder._java,
}


def _join(directory: str, relative: str) -> str:
    path = posixpath.normpath(posixpath.join(directory, relative))
    return "" if path == "." else path


def _upwards(path: str) -> Iterator[str]:
    """The path, then each directory above it, ending with ""."""
    while path:
        yield path
        path = path.rpartition("/")[0]
    yield ""


def _shared_depth(one: str, other: str) -> int:
    return len(set(_upwards(one)) & set(_upwards(other)))
