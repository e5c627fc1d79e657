"""Git's formats for trees and commits. No I/O."""

import re
import time
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

from tovio.core.git import decode, encode

TREE, FILE, EXECUTABLE, SYMLINK, SUBMODULE = "40000", "100644", "100755", "120000", "160000"
_KINDS = {TREE: "directory", SYMLINK: "symlink", SUBMODULE: "submodule"}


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
    tree, *parents = decode(re.split(rb"\n(?!parent )", headers, maxsplit=1)[0]).split()[1::2]
    author = re.search(rb"\nauthor (.*?) ?<[^\n]*> (\d{1,11}) ", headers)
    name, seconds = (author[1].decode(errors="replace"), int(author[2])) if author else ("", 0)
    return Commit(oid, tree, parents, name, seconds, message.decode(errors="replace"), raw)


def format_commit(tree: str, parents: Iterable[str], name: str, address: str, message: str) -> bytes:
    person = f"{name} <{address}> {int(time.time())} +0000"
    headers = [f"tree {tree}", *(f"parent {parent}" for parent in parents), f"author {person}", f"committer {person}"]
    return encode("\n".join([*headers, "", message]))


def parse_tree(raw: bytes, oid_size: int) -> dict[str, Entry]:
    entries = re.findall(rb"(?s)([0-7]{1,7}) ([^\0]+)\0(.{%d})" % oid_size, raw)
    return {decode(name): Entry(_as_git_reads(mode), oid.hex()) for mode, name, oid in entries}


@lru_cache(maxsize=16)
def _as_git_reads(mode: bytes) -> str:
    """Old and hand-made trees have modes such as 100664 or 040000."""
    bits = int(mode, 8)
    regular = EXECUTABLE if bits & 0o100 else FILE
    return {0o10: regular, 0o12: SYMLINK, 0o04: TREE}.get(bits >> 12 & 0o17, SUBMODULE)


def format_tree(entries: Mapping[str, Entry]) -> bytes:
    # Git orders a directory as if its name ended in a slash.
    rows = sorted((encode(name + "/" * (entry.mode == TREE)), entry) for name, entry in entries.items())
    return b"".join(
        [b"%s %s\0%s" % (mode.encode(), name.removesuffix(b"/"), bytes.fromhex(oid)) for name, (mode, oid) in rows]
    )
