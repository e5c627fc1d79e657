"""What `git add` would do with a file in a tree that has no work tree: ignore it, filter it, or convert its line ends.

Git can only answer that for a work tree or a commit, and only in a new process. No filter is ever run here.
"""

from __future__ import annotations

import codecs
import os
import re
from collections.abc import Callable
from typing import Any, TypeVar

from tovio.git import attributes
from tovio.git.attributes import Rule, State
from tovio.git.content import Content
from tovio.git.process import decode, encode
from tovio.git.repository import Repository
from tovio.git.tree import Tree
from tovio.git.wildmatch import Pattern

T = TypeVar("T")
IgnoreRule = tuple[Pattern, bool]  # and whether a match is ignored, which it is not after a `!`

_CONTROL_BYTES = bytes(byte for byte in [*range(32), 127] if byte not in b"\b\t\n\f\r\x1b")


class Settings:
    """The rules that are outside the tree: git's configuration, the files in `info/`, and the user's own files."""

    def __init__(self, repo: Repository) -> None:
        names = r"^core\.(autocrlf|ignorecase|excludesfile|attributesfile)$"
        rows = repo.git.run("config", "-z", "--get-regexp", names, no=(1,)).split("\0")
        config = {name: value if has_value else "true" for name, has_value, value in (r.partition("\n") for r in rows)}
        self.autocrlf, self.ignore_case = (
            config.get(f"core.{name}", "").lower() not in ("", "false", "no", "off", "0")
            for name in ("autocrlf", "ignorecase")
        )
        home = os.path.join(os.environ.get("XDG_CONFIG_HOME") or "~/.config", "git")
        self._paths = [
            os.path.join(repo.root, os.path.expanduser(path))
            for path in (
                os.path.join(repo.common_directory, "config"),
                os.path.join(repo.common_directory, "info", "exclude"),
                config.get("core.excludesfile", os.path.join(home, "ignore")),
                os.path.join(repo.common_directory, "info", "attributes"),
                config.get("core.attributesfile", os.path.join(home, "attributes")),
            )
        ]
        self._stamps = list(map(_stamp, self._paths))
        _, exclude, users_ignore, info, users_attributes = map(_read, self._paths)
        self.ignore_rules = _parse_ignore(users_ignore, self.ignore_case) + _parse_ignore(exclude, self.ignore_case)
        self.first_attributes = _parse_attributes(info, self.ignore_case)
        self.last_attributes = _parse_attributes(users_attributes, self.ignore_case)
        self.parsed: dict[tuple[object, str], list[Any]] = {}  # the files of trees, by parser and blob id

    def is_current(self) -> bool:
        return list(map(_stamp, self._paths)) == self._stamps


class AddRules:
    """The rules of one tree, which must not change while this is in use. `read` gives a blob's content."""

    def __init__(self, settings: Settings, tree: Tree, read: Callable[[str], bytes]) -> None:
        self._settings, self._tree, self._read = settings, tree, read
        self._stacks: dict[tuple[str, str], list[tuple[bytes, list[Any]]]] = {}

    def is_ignored(self, path: str) -> bool:
        """Whether the file, or a directory above it, is ignored."""
        names = path.split("/")
        return any(self._ignores("/".join(names[:n]), n < len(names)) for n in range(1, len(names) + 1))

    def attributes(self, path: str) -> dict[bytes, State]:
        settings, stack = self._settings, self._stack(attributes.FILE_NAME, _parse_attributes, path.rpartition("/")[0])
        if not (stack or settings.first_attributes or settings.last_attributes):
            return {}
        root = [rule for directory, rules in stack if not directory for rule in rules]
        macros = attributes.macros_of([*settings.last_attributes, *root, *settings.first_attributes])
        files = [(b"", settings.first_attributes), *stack, (b"", settings.last_attributes)]
        return attributes.attributes_of(encode(path), files, macros)

    def filter_of(self, path: str) -> str | None:
        name = self.attributes(path).get(b"filter")
        return decode(name) if isinstance(name, bytes) else None

    def converted(self, path: str, content: Content, tracked: Callable[[], Content]) -> Content:
        """The content as git would store it. `tracked` gives the version that git has now."""
        found = self.attributes(path)
        if found.get(b"ident") is True:
            content = re.sub(rb"\$Id:[^$\n]*+\$", b"$Id$", content)
        text = next((s for s in map(found.get, (b"text", b"crlf")) if s in (True, False, b"auto", b"input")), None)
        if text is None:
            text = found.get(b"eol") in (b"lf", b"crlf") or (self._settings.autocrlf and b"auto")
        if not text or b"\r\n" not in content:
            return content
        if text == b"auto" and (not _is_text(content) or (b"\r\n" in (old := tracked()) and _is_text(old))):
            return content
        return content.replace(b"\r\n", b"\n")

    def _ignores(self, path: str, is_directory: bool) -> bool:
        stack, name = self._stack(".gitignore", _parse_ignore, path.rpartition("/")[0]), encode(path)
        for directory, rules in [*stack, (b"", self._settings.ignore_rules)]:
            for pattern, is_ignored in reversed(rules):
                if pattern.matches(name[len(directory) :], is_directory):
                    return is_ignored
        return False

    def _stack(self, name: str, parse: Callable[[bytes, bool], list[T]], directory: str) -> list[tuple[bytes, list[T]]]:
        """The files of one name in a directory and above it, nearest first, each after its directory."""
        if (name, directory) not in self._stacks:
            prefix = f"{directory}/" if directory else ""
            entry, own = self._tree.file(prefix + name), []
            if entry and entry.kind == "file":
                if (parse, entry.oid) not in (parsed := self._settings.parsed):
                    parsed[parse, entry.oid] = parse(self._read(entry.oid), self._settings.ignore_case)
                own = [(encode(prefix), parsed[parse, entry.oid])]
            above = self._stack(name, parse, directory.rpartition("/")[0]) if directory else []
            self._stacks[name, directory] = own + above
        return self._stacks[name, directory]


def _parse_ignore(text: bytes, ignore_case: bool) -> list[IgnoreRule]:
    lines = (line.removesuffix(b"\r") for line in text.removeprefix(codecs.BOM_UTF8).split(b"\n"))
    trimmed = (_without_trailing_spaces(line) for line in lines if not line.startswith(b"#"))
    return [(Pattern(line.removeprefix(b"!"), ignore_case), not line.startswith(b"!")) for line in trimmed if line]


def _without_trailing_spaces(line: bytes) -> bytes:
    bare = line.rstrip(b" ")
    is_escaped = (len(bare) - len(bare.rstrip(b"\\"))) % 2
    return line[: len(bare) + is_escaped]


def _parse_attributes(text: bytes, ignore_case: bool) -> list[Rule]:
    """Leaves out the many lines for our own filter, since a policy alone decides how its files are stored."""
    return attributes.parse_rules(b"\n".join(n for n in text.split(b"\n") if b" filter=tovio " not in n), ignore_case)


def _is_text(content: Content) -> bool:
    """Git's test for `text=auto`: no NUL, no lone CR, and under one control byte for 128 printable ones."""
    if b"\0" in content or content.count(b"\r") != content.count(b"\r\n"):
        return False
    printable = len(content.translate(None, _CONTROL_BYTES + b"\r\n"))
    controls = len(content) - len(content.translate(None, _CONTROL_BYTES)) - content.endswith(b"\x1a")
    return printable >> 7 >= controls


def _stamp(path: str) -> object:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino


def _read(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError:  # git too goes on without it
        return b""
