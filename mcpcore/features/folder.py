"""A ready resource that lists and serves the files of a directory, and cannot be led out of it."""

from __future__ import annotations

import mimetypes
import os
import re
from contextlib import suppress
from itertools import islice, takewhile
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from jsonrpc_stdio import INVALID_PARAMS, RpcError

from ..enforcement import Access, Denied, Prohibition
from ..enforcement.paths import is_normal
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
    from .catalog import Catalog
    from .guard import Guard
    from .interfaces import ResourceOptions

MAX_FILE_BYTES = 10_000_000
_NOT_UTF8 = re.compile(r"[\udc80-\udcff]")  # as Python decodes such a name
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
        if not is_normal(path):
            raise ResourceNotFound
        if permit:
            permit.require(*self._operations, paths=[self._prefix(permit) + path])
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
        return "" if prefix == "." else f"{prefix}/"

    def _paths(self, permit: Permit | None, start: str) -> Iterator[str]:
        """The files that a caller may read, in order of their names, from `start` on."""
        prefix, first = self._prefix(permit) if permit else "", start.split("/")

        def inside(folder: str) -> list[tuple[list[str], os.DirEntry[str]]]:
            try:
                with os.scandir(os.path.join(self._directory, folder)) as entries:
                    found = [((folder + entry.name).split("/"), entry) for entry in entries]
            except OSError:
                return []
            return sorted((each for each in found if each[0] >= first[: len(each[0])]), reverse=True)

        pending = inside("")
        while pending:
            names, entry = pending.pop()
            path = "/".join(names)
            if not is_normal(path) or _NOT_UTF8.search(path) or self._excluded.matches(path):
                continue
            if entry.is_dir(follow_symlinks=False):  # a link to a directory may loop
                if not permit or permit.reaches(prefix + path, *self._operations):
                    pending += inside(f"{path}/")
            elif (entry.is_file(follow_symlinks=False) or self._locate(path)) and (
                not permit or permit.allows(prefix + path, *self._operations)
            ):
                yield path

    def files(self, key: str, request: Request, guard: Guard | None, start: str) -> Iterator[dict[str, Any]]:
        """The entries for a listing, from the path `start` on."""
        with suppress(Denied):
            for path in self._paths(guard(request.principal) if guard else None, start):
                uri = key.removesuffix("{+path}") + quote(path)
                yield request.revision.trim({"uri": uri, "name": path, "mimeType": self._type_of(path)})

    def suggest(self, name: str, typed: str, others: dict[str, str], permit: Permit | None) -> list[str]:
        return list(takewhile(lambda path: name == "path" and path.startswith(typed), self._paths(permit, typed)))


def list_with_files(catalog: Catalog, request: Request, resources: dict[str, Any]) -> str:
    """Gives a page of resources, among which are folders.

    The cursor is a resource's number and a path in it. So no page walks the files of those before it, and a file that
    is added or removed meanwhile moves no other to a page that has been sent.
    """
    cursor = re.fullmatch("([0-9]{1,9}):(.*)", request.param("cursor", str, "0:"))
    if cursor is None:
        raise RpcError(INVALID_PARAMS, "Unknown cursor")
    first, keys = int(cursor[1]), sorted(resources, key=lambda key: resources[key].lists_files)

    def entries() -> Iterator[tuple[str, dict[str, Any]]]:
        for number, key in enumerate(keys[first:], first):
            if resources[key].lists_files:
                files = resources[key].files(key, request, catalog.guard, cursor[2] if number == first else "")
                yield from ((f"{number}:{file['name']}", file) for file in files if file["uri"] not in resources)
            else:
                yield f"{number}:", resources[key].describe(key, request.revision)

    page = list(islice(entries(), catalog.page_size + 1))
    more = {"nextCursor": page.pop()[0]} if len(page) > catalog.page_size else {}
    return request.encode_cacheable({"resources": [entry for _, entry in page], **more})
