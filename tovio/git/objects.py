"""Git's formats for trees and commits. No I/O."""

import re
import time
from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import starmap
from typing import NamedTuple

from tovio.errors import TovioError
from tovio.git.process import decode, encode

TREE, FILE, EXECUTABLE, SYMLINK, SUBMODULE = "40000", "100644", "100755", "120000", "160000"
_KINDS = {TREE: "directory", SYMLINK: "symlink", SUBMODULE: "submodule"}
_CACHED_ROWS = 2**14  # each version of a directory has nearly all the rows of the one before


class Entry(NamedTuple):
    """What a name in a tree stands for."""

    mode: str
    oid: str

    @property
    def kind(self) -> str:
        return _KINDS.get(self.mode, "file")


class Commit(NamedTuple):
    oid: str
    tree: str
    parents: list[str]
    author: str
    time: int
    message: str
    raw: bytes


def parse_commit(oid: str, raw: bytes) -> Commit:
    headers, _, message = raw.partition(b"\n\n")
    # Git reads the tree and the parents from the first lines only.
    an_id = rb"[0-9A-Fa-f]{%d}\b" % len(oid)
    if not (links := re.match(rb"tree %b(?:\nparent %b)*+(?!\nparent )" % (an_id, an_id), headers)):
        raise TovioError("git", command="cat-file", problem=f"{oid} is not a well-formed commit")
    tree, *parents = links[0].decode().lower().split()[1::2]
    author = re.search(rb"\nauthor (.*?) ?<[^\n]*> (\d{1,11}) ", headers)
    name, seconds = (author[1].decode(errors="replace"), int(author[2])) if author else ("", 0)
    return Commit(oid, tree, parents, name, seconds, message.decode(errors="replace"), raw)


def format_commit(tree: str, parents: Iterable[str], name: str, address: str, message: str) -> bytes:
    """A commit that one person makes now."""
    person = person_now(name, address)
    return commit_bytes(tree, parents, person, person, message)


def commit_bytes(tree: str, parents: Iterable[str], author: str, committer: str, message: str) -> bytes:
    links = [f"tree {tree}", *(f"parent {parent}" for parent in parents)]
    return encode("\n".join([*links, f"author {author}", f"committer {committer}", "", message]))


def person_now(name: str, address: str) -> str:
    return f"{name} <{address}> {int(time.time())} +0000"


def author_of(commit: Commit) -> str | None:
    """The author's name, address and time, as the commit's header has them."""
    author = re.search(rb"\nauthor (.*)", commit.raw.partition(b"\n\n")[0])
    return decode(author[1]) if author else None


def without_git_signature(raw: bytes) -> bytes:
    """A commit as it was before git signed it with GPG or SSH."""
    headers, blank, message = raw.partition(b"\n\n")
    return re.sub(rb"\ngpgsig(?:-sha256)? .*(?:\n .*)*", b"", headers, count=1) + blank + message


def parse_tree(raw: bytes, oid_size: int) -> dict[str, Entry]:
    return dict(map(_parse_row, re.findall(rb"(?s)[0-7]{1,7} [^\0]+\0.{%d}" % oid_size, raw)))


def format_tree(entries: Mapping[str, Entry]) -> bytes:
    return b"".join([row for _, row in sorted(starmap(_format_row, entries.items()))])


@lru_cache(_CACHED_ROWS)
def _parse_row(row: bytes) -> tuple[str, Entry]:
    label, _, oid = row.partition(b"\0")
    mode, _, name = label.partition(b" ")
    return decode(name), Entry(_as_git_reads(mode), oid.hex())


@lru_cache(_CACHED_ROWS)
def _format_row(name: str, entry: Entry) -> tuple[bytes, bytes]:
    """The row, after what it is sorted by: git orders a directory as if its name ended in a slash."""
    return encode(name + "/" * (entry.mode == TREE)), encode(f"{entry.mode} {name}\0") + bytes.fromhex(entry.oid)


@lru_cache(maxsize=16)
def _as_git_reads(mode: bytes) -> str:
    """Old and hand-made trees have modes such as 100664 or 040000."""
    bits = int(mode, 8)
    regular = EXECUTABLE if bits & 0o100 else FILE
    return {0o10: regular, 0o12: SYMLINK, 0o04: TREE}.get(bits >> 12 & 0o17, SUBMODULE)
