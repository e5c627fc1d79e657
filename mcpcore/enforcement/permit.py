"""The order of checks: 1 validity, 2 path scope, 3 operation, 4 policy. A step runs only if all before it passed."""

from __future__ import annotations

import os
from enum import Enum
from os import PathLike

from mcpcore.enforcement.denial import Denied
from mcpcore.enforcement.globs import Prohibition, Scope, as_tuple
from mcpcore.enforcement.grant import Grant
from mcpcore.enforcement.paths import is_normal, normalize, relative_readings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping, Sequence
    from typing import Any


class Access:
    """What a tool needs: each of the operations, on each path among its arguments.

    Args:
        paths: The arguments that hold a path, or a list of them, that must be in scope.
        under: The arguments that hold a place to look under, or a list of them. It is enough that something there
            could be in scope, so the tool must ask its permit about whatever it finds.
    """

    def __init__(self, *operations: str, paths: str | Iterable[str] = (), under: str | Iterable[str] = ()) -> None:
        self.operations = operations
        self.paths = as_tuple(paths)
        self.under = as_tuple(under)
        self.arguments = self.paths + self.under


class Permit:
    """The authority of one call: what every grant of a chain allows. Making one is step 1, and raises `Denied`.

    Subclass it to add policies (`check_policy`), or to carry your own state to the tool.

    Args:
        chain: The caller's grant and each one that it derives from.
        now: The time, in seconds. Needed if any grant expires.
        roots: The absolute spellings of the root, so that an absolute path inside it is understood.
        protected: Globs of locations that no grant opens. They may begin with one of the `roots`.
        sensitive: Globs of locations that a `read_scope` does not open, so that only `scope` does.
        resolve: A function like `os.path.realpath`. With it, the place to which a path really leads must pass every
            step too. Paths are taken to lie under the first root, or else under ".". A server passes this in for you.
    """

    _injected_as = "permit"  # how a function's parameter is known to want one, without an import of this class

    def __init__(
        self,
        *chain: Grant,
        now: float | None = None,
        roots: Sequence[str | PathLike[str]] | PathLike[str] = (),
        protected: str | Iterable[str] = (),
        sensitive: str | Iterable[str] = (),
        resolve: Callable[[str], str] | None = None,
    ) -> None:
        if not chain:
            raise Denied("invalid")
        if any(grant.revoked for grant in chain):
            raise Denied("revoked")
        for grant in chain:
            if grant.expires_at is not None:
                if now is None:
                    raise TypeError("A grant that expires needs the time: Permit(grant, now=time.time())")
                if not now < grant.expires_at:
                    raise Denied("expired")
        self.chain = chain
        self.operations = frozenset.intersection(*[grant.operations for grant in chain])
        self.privileges = frozenset.intersection(*[grant.privileges for grant in chain])
        self.roots = (roots,) if isinstance(roots, str | PathLike) else roots
        self._protected = self._prohibition(protected)
        self._sensitive = self._prohibition(sensitive)
        self._resolve = resolve

    def _prohibition(self, globs: str | Iterable[str]) -> Prohibition:
        globs = as_tuple(globs)
        return Prohibition([*globs, *relative_readings(globs, *self.roots)])

    def authorize(self, needs: Access, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """Steps 2 to 4 for a tool's arguments. Returns them with the normalised paths that were checked.

        A path is a string, a `Path` or a member of an enum, and it keeps its type. So does a collection of paths.
        """
        checked = dict(arguments)
        paths: list[str] = []
        places: list[str] = []
        for name in needs.arguments:
            value = arguments.get(name)
            if value is not None:
                several = type(value) in (list, tuple, set, frozenset)
                given = list(value) if several else [value]
                normal = [normalize(_text_of(path), *self.roots) for path in given]
                respelled = list(map(_respelled, given, normal))
                checked[name] = type(value)(respelled) if several else respelled[0]
                (paths if name in needs.paths else places).extend(normal)
        if needs.paths and all(arguments.get(name) is None for name in needs.arguments):
            paths.append("")  # a tool that is given no path at all can only work on the whole
        self._decide(needs.operations, paths, places)
        return checked

    def check(self, path: str, *operations: str) -> str:
        """Steps 2 to 4 for a path as a person wrote it. Returns the normalised path, which is the one to use."""
        normal = normalize(path, *self.roots)
        self._decide(operations, [normal])
        return normal

    def require(self, *operations: str, paths: Sequence[str] = ()) -> None:
        """Steps 2 to 4 for paths that the tool found. They name real files, so they are taken as they are spelled."""
        self._decide(operations, as_tuple(paths))

    def allows(self, path: str, *operations: str) -> bool:
        """Whether `require` would pass for one path."""
        try:
            self._decide(operations, [path])
        except Denied:
            return False
        return True

    def in_scope(self, path: str, *operations: str) -> bool:
        """Step 2 alone, for a path that the tool found. A `read_scope` counts only if you name operations that read."""
        try:
            return bool(self._locate(Scope.matches, path, operations))
        except Denied:
            return False

    def reaches(self, directory: str, *operations: str) -> bool:
        """Whether anything at or under the directory could be in scope. If not, a walk can skip it.

        A `read_scope` counts only if you name operations that read.
        """
        try:
            return bool(self._locate(Scope.reaches, directory, operations))
        except Denied:
            return False

    def is_sensitive(self, path: str) -> bool:
        """Whether a `read_scope` is not enough for the path. A subclass may judge by more than `sensitive`."""
        return self._sensitive.matches(path)

    def check_policy(self, path: str, operations: Sequence[str]) -> None:
        """Step 4, for subclasses: raise `Denied("policy", path=path)`. Called only once steps 1 to 3 have passed."""

    def _decide(self, operations: Sequence[str], paths: Sequence[str], places: Sequence[str] = ()) -> None:
        files: list[tuple[str, str]] = []
        directories: list[tuple[str, str]] = []
        for given, test, found in (paths, Scope.matches, files), (places, Scope.reaches, directories):
            for path in given:
                if not (reals := self._locate(test, path, operations)):
                    raise Denied("out-of-scope", path=path)  # never the link's target, which the caller may not know
                found += [(path, real) for real in reals]
        for operation in operations:
            if operation not in self.operations:
                raise Denied("operation", operation=operation)
        for path, real in files + directories:
            if location := self._protected.match(real):
                raise Denied("protected", path=path, location=location)
        for _, real in files:
            self.check_policy(real, operations)

    def _locate(self, test: Callable[[Scope, str], bool], path: str, operations: Sequence[str]) -> list[str]:
        """The path and the places that it leads to, if all pass the test of scope. Otherwise nothing."""
        if not self._passes(test, path, operations):
            return []
        targets = self._targets(path)
        if targets and self._passes(Scope.matches, path, operations):
            test = Scope.matches  # a link in scope must not lead to a place that is only on the way
        return [path, *targets] if all(self._passes(test, each, operations) for each in targets) else []

    def _passes(self, test: Callable[[Scope, str], bool], path: str, operations: Sequence[str]) -> bool:
        for grant in self.chain:
            if not test(grant.scope, path):
                wider = grant.scope_for(operations)
                if wider is grant.scope or not test(wider, path) or self.is_sensitive(path):
                    return False
        return is_normal(path)

    def _targets(self, path: str) -> list[str]:
        """Where symbolic links lead the path, if elsewhere.

        Opening a path follows a link at its end, and deleting or renaming it does not, so both places count.
        """
        if self._resolve is None or not path:
            return []
        folder, _, name = path.rpartition("/")
        try:
            root = self._resolve(os.fspath(self.roots[0]) if self.roots else ".")
            entry = os.path.join(self._resolve(os.path.join(root, folder)), name)
            reals = dict.fromkeys([entry, self._resolve(entry)])
        except OSError:
            raise Denied("broken-link", path=path) from None
        prefix = os.path.join(root, "")
        if not all(os.path.join(real, "").startswith(prefix) for real in reals):
            raise Denied("outside-root", path=path)
        return [target for real in reals if (target := real[len(prefix) :].replace(os.sep, "/")) != path]


def _text_of(path: Any) -> object:
    if isinstance(path, Enum):
        return path.value
    return os.fspath(path) if isinstance(path, PathLike) else path


def _respelled(path: Any, normal: str) -> object:
    if _text_of(path) == normal:
        return path
    if isinstance(path, Enum):  # which cannot be given another spelling
        raise Denied("malformed-path")
    return type(path)(normal)


def admit(
    facts: Grant | Permit | None, now: float | None = None, resolve: Callable[[str], str] | None = None
) -> Permit:
    """Step 1, on what a guard returned. Anything but a grant or a permit is a denial.

    A permit that has no `resolve` of its own is given this one.
    """
    if isinstance(facts, Permit):
        facts._resolve = facts._resolve or resolve
        return facts
    if isinstance(facts, Grant):
        return Permit(facts, now=now, resolve=resolve)
    raise Denied("invalid")
