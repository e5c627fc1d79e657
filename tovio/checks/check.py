"""A check's definition, and where a clone keeps its checks."""

from __future__ import annotations

import json
from typing import NamedTuple

from tovio.errors import TovioError, require_format
from tovio.git.repository import Repository

FORMAT = "tovio-check-v1"


class Check(NamedTuple):
    name: str
    command: list[str]
    mounts: list[str]  # relative to the root if they lie in the work tree
    timeout: int  # in seconds
    required: bool
    sandbox: list[str] | None  # the human's own command, which stands in for bubblewrap
    search_path: str  # the human's PATH, since an MCP client starts its servers with another
    tovio_home: str  # where the human's keys are, which a server is not told either


def all_checks(repo: Repository) -> dict[str, Check]:
    """This clone's checks, by name."""
    checks = {}
    for (row,) in repo.db.execute("SELECT value FROM settings WHERE name GLOB 'check *' ORDER BY name"):
        stored = json.loads(row)
        require_format(stored.pop("version"), FORMAT)
        checks[stored["name"]] = Check(**stored)
    return checks


def find_check(repo: Repository, name: str) -> Check:
    checks = all_checks(repo)
    if name not in checks:
        raise TovioError("no-check", name=name[:100], checks=list(checks) or "none")
    return checks[name]


def save_check(repo: Repository, check: Check) -> None:
    repo.db.set(f"check {check.name}", json.dumps({"version": FORMAT, **check._asdict()}))


def delete_check(repo: Repository, check: Check) -> None:
    repo.db.execute("DELETE FROM settings WHERE name = ?", f"check {check.name}")
