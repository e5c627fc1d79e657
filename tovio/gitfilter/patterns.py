"""A policy's globs as git's attribute patterns and pathspecs, which match bytes and know nothing of Unicode."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable
from functools import cache

from mcpcore.enforcement import fold_case, fold_name, split_glob
from tovio.errors import TovioError
from tovio.git.process import encode

_MAX_LINE = 2048  # git ignores a longer line
_USUAL = " -}"  # printable ASCII, without the `~` of short names
_SHORT_NAMES = b"*~[0-9]", b"*~[0-9].*", b"*~[0-9][ :]*"  # SECRET~1
_ENDINGS = b":*", b"[. ]", b"[. ]*[. ]", b"[. ]*:*"  # what Windows drops from a name


def line(glob: str, pattern: bytes, attributes: bytes) -> bytes:
    quoted = re.sub(rb'["\\]|[^ -~]', lambda match: b"\\%03o" % match[0][0], pattern)
    text = b"%s %s\n" % (b'"%s"' % quoted if quoted != pattern or b" " in pattern else pattern, attributes)
    if len(text) >= _MAX_LINE:
        raise TovioError("too-large", what=f"The glob `{glob}`", limit="what git's attributes can hold")
    return text


def covering_patterns(glob: str) -> tuple[list[bytes], list[bytes]]:
    """Patterns that miss no path of the glob's, and take in a few more: for its usual spellings, and for odd ones."""
    usual, odd = b"", []
    for name in _names(glob):
        pattern = _name_pattern(name, map(_either_case, name))
        if name not in ("*", "**"):
            spellings = [*(pattern + ending for ending in _ENDINGS), *_SHORT_NAMES, *_with_odd_characters(name)]
            odd += [b"%s/%s" % (usual, spelling) for spelling in spellings]
        usual += b"/" + pattern
    return _with_contents([usual]), _with_contents(odd)


def close_patterns(glob: str) -> list[bytes]:
    """Patterns for the glob in any case, which take in no other path that is ASCII."""
    names = _names(glob)

    def spell(wide: tuple[int, int] | None) -> bytes:
        """Git's `?` is one byte, so each in turn stands for a longer character, and the others then for anything."""
        marks = dict.fromkeys(places, b"*" if wide else b"?") | {wide: b"[\xc2-\xf4]*"}
        return b"".join(
            b"/" + _name_pattern(name, (marks.get((n, i)) or _either_case(c) for i, c in enumerate(name)))
            for n, name in enumerate(names)
        )

    places = [(n, i) for n, name in enumerate(names) for i, character in enumerate(name) if character == "?"]
    return _with_contents(map(spell, [None, *places]))


def pathspecs(globs: Iterable[str]) -> list[str]:
    """Pathspecs that miss no path of the globs', so that git can leave out most others before Python looks at them."""
    return [*sorted({f":(icase)*{_telling_word(glob)}*" for glob in globs}), f"*[!{_USUAL}]*"]


def could_match(globs: list[str], paths: Iterable[str]) -> list[str]:
    """Leaves out most of the globs that match none of the paths, which is quicker than compiling them."""
    if re.search(f"[^{_USUAL}]", text := "/".join(paths)):
        return globs
    text = text.lower()
    return [glob for glob in globs if _telling_word(glob) in text]


def _telling_word(glob: str) -> str:
    """A word that every path of the glob's has, in some case, if all its characters are `_USUAL`."""
    return max(re.findall("[a-z0-9]+", "/".join(_names(glob))), key=len, default="")


def _names(glob: str) -> list[str]:
    names = [fold_name(name) for name in split_glob(glob)]
    while names[-1:] == ["**"]:
        names.pop()
    return names


def _name_pattern(name: str, parts: Iterable[bytes]) -> bytes:
    return b"**" if name == "**" else re.sub(rb"(?<!\\)\*+", b"*", b"".join(parts))


def _with_contents(stems: Iterable[bytes]) -> list[bytes]:
    """A glob covers what is below a directory that it matches. A pattern does not."""
    return [pattern for stem in stems for pattern in (stem, stem + b"/**") if pattern]


def _either_case(character: str) -> bytes:
    """Git matches bytes, and `?` is one byte; so of a character beyond ASCII only the last byte is asked for."""
    if character in "*?":
        return b"*"
    if not character.isascii():
        parts = {part for form in _spellings(character) for part in (form[-1], *unicodedata.normalize("NFD", form))}
        return b"*[%s]" % bytes(sorted({encode(part)[-1] for part in parts if not part.isascii()}))
    if character.isalpha():
        return f"[{character}{character.upper()}]".encode()
    return (f"\\{character}" if character in "[]" else character).encode()


def _with_odd_characters(name: str) -> list[bytes]:
    """Patterns for names with a character that is invisible, or folds to some of this name's: `ß`, the Kelvin sign."""
    letters = unicodedata.normalize("NFD", name)
    is_partial = "*" in name or "?" in name  # then a wildcard may stand for the rest of what the character folds to
    last_bytes: dict[bytes, bytes] = {}
    for character, folded in _odd_characters():
        if folded in letters or ((is_partial or not folded.isascii()) and not set(folded).isdisjoint(letters)):
            last_bytes[character[:-1]] = last_bytes.get(character[:-1], b"") + character[-1:]
    return [b"*%s[%s]*" % pair for pair in last_bytes.items()]


@cache
def _odd_characters() -> list[tuple[bytes, str]]:
    """Each character that is not a usual spelling of what it folds to, and that in NFD."""
    changeable = (
        character
        for character in map(chr, range(0x80, 0x2FA20))  # no later character has a case or a decomposition
        if character.swapcase() != character
        or character.casefold() != character
        or not unicodedata.is_normalized("NFC", character)
        or unicodedata.category(character) == "Cf"
    )
    return [
        (character.encode(), unicodedata.normalize("NFD", folded))
        for character in changeable
        if len(folded := fold_case(character)) != 1 or folded.isascii() or character not in _spellings(folded)
    ]


def _spellings(character: str) -> set[str]:
    return {character, character.lower(), character.upper(), character.title()}
