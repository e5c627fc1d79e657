"""A loaded config: its document, its files, and the way from a path in the one to a line in the other."""

from __future__ import annotations

import json
import os
import re
from functools import cached_property

from sovrium.findings import Finding, is_word, quoted

from .tree import Tree, replaced

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from sovrium.findings import Path
    from sovrium.project import Project


class File:
    """One file of the graph. `name` and `path` are its real ones, with links followed."""

    def __init__(self, name: str, path: str, data: bytes) -> None:
        self.name = name
        self.path = path
        self.data = data

    @property
    def sha256(self) -> str:
        return _digest(self.data)

    @cached_property
    def words_after_commas(self) -> set[str]:
        """All that stands as `cd` does in `{password: ab,cd}`, where YAML cuts an unquoted value in two."""
        text = self.data.decode(json.detect_encoding(self.data), "replace")
        return {word.strip() for word in re.findall(r",([^,}]*+)(?=[,}])", text)}


class Part:
    """A file with its includes resolved. The same bytes and the same includes give the very same part."""

    def __init__(self, file: File, tree: Tree, included: dict[Path, Part | None]) -> None:
        self.file = file
        self.tree = tree
        self.included = included
        self.value: Any = replaced(tree.value, {path: part and part.value for path, part in included.items()})
        parts = {path: part for path, part in included.items() if part}
        self.size: int = tree.size + sum(part.size for part in parts.values())
        self.depth: int = max([tree.depth, *(len(path) + part.depth for path, part in parts.items())])


class Config:
    """A project as it was loaded. Loads share what is unchanged, so never change `document`.

    `files` has the root first, and all that could be reached. `findings` are the faults of loading, each of which
    leaves None in the document. `missing` holds the paths that were named but could not be read. `imports` are the
    files that a TypeScript root brings in.
    """

    def __init__(
        self,
        project: Project,
        root: Part | None,
        files: list[File],
        findings: list[Finding],
        missing: list[str],
        imports: list[File],
    ) -> None:
        self.project = project
        self.document: Any = root and root.value
        self.files = files
        self.findings = findings
        self.missing = missing
        self.imports = imports
        self._root = root

    @property
    def tables(self) -> list[Any]:
        """The `tables` list, of a config that need not be valid."""
        tables = self.document.get("tables") if isinstance(self.document, dict) else None
        return tables if isinstance(tables, list) else []

    @property
    def hash(self) -> str:
        """`configHash`: of the file when there is one, and of all of them otherwise."""
        files = self.files + self.imports
        listing = "".join(f"{file.sha256} {file.name}\n" for file in files)
        return _digest(files[0].data if len(files) == 1 else os.fsencode(listing))[:12]

    def locate(self, finding: Finding) -> Finding:
        """A copy of a finding, with the file, line and column to which its path leads. The original may be cached."""
        finding = finding.copy()
        if self._root is None:
            return finding
        part = self._root
        value, position = part.tree.value, part.tree.start
        inside: Path = ()
        for step in (*finding.path, finding.key):
            while inner := part.included.get(inside):
                part, value, position, inside = inner, inner.tree.value, inner.tree.start, ()
            positions = part.tree.positions.get(id(value), {})
            if step is None or step not in positions:
                break
            value, position, inside = value[step], positions[step], (*inside, step)
        if value is None and inside and inside[-1] in part.file.words_after_commas:
            finding.fragment = str(inside[-1])
        return finding.at(part.file.name, *position)

    def unloaded(self) -> set[Path]:
        """The paths at which a fault of loading has left None."""
        return set(_holes(self._root, ())) if self.findings else set()

    def duplicate_keys(self) -> list[Finding]:
        parts, notices = {self._root} if self._root else set(), []
        pending = list(parts)
        for part in pending:
            for key, position in part.tree.duplicates:
                message = f"The key {quoted(key, is_word)} is written twice in one mapping, and the last one wins."
                notices.append(Finding((), message, notice="duplicate-key").at(part.file.name, *position))
            for inner in part.included.values():
                if inner and inner not in parts:
                    parts.add(inner)
                    pending.append(inner)
        return notices


def _holes(part: Part | None, at: Path) -> Iterator[Path]:
    if part is None:
        yield at
    else:
        for path, inner in part.included.items():
            yield from _holes(inner, (*at, *path))


def _digest(data: bytes) -> str:
    from hashlib import sha256  # loads OpenSSL, which validating does not need

    return sha256(data).hexdigest()
