"""The hooks that keep a protected file from being committed in clear.

The filter sees only what git reads from the work tree. `git mv`, `git cherry-pick`, `git am` and
`git checkout OLD -- FILE` all put a blob under a policy without it.
"""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path

from tovio.core.attributes import DRIVER
from tovio.core.git import encode
from tovio.core.paging import Json
from tovio.core.repository import Repository
from tovio.core.trust import BRANCH

# Unlike pre-commit, the first is seldom taken, runs for a merge, a cherry-pick and a rebase, and ignores --no-verify.
_HOOKS = "prepare-commit-msg", "pre-applypatch"
_CHECK = f"{DRIVER} check"
_MARK = b"#!/bin/sh\n# Written by `tovio init`."
_SCRIPT = f""" Python is started only for a protected file, or news of the trust branch.
if git diff --cached --name-only | git check-attr --all --stdin | grep -q ': tovio$' ||
    git for-each-ref --no-merged=refs/heads/{BRANCH} 'refs/remotes/*/{BRANCH}' 2>/dev/null | grep -q .
then
    exec {_CHECK}
fi
"""


def install(repo: Repository) -> Json:
    """A hook of someone else's is left alone. Then there is a warning, unless it runs the check too."""
    _, *elsewhere = reversed(repo.git.run("config", "--type=path", "--get-all", "core.hooksPath").split("\n"))
    own = Path(repo.common_directory, "hooks")
    with suppress(OSError):  # which the warning covers
        own.mkdir(exist_ok=True)
        for hook in (own / name for name in _HOOKS):
            if not os.path.lexists(hook) or _text(hook).startswith(_MARK):
                hook.write_bytes(_MARK + encode(_SCRIPT))
                hook.chmod(0o755)
    active = Path(repo.root, elsewhere[0]) if elsewhere else own
    if b"tovio.drivers check" in _text(active / _HOOKS[0]):
        return {}
    risk = "a file that `git mv` or a cherry-pick puts under a policy can be committed in clear"
    return {"hook": f"Have your {_HOOKS[0]} hook run `{_CHECK}`. Until it does, {risk}."}


def _text(hook: Path) -> bytes:
    return hook.read_bytes() if hook.is_file() else b""
