"""Follows the `$ref` graph from the root file. Every load reads the disk; only parsing is saved for unchanged bytes."""

from __future__ import annotations

import os
import re
import stat
from functools import cached_property

from mcpcore.enforcement import fold
from sovrium.findings import Finding
from sovrium.project import NOT_RUN

from .config import Config, File, Part
from .syntax import SUFFIXES, parse
from .tree import MAX_DEPTH, MAX_FILE_BYTES, MAX_SIZE, TOO_DEEP, TOO_LARGE, Tree, Unreadable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from sovrium.findings import Path
    from sovrium.project import Project

LoadCache = dict[str, Part]  # by path, from the load before this one

MAX_FILES = 5000
NO_CONFIG = (
    "No config file found. `sovrium mcp` reads app.yaml, app.yml or app.ts from the project directory — "
    "pass --project <dir> to point it at the right one."
)


def load(project: Project, overlay: Mapping[str, bytes | None] | None = None, cache: LoadCache | None = None) -> Config:
    """The config on disk, or as it would be if some files held other bytes or, for None, were gone. Never raises."""
    return _Load(project, overlay or {}, cache, follow=True).config()


def load_name(project: Project, cache: LoadCache | None = None) -> object:
    """The app's `name`, from the root file alone where it stands there."""
    config = _Load(project, {}, cache, follow=False).config()
    if isinstance(config.document, dict) and not isinstance(config.document.get("name"), str):
        config = load(project, None, cache)
    return config.document.get("name") if isinstance(config.document, dict) else None


def _why_no_config(project: Project) -> str:
    if os.path.isfile(project.directory):
        return f"No config file found. {project.directory} is a file: give --project the directory that holds it."
    if project.named_config:
        how = "SOVRIUM_CONFIG_FILE" if project.environ.get("SOVRIUM_CONFIG_FILE") else "The command"
        return f"No config file found. {how} names {project.named_config}, which does not exist."
    if not os.path.isdir(project.directory):
        return f"No config file found. The project directory {project.directory} does not exist."
    return NO_CONFIG


def _named(reference: str, escapes: bool) -> str:
    """A `$ref`'s target for a message, if it is a path. Any other text could hold a credential, and so could a path."""
    from sovrium.credentials import hide

    if not (escapes or reference.lower().endswith(SUFFIXES)) or "://" in reference or "=" in reference:
        return ""
    # The whole may be one key in Base64, and each name between the slashes and dots a password.
    names = re.split(r"([./\\])", hide(reference[:1000]))
    return f"{''.join(hide(name, strict=True) for name in names)[:200]!r} "


class _Refused(Exception):
    """A `$ref` whose file is not read. The message completes a sentence that begins with the reference."""


class _Escapes(_Refused):
    """It leaves the project, or names a protected location."""


class _Load:
    def __init__(
        self, project: Project, overlay: Mapping[str, bytes | None], cache: LoadCache | None, *, follow: bool
    ) -> None:
        self._project = project
        self._overlay = overlay
        self._cache = {} if cache is None else cache
        self._follow = follow
        self._size = 0
        self._files: dict[str, File] = {}
        self._findings: list[Finding] = []
        self._parts: dict[str, Part | None] = {}
        self._missing: list[str] = []
        self._imports: dict[str, File] = {}
        self._chain: list[str] = []
        self._real_directories: dict[str, str] = {}

    def config(self) -> Config:
        root = self._root()
        self._cache.clear()
        self._cache.update({path: part for path, part in self._parts.items() if part})
        files, imports = list(self._files.values()), list(self._imports.values())
        return Config(self._project, root, files, self._findings, self._missing, imports)

    def _root(self) -> Part | None:
        project = self._project
        path = project.config_file(self._overlay)
        if path is None:
            self._findings.append(Finding((), _why_no_config(project)))
            return None
        real = self._real(path)
        name = project.name_of(real) or real
        try:
            self._refuse_protected(project.name_of(real))
            return self._part(path, self._read(name, real), ())
        except _Refused as refusal:
            self._findings.append(Finding((), f"The config file {refusal}.").at(name))
            return None

    def _part(self, path: str, file: File, at: Path) -> Part | None:
        """`path` is the file's as it was referred to, since its own references start from there."""
        part = self._cache.get(path)
        try:
            if not self._chain and path.lower().endswith(".ts"):
                if not self._project.may_run_code:
                    raise Unreadable(NOT_RUN)
                from .typescript import evaluate

                self._note_imports(file)
                return Part(file, evaluate(path, self._project.environ), {})
            if part and (part.file.name, part.file.data) != (file.name, file.data):
                part = None
            tree = part.tree if part else parse(path, file.data)
            self._size += max(tree.size, len(file.data))
            included = self._included(path, file, tree, at) if self._follow else {}
            if part is None or part.included != included:
                part = Part(file, tree, included)
            if part.size > MAX_SIZE or part.depth > MAX_DEPTH:
                raise Unreadable(TOO_LARGE if part.size > MAX_SIZE else TOO_DEEP)
        except Unreadable as error:
            self._findings.append(error.finding(file.name, at))
            part = None
        self._parts[path] = part
        return part

    def _note_imports(self, root: File) -> None:
        """These are read only so that a change to one is seen."""
        from .typescript import imported

        pending = [root]
        for file in pending:
            for path in imported(file.path, file.data):
                name = self._project.name_of(path) or path
                if path != root.path and path not in self._imports and len(pending) < MAX_FILES:
                    try:
                        self._imports[path] = File(name, path, self._bytes(name, path))
                        pending.append(self._imports[path])
                    except _Refused:
                        self._missing.append(path)

    def _included(self, path: str, file: File, tree: Tree, at: Path) -> dict[Path, Part | None]:
        self._chain.append(file.name)
        targets: dict[str, Part | None] = {}
        for inside, reference in tree.includes:
            if reference not in targets:
                try:
                    targets[reference] = self._include(os.path.dirname(path), reference, (*at, *inside))
                except _Refused as refusal:
                    targets[reference] = None
                    escapes = isinstance(refusal, _Escapes)
                    message = f"The $ref {_named(reference, escapes)}{refusal}."
                    finding = Finding((*at, *inside), message, escapes=escapes)
                    self._findings.append(finding.at(file.name, *tree.position_of_include(inside)))
        self._chain.pop()
        return {inside: targets[reference] for inside, reference in tree.includes}

    def _include(self, directory: str, reference: str, at: Path) -> Part | None:
        project = self._project
        if "://" in reference or not reference.replace("\xa0", " ").isprintable():
            raise _Refused("must be a file's path, not a URL or text with a control character")
        path = os.path.normpath(os.path.join(directory, reference.replace("\\", "/")))
        if not reference.isascii() and not os.path.lexists(path) and (written := project.name_of(path)):
            path = project.path(project.respell(written))
        real = self._real(path)
        name = project.name_of(real)
        if name is None:
            raise _Escapes("leads outside the project directory")
        self._refuse_protected(name)
        if real != path:
            self._refuse_protected(project.name_of(path))
        if not path.lower().endswith(SUFFIXES) or not real.lower().endswith(SUFFIXES):
            raise _Refused("must name a .yaml, .yml or .json file, with no fragment or pattern")
        if name in self._chain:
            raise _Refused(f"makes a cycle: {' -> '.join([*self._chain[self._chain.index(name) :], name])}")
        if path in self._parts:
            return self._parts[path]
        if len(self._chain) >= MAX_DEPTH:
            raise _Refused(f"is past the limit of {MAX_DEPTH} files that include one another")
        if len(self._parts) >= MAX_FILES or self._size > MAX_SIZE:
            raise _Refused(f"is past the limit of {MAX_FILES} files or {MAX_SIZE >> 20} MB for a whole config")
        return self._part(path, self._read(name, real), at)

    def _refuse_protected(self, name: str | None) -> None:
        if location := name and self._project.protection(name):
            raise _Escapes(f"leads to a protected location, {location}")

    def _real(self, path: str) -> str:
        """`os.path.realpath`, which is slow, at most once for each directory."""
        if os.path.islink(path):
            return os.path.realpath(path)
        directory, base = os.path.split(path)
        if directory not in self._real_directories:
            self._real_directories[directory] = os.path.realpath(directory)
        return os.path.join(self._real_directories[directory], base)

    def _read(self, name: str, path: str) -> File:
        if name not in self._files:
            try:
                self._files[name] = File(name, path, self._bytes(name, path))
            except _Refused:
                self._missing.append(path)
                raise
        return self._files[name]

    @cached_property
    def _overlaid(self) -> set[str]:
        return set(map(fold, self._overlay))

    def _bytes(self, name: str, path: str) -> bytes:
        if self._overlay and name not in self._overlay and fold(name) in self._overlaid:
            name = self._project.respell(name)  # on a disk that ignores case, a `$ref` may spell it another way
        if name in self._overlay:
            if (data := self._overlay[name]) is None:
                raise _Refused("names a file that does not exist")
            return data
        try:
            status = os.stat(path)
            if not stat.S_ISREG(status.st_mode):
                raise _Refused("is not a regular file")
            if status.st_size > MAX_FILE_BYTES:
                raise _Refused(f"is over the limit of {MAX_FILE_BYTES >> 20} MB for one file")
            with open(path, "rb", buffering=0) as stream:
                return stream.read()
        except FileNotFoundError:
            raise _Refused("names a file that does not exist. A path starts from the file that holds it") from None
        except OSError as error:
            raise _Refused(f"cannot be read: {error.strerror}") from None
