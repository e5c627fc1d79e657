"""Finds the known name of which another is likely a misspelling. It loads only when a config has an unknown name."""

from __future__ import annotations

from bisect import bisect
from difflib import SequenceMatcher
from unicodedata import normalize

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

_FEW = 200  # names, with each of which a misspelling is compared
_NEIGHBOURS = 12


class Vocabulary:
    """Some known names. Looking one up takes about as long however many they are."""

    def __init__(self, names: Iterable[object]) -> None:
        self._names = {name.lower(): name for name in names if isinstance(name, str)}
        is_large = len(self._names) > _FEW
        self._by_start = sorted(self._names) if is_large else []
        self._by_end = sorted(name[::-1] for name in self._by_start)

    def candidates(self, name: str) -> list[str]:
        """The known names that are worth comparing with this one."""
        return [self._names[spelling] for spelling in self._candidates(name.lower())]

    def _candidates(self, spelling: str) -> Iterable[str]:
        """A misspelling leaves the start or the end of a name alone, so it sorts near that name by one of the two."""
        if not self._by_start:
            return self._names
        return [*_around(spelling, self._by_start), *(end[::-1] for end in _around(spelling[::-1], self._by_end))]

    def nearest(self, name: str, cutoff: float = 0.65) -> str | None:
        """The known name that is most like this one, if `difflib` rates their likeness at `cutoff` or more."""
        spelling = normalize("NFKC", name[:100]).lower()
        matcher = SequenceMatcher(b=spelling)
        bounds = []
        for candidate in self._candidates(spelling):
            matcher.set_seq1(candidate)
            if matcher.real_quick_ratio() >= cutoff:
                bounds.append((matcher.quick_ratio(), candidate))
        # The true ratio is slow, and never above the quick one, so most candidates need none.
        best = cutoff, ""
        for bound, candidate in sorted(bounds, reverse=True):
            if (bound, candidate) <= best:
                break
            matcher.set_seq1(candidate)
            best = max(best, (matcher.ratio(), candidate))
        return self._names[best[1]] if best[1] else None

    def slip_of(self, name: str) -> str | None:
        """The known name that is one slip of the fingers away: a letter too many, too few, wrong or swapped.

        It is stricter than `nearest`, for where any name may be right. Case, plurals and word separators are no slips.
        """
        written = _letters(name)
        near = {_letters(each): each for each in self.candidates(name) if abs(len(each) - len(name)) < 3}
        if not near.keys().isdisjoint((written, f"{written}s", written.removesuffix("s"))):
            return None
        return next((each for letters, each in near.items() if len(letters) > 3 and _is_slip(written, letters)), None)


def _around(spelling: str, ordered: list[str]) -> list[str]:
    position = bisect(ordered, spelling)
    return ordered[max(position - _NEIGHBOURS, 0) : position + _NEIGHBOURS]


def _letters(name: str) -> str:
    return "".join(filter(str.isalpha, name.lower()))


def _is_slip(written: str, meant: str) -> bool:
    while written and written[0] == meant[:1]:
        written, meant = written[1:], meant[1:]
    return meant in (written[1:], written[1::-1] + written[2:]) or meant[1:] in (written, written[1:])
