"""The hooks that check a commit and a push, and whether git would run them.

The filter sees only what git reads from the work tree at a protected path. `git mv`, `git cherry-pick`, `git am` and
`git checkout OLD -- FILE` put a blob under a policy without it, and `mv` takes plaintext out from under one.

A hook is one line, which can go in anyone's own. It runs a script that is ours to rewrite. A recent git also finds
hooks in its configuration, where `core.hooksPath` cannot displace them, so they are named there too. For an older one,
`monitor` stands in.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from contextlib import suppress

from tovio.aliases import Json
from tovio.errors import TovioError
from tovio.git.process import encode
from tovio.git.repository import Repository
from tovio.gitfilter import attributes, monitor
from tovio.permissions import inherit_mode, read_file, replace_file

# Unlike pre-commit, the first is seldom taken, runs for a merge, a cherry-pick and a rebase, and ignores --no-verify.
_COMMIT_HOOKS = "prepare-commit-msg", "pre-applypatch"
_PUSH_HOOK = "pre-push"
_NAME = "tovio-check"
_FIND = f'check="$(git rev-parse --git-common-dir)/{_NAME}"; test ! -e "$check" ||'
_LINE = f'{_FIND} . "$check"'
# What we write ourselves tries the usual place first, which spares git's commands a process.
_SHORTCUT = f'check="${{GIT_DIR:-.git}}/{_NAME}"; test -e "$check" || '
_SHEBANG = b"#!/bin/sh\n"
_OUR_HOOK = rb"%s(?:%s)?%s [^\n;]*\n" % (_SHEBANG, re.escape(_SHORTCUT.encode()), re.escape(_FIND.encode()))
_TEMPORARY = b" # until `tovio sync`\n"
_LFS = b'test ! -d "${check%/*}/lfs" || ! git lfs version >/dev/null 2>&1 || git lfs pre-push "$@"'
_PROGRAM_MODE = 0o755


def install(repo: Repository) -> Json:
    """Leaves someone else's hook alone. The result then says what to add to it, unless git runs the check anyway."""
    with open(os.path.join(os.path.dirname(__file__), "check.sh"), encoding="utf-8") as script:
        _write_program(_script(repo), encode(script.read().replace("@DRIVER@", attributes.driver('"$@"'))))
    with suppress(OSError):  # which the advice covers
        for name in _COMMIT_HOOKS:
            if not os.path.lexists(hook := _own(repo, name)):
                _write_program(hook, _SHEBANG + f"{_SHORTCUT}{_LINE}\n".encode())
    if not repo.git.run("config", "--local", f"hook.tovio-{_PUSH_HOOK}.event", no=(1,)):
        _unconfigure(repo)
        for name in *_COMMIT_HOOKS, _PUSH_HOOK:
            command = f'set -- --configured {name} "$@"; {_SHORTCUT}{_LINE}'
            repo.git.run("config", "--local", f"hook.tovio-{name}.command", command)
            repo.git.run("config", "--local", f"hook.tovio-{name}.event", name)
    if attributes.is_filtering(repo):
        back_up(repo)
    return {"hook": text} if (text := advice(repo)) else {}


def back_up(repo: Repository) -> None:
    """Keeps commits checked if the hooks are displaced. An older git needs the monitor for that, and no other does."""
    if _is_configured(repo, _COMMIT_HOOKS[0]):
        monitor.remove(repo)
    else:
        monitor.install(repo, _SHORTCUT + _LINE)


def remove(repo: Repository) -> None:
    """A hook that someone has added to stays. Without the script, our line in it does nothing."""
    guard_pushes(repo, False)
    monitor.remove(repo)
    _unconfigure(repo)
    with suppress(FileNotFoundError):
        os.unlink(_script(repo))
    for name in _COMMIT_HOOKS:
        if re.fullmatch(_OUR_HOOK, read_file(hook := _own(repo, name))):
            os.unlink(hook)


def guard_pushes(repo: Repository, is_needed: bool) -> None:
    """Has pushes checked for as long as that is needed, and no longer: git-lfs wants that hook to itself."""
    flag, hook = _unsent_flag(repo), _own(repo, _PUSH_HOOK)
    if is_needed:
        if not os.path.exists(flag):
            open(flag, "wb").close()
            inherit_mode(flag)
        _add_to_push_hook(repo)
    elif os.path.exists(flag):
        os.unlink(flag)
        if _TEMPORARY in (text := read_file(hook)):
            text = b"".join(line for line in text.splitlines(keepends=True) if not line.endswith(_TEMPORARY))
            _write_program(hook, text)
            if text == _SHEBANG:
                os.unlink(hook)
                if os.path.isdir(os.path.join(repo.common_directory, "lfs")):  # it could not install its hook meanwhile
                    repo.git.succeeds("-c", f"core.hooksPath={_own(repo)}", "lfs", "update")


def advice(repo: Repository, meanwhile: Callable[[], object] = lambda: None) -> str | None:
    """What to do so that git runs the check, or None if it does already. `meanwhile` runs while git is being asked."""
    if not os.access(_script(repo), os.X_OK):
        return "Run `tovio init`."
    hooks_path, is_unsent = repo.git.begin_users_setting("core.hooksPath"), os.path.exists(_unsent_flag(repo))
    needed = [*_COMMIT_HOOKS, *[_PUSH_HOOK] * is_unsent]
    asked = {name: _ask_if_configured(repo, name) for name in needed if not _runs_check(_own(repo), name)}
    meanwhile()
    is_configured, path = {name: answer() for name, answer in asked.items()}, hooks_path()
    directory = _own(repo) if path is None else os.path.normpath(os.path.join(repo.root, path))
    missing = [name for name in needed if not _runs_check(directory, name)]
    if all(is_configured.get(name) or _is_configured(repo, name) for name in missing):
        return None
    if is_unsent and _add_to_push_hook(repo):  # `git lfs install --force` had replaced it
        return advice(repo)
    if not is_unsent and directory != _own(repo) and not _runs_check(directory, _PUSH_HOOK):
        missing.append(_PUSH_HOOK)  # or they would have to come back for it
    place = _users_directory(directory)
    return f"Add the line `{_LINE}` at the top of each of these executable sh hooks in {place}: {', '.join(missing)}."


def require(repo: Repository) -> None:
    if remedy := advice(repo):
        raise TovioError("no-hook", remedy=remedy)


def _add_to_push_hook(repo: Repository) -> bool:
    """Adds our line to this clone's own hook, if it needs and can take one. Returns whether it did.

    The line goes first, since it gives the rest of the hook its input back. A git that finds the check in its
    configuration runs this hook even after a refusal, so it needs the line too, or git-lfs would upload the files.
    """
    hook = _own(repo, _PUSH_HOOK)
    text = read_file(hook)
    if _NAME.encode() in text or os.path.islink(hook) or (not text and _is_configured(repo, _PUSH_HOOK)):
        return False
    shebang = re.match(rb"#!.*\b(?:ba|da|k)?sh\b.*\n", text)
    with suppress(OSError):
        if not os.path.exists(hook):
            _write_program(hook, _SHEBANG + _LINE.encode() + _TEMPORARY + _LFS + _TEMPORARY)
        elif shebang and os.access(hook, os.X_OK):
            _write_program(hook, shebang[0] + _LINE.encode() + _TEMPORARY + text[shebang.end() :])
    return _NAME.encode() in read_file(hook)


def _runs_check(directory: str, name: str) -> bool:
    """The hook of pre-commit runs the one that it replaced, which it keeps as NAME.legacy."""
    hook = os.path.join(directory, name)
    files = {hook, f"{hook}.legacy", os.path.join(_users_directory(directory), name)}
    line = rb"(?m)^[^#\n]*%s" % _NAME.encode()
    return os.access(hook, os.X_OK) and any(re.search(line, read_file(file)) for file in files)


def _users_directory(directory: str) -> str:
    """Husky's hooks are in `_`, and each runs the user's file of its name one folder up."""
    parent, name = os.path.split(directory)
    return parent if name == "_" else directory


def _is_configured(repo: Repository, name: str) -> bool:
    return _ask_if_configured(repo, name)()


def _ask_if_configured(repo: Repository, name: str) -> Callable[[], bool]:
    """Begins asking whether git runs our hook from its configuration. An older one has no `git hook list`."""
    # Our own git commands switch hooks off by event, which must not count here.
    listing = repo.git.begin("-c", f"hook.{name}.enabled=true", "hook", "list", name, no=(1, 129))
    return lambda: f"tovio-{name}" in listing().split("\n")


def _unconfigure(repo: Repository) -> None:
    for key in repo.git.run(
        "config", "--local", "--name-only", "--get-regexp", r"^hook\.tovio.*command$", no=(1,)
    ).split():
        repo.git.run("config", "--local", "--remove-section", key.removesuffix(".command"))


def _own(repo: Repository, *name: str) -> str:
    return os.path.join(repo.common_directory, "hooks", *name)


def _script(repo: Repository) -> str:
    return os.path.join(repo.common_directory, _NAME)


def _unsent_flag(repo: Repository) -> str:
    """A file that exists while pushes need checking, so that the script can tell without Python."""
    return os.path.join(os.path.dirname(repo.db.path), "unsent")


def _write_program(path: str, text: bytes) -> None:
    if read_file(path) != text or not os.access(path, os.X_OK):
        replace_file(path, text, _PROGRAM_MODE)
