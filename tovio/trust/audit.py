"""The audit log: each entry is signed by the agent that it is about, and holds the hash of the one before."""

from __future__ import annotations

import json
import re
import time
from typing import Any

from tovio.errors import TovioError, require_format
from tovio.git.repository import Repository
from tovio.trust.crypto import KeyPair, canonical, digest, is_signed
from tovio.trust.tokens import timestamp

FORMAT = "tovio-audit-v1"


def append(repo: Repository, keys: KeyPair, **facts: object) -> None:
    """Returns only once the entry is on disk."""
    with repo.db.transaction():
        count, previous = _head(repo)
        chained = {"version": FORMAT, "number": count + 1, "previous": previous, "key": keys.signing_key}
        entry = canonical({**chained, "time": timestamp(time.time()), **facts})
        repo.db.execute("INSERT INTO audit VALUES (?, ?, ?)", count + 1, entry, keys.sign(FORMAT, entry.encode()))
        repo.db.set("audit", f"{count + 1} {digest(entry.encode())}")


def read_log(repo: Repository) -> dict[str, Any]:
    """Every entry, checked, and the hash of the last."""
    with repo.db.transaction():
        rows = repo.db.execute("SELECT CAST(entry AS BLOB), signature FROM audit ORDER BY number")
        lanes = dict(repo.db.execute("SELECT key, lane FROM tokens"))
        head = _head(repo)
    entries, previous = [], ""
    for number, (text, signature) in enumerate(rows, 1):
        try:
            entry = json.loads(text)
            is_authentic = is_signed(entry["key"], FORMAT, text, signature) and lanes[entry["key"]] == entry["lane"]
        except (ValueError, KeyError, TypeError, RecursionError):
            is_authentic = False
        if not is_authentic:
            raise TovioError("audit-broken", entry=number, problem="is not what its agent signed")
        require_format(entry.get("version"), FORMAT)
        if (entry.get("number"), entry.get("previous")) != (number, previous):
            raise TovioError("audit-broken", entry=number, problem="is missing, or the one before it was replaced")
        previous = digest(text)
        entries.append({k: v for k, v in entry.items() if k not in ("version", "previous", "key")})
    if head != (len(entries), previous):
        raise TovioError("audit-broken", entry=head[0], problem="was the last one written, but the log ends elsewhere")
    return {"entries": entries, "head": previous or None, "verified": True}


def _head(repo: Repository) -> tuple[int, str]:
    """The number and hash of the last entry, kept apart from the log so that losing its end shows."""
    count, _, previous = str(repo.db.setting("audit") or "0").partition(" ")
    if not re.fullmatch("[0-9]{1,18}", count):
        raise TovioError(
            "audit-broken", entry="?", problem="was the last one written, but the record of that is damaged"
        )
    return int(count), previous
