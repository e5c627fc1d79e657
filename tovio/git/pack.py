"""Storing a batch of new objects as a pack, without deltas (gitformat-pack)."""

import hashlib
import os
import stat
import struct
import zlib
from bisect import bisect_right
from contextlib import suppress

from tovio.git.loose import Batch

_TYPES = {b"commit": 1, b"tree": 2, b"blob": 3}
_SMALL_OFFSETS = 2**31


def store_pack(batch: Batch, directory: str) -> str:
    """Store the batch under the objects' directory. Returns its `.keep` file, for the caller to remove."""
    pack, rows = bytearray(struct.pack(">4sII", b"PACK", 2, len(batch.objects))), []
    for oid, whole in batch.objects.items():
        label, _, data = whole.partition(b"\0")
        entry = _header(_TYPES[label.split()[0]], len(data)) + zlib.compress(data, zlib.Z_BEST_SPEED)
        rows.append((bytes.fromhex(oid), zlib.crc32(entry), len(pack)))
        pack += entry
    checksum = hashlib.new(batch.algorithm, pack).digest()
    index = _index(sorted(rows)) + checksum
    index += hashlib.new(batch.algorithm, index).digest()
    stem, mode = os.path.join(directory, "pack", f"pack-{checksum.hex()}"), stat.S_IMODE(os.stat(directory).st_mode)
    with suppress(FileExistsError):
        os.mkdir(os.path.dirname(stem))
    for suffix, content in (".keep", b"tovio\n"), (".pack", pack + checksum), (".idx", index):
        draft = f"{stem}.{os.urandom(8).hex()}"  # not `tmp_`, which `git prune` would delete under us
        with open(draft, "xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        os.chmod(draft, mode & 0o644)
        os.replace(draft, stem + suffix)
    return f"{stem}.keep"


def _header(kind: int, size: int) -> bytes:
    """The type and the size's low four bits, then seven bits a byte. A high bit says that more follows."""
    header, size = bytearray([kind << 4 | size & 15]), size >> 4
    while size:
        header[-1] |= 128
        header.append(size & 127)
        size >>= 7
    return bytes(header)


def _index(rows: list[tuple[bytes, int, int]]) -> bytes:
    first_bytes, large, offsets = [oid[0] for oid, _, _ in rows], list[int](), []
    for _, _, offset in rows:
        offsets.append(offset if offset < _SMALL_OFFSETS else _SMALL_OFFSETS + len(large))
        large += [offset] * (offset >= _SMALL_OFFSETS)
    fan_out = struct.pack(">4s257I", b"\xfftOc", 2, *(bisect_right(first_bytes, byte) for byte in range(256)))
    tables = struct.pack(f">{2 * len(rows)}I{len(large)}Q", *(crc for _, crc, _ in rows), *offsets, *large)
    return b"".join([fan_out, *(oid for oid, _, _ in rows), tables])
