"""Telling git which paths go through our filter, in `info/attributes`, which no commit can override.

A path that git's patterns miss would be committed in clear, so they take in every spelling that a policy does. They
take in a few odd names besides, which the filter, judging by the policy itself, passes through unchanged.
"""

from __future__ import annotations

import os
import re
import shlex
import sys
import unicodedata
from collections.abc import Container, Iterable
from functools import cache
from pathlib import Path

from mcpcore.enforcement import fold_case, fold_name, split_glob
from tovio.errors import TovioError
from tovio.git.process import encode
from tovio.git.repository import Repository
from tovio.trust.branch import Trust
from tovio.trust.crypto import canonical, digest, random_id

_GONE = "tovio: The Python that protected files need has gone. Install TOVIO, and run `tovio init` here again."
# Git starts this for each side of each file, once the filter has opened it. Text without a NUL is not sealed, and
# needs no Python to be shown.
_SHOW_TEXT = r"""{ tr -d '\000' <"$1" | cmp -s - "$1"; } 2>/dev/null && exec cat <"$1"; """
_BEGIN, _END = b"# BEGIN tovio", b"# END tovio\n"
_ATTRIBUTES = b"filter=tovio diff=tovio merge=tovio -text -ident !eol !working-tree-encoding"
_MAX_LINE = 2048  # git ignores a longer line
_SHORT_NAMES = b"*~[0-9]", b"*~[0-9].*", b"*~[0-9][ :]*"  # SECRET~1
_ENDINGS = b":*", b"[. ]", b"[. ]*[. ]", b"[. ]*:*"  # what Windows drops from a name


def driver(command: str) -> str:
    """A shell command for git to run in the work tree, whose files must never be imported: -P sees to that."""
    python = shlex.quote(sys.executable.replace(os.sep, "/"))
    return f"test -x {python} || echo {shlex.quote(_GONE)} >&2; exec {python} -P -m tovio.drivers {command}"


def configure(repo: Repository) -> None:
    """Define the filter and the two drivers."""
    settings = {
        "filter.tovio.process": driver("filter"),
        "filter.tovio.required": "true",
        "diff.tovio.textconv": _SHOW_TEXT + driver("diff"),
        "merge.tovio.driver": driver("merge").replace("%", "%%") + " %O %A %B %P",
    }
    for name, value in settings.items():
        repo.git.run("config", "--local", name, value)


def refresh(repo: Repository, trust: Trust) -> None:
    """Keep our block last in the file, and true to the policies."""
    globs, retired = trust.filtered, sorted(set(trust.filtered).difference(trust.protected))
    opening = b"%s %s\n" % (_BEGIN, digest(canonical([globs, retired]).encode()).encode())
    text = _read(repo)
    if globs and not (opening in text and text.endswith(_END)):
        configure(repo)
        _replace_block(repo, text, [opening, *lines_for(globs, retired), _END])


def remove(repo: Repository) -> None:
    """Undo `refresh` and `configure`."""
    if _BEGIN in (text := _read(repo)):
        _replace_block(repo, text, [])
    for section in "filter.tovio", "diff.tovio", "merge.tovio":
        repo.git.succeeds("config", "--local", "--remove-section", section)


def _file(repo: Repository) -> Path:
    return Path(repo.common_directory, "info", "attributes")


def _read(repo: Repository) -> bytes:
    return _file(repo).read_bytes() if _file(repo).exists() else b""


def _replace_block(repo: Repository, text: bytes, block: list[bytes]) -> None:
    path, theirs = _file(repo), re.sub(rb"(?ms)^%s.*?^%s" % (_BEGIN, _END), b"", text)
    path.parent.mkdir(exist_ok=True)
    with open(draft := f"{path}.{random_id()}", "wb") as file:
        file.writelines([theirs.removesuffix(b"\n") + b"\n" * bool(theirs), *block])
        file.flush()
        os.fsync(file.fileno())
    os.replace(draft, path)


def lines_for(globs: Iterable[str], retired: Container[str] = ()) -> list[bytes]:
    lines = []
    for glob in globs:
        usual, *odd = _patterns(glob)
        unexported = b" export-ignore" * (glob not in retired)  # `git archive` would filter plaintext into a release
        for stem, attributes in (usual, _ATTRIBUTES + unexported), *((stem, _ATTRIBUTES) for stem in odd):
            for pattern in filter(None, (stem, stem + b"/**")):
                quoted = re.sub(rb'["\\]|[^ -~]', lambda match: b"\\%03o" % match[0][0], pattern)
                lines.append(b'"%s" %s\n' % (quoted, attributes))
                if len(lines[-1]) >= _MAX_LINE:
                    raise TovioError("too-large", what=f"The glob `{glob}`", limit="what git's attributes can hold")
    return list(dict.fromkeys(lines))


def _patterns(glob: str) -> list[bytes]:
    """The glob in its usual spellings, and then each way in which the first oddly spelled name could be so."""
    names = list(split_glob(glob))
    while names[-1:] == ["**"]:
        names.pop()
    usual, odd = b"", []
    for name in names:
        folded = fold_name(name)
        pattern = b"**" if name == "**" else re.sub(rb"(?<!\\)\*+", b"*", b"".join(map(_either_case, folded)))
        if name.strip("*"):
            spellings = [*(pattern + ending for ending in _ENDINGS), *_SHORT_NAMES, *_with_odd_characters(folded)]
            odd += [b"%s/%s" % (usual, spelling) for spelling in spellings]
        usual += b"/" + pattern
    return [usual, *odd]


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
