"""Telling git which paths go through our filter, in `info/attributes`, which no commit can override.

A path that git's patterns miss would be committed in clear, so they take in every spelling that a policy does. They
take in a few odd names besides, which the filter, judging by the policy itself, passes through unchanged.
"""

from __future__ import annotations

import os
import re
import shlex
import sys
from collections.abc import Container, Iterable

from tovio.git.repository import Repository
from tovio.gitfilter.patterns import covering_patterns, line
from tovio.permissions import read_file, replace_file, set_mode, set_modes, shared_mode
from tovio.trust.branch import Trust
from tovio.trust.crypto import canonical, digest

_GONE = "tovio: The Python that protected files need has gone. Install TOVIO, and run `tovio init` here again."
# Git starts this for each side of each file, once the filter has opened it. Text that has no NUL and no seal's header
# needs no Python to be shown.
_SHOW_TEXT = (
    r"""{ ! grep -q ^tovio-sealed- "$1" && tr -d '\000' <"$1" | cmp -s - "$1"; } 2>/dev/null && exec cat <"$1"; """
)
_SETUP = "tovio-setup-v3"  # a clone whose block is of another version has its filter and hooks set up again
_BEGIN, _END = b"# BEGIN tovio", b"# END tovio\n"
_ATTRIBUTES = b"filter=tovio diff=tovio merge=tovio -text -ident !eol !working-tree-encoding"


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


def refresh(repo: Repository, trust: Trust) -> bool:
    """Keeps our block last in the file, and true to the policies. Returns whether it had to be written."""
    globs, retired = trust.filtered, sorted(set(trust.filtered).difference(trust.protected))
    opening = b"%s %s\n" % (_BEGIN, digest(canonical([_SETUP, globs, retired]).encode()).encode())
    text = _read(repo)
    if not globs or (opening in text and text.endswith(_END)):
        return False
    configure(repo)
    _replace_block(repo, text, [opening, *lines_for(globs, retired), _END])
    return True


def is_filtering(repo: Repository) -> bool:
    """Whether this clone has ever had a policy."""
    return _BEGIN in _read(repo)


def share(repo: Repository) -> None:
    """Gives our files the repository's mode, which may have been changed since they were made."""
    mode = _mode(repo)
    set_modes(os.path.dirname(repo.db.path), mode)
    if is_filtering(repo):
        set_mode(_file(repo), mode)


def remove(repo: Repository) -> None:
    """Undo `refresh` and `configure`."""
    if _BEGIN in (text := _read(repo)):
        _replace_block(repo, text, [])
    for section in "filter.tovio", "diff.tovio", "merge.tovio":
        repo.git.succeeds("config", "--local", "--remove-section", section)


def _mode(repo: Repository) -> int:
    return shared_mode(repo.git.run("config", "core.sharedRepository", no=(1,)))


def _file(repo: Repository) -> str:
    return os.path.join(repo.common_directory, "info", "attributes")


def _read(repo: Repository) -> bytes:
    return read_file(_file(repo))


def _replace_block(repo: Repository, text: bytes, block: list[bytes]) -> None:
    path, theirs = _file(repo), re.sub(rb"(?ms)^%s.*?^%s" % (_BEGIN, _END), b"", text)
    replace_file(path, b"".join([theirs.removesuffix(b"\n") + b"\n" * bool(theirs), *block]), _mode(repo))


def lines_for(globs: Iterable[str], retired: Container[str] = ()) -> list[bytes]:
    lines = []
    for glob in globs:
        usual, odd = covering_patterns(glob)
        unexported = b" export-ignore" * (glob not in retired)  # `git archive` would filter plaintext into a release
        lines += [line(glob, pattern, _ATTRIBUTES + unexported) for pattern in usual]
        lines += [line(glob, pattern, _ATTRIBUTES) for pattern in odd]
    return list(dict.fromkeys(lines))
