"""The hooks that keep a protected file from being committed in clear.

The filter sees only what git reads from the work tree. `git mv`, `git cherry-pick`, `git am` and
`git checkout OLD -- FILE` all put a blob under a policy without it.

A hook is one line, which never changes and can go in anyone's own. It runs a script that is ours to rewrite.
"""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path

from tovio.aliases import Json
from tovio.git.process import encode
from tovio.git.repository import Repository
from tovio.gitfilter.attributes import driver
from tovio.trust.branch import BRANCH
from tovio.trust.crypto import random_id

# Unlike pre-commit, the first is seldom taken, runs for a merge, a cherry-pick and a rebase, and ignores --no-verify.
_HOOKS = "prepare-commit-msg", "pre-applypatch"
_NAME = "tovio-check"
_PATH = f'"$(git rev-parse --git-common-dir)/{_NAME}"'
_LINE = f'check={_PATH}; test ! -e "$check" || "$check" || exit'
_HOOK = f"#!/bin/sh\n{_LINE}\n".encode()
# It runs no program but git, which is the only one that git puts on a hook's PATH.
_SCRIPT = f"""#!/bin/sh
# Written by `tovio init`. Python is started only for a protected file, or for policies that were fetched.
check() {{
    {driver("check")}
}}
case $(git diff --cached --name-only --no-renames --diff-filter=d | git check-attr --all --stdin) in
    *": tovio"*) check
esac
for tip in $(git for-each-ref --format='%(objectname)' --no-merged=refs/heads/{BRANCH} \\
    'refs/remotes/*/{BRANCH}' 2>/dev/null)
do
    if git grep --quiet --fixed-strings '"globs": [' "$tip" --; then check; fi
done
"""


def install(repo: Repository) -> Json:
    """A hook of someone else's is left alone. Then there is a warning, unless git runs the check too."""
    _write_program(Path(repo.common_directory, _NAME), encode(_SCRIPT))
    own = Path(repo.common_directory, "hooks")
    with suppress(OSError):  # which the warning covers
        own.mkdir(exist_ok=True)
        for name in _HOOKS:
            if not os.path.lexists(own / name):
                _write_program(own / name, _HOOK)
    _, *elsewhere = reversed(repo.git.run("config", "--type=path", "--get-all", "core.hooksPath").split("\n"))
    active = Path(repo.root, elsewhere[0]) if elsewhere else own
    missing = [name for name in _HOOKS if _NAME.encode() not in _text(active / name)]
    if _configure(repo, missing):
        return {}
    risk = "a file that `git mv` or a cherry-pick puts under a policy can be committed in clear"
    return {"hook": f"Add the line `{_LINE}` to your {' and '.join(missing)} hook. Until then, {risk}."}


def remove(repo: Repository) -> None:
    """A hook that someone has added to stays. Without the script, our line in it does nothing."""
    _configure(repo, [])
    Path(repo.common_directory, _NAME).unlink(missing_ok=True)
    for name in _HOOKS:
        if _text(hook := Path(repo.common_directory, "hooks", name)) == _HOOK:
            hook.unlink()


def _configure(repo: Repository, names: list[str]) -> bool:
    """Name these hooks in git's configuration, and say whether that serves: only a recent git looks there."""
    repo.git.succeeds("config", "--local", "--remove-section", "hook.tovio")
    if not names:
        return True
    repo.git.run("config", "--local", "hook.tovio.command", _PATH)
    for name in names:
        repo.git.run("config", "--local", "--add", "hook.tovio.event", name)
    return repo.git.succeeds("hook", "list", names[0])


def _write_program(path: Path, text: bytes) -> None:
    """In one step, since a commit may be running it."""
    if _text(path) != text:
        draft = path.with_suffix(f".{random_id()}")
        draft.write_bytes(text)
        draft.chmod(0o755)
        draft.replace(path)


def _text(hook: Path) -> bytes:
    return hook.read_bytes() if hook.is_file() else b""
