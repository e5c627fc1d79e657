"""Trees of files: finding a path, walking, changing in memory, and telling two apart.

Each costs what the directories that it visits cost, whatever the size of the rest.
"""

from __future__ import annotations

import unicodedata
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property

from mcpcore.enforcement import fold_name
from tovio.errors import TovioError
from tovio.git.objects import TREE, Entry, format_tree
from tovio.git.process import encode
from tovio.git.repository import Repository

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tovio.git.loose import Batch

Enter = Callable[[str], bool]  # whether a walk should go into a directory


def everywhere(directory: str) -> bool:
    return True


class Tree:
    """A directory as git has it, with any changes made since."""

    def __init__(self, repo: Repository, oid: str | None) -> None:
        self._repo = repo
        self._oid = oid  # None once changed
        self._entries = repo.tree(oid)  # shared with the cache until the first change
        self._changed: dict[str, Tree] = {}

    def get(self, path: str) -> Entry | None:
        *folders, name = path.split("/")
        entries, changed = self._entries, self._changed
        for folder in folders:
            if tree := changed.get(folder):
                entries, changed = tree._entries, tree._changed
            else:
                entries, changed = self._repo.tree(as_tree(entries.get(folder))), {}
        return entries.get(name)

    def file(self, path: str) -> Entry | None:
        """As `get`, but None for a directory."""
        return as_file(self.get(path))

    def spelling(self, path: str) -> str:
        """The path in the Unicode form that the tree has it in, as far as the tree has it."""
        if path.isascii():
            return path
        tree, names = self, []
        for name in path.split("/"):
            if name not in tree._entries:
                composed = _compose(name)
                name = next(
                    (other for other in tree._alike.get(fold_name(name), ()) if _compose(other) == composed), name
                )
            names.append(name)
            tree = tree._directory(name)
        return "/".join(names)

    def check_room(self, path: str, leaving: str | None = None) -> None:
        """Refuse a new file that some file system could not hold beside the others, bar one that is `leaving`."""
        tree, names = self, path.split("/")
        for depth, name in enumerate(names):
            prefix = "".join(folder + "/" for folder in names[:depth])
            entry = tree._entries.get(name)
            if entry is None:
                # What is in the way may be out of the caller's scope, so it is not named.
                if any(prefix + other != leaving for other in tree._alike.get(fold_name(name), ())):
                    problem = "differs from an existing name only by case or Unicode form"
                    raise TovioError("path-taken", path=path, problem=problem)
                return
            if entry.mode != TREE and depth < len(names) - 1:
                if prefix + name == leaving:
                    return
                raise TovioError("path-taken", path=path, problem="lies below something that is not a directory")
            tree = tree._directory(name)
        raise TovioError("path-taken", path=path, problem="exists already")

    def walk(self, enter: Enter = everywhere, start: str = "", prefix: str = "") -> Iterator[tuple[str, Entry]]:
        """Each file in order, name by name, beginning at the path `start`."""
        first, _, rest = start.partition("/")
        for name in sorted(self._entries):
            if name >= first:
                entry = self._entries[name]
                if entry.mode != TREE:
                    yield prefix + name, entry
                elif enter(prefix + name):
                    yield from self._directory(name).walk(enter, rest if name == first else "", f"{prefix}{name}/")

    def put(self, path: str, entry: Entry | None) -> None:
        """Set or remove whatever is at the path. A directory that becomes empty goes too."""
        if self._oid or not self._entries:
            self._oid, self._entries = None, dict(self._entries)
        name, _, rest = path.partition("/")
        directory = self._directory(name) if rest else None
        self._changed.pop(name, None)
        if directory:
            directory.put(rest, entry)
            entry = Entry(TREE, "") if directory._entries else None
            if entry:
                self._changed[name] = directory
        if "_alike" in vars(self):
            alike = self._alike.setdefault(fold_name(name), set())
            (alike.add if entry else alike.discard)(name)
        if entry:
            self._entries[name] = entry
        else:
            self._entries.pop(name, None)

    def apply(self, files: Mapping[str, Entry | None]) -> Tree:
        """Set or remove each of the files. Returns the tree itself."""
        for path in _deletions_first(files):
            if self.file(path) != files[path]:
                self.put(path, files[path])
        return self

    def save(self, batch: Batch) -> str:
        """The tree's id, with each directory that changed added to the batch."""
        if self._oid:
            return self._oid
        saved = {name: Entry(TREE, directory.save(batch)) for name, directory in self._changed.items()}
        return batch.add("tree", format_tree(self._entries | saved))

    def _directory(self, name: str) -> Tree:
        """An empty tree where there is no such directory."""
        return self._changed.get(name) or Tree(self._repo, as_tree(self._entries.get(name)))

    @cached_property
    def _alike(self) -> dict[str, set[str]]:
        alike: dict[str, set[str]] = {}
        for name in self._entries:
            alike.setdefault(fold_name(name), set()).add(name)
        return alike


def differences(
    repo: Repository, old: str | None, new: str | None, enter: Enter = everywhere, prefix: str = ""
) -> Iterator[tuple[str, Entry | None, Entry | None]]:
    """Each file that differs between two trees, with what it was and what it is."""
    if old == new:
        return
    before, after = repo.tree(old), repo.tree(new)
    for name in sorted({name for name, _ in before.items() ^ after.items()}):
        was, now = before.get(name), after.get(name)
        if as_file(was) != as_file(now):
            yield prefix + name, as_file(was), as_file(now)
        if as_tree(was) != as_tree(now) and enter(prefix + name):
            yield from differences(repo, as_tree(was), as_tree(now), enter, f"{prefix}{name}/")


def build(repo: Repository, base: str | None, files: Mapping[str, Entry | None], batch: Batch) -> str:
    """The id of a tree with these files changed, refused if a new one has no room."""
    tree = Tree(repo, base)
    for path in _deletions_first(files):
        if tree.file(path) != files[path]:
            if not tree.file(path):
                tree.check_room(path)
            tree.put(path, files[path])
    return tree.save(batch)


def _deletions_first(files: Mapping[str, Entry | None]) -> list[str]:
    """A file may be giving way to a directory of its name, or the reverse."""
    return sorted(files, key=lambda path: files[path] is not None)


def changed_by(
    repo: Repository, commit: str, enter: Enter = everywhere
) -> Iterator[tuple[str, Entry | None, Entry | None]]:
    """The differences between a commit and its first parent."""
    return differences(repo, repo.tree_of(repo.first_parent(commit)), repo.tree_of(commit), enter)


def lies_in(path: str, place: str) -> bool:
    """Whether the path is the place or below it. Everything lies in ""."""
    return not place or f"{_compose(path)}/".startswith(f"{_compose(place)}/")


def lineage(path: str) -> list[str]:
    """The path and each directory above it."""
    names = path.split("/")
    return ["/".join(names[:depth]) for depth in range(1, len(names) + 1)]


def printable(path: str) -> str:
    """The path as JSON can carry it: a byte that is not UTF-8 becomes U+FFFD."""
    return path if path.isascii() else encode(path).decode(errors="replace")


def as_file(entry: Entry | None) -> Entry | None:
    return entry if entry and entry.mode != TREE else None


def as_tree(entry: Entry | None) -> str | None:
    return entry.oid if entry and entry.mode == TREE else None


def _compose(text: str) -> str:
    return unicodedata.normalize("NFC", text)
