"""The order of checks: 1 validity, 2 path scope, 3 operation, 4 policy. A step runs only if all before it passed."""

from __future__ import annotations

from os import PathLike

from mcpcore.enforcement.denial import Denied
from mcpcore.enforcement.globs import Prohibition, as_tuple
from mcpcore.enforcement.grant import Grant
from mcpcore.enforcement.paths import is_normal, normalize, relative_readings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping, Sequence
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
    """

    def __init__(
        self,
        *chain: Grant,
        now: float | None = None,
        roots: Sequence[str | PathLike[str]] | PathLike[str] = (),
        protected: str | Iterable[str] = (),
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
        self._roots = (roots,) if isinstance(roots, str | PathLike) else roots
        globs = as_tuple(protected)
        self._protected = Prohibition([*globs, *relative_readings(globs, *self._roots)])

    def authorize(self, needs: Access, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """Steps 2 to 4 for a tool's arguments. Returns them with the normalised paths that were checked."""
        checked = dict(arguments)
        paths: list[str] = []
        places: list[str] = []
        for name in needs.arguments:
            value = arguments.get(name)
            if value is not None:
                several = isinstance(value, list | tuple)
                normal = [normalize(path, *self._roots) for path in (value if several else [value])]
                checked[name] = normal if several else normal[0]
                (paths if name in needs.paths else places).extend(normal)
        if needs.paths and all(arguments.get(name) is None for name in needs.arguments):
            paths.append("")  # a tool that is given no path at all can only work on the whole
        self._decide(needs.operations, paths, places)
        return checked

    def check(self, path: str, *operations: str) -> str:
        """Steps 2 to 4 for a path as a person wrote it. Returns the normalised path, which is the one to use."""
        normal = normalize(path, *self._roots)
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

    def in_scope(self, path: str) -> bool:
        """Step 2 alone, for a path that the tool found."""
        return all(grant.scope.matches(path) for grant in self.chain) and is_normal(path)

    def reaches(self, directory: str) -> bool:
        """Whether anything at or under the directory could be in scope. If not, a walk can skip it."""
        return all(grant.scope.reaches(directory) for grant in self.chain) and is_normal(directory)

    def check_policy(self, path: str, operations: Sequence[str]) -> None:
        """Step 4, for subclasses: raise `Denied("policy", path=path)`. Called only once steps 1 to 3 have passed."""

    def _decide(self, operations: Sequence[str], paths: Sequence[str], places: Sequence[str] = ()) -> None:
        for path in paths:
            if not self.in_scope(path):
                raise Denied("out-of-scope", path=path)
        for place in places:
            if not self.reaches(place):
                raise Denied("out-of-scope", path=place)
        for operation in operations:
            if operation not in self.operations:
                raise Denied("operation", operation=operation)
        for path in (*paths, *places):
            if location := self._protected.match(path):
                raise Denied("protected", path=path, location=location)
        for path in paths:
            self.check_policy(path, operations)


def admit(facts: Grant | Permit | None, now: float | None = None) -> Permit:
    """Step 1, on what a guard returned. Anything but a grant or a permit is a denial."""
    if isinstance(facts, Permit):
        return facts
    if isinstance(facts, Grant):
        return Permit(facts, now=now)
    raise Denied("invalid")
