"""The patterns of `.gitignore` and `.gitattributes`, as gitignore(5) describes them. Git matches bytes, so we do too.

An agent can write these files. So each search between two stars is an atomic group, and no pattern takes long.
"""

from __future__ import annotations

import re
import string
from functools import cached_property

_TOKEN = re.compile(rb"\*+|\\.|\[[!^]?+\]?+(?:\[:\w+:\]|\\.|[^\]])*+\]|.", re.DOTALL)
_BRACKET_ITEM = re.compile(rb"\[:(\w+):\]|\\?(.)(?:-\\?(.))?", re.DOTALL)
_CLASSES = {
    b"alnum": string.ascii_letters + string.digits,
    b"alpha": string.ascii_letters,
    b"blank": " \t",
    b"cntrl": "".join(map(chr, [*range(32), 127])),
    b"digit": string.digits,
    b"graph": "".join(map(chr, range(33, 127))),
    b"lower": string.ascii_lowercase,
    b"print": "".join(map(chr, range(32, 127))),
    b"punct": string.punctuation,
    b"space": " \t\n\r",
    b"upper": string.ascii_uppercase,
    b"xdigit": string.hexdigits,
}
_NEVER, _DIRECTORIES = b"(?!)", b"(?:[^/]*+/)*?"


class Pattern:
    """One pattern, without the `!` that negates it."""

    def __init__(self, text: bytes, ignore_case: bool = False) -> None:
        self.source = text
        self._only_directories = text.endswith(b"/")
        self.is_anchored = b"/" in text.removesuffix(b"/")
        self.text = text.removesuffix(b"/").removeprefix(b"/")
        self._flags = re.IGNORECASE if ignore_case else re.NOFLAG
        # Most paths lack this text, which spares compiling most of a long file.
        self._needed = max(re.split(rb"(?s)[\[\\].*|[*?/]", self.text), key=len).lower()

    def matches(self, path: bytes, is_directory: bool = False) -> bool:
        """The path starts at the directory of the file that the pattern is in."""
        if self._needed not in path.lower() or (self._only_directories and not is_directory):
            return False
        return bool(self._expression.fullmatch((path if self.is_anchored else path.rpartition(b"/")[2]) + b"/"))

    @cached_property
    def _expression(self) -> re.Pattern[bytes]:
        names: list[list[bytes]] = [[]]
        for token in _TOKEN.findall(self.text):
            if token in (b"/", b"\\/"):
                names.append([])
            else:
                names[-1].append(token)
        runs = [b""]  # what lies between each `**` and the next
        for name in names:
            if len(name) == 1 and name[0].startswith(b"**"):
                runs.append(b"[^/]*+/" if name is names[-1] else b"")
            else:
                runs[-1] += _translate(name) + b"/"
        return re.compile(_joined(runs, _DIRECTORIES), self._flags)


def _translate(name: list[bytes]) -> bytes:
    parts = [b""]  # what lies between each star and the next
    for token in name:
        if token.startswith(b"*"):
            parts.append(b"")
        elif token in (b"[", b"\\"):  # nothing closes or follows it
            parts[-1] += _NEVER
        else:
            parts[-1] += b"[^/]" if token == b"?" else _bracket(token) if token[:1] == b"[" else re.escape(token[-1:])
    return _joined(parts, b"[^/]*?")


def _joined(parts: list[bytes], gap: bytes) -> bytes:
    """Each inner part is taken at the first place where it fits, which is as good as any later one."""
    first, *rest = parts
    return first + b"".join(b"(?>%s%s)" % (gap, part) for part in rest[:-1]) + (gap + rest[-1] if rest else b"")


def _bracket(token: bytes) -> bytes:
    is_negated = token[1:2] in (b"!", b"^")
    members: set[int] = set()
    for name, first, last in _BRACKET_ITEM.findall(token[1 + is_negated : -1]):
        if name and name not in _CLASSES:
            return _NEVER
        members.update(_CLASSES[name].encode() if name else [first[0], *range(first[0], (last or first)[0] + 1)])
    return b"(?!/)[%s%s]" % (b"^" * is_negated, b"".join(b"\\x%02x" % byte for byte in sorted(members)))
