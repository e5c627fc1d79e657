"""What kind of thing some bytes are."""

from __future__ import annotations

import codecs
from contextlib import suppress
from typing import TypeVar

from tovio.git.objects import Entry

Content = bytes | bytearray  # plaintext is kept in a bytearray, so that it can be zeroed
_Bytes = TypeVar("_Bytes", bound=Content)

LFS_POINTER_SIZES = range(120, 1024)  # the specification keeps a pointer under 1,024 bytes
_LFS_OPENING = b"version https://git-lfs.github.com/spec/v1\n"
_WIDE_ENCODINGS = "utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be"  # the first mark begins like the third


def kind_of(entry: Entry, content: Content) -> str:
    """`file`, `symlink`, `submodule` or `lfs-pointer`."""
    is_pointer = len(content) in LFS_POINTER_SIZES and content.startswith(_LFS_OPENING)
    return "lfs-pointer" if is_pointer and entry.kind == "file" else entry.kind


def is_binary(content: Content) -> bool:
    return b"\0" in content[:8000]  # git's own test


def is_utf8(content: Content) -> bool:
    try:
        return content.isascii() or bool(content.decode())
    except UnicodeDecodeError:
        return False


def wide_encoding(content: Content) -> str | None:
    """The form of UTF-16 or UTF-32 that the content's byte order mark names, if it is valid in that."""
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)):
        for encoding in _WIDE_ENCODINGS:
            with suppress(UnicodeDecodeError):
                if content.decode(encoding).startswith("\ufeff"):
                    return encoding
    return None


def as_utf8(content: _Bytes) -> _Bytes | bytes:
    """Marked UTF-16 or UTF-32 as UTF-8, and anything else as it is."""
    return content.decode(encoding).encode() if (encoding := wide_encoding(content)) else content


def as_text(content: Content) -> str:
    """Text to be shown, with `\\xe9` for each byte that is not UTF-8."""
    return content.decode(errors="backslashreplace")
