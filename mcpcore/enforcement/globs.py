"""Sets of paths, written as globs: read narrowly for what is granted, and widely for what is prohibited.

A glob is anchored at the root and covers everything below what it matches, as if it ended in `**`. So between two
stars the leftmost match is always as good as any other, and every search here is an atomic group that is never
re-entered: matching costs at most the glob's length times the path's.
"""

from __future__ import annotations

import re
from functools import cached_property, lru_cache

from mcpcore.enforcement.paths import CONTROL_CHARACTER, compose, fold, fold_case, fold_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    Names = tuple[str, ...]
    Reading = Callable[[str], str]  # one name of a glob -> a regular expression for it and the "/" after it

MAX_GLOB_LENGTH = 512
MAX_GLOBS = 256
_OTHER_SYNTAX = re.compile(r"\{[^{},]*,[^{}]*\}|(?:^|/)\*\*\.\w")


class InvalidGlob(ValueError):
    """A glob that names no place inside the root, or is past a limit."""


def as_tuple(names: str | Iterable[str]) -> tuple[str, ...]:
    """One name or several, so that a lone string is never read letter by letter."""
    return (names,) if isinstance(names, str) else tuple(names)


class _Globs:
    def __init__(self, globs: str | Iterable[str]) -> None:
        self.globs = as_tuple(globs)
        self._parsed = tuple(map(split_glob, self.globs))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({list(self.globs)})"


class Scope(_Globs):
    """The paths that at most `MAX_GLOBS` globs grant. They are compared as NFC text, with exact case."""

    def __init__(self, globs: str | Iterable[str]) -> None:
        super().__init__(globs)
        if len(self.globs) > MAX_GLOBS:
            raise InvalidGlob(f"There are more than {MAX_GLOBS} globs.")
        self._match = _compile(self._parsed, _translate).match

    def matches(self, path: str) -> bool:
        """Whether a normalised path is in the scope. If it is a directory, so is all that lies below it."""
        return self._match(_subject(compose(path))) is not None

    def reaches(self, directory: str) -> bool:
        """Whether the directory, or anything that could lie below it, is in the scope."""
        return _compile(tuple(map(_head, self._parsed)), _on_the_way).match(_subject(compose(directory))) is not None

    def contains(self, other: Scope) -> bool:
        """Whether each of the other's globs provably lies inside one of these."""
        match = _compile(self._parsed, _containing).match
        return all(match(_subject("/".join(names).replace("**", "\0"))) for names in other._parsed)

    def overlaps(self, other: Scope) -> bool:
        """Whether some path could be in both."""
        return _overlap(self._parsed, other._parsed)


class Prohibition(_Globs):
    """The paths that any number of globs prohibit, in every spelling that macOS or Windows takes for the same name."""

    def __init__(self, globs: str | Iterable[str]) -> None:
        super().__init__(globs)
        # Read literally these would protect next to nothing, and nobody would notice.
        if misleading := next(filter(_OTHER_SYNTAX.search, self.globs), None):
            raise InvalidGlob(
                f"In {misleading!r}, write each of `{{a,b}}` as a glob of its own, and `**.x` as `**/*.x`."
            )
        self._folded = tuple(tuple(map(fold_name, names)) for names in self._parsed)

    @cached_property
    def _patterns(self) -> tuple[re.Pattern[str], re.Pattern[str]]:
        return _compile(self._folded, _widely), _compile(self._parsed, _translate)

    def match(self, path: str) -> str | None:
        """A glob that covers a normalised path, as it was written, or None."""
        wide, exact = self._patterns
        # Folding changes lengths and cuts names short, so the spellings before it are tried as well.
        found = (
            wide.match(_subject(fold(path)))
            or wide.match(_subject(fold_case(path)))
            or exact.match(_subject(compose(path)))
        )
        return self.globs[found.lastindex - 1] if found and found.lastindex else None

    def matches(self, path: str) -> bool:
        """Whether any glob covers a normalised path."""
        return self.match(path) is not None

    def overlaps(self, other: Prohibition) -> bool:
        """Whether some path could be in both."""
        return _overlap(self._folded, other._folded) or _overlap(self._parsed, other._parsed)


@lru_cache(maxsize=1024)
def split_glob(glob: str) -> Names:
    """The names of a glob as it is matched: in NFC, with no empty name or `.`, and with `a**b` read as `a*b`."""
    if len(glob) > MAX_GLOB_LENGTH:
        raise InvalidGlob(f"A glob is longer than {MAX_GLOB_LENGTH} characters.")
    names = [name for name in compose(glob).replace("\\", "/").split("/") if name not in ("", ".")]
    if not glob or CONTROL_CHARACTER.search(glob) or not all(name.strip(". ") for name in names):
        raise InvalidGlob(f"The glob {glob!r} is empty, or holds `..` or a control character.")
    return tuple(name if name == "**" else re.sub(r"\*+", "*", name) for name in names)


def _subject(path: str) -> str:
    return path + "/" if path else ""


def _head(names: Names) -> Names:
    return names[: names.index("**")] if "**" in names else names


@lru_cache(maxsize=256)
def _compile(globs: tuple[Names, ...], reading: Reading) -> re.Pattern[str]:
    """One expression for several globs, in which the group that matched tells which glob did."""
    alternatives = []
    for names in globs:
        runs = [""]
        for name in names:
            if name == "**":
                runs.append("")
            else:
                runs[-1] += reading(name)
        alternatives.append(runs[0] + "".join(f"(?>(?:[^/]*+/)*?{run})" for run in runs[1:] if run) + "()")
    return re.compile("|".join(alternatives) or "(?!)")


def _translate(name: str, one: str = "[^/]", run: str = "[^/]", literal: Callable[[str], str] = re.escape) -> str:
    """The expression for one name, given what `?`, each character of a `*`, and any other character stand for."""
    first, *rest = ["".join(one if c == "?" else literal(c) for c in part) for part in (name + "/").split("*")]
    return first + "".join(f"(?>{run}*?{part})" for part in rest)


def _on_the_way(name: str) -> str:
    return rf"(?:\Z|{_translate(name)})"


def _containing(name: str) -> str:
    """Matches another glob's text, with NUL for its `**`: a wildcard takes in only wildcards that are no wider."""
    return _translate(name, one=r"[^/*\0]", run=r"[^/\0]")


def _widely(name: str) -> str:
    """The name, or a short name that Windows could make for it: `GIT~1`, or `GI7EBA~1` after several collisions."""
    stem, dot, extension = name.lstrip(".").rpartition(".")
    if not dot:
        stem, extension = extension, ""
    stem = re.sub(r"[+,;=\[\]]", "_", re.sub("[. ]", "", stem))
    hashed = _shorten(stem, 2) + "[0-9a-f]{4}"
    ending = r"\." + _shorten(extension, 3) if extension else r"(?:\.[^/]*)?" if "*" in name else ""
    is_short = r"(?=[^/.]{1,6}~\d(?:\.[^/.]{1,3})?/)"
    return rf"(?>{_translate(name)}|{is_short}(?:{_shorten(stem, 6)}|{hashed})~\d{ending}/)"


def _shorten(part: str, length: int) -> str:
    """The expression for the first characters of a name, of which nothing is known after a wildcard."""
    known, *unknown = re.split("[*?]", part[:length])
    return re.escape(known) + ("[^/]*" if unknown else "")


def _overlap(ours: tuple[Names, ...], theirs: tuple[Names, ...]) -> bool:
    # Past its first `**`, a glob can be satisfied further down any path, so only the names before it can clash.
    return any(all(map(_names_overlap, _head(one), _head(other))) for one in ours for other in theirs)


def _names_overlap(one: str, other: str) -> bool:
    if "*" in one and "*" in other:
        # The stars can take in each other's middles, which leaves the two ends to agree.
        ends = [(one, other), (one[::-1], other[::-1])]
        pairs = (pair for a, b in ends for pair in zip(a.partition("*")[0], b.partition("*")[0], strict=False))
        return all(a == b or "?" in (a, b) for a, b in pairs)
    pattern, text = (one, other) if "*" in one else (other, one)
    return _compile(((pattern,),), _meeting).match(text + "/") is not None


def _meeting(name: str) -> str:
    """Matches the text of another name that has no star, and whose `?` can be any character."""
    return _translate(name, literal=lambda c: c if c == "/" else f"[?{re.escape(c)}]")
