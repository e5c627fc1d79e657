"""Finding protected files that are stored in clear. It needs no keys, so any clone can do it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from tovio.errors import TovioError
from tovio.git.objects import Entry
from tovio.git.repository import Repository
from tovio.git.tree import Tree, changed_by, printable
from tovio.trust.branch import Trust
from tovio.trust.sealing import seal_of


def in_clear(repo: Repository, trust: Trust, files: Iterable[tuple[str, Entry | None]]) -> list[str]:
    """Those of the files that a policy covers, and that are neither empty nor wholly sealed."""
    return [
        printable(path)
        for path, entry in files
        if entry and entry.kind == "file" and trust.policy_for(path) and _is_clear(repo.read(entry.oid))
    ]


def clear_file_problems(repo: Repository, trust: Trust, bases: Iterable[str]) -> Iterator[str]:
    """What `verify` says of clear files: at HEAD, at the bases' tips, and in the commits between them and HEAD."""
    if not trust.policies:
        return
    head = repo.resolve("HEAD")
    tips = {tip: base for base in bases if (tip := repo.tip_anywhere(base))}
    found: dict[str, str] = {}
    for tip, name in (tips | ({head: "HEAD"} if head else {})).items():
        found |= dict.fromkeys(in_clear(repo, trust, Tree(repo, repo.tree_of(tip)).walk()), name)
    for oid in repo.git.lines("rev-list", "--no-merges", head, "--not", *tips, "--") if head and tips else ():
        for path in in_clear(repo, trust, ((path, new) for path, _, new in changed_by(repo, oid))):
            found.setdefault(path, f"commit {oid[:12]}")
    for path, place in found.items():
        yield f"{place} has the protected file `{path}` in clear: seal it with `tovio init`, and change the secret"


def _is_clear(blob: bytes) -> bool:
    try:
        return bool(blob) and not seal_of(blob)
    except TovioError as error:  # text may have been typed into it
        if error.reason != "seal-broken":
            raise
        return True
