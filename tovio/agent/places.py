"""Finding the files that a path or a glob names. Where there are none, the error says why."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice

from mcpcore.enforcement import MAX_GLOBS, Scope
from tovio.agent.permit import AgentPermit
from tovio.errors import TovioError
from tovio.git.content import kind_of
from tovio.git.objects import Entry
from tovio.git.tree import Enter, Tree, everywhere, lies_in, lineage, printable
from tovio.lanes.former_paths import sealed_by
from tovio.lanes.lane import MAX_FILE_BYTES
from tovio.trust.registry import check_globs

File = tuple[str, Entry]

FILES_AT_ONCE = 200
_BYTES_AT_ONCE = 4 * 2**20
_ALTERNATIVES = re.compile(r"\{([^{},]*,[^{}]*)\}")


def existing_file(tree: Tree, path: str) -> Entry:
    entry = tree.get(path)
    if not path or (entry and entry.kind == "directory"):
        raise TovioError("not-a-file", path=printable(path), kind="directory")
    if not entry:
        raise missing(tree, path, "does not exist on this lane")
    return entry


def missing(tree: Tree, path: str, problem: str = "holds no file that you may read on this lane") -> TovioError:
    """The error for a path that names nothing."""
    refuse_submodule(tree, path.rpartition("/")[0])
    hint = ". A path is not a glob" if re.search(r"[*?{]", path) else ""
    return TovioError("path-not-found", path=printable(path), problem=problem + hint)


def refuse_submodule(tree: Tree, directory: str) -> None:
    for place in lineage(directory):
        if (entry := tree.get(place)) and entry.kind == "submodule":
            raise TovioError("in-submodule", submodule=printable(place))


def require_place(permit: AgentPermit, place: str) -> None:
    """Refuses a place under which the token may read nothing. That reads the same whether or not it exists."""
    if place and not next(files_under(permit, place), None):
        raise missing(permit.view.tree, place)


def files_under(permit: AgentPermit, place: str, start: str = "", enter: Enter = everywhere) -> Iterator[File]:
    """The readable files at or below a place, stage included, in order from the path `start`."""

    def is_on_the_way(directory: str) -> bool:
        is_near = lies_in(directory, place) or lies_in(place, directory)
        return is_near and enter(directory) and permit.may_enter(directory)

    files = permit.view.tree.walk(is_on_the_way, start)
    return ((path, entry) for path, entry in files if lies_in(path, place) and permit.may_read(path))


def files_matching(permit: AgentPermit, glob: str, place: str = "", start: str = "") -> Iterator[File]:
    """The readable files under a place that a glob matches, of which there must be some."""
    matches, reaches = _parse_glob(glob, place)
    files = (file for file in files_under(permit, place, start, reaches) if matches(file[0]))
    first = list(islice(files, 1))
    if not first and not start:
        raise TovioError("glob-no-match", glob=glob)
    return chain(first, files)


def _parse_glob(glob: str, place: str) -> tuple[Callable[[str], bool], Enter]:
    """A glob without a slash is a name at any depth, as in `.gitignore`. Any other starts at the root or the place."""
    check_globs([glob])
    globs: list[str] = []
    pending = [glob]
    while pending and len(globs) + len(pending) <= MAX_GLOBS:
        each = pending.pop()
        if found := _ALTERNATIVES.search(each):
            pending += [each[: found.start()] + choice + each[found.end() :] for choice in found[1].split(",")]
        else:
            globs.append(each if "/" in each else f"**/{each}")
    check_globs(globs + pending)
    scope, depth = Scope(globs), place.count("/") + 1

    def matches(path: str) -> bool:
        return scope.matches(path) or (bool(place) and scope.matches("/".join(path.split("/")[depth:])))

    return matches, everywhere if place else scope.reaches


def clear_contents(permit: AgentPermit, files: Iterable[File], skipped: set[str]) -> Iterator[tuple[str, bytes]]:
    """The content of each ordinary file. Those whose content is protected, elsewhere or too large are `skipped`."""
    view, remaining = permit.view, (file for file in files if file[1].kind != "symlink")
    while some := dict(islice(remaining, FILES_AT_ONCE)):
        clear = {path: entry for path, entry in some.items() if entry.kind == "file" and permit.is_clear(path)}
        sizes = dict(zip(clear, view.sizes(entry.oid for entry in clear.values()), strict=True))
        paths = [path for path in clear if sizes[path] <= MAX_FILE_BYTES]
        skipped.update(some.keys() - paths)
        is_small = sum(map(sizes.__getitem__, paths)) < _BYTES_AT_ONCE
        oids = [clear[path].oid for path in paths]
        for path, content in zip(paths, view.read_many(oids) if is_small else map(view.read, oids), strict=True):
            if kind_of(clear[path], content) != "file" or sealed_by(permit.trust, content):
                skipped.add(path)
            else:
                yield path, content
