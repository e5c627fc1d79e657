"""One git repository: its objects, its refs, and the folder in it that is ours."""

from __future__ import annotations

import os
from collections import OrderedDict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property, lru_cache
from itertools import islice
from typing import Self

from tovio.database import Database
from tovio.errors import TovioError
from tovio.git.objects import Commit, Entry, parse_commit, parse_tree
from tovio.git.process import Child, Discovery, Git, decode, encode
from tovio.git.refs import RefMover, stamp_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tovio.git.loose import Batch
    from tovio.git.store import ObjectStore

Answer = tuple[str, int, bytes]  # an object's id, its size and, if that was asked for, its content

CACHED_ENTRIES = 50_000  # of trees, at about 300 bytes each
_CACHED_TREES = 16  # however wide: a commit needs two versions of each directory on its way
_OID_SIZES = {"sha1": 20, "sha256": 32}
_REQUESTS_AT_ONCE = 50  # their answers are all held in memory


class Repository:
    """The repository that a directory lies in. It caches what derives from an object id, and tips until they move."""

    def __init__(self, place: str | Discovery) -> None:
        found = Discovery(place) if isinstance(place, str) else place
        self.common_directory, self.algorithm, up = found.result()
        self.has_work_tree = up is not None
        top = os.path.join(found.directory, up or "")
        self.root, as_typed = os.path.realpath(top), os.path.normpath(top)  # which may go through a symbolic link
        self.roots = (self.root, as_typed) if os.path.realpath(as_typed) == self.root else (self.root,)
        self.git = Git(self.root, **found.variables)
        self.db = Database(os.path.join(self.common_directory, "tovio", "tovio.sqlite3"))
        self.cache_directory = os.path.join(self.common_directory, "tovio", "cache")
        self._reader = Child(self.git, "cat-file", "--batch-command", "--buffer", stderr=None)
        self._mover = RefMover(self.git, self.common_directory, self._is_ours)
        self._packs = os.path.join(self.common_directory, "objects", "pack")
        self._packs_changed = self._when_packs_changed()
        self._tips: dict[str, tuple[str, object]] = {}  # what git last said of each branch, and its stamp then
        self._ahead: dict[str, bytes] = {}
        self._reader.start()  # now, so that it gets ready while the caller does
        self.commit = lru_cache(2048)(self._commit)
        self._trees: OrderedDict[str, dict[str, Entry]] = OrderedDict()
        self._entry_count = 0
        self.activity = ""  # what a long command is doing, for whoever shows progress

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if "_store" in vars(self):
            with suppress(TovioError, OSError):
                self._restore()
            self._store.recent.clear()
        self.release_objects()
        self.db.close()

    def release_objects(self) -> None:
        """Let go of cached objects, and of the children that have packs open. The next use starts afresh."""
        if "_store" in vars(self):
            self._store.release()  # or the next move would store again what a failed one had written
        self._reader.stop()
        self._mover.child.stop()
        self.commit.cache_clear()
        self._tips.clear()
        self._ahead.clear()
        self._trees.clear()
        self._entry_count = 0

    # Objects

    def resolve(self, name: str) -> str | None:
        """The object that a full ref name or an object id stands for now, if any."""
        found = self._ask("info", [name])[0]
        return found[0] if found else None

    def sizes(self, oids: Iterable[str]) -> Iterator[int]:
        return (size for _, size, _ in self._ask_each("info", oids))

    def read(self, oid: str) -> bytes:
        return self._ahead.pop(oid, None) or next(self.read_many([oid]))

    def read_ahead(self, oids: list[str]) -> set[str]:
        """Fetch in one request the objects that `read` will be asked for one by one. Returns those that exist."""
        self._ahead = {found[0]: found[2] for found in self._ask("contents", oids) if found}
        return set(self._ahead)

    def read_many(self, oids: Iterable[str], limit: int | None = None) -> Iterator[bytes]:
        """An object of more than `limit` bytes is refused without being read."""
        return (content for _, _, content in self._ask_each("contents", oids, limit))

    def _commit(self, oid: str) -> Commit:
        return parse_commit(oid, self.read(oid))

    def tree(self, oid: str | None) -> dict[str, Entry]:
        if not oid:
            return {}
        if oid not in self._trees:
            self._trees[oid] = parse_tree(self.read(oid), _OID_SIZES[self.algorithm])
            self._entry_count += len(self._trees[oid])
            while self._entry_count > CACHED_ENTRIES and len(self._trees) > _CACHED_TREES:
                self._entry_count -= len(self._trees.popitem(last=False)[1])
        self._trees.move_to_end(oid)
        return self._trees[oid]

    def tree_of(self, commit: str | None) -> str | None:
        return self.commit(commit).tree if commit else None

    def first_parent(self, oid: str) -> str | None:
        """None at the root of history, and at the edge of a shallow clone."""
        parents = self.commit(oid).parents
        try:
            return self.commit(parents[0]).oid if parents else None
        except TovioError as error:
            if error.reason == "not-found":
                return None
            raise

    def batch(self) -> Batch:
        from tovio.git.loose import Batch  # only now, so that a server starts without hashlib and zlib

        return Batch(self.algorithm)

    def write(self, batch: Batch) -> None:
        if self._store.is_full():
            self.pack_recent()
        self._restore(only_latest=True)
        self._store.write(batch)

    @cached_property
    def _store(self) -> ObjectStore:
        from tovio.git.store import ObjectStore

        return ObjectStore(self.common_directory)

    def pack_recent(self) -> bool:
        """Put what our moves have stored loose beyond the reach of a `git prune`. Says whether there was any."""
        if "_store" not in vars(self) or not self._store.recent:
            return False
        with self.db.transaction():  # what is obliterated must stay gone, and that moves its lanes under this lock
            return self._store.pack_recent(self.named_by)

    def _restore(self, only_latest: bool = False) -> bool:
        """Whether objects of our recent moves had been pruned, and are now back."""
        return "_store" in vars(self) and self._store.has_lost(self.resolve, only_latest) and self.pack_recent()

    def fsck(self, batch: Batch) -> None:
        """Have git refuse what `git fsck` would, in a scratch store, so that nothing of it stays."""
        from tempfile import TemporaryDirectory

        with TemporaryDirectory(dir=os.path.dirname(self.db.path)) as scratch:
            batch.store(scratch)
            os.mkdir(os.path.join(scratch, "info"))
            with open(os.path.join(scratch, "info", "alternates"), "wb") as alternates:
                alternates.write(b"../../objects\n")
            git, pack = self.git.with_variables(GIT_OBJECT_DIRECTORY=scratch), os.path.join(scratch, "new")
            name = git.run("pack-objects", "--quiet", pack, stdin="\n".join(batch.objects).encode())
            git.run("index-pack", "--strict", "-o", f"{pack}.idx", f"{pack}-{name}.pack")

    def _ask_each(self, command: str, oids: Iterable[str], limit: int | None = None) -> Iterator[Answer]:
        remaining = iter(oids)
        while some := list(islice(remaining, _REQUESTS_AT_ONCE)):
            for oid, found in zip(some, self._ask(command, some, limit), strict=True):
                if not (found := found or (self._ask(command, [oid], limit)[0] if self._restore() else None)):
                    raise TovioError("not-found", what="git object", name=oid)
                yield found

    def _ask(self, command: str, names: list[str], limit: int | None = None) -> list[Answer | None]:
        self._follow_packs()
        try:
            return self._exchange(command, names, limit)
        except TovioError as error:
            if error.reason != "git":
                raise
        return self._exchange(command, names, limit)  # a reader that was killed loses nothing, so a new one is asked

    def _follow_packs(self) -> None:
        """Start afresh if the packs have changed: a child keeps each one that it has opened, and so its disk space."""
        if (changed := self._when_packs_changed()) != self._packs_changed:
            self._packs_changed = changed
            self._reader.stop()
            self._mover.child.stop()
            self._tips.clear()

    def _when_packs_changed(self) -> int:
        try:
            return os.stat(self._packs).st_mtime_ns
        except OSError:
            return 0

    def _exchange(self, command: str, names: list[str], limit: int | None) -> list[Answer | None]:
        answers: list[Answer | None] = []
        try:
            self._reader.send(encode("".join([f"{command} {name}\n" for name in names]) + "flush\n"))
            for _ in names:
                header = self._reader.line().split()
                if not header[-1].isdigit():  # "NAME missing"
                    answers.append(None)
                    continue
                size, content = int(header[-1]), b""
                if limit and size > limit:
                    raise TovioError("too-large", what="The file", limit=f"{limit >> 20} MB")
                if command == "contents":
                    content = self._reader.read(size)
                    self._reader.line()
                answers.append((header[0].decode(), size, content))
        except BaseException:
            self._reader.stop()  # answers left unread would be taken for those to the next request
            raise
        return answers

    # Refs and history

    def tip(self, branch: str) -> str | None:
        return self.tips(branch)[0]

    def tips(self, *branches: str) -> list[str | None]:
        """The tips of several branches. Git is asked, in one request, about those that may have changed."""
        self._follow_packs()
        tips: dict[str, str | None] = {}
        stamps = {}
        for branch in branches:
            stamp, known = stamp_of(self.common_directory, branch), self._tips.get(branch)
            if known and known[1] == (stamp, self._is_loose(known[0])):
                tips[branch] = known[0]
            else:
                stamps[branch] = stamp
        if stamps:
            for branch, found in zip(stamps, self._ask("info", [f"refs/heads/{b}" for b in stamps]), strict=True):
                tips[branch] = found and found[0]
                if found and stamps[branch] and stamps[branch] == stamp_of(self.common_directory, branch):
                    self._tips[branch] = found[0], (stamps[branch], self._is_loose(found[0]))
        return [tips[branch] for branch in branches]

    def _is_loose(self, oid: str) -> bool:
        """A tip that stops being loose may have been pruned."""
        return os.access(f"{self.common_directory}/objects/{oid[:2]}/{oid[2:]}", os.F_OK)

    def named_by(self, branch: str) -> str | None:
        """The id that a branch holds, even if git has lost that commit, in which case `tip` is None."""
        return self.git.run("rev-parse", "--verify", "--quiet", f"refs/heads/{branch}", no=(1,)) or None

    def is_broken(self, branch: str) -> bool:
        """Whether the branch names a commit that is gone for good."""
        return not self._restore() and not self.tip(branch) and bool(self.named_by(branch)) and not self.tip(branch)

    def tip_anywhere(self, branch: str) -> str | None:
        """The branch's tip or, in a clone that has not made the branch, that of a remote's.

        Where there is no such branch, `tip` could be answered by a tag named `refs/heads/...`. This cannot.
        """
        refs = self.refs(f"refs/heads/{branch}", f"refs/remotes/*/{branch}")
        remote = (tip for ref, tip in refs.items() if ref.startswith("refs/remotes/"))
        return refs.get(f"refs/heads/{branch}") or refs.get(f"refs/remotes/origin/{branch}") or next(remote, None)

    def remotes(self) -> list[str]:
        return sorted(self.git.run("remote").split(), key=lambda name: name != "origin")

    def branches(self, prefix: str) -> dict[str, str]:
        """The tip of each local branch under a prefix that ends in a slash."""
        return {ref.removeprefix("refs/heads/"): tip for ref, tip in self.refs(f"refs/heads/{prefix}").items()}

    def refs(self, *filters: str) -> dict[str, str]:
        """What `git for-each-ref` finds, by full name."""
        rows = self.git.lines("for-each-ref", "--format=%(refname) %(objectname)", *filters)
        return dict(row.split(" ") for row in rows)

    def current_branch(self) -> str | None:
        return self.git.run("symbolic-ref", "--quiet", "HEAD", no=(1,)).removeprefix("refs/heads/") or None

    def move(self, branch: str, new: str, old: str | None) -> None:
        """Compare and swap, durably. An `old` of None says that the branch does not exist yet."""
        try:
            self._mover.transact(branch, f"update refs/heads/{branch}\0{new}\0{old or '0' * len(new)}\0")
        except TovioError:
            now = self.tip(branch)
            if now == old and not self._store.guard():
                raise
            if now == old:
                self.move(branch, new, old)
            elif now != new:  # else git died only after it had done the work
                raise TovioError("lane-moved", branch=branch) from None
        self.moved(branch, new, old)
        if (stamp := stamp_of(self.common_directory, branch)) == f"{new}\n".encode() and self._is_loose(new):
            self._tips[branch] = new, (stamp, True)  # git has only just looked at that commit

    def guard(self) -> None:
        """Keep what has been written from a running gc, before a command of git's own moves a branch to it."""
        self._store.guard()

    def moved(self, branch: str, new: str, old: str | None) -> None:
        """Make sure of the objects that a branch has just come to reach."""
        if self._store.has_written(new):
            self._store.settle(branch, new, old)

    def _is_ours(self, oid: str) -> bool:
        return oid.isalnum() and bool(self.resolve(oid)) and b"\nTovio-Signature: " in self.read(oid)

    def await_move(self, branch: str) -> None:
        """Let a move of the branch end that git is still making, for a process that has been killed."""
        tip = self.tip(branch)
        try:
            self._mover.transact(branch, f"verify refs/heads/{branch}\0{tip or ''}\0")
        except TovioError:
            if self.tip(branch) == tip:
                raise

    def is_shallow(self) -> bool:
        return os.path.exists(os.path.join(self.common_directory, "shallow"))

    def is_ancestor(self, older: str, newer: str) -> bool:
        """Whether the first commit is an ancestor of the second. It is False if this clone lacks either."""
        return older == newer or self.git.succeeds("merge-base", "--is-ancestor", older, newer)

    def merge_bases(self, one: str, other: str) -> list[str]:
        return self.git.run("merge-base", "--all", one, other, no=(1,)).split()

    def renames(self, old: str, new: str) -> dict[str, str]:
        """The files that git takes to have been renamed between two trees or commits: each new path, by its old one."""
        flags = "-r", "-z", "--name-status", "--find-renames", "-l7000", "--diff-filter=R"  # the limit of git's merges
        fields = self.git.run("diff-tree", *flags, old, new).split("\0")
        return dict(zip(fields[1::3], fields[2::3], strict=True))

    def index(self) -> dict[str, Entry]:
        """The work tree's index, without paths that are in the middle of a merge."""
        rows = (row.partition("\t") for row in self.git.run("ls-files", "--stage", "-z").split("\0"))
        return {path: Entry(*facts.split()[:2]) for facts, _, path in rows if facts.endswith(" 0")}

    def work_trees(self) -> list[dict[str, str]]:
        """Each work tree's `worktree` (its directory), `HEAD` and, unless it is detached, `branch`."""
        records = self.git.run("worktree", "list", "--porcelain", "-z").split("\0\0")
        return [dict(line.partition(" ")[::2] for line in record.split("\0")) for record in records if record]

    def work_tree_folders(self) -> list[str]:
        """The real path of each work tree, found without starting git."""
        marks = [self.common_directory, *map(decode, self._in_each_work_tree("gitdir"))]
        return [
            os.path.realpath(os.path.dirname(m)) for m in marks if os.path.basename(m) == ".git" and os.path.isabs(m)
        ]

    def checked_out_at(self, branch: str) -> str | None:
        """The work tree that is on the branch. `update-ref` would move the branch regardless."""
        ref = f"refs/heads/{branch}"
        # Each commit asks this, so git is started only if a HEAD file could mean yes. Reftables leave a stub there.
        if not any(head.endswith((encode(ref), b"/.invalid")) for head in self._in_each_work_tree("HEAD")):
            return None
        return next((tree["worktree"] for tree in self.work_trees() if tree.get("branch") == ref), None)

    def is_in_use(self, branch: str) -> bool:
        """Whether it is checked out, or being rebased: `git rebase --abort` would undo a move of it."""
        rebased = self._in_each_work_tree("rebase-merge/head-name", "rebase-apply/head-name")
        return encode(f"refs/heads/{branch}") in rebased or bool(self.checked_out_at(branch))

    def _in_each_work_tree(self, *files: str) -> Iterator[bytes]:
        linked = os.path.join(self.common_directory, "worktrees")
        names = os.listdir(linked) if os.path.isdir(linked) else []
        for folder in (self.common_directory, *(os.path.join(linked, name) for name in names)):
            for name in files:
                with suppress(FileNotFoundError, NotADirectoryError), open(os.path.join(folder, name), "rb") as file:
                    yield file.read().strip()
