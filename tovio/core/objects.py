"""Git's object and pack formats (gitformat-pack). No I/O."""

from __future__ import annotations

import re
import time
import zlib
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from tovio.core.git import decode, encode

TREE, FILE, EXECUTABLE, SYMLINK, SUBMODULE = "40000", "100644", "100755", "120000", "160000"
_KINDS = {TREE: "directory", SYMLINK: "symlink", SUBMODULE: "submodule"}
_PACK_TYPES = {"commit": 1, "tree": 2, "blob": 3}
_AUTHOR = re.compile(rb"^author (.*?) ?<[^\n]*> (\d{1,11}) ", re.MULTILINE)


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
    author = _AUTHOR.search(headers)
    name, seconds = (author[1].decode(errors="replace"), int(author[2])) if author else ("", 0)
    return Commit(oid, tree, parents, name, seconds, message.decode(errors="replace"), raw)


def format_commit(tree: str, parents: Iterable[str], name: str, address: str, message: str) -> bytes:
    person = f"{name} <{address}> {int(time.time())} +0000"
    headers = [f"tree {tree}", *(f"parent {parent}" for parent in parents), f"author {person}", f"committer {person}"]
    return encode("\n".join([*headers, "", message]))


def parse_tree(raw: bytes, oid_size: int) -> dict[str, Entry]:
    entries = re.findall(rb"(?s)0*([0-7]+) ([^\0]+)\0(.{%d})" % oid_size, raw)
    return {decode(name): Entry(mode.decode(), oid.hex()) for mode, name, oid in entries}


def format_tree(entries: Mapping[str, Entry]) -> bytes:
    # Git orders a directory as if its name ended in a slash.
    rows = sorted((encode(name + "/" * (entry.mode == TREE)), entry) for name, entry in entries.items())
    return b"".join(
        [b"%s %s\0%s" % (mode.encode(), name.removesuffix(b"/"), bytes.fromhex(oid)) for name, (mode, oid) in rows]
    )


class Batch:
    """New objects, held in memory until the repository writes them all at once."""

    def __init__(self, algorithm: str) -> None:
        self._algorithm = algorithm
        self.objects: dict[str, tuple[str, bytes]] = {}

    def add(self, kind: str, data: bytes) -> str:
        oid = self._hash(b"%s %d\0" % (kind.encode(), len(data)) + data).hex()
        self.objects[oid] = kind, data
        return oid

    def pack(self) -> bytes:
        parts = [b"PACK", (2).to_bytes(4), len(self.objects).to_bytes(4)]
        for kind, data in self.objects.values():
            header, size = bytearray([_PACK_TYPES[kind] << 4 | len(data) & 15]), len(data) >> 4
            while size:
                header[-1] |= 128
                header.append(size & 127)
                size >>= 7
            parts += [bytes(header), zlib.compress(data, 0)]  # git compresses each object again as it stores it
        body = b"".join(parts)
        return body + self._hash(body)

    def _hash(self, data: bytes) -> bytes:
        import hashlib  # it loads a second OpenSSL, which a server that only reads never needs

        return hashlib.new(self._algorithm, data).digest()
