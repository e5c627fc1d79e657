"""The one spelling of a path that gets checked, and the spellings that some file system takes for one name.

Everything here works on text. Whether a name is a symbolic link is for the caller to find out.
"""

from __future__ import annotations

import os
import re

from mcpcore.enforcement.denial import Denied

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Literal

MAX_PATH_LENGTH = 4096

CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_DRIVE = re.compile(r"[A-Za-z]:")
# HFS+ skips these when it compares names (Apple's Technical Note 1150).
_IGNORABLE = dict.fromkeys([*range(0x200C, 0x2010), *range(0x202A, 0x202F), *range(0x206A, 0x2070), 0xFEFF])


def normalize(path: object, *roots: str | os.PathLike[str]) -> str:
    """The path relative to the root, with `/` between names; the root itself is "". Raises `Denied`.

    `roots` are the absolute spellings of the root. Case and Unicode form are kept, so that the result still names
    the file that was meant.
    """
    text = _as_text(path)
    names = _resolve(text)
    if _is_absolute(text):
        names = _below(names, roots)
    # "./C:x" must not come out as a path that Windows would join to another drive.
    if names and (names[0] in ("..", "/") or _DRIVE.match(names[0])):
        raise Denied("outside-root", path=text)
    # Windows drops trailing dots and spaces, which would turn such a name into no name, or into "..".
    if not all(name.strip(". ") for name in names):
        raise Denied("malformed-path")
    return "/".join(names)


def is_normal(path: str) -> bool:
    """Whether the path is one that `normalize` could have returned."""
    try:
        return normalize(path) == path
    except Denied:
        return False


def relative_readings(globs: tuple[str, ...], *roots: str | os.PathLike[str]) -> list[str]:
    """What follows the root, for each glob that spells it out. Anchored at the root, such a glob would miss."""
    resolved = [_resolve(glob) for glob in globs if _is_absolute(glob)]
    return ["/".join(rest) for names in resolved if (rest := _below(names, roots)) and rest != names]


def compose(text: str) -> str:
    """The NFC form, in which scopes are compared."""
    return text if text.isascii() else _in_form("NFC", text)


def _in_form(form: Literal["NFC", "NFD"], text: str) -> str:
    import unicodedata

    return unicodedata.normalize(form, text)


def fold_case(text: str) -> str:
    """The text without case, Unicode form or invisible characters."""
    if text.isascii():
        return text.lower()
    # NTFS compares in upper case, macOS by case folding.
    return compose(_in_form("NFD", text.translate(_IGNORABLE)).casefold().upper().casefold())


def fold_name(name: str) -> str:
    """One name as `fold_case` gives it, and without the trailing dots and spaces that Windows drops."""
    return fold_case(name).rstrip(". ")


def fold(path: str) -> str:
    """A key that is equal for paths that macOS or Windows would take for the same file."""
    # On NTFS, "name:stream" is a part of the file "name".
    return "/".join([name.partition(":")[0].rstrip(". ") for name in fold_case(path).split("/")])


def _as_text(path: object) -> str:
    if not isinstance(path, str) or len(path) > MAX_PATH_LENGTH:
        raise Denied("malformed-path")
    try:
        # Escaped bytes may stand for a name that is not UTF-8, but must not be a second spelling of one that is.
        text = path.encode(errors="surrogateescape").decode(errors="surrogateescape")
    except UnicodeEncodeError:
        raise Denied("malformed-path") from None
    if CONTROL_CHARACTER.search(text):
        raise Denied("malformed-path")
    return text


def _is_absolute(text: str) -> bool:
    return text.startswith(("/", "\\")) or _DRIVE.match(text) is not None


def _resolve(text: str) -> list[str]:
    """The names along a path. A path from the top starts with "/", and one that climbs out with ".."."""
    text = text.replace("\\", "/")
    names = ["/"] if text.startswith("/") else []
    for name in text.split("/"):
        if name == ".." and names and names[-1] not in ("..", "/") and not _DRIVE.fullmatch(names[-1]):
            names.pop()
        elif name not in ("", "."):
            names.append(name)
    return names


def _below(names: list[str], roots: tuple[str | os.PathLike[str], ...]) -> list[str]:
    """What follows the first root that the absolute path lies in, or all of it if there is none."""
    for root in roots:
        prefix = _resolve(os.fspath(root))
        if list(map(_root_name, prefix)) == list(map(_root_name, names[: len(prefix)])):
            return names[len(prefix) :]
    return names


def _root_name(name: str) -> str:
    return name.upper() if _DRIVE.fullmatch(name) else compose(name)
