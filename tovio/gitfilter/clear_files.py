"""Finding protected files that are stored in clear. It needs no keys, so any clone can do it."""

from __future__ import annotations

from collections.abc import Iterable

from tovio.errors import TovioError
from tovio.git.objects import Entry
from tovio.git.repository import Repository
from tovio.git.tree import printable
from tovio.trust.branch import Trust
from tovio.trust.sealing import seal_of


def in_clear(repo: Repository, trust: Trust, files: Iterable[tuple[str, Entry | None]]) -> list[str]:
    """Those of the files that a policy covers, and that are neither empty nor wholly sealed."""
    return [
        printable(path)
        for path, entry in files
        if entry and entry.kind == "file" and trust.policy_for(path) and _is_clear(repo.read(entry.oid))
    ]


def _is_clear(blob: bytes) -> bool:
    try:
        return bool(blob) and not seal_of(blob)
    except TovioError as error:  # text may have been typed into it
        if error.reason != "seal-broken":
            raise
        return True
