"""A ready resource that lists and serves the files of a directory, and cannot be led out of it."""

from __future__ import annotations

import mimetypes
import os
import posixpath
from contextlib import suppress
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from ..enforcement import Access, Denied, Prohibition, normalize
from ..errors import ResourceNotFound, ToolError
from .content import EmbeddedResource
from .guard import real_path
from .resource import Resource, ResourceFeature
from .uri_template import UriTemplate

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Unpack

    from ..enforcement import Permit
    from ..protocol.request import Request
    from ..protocol.revisions import Revision
    from .guard import Guard
    from .resource import ResourceOptions

MAX_FILE_BYTES = 10_000_000
# Python 3.11 and 3.12 do not know Markdown or YAML, and the system's table differs from one machine to the next.
_TYPES = mimetypes.MimeTypes()
for _suffix, _type in {".md": "text/markdown", ".yaml": "application/yaml", ".yml": "application/yaml"}.items():
    _TYPES.add_type(_type, _suffix)


class Folder(Resource):
    """The files under a directory, as resources. Register it under a template such as `file:///docs/{+path}`.

    Clients can list the files and read each one. A symbolic link is followed only if it stays inside the directory.
    On a guarded server, a caller sees only the files that its permit allows it to read.

    Args:
        directory: The directory. A relative one is taken from the working directory of this moment.
        exclude: Globs, anchored at the directory, of what is neither listed nor served. The default is every file and
            directory whose name starts with a dot.
        options: Those of a `Resource`. On a guarded server `needs` names the operations, and "read" is the default.
    """

    __slots__ = ()

    def __init__(
        self,
        directory: str | os.PathLike[str],
        *,
        exclude: str | Iterable[str] = "**/.*",
        **options: Unpack[ResourceOptions],
    ) -> None:
        self._feature = FolderFeature(directory, exclude, options)

    def __repr__(self) -> str:
        return f"Folder({self._feature.name!r})"


class FolderFeature(ResourceFeature):
    """A folder as the engine sees it."""

    lists_files = True

    def __init__(
        self, directory: str | os.PathLike[str], exclude: str | Iterable[str], options: ResourceOptions
    ) -> None:
        self._directory = os.path.abspath(directory)
        if not os.path.isdir(self._directory):
            raise NotADirectoryError(f"Folder({os.fspath(directory)!r}): there is no directory {self._directory}")
        self._excluded = Prohibition(exclude)
        self._operations = (options.pop("needs", None) or Access("read")).operations
        name = os.path.basename(self._directory)
        defaults: ResourceOptions = {"name": name, "description": f"The files under {name}."}
        super().__init__(self._read, defaults | options)

    def check_guard(self, label: str, is_guarded: bool) -> None:
        """A folder asks the permit itself, if there is one."""

    def check_key(self, key: str) -> None:
        if not key.endswith("{+path}") or UriTemplate.of(key).variables != ["path"]:
            raise ValueError(f"resource {key!r}: a Folder's URI ends in its one variable, as `file:///docs/{{+path}}`")

    def bind_arguments(
        self, request: Request, arguments: dict[str, Any], guard: Guard | None, context: object = None
    ) -> dict[str, Any]:
        permit = guard(request.principal) if guard else None
        path = arguments["path"]
        try:
            is_normal = normalize(path) == path
        except Denied:
            is_normal = False
        if not is_normal:
            raise ResourceNotFound
        if permit:
            permit.require(*self._operations, paths=[posixpath.join(self._prefix(permit), path)])
        return {"path": path}

    def _read(self, path: str) -> EmbeddedResource:
        real = self._locate(path)
        if real is None:
            raise ResourceNotFound
        with open(real, "rb") as file:
            data: str | bytes = file.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise ToolError(f"The file is larger than {MAX_FILE_BYTES:,} bytes.")
        if isinstance(data, bytes) and b"\0" not in data:
            with suppress(UnicodeDecodeError):
                data = data.decode("utf-8-sig")
        return EmbeddedResource("", data, self._type_of(path))

    def _type_of(self, path: str) -> str | None:
        mime_type, compression = _TYPES.guess_type(f"./{path}")
        return self.mime_type or (None if compression else mime_type)

    def _locate(self, path: str) -> str | None:
        """The real path of a regular file that may be served, or `None`."""
        try:
            top = os.path.join(real_path(self._directory), "")
            real = real_path(top + path)
        except OSError:
            return None
        inside = real.removeprefix(top).replace(os.sep, "/")
        is_served = real.startswith(top) and not any(map(self._excluded.matches, {path, inside}))
        return real if is_served and os.path.isfile(real) else None

    def _prefix(self, permit: Permit) -> str:
        """The directory as the permit knows it, relative to its root."""
        root = real_path(os.fspath(permit.roots[0]) if permit.roots else ".")
        prefix = os.path.relpath(real_path(self._directory), root).replace(os.sep, "/")
        return "" if prefix == "." else prefix

    def _paths(self, permit: Permit | None) -> Iterator[str]:
        """The files that a caller may read, in order. Links to directories are not entered, since they may loop."""
        prefix = self._prefix(permit) if permit else ""

        def is_entered(path: str) -> bool:
            is_reached = not permit or permit.reaches(posixpath.join(prefix, path), *self._operations)
            return is_reached and not self._excluded.matches(path)

        for folder, folders, names in os.walk(self._directory):
            here = os.path.relpath(folder, self._directory).replace(os.sep, "/") + "/"
            here = "" if here == "./" else here
            folders[:] = sorted(name for name in folders if is_entered(here + name))
            for path in (here + name for name in sorted(names)):
                is_allowed = not permit or permit.allows(posixpath.join(prefix, path), *self._operations)
                if is_allowed and path.isprintable() and "\\" not in path and self._locate(path):
                    yield path

    def files(self, key: str, request: Request, guard: Guard | None) -> dict[str, _File]:
        """The entries for a listing, by URI."""
        try:
            permit = guard(request.principal) if guard else None
        except Denied:
            return {}
        start = key.removesuffix("{+path}")
        return {start + quote(path): _File(path, self._type_of(path)) for path in self._paths(permit)}

    def suggest(self, name: str, typed: str, others: dict[str, str], permit: Permit | None) -> list[str]:
        return [path for path in self._paths(permit) if name == "path" and path.startswith(typed)]


class _File:
    def __init__(self, path: str, mime_type: str | None) -> None:
        self._fields = {"name": path, "mimeType": mime_type}

    def describe(self, uri: str, revision: Revision) -> dict[str, Any]:
        return revision.trim({"uri": uri, **self._fields})
